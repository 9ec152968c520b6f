"""Options as the Python API spells them: in its docstrings, its calls and its errors."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

from judge_harness.declaring import Options, keyword_help
from judge_harness.options import COMMANDS, SPELLINGS

_NAMES = {kind.flag(name): name for kind in COMMANDS.values() for name in kind.declarations()}
_NAMES |= {"--count": "count", "--older-than": "older_than", "--no-ties": "ties"}
# In a message, a flag with a value stands in backticks.
_FLAG = re.compile(r"`(--[a-z-]+) '?([^`']+)'?`|(?<![^\s(])(--[a-z-]*[a-z])\b")


def as_keywords(message: str) -> str:
    """`--max-calls` becomes `max_calls=`."""

    def respell(found: re.Match[str]) -> str:
        name, value = _NAMES.get(found[1] or found[3]), found[2]
        if name is None:
            return found[0]
        if found[0] == "--no-ties":
            return "ties=False"
        if value and name in ("columns", "var"):
            return f"{name}={dict([value.split('=', 1)])!r}"
        return f"{name}={value!r}" if value else f"{name}="

    return _FLAG.sub(respell, message)


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """From a public function's `locals()`. None stands for an option that was left out."""
    others = {SPELLINGS.get(name, name): value for name, value in arguments["others"].items()}
    named = {name: arguments[name] for name in arguments if name not in ("data", "others")}
    return {
        name: value for each in (named, others) for name, value in each.items() if value is not None
    }


def documented[Function: Callable[..., Any]](
    options: type[Options],
) -> Callable[[Function], Function]:
    """Adds each keyword's help to the docstring."""

    def add(function: Function) -> Function:
        keywords = keyword_help(inspect.signature(function).parameters, options.declarations())
        function.__doc__ = inspect.cleandoc(function.__doc__ or "") + keywords
        return function

    return add


def keywords_of[**Keywords, Value](
    model: Callable[Keywords, Any],
) -> Callable[[Callable[..., Value]], Callable[Keywords, Value]]:
    """For a function that takes just what `model` does, so that help() and type checkers say so."""

    def adopt(function: Callable[..., Value]) -> Callable[Keywords, Value]:
        _, heading, arguments = (model.__doc__ or "").partition("\nArgs:")
        function.__doc__ = f"{function.__doc__}\n{heading}{arguments}"
        return functools.update_wrapper(function, model, assigned=(), updated=())

    return adopt
