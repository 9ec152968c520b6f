"""The protocols: which orders of which answers a whole run asks for, and in what sequence."""

import heapq
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, permutations

import numpy as np

from judge_harness.errors import InputError, shown
from judge_harness.items import Ask, Item
from judge_harness.plans.plan import stable_hash
from judge_harness.plans.tabulating import design_table
from judge_harness_audits.table import Kind, VerdictTable

MOST_CALLS = 10_000_000
MOST_PERMUTED = 6
# A question with more pairs gives this many in each round, so a capped run sees many questions.
PAIRS_A_ROUND = 50

Pair = tuple[str, ...]  # Two candidates; or one, where answers are scored.


@dataclass(frozen=True)
class Protocols:
    names: Collection[str]
    repeats: int
    repeat_sample: int
    all_orders: bool
    seed: int
    slots: int = 2  # The answers in a call, lists aside.
    orders: int = 2  # Only scores can do with one.


def both_orders(item: Item, pair: Pair, trial: int = 0) -> tuple[Ask, ...]:
    """Back to back, so that a server can reuse the start of the prompt."""
    if len(pair) == 1:
        return Ask(item, pair, trial, Kind.UPWARDS), Ask(item, pair, trial, Kind.DOWNWARDS)
    return Ask(item, pair, trial), Ask(item, pair[::-1], trial)


def in_random_order(items: Sequence[Item], seed: int) -> list[Item]:
    """By question, so that any start of it is a fair sample."""
    return sorted(items, key=lambda item: (stable_hash(seed, item.cluster), item.item))


class ItemSchedule:
    """Makes its asks as they are needed, and so can be far larger than the memory."""

    def __init__(self, items: Sequence[Item], baseline: str | None, protocols: Protocols) -> None:
        if not protocols.names:
            raise InputError("--protocol needs at least one of swap, repeat and listwise")
        self.items, self._baseline = in_random_order(items, protocols.seed), baseline
        self._protocols = protocols
        self._lists = "listwise" in protocols.names
        self._swaps = "swap" in protocols.names or "once" in protocols.names
        if ("listwise" if protocols.slots == 1 else "once") in protocols.names:
            raise InputError("in --protocol, once is for scores, and listwise for comparisons")
        pairs = sum(map(self._count_pairs, items))
        self._repeated = min(pairs, protocols.repeat_sample) if "repeat" in protocols.names else 0
        once = pairs - self._repeated if self._swaps else 0
        self._size = protocols.orders * (once + self._repeated * protocols.repeats)
        self._size += sum(map(self._count_lineups, items)) if self._lists else 0
        if not self._size:
            raise InputError("these options leave no call to make: raise --repeat-sample")

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Ask]:
        return iter(self._all) if "_all" in vars(self) else self._generate()

    def design(self) -> VerdictTable:
        return design_table("", self._all)

    def ask(self, row: int) -> Ask:
        return self._all[row]

    @cached_property
    def _all(self) -> list[Ask]:
        return list(self._generate())

    def shapes(self) -> Iterator[tuple[Item, int]]:
        """Each item, with each number of answers that a call about it shows."""
        for item in self.items:
            if self._swaps or self._repeated:
                yield item, self._protocols.slots
            if self._lists:
                yield item, len(item.answers)

    def _count_pairs(self, item: Item) -> int:
        size = len(item.answers)
        return size - 1 if self._baseline else math.comb(size, self._protocols.slots)

    def _count_lineups(self, item: Item) -> int:
        size = len(item.answers)
        if self._protocols.all_orders and size > MOST_PERMUTED:
            raise InputError(
                f"--all-orders takes at most {MOST_PERMUTED} candidates, and item "
                f"{shown(item.item)} has {size}"
            )
        return math.factorial(size) if self._protocols.all_orders else size

    def _generate(self) -> Iterator[Ask]:
        repeated, waiting, done = self._repeat_sample, self.items, 0
        while waiting:
            for item in waiting:
                for pair in self._round(item, done):
                    is_repeated = (item.item, *pair) in repeated
                    for trial in range(self._protocols.repeats if is_repeated else self._swaps):
                        yield from both_orders(item, pair, trial)[: self._protocols.orders]
                if self._lists and not done:
                    yield from (Ask(item, order, 0, Kind.LIST) for order in self._lineups(item))
            done += PAIRS_A_ROUND
            waiting = [item for item in waiting if self._count_pairs(item) > done]

    def _pairs(self, item: Item) -> list[Pair]:
        names = sorted(item.answers)
        if self._baseline is None:
            return list(combinations(names, self._protocols.slots))
        return [(self._baseline, name) for name in names if name != self._baseline]

    def _round(self, item: Item, done: int) -> list[Pair]:
        pairs = self._pairs(item)
        if len(pairs) <= PAIRS_A_ROUND:
            return pairs
        random = np.random.default_rng(list(stable_hash(self._protocols.seed, item.item)))
        return [pairs[at] for at in random.permutation(len(pairs))[done : done + PAIRS_A_ROUND]]

    @cached_property
    def _repeat_sample(self) -> set[tuple[str, ...]]:
        """Spread over as many questions as it can be: pairs of one question say much the same."""

        def ranked(item: Item) -> Iterator[tuple[int, bytes, tuple[str, ...]]]:
            # A schedule over the limit is only ever begun.
            pairs = self._round(item, 0) if self._size > MOST_CALLS else self._pairs(item)
            keys = [(item.item, *pair) for pair in pairs]
            hashed = sorted((stable_hash(self._protocols.seed, *key), key) for key in keys)
            return ((rank, *each) for rank, each in enumerate(hashed))

        candidates = chain.from_iterable(map(ranked, self.items))
        return {key for *_, key in heapq.nsmallest(self._repeated, candidates)}

    def _lineups(self, item: Item) -> list[tuple[str, ...]]:
        # Rotations keep neighbours together, so each item gets its own circle.
        seed = self._protocols.seed
        names = sorted(item.answers, key=lambda name: stable_hash(seed, item.item, name))
        if self._protocols.all_orders:
            return list(permutations(names))
        return [(*names[shift:], *names[:shift]) for shift in range(len(names))]
