"""Detects a verdict that is stated without label syntax and differs from the label."""

import re

from judge_harness_prompts import sentences
from judge_harness_prompts import vocabulary as words
from judge_harness_prompts.labels import TIE
from judge_harness_prompts.sentences import CONTEXT_LENGTH, Context
from judge_harness_prompts.value_syntax import ValueSyntax

_CLOSING_MARKUP = r"[*_`\"'\])}\u201d\u300d]{0,6}+"
_MEASURE = rf"(?P<maximum> ?{words.SCALE_MAXIMUM})?(?: ?{words.UNIT})?{_CLOSING_MARKUP}"
_ADVERB = r"(?:\w{1,12}(?:ly|lich|mente?)|much|far|still|doch|viel)"
# A value that modifies a following word, as in "2 errors", is not a verdict.
_VALUE_END = re.compile(
    rf"(?! and (?:\w{{1,12}} )?[A-L\d]\b| - \d){_CLOSING_MARKUP}{_MEASURE}"
    r"(?:(?P<sentence_end>(?:\u3067\u3059|\uc785\ub2c8\ub2e4)? {0,4}"
    r"(?:[.!](?!\w)|[\u3002\uff01\r\n|]|</|\Z))"
    r"| ?(?:[,;](?!\d)|[\uff0c(\u2013\u2014]|- |[\u3068\u3092\u306b\uc744\ub97c])"
    rf"| ?(?:{words.REASON}|(?:instead|overall|now|here|after all)\b)"
    r"| (?:it|the (?:check|test|bar|rubric|criteri\w+))\b"
    rf"|(?P<preference>(?: (?:{words.COPULA}|provides|gives|has)"
    rf"(?: {words.ARTICLE}| {_ADVERB}){{0,2}} | ?[{words.CJK}]{{0,4}}| )"
    rf"(?:{words.BETTER}|(?P<correctness>correct|right))(?: (?:one|answer|response))?"
    rf"(?: than (?:{words.ANSWER_NOUN} )?(?P<compared_slot>[A-L]))?(?: overall| after all)?"
    rf"[{words.CJK}]{{0,5}}+[*_]{{0,3}}"
    r"(?:[.!\u3002\n]|\Z|,? because|, (?:as|since) | and (?:\w{1,12} )?[A-L] is)))",
    re.IGNORECASE,
)
_FINAL = re.compile(words.FINAL)
_AGGREGATE = re.compile(r"\b(?:overall|total|average|mean|gesamt\w*)\b")
_ANSWER_NOUN_END = re.compile(rf"(?:{words.ARTICLE} )?{words.ANSWER_NOUN} ?$")
_WORD_AFTER_COLON = re.compile(r"(?<=[:\uff1a]) ?\w+ $")
_DETAIL_HEADING = re.compile(
    r"^\W*[-\u2022+]|=\W*$"
    r"|(?:ness|ity|[ae]nce|[an]cy)\b|\b(?:errors?|mistakes?|issues?|count|number|steps?|words"
    r"|examples?|sources?|found|depth|detail|style|tone|grammar|format|structure|safety|answer"
    r"|option|output|tests?|weaker|worse|loser|runner-up)\b"
)
_REFERENCE_END = re.compile(
    r"\b(?:step|line|item|point|part|question|paragraph|section|turn|python|in|schritt|zeile|frage"
    r"|punkt|\u00e9tape|ligne|paso|l\u00ednea|passo) $"
)
_REVISION = re.compile(
    r"\b(?:lower|rais|revis|chang|adjust|reduc|drop|downgrad|upgrad|switch|amend|bump|settl)\w*"
    r"\b.* (?:to|on)(?: an?)? $|\bshould (?:be|get)(?: an?)? $|\bmeant?(?: an?)? $"
    r"|\b(?:deserves|earns|merits|worth)(?: only| just)?(?: an?)? $|\bmy final \w+ is $"
)
_ASPECT_PREFIX = re.compile(r"^\W*(?:in|on|for|as|regarding|while|although|though|when|\w+ly)\b")
_RANGE_END = re.compile(r"(?:\b(?:out of|von|sur|su|de)|\d ?(?:to|of|bis|-|\u2013)|^ of) ?$")
_SUBJECT_END = re.compile(
    rf"(?:\b(?:it|this|i)|{words.ANSWER_NOUN})(?: \w+ly| still| must| have to)? $"
)
_FACT_END = re.compile(r"\b(?:answer|result|output)(?: \w+)? (?:is|was|be) $")
_NEGATION_END = re.compile(rf"{words.NEGATION}(?: {words.ARTICLE})? ?[*\[]*$")
_GENERIC_WORD = re.compile(r"yes|no|true|false|(?:in)?correct|one", re.IGNORECASE)
_EQUATION = re.compile(r"[\d)}] ?=\W*$|=.*[-+/^(\u00d7] ?$")
_FIRST_LIST_MARKER = re.compile(r"\n1\. .*\n(?:.*\n){0,20}?2\. ")
_COLON = re.compile(r"[:\uff1a]")
_VERDICT_HEADING = re.compile(rf"{words.VERDICT_NOUN}\W*$")
_FINAL_HEADING = re.compile(rf"{words.FINAL} ?(?:{words.VERDICT_NOUN}|{words.SCORE_NOUN})\W*$")
_SELECTION_END = re.compile(
    rf"{words.SELECTION}"
    rf"(?: (?:it|this|with|for|only|{words.ARTICLE}|{words.ANSWER_NOUN})){{0,3}} ?$"
)
_MAX_HEADING_LENGTH = 40
_PREFIX_LENGTH = 40
_MAX_COMPETING_COUNT = 1000  # A reply with more competing values counts as conflicting.


