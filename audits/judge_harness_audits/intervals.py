"""95% intervals for bounded means, with observations clustered by question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from judge_harness_audits.table import Bools, Bounds, Floats, Ints, group, ratio, sum_by

Z = NormalDist().inv_cdf(0.975)
SHARE: Bounds = (0.0, 1.0)
SIGNED: Bounds = (-1.0, 1.0)
COMMONEST: Bounds = (1 / 3, 1.0)  # The share of the commonest of three verdicts.
_FOUR_IN_FIVE = NormalDist().inv_cdf(0.8)
_LOST_TO_STUDENT = 3  # Observations: about what t's wider quantile costs beside the normal's.
_ROUNDING = 1e-18  # A sum of squares below this is no spread at all.
_ENOUGH_TO_VARY = 4  # Clusters that differ from the rest, past which the imagined one fades.


@dataclass(frozen=True)
class Estimate:
    """A value, its 95% interval, and the number of observations behind it."""

    value: float
    low: float
    high: float
    n: int

    @property
    def sign(self) -> int:
        """+1 or -1 when the whole interval lies on that side of zero, else 0."""
        return (self.low > 0) - (self.high < 0)

    def sign_among(self, comparisons: float) -> int:
        """As `sign`, for one of so many figures that are looked at together."""
        return self.widened(stretch(comparisons)).sign

    @property
    def width(self) -> float:
        return self.high - self.low

    def scaled(self, factor: float, plus: float = 0) -> Estimate:
        value, low, high = (plus + factor * each for each in (self.value, self.low, self.high))
        return Estimate(value, low, high, self.n)

    def folded(self) -> Estimate:
        """Its distance from zero."""
        near, far = sorted((abs(self.low), abs(self.high)))
        return Estimate(abs(self.value), near if self.sign else 0, far, self.n)

    def onto(self, bounds: Bounds) -> Estimate:
        """From a share of the range to the range's own units."""
        return self.scaled(bounds[1] - bounds[0], bounds[0])

    def with_unknown(self, share: float, bounds: Bounds) -> Estimate:
        """With a further part, this share of the whole, that could lie anywhere in the bounds."""
        low, high = (
            self.low + share * (bounds[0] - self.low),
            self.high + share * (bounds[1] - self.high),
        )
        return replace(self, low=low, high=high)

    def within(self, bounds: Bounds) -> Estimate:
        value, low, high = np.clip([self.value, self.low, self.high], *bounds).tolist()
        return Estimate(value, low, high, self.n)

    def widened(self, factor: float = 1, by: float = 0) -> Estimate:
        """Each margin is stretched by `factor`, and joined by an independent one of `by`."""
        below, above = np.hypot([self.value - self.low, self.high - self.value], by).tolist()
        return replace(self, low=self.value - factor * below, high=self.value + factor * above)


@dataclass(frozen=True)
class Sample:
    """Observations of one figure, each with its cluster."""

    values: Floats | Bools | Ints
    clusters: Ints
    bounds: Bounds = SHARE

    def where(self, rows: Bools | Ints) -> Sample:
        return Sample(self.values[rows], self.clusters[rows], self.bounds)

    def with_missing(self, clusters: Ints) -> Extremes:
        """With one more observation in each of these clusters, at either bound."""
        both = np.concatenate([self.clusters, clusters])
        lowest, highest = (
            Sample(
                np.append(self.values.astype(float), np.full(len(clusters), end)), both, self.bounds
            )
            for end in self.bounds
        )
        return lowest, highest

    def estimate(self) -> Estimate | None:
        return self.estimate_by(np.zeros(len(self.values), dtype=np.int64)).get(0)

    def estimate_by(self, groups: Ints) -> dict[int, Estimate]:
        """The mean of each group that has observations."""
        if not len(groups):
            return {}
        cells, members = group(groups, self.clusters)
        owner, examples = group(groups[members])
        labels = groups[members[examples]]
        sizes, totals = np.bincount(cells), sum_by(cells, self.values)
        count, clusters = sum_by(owner, sizes), np.bincount(owner)
        mean = np.clip(sum_by(owner, totals) / count, *self.bounds)
        residuals = (totals - mean[owner] * sizes) * (clusters / count)[owner]
        balanced = count**2 / sum_by(owner, sizes**2.0)
        low, high = _score_interval(mean, residuals, owner, balanced, self.bounds)
        columns = (labels, mean, low, high, count.astype(int))
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return {label: Estimate(*figures) for label, *figures in rows}


# A figure's observations with every unusable call counted against it, and for it.
Extremes = tuple[Sample, Sample]


def spanning(estimate: Estimate, *others: Estimate | None) -> Estimate:
    """The same value, with an interval that holds the others' too."""
    every = [estimate, *filter(None, others)]
    return replace(estimate, low=min(e.low for e in every), high=max(e.high for e in every))


def largest(estimates: Sequence[Estimate]) -> Estimate | None:
    """Of the largest of several figures, which chance alone would put too high."""
    if not estimates:
        return None
    top = max(estimates, key=lambda each: each.value)
    low = max(each.widened(stretch(len(estimates))).low for each in estimates)
    return replace(
        top,
        low=max(low, min(0, *(e.low for e in estimates))),
        high=max(each.high for each in estimates),
    )


