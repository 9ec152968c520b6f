"""The slopes that a board is scored with, and how far they are trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from judge_harness_audits.intervals import Estimate, Z, t_quantile
from judge_harness_audits.length.board import Board
from judge_harness_audits.length.slope import (
    AgainstBaseline,
    AmongVersions,
    Evidence,
    SlopeFit,
    Slopes,
    slopes_alone,
)
from judge_harness_audits.table import Floats

# On a smaller board, one entrant or two in league can set the slope. There it is kept from 0 up
# to this bound, which halves by a standard error of 1: more length never earns credit, and less
# earns only so much.
FEWEST_MODELS, STEEPEST_CREDIT = 5, 1.25
# Nobody gains by steepening a slope that they lose by, so that may be as steep as real judges'.
STEEPEST_PENALTY = 2.0
_LEEWAY = 1.0  # For the questions' difficulty, which a model's rows cannot show by themselves.


@dataclass(frozen=True)
class Slope:
    """One entry a measure: the length, then any style counts."""

    scored: tuple[float, ...]
    free: tuple[float, ...]  # With no bounds. The interval must hold for it too.
    covariance: tuple[tuple[float, ...], ...]

    @property
    def error(self) -> float:
        return float(self.covariance[0][0] ** 0.5)

    @property
    def unbounded(self) -> Slope:
        return replace(self, scored=self.free)

    @property
    def root(self) -> Floats:
        """A square root of the covariance."""
        values, vectors = np.linalg.eigh(self.covariance)
        return np.asarray(vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T)

    def of_length(self, board: Board) -> Estimate:
        questions = int(board.column.max()) + 1
        margin = float(t_quantile(np.array(questions - 1))) * self.error
        value, centre, rows = self.scored[0], self.free[0], int(board.comparable.sum())
        return Estimate(value, min(centre - margin, value), max(centre + margin, value), rows)


@dataclass(frozen=True)
class Calibration:
    slope: Slope  # The judge's, for any model that is no member.
    members: Mapping[str, Slope] = field(default_factory=dict)  # Each from its rivals' rows.
    small_board: bool = False
    # For scores: how gently they level off at the ends of the scale, and each item's usual length.
    softness: float = 0.0
    usual_lengths: Mapping[str, float] = field(default_factory=dict)

    def of(self, name: str) -> Slope:
        return self.members.get(name, self.slope)


def _slope(fitted: Slopes, bounded: bool) -> Slope:
    steepest = STEEPEST_CREDIT / (1 + fitted.variance)
    scored = np.clip(fitted.values, 0, steepest) if bounded else fitted.values
    covariance = tuple(map(tuple, fitted.covariance.tolist()))
    return Slope(tuple(scored.tolist()), tuple(fitted.values.tolist()), covariance)


def _rewarding_no_padding(slope: Slope, variance: float) -> Slope:
    """A slope below zero pays for padding, so it counts only if noise cannot explain it."""
    by_chance = -Z * variance**0.5 < slope.scored[0] < 0
    return replace(slope, scored=(0.0, *slope.scored[1:])) if by_chance else slope


def calibrate_on(evidence: Evidence, names: Sequence[str]) -> Calibration:
    fit, small = SlopeFit(evidence), len(names) < FEWEST_MODELS
    rivals = fit.from_rivals() if len(names) > 1 else [fit.whole for _ in names]
    members = {
        name: _rewarding_no_padding(_slope(each, small), each.variance[0])
        for name, each in zip(names, rivals, strict=True)
    }
    return Calibration(_slope(fit.whole, small), members, small)


def calibrate(board: Board) -> Calibration:
    """For a board with a baseline."""
    found = calibrate_on(AgainstBaseline(board, board.contrast), board.entrant_names)
    if found.small_board:
        return found
    alone = slopes_alone(board)
    members = {
        name: _seconded(slope, np.delete(alone, index))
        for index, (name, slope) in enumerate(found.members.items())
    }
    return Calibration(_seconded(found.slope, alone), members)


def _seconded(slope: Slope, alone: Floats) -> Slope:
    """Kept near what two models show by themselves, so that no one model can carry it off."""
    shown = np.sort(alone[~np.isnan(alone)])
    if len(shown) < FEWEST_MODELS - 2:
        return slope
    length = float(np.clip(slope.scored[0], shown[1] - _LEEWAY, shown[-2] + _LEEWAY))
    return replace(slope, scored=(length, *slope.scored[1:]))


def calibrate_on_versions(board: Board) -> Calibration:
    """From versions of one model that differ in length alone."""
    return Calibration(_slope(SlopeFit(AmongVersions(board)).whole, bounded=False))
