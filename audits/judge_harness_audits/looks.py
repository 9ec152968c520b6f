"""Looking at a board as its questions come in: when, with what margins, and who may retire.

The looks are those of a group-sequential trial, with Pocock's constant boundary.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from statistics import NormalDist

import numpy as np

from judge_harness_audits.intervals import Estimate, Z, combined_margin, difference, t_quantile
from judge_harness_audits.length.leaderboard import Standing, Standings
from judge_harness_audits.length.ranking import beats
from judge_harness_audits.table import Bools, Floats, Ints

FIRST_LOOK, GROWTH = 20, 1.3  # Questions.
FEWEST_A_WAVE = 32  # Comparisons, so that a wave keeps a server busy.
_NORMAL = NormalDist()


def first_look(sizes: Ints) -> int:
    """Later where a few questions hold many of the items, since a small sample would miss them."""
    unevenness = len(sizes) * float(sizes @ sizes) / float(sizes.sum()) ** 2
    return round(FIRST_LOOK * unevenness**2)


def next_look(seen: int, comparisons_a_question: float) -> int:
    step = math.ceil(FEWEST_A_WAVE / max(comparisons_a_question, 1))
    return max(math.ceil(seen * GROWTH), seen + step)


def stretch_for_looks(questions: int) -> float:
    """How much wider a margin must be for 2.5% to hold on each side, over all looks at once.

    The chance of crossing is Siegmund's (1985), for a random walk seen at evenly spaced log times.
    """
    span = math.log(max(questions / FIRST_LOOK, 1))

    def crossing(z: float) -> float:
        between_looks = math.exp(-0.583 * z * math.log(GROWTH) ** 0.5)
        return 1 - _NORMAL.cdf(z) + span * z * _NORMAL.pdf(z) / 2 * between_looks

    tried = (Z + step / 200 for step in count())
    return next(z for z in tried if crossing(z) <= 0.025) / Z


@dataclass(frozen=True)
class Look:
    seen: int  # Questions.
    questions: int
    stretch: float
    span: float  # Of the figure's range.


@dataclass(frozen=True)
class Race:
    """For the best few. Each model is in, out, or still open."""

    places: int
    open: tuple[str, ...]
    qualified: tuple[str, ...] = ()

    @property
    def is_over(self) -> bool:
        return self.places in (0, len(self.open))

    def after(self, standings: Standings, look: Look, held: Collection[str] = ()) -> Race:
        """A model that is `held` is compared with none."""
        above = _above_at_the_end(standings, self.open, look)
        free = np.array([name not in held for name in self.open])
        above &= free & free[:, None]
        out = above.sum(axis=0) >= self.places
        through = above.sum(axis=1) >= len(self.open) - self.places
        names = np.array(self.open, dtype=object)
        return replace(
            self,
            places=self.places - int(through.sum()),
            open=tuple(names[~out & ~through]),
            qualified=(*self.qualified, *names[through]),
        )

    def result(self, standings: Standings) -> tuple[tuple[str, ...], dict[str, tuple[str, ...]]]:
        """The top, best first; and for each model on the line, those too close across it."""
        ranked = [name for name in standings.models if name in self.open]
        inside, outside = ranked[: self.places], ranked[self.places :]
        top = tuple(name for name in standings.models if name in (*self.qualified, *inside))
        # The best few of many are so partly by luck, which the margin allows for.
        close = ~_separable(standings, ranked, len(outside))[: len(inside), len(inside) :]
        pairs = [(inside[a], outside[b]) for a, b in zip(*np.nonzero(close), strict=True)]
        pairs += [pair for pair in _parted_by_a_doubtful_slope(standings, top) if pair not in pairs]
        both_ways = [*pairs, *(pair[::-1] for pair in pairs)]
        return top, {name: tuple(b for a, b in both_ways if a == name) for name, _ in both_ways}


def _parted_by_a_doubtful_slope(standings: Standings, top: Sequence[str]) -> list[tuple[str, str]]:
    """Models that stop early leave the slope less known than the whole run would."""
    doubtful, models = set(standings.doubts.slope_uncertain), standings.models
    found = []
    for name, other in product(top, (n for n in models if n not in top)):
        ours, theirs = models[name], models[other]
        raw = ours.before_length_control, theirs.before_length_control
        lc = ours.after_length_control, theirs.after_length_control
        parted = any(a and b and difference(a, b, 0).low > 0 for a, b in (raw, lc))
        is_baseline = not (raw[1] and raw[1].width)
        if doubtful & {name, other} and not (parted or is_baseline):
            found.append((name, other))
    return found


def _figures(standings: Standings, names: Sequence[str]) -> tuple[list[Estimate], Floats, Floats]:
    """What they are ranked by, its errors and their correlations. NaN for a model with none."""
    unknown = Estimate(math.nan, math.nan, math.nan, 0)
    every = (standings.models.get(name) or Standing(None, None) for name in names)
    rates = [each.after_length_control or each.before_length_control or unknown for each in every]
    rows = [standings.paired.index(name) if name in standings.paired else 0 for name in names]
    assert standings.correlations and standings.errors is not None  # A board has been ranked.
    return rates, standings.errors[rows], standings.correlations[1][np.ix_(rows, rows)]


def _separable(standings: Standings, names: Sequence[str], comparisons: int) -> Bools:
    if not names:
        return np.zeros((0, 0), dtype=bool)
    rates, _, correlation = _figures(standings, names)
    return beats(rates, correlation, comparisons)


def _above_at_the_end(standings: Standings, names: Sequence[str], look: Look) -> Bools:
    """Whether each would surely rank above each other one, once all the questions were judged."""
    rates, errors, correlation = _figures(standings, names)
    values = np.array([rate.value for rate in rates])
    # One imagined question parts the two as far as any can, since a few may all have agreed.
    paired = np.hypot(combined_margin(errors[:, None], errors, correlation), look.span / look.seen)
    unseen = math.sqrt(1 - look.seen / look.questions)
    # Near the end the order is all but known, yet two may still be too close to tell apart.
    margin = max(look.stretch * unseen, 1) * float(t_quantile(np.array(look.seen - 2))) * paired
    # A large correction for length rests on a few short wins, which a sample may lack. So where
    # it alone sets the order, the intervals must part too.
    every = (standings.models.get(name) or Standing(None, None) for name in names)
    raw = np.array([rate.value if (rate := e.before_length_control) else math.nan for e in every])
    backed = (raw[:, None] > raw) | beats(rates, correlation)
    return np.asarray((values[:, None] - values > margin) & backed)
