"""Anytime-valid intervals, so that an audit may stop as soon as its gates are settled.

A betting confidence sequence (Waudby-Smith and Ramdas, arXiv 2010.09686) runs over questions in
seeded random order. Pairs of one question say much the same, so only a few of each are drawn;
weights keep the figure the same as the one that the whole run would measure.
"""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from judge_harness_audits.figures import AuditFigure, Grouping, audit_figures
from judge_harness_audits.intervals import Estimate, Sample, spanning
from judge_harness_audits.table import (
    Bounds,
    Floats,
    Ints,
    Kind,
    VerdictTable,
    group,
    ratio,
    split_rows,
    sum_by,
)

RICH = np.log(40)  # Wealth that a fair bet reaches with chance 2.5%, on each of two sides.
BOLDEST = 0.75  # The largest part of its wealth that one bet may lose.
GRID = 400

_TURNS_A_STEP = 25  # After so many questions, one more pair is drawn from each.


class ConfidenceSequence:
    """An interval for a ratio of totals that holds, with 95%, at every look at once."""

    def __init__(self, bounds: Bounds, landmarks: Iterable[float] = ()) -> None:
        self._floor, self._span = bounds[0], bounds[1] - bounds[0]
        near = [(mark - self._floor) / self._span + e for mark in landmarks for e in (-1e-6, 1e-6)]
        grid = np.unique(np.concatenate([np.linspace(0, 1, GRID + 1), near]))
        self._means = grid[(grid > 0) & (grid < 1)]
        self._sum = 0.5 - self._means  # One imagined observation steadies the first bets.
        self._squares = 0.25 + self._sum**2
        self._wealth = np.zeros((2, len(self._means)))
        self._rejected = np.zeros((2, len(self._means)), dtype=bool)
        self._total = self._weight = 0.0
        self._observations = 0

    def observe(self, mean: float, weight: float, observations: int) -> None:
        """Add one cluster: the mean of its observations, and its weight from 0 to 1."""
        payoff = weight * ((mean - self._floor) / self._span - self._means)
        bet = self._sum / self._squares  # aGRAPA, from earlier clusters only.
        self._wealth[0] += np.log1p(np.clip(bet, 0, BOLDEST / self._means) * payoff)
        self._wealth[1] += np.log1p(np.clip(bet, -BOLDEST / (1 - self._means), 0) * payoff)
        self._rejected |= self._wealth >= RICH
        self._sum += payoff
        self._squares += payoff**2
        self._total += weight * mean
        self._weight += weight
        self._observations += observations

    def estimate(self) -> Estimate | None:
        if not self._observations:
            return None
        too_low = np.logical_and.accumulate(self._rejected[0])
        too_high = np.logical_and.accumulate(self._rejected[1, ::-1])[::-1]
        low = self._floor + self._span * float(self._means[too_low].max(initial=0))
        high = self._floor + self._span * float(self._means[too_high].min(initial=1))
        value = self._total / self._weight
        return Estimate(value, min(low, value), max(high, value), self._observations)


class _Followed:
    """A figure's value on the usable calls, in an interval that allows for the unusable ones."""

    def __init__(self, bounds: Bounds, landmarks: Iterable[float]) -> None:
        self._lowest = self._highest = ConfidenceSequence(bounds, landmarks)
        self._total = self._weight = 0.0
        self._observations = 0

    def observe(
        self,
        usable: tuple[float, int],
        lowest: tuple[float, int],
        highest: tuple[float, int],
        weight: float,
    ) -> None:
        """Each is one cluster's mean, and its number of observations."""
        mean, size = usable
        self._total += mean * size * weight
        self._weight += size * weight
        self._observations += size
        if lowest != highest and self._lowest is self._highest:  # Until now they were the same.
            self._highest = deepcopy(self._lowest)
        for sequence, (mean, size) in {self._lowest: lowest, self._highest: highest}.items():
            if size:
                sequence.observe(mean, size * weight, size)

    def estimate(self) -> Estimate | None:
        if not self._observations:
            return None
        value = self._total / self._weight
        ends = (sequence.estimate() for sequence in {self._lowest, self._highest})
        return spanning(Estimate(value, value, value, self._observations), *ends)


@dataclass(frozen=True)
class _Draw:
    """The calls drawn from one protocol, by the turn at which their cluster comes up."""

    rows: list[Ints]
    weight: Floats  # Of each observation in that turn.


