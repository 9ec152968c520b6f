"""From a board and a method's fit to the standings that users read. Win rates are in percent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from judge_harness_audits.intervals import Estimate, Sample, Z
from judge_harness_audits.length.board import RIDGE_SLOPE, RIDGE_STRENGTH, Board
from judge_harness_audits.length.fit import Fit
from judge_harness_audits.length.ranking import beats, correlations, ranks
from judge_harness_audits.length.slope import STEEPEST
from judge_harness_audits.logistic import Grouped, sigmoid, solve
from judge_harness_audits.table import Bools, Bounds, Floats, VerdictTable, mean_by, ratio

FLAGS = {
    "suspected_truncation": (
        "its losses follow short answers far more steeply than length bias explains, as when "
        "losing answers are cut or broken."
    ),
    "low_length_overlap": (
        "under 10% of its answers are within a factor of 1.5 of the length that they are set "
        "against, so its LC figure is an extrapolation."
    ),
    "partial_coverage": (
        "it was judged on under 90% of the board's items, which may be easier or harder than the "
        "rest. Its rates hold for those items, and its rank's range allows for the difference."
    ),
    "missing_lengths": "some of its comparisons have no recorded lengths, and were not corrected.",
}
SIMILAR_LENGTH, LEAST_OVERLAP = 1.5, 0.1
CURVE_BINS = 12
FULL_COVERAGE = 0.9
FEW_MISSING = 0.02
MOST_TASK_CELLS = 20_000
TWICE_AS_LONG = float(np.tanh(np.log(2)))


@dataclass(frozen=True)
class Standing:
    win_rate: Estimate | None
    lc_win_rate: Estimate | None
    flags: tuple[str, ...] = ()
    adjusted_win_rate: Estimate | None = None  # With no baseline: for opponents, not length.
    rank: int | None = None  # By LC win rate, or by the raw one where there are no lengths.
    rank_range: tuple[int, int] | None = None
    raw_rank: int | None = None
    rank_move: int | None = None  # Places gained from raw to LC.
    not_separable_from: tuple[str, ...] = ()  # Among its neighbours in rank.
    mean_length: float | None = None
    wins: int = 0
    ties: int = 0
    losses: int = 0
    standard_error: float | None = None  # Of the raw rate, as AlpacaEval reports it.
    lc_standard_error: float | None = None
    score: Estimate | None = None
    lc_score: Estimate | None = None
    by_task: Mapping[str, Estimate] = field(default_factory=dict)  # The raw figure.
    labels_only: Estimate | None = None
    corrected: Estimate | None = None  # The people's raw figure, from the labels and the judge.
    labels_worth: int | None = None  # So many labels would give as narrow an interval alone.
    more_labels: int | None = None  # For the target width, if labelling every item would reach it.

    @property
    def before_length_control(self) -> Estimate | None:
        return self.score or self.adjusted_win_rate or self.win_rate

    @property
    def after_length_control(self) -> Estimate | None:
        return self.lc_score or self.lc_win_rate


@dataclass(frozen=True)
class CurvePoint:
    length_ratio: float
    observed: Estimate
    fitted: float


@dataclass(frozen=True)
class LengthBias:
    slope: Estimate
    twice_as_long: Estimate  # Points that an evenly matched answer gains at twice the length.
    second_slot_gain: float | None  # Points that it gains in the second slot (Bradley-Terry).
    curve: tuple[CurvePoint, ...]


@dataclass(frozen=True)
class FitDoubts:
    """The first two name models."""

    slope_uncertain: tuple[str, ...] = ()
    curve_misfit: tuple[str, ...] = ()
    converged: bool = True


@dataclass(frozen=True)
class Standings:
    models: Mapping[str, Standing]
    length_bias: LengthBias | None = None
    head_to_head: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    doubts: FitDoubts = FitDoubts()
    # How the models' errors go together, in the order of `paired`: raw, and length-controlled.
    paired: Sequence[str] = ()
    correlations: tuple[Floats, Floats] | None = None
    errors: Floats | None = None  # The standard error of the figure that each is ranked by.

    def correlation(self, first: str, second: str, controlled: bool) -> float:
        if self.correlations is None:
            return 0.0
        matrix = self.correlations[controlled]
        return min(float(matrix[self.paired.index(first), self.paired.index(second)]), 0.99)


def rates_of(models: Mapping[str, Standing]) -> tuple[dict[str, float], dict[str, float]]:
    """The rates before and after length control, of the models that have them."""
    return (
        {name: rate.value for name, each in models.items() if (rate := each.before_length_control)},
        {name: rate.value for name, each in models.items() if (rate := each.after_length_control)},
    )


def tabulate(
    board: Board, fit: Fit | None, stretch: Mapping[str, float] | None = None
) -> Standings:
    """`board` has a row for each side that is ranked. With no fit there are only raw rates.

    A model that could have been stopped at any of several looks has its margins in `stretch`.
    """
    names = board.entrant_names
    by_entrant = Sample(board.preference, board.cluster).estimate_by(board.entrant)
    raw = [estimate.onto(board.units) for estimate in by_entrant.values()]
    deviation = board.preference - board.mean(board.preference)[board.entrant]
    raw_errors = np.sqrt(ratio(board.total(deviation**2), board.sizes * (board.sizes - 1), 0))
    of_raw = board.by_column(board.entrant, deviation / board.sizes[board.entrant], len(names))
    influence = fit.influence if fit else of_raw
    lengths = ratio(
        board.total(np.where(board.measured, board.own[0], 0)), board.total(board.measured)
    )
    outcomes = np.sign(board.preference - 0.5)
    wins, ties, losses = (board.total(outcomes == sign) for sign in (1, 0, -1))
    flags = _flags(board, fit)
    plain = fit.uncorrected if fit else None

    models = {}
    for index, name in enumerate(names):
        corrected = fit if not np.isnan(lengths[index]) else None
        controlled = corrected.rates[index].onto(board.units) if corrected else None
        shared = Standing(
            None,
            None,
            flags=tuple(flag for flag, raised in flags.items() if raised[index]),
            mean_length=None if np.isnan(lengths[index]) else float(lengths[index]),
        )
        if board.scale:
            models[name] = replace(shared, score=raw[index], lc_score=controlled)
            continue
        models[name] = replace(
            shared,
            win_rate=raw[index],
            lc_win_rate=controlled,
            adjusted_win_rate=plain.rates[index].scaled(100) if plain else None,
            wins=int(wins[index]),
            ties=int(ties[index]),
            losses=int(losses[index]),
            standard_error=100 * float(raw_errors[index]),
            lc_standard_error=100 * float(np.linalg.norm(influence[index])) if corrected else None,
        )
    if board.baseline is not None:
        items = int(np.count_nonzero(np.bincount(board.item)))
        even = Estimate(50.0, 50.0, 50.0, items)
        length = float(np.nanmean(mean_by(board.item, board.other[0]))) if fit else None
        models[board.baseline] = Standing(
            even, even if fit else None, mean_length=length, ties=items
        )
        of_raw, influence = (np.pad(each, ((0, 1), (0, 0))) for each in (of_raw, influence))

    models |= {
        n: _widened(models[n], by, board.units) for n, by in (stretch or {}).items() if n in models
    }
    together = correlations(of_raw), correlations(influence)
    ranked = _ranked(models, together[1], _item_advantage(board, deviation))
    errors = np.ptp(board.units) * np.linalg.norm(influence, axis=1)
    standings = Standings(ranked, paired=list(models), correlations=together, errors=errors)
    if fit is None:
        return standings

    def named(raised: Bools | None) -> tuple[str, ...]:
        return () if raised is None else tuple(compress(names, raised))

    doubts = FitDoubts(named(fit.slope_uncertain), named(fit.curve_misfit), fit.converged)
    bias = _length_bias(board, fit) if board.measured.any() else None
    standings = replace(standings, length_bias=bias, doubts=doubts)
    if fit.head_to_head is None:
        return standings
    rows = dict(zip(models, (100 * fit.head_to_head).tolist(), strict=True))
    column = {name: index for index, name in enumerate(models)}
    matrix = {name: {other: rows[name][column[other]] for other in ranked} for name in ranked}
    return replace(standings, head_to_head=matrix)


def by_task(board: Board, table: VerdictTable) -> dict[str, dict[str, Estimate]]:
    """Each model's raw figure in each task. `board` is made from `table`."""
    tasks = len(table.tasks)
    if tasks < 2 or tasks * len(board.sizes) > MOST_TASK_CELLS:
        return {}
    cells = Sample(board.preference, board.cluster).estimate_by(
        board.entrant * tasks + table.by_item(table.task)[board.item]
    )
    found: dict[str, dict[str, Estimate]] = {name: {} for name in board.entrant_names}
    for cell, rate in cells.items():
        if task := table.tasks[cell % tasks]:
            found[board.entrant_names[cell // tasks]][task] = rate.onto(board.units)
    return found


def _widened(standing: Standing, stretch: float, units: Bounds) -> Standing:
    figures: dict[str, Any] = {
        name: each.widened(stretch).within(units)
        for name, each in vars(standing).items()
        if isinstance(each, Estimate)
    }
    return replace(standing, **figures)


def _item_advantage(board: Board, deviation: Floats) -> Floats:
    """In points, how much easier each model's items are than the board's; the baseline last."""
    baselines = int(board.baseline is not None)
    if board.is_tournament or (board.sizes == len(board.items)).all():
        return np.zeros(len(board.sizes) + baselines)
    ease = mean_by(board.item, deviation)
    diluted = board.mean(ease[board.item]) - np.nanmean(ease)
    # A model's own deviations average zero on its items, and so hide part of their ease.
    others = 1 - board.mean(1 / np.bincount(board.item)[board.item])
    return np.pad(ratio(np.ptp(board.units) * diluted, others, 0), (0, baselines))


def _flags(board: Board, fit: Fit | None) -> dict[str, Bools]:
    items = 0 if board.is_tournament else np.count_nonzero(np.bincount(board.item))
    coverage = {"partial_coverage": board.sizes < FULL_COVERAGE * items}
    if fit is None or not board.measured.any():
        return coverage
    similar = board.measured & (abs(board.contrast[0]) <= np.tanh(np.log(SIMILAR_LENGTH)))
    measured = board.mean(board.measured)
    return coverage | {
        "suspected_truncation": np.zeros(len(measured), bool) if board.scale else _too_steep(board),
        "low_length_overlap": board.mean(similar) < LEAST_OVERLAP * measured,
        "missing_lengths": measured < (1 - FEW_MISSING if board.scale else 1),
    }


def _too_steep(board: Board) -> Bools:
    design = Grouped(board.sizes, np.stack([np.ones(len(board)), board.contrast[0]]))
    ridge = RIDGE_STRENGTH, RIDGE_SLOPE
    own = solve(design, board.preference, ridge, weights=1.0 * board.measured)
    return np.asarray(own.coefficients[:, 1] - Z * own.covariance[:, 1, 1] ** 0.5 > STEEPEST)


def _ranked(
    models: Mapping[str, Standing], correlation: Floats, advantage: Floats
) -> dict[str, Standing]:
    names, size = list(models), len(models)
    raw = [rate for standing in models.values() if (rate := standing.before_length_control)]
    rates = [
        standing.after_length_control or rate
        for standing, rate in zip(models.values(), raw, strict=True)
    ]
    rank, raw_rank = (ranks(np.array([rate.value for rate in each])) for each in (rates, raw))
    # On the board's own mix of items, a model could stand as far off as its items are unusual.
    rates = [
        replace(rate, low=rate.low - max(shift, 0), high=rate.high - min(shift, 0))
        for rate, shift in zip(rates, advantage.tolist(), strict=True)
    ]
    above, surely_above = beats(rates, correlation), beats(rates, correlation, size - 1)
    order = sorted(range(size), key=lambda index: (rank[index], names[index]))
    ranked = {}
    for place, index in enumerate(order):
        neighbours = order[max(place - 1, 0) : place] + order[place + 1 : place + 2]
        ranked[names[index]] = replace(
            models[names[index]],
            rank=int(rank[index]),
            rank_range=(
                1 + int(surely_above[:, index].sum()),
                size - int(surely_above[index].sum()),
            ),
            raw_rank=int(raw_rank[index]),
            rank_move=int(raw_rank[index] - rank[index]),
            not_separable_from=tuple(
                names[other]
                for other in neighbours
                if not above[index, other] | above[other, index]
            ),
        )
    return ranked


def _length_bias(board: Board, fit: Fit) -> LengthBias:
    def points(logits: float) -> float:
        return 100 * float(sigmoid(logits)) - 50

    slope = fit.slope
    if board.scale:
        points_gained = slope.scaled(board.scale[1] - board.scale[0])
        return LengthBias(points_gained, points_gained, None, _curve(board, fit))
    gain, low, high = (points(b * TWICE_AS_LONG) for b in (slope.value, slope.low, slope.high))
    return LengthBias(
        slope=slope,
        twice_as_long=Estimate(gain, low, high, slope.n),
        second_slot_gain=None if fit.position is None else points(fit.position),
        curve=_curve(board, fit),
    )


def _curve(board: Board, fit: Fit) -> tuple[CurvePoint, ...]:
    rows = board.comparable
    if not rows.any():
        return ()
    log_ratio = (np.log1p(board.own[0]) - np.log1p(board.other[0]))[rows]
    count = min(CURVE_BINS, max(len(log_ratio) // 20, 1))
    bins = np.searchsorted(
        np.sort(log_ratio)[np.arange(1, count) * len(log_ratio) // count], log_ratio
    )
    centres, fitted = mean_by(bins, log_ratio), mean_by(bins, fit.fitted[rows])
    observed = Sample(board.preference, board.cluster).where(rows).estimate_by(bins)
    return tuple(
        CurvePoint(
            float(np.exp(centres[index])),
            estimate.onto(board.units),
            float(np.interp(fitted[index], (0, 1), board.units)),
        )
        for index, estimate in observed.items()
    )
