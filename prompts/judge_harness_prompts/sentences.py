"""Classifies a label by its position in its sentence: standalone, asserted or only mentioned."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Literal

from judge_harness_prompts import vocabulary as words
from judge_harness_prompts.blocks import FORMATTING_TAGS

# A partial score is a number below the maximum of its scale.
ValueKind = Literal["slot", "tie", "partial_score", "other_score"]

CONTEXT_LENGTH = 160
_MAX_HEADING_WORD_COUNT = 4

_MARKUP = re.compile(
    rf"[*_`\"#$\u201c\u201d\u201e\u300c\u300d\u00ab\u00bb\r]|</?(?:{FORMATTING_TAGS})>"
)
_TAG = re.compile(r"</?\w[^<>\n]{0,80}>")
_SPACES = re.compile(r"[ \t\u00a0\u3000]{2,}|[\t\u00a0\u3000]")
_THROUGH_LAST_SENTENCE = re.compile(
    r".*(?:[.!?\u2026]['\)]?(?: |\Z)|[\n\u3002\uff01\uff1f\u0964])", re.DOTALL
)
_FIRST_SENTENCE = re.compile(r".*?(?:[.!?](?= |$)|[\u3002\uff01\uff1f]|$)", re.MULTILINE)
_WORD = re.compile(r"[^\W\d_]+")
_HEADING_END = re.compile(r"(?:[:\uff1a=\u2192\u21d2\u2013\u2014|\]]|[-=]>| -)\W*\Z")
_THROUGH_LAST_CLAUSE = re.compile(
    rf".*(?:[,;\uff0c\u3001](?! ?{words.SUBORDINATOR})|{words.INFERENCE}|\band\b)"
)
_CLAUSE_END = re.compile(rf"[,;:(\uff0c\uff08\u2013\u2014]| - |{words.REASON}|{words.INFERENCE}")
_MEASURE = re.compile(rf" ?(?:{words.SCALE_MAXIMUM})? ?{words.UNIT}?", re.IGNORECASE)
_NEW_CLAUSE = re.compile(rf"{words.REASON}|(?:the|this|it|both|overall)\b")
_CJK_AFTER_SPACE = re.compile(rf" [{words.CJK}]")
_QUESTION_OR_RANGE = re.compile(r" ?[?\uff1f]|[.,]\d|(?:[-\u2013]| (?:or|to|oder|ou) )\[*\d")

NEGATION = re.compile(words.NEGATION)
CONDITION = re.compile(words.CONDITION)
INFERENCE = re.compile(words.INFERENCE)
PROVISIONAL = re.compile(words.PROVISIONAL)
SELECTION = re.compile(words.SELECTION)
RESULT_NOUN = re.compile(words.ANY_RESULT_NOUN)
ENGLISH_WORD = re.compile(r"\b(?:the|is|are|was|and|it|this|that|of|to|with|has|than|for|but)\b")
_KNOWN_LANGUAGE = re.compile(words.KNOWN_LANGUAGE)
# Hypothetical, unfavorable, or with the label as the object of a preposition or an infinitive.
_NEEDS_ASSERTION = re.compile(
    rf"(?<!\bi )\b(?:would|w\u00fcrde)\b(?! be $)|{words.INFERIOR}"
    r"|(?:\b(?:for|with|like|von|(?<!score )(?<!rating )(?<!mark )of|(?<!resulting )in)"
    rf"|(?<!s) to|\u4e8e|\bto (?!level|an? |{words.ANSWER_NOUN})\w+(?: it)?)(?: an?)? ?$"
)
# A slot label is also an answer's name, so its clause must name an answer or rank one.
_RANKING = re.compile(
    r"\b(?:(?:assistant|answer|response) [a-l]|more|most|mehr|plus|m\u00e1s|win"
    r"|goes to|that leaves"
    rf"|\w{{3,}}(?:est|ste[nr]?|ere))\b|[\u6700\u66f4]|{words.BETTER}|{words.ANY_RESULT_NOUN}"
)
_DEMOTION = re.compile(rf" (?:is |as )?(?:the )?{words.INFERIOR}")
_HYPOTHETICAL = re.compile(r"(?:\bwould|\bw\u00fcrde|'d)\b(?P<scoring> (?:rate|give|score)\b)?")
_OTHER_HEADING = re.compile(
    r"\W*(?:confidence|expected|required|eliminated|runner-up|last place|number of"
    r"|(?:points )?deduct\w+)(?: \w+)?\W*$"
    r"|\W*(?:the )?previous \w+'s"
    rf"|\W*(?!whether|otherwise|could|might|if (?:i ha\w+ to|i must|forced)){words.CONDITION}"
)
_IDEAL = re.compile(rf"{words.IDEAL}(?! (?:score of )?$)")
# The subject is a generic answer, as in "A good answer gets", or the statement is someone else's.
_OTHER_SUBJECT = re.compile(
    rf"^\W*(?:an?|any|every|eine?|jede|une?|una?|uma?) (?:\w+ ){{0,2}}{words.ANSWER_NOUN}"
    r"|^\W*(?:the (?:reference|gold|other)|another) "
    r"|\b(?:says|claims?|states|argues?|suggests?|(?:some|others|you|they)(?: \w+)? say)\b"
)
_EXCEPTION_END = re.compile(r"\b(?:but|aber|mais|pero) $")
_RETRACTION = re.compile(
    rf"[ :(\u2013\u2014-]*{words.NEGATION}(?: (?:this one|chosen|selected|my \w+))?\W*$"
)
_INTERRUPTED_NEGATION = re.compile(rf"{words.NEGATION},")
_CONTRAST = re.compile(r"\b(?:but|however|except|aber|mais|pero)\b|\u4f46")
_COMPARISON_END = re.compile(
    r"\b(?:than|over|below|above|under|against|(?<!comes )from|(?:short|instead) of|except"
    r"|almost|nearly|compared (?:to|with)|prefer .+ to|als|statt|gegen"
    rf"|contre|contra|que|che|dan)(?: {words.ARTICLE})? ?$"
)
_INCOMPLETE_HEADING = re.compile(rf"(?:{words.NEGATION}|\b(?:for|of|to|than|an?))\W*$")
_ASSERTION_BEFORE = re.compile(
    rf"(?:(?<!\bto )(?:{words.ANY_RESULT_NOUN}|{words.BETTER})(?:[\w' ]{{0,40}}{words.COPULA})?"
    rf"|(?:\b(?:it|this|that)|{words.ANSWER_NOUN})(?: \w+ly| therefore)?"
    r"(?:'s| is| gets| earns| deserves| receives| merits| scores| warrants| erh\u00e4lt| verdient"
    r"| bekommt| m\u00e9rite| merece| merita)(?: (?:rated|scored|graded|marked)(?: as)?)?"
    r"|\b(?:should be (?:rated|scored)(?: as)?|make (?:it|that)|it (?:has to|must) be)"
    r"|\b(?:meets|clears) the \w+ for"
    rf"|{words.BETTER} (?:{words.ANSWER_NOUN}|one|overall|than [\w ]{{1,20}})"
    r"|\b(?:tied?|equal|good|correct|accurate|complete|helpful|wrong|incorrect|passes|fails))"
    rf"(?: clearly| definitely| therefore)?(?: {words.ARTICLE})?"
    r"(?: (?:solid|clear|strong|perfect|full|(?:assistant|answer) [a-l]))? ?$"
)
_SCORE_OF = re.compile(rf"{words.ANY_RESULT_NOUN} (?:of|von|de)(?: an?)? $")
_AWARDING = re.compile(
    r"\b(?:deserv|earn|receiv|merit|warrant|result|get|giv|lead|hence|therefore|so\b|overall)"
    r"|^ ?(?:a |final )*\w+ \w+ $"
)
_ASSERTION_AFTER = re.compile(
    r" ?(?:(?:assistant|answer) [a-l] )?(?:\w+ly )?(?:(?:wins|beats)\b"
    r"|(?:is|was|seems|provide[sd]|gives|has|offers) "
    r"(?:(?:\w+ly|much|far|the|a|my|fitting|final) )*"
    rf"(?:{words.BETTER}|{words.ANY_RESULT_NOUN}"
    r"|(?:correct|right|clearer|more|most|tie|fair|appropriate)\b))"
    rf"|(?: {words.COPULA}(?: {words.ARTICLE})? | ?[{words.CJK}]{{0,4}}| ){words.BETTER}"
)
_CRITERION_AFTER = re.compile(r" ?(?:(?:for|on|in) (?:its )?)?score\b")


class Position(Enum):
    STANDALONE = auto()  # A sentence of its own, or after a heading such as "Verdict:".
    INTRODUCED = auto()  # After any other heading.
    ASSERTED = auto()  # In an affirmative sentence such as "I choose [[A]]".
    UNQUALIFIED = auto()  # Ends its clause, in a known language, with no negation or condition.
    UNRECOGNIZED = auto()  # In a sentence with no known affirmation or negation.
    REJECTED = auto()  # Negated, conditional, provisional or questioned.


@dataclass(frozen=True, slots=True)
class Context:
    """The parts of a sentence around a span, without markup."""

    before: str  # In lower case. Includes a heading that ends the previous line.
    after: str


def _remove_markup(text: str) -> str:
    text = _MARKUP.sub("", text)
    if "<" in text:
        text = _TAG.sub("\n", text)
    return _SPACES.sub(" ", text).replace("\u2019", "'")


def get_context(text: str, start: int, end: int, min_index: int = 0) -> Context:
    """Return the context of the span from `start` to `end`, ignoring text before `min_index`."""
    before = _remove_markup(text[max(start - CONTEXT_LENGTH, min_index) : start]).lower()
    if before.rstrip().endswith((":", "\uff1a")):
        before = before.rstrip()
    before = before.rstrip("([{'\uff08").removesuffix("\\boxed")
    if previous_sentences := _THROUGH_LAST_SENTENCE.match(before):
        before = before[previous_sentences.end() :]
    after = _remove_markup(text[end : end + CONTEXT_LENGTH]).lstrip(")]}\uff09")
    sentence = _FIRST_SENTENCE.match(after)
    return Context(before, sentence[0] if sentence else "")


def get_last_clause(sentence: str) -> str:
    if _INTERRUPTED_NEGATION.search(sentence):
        return sentence  # "I would not, on balance, pick"
    previous_clauses = _THROUGH_LAST_CLAUSE.match(sentence)
    return sentence[previous_clauses.end() :] if previous_clauses else sentence


def is_in_last_sentence(text: str, end: int) -> bool:
    """Whether no words follow the sentence that contains index `end`."""
    after = _remove_markup(text[end:])
    sentence = _FIRST_SENTENCE.match(after)
    return sentence is not None and _WORD.search(after, sentence.end()) is None


def has_words(text: str) -> bool:
    return _WORD.search(text) is not None


def is_heading(before: str) -> bool:
    return _HEADING_END.search(before) is not None


def has_assertion(clause: str) -> bool:
    """Whether `clause` presents the value that follows it as a verdict."""
    if SELECTION.search(clause) or _ASSERTION_BEFORE.search(clause):
        return True
    return bool(_SCORE_OF.search(clause) and _AWARDING.search(clause))


def is_comparison(clause: str) -> bool:
    return _COMPARISON_END.search(clause) is not None


def _get_continuation(after: str) -> str:
    """Return the words that continue the label's clause, in lower case."""
    measure = _MEASURE.match(after)
    remainder = after[measure.end() :].lstrip() if measure else after
    is_word = remainder[:1].isalpha() and not remainder[0].isupper()
    if not (is_word or remainder.startswith("'s")) or _NEW_CLAUSE.match(remainder):
        return ""
    return " " + _CLAUSE_END.split(remainder.lower(), maxsplit=1)[0]


