"""Ways of reading scores from a reply. A score off the scale is none: it is never clipped."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real

from judge_harness_prompts import json_replies, reading
from judge_harness_prompts.confirmation import is_confirmed
from judge_harness_prompts.conflicts import has_later_conflict
from judge_harness_prompts.labels import MARKUP, TIE
from judge_harness_prompts.replies import NO_VERDICT, Read, Response, Verdict
from judge_harness_prompts.rubric import OVERALL, Rubric
from judge_harness_prompts.scale import Scale
from judge_harness_prompts.value_syntax import ValueSyntax
from judge_harness_prompts.variables import field_name

Decode = Callable[[str], float | None]

_BRACKETED = re.compile(r"\[\[(?<![a-z0-9_)]\[\[)([^\[\]\n]{1,24})\]\]", re.IGNORECASE)
_A_SCORE = re.compile(r"[\s*\"'`]*(?:[-\u2212.]?\d|pass|fail)", re.IGNORECASE)
_ANNOUNCED = re.compile(r"(?:^|[:=\uff1a]|\b(?:score|rating|verdict|grade) is)[\s*_#>-]*$", re.I)
_SET_ASIDE = re.compile(
    r"(?:(?:\bnot|\bcannot|\bnever|n['\u2019]t)(?: \w+)?"
    r"|\b(?:than|instead of|otherwise|would (?:be|get)|such as"
    r"|fails to|to (?:earn|get|reach)))(?: an?)? $",
    re.I,
)
_ANOTHER_LABEL = re.compile(
    r"\W*+(?!(?:final |my )?(?:score|rating|verdict|grade)\b)\w++(?: \w++)?[^\w:]*+:\W*+",
    re.IGNORECASE,
)
_HAS_A_VALUE = re.compile(
    r"\W*+(?:n/a|none|not applicable|\d[\d./]*+\W*+$)|[^\w./]*+[./]\W*+$", re.IGNORECASE
)
_PART_OF_WORDS = re.compile(r"(?:[a-z]|\bnot |n't )\Z", re.IGNORECASE)
_PART_OF_A_NUMBER = re.compile(r"(?:\d|(?<![a-z])[-.])\Z", re.IGNORECASE)
_GOES_ON = re.compile(r"[,-]\d|e-?\d")
_THOUSANDS_SEPARATOR = re.compile(r"(?<![\d.])(?!0,)\d{1,3},\d{3}(?!\d)")
_MAX_LABEL_LENGTH = 80  # Longer than any label that `Scale.read` accepts.
_OUT_OF = re.compile(r" ?(?:/|out of) ?\d+")
_AN_OPTION = re.compile(r",? (?:if|unless|or|means)\b", re.IGNORECASE)


def read_score(scale: Scale, label: str) -> float | None:
    """Like `scale.read`, but rejects a label such as "1,000", which may mean 1 or 1000."""
    if len(label) > _MAX_LABEL_LENGTH and len(label.strip(MARKUP)) > _MAX_LABEL_LENGTH:
        return None
    if "," in label and _THOUSANDS_SEPARATOR.search(label):
        return None
    return scale.read(label)


def verdict_of(found: Mapping[str, float | None], wanted: Iterable[str]) -> Verdict:
    scores = {name: score for name in wanted if (score := found.get(name)) is not None}
    whole = bool(scores) and scores.keys() >= set(wanted)
    return Verdict(TIE if whole else None, scores=scores or None)


def _agreed(labels: Iterable[str], decode: Decode) -> float | None:
    scores = set(map(decode, labels))
    return scores.pop() if len(scores) == 1 else None


def _criterion_finder(names: Sequence[str]) -> Callable[[str, str], str | None]:
    """From the text since the last score, and the text after this one, to its criterion."""
    if len(names) == 1:
        return lambda lead, after: names[0]
    longest_first = sorted(names, key=len, reverse=True)
    spelt = (re.sub(r"[\s_-]+", "[ _-]+", re.sub(r"([^\w\s-])", r"\\\1", n)) for n in longest_first)
    name = rf"(?:{'|'.join(f'({each})' for each in spelt)})(?!\w)"
    anywhere, opening, following = (
        re.compile(lead + name, re.IGNORECASE)
        for lead in (r"(?<!\w)", r"[\W\d_]*?", r"[ *_]*(?:for|on|in) (?:its )?[*_]*")
    )

    def named(match: re.Match[str]) -> str:
        return longest_first[(match.lastindex or 1) - 1]

    def criterion(lead: str, after: str) -> str | None:
        *above, line = lead.rstrip().split("\n")
        opens_its_line = not lead.rpartition("\n")[2].strip(" *-")
        beside = opening.match(after.partition("\n")[0]) if opens_its_line else None
        if found := following.match(after) or beside or opening.match(line):
            return named(found)
        if _ANOTHER_LABEL.fullmatch(line) and not anywhere.search(line):
            return None
        if heading := next(filter(None, map(opening.match, reversed(above))), None):
            return None if _HAS_A_VALUE.match(heading.string, heading.end()) else named(heading)
        for each in (line, *above[-1:]):
            if mentioned := set(map(named, anywhere.finditer(each))):
                return mentioned.pop() if len(mentioned) == 1 else None
        return None

    return criterion


def in_brackets(syntaxes: Mapping[str, ValueSyntax], decode: Decode) -> Read:
    """`syntaxes` is keyed by criterion. With several, each score follows its criterion's name."""
    names = list(syntaxes)
    criterion = _criterion_finder(names)

    def read(response: Response) -> Verdict:
        text = reading.spoken(response)
        if len(names) == 1 and (alone := decode(text)) is not None:
            whole = not response.cut_short or text.endswith("]]") or text.isalpha()
            return verdict_of({names[0]: alone if whole else None}, names)
        if response.cut_short:
            return NO_VERDICT
        text = reading.without_echoes(text, response.prompt, _BRACKETED)
        mentions: dict[str | None, list[re.Match[str]]] = {}
        since = 0
        for match in reading.unquoted(_BRACKETED, text, response):
            if _A_SCORE.match(match[1]) or decode(match[1]) is not None:
                name = criterion(text[since : match.start()], text[match.end() : match.end() + 80])
                mentions.setdefault(name, []).append(match)
                since = match.end()
        scores = {name: _settled(mentions.get(name, []), decode, syntaxes[name]) for name in names}
        return verdict_of(scores, names)

    return read


