"""Ways of reading a verdict from a reply. Each may find none; none may find the wrong one."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from judge_harness_prompts.labels import INVALID, MARKUP, TIE, Decode, slot_named
from judge_harness_prompts.quotations import Quotations
from judge_harness_prompts.reasoning import (
    may_contain_reasoning,
    may_end_at_a_quoted_tag,
    reasoning_end,
    without_asides,
)
from judge_harness_prompts.replies import NO_VERDICT, Read, Response, Tokens, Verdict, agreed
from judge_harness_prompts.substring_search import SearchLimitError, SubstringSearch
from judge_harness_prompts.wording import LabelKind, Mention, contradicted, settle

LEAST_LABEL_MASS = 0.05
_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff\u00ad]")
_ECHO_LENGTH = 30  # A shorter line of the prompt, such as a bare label, is no sign of an echo.
_OPENING = re.compile(r"(\w+)\W*?(?:[.,:;)\n]| (?:is|if|because)\b)")
_SCORE = r"(-?\d{1,6}(?:\.\d{1,9})?)(?: ?/ ?\d+)?"
_TWO_SCORES = re.compile(
    rf"[*\[(\s]*{_SCORE}(?:[ \t,;*]+{_SCORE}(?![ ,;.]*\d|\D{{0,9}}\d+,\d)"
    rf"|\s+{_SCORE}(?=[ \t]*(?:\n|\Z)))"
)
# Any answer may hold a "1" or an "A" by chance, but not a "<winner>1</winner>".
_MARKED_UP = re.compile(r"(?=.*[^\w\s]).{5,}", re.DOTALL)
_RETURNED = {"first": 0, "second": 1, "tie": TIE}


def spoken(response: Response) -> str:
    """The reply without its reasoning."""
    text = response.text if response.text.isascii() else _INVISIBLE.sub("", response.text)
    if not may_contain_reasoning(text):
        return text.strip()
    return without_asides(text[reasoning_end(text, response.quotable) :]).strip()


def in_prose(pattern: re.Pattern[str], kind: LabelKind) -> Read:
    """For our own formats, whose labels a judge may also use to speak of the answers."""

    def verdict_in(text: str, response: Response) -> Verdict:
        text = without_echoes(text, response.prompt, pattern)
        mentions = [
            Mention(slot_named(match[1], response.slots), *match.span())
            for match in unquoted(pattern, text, response)
        ]
        several = len({mention.slot for mention in mentions}) > 1 and kind != "name"
        pick = settle(text, mentions, kind, response.slots) if mentions else None
        return Verdict(pick, note="several_labels" if several else None)

    def read(response: Response) -> Verdict:
        text = spoken(response)
        if response.cut_short and not pattern.fullmatch(text):
            return NO_VERDICT
        verdict = verdict_in(text, response)
        if may_end_at_a_quoted_tag(response.text, response.quotable):
            return (
                verdict if verdict_in(response.text, response).pick == verdict.pick else NO_VERDICT
            )
        return verdict

    return read


def unquoted(pattern: re.Pattern[str], text: str, response: Response) -> list[re.Match[str]]:
    matches = pattern.finditer(text)
    if not response.quotable:
        return list(matches)
    return Quotations(response.quotable, pattern).filter_unquoted(text, matches, re.Match.span)


def without_echoes(text: str, prompt: str, pattern: re.Pattern[str]) -> str:
    """Remove the lines that contain a label and also occur in `prompt`."""
    if len(text) < _ECHO_LENGTH or not prompt:
        return text
    if "\n" in text and text in prompt:
        return ""
    search = SubstringSearch([prompt])
    kept_lines = []
    for line in text.split("\n"):
        content = line.strip()
        has_label = len(content) >= _ECHO_LENGTH and pattern.search(content)
        try:
            if not (has_label and search.find_texts(content)):
                kept_lines.append(line)
        except SearchLimitError:
            return ""
    return "\n".join(kept_lines)


def by_pattern(pattern: re.Pattern[str], decode: Decode) -> Read:
    """The user's pattern, as written, but for quotations. Matches that disagree give no verdict."""

    def slot(match: re.Match[str], slots: int) -> int:
        named = {
            pick for name, pick in _RETURNED.items() if match.groupdict().get(name) is not None
        }
        labels = match.groups() or [match[0]]
        found = named or {decode(label, slots) for label in labels if label} - {INVALID}
        return found.pop() if len(found) == 1 else INVALID

    def read(response: Response) -> Verdict:
        found = own_matches(pattern, response)
        return agreed({slot(match, response.slots) for match in found} - {INVALID})

    return read


def own_matches(pattern: re.Pattern[str], response: Response) -> list[re.Match[str]]:
    said = spoken(response)
    if response.cut_short and not pattern.fullmatch(said):
        return []
    text = response.text
    after = reasoning_end(text, response.quotable)
    # The pattern may be anchored to what is said, or may itself name the reasoning's tags.
    matches = [*pattern.finditer(said)] or [m for m in pattern.finditer(text) if m.end() > after]
    marked_up = [match for match in matches if _MARKED_UP.fullmatch(match[0])]
    if not marked_up:
        return matches
    quotations = Quotations(response.quotable, pattern)
    unquoted_matches = quotations.filter_unquoted(marked_up[0].string, marked_up, re.Match.span)
    quoted_matches = set(marked_up) - set(unquoted_matches)
    return [match for match in matches if match not in quoted_matches]


