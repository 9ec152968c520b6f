"""Asks a board's questions in growing waves, and only of the models that are still in doubt."""

from collections.abc import Callable, Collection

import numpy as np

from judge_harness.items import Ask
from judge_harness.plans.plan import Asks, Schedule, SoFar, stable_hash
from judge_harness_audits.looks import first_look, next_look
from judge_harness_audits.table import Bools, Ints, Kind, Status, VerdictTable, group

# From all the calls so far, to the models that need more.
Decide = Callable[[VerdictTable], Collection[str]]


def turns_of(table: VerdictTable, seed: int) -> Ints:
    """For each row, its question's place in the order that every plan and sample follows."""
    present = np.flatnonzero(np.bincount(table.cluster)).tolist()
    present.sort(key=lambda code: stable_hash(seed, table.clusters[code]))
    turn = np.zeros(len(table.clusters), dtype=np.int64)
    turn[present] = np.arange(len(present))
    return turn[table.cluster]


class WavePlan:
    """Each look comes at the end of a wave, so every call that is sent is used."""

    def __init__(
        self, schedule: Schedule, seed: int, models: Collection[str], look: Decide
    ) -> None:
        self._schedule, self._look, self._open = schedule, look, models
        self.design = schedule.design()
        self._turn = turns_of(self.design, seed)
        self.questions, self.seen = int(self._turn.max()) + 1, 0
        self._first_look = first_look(np.bincount(self._turn[group(self.design.item)[1]]))
        self._asked: list[Ask] = []
        self.is_cut_off = False  # The judge was stopped before the plan had its answer.

    @property
    def reached_the_end(self) -> bool:
        return self.seen >= self.questions

    def next(self, so_far: SoFar) -> Asks:
        if self._asked:
            table = so_far.table(self._asked)
            self.is_cut_off = bool((table.status == Status.PENDING).any())
            if self.is_cut_off or self.reached_the_end:
                return ()
            self._open = self._look(table)
        rows, wave = self._open_rows(), np.empty(0, dtype=np.int64)
        design = self.design.take(rows)
        comparisons = len(group(design.item, *np.sort(design.order[:, :2], axis=1).T)[1])
        while rows.any() and not len(wave) and not self.reached_the_end:
            start = self.seen
            self.seen = max(next_look(start, comparisons / self.questions), self._first_look)
            wave = np.flatnonzero(rows & (self._turn >= start) & (self._turn < self.seen))
        asks = list(map(self._schedule.ask, wave.tolist()))
        self._asked += asks
        return asks

    def _open_rows(self) -> Bools:
        design = self.design
        codes = [code for code, name in enumerate(design.candidates) if name in self._open]
        return np.asarray(
            np.isin(design.order[:, :2], codes).any(axis=1) & (design.kind != Kind.LIST)
        )
