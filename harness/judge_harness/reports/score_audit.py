"""What an audit's page says only of a judge that scores single answers."""

from collections.abc import Iterator, Mapping

from judge_harness.reports import charts
from judge_harness.reports.page import Column, Section, Table, counted, estimated, show
from judge_harness_audits.scores import ScoreAudit

LEGEND = (
    "RS, repetition stability: how often asking again gives the same score.",
    "PC, position consistency: how often reversing the rubric leaves the score alone.",
    "PF, preference fairness: scores move to the level listed first at -1, and last at +1.",
    "Brackets hold 95% intervals.",
)
FIGURES = (estimated("mean", "Mean", ".2f"), estimated("length_effect", "Length effect", "+.2f"))

_LEVELS_NAMED = 5

Row = tuple[object, ...]


def finding(name: str, audit: ScoreAudit) -> Iterator[str]:
    if not audit.counts.ok:
        yield f"{name}: nothing is measured, because no call is usable."
        return
    low, high = audit.scale
    mean = (
        f" gives a mean of {audit.mean.value:.2f}, on a scale of {low:g} to {high:g}."
        if audit.mean
        else ":"
    )
    yield name + mean
    if audit.not_reversed:
        yield f"PC and PF are not measured, because {audit.not_reversed}."
    elif audit.pc and audit.pf:
        changed = f"Reversing the rubric changed {1 - audit.pc.value:.0%} of its scores"
        if noise := audit.noise:
            changed += f", where asking again changed {noise.same_order.value:.0%}"
        yield changed + "."
        if audit.pf.sign:
            yield f"They move towards the level listed {'first' if audit.pf.sign < 0 else 'last'}."
    if (effect := audit.length_effect) and effect.sign:
        yield f"Twice the length goes with {show(effect, '+.2f')} points."


def summary_rows(audit: ScoreAudit, shared: list[Row]) -> list[Row]:
    """`shared` has the rows of RS, PC and PF."""
    commonest = sorted(audit.distribution.items(), key=lambda each: -each[1])[:_LEVELS_NAMED]
    spread = ", ".join(f"{level}: {share:.0%}" for level, share in commonest)
    rows: list[Row] = [("mean", audit.mean, counted(audit.mean.n, "answer") if audit.mean else "")]
    rows += [shared[0], ("PC", None, ""), ("PF", None, "")] if audit.not_reversed else shared
    if audit.shift:
        rows.append(("shift", audit.shift, "points, listed upwards less downwards"))
    if audit.noise and not audit.not_reversed:
        rows.append(
            ("due to order", audit.noise.position_effect, "changed scores, net of repeat noise")
        )
    basis = "points for twice the length" if audit.length_effect else "needs two models' lengths"
    rows.append(("length effect", audit.length_effect, basis if spread else ""))
    return [*rows, ("commonest", audit.commonest, spread)] if spread else rows


def sections(audits: Mapping[str, ScoreAudit]) -> Iterator[Section]:
    levels = {level for audit in audits.values() for level in audit.distribution}
    ordered = sorted(levels, key=lambda level: float(level.split()[0]))
    if ordered:
        columns = [Column("judge", "Judge"), *(Column(each, each, ".0%") for each in ordered)]
        rows = [
            (n, *(a.distribution.get(each, 0.0) for each in ordered)) for n, a in audits.items()
        ]
        table = Table("distribution", "The share of each score", columns, rows)
        yield Section("Distribution of scores", "", [charts.heat(table, 0, 1)])
    means = [(n, m, mean) for n, a in audits.items() for m, mean in a.mean_by_model.items()]
    if means:
        columns = [Column("judge", "Judge"), Column("model", "Model", leads_to="flips"), FIGURES[0]]
        yield Section("Mean by model", "", [Table("means", "", columns, means)])
