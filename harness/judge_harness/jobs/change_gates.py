"""Gates on what changed between two runs: after less before."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from judge_harness.errors import InputError, find_name, shown
from judge_harness.findings import Comparison
from judge_harness.gates import Gate, GateResult, parse_gate
from judge_harness_audits.contrasts import Change, change_in_size
from judge_harness_audits.figures import audit_figures, board_figures
from judge_harness_audits.table import Bounds


def check_changes(
    rules: Sequence[str], comparisons: Sequence[Comparison], scale: Bounds | None
) -> Iterator[GateResult]:
    figures = {**board_figures(scale), **audit_figures(scale)}
    spans = {name: each.bounds[1] - each.bounds[0] for name, each in figures.items()}
    changes = {
        n: replace(each, bounds=(-spans[n], spans[n]))
        for n, each in figures.items()
        if n not in ("corrected", "length_effect")
    }
    for rule in rules:
        gate = parse_gate(rule, changes, of_changes=True)
        if gate.rival:
            raise InputError(f"the gate {shown(rule)} names two models: give it to a leaderboard")
        for each in comparisons:
            for model, change in _gated(gate, each, figures[gate.figure].of_a_model).items():
                yield replace(_check(gate, each, change, model), criterion=each.criterion)


def _gated(gate: Gate, each: Comparison, of_a_model: bool) -> Mapping[str | None, Change | None]:
    if not of_a_model:
        return {None: each.figures.get(gate.figure)}
    rates = each.lc_win_rates if gate.figure.startswith("lc_") else each.win_rates
    names = (
        [find_name(gate.model, each.win_rates, "model in a gate:")]
        if gate.model
        else each.win_rates
    )
    return {name: rates.get(name) for name in names} if names else {None: None}


def _check(gate: Gate, each: Comparison, change: Change | None, model: str | None) -> GateResult:
    plain, judge = replace(gate, absolute=False), each.judges[1]
    if change is None:
        return plain.check(None, None, judge, model=model)
    found = change_in_size(change) if gate.absolute else change.difference
    # What is unusable in either run could have changed by as much as there is, either way.
    lost = 0.0 if gate.figure == "usable" else each.share_unusable
    allowing = found.with_unknown(lost, gate.bounds)
    result = plain.check(found, allowing, judge, each.shared_items, model)
    wider = allowing.with_unknown(each.share_lacking.get(model or "", 0), gate.bounds)
    return plain.with_absence(result, wider)
