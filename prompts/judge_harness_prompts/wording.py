"""Which of the labels in a reply is its verdict.

Structure comes first, in any language: a lone label is the verdict unless it is the subject of a
remark, and among several, one that stands by itself or after a colon. A few rules about English
can set a label aside, or say which of two a sentence favours. What is still in doubt is no verdict.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from judge_harness_prompts.confirmation import LabelForm, is_confirmed
from judge_harness_prompts.labels import TIE
from judge_harness_prompts.value_syntax import build_slot_syntax

_CONTEXT = 160  # Characters.
# A label says which answer won. It may also be used as that answer's name, or be one by design.
LabelKind = Literal["relation", "token", "name"]


class Role(IntEnum):
    OPTION = 0  # Recites the menu: "[[A]] if A is better".
    DISMISSED = 1
    SUPPOSED = 2  # It cannot be the verdict, but casts doubt on an earlier one.
    PLAIN = 3
    ANNOUNCED = 4  # After a colon, which may as well introduce the loser.
    FAVOURED = 5
    CONCLUDED = 6


@dataclass(frozen=True)
class Mention:
    slot: int
    start: int
    end: int


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_BREAK = re.compile(r"(?<!\n\d)[.!?]\s|[\n\u3002\uff01\uff1f]")
_EMPHASIS = re.compile(r"[*_`\"#]")
_SPACES = re.compile(r" [ \t]+|\t[ \t]*")
_COLON = (":", "\uff1a")
# A label is a subject if it opens a clause, or follows a word for "answer", and words follow it.
_ANSWER = (
    r"answer|assistant|response|reply|antwort|respuesta|resposta|risposta|r\u00e9ponse|antwoord"
    r"|odpowied\w|svar\w*|\u043e\u0442\u0432\u0435\u0442\w*|\u56de\u7b54|\u7b54\u6848|\ub2f5\ubcc0"
)
_BEFORE_A_SUBJECT = _words(rf"(?:^|[,;\uff0c\u3001]|{_ANSWER})[\s(-]*$")
_GOES_ON = _words(r"(?:'s)? ?(?!(?:because|as|since|for|due|with)\b|(?-i:[A-Z]))\w")
_BARE_LETTER = re.compile(r"(?<![A-Za-z0-9])[A-H](?![A-Za-z0-9])")

_GOOD = r"(?:better|best|stronger|superior|preferable|preferred|winner)"
VERDICT_WORD = r"(?:verdict|decision|judge?ment|choice|winner|conclusion)"
_RIGHT = r"(?:correct|right|clearer|(?:more|most) (?:accurate|helpful|complete|relevant|useful))"
_IS = r" ?(?:is|was|seems) (?:\w+ly |much |far |the |a |my |fitting |final )*"
_OPTION_AFTER = _words(r" ?(?:if|when|unless)\b|,? ?(?:or|/) ?$")
_OPTION_BEFORE = _words(r"^,? ?(?:or|/) ?$")
_DISMISSED_BEFORE = _words(
    r"(?:\b(?:than|over|beats|outperforms|against|reject\w*|rule out|unlike|instead of|neither|nor"
    r"|compared (?:to|with)|superior to|(?:leaned|leaning|tempted)(?: \w+){1,2})"
    r"|(?:n't|\bnot|\bcannot|\bnever|\bdoubt|\bhard to|\bno reason to)(?: \w+){0,4}"
    r"|\b(?:worse|worst|weaker|loser|losing|incorrect|wrong|inferior)(?: \w+)?(?: is| was|:)"
    r"|\b(?:says|writes|wrote|contains|includes|claims|demands|ends with)(?: that| the \w+)?:?"
    r"|\b(?:mistakes?|errors?|flaws?|problems?) (?:in|with|of)) ?$"
)
_REMARK = _words(
    r"'s | (?:is|was|has|had|did|does|seems|can|cannot|\w+n't|fails|misses|lacks|loses|omits"
    r"|ignores|contains|gets|makes|gives|provides)\b|: (?:wrong|incorrect)"
)
_WINS_AFTER = _words(
    rf" ?(?:(?:assistant|answer) [a-l])?(?: ?(?:\w+ly )?(?:wins|beats)\b"
    rf"|(?:{_IS}| (?:provides|gives|has) (?:the|a) )(?:{_GOOD}|{VERDICT_WORD})\b"
    r"(?: (?:one|answer|output|response|choice|option))?"
    r"(?= ?(?:$|[,;:(]|(?:than|because|as|since|overall|due|for|at|to|here|in this)\b)))"
)
_RIGHT_AFTER = _words(rf"{_IS}(?:{_GOOD}|{_RIGHT}|a tie)\b")
_WINS_BEFORE = _words(
    rf"\b(?:(?:{_GOOD}|{VERDICT_WORD}|correct)(?: \w+)? is"
    r"|i (?:would )?(?:pick|choose|select|prefer|go with)):? ?$"
)
_HEDGE = _words(r"\b(?:but|however|although|though|yet)\b")
_SUPPOSING = _words(r"\b(?:if|whether|initially|at first|suppose|unless|might|could)\b")
_CONCEDING = _words(
    r"^\W*(?:while|although|though)\b[^,]*$|\b(?:in terms of|on \w+ alone|as for)\b"
)
_INFERENCE = _words(r"[,;] (?:and )?(?:so|therefore|thus|hence|but(?= i ))\b")
_CONCLUDING = _words(rf"\b(?:{VERDICT_WORD}|final|therefore|thus|hence|overall|on balance)\b")
_NAMED = (
    r"(?:\b(?:assistant|answer|response) |"
    rf"(?<!\S))((?-i:[A-L]))(?:'s \w+)? (?:wins|is (?:\w+ly |the )?{_GOOD})"
)
_PROSE_WINNER = _words(rf"{_NAMED}\b")
_PROSE_VERDICT = _words(
    rf"(?:^|[.!?:\n]|\b(?:therefore|overall|actually|so|but),?) ?{_NAMED}(?: overall)?(?:[.!\n]|$)"
    rf"|\b{VERDICT_WORD}(?::| is) ?((?-i:[A-L]))(?:[.!\n]|$)"
)


def _plain(text: str) -> str:
    return _SPACES.sub(" ", _EMPHASIS.sub("", text)).replace("\u2019", "'")


def _role(text: str, mention: Mention, since: int, until: int, kind: LabelKind) -> Role:
    """`since` and `until` fence off the neighbouring mentions."""
    lead = _plain(text[max(since, mention.start - _CONTEXT) : mention.start])
    # A heading such as "Final verdict:" belongs to the label on the line below it.
    before = _BREAK.split(re.sub(r"([:\uff1a]|verdict)\s+$", r"\1 ", lead, flags=re.I))[-1]
    rest, after = (
        _BREAK.split(_plain(text[mention.end : min(end, mention.end + _CONTEXT)]) + " ")[0]
        for end in (len(text), until)
    )
    if _OPTION_AFTER.match(after) or (since and _OPTION_BEFORE.match(before)):
        return Role.OPTION
    clause, announced = _INFERENCE.split(before)[-1], before.rstrip().endswith(_COLON)
    if _DISMISSED_BEFORE.search(clause) and not (announced and mention.slot == TIE):
        return Role.DISMISSED
    wins = bool(_WINS_AFTER.match(after) or _WINS_BEFORE.search(before))
    right = bool(_RIGHT_AFTER.match(after))
    is_subject = _REMARK.match(after) or (
        _BEFORE_A_SUBJECT.search(before) and _GOES_ON.match(after)
    )
    if is_subject and kind != "relation" and not (wins or right):
        return Role.DISMISSED
    if kind == "token" and not (announced or wins or right) and _is_compared(clause, mention):
        return Role.DISMISSED
    if not announced and (_SUPPOSING.search(clause) or _CONCEDING.search(clause)):
        return Role.SUPPOSED
    if _CONCEDING.search(clause) or (_HEDGE.search(rest) and not announced):
        return Role.SUPPOSED if is_subject or kind == "name" else Role.PLAIN
    closes = not rest.strip(" .)")
    opens = not before.strip() and (not since or bool(_BREAK.search(lead)))
    if closes and opens:
        return Role.CONCLUDED
    stated = wins or right or (closes and (announced or kind != "name"))
    if stated and _CONCLUDING.search(before[-_CONTEXT // 3 :]):
        return Role.CONCLUDED
    return Role.FAVOURED if wins else Role.ANNOUNCED if announced and closes else Role.PLAIN


def _is_compared(clause: str, mention: Mention) -> bool:
    """With another answer, in any language: "B ist besser als [[A]]"."""
    letters = _BARE_LETTER.findall(re.split(r"[,;\uff0c]|\bso\b", clause)[-1])
    return mention.slot != TIE and any(ord(each) - ord("A") != mention.slot for each in letters)


def settle(text: str, mentions: Sequence[Mention], kind: LabelKind, slot_count: int) -> int | None:
    if len(mentions) == 1 and mentions[0].end - mentions[0].start == len(text):
        return mentions[0].slot
    fences = [0, *(m.end for m in mentions[:-1])], [*(m.start for m in mentions[1:]), len(text)]
    graded = [
        (mention, _role(text, mention, since, until, kind))
        for mention, since, until in zip(mentions, *fences, strict=True)
    ]
    graded = _without_menus(text, graded)
    if not graded:
        return None
    top = max(role for _, role in graded)
    contested = kind == "name" or len({mention.slot for mention in mentions}) > 1
    winner = [mention for mention, role in graded if role == top][-1]
    rival = Role.PLAIN if top == Role.ANNOUNCED and kind != "name" else top
    if top < (Role.ANNOUNCED if contested else Role.PLAIN) or any(
        role >= rival and each.slot != winner.slot for each, role in graded
    ):
        return None
    dissent = Role.ANNOUNCED if kind == "name" else Role.SUPPOSED
    for mention, role in graded:
        if mention.start > winner.start and mention.slot != winner.slot and role >= dissent:
            return None
    if contradicted(text, winner, firm=top == Role.CONCLUDED):
        return None
    # A draft may outrank a later label that agrees with it, so that label is checked as well.
    last = [each for each, role in graded if each.slot == winner.slot and role >= Role.PLAIN][-1]
    competing_spans = [(each.start, each.end) for each in mentions if each.slot != winner.slot]
    syntax = build_slot_syntax(slot_count)
    form: LabelForm = "token" if kind == "token" else "statement"
    for candidate in [winner] if last is winner else [winner, last]:
        span = candidate.start, candidate.end
        if is_confirmed(text, span, winner.slot, syntax, competing_spans, form):
            return winner.slot
    return None


def contradicted(text: str, winner: Mention, firm: bool) -> bool:
    """Whether the prose plainly names another answer: just before the label, or anywhere after."""
    before, after = (
        _plain(text[max(winner.start - _CONTEXT, 0) : winner.start]),
        _plain(text[winner.end :]),
    )
    letters = [
        "".join(groups)
        for groups in _PROSE_VERDICT.findall(before)[-1:] + _PROSE_VERDICT.findall(after)
    ]
    letters += [] if firm else _PROSE_WINNER.findall(after)
    return any(ord(letter) - ord("A") != winner.slot for letter in letters)


def _without_menus(text: str, graded: list[tuple[Mention, Role]]) -> list[tuple[Mention, Role]]:
    """Drop options, and the labels that continue their list: "..., and [[C]] for a tie"."""
    kept, in_menu, previous_end = [], False, 0
    for mention, role in graded:
        between = text[previous_end : mention.start]
        continues = in_menu and len(between) < _CONTEXT and role <= Role.PLAIN
        in_menu = role == Role.OPTION or (continues and not re.search(r"\.\s|\n\n", between))
        if not in_menu:
            kept.append((mention, role))
        previous_end = mention.end
    return kept
