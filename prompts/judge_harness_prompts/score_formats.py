"""How a judge is asked for scores, and how its reply is read."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from judge_harness_prompts import formats, reading, score_reading
from judge_harness_prompts.errors import PromptError
from judge_harness_prompts.labels import Choices
from judge_harness_prompts.replies import Read, Response, Verdict
from judge_harness_prompts.rubric import Rubric
from judge_harness_prompts.score_reading import Decode
from judge_harness_prompts.value_syntax import ValueSyntax, build_score_syntaxes
from judge_harness_prompts.variables import field_name

_SCORE_KEYS = ("score", "rating", "grade", "verdict")
_SCORE = "SCORE"


@dataclass(frozen=True)
class ScoreFormat:
    rubric: Rubric
    read: Read
    ask: str  # It opens the instruction, and `shape` follows it.
    shape: Callable[[Sequence[str], str], str]  # A reply, from the criteria and a score's label.
    choices: Sequence[str] = ()  # The judge's own words for a pass and a fail.
    terse: bool = False
    sends_schema: bool = False
    logprobs: bool = False

    def verdict(self, response: Response) -> Verdict:
        found = self.read(response)
        disputed = formats.is_disputed(self.read, found, response)
        return Verdict(note="several_labels") if disputed else found

    def listed(self, downwards: bool) -> list[str]:
        if self.choices:
            return list(self.choices if downwards else self.choices[::-1])
        return self.rubric.listed(downwards)

    def instruction(self, rubric: Rubric, downwards: bool) -> str:
        """`rubric` has this format's criteria, in the order in which they are shown."""
        *others, last = self.listed(downwards)
        allowed = (
            f"one of {', '.join(others)} or {last}"
            if rubric.scale.is_discrete
            else f"a number from {others[0]} to {last}"
        )
        example = self.shape(rubric.names, _SCORE)
        return f"{self.ask}, where {_SCORE} is {allowed}:\n{example}"

    def schema(self, rubric: Rubric, downwards: bool, reasoned: bool) -> dict[str, Any] | None:
        if not self.sends_schema:
            return None
        score: dict[str, Any] = {"type": "number"}
        if rubric.scale.pass_fail:
            score = {"type": "string", "enum": self.listed(downwards)}
        elif rubric.scale.is_discrete:
            score = {"type": "integer", "enum": list(map(int, self.listed(downwards)))}
        return formats.closed_object(dict.fromkeys(_keys(rubric.names), score), reasoned)


def _keys(names: Sequence[str]) -> Sequence[str]:
    return names if len(names) > 1 else ["score"]


def _bracketed(names: Sequence[str], label: str) -> str:
    return f"[[{label}]]" if len(names) == 1 else "\n".join(f"{n}: [[{label}]]" for n in names)


def _decoder(rubric: Rubric, choices: Sequence[str]) -> Decode:
    if not choices:
        return partial(score_reading.read_score, rubric.scale)
    if not (rubric.scale.pass_fail and len(choices) == 2):
        raise PromptError("for scores, --choices names a pass and a fail, with `--scale pass-fail`")
    own = Choices(choices)
    return lambda label: {0: 1.0, 1: 0.0}.get(own.slot(label))


def score_format(
    rubric: Rubric,
    name: str | None,
    choices: Sequence[str] = (),
    parse: Callable[[str], object] | None = None,
) -> ScoreFormat:
    decode, names = _decoder(rubric, choices), rubric.names
    spec = (name or "brackets").strip()
    lines = "this line" if len(names) == 1 else "these lines"
    syntaxes = build_score_syntaxes(names, decode, choices)
    read = score_reading.in_brackets(syntaxes, decode)
    chosen = ScoreFormat(rubric, read, f"End your reply with {lines}", _bracketed, choices)
    if spec.lower() == "logprobs":
        if len(names) > 1 or not rubric.scale.is_discrete:
            raise PromptError(
                "`--verdict-format logprobs` reads one score, on a scale of at most 11 whole "
                "levels. For a rubric with several criteria, pick one with --criterion"
            )
        chosen = replace(
            chosen,
            read=score_reading.by_tokens(rubric, syntaxes[names[0]], decode, read),
            ask="Reply with nothing but this",
            shape=lambda _, label: label,
            terse=True,
            logprobs=True,
        )
    elif spec.lower() == "json" or spec.lower().startswith("json:"):
        path = formats.json_path(spec) if ":" in spec else None
        chosen = _json(chosen, path, syntaxes, decode)
    elif spec.lower() in formats.FORMATS.keys() - {"brackets"}:
        raise PromptError(
            f"the {spec} verdict format compares answers. Scores are read by brackets, json, "
            "json:PATH, logprobs or a regular expression"
        )
    elif spec.lower() != "brackets":
        pattern = formats.compiled(name or "")
        chosen = replace(
            chosen, read=score_reading.by_pattern(pattern, _groups(pattern, names), decode)
        )
    if parse is None:
        return chosen
    return replace(
        chosen, read=reading.by_function(parse, partial(score_reading.from_returned, rubric))
    )


def _json(
    plain: ScoreFormat, path: list[str] | None, syntaxes: Mapping[str, ValueSyntax], decode: Decode
) -> ScoreFormat:
    names, top = plain.rubric.names, path or []
    several = len(names) > 1

    def places(name: str) -> list[list[str]]:
        named = [[*top, name], [*top, name, "score"]]
        if several:
            return named
        return [top, *named] if path else [*([key] for key in _SCORE_KEYS), *named]

    def shape(shown: Sequence[str], label: str) -> str:
        scores = dict.fromkeys(_keys(shown), label)
        text = formats.nested(top, scores if several or not path else label)
        return text if plain.rubric.scale.pass_fail else text.replace(f'"{label}"', label)

    return replace(
        plain,
        read=score_reading.in_json({name: places(name) for name in names}, syntaxes, decode),
        ask="Reply with nothing but this JSON"
        if path
        else "Reply with one JSON object that holds any reasoning under the key reason, then this",
        shape=shape,
        terse=bool(path),
        sends_schema=not path,
    )


def _groups(pattern: re.Pattern[str], names: Sequence[str]) -> dict[str, int]:
    named = {field_name(group): number for group, number in pattern.groupindex.items()}
    if all(field_name(name) in named for name in names):
        return {name: named[field_name(name)] for name in names}
    if len(names) == 1 and pattern.groups:
        return {names[0]: named.get("score", 1)}
    raise PromptError(
        f"unknown verdict format {pattern.pattern!r}: choose from brackets, json, json:PATH and "
        "logprobs, or give a regular expression with a group around the score. With several "
        "criteria, name a group after each"
    )
