"""What the figures would be if the unusable calls had gone one way, or the other.

They are not missing at random: judges fail on the answers that lose.
"""

from dataclasses import replace

import numpy as np

from judge_harness_audits.figures import PERCENT, AuditFigure, Figure, Grouping
from judge_harness_audits.intervals import Estimate, spanning
from judge_harness_audits.table import (
    TIE,
    Bools,
    Kind,
    Status,
    VerdictTable,
    group,
    mean_by,
    sum_by,
)


def allowing_for_unusable(
    figure: Figure, estimate: Estimate | None, calls: Grouping, stopped_early: bool
) -> Estimate | None:
    if estimate is None or calls.table.ok.all():
        return estimate
    if not (isinstance(figure, AuditFigure) and figure.extremes):
        return estimate
    ends = [each.estimate() for each in figure.extremes(calls)]
    if stopped_early:  # Its interval has allowed for them, unless a run of format 1 stored it.
        ends = [each and replace(each, low=each.value, high=each.value) for each in ends]
    return spanning(estimate, *ends)


def spoilt_calls(table: VerdictTable) -> Bools:
    """Those of a pair and trial in which some call is unusable."""
    if table.ok.all():
        return np.zeros(len(table), dtype=bool)
    low, high = np.sort(table.order[:, :2], axis=1).T
    swap, _ = group(table.judge, table.item, table.kind, low, high, table.trial)
    return np.asarray((sum_by(swap, ~table.ok) > 0)[swap] & (table.kind != Kind.LIST))


def decided(table: VerdictTable, candidate: int, wins: bool) -> VerdictTable:
    """With the candidate winning, or losing, every spoilt call that shows it."""
    if table.scores:
        (name,), rows = table.scores, ~table.ok & (table.first == candidate)
        return table.scored_as(name, np.where(rows, table.scale[wins], table.stated), table.scale)
    rows = spoilt_calls(table) & ((table.first == candidate) | (table.second == candidate))
    return replace(
        table,
        status=np.where(rows, Status.OK, table.status),
        pick=np.where(rows, (table.second == candidate) == wins, table.pick),
        soft=np.where(rows, np.nan, table.soft),
    )


def undecided(table: VerdictTable) -> VerdictTable:
    """With each unusable call taken for a tie, or for the middle of the scale."""
    if table.scores:
        (name,), middle = table.scores, sum(table.scale) / 2
        return table.scored_as(name, np.where(table.ok, table.stated, middle), table.scale)
    return replace(
        table,
        status=np.full_like(table.status, Status.OK),
        pick=np.where(table.ok, table.pick, TIE),
        soft=np.where(table.ok, table.soft, np.nan),
    )


def raw_rate_ranges(table: VerdictTable) -> dict[str, tuple[float, float]]:
    """For each candidate with spoilt calls: its figure if it lost them all, and if it won."""
    if table.scores:
        (low, high), side, spoilt, value = table.scale, table.first, ~table.ok, table.value
    else:
        pairs, (low, high) = table.take(table.kind != Kind.LIST), PERCENT
        spoilt, side = np.tile(spoilt_calls(pairs), 2), np.concatenate([pairs.first, pairs.second])
        value = 100 * np.concatenate([1 - pairs.preference, pairs.preference])
    lowest = mean_by(side, np.where(spoilt, low, value))
    open_share = (high - low) * mean_by(side, spoilt)
    return {
        table.candidates[code]: (float(lowest[code]), float(lowest[code] + open_share[code]))
        for code in np.flatnonzero(open_share > 0)
    }
