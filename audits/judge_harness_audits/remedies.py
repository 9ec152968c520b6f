"""Ways of using a biased judge, compared on the verdicts that were already paid for.

A strategy turns a pair into a decision: +1 for `left`, -1 for `right`, 0 for undecided. It is
applied to the pair as handed over in each of its two orders; what still differs is its lean.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from judge_harness_audits.intervals import SIGNED, Estimate, Sample, stretch
from judge_harness_audits.logistic import logit
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.table import (
    TIE,
    Floats,
    Ints,
    Kind,
    Status,
    VerdictTable,
    group,
    ratio,
    sum_by,
)

FOLDS = 5
FIXED, RANDOM, SWAP = "one fixed order", "random order", "swap, tie on conflict"
AVERAGED, PRIOR = "averaged probabilities", "one order, slot prior removed"
MAJORITY, PANEL = "majority of repeats", "panel"
# Up to six strategies are tried against the plain one, so each must win by more than 95% asks.
_SEVERAL_TRIES = stretch(6)


@dataclass(frozen=True)
class Strategy:
    calls_per_pair: float
    pairs: int
    undecided: float
    lean: Estimate | None
    accuracy: Estimate | None  # An undecided pair earns a half, as a coin would.
    accuracy_decided: Estimate | None


@dataclass(frozen=True)
class Remedies:
    strategies: Mapping[str, Strategy]
    recommended: str | None
    reason: str


@dataclass(frozen=True)
class _Decisions:
    """By pair and by the order handed over; NaN where the strategy lacks its verdicts."""

    calls: float
    values: Floats
    shuffled: bool = False  # Either column is as likely, whatever the order handed over.


def compare_remedies(judges: Mapping[str, Pairs], seed: int) -> dict[str, tuple[Remedies, Floats]]:
    """For each judge, the comparison and the recommended strategy's decision on each pair."""
    usable = {name: pairs for name, pairs in judges.items() if pairs.valid.any()}
    panels = _panels(usable) if len(usable) > 1 else {}
    decided, scored = {}, {}
    for name, pairs in usable.items():
        decisions = _decide(pairs, seed) | panels.get(name, {})
        decided[name] = {key: d for key, d in decisions.items() if not np.isnan(d.values).all()}
        scored[name] = {
            key: _score(d, pairs.truth, pairs.cluster) for key, d in decided[name].items()
        }
    best_alone = max((a.value for s in scored.values() if (a := s[FIXED].accuracy)), default=0)

    compared = {}
    for name, pairs in usable.items():
        # A panel is no advice when one of its members does better alone.
        eligible = {
            key: strategy
            for key, strategy in scored[name].items()
            if key != PANEL or (strategy.accuracy and strategy.accuracy.value > best_alone)
        }
        choice, reason = _recommend(eligible, decided[name], pairs.truth, pairs.cluster)
        chosen = decided[name][choice].values[:, 0] if choice else np.full(len(pairs), np.nan)
        compared[name] = (Remedies(scored[name], choice, reason), chosen)
    return compared


def _first_swap(pairs: Pairs, values: Floats | Ints) -> Floats:
    """Per-call values of each pair's first valid swap: left shown first, then right first."""
    swaps = pairs.swaps
    valid = np.flatnonzero(swaps.valid)
    earliest = valid[np.diff(swaps.pair[valid], prepend=-1) != 0]
    result = np.full((len(pairs), 2), np.nan)
    rows = np.column_stack([swaps.forward[earliest], swaps.backward[earliest]])
    result[swaps.pair[earliest]] = values[rows]
    return result


def _either_order(decision: Floats) -> Floats:
    return np.column_stack([decision, decision])


_TO_LEFT = np.array([-1.0, 1.0])  # Turns "the second slot won" into "left won", by order.


def _decide(pairs: Pairs, seed: int) -> dict[str, _Decisions]:
    random = np.random.default_rng(seed)
    single = _first_swap(pairs, pairs.calls.score) * _TO_LEFT
    agreed = np.trunc(single.mean(axis=1))  # 0 unless both orders name the same winner.

    soft = _first_swap(pairs, pairs.calls.soft)
    soft[np.isnan(soft).any(axis=1)] = np.nan
    odds = logit(soft)
    known = ~np.isnan(odds[:, 0])
    fold = random.permutation(len(pairs.calls.clusters))[pairs.cluster] % FOLDS
    totals = sum_by(fold[known], odds[known].mean(axis=1), FOLDS)
    sizes = np.bincount(fold[known], minlength=FOLDS)
    prior = ratio(totals.sum() - totals, sizes.sum() - sizes)[fold]  # From the other folds only.

    calls, trials = pairs.calls, pairs.usable_trials
    votes = np.stack([pairs.by_order(calls.ok & (calls.score == s)) for s in (-1, 0, 1)], axis=-1)
    repeated = np.asarray(trials.min(axis=1) >= 3)
    leaders = votes == votes.max(axis=2, keepdims=True)
    majority = np.where(leaders.sum(axis=2) == 1, votes.argmax(axis=2) - 1.0, 0) * _TO_LEFT
    return {
        FIXED: _Decisions(1, single),
        RANDOM: _Decisions(1, single, shuffled=True),
        SWAP: _Decisions(2, _either_order(agreed)),
        AVERAGED: _Decisions(2, _either_order(np.sign((soft @ _TO_LEFT).round(12)))),
        PRIOR: _Decisions(1, np.sign((odds - prior[:, None]).round(9)) * _TO_LEFT),
        MAJORITY: _Decisions(
            float(trials[repeated].mean()) if repeated.any() else 0,
            np.where(repeated[:, None], majority, np.nan),
        ),
    }


