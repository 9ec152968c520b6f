"""A board beside people's labels: the corrected figures, and whether the labels allow them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from judge_harness_audits.correction import Corrected, correct
from judge_harness_audits.intervals import SIGNED, Estimate, Sample, stretch, t_quantile
from judge_harness_audits.length.board import Board, make_board
from judge_harness_audits.people import People
from judge_harness_audits.table import (
    Bools,
    Floats,
    Kind,
    VerdictTable,
    group,
    mean_by,
    ratio,
    sum_by,
)
from judge_harness_audits.unusable import undecided

MOST_HELPERS = 8
NOTABLE_GAP = 0.05  # Of a figure's range, between the judge and the people.
_FEWEST = 15  # Labelled questions, and unlabelled ones, to tell the two apart by.
_TASKS_TRIED = 8  # The largest.
_ONE_RUN_IN = 50  # So seldom are random labels taken for picked ones.


@dataclass(frozen=True)
class LabelledBoard:
    models: Mapping[str, Corrected] = field(default_factory=dict)
    # For the models that the labels contradict: the judge's figure less the people's, on those.
    contradicted: Mapping[str, Estimate] = field(default_factory=dict)
    not_random: str | None = None
    only_of_several: bool = False  # There are labels, but none that a figure can be corrected by.


def _labels_of(board: Board, people: People) -> Floats:
    """For each row, as a share."""
    if board.scale:
        low, high = board.scale
        return (people.mean(board.item, board.model, board.opponent) - low) / (high - low)
    return people.mean(board.item, board.opponent, board.model)


def helpers(board: Board, others: Sequence[VerdictTable]) -> Floats:
    """Each other judge's preference on each row; the judge's own where that one has none."""
    found = []
    for table in others[:MOST_HELPERS]:
        theirs = make_board(table, board.baseline, ["len"]).ranked_sides()
        keys = (
            np.concatenate([getattr(b, n) for b in (theirs, board)])
            for n in ("item", "model", "opponent")
        )
        cells, members = group(*keys)
        given = mean_by(cells[: len(theirs)], theirs.preference, len(members))[cells[len(theirs) :]]
        found.append(np.where(np.isnan(given), board.preference, given))
    return np.array(found).reshape(len(found), len(board))


def against_labels(
    sides: Board,
    table: VerdictTable,
    others: Sequence[VerdictTable],
    people: People,
    baseline: str | None,
    measures: Sequence[str],
) -> LabelledBoard:
    """`sides` is made from `table`. The other judges' tables have the same codes."""
    labels, names = _labels_of(sides, people), sides.entrant_names
    gaps = Sample(sides.preference - labels, sides.cluster, SIGNED).where(~np.isnan(labels))
    by_model = gaps.estimate_by(sides.entrant[~np.isnan(labels)])
    contradicted = {
        names[code]: gap.scaled(float(np.ptp(sides.units)))
        for code, gap in by_model.items()
        if gap.sign_among(len(by_model)) and abs(gap.value) >= NOTABLE_GAP
    }
    sampled = people.take(~people.of_several)
    # Judges fail on the answers that lose, so the labels on unusable calls must count.
    if not table.ok.all():
        sides = make_board(undecided(table), baseline, measures).ranked_sides()
    labels, names = _labels_of(sides, sampled), sides.entrant_names
    if np.isnan(labels).all():
        return LabelledBoard({}, contradicted, only_of_several=bool(by_model))
    more = helpers(sides, others)
    predictors = np.vstack([more, sides.contrast[:1]]) if sides.measured.any() else more
    found = correct(sides.preference, predictors, labels, sides.entrant, sides.cluster)
    return LabelledBoard(
        {names[code]: each for code, each in found.items()},
        contradicted,
        how_picked(sides, table, more, ~np.isnan(labels)),
    )


def picked_in(table: VerdictTable, others: Sequence[VerdictTable], people: People) -> str | None:
    """As `how_picked`, for one judge's calls."""
    board = make_board(table, None, ["len"]).ranked_sides()
    if not len(board) or people.of_several.all():
        return None
    labelled = ~np.isnan(_labels_of(board, people.take(~people.of_several)))
    return how_picked(board, table, helpers(board, others), labelled)


def how_picked(board: Board, table: VerdictTable, others: Floats, labelled: Bools) -> str | None:
    """What sets the labelled rows apart from the rest, beyond chance, if anything does."""
    if min(len(np.unique(board.cluster[rows])) for rows in (labelled, ~labelled)) < _FEWEST:
        return None
    value = board.preference
    traits = {
        "the judge's verdict": value,
        "how sure the judge is": abs(value - 0.5),
        "how far the judge's calls differ": _wavering(board, table),
        "how far other judges differ from it": abs(others - value).sum(axis=0),
        "length": np.nan_to_num(np.log1p(board.own[0] + board.other[0])),
        "the gap in length": abs(board.contrast[0]),
    }
    task = table.by_item(table.task)[board.item]
    for code in np.argsort(-np.bincount(task))[:_TASKS_TRIED].tolist():
        traits[f"task ({table.tasks[code] or 'none'})"] = 1.0 * (task == code)
    # Labels may be spread over the models in any way, so each model is held against itself.
    chosen = labelled - board.mean(labelled)[board.entrant]
    strength = {}
    for name, trait in traits.items():
        centred = trait - board.mean(trait)[board.entrant]
        totals = sum_by(board.cluster, chosen * centred)
        share = board.mean(labelled)[board.entrant]
        expected = (share * (1 - share)) @ centred**2 * (2 if board.is_tournament else 1)
        seen = ((totals - totals.mean()) ** 2).sum()
        strength[name] = float(ratio(abs(totals.sum()), np.sqrt(max(seen, expected)).round(9), 0))
    clearest = max(strength, key=strength.__getitem__)
    tried = sum(each > 0 for each in strength.values())
    questions = np.array(len(np.unique(board.cluster[labelled])) - 1)
    needed = float(t_quantile(questions)) * stretch(tried * _ONE_RUN_IN / 20)
    return clearest if strength[clearest] > needed else None


def _wavering(board: Board, table: VerdictTable) -> Floats:
    """For each row, the spread of the judge's calls over orders and trials."""
    calls = table.take(table.ok & (table.kind != Kind.LIST))
    value = (
        calls.value
        if calls.scores
        else np.where(calls.first < calls.second, calls.value, 1 - calls.value)
    )
    sides = np.sort(np.hstack([calls.order[:, :2].T, [board.model, board.opponent]]), axis=0)
    units, members = group(np.concatenate([calls.item, board.item]), *sides)
    own = units[: len(calls)]
    spread = mean_by(own, (value - mean_by(own, value)[own]) ** 2, len(members))
    return np.asarray(np.nan_to_num(spread[units[len(calls) :]]) ** 0.5)
