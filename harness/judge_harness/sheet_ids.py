"""The ids of a labelling sheet's rows. They give nothing away, and need no key to be read back."""

import hashlib
import re
from collections.abc import Sequence

from judge_harness.items import Item

# It opens with letters, so that a spreadsheet cannot take it for a number or a date.
SHEET_ID = re.compile(r"jh-([0-9a-f]{10})-([0-9a-f]{8})-([0-9a-f]{4})", re.IGNORECASE)


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()


def item_part(item: str) -> str:
    return digest(item)[:10]


def order_part(item: str, order: Sequence[str]) -> str:
    return digest(item, *map(str.casefold, order))[:8]


def text_part(item: Item, order: Sequence[str]) -> str:
    """It tells a label on an answer that has since changed."""
    return digest(*(turn.strip() for name in order for turn in item.answers[name]))[:4]


def sheet_id(item: Item, order: Sequence[str]) -> str:
    return f"jh-{item_part(item.item)}-{order_part(item.item, order)}-{text_part(item, order)}"
