"""Matches people's labels to a run: by name before any call, and then to its table."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, permutations
from typing import Any

import numpy as np

from judge_harness import sheet_ids
from judge_harness.errors import InputError, listed, shown
from judge_harness.items import GOLD_TIE, Item, Label
from judge_harness.options import InputOptions
from judge_harness.readers.files.cells import folded
from judge_harness.readers.labels import read_labels
from judge_harness.readers.layouts.spellings import slot_spelt
from judge_harness.readers.load import Inputs
from judge_harness.readers.scores import score
from judge_harness.storage import LABELS
from judge_harness_audits.people import UNNAMED, People, gold_labels
from judge_harness_audits.table import EVEN, NOBODY, Bounds, VerdictTable, split_rows
from judge_harness_prompts.rubric import OVERALL

Lineups = Callable[[str], Sequence[str]]  # An item's candidates.


class Labels:
    """Those of --labels, or else of the run folders; and the items' gold."""

    def __init__(
        self,
        options: InputOptions,
        inputs: Sequence[Inputs],
        scale: Bounds | None,
        notes: list[str],
    ) -> None:
        self._notes, self._scale = notes, scale
        self._of_several = any(each.gold_is_of_several for each in inputs)
        self._criterion = options.criterion
        stored = [
            path for each in inputs for run in each.runs if (path := run.folder / LABELS).exists()
        ]
        judged = [source for each in inputs if each.recorded for source in each.sources]
        data: Any = stored if options.labels is None else options.labels
        self._read = (
            read_labels(data, options, scale, judged, notes)
            if options.labels is not None or stored
            else []
        )
        self._were_given = options.labels is not None
        self.kept: list[Label] = []  # Filled in, and under the input's own names.
        self.drawn: list[Label] = []  # Also the rows of a sheet that are still empty.
        known = [each.verdicts for each in inputs if each.verdicts]
        texts = {name: item for each in known for name, item in each.texts.items()}
        texts |= (
            {item.item: item for each in inputs for item in each.described}
            if self._read or scale
            else {}
        )
        if self._read or self._were_given:
            self._resolve(*_lineups_in([each.table for each in known], texts), texts)
        self.kept += self._gold_scores(texts)

    def _resolve(self, items: Collection[str], lineups: Lineups, texts: Mapping[str, Item]) -> None:
        """Refuses labels that could be of no use, and reports each that matches nothing."""
        has_sheet = any(sheet_ids.SHEET_ID.fullmatch(label.item) for label in self._read)
        by_part = {sheet_ids.item_part(item): item for item in items} if has_sheet else {}
        unmatched, stale = [], []
        for label in self._read:
            found = _from_sheet(label, by_part, lineups, self._scale is not None) or label
            named = (
                _named(found, lineups(found.item), self._scale is not None)
                if found.item in items
                else None
            )
            if named is None:
                unmatched.append(label)
            elif found is not label and _has_changed(label, named, texts.get(named.item)):
                stale.append(label)
            else:
                self.drawn.append(named)
        self.kept = _distinct([label for label in self.drawn if not math.isnan(label.value)])
        self._check_scale()
        if self._were_given and not self.drawn:
            raise InputError(_nothing_matches(self._read, stale, items))
        for lost, why in (
            (unmatched, "match no item and answer of the input"),
            (stale, "are about answers that have since changed"),
        ):
            if filled := [label for label in lost if not math.isnan(label.value)]:
                self._notes.append(
                    f"{len(filled):,} labels {why}, and are left out. The first is at "
                    f"{filled[0].place}: item {shown(filled[0].item)}."
                )
        if empty := len(self.drawn) - sum(not math.isnan(label.value) for label in self.drawn):
            self._notes.append(f"{empty:,} rows of the labels are empty.")

    def check_filled(self) -> None:
        if self._were_given and not self.kept:
            raise InputError(
                f"{self.drawn[0].place}: no row has a label yet: fill in the last column"
            )

    def _check_scale(self) -> None:
        low, high = self._scale or (0, 1)
        for label in self.kept:
            if not low <= label.value <= high:
                raise InputError(
                    f"{label.place}: the label {label.value:g} is off the scale of {low:g} to "
                    f"{high:g}. If that is the wrong scale, give --scale"
                )

    def _gold_scores(self, texts: Mapping[str, Item]) -> list[Label]:
        """The gold of an item with one answer is its score, unless it is an answer key."""
        if self._scale is None:
            return []
        labels, (low, high) = [], self._scale
        labelled = {label.item for label in self.kept}
        for item in (item for name, item in texts.items() if name not in labelled):
            if not item.gold or item.gold in item.answers or len(item.answers) != 1:
                continue
            ((name, answer),) = item.answers.items()
            try:
                value = score(item.gold, high)
            except ValueError:
                value = math.nan
            if not low <= value <= high or folded(answer[-1].strip(" .")) == folded(item.gold):
                self._notes.append(
                    f"The gold is not taken for people's scores: that of item "
                    f"{shown(item.item)} looks like an answer. Call an answer key `reference`."
                )
                return []
            labels.append(Label(item.item, name, value=value))
        if labels:
            self._notes.append(f"The gold of {len(labels):,} items is taken for people's scores.")
        return labels

    @property
    def setup(self) -> dict[str, Any]:
        return {"gold_is_of_several": True} if self._of_several else {}

    def of(self, table: VerdictTable) -> dict[str | None, People]:
        """By criterion, in the table's codes. Pairs have the one criterion None."""
        if table.scores:
            return self._of_scores(table)
        people = _people([label for label in self.kept if label.first], table)
        golds = [label for label in self.kept if label.gold]
        for rater in dict.fromkeys(label.rater for label in golds):
            people = people.joined(self._of_gold([g for g in golds if g.rater == rater], table))
        own = gold_labels(table, self._of_several)
        people = people.joined(own.take(people.find(own.item, own.first, own.second) == NOBODY))
        return {None: people} if len(people) else {}

    def _of_gold(self, labels: Sequence[Label], table: VerdictTable) -> People:
        names = {GOLD_TIE: EVEN} | {
            folded(name): code for code, name in enumerate(table.candidates)
        }
        best = {label.item: names.get(folded(label.gold), len(names)) for label in labels}
        gold = np.array([best.get(item, NOBODY) for item in table.items], dtype=np.int32)
        found = gold_labels(replace(table, gold=gold[table.item]), of_several=False)
        several = np.bincount(found.item).max(initial=0) > 1
        rater = _raters(self.kept).get(labels[0].rater, UNNAMED)
        return replace(
            found, rater=np.full(len(found), rater), of_several=found.of_several | several
        )

    def _of_scores(self, table: VerdictTable) -> dict[str | None, People]:
        by_name: dict[str, list[Label]] = defaultdict(list)
        for label in self.kept:
            by_name[folded(label.criterion)].append(label)
        found: dict[str | None, People] = {}
        for name in table.scores:
            own = by_name.pop(folded(name), []) + (
                by_name.pop("", []) if len(table.scores) == 1 or name == OVERALL else []
            )
            if not own and list(table.scores) == [OVERALL] and len(by_name) == 1:
                own = by_name.popitem()[1]
            if len(people := _people(own, table)):
                found[name] = people
        if by_name and not self._criterion and self._were_given:
            names = listed(name or "none" for name in by_name)
            self._notes.append(
                f"Labels are left out whose criterion is {names}: the scores have "
                f"{listed(table.scores)}."
            )
        return found