def bare(decode: Decode) -> Read:
    """The reply is a label, or opens with one on a line of its own."""

    def read(response: Response) -> Verdict:
        first, *others = (decode(line, response.slots) for line in spoken(response).split("\n"))
        return NO_VERDICT if first == INVALID else agreed({first, *others} - {INVALID})

    return read


def two_scores(response: Response) -> Verdict:
    text = spoken(response)
    found = _TWO_SCORES.match(text)
    if not found or (response.cut_short and not text[found.end() :].strip(".")):
        return NO_VERDICT  # The cut may have fallen inside the second number.
    first, second = float(found[1]), float(found[2] or found[3])
    return Verdict(TIE if first == second else int(second > first))


def by_function(parse: Callable[[str], object], meaning: Callable[[object, str], Verdict]) -> Read:
    """`meaning` takes what the function returned, and its name."""

    def read(response: Response) -> Verdict:
        text = response.tool_arguments or response.text
        if response.cut_short and len(text.split()) != 1:
            return NO_VERDICT
        try:
            returned = parse(text)
        except Exception as error:  # The reply is paid for and kept, so a mended parser is free.
            return Verdict(error=f"the parse function raised {type(error).__name__}: {error}")
        return meaning(returned, "parse")

    return read


def from_word(returned: object, function: str) -> Verdict:
    """What a user's function returned."""
    if isinstance(returned, str) and returned.strip().lower() in _RETURNED:
        return Verdict(_RETURNED[returned.strip().lower()])
    if returned is None:
        return NO_VERDICT
    return Verdict(
        error=f"the {function} function returned {returned!r:.60}, not first, second or tie"
    )


def from_chance(first_wins: float) -> Verdict:
    if not 0 <= first_wins <= 1:
        return Verdict(error=f"the compare function returned {first_wins}, which is no chance")
    return Verdict(TIE if first_wins == 0.5 else int(first_wins < 0.5), soft=1.0 - first_wins)


def by_tokens(decode: Decode, otherwise: Read) -> Read:
    """A soft preference from the first token's alternatives. `otherwise` reads a longer reply."""

    def read(response: Response) -> Verdict:
        def slot_of(token: str) -> int:
            slot = decode(token, response.slots)
            return INVALID if slot == TIE and not response.ties else slot

        text = spoken(response)
        whole = slot_of(text)
        said = otherwise(response).pick if whole == INVALID else whole
        alternatives = first_choice(text, response.tokens or ())
        if not alternatives:
            return Verdict(said, note="no_logprobs")
        mass: dict[int, float] = {}
        for token, logprob in alternatives:  # "A", " A" and "**A" are one label.
            if (slot := slot_of(token)) != INVALID:
                mass[slot] = mass.get(slot, 0.0) + math.exp(min(logprob, 0.0))
        total = sum(mass.values())
        if whole != INVALID and whole not in mass and len(response.tokens or ()) > 1:
            return Verdict(whole, note="no_logprobs")  # The label takes several tokens.
        unread = Verdict(label_mass=min(total, 1.0))
        if total < LEAST_LABEL_MASS:
            return unread
        leaders = [slot for slot, share in mass.items() if share == max(mass.values())]
        pick = leaders[0] if len(leaders) == 1 else said
        if re.search(r"\s", text.strip(MARKUP)):
            stated = _opening_label(text, slot_of) if said is None else said
            if pick != stated:
                return unread
        soft = (mass.get(1, 0.0) + mass.get(TIE, 0.0) / 2) / total if response.slots == 2 else None
        return replace(unread, pick=pick, soft=soft)

    return read


def _opening_label(text: str, slot_of: Callable[[str], int]) -> int | None:
    """For a reply that goes on after its label. In "A close call", A is no label."""
    found = _OPENING.match(text.lstrip(MARKUP))
    opening = found and Mention(slot_of(found[1]), 0, 0)
    return opening.slot if opening and not contradicted(text, opening, firm=False) else None


def first_choice(answer: str, tokens: Tokens) -> Sequence[tuple[str, float]]:
    """The alternatives at the answer's first real token. Tokens before it may be reasoning."""
    opening = answer.lstrip(MARKUP)
    whole = "".join(token for token, _ in tokens)
    start = len(whole) - len(whole[reasoning_end(whole) :].lstrip(MARKUP))
    rest = whole[start:].rstrip()
    if (
        not opening
        or not rest
        or not (opening.startswith(rest[:20]) or rest.startswith(opening[:20]))
    ):
        return ()
    if rest.startswith(opening) and rest[len(opening) :].strip()[:1].isalnum():
        return ()  # The tokens run on past the answer, so they began in unmarked reasoning.
    for token, alternatives in tokens:
        start -= len(token)
        if start < 0:
            return alternatives
    return ()
