"""Repetition stability, position consistency and preference fairness for one judge.

After Shi et al., "Judging the Judges" (arXiv 2406.07791). The intervals and noise floor are ours.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import exp, lgamma, log

import numpy as np

from judge_harness_audits.intervals import SIGNED, Estimate, Sample, usable_share
from judge_harness_audits.listwise import Listwise, Series
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.table import (
    NOBODY,
    TIE,
    Bools,
    Ints,
    Status,
    VerdictTable,
    mean_by,
    sum_by,
)
from judge_harness_audits.validity import Validity

STABLE_RS = 0.85  # The paper's mark for a judge whose PC and PF mean something.
SMALL_LEAN, LOW_PC = 0.1, 0.8  # Ours, for putting the figures in words.


@dataclass(frozen=True)
class Counts:
    """Every denominator behind a judge's figures."""

    items: int
    calls: int
    ok: int
    unparsed: int
    truncated: int
    refused: int
    failed: int
    pairs: int  # Asked in both orders.
    valid_pairs: int
    invalid_pairs: int
    one_order_pairs: int


@dataclass(frozen=True)
class Shares:
    """Of the valid pairs. `tied` is the part of `consistent` that tied in both orders."""

    consistent: float
    primacy: float
    recency: float
    tied: float


@dataclass(frozen=True)
class Slice:
    pc: Estimate
    pf: Estimate
    win_rate: Estimate | None = None  # The paper's overall win rate, in percent.


@dataclass(frozen=True)
class NoiseFloor:
    same_order: Estimate
    swapped: Estimate
    position_effect: Estimate


@dataclass(frozen=True)
class Accuracy:
    """Against gold labels. The `_paper` figures count an unusable call as not right."""

    per_call: Estimate | None
    gold_first: Estimate | None
    gold_second: Estimate | None
    both_orders: Estimate | None
    net_vote: Estimate | None
    when_decided: Estimate | None  # Per call, with ties left out.
    per_call_paper: float
    both_orders_paper: float | None
    net_vote_paper: float | None


@dataclass(frozen=True)
class JudgeAudit:
    counts: Counts
    rs: Estimate | None = None
    pc: Estimate | None = None
    pf: Estimate | None = None
    usable: Estimate | None = None
    rs_paper: float | None = None
    pf_paper: float | None = None
    rs_chance: float | None = None
    shares: Shares | None = None
    ties: Estimate | None = None  # The share of usable calls.
    pc_decided: Estimate | None = None  # Among the pairs that were not tied in both orders.
    listwise: Listwise | None = None
    noise: NoiseFloor | None = None
    accuracy: Accuracy | None = None
    by_task: Mapping[str, Slice] = field(default_factory=dict)
    by_candidate: Mapping[str, Slice] = field(default_factory=dict)
    labels: Validity | None = None
    # A judge that scores single answers has its figures here, and only its counts above.
    criteria: Mapping[str, JudgeAudit] = field(default_factory=dict)

    @property
    def unstable(self) -> bool:
        return self.rs is not None and self.rs.high < STABLE_RS

    @property
    def lean_is_small(self) -> bool:
        return self.pf is not None and max(-self.pf.low, self.pf.high) <= SMALL_LEAN

    @property
    def opposed_leans(self) -> dict[str, Estimate]:
        """The PF of a task, or else a candidate, where it leans to each slot. Empty with none."""
        for slices in (self.by_task, self.by_candidate):
            by_lean = sorted(slices.items(), key=lambda each: each[1].pf.value)
            first, second = (
                [(name, s.pf) for name, s in by_lean if s.pf.sign_among(len(slices) / 2) == sign]
                for sign in (-1, 1)
            )
            if first and second:
                return dict((first[0], second[-1]))
        return {}

    @property
    def consistent(self) -> bool:
        return self.pc is not None and self.pc.low >= LOW_PC

    @property
    def inconsistent(self) -> bool:
        return self.pc is not None and self.pc.high < LOW_PC

    @property
    def inconsistent_in_lists(self) -> bool:
        return bool(self.listwise and self.listwise.pc and self.listwise.pc.high < LOW_PC)


