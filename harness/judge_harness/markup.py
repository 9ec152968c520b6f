"""The Markdown in an answer."""

import re

CODE = re.compile(r"(```.*?(?:```|\Z))", re.DOTALL)
HEADER = re.compile(r"\n {0,3}#{1,6}[ \t]+")
BOLD = re.compile(r"\*\*([^*\s][^*\n]{0,300})\*\*")
_LIST_ITEM = re.compile(r"\n[ \t]{0,12}(?:[-*+]|\d{1,3}[.)])[ \t]+")


def style_counts(text: str) -> tuple[int, int, int]:
    """Headers, list items and bold spans, outside fenced code."""
    prose = "\n" + ("".join(CODE.split(text)[::2]) if "```" in text else text)
    headers = len(HEADER.findall(prose)) if "#" in text else 0
    return headers, len(_LIST_ITEM.findall(prose)), len(BOLD.findall(prose)) if "*" in text else 0