class Monitor:
    """Says which of one judge's calls to make at each turn, and follows the figures."""

    def __init__(
        self,
        table: VerdictTable,
        landmarks: Mapping[str, Iterable[float]],
        seed: int,
        scale: Bounds | None = None,
    ) -> None:
        """Only the table's design is read here; its verdicts may still be pending."""
        random = np.random.default_rng(seed)
        self._order = random.permutation(np.unique(table.cluster))
        self.turns = len(self._order)
        self._turn = np.zeros(len(table.clusters), dtype=np.int64)
        self._turn[self._order] = np.arange(self.turns)
        figures = {n: f for n, f in audit_figures(scale).items() if isinstance(f, AuditFigure)}
        protocols = sorted({figures[name].protocol for name in landmarks})
        self._draws = {protocol: self._draw(table, protocol, random) for protocol in protocols}
        self._followed = {
            figure: _Followed(figure.bounds, landmarks.get(name, ()))
            for name, figure in figures.items()
            if figure.protocol in protocols
        }

    def _draw(self, table: VerdictTable, protocol: str, random: np.random.Generator) -> _Draw:
        kinds = (
            (Kind.LIST,) if protocol == "listwise" else (Kind.PAIR, Kind.UPWARDS, Kind.DOWNWARDS)
        )
        rows = np.flatnonzero(np.isin(table.kind, kinds))
        lineup = np.sort(table.order[rows], axis=1).T
        unit, members = group(table.item[rows], *lineup)
        first_trial = np.full(len(members), np.iinfo(np.int64).max)
        np.minimum.at(first_trial, unit, table.trial[rows])
        later = table.trial[rows] > first_trial[unit]
        eligible = sum_by(unit, later) > 0 if protocol == "repeat" else np.ones(len(members), bool)

        units = np.flatnonzero(eligible)
        turn = self._turn[table.cluster[rows[members[units]]]]
        shuffled = np.lexsort((random.random(len(units)), turn))
        units, turn = units[shuffled], turn[shuffled]
        sizes = np.bincount(turn, minlength=self.turns)
        # A figure that takes long to settle lies near its gate, so later turns draw more.
        drawn = np.minimum(sizes, 1 + np.arange(self.turns) // _TURNS_A_STEP)
        place = np.arange(len(units)) - (np.cumsum(sizes) - sizes)[turn]
        keep = np.isin(unit, units[place < drawn[turn]]) & (~later | (protocol == "repeat"))
        rows = rows[keep]
        by_turn = split_rows(self._turn[table.cluster[rows]], self.turns)
        observations = drawn * (2 if protocol == "repeat" else 1)
        weight = ratio(sizes, observations * sizes.max(initial=0), 0)
        return _Draw([rows[chosen] for chosen in by_turn], weight)

    def rows(self, turns: range) -> Ints:
        drawn = [draw.rows[turn] for draw in self._draws.values() for turn in turns]
        return np.unique(np.concatenate([np.empty(0, dtype=np.int64), *drawn]))

    def clusters(self, turns: int) -> Ints:
        """Those of the first so many turns."""
        return self._order[:turns]

    def follow(self, wave: VerdictTable, turns: range) -> Iterator[int]:
        """Take in `turns` one at a time, yielding each. `wave` holds `rows(turns)`, answered."""
        rows, tallies = self.rows(turns), {}
        groupings = {
            protocol: Grouping(
                wave.take(np.searchsorted(rows, np.concatenate([draw.rows[t] for t in turns])))
            )
            for protocol, draw in self._draws.items()
        }
        for figure in self._followed:
            calls = groupings[figure.protocol]
            plain = figure.sample(calls)
            samples = (plain, *(figure.extremes(calls) if figure.extremes else (plain, plain)))
            tallies[figure] = [self._by_turn(sample, turns) for sample in samples]
        for index, turn in enumerate(turns):
            for figure, (usable, lowest, highest) in tallies.items():
                weight = float(self._draws[figure.protocol].weight[turn])
                self._followed[figure].observe(usable[index], lowest[index], highest[index], weight)
            yield turn

    def _by_turn(self, sample: Sample, turns: range) -> list[tuple[float, int]]:
        step = self._turn[sample.clusters] - turns.start
        sizes = np.bincount(step, minlength=len(turns))
        means = ratio(sum_by(step, sample.values, len(turns)), sizes, 0)
        return list(zip(means.tolist(), sizes.tolist(), strict=True))

    def estimates(self) -> dict[str, Estimate | None]:
        return {figure.name: each.estimate() for figure, each in self._followed.items()}