def _panels(judges: Mapping[str, Pairs]) -> dict[str, dict[str, _Decisions]]:
    """Every judge votes in both orders, on the pairs that at least two of them answered."""
    each = list(judges.values())
    shared, _ = group(
        np.concatenate([pairs.calls.item[pairs.row] for pairs in each]),
        np.concatenate([pairs.left for pairs in each]),
        np.concatenate([pairs.right for pairs in each]),
    )
    votes = np.concatenate([_first_swap(pairs, pairs.calls.score) @ _TO_LEFT for pairs in each])
    voters = sum_by(shared, ~np.isnan(votes))[shared]
    decided = np.sign(sum_by(shared, np.nan_to_num(votes)))[shared]
    decided[(voters < 2) | np.isnan(votes)] = np.nan
    ends = np.cumsum([len(pairs) for pairs in each])[:-1]
    return {
        name: {PANEL: _Decisions(2 * float(size[known].mean()), _either_order(decision))}
        for name, decision, size in zip(
            judges, np.split(decided, ends), np.split(voters, ends), strict=True
        )
        if (known := ~np.isnan(decision)).any()
    }


def _credit(decisions: _Decisions, truth: Floats) -> Floats:
    """Averaged over both orders, since a user cannot know which has the right answer first."""
    return np.asarray((decisions.values @ (0.5, 0.5) * truth + 1) / 2)


def _score(decisions: _Decisions, truth: Floats, clusters: Ints) -> Strategy:
    as_given, reversed_ = decisions.values.T
    known, credit = ~np.isnan(as_given), _credit(decisions, truth)
    lean = np.zeros(len(as_given)) if decisions.shuffled else np.sign(reversed_ - as_given)
    when_decided = (ratio(as_given + reversed_, abs(as_given) + abs(reversed_)) * truth + 1) / 2
    return Strategy(
        calls_per_pair=decisions.calls,
        pairs=int(known.sum()),
        undecided=float(np.mean(decisions.values[known] == 0)),
        lean=Sample(lean, clusters, SIGNED).where(known).estimate(),
        accuracy=Sample(credit, clusters).where(~np.isnan(credit)).estimate(),
        accuracy_decided=Sample(when_decided, clusters).where(~np.isnan(when_decided)).estimate(),
    )


def _recommend(
    strategies: Mapping[str, Strategy],
    decisions: Mapping[str, _Decisions],
    truth: Floats,
    clusters: Ints,
) -> tuple[str | None, str]:
    def gain(name: str, over: str) -> Estimate | None:
        change = _credit(decisions[name], truth) - _credit(decisions[over], truth)
        return Sample(change, clusters, SIGNED).where(~np.isnan(change)).estimate()

    def leans(name: str) -> bool:
        return (lean := strategies[name].lean) is not None and lean.sign != 0

    gains = {
        name: found
        for name in strategies
        if name not in (FIXED, RANDOM) and not leans(name) and (found := gain(name, FIXED))
        if found.value > (found.value - found.low) * _SEVERAL_TRIES
    }
    if gains:
        best = max(gains, key=lambda name: gains[name].value)
        as_good = [name for name in gains if not ((gap := gain(best, name)) and gap.sign > 0)]
        choice = min(
            as_good, key=lambda name: (strategies[name].calls_per_pair, -gains[name].value)
        )
        points = 100 * gains[choice].value
        return choice, f"it is {points:.1f} points more accurate than one fixed order"
    if leans(FIXED):
        complete = AVERAGED in strategies and strategies[AVERAGED].pairs == strategies[SWAP].pairs
        return AVERAGED if complete else SWAP, "one fixed order leans, and this removes the lean"
    return None, "no strategy is measurably better than one fixed order"


def debiased_table(
    table: VerdictTable, decisions: Mapping[str, tuple[Pairs, Floats]]
) -> VerdictTable | None:
    """One row a pair, with no order: a preference for one of its two candidates, or a tie."""
    rows, picks = [], []
    for judge, calls in table.rows_by_judge():
        if judge in decisions:
            pairs, for_left = decisions[judge]
            known = ~np.isnan(for_left)
            forward = pairs.forward_row[known]
            rows.append(calls[table.kind[calls] == Kind.PAIR][forward])
            picks.append(np.select([for_left[known] > 0, for_left[known] < 0], [0, 1], TIE))
    size = sum(map(len, rows))
    if not size:
        return None
    return replace(
        table.take(np.concatenate(rows)),
        kind=np.full(size, Kind.UNORDERED),
        trial=np.zeros(size, dtype=int),
        status=np.full(size, Status.OK),
        pick=np.concatenate(picks),
        soft=np.full(size, np.nan),
    )
