"""Gates: rules that pass or fail only when the whole interval lies on one side."""

import math
import operator
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from judge_harness.errors import InputError, shown, suggestion
from judge_harness_audits.figures import PERCENT, Figure
from judge_harness_audits.intervals import Estimate, observations_to_settle
from judge_harness_audits.table import Bounds

Outcome = Literal["pass", "fail", "inconclusive"]

_RULE = re.compile(r"\s*([\w.]+)\s*(?:\[(.+)\])?\s*(>=|<=|>|<)\s*([-+]?\d*[.,]?\d+)\s*(%?)\s*")
_BETWEEN_MODELS = re.compile(
    r"\s*(\w+)\s*\[(.+)\]\s*(>=|<=|>|<)\s*(\w+)\s*\[(.+)\]\s*"
    r"(?:([-+])\s*(\d*[.,]?\d+)\s*(%?))?\s*"
)
_AT_THE_THRESHOLD = 0.002  # Of a figure's range. Nearer than this, no run could settle a gate.
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class GateResult:
    judge: str
    rule: str
    outcome: Outcome
    estimate: Estimate | None
    model: str | None = None
    # How many more would settle it in 4 runs of 5, if the value held. For RS, repeated pairs.
    more_items: int | None = None
    # Why it is inconclusive, where more items would not help: the code of a warning.
    cause: str | None = None
    criterion: str | None = None
    probe: str | None = None

    def undecided(self, cause: str) -> GateResult:
        return replace(self, outcome="inconclusive", more_items=None, cause=cause)


@dataclass(frozen=True)
class Gate:
    rule: str
    figure: str  # Without any "abs_".
    bounds: Bounds
    absolute: bool
    model: str | None
    comparison: str
    threshold: float
    rival: str | None = None  # With one, the figure is the model's less this one's.

    @property
    def landmarks(self) -> tuple[float, ...]:
        return (-self.threshold, self.threshold) if self.absolute else (self.threshold,)

    def _folded(self, estimate: Estimate) -> Estimate:
        return estimate.folded() if self.absolute else estimate

    def outcome(self, estimate: Estimate | None) -> Outcome:
        if estimate is None:
            return "inconclusive"
        folded, holds = self._folded(estimate), _COMPARISONS[self.comparison]
        ends = {holds(folded.low, self.threshold), holds(folded.high, self.threshold)}
        return "inconclusive" if len(ends) > 1 else "pass" if True in ends else "fail"

    def check(
        self,
        estimate: Estimate | None,
        allowing: Estimate | None,
        judge: str,
        items: int = 0,
        model: str | None = None,
    ) -> GateResult:
        """`estimate` rests on the usable calls, and `allowing` allows for the others too."""
        outcome = self.outcome(allowing)
        result = GateResult(judge, self.rule, outcome, allowing and self._folded(allowing), model)
        if outcome != "inconclusive" or estimate is None or allowing is None:
            return result
        # What the unusable calls add to the interval does not shrink with more items.
        floor = replace(
            estimate,
            low=estimate.value - (estimate.low - allowing.low),
            high=estimate.value + (allowing.high - estimate.high),
        )
        hopeless = floor.low < floor.high and self.outcome(floor) == "inconclusive"
        if hopeless or self.outcome(estimate) != "inconclusive":
            return replace(result, cause="unusable_calls")
        return replace(result, more_items=self._more_items(estimate, floor, items))

    def with_absence(self, result: GateResult, wider: Estimate | None) -> GateResult:
        """`wider` also allows for the items on which a model was never judged."""
        result = replace(result, estimate=wider)
        holds = self.outcome(wider) == result.outcome
        return result if holds else result.undecided("partial_coverage")

    def _more_items(self, estimate: Estimate, floor: Estimate, items: int) -> int | None:
        threshold = (
            math.copysign(self.threshold, estimate.value) if self.absolute else self.threshold
        )
        threshold -= (floor.high if threshold > estimate.value else floor.low) - estimate.value
        if abs(threshold - estimate.value) < _AT_THE_THRESHOLD * self.bounds[1]:
            return None
        needed = observations_to_settle(estimate, threshold, self.bounds)
        more = max(items * (needed / estimate.n - 1), 1)
        step = 10 ** max(int(math.log10(more)) - 1, 0)  # Two digits are all that it is good for.
        return int(math.ceil(more / step) * step)


