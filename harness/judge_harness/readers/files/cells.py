"""Single values as people and spreadsheets write them. A bad one raises ValueError."""

import hashlib
import math
import re
import unicodedata
from typing import Any

from judge_harness.errors import shown

LONGEST_NAME = 1000
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-"})
_LARGEST_COUNT = 1e12
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([., '\u2019])\d{3})(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")


def absent(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def blank(value: Any) -> bool:
    """For numbers and verdicts only: in an id or an answer, `NA` is text like any other."""
    return absent(value) or (isinstance(value, str) and value.strip().lower() in _BLANKS)


def text(value: Any) -> str:
    if isinstance(value, str):
        # Half of a character, left by cutting text short, cannot be sent or stored.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if absent(value):
        return ""
    if isinstance(value, dict | list | tuple):
        raise ValueError(f"expected text, found {shown(value)}")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def name(value: Any) -> str:
    found = unicodedata.normalize("NFC", text(value).strip())
    if len(found) > LONGEST_NAME:
        raise ValueError(f"a name or id is over the limit of {LONGEST_NAME:,} characters")
    return found


def folded(name: str) -> str:
    """Names that differ only in case, in full-width letters or in a full stop are one."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def number(value: Any) -> float:
    """NaN when blank. Takes a decimal comma, and a percent sign."""
    if blank(value):
        return math.nan
    written = text(value).strip().replace("\u2212", "-")
    try:
        found = float(written.removesuffix("%").replace(",", "."))
    except ValueError:
        found = math.inf
    if not math.isfinite(found):
        raise ValueError(f"{shown(value)} is not a number")
    return found / 100 if written.endswith("%") else found


def count(value: Any) -> float:
    """NaN when blank. A count is whole, so 1,234 and 1.234 can only be thousands."""
    if type(value) is int and 0 <= value <= _LARGEST_COUNT:
        return float(value)
    if isinstance(value, str):
        spaced = value.strip().replace("\xa0", " ").replace("\u202f", " ")
        if grouped := _GROUPED.fullmatch(spaced):
            whole = spaced[: grouped.start(2) - 1] if grouped[2] else spaced
            value = f"{whole.replace(grouped[1], '')}.{grouped[2] or 0}"
    found = number(value)
    if found < 0 or found > _LARGEST_COUNT:
        raise ValueError(f"{shown(value)} is out of range for a count")
    return found


def may_be_a_fraction(cell: Any) -> bool:
    """315.125 could be a mean length as well as a count with its thousands marked."""
    return isinstance(cell, str) and bool(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell.strip()))


def id_from(*texts: str) -> str:
    """An id for a record that has none, the same in every file that holds the same text."""
    joined = "\0".join(each.replace("\r\n", "\n").strip() for each in texts)
    return hashlib.sha256(joined.encode()).hexdigest()[:12]
