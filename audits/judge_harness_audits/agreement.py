"""How far several judges agree with each other on the same calls."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from judge_harness_audits.intervals import Estimate, Sample
from judge_harness_audits.table import Kind, VerdictTable, group, mean_by

MOST_JUDGES = 40  # The matrix grows with the square; beyond this it is too large to read.
HARDEST = 10
_SILENT = 9  # No score.


@dataclass(frozen=True)
class JudgePair:
    judges: tuple[str, str]
    agreement: Estimate | None
    without_ties: Estimate | None


@dataclass(frozen=True)
class HardItem:
    item: str
    disagreement: float  # Judges outside the majority, averaged over the item's calls.
    calls: int


@dataclass(frozen=True)
class Agreement:
    pairs: tuple[JudgePair, ...]
    disagreement: tuple[int, ...]  # Calls on which 0, 1, 2... judges left the majority.
    unshared: int  # The calls counted under 0 only because fewer than two judges answered.
    hardest: tuple[HardItem, ...]


def measure_agreement(table: VerdictTable) -> Agreement | None:
    judges = len(table.judges)
    if table.scores or not 2 <= judges <= MOST_JUDGES:
        return None
    calls = table.take(table.kind == Kind.PAIR)
    call, members = group(calls.item, calls.first, calls.second, calls.trial)
    verdicts = np.full((judges, len(members)), _SILENT, dtype=np.int8)
    verdicts[calls.judge, call] = np.where(calls.ok, calls.score, _SILENT)
    answered = verdicts != _SILENT
    shared = answered.sum(axis=0) >= 2
    if not shared.any():
        return None

    pairs = []
    clusters = calls.cluster[members]
    for a, b in combinations(range(judges), 2):
        both = answered[a] & answered[b]
        same = Sample(verdicts[a] == verdicts[b], clusters)
        decided = both & (verdicts[a] != 0) & (verdicts[b] != 0)
        names = (table.judges[a], table.judges[b])
        pairs.append(JudgePair(names, same.where(both).estimate(), same.where(decided).estimate()))

    majority = np.max([(verdicts == score).sum(axis=0) for score in (-1, 0, 1)], axis=0)
    dissent = answered.sum(axis=0) - majority
    items = calls.item[members][shared]
    by_item, sizes = np.nan_to_num(mean_by(items, dissent[shared])), np.bincount(items)
    hardest = tuple(
        HardItem(table.items[item], float(by_item[item]), int(sizes[item]))
        for item in np.argsort(-by_item, kind="stable")[:HARDEST]
        if by_item[item] > 0
    )
    return Agreement(
        tuple(pairs), tuple(np.bincount(dissent).tolist()), int((~shared).sum()), hardest
    )
