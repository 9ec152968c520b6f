"""Asks as the rows of a verdict table."""

from array import array
from collections.abc import Sequence

import numpy as np

from judge_harness.items import GOLD_TIE, MEASURES, Ask, Item, measure
from judge_harness_audits.table import EVEN, NOBODY, TIE, Floats, Status, VerdictTable, coded


def design_table(judge: str, asks: Sequence[Ask]) -> VerdictTable:
    """Every row is pending, and no answer is measured."""
    items = list({ask.item.item: ask.item for ask in asks}.values())
    position = {item.item: index for index, item in enumerate(items)}
    of_ask = np.array([position[ask.item.item] for ask in asks], dtype=np.int32)
    (item_names, item), (clusters, cluster), (tasks, task) = (
        coded([getattr(each, column) for each in items]) for column in ("item", "cluster", "task")
    )
    orders = {order: index for index, order in enumerate({ask.order for ask in asks})}
    candidates = sorted({name for order in orders for name in order})
    codes = {name: code for code, name in enumerate(candidates)}
    slots = np.full((len(orders), max([2, *map(len, orders)])), NOBODY, dtype=np.int32)
    for order, index in orders.items():
        slots[index, : len(order)] = [codes[name] for name in order]
    labels = {GOLD_TIE: EVEN} | codes
    gold = np.array([labels.get(each.gold or "", NOBODY) for each in items], dtype=np.int32)
    size = len(asks)
    return VerdictTable(
        judges=(judge,),
        items=item_names,
        clusters=clusters,
        tasks=tasks,
        candidates=tuple(candidates),
        judge=np.zeros(size, dtype=np.int32),
        item=item[of_ask],
        cluster=cluster[of_ask],
        task=task[of_ask],
        trial=np.array([ask.trial for ask in asks], dtype=np.int32),
        kind=np.array([ask.kind for ask in asks], dtype=np.int8),
        order=slots[np.array([orders[ask.order] for ask in asks], dtype=np.int32)],
        status=np.full(size, Status.PENDING, dtype=np.int8),
        pick=np.full(size, TIE, dtype=np.int8),
        soft=np.full(size, np.nan),
        gold=gold[of_ask],
        question_length=np.array([sum(map(len, each.question)) for each in items], float)[of_ask],
        measures={},
    )


class Measurer:
    """Measures each answer once, on the turns that the judge is shown."""

    def __init__(self, turns: tuple[int, ...] | None, own_length: str | None) -> None:
        self._turns = turns
        self._own_length = None if own_length in MEASURES else own_length
        self._places: dict[tuple[str, str], int] = {}
        self._figures: list[Floats] = []

    def figures(self, item: Item, name: str) -> tuple[float, ...]:
        """In the order of MEASURES, and then the user's own length."""
        answer = item.answers[name]
        shown = (
            answer if self._turns is None else [answer[t] for t in self._turns if t < len(answer)]
        )
        return *measure(shown), (item.lengths or {}).get(name.casefold(), np.nan)

    def columns(self, asks: Sequence[Ask]) -> dict[str, Floats]:
        """Of the first two slots. A lone answer fills both."""
        new, places = array("d"), array("i")  # Lists would take five times the memory.
        for ask in asks:
            for name in (ask.order * 2)[:2]:
                key = ask.item.item, name
                if key not in self._places:
                    self._places[key] = len(self._places)
                    new.extend(self.figures(ask.item, name))
                places.append(self._places[key])
        self._figures.append(np.array(new, dtype=float).reshape(-1, len(MEASURES) + 1))
        figures, rows = np.vstack(self._figures), np.array(places, dtype=np.int32).reshape(-1, 2)
        names = filter(None, (*MEASURES, self._own_length))
        return {name: figures[rows, index] for index, name in enumerate(names)}