def _raters(labels: Sequence[Label]) -> dict[str, int]:
    return {name: code for code, name in enumerate(sorted({each.rater for each in labels} - {""}))}


def _people(labels: Sequence[Label], table: VerdictTable) -> People:
    items = {name: code for code, name in enumerate(table.items)} if labels else {}
    names = {"": NOBODY} | {folded(name): code for code, name in enumerate(table.candidates)}
    raters, code = _raters(labels), cache(lambda name: names.get(folded(name)))
    rows = [
        (
            items.get(each.item),
            code(each.first),
            code(each.second),
            raters.get(each.rater, UNNAMED),
            each.value,
        )
        for each in labels
    ]
    item, first, second, rater, value = (
        np.array([row for row in rows if None not in row], float).reshape(-1, 5).T
    )
    codes = (each.astype(np.int64) for each in (item, first, second, rater))
    return People(
        next(codes), next(codes), next(codes), next(codes), value, np.zeros(len(item), dtype=bool)
    )


def _from_sheet(
    label: Label, by_part: Mapping[str, str], lineups: Lineups, scored: bool
) -> Label | None:
    found = sheet_ids.SHEET_ID.fullmatch(label.item.lower())
    if not (found and (item := by_part.get(found[1]))):
        return None
    for order in permutations(lineups(item), 1 if scored else 2):
        if sheet_ids.order_part(item, order) == found[2]:
            return replace(label, item=item, first=order[0], second="" if scored else order[1])
    return None


