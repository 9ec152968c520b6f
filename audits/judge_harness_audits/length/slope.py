"""The judge's length slope, as each model's rivals show it.

Within one matchup, a winning row is longer than a losing one with odds exp(slope * their gap in
contrast). Weighting each such pair by exp(-slope * gap / 2) evens that out, and the slope is what
does so. As with Mantel and Haenszel's odds ratio, the matchups' strengths cancel, and the evidence
is a sum over matchups, from which one model's can be taken out.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from judge_harness_audits.length.board import RIDGE_SLOPE, RIDGE_STRENGTH, Board
from judge_harness_audits.logistic import Grouped, solve
from judge_harness_audits.table import Bools, Floats, Ints, group, mean_by, ratio, sum_by

STEEPEST = 4.0  # No real judge that we know of comes near it.
HONEST_SPREAD = 0.3  # How far honest models' own slopes stray from the judge's, beyond noise.
# A model's say fades from whole to none between these many standard errors from the median.
TRUSTED, IGNORED = 2.0, 4.0
LOUDEST = 2.0  # No model's say is more than this many times the median model's.
_LEAST_LEFT = 0.25  # Of a contrast's variance. With less, the baseline's length is all there is.
_FEW_QUESTIONS = 30  # Below this, residuals cannot show the whole error.
GRID = 0.25  # Slopes this near each other are a straight step apart.
_MOST_STEPS, _MOST_GRID_STEPS, _LONGEST_STEP, _TOLERANCE = 12, 5, 1.5, 0.05


@dataclass(frozen=True)
class Slopes:
    """One entry a measure: the length, then any style counts."""

    values: Floats
    covariance: Floats
    variance: Floats  # As the rows that they came from show it, whatever other rows do.


class _Terms:
    """Each row's share of the estimating equation, and of its derivative, for a unit contrast."""

    def __init__(self, board: Board, contrast: Floats, matchup: Ints, slopes: Floats) -> None:
        used, tilt = board.comparable, np.exp(-0.5 * slopes @ contrast)
        won, lost = used * board.preference * tilt, used * (1 - board.preference) / tilt
        self._matchup, self._rows, self._sides = matchup, sum_by(matchup, used), (won, lost)
        rows = np.maximum(self._rows, 1)
        as_win = won * (sum_by(matchup, lost) / rows)[matchup]
        as_loss = lost * (sum_by(matchup, won) / rows)[matchup]
        of_wins, of_losses = (contrast - centre for centre in self._centres(contrast))
        self.score = as_win - as_loss
        self.bend = (as_win * of_losses + as_loss * of_wins) / 2
        # The same among wins and among losses alone, which a gulf between the two does not swell.
        self.spread = (as_win * of_wins + as_loss * of_losses) / 2

    def _centres(self, values: Floats) -> Iterator[Floats]:
        """The mean of each row's matchup: over its wins, and over its losses."""
        for side in self._sides:
            sums = [sum_by(self._matchup, side * each) for each in values]
            yield ratio(sums, sum_by(self._matchup, side), 0)[:, self._matchup]

    def influence(self, instrument: Floats) -> Floats:
        """On the equation, by measure and row."""
        small_matchups = np.sqrt(ratio(self._rows, self._rows - 1, 0))[self._matchup]
        centred = instrument - sum(self._centres(instrument)) / 2
        return np.asarray(centred * self.score * small_matchups)


@dataclass(frozen=True)
class _Testimony:
    """By view and witness. A view is the whole board, or the board without one model."""

    scores: Floats  # And by measure.
    information: Floats  # And by two measures.
    spread: Floats  # And by measure.


class Evidence(ABC):
    """What each model's rows say of the slope. `say` is a weight for each view and witness."""

    witnesses: int

    def __init__(self, board: Board, contrast: Floats, matchup: Ints) -> None:
        self.board, self.contrast, self.matchup = board, contrast, matchup

    @abstractmethod
    def testimony(self, terms: _Terms, say: Floats) -> _Testimony: ...

    @abstractmethod
    def instrument(self, say: Floats) -> Floats:
        """In one view, the part of each row's contrast that is taken to be free of confounding."""

    def pooled(self, heard: _Testimony, say: Floats) -> tuple[Floats, Floats]:
        return (
            np.einsum("vw,vwa->va", say, heard.scores),
            np.einsum("vw,vwab->vab", say, heard.information),
        )


