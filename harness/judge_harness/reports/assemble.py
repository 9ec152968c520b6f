"""Makes the page for any result, and adds what all have in common: gates, calls, cost, set-up."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from judge_harness.findings import (
    AuditFindings,
    CompareFindings,
    Findings,
    LeaderboardFindings,
    ProbeFindings,
    Spend,
)
from judge_harness.gates import GateResult
from judge_harness.reports.audit_page import audit_page
from judge_harness.reports.compare_page import compare_page
from judge_harness.reports.leaderboard_page import leaderboard_page
from judge_harness.reports.page import (
    Alert,
    Column,
    Listing,
    Page,
    Section,
    Table,
    counted,
    setting_text,
    show,
)
from judge_harness.reports.probe_page import probe_page
from judge_harness_prompts.rubric import OVERALL

_GATES_NAMED = 5
_CAUSES = {
    "unusable_calls": "that range allows for the unusable calls, which could decide it",
    "partial_coverage": "that range allows for the items that the model lacks",
    "one_order": "one order cannot decide it",
    "labels_disagree": "the judge's figure passes, but by the labels it would fail",
    "labels_not_random": "labels that were not drawn at random cannot decide it",
}


def page_for(result: Findings) -> Page:
    if result.dry_run:
        listings = [
            Listing(f"The first request to {judge}", _request_text(body))
            for judge, body in result.first_requests.items()
        ]
        return Page(
            "Dry run", list(_dry_run(result, result.dry_run)), listings=listings, notes=result.notes
        )
    match result:
        case AuditFindings():
            page = audit_page(result)
        case LeaderboardFindings():
            page = leaderboard_page(result)
        case ProbeFindings():
            page = probe_page(result)
        case _:
            assert isinstance(result, CompareFindings)
            page = compare_page(result)
    if not result.calls.ok:  # Empty tables would only bury the reason.
        page = replace(page, summary=(), legend=())
    gates = [_gates(result)] if result.gates else []
    footer = list(_footer(result))
    return replace(
        page,
        summary=[*page.summary, *gates],
        alerts=list(alerts(result)),
        advice=result.advice,
        decision=_decision(result),
        passed=result.passed,
        notes=[*page.notes, *result.notes, *_signed_gates(result)],
        footer=footer,
        sections=lambda: [
            Section(
                "Gates",
                "A gate passes or fails only when its whole interval is on one side.",
                gates,
            ),
            *page.sections(),
            Section("How it was run", " ".join(footer), [_setup(result)]),
        ],
    )


def _decision(result: Findings) -> str:
    if result.problems:
        return "The run is incomplete."
    total = len(result.gates)
    for outcome, words in (
        ("fail", "Failed"),
        ("inconclusive", "Inconclusive"),
        ("pass", "Passed"),
    ):
        if count := sum(gate.outcome == outcome for gate in result.gates):
            return f"{words}: {count:,} of {counted(total, 'gate')}."
    return ""


def alerts(result: Findings) -> Iterator[Alert]:
    for outcome, label in (("fail", "Gate failed"), ("inconclusive", "Gate inconclusive")):
        gates = [gate for gate in result.gates if gate.outcome == outcome]
        for gate in gates[:_GATES_NAMED]:
            yield Alert(label, f"{gate.rule} for {gate_subject(gate)}: {gate_detail(gate)}")
        if len(gates) > _GATES_NAMED:
            yield Alert(label, f"{len(gates) - _GATES_NAMED:,} more, in the table of gates")
    yield from (Alert("Incomplete", problem) for problem in result.problems)
    yield from (Alert(f"Warning ({each.code})", each.text) for each in result.warnings)


def _dollars(spend: Spend) -> str:
    if spend.usd is None:
        return "price unknown"
    return f"${spend.usd:,.2f}" if spend.usd >= 0.1 or not spend.usd else f"${spend.usd:.2g}"


def _dry_run(result: Findings, estimate: Spend) -> Iterator[str]:
    calls = result.calls
    yield (
        f"Dry run: {counted(calls.planned, 'call')} planned, {calls.cached:,} cached, "
        f"{estimate.requests:,} to send. Nothing was sent."
    )
    yield (
        f"About {estimate.input_tokens:,} input and {estimate.output_tokens:,} "
        f"output tokens; {_dollars(estimate)}"
        + (" (give it with --price IN,OUT)." if estimate.usd is None else ".")
    )
    yield (
        "Reply lengths are a guess, and a reasoning model can use many "
        "times more. --max-cost sets a hard cap."
    )


def _request_text(body: Mapping[str, Any]) -> str:
    """Each message as it stands, under its role, and then the rest."""
    texts = [(name, body[name]) for name in ("system", "prompt") if isinstance(body.get(name), str)]
    texts += [(each["role"], each["content"]) for each in body.get("messages", ())]
    rest = {name: body[name] for name in body if name not in ("system", "prompt", "messages")}
    if rest:
        texts.append(("settings" if texts else "arguments", setting_text(rest)))
    return "\n".join(f"--- {name} ---\n{text}" for name, text in texts)


def gate_subject(gate: GateResult) -> str:
    named = gate.criterion and gate.criterion != OVERALL
    part = gate.probe or (named and gate.criterion)
    return (gate.model or gate.judge) + (f" on {part}" if part else "")


def gate_detail(gate: GateResult) -> str:
    value = show(gate.estimate, ".1f" if "win_rate" in gate.rule.lower() else ".3f")
    if gate.outcome != "inconclusive" or gate.estimate is None:
        return value
    if gate.cause:
        return f"{value}; {_CAUSES[gate.cause]}"
    if gate.more_items is None:
        return f"{value}; too near the threshold for more items to settle"
    if gate.rule.strip().lower().startswith("rs"):
        more = counted(gate.more_items, "more repeated pair")
        return f"{value}; about {more} (--repeat-sample) would likely settle it"
    by_labels = re.match(
        r"\s*(?:abs_)?(?:accuracy|kappa|spearman|leniency|corrected)", gate.rule.lower()
    )
    more = counted(gate.more_items, "more label" if by_labels else "more item")
    return f"{value}; about {more} would likely settle it"


def _signed_gates(result: Findings) -> Iterator[str]:
    signed = {gate.rule for gate in result.gates if gate.rule.strip().lower().startswith("pf")}
    if len(signed) == 1:
        yield f"PF is signed, so {signed.pop()} bounds one lean only. abs_pf bounds both."


def _gates(result: Findings) -> Table:
    columns = (
        Column("outcome", "Gate"),
        Column("rule", "Rule"),
        Column("subject", "For"),
        Column("measured", "Measured"),
    )
    return Table(
        "gates",
        "",
        columns,
        [(g.outcome.upper(), g.rule, gate_subject(g), gate_detail(g)) for g in result.gates],
    )


def _footer(result: Findings) -> Iterator[str]:
    calls, spent, setup = result.calls, result.spent, result.setup
    lost = [
        f"{count:,} {status}"
        for status in ("unparsed", "truncated", "refused", "failed")
        if (count := getattr(calls, status))
    ]
    unused = f"; {calls.planned:,} planned" if calls.planned != calls.used else ""
    yield (
        f"Calls: {calls.ok:,}/{calls.used:,} usable{''.join(f', {each}' for each in lost)}{unused}."
    )
    if "record" in setup:
        yield f"Recorded in {setup['record']}."
    if "replay" in setup:
        yield f"Replayed {calls.cached:,} from {setup['replay']}; none sent."
    elif calls.sent or calls.cached:
        yield f"{calls.cached:,} cached, {calls.sent:,} new." + (
            f" Cache: {setup['cache']}" if "cache" in setup else ""
        )
    if "replay" not in setup:
        yield (
            f"Spent: {counted(spent.requests, 'request')}, {spent.input_tokens:,} input and "
            f"{spent.output_tokens:,} output tokens, {_dollars(spent)}."
            if spent.requests
            else "Spent: nothing."
        )
    if spent.broken_off:
        yield f"{counted(spent.broken_off, 'request')} broke off, and may be billed too."


def _setup(result: Findings) -> Table:
    settings = [("", key, value) for key, value in result.setup.items() if key != "judges"]
    settings += [
        (judge, *pair)
        for judge, own in result.setup.get("judges", {}).items()
        for pair in own.items()
    ]
    rows = [
        (
            judge,
            key,
            setting_text(value),
        )
        for judge, key, value in settings
        if value not in (None, [], {}, ())
    ]
    return Table(
        "setup",
        "",
        (Column("judge", "Judge"), Column("setting", "Setting"), Column("value", "Value")),
        rows,
        folded=True,
    )
