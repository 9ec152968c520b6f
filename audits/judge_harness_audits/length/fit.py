"""What every method of length control returns, and the steps that they share."""

from dataclasses import dataclass

import numpy as np

from judge_harness_audits.intervals import Estimate, Z, t_quantile
from judge_harness_audits.length.board import Board
from judge_harness_audits.length.calibration import Calibration
from judge_harness_audits.logistic import Grouped, Solution, logit, sigmoid, solve
from judge_harness_audits.table import Bools, Floats, Ints, ratio

MOST_MATCHED = 300  # The head-to-head matrix grows with the square of the number of models.
MATERIAL = 0.02  # A change in a rate that a reader would mind.
_CLEARLY = 2.5  # Standard errors from zero, for a slope to count as real.
DOMINATES = 2.0  # The slope's share of a rate's error over the sample's, past which it decides.


@dataclass(frozen=True)
class Fit:
    """One entry an entrant. Rates run from 0 to 1."""

    rates: tuple[Estimate, ...]
    fitted: Floats  # One entry a row of the board, at its real lengths.
    influence: Floats  # Each cluster's influence on each rate: rates covary as these rows do.
    head_to_head: Floats | None  # Against a baseline, that baseline is the last row and column.
    slope: Estimate  # The judge's: logits for each unit of the board's length contrast; for
    # scores, a share of the scale for twice the length.
    slope_columns: int = 0  # So many of the influence's last columns are the slope's own error.
    slope_uncertain: Bools | None = None
    curve_misfit: Bools | None = None
    converged: bool = True
    # Bradley-Terry only: the second slot's advantage, and the fit with no length term.
    position: float | None = None
    uncorrected: Fit | None = None


@dataclass(frozen=True)
class Rates:
    """The entrants' LC rates, each at its own slopes."""

    slopes: Floats
    rates: Floats
    influence: Floats  # With the slopes held fixed.
    per_slope: Floats  # The derivative of each rate.
    unseen_worth: tuple[Floats | float, Floats | float] = (1.0, 1.0)  # Of a win, and of a loss.


def summarise_rates(
    sides: Board,
    scored: Rates,
    free: Rates,
    calibration: Calibration,
    *,
    as_written: Rates,
    fitted: Floats,
    matrix: Floats | None,
) -> Fit:
    """The interval holds for the free slope and its error, and surrounds the score too.

    `as_written` reads every answer's length. That can be gamed, so it only widens the interval.
    """
    slopes = [calibration.of(name) for name in sides.entrant_names]
    roots = np.array([each.root for each in slopes])
    from_slope = np.einsum("ma,mab->mb", free.per_slope, roots)
    own_error, slope_error = (
        spread(free.influence, sides.questions),
        np.linalg.norm(from_slope, axis=1),
    )
    low, high = rate_bounds(
        free.rates, np.hypot(own_error, slope_error), sides.questions, free.unseen_worth
    )
    errors = np.hypot(
        spread(as_written.influence, sides.questions),
        np.linalg.norm(np.einsum("ma,mab->mb", as_written.per_slope, roots), axis=1),
    )
    wide = rate_bounds(as_written.rates, errors, sides.questions, as_written.unseen_worth)
    low, high = np.minimum(low, wide[0]), np.maximum(high, wide[1])
    errors = spread(scored.influence, sides.questions)
    near_low, near_high = rate_bounds(scored.rates, errors, sides.questions, scored.unseen_worth)

    real = np.array([abs(each.free[0]) > _CLEARLY * each.error for each in slopes])
    moved = np.maximum(
        abs(free.rates - scored.rates), abs(scored.per_slope * scored.slopes).sum(axis=1)
    )
    entrants_choice = calibration.small_board & real & (moved > MATERIAL)
    unfixed = slope_error > np.maximum(DOMINATES * own_error, MATERIAL)
    return Fit(
        rates=estimates(
            scored.rates, np.minimum(low, near_low), np.maximum(high, near_high), sides.sizes
        ),
        fitted=fitted,
        influence=np.hstack([free.influence, from_slope]),
        head_to_head=matrix,
        slope=calibration.slope.of_length(sides),
        slope_columns=from_slope.shape[1],
        slope_uncertain=entrants_choice | unfixed,
    )


def spread(influence: Floats, questions: Ints) -> Floats:
    """Sandwich standard errors, allowing for the coefficients fitted on few questions."""
    inflation = questions / np.maximum(questions - 2, 1)
    return np.asarray(np.sqrt((influence**2).sum(axis=1) * inflation))


def rate_bounds(
    rates: Floats,
    errors: Floats,
    questions: Ints,
    unseen_worth: tuple[Floats | float, Floats | float] = (1.0, 1.0),
) -> tuple[Floats, Floats]:
    """An interval on the logit scale, never narrower than unseen questions could make it."""
    margin = t_quantile(questions - 1) * ratio(errors, rates * (1 - rates), 0)
    win, loss = (Z**2 * worth / (questions + Z**2 * worth) for worth in unseen_worth)
    low = np.minimum(sigmoid(logit(rates) - margin), rates * (1 - loss))
    high = np.maximum(sigmoid(logit(rates) + margin), rates + (1 - rates) * win)
    return np.where(questions > 2, low, 0), np.where(questions > 2, high, 1)


def estimates(rates: Floats, low: Floats, high: Floats, sizes: Ints) -> tuple[Estimate, ...]:
    columns = (rates, np.minimum(low, rates), np.maximum(high, rates), sizes)
    return tuple(Estimate(*row) for row in zip(*(c.tolist() for c in columns), strict=True))


def row_influence(
    design: Grouped, solution: Solution, gradient: Floats, residuals: Floats
) -> Floats:
    """Each row's first-order effect on a function of the coefficients with this gradient."""
    direction = np.einsum("mab,mb->ma", solution.covariance, gradient)
    return design.logits(direction) * residuals


def head_to_head(rates: Floats, sensitivity: Floats, difficulty: Floats) -> Floats | None:
    """mean sigmoid(strength gap + sensitivity gap * difficulty), the baseline last.

    Strengths are solved from the final rates, so that the baseline's column is the leaderboard.
    """
    if len(rates) > MOST_MATCHED:
        return None
    points = np.sort(difficulty)[((np.arange(100) + 0.5) / 100 * len(difficulty)).astype(int)]
    offsets = sensitivity[:, None] * points
    design = Grouped(np.full(len(rates), len(points)), np.ones((1, offsets.size)))
    fit = solve(design, np.repeat(rates, len(points)), (1e-9,), offset=offsets.ravel())
    logits = np.vstack([fit.coefficients + offsets, np.zeros(len(points))])
    return np.array([sigmoid(row - logits).mean(axis=1) for row in logits])
