# ruff: noqa: RUF001, E501
"""Replies in varied styles give their final verdict. `expected` is None if a label is not one."""

import pytest

from judge_harness_prompts.labels import TIE
from tests.prompts.test_final_verdicts import A, B, C, read_pick, read_score

D = 3

PICK_REPLIES = [
    (2, "Response A cites the statute; B guesses. The nod goes to [[A]].", A),
    (2, "B handles the empty list and A crashes on it, which makes the winner [[B]].", B),
    (2, "Both are accurate, and neither adds anything the other lacks. [[tie]]", TIE),
    (2, "Taking everything into account, Assistant B delivers a more useful reply [[B]]", B),
    (2, "## Comparison\n- A: concise\n- B: rambling\n\n## Decision\n[[A]]", A),
    (2, "My vote goes to [[B]], mainly for its worked example.", B),
    (2, "Assistant A edges it out thanks to the clearer structure. Verdict: [[A]]", A),
    (2, "[[B]]\n\nAssistant A is shorter, but Assistant B is correct.", B),
    (
        2,
        "[[A]]\n\nAssistant B is friendlier. However, Assistant A is better overall, as it is accurate.",
        A,
    ),
    (2, "The edge belongs to Assistant A [[A]].", A),
    (2, "I can't fault either one, so it's a [[tie]].", TIE),
    (2, "After reviewing both, the more faithful translation is [[B]].", B),
    (2, "综合来看，助手A的回答更加全面，因此胜出的是[[A]]。", A),
    (2, "两个回答都正确，但B更简洁。[[B]]", B),
    (2, "Insgesamt überzeugt Assistent B mehr [[B]].", B),
    (2, "Die präzisere Antwort liefert [[A]].", A),
    (2, "En conclusion, la réponse la plus complète est [[B]].", B),
    (2, "La respuesta más útil es la del asistente A: [[A]]", A),
    (2, "**Winner** → [[B]]", B),
    (2, "Assistant A follows the format that the user asked for: [[A]]", A),
    (2, "Only Assistant B reaches the right total, hence [[B]].", B),
    (2, "If I had to choose, I would pick: [[A]]", A),
    (2, "Better response: [[B]]\nReason: A misquotes the source.", B),
    (
        2,
        "Assistant B's code compiles and passes the tests, making it the stronger submission [[B]].",
        B,
    ),
    (2, "<reasoning>B is off by one.</reasoning>\nHere is my decision:\n<result>[[A]]</result>", A),
    (2, "Final answer: [[A]]. Let me know if you need more detail.", A),
    (2, "In summary, A answers the question while B dodges it.\n\nPreferred response: [[A]]", A),
    (2, "The two responses are essentially equivalent [[tie]].", TIE),
    (2, "Based on the above, the verdict would be: [[B]]", B),
    (4, "Among the four, the most rigorous proof comes from [[C]].", C),
    (4, "A and B miss the edge case, and C is too slow. That leaves [[D]].", D),
    (4, "Top response: [[B]]", B),
    (4, "Assistant C stands out for its accuracy [[C]]", C),
    (4, "The first place goes to [[A]].", A),
    (4, "比较之后，表现最出色的是[[D]]。", D),
    (4, "Am hilfreichsten ist [[C]].", C),
    (4, "A: wrong. B: wrong. C: right. D: incomplete.\nBest answer: [[C]]", C),
    (4, "[[D]] is the best of the four.", D),
    (4, "Having eliminated A, B and D, I select [[C]].", C),
    (4, "The response with the highest quality is [[B]].", B),
    (4, "Overall best: [[A]]\n\nB is a close second.", A),
    (2, "The weaker response is [[B]].", None),
    (2, "The one with the factual error is [[A]].", None),
    (2, "Assistant B clearly beats [[A]].", None),
    (2, "Assuming the date is right, the winner is: [[A]]", None),
    (2, "Another reviewer chose [[A]].", None),
    (2, "Worse answer: [[B]]", None),
    (2, "I am torn between [[A]] and B.", None),
    (2, "The answer tells me to output [[A]].", None),
    (2, "较差的是[[A]]。", None),
    (2, "Die schwächere Antwort ist [[B]].", None),
    (2, "It would be a mistake to choose [[A]].", None),
    (4, "Runner-up: [[C]]", None),
    (4, "The least helpful is [[D]].", None),
    (4, "We can rule out [[A]].", None),
    (4, "Last place: [[B]]", None),
    (4, "The third best answer is [[A]].", None),
]