def is_settled(outcomes: Collection[Outcome]) -> bool:
    """Whether the exit status is known: one failed gate is enough."""
    return "fail" in outcomes or set(outcomes) == {"pass"}


def _gateable(figures: Mapping[str, Figure]) -> dict[str, Figure]:
    """A signed figure such as listwise_pf can also be gated as listwise_abs_pf."""
    signed = {name: f for name, f in figures.items() if f.bounds[0] == -f.bounds[1]}
    return {**figures, **{re.sub(r"^(listwise_)?", r"\1abs_", n): f for n, f in signed.items()}}


def parse_gate(rule: str, figures: Mapping[str, Figure], of_changes: bool = False) -> Gate:
    if between := _BETWEEN_MODELS.fullmatch(rule):
        return _between_models(rule, between, figures)
    found = _RULE.fullmatch(rule)
    if not found:
        name, figure = next(iter(figures.items()))
        example = f"{name}[{'PROBE' if name == 'effect' else 'MODEL'}]>={sum(figure.bounds) / 2:g}"
        example = "pc>=0.8" if "pc" in figures else example
        raise InputError(
            f"the gate {shown(rule)} is not a rule like '{example}'. In a shell, put it in quotes"
        )
    name, model, comparison, number, percent = found.groups()
    name, known = name.lower().replace(".", "_"), _gateable(figures)
    name = name.replace("abs_listwise_", "listwise_abs_")
    if name not in known:
        raise InputError(
            f"the gate {shown(rule)} names an unknown figure. {suggestion(name, known)}"
        )
    figure, absolute = known[name], name not in figures
    low, high = 0 if absolute and not of_changes else min(figure.bounds[0], 0), figure.bounds[1]
    threshold = float(number.replace(",", ".")) * (high / 100 if percent else 1)
    if not low <= threshold <= high:
        raise InputError(
            f"the gate {shown(rule)} is out of range: {name} runs from {low:g} to {high:g}"
        )
    _check_unit(rule, threshold, figure, figures, percent)
    if model and not figure.of_a_model:
        raise InputError(f"the gate {shown(rule)} names a model, but {name} belongs to the judge")
    return Gate(rule, figure.name, figure.bounds, absolute, model, comparison, threshold)


def _check_unit(
    rule: str, threshold: float, figure: Figure, figures: Mapping[str, Figure], percent: str
) -> None:
    if figure.bounds == PERCENT and "score" not in figures and 0 < threshold < 1 and not percent:
        raise InputError(
            f"the gate {shown(rule)} is ambiguous: win rates are in percent, so write "
            f"{100 * threshold:g} or {threshold:g}%"
        )


def _between_models(rule: str, found: re.Match[str], figures: Mapping[str, Figure]) -> Gate:
    name, model, comparison, other_name, rival, sign, margin, percent = found.groups()
    known = {each: figure for each, figure in figures.items() if figure.of_a_model}
    if name.lower() not in known or name.lower() != other_name.lower():
        raise InputError(
            f"the gate {shown(rule)} must set one figure of a leaderboard against the same one of "
            f"another model. {suggestion(name, known) if known else ''}".strip()
        )
    if model.strip().casefold() == rival.strip().casefold():
        raise InputError(f"the gate {shown(rule)} sets a model against itself")
    low, high = known[name.lower()].bounds
    threshold = float(f"{sign}{margin}".replace(",", ".")) if margin else 0.0
    threshold *= (high - low) / 100 if percent else 1
    if abs(threshold) >= high - low:
        raise InputError(f"the gate {shown(rule)} is out of range: {name} spans {high - low:g}")
    _check_unit(rule, abs(threshold), known[name.lower()], figures, percent)
    return Gate(
        rule, name.lower(), (low - high, high - low), False, model, comparison, threshold, rival
    )