def _score_interval(
    mean: Floats, residuals: Floats, owner: Ints, balanced: Floats, bounds: Bounds
) -> tuple[Floats, Floats]:
    """Wilson's interval, carried over from coin flips to bounded cluster means.

    The variance at a trial mean d away is taken as v + slope * d - bend * d**2. The slope is
    the sample's skew. While few clusters differ from the rest, one imagined cluster at the
    bound joins in, so that a sample with no spread still gets a wide interval.
    `balanced` is the number of equal clusters that the unequal ones are worth.
    """
    squared = residuals**2
    squares, cubes, fourths = (
        sum_by(owner, power) for power in (squared, squared * residuals, squared**2)
    )
    clusters = np.bincount(owner)
    varied = squares > _ROUNDING
    informative = np.where(varied, ratio(squares**2, fourths, 0), 0)
    imagined = np.exp(-((informative / _ENOUGH_TO_VARY) ** 2))
    variance = squares / clusters**2 * balanced * ratio(balanced, balanced - 1, 1)
    widest = (mean - bounds[0]) * (bounds[1] - mean)
    bend = np.where(varied, np.minimum(ratio(variance, widest, 1), 1), 1)
    reach = t_quantile(balanced - 1) ** 2 / balanced

    # Unequal clusters are worth fewer equal ones, and their moments scale with that.
    worth = balanced / clusters
    cubes, squares = cubes * worth**2, squares * worth

    def extent(direction: int, room: Floats) -> Floats:
        slope = ratio(direction * cubes + imagined * room**3, squares + imagined * room**2, 0)
        # Skew narrows the other side only as far as the data are like equal coin flips.
        a, b = 1 + reach * bend, reach * np.maximum(slope, slope * (bend * worth) ** 2)
        distance = (b + np.sqrt(b**2 + 4 * a * reach * variance)) / (2 * a)
        return np.where(clusters > 1, distance, room)

    low = mean - extent(-1, mean - bounds[0])
    high = mean + extent(+1, bounds[1] - mean)
    return np.clip(low, *bounds), np.clip(high, *bounds)


def stretch(comparisons: float) -> float:
    """How much wider a margin must be for 95% to hold over so many at once (Bonferroni)."""
    return NormalDist().inv_cdf(1 - 0.025 / max(comparisons, 1)) / Z


def chi_squared_quantile(level: float, freedom: int) -> float:
    """By Wilson and Hilferty's cube root."""
    variance = 2 / (9 * freedom)
    return float(freedom * (1 - variance + NormalDist().inv_cdf(level) * variance**0.5) ** 3)


def t_quantile(freedom: Floats | Ints) -> Floats:
    """Student's 97.5% point, by the Cornish-Fisher series (Abramowitz and Stegun 26.7.5)."""
    step = 1 / np.maximum(freedom, 1.0)
    terms = (
        Z,
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    series = np.polyval(terms[::-1], step)
    # The series runs low at one and two degrees of freedom; this tail closes the gap.
    return np.asarray(series + 0.66 * step**5 + 0.75 * step**6)


def difference(a: Estimate, b: Estimate, correlation: float) -> Estimate:
    """a - b from two correlated estimates, keeping their asymmetry (Zou and Donner's MOVER)."""
    gap = a.value - b.value
    below = combined_margin(a.value - a.low, b.high - b.value, correlation)
    above = combined_margin(a.high - a.value, b.value - b.low, correlation)
    return Estimate(gap, gap - float(below), gap + float(above), min(a.n, b.n))


def combined_margin(a: Floats | float, b: Floats | float, correlation: Floats | float) -> Floats:
    return np.asarray(np.sqrt(np.maximum(a**2 + b**2 - 2 * correlation * a * b, 0)))


def usable_share(usable: int, calls: int) -> Estimate | None:
    """A count of this run's own calls, not a sample, so its interval is a point."""
    share = usable / max(calls, 1)
    return Estimate(share, share, share, calls) if calls else None


def observations_to_settle(estimate: Estimate, threshold: float, bounds: Bounds) -> float:
    """How many would leave the threshold outside the interval in 4 runs of 5, if the value held.

    A bounded mean's variance is taken to change with its value as a share's does.
    """

    def width(at: float) -> float:
        return max((at - bounds[0]) * (bounds[1] - at), 0)

    end = estimate.high if threshold > estimate.value else estimate.low
    quantile = float(t_quantile(np.array(estimate.n - 1)))
    # How the observations vary beside coin flips. An interval that ends at a bound does not tell.
    dispersion = float(ratio(estimate.n * (end - estimate.value) ** 2, quantile**2 * width(end), 1))
    noise = Z * width(threshold) ** 0.5 + _FOUR_IN_FIVE * width(estimate.value) ** 0.5
    return float(dispersion * (noise / (threshold - estimate.value)) ** 2 + _LOST_TO_STUDENT)