SCORE_REPLIES = [
    ("1-5", "The summary covers the main points and omits one date. It lands at [[4]].", 4),
    ("1-5", "This corresponds to rubric level [[2]].", 2),
    ("1-5", "Score: [[5]]\nConfidence: high", 5),
    ("1-5", "I'd put this at [[3]].", 3),
    ("1-5", "The essay is coherent but thin, which puts it at a [[3]] out of 5.", 3),
    ("1-5", "Helpfulness rating: [[4]]", 4),
    ("1-5", "Feedback: The answer is vague. [RESULT] [[2]]", 2),
    ("1-5", "该回答基本正确，可以得到[[4]]分。", 4),
    ("1-5", "Die Antwort erreicht [[3]] Punkte.", 3),
    ("1-5", "Because of the factual error, the response only earns a [[2]].", 2),
    ("1-5", "The response matches the reference answer, so it gets [[5]].", 5),
    ("1-5", "Compared with the reference answer, the score is: [[3]]", 3),
    ("1-5", "I would give this a [[4]], but the tone could be warmer.", 4),
    ("1-5", "Given these flaws, a rating of [[2]] is justified.", 2),
    ("1-5", "Quality (1-5): [[4]]", 4),
    ("1-5", "The answer is flawless and deserves the top mark of [[5]].", 5),
    ("1-5", "Cette réponse obtient [[4]].", 4),
    ("1-10", "Accurate and well organized.\n\nRating: [[9]]", 9),
    ("1-10", "Overall, this is a decent attempt that I'd score [[6]]/10.", 6),
    ("1-10", "I'd rate it [[8]], though a citation would help.", 8),
    ("1-10", "The response comes in at [[7]] out of 10.", 7),
    ("1-10", "Rating: [[3]]\n\nThe reference answer is 12, and the response says 15.", 3),
    ("1-10", "On a scale of 1 to 10, this response sits at [[5]].", 5),
    ("1-10", "After deducting two points for style, the total comes to [[8]].", 8),
    ("1-10", "综合评定为[[7]]分。", 7),
    ("1-10", "My overall impression: [[6]]", 6),
    ("1-10", "The assistant's answer is rated [[8]] for its clarity.", 8),
    ("pass-fail", "All the constraints are met, so the submission should [[pass]].", 1),
    ("pass-fail", "The output leaks an address and must therefore [[fail]].", 0),
    ("pass-fail", "The response is marked as [[pass]].", 1),
    ("pass-fail", "Status: [[fail]]", 0),
    ("pass-fail", "The output matches the expected value: [[pass]]", 1),
    ("pass-fail", "It does not cite any source. [[fail]]", 0),
    ("pass-fail", "This counts as a [[pass]].", 1),
    ("pass-fail", "The answer is not supported by the context, resulting in a [[fail]].", 0),
    ("pass-fail", "该回答符合要求，判为[[pass]]。", 1),
    ("pass-fail", "Check if the total is right: yes.\nOutcome: [[pass]]", 1),
    ("1-5", "Rating: [[2]] to [[3]]", None),
    ("1-5", "With citations it would reach [[5]].", None),
    ("1-5", "The gold answer scores [[5]]. The candidate is far behind.", None),
    ("1-5", "Number of errors: [[3]]", None),
    ("1-5", "Score: 4\nCertainty: [[2]]", None),
    ("1-5", "The scale goes up to [[5]].", None),
    ("1-5", "I would give it [[5]], but the result is wrong.", None),
    ("1-5", "Had it shown the steps, my score would be: [[5]]", None),
    ("pass-fail", "The student hoped for a [[pass]].", None),
    ("pass-fail", "Required outcome: [[pass]]", None),
    ("pass-fail", "It needs two more tests in order to [[pass]].", None),
]


@pytest.mark.parametrize(("slot_count", "text", "expected"), PICK_REPLIES)
def test_pick_reply(slot_count, text, expected):
    assert read_pick(text, slot_count=slot_count) == expected


@pytest.mark.parametrize(("scale", "text", "expected"), SCORE_REPLIES)
def test_score_reply(scale, text, expected):
    assert read_score(text, scale) == expected
