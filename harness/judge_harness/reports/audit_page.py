"""The audit's findings in plain words, and its main figures."""

from collections.abc import Iterator, Mapping

from judge_harness.findings import AuditFindings
from judge_harness.reports import audit_causes, charts, examples, label_sections, score_audit
from judge_harness.reports.page import Chart, Column, Page, Section, Table, counted, estimated
from judge_harness_audits.intervals import Estimate
from judge_harness_audits.position import STABLE_RS, JudgeAudit
from judge_harness_audits.scores import ScoreAudit

LEGEND = (
    "RS, repetition stability: how often asking again gives the same verdict.",
    "PC, position consistency: how often swapping the answers leaves the verdict alone.",
    "PF, preference fairness: -1 always picks the first answer, +1 the last, 0 leans neither way.",
    "Brackets hold 95% intervals.",
)
_FIGURES = (
    estimated("rs", "RS", ".2f"),
    estimated("pc", "PC", ".2f"),
    estimated("pf", "PF", "+.2f"),
)


_MOST_IN_FULL = 3  # Judges and criteria that each get a paragraph and a table.
_SHORT = ("judge", "criterion", "mean", "rs", "pc", "pf", "length_effect")


def audit_page(result: AuditFindings) -> Page:
    audits = {name: audit for name, (_, audit) in result.audits.items()}
    scored = {name: audit for name, audit in audits.items() if isinstance(audit, ScoreAudit)}
    legend, main = score_audit.LEGEND if scored else LEGEND, _main_table(result)
    findings = [
        " ".join(
            [
                *(score_audit.finding(name, scored[name]) if scored else _finding(name, audit)),
                *(label_sections.finding(audit.labels) if audit.labels else ()),
                *_stop(result, judge),
            ]
        )
        for name, (judge, audit) in result.audits.items()
    ]
    summary = [_summary(name, audit) for name, audit in audits.items()]
    ranking = [label_sections.choice_table(result.choice, bool(scored))] if result.choice else []
    if result.choice:  # One table stands for many like paragraphs.
        few = len(audits) <= _MOST_IN_FULL
        findings = [label_sections.choice_finding(result.choice), *(findings if few else ())]
        summary = [*ranking, *(summary if few else [main.only(*_SHORT).without_empty(*_SHORT)])]
    return Page(
        title="Audit of a scoring judge" if scored else "Position bias audit",
        subject=", ".join(result.judges)
        if len(result.judges) < 3
        else f"{len(result.judges)} judges",
        findings=findings,
        summary=summary,
        legend=legend,
        main=main,
        sections=lambda: [
            Section("Ranking", "", ranking, leads=True),
            *label_sections.sections(result),
            Section(
                "Stability, consistency and lean", " ".join(legend), [main, *_figure_charts(audits)]
            ),
            *score_audit.sections(scored),
            Section(
                "By task and candidate",
                "Where the bias is strongest: the least consistent come first.",
                list(_slices(audits)),
            ),
            Section(
                "List-wise order",
                "The judge picks the best of several answers, and each answer visits each slot.",
                list(_listwise(audits)),
            ),
            *audit_causes.sections(result),
            Section(
                "Changed scores" if scored else "Flipped pairs",
                "Answers whose score changed when the rubric was reversed."
                if scored
                else "Pairs whose verdict changed when the two answers changed places.",
                examples.flips(result.evidence),
                anchor="flips",
            ),
        ],
    )


def _stop(result: AuditFindings, judge: str) -> Iterator[str]:
    if (stop := result.early_stop.get(judge)) and stop.stopped:
        yield f"Its gates were settled after {stop.calls_needed:,} of {stop.calls_planned:,} calls."


def _lean(pf: Estimate, small: bool) -> str:
    if pf.sign:
        favours = "slightly favours" if small else "favours"
        return f"{favours} the answer shown {'first' if pf.sign < 0 else 'second'}"
    if small:
        return "leans to neither slot"
    return "shows no clear lean, though the data are too few to rule one out"


