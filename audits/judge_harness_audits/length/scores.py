"""Length control for scores: each answer is moved to its item's usual length.

A model's mean score at the usual length, m(level), solves

    mean of  score / m(level + slope * doublings of length)  =  1

with scores as shares of the scale. An answer with the lowest score adds nothing, so its length is
never read, and the slope comes from the other models. m is a line that levels off at the two ends.
"""

from dataclasses import replace

import numpy as np

from judge_harness_audits.fixed_effects import NO_SPREAD, WithinSlope
from judge_harness_audits.intervals import SHARE, Sample, Z, spanning, stretch
from judge_harness_audits.length.board import Board
from judge_harness_audits.length.calibration import Calibration, Slope
from judge_harness_audits.length.fit import DOMINATES, MATERIAL, Fit
from judge_harness_audits.logistic import sigmoid
from judge_harness_audits.table import Bools, Floats, ratio

FEWEST_MODELS = 3  # With fewer, a model's rivals cannot show a slope by themselves.
MOST_CREDIT = 4.0  # However short an answer is, its score counts at most so many times.
_MOST_SWAY = 0.25  # Of the slope, by leaving out one model.
_SOFTNESS = (0.02, 3.0)  # From nearly a straight line to nearly a logistic curve.
_EDGE = 1e-4
_MOST_STEPS, _SETTLED = 30, 1e-5


class _Link:
    """The mean of a score that is cut off at 0 and 1, with logistic noise before the cut."""

    def __init__(self, softness: float) -> None:
        self.softness = softness

    def mean(self, level: Floats) -> Floats:
        s = self.softness
        return np.asarray(s * (np.logaddexp(0, level / s) - np.logaddexp(0, (level - 1) / s)))

    def gradient(self, level: Floats) -> Floats:
        return sigmoid(level / self.softness) - sigmoid((level - 1) / self.softness)

    def level(self, mean: Floats) -> Floats:
        inside, s = np.clip(mean, _EDGE, 1 - _EDGE), self.softness
        return np.asarray(s * np.log(np.expm1(inside / s) / -np.expm1((inside - 1) / s)))


def _doublings(board: Board) -> Floats:
    return np.asarray(np.nan_to_num(np.log2((1 + board.own[0]) / (1 + board.other[0]))))


def _softness(board: Board) -> float:
    """From how widely the scores vary, beside passes and fails with the same means."""
    means = board.mean(board.preference)[board.entrant]
    dispersion = float(ratio(((board.preference - means) ** 2).sum(), means @ (1 - means), 0))
    return float(np.clip(dispersion**0.5 / (3.6 * max(1 - dispersion, _EDGE)), *_SOFTNESS))


def _within(board: Board, rows: Bools) -> WithinSlope:
    model, item, cluster = (each[rows] for each in (board.entrant, board.item, board.cluster))
    return WithinSlope.fit(_doublings(board)[rows], board.preference[rows], model, item, cluster)


def _trusted(board: Board) -> tuple[Bools, WithinSlope]:
    """The rows that the slope is learnt from. It must not rest on one model, which could have cut
    its poor answers to make its rivals look long."""
    rows = board.comparable
    while True:
        within, model = _within(board, rows), board.entrant[rows]
        whole = within.estimate()
        if whole is None or len(np.unique(model)) < FEWEST_MODELS:
            return rows, within
        values, spreads = within.without_each(model, len(board.sizes))
        moved = np.nan_to_num(abs(values - whole.value))
        by_chance = whole.width / 2 * np.sqrt(abs(ratio(within.x @ within.x, spreads, 1) - 1))
        sways = (moved > by_chance * stretch(len(values))) & (moved > _MOST_SWAY * abs(whole.value))
        if not sways.any():
            return rows, within
        rows = rows & (board.entrant != np.argmax(np.where(sways, ratio(moved, by_chance, 0), 0)))


