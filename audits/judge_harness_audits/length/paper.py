"""The method of Dubois et al., and the official package's variant: a slope for each model.

logit p = strength + sensitivity * difficulty + slope * tanh(length difference / its sd)
"""

from dataclasses import dataclass

import numpy as np

from judge_harness_audits.length.board import RIDGE_DIFFICULTY, RIDGE_SLOPE, RIDGE_STRENGTH, Board
from judge_harness_audits.length.calibration import calibrate
from judge_harness_audits.length.fit import (
    Fit,
    estimates,
    head_to_head,
    rate_bounds,
    row_influence,
    spread,
)
from judge_harness_audits.logistic import Grouped, Solution, sigmoid, solve
from judge_harness_audits.table import Floats, ratio

ANCHOR_WEIGHT = 0.1
_NEGLIGIBLE = (1e-3, 1e-3, 1e-3)
_ITEM_RIDGE = 0.25
_JOINT_ROUNDS = 50


@dataclass(frozen=True)
class Reference:
    """The rows of AlpacaEval's df_gamed.csv, and its difficulty for each item of the board."""

    preference: Floats
    length_gap: Floats  # Baseline less model, in standard deviations.
    row_difficulty: Floats
    item_difficulty: Floats


def fit_paper(board: Board) -> Fit:
    feature = _length_feature(board)
    # With one model, an item's difficulty would be nothing but that model's own verdict.
    alone = len(board.sizes) == 1
    difficulty = np.zeros(len(board)) if alone else _joint_difficulty(board, feature)
    design = Grouped(board.sizes, np.stack([np.ones(len(board)), difficulty, feature]))
    fit = solve(design, board.preference, (RIDGE_STRENGTH, RIDGE_DIFFICULTY, RIDGE_SLOPE))
    return _summarise(board, design, fit, fit.fitted)


def fit_alpacaeval(board: Board, reference: Reference) -> Fit:
    feature = _length_feature(board)
    own = np.stack([np.ones(len(board)), reference.item_difficulty[board.item], feature])
    anchors, models = len(reference.preference), len(board.sizes)
    # The anchor rows have no intercept, and their length feature has the opposite sign to ours.
    anchor = np.stack([np.zeros(anchors), reference.row_difficulty, -np.tanh(reference.length_gap)])
    order = np.argsort(
        np.concatenate([board.entrant, np.repeat(np.arange(models), anchors)]), kind="stable"
    )
    is_own = order < len(board)
    fit = solve(
        Grouped(board.sizes + anchors, np.hstack([own, np.tile(anchor, models)])[:, order]),
        np.concatenate([board.preference, np.tile(reference.preference, models)])[order],
        _NEGLIGIBLE,
        weights=np.where(is_own, 1.0, ANCHOR_WEIGHT),
    )
    return _summarise(board, Grouped(board.sizes, own), fit, fit.fitted[is_own])


def _length_feature(board: Board) -> Floats:
    gap = np.nan_to_num(board.own[0] - board.other[0])
    squares = board.total((gap - board.mean(gap)[board.entrant]) ** 2)
    scale = np.sqrt(ratio(squares, board.sizes - 1, 0))
    return np.tanh(ratio(gap, scale[board.entrant], 0))


def _joint_difficulty(board: Board, feature: Floats) -> Floats:
    """One fit of all models with a term for each item, by turns over models and items."""
    by_item = np.argsort(board.item, kind="stable")
    _, item, sizes = np.unique(board.item, return_inverse=True, return_counts=True)
    models = Grouped(board.sizes, np.stack([np.ones(len(board)), feature]))
    items = Grouped(sizes, np.ones((1, len(board))))
    of_models: Floats = np.zeros(models.shape)
    of_items: Floats = np.zeros(items.shape)
    for _ in range(_JOINT_ROUNDS):
        previous = of_items
        of_models = solve(
            models,
            board.preference,
            (RIDGE_STRENGTH, RIDGE_SLOPE),
            offset=of_items[item, 0],
            start=of_models,
        ).coefficients
        of_items = solve(
            items,
            board.preference[by_item],
            (_ITEM_RIDGE,),
            offset=models.logits(of_models)[by_item],
            start=of_items,
        ).coefficients
        of_items = of_items - of_items.mean()
        if abs(of_items - previous).max() < 1e-3:
            break
    return np.asarray(of_items[item, 0])


def _summarise(board: Board, design: Grouped, fit: Solution, fitted: Floats) -> Fit:
    no_length = np.array([1.0, 1.0, 0.0])
    equal_length = sigmoid(design.logits(fit.coefficients * no_length))
    rates = design.total(equal_length) / board.sizes
    gradient = design.gradient(equal_length * (1 - equal_length)) * no_length / board.sizes[:, None]
    residuals = board.preference - fitted
    rows = row_influence(design, fit, gradient, residuals)
    rows += (equal_length - rates[board.entrant]) / board.sizes[board.entrant]
    influence = board.by_column(board.entrant, rows, len(rates))
    low, high = rate_bounds(rates, spread(influence, board.questions), board.questions)

    return Fit(
        rates=estimates(rates, low, high, board.sizes),
        fitted=fitted,
        influence=influence,
        head_to_head=head_to_head(rates, fit.coefficients[:, 1], design.features[1]),
        # The models' own slopes are on scales of their own; this one is the judge's.
        slope=calibrate(board).slope.unbounded.of_length(board),
        converged=fit.converged,
    )
