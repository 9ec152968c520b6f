"""What the reports say of people's labels, and of the choice among several judges."""

from collections.abc import Iterator, Mapping

from judge_harness.evidence import Evidence
from judge_harness.findings import AuditFindings
from judge_harness.reports import charts, examples
from judge_harness.reports.page import Chart, Column, Section, Table, counted, estimated, show
from judge_harness_audits.choosing import Choice
from judge_harness_audits.table import rows_about
from judge_harness_audits.validity import Validity

_MOST_MATRICES = 8
_FIGURES = (
    estimated("accuracy", "Accuracy", ".2f"),
    estimated("kappa", "Kappa", ".2f"),
    estimated("between_raters", "Between raters", ".2f"),
    estimated("spearman", "Spearman", ".2f"),
    estimated("leniency", "Leniency", "+.2f"),
)


def finding(labels: Validity) -> Iterator[str]:
    if labels.accuracy:
        kappa = f", a kappa of {show(labels.kappa, '.2f')}" if labels.kappa else ""
        raters = (
            f" They reach {labels.between_raters.value:.2f} with each other."
            if labels.between_raters
            else ""
        )
        share = f"{labels.accuracy.value:.0%} of {counted(labels.accuracy.n, 'label')}"
        yield f"It agrees with people on {share}{kappa}.{raters}"


def summary_rows(labels: Validity, scored: bool) -> list[tuple[object, ...]]:
    matched = labels.accuracy.n if labels.accuracy else 0
    rows = [
        (
            "accuracy",
            labels.accuracy,
            f"{'exact match with ' * scored}the people's majority, on {counted(matched, 'label')}",
        ),
        ("kappa", labels.kappa, "agreement beyond chance" + "; near misses count" * scored),
        ("between raters", labels.between_raters, "the people's own agreement: about the ceiling"),
        ("Spearman", labels.spearman if scored else None, "with the people's mean"),
        ("leniency", labels.leniency, "the judge's mean less the people's"),
    ]
    return [row for row in rows if row[1]]


def choice_table(choice: Choice, scored: bool) -> Table:
    columns = (
        Column(
            "judge",
            "Judge",
            leads_to="disagreements" if choice.ranked_by == "agreement" else "flips",
        ),
        estimated("agreement", "Kappa" if scored else "Agreement", ".2f"),
        estimated("pc", "PC", ".2f"),
        estimated("length_bias", "Length bias", "+.2f"),
        Column("usable", "Usable", ".0%"),
        Column("usd_per_1000", "$ per 1,000", ",.2f"),
        Column("median_seconds", "Median s", ".2f"),
        Column("p95_seconds", "95% s", ".2f"),
        Column("standing", ""),
    )
    rows = [
        (
            *(getattr(each, column.key) for column in columns[:4]),
            each.usable and each.usable.value,
            *(getattr(each, column.key) for column in columns[5:8]),
            ("as good" if each.behind_best else "best") if each.as_good_as_best else "",
        )
        for each in choice.ranking
    ]
    note = "Length bias: how much more often it picks the longer answer than the shorter."
    explained = not scored and any(each.length_bias for each in choice.ranking)
    table = Table("ranking", "Which judge should I use?", columns, rows, note * explained)
    return table.without_empty(*(column.key for column in columns[1:8]))


def choice_finding(choice: Choice) -> str:
    best, *others = choice.ranking
    figure = best.agreement if choice.ranked_by == "agreement" else best.pc
    if not figure:
        return (
            f"These {len(choice.ranking)} judges cannot be ranked: there are no labels, and no PC."
        )
    what = (
        "agrees with people most" if choice.ranked_by == "agreement" else "is the most consistent"
    )
    alike = [each.judge for each in others if each.as_good_as_best]
    close = f" Not measurably worse: {', '.join(alike)}." if alike else ""
    cheapest = f" The cheapest of them is {choice.cheapest}." if alike and choice.cheapest else ""
    lead = f"Of {len(choice.ranking)} judges, {best.judge} {what}: {show(figure, '.2f')}."
    return lead + close + cheapest


def sections(result: AuditFindings) -> Iterator[Section]:
    found = {name: audit.labels for name, (_, audit) in result.audits.items() if audit.labels}
    if not found:
        return
    judge = Column("judge", "Judge", leads_to="disagreements")
    rows = [(n, *(getattr(v, c.key) for c in _FIGURES), v.labelled) for n, v in found.items()]
    figures = Table("labels", "", [judge, *_FIGURES, Column("labelled", "Labels", ",")], rows)
    yield Section(
        "Agreement with people",
        "Accuracy is against the raters' majority, and a tie is a verdict like any other. Kappa is "
        "0 for chance and 1 for full agreement; on a scale, near misses count for less.",
        [figures.without_empty("between_raters", "leniency"), *_parts(found), *_matrices(found)],
    )
    yield Section(
        "Disagreements with people",
        "Where the judge and the people differ. Either may be the one that is wrong.",
        _disagreements(result, result.evidence) if result.evidence else [],
        anchor="disagreements",
    )


def _parts(found: Mapping[str, Validity]) -> Iterator[Table]:
    columns = [
        Column("judge", "Judge"),
        Column("by", "By"),
        Column("part", "Part"),
        _FIGURES[0],
        Column("n", "Labels", ","),
    ]
    rows = [
        (name, by, part, accuracy, accuracy.n)
        for name, each in found.items()
        for by, parts in (
            ("task", each.by_task),
            ("slot", each.by_slot),
            ("length", each.by_length),
        )
        for part, accuracy in sorted(parts.items(), key=lambda entry: entry[1].value)
        if len(parts) > 1
    ]
    if rows:
        yield Table("label_errors", "Where it goes wrong", columns, rows, folded=len(found) > 1)


def _matrices(found: Mapping[str, Validity]) -> Iterator[Chart]:
    for name, each in list(found.items())[:_MOST_MATRICES]:
        columns = [
            Column("people", "People"),
            *(Column(f"judge {c}", f"Judge: {c}", ",.4g") for c in each.confusion),
        ]
        rows = [(f"People: {theirs}", *row.values()) for theirs, row in each.confusion.items()]
        if rows:
            most = max(max(row.values()) for row in each.confusion.values())
            yield charts.heat(
                Table("confusion", f"{name}: confusion matrix", columns, rows), 0, most
            )


def _disagreements(result: AuditFindings, evidence: Evidence) -> list[Chart]:
    audits = [
        (judge, criterion, audit.labels)
        for judge, whole in result.judges.items()
        for criterion, audit in (whole.criteria or {"": whole}).items()
        if audit.labels
    ]
    in_turn = sorted(
        (
            (turn, judge, criterion, each)
            for judge, criterion, labels in audits
            for turn, each in enumerate(labels.disagreements)
        ),
        key=lambda entry: entry[:3],
    )[: examples.MOST_EXAMPLES]
    about = rows_about(
        evidence.table, [(judge, each.item, each.candidates) for _, judge, _, each in in_turn]
    )
    cases = (
        examples.Case(rows, criterion, f"People: {each.people}. The judge: {each.judge}.")
        for rows, (_, _, criterion, each) in zip(about, in_turn, strict=True)
    )
    return examples.examples(evidence, cases, sum(labels.disagreeing for *_, labels in audits))
