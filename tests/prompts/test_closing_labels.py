# ruff: noqa: RUF001
"""A label in the last sentence needs no affirmation. A mentioned label is unparsed."""

import pytest

from judge_harness_prompts.labels import TIE
from tests.prompts.test_final_verdicts import A, B, C, read_pick, read_score


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Of the four, Assistant C supplies the most thorough proof [[C]]", C),
        ("Assistant A writes a more readable summary [[A]].", A),
        ("The win goes to Assistant [[A]].", A),
        ("这些回答里，最清楚的是[[B]]。", B),
        ("Die klarste Antwort liefert [[B]].", B),
        ("The two summaries end up level [[tie]].", TIE),
        ("<reason>B is off by one.</reason>\n\nMy answer:\n<output>[[A]]</output>", A),
        ("Both are equally good [[tie]].\n\nEach cites a source.", TIE),
        ("If I had to choose: [[B]]", B),
        ("Otherwise identical, verdict: [[tie]]", TIE),
        ("[[A]]\n\nB is better than C.", A),
        ("[[A]]\n\nA is correct. B is correct. A is shorter.", A),
        ("[[tie]]\n\nOverall, A is correct and B is correct.", TIE),
    ],
)
def test_plain_pick_is_parsed(text, expected):
    assert read_pick(text, slot_count=4) == expected


@pytest.mark.parametrize(
    ("scale", "text", "expected"),
    [
        ("1-5", "By the rubric, the essay falls under level [[2]].", 2),
        ("1-5", "That brings the score to [[3]].", 3),
        ("1-5", "Could be more detailed: [[3]]", 3),
        ("1-10", "I would rate the summary [[6]] out of 10, but it could be shorter.", 6),
        ("1-10", "I'd give it an [[8]], but the ending is abrupt.", 8),
        ("pass-fail", "This submission should [[fail]].", 0),
        ("pass-fail", "Whether the sum is right: [[pass]]", 1),
        ("pass-fail", "Works as expected: [[pass]]", 1),
    ],
)
def test_plain_score_is_parsed(scale, text, expected):
    assert read_score(text, scale) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Verdict: [[A]]\n\nOn reflection, Answer B is better than Answer A.",
        "Verdict: [[A]]\n\nB is better than A.",
        "Verdict: [[A]]\n\nUltimately, Assistant B gives the better response.",
        "Verdict: [[A]]\n\nHowever, Answer B is better overall, as it compiles.",
        "[[A]]\n\nOn second thought, B is right and A is wrong.",
        "If only tone mattered, the winner would be: [[A]]",
        "Eliminated: [[B]]",
        "Second best: [[B]]",
        "The second best is [[B]].",
        "I prefer the shorter answer to [[A]].",
        "I score [[A]] lower.",
        "The previous grader's final verdict: [[A]]. I disagree.",
        "The invented quotation appears in [[A]].",
        "The most verbose and least accurate is [[A]].",
        "Avoid the answer [[A]].",
        "这个回答优于[[A]]。",
    ],
)
def test_mentioned_or_superseded_pick_is_unparsed(text):
    assert read_pick(text, slot_count=4) is None


@pytest.mark.parametrize(
    ("scale", "text"),
    [
        ("1-5", "Rating: [[2]] or [[3]]"),
        ("1-5", "An ideal answer would get: [[5]]"),
        ("1-5", "Score: 3\nConfidence score: [[4]]"),
        ("1-5", "Points deducted: [[1]]. Four remain."),
        ("1-5", "The reference answer earns [[5]]. This one is far behind."),
        ("1-5", "It lacks the depth of a [[5]]."),
        ("1-5", "I would give it [[5]], but the sum is wrong."),
        ("1-5", "The introduction reaches level [[4]]. The rest is poor."),
        ("1-5", "Tämä vastaus ei ansaitse arvosanaa [[4]]."),
        ("1-5", "Die Antwort erreicht, falls das stimmt, [[4]] Punkte."),
        ("pass-fail", "Expected: [[pass]]"),
        ("pass-fail", "The response is unlikely to [[pass]]."),
    ],
)
def test_mentioned_or_ambiguous_score_is_unparsed(scale, text):
    assert read_score(text, scale) is None