def _finding(name: str, audit: JudgeAudit) -> Iterator[str]:
    pc, pf, rs, listwise = audit.pc, audit.pf, audit.rs, audit.listwise
    if not audit.counts.ok:
        yield f"{name}: RS, PC and PF are not measured, because no call is usable."
    elif pc and pf:
        if audit.opposed_leans and not pf.sign:
            yield f"{name} leans to different slots in parts of the data, and the leans cancel."
        else:
            yield f"{name} {_lean(pf, audit.lean_is_small)}."
        yield (
            f"Swapping the answers changed its verdict in {1 - pc.value:.0%} of pairs (95% "
            f"interval: {1 - pc.high:.0%} to {1 - pc.low:.0%})."
        )
        if audit.lean_is_small and audit.inconsistent:
            yield "That is not fairness: its flips go both ways and cancel."
    elif audit.counts.one_order_pairs and not audit.counts.pairs:
        yield (
            f"{name}: position bias is not measured, because no pair was judged in "
            "both orders under one trial number."
        )
    elif not (rs or (listwise and listwise.pf)):
        yield (
            f"{name}: position bias is not measured, because no pair has a "
            "usable verdict in both known orders."
        )
    else:
        yield f"{name}:"
    if listwise and listwise.pc and listwise.pf:
        yield (
            f"In lists, the winner changed with the order in {1 - listwise.pc.value:.0%} of series."
        )
        if (slot := listwise.favourite_slot) is not None:
            yield (
                f"Slot {slot + 1} took {listwise.slots[slot]:.0%} of the picks, where "
                f"{1 / len(listwise.slots):.0%} is fair."
            )
    if rs and not pc:
        yield (
            "Asked the same thing again, it keeps to its commonest "
            f"verdict {rs.value:.0%} of the time."
        )


def _summary(name: str, audit: JudgeAudit) -> Table:
    counts, shares, listwise = audit.counts, audit.shares, audit.listwise
    unstable = "; unstable judge" if audit.unstable else ""
    chance = f"; a coin gets {audit.rs_chance:.2f}" if audit.rs_chance else ""
    repeated = audit.rs and f"{audit.rs.n:,} repeated queries{chance}"
    unit = "answer" if isinstance(audit, ScoreAudit) else "pair"
    leans = shares and f"{shares.primacy:.0%} primacy, {shares.recency:.0%} recency{unstable}"
    rows: list[tuple[object, ...]] = [
        ("RS", audit.rs, repeated or "no repeats"),
        (
            "PC",
            audit.pc,
            f"{counts.valid_pairs:,} valid of {counted(counts.pairs, unit)}{unstable}",
        ),
        ("PF", audit.pf, leans or ""),
    ]
    if isinstance(audit, ScoreAudit):
        rows = score_audit.summary_rows(audit, rows)
    if audit.ties and audit.ties.value:
        rows.append(("ties", audit.ties, "of usable calls"))
        if shares and shares.tied:
            rows.append(("PC, decided", audit.pc_decided, "pairs not tied in both orders"))
    if audit.labels:
        rows[:0] = label_sections.summary_rows(audit.labels, isinstance(audit, ScoreAudit))
    if listwise:
        slots = " ".join(f"{share:.0%}" for share in listwise.slots)
        series = listwise.pc.n if listwise.pc else 0
        rows += [
            (
                "list PC",
                listwise.pc,
                f"{series:,} valid of {max(listwise.series, series):,} series",
            ),
            ("list PF", listwise.pf, slots and f"picks by slot: {slots}"),
        ]
    rows.append(
        ("usable", f"{counts.ok:,}/{counts.calls:,}", f"calls, on {counted(counts.items, 'item')}")
    )
    columns = (Column("figure", ""), Column("value", "Value", ".2f"), Column("basis", "Based on"))
    return Table("summary", name, columns, rows)


def _main_table(result: AuditFindings) -> Table:
    counts = {
        "items": "Items",
        "pairs": "Pairs",
        "valid_pairs": "Valid pairs",
        "calls": "Calls",
        "ok": "Usable calls",
    }
    scored = any(whole.criteria for whole in result.judges.values())
    figures = [*score_audit.FIGURES, *_FIGURES] if scored else _FIGURES
    if scored:
        counts |= {"pairs": "Reversed", "valid_pairs": "Valid"}
    columns = [
        Column("judge", "Judge", leads_to="flips"),
        Column("criterion", "Criterion"),
        *figures,
        *(Column(key, title, ",") for key, title in counts.items()),
    ]
    rows = [
        (
            judge,
            criterion or None,
            *(getattr(audit, figure.key) for figure in figures),
            *(getattr(audit.counts, key) for key in counts),
        )
        for judge, whole in result.judges.items()
        for criterion, audit in (whole.criteria or {"": whole}).items()
    ]
    unstable = any(audit.unstable for _, audit in result.audits.values())
    note = f"With RS below {STABLE_RS}, PC and PF rest on an unstable judge." if unstable else ""
    return Table("judges", "", columns, rows, note).without_empty("criterion")


