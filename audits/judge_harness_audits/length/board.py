"""Comparisons for a leaderboard: one row a model, opponent and item, with orders averaged.

On a board of scores there is no opponent: `preference` is the score as a share of its scale, and
`other` is the usual length of the item's answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from judge_harness_audits.table import (
    Bools,
    Bounds,
    Floats,
    Ints,
    Kind,
    VerdictTable,
    group,
    mean_by,
    ratio,
    sum_by,
)

STYLE = ("headers", "list_items", "bold")
STUB, UNUSUAL = 20, 4  # Ratios of lengths: see `comparable`.
RIDGE_STRENGTH, RIDGE_DIFFICULTY, RIDGE_SLOPE = 0.01, 1.0, 0.25
_MOST_CELLS = 1_250_000
_COLUMNS = ("model", "opponent", "item", "cluster", "preference", "second_share", "own", "other")


@dataclass(frozen=True)
class Board:
    """Rows are sorted by model, then opponent, then item. Names are those of the table."""

    names: tuple[str, ...]
    items: tuple[str, ...]
    baseline: str | None
    model: Ints
    opponent: Ints
    item: Ints
    cluster: Ints
    preference: Floats
    second_share: Floats  # How much of the row saw `model` second; a half when balanced or unknown.
    own: Floats  # One row a measure: the length, then any style counts.
    other: Floats
    half_judged: int  # Comparisons left out because only one of their two orders was usable.
    scale: Bounds | None = None  # Of scores.

    def __len__(self) -> int:
        return len(self.model)

    def take(self, rows: Bools | Ints) -> Self:
        index = np.flatnonzero(rows) if rows.dtype == bool else rows
        taken: dict[str, Any] = {
            name: getattr(self, name).take(index, axis=-1) for name in _COLUMNS
        }
        return replace(self, **taken)

    def joined(self, other: Self) -> Self:
        both: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)], axis=-1)
            for name in _COLUMNS
        }
        matchup = both["model"].astype(np.int64) * (len(self.names) + 1) + both["opponent"]
        order = np.argsort(matchup * len(self.items) + both["item"], kind="stable")
        for name in _COLUMNS:  # One at a time, to save memory.
            both[name] = both[name].take(order, axis=-1)
        return replace(self, **both)

    def mirrored(self) -> Self:
        """Every row from its other side. They stay in their order."""
        return replace(
            self,
            model=self.opponent,
            opponent=self.model,
            preference=1 - self.preference,
            second_share=1 - self.second_share,
            own=self.other,
            other=self.own,
        )

    @property
    def is_tournament(self) -> bool:
        return self.baseline is None and self.scale is None

    @property
    def units(self) -> Bounds:
        """What its shares are shown as."""
        return self.scale or (0.0, 100.0)

    def both_sides(self) -> Self:
        return self.joined(self.mirrored())

    def ranked_sides(self) -> Self:
        """A row for each side that is ranked."""
        return self.both_sides() if self.is_tournament else self

    @cached_property
    def entrants(self) -> Ints:
        return np.flatnonzero(np.bincount(self.model))

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.model)[self.entrants]

    @cached_property
    def entrant(self) -> Ints:
        """Each row's model, numbered among the entrants."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def total(self, values: Floats | Bools) -> Floats:
        """By entrant."""
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes, dtype=float)

    def mean(self, values: Floats | Bools) -> Floats:
        return np.asarray(self.total(values) / self.sizes)

    @cached_property
    def measured(self) -> Bools:
        return np.asarray(~np.isnan(self.own + self.other).any(axis=0))

    @cached_property
    def contrast(self) -> Floats:
        """tanh of the log ratio of each measure: 0 when equal, changing sign with the sides."""
        return np.asarray(np.nan_to_num(np.tanh(np.log1p(self.own) - np.log1p(self.other))))

    @cached_property
    def comparable(self) -> Bools:
        """The rows that can show a taste for length.

        An answer that is a stub beside the other, or far from what is usual in its matchup, is as
        likely to be a refusal or a loop, which loses for what it says.
        """
        gap = np.log1p(self.own[0]) - np.log1p(self.other[0])
        rows = self.measured & (abs(gap) <= np.log(STUB))
        if self.is_tournament:  # Then a matchup has too few rows to have a usual gap.
            return np.asarray(rows & (abs(gap) <= np.log(UNUSUAL)))
        usual = rows & (abs(gap - self._median(gap, rows)) <= np.log(UNUSUAL))
        usual &= UNUSUAL * self.own[0] >= self._median(self.own[0], rows)
        # What a model does with a third of its answers is not unusual for it.
        is_its_way = 3 * self.total(usual) < 2 * self.total(rows)
        return np.asarray(np.where(is_its_way[self.entrant], rows, usual))

    def _median(self, values: Floats, rows: Bools) -> Floats:
        """For each row, its entrant's, over those of `rows`."""
        parts = np.split(values[rows], np.cumsum(self.total(rows).astype(int))[:-1])
        medians = np.array([np.median(part) if len(part) else 0 for part in parts])
        return np.asarray(medians[self.entrant])

    @cached_property
    def entrant_names(self) -> list[str]:
        return [self.names[code] for code in self.entrants]

    def columns_of(self, codes: Ints) -> Ints:
        """Each row's column in a matrix by entrant. Very large boards share columns."""
        numbers = np.cumsum(np.bincount(codes) > 0) - 1
        return np.asarray((numbers % max(_MOST_CELLS // len(self.names), 1000))[codes])

    @cached_property
    def column(self) -> Ints:
        """By cluster, for an influence matrix."""
        return self.columns_of(self.cluster)

    def by_column(self, rows: Ints, values: Floats, size: int) -> Floats:
        """Add up one value a row into a matrix of `size` rows by cluster."""
        width = int(self.column.max()) + 1
        return sum_by(rows * width + self.column, values, size * width).reshape(size, width)

    @cached_property
    def questions(self) -> Ints:
        """The number of clusters that each entrant was judged on."""
        seen = self.by_column(self.entrant, np.ones(len(self)), len(self.sizes))
        return np.asarray(np.count_nonzero(seen, axis=1))


def find_baseline(table: VerdictTable) -> str | None:
    """The recorded baseline, or the only candidate that is in every comparison."""
    calls = table.take(table.kind != Kind.LIST)
    if table.scores or not len(calls):
        return None
    if (calls.kind == Kind.UNORDERED).all() and (calls.first == calls.first[0]).all():
        return table.candidates[int(calls.first[0])]
    hubs = [
        code
        for code in {int(calls.first[0]), int(calls.second[0])}
        if ((calls.first == code) | (calls.second == code)).all()
    ]
    return table.candidates[hubs[0]] if len(hubs) == 1 else None


def make_board(table: VerdictTable, baseline: str | None, measures: Sequence[str]) -> Board:
    """A table of scores has one criterion."""
    wanted = (table.kind != Kind.LIST) & (table.first != table.second)
    if table.scores:
        calls, model_second, baseline = table, np.zeros(len(table), dtype=bool), None
    elif baseline is None:
        calls = table.take(wanted)
        model_second = calls.second > calls.first
    else:
        code = table.candidates.index(baseline)
        calls = table.take(wanted & ((table.first == code) | (table.second == code)))
        model_second = calls.first == code
    model = np.where(model_second, calls.second, calls.first)
    opponent = np.where(model_second, calls.first, calls.second)
    comparison, members = group(model, opponent, calls.item)

    # Each judge's own orders are averaged first: one alone would carry its position bias.
    ballot, ballots = (
        group(comparison, calls.judge) if len(table.judges) > 1 else (comparison, members)
    )
    ok, size, scale = calls.ok, 2 * len(ballots), table.scale_if_scored
    if scale:
        order = ballot * 2 + (calls.kind == Kind.DOWNWARDS)
        won = (calls.value - scale[0]) / (scale[1] - scale[0])
    else:
        order = ballot * 2 + model_second
        won = np.where(model_second, calls.preference, 1 - calls.preference)
    by_order = mean_by(order[ok], won[ok], size)
    usable, asked = 1 * ~np.isnan(by_order), 1 * (np.bincount(order, minlength=size) > 0)
    orders, by_order = usable[::2] + usable[1::2], np.nan_to_num(by_order)
    whole = orders == asked[::2] + asked[1::2]

    def over_judges(sums: Floats | Ints) -> Floats:
        means = ratio(sums, orders * whole)
        return (
            means
            if ballots is members
            else mean_by(comparison[ballots][whole], means[whole], len(members))
        )

    preference = over_judges(by_order[::2] + by_order[1::2])
    keep = ~np.isnan(preference)
    values = np.stack([calls.measures[name].take(members, axis=0) for name in measures])
    second = model_second[members]
    board = Board(
        names=table.candidates,
        items=table.items,
        baseline=baseline,
        model=model[members],
        opponent=opponent[members],
        item=calls.item[members],
        cluster=calls.cluster[members],
        preference=preference,
        second_share=np.where(calls.kind[members] == Kind.PAIR, over_judges(usable[1::2]), 0.5),
        own=np.where(second, values[..., 1], values[..., 0]),
        other=np.where(second, values[..., 0], values[..., 1]),
        half_judged=int(np.count_nonzero(~whole & (orders > 0))),
        scale=scale,
    )
    board = board if keep.all() else board.take(keep)
    return replace(board, other=_usual_lengths(board)) if scale else board


def _usual_lengths(board: Board) -> Floats:
    """For each row, the median length of its item's answers, taken in logarithms."""
    known = np.flatnonzero(~np.isnan(board.own[0]))
    item, lengths = board.item[known], np.log1p(board.own[0, known])
    ordered, sizes = lengths[np.lexsort((lengths, item))], np.bincount(item)
    starts = (np.cumsum(sizes) - sizes)[item]
    middle = ordered[starts + (sizes[item] - 1) // 2] + ordered[starts + sizes[item] // 2]
    usual = np.full(board.own.shape, np.nan)
    usual[0, known] = np.expm1(middle / 2)
    return usual
