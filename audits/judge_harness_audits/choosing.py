"""Which of several judges to use: a ranking, and the cheapest that is as good as the best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from judge_harness_audits.contrasts import Change, matched
from judge_harness_audits.figures import Grouping
from judge_harness_audits.intervals import SIGNED, Estimate, Sample
from judge_harness_audits.people import People, coefficient
from judge_harness_audits.position import JudgeAudit
from judge_harness_audits.scores import ScoreAudit
from judge_harness_audits.table import Floats, Ints, Kind, VerdictTable
from judge_harness_audits.validity import Labelled

_FEWEST_SHARED = 20  # Pairs or answers. On fewer, two judges are not said to be alike.
# A judge that could be further behind than this is not said to be as good. In kappa, it is twice.
_WORST_UNSEEN = 0.15
_LEAST_USABLE = 0.95  # Of the best judge's share.

Observed = tuple[Ints, Sample]  # A figure's observations, with their keys.


@dataclass(frozen=True)
class Costs:
    usd_per_1000: float | None = None  # Usable verdicts, at list prices.
    median_seconds: float | None = None
    p95_seconds: float | None = None


@dataclass(frozen=True)
class RankedJudge:
    judge: str
    agreement: Estimate | None  # With the labels: accuracy for pairs, and kappa for scores.
    pc: Estimate | None
    # Pairs: how much more often it picks the longer answer than the shorter. Scores: points for
    # twice the length.
    length_bias: Estimate | None
    usable: Estimate | None
    usd_per_1000: float | None
    median_seconds: float | None
    p95_seconds: float | None
    behind_best: Estimate | None  # Paired, in the figure that they are ranked by.
    as_good_as_best: bool


@dataclass(frozen=True)
class Choice:
    ranked_by: str | None  # "agreement" or "pc".
    ranking: tuple[RankedJudge, ...]
    cheapest: str | None  # Of those as good as the best, if all their prices are known.


def latency(seconds: Sequence[float]) -> tuple[float, float] | tuple[None, None]:
    """The median, and the 95th percentile."""
    if not len(seconds):
        return None, None
    median, high = np.quantile(seconds, [0.5, 0.95]).round(3).tolist()
    return median, high


def _joined(parts: Sequence[Observed]) -> Observed | None:
    """Several criteria's, as one."""
    keys = np.vstack(
        [np.column_stack([k, np.full(len(k), n)]) for n, (k, _) in enumerate(parts)]
        or [np.empty(0)]
    )
    if not keys.size:
        return None
    values, clusters = (
        np.concatenate([getattr(s, n) for _, s in parts]) for n in ("values", "clusters")
    )
    lows, highs = zip(*(sample.bounds for _, sample in parts), strict=True)
    return keys, Sample(values, clusters, (min(lows), max(highs)))


def _agreement(table: VerdictTable, labels: Mapping[str | None, People]) -> Observed | None:
    found = [
        Labelled(part, labels[name]) for name, _, part in table.by_criterion() if name in labels
    ]
    # Two scores seldom match exactly, and a judge that gives the commonest one matches most often.
    samples = (
        (each.keys, each.for_kappa() if table.scores else each.accuracy())
        for each in found
        if len(each.row)
    )
    return _joined([(keys, sample) for keys, sample in samples if sample])


def _consistency(table: VerdictTable) -> Observed | None:
    pairs = [Grouping(part).pairs for _, _, part in table.by_criterion()]
    return _joined([(each.valid_keys, each.pc) for each in pairs])


def _length_bias(table: VerdictTable, audit: JudgeAudit) -> Estimate | None:
    if table.scores:
        effects = [
            e
            for each in audit.criteria.values()
            if isinstance(each, ScoreAudit) and (e := each.length_effect)
        ]
        return max(effects, key=lambda effect: abs(effect.value), default=None)
    gap: Floats = table.measures["len"] @ (-1.0, 1.0)
    rows = table.ok & (abs(gap) > 0) & (table.kind != Kind.LIST)
    return Sample(np.sign(gap) * table.score, table.cluster, SIGNED).where(rows).estimate()


def choose(
    tables: Mapping[str, VerdictTable],
    audits: Mapping[str, JudgeAudit],
    labels: Mapping[str | None, People],
    costs: Mapping[str, Costs],
) -> Choice:
    """By agreement with people where there are labels, and otherwise by PC."""
    figures = {
        "agreement": {judge: _agreement(table, labels) for judge, table in tables.items()},
        "pc": {judge: _consistency(table) for judge, table in tables.items()},
    }
    found = {
        name: {j: each and coefficient(each[1]) for j, each in by.items()}
        for name, by in figures.items()
    }
    ranked_by = next((name for name in figures if any(found[name].values())), None)
    basis, observed = found[ranked_by or "pc"], figures[ranked_by or "pc"]

    by_kappa = ranked_by == "agreement" and any(table.scores for table in tables.values())

    def usable(judge: str) -> float:
        return share.value if (share := audits[judge].usable) else 0

    # A call with no verdict is no right one, and a judge with few labels must not lead by luck.
    order = sorted(tables, key=lambda j: (-usable(j) * e.low if (e := basis[j]) else 2, j))

    def behind(judge: str) -> Change | None:
        ours, best = observed[judge], observed[order[0]]
        return matched([ours[0], best[0]], [ours[1], best[1]]) if ours and best else None

    ranking = []
    for judge in order:
        gap = change.difference if (change := behind(judge)) else None
        alike = (
            gap is not None
            and gap.low <= 0
            and gap.n >= _FEWEST_SHARED
            and gap.high < _WORST_UNSEEN * (2 if by_kappa else 1)
        )
        as_good = judge == order[0] or (alike and usable(judge) >= _LEAST_USABLE * usable(order[0]))
        ranking.append(
            RankedJudge(
                judge,
                found["agreement"][judge],
                found["pc"][judge],
                _length_bias(tables[judge], audits[judge]),
                audits[judge].usable,
                **vars(costs.get(judge, Costs())),
                behind_best=None if judge == order[0] else gap,
                as_good_as_best=as_good and ranked_by is not None,
            )
        )
    prices = {each.judge: each.usd_per_1000 for each in ranking if each.as_good_as_best}
    known = {judge: price for judge, price in prices.items() if price is not None}
    cheapest = min(known, key=known.__getitem__) if known and len(known) == len(prices) else None
    return Choice(ranked_by, tuple(ranking), cheapest)
