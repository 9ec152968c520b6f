"""Finds the strings that a user's code can reach, to keep its keys out of what it raises."""

import inspect
import traceback
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from judge_harness_providers.bindings import get_attributes, get_closure_values
from judge_harness_providers.redaction import NamedValue, Redactor
from judge_harness_providers.secrets import names_a_key

# These bound the search, which would otherwise walk a whole data set or a model's weights.
_MAX_VALUE_COUNT = 5_000
_MAX_CHILD_COUNT = 100
_MAX_KEY_LENGTH = 4_096


def find_bound_strings(roots: Iterable[tuple[str, Any]]) -> Iterator[NamedValue]:
    """Yield the strings that are reachable from `roots`, each with its name, nearest first.

    The search follows a partial's arguments, a function's defaults, closure and globals, an
    object's attributes, and the items of containers.
    """
    queue, visited = deque(roots), {}
    for _ in range(_MAX_VALUE_COUNT):
        if not queue:
            return
        name, value = queue.popleft()
        if issubclass(type(value), str):
            if len(value) <= _MAX_KEY_LENGTH:
                yield name, value
        elif id(value) not in visited:
            visited[id(value)] = value  # The reference keeps the id from being reused.
            with suppress(Exception):  # Inspecting a proxy or a lazy mapping runs the user's code.
                queue.extend(islice(_list_children(name, value), _MAX_CHILD_COUNT))


def _list_children(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        yield from ((str(key), item) for key, item in value.items())
    elif isinstance(value, list | tuple | set | frozenset):
        yield from ((name, item) for item in value)
    elif isinstance(value, partial):
        yield from value.keywords.items()
        yield from zip(inspect.signature(value.func).parameters, value.args, strict=False)
        yield name, value.func
    elif inspect.ismethod(value):
        yield from ((name, value.__self__), (name, value.__func__))
    elif inspect.isfunction(value):
        yield from get_closure_values(value).items()
        yield from _list_used_globals(value)
        parameters = inspect.signature(value, follow_wrapped=False).parameters
        yield from ((key, parameter.default) for key, parameter in parameters.items())
    elif not (inspect.ismodule(value) or inspect.isclass(value)):
        yield from ((key, item) for key, item in vars(type(value)).items() if names_a_key(key))
        # A wrapper such as pydantic's SecretStr holds the key under a private name.
        for key, item in get_attributes(value).items():
            yield key.removesuffix("_value").strip("_"), item


def _list_used_globals(function: Any) -> Iterator[tuple[str, Any]]:
    """Yield the globals that `function` names, and the attributes that it names on them."""
    used_names = function.__code__.co_names
    namespaces, visited = deque([function.__globals__]), set()
    while namespaces:
        namespace = namespaces.popleft()
        for name in filter(namespace.__contains__, used_names):
            value = namespace[name]
            yield name, value
            if (inspect.ismodule(value) or inspect.isclass(value)) and value not in visited:
                visited.add(value)
                namespaces.append(vars(value))


def describe_exception(error: BaseException, function: object = None) -> str:
    """Return the type and the redacted message of an exception that a user's `function` raised."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    variables = [
        (name, value)
        for frame in frames
        for name, value in frame.f_locals.items()
        if type(value) is str and len(value) <= _MAX_KEY_LENGTH
    ]
    redactor = Redactor((), [*variables, *find_bound_strings([("", function)])])
    return f"{type(error).__name__}: {redactor.redact_error_text(str(error))}"
