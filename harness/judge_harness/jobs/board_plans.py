"""A leaderboard on fewer calls: until its gates are settled, or its best few are known."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from judge_harness.errors import InputError
from judge_harness.gates import Gate, is_settled
from judge_harness.jobs.board_gates import GatedBoard
from judge_harness.jobs.sources import Source
from judge_harness.options import LeaderboardOptions
from judge_harness.plans.waves import WavePlan
from judge_harness_audits.figures import PERCENT
from judge_harness_audits.length.leaderboard import FULL_COVERAGE, Standing, Standings
from judge_harness_audits.looks import Look, Race, stretch_for_looks
from judge_harness_audits.table import VerdictTable

Stretch = Mapping[str, float]  # Of each model's margins.
Evaluate = Callable[[VerdictTable, Stretch], GatedBoard | None]  # None if there is no board yet.


@dataclass(frozen=True)
class Stop:
    """How a plan ended. A run folder keeps it, since its calls cannot be read rightly without."""

    stretch: Stretch = field(default_factory=dict)
    race: Race | None = None
    covered: Collection[str] = ()  # The models that the whole run would have judged on every item.
    calls_planned: int = 0

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Stop:
        race = stored["race"] and Race(
            stored["race"]["places"],
            tuple(stored["race"]["open"]),
            tuple(stored["race"]["qualified"]),
        )
        return cls(stored["stretch"], race, stored["covered"], stored["calls_planned"])

    def applied(self, standings: Standings) -> Standings:
        """Retiring a model leaves a random sample of its items, which is no partial coverage."""
        models = {
            name: replace(
                each,
                flags=tuple(
                    f for f in each.flags if f != "partial_coverage" or name not in self.covered
                ),
            )
            for name, each in standings.models.items()
        }
        return replace(standings, models=models)


class BoardPlan:
    def __init__(
        self,
        source: Source,
        options: LeaderboardOptions,
        baseline: str | None,
        gates: Sequence[Gate],
        evaluate: Evaluate,
    ) -> None:
        self._gates, self._evaluate = gates, evaluate
        self._models = tuple(name for name in source.candidates if source.scale or name != baseline)
        _check(source, options, baseline, len(self._models))
        self._race = Race(options.top, self._models) if options.top else None
        ((self.judge, schedule),) = source.schedules.items()
        self.waves = WavePlan(schedule, options.seed, self._models, self._look)
        self._planned = len(schedule)
        self._stretch = stretch_for_looks(self.waves.questions)
        self._covered = _covered(self.waves.design)

    def _look(self, table: VerdictTable) -> Collection[str]:
        board = self._evaluate(table, dict.fromkeys(self._models, self._stretch))
        if self._race:
            if board:
                lacking = set(self._models).difference(self._covered)
                span = float(np.ptp(table.scale_if_scored or PERCENT))
                look = Look(self.waves.seen, self.waves.questions, self._stretch, span)
                self._race = self._race.after(board.standings, look, lacking | board.spoilt)
            return () if self._race.is_over else self._race.open
        settled = board and is_settled([each.outcome for each in board.check(self._gates)])
        return () if settled else self._models

    @property
    def stop(self) -> Stop:
        waves, race = self.waves, self._race
        finished = waves.reached_the_end and not waves.is_cut_off
        whole = (race.open if race else self._models) if finished else ()
        stretch = {name: self._stretch for name in self._models if name not in whole}
        return Stop(stretch, None if waves.is_cut_off else race, self._covered, self._planned)


def _check(source: Source, options: LeaderboardOptions, baseline: str | None, models: int) -> None:
    stopped = [run.folder for run in source.inputs.runs if "stop" in run.setup]
    if stopped and not source.runner:
        raise InputError(
            f"{stopped[0]} has stopped early already: leave out --early-stop and --top"
        )
    if options.top and options.early_stop:
        raise InputError("--top stops early by itself: leave out --early-stop")
    if options.early_stop and not options.gates:
        raise InputError(
            "--early-stop needs a gate to settle, such as `--gate 'lc_win_rate[MODEL]>=50'`"
        )
    if len(source.judges) > 1 or options.save_calibration:
        raise InputError("--pool-judges and --save-calibration need a whole run, or a --sample")
    if options.top and not (baseline or source.scale):
        raise InputError("--top needs a common baseline, or scores: name one with --baseline")
    if options.top and options.top >= models:
        raise InputError(f"--top must be below the number of models, which is {models}")


def _covered(design: VerdictTable) -> list[str]:
    items = len(np.unique(design.item))
    shown = (
        (design.first == code) | (design.second == code) for code in range(len(design.candidates))
    )
    counts = (len(np.unique(design.item[rows])) for rows in shown)
    return [
        name
        for name, count in zip(design.candidates, counts, strict=True)
        if count >= FULL_COVERAGE * items
    ]


def with_top(
    models: Mapping[str, Standing],
    top: Sequence[str],
    close: Mapping[str, Sequence[str]],
    baseline: str | None,
) -> dict[str, Standing]:
    """The top rank first: a model that retired on a few easy items must not stand above them."""
    level = {name: (each.rank or len(models)) for name, each in models.items()}
    last = max(level[name] for name in top)
    order = sorted(
        models, key=lambda n: (not (n in top or (n == baseline and level[n] < last)), level[n])
    )
    ranked = {}
    for rank, name in enumerate(order, 1):
        each = models[name]
        best, worst = each.rank_range or (rank, rank)
        ranked[name] = (
            each
            if each.rank is None
            else replace(
                each,
                rank=rank,
                rank_range=(min(best, rank), max(worst, rank)),
                rank_move=(each.raw_rank or rank) - rank,
                not_separable_from=tuple(
                    dict.fromkeys([*close.get(name, ()), *each.not_separable_from])
                ),
            )
        )
    return ranked
