"""A page's summary as Markdown, for a pull request or a CI job's summary."""

import re
from collections.abc import Iterable

from judge_harness.reports.page import Page, Table, one_line

# Also breaks up what GitHub would turn into a link, a mention, an emoji or a formula.
_SPECIAL = re.compile(r"[\\`*_\[\]|~$#!]|^[-+=]|(?<=www)\.|(?<=^\d)[.)]|:(?=\S)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u2060"})


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", one_line(text).strip()).translate(_ENTITIES)


def _bullets(lines: Iterable[str], label: str = "") -> str:
    return "\n".join(f"- {label}{_escaped(line)}" for line in lines)


def _table(table: Table) -> str:
    rows = [
        [_escaped(column.title) for column in table.columns],
        ["--:" if column.spec else ":--" for column in table.columns],
    ]
    rows += [list(map(_escaped, row)) for row in table.texts()]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"**{_escaped(table.title)}**\n\n{grid}" if table.title else grid


def render(page: Page) -> str:
    parts = [
        f"## {page.title}",
        "\n".join(
            f"> **{_escaped(each.label)}:** {_escaped(each.text)}\n" for each in page.alerts
        ).strip(),
        _bullets(page.findings),
        *map(_table, page.summary),
        _escaped(" ".join(page.legend)),
        _bullets(page.advice, "**To do:** "),
        _bullets(page.notes, "Note: "),
        _escaped(" ".join(page.footer)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