def has_later_conflict(text: str, end: int, value: float, syntax: ValueSyntax) -> bool:
    """Whether `text` states a verdict other than `value` after the label that ends at `end`."""
    if _has_unmatched_heading(text, end, value, syntax):
        return True
    content_end = len(text.rstrip(" \n.!*\u3002"))
    next_label_index = text.find("[[", end) if syntax.other_criteria_pattern else -1
    competing_count = 0
    for token in syntax.token_pattern.finditer(text, end):
        token_value = syntax.decode(token[0])
        if token_value == value:
            if _is_retraction(token, end):
                return True
            continue
        if token_value is None or _is_bracketed(token):
            continue
        competing_count += 1
        if competing_count > _MAX_COMPETING_COUNT:
            return True
        value_end = _match_value_end(token, value, syntax)
        is_selected = _is_selected(token, end)
        if not (value_end or is_selected):
            continue
        context = sentences.get_context(text, *token.span(), min_index=end)
        is_adjacent = next_label_index < 0 or token.start() < next_label_index
        if not _concerns_criterion(context, syntax, is_adjacent):
            continue
        if is_selected or (
            value_end
            and _is_verdict(token, value_end, context, syntax, value_end.end() >= content_end)
        ):
            return True
    return False


def _match_value_end(
    token: re.Match[str], value: float, syntax: ValueSyntax
) -> re.Match[str] | None:
    """Exclude "B is better than C" unless `value` is C, and "B is correct" if it is a tie."""
    value_end = _VALUE_END.match(token.string, token.end())
    if not value_end or (value_end["correctness"] and value == TIE):
        return None
    compared_slot = value_end["compared_slot"]
    return None if compared_slot and syntax.decode(compared_slot) != value else value_end


def _get_prefix(token: re.Match[str], min_index: int) -> str:
    return token.string[max(token.start() - _PREFIX_LENGTH, min_index) : token.start()].lower()


def _is_retraction(token: re.Match[str], min_index: int) -> bool:
    """Whether `token` is negated at the end of a clause, as in "it is not a 4."."""
    if not _VALUE_END.match(token.string, token.end()):
        return False
    return _NEGATION_END.search(_get_prefix(token, min_index)) is not None


def _is_selected(token: re.Match[str], min_index: int) -> bool:
    """Whether `token` is the direct object of a selection, as in "I go with 3 this time"."""
    return _SELECTION_END.search(_get_prefix(token, min_index)) is not None


def has_earlier_conflict(text: str, start: int, value: float, syntax: ValueSyntax) -> bool:
    """Whether `text` explicitly states a verdict other than `value` before index `start`."""
    competing_count = 0
    for token in syntax.token_pattern.finditer(text, 0, start):
        value_end = _match_value_end(token, value, syntax)
        if not value_end or _is_bracketed(token) or syntax.decode(token[0]) in (None, value):
            continue
        competing_count += 1
        if competing_count > _MAX_COMPETING_COUNT:
            return True
        context = sentences.get_context(text, *token.span())
        if not _concerns_criterion(context, syntax, is_adjacent=False):
            continue
        is_explicit = (
            value_end["preference"]
            or sentences.RESULT_NOUN.search(context.before)
            or sentences.SELECTION.search(context.before)
            or syntax.other_criteria_pattern
        )
        if is_explicit and _is_verdict(token, value_end, context, syntax, is_last=False):
            return True
    return False


def _is_bracketed(token: re.Match[str]) -> bool:
    prefix = token.string[max(token.start() - 16, 0) : token.start()]
    return prefix.rfind("[[") > prefix.rfind("]]")


def _concerns_criterion(context: Context, syntax: ValueSyntax, is_adjacent: bool) -> bool:
    """With several criteria, a value belongs to the one it names, or else to the previous label."""
    if not (syntax.criterion_pattern and syntax.other_criteria_pattern):
        return True
    clause = sentences.get_last_clause(context.before) + context.after.lower().partition(",")[0]
    for scope in (clause, context.before):
        if syntax.criterion_pattern.search(scope):
            return True
        if syntax.other_criteria_pattern.search(scope):
            return False
    return is_adjacent and not _AGGREGATE.search(context.before)