class AgainstBaseline(Evidence):
    """Hard questions may draw long answers, so only what sets one apart on its item counts."""

    def __init__(self, board: Board, contrast: Floats) -> None:
        super().__init__(board, contrast, board.entrant)
        self.witnesses = len(board.sizes)
        self._own = np.array([_beyond_baseline_length(board, each) for each in contrast])
        self._column = board.columns_of(board.item)
        self._present = self._by_item(board.comparable)
        self._residuals = np.array([self._by_item(each) for each in self._own])

    def _by_item(self, values: Floats | Bools) -> Floats:
        width = int(self._column.max()) + 1
        cells = sum_by(self.matchup * width + self._column, values, self.witnesses * width)
        return cells.reshape(-1, width)

    def _item_means(self, say: Floats) -> Floats:
        """By measure, view and item. A lone answer has nothing to be set against."""
        several = (say > 0) @ self._present > 1
        return np.where(several, ratio(say @ self._residuals, say @ self._present, 0), 0)

    def testimony(self, terms: _Terms, say: Floats) -> _Testimony:
        means = self._item_means(say)

        def total(rows: Floats) -> Floats:
            own = np.array([self.board.total(each * rows) for each in self._own])
            return np.asarray(np.moveaxis(own[:, None] - means @ self._by_item(rows).T, 0, -1))

        information = np.stack([total(each) for each in terms.bend], axis=-1)
        spread = np.stack([total(each)[..., at] for at, each in enumerate(terms.spread)], axis=-1)
        return _Testimony(total(terms.score), information, spread)

    def instrument(self, say: Floats) -> Floats:
        usual = self._item_means(say[None])[:, 0, self._column]
        return np.asarray((self._own - usual) * say[self.matchup])


def _beyond_baseline_length(board: Board, contrast: Floats) -> Floats:
    """What is left of each model's contrast after a regression on the baseline's log length."""
    used = board.comparable

    def centred(values: Floats) -> Floats:
        values = np.where(used, values, 0)
        return np.where(
            used, values - ratio(board.total(values), board.total(used), 0)[board.entrant], 0
        )

    length, contrast = centred(np.log1p(board.other[0])), centred(contrast)
    squares = board.total(length**2).round(12)
    left = contrast - ratio(board.total(length * contrast), squares, 0)[board.entrant] * length
    enough = board.total(left**2) >= _LEAST_LEFT * board.total(contrast**2)
    return np.where(enough[board.entrant], left, contrast)


def slopes_alone(board: Board) -> Floats:
    """Each model's length slope from its own rows. NaN where they cannot show one."""
    within = [_beyond_baseline_length(board, each) for each in board.contrast]
    design = Grouped(board.sizes, np.stack([np.ones(len(board)), *within]))
    ridge = (RIDGE_STRENGTH, *[RIDGE_SLOPE] * len(within))
    own = solve(design, board.preference, ridge, weights=1.0 * board.comparable)
    return np.where(own.covariance[:, 1, 1] < 0.5 / RIDGE_SLOPE, own.coefficients[:, 1], np.nan)


class AmongVersions(Evidence):
    """Versions of one answer are equally good, so they are all one matchup and one witness."""

    witnesses = 1

    def __init__(self, board: Board) -> None:
        super().__init__(board, board.contrast, np.zeros(len(board), dtype=np.int64))

    def testimony(self, terms: _Terms, say: Floats) -> _Testimony:
        within = self.instrument(say)
        totals = within @ terms.score, within @ terms.bend.T, (within * terms.spread).sum(axis=1)
        return _Testimony(*(each[None, None] for each in totals))

    def instrument(self, say: Floats) -> Floats:
        item = self.board.item
        return np.array([each - mean_by(item, each)[item] for each in self.contrast])


class AmongRivals(Evidence):
    """With no baseline. Both sides of a row are its witnesses, and both must be trusted."""

    def __init__(self, board: Board, contrast: Floats, entrants: Ints) -> None:
        self.witnesses = len(entrants)
        self._sides = [np.searchsorted(entrants, side) for side in (board.model, board.opponent)]
        slot = np.sign(board.second_share - 0.5).astype(int)
        super().__init__(board, contrast, group(*self._sides, slot)[0])
        self._terms: _Terms | None = None

    def _by_pair(self, values: Floats) -> Floats:
        size, (model, opponent) = self.witnesses, self._sides
        cells = sum_by(model * size + opponent, values, size**2).reshape(size, size)
        return np.asarray(cells + cells.T)

    def testimony(self, terms: _Terms, say: Floats) -> _Testimony:
        if terms is not self._terms:
            self._terms, contrast = terms, self.contrast
            self._pairs = (
                np.array([self._by_pair(each * terms.score) for each in contrast]),
                np.array(
                    [[self._by_pair(each * bend) for bend in terms.bend] for each in contrast]
                ),
                np.array([self._by_pair(each) for each in contrast * terms.spread]),
            )
        return _Testimony(*(np.moveaxis(say @ each, (-2, -1), (0, 1)) for each in self._pairs))

    def pooled(self, heard: _Testimony, say: Floats) -> tuple[Floats, Floats]:
        scores, information = super().pooled(heard, say)
        return scores / 2, information / 2  # Each row was counted from both of its sides.

    def instrument(self, say: Floats) -> Floats:
        return np.asarray(self.contrast * say[self._sides[0]] * say[self._sides[1]])


