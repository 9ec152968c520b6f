"""Checks the shape that we assume for the length effect, and widens intervals where it fails."""

from dataclasses import replace

import numpy as np

from judge_harness_audits.intervals import Z, chi_squared_quantile
from judge_harness_audits.length.board import UNUSUAL, Board
from judge_harness_audits.length.fit import MATERIAL, Fit, estimates
from judge_harness_audits.length.slope import AgainstBaseline, AmongRivals, SlopeFit
from judge_harness_audits.logistic import logit, sigmoid
from judge_harness_audits.table import Floats, ratio

_KNOTS = (0.01, 0.25, 0.5, 0.75, 0.99)  # Quantiles of the answers' lengths.
_FALSE_ALARMS = 0.02
_FEWEST_ROWS, _MOST_ROWS = 60, 60_000  # More rows than these only cost time.


def _features(board: Board, knots: Floats) -> Floats:
    """The contrasts, then the gap in log length within each stretch between two knots."""
    own, other = (
        np.clip(np.log1p(side[0]), knots[:-1, None], knots[1:, None])
        for side in (board.own, board.other)
    )
    return np.vstack([board.contrast, np.nan_to_num(own - other)])


def check_curve(fit: Fit, board: Board, sides: Board) -> Fit:
    """`sides` has a row for each side that is ranked."""
    if board.comparable.sum() < _FEWEST_ROWS:
        return fit
    stride = -(-len(board) // _MOST_ROWS)
    sample = board.take(board.cluster % stride == board.cluster[0] % stride)
    # Refusals lose whatever the judge's taste for length, and would pass for a bend in it.
    shorter = np.minimum(sample.own[0], sample.other[0])
    sample = sample.take(UNUSUAL * shorter >= np.nanmedian([sample.own[0], sample.other[0]]))
    if not len(sample) or sample.comparable.sum() < _FEWEST_ROWS:
        return fit
    lengths = np.log1p([sample.own[0], sample.other[0]])[:, sample.comparable]
    knots, measures = np.quantile(lengths, _KNOTS), len(board.contrast)

    def slopes(features: Floats) -> SlopeFit:
        if board.baseline is None:
            return SlopeFit(AmongRivals(sample, features, sides.entrants), measures)
        return SlopeFit(AgainstBaseline(sample, features), measures)

    flexible = slopes(_features(sample, knots)).whole
    extra, covariance = flexible.values[measures:], flexible.covariance[measures:, measures:]
    limit = chi_squared_quantile(1 - _FALSE_ALARMS, len(extra))
    if extra @ np.linalg.pinv(covariance) @ extra < limit:
        return fit

    assumed = np.pad(slopes(sample.contrast).whole.values, (0, len(extra)))
    weights = sides.comparable * fit.fitted * (1 - fit.fitted)
    usual = ratio(
        [sides.total(weights * each) for each in _features(sides, knots)], sides.total(weights), 0
    )
    shift = (assumed - flexible.values) @ usual
    doubt = np.sqrt(np.einsum("am,ab,bm->m", usual, flexible.covariance, usual))
    value, low, high = np.array([(rate.value, rate.low, rate.high) for rate in fit.rates]).T
    centre = logit(value) + shift
    below, above = (np.hypot(logit(end) - logit(value), Z * doubt) for end in (low, high))
    low, high = np.minimum(low, sigmoid(centre - below)), np.maximum(high, sigmoid(centre + above))
    return replace(
        fit,
        rates=estimates(value, low, high, sides.sizes),
        curve_misfit=abs(sigmoid(centre) - value) > MATERIAL,
    )
