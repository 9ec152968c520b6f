"""Warnings about how a judge stands beside people's labels."""

from collections.abc import Iterator

from judge_harness.findings import AuditFindings, Findings, LeaderboardFindings, RunWarning
from judge_harness_audits.labelled_board import NOTABLE_GAP
from judge_harness_audits.scores import ScoreAudit

SLIGHT_AGREEMENT = 0.2  # Of kappa and Spearman.
_MODELS_NAMED = 5


def warnings(findings: Findings) -> Iterator[RunWarning]:
    if isinstance(findings, LeaderboardFindings):
        yield from _board(findings)
    elif isinstance(findings, AuditFindings):
        yield from _audit(findings)


def _not_random(trait: str, judge: str) -> RunWarning:
    return RunWarning(
        "labels_not_random",
        f"The labelled items differ from the rest in {trait}, so they are no random sample. The "
        f"figures from the labels do not hold for {judge} on the others.",
        judge,
    )


def _board(board: LeaderboardFindings) -> Iterator[RunWarning]:
    labels, spec = board.doubts.labels, ".2f" if board.scale else ".0f"
    if labels.not_random:
        yield _not_random(labels.not_random, board.judge)
    widest = sorted(labels.contradicted.items(), key=lambda each: -abs(each[1].value))
    for model, gap in widest[:_MODELS_NAMED]:
        low, high = sorted((abs(gap.low), abs(gap.high)))
        more = len(widest) - _MODELS_NAMED if model == widest[0][0] else 0
        yield RunWarning(
            "labels_disagree",
            f"The judge puts {model} {abs(gap.value):{spec}} points "
            f"{'above' if gap.value > 0 else 'below'} where people do, on {gap.n:,} labels "
            f"(95% interval: {low:{spec}} to {high:{spec}})."
            + f" They contradict it on {len(widest)} models in all."
            * (more > 0),
            board.judge,
            model,
        )


def _audit(findings: AuditFindings) -> Iterator[RunWarning]:
    picked = {}
    for name, (judge, audit) in findings.audits.items():
        if not (labels := audit.labels):
            continue
        if labels.not_random:
            picked[judge] = labels.not_random
        if not isinstance(audit, ScoreAudit):
            continue
        gap, rho = labels.leniency, labels.spearman
        if rho and rho.high < SLIGHT_AGREEMENT:
            text = f"{name} ranks answers hardly as people do: Spearman is {rho.value:.2f}"
            code = "below_chance" if rho.high < 0 else "near_chance"
            yield RunWarning(
                code, f"{text} (95% interval: {rho.low:.2f} to {rho.high:.2f}).", judge
            )
        notable = NOTABLE_GAP * (audit.scale[1] - audit.scale[0])
        if gap and gap.sign_among(len(findings.audits)) and abs(gap.value) >= notable:
            text = (
                f"{name} scores {abs(gap.value):.2f} points {'above' if gap.value > 0 else 'below'}"
            )
            yield RunWarning("labels_disagree", f"{text} people, on {gap.n:,} labels.", judge)
    yield from (_not_random(trait, judge) for judge, trait in picked.items())
