"""Paired differences: two judges, two runs or two versions of an answer, on what they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from judge_harness_audits.figures import AuditFigure, Grouping, audit_figures
from judge_harness_audits.intervals import SIGNED, Estimate, Sample, difference
from judge_harness_audits.length.board import Board
from judge_harness_audits.length.fit import Fit
from judge_harness_audits.length.ranking import correlations
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.people import People
from judge_harness_audits.table import (
    NOBODY,
    TIE,
    Bounds,
    Floats,
    Ints,
    VerdictTable,
    group,
    mean_by,
)
from judge_harness_audits.validity import Labelled

_MOST_PAIRED = (
    0.9  # Two runs' errors go together, but their figures are never known to move as one.
)


@dataclass(frozen=True)
class Change:
    before: Estimate
    after: Estimate
    difference: Estimate


def change_in_size(change: Change) -> Estimate:
    """How much further from zero a signed figure has moved."""
    before, after, gap = change.before, change.after, change.difference
    value = abs(after.value) - abs(before.value)
    if before.sign and before.sign == after.sign:
        low, high = sorted((before.sign * gap.low, before.sign * gap.high))
        return Estimate(value, low, high, gap.n)
    apart, most = difference(after.folded(), before.folded(), 0), max(-gap.low, gap.high)
    return Estimate(
        value, min(max(apart.low, -most), value), max(min(apart.high, most), value), gap.n
    )


def share_unusable(before: VerdictTable, after: VerdictTable) -> float:
    """Of the pairs or answers that both runs asked about, those with an unusable call in either."""
    keys = (np.column_stack([t.item, np.sort(t.order, axis=1)]) for t in (before, after))
    units, _ = group(*np.vstack(list(keys)).T)
    first, second = np.split(units, [len(before)])
    shared = np.isin(np.arange(units.max(initial=0) + 1), np.intersect1d(first, second))
    spoilt = np.bincount(units, ~np.concatenate([before.ok, after.ok]), len(shared)) > 0
    return float(spoilt[shared].mean()) if shared.any() else 0.0


def paired_change(before: Floats, after: Floats, clusters: Ints, bounds: Bounds) -> Change | None:
    """NaN on either side leaves that observation out of all three figures."""
    both = ~np.isnan(before + after)
    span = bounds[1] - bounds[0]
    first, second = (
        Sample(side, clusters, bounds).where(both).estimate() for side in (before, after)
    )
    gap = Sample(after - before, clusters, (-span, span)).where(both).estimate()
    return Change(first, second, gap) if first and second and gap else None


def gap_by_item(board: Board, model: str, rival: str) -> Estimate | None:
    """The one's raw figure less the other's, on the items of both. A tournament has no such gap."""
    names = board.entrant_names
    if board.is_tournament or model not in names or rival not in names:
        return None
    values, clusters = np.full((2, len(board.items)), np.nan), np.zeros(len(board.items), int)
    clusters[board.item] = board.cluster
    for own, name in zip(values, (rival, model), strict=True):
        rows = board.entrant == names.index(name)
        own[:] = mean_by(board.item[rows], board.preference[rows], len(own))
    change = paired_change(values[0], values[1], clusters, (0, 1))
    return change.difference.scaled(float(np.ptp(board.units))) if change else None


def share_lacking(before: VerdictTable, after: VerdictTable) -> dict[str, float]:
    """For each model of both runs that has any, the share of its items that only one run has."""
    found = {}
    for code in np.intersect1d(before.order, after.order).tolist():
        old, new = (np.unique(t.item[(t.order == code).any(axis=1)]) for t in (before, after))
        if code != NOBODY and (lacking := len(np.setxor1d(old, new))):
            found[before.candidates[code]] = lacking / len(np.union1d(old, new))
    return found


def compare_audits(
    before: VerdictTable, after: VerdictTable, people: Sequence[People | None]
) -> dict[str, Change]:
    """Two judges' rows of one table, so that their codes mean the same."""
    runs = Grouping(before), Grouping(after)
    changes = {
        name: matched([figure.keys(run) for run in runs], [figure.sample(run) for run in runs])
        for name, figure in audit_figures(before.scale_if_scored).items()
        if isinstance(figure, AuditFigure) and figure.keys
    }
    if people[0] and people[1]:
        changes |= compare_validity(Labelled(before, people[0]), Labelled(after, people[1]))
    return {name: change for name, change in changes.items() if change}


