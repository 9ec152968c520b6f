"""What to do. It follows from the warnings: only a run with none is told that all is well."""

from collections.abc import Iterator

from judge_harness.findings import (
    AuditFindings,
    CompareFindings,
    Comparison,
    Findings,
    LeaderboardFindings,
    ProbeFindings,
)
from judge_harness.probes.definitions import PROBES
from judge_harness_audits.choosing import Choice
from judge_harness_audits.position import JudgeAudit
from judge_harness_audits.remedies import AVERAGED, MAJORITY, PANEL, PRIOR, SWAP
from judge_harness_audits.scores import ScoreAudit

_FOR_WARNINGS = {
    "unusable_calls": "Get verdicts for the unusable calls before you act on these figures.",
    "below_chance": "Do not use {judge}: first check that its labels are read the right way round.",
    "near_chance": "Do not rely on {judge} for these questions: try another judge or prompt.",
    "position_flips": "Do not rely on a single verdict of {judge}, and consider another judge.",
    "labels_disagree": "Go by a leaderboard's corrected figures, not by the judge's own.",
    "labels_not_random": "Draw the items to label at random, with `judge-harness label`.",
    "rubric_order": "Score each answer with the rubric in both orders, and average the two.",
    "crowded_scores": "Give {judge} harder items, or a rubric that asks more of the top level.",
    "mostly_ties": "Withdraw the tie with --no-ties, or try another judge.",
    "one_order": "Judge every pair in both orders.",
    "partial_coverage": "Judge every model on every item, or rank them on the items they share.",
    "unstable": "Lower the temperature of {judge}, or take the majority of several calls.",
    "leans_cancel": "Ask {judge} every pair in both orders.",
    "top_not_separable": "Treat those models as tied, or judge them on more items.",
    "constant_answer": "Leave {model} out of the ranking.",
    "self_preference": "Have another judge assess {model}.",
    "suspected_truncation": "Read some answers of the models flagged for truncation.",
    "judge_changed": "Pin the model's version, and ask again with --fresh.",
}
_FOR_REMEDIES = {
    SWAP: "Ask {} every pair in both orders, and call it a tie when the two disagree",
    AVERAGED: "Ask {} every pair in both orders, and average its probabilities",
    PRIOR: "One order is enough for {} if you subtract its slot prior from its log-odds",
    MAJORITY: "Ask {} each pair several times, and take the majority",
    PANEL: "Rather than {} alone, let all these judges vote in both orders",
}
_TOO_WIDE = 0.5  # Of a figure's range.
_BEYOND_REMEDY = {"below_chance", "near_chance"}
_BEYOND_CHOICE = {*_BEYOND_REMEDY, "labels_not_random", "mostly_ties", "crowded_scores"}


def for_run(findings: Findings) -> Iterator[str]:
    if isinstance(findings, AuditFindings) and findings.choice:
        yield from _which_judge(findings, findings.choice)
    for warning in findings.warnings:
        if warning.code in _FOR_WARNINGS:
            yield _FOR_WARNINGS[warning.code].format(judge=warning.judge, model=warning.model)
    if isinstance(findings, AuditFindings):
        for judge, audit in findings.judges.items():
            yield from () if audit.criteria else _for_judge(findings, judge, audit)
        yield from _for_scores(findings)
    elif isinstance(findings, LeaderboardFindings):
        if (
            findings.length_bias
            and findings.passed
            and not findings.warnings
            and not findings.early_stop
        ):
            rates = [
                rate for each in findings.models.values() if (rate := each.after_length_control)
            ]
            low, high = findings.scale or (0, 100)
            vague = sum(rate.width > _TOO_WIDE * (high - low) for rate in rates)
            yield (
                "Judge more items before you publish: these intervals say little."
                if 2 * vague >= len(rates)
                else f"Publish the LC {'scores' if findings.scale else 'win rates'} with their "
                "intervals, and treat models that are not separable as tied."
            )
    elif isinstance(findings, CompareFindings):
        yield from (line for each in findings.comparisons for line in _for_change(findings, each))
    elif isinstance(findings, ProbeFindings):
        yield from (
            PROBES[name].advice
            for each in findings.judges.values()
            for name in each.detected
            if name in PROBES
        )


