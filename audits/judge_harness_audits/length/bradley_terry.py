"""Boards with no common baseline: Bradley-Terry on wins that are discounted by their length.

    logit p = strength of model - strength of opponent + position * side

A win is weighted by exp(-slope * how far its length lies above the usual), so no losing answer's
length is read. A model's LC win rate is its mean chance against the others, over both orders.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from judge_harness_audits.intervals import Estimate
from judge_harness_audits.length import robust
from judge_harness_audits.length.board import RIDGE_STRENGTH, Board
from judge_harness_audits.length.calibration import Calibration, Slope, calibrate, calibrate_on
from judge_harness_audits.length.fit import MOST_MATCHED, Fit, Rates, summarise_rates
from judge_harness_audits.length.robust import IMAGINED_WIN, outright_wins
from judge_harness_audits.length.slope import GRID, AmongRivals
from judge_harness_audits.logistic import Design, Solution, logit, sigmoid, solve
from judge_harness_audits.table import Floats, Ints, group, ratio, sum_by

_RIDGE_POSITION = 1.0


@dataclass(frozen=True)
class _Matches:
    """A single regression: a strength for each model, then the shared terms."""

    model: Ints
    opponent: Ints
    models: int
    shared: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.models + len(self.shared)

    def parts(self) -> Iterator[tuple[Design, slice, slice]]:
        yield self, slice(None), slice(None)

    def guess(self, labels: Floats) -> Floats:
        return np.zeros(self.shape)

    def logits(self, coefficients: Floats) -> Floats:
        strength, terms = np.split(coefficients[0], [self.models])
        return np.asarray(strength[self.model] - strength[self.opponent] + terms @ self.shared)

    def gradient(self, residuals: Floats) -> Floats:
        net = sum_by(self.model, residuals, self.models) - sum_by(
            self.opponent, residuals, self.models
        )
        return np.concatenate([net, self.shared @ residuals])[None]

    def hessian(self, curvature: Floats) -> Floats:
        size = self.models
        met = sum_by(self.model * size + self.opponent, curvature, size**2).reshape(size, size)
        met = met + met.T
        edge = np.vstack([self.gradient(curvature * term) for term in self.shared])
        return np.block([[np.diag(met.sum(axis=1)) - met, edge[:, :size].T], [edge]])[None]

    def strength_variance(self, covariance: Floats) -> Floats:
        """Of each row's gap in strength."""
        own = np.diag(covariance)
        return np.asarray(
            own[self.model] + own[self.opponent] - 2 * covariance[self.model, self.opponent]
        )

    def largest_change(self, step: Floats) -> Floats:
        return np.array([abs(self.logits(step)).max()])


def _above_usual(board: Board) -> tuple[Floats, Floats]:
    """For each side, measure and row, how far the answer lies above the usual winner's.

    The usual is the item's, from its other rows, with the board's as one more imagined win.
    """
    logs = [np.log1p(np.where(board.measured, side, 0)) for side in (board.own, board.other)]
    own, other = (
        outright_wins(y) * board.measured for y in (board.preference, 1 - board.preference)
    )
    wins, totals = own + other, own * logs[0] + other * logs[1]
    overall = ratio(totals.sum(axis=1, keepdims=True), wins.sum(), 0)
    elsewhere = np.array([sum_by(board.item, each)[board.item] for each in totals]) - totals
    usual = (elsewhere + overall) / (sum_by(board.item, wins)[board.item] - wins + 1)
    own_gap, other_gap = (board.measured * 2 * np.tanh((side - usual) / 2) for side in logs)
    return own_gap, other_gap


