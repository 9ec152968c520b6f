"""Errors for the caller to handle. A failed judge call is none: it is counted in the result."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class JudgeHarnessError(Exception):
    """The base of every error that this package raises."""


class InputError(JudgeHarnessError):
    """A file or an option is wrong. The message names the place, the cause and the fix."""


class NotRecordedError(InputError):
    """A replay met a call that its recording does not hold."""


class StorageError(JudgeHarnessError):
    """The cache or an output file cannot be read or written.

    If only an output could not be written, `result` holds the run's result.
    """

    result: Any = None


class OutputError(StorageError):
    """An output file cannot be written."""


class BatchApiError(JudgeHarnessError):
    """The hosted Batch API refused a step, or could not be reached."""


class GateError(JudgeHarnessError, AssertionError):
    """A result that had to pass did not. The message is the report."""


def shown(value: object, limit: int = 60) -> str:
    text = repr(value[: limit + 1] if isinstance(value, str) else value)
    return text if len(text) <= limit else f"{text[:limit]}..."


def listed(names: Iterable[object], limit: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(shown, names[:limit])) + more


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower = {each.lower(): each for each in known}
    close = get_close_matches(name[:200].lower(), by_lower, n=1)
    return (
        f"Did you mean {shown(by_lower[close[0]])}?"
        if close
        else f"Known: {listed(by_lower.values(), 12)}."
    )


def find_name(name: str, known: Iterable[str], what: str) -> str:
    """The known spelling of a name that the user typed in any letter case."""
    known = list(known)
    matches = [each for each in known if each.casefold() == name.strip().casefold()]
    if not matches:
        raise InputError(f"unknown {what} {shown(name)}. {suggestion(name, known)}")
    return name if name in matches else matches[0]
