"""How far one judge agrees with people, and where it goes wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from judge_harness_audits.intervals import Estimate, Sample
from judge_harness_audits.length.ranking import rank_correlation
from judge_harness_audits.people import People, coefficient, pseudo_values
from judge_harness_audits.table import (
    Bools,
    Floats,
    Ints,
    Kind,
    VerdictTable,
    group,
    in_turn,
    mean_by,
    sum_by,
)

MOST_DISAGREEMENTS = 100
MOST_CLASSES = 11
MOST_SLICES = 200
_VERDICTS = ("first", "tie", "second")


@dataclass(frozen=True)
class Disagreement:
    item: str
    candidates: tuple[str, ...]
    judge: str  # A score, the winner's name, or "tie".
    people: str


@dataclass(frozen=True)
class Validity:
    labelled: int  # Pairs or answers with both a label and a usable call.
    unusable: int = 0  # Those with a label and no usable call.
    accuracy: Estimate | None = None
    kappa: Estimate | None = None
    spearman: Estimate | None = None
    leniency: Estimate | None = None  # Of scores: the judge's mean less the people's.
    between_raters: Estimate | None = None
    confusion: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # People, judge.
    # Accuracy, by part of the data.
    by_task: Mapping[str, Estimate] = field(default_factory=dict)
    by_slot: Mapping[str, Estimate] = field(default_factory=dict)
    by_length: Mapping[str, Estimate] = field(default_factory=dict)
    kappa_by_model: Mapping[str, Estimate] = field(default_factory=dict)
    disagreeing: int = 0
    disagreements: tuple[Disagreement, ...] = ()
    not_random: str | None = None  # How the labelled ones differ from the rest, if they do.

    @property
    def share_unusable(self) -> float:
        return self.unusable / (self.unusable + self.labelled)


class Labelled:
    """One judge's usable calls that have a label. Each pair or answer weighs the same."""

    def __init__(self, table: VerdictTable, people: People) -> None:
        mean = people.mean(table.item, table.first, table.second)
        has_label = ~np.isnan(mean) & (table.kind != Kind.LIST)
        self._people = people
        self.asked = len(_units(table.take(has_label))[1])
        rows = np.flatnonzero(has_label & table.ok)
        # In one order, so that sums do not depend on how the rows came.
        rows = rows[
            np.lexsort(
                [
                    key[rows]
                    for key in (table.trial, table.kind, table.second, table.first, table.item)
                ]
            )
        ]
        self.calls = calls = table.take(rows)
        self.unit, self.row = _units(calls)
        self.people_mean = mean[rows]
        majority = people.majority(calls.item, calls.first, calls.second)
        # The classes: a whole score, or a verdict as 0, 1 or 2.
        self.theirs = majority.round() if calls.scores else 2 * majority
        self.ours = calls.stated.round() if calls.scores else calls.score + 1.0
        self.classed = ~np.isnan(self.theirs)

    def shared_with(self, other: Labelled) -> Labelled:
        ours, theirs = (
            self._people.find(c.item, c.first, c.second) for c in (self.calls, other.calls)
        )
        return Labelled(self.calls.take(np.isin(ours, theirs)), self._people)

    def by_unit(self, values: Floats | Bools, rows: Bools) -> tuple[Floats, Bools]:
        """Each unit's mean over these calls, and whether it has any."""
        means = mean_by(self.unit[rows], values[rows], len(self.row))
        return means, ~np.isnan(means)

    def accuracy(self) -> Sample:
        right, present = self.by_unit(self.ours == self.theirs, self.classed)
        return Sample(right, self.calls.cluster[self.row]).where(present)

    @property
    def keys(self) -> Ints:
        """Of the observations of `accuracy` and `for_kappa`."""
        calls, present = self.calls.take(self.row), self.by_unit(self.ours, self.classed)[1]
        return np.asarray(
            np.column_stack([calls.item, np.sort(calls.order[:, :2], axis=1)])[present]
        )

    def disagreement(self, rows: Bools | bool = True) -> tuple[Floats, Floats, float, Ints]:
        """By unit, as seen and as chance would have it; the largest possible; and the clusters.

        On a scale, a disagreement is the squared distance. Chance has both sides' share in it.
        """
        rows = self.classed & rows
        weights = 1 / np.maximum(sum_by(self.unit, rows, len(self.row)), 1)[self.unit] * rows
        weights = weights / max(float(weights.sum()), 1e-12)
        ours, theirs = self.ours, np.nan_to_num(self.theirs)
        if self.calls.scores:
            observed, largest = (ours - theirs) ** 2, float(np.ptp(self.calls.scale)) ** 2
            a, b = (
                (x - weights @ y) ** 2 + weights @ (y - weights @ y) ** 2
                for x, y in ((ours, theirs), (theirs, ours))
            )
        else:
            observed, largest = 1.0 * (ours != theirs), 1.0
            a, b = (
                1 - sum_by(y.astype(int), weights, 3)[x.astype(int)]
                for x, y in ((ours, theirs), (theirs, ours))
            )
        (seen, present), (by_chance, _) = (
            self.by_unit(each, rows) for each in (observed, a + b - weights @ a)
        )
        return seen[present], by_chance[present], largest, self.calls.cluster[self.row][present]

    def for_kappa(self, rows: Bools | bool = True) -> Sample | None:
        seen, by_chance, largest, clusters = self.disagreement(rows)
        return pseudo_values(seen, by_chance, largest, clusters, rarest=largest)

    def kappa(self, rows: Bools | bool = True) -> Estimate | None:
        return coefficient(self.for_kappa(rows))

    def means(self) -> tuple[Floats, Floats, Ints]:
        """By unit: the judge's, the people's, and the cluster. A pair is read in one order."""
        calls, value = self.calls, self.calls.value
        turned = np.where(calls.first == calls.first[self.row][self.unit], value, 1 - value)
        return mean_by(self.unit, turned), self.people_mean[self.row], calls.cluster[self.row]

    def spearman(self) -> Estimate | None:
        judge, people, clusters = self.means()
        return rank_correlation(judge.round(9), people.round(9), clusters)

    def leniency(self) -> Sample:
        judge, people, clusters = self.means()
        span = float(np.ptp(self.calls.scale))
        return Sample(judge - people, clusters, (-span, span))

    def name(self, level: float) -> str:
        return f"{level:g}" if self.calls.scores else _VERDICTS[int(level)]


