"""A verdict table as the lines of `verdicts.jsonl`. Encoded a column at a time, for speed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from judge_harness_audits.table import (
    EVEN,
    NOBODY,
    TIE,
    Bools,
    Floats,
    Ints,
    Kind,
    Status,
    VerdictTable,
)
from judge_harness_prompts.labels import MOST_SLOTS

_BLOCK = 2000
_WORDS = {
    "pair_verdicts": ("tie", "first", "second"),
    "list_verdicts": ("tie", *(f"slot {slot + 1}" for slot in range(MOST_SLOTS))),
    "rubric_orders": ("up", "down"),
    "statuses": tuple(status.name.lower() for status in Status),
}
Encoded = list[str]


def json_lines(table: VerdictTable, details: Mapping[str, Sequence[Any]]) -> Iterator[bytes]:
    words = _WORDS | {
        name: getattr(table, name) for name in ("judges", "items", "tasks", "candidates")
    }
    if table.clusters != table.items:
        words["clusters"] = table.clusters
    # The last two entries are for EVEN and NOBODY, which are -2 and -1.
    spelt = {name: np.array([*each, "tie", None], object) for name, each in words.items()}
    for part, chosen in _parts(table):
        for start in range(0, len(chosen), _BLOCK):
            rows = chosen[start : start + _BLOCK]
            columns = _columns(part.take(rows), spelt) | {"reply": "null"}
            for name, values in details.items():
                if any(found := [values[row] for row in rows.tolist()]) or name == "reply":
                    is_taken = table.scores and name == "model"  # By the model that is scored.
                    columns["answered_as" if is_taken else name] = list(map(_json, found))
            yield _joined(columns, len(rows))


def _parts(table: VerdictTable) -> Iterator[tuple[VerdictTable, Ints]]:
    """Rows that have the same columns. A call that is scored has a line for each criterion."""
    if not table.scores:
        yield from ((table, np.flatnonzero((table.kind == Kind.LIST) == k)) for k in (False, True))
        return
    for _, own in table.rows_by_judge():
        for name, rows, _ in table.take(own).by_criterion():
            yield table.of_criterion(str(name)), own[rows]


def _json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _each(texts: list[str | None]) -> Encoded:
    """Encoded in one go, with one on each line."""
    return orjson.dumps(texts, option=orjson.OPT_INDENT_2).decode()[4:-2].split(",\n  ")


def _joined(columns: Mapping[str, Encoded | str], size: int) -> bytes:
    """A column given as one text is the same on every line."""
    pieces: list[Encoded] = []
    fixed = "{"
    for name, column in columns.items():
        fixed += _json(name) + ":"
        if isinstance(column, list):
            pieces += [[fixed] * size, column]
        fixed = "," if isinstance(column, list) else fixed + column + ","
    pieces.append([fixed[:-1] + "}\n"] * size)
    flat = [""] * (size * len(pieces))
    for index, piece in enumerate(pieces):
        flat[index :: len(pieces)] = piece
    return "".join(flat).encode()


def _numbers(values: Floats | Ints | Bools) -> Encoded | str:
    """One value if all are the same. Whole numbers have no decimal point, and NaN is null."""
    if values.dtype.kind == "f" and np.array_equal(values, values.round()):
        values = values.astype(np.int64)
    text = _json(np.ascontiguousarray(values))[1:-1]
    first = text[:40].partition(",")[0]
    return first if text == ",".join([first] * len(values)) else text.split(",")


def _columns(table: VerdictTable, spelt: Mapping[str, Any]) -> dict[str, Encoded | str]:
    def names(kind: str, codes: Ints) -> Encoded | str:
        return _each(spelt[kind][codes].tolist()) if np.ptp(codes) else _json(spelt[kind][codes[0]])

    columns: dict[str, Encoded | str] = {
        "judge": names("judges", table.judge),
        "item": names("items", table.item),
        "task": names("tasks", table.task),
    }
    if "clusters" in spelt:
        columns["cluster"] = names("clusters", table.cluster)
    if table.scores:
        columns |= {
            "model": names("candidates", table.first),
            "criterion": _json(*table.scores),
            "rubric_order": names("rubric_orders", 1 * (table.kind == Kind.DOWNWARDS)),
            "trial": _numbers(table.trial),
            "score": _numbers(table.value),
            "status": names("statuses", table.status),
        }
        if not np.isnan(table.soft).all():
            columns["stated_score"] = _numbers(table.stated)
        return columns | {
            "length" if name == "len" else name: _numbers(values[:, 0])
            for name, values in table.measures.items()
        }
    listwise = table.kind[0] == Kind.LIST
    if listwise:
        columns["order"] = [
            _json([table.candidates[code] for code in row if code != NOBODY])
            for row in table.order.tolist()
        ]
    else:
        columns |= {
            "first": names("candidates", table.first),
            "second": names("candidates", table.second),
        }
    winner = table.order[np.arange(len(table)), table.pick]
    shown_gold = (table.order == table.gold[:, None]).any(axis=1) | (table.gold == EVEN)
    columns |= {
        "trial": _numbers(table.trial),
        "verdict": names(
            "list_verdicts" if listwise else "pair_verdicts",
            np.where(table.ok, table.pick + 1, NOBODY),
        ),
        "winner": names("candidates", np.where(table.ok & (table.pick != TIE), winner, NOBODY)),
        "status": names("statuses", table.status),
        "gold": names("candidates", np.where(shown_gold, table.gold, NOBODY)),
        "len_question": _numbers(table.question_length),
    }
    measures = {} if listwise else table.measures
    for name, values in measures.items():
        columns |= {
            f"{name}_first": _numbers(values[:, 0]),
            f"{name}_second": _numbers(values[:, 1]),
        }
    if not np.isnan(table.soft).all():
        columns["p_second"] = _numbers(table.soft)
    if (table.kind == Kind.UNORDERED).any():
        columns["ordered"] = _numbers(table.kind != Kind.UNORDERED)
    return columns
