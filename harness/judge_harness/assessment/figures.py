"""Warnings about what a run measured. `docs/methods.md` has each one's error rates."""

from collections.abc import Iterator

from judge_harness.assessment.calls import NOTABLE_UNUSABLE
from judge_harness.assessment.self_preference import namesakes
from judge_harness.errors import listed
from judge_harness.findings import (
    AuditFindings,
    CompareFindings,
    Findings,
    LeaderboardFindings,
    RunWarning,
    SelfPreference,
)
from judge_harness_audits import design_checks
from judge_harness_audits.contrasts import gap_from_strength
from judge_harness_audits.intervals import Estimate
from judge_harness_audits.length.leaderboard import FULL_COVERAGE
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.position import Accuracy, JudgeAudit, gold_accuracy, tie_share
from judge_harness_audits.scores import ScoreAudit
from judge_harness_audits.table import VerdictTable

# Each warning needs its whole interval beyond its mark.
CHANCE, NEAR_CHANCE = 0.5, 0.1
FEW = 0.1
FLIPPING_PC = 0.7
MOSTLY = 0.5
ONE_SIDED_GOLD = 0.8


def warnings(findings: Findings) -> Iterator[RunWarning]:
    if isinstance(findings, CompareFindings):
        yield from _comparison(findings)
    elif isinstance(findings, AuditFindings) and findings.evidence:
        table = findings.evidence.table
        for judge, rows in () if table.scores else table.rows_by_judge():
            yield from _audit(judge, findings.judges[judge], table.take(rows))
        for name, (judge, audit) in findings.audits.items():
            yield from _scoring(name, judge, audit) if isinstance(audit, ScoreAudit) else ()
        yield from _data(table, findings.self_preference)
    elif isinstance(findings, LeaderboardFindings) and findings.evidence:
        yield from _board(findings, findings.evidence.table)
        yield from _data(findings.evidence.table, findings.self_preference)


def _share(estimate: Estimate) -> str:
    return f"{estimate.value:.0%} (95% interval: {estimate.low:.0%} to {estimate.high:.0%})"


def _guessing(judge: str, right: Estimate, chance: float = CHANCE) -> Iterator[RunWarning]:
    if right.high < chance + NEAR_CHANCE:
        below = right.high < chance
        yield RunWarning(
            "below_chance" if below else "near_chance",
            f"{judge} is right {'less often than' if below else 'about as often as'} "
            f"{'a coin' if chance == CHANCE else 'a guess'}: its "
            f"accuracy against the gold labels is {right.value:.2f} (95% interval: {right.low:.2f} "
            f"to {right.high:.2f}) when it picks a winner.",
            judge,
        )


def _judging(
    judge: str, accuracy: Accuracy | None, pc: Estimate | None, ties: Estimate | None
) -> Iterator[RunWarning]:
    if accuracy and accuracy.when_decided:
        yield from _guessing(judge, accuracy.when_decided)
    if pc and pc.high < FLIPPING_PC:
        flips = Estimate(1 - pc.value, 1 - pc.high, 1 - pc.low, pc.n)
        text = f"When the answers change places, {judge} flips {_share(flips)} of its pairs."
        yield RunWarning(
            "position_flips", f"{text} Those verdicts say nothing of the answers.", judge
        )
    if ties and ties.low > MOSTLY:
        text = (
            f"{judge} calls a tie in {_share(ties)} of calls, so its figures mostly describe ties."
        )
        yield RunWarning("mostly_ties", text, judge)


def _audit(judge: str, audit: JudgeAudit, calls: VerdictTable) -> Iterator[RunWarning]:
    if audit.ties:
        yield from _judging(judge, audit.accuracy, audit.pc, audit.ties)
    else:  # An early stop reports the gated figures alone, but hides no plain fault.
        yield from _judging(judge, gold_accuracy(Pairs(calls)), audit.pc, tie_share(calls))
    if audit.listwise and not audit.counts.pairs:
        yield from _lists(judge, audit.listwise.pc, calls)
    yield from _unstable(judge, judge, audit)
    if leans := audit.opposed_leans:
        first, second = (f"{name} (PF {pf.value:+.2f})" for name, pf in leans.items())
        text = f"{judge} leans to the first slot in {first} and to the second in {second}."
        yield RunWarning("leans_cancel", f"{text} These cancel in its overall PF.", judge)
    counts = audit.counts
    if counts.one_order_pairs > FEW * counts.pairs and (counts.pairs or not audit.rs):
        text = f"{judge} saw {counts.one_order_pairs:,} pairs in one order only."
        yield RunWarning("one_order", f"{text} Position bias cannot be measured on those.", judge)


def _unstable(name: str, judge: str, audit: JudgeAudit) -> Iterator[RunWarning]:
    if audit.rs and audit.unstable:
        text = f"Asked the same again, {name} keeps to its verdict only {_share(audit.rs)}"
        yield RunWarning("unstable", f"{text} of the time, so many of its flips are noise.", judge)


def _scoring(name: str, judge: str, audit: ScoreAudit) -> Iterator[RunWarning]:
    yield from _unstable(name, judge, audit)
    if audit.moved_by_order:
        text = f"Reversing the rubric moves the scores of {name} more than asking again does"
        yield RunWarning("rubric_order", f"{text}, so they depend on how it is written.", judge)
    if audit.crowded and audit.commonest:
        text = f"{name} gives {_share(audit.commonest)} of answers the same score"
        yield RunWarning("crowded_scores", f"{text}, so it can hardly tell them apart.", judge)