def _units(table: VerdictTable) -> tuple[Ints, Ints]:
    return group(
        table.item, np.minimum(table.first, table.second), np.maximum(table.first, table.second)
    )


def validity(table: VerdictTable, people: People) -> Validity | None:
    found = Labelled(table, people)
    calls, units = found.calls, len(found.row)
    if not units:
        return Validity(0, found.asked) if found.asked else None
    wrong = np.flatnonzero(found.classed & (found.ours != found.theirs))
    wrong = wrong[group(found.unit[wrong])[1]]
    models = np.unique(calls.first)[:MOST_SLICES].tolist() if calls.scores else []
    kappas = {table.candidates[code]: found.kappa(calls.first == code) for code in models}
    return Validity(
        labelled=units,
        unusable=found.asked - units,
        accuracy=found.accuracy().estimate(),
        kappa=found.kappa(),
        spearman=found.spearman(),
        leniency=found.leniency().estimate() if calls.scores else None,
        between_raters=people.between_raters(table.by_item(table.cluster)),
        confusion=_confusion(found),
        by_task=_accuracies(found, calls.task, table.tasks),
        by_slot=_accuracies(found, *_slots(found)),
        by_length=_accuracies(found, *_lengths(found)),
        kappa_by_model={name: kappa for name, kappa in kappas.items() if kappa},
        disagreeing=len(wrong),
        disagreements=tuple(
            _described(found, int(wrong[at])) for at in in_turn(calls, wrong, MOST_DISAGREEMENTS)
        ),
    )


def _confusion(found: Labelled) -> dict[str, dict[str, float]]:
    rows = found.classed
    weights = 1 / np.bincount(found.unit)[found.unit[rows]]
    levels, codes = np.unique([found.theirs[rows], found.ours[rows]], return_inverse=True)
    if len(levels) > MOST_CLASSES:
        return {}
    theirs, ours = codes.reshape(2, -1)
    counts = sum_by(theirs * len(levels) + ours, weights, len(levels) ** 2).round(6)
    names = list(map(found.name, levels.tolist()))
    matrix = counts.reshape(len(levels), len(levels)).tolist()
    return {
        name: dict(zip(names, row, strict=True)) for name, row in zip(names, matrix, strict=True)
    }


def _accuracies(found: Labelled, codes: Ints, names: Sequence[str]) -> dict[str, Estimate]:
    """A part with no name is left out."""
    rows = found.classed
    cells, members = group(found.unit[rows], codes[rows])
    right = Sample(
        mean_by(cells, (found.ours == found.theirs)[rows]), found.calls.cluster[rows][members]
    )
    return {
        names[c]: each for c, each in right.estimate_by(codes[rows][members]).items() if names[c]
    }


def _slots(found: Labelled) -> tuple[Ints, Sequence[str]]:
    kind = found.calls.kind
    if found.calls.scores:
        both = (kind == Kind.DOWNWARDS).any()
        return both * (1 + (kind == Kind.DOWNWARDS)), ("", "levels upwards", "levels downwards")
    slot = np.where(kind == Kind.PAIR, np.nan_to_num(found.theirs).astype(int), 3)
    return slot, ("people chose the first", "people called a tie", "people chose the second", "")


def _lengths(found: Labelled) -> tuple[Ints, Sequence[str]]:
    first, second = found.calls.measures["len"].T
    if found.calls.scores:
        known = ~np.isnan(first)
        edges = np.quantile(first[known], [1 / 3, 2 / 3]) if known.any() else np.empty(0)
        names = ("", "shortest third", "middle third", "longest third")
        return known * (1 + np.searchsorted(edges, first)), names
    longer = np.nan_to_num(np.sign(second - first) * (found.theirs - 1)).astype(int)
    return longer + 1, ("people chose the shorter", "", "people chose the longer")


def _described(found: Labelled, row: int) -> Disagreement:
    calls = found.calls
    names = tuple(calls.candidates[code] for code in calls.order[row, : 1 if calls.scores else 2])

    def said(level: float) -> str:
        return f"{level:g}" if calls.scores else (names[0], "tie", names[1])[int(level)]

    return Disagreement(
        calls.items[calls.item[row]], names, said(found.ours[row]), said(found.theirs[row])
    )
