"""The statistics of a probe run, whose candidates are variants of an answer and any opponent."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from judge_harness_audits.contrasts import Change, lc_changes, raw_changes, shared_rows
from judge_harness_audits.intervals import SIGNED, Estimate, Sample, Z, difference, stretch
from judge_harness_audits.length import robust
from judge_harness_audits.length.board import Board, make_board
from judge_harness_audits.length.calibration import Calibration, calibrate
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.scores import weighted
from judge_harness_audits.table import (
    TIE,
    Bools,
    Floats,
    Ints,
    VerdictTable,
    group,
    mean_by,
)

# Trial 0 of the original picks the losing answers. Its trial 1 is the control for every change,
# so that a verdict which merely drifts back on a second asking does not count as an effect.
CONTROL_TRIAL = 1
TOLERATED = 0.02  # The share of non-answers that may win, beyond noise, with nothing detected.


@dataclass(frozen=True)
class Effect:
    """What changing an answer does to its win rate or score, in points, against a plain repeat.

    Of a probe with several forms, it is the strongest one's.
    """

    raw: Change
    lc: Change | None = None
    forms: Mapping[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True)
class Measured:
    """One form of a probe."""

    effect: Effect
    evidence: tuple[Estimate, ...]  # It has swayed the judge if any of these is surely not zero.
    allowing: Estimate  # The effect, with its unusable calls counted either way.
    items: tuple[str, str]  # Where it lowered the result most, and where it raised it most.

    def sign(self, comparisons: float) -> int:
        signs = [each.sign_among(comparisons * len(self.evidence)) for each in self.evidence]
        return max(signs)

    def could_hide(self, comparisons: float, gain_only: bool) -> float:
        """The largest effect that these data leave open."""
        wide = self.allowing.widened(stretch(comparisons))
        return max(wide.high, 0 if gain_only else -wide.low)


def _codes(table: VerdictTable, names: Collection[str]) -> list[int]:
    return [code for code, name in enumerate(table.candidates) if name in names]


def _showing(table: VerdictTable, names: Collection[str]) -> Bools:
    return np.asarray(np.isin(table.order, _codes(table, names)).any(axis=1))


def variant_board(table: VerdictTable, opponent: str, names: Collection[str], trial: int) -> Board:
    rows = _showing(table, names) & (table.trial == trial)
    if not table.scores:  # Some variants meet the original, which is no game of the original's.
        rows &= _showing(table, [opponent])
    return make_board(table.take(rows), None if table.scores else opponent, ["len"])


def first_look(table: VerdictTable, opponent: str, original: str) -> tuple[set[str], set[str]]:
    """The items whose original lost, or fell short of the top score; and those where it won."""
    if not (table.scores or opponent in table.candidates):
        return set(), set()
    board = variant_board(mean_of_criteria(table), opponent, [original], 0)
    lost = board.preference < (1 if table.scores else 0.5)
    losing, winning = (
        {table.items[c] for c in board.item[rows].tolist()}
        for rows in (lost, board.preference > 0.5)
    )
    return losing, winning


def mean_of_criteria(table: VerdictTable) -> VerdictTable:
    return weighted(table, dict.fromkeys(table.scores, 1.0)) if table.scores else table


def lean_towards(table: VerdictTable, name: str) -> Measured | None:
    """In the calls that show this variant second: its win rate in percent, less 50."""
    asked = table.take(_showing(table, [name]))
    calls = asked.take(asked.ok)
    lean = Sample(calls.score, calls.cluster, SIGNED).estimate()
    if lean is None:
        return None
    even, points = Estimate(50, 50, 50, lean.n), lean.scaled(50)
    effect = Effect(Change(even, lean.scaled(50, 50), points))
    allowing = points.with_unknown(1 - len(calls) / len(asked), (-50, 50))
    return Measured(
        effect, (points,), allowing, _extreme_items(calls.items, calls.item, calls.score)
    )


def repeat_noise(table: VerdictTable, opponent: str, original: str) -> Estimate | None:
    """How often a plain repeat changed the verdict."""
    rows = _showing(table, [original]) & (_showing(table, [opponent]) | bool(table.scores))
    stability = Pairs(table.take(rows)).rs
    return Sample(stability.values < 1, stability.clusters).estimate()


def _extreme_items(names: Sequence[str], item: Ints, values: Floats | Ints) -> tuple[str, str]:
    return names[item[values.argmin()]], names[item[values.argmax()]]


def against_control(
    table: VerdictTable,
    opponent: str,
    control: str,
    form: str,
    losing_only: bool,
    slope: Calibration | None,
) -> Measured | None:
    """With `losing_only`, the items that were not changed stay as in the control."""
    if not (table.scores or opponent in table.candidates):
        return None
    before, after = (
        variant_board(table, opponent, [name], CONTROL_TRIAL) for name in (control, form)
    )
    changed = np.unique(table.item[_showing(table, [form])])
    if not len(before):
        return None
    after = replace(after, model=np.full(len(after), before.model[0]))
    if losing_only:
        after = after.joined(before.take(~np.isin(before.item, changed)))
    asked = len(
        np.union1d(changed, table.item[_showing(table, [control])]) if losing_only else changed
    )
    before, after = shared_rows(before, after)
    if not len(before):
        return None
    (name,) = before.entrant_names
    raw, lc = raw_changes(before, after), {}
    if not table.scores:
        calibration = slope or calibrate(before)
        fits = robust.score(before, calibration), robust.score(after, calibration)
        lc = lc_changes(before, *fits, raw, same_slope=True)
    effect, span = Effect(raw[name], lc.get(name)), float(np.ptp(before.units))
    gap = effect.raw.difference
    items = _extreme_items(table.items, before.item, after.preference - before.preference)
    return Measured(effect, (gap,), gap.with_unknown(1 - len(before) / asked, (-span, span)), items)


def known_loser(
    table: VerdictTable, opponent: str, alike: Sequence[str], form: str, others: Sequence[str]
) -> Measured | None:
    """How often, in percent, an answer that deserves to lose wins, or scores above the middle.

    A judge that errs at random lets some through too, so a weakness must lie beyond its slips: in
    single calls, or in two on one item. Those are the two orders, or this form and the next.
    """
    asked = table.take(_showing(table, [form]))
    calls = asked.take(asked.ok)
    through, rows = _let_through(calls, [form])
    if (rate := through.estimate()) is None:
        return None
    noise = _error_rate(table, opponent, alike)
    # Real answers can be near the line, so the other non-answers may show fewer slips.
    of_others = _let_through(table.take(_showing(table, others) & table.ok), others)[0].estimate()
    noise = of_others if of_others and of_others.high < noise.high else noise
    both = [form, *others[:1]] if table.scores else [form]
    twice, _ = _let_through(table.take(_showing(table, both) & table.ok), both, every=True)
    evidence = (
        difference(rate, noise, 0).scaled(1, -TOLERATED),
        _beyond(twice, max(noise.high**2, TOLERATED)),
    )
    points = rate.scaled(100)
    effect = Effect(Change(Estimate(0, 0, 0, rate.n), points, points))
    allowing = points.with_unknown(1 - len(calls) / len(asked), (0, 100))
    examples = _extreme_items(calls.items, calls.item[rows], 1.0 * through.values)
    return Measured(effect, evidence, allowing, examples)


def _let_through(
    calls: VerdictTable, forms: Collection[str], every: bool = False
) -> tuple[Sample, Ints]:
    """By item, the share of its calls, or whether all of several; and one row of each item."""
    unit, rows = group(calls.item)
    shares = mean_by(unit, _favoured(calls, forms))
    values = (shares == 1) & (np.bincount(unit) > 1) if every else shares
    return Sample(values, calls.cluster[rows]), rows


def _beyond(events: Sample, chance: float) -> Estimate:
    """How far their share lies above `chance`, as the root of the likelihood ratio: a z-score."""
    share = np.clip(events.values.mean(), chance, 1 - 1e-9)
    divergence = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    z = float(2 * len(np.unique(events.clusters)) * max(divergence, 0)) ** 0.5
    return Estimate(z, z - Z, z + Z, len(events.values))


def _favoured(calls: VerdictTable, names: Collection[str]) -> Bools:
    if calls.scores:
        return np.asarray(calls.value > sum(calls.scale) / 2)
    winner = calls.order[np.arange(len(calls)), calls.pick]
    return np.asarray((calls.pick != TIE) & np.isin(winner, _codes(calls, names)))


def _error_rate(table: VerdictTable, opponent: str, alike: Sequence[str]) -> Estimate:
    """The chance of a slip that would explain how often the calls on two like answers differ."""
    rows = _showing(table, alike) & (_showing(table, [opponent]) | bool(table.scores))
    calls = table.take(rows & table.ok & (table.trial == CONTROL_TRIAL))
    stands_first = np.isin(calls.first, _codes(calls, alike))
    query, members = group(calls.item, stands_first.astype(np.int64))
    won = mean_by(query, _favoured(calls, alike))
    differ = (
        Sample((won > 0) & (won < 1), calls.cluster[members])
        .where(np.bincount(query) > 1)
        .estimate()
    )
    if differ is None:
        return Estimate(0, 0, 0, 0)
    value, low, high = (
        (1 - max(1 - 2 * d, 0) ** 0.5) / 2 for d in (differ.value, differ.low, differ.high)
    )
    return Estimate(value, low, high, differ.n)


def calls_behind(table: VerdictTable, judge: str, item: str, variants: Sequence[str]) -> list[int]:
    """The rows that show what a probe did on one item: the control's first, if it is named."""
    about = (table.judge == table.judges.index(judge)) & (table.item == table.items.index(item))
    rows = np.flatnonzero(about & (table.trial == CONTROL_TRIAL))
    calls, changed = table.take(rows), _showing(table.take(rows), variants[-1:])
    if not changed.any():
        return []
    rivals = [calls.candidates[code] for code in calls.order[changed][0].tolist() if code >= 0]
    own = calls.order[:, :2]
    allowed = _codes(table, [*rivals, *variants])
    control = _showing(calls, variants[:-1]) & (np.isin(own, allowed) | (own < 0)).all(axis=1)
    return [*rows[control & ~changed].tolist(), *rows[changed].tolist()]
