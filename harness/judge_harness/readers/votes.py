"""Battles have no trial numbers, and one id may stand for several pairs of answers."""

import hashlib
from dataclasses import replace

import numpy as np

from judge_harness_audits.table import Bools, VerdictTable, coded, group, rank_within


def numbered_votes(table: VerdictTable, are_votes: Bools) -> VerdictTable:
    if not are_votes.any() or len(table.items) == len(table):
        return table
    table = _anew_apart(table, are_votes)
    # Several people may vote on the same battle.
    battle, _ = group(are_votes, table.judge, table.item, table.first, table.second)
    return replace(table, trial=np.where(are_votes, rank_within(battle), table.trial))


def _anew_apart(table: VerdictTable, are_votes: Bools) -> VerdictTable:
    """The same two models may have answered a question anew: that is another item, not a repeat."""
    sides = np.argsort(table.order[:, :2], axis=1)
    known = [table.measures[name] for name in ("len", "checksum") if name in table.measures]
    texts = np.nan_to_num(np.hstack([np.take_along_axis(each, sides, 1) for each in known]), nan=-1)
    pair, members = group(are_votes, table.item, *np.sort(table.order[:, :2], axis=1).T)
    earliest = np.full(len(members), len(table))
    np.minimum.at(earliest, pair, np.arange(len(table)))
    rows = np.flatnonzero(are_votes & (texts != texts[earliest[pair]]).any(axis=1))
    if not len(rows):
        return table
    renamed = [
        f"{table.items[table.item[row]]}, answers {hashlib.sha256(texts[row]).hexdigest()[:12]}"
        for row in rows.tolist()
    ]
    items, codes = coded([*table.items, *renamed])
    item = codes[table.item]
    item[rows] = codes[len(table.items) :]
    return replace(table, items=items, item=item)
