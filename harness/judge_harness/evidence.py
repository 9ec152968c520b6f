"""What judging leaves: the verdict table, and the texts that go with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import orjson

from judge_harness.items import Item, Label
from judge_harness.verdict_lines import json_lines
from judge_harness_audits.table import Bools, Ints, VerdictTable, concatenated, group

RUN_FORMAT = 1
DETAILS = ("reply", "error", "model", "note", "label_mass", "item_checksum")


@dataclass(frozen=True)
class Evidence:
    """The verdict table, with what the statistics do not need but a reader does."""

    table: VerdictTable
    details: Mapping[str, list[Any]] = field(default_factory=dict)  # DETAILS, one entry a row.
    texts: Mapping[str, Item] = field(default_factory=dict)  # By item, where they are known.
    labels: Sequence[Label] = ()  # Those that the run was given.

    def take(self, rows: Ints | Bools) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        chosen = (
            (np.flatnonzero(rows) if rows.dtype == bool else rows).tolist() if self.details else []
        )
        details = {name: [values[row] for row in chosen] for name, values in self.details.items()}
        return replace(self, table=self.table.take(rows), details=details)

    def to_records(self) -> list[dict[str, Any]]:
        """One dict a call, as in `verdicts.jsonl`."""
        blocks = json_lines(self.table, self.details)
        return [orjson.loads(line) for block in blocks for line in block.splitlines()]

    def detail(self, name: str, row: int) -> Any:
        return self.details[name][row] if name in self.details else None


def combined(parts: Sequence[Evidence]) -> Evidence:
    """One row a call, sorted, so that timing cannot matter. A later part's row stands."""
    table = concatenated([part.table for part in parts])
    details = {
        name: [v for part in parts for v in part.details.get(name) or [None] * len(part.table)]
        for name in DETAILS
    }
    texts = {name: item for part in parts for name, item in part.texts.items()}
    lineup = np.sort(table.order, axis=1).T
    _, rows = group(table.judge, table.item, table.kind, *lineup, table.trial, *table.order.T)
    return Evidence(table, details, texts).take(rows)