def _settled(
    mentions: Sequence[re.Match[str]], decode: Decode, syntax: ValueSyntax
) -> float | None:
    """Where a reply names several scores, only those that it announces count, and must agree."""
    meant, announced = [], []
    for match in mentions:
        before = match.string[max(match.start() - 80, 0) : match.start()].rpartition("\n")[2]
        after = match.string[match.end() : match.end() + 80].partition("\n")[0]
        is_an_option = _AN_OPTION.match(after) and not before.rstrip(" *").endswith(":")
        is_set_aside = not before.endswith(": ") and _SET_ASIDE.search(before)
        if is_set_aside or is_an_option or before.endswith(" or "):
            continue
        meant.append(match)
        if _ANNOUNCED.search(before) and not after.strip(" .*_"):
            announced.append(match)
    final = announced if announced and announced[-1] is meant[-1] else meant
    score = _agreed((_with_its_top(match[1], match) for match in final), decode)
    if score is None:
        return None
    competing_spans = []
    if len(mentions) > 1:
        competing_spans = [match.span() for match in mentions if decode(match[1]) != score]
    # The last label may only refer back to the first: "Rating: [[4]]. A [[4]] means good."
    for match in final if len(final) == 1 else (final[-1], final[0]):
        if is_confirmed(match.string, match.span(), score, syntax, competing_spans):
            return score
    return None


def _with_its_top(label: str, match: re.Match[str]) -> str:
    out_of = _OUT_OF.match(match.string, match.end())
    return label + out_of[0] if out_of else label


def in_json(
    paths: Mapping[str, Sequence[Sequence[str]]],
    syntaxes: Mapping[str, ValueSyntax],
    decode: Decode,
) -> Read:
    """`paths` says where each criterion's score may stand."""

    def read(response: Response) -> Verdict:
        text, values = json_replies.extract_values(response)
        found = {}
        for name, places in paths.items():
            labels = [
                (label, span)
                for path in places
                for label, span in json_replies.find_labels(path, values)
                if not label.startswith("[[")
            ]
            score = _agreed((label for label, _ in labels), decode)
            if score is not None:
                last_span = max(span for _, span in labels)
                if is_confirmed(text, last_span, score, syntaxes[name], form="object"):
                    found[name] = score
        return verdict_of(found, paths)

    return read