def _weighted_medians(values: Floats, weights: Floats) -> Floats:
    """Of each row."""
    order = np.argsort(values, axis=1)
    mass = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    ordered, half = np.take_along_axis(values, order, axis=1), mass[:, -1:] / 2
    ends = ((mass >= half * side).argmax(axis=1, keepdims=True) for side in (1 - 1e-9, 1 + 1e-9))
    return np.asarray(sum(np.take_along_axis(ordered, end, axis=1) for end in ends) / 2)


def _say(heard: _Testimony, allowed: Floats, measures: int) -> Floats:
    """Each witness's weight, so that a few that lie cannot move the slope far."""
    say = allowed
    for measure in range(measures):
        score, spread = heard.scores[..., measure], np.maximum(heard.spread[..., measure], 0)
        known = np.maximum(heard.information[..., measure, measure], 0)
        speaks = np.where(known > 1e-9, allowed, 0)
        volume = np.minimum(ratio(LOUDEST * _weighted_medians(known, speaks), known, 1), 1)
        centre = _weighted_medians(ratio(score, known, 0), speaks * volume * known)
        noise = np.hypot(known**0.5, HONEST_SPREAD * spread)
        trust = (IGNORED - ratio(abs(score - known * centre), noise, 0)) / (IGNORED - TRUSTED)
        outvotable = speaks.sum(axis=1, keepdims=True) > 2
        say = np.minimum(say, volume * np.where(outvotable, np.clip(trust, 0, 1), 1))
    return say


class SlopeFit:
    """`judged` is how many of the measures a witness is trusted or doubted on."""

    def __init__(self, evidence: Evidence, judged: int | None = None) -> None:
        self._evidence, measures = evidence, len(evidence.contrast)
        self._judged, self._ridge = judged or measures, RIDGE_SLOPE * np.eye(measures)
        at, everyone = np.zeros(measures), np.ones((1, evidence.witnesses))
        for _ in range(_MOST_STEPS):
            terms = _Terms(evidence.board, evidence.contrast, evidence.matchup, at)
            (values,), (self._information,), (say,) = self._step(terms, at, everyone)
            if abs(values - at).max() < _TOLERANCE:
                break
            at = values
        covariance = self._covariance(terms, say)
        self.whole = Slopes(values, covariance, np.diag(covariance))

    def _step(self, terms: _Terms, at: Floats, allowed: Floats) -> tuple[Floats, Floats, Floats]:
        """One of Newton's, in each view. A liar taints the others' testimony until it is muted."""
        evidence, say = self._evidence, allowed
        for _ in range(2):
            say = _say(evidence.testimony(terms, say), allowed, self._judged)
        score, known = evidence.pooled(evidence.testimony(terms, say), say)
        # An instrument that runs against its contrast by chance says nothing.
        sound = np.linalg.eigvalsh(known + known.swapaxes(1, 2) + self._ridge)[:, 0] > 0
        score, known = np.where(sound[:, None], score, 0), np.where(sound[:, None, None], known, 0)
        known = known + self._ridge
        step = np.linalg.solve(known, (score - RIDGE_SLOPE * at)[..., None])[..., 0]
        step /= np.maximum(abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        return np.clip(at + step, -STEEPEST, STEEPEST), known, say

    def _covariance(self, terms: _Terms, say: Floats) -> Floats:
        evidence, inverse = self._evidence, np.linalg.inv(self._information)
        rows = terms.influence(evidence.instrument(say))
        by_question = np.array([sum_by(evidence.board.column, each) for each in rows])
        covariance = inverse @ (by_question @ by_question.T + self._ridge) @ inverse.T
        if by_question.shape[1] < _FEW_QUESTIONS:
            covariance += np.diag(np.maximum(np.diag(inverse - covariance), 0))
        return np.asarray(covariance)

    def from_rivals(self) -> list[Slopes]:
        """For each model, from all rows but its own, by a path that they have no part in.

        Each step starts from a point of a grid, so that most models share their steps.
        """
        evidence, size = self._evidence, self._evidence.witnesses
        values = np.zeros((size, len(self._ridge)))
        information = np.tile(self._ridge, (size, 1, 1))
        last = np.full(values.shape, np.nan)
        for _ in range(_MOST_GRID_STEPS):
            starts = (values / GRID).round() * GRID
            moving = (starts != last).any(axis=1)
            for at in np.unique(starts[moving], axis=0):
                models = np.flatnonzero(moving & (starts == at).all(axis=1))
                terms = _Terms(evidence.board, evidence.contrast, evidence.matchup, at)
                rivals = 1.0 * (np.arange(size) != models[:, None])
                values[models], information[models], _ = self._step(terms, at, rivals)
            last = starts
        known = np.diagonal(information, axis1=1, axis2=2)
        lost = np.sqrt(np.maximum(np.diag(self._information) / known, 1))
        return [
            Slopes(own, self.whole.covariance * np.outer(scale, scale), variance)
            for own, scale, variance in zip(values, lost, 1 / known, strict=True)
        ]
