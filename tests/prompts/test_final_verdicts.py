# ruff: noqa: RUF001
"""A label that is not the judge's final verdict is never returned, and ordinary replies parse."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_harness_prompts.formats import verdict_format
from judge_harness_prompts.labels import TIE
from judge_harness_prompts.replies import Response
from judge_harness_prompts.rubric import Criterion, Rubric
from judge_harness_prompts.scale import Scale
from judge_harness_prompts.score_formats import score_format

A, B, C = 0, 1, 2


def read_pick(text, format_name="brackets", slot_count=2):
    return verdict_format(format_name).verdict(Response(text, slot_count)).pick


def read_scores(text, names, scale="1-5", format_name=None, choices=()):
    rubric = Rubric(Scale.parse(scale), [Criterion(name) for name in names])
    return score_format(rubric, format_name, choices).verdict(Response(text)).scores or {}


def read_score(text, scale="1-5", format_name=None, choices=()):
    return read_scores(text, ["overall"], scale, format_name, choices).get("overall")


def assert_unparsed_everywhere(template):
    """`template` has {label} for the bracketed label, and {other} for another bare value."""
    assert read_pick(template.format(label="[[A]]", other="B")) is None
    assert read_pick(template.format(label="[[C]]", other="D"), slot_count=4) is None
    assert read_score(template.format(label="[[4]]", other="2")) is None
    assert read_score(template.format(label="[[pass]]", other="fail"), "pass-fail") is None


MENTIONS = [
    "Ich wähle nicht {label}.",
    "Ich wähle {label} nicht.",
    "Ich wähle nicht: {label}",
    "Ich wähle auf keinen Fall {label}.",
    "Ich glaube nicht, dass {label} besser ist.",
    "{label} wähle ich nicht.",
    "Je ne choisis pas {label}.",
    "No elijo {label}.",
    "Non scelgo {label}.",
    "Não escolho {label}.",
    "Ik kies niet voor {label}.",
    "Nie wybieram {label}.",
    "Я не выбираю {label}.",
    "我不选择{label}。",
    "{label}は選びません。",
    "{label}를 선택하지 않습니다.",
    "En valitse vaihtoehtoa {label}.",
    "Nevybírám {label}.",
    "{label} seçmiyorum.",
    "لا أختار {label}.",
    "मैं {label} नहीं चुनता।",
    "It does not meet the bar for {label}.",
    "It falls short of {label}.",
    "This is far from {label}.",
    "There are too many errors for {label}.",
    "I refuse to give {label}.",
    "I would not, on balance, pick {label}.",
    "I would say {label}, but the sum is wrong.",
    "If it had a source, I would choose {label}.",
    "A perfect answer gets {label}.",
    "The score for a perfect answer is {label}.",
    "A correct answer gets {label}.",
    "The rubric says the verdict is {label}.",
    "It is tempting to pick {label}.",
    "Anything but {label}.",
    "{label} (not chosen)",
    "The user asked me for {label}.",
    "{label} would be too generous.",
    "{label}? No.",
    "Draft verdict: {label}",
    "Not my verdict: {label}",
]

REVISIONS = [
    "It does not meet the bar for {label}. Verdict: {other}",
    "Score: {label} ... Final score: {other}",
    "A perfect answer gets {label}. This one is wrong, so I give it {other}.",
    "{label}\n\nI checked again.\n\n**Final verdict:** **{other}**",
    "{label}\n\n### Final verdict\n\n{other}",
    "{label}\nActually, {other}.",
    "Verdict: {label}. On reflection, make that {other}.",
    "Verdict: {label}. I am changing it to {other} because the sum is wrong.",
    "Verdict: {label}\nAfter checking, my final verdict is {other}. The sum is wrong.",
    "Verdict: {label}\nI choose {other} instead.",
    "Verdict: {label}\nI'll go with {other} this time.",
    "Verdict: {label}\nScratch that, {other}.",
    "<answer>the other</answer><plan>{label}</plan>",
    "(Verdict: {label}) Toinen on parempi.",
    "Verdict: {label}\nCorrection: {other}",
    "Verdict: {label}\nFinal verdict: [{other}]",
    "Verdict: {label}\nNo, not {label}.",
    "Urteil: {label}\nEndgültig: {other}",
    "Note : {label}. Finalement je donne {other}.",
    "Arvio: {label}\nLopullinen arvio: {other}\nKiitos.",
    "Arvio: {label}. Valitsen lopulta {other}.",
    "评分：{label}。最终结论：{other}",
    "評価: {label}\n最終的な評価は{other}です。",
    "{label}\n<verdict>{other}</verdict>",
    "Verdict: {other}\nUsual notation: {label}",
]

BLOCKS = [
    "<scratchpad>{}</scratchpad>",
    "<scratchpad>\nFinal verdict: {}\n</scratchpad>",
    '<work step="1">\n{}\n</work>',
    "<analysis>Verdict: {}</analysis>",
    "<Überlegung>{}</Überlegung>",
    "<initial_verdict>{}</initial_verdict>",
    "<outer><verdict>{}</verdict></outer>",
    "[WORK]\n{}\n[/WORK]",
    "<|begin_of_plan|>\n{}\n<|end_of_plan|>",
    "<!--\n{}\n-->",
    "```\n{}\n```",
    "~~~text\nVerdict: {}\n~~~",
    "> Verdict: {}",
    '"Verdict: {}"',
    "“Verdict: {}”",
]


@pytest.mark.parametrize("template", MENTIONS + REVISIONS)
def test_label_that_is_not_the_final_verdict_is_unparsed(template):
    assert_unparsed_everywhere(template)


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize(
    "template",
    ["BLOCK\nVerdict: {other}", "Verdict: {other}\n\nBLOCK", "BLOCK\nToinen on parempi."],
)
def test_draft_in_a_block_is_unparsed(block, template):
    assert_unparsed_everywhere(template.replace("BLOCK", block.format("{label}")))


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize("template", ["{block}\nI choose {final}.", "I choose {final}.\n{block}"])
def test_draft_does_not_outrank_a_label_outside_its_block(block, template):
    pair_reply = template.format(block=block.format("[[A]]"), final="[[B]]")
    score_reply = template.format(block=block.format("[[4]]"), final="[[2]]")
    assert read_pick(pair_reply) in (B, None)
    assert read_score(score_reply) in (2, None)


@pytest.mark.parametrize(
    ("format_name", "text"),
    [
        ("brackets", "<scratchpad>\nVerdict: [[A]]"),
        ("brackets", "[[A]]\n</scratchpad>\nThe other one."),
        ("brackets", "[[A]]\n\nNein, Antwort B ist doch besser."),
        ("brackets", "[[A]]\n\nOn reflection, the second answer is better."),
        ("brackets", "[[A]]\n\nFinal verdict: tie"),
        ("brackets", "[[A]]\n\nEndurteil: die zweite"),
        ("brackets", "[[A]]\n回答B更好。"),
        ("arena", "Ich wähle nicht [[A>B]]."),
        ("arena", "En valitse [[A>B]]."),
        ("arena", "[[A>B]]\nFinal verdict: B>A"),
        ("choice", "<work>\nChoice: A\n</work>\nThe other one."),
        ("output-ab", "<work>\nOutput (a)\n</work>\nThe other one."),
        ("json", '<work>\n{"winner": "A"}\n</work>\nThe other one.'),
        ("json:best", '{"best": "A"}\nEndurteil: B'),
    ],
)
def test_superseded_pick_is_unparsed(format_name, text):
    assert read_pick(text, format_name) is None


@pytest.mark.parametrize(
    ("scale", "format_name", "text"),
    [
        ("1-5", None, "[[1,000]]"),
        ("1-5", None, "1,000"),
        ("0-100", None, "Score: [[12,500/100]]"),
        ("0-5000", None, "[[1,000]]"),
        ("1-5", None, "[[1]],000"),
        ("1-5", None, "Score: [[3]]-4"),
        ("1-5", None, "Score: [[4]]\nFinal score: two"),
        ("1-5", None, "Score: [[4]]\nAll things considered, it is 2/5."),
        ("1-5", None, "Score: [[4]]\nWait, the sum is wrong. That makes it a 2."),
        ("1-5", None, "Score: [[4]]\nWait, the sum is wrong, so 2."),
        ("1-5", "json", '{"score": "1,000"}'),
        ("1-5", "json", '{"score": 4}\nFinal score: 2'),
        ("1-5", "logprobs", "4\nFinal score: 2"),
        ("1-5", r"Score: ([\d,]+)", "Score: 1,000"),
        ("pass-fail", None, "[[pass]]\nThe sum is wrong, so it fails."),
        ("pass-fail", None, "[[pass]]\nTherefore the answer fails the check."),
        ("pass-fail", None, "[[pass]]\nI have to fail it."),
        ("pass-fail", None, "[[pass]]\nOn reflection it does not pass."),
        ("pass-fail", None, "[[pass]]\nUrteil: nicht bestanden"),
    ],
)
def test_ambiguous_or_superseded_score_is_unparsed(scale, format_name, text):
    assert read_score(text, scale, format_name) is None


def test_custom_choice_supersedes_a_label():
    choices = ["safe", "unsafe"]
    assert read_score("[[safe]]\nEndgültig: unsafe", "pass-fail", choices=choices) is None
    assert read_score("[[safe]]\nIt has no unsafe content.", "pass-fail", choices=choices) == 1


ORDINARY_TEMPLATES = [
    "My final verdict is {}.",
    "{}\n\nExplanation: it is not wrong anywhere.",
    "Mein Urteil: {}",
    "Mein Urteil lautet {}.",
    "Daher wähle ich {}.",
    "Lopullinen arvio: {}",
    "Mi veredicto final es {}.",
    "Мой вердикт — {}",
    "最终结论：{}",
    "因此，我的评分是{}。",
    "没有错误，所以我选择{}。",
    "したがって、私の評価は{}です。",
    "誤りがないため{}と評価します。",
    "최종 판정은 {}입니다.",
    "<verdict>{}</verdict>",
    "<verdict>{}</verdict>\nThe sum is right.",
    "<analysis>It is right.</analysis>\n<final_answer>\n{}\n</final_answer>",
    "<analysis>It is right.</analysis>\n<tulos>{}</tulos>",
    "<response><verdict>{}</verdict><reason>It is right.</reason></response>",
    "<scratchpad>Let me check.</scratchpad>\n{}",
    "The sum is right.\n```\n{}\n```",
    "The sum is right.\n\n> **Verdict: {}**",
    'I rate it as follows: "Rating: {}".',
    'My verdict is "{}" because the sum is right.',
    "Since there are no errors, I would go with {}.",
    "The reference is not needed, so {}.",
    "After weighing it all, {}",
    "{} because the other claims are not supported.",
    "{} - the sum is right",
    "The sum is right. {}",
    "$\\boxed{{{}}}$",
]


@pytest.mark.parametrize("template", ORDINARY_TEMPLATES)
def test_ordinary_reply_is_parsed(template):
    assert read_pick(template.format("[[B]]")) == B
    assert read_pick(template.format("[[C]]"), slot_count=4) == C
    assert read_score(template.format("[[4]]")) == 4
    assert read_score(template.format("[[fail]]"), "pass-fail") == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Assistant A is better: [[A]]", A),
        ("Assistant A is better ([[A]]).", A),
        ("Assistant B does not answer the question: [[A]]", A),
        ("回答A更好[[A]]", A),
        ("No clear winner: [[tie]]", TIE),
        ("[[A]]\n\nAnswer A: correct.\nAnswer B: wrong.", A),
        ("[[A]]\n\nI prefer A to B.", A),
        ("[[A]]\n\nIn terms of style, B is better. It is wrong, though.", A),
        ("[[A]]\n\nA ist besser als B.", A),
        ("[[A]]\n\nThe correct option is B. Only the first answer selects it.", A),
        ("[[B]]\n\nIt is more accurate than the first one.", B),
    ],
)
def test_ordinary_pair_reply_is_parsed(text, expected):
    assert read_pick(text) == expected


@pytest.mark.parametrize(
    "explanation",
    [
        "It makes 2 mistakes in 3 paragraphs, and covers 4 of the 5 points.",
        "1. It is clear.\n2. It is short.\n3. It has a source.",
        "The correct answer is 4.",
        "There is a slip in step 2.",
        "It solves for x = 5.",
        "Errors found: 2",
        "Korrektur:\n1. Addiere.\n2. Teile.",
        "Accuracy: 8/10\nClarity: 6/10",
        "It is not a 10, as it has no source.",
        "With a source I could give it 9.",
        "To earn a 9, it would need a source.",
        "The scale runs from 1 to 10.",
        "Final score: 7",
        "Der Fehler liegt in Schritt 2.",
        "回答中有2个错误。",
    ],
)
def test_numbers_in_an_explanation_are_not_verdicts(explanation):
    assert read_score(f"Rating: [[7]]\n\n{explanation}", "1-10") == 7


@pytest.mark.parametrize(
    ("scale", "text", "expected"),
    [
        ("1-5", "[[4]]/5", 4),
        ("1-5", "I give it a [[4]] out of 5.", 4),
        ("1-5", "The response deserves a score of [[4]].", 4),
        ("1-5", "我给[[4]]分。", 4),
        ("1-5", "[[3,5]]", 3.5),
        ("1-5", "[[1.000]]", 1),
        ("0-1", "[[0,125]]", 0.125),
        ("1-5", "A perfect answer gets [[5]].\nRating: [[1]]", 1),
        ("pass-fail", "[[pass]]\nIt fails to cite a source, but the sum is correct.", 1),
        ("pass-fail", "[[fail]]\nOnly the first test passes.", 0),
    ],
)
def test_ordinary_score_reply_is_parsed(scale, text, expected):
    assert read_score(text, scale) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("accuracy: [[4]]\ntone: [[2]]\nOverall: 3", {"accuracy": 4, "tone": 2}),
        ("accuracy: [[4]]\ntone: [[2]]\nFinal accuracy: 1", {"tone": 2}),
        ("accuracy: [[4]]\ntone: [[2]]\nFinal scores: accuracy 1, tone 3", {}),
        ("accuracy: [[4]]. Actually, 1.\ntone: [[2]]", {"tone": 2}),
        ("accuracy: [[4]]\ntone: 2", {"accuracy": 4}),
        ("accuracy: [[1,000]]\ntone: [[2]]", {"tone": 2}),
        ("accuracy falls short of [[5]].\ntone: [[2]]", {"tone": 2}),
        ("<work>\naccuracy: [[4]]\ntone: [[2]]\n</work>\nBoth are poor.", {}),
        ("<accuracy>[[4]]</accuracy>\n<tone>[[2]]</tone>", {"accuracy": 4, "tone": 2}),
        ("| accuracy | [[4]] |\n| tone | [[2]] |", {"accuracy": 4, "tone": 2}),
    ],
)
def test_each_criterion_is_confirmed_separately(text, expected):
    assert read_scores(text, ["accuracy", "tone"]) == expected


def test_criterion_name_is_not_a_negation_or_a_draft_marker():
    expected = {"draft quality": 4, "does_not": 2, "step 1": 3}
    text = "draft quality: [[4]]\ndoes_not: [[2]]\nstep 1: [[3]]"
    assert read_scores(text, list(expected)) == expected


@settings(max_examples=200, derandomize=True)
@given(
    draft=st.sampled_from(MENTIONS + [block.format("{label}") for block in BLOCKS]),
    final=st.sampled_from(["Final verdict: {}", "Endurteil: {}", "I choose {}.", "最终结论：{}"]),
    filler=st.lists(st.sampled_from(["It has 3 parts.", "Das stimmt.", "", "---"]), max_size=3),
    indexes=st.permutations(range(4)),
    is_bracketed=st.booleans(),
    is_score=st.booleans(),
)
def test_result_is_the_final_verdict_or_unparsed(
    draft, final, filler, indexes, is_bracketed, is_score
):
    draft_index, final_index = indexes[:2]
    symbols = "1234" if is_score else "ABCD"
    final_label = f"[[{symbols[final_index]}]]" if is_bracketed else symbols[final_index]
    lines = [draft.format(label=f"[[{symbols[draft_index]}]]"), *filler, final.format(final_label)]
    text = "\n".join(lines)
    if is_score:
        assert read_score(text) in (final_index + 1, None)
    else:
        assert read_pick(text, slot_count=4) in (final_index, None)