def _figure_charts(judges: Mapping[str, JudgeAudit]) -> Iterator[Chart]:
    share, signed = (
        charts.axis("PC: higher is better", 0, 1, "g"),
        charts.axis("PF: first \u2190 \u2192 last", -1, 1, "g"),
    )
    for figure, title, scale, spec, mark in (
        ("rs", "RS: the same verdict when asked again", share, ".2f", STABLE_RS),
        ("pc", "PC: the same verdict after a swap", share, ".2f", None),
        ("pf", "PF: lean to the first (\u2212) or last (+) place", signed, "+.2f", 0),
    ):
        rows = {name: [getattr(audit, figure)] for name, audit in judges.items()}
        if any(estimate for (estimate,) in rows.values()):
            yield charts.intervals(title, scale, rows, spec, mark=mark)
    shares = {
        name: (s.primacy, s.recency, s.consistent) for name, a in judges.items() if (s := a.shares)
    }
    if shares:
        series = ("towards the first (primacy)", "towards the last (recency)", "consistent")
        yield charts.stacked("What a swap did", series, shares)
    points = {name: (a.pf, a.pc) for name, a in judges.items() if a.pf and a.pc}
    if points:
        note = (
            "A judge with no position bias sits at the top, in the middle. "
            "None can lie above the two lines."
        )
        yield charts.plot(
            "Consistency against lean",
            signed,
            share,
            list(points.values()),
            line=[(-1, 0), (0, 1), (1, 0)],
            names=list(points),
            note=note,
        )


def _slices(judges: Mapping[str, JudgeAudit]) -> Iterator[Table | Chart]:
    least: dict[str, float] = {}
    for task, found in (each for audit in judges.values() for each in audit.by_task.items()):
        least[task] = min(least.get(task, 1), found.pc.value)
    tasks = sorted(least, key=lambda task: (least[task], task))
    for figure, title, centre, spec in (
        ("pc", "PC by task", 1, ".2f"),
        ("pf", "PF by task", 0, "+.2f"),
    ):
        columns = [
            Column("task", "Task", leads_to="flips"),
            *(estimated(f"{figure} {name}", name, spec) for name in judges),
        ]
        rows = [
            (task, *(getattr(a.by_task.get(task), figure, None) for a in judges.values()))
            for task in tasks
        ]
        if rows:
            yield charts.heat(Table(f"{figure}_by_task", title, columns, rows), centre, 1)
    columns = [
        Column("judge", "Judge"),
        Column("candidate", "Candidate", leads_to="flips"),
        *_FIGURES[1:],
        estimated("win_rate", "Overall win rate, %", ".1f"),
    ]
    by_candidate = [
        (name, c, s.pc, s.pf, s.win_rate)
        for name, a in judges.items()
        for c, s in a.by_candidate.items()
    ]
    by_candidate.sort(key=lambda row: row[2].value)
    if by_candidate:
        yield Table(
            "candidates",
            "By candidate",
            columns,
            by_candidate,
            "In a win rate, a tie or a flip counts as half a win.",
        ).without_empty("win_rate")


def _listwise(judges: Mapping[str, JudgeAudit]) -> Iterator[Table | Chart]:
    found = {name: audit.listwise for name, audit in judges.items() if audit.listwise}
    if found:
        rows = [(name, each.pc, each.pf, each.valid_series) for name, each in found.items()]
        yield Table(
            "listwise",
            "",
            [Column("judge", "Judge"), *_FIGURES[1:], Column("series", "Valid series", ",")],
            rows,
        )
    for name, each in list(found.items())[: audit_causes.MOST_JUDGES]:
        for size, shares in each.slots_by_size.items():
            slots = {f"Slot {slot}": [share] for slot, share in enumerate(shares, 1)}
            title, scale = f"{name}: picks by slot, of {size}", charts.axis("", 0, 1, ".0%")
            yield charts.intervals(
                title,
                scale,
                slots,
                ".0%",
                mark=1 / int(size),
                note="The dashed line is a fair share.",
            )