def _is_verdict(
    token: re.Match[str],
    value_end: re.Match[str],
    context: Context,
    syntax: ValueSyntax,
    is_last: bool,
) -> bool:
    """Whether the value `token` has the position of a verdict. `is_last`: it ends the reply."""
    before = context.before
    if syntax.criterion_pattern:
        before = syntax.criterion_pattern.sub("score", before)
    if syntax.is_slot:
        before = _WORD_AFTER_COLON.sub("", _ANSWER_NOUN_END.sub("", before))
    clause = sentences.get_last_clause(before)
    is_final = bool(_FINAL.search(before))
    if value_end["preference"]:
        # A prefix such as "In terms of style," limits the preference to one aspect, and several
        # answers may be correct.
        if (_ASPECT_PREFIX.search(before) or value_end["correctness"]) and not is_final:
            return False
        is_qualified = sentences.NEGATION.search(clause) or sentences.CONDITION.search(before)
        return syntax.is_slot and not is_qualified
    if sentences.is_heading(before) and sentences.has_words(before):
        if sentences.PROVISIONAL.search(clause) and not is_final:
            return False
        if _EQUATION.search(before) or _FIRST_LIST_MARKER.match(token.string, token.start() - 1):
            return False
        if is_final or sentences.RESULT_NOUN.search(clause):
            return True
        return not (_GENERIC_WORD.fullmatch(token[0]) or _DETAIL_HEADING.search(before))
    if not sentences.has_words(before):
        return _is_standalone_value(token, value_end, before)
    if sentences.NEGATION.search(clause) or sentences.CONDITION.search(before):
        return False
    if _GENERIC_WORD.fullmatch(token[0]):
        return bool(_VERDICT_HEADING.search(clause.removesuffix("is ")))
    return _is_inline_verdict(value_end, context, clause, syntax, is_final, is_last)


def _is_standalone_value(token: re.Match[str], value_end: re.Match[str], before: str) -> bool:
    """A number that starts a line and is followed by text is a list marker."""
    if value_end["sentence_end"] is None or re.search(r"[\d|]", before):
        return False
    if value_end["maximum"] or not (token[0].isdigit() or len(token[0]) == 1):
        return not _GENERIC_WORD.fullmatch(token[0])
    following = token.string[token.end() : token.end() + CONTEXT_LENGTH].partition("\n")[0]
    return following.startswith("</") or not sentences.has_words(following)


def _is_inline_verdict(
    value_end: re.Match[str],
    context: Context,
    clause: str,
    syntax: ValueSyntax,
    is_final: bool,
    is_last: bool,
) -> bool:
    if _REVISION.search(clause):
        return True
    if sentences.is_comparison(clause) or _REFERENCE_END.search(clause):
        return False
    if _RANGE_END.search(clause) and not sentences.RESULT_NOUN.search(clause):
        return False
    if syntax.is_numeric and _FACT_END.search(clause) and not value_end["maximum"]:
        return False
    if syntax.is_slot and re.search(r"\b[b-h]\b|\ba (?:to|vs|a)\b", clause):
        return False  # The clause compares two answers: "I prefer A to B".
    if sentences.has_assertion(clause) or sentences.SELECTION.search(context.after.lower()):
        return True
    if not (syntax.is_slot or syntax.is_numeric) and _SUBJECT_END.search(clause):
        return True  # "So it fails."
    if value_end["sentence_end"] is None:
        return False
    if not sentences.has_words(clause):
        if is_final or value_end["maximum"] or sentences.INFERENCE.search(context.before):
            return True  # "Actually, 2."
        return is_last and not syntax.token_pattern.search(context.before)
    if value_end["maximum"] or clause.endswith((" a ", " an ")):
        return not _DETAIL_HEADING.search(clause)
    # In an unlisted language, a value that ends the reply cannot be told from a verdict.
    return is_last and not sentences.ENGLISH_WORD.search(context.before)


def _has_unmatched_heading(text: str, end: int, value: float, syntax: ValueSyntax) -> bool:
    """Whether a later verdict heading omits `value`, as in "Final verdict: nicht bestanden"."""
    if syntax.other_criteria_pattern:
        return False
    pattern = _FINAL_HEADING if syntax.is_numeric else _VERDICT_HEADING
    for colon in _COLON.finditer(text, end):
        heading = text[max(colon.start() - _MAX_HEADING_LENGTH, end) : colon.start()].lower()
        if not pattern.search(heading) or re.search(r"\b(?:for|of|behind)\b", heading[-30:]):
            continue
        content = text[colon.end() : colon.end() + CONTEXT_LENGTH].strip(" *\n").partition("\n")[0]
        values = map(syntax.decode, syntax.token_pattern.findall(content))
        if content and "[[" not in content and value not in values:
            return True
    return False