@lru_cache(maxsize=1024)  # A judge repeats the same few verdict sentences.
def classify_position(context: Context, kind: ValueKind) -> Position:
    if _QUESTION_OR_RANGE.match(context.after) or _RETRACTION.match(context.after.lower()):
        return Position.REJECTED
    continuation = _get_continuation(context.after)
    if not (has_words(context.before) or continuation):
        return Position.STANDALONE
    if not (has_words(context.before) and is_heading(context.before)):
        return _classify_inline(context, continuation, kind)
    is_qualified = NEGATION.search(continuation) or CONDITION.search(continuation)
    if is_qualified and not _CJK_AFTER_SPACE.match(context.after):
        return Position.REJECTED
    return _classify_heading(context.before, is_tie=kind == "tie")


def _classify_heading(before: str, is_tie: bool) -> Position:
    heading = get_last_clause(before)
    if len(_WORD.findall(heading)) <= _MAX_HEADING_WORD_COUNT and PROVISIONAL.search(heading):
        return Position.REJECTED
    if _OTHER_HEADING.match(before) and not INFERENCE.search(before):
        return Position.REJECTED
    if _OTHER_SUBJECT.match(heading) and _HYPOTHETICAL.search(heading):
        return Position.REJECTED
    names_result = RESULT_NOUN.search(heading)
    # A negated verdict, as in "No clear winner:", is consistent with a tie.
    if not is_tie and NEGATION.search(heading):
        is_about_label = names_result or SELECTION.search(NEGATION.sub("", heading))
        if is_about_label or _INCOMPLETE_HEADING.search(heading):
            return Position.REJECTED
    return Position.STANDALONE if names_result else Position.INTRODUCED


