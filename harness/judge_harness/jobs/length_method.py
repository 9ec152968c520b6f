"""Chooses and checks a leaderboard's method, and fits it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from judge_harness.errors import InputError, listed, shown
from judge_harness.jobs.calibration import (
    SavedCalibration,
    check_calibration_target,
    read_calibration,
)
from judge_harness.jobs.sources import Source
from judge_harness.options import LeaderboardOptions
from judge_harness.readers.files.rows import normalised
from judge_harness.readers.recorded import UNNAMED_JUDGE
from judge_harness.readers.references import (
    ALPACAEVAL_BASELINE,
    ALPACAEVAL_JUDGE,
    read_reference,
)
from judge_harness_audits.design_checks import in_one_slot
from judge_harness_audits.intervals import Estimate
from judge_harness_audits.length.board import STYLE, Board, make_board
from judge_harness_audits.length.bradley_terry import disconnection
from judge_harness_audits.length.calibration import Calibration
from judge_harness_audits.length.fit import Fit
from judge_harness_audits.length.leaderboard import Standing, Standings, tabulate
from judge_harness_audits.length.methods import calibration_of, fit_robust
from judge_harness_audits.length.paper import Reference, fit_alpacaeval, fit_paper
from judge_harness_audits.table import VerdictTable
from judge_harness_audits.unusable import decided

MOST_MODELS = 3000
_METHOD_NOTE = (
    "LC rates have changed since judge-harness 0.1.0, where losing answers could game them: only "
    "the lengths of a model's wins now count. So swapping sides gives exactly 100 less the rate "
    "only under the paper method."
)


@dataclass(frozen=True)
class Ranking:
    standings: Standings
    problem: str | None = None  # Why there are none.
    in_one_slot: tuple[str, ...] = ()
    sides: Board | None = None


class LengthMethod:
    """The chosen method, with the files that it needs read before any call."""

    def __init__(self, options: LeaderboardOptions) -> None:
        self._options = options
        length = "len" if options.length in ("chars", "characters") else normalised(options.length)
        self.measures: Sequence[str] = (length, *STYLE) if options.style else (length,)
        official = options.method == "alpacaeval"
        if options.method != "robust" and (
            options.style or options.calibration or options.save_calibration
        ):
            raise InputError("style control and calibrations go with `--method robust` only")
        if official != (options.reference is not None):
            raise InputError(
                "`--method alpacaeval` and `--reference df_gamed.csv` go together. That file "
                "is in the tatsu-lab/alpaca_eval data set on huggingface.co"
            )
        if official and length != "len":
            raise InputError("`--method alpacaeval` measures length in characters")
        self._reference: Callable[[Board], Reference] | None = (
            read_reference(Path(options.reference)) if options.reference else None
        )
        self._saved = read_calibration(Path(options.calibration)) if options.calibration else None
        self._calibration: Calibration | None = None
        self.calibration_to_save: SavedCalibration | None = None
        if options.save_calibration:
            check_calibration_target(Path(options.save_calibration))

    def check(self, source: Source, baseline: str | None) -> None:
        """Refuse what cannot be ranked this way."""
        options, saved = self._options, self._saved
        if len(source.judges) > 1 and not options.pool_judges:
            raise InputError(
                "a leaderboard is one judge's, and there are "
                f"{len(source.judges)}: {listed(source.judges)}. "
                "Pick one with --judge, or average them with --pool-judges"
            )
        if len(source.candidates) > MOST_MODELS:
            raise InputError(
                f"the input names {len(source.candidates):,} models, over "
                f"the limit of {MOST_MODELS:,}: "
                f"are {listed(source.candidates, 3)} models?"
            )
        if not source.has_pairs():
            raise InputError("a leaderboard needs pairwise verdicts, and these are all list-wise")
        if source.scale and (options.method != "robust" or options.style):
            raise InputError("--method and --style are for win rates, not for scores")
        if source.scale:
            baseline = None
        elif baseline is None and (options.method != "robust" or saved or options.save_calibration):
            what = "a calibration" if options.method == "robust" else f"`--method {options.method}`"
            raise InputError(f"{what} needs a common baseline: name one with --baseline")
        for name in self.measures:
            if name != "len" and not source.has_measure(name):
                raise InputError(
                    f"the input has no {shown(name)} for its answers. Recorded verdicts need the "
                    f"columns {name}_first and {name}_second, preferences "
                    f"{name}_model and {name}_baseline"
                )
        official = baseline == ALPACAEVAL_BASELINE and set(source.judges) <= {
            ALPACAEVAL_JUDGE,
            UNNAMED_JUDGE,
        }
        if self._reference and not official:
            raise InputError(
                f"`--method alpacaeval` is valid only on AlpacaEval 2.0, with its baseline "
                f"{ALPACAEVAL_BASELINE} and its judge {ALPACAEVAL_JUDGE}. Use `--method robust`"
            )
        if saved:
            for what, theirs, ours in (
                ("judge", saved.judge, " + ".join(source.judges)),
                ("scale", saved.scale, source.scale),
                ("baseline", saved.baseline or baseline, baseline),
                ("measures", tuple(saved.measures), tuple(self.measures)),
            ):
                if theirs != ours and UNNAMED_JUDGE not in (theirs, ours):
                    raise InputError(
                        f"{options.calibration} was made with the {what} {theirs!r}, not {ours!r}"
                    )

    def rank(
        self,
        table: VerdictTable,
        baseline: str | None,
        judge: str,
        complete: bool,
        notes: list[str],
        stretch: Mapping[str, float],
    ) -> Ranking:
        if not len(table) or baseline not in (None, *table.candidates):
            return Ranking(Standings({}), "Nothing is usable: no comparison has a verdict.")
        board = make_board(table, baseline, self.measures)
        if board.half_judged:
            notes.append(
                f"Left out {board.half_judged:,} comparisons that were usable in one order only."
            )
        if not len(board):
            itself = int((table.ok & (table.first == table.second)).sum())
            if baseline and itself:
                even = Estimate(50.0, 50.0, 50.0, itself)
                return Ranking(Standings({baseline: Standing(even, even, rank=1)}))
            problem = "Nothing is usable: no comparison has a verdict in both of its orders."
            return Ranking(Standings({}), problem)
        if board.is_tournament and (gap := disconnection(board)):
            if table.ok.all() and complete:
                raise InputError(gap)
            return Ranking(Standings({}), f"There is no ranking, because {gap}.")
        notes += self._notes(board)
        if self._options.method == "robust":
            self._calibrate(board, judge, complete, notes)
        sides = board.ranked_sides()
        return Ranking(
            self._standings(board, sides, stretch), None, tuple(in_one_slot(sides)), sides
        )

    def allowing_for_unusable(
        self, table: VerdictTable, baseline: str | None, stretch: Mapping[str, float]
    ) -> Callable[[str], list[Standing]]:
        """A model's standing if it had lost every spoilt pair, and if it had won each."""

        @cache
        def extremes(side: str) -> list[Standings]:
            filled = (decided(table, table.candidates.index(side), wins) for wins in (False, True))
            boards = [make_board(each, baseline, self.measures) for each in filled]
            return [self._standings(board, board.ranked_sides(), stretch) for board in boards]

        # Against a baseline, the models' rates are apart, so the baseline's two extremes serve all.
        common = None if table.scores else baseline
        return lambda model: [each.models[model] for each in extremes(common or model)]

    def _standings(self, board: Board, sides: Board, stretch: Mapping[str, float]) -> Standings:
        return tabulate(sides, self._fit(board, sides), stretch)

    def _fit(self, board: Board, sides: Board) -> Fit | None:
        if board.baseline and not board.measured.any():
            return None
        if self._reference:
            return fit_alpacaeval(board, self._reference(board))
        if self._options.method == "paper":
            return fit_paper(board)
        return fit_robust(board, sides, self._calibration)

    def _notes(self, board: Board) -> Iterator[str]:
        options = self._options
        if board.baseline and (one_order := int(np.count_nonzero(board.second_share != 0.5))):
            yield (
                f"{one_order:,} comparisons were judged in one order only, so position bias "
                "remains in them."
            )
        if not board.measured.any():
            figures = "scores" if board.scale else "win rates"
            yield f"No lengths were recorded, so there are no LC {figures}."
            return
        if options.method == "robust" and not board.scale:
            yield _METHOD_NOTE
        if self._saved and self._saved.migrated:
            yield (
                f"{options.calibration} is of format 1. Its slope is used, but the rates that "
                "were published with it will have moved."
            )
        if (
            not board.is_tournament
            and len(board.sizes) > 1
            and not (self._saved or self._reference)
        ):
            yield (
                "All models share one fit, so adding a model can move the others; "
                "--save-calibration freezes it."
            )

    def _calibrate(self, board: Board, judge: str, complete: bool, notes: list[str]) -> None:
        path = self._options.save_calibration
        self._calibration = self._saved.fit if self._saved else calibration_of(board)
        if self._calibration is None:
            if board.scale and board.measured.any():
                notes.append(
                    "There is no LC score: that needs other models' answers to the same questions, "
                    "of other lengths, or a --calibration from a board that had them."
                )
            if path:
                notes.append("The calibration was not saved, because no length slope was found.")
            return
        saved = self._saved or SavedCalibration(
            judge, board.baseline, tuple(self.measures), self._calibration, scale=board.scale
        )
        input_path = self._options.calibration
        if not path or (input_path and Path(input_path).resolve() == Path(path).resolve()):
            return
        if complete:
            self.calibration_to_save = saved
        else:
            notes.append("The calibration was not saved, because the run is incomplete.")

    @property
    def slope_is_probed(self) -> bool:
        return self._saved is not None and not (self._saved.baseline or self._saved.scale)