class _Tournament:
    """Rows are added up by matchup and order, so that a fit does not touch them again."""

    def __init__(
        self, board: Board, entrants: Ints, supported: tuple[Floats, Floats] | None
    ) -> None:
        """`supported` is by entrant. With None, every answer's length is read."""
        self.board, self.size, self._supported = board, len(entrants), supported
        place = np.searchsorted(entrants, np.arange(len(board.names)))
        self.sides = [place[side] for side in (board.model, board.opponent)]
        half = board.contrast / 2
        self.above = (half, -half) if supported is None else _above_usual(board)
        self._slot = 2 * board.second_share - 1
        self._cell, rows = group(*self.sides, (self._slot * 100).round().astype(int))
        model, opponent = (side[rows] for side in self.sides)
        self._design = _Matches(model, opponent, self.size, self._slot[None, rows])
        self._fits: dict[tuple[float, ...], _Strengths] = {}
        self.converged = True

    def rates(self, slopes: Floats, which: str) -> Rates:
        """Each entrant's, at its own row of `slopes`. Those that round alike share a fit."""
        anchors = (slopes / GRID).round() * GRID
        fits = [self.fit(anchor) for anchor in anchors]
        rates, influence, per_slope = (
            np.array([getattr(fit, name)[index] for index, fit in enumerate(fits)])
            for name in (which, "influence", "per_slope")
        )
        shift = ratio((per_slope * (slopes - anchors)).sum(axis=1), rates * (1 - rates), 0)
        return Rates(slopes, sigmoid(logit(rates) + shift), influence, per_slope)

    def fit(self, slopes: Floats) -> _Strengths:
        if (key := tuple(slopes.tolist())) not in self._fits:
            self._fits[key] = self._fit(slopes)
        return self._fits[key]

    def _fit(self, slopes: Floats) -> _Strengths:
        board, size = self.board, self.size
        preferences = board.preference, 1 - board.preference
        wins = [each if self._supported is None else outright_wins(each) for each in preferences]
        # By side: a row of discounted wins, and under it their derivative by each slope.
        credit = [np.vstack([np.ones(len(board)), -above]) for above in self.above]
        for rows, won, above in zip(credit, wins, self.above, strict=True):
            rows *= won * np.exp(-slopes @ above)
        totals = sum(
            np.array([sum_by(model, each, size) for each in rows])
            for model, rows in zip(self.sides, credit, strict=True)
        )
        counts = sum(sum_by(model, won, size) for model, won in zip(self.sides, wins, strict=True))
        usual = np.array(totals)
        usual[0] += IMAGINED_WIN
        usual /= counts + IMAGINED_WIN
        if self._supported is not None:
            share = np.where(usual[0] > 1, *self._supported)
            usual *= share
            usual[0] += 1 - share
        # What is no outright win is discounted as that model's wins are on average.
        for rows, y, won, model in zip(credit, preferences, wins, self.sides, strict=True):
            rest = np.flatnonzero(y != won)
            rows[:, rest] += (y[rest] - won[rest]) * usual.take(model[rest], axis=1)
        own, other = credit
        won, weight = sum_by(self._cell, own[0]), sum_by(self._cell, own[0] + other[0])
        found, solution, weight = self._solve(won, weight)
        chance = solution.fitted[self._cell]
        residuals, *by_slope = own * (1 - chance) - other * chance
        gradient = _Strengths(solution.coefficients[0]).gradient()
        sensitivity = gradient @ solution.covariance[0]
        found.per_slope = (
            sensitivity
            @ np.array([self._design.gradient(sum_by(self._cell, each))[0] for each in by_slope]).T
        )
        own_rows, other_rows = (board.by_column(side, residuals, size) for side in self.sides)
        scores = np.vstack([own_rows - other_rows, sum_by(board.column, residuals * self._slot)])
        influence = sensitivity @ scores
        # Where few games link two groups, their residuals are too few to show the error.
        noise = ratio(
            (residuals**2).sum(), (weight * solution.fitted * (1 - solution.fitted)).sum(), 1
        )
        expected = noise * (sensitivity * gradient).sum(axis=1)
        seen = (influence**2).sum(axis=1)
        found.influence = influence * np.sqrt(np.maximum(ratio(expected, seen, 1), 1))[:, None]
        return found

    def _solve(self, won: Floats, weight: Floats) -> tuple[_Strengths, Solution, Floats]:
        """The fit; and for its errors, one with Firth's imagined ties, and the weights of that.

        A link of few games that all went one way would otherwise seem to be a sure thing.
        """
        ridge = (RIDGE_STRENGTH,) * self.size + (_RIDGE_POSITION,)
        plain = solve(self._design, won / weight, ridge, weights=weight)
        curvature = weight * plain.fitted * (1 - plain.fitted)
        ties = curvature * self._design.strength_variance(plain.covariance[0])
        weight = weight + ties
        steadied = solve(self._design, (won + ties / 2) / weight, ridge, weights=weight)
        self.converged &= plain.converged
        found = _Strengths(plain.coefficients[0])
        found.steadied = _Strengths(steadied.coefficients[0]).rates
        return found, steadied, weight


class _Strengths:
    steadied: Floats  # The rates that the interval is centred on.
    influence: Floats
    per_slope: Floats

    def __init__(self, coefficients: Floats) -> None:
        strength, position = coefficients[:-1], float(coefficients[-1])
        self.position = position
        gaps = strength[:, None] - strength
        self._as_second, self._as_first = sigmoid(gaps + position), sigmoid(gaps - position)
        self._others = (1 - np.eye(len(strength))) / (len(strength) - 1)
        self.head_to_head = (self._as_second + self._as_first) / 2
        self.rates = (self.head_to_head * self._others).sum(axis=1)

    def gradient(self) -> Floats:
        """Of each rate, by the strengths and then the position."""
        second, first = (p * (1 - p) * self._others / 2 for p in (self._as_second, self._as_first))
        by_strength = np.diag((second + first).sum(axis=1)) - second - first
        return np.column_stack([by_strength, (second - first).sum(axis=1)])


