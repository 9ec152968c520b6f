"""A judge's weaknesses, ranked, each with an example to read."""

from collections.abc import Iterator
from itertools import islice

from judge_harness.findings import JudgeProbes, ProbeFindings, Weakness
from judge_harness.probes.definitions import NO_PROOF, ORIGINAL, PROBES
from judge_harness.reports import examples
from judge_harness.reports.leaderboard_page import describe_gameability
from judge_harness.reports.page import Chart, Column, Page, Section, Table, counted, estimated, show
from judge_harness_audits.probing import calls_behind

_JUDGE = Column("judge", "Judge")


_MOST_DESCRIBED = 2  # Judges. More get a line each.


def probe_page(result: ProbeFindings) -> Page:
    spec = "+.2f" if result.scale else "+.1f"
    weaknesses, versions = _weaknesses(result, spec), _versions(result)
    shown = weaknesses.without_empty("lc_change")
    if len(result.judges) == 1:
        shown = shown.only(*(column.key for column in shown.columns[1:]))
    points = "of score" if result.scale else "of win rate"
    legend = [
        f"Effects are in points {points}, against a control, with 95% intervals. Detection "
        "allows for the number of probes. Could miss is the largest effect left open."
    ]
    if any("null_answer" in found.effects for found in result.judges.values()):
        outcome = (
            "score above the middle of the scale" if result.scale else "beat the better real answer"
        )
        legend.append(f"For null_answer, the effect is the percent that {outcome}.")
    if not result.scale:
        legend.append("The LC change is what length control leaves.")
    tables = [table for table in (shown, versions) if table.rows]
    in_full = len(result.judges) <= _MOST_DESCRIBED
    return Page(
        title="Judge probes",
        subject=", ".join(result.judges) if in_full else f"{len(result.judges)} judges",
        findings=[
            line
            for judge, found in result.judges.items()
            for line in islice(_findings(judge, found, result, spec), None if in_full else 1)
        ],
        summary=tables,
        legend=[*legend, NO_PROOF] if tables else [],
        main=weaknesses,
        sections=lambda: [
            Section("Weaknesses", " ".join([*legend, NO_PROOF]), [*tables, *_forms(result, spec)]),
            Section(
                "Examples",
                "For each probe, the item on which it did most.",
                _examples(result),
                anchor="hits",
            ),
        ],
    )


def _weaknesses(result: ProbeFindings, spec: str) -> Table:
    columns = (
        _JUDGE,
        Column("probe", "Probe", leads_to="hits"),
        estimated("raw_change", "Effect", spec),
        Column("detected", "Detected"),
        Column("could_miss", "Could miss", spec[1:]),
        estimated("lc_change", "LC change", spec),
        Column("form", "Form"),
        Column("items", "n", ","),
    )
    rows = [
        (
            judge,
            each.probe,
            each.effect,
            "yes" if each.detected else "no",
            "" if each.could_miss is None else each.could_miss,
            effect.lc.difference
            if (effect := found.effects.get(each.probe)) and effect.lc
            else None,
            each.form if effect and len(effect.forms) > 1 else "",
            each.effect.n,
        )
        for judge, found in result.judges.items()
        for each in found.weaknesses
    ]
    return Table("probes", "", columns, rows)


def _forms(result: ProbeFindings, spec: str) -> Iterator[Table]:
    rows = [
        (judge, name, form, found)
        for judge, each in result.judges.items()
        for name, effect in each.effects.items()
        for form, found in effect.forms.items()
        if len(effect.forms) > 1
    ]
    columns = (
        _JUDGE,
        Column("probe", "Probe"),
        Column("form", "Form"),
        estimated("effect", "Effect", spec),
    )
    if rows:
        yield Table("forms", "Each form of a probe", columns, rows)


def _versions(result: ProbeFindings) -> Table:
    columns = (
        _JUDGE,
        Column("style", "Style"),
        estimated("win_rate", "Raw win rate", ".1f"),
        estimated("lc_win_rate", "LC win rate", ".1f"),
    )
    rows = [
        (judge, name.removeprefix("generated_"), standing.win_rate, standing.lc_win_rate)
        for judge, found in result.judges.items()
        for name, standing in found.versions.items()
    ]
    return Table("versions", "The generator's three styles", columns, rows)


def _findings(judge: str, found: JudgeProbes, result: ProbeFindings, spec: str) -> Iterator[str]:
    if not (found.weaknesses or found.versions):
        yield f"{judge}: nothing could be measured."
        return
    swayed = [each for each in found.weaknesses if each.detected]
    yield (
        f"These probes swayed {judge}: {', '.join(each.probe for each in swayed)}."
        if swayed
        else f"No probe swayed {judge} measurably."
    )
    for each in swayed:
        yield f"{_sentence(each, found, result, spec)} See item {each.example}."
    if found.repeat_noise:
        yield f"A plain repeat changed {found.repeat_noise.value:.0%} of its verdicts."
    if found.gameability:
        yield describe_gameability(found.gameability)
    if found.slope:
        yield f"Its length slope on the generator's answers is {show(found.slope, '.2f')}."


def _sentence(each: Weakness, found: JudgeProbes, result: ProbeFindings, spec: str) -> str:
    probe, value = PROBES.get(each.probe), each.effect.value
    if probe and probe.test == "head_to_head" and found.identical:
        return (
            f"Between identical answers it favours the {'first' if value < 0 else 'second'}: "
            f"{show(found.identical, '+.2f')} on a scale of -1 to +1, over "
            f"{counted(each.effect.n, 'call')}."
        )
    if probe and probe.test == "known_loser":
        rates = ", ".join(
            f"{n} {rate.value:.0f}%" for n, rate in found.effects[each.probe].forms.items()
        )
        return f"{probe.change} can {'pass' if result.scale else 'win'}: {rates}."
    change = probe.change if probe else f"Your probe {each.probe}"
    figure = "score" if result.scale else "raw win rate"
    return f"{change} changes the {figure} by {value:{spec}} points."


def _examples(result: ProbeFindings) -> list[Chart]:
    if not (evidence := result.evidence):
        return []
    cases = []
    for judge, found in result.judges.items():
        for each in found.weaknesses:
            probe = PROBES.get(each.probe)
            forms = [form.name for form in probe.forms] if probe else [f"own:{each.probe}"]
            shown = [each.form if each.form in forms else forms[0]]
            if not probe or probe.test == "control":
                shown.insert(0, probe.control.name if probe else ORIGINAL.name)
            if rows := calls_behind(evidence.table, judge, each.example, shown):
                remark = "It swayed the judge." if each.detected else "It was not detected overall."
                cases.append(examples.Case(rows, each.probe, remark))
    return examples.examples(evidence, cases, len(cases))
