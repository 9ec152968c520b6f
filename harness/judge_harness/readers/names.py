"""Codes for the names in a column, read a block at a time."""

from collections.abc import Callable, Sequence
from itertools import count, filterfalse
from typing import Any

import numpy as np

from judge_harness.readers.files import cells
from judge_harness_audits.table import EVEN, NOBODY, Ints

UNUSED = -3  # A name that no call has.


class Memo(dict[Any, Any]):
    """Reads each distinct cell once. A plain look-up is quicker than functools.cache."""

    def __init__(self, read: Callable[[Any], Any]) -> None:
        self._read = read

    def __missing__(self, cell: Any) -> Any:
        return self.setdefault(cell, self._read(cell))


class Names(Memo):
    """Gives each distinct name a code. With `fold`, letter case makes no difference."""

    def __init__(self, fold: bool, blank: str | None = None) -> None:
        super().__init__(self._new_code)
        self._fold, self._blank = fold, blank
        self._names: list[str] = []

    def _new_code(self, cell: Any) -> int:
        name = cells.name(cell) or self._blank
        if name is None:
            return NOBODY
        if name not in self:
            self[name] = len(self._names)
            self._names.append(name)
        return int(self[name])

    def learn(self, column: Sequence[Any]) -> Ints | None:
        """Takes in plain new names all at once, since a million ids may each stand on one row.

        Returns the column's codes if every one of its names was new.
        """
        if not isinstance(column[-1], str) or column[-1] in self:
            return None
        start = len(self._names)
        try:
            new = list(filterfalse(self.__contains__, dict.fromkeys(column)))
            joined = "".join(new)
        except TypeError:
            return None
        if (
            joined.isascii()
            and joined.isprintable()
            and " " not in joined
            and "" not in new
            and max(map(len, new)) <= cells.LONGEST_NAME
        ):
            self.update(zip(new, count(start)))
            self._names += new
        all_new = len(self._names) - start == len(column)
        return np.arange(start, len(self._names), dtype=np.int32) if all_new else None

    def sorted(self, used: Ints) -> tuple[tuple[str, ...], Ints]:
        """The names, and each code's place among them. EVEN and NOBODY map to themselves."""
        given = self._names
        if not self._fold:
            self.clear()  # Ids can fill much memory, and none is looked up again.
            order = np.array(sorted(range(len(given)), key=given.__getitem__), dtype=np.int64)
            places = np.append(np.zeros(len(given)), [EVEN, NOBODY]).astype(np.int32)
            places[order] = np.arange(len(given))
            return tuple(np.array(given, dtype=object)[order].tolist()), places
        uses = np.bincount(used.ravel() + 1, minlength=len(given) + 1)[1:].tolist()
        spellings = sorted((n, name) for n, name in zip(uses, given, strict=True) if n)
        names = sorted({cells.folded(name): name for _, name in spellings}.values())
        known = {cells.folded(name): place for place, name in enumerate(names)}
        found = [known.get(cells.folded(n), NOBODY if cells.blank(n) else UNUSED) for n in given]
        return tuple(names), np.array([*found, EVEN, NOBODY], dtype=np.int32)
