"""Asks in waves, and stops once the gates are settled."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from judge_harness.gates import Gate, is_settled
from judge_harness.items import Ask
from judge_harness.plans.plan import Asks, Schedule, SoFar
from judge_harness_audits.intervals import Estimate
from judge_harness_audits.sequential import Monitor
from judge_harness_audits.table import Bounds, Status, VerdictTable

_FIRST_WAVE = 8  # Questions. Waves then grow by a tenth, which bounds the calls that go spare.


@dataclass(frozen=True)
class Stop:
    clusters: Collection[str]  # The questions that settled it.
    estimates: Mapping[str | None, Mapping[str, Estimate | None]]  # By criterion, if any.


class EarlyStopPlan:
    """If the gates stay open to the end, every call is made."""

    def __init__(
        self, schedule: Schedule, gates: Sequence[Gate], seed: int, scale: Bounds | None = None
    ) -> None:
        landmarks: dict[str, list[float]] = {}
        for gate in gates:
            landmarks.setdefault(gate.figure, []).extend(gate.landmarks)
        self._schedule, self._gates, self._design = schedule, gates, schedule.design()
        self._new_monitor = partial(Monitor, self._design, landmarks, seed, scale)
        self._monitor = self._new_monitor()  # It says which calls to make.
        self._following: dict[str | None, Monitor] = {}
        self._turns, self._asked = range(0), list[Ask]()
        self._done = False
        self.stop: Stop | None = None

    def next(self, so_far: SoFar) -> Asks:
        if self._done:
            return ()
        if self._asked:
            answered = so_far.table(self._asked)
            if (answered.status == Status.PENDING).any():  # The judge has been stopped.
                return self._everything()
            rows = self._monitor.rows(self._turns)
            outcomes = ("status", "pick", "soft", "scores", "scales", "score_failures")
            wave = replace(self._design.take(rows), **{n: getattr(answered, n) for n in outcomes})
            for turn, *_ in zip(*self._follow(wave), strict=True):
                if stop := self._settled(turn):
                    self.stop, self._done = stop, True
                    return ()
        return self._next_wave() or self._everything()

    def _follow(self, wave: VerdictTable) -> Iterator[Iterator[int]]:
        for name, _, _ in wave.by_criterion():
            if name not in self._following:
                self._following[name] = self._new_monitor()
            part = wave if name is None else wave.of_criterion(name)
            yield self._following[name].follow(part, self._turns)

    def _settled(self, turn: int) -> Stop | None:
        estimates = {name: monitor.estimates() for name, monitor in self._following.items()}
        outcomes = [g.outcome(each[g.figure]) for g in self._gates for each in estimates.values()]
        if not is_settled(outcomes):
            return None
        clusters = {self._design.clusters[code] for code in self._monitor.clusters(turn + 1)}
        return Stop(clusters, estimates)

    def _next_wave(self) -> list[Ask]:
        self._asked = []
        while not self._asked and (start := self._turns.stop) < self._monitor.turns:
            end = min(start + max(_FIRST_WAVE, start // 10), self._monitor.turns)
            self._turns = range(start, end)
            self._asked = list(map(self._schedule.ask, self._monitor.rows(self._turns).tolist()))
        return self._asked

    def _everything(self) -> Asks:
        self._done = True
        return self._schedule
