"""Position bias when the judge picks the best of several answers.

A series is one item's candidates, shown so that each visits each slot equally often.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from judge_harness_audits.intervals import SIGNED, Estimate, Extremes, Sample, stretch
from judge_harness_audits.table import (
    NOBODY,
    TIE,
    Bools,
    Ints,
    Kind,
    VerdictTable,
    group,
    mean_by,
    sum_by,
)


@dataclass(frozen=True)
class Listwise:
    pc: Estimate | None
    pf: Estimate | None
    slots: tuple[float, ...] = ()  # Shares of the picks, for the commonest number of candidates.
    series: int = 0
    valid_series: int = 0
    slots_by_size: Mapping[str, tuple[Estimate, ...]] = field(default_factory=dict)
    by_task: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict)
    by_candidate: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict)

    @property
    def favourite_slot(self) -> int | None:
        """Counted from 0, if one takes more than a fair share of the picks, beyond chance."""
        shares = self.slots_by_size.get(str(len(self.slots)), ())
        if not shares:
            return None
        slot = self.slots.index(max(self.slots))
        # The largest of several shares is high by chance, so its margin is widened.
        margin = (shares[slot].value - shares[slot].low) * stretch(len(shares) / 2)
        return slot if shares[slot].value - 1 / len(shares) > margin else None


class Series:
    """One judge's list-wise calls. Arrays here have one entry a series."""

    def __init__(self, table: VerdictTable) -> None:
        self.calls = calls = table.take(table.kind == Kind.LIST)
        self.of_call, self.row = group(calls.item, calls.trial, *np.sort(calls.order, axis=1).T)
        self.cluster = calls.cluster[self.row]
        self.size = (calls.order[self.row] != NOBODY).sum(axis=1)
        usable, balanced = sum_by(self.of_call, ~calls.ok) == 0, self._balanced()
        self.valid, self.spoilt = usable & balanced, ~usable & balanced

        tied = calls.pick == TIE
        self.winner = np.where(tied, NOBODY, calls.order[np.arange(len(calls)), calls.pick])
        dissent = self.winner != self.winner[self.row][self.of_call]
        self.consistent = sum_by(self.of_call, dissent) == 0
        centred = np.where(tied, 0, calls.pick - (self.size[self.of_call] - 1) / 2)
        self.lean = np.sign(sum_by(self.of_call, centred))

    def _balanced(self) -> Bools:
        rows, slots = np.nonzero(self.calls.order != NOBODY)
        visits, members = group(self.of_call[rows], slots, self.calls.order[rows, slots])
        series = self.of_call[rows[members]]
        fair_share = (np.bincount(self.of_call) / self.size)[series]
        return np.equal(sum_by(series, np.bincount(visits) != fair_share, len(self.row)), 0)

    @property
    def valid_keys(self) -> Ints:
        lineups = np.sort(self.calls.order[self.row], axis=1)
        return np.asarray(np.column_stack([self.calls.item[self.row], lineups])[self.valid])

    @property
    def pc(self) -> Sample:
        return Sample(self.consistent, self.cluster).where(self.valid)

    @property
    def pf(self) -> Sample:
        return Sample(self.lean, self.cluster, SIGNED).where(self.valid)

    def extremes(self, sample: Sample) -> Extremes:
        return sample.with_missing(self.cluster[self.spoilt])

    def summary(self) -> Listwise | None:
        if not len(self.calls):
            return None
        sizes, series = np.unique(self.size[self.valid], return_counts=True)
        by_size = {str(size): self._slot_shares(size) for size in sizes}
        commonest = by_size[str(sizes[series.argmax()])] if by_size else ()
        tasks = self.calls.task[self.row][self.valid]
        pf = self.pf.estimate_by(tasks)
        return Listwise(
            pc=self.pc.estimate(),
            pf=self.pf.estimate(),
            slots=tuple(share.value for share in commonest),
            series=len(self.row),
            valid_series=int(self.valid.sum()),
            slots_by_size=by_size,
            by_task={
                self.calls.tasks[task]: {"pc": pc, "pf": pf[task]}
                for task, pc in self.pc.estimate_by(tasks).items()
                if self.calls.tasks[task]
            },
            by_candidate=self._by_candidate(),
        )

    def _slot_shares(self, size: int) -> tuple[Estimate, ...]:
        calls = self.calls
        rows = (self.valid & (self.size == size))[self.of_call] & (calls.pick != TIE)
        shares = (Sample(calls.pick == slot, calls.cluster).where(rows) for slot in range(size))
        return tuple(estimate for share in shares if (estimate := share.estimate()))

    def _by_candidate(self) -> dict[str, dict[str, Estimate]]:
        lineups = self.calls.order[self.row][self.valid]
        series, slots = np.nonzero(lineups != NOBODY)
        candidate = lineups[series, slots]
        pc, pf = (sample.where(series).estimate_by(candidate) for sample in (self.pc, self.pf))
        decided = self.consistent & (mean_by(self.of_call, self.winner != NOBODY) == 1)
        chosen = np.flatnonzero(self.valid)[series]
        won = self.winner[self.row][chosen] == candidate
        score = np.where(decided[chosen], won, 1 / self.size[chosen])
        wins = Sample(score, self.cluster[chosen]).estimate_by(candidate)
        return {
            self.calls.candidates[code]: {
                "pc": pc[code],
                "pf": pf[code],
                "win_rate": wins[code].scaled(100),
            }
            for code in pc
        }
