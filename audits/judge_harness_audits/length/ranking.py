"""Ranks with their uncertainty, gameability, and agreement with another ranking."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from judge_harness_audits.intervals import (
    SIGNED,
    Estimate,
    Sample,
    Z,
    combined_margin,
    spanning,
    stretch,
)
from judge_harness_audits.table import Bools, Floats, Ints, ratio, sum_by

RESAMPLES, _FEWEST_RESAMPLES = 2000, 200
_MOST_CELLS = 500_000  # Rows times resamples, at once.
FEWEST_MODELS = 4
_VERSION = re.compile(r"(.+)[_-](concise|standard|verbose)", re.IGNORECASE)


@dataclass(frozen=True)
class Gameability:
    """Sample sd over mean of one model's concise, standard and verbose win rates, in percent."""

    raw: float
    lc: float
    families: Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Correlation:
    """Spearman's, with a bootstrap interval over models."""

    raw: Estimate | None
    lc: Estimate | None


def correlations(influence: Floats) -> Floats:
    covariance = influence @ influence.T
    scale = np.sqrt(np.diag(covariance))
    return ratio(covariance, np.outer(scale, scale), 0)


def beats(rates: Sequence[Estimate], correlation: Floats, comparisons: int = 1) -> Bools:
    """Whether each row's rate is surely above each column's, paired by item.

    With several comparisons, 95% holds for all of them together (Bonferroni).
    """
    value, low, high = np.array([(rate.value, rate.low, rate.high) for rate in rates]).T
    # The cap keeps two models with identical influence from being split by a rounding error.
    margin = combined_margin((value - low)[:, None], high - value, np.minimum(correlation, 0.99))
    return np.asarray(value[:, None] - value > margin * stretch(comparisons))


def ranks(values: Floats) -> Ints:
    """1 for the highest; equal values share the better rank."""
    rounded = -values.round(6)
    return np.searchsorted(np.sort(rounded), rounded) + 1


def gameability(raw: Mapping[str, float], lc: Mapping[str, float]) -> Gameability | None:
    versions: dict[str, list[str]] = {}
    for name in sorted(lc):
        suffixed = _VERSION.fullmatch(name)
        versions.setdefault(suffixed[1] if suffixed else name, []).append(name)
    families = {
        family: tuple(names)
        for family, names in versions.items()
        if len(names) > 1 and any(raw[name] for name in names) and any(lc[name] for name in names)
    }
    if not families:
        return None

    def spread(rates: Mapping[str, float]) -> float:
        each = [[rates[name] for name in names] for names in families.values()]
        return float(100 * np.mean([np.std(family, ddof=1) / np.mean(family) for family in each]))

    return Gameability(spread(raw), spread(lc), families)


def spearman(ours: Mapping[str, float], theirs: Mapping[str, float], seed: int) -> Estimate | None:
    shared = sorted((ours[name], theirs[name]) for name in ours.keys() & theirs.keys())
    if len(shared) < FEWEST_MODELS:
        return None
    a, b = np.array(shared).T
    return rank_correlation(a, b, np.arange(len(shared)), seed=seed)


def rank_correlation(a: Floats, b: Floats, clusters: Ints, *, seed: int = 0) -> Estimate | None:
    """Spearman's, with an interval from resampling the clusters."""
    cluster = np.unique(clusters, return_inverse=True)[1]
    size = int(cluster.max(initial=0)) + 1
    if size < FEWEST_MODELS:
        return None
    resamples = int(np.clip(_MOST_CELLS // len(a), _FEWEST_RESAMPLES, RESAMPLES))
    draws = np.random.default_rng(seed).multinomial(size, np.full(size, 1 / size), resamples)
    (x, y), rho = (np.unique(each, return_inverse=True)[1] for each in (a, b)), []
    for copies in np.array_split(
        np.vstack([np.ones(size), draws]), 1 + resamples * len(a) // _MOST_CELLS
    ):
        weights = copies[:, cluster]
        p, q = _centred_ranks(x, weights), _centred_ranks(y, weights)
        scale = np.sqrt((weights * p * p).sum(axis=1) * (weights * q * q).sum(axis=1))
        rho += ratio((weights * p * q).sum(axis=1), scale).tolist()
    if np.isnan(value := rho[0]):
        return None
    low, high = np.nanquantile(rho[1:], [0.025, 0.975])
    # Resamples of a perfect order are all perfect, so allow for one swap of neighbours at least.
    low = min(low, value - 12 * Z / (size * (size**2 - 1)))
    found = Estimate(value, float(low), float(max(high, value)), len(a))
    has_ties = min(int(x.max()), int(y.max())) + 1 < size / 2
    return spanning(found, _by_influence(x, y, value, cluster) if has_ties else None).within(SIGNED)


def _by_influence(x: Ints, y: Ints, rho: float, clusters: Ints) -> Estimate | None:
    """Where a level is rare, a few answers decide, and resamples miss those that did not occur."""
    p, q = (_centred_ranks(each, np.ones((1, len(each))))[0] for each in (x, y))
    p, q = p / p.std(), q / q.std()

    def pseudo(u: Floats, v: Floats) -> Floats:
        return np.asarray(rho + u * v - rho * (u**2 + v**2) / 2)

    values, ends = pseudo(p, q), pseudo(*np.meshgrid([p.min(), p.max()], [q.min(), q.max()]))
    bounds = float(values.min(initial=ends.min())), float(values.max(initial=ends.max(initial=1)))
    return Sample(values, clusters, bounds).estimate()


def _centred_ranks(level: Ints, weights: Floats) -> Floats:
    """Each row's mid-rank in each resample."""
    levels = int(level.max()) + 1
    cells = (np.arange(len(weights))[:, None] * levels + level).ravel()
    counts = sum_by(cells, weights.ravel(), len(weights) * levels).reshape(-1, levels)
    below = counts.cumsum(axis=1)
    return np.asarray((below - counts / 2 - below[:, -1:] / 2)[:, level])