def _has_changed(row: Label, label: Label, item: Item | None) -> bool:
    order = list(filter(None, (label.first, label.second)))
    if item is None or any(name not in item.answers for name in order):
        return False
    return not row.item.lower().endswith(sheet_ids.text_part(item, order))


def _named(label: Label, lineup: Sequence[str], scored: bool) -> Label | None:
    """With its candidates as the input spells them; None if it lacks one."""
    spelt = {"": ""} | {_folded(name): name for name in lineup}
    if scored and not label.first:
        return replace(label, first=lineup[0]) if len(lineup) == 1 else None
    if label.gold and _folded(label.gold) not in spelt and slot_spelt(label.gold) == GOLD_TIE:
        return replace(label, gold=GOLD_TIE)
    first, second, gold = (
        spelt.get(_folded(name)) for name in (label.first, label.second, label.gold)
    )
    if first is None or second is None or gold is None or (first and first == second):
        return None
    same = (first, second, gold) == (label.first, label.second, label.gold)
    return label if same else replace(label, first=first, second=second, gold=gold)


_folded = lru_cache(maxsize=4096)(folded)


def _distinct(labels: Sequence[Label]) -> list[Label]:
    """A named rater has one say on each. Labels with no rater are as many votes."""
    seen: dict[object, Label] = {}
    for index, label in enumerate(labels):
        turned = label.second and label.first > label.second
        said = (
            replace(label, first=label.second, second=label.first, value=1 - label.value)
            if turned
            else label
        )
        key = (
            (said.rater, said.item, said.first, said.second, said.criterion)
            if label.rater
            else index
        )
        first = seen.setdefault(key, label)
        same = first.value == (label.value if first.first == label.first else 1 - label.value)
        if not (same and first.gold == label.gold):
            raise InputError(f"{label.place}: conflicts with {first.place}, by the same rater")
    return list(seen.values())


def _nothing_matches(
    labels: Sequence[Label], stale: Sequence[Label], items: Collection[str]
) -> str:
    if not labels:
        return "the labels hold no rows"
    if stale:
        return f"{stale[0].place}: the answers have changed since this sheet was drawn"
    first = labels[0]
    names = "".join(f", {shown(name)}" for name in (first.first, first.second, first.gold) if name)
    return (
        f"{first.place}: no label matches the input. This one is on item "
        f"{shown(first.item)}{names}; the input has items {listed(sorted(items), 3)}. "
        "A score needs a model column unless each item has one answer"
    )


def _lineups_in(
    tables: Sequence[VerdictTable], texts: Mapping[str, Item]
) -> tuple[set[str], Lineups]:
    """The items of any recorded tables and of `texts`, and a look-up of their candidates."""

    @cache
    def rows_of(index: int) -> dict[str, Any]:
        table = tables[index]
        return dict(zip(table.items, split_rows(table.item, len(table.items)), strict=True))

    @cache
    def lineups(item: str) -> list[str]:
        names = list(texts[item].answers) if item in texts else []
        for index, table in enumerate(tables):
            codes = np.unique(table.order[rows_of(index).get(item, [])])
            names += [table.candidates[code] for code in codes.tolist() if code != NOBODY]
        return list(dict.fromkeys(names))

    return set(chain(texts, *(table.items for table in tables))), lineups
