"""Works out where each mark of a chart goes. The HTML template only draws them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from judge_harness.reports.page import Chart, Table, show
from judge_harness_audits.intervals import Estimate

MOST_ROWS = 60
_MOST_POINTS = 30
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 420, 290, 52, 400, 16, 244
_BADGE = 21  # The distance at which two numbered marks no longer touch.


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Mapping[float, str]  # The first and last are its ends.

    def share(self, value: float) -> float:
        low, high = min(self.ticks), max(self.ticks)
        return min(max((value - low) / (high - low), 0), 1)


def axis(title: str, low: float, high: float, spec: str) -> Axis:
    return Axis(
        title, {(at := low + (high - low) * step / 4): format(at, spec) for step in range(5)}
    )


def _first_rows(count: int, note: str) -> str:
    return note + (f" The first {MOST_ROWS} of {count:,} are drawn." if count > MOST_ROWS else "")


def intervals(
    title: str,
    scale: Axis,
    rows: Mapping[str, Sequence[Estimate | None]],
    spec: str,
    series: Sequence[str] = (),
    note: str = "",
    mark: float | None = None,
) -> Chart:
    def place(value: float) -> float:
        return round(100 * scale.share(value), 2)

    drawn = [
        {
            "label": label,
            "text": " \u2192 ".join(show(e and e.value, spec) for e in estimates),
            "marks": [e and (place(e.low), place(e.value), place(e.high)) for e in estimates],
        }
        for label, estimates in list(rows.items())[:MOST_ROWS]
    ]
    data = {"rows": drawn, "ticks": list(scale.ticks.values()), "series": series}
    return Chart(
        "intervals",
        title,
        data | {"mark": None if mark is None else place(mark)},
        _first_rows(len(rows), note),
    )


def stacked(title: str, series: Sequence[str], rows: Mapping[str, Sequence[float]]) -> Chart:
    return Chart(
        "stacked",
        title,
        {"series": series, "rows": list(rows.items())[:MOST_ROWS]},
        _first_rows(len(rows), ""),
    )


def heat(table: Table, centre: float, reach: float) -> Chart:
    """The first column labels the rows. Colour shows the side of `centre`, and how far."""

    def cell(value: Any, spec: str) -> dict[str, Any]:
        number = value.value if isinstance(value, Estimate) else value
        if number is None:
            return {"text": "\u2013", "interval": "", "side": 0, "depth": 0}
        depth = round(55 * min(abs(number - centre) / reach, 1))
        return {
            "text": show(number, spec),
            "interval": show(value, spec).partition(" ")[2],
            "side": 1 + (number > centre),
            "depth": depth,
        }

    columns = table.columns[1 : MOST_ROWS + 1]
    rows = [
        (
            row[0],
            [cell(value, column.spec) for column, value in zip(columns, row[1:], strict=False)],
        )
        for row in table.rows[:MOST_ROWS]
    ]
    data = {
        "columns": [column.title for column in columns],
        "rows": rows,
        "leads_to": table.columns[0].leads_to,
    }
    cut = max(len(table.rows), len(table.columns) - 1)
    rest = f" The run folder's tables/{table.name}.csv has them all." * (cut > MOST_ROWS)
    return Chart("heat", table.title, data, _first_rows(cut, table.note) + rest, table)


def plot(
    title: str,
    across: Axis,
    up: Axis,
    points: Sequence[tuple[float | Estimate, Estimate]],
    *,
    line: Sequence[tuple[float, float]] = (),
    names: Sequence[str] = (),
    note: str = "",
) -> Chart:
    """Points with their intervals. With `names`, they are numbered and listed below."""

    def x(value: float) -> float:
        return round(_LEFT + across.share(value) * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        return round(_BOTTOM - up.share(value) * (_BOTTOM - _TOP), 1)

    spans = [
        (a if isinstance(a, Estimate) else Estimate(a, a, a, 0), b)
        for a, b in points[:_MOST_POINTS]
    ]
    dots = [(x(wide.value), y(vertical.value)) for wide, vertical in spans]
    marks: list[dict[str, Any]] = []
    for at, (wide, vertical) in zip(dots, spans, strict=True):
        badge = _free_spot(at, [*dots, *(mark["badge"] for mark in marks)]) if names else None
        marks.append(
            {
                "at": at,
                "badge": badge,
                "x": (x(wide.low), x(wide.high)),
                "y": (y(vertical.low), y(vertical.high)),
            }
        )
    data = {
        "size": (_WIDTH, _HEIGHT),
        "frame": (_LEFT, _RIGHT, _TOP, _BOTTOM),
        "across": (across.title, [(x(at), text) for at, text in across.ticks.items()]),
        "up": (up.title, [(y(at), text) for at, text in up.ticks.items()]),
        "marks": marks,
        "line": " ".join(f"{x(a)},{y(b)}" for a, b in line),
        "names": names[:_MOST_POINTS],
    }
    cut = f" The first {_MOST_POINTS} are drawn." * (len(points) > _MOST_POINTS)
    return Chart("plot", title, data, note + cut)


def _free_spot(
    wanted: tuple[float, float], taken: Sequence[tuple[float, float]]
) -> tuple[float, float]:
    """The nearest place inside the frame where a numbered mark touches no other, nor a dot."""
    margin = _BADGE / 2
    spots = (
        (
            round(wanted[0] + radius * math.cos(turn * math.pi / 6), 1),
            round(wanted[1] - radius * math.sin(turn * math.pi / 6), 1),
        )
        for radius in range(_BADGE, _WIDTH, 6)
        for turn in range(1, 13)
    )
    return next(
        (x, y)
        for x, y in spots
        if _LEFT + margin <= x <= _RIGHT - margin and _TOP + margin <= y <= _BOTTOM - margin
        if all(math.dist((x, y), other) >= _BADGE for other in taken)
    )
