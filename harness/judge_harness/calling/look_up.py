"""Recorded verdicts as a runner that answers by look-up, so that every plan works on them too."""

import asyncio
from collections.abc import Iterator, Sequence

import numpy as np

from judge_harness.items import Ask, Item
from judge_harness.plans.plan import Plan
from judge_harness_audits.table import NOBODY, Ints, Kind, VerdictTable


class RecordedJudge:
    """One judge's rows of a table: both its schedule, and all that it has answered."""

    def __init__(self, table: VerdictTable, rows: Ints) -> None:
        self._table, self._rows = table, rows
        self._row_of: dict[Ask, int] = {}
        self._wanted = np.zeros(len(rows), dtype=bool)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Ask]:
        return map(self.ask, range(len(self)))

    def design(self) -> VerdictTable:
        return self._table.take(self._rows)

    def ask(self, row: int) -> Ask:
        table, at = self._table, self._rows[row]
        item = Item(table.items[table.item[at]], (), {}, table.clusters[table.cluster[at]])
        order = tuple(table.candidates[code] for code in table.order[at].tolist() if code != NOBODY)
        ask = Ask(item, order, int(table.trial[at]), Kind(table.kind[at]))
        self._row_of[ask] = row
        return ask

    def table(self, asks: Sequence[Ask]) -> VerdictTable:
        return self._table.take(self._rows[[self._row_of[ask] for ask in asks]])

    async def follow(self, plan: Plan) -> None:
        while asks := plan.next(self):
            if asks is self:  # A million rows need not each become an ask.
                self._wanted[:] = True
            else:
                self._wanted[[self._row_of[ask] for ask in asks]] = True
            await asyncio.sleep(0)

    @property
    def asked_rows(self) -> Ints:
        return self._rows[self._wanted]