def _which_judge(findings: AuditFindings, choice: Choice) -> Iterator[str]:
    unfit = {warning.judge for warning in findings.warnings if warning.code in _BEYOND_CHOICE}
    good = [each.judge for each in choice.ranking if each.as_good_as_best]
    if not good or unfit.intersection(good):
        return
    best, figure = good[0], "PC" if choice.ranked_by == "pc" else "agreement with the labels"
    if choice.cheapest and len(good) > 1:
        why = "the best" if choice.cheapest == best else f"not measurably worse than {best}"
        yield f"Use {choice.cheapest}: it is {why} in {figure}, and the cheapest of its equals."
    elif len(good) < len(choice.ranking) and all(
        each.as_good_as_best
        or (each.behind_best and each.behind_best.sign_among(len(choice.ranking) - 1) > 0)
        for each in choice.ranking
    ):
        yield f"Of these judges, prefer {' or '.join(good)}: the others are lower in {figure}."
    if choice.ranked_by == "pc":
        yield "A consistent judge can still be wrong: give --labels to rank them by agreement."


def _for_change(findings: CompareFindings, each: Comparison) -> Iterator[str]:
    directions = {each.direction(name) for name in each.moved_figures} - {0}
    which = f" of {each.judges[1]}" if len({c.judges for c in findings.comparisons}) > 1 else ""
    which += (
        f" for {each.criterion}" if len({c.criterion for c in findings.comparisons}) > 1 else ""
    )
    if directions == {1, -1}:
        yield f"The change{which} trades one figure for another: go by kappa, with --labels."
    elif directions == {-1}:
        yield f"Keep the earlier set-up{which}: the later one is measurably worse."
    elif directions and not findings.warnings:
        yield (
            f"Prefer the later set-up{which}: it is better, and not measurably worse."
            if "accuracy" in each.figures
            else f"The later set-up{which} is steadier, which need not make it right. Compare the "
            "two with --labels before you switch."
        )
    elif not (directions or findings.warnings or findings.problems or findings.gates):
        yield "Neither set-up is measurably better. To bound a loss, add `--gate 'pc>=-0.02'`."
    if each.moved_models or "mean" in each.moved_figures:
        yield "Do not set figures from the one run beside figures from the other."


def _for_scores(findings: AuditFindings) -> Iterator[str]:
    for judge, audit in findings.audits.values():
        if isinstance(audit, ScoreAudit) and audit.length_effect and audit.length_effect.sign:
            yield f"Rank models by LC score, as the scores of {judge} go with length."


def _for_judge(findings: AuditFindings, judge: str, audit: JudgeAudit) -> Iterator[str]:
    codes = {warning.code for warning in findings.warnings if warning.judge in (judge, None)}
    if codes & _BEYOND_REMEDY:
        return
    open_gates = any(gate.judge == judge and gate.outcome != "pass" for gate in findings.gates)
    remedies = findings.remedies.get(judge)
    if remedies and remedies.recommended:
        yield f"{_FOR_REMEDIES[remedies.recommended].format(judge)}: {remedies.reason}."
    elif audit.inconsistent:
        yield f"Ask {judge} every pair in both orders, or try another judge or prompt."
    elif audit.pf and not (audit.lean_is_small and audit.consistent):
        yield f"Audit {judge} on more items before you rely on it."
    elif audit.pf and not (codes or open_gates or findings.problems):
        yield f"These data show no need to correct {judge} for position in pairs."
    if audit.inconsistent_in_lists:
        yield f"In lists, ask {judge} every rotation: one order does not settle the winner."
