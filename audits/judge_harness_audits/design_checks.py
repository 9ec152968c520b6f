"""Traits of a run's data that would mislead, whatever the judge."""

import numpy as np

from judge_harness_audits.intervals import SIGNED, Estimate, Sample
from judge_harness_audits.length.board import Board
from judge_harness_audits.table import NOBODY, TIE, Kind, VerdictTable, group

FEWEST_QUESTIONS, NEARLY_ALL = 5, 0.9  # For a model's answer to be called constant.
LOPSIDED_SLOTS = 0.3  # A model's share of one slot less its share of the other.
NOTABLE_SHIFT = 0.02  # Of a win rate, by a smaller imbalance.
_BEYOND_CHANCE = 3.5  # Standard errors: a board of many models must not raise it by chance.


def constant_answers(table: VerdictTable) -> list[str]:
    """The candidates that give nearly every question the very same answer."""
    if "checksum" not in table.measures:
        return []
    checksums = table.measures["checksum"].ravel()
    known = ~np.isnan(checksums) & (table.order[:, :2].ravel() != NOBODY)
    candidate, question = table.order[:, :2].ravel()[known], np.repeat(table.cluster, 2)[known]
    _, answers = group(candidate, question, checksums[known].astype(np.int64))
    texts, examples = group(candidate[answers], checksums[known][answers].astype(np.int64))
    owner, uses = candidate[answers][examples], np.bincount(texts)
    constant = (uses >= FEWEST_QUESTIONS) & (
        uses >= NEARLY_ALL * np.bincount(candidate[answers])[owner]
    )
    return [table.candidates[code] for code in owner[constant]]


def in_one_slot(sides: Board) -> list[str]:
    """The entrants whose rates cannot be told from a slot's."""
    imbalance = abs(2 * sides.mean(sides.second_share) - 1)
    by_design = (imbalance * np.sqrt(sides.sizes) > _BEYOND_CHANCE) | (imbalance == 1).all()
    # What the second slot is worth, from how each model fares in the one and in the other.
    slot = sides.second_share - sides.mean(sides.second_share)[sides.entrant]
    worth = abs(slot @ sides.preference) / np.maximum(slot @ slot, 1)
    raised = by_design & ((imbalance > LOPSIDED_SLOTS) | (imbalance / 2 * worth > NOTABLE_SHIFT))
    return [name for name, lopsided in zip(sides.entrant_names, raised, strict=True) if lopsided]


def slot_lean(table: VerdictTable) -> Estimate | None:
    """PF from single calls. Where models fill both slots alike, PC is at most 1 less its size."""
    rows = table.ok & (table.kind == Kind.PAIR)
    return Sample(table.score, table.cluster, SIGNED).where(rows).estimate()


def list_accuracy(table: VerdictTable) -> tuple[Estimate, float] | None:
    """How often the pick from a list is the gold answer, and how often a guess would be."""
    rows = table.ok & (table.kind == Kind.LIST) & (table.pick != TIE) & (table.gold >= 0)
    lists = table.take(rows & (table.order == table.gold[:, None]).any(axis=1))
    picked = lists.order[np.arange(len(lists)), lists.pick]
    right = Sample(picked == lists.gold, lists.cluster).estimate()
    return (right, float(np.mean(1 / (lists.order != NOBODY).sum(axis=1)))) if right else None


def gold_is_longer(table: VerdictTable) -> Estimate | None:
    """The share of labelled pairs in which the right answer is the longer one."""
    if table.scores or (table.gold == NOBODY).all():
        return None
    first, second = table.measures["len"].T
    labelled = (table.gold == table.first) | (table.gold == table.second)
    rows = np.flatnonzero(labelled & (abs(first - second) > 0) & (table.kind != Kind.LIST))
    _, members = group(table.item[rows], *np.sort(table.order[rows, :2], axis=1).T)
    longer = (table.gold == table.second) == (second > first)
    return Sample(longer, table.cluster).where(rows[members]).estimate()
