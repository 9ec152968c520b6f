"""The two ways of writing placeholders: Jinja's, and that of `str.format`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from string import Formatter
from typing import Any

import jinja2
from jinja2 import meta, nodes

from judge_harness_prompts.errors import PromptError
from judge_harness_prompts.prompt_files import Part
from judge_harness_prompts.sandbox import Sandbox

_BRACED = re.compile(r"\{([^\W\d]\w*)\}")
_ELABORATE = re.compile(r"\{[^\W\d]\w*(?:(?:\.\w+|\[\w+\])+|![rsa]|:[,.]\d*[a-z%]?)\}")
_FORMAT_FIELD = re.compile(r"([^\W\d]\w*)(?:\[\w+\])*")  # No attributes: they lead into Python.
_FORMAT_SPEC = re.compile(r"(?:.?[<>^])?[-+]?\d{0,3}[,_]?(?:\.\d{1,6})?[a-z%]?")

Fill = Callable[[Mapping[str, Any]], str]


@dataclass(frozen=True)
class Compiled:
    fills: Sequence[Fill]  # One for each part.
    names: set[str]  # The placeholders.
    leftovers: set[str]  # Names that would be sent as they stand, in single braces.
    unfillable: str | None = None  # A placeholder with a path or a format that cannot be applied.


class Absent(jinja2.StrictUndefined):
    """A field that this item lacks. A template may test for it, but not print it."""

    __slots__ = ()

    def __bool__(self) -> bool:  # type: ignore[override]
        return False


def compile_jinja(parts: Sequence[Part], name: str, trim: bool, trusted: bool = False) -> Compiled:
    # The sandbox is for templates that came from someone else; ours run faster without it.
    kind = jinja2.Environment if trusted else Sandbox
    environment = kind(undefined=Absent, trim_blocks=trim, lstrip_blocks=trim)
    fills: list[Fill] = []
    names, leftovers = set(), set()
    for part in parts:
        if part.literal:
            fills += _as_it_is(part).fills
            continue
        try:
            tree = environment.parse(part.source)
            names |= meta.find_undeclared_variables(tree)
            for text in tree.find_all(nodes.TemplateData):
                leftovers.update(_BRACED.findall(text.data))
            if isinstance(environment, Sandbox):
                fills.append(partial(environment.render, environment.bounded(tree)))
            else:
                fills.append(environment.from_string(tree).render)
        except jinja2.TemplateSyntaxError as error:
            line = part.line + error.lineno - 1
            raise PromptError(f"{name}, line {line}: {error.message}") from None
        except RecursionError:
            raise PromptError(f"{name}: the template is nested too deeply") from None
    return Compiled(fills, names, leftovers)


def compile_format(parts: Sequence[Part]) -> Compiled:
    """As `str.format` does it. Where that would fail on literal braces, each {name} is replaced."""
    each = [
        _format_or_replace(part.source) if not part.literal else _as_it_is(part) for part in parts
    ]
    return Compiled(
        [fill for part in each for fill in part.fills],
        {name for part in each for name in part.names},
        {name for part in each for name in part.leftovers},
        next((part.unfillable for part in each if part.unfillable), None),
    )


def _as_it_is(part: Part) -> Compiled:
    return Compiled([lambda values: part.source], set(), set())


def _format_or_replace(source: str) -> Compiled:
    if "${" in source and not _BRACED.search(re.sub(r"\$\{", "", source)):  # string.Template's
        return _replacing(re.sub(r"\$(?=\{\w+\})", "", source))
    try:
        pieces = list(Formatter().parse(source))
    except ValueError:
        return _replacing(source)
    names = set()
    for _, field, spec, _ in pieces:
        if field is not None:
            found = _FORMAT_FIELD.fullmatch(field)
            if not (found and _FORMAT_SPEC.fullmatch(spec or "")):
                return _replacing(source)
            names.add(found[1])
    literal = "".join(text if field is None else f"{text}\0" for text, field, *_ in pieces)
    return Compiled([source.format_map], names, set(re.findall(r"\{ *(\w+) *\}", literal)))


def _replacing(source: str) -> Compiled:
    def fill(values: Mapping[str, Any]) -> str:
        return _BRACED.sub(lambda found: str(values[found[1]]), source)

    leftovers = set(re.findall(r"\{\{ +(\w+) +\}\}", source))
    elaborate = _ELABORATE.search(source)
    return Compiled(
        [fill], set(_BRACED.findall(source)), leftovers, elaborate[0] if elaborate else None
    )