def fit_bradley_terry(board: Board, sides: Board) -> Fit:
    """`sides` is the same board seen from both sides of each row. It must be connected."""
    tournament = _Tournament(board, sides.entrants, robust.supported_shares(sides))
    reading_all, names = _Tournament(board, sides.entrants, None), sides.entrant_names
    opponent = np.searchsorted(sides.entrants, np.arange(len(sides.names)))[sides.opponent]

    def scored_with(calibration: Calibration, judges: Slope) -> Fit:
        slopes = [calibration.of(name) for name in names]
        scored = tournament.rates(np.array([each.scored for each in slopes]), "rates")
        free = tournament.rates(np.array([each.free for each in slopes]), "steadied")
        common = tournament.fit(np.array(calibration.slope.scored))
        even = logit(common.head_to_head)[sides.entrant, opponent]
        fitted = sigmoid(even + np.array(judges.free) @ sides.contrast)
        matrix = common.head_to_head if len(names) <= MOST_MATCHED else None
        as_written = free
        if any(judges.free):
            as_written = reading_all.rates(np.tile(judges.free, (len(names), 1)), "steadied")
        fit = summarise_rates(
            sides, scored, free, calibration, as_written=as_written, fitted=fitted, matrix=matrix
        )
        slope = judges.of_length(board)
        return replace(fit, slope=slope, position=common.position, converged=tournament.converged)

    none = (0.0,) * len(board.contrast)
    flat = Slope(none, none, (none,) * len(none))
    plain = scored_with(Calibration(flat), flat)
    if len(names) == 2:
        return replace(
            _two_candidates(board),
            uncorrected=plain,
            position=plain.position,
            converged=plain.converged,
        )
    # The slope that is scored with is fitted to the very weights. The one that is shown is not.
    own, other = tournament.above
    calibration = calibrate_on(AmongRivals(board, own - other, sides.entrants), names)
    shown = calibrate_on(AmongRivals(board, board.contrast, sides.entrants), ()).slope.unbounded
    return replace(scored_with(calibration, shown), uncorrected=plain)


def _two_candidates(board: Board) -> Fit:
    """Each is scored against the other, and the estimate nearer the raw rate stands for both."""
    views = [replace(v, baseline=v.names[v.opponent[0]]) for v in (board.mirrored(), board)]
    fits = [robust.score(view, calibrate(view)) for view in views]
    raw = [float(view.preference.mean()) for view in views]
    moves = [fit.rates[0].value - each for fit, each in zip(fits, raw, strict=True)]
    kept = int(abs(moves[1]) < abs(moves[0]))
    (rate,), fit = fits[kept].rates, fits[kept]
    if moves[0] * moves[1] > 0:  # Each says that it is the one to gain, or to lose.
        rate = Estimate(raw[kept], min(rate.low, raw[kept]), max(rate.high, raw[kept]), rate.n)
    rates = [rate, Estimate(1 - rate.value, 1 - rate.high, 1 - rate.low, rate.n)]
    order = [1, 0] if kept else [0, 1]
    first = rates[order[0]].value
    return replace(
        fit,
        rates=tuple(rates[index] for index in order),
        fitted=np.concatenate([each.fitted for each in fits]),
        influence=np.vstack([fit.influence, -fit.influence])[order],
        head_to_head=np.array([[0.5, first], [1 - first, 0.5]]),
        slope_uncertain=np.full(2, any(np.any(each.slope_uncertain) for each in fits)),
    )


def disconnection(board: Board) -> str | None:
    """Says which models cannot be ranked against each other, if any."""
    both = np.concatenate([board.model, board.opponent])
    sides, rows = group(both)
    codes, (model, opponent) = both[rows], sides.reshape(2, -1)
    met = np.eye(len(codes), dtype=bool)
    met[model, opponent] = met[opponent, model] = True
    reached = met[0]
    while (further := met[reached].any(axis=0)).sum() > reached.sum():
        reached = further
    if reached.all():
        return None
    inside, outside = (
        ", ".join(repr(board.names[code]) for code in codes[part][:5])
        for part in (reached, ~reached)
    )
    return (
        f"the board is disconnected: no chain of usable comparisons links {inside} to {outside}. "
        "Add comparisons between the two groups, or rank each on its own with --candidates"
    )