def audit_orders(table: VerdictTable, pairs: Pairs) -> JudgeAudit:
    """What pairs and scores have in common. `pairs` is made from `table`, one judge's rows."""
    return JudgeAudit(
        counts=count(table, pairs),
        rs=pairs.rs.estimate(),
        pc=pairs.pc.estimate(),
        pf=pairs.pf.estimate(),
        usable=usable_share(int(table.ok.sum()), len(table)),
        shares=_shares(pairs),
        noise=_noise_floor(pairs),
        by_task=slices(pairs, pairs.task, table.tasks),
    )


def slices(pairs: Pairs, codes: Ints, names: Sequence[str]) -> dict[str, Slice]:
    pc, pf = (sample.estimate_by(codes[pairs.valid]) for sample in (pairs.pc, pairs.pf))
    return {names[code]: Slice(pc[code], pf[code]) for code in pc if names[code]}


def audit_judge(table: VerdictTable, pairs: Pairs) -> JudgeAudit:
    return replace(
        audit_orders(table, pairs),
        rs_paper=_rs_paper(pairs),
        pf_paper=_pf_paper(pairs),
        rs_chance=rs_chance(pairs),
        ties=tie_share(table),
        pc_decided=_pc_decided(pairs),
        listwise=Series(table).summary(),
        accuracy=gold_accuracy(pairs),
        by_candidate=_by_candidate(pairs),
    )


def stopped_audit(
    table: VerdictTable, pairs: Pairs, figures: Mapping[str, Estimate | None]
) -> JudgeAudit:
    """After an early stop, only the figures that were followed have valid intervals."""
    listwise = Listwise(figures.get("listwise_pc"), figures.get("listwise_pf"))
    return JudgeAudit(
        counts=count(table, pairs),
        rs=figures.get("rs"),
        pc=figures.get("pc"),
        pf=figures.get("pf"),
        usable=figures.get("usable"),
        rs_chance=None if table.scores else rs_chance(pairs),
        listwise=listwise if listwise.pc else None,
    )


def count(table: VerdictTable, pairs: Pairs) -> Counts:
    ok, unparsed, truncated, refused, failed, _ = np.bincount(
        table.status, minlength=len(Status)
    ).tolist()
    swapped = int(np.count_nonzero(np.bincount(pairs.swaps.pair)))
    valid = int(pairs.valid.sum())
    return Counts(
        items=int(np.count_nonzero(np.bincount(table.item))),
        calls=len(table),
        ok=ok,
        unparsed=unparsed,
        truncated=truncated,
        refused=refused,
        failed=failed,
        pairs=swapped,
        valid_pairs=valid,
        invalid_pairs=swapped - valid,
        one_order_pairs=len(pairs) - swapped,
    )


