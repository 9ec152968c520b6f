"""Tells apart functions that share a name, but not the values that are bound to them."""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from types import CodeType
from typing import Any

_DEEPEST, _WIDEST, _MOST_VALUES = 6, 100, 50_000  # A model's weights are not worth a walk.
# Left out, so that rotating a key buys nothing again.
_SECRET = re.compile(r"(^_?|api_?|access_?|secret_?)key$|token$|secret|passw|authorization", re.I)
# What a function's own calls change, such as a counter or a log, does not make it another one.
_as_it_began: dict[str, str] = {}


class Binding:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        now = self._current()
        self.digest = _as_it_began.get(now, now)  # Empty if nothing is bound.

    def _current(self) -> str:
        bound = _Walk().bound_to(self._function, _DEEPEST)
        return hashlib.sha256(ascii(bound).encode()).hexdigest()[:16] if bound else ""

    def after_calls(self) -> None:
        _as_it_began.setdefault(self._current(), self.digest)


class _Walk:
    """Describes values in a way that is the same in every process."""

    def __init__(self) -> None:
        self._left = _MOST_VALUES

    def bound_to(self, holder: Any, depth: int) -> list[Any]:
        if isinstance(holder, partial):
            return [
                self.described(each, depth) for each in (holder.func, holder.args, holder.keywords)
            ]
        if inspect.ismethod(holder):
            return self.bound_to(holder.__self__, depth)
        if _is_defined_once(holder):
            return []
        if inspect.isfunction(holder):
            return list(self.described(_of_function(holder), depth))
        return [type(holder).__qualname__, self.described(get_attributes(holder), depth)]

    def described(self, value: Any, depth: int) -> Any:
        self._left -= 1
        if isinstance(value, str | bytes | int | float | None):
            return value
        if depth == 0 or self._left < 0 or isinstance(value, set | frozenset):
            return []
        if isinstance(value, Mapping):
            return [
                (self.described(name, 1), self.described(inner, depth - 1))
                for name, inner in list(islice(value.items(), _WIDEST))
                if not (isinstance(inner, str | None) and _SECRET.search(str(name)))
            ]
        if isinstance(value, list | tuple):
            return [self.described(each, depth - 1) for each in value[:_WIDEST]]
        if hasattr(type(value), "__fspath__"):
            return str(value)
        named = inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value)
        return [value.__name__ if named else "", *self.bound_to(value, depth - 1)]


def _is_defined_once(value: Any) -> bool:
    """At the top of a module, so that its name says which it is."""
    if inspect.isclass(value) or inspect.ismodule(value) or inspect.isbuiltin(value):
        return True
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    return getattr(module, str(getattr(value, "__qualname__", "")), None) is value


def _of_function(function: Any) -> dict[str, Any]:
    code = function.__code__
    values = {"defaults": function.__defaults__, "keywords": function.__kwdefaults__}
    if code.co_name == "<lambda>":  # It has no name to tell it from the next.
        values["text"] = [
            *code.co_names,
            *(c for c in code.co_consts if not isinstance(c, CodeType)),
        ]
    values = {f"<{name}>": value for name, value in values.items() if value}
    return values | get_closure_values(function)


def get_closure_values(function: Any) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is not assigned yet.
            values[name] = cell.cell_contents
    return values


def get_attributes(holder: Any) -> dict[str, Any]:
    slots = (name for kind in type(holder).__mro__ for name in vars(kind).get("__slots__", ()))
    in_slots = {name: getattr(holder, name, None) for name in slots if not name.startswith("__")}
    return {**getattr(holder, "__dict__", {}), **in_slots}
