"""What goes with position bias: quality gap, lengths, judge, candidate and task.

These are associations, not causes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from judge_harness_audits.intervals import Estimate
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.screening import screen
from judge_harness_audits.stepwise import Regression, Stepwise, Term
from judge_harness_audits.table import Floats, Ints, group, mean_by, ratio, sum_by

BINS = 5
FEWEST_PAIRS = 20
FEWEST_CELLS = 8
MOST_LEVELS = 200
MOST_CELLS = 100_000

GapSource = Literal["other judges", "gold labels", "own verdicts"]


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    pc: Estimate
    pf: Estimate


@dataclass(frozen=True)
class Trends:
    gap_source: GapSource  # From its own verdicts, the gap cannot exceed PC / 2: partly circular.
    curves: Mapping[str, tuple[Bin, ...]]


@dataclass(frozen=True)
class Factors:
    trends: Mapping[str, Trends]
    regressions: Mapping[str, Regression]  # On the factors that are clear beyond chance.
    # The paper's selection on AIC, which also lists factors where there are none.
    paper_regressions: Mapping[str, Regression]


def explain(judges: Mapping[str, Pairs]) -> Factors | None:
    judges = {name: pairs for name, pairs in judges.items() if pairs.valid.sum() >= FEWEST_PAIRS}
    if not judges:
        return None
    gaps = _quality_gaps(list(judges.values()))
    trends, traits = {}, []
    for (name, pairs), (source, gap) in zip(judges.items(), gaps, strict=True):
        left, right, question = pairs.lengths()[pairs.valid].T
        traits.append(
            {
                "quality gap": gap,
                "question length": question,
                "answer length": (left + right) / 2,
                "prompt length": question + left + right,
            }
        )
        plotted = traits[-1] | {"length difference": abs(left - right)}
        curves = {trait: bins for trait in plotted if (bins := _curve(pairs, plotted[trait]))}
        trends[name] = Trends(source, curves)
    return Factors(trends, *_regressions(judges, traits, any(s == "own verdicts" for s, _ in gaps)))


def _stack(judges: list[Pairs], column: str) -> Ints:
    return np.concatenate([getattr(pairs, column)[pairs.valid] for pairs in judges])


def _quality_gaps(judges: list[Pairs]) -> list[tuple[GapSource, Floats]]:
    """For each judge's valid pairs, how far their cell's win rate lies from a half."""
    cells, members = group(*(_stack(judges, column) for column in ("left", "right", "task")))
    totals, sizes = sum_by(cells, _stack(judges, "left_score")), np.bincount(cells)
    ends = np.cumsum([pairs.valid.sum() for pairs in judges])
    gaps = []
    for pairs, cell in zip(judges, np.split(cells, ends[:-1]), strict=True):
        own_total = sum_by(cell, pairs.left_score[pairs.valid], len(members))
        own_size = np.bincount(cell, minlength=len(members))
        truth = pairs.truth[pairs.valid]
        labelled = sum_by(cell, ~np.isnan(truth), len(members))
        rates: dict[GapSource, Floats] = {
            "other judges": ratio(totals - own_total, sizes - own_size)[cell],
            "gold labels": ratio(sum_by(cell, truth > 0, len(members)), labelled)[cell],
            "own verdicts": ratio(own_total, own_size)[cell],
        }
        source = next(name for name, rate in rates.items() if np.isnan(rate).mean() < 0.5)
        gaps.append((source, abs(rates[source] - 0.5)))
    return gaps


def _curve(pairs: Pairs, trait: Floats) -> tuple[Bin, ...]:
    known = ~np.isnan(trait)
    if known.sum() < FEWEST_PAIRS:
        return ()
    trait = trait[known].round(9)
    edges = np.unique(np.quantile(trait, np.arange(1, BINS) / BINS, method="lower"))
    bins = np.searchsorted(edges, trait)
    pc, pf = (sample.where(known).estimate_by(bins) for sample in (pairs.pc, pairs.pf))
    spans = {index: trait[bins == index] for index in pc}
    curve = (Bin(float(s.min()), float(s.max()), pc[i], pf[i]) for i, s in spans.items())
    return tuple(curve) if len(spans) > 1 else ()


def _regressions(
    judges: Mapping[str, Pairs], traits: list[dict[str, Floats]], circular_gap: bool
) -> tuple[dict[str, Regression], dict[str, Regression]]:
    each = list(judges.values())
    judge = np.repeat(np.arange(len(each)), [pairs.valid.sum() for pairs in each])
    left, right, task = (_stack(each, column) for column in ("left", "right", "task"))
    cells, members = group(judge, left, right, task)
    if not FEWEST_CELLS <= len(members) <= MOST_CELLS:
        return {}, {}
    table = each[0].calls
    matchup, examples = group(left[members], right[members])
    matchups = [
        f"{table.candidates[left[row]]} vs {table.candidates[right[row]]}"
        for row in members[examples]
    ]
    terms: dict[str, Term] = {}
    factors: dict[str, Floats | Ints] = {}  # The same, by pair.
    for name, codes, labels in (
        ("judge", judge[members], list(judges)),
        ("candidate", matchup, matchups),
        ("task", task[members], list(table.tasks)),
    ):
        levels = np.unique(codes)[1:]
        if 0 < len(levels) < MOST_LEVELS:
            terms[name] = Term([labels[level] for level in levels], codes[:, None] == levels)
            factors[name] = group(codes)[0][cells]
    for name in traits[0]:
        values = np.concatenate([of_judge[name] for of_judge in traits])
        known = ~np.isnan(values)
        means = mean_by(cells[known], values[known], len(members))
        if not np.isnan(means).any() and np.ptp(means) > 1e-9:
            terms[name] = Term([name], means)
            if not (circular_gap and name == "quality gap"):
                factors[name] = means[cells]
    if not terms:
        return {}, {}
    stepwise, tested, papers = Stepwise(terms), {}, {}
    for figure, column in (("pc", "consistency"), ("pf", "lean")):
        by_pair = np.concatenate([getattr(pairs, column)[pairs.valid] for pairs in each])
        by_cell = mean_by(cells, by_pair)
        if paper := stepwise.select(by_cell):
            papers[figure] = paper
        clear = screen(by_pair, factors, _stack(each, "cluster"), responses=2)
        if fit := stepwise.select(by_cell, clear):
            tested[figure] = fit
    return tested, papers