def rs_chance(pairs: Pairs) -> float | None:
    """The RS of a two-sided coin that had the same numbers of trials."""
    usable = pairs.usable_trials.ravel().astype(int)
    sizes, queries = np.unique(usable[usable >= 2], return_counts=True)
    if not len(sizes):
        return None
    # The mean absolute deviation of a fair binomial has a closed form in its middle term.
    halves = [int(trials) // 2 for trials in sizes]
    middle = [exp(lgamma(2 * k + 1) - 2 * lgamma(k + 1) - k * log(4)) for k in halves]
    return float(np.average(0.5 + np.array(middle) / 2, weights=queries))


def _shares(pairs: Pairs) -> Shares | None:
    if not pairs.valid.any():
        return None
    lean = pairs.swaps.lean
    tied = (lean == 0) & (pairs.verdict[pairs.swaps.forward] == 0) & (not pairs.calls.scores)
    outcomes = (lean == 0, lean < 0, lean > 0, tied)
    return Shares(*(float(np.nanmean(pairs.over_swaps(outcome))) for outcome in outcomes))


def tie_share(table: VerdictTable) -> Estimate | None:
    return Sample(table.pick == TIE, table.cluster).where(table.ok).estimate()


def _pc_decided(pairs: Pairs) -> Estimate | None:
    swaps, score = pairs.swaps, pairs.calls.score
    decided = swaps.valid & ((score[swaps.forward] != 0) | (score[swaps.backward] != 0))
    consistent = mean_by(swaps.pair[decided], swaps.lean[decided] == 0, len(pairs))
    return Sample(consistent, pairs.cluster).where(~np.isnan(consistent)).estimate()


def _rs_paper(pairs: Pairs) -> float | None:
    trials, commonest = pairs.trials, pairs.commonest
    counted = (trials >= 2) & (commonest > 0)
    return float(np.mean(commonest[counted] / trials[counted])) if counted.any() else None


def _pf_paper(pairs: Pairs) -> float | None:
    if not pairs.valid.any():
        return None
    lean = mean_by(pairs.swaps.pair, pairs.swaps.lean, len(pairs))
    swapped = ~np.isnan(lean)
    return float(np.nanmean(mean_by(pairs.cell[swapped], lean[swapped])))


def _by_candidate(pairs: Pairs) -> dict[str, Slice]:
    valid = pairs.valid
    sides = np.concatenate([pairs.left[valid], pairs.right[valid]])
    twice = np.tile(np.arange(valid.sum()), 2)
    pc, pf = (sample.where(twice).estimate_by(sides) for sample in (pairs.pc, pairs.pf))
    scores = np.concatenate([pairs.left_score[valid], 1 - pairs.left_score[valid]])
    wins = Sample(scores, pairs.cluster[valid][twice]).estimate_by(sides)
    names = pairs.calls.candidates
    return {names[side]: Slice(pc[side], pf[side], wins[side].scaled(100)) for side in pc}


def _noise_floor(pairs: Pairs) -> NoiseFloor | None:
    repeated = pairs.usable_trials.min(axis=1) >= 2
    if not repeated.any():
        return None
    (pair, votes), clusters = pairs.tallies, pairs.cluster[repeated]
    usable = pairs.usable_trials[repeated]
    alike = np.column_stack([sum_by(pair, each * (each - 1), len(pairs)) for each in votes.T])
    same = 1 - (alike[repeated] / (usable * (usable - 1))).mean(axis=1)
    swapped = 1 - sum_by(pair, votes.prod(axis=1), len(pairs))[repeated] / usable.prod(axis=1)
    same_order = Sample(same, clusters).estimate()
    across = Sample(swapped, clusters).estimate()
    effect = Sample(swapped - same, clusters, SIGNED).estimate()
    return NoiseFloor(same_order, across, effect) if same_order and across and effect else None


def gold_slot(calls: VerdictTable) -> Ints:
    """The slot that holds the right answer, or NOBODY when neither does."""
    return np.select([calls.gold == calls.first, calls.gold == calls.second], [0, 1], NOBODY)


def gold_accuracy(pairs: Pairs) -> Accuracy | None:
    calls, swaps = pairs.calls, pairs.swaps
    slot = gold_slot(calls)
    labelled = slot != NOBODY
    if not labelled.any():
        return None
    vote = np.where(
        calls.ok, calls.score * (2 * slot - 1), 0
    )  # +1 right, -1 wrong, 0 tied or unusable.
    net = vote[swaps.forward] + vote[swaps.backward]
    labelled_swaps = labelled[swaps.forward]

    def over_calls(slots: tuple[int, ...], among: Bools | bool = True) -> Estimate | None:
        rows = calls.ok & np.isin(slot, slots) & among
        query = (pairs.of_call * 2 + pairs.reversed)[rows]
        right = mean_by(query, vote[rows] > 0, 2 * len(pairs))
        return Sample(right, np.repeat(pairs.cluster, 2)).where(~np.isnan(right)).estimate()

    def over_pairs(least: int) -> Estimate | None:
        sample = Sample(pairs.over_swaps(net >= least), pairs.cluster)
        return sample.where(pairs.valid & ~np.isnan(pairs.truth)).estimate()

    def as_published(least: int) -> float | None:
        return float(np.mean(net[labelled_swaps] >= least)) if labelled_swaps.any() else None

    return Accuracy(
        per_call=over_calls((0, 1)),
        gold_first=over_calls((0,)),
        gold_second=over_calls((1,)),
        both_orders=over_pairs(2),
        net_vote=over_pairs(1),
        when_decided=over_calls((0, 1), calls.score != 0),
        per_call_paper=float(np.mean(vote[labelled] > 0)),
        both_orders_paper=as_published(2),
        net_vote_paper=as_published(1),
    )
