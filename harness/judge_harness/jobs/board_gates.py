"""A board's gates, allowing for all that its intervals leave out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judge_harness.findings import BoardDoubts
from judge_harness.gates import Gate, GateResult
from judge_harness_audits.contrasts import gap_by_item
from judge_harness_audits.figures import PERCENT
from judge_harness_audits.intervals import (
    SHARE,
    Estimate,
    Sample,
    difference,
    spanning,
    usable_share,
)
from judge_harness_audits.length.board import Board
from judge_harness_audits.length.leaderboard import Standing, Standings
from judge_harness_audits.table import VerdictTable

_NOTABLE = 0.1  # Of a figure's range.


@dataclass(frozen=True)
class GatedBoard:
    table: VerdictTable
    standings: Standings
    doubts: BoardDoubts
    judge: str
    baseline: str | None  # Of win rates.
    extremes: Callable[[str], Sequence[Standing]]  # With a model's unusable calls lost, and won.
    sides: Board | None
    stretch: float | None  # Of its margins, if the run stopped early or may.

    @property
    def models(self) -> Mapping[str, Standing]:
        return self.standings.models

    @property
    def spoilt(self) -> set[str]:
        """The models whose unusable calls leave a notable part of their figure open."""
        low, high = self.table.scale_if_scored or PERCENT
        ranges = self.doubts.ranges.items()
        return {name for name, (least, most) in ranges if most - least > _NOTABLE * (high - low)}

    def check(self, gates: Sequence[Gate]) -> Iterator[GateResult]:
        """A gate that names no model holds each model but the baseline to it."""
        entrants = [name for name in self.models if name != self.baseline] or [""]
        for gate in gates:
            if gate.figure == "usable":
                usable = self._usable()
                yield gate.check(usable, usable, self.judge)
            else:
                yield from (
                    self._check(gate, name) for name in ([gate.model] if gate.model else entrants)
                )

    def _usable(self) -> Estimate | None:
        """The calls of a run that stops early are a sample of those that it would have made."""
        table = self.table
        if self.stretch is None:
            return usable_share(int(table.ok.sum()), len(table))
        share = Sample(table.ok, table.cluster).estimate()
        return share and share.widened(self.stretch).within(SHARE)

    def _check(self, gate: Gate, name: str) -> GateResult:
        names = [name, gate.rival] if gate.rival else [name]

        def gated(figure: Callable[[str, str], Estimate | None]) -> Estimate | None:
            own, *rival = (figure(each, gate.figure) for each in names)
            return self._gap(own, rival[0], names, gate.figure) if rival else own

        rate, allowing = gated(self._plain), gated(self._allowing_for_unusable)
        result = gate.check(rate, allowing, self.judge, rate.n if rate else 0, name)
        result = gate.with_absence(result, gated(self._allowing_for_absence))
        labels = self.doubts.labels
        if gate.figure == "corrected":
            return result.undecided("labels_not_random") if labels.not_random else result
        if any(each in self.doubts.in_one_slot for each in names):
            return result.undecided("one_order")
        contradicted = not labels.not_random and any(each in labels.contradicted for each in names)
        if (
            contradicted
            and result.outcome == "pass"
            and gate.outcome(gated(self._as_people_see_it)) == "fail"
        ):
            return result.undecided("labels_disagree")
        return result

    def _gap(
        self, own: Estimate | None, rival: Estimate | None, names: Sequence[str], figure: str
    ) -> Estimate | None:
        if not (own and rival):
            return None
        plain = [self._plain(name, figure) for name in names]
        assert plain[0] and plain[1]  # Nothing allows for doubt about a figure that is not there.
        # Labels fall on other items for each model, so corrected figures are not paired.
        paired = (
            0
            if figure == "corrected"
            else self.standings.correlation(names[0], names[1], figure.startswith("lc_"))
        )
        gap = difference(plain[0], plain[1], paired)
        # Two models that seldom differ have a lopsided gap, which their own intervals do not show.
        if self.sides and figure != "corrected" and (raw := gap_by_item(self.sides, *names)):
            raw = raw.widened(self.stretch or 1)
            gap = spanning(gap, raw.scaled(1, gap.value - raw.value))
        # What widens either side is no sampling error, so pairing takes nothing off it.
        low = gap.low - (plain[0].low - own.low) - (rival.high - plain[1].high)
        high = gap.high + (own.high - plain[0].high) + (plain[1].low - rival.low)
        return replace(gap, value=own.value - rival.value, low=low, high=high)

    def _plain(self, name: str, figure: str) -> Estimate | None:
        return getattr(self.models.get(name), figure, None)

    def _allowing_for_unusable(self, name: str, figure: str) -> Estimate | None:
        rate = self._plain(name, figure)
        if not (rate and name in self.doubts.ranges) or figure == "corrected":
            return rate
        return spanning(rate, *(getattr(each, figure) for each in self.extremes(name)))

    def _allowing_for_absence(self, name: str, figure: str) -> Estimate | None:
        """For the items on which the model was never judged, too."""
        rate, table = self._allowing_for_unusable(name, figure), self.table
        if not (rate and "partial_coverage" in self.models[name].flags):
            return rate
        code = table.candidates.index(name)
        shown = (table.first == code) | (table.second == code)
        share = len(np.unique(table.item[shown])) / len(np.unique(table.item))
        return rate.with_unknown(1 - share, table.scale_if_scored or PERCENT)

    def _as_people_see_it(self, name: str, figure: str) -> Estimate | None:
        """The figure, less what the labels show the judge to add to it."""
        rate, gap = self._plain(name, figure), self.doubts.labels.contradicted.get(name)
        if not (rate and gap):
            return rate
        return difference(rate, gap, 0)