def by_pattern(pattern: re.Pattern[str], groups: Mapping[str, int], decode: Decode) -> Read:
    """`groups` has each criterion's group. Matches that disagree give no score."""

    def read(response: Response) -> Verdict:
        matches = reading.own_matches(pattern, response)
        if response.cut_short and any(m[0][-1:].isdigit() for m in matches):
            return NO_VERDICT  # The cut may have fallen inside the number.
        found = {
            name: _agreed(filter(None, (_whole(m, group) for m in matches)), decode)
            for name, group in groups.items()
        }
        return verdict_of(found, groups)

    return read


def _whole(match: re.Match[str], group: int) -> str | None:
    """A pattern must not read 10 as 1, 4.5 or 4/10 as 4, or INCORRECT as CORRECT."""
    label, text, (start, end) = match[group], match.string, match.span(group)
    if not label:
        return None
    before = text[max(start - 20, 0) : start]
    if not label[-1].isdigit():
        return None if _PART_OF_WORDS.search(before) and label[0].isalpha() else label
    is_last = end == match.end()
    if _PART_OF_A_NUMBER.search(before) or re.match(r"\.?\d", text[end : end + 2]):
        return None
    if is_last and _GOES_ON.match(text, end):
        return None
    return _with_its_top(label, match) if is_last else label


def by_tokens(rubric: Rubric, syntax: ValueSyntax, decode: Decode, otherwise: Read) -> Read:
    """The score that was said, and the mean over the first token's alternatives."""
    labels = rubric.listed(downwards=False)

    def read(response: Response) -> Verdict:
        text = reading.spoken(response)
        first_line = text.partition("\n")[0]
        said = otherwise(
            replace(response, text=first_line, cut_short=response.cut_short and first_line == text)
        )
        if not said.scores:
            said = otherwise(response)
        elif first_line != text:
            (first_score,) = said.scores.values()
            if has_later_conflict(text, len(first_line), first_score, syntax):
                said = NO_VERDICT
        alternatives = reading.first_choice(text, response.tokens or ())
        mass: dict[float, float] = {}
        for token, logprob in alternatives:
            if (score := decode(token)) is not None:
                mass[score] = mass.get(score, 0.0) + math.exp(min(logprob, 0.0))
        total, seen = sum(mass.values()), {rubric.scale.label(score) for score in mass}
        # Where 10 takes two tokens, the chance of a 1 is that of a 10 too.
        split = any(label[:-1] in seen and label not in seen for label in labels)
        if not said.scores:
            return Verdict(label_mass=min(total, 1.0) if alternatives else None)
        opens = decode(first_line) is not None and set(said.scores.values()) <= mass.keys()
        if split or not opens or total < reading.LEAST_LABEL_MASS:
            return replace(said, note="no_logprobs")
        mean = sum(score * share for score, share in mass.items()) / total
        return replace(said, soft=mean, label_mass=min(total, 1.0))

    return read


def from_returned(rubric: Rubric, returned: object, function: str) -> Verdict:
    """What a user's function returned: a number, a bool, or a dict of them by criterion."""

    def score(value: object) -> float | None:
        value = value.item() if hasattr(value, "item") else value  # numpy's and torch's scalars.
        if isinstance(value, bool) and rubric.scale.bounds != (0, 1):
            return None
        if isinstance(value, Real):
            return float(value) if rubric.scale.holds(float(value)) else None
        return read_score(rubric.scale, value) if isinstance(value, str) else None

    if returned is None:
        return NO_VERDICT
    names, given = rubric.names, {}
    if isinstance(returned, Mapping):
        given = {field_name(str(name)): value for name, value in returned.items()}
        names = names if rubric.is_given else list(map(str, returned)) or [OVERALL]
    elif len(names) == 1:
        given = {field_name(names[0]): returned}
    verdict = verdict_of({name: score(given.get(field_name(name))) for name in names}, names)
    if verdict.pick is not None:
        return verdict
    wanted = f"a score on the scale {rubric.scale}" + (
        f" for {', '.join(names)}" * (len(names) > 1)
    )
    return replace(
        verdict, error=f"the {function} function returned {returned!r:.60}, not {wanted}"
    )
