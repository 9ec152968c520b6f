"""What a plan is, and the plainest one. To add a plan, write a class with `next`."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Protocol

from judge_harness.items import Ask
from judge_harness_audits.table import VerdictTable


class Asks(Protocol):
    """Calls to make, perhaps lazily. The orders of one pair or list stand together."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Ask]: ...


class Schedule(Asks, Protocol):
    """Every call of a whole run: those that could be made, or those that were recorded."""

    def design(self) -> VerdictTable:
        """A row for each call. A plan may read anything in it but the outcomes."""

    def ask(self, row: int) -> Ask: ...


class SoFar(Protocol):
    def table(self, asks: Sequence[Ask]) -> VerdictTable:
        """A row for each of these asks, pending if it has had no outcome."""


class Plan(Protocol):
    """One judge's. An ask that has been answered is not made again."""

    def next(self, so_far: SoFar) -> Asks:
        """Empty when the plan is done."""


class FixedPlan:
    def __init__(self, asks: Asks) -> None:
        self._left = asks

    def next(self, so_far: SoFar) -> Asks:
        asks, self._left = self._left, ()
        return asks


def stable_hash(seed: int, *names: str) -> bytes:
    """A sort key for sampling. New items displace few old picks, so cached calls stay useful."""
    return hashlib.sha256("\0".join((str(seed), *names)).encode()).digest()
