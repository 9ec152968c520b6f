"""One judge's pairwise calls, regrouped into swaps, pairs and repeated queries.

A pair is two candidates on one item; `left` is the one whose name sorts first. A swap is the
pair's two orders in one trial. A query is the pair in one order, over all its trials.
A scored answer stands where a pair does, and its two orders are those of the scale's levels.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judge_harness_audits.intervals import COMMONEST, SIGNED, Extremes, Sample
from judge_harness_audits.table import (
    Bools,
    Bounds,
    Floats,
    Ints,
    Kind,
    VerdictTable,
    group,
    mean_by,
    ratio,
    sum_by,
)


@dataclass(frozen=True)
class Swaps:
    pair: Ints
    forward: Ints  # The row that shows `left` first.
    backward: Ints
    valid: Bools
    lean: Ints  # -1 primacy, 0 consistent, +1 recency.


class Pairs:
    """Arrays here have one entry a pair, unless they say otherwise."""

    def __init__(self, table: VerdictTable) -> None:
        # These two have one entry a call. A verdict is higher the nearer it is to the last slot.
        self.reversed: Bools
        self.verdict: Floats | Ints
        if table.scores:
            self.calls = calls = table
            left = right = calls.first
            self.reversed = np.equal(calls.kind, Kind.DOWNWARDS.value)
            self.verdict = np.where(self.reversed, -calls.stated, calls.stated)
        else:
            self.calls = calls = table.take(table.kind == Kind.PAIR)
            left = np.minimum(calls.first, calls.second)
            right = np.maximum(calls.first, calls.second)
            self.reversed, self.verdict = calls.first > calls.second, calls.score
        self.of_call, self.row = group(calls.item, left, right)
        self.left, self.right = left[self.row], right[self.row]
        self.cluster, self.task = calls.cluster[self.row], calls.task[self.row]

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def swaps(self) -> Swaps:
        trials, members = group(self.of_call, self.calls.trial)
        rows = np.full((len(members), 2), -1)
        rows[trials, self.reversed.astype(int)] = np.arange(len(trials))
        forward, backward = rows[(rows >= 0).all(axis=1)].T
        ok, verdict = self.calls.ok, self.verdict
        valid = ok[forward] & ok[backward]
        lean = np.where(valid, np.sign(verdict[forward] + verdict[backward]), 0).astype(int)
        return Swaps(self.of_call[forward], forward, backward, valid, lean)

    @property
    def forward_row(self) -> Ints:
        """A call that shows `left` first, for the pairs that have one."""
        rows = self.row.copy()
        rows[self.of_call[~self.reversed]] = np.flatnonzero(~self.reversed)
        return rows

    def over_swaps(self, values: Floats | Ints | Bools) -> Floats:
        """Average over each pair's valid swaps, so that all pairs weigh alike. NaN with none."""
        valid = self.swaps.valid
        return mean_by(self.swaps.pair[valid], values[valid], len(self))

    @cached_property
    def consistency(self) -> Floats:
        return self.over_swaps(self.swaps.lean == 0)

    @cached_property
    def lean(self) -> Floats:
        return self.over_swaps(self.swaps.lean)

    @cached_property
    def valid(self) -> Bools:
        return ~np.isnan(self.consistency)

    @cached_property
    def left_score(self) -> Floats:
        """The paper's overall score: a consistent win is 1; a tie or a flip is a half."""
        score = self.calls.score[self.swaps.forward]
        return self.over_swaps(np.where(self.swaps.lean == 0, (1 - score) / 2, 0.5))

    @cached_property
    def truth(self) -> Floats:
        """+1 where the gold label names `left`, -1 where it names `right`, else NaN."""
        gold = self.calls.gold[self.row]
        return np.select([gold == self.left, gold == self.right], [1.0, -1.0], np.nan)

    @cached_property
    def cell(self) -> Ints:
        """The paper's candidate-by-task cell. Against a baseline, a candidate names its pair."""
        return group(self.left, self.right, self.task)[0]

    @cached_property
    def keys(self) -> Ints:
        return np.column_stack([self.calls.item[self.row], self.left, self.right])

    @property
    def valid_keys(self) -> Ints:
        return self.keys[self.valid]

    @property
    def repeated_keys(self) -> Ints:
        """One row for each observation of `rs`."""
        queries = np.column_stack([np.repeat(self.keys, 2, axis=0), np.arange(2 * len(self)) % 2])
        return queries[~np.isnan(self.stability.ravel())]

    @property
    def usable(self) -> Sample:
        return Sample(mean_by(self.of_call, self.calls.ok, len(self)), self.cluster)

    @property
    def pc(self) -> Sample:
        return Sample(self.consistency, self.cluster).where(self.valid)

    @property
    def pf(self) -> Sample:
        return Sample(self.lean, self.cluster, SIGNED).where(self.valid)

    def extremes(self, per_swap: Floats | Ints | Bools, bounds: Bounds) -> Extremes:
        """Of a figure of swaps, with each invalid swap at either bound."""
        swaps = self.swaps
        lowest, highest = (
            mean_by(swaps.pair, np.where(swaps.valid, per_swap, end), len(self)) for end in bounds
        )
        asked = ~np.isnan(lowest)
        return (
            Sample(lowest, self.cluster, bounds).where(asked),
            Sample(highest, self.cluster, bounds).where(asked),
        )

    @property
    def rs_extremes(self) -> Extremes:
        """With each unusable trial against the commonest verdict, and with it."""
        trials, commonest, usable = (
            each.ravel() for each in (self.trials, self.commonest, self.usable_trials)
        )
        bounds = self._rs_bounds
        lowest, highest = (
            Sample(
                np.maximum(ratio(agreeing, trials, 1), bounds[0]),
                np.repeat(self.cluster, 2),
                bounds,
            ).where(trials >= 2)
            for agreeing in (commonest, commonest + trials - usable)
        )
        return lowest, highest

    def by_order(self, values: Floats | Bools) -> Floats:
        """One value a call, added up by pair and order."""
        return sum_by(self.of_call * 2 + self.reversed, values, 2 * len(self)).reshape(-1, 2)

    @cached_property
    def trials(self) -> Floats:
        return self.by_order(np.ones(len(self.calls)))

    @cached_property
    def usable_trials(self) -> Floats:
        return self.by_order(self.calls.ok)

    @cached_property
    def tallies(self) -> tuple[Ints, Floats]:
        """For each verdict that a pair got: the pair, and the trials in each order that gave it."""
        ok = self.calls.ok
        pair, backward = self.of_call[ok], self.reversed[ok]
        outcome = np.where(backward, -self.verdict[ok], self.verdict[ok])
        if self.calls.scores:
            outcome = np.unique(outcome, return_inverse=True)[1]
        cells, members = group(pair, outcome)
        counts = np.bincount(cells * 2 + backward, minlength=2 * len(members))
        return pair[members], counts.reshape(-1, 2).astype(float)

    @cached_property
    def commonest(self) -> Floats:
        """By pair and order, the trials that gave the commonest verdict."""
        (pair, counts), most = self.tallies, np.zeros((2, len(self)))
        for order in (0, 1):
            np.maximum.at(most[order], pair, counts[:, order])
        return most.T

    @cached_property
    def _rs_bounds(self) -> Bounds:
        if not self.calls.scores:
            return COMMONEST
        return 1 / max(float(self.trials.max(initial=0)), 2), 1.0

    @cached_property
    def mean_score(self) -> Floats:
        """Each order's trials are averaged, and then the orders. NaN with no usable call."""
        totals = self.by_order(np.where(self.calls.ok, self.calls.value, 0))
        means = ratio(totals, self.usable_trials, 0)
        return ratio(means[:, 0] + means[:, 1], np.count_nonzero(self.usable_trials, axis=1))

    @property
    def mean(self) -> Sample:
        scored = ~np.isnan(self.mean_score)
        return Sample(self.mean_score, self.cluster, self.calls.scale).where(scored)

    @property
    def mean_extremes(self) -> Extremes:
        calls = self.calls
        lowest, highest = (
            Sample(
                mean_by(self.of_call, np.where(calls.ok, calls.value, end)),
                self.cluster,
                calls.scale,
            )
            for end in calls.scale
        )
        return lowest, highest

    @cached_property
    def stability(self) -> Floats:
        """By pair and order, the commonest verdict's share. NaN below two usable trials."""
        return np.where(self.usable_trials >= 2, ratio(self.commonest, self.usable_trials), np.nan)

    @property
    def rs(self) -> Sample:
        shares = self.stability.ravel()
        return Sample(shares, np.repeat(self.cluster, 2), self._rs_bounds).where(~np.isnan(shares))

    def lengths(self) -> Floats:
        """Left and right answer lengths, and the question's. NaN where not recorded."""
        answers = self.calls.measures["len"][self.row]
        answers = np.where(self.reversed[self.row, None], answers[:, ::-1], answers)
        return np.column_stack([answers, self.calls.question_length[self.row]])


def flipped_calls(table: VerdictTable) -> Ints:
    """A row for each pair that flipped: its two calls in `table`, and the lean."""
    found = [np.empty((0, 3), dtype=np.int64)]
    for _, own in table.rows_by_judge():
        own = own if table.scores else own[table.kind[own] == Kind.PAIR]
        for _, asked, part in table.take(own).by_criterion():
            swaps, rows = Pairs(part).swaps, own[asked]
            flipped = np.flatnonzero(swaps.lean)
            found.append(
                np.column_stack([rows[swaps.forward], rows[swaps.backward], swaps.lean])[flipped]
            )
    flips = np.vstack(found)
    call = table.take(flips[:, 0])
    # One trial and criterion of each pair.
    return np.asarray(flips[np.sort(group(call.judge, call.item, call.first, call.second)[1])])
