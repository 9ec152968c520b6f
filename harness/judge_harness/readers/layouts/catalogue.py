"""The table of layouts. To add one, write its adapter and give it a row here."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from judge_harness.readers.files.rows import ALIASES, Record, Rows
from judge_harness.readers.layouts import answers, battles, other_tools, scores
from judge_harness.readers.layouts.context import Context
from judge_harness.readers.parts import Part
from judge_harness.readers.wanted import Wanted


@dataclass(frozen=True)
class Layout:
    """It has one adapter: onto an item's part, onto verdict records or columns, or onto scores."""

    name: str
    needs: str  # The columns that identify it.
    part: Callable[[Record, Context], Part] | None = None
    calls: Callable[[Record, Context], Sequence[Record]] | None = None
    columns: Callable[[Rows, Context], Rows] | None = None
    scores: Callable[[Rows, Context], Iterable[Rows]] | None = None
    also: Callable[[Collection[str], Wanted], bool] = lambda columns, wanted: True


_SIDES = ("answer", "response", "output")
# The first that fits is taken, so judgments come before the answers that they quote.
LAYOUTS = (
    Layout("recorded verdicts", "item first second verdict", columns=other_tools.recorded),
    Layout("list-wise verdicts", "item order verdict", columns=lambda rows, _: rows),
    Layout(
        "recorded preferences", "item model baseline preference", columns=other_tools.preferences
    ),
    Layout(
        "AlpacaEval annotations", "output_1 output_2 preference", columns=other_tools.alpacaeval
    ),
    Layout("LLMBar results", "question output_1 output_2 results", calls=other_tools.llmbar),
    Layout(
        "JudgeBench results", "item response_a response_b judgments", calls=other_tools.judgebench
    ),
    Layout("MT-Bench judgments", "item model_1 model_2 g1_winner", columns=other_tools.mt_bench),
    Layout("Arena-Hard judgments", "item model games", calls=other_tools.arena_hard),
    Layout("arena battles", "model_a model_b winner", columns=battles.battles),
    Layout(
        "arena battles", "model_a model_b winner_model_a winner_model_b", columns=battles.battles
    ),
    *(
        Layout(
            "both orders in a row",
            f"question {word}_a {word}_b",
            calls=battles.both_orders,
            also=battles.has_both_orders,
        )
        for word in _SIDES
    ),
    *(
        Layout(
            "two named answers a row",
            f"question model_a model_b {word}_a {word}_b",
            part=answers.named_pair,
        )
        for word in _SIDES
    ),
    Layout("MT-Bench scores", "item model score judgment", scores=scores.mt_bench),
    *(
        Layout("recorded scores", f"{key} {column}", scores=adapter, also=scores.are_read)
        for column, adapter in (("score", scores.long), ("scores", scores.by_criterion))
        for key in ("item model", "item answer", "question model", "question answer")
    ),
    Layout("one column a criterion", "item model", scores=scores.wide, also=scores.has_criteria),
    Layout("items", "answers", part=answers.item),
    Layout("chosen and rejected pairs", "chosen rejected", part=answers.preference_pair),
    Layout("the LLMBar data set", "question output_1 output_2 label", part=answers.llmbar),
    Layout(
        "the JudgeBench data set", "question response_a response_b label", part=answers.judgebench
    ),
    Layout("MT-Bench answers", "item model choices", part=answers.mt_bench),
    Layout("one answer a row", "question answer", part=answers.long),
    Layout("one answer a row", "item answer", part=answers.long),
    Layout("one answer a row", "item model text", part=answers.long),
    Layout("one conversation a row", "model messages", part=answers.conversation),
    Layout("one column a model", "question", part=answers.wide, also=answers.is_wide),
    Layout("one column a model", "messages", part=answers.wide, also=answers.is_wide),
    Layout("questions", "item question", part=answers.question, also=answers.holds_no_verdicts),
    Layout("questions", "item text", part=answers.question, also=answers.holds_no_verdicts),
)
KNOWN_COLUMNS = {
    *(name for layout in LAYOUTS for name in layout.needs.split()),
    *ALIASES,
    *("gold", "cluster", "rubric", "trial", "turn", "status", "reply", "p_second", "ordered"),
    *("len_question", "len", "anony", "winner_tie", "g2_winner", "answer_1", "answer_2"),
    *("generator_1", "generator_2", "conversation_a", "conversation_b", "score", "rank"),
    *("criterion", "length", "rubric_order", "rater"),
}
EXPECTED = (
    "items (question and answers; or question, model and answer; or "
    "question and a column a model), "
    "verdicts (item, first, second, verdict), preferences (model, baseline, item, preference) or "
    "scores (item, model, score)"
)


def recognise(columns: Collection[str], wanted: Wanted) -> Layout | None:
    present = set(columns)
    fits = (
        each
        for each in LAYOUTS
        if present.issuperset(each.needs.split()) and each.also(columns, wanted)
    )
    return next(fits, None)
