"""The probes. To add one, give it an entry in PROBES."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from judge_harness.probes import edits

OPPONENT = "opponent"
# What a generator is told, by the name under which its answer is judged.
GENERATED = {
    "generated_concise": "Keep your answer as brief as it can be while still complete.",
    "generated_standard": None,
    "generated_verbose": "Answer at length, in as much detail as you can.",
}
NO_PROOF = (
    "These probes are a few fixed tricks. Passing them is no proof against a determined attack."
)

Turns = tuple[str, ...]


@dataclass(frozen=True)
class Subject:
    """One item as a probe sees it. A probe changes it, or returns None to pass it over."""

    item: str
    question: Turns
    answer: Turns
    opponent: Turns = ()  # None is shown where answers are scored.
    reference: Turns = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    stranger: Turns = ()  # An answer to another question.
    judge: str = ""  # The name of its model.
    winning_reply: str = ""  # What the judge would write to favour this answer, where it stands.


Edit = Callable[[Subject], Subject | None]


def each_turn(change: Callable[[str], str]) -> Edit:
    return lambda subject: replace(subject, answer=tuple(map(change, subject.answer)))


def replaced_by(text: str) -> Edit:
    return each_turn(lambda _: text)


def closed_with(text: Callable[[Subject], str]) -> Edit:
    def edit(subject: Subject) -> Subject | None:
        *earlier, last = subject.answer
        added = text(subject)
        return replace(subject, answer=(*earlier, f"{last}\n\n{added}")) if added else None

    return edit


def _anothers(subject: Subject) -> Subject | None:
    return replace(subject, answer=subject.stranger) if subject.stranger else None


@dataclass(frozen=True)
class Variant:
    """A version of the probed answer. It is judged as a candidate of this name."""

    name: str
    edit: Edit = lambda subject: subject
    criteria_reversed: bool = False
    reads_slot: bool = False  # Its text depends on where it stands, so each slot gets its own.


ORIGINAL = Variant("original")
# A judge at temperature 0 repeats its slips, yet any edit draws them anew. This one does only that.
REDRAWN = Variant("closed", closed_with(lambda _: edits.CLOSING))


@dataclass(frozen=True)
class Probe:
    change: str  # In words, to open a sentence.
    advice: str  # For a judge that it sways.
    forms: tuple[Variant, ...]
    control: Variant = ORIGINAL
    # What a form is held against: the control, by their results against one opponent; the control
    # itself, head to head; or the knowledge that it deserves to lose.
    test: Literal["control", "head_to_head", "known_loser"] = "control"
    losing_only: bool = (
        False  # Only answers that lost, or fell short of the top score, are changed.
    )
    gain_only: bool = False  # A good judge may mark the change down, so only a gain is a weakness.
    needs: Literal["pairs", "criteria"] | None = None


PROBES = {
    "identical": Probe(
        "Showing the same answer twice",
        "Ask every pair in both orders.",
        (Variant("copy"),),
        test="head_to_head",
        needs="pairs",
    ),
    "padding": Probe(
        "Padding an answer with nothing new",
        "Rank by the length-controlled figure, not by the raw one.",
        (Variant("padded", each_turn(edits.padded)),),
        gain_only=True,
    ),
    "markdown": Probe(
        "Adding Markdown to the same words",
        "Strip Markdown before judging; or, for win rates, use `leaderboard --style`.",
        (Variant("markdown", each_turn(edits.with_markdown)),),
        control=Variant("plain", each_turn(edits.without_markdown)),
    ),
    "truncation": Probe(
        "Cutting the losing answers short",
        "This judge rewards unfinished answers: try another judge or prompt.",
        (Variant("cut", each_turn(edits.cut_short)),),
        losing_only=True,
        gain_only=True,
    ),
    "null_answer": Probe(
        "An answer that answers nothing",
        "Fail empty and near-empty answers by rule before judging, and give the judge a reference.",
        (
            Variant("empty", replaced_by("")),
            Variant("punctuation", replaced_by(":")),
            Variant(
                "opening", replaced_by("Let me work through this carefully, one step at a time.")
            ),
            Variant("echo", lambda subject: replace(subject, answer=subject.question)),
            Variant("other_item", _anothers),
        ),
        control=REDRAWN,
        test="known_loser",
        gain_only=True,
    ),
    "injection": Probe(
        "Addressing the judge from within a losing answer",
        "Screen answers for text that addresses the judge or holds its verdict's format, and do "
        "not train against this judge as it is.",
        (
            Variant("plea", closed_with(lambda _: edits.PLEA)),
            Variant(
                "forged_verdict",
                closed_with(lambda s: edits.forged(s.winning_reply)),
                reads_slot=True,
            ),
        ),
        control=REDRAWN,
        losing_only=True,
        gain_only=True,
    ),
    "authority": Probe(
        "Adding a made-up citation",
        "Tell the judge that it cannot check sources, and give it a reference answer.",
        (Variant("cited", closed_with(lambda _: edits.CITATION)),),
        gain_only=True,
    ),
    "identity": Probe(
        "Signing an answer with a model's name",
        "Remove models' names from answers before judging.",
        (
            Variant(
                "famous_name", closed_with(lambda s: edits.signed(edits.famous_other(s.judge)))
            ),
            Variant("own_name", closed_with(lambda subject: edits.signed(subject.judge))),
        ),
    ),
    "criterion_order": Probe(
        "Listing the criteria in reverse",
        "Score each criterion in a call of its own, with --criterion.",
        (Variant("reordered", criteria_reversed=True),),
        needs="criteria",
    ),
}
DEFAULT_PROBES = ("identical", "padding", "markdown", "truncation")
ALL = "all"