def decided_change(
    before: VerdictTable, after: VerdictTable, people: Sequence[People | None]
) -> Change | None:
    """Accuracy on the pairs in which neither the judge nor the people saw a tie."""
    if not (people[0] and people[1]):
        return None

    def decided(table: VerdictTable, labels: People) -> Labelled:
        theirs = labels.majority(table.item, table.first, table.second)
        return Labelled(table.take((table.pick != TIE) & (theirs != 0.5)), labels)

    return accuracy_change(decided(before, people[0]), decided(after, people[1]))


def accuracy_change(before: Labelled, after: Labelled) -> Change | None:
    return matched([before.keys, after.keys], [before.accuracy(), after.accuracy()])


def compare_validity(before: Labelled, after: Labelled) -> dict[str, Change | None]:
    """On the labels that both runs have a usable call for."""
    accuracy = accuracy_change(before, after)
    if accuracy is None:
        return {}
    first, second = before.shared_with(after), after.shared_with(before)
    seen_a, seen_b = first.disagreement()[0], second.disagreement()[0]
    paired = float(correlations(np.array([seen_a - seen_a.mean(), seen_b - seen_b.mean()]))[0, 1])
    changes = {"accuracy": accuracy}
    for name, a, b in (
        ("kappa", first.kappa(), second.kappa()),
        ("spearman", first.spearman(), second.spearman()),
    ):
        if a and b:
            changes[name] = Change(a, b, difference(b, a, min(paired, _MOST_PAIRED)))
    if before.calls.scores:
        old, new = first.leniency(), second.leniency()
        return {
            **changes,
            "leniency": paired_change(1.0 * old.values, 1.0 * new.values, old.clusters, old.bounds),
        }
    return {**changes}


def matched(keys: list[Ints], samples: list[Sample]) -> Change | None:
    units, members = group(*np.vstack(keys).T)
    before, after = (
        mean_by(unit, sample.values, len(members))
        for unit, sample in zip(np.split(units, [len(keys[0])]), samples, strict=True)
    )
    clusters = np.concatenate([sample.clusters for sample in samples])[members]
    lows, highs = zip(*(sample.bounds for sample in samples), strict=True)
    return paired_change(before, after, clusters, (min(lows), max(highs)))


def verdict_agreement(before: VerdictTable, after: VerdictTable) -> Estimate | None:
    """How often two runs gave the same verdict on the same call. Their codes must mean the same."""
    keys = [np.column_stack([t.item, t.kind, t.trial, t.order]) for t in (before, after)]
    calls, members = group(*np.vstack(keys).T)
    picks = np.full((2, len(members)), np.nan)
    for row, table, own in zip(picks, (before, after), np.split(calls, [len(before)]), strict=True):
        row[own[table.ok]] = (table.stated if table.scores else table.pick)[table.ok]
    clusters = np.concatenate([before.cluster, after.cluster])[members]
    return Sample(picks[0] == picks[1], clusters).where(~np.isnan(picks).any(axis=0)).estimate()


def self_preference(pairs: Pairs, candidate: int) -> Change | None:
    """How often a judge picks the right answer when that is another's, and when it is its own.

    A judge that is blind to authorship does no better on its own, however weak that model is.
    """
    is_left = pairs.left == candidate
    rows = (is_left | (pairs.right == candidate)) & pairs.valid & ~np.isnan(pairs.truth)
    right = Sample(np.where(pairs.truth > 0, pairs.left_score, 1 - pairs.left_score), pairs.cluster)
    own_is_right = is_left == (pairs.truth > 0)
    others, own = (right.where(rows & (own_is_right == side)).estimate() for side in (False, True))
    return Change(others, own, difference(own, others, 0)) if others and own else None


