"""Fills in what recorded verdicts lack from the items that were given beside them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judge_harness.errors import InputError, listed, shown
from judge_harness.evidence import Evidence
from judge_harness.items import GOLD_TIE, MEASURES, Item, measure
from judge_harness_audits.table import EVEN, NOBODY, Floats, Ints, VerdictTable, coded, group


def with_items(evidence: Evidence, items: Sequence[Item], length: str | None) -> Evidence:
    """What the verdicts state themselves stands."""
    table = evidence.table
    by_id = {item.item: item for item in items}
    if by_id.keys().isdisjoint(table.items):
        raise InputError(
            f"0 ids match between the verdicts ({listed(table.items, 3)}) and the answers "
            f"({listed(by_id, 3)}). To judge the answers, leave the verdicts out"
        )
    known = [by_id.get(name) or Item(name, (), {}, name) for name in table.items]
    tasks, task = _named(table, table.tasks, table.task, [item.task for item in known], "")
    clusters, cluster = _named(table, table.clusters, table.cluster, [i.cluster for i in known])
    asked = np.array([sum(map(len, item.question)) or np.nan for item in known])[table.item]
    table = replace(
        table,
        tasks=tasks,
        task=task,
        clusters=clusters,
        cluster=cluster,
        gold=np.where(table.gold == NOBODY, _gold(table, known)[table.item], table.gold),
        question_length=np.where(np.isnan(table.question_length), asked, table.question_length),
        measures=_measures(table, known, length),
    )
    return replace(
        evidence, table=table, texts={**evidence.texts, **{i.item: i for i in known if i.question}}
    )


def _named(
    table: VerdictTable,
    names: Sequence[str],
    codes: Ints,
    of_items: list[str],
    blank: str | None = None,
) -> tuple[tuple[str, ...], Ints]:
    """A row's own name stands, unless it is `blank` or, with no such thing, its item's id."""
    groups, rows = group(table.item, codes)
    chosen = [
        of_items[item]
        if names[code] == (table.items[item] if blank is None else blank)
        else names[code]
        for item, code in zip(table.item[rows].tolist(), codes[rows].tolist(), strict=True)
    ]
    distinct, of_group = coded(chosen)
    return distinct, of_group[groups]


def _gold(table: VerdictTable, items: Sequence[Item]) -> Ints:
    if table.scores:
        return np.full(len(items), NOBODY)
    codes = {GOLD_TIE: EVEN} | {name.casefold(): code for code, name in enumerate(table.candidates)}
    for item in items:
        if item.gold and item.gold.casefold() not in {*codes, *map(str.casefold, item.answers)}:
            raise InputError(f"item {shown(item.item)}: gold {shown(item.gold)} names no candidate")
    return np.array([codes.get((item.gold or "").casefold(), NOBODY) for item in items], np.int32)


def _measures(table: VerdictTable, items: Sequence[Item], length: str | None) -> dict[str, Floats]:
    names = list(dict.fromkeys(filter(None, (*MEASURES, length))))
    slots = np.where(table.order[:, :2] == NOBODY, table.order[:, :1], table.order[:, :2])
    groups, examples = group(np.repeat(table.item, 2), slots.ravel())
    figures = np.full((len(examples), len(names)), np.nan)
    for index, example in enumerate(examples.tolist()):
        item, name = (
            items[table.item[example // 2]],
            table.candidates[slots.flat[example]].casefold(),
        )
        candidate = next((each for each in item.answers if each.casefold() == name), None)
        if candidate and not item.get_error([candidate]):
            figures[index, : len(MEASURES)] = measure(item.answers[candidate])
        if length not in MEASURES and name in (item.lengths or {}):
            figures[index, -1] = (item.lengths or {})[name]
    measures = dict(table.measures)
    for column, name in enumerate(names):
        found = figures[groups, column].reshape(-1, 2)
        stated = measures.get(name, found)
        measures[name] = np.where(np.isnan(stated), found, stated)
    return measures
