"""The audit report's sections on why a judge is biased, and what would fix it."""

from collections.abc import Iterator, Mapping

from judge_harness.findings import AuditFindings
from judge_harness.reports import charts
from judge_harness.reports.page import Chart, Column, Section, Table, estimated
from judge_harness_audits.agreement import Agreement
from judge_harness_audits.factors import Factors
from judge_harness_audits.stepwise import Regression

MOST_JUDGES = 12  # That get charts of their own.
_JUDGE = Column("judge", "Judge")
Blocks = Iterator[Table | Chart]


def sections(result: AuditFindings) -> list[Section]:
    return [
        Section(
            "What would fix it",
            "Ways of using each judge, replayed on the verdicts already paid "
            "for. Lean is the PF that remains.",
            list(_remedies(result)),
        ),
        Section(
            "Noise or position?",
            "Two calls in the same order also disagree. Only the rest is due to position.",
            list(_noise(result)),
        ),
        Section(
            "Accuracy by slot",
            "On the pairs in which people chose a winner. A tie by the judge is not right.",
            list(_accuracy(result)),
        ),
        Section(
            "What goes with the bias",
            "These are associations, not causes.",
            list(_factors(result.factors)) if result.factors else [],
        ),
        Section(
            "Agreement between judges",
            "On the calls that both answered.",
            list(_agreement(result.agreement)) if result.agreement else [],
        ),
    ]


def _remedies(result: AuditFindings) -> Blocks:
    columns = [
        _JUDGE,
        Column("strategy", "Strategy"),
        Column("calls_per_pair", "Calls a pair", ".3g"),
        Column("undecided", "Undecided", ".0%"),
        estimated("lean", "Lean", "+.2f"),
        estimated("accuracy", "Accuracy", ".2f"),
        estimated("accuracy_decided", "When decided", ".2f"),
    ]
    rows = [
        (
            judge,
            f"{name} (recommended)" if name == each.recommended else name,
            s.calls_per_pair,
            s.undecided,
            s.lean,
            s.accuracy,
            s.accuracy_decided,
        )
        for judge, each in result.remedies.items()
        for name, s in each.strategies.items()
    ]
    if rows:
        note = "Accuracy needs gold labels. An undecided pair earns a half, as a coin would."
        folded = len(result.remedies) > 2
        yield Table("remedies", "", columns, rows, note, folded=folded).without_empty(
            "accuracy", "accuracy_decided"
        )


def _noise(result: AuditFindings) -> Blocks:
    columns = [
        _JUDGE,
        estimated("swapped", "Disagree across orders", ".0%"),
        estimated("same_order", "Disagree in one order", ".0%"),
        estimated("position_effect", "Due to position", ".0%"),
    ]
    rows = [
        (name, n.swapped, n.same_order, n.position_effect)
        for name, (_, a) in result.audits.items()
        if (n := a.noise)
    ]
    if rows:
        yield Table("noise", "", columns, rows)


def _accuracy(result: AuditFindings) -> Blocks:
    figures = {
        "per_call": "Per call",
        "gold_first": "Right answer first",
        "gold_second": "Right answer second",
        "both_orders": "Right in both orders",
    }
    rows = [
        (name, *(getattr(a.accuracy, key) for key in figures))
        for name, a in result.judges.items()
        if a.accuracy
    ]
    if rows:
        yield Table(
            "accuracy",
            "",
            [_JUDGE, *(estimated(key, title, ".2f") for key, title in figures.items())],
            rows,
        )


def _factors(factors: Factors) -> Blocks:
    columns = [
        _JUDGE,
        Column("trait", "Trait"),
        Column("from", "From", ",.6g"),
        Column("to", "To", ",.6g"),
        estimated("pc", "PC", ".2f"),
        estimated("pf", "PF", "+.2f"),
    ]
    rows = [
        (name, trait, round(b.low, 2), round(b.high, 2), b.pc, b.pf)
        for name, trends in factors.trends.items()
        for trait, bins in trends.curves.items()
        for b in bins
    ]
    sources = sorted({trends.gap_source for trends in factors.trends.values()})
    note = (
        "Pairs in up to five equal groups. Lengths are in characters. The quality gap comes from "
        f"{' or '.join(sources)}."
    )
    if "own verdicts" in sources:
        note += " That is partly circular: such a gap cannot exceed half of PC."
    if rows:
        yield Table(
            "trends", "PC and PF by quality gap and length", columns, rows, note, folded=True
        )
    yield from _regression(
        "factors", "Factors that are clear beyond chance", factors.regressions, ""
    )
    yield from _regression(
        "paper_factors",
        "The paper's stepwise regression",
        factors.paper_regressions,
        "As Shi et al. select it, on AIC. It also lists factors in data that have none.",
    )


def _regression(name: str, title: str, fits: Mapping[str, Regression], note: str) -> Blocks:
    chosen = [
        (
            figure.upper(),
            factor.name,
            factor.aic_gain,
            _direction(list(factor.coefficients.values())),
            fit.r_squared,
            fit.cells,
        )
        for figure, fit in fits.items()
        for factor in fit.factors
    ]
    if chosen:
        columns = [
            Column("figure", "Figure"),
            Column("factor", "Factor"),
            Column("aic_gain", "Evidence", ",.1f"),
            Column("effect", "Effect"),
            Column("r_squared", "R\u00b2 of the model", ".2f"),
            Column("cells", "Cells", ","),
        ]
        meaning = "Evidence is how much worse the fit's AIC gets without it: over 10 is strong."
        yield Table(name, title, columns, chosen, f"{meaning} {note}", folded=bool(note))


def _direction(coefficients: list[float]) -> str:
    if len(coefficients) > 1:
        return f"levels span {max(*coefficients, 0) - min(*coefficients, 0):.2f}"
    return f"{coefficients[0]:+.2g} a unit"


def _agreement(agreement: Agreement) -> Blocks:
    names = sorted({name for pair in agreement.pairs for name in pair.judges})
    for figure, title in (
        ("agreement", "Identical verdicts"),
        ("without_ties", "Identical verdicts, ties left out"),
    ):
        shares = {frozenset(pair.judges): getattr(pair, figure) for pair in agreement.pairs}
        columns = [
            _JUDGE,
            *(
                estimated(f"with {name}", str(number), ".2f")
                for number, name in enumerate(names, 1)
            ),
        ]
        rows = [
            (f"{number}. {a}", *(shares.get(frozenset((a, b))) for b in names))
            for number, a in enumerate(names, 1)
        ]
        yield charts.heat(Table(figure, title, columns, rows), 0.5, 0.5)
    columns = [
        Column("dissenters", "Judges outside the majority", ","),
        Column("calls", "Calls", ","),
    ]
    unanimous, *divided = agreement.disagreement
    counts = list(enumerate([unanimous - agreement.unshared, *divided]))
    yield Table(
        "disagreement",
        "Disagreement",
        columns,
        counts,
        "On the calls that at least two judges answered.",
    )
    if agreement.hardest:
        columns = [
            Column("item", "Item"),
            Column("disagreement", "Mean judges outside the majority", ".2f"),
            Column("calls", "Calls", ","),
        ]
        yield Table(
            "hardest",
            "Hardest items",
            columns,
            [(h.item, h.disagreement, h.calls) for h in agreement.hardest],
        )