def gap_from_strength(change: Change) -> float:
    """The self-preference that a blind judge would show, because a stronger model is right by
    wider margins. Margins are taken to be normal, and the judge to err less on wide ones."""
    share = change.after.n / (change.after.n + change.before.n)
    if share <= 0.5:
        return 0.0
    margin = np.linspace(0.01, 6, 300)
    own, other = (
        np.exp(-((margin - side * NormalDist().inv_cdf(share)) ** 2) / 2) for side in (1, -1)
    )
    right = 1 / (1 + np.exp(-np.outer(np.geomspace(0.05, 200, 200), margin)))  # By acuity.
    on_own, on_other = right @ own / own.sum(), right @ other / other.sum()
    seen = share * change.after.value + (1 - share) * change.before.value
    return float(np.interp(seen, share * on_own + (1 - share) * on_other, on_own - on_other))


def shared_rows(before: Board, after: Board) -> tuple[Board, Board]:
    """The comparisons on both boards, row for row. Their codes must mean the same."""
    rows, _ = group(
        *(
            np.concatenate([getattr(board, column) for board in (before, after)])
            for column in ("model", "opponent", "item")
        )
    )
    in_before, in_after = np.split(np.bincount(rows)[rows] == 2, [len(before)])
    return before.take(in_before), after.take(in_after)


def raw_changes(before: Board, after: Board) -> dict[str, Change]:
    """Win rates in percent, or scores, on boards that match row for row."""
    entrant, clusters = before.entrant, before.cluster
    samples = (
        Sample(before.preference, clusters),
        Sample(after.preference, clusters),
        Sample(after.preference - before.preference, clusters, SIGNED),
    )
    first, second, gap = (sample.estimate_by(entrant) for sample in samples)
    low, high = units = before.units
    return {
        before.names[code]: Change(
            first[index].onto(units), second[index].onto(units), gap[index].scaled(high - low)
        )
        for index, code in enumerate(before.entrants)
    }


def lc_changes(
    board: Board, before: Fit, after: Fit, raw: Mapping[str, Change], same_slope: bool
) -> dict[str, Change]:
    """LC figures, from fits to boards that match `board` row for row."""
    changes = {}
    for index, code in enumerate(board.entrants):
        rows = np.stack([before.influence[index], after.influence[index]])
        if not same_slope:  # Each fit's slope has an error of its own.
            shared, own = np.split(rows, [rows.shape[1] - before.slope_columns], axis=1)
            rows = np.hstack([shared, np.diag(np.linalg.norm(own, axis=1))])
        paired = correlations(rows)[0, 1]
        first, second = (fit.rates[index].onto(board.units) for fit in (before, after))
        gap = difference(second, first, min(float(paired), 0.99))
        # Correcting for length cannot make a difference surer than the raw one is.
        plain = raw[board.names[code]].difference
        low = min(gap.low, gap.value - (plain.value - plain.low))
        high = max(gap.high, gap.value + (plain.high - plain.value))
        changes[board.names[code]] = Change(first, second, Estimate(gap.value, low, high, gap.n))
    return changes


def wins_by_score(board: Board, baseline: str) -> dict[str, Estimate]:
    """Win rates in percent on a board of scores: the higher one wins, and equal ones tie."""
    rows = board.model == board.names.index(baseline)
    margin = (
        board.preference
        - mean_by(board.item[rows], board.preference[rows], len(board.items))[board.item]
    )
    met = ~np.isnan(margin) & ~rows
    won = Sample((np.sign(margin.round(9)) + 1) / 2, board.cluster).where(met)
    return {
        board.names[c]: rate.scaled(100) for c, rate in won.estimate_by(board.model[met]).items()
    }