def calibrate_scores(board: Board) -> Calibration | None:
    """None where the lengths can show no slope, as with one model."""
    (rows, within), link = _trusted(board), _Link(_softness(board))
    model = board.entrant[rows]
    if (whole := within.estimate()) is None:
        return None
    # A slope in scores is flatter than the one in levels, by as much as the scale's ends bite.
    bite = link.gradient(link.level(board.mean(board.preference)))
    say = np.bincount(model, within.x**2, len(bite))
    variance = (whole.width / 2 / Z) ** 2

    values, spreads = within.without_each(model, len(bite))
    small = len(np.unique(model)) < FEWEST_MODELS
    # What one model can do to the slope stays in doubt, even where chance could explain it.
    sway = 0 if small else np.nan_to_num(abs(values - whole.value)).max() / Z

    def slope(value: float, spread: float, flattening: float) -> Slope:
        steeper = 1 / max(flattening, _EDGE)
        error = (variance * say.sum() / spread + sway**2) * steeper**2
        return Slope((value * steeper,), (value * steeper,), ((error,),))

    others = ratio(say @ bite - say * bite, say.sum() - say, 1)
    members = {
        name: slope(float(value), float(spread), float(flattening))
        for name, value, spread, flattening in zip(
            board.entrant_names, values, spreads, others, strict=True
        )
        if not small and spread > NO_SPREAD
    }
    known = board.measured
    usual = dict(zip(board.item[known].tolist(), board.other[0, known].tolist(), strict=True))
    return Calibration(
        slope(whole.value, float(say.sum()), float(say @ bite / say.sum())),
        members,
        small,
        link.softness,
        {board.items[item]: length for item, length in usual.items()},
    )


def _at_usual_lengths(board: Board, calibration: Calibration) -> Board:
    """A saved calibration fixes them, so that a newcomer moves no other score."""
    saved = np.array([calibration.usual_lengths.get(name, np.nan) for name in board.items])
    return replace(
        board, other=np.where(np.isnan(saved[board.item]), board.other, saved[board.item])
    )


def fit_scores(board: Board, calibration: Calibration) -> Fit:
    board, link = _at_usual_lengths(board, calibration), _Link(calibration.softness)
    slopes = [calibration.of(name) for name in board.entrant_names]
    entrant, x, raw = board.entrant, _doublings(board), board.mean(board.preference)
    shift = np.array([each.scored[0] for each in slopes])[entrant] * x
    level, ends = link.level(raw), link.level(np.array(SHARE))
    stride = max(link.softness, 0.25)
    for _ in range(_MOST_STEPS):
        rates = link.mean(level)
        expected, least = link.mean(level[entrant] + shift), (rates / MOST_CREDIT)[entrant]
        follows_length, expected = expected > least, np.maximum(expected, least)
        ratios = board.preference / expected
        by_shift = follows_length * link.gradient(level[entrant] + shift) / expected
        by_level = np.where(follows_length, by_shift, (link.gradient(level) / rates)[entrant])
        steepness = np.maximum(board.mean(ratios * by_level), _EDGE**2)
        step = np.clip((board.mean(ratios) - 1) / steepness, -stride, stride)
        last, level = level, np.clip(level + step, *ends)
        if abs(level - last).max() < _SETTLED:
            break
    rates = np.where((raw > 0) & (raw < 1), link.mean(level), raw)
    to_rate = link.gradient(level) / steepness
    deviations = (ratios - board.mean(ratios)[entrant]) * to_rate[entrant]
    from_slope = -board.mean(ratios * by_shift * x) * to_rate * [each.error for each in slopes]
    sampled = Sample(rates[entrant] + deviations, board.cluster).estimate_by(entrant).values()
    found = [
        each.widened(by=Z * float(error)).within(SHARE)
        for each, error in zip(sampled, from_slope, strict=True)
    ]
    # A model with a say in its own slope could have bought the correction, so it stays in doubt.
    doubtful = calibration.small_board & (abs(rates - raw) > MATERIAL)
    plain = Sample(board.preference, board.cluster).estimate_by(entrant).values()
    own_error = np.array([each.width for each in sampled]) / (2 * Z)
    influence = board.by_column(entrant, deviations / board.sizes[entrant], len(rates))
    return Fit(
        rates=tuple(
            spanning(rate, uncorrected) if in_doubt else rate
            for rate, uncorrected, in_doubt in zip(found, plain, doubtful, strict=True)
        ),
        fitted=expected,
        influence=np.column_stack([influence, from_slope]),
        head_to_head=None,
        slope=calibration.slope.of_length(board).scaled(float(link.gradient(level).mean())),
        slope_columns=1,
        slope_uncertain=doubtful | (abs(from_slope) > np.maximum(DOMINATES * own_error, MATERIAL)),
    )
