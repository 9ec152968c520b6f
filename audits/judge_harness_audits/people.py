"""People's labels, matched to a judge's calls. A unit is one pair on one item, or one answer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judge_harness_audits.intervals import SIGNED, Estimate, Sample
from judge_harness_audits.table import (
    EVEN,
    NOBODY,
    Bools,
    Floats,
    Ints,
    Kind,
    VerdictTable,
    group,
    mean_by,
    ratio,
    sum_by,
)

UNNAMED = -1  # A rater.
_FEWEST_SHARED = 10  # Units. Pairs of raters that share fewer are pooled.
_MOST_RATERS_A_UNIT = 30  # More add nothing to their agreement but time.


@dataclass(frozen=True)
class People:
    """One entry a label, in a verdict table's codes."""

    item: Ints
    first: Ints
    second: Ints  # NOBODY for a score.
    rater: Ints
    value: Floats  # A score; or how far `second` is preferred: 0, a half or 1.
    # It names the best of more than two answers. A pair then has a label only if one of its sides
    # is that answer, so such pairs are no random sample.
    of_several: Bools

    def __len__(self) -> int:
        return len(self.item)

    def take(self, rows: Bools | Ints) -> People:
        return People(*(getattr(self, name)[rows] for name in self.__dataclass_fields__))

    def joined(self, other: People) -> People:
        names = self.__dataclass_fields__
        return People(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    @cached_property
    def _units(self) -> tuple[Ints, Ints]:
        return group(*_keys(self.item, self.first, self.second))

    def find(self, item: Ints, first: Ints, second: Ints) -> Ints:
        """The unit of each of these, or NOBODY."""
        _, rows = self._units
        own = _keys(self.item[rows], self.first[rows], self.second[rows])
        keys, members = group(
            *map(np.concatenate, zip(own, _keys(item, first, second), strict=True))
        )
        units = np.full(len(members), NOBODY)
        units[keys[: len(rows)]] = np.arange(len(rows))
        return np.asarray(units[keys[len(rows) :]])

    @cached_property
    def _aligned(self) -> Floats:
        return _turned(self.value, self.first, self.second)

    def _of(self, by_unit: Floats, item: Ints, first: Ints, second: Ints) -> Floats:
        return _turned(np.append(by_unit, np.nan)[self.find(item, first, second)], first, second)

    def mean(self, item: Ints, first: Ints, second: Ints) -> Floats:
        """The raters' mean on each of these, or NaN."""
        return self._of(mean_by(self._units[0], self._aligned), item, first, second)

    def majority(self, item: Ints, first: Ints, second: Ints) -> Floats:
        """Their commonest label. Where that is split, the one nearest their mean, if one is."""
        unit, rows = self._units
        cells, members = group(unit, np.unique(self._aligned, return_inverse=True)[1])
        owner, votes, most = unit[members], np.bincount(cells), np.zeros(len(rows), dtype=np.int64)
        np.maximum.at(most, owner, votes)
        leads = votes == most[owner]
        single = np.bincount(owner[leads], minlength=len(rows)) == 1
        step = np.where(self.second[rows] == NOBODY, 1.0, 0.5)
        middle = mean_by(unit, self._aligned) / step
        nearest = np.where(abs(middle % 1 - 0.5) > 1e-9, middle.round() * step, np.nan)
        chosen = np.where(
            single, sum_by(owner[leads], self._aligned[members][leads], len(rows)), nearest
        )
        return self._of(chosen, item, first, second)

    def between_raters(self, cluster_of_item: Ints) -> Estimate | None:
        """Krippendorff's ordinal alpha for scores. For pairs, the mean of two raters' kappas."""
        named = self.take(self.rater != UNNAMED)
        named = named.take(np.bincount(named._units[0])[named._units[0]] > 1)
        if not len(named):
            return None
        clusters = cluster_of_item[named.item]
        return named._alpha(clusters) if named.second[0] == NOBODY else named._kappa(clusters)

    def _alpha(self, clusters: Ints) -> Estimate | None:
        _, level, counts = np.unique(self.value, return_inverse=True, return_counts=True)
        rank, unit = (np.cumsum(counts) - counts / 2)[level], self._units[0]
        size = np.bincount(unit)[unit]
        observed = (rank - mean_by(unit, rank)[unit]) ** 2 * size / (size - 1)
        expected = (rank - rank.mean()) ** 2 * len(rank) / (len(rank) - 1)
        return beyond_chance(observed, expected, float(np.ptp(rank)) ** 2 / 2, clusters)

    def _kappa(self, clusters: Ints) -> Estimate | None:
        unit, rows = self._units
        by_unit = np.lexsort((self.rater, unit))
        apart = range(1, min(int(np.bincount(unit).max()), _MOST_RATERS_A_UNIT))
        a, b = np.hstack([[by_unit[:-n], by_unit[n:]] for n in apart])
        a, b = a[unit[a] == unit[b]], b[unit[a] == unit[b]]
        # Each unit's labels are read in one order of its answers.
        level = (
            2 * np.where(self.first == self.first[rows][unit], self.value, 1 - self.value)
        ).astype(int)
        raters, _ = group(self.rater[a], self.rater[b])
        raters = np.where(np.bincount(raters)[raters] < _FEWEST_SHARED, 0, raters + 1)
        alike = sum(
            mean_by(raters, level[a] == k) * mean_by(raters, level[b] == k) for k in range(3)
        )
        by_chance = 1 - np.asarray(alike)[raters]
        kept = by_chance > 0
        errors = ratio(level[a] != level[b], by_chance)[kept]
        return beyond_chance(
            errors, np.ones(len(errors)), 1 / by_chance[kept].min(initial=1), clusters[a][kept]
        )


def beyond_chance(
    observed: Floats, expected: Floats, largest: float, clusters: Ints
) -> Estimate | None:
    return coefficient(pseudo_values(observed, expected, largest, clusters))


def coefficient(sample: Sample | None) -> Estimate | None:
    found = sample.estimate() if sample else None
    return found and found.within(SIGNED)


def pseudo_values(
    observed: Floats, expected: Floats, largest: float, clusters: Ints, rarest: float = 0
) -> Sample | None:
    """Their mean is 1 less the ratio of two mean disagreements, as kappa and alpha are.

    `largest` bounds an observed one. `rarest` is the expected one where both give a rare label.
    """
    if not len(observed) or expected.mean() < 1e-12:
        return None
    share = observed.mean() / expected.mean()
    pseudo = 1 - share - (observed - share * expected) / expected.mean()
    lowest = min(float(1 - largest / expected.mean()), -1)
    highest = max(float(1 - share + share * rarest / expected.mean()), 1.0)
    return Sample(pseudo, clusters, (lowest, highest))


def _keys(item: Ints, first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    return item, np.minimum(first, second), np.maximum(first, second)


def _turned(values: Floats, first: Ints, second: Ints) -> Floats:
    """Between a preference for `second`, and one for the side whose name sorts last."""
    return np.where((first > second) & (second != NOBODY), 1 - values, values)


def gold_labels(table: VerdictTable, of_several: bool) -> People:
    """One label for each pair that the table's gold column decides."""
    calls = table.take((table.gold != NOBODY) & (table.kind != Kind.LIST))
    decided = (calls.gold == calls.first) | (calls.gold == calls.second) | (calls.gold == EVEN)
    pairs = calls.take(decided)
    pairs = pairs.take(group(*_keys(pairs.item, pairs.first, pairs.second))[1])
    value = np.where(pairs.gold == EVEN, 0.5, 1.0 * (pairs.gold == pairs.second))
    selected = np.full(len(pairs), of_several or not decided.all())
    return People(
        pairs.item, pairs.first, pairs.second, np.full(len(pairs), UNNAMED), value, selected
    )


def with_gold(table: VerdictTable, labels: Mapping[str | None, People]) -> VerdictTable:
    """With each labelled pair's gold set to the people's majority."""
    if table.scores or None not in labels:
        return table
    majority = labels[None].majority(table.item, table.first, table.second)
    majority[table.kind == Kind.LIST] = np.nan
    gold = np.select(
        [majority == 0, majority == 1, majority == 0.5],
        [table.first, table.second, EVEN],
        table.gold,
    )
    return replace(table, gold=gold)


def combined_people(
    labels: Mapping[str | None, People], weights: Mapping[str, float]
) -> People | None:
    """The labels of a board's one figure: on several criteria, each answer's weighted mean."""
    if len(weights) < 2:
        return labels.get(next(iter(weights), None))
    if not labels.keys() >= weights.keys():
        return None
    first = labels[next(iter(weights))]
    first = first.take(group(first.item, first.first)[1])
    total = sum(
        w * labels[n].mean(first.item, first.first, first.second) for n, w in weights.items()
    )
    value = np.asarray(total / sum(weights.values()))
    return replace(first, value=value).take(~np.isnan(value))