def _classify_inline(context: Context, continuation: str, kind: ValueKind) -> Position:
    clause = get_last_clause(context.before)
    if not has_words(clause) and not continuation and context.before.rstrip().endswith(","):
        clause = get_last_clause(context.before.rstrip(" ,"))  # "Not the first one, [[A]]."
        is_qualified = NEGATION.search(clause) or CONDITION.match(clause.lstrip())
        return Position.REJECTED if is_qualified else Position.ASSERTED
    if _is_qualified(context, clause, continuation, kind):
        return Position.REJECTED
    if has_assertion(clause) or _ASSERTION_AFTER.match(context.after.lower()):
        return Position.ASSERTED
    if SELECTION.search(continuation):
        return Position.ASSERTED
    is_bare = not has_words(clause.removesuffix(" a "))
    if is_bare and (not continuation or _CRITERION_AFTER.fullmatch(continuation)):
        return Position.ASSERTED
    if continuation or _NEEDS_ASSERTION.search(clause) or _CONTRAST.search(context.after.lower()):
        return Position.UNRECOGNIZED
    if kind == "slot" and not _RANKING.search(clause):
        return Position.UNRECOGNIZED
    return Position.UNQUALIFIED if _KNOWN_LANGUAGE.search(context.before) else Position.UNRECOGNIZED


def _is_qualified(context: Context, clause: str, continuation: str, kind: ValueKind) -> bool:
    """Whether the label's clause is negated, conditional or about something else."""
    # A condition applies across commas, but not across "so" or "but".
    condition_scope = INFERENCE.split(context.before)[-1] + continuation
    if NEGATION.search(clause + continuation) or CONDITION.search(condition_scope):
        return True
    if PROVISIONAL.search(clause) or _IDEAL.search(clause) or is_comparison(clause):
        return True
    if _OTHER_SUBJECT.search(clause) or _EXCEPTION_END.search(context.before):
        return True
    if _DEMOTION.match(continuation):
        return True
    hypothetical = _HYPOTHETICAL.search(clause)
    # In "I would rate it [[7]], but ...", the contrast explains the missing points.
    if not hypothetical or (hypothetical["scoring"] and kind == "partial_score"):
        return False
    return _CONTRAST.search(context.after.lower()) is not None