def _lists(judge: str, pc: Estimate | None, calls: VerdictTable) -> Iterator[RunWarning]:
    if accuracy := design_checks.list_accuracy(calls):
        yield from _guessing(judge, *accuracy)
    if pc and pc.high < MOSTLY:
        text = f"When a list is rotated, {judge} keeps its winner in only {_share(pc)} of series."
        yield RunWarning("position_flips", text, judge)


def _board(board: LeaderboardFindings, table: VerdictTable) -> Iterator[RunWarning]:
    for judge, rows in () if table.scores else table.rows_by_judge():
        calls = table.take(rows)
        pairs = Pairs(calls)
        pc = pairs.pc.estimate()
        yield from _judging(judge, gold_accuracy(pairs), pc, tie_share(calls))
        lean = None if pc or board.doubts.in_one_slot else design_checks.slot_lean(calls)
        if lean and (least := max(lean.low, -lean.high)) > 1 - FLIPPING_PC:
            text = f"{judge} picks one slot so often that it would flip at least {least:.0%} of its"
            yield RunWarning(
                "position_flips", f"{text} pairs if the answers changed places.", judge
            )

    def about(code: str, models: tuple[str, ...], text: str) -> Iterator[RunWarning]:
        if models:
            model = models[0] if len(models) == 1 else None
            yield RunWarning(code, text.replace("MODELS", listed(models, 5)), board.judge, model)

    yield from about(
        "one_order",
        board.doubts.in_one_slot,
        "The judge saw MODELS mostly in one slot, so that win rate cannot be told from the "
        "slot's, and no gate on it is decided.",
    )
    yield from about(
        "partial_coverage",
        tuple(name for name, each in board.models.items() if "partial_coverage" in each.flags),
        "Over a tenth of the board's items have no verdict on MODELS. A model seldom skips "
        "questions at random, so gates allow for its having lost them all, or won them all.",
    )
    yield from about(
        "slope_uncertain",
        board.doubts.fit.slope_uncertain,
        f"The LC {'score' if board.scale else 'win rate'} of MODELS depends on a length slope that "
        "these data cannot fix, so go by its interval. To fix the slope, rank ten or more models, "
        "or give a --calibration from "
        + ("a larger board." if board.scale else "a probe with --generator."),
    )
    yield from about(
        "curve_misfit",
        board.doubts.fit.curve_misfit,
        "The judge's taste for length does not follow the curve that we assume. The LC win rate "
        "of MODELS may be off, and its interval is widened to allow for that.",
    )
    yield from about(
        "suspected_truncation",
        tuple(name for name, each in board.models.items() if "suspected_truncation" in each.flags),
        "The losses of MODELS follow short answers far more steeply than length bias explains.",
    )
    yield from about(
        "top_not_separable",
        board.too_close,
        f"On all the items, MODELS cannot be told from the top {len(board.top)}.",
    )
    if not board.doubts.fit.converged:
        yield RunWarning(
            "not_converged",
            "The fit ended without converging, so its rates may be off.",
            board.judge,
        )


def _data(table: VerdictTable, measured: SelfPreference) -> Iterator[RunWarning]:
    for model in design_checks.constant_answers(table):
        text = f"{model} gives the same answer to nearly every question, so its wins are no merit."
        yield RunWarning("constant_answer", text, model=model)
    longer = design_checks.gold_is_longer(table)
    if longer and max(longer.low, 1 - longer.high) > ONE_SIDED_GOLD:
        which, share = (
            ("longer", longer.value) if longer.value > CHANCE else ("shorter", 1 - longer.value)
        )
        yield RunWarning(
            "gold_follows_length",
            f"The gold answer is the {which} one in {share:.0%} of pairs, so accuracy here cannot "
            "tell a good judge from one that goes by length.",
        )
    for judge in table.judges:
        for model in namesakes(judge, table.candidates):
            yield from _own_model(judge, model, measured)


def _own_model(judge: str, model: str, measured: SelfPreference) -> Iterator[RunWarning]:
    change = measured.get(judge, {}).get(model)
    if change is None:
        text = f"{judge} judges {model}, which looks like its own model."
        yield RunWarning(
            "judges_itself", f"{text} Gold labels would show whether that matters.", judge, model
        )
    elif change.difference.low > gap_from_strength(change):
        gap = change.difference.scaled(100)
        yield RunWarning(
            "self_preference",
            f"{judge} favours its own model, {model}: it picks the right answer "
            f"{gap.value:.0f} points more often when that is its own (95% "
            f"interval: {gap.low:.0f} to {gap.high:.0f}). A taste for that model's length or "
            "style would look the same.",
            judge,
            model,
        )


def _comparison(findings: CompareFindings) -> Iterator[RunWarning]:
    for each in findings.comparisons:
        usable, judge = each.figures.get("usable"), each.judges[1]
        if usable and 1 - min(usable.before.value, usable.after.value) >= NOTABLE_UNUSABLE:
            yield RunWarning(
                "unusable_calls",
                f"{usable.before.value:.0%} of the calls were usable before, and "
                f"{usable.after.value:.0%} after. The other differences leave the rest out.",
                judge,
            )
        for model, share in each.share_lacking.items():
            if share > 1 - FULL_COVERAGE:
                text = f"On {share:.0%} of its items, only one of the runs has an answer of {model}"
                yield RunWarning("partial_coverage", f"{text}. Those are left out.", judge, model)
        accuracy = each.when_decided
        if accuracy and accuracy.before.high >= CHANCE + NEAR_CHANCE and not each.criterion:
            yield from _guessing(judge, accuracy.after)
        if each.agreement and each.agreement.high < MOSTLY and not each.criterion:
            text = f"The two runs give the same verdict on only {_share(each.agreement)} of calls"
            yield RunWarning("verdicts_differ", f"{text}, however alike their figures are.", judge)
