"""A page as plain text: any alerts, the finding, and then its short tables."""

import shutil
import textwrap

from rich.cells import cell_len

from judge_harness.reports.page import Column, Page, Table, one_line, printable

_WIDEST_PROSE = 100


def render(page: Page) -> str:
    width = shutil.get_terminal_size((_WIDEST_PROSE, 24)).columns

    def wrapped(lines: list[str], bullet: str = "") -> str:
        wrapper = textwrap.TextWrapper(
            min(width, _WIDEST_PROSE),
            bullet,
            " " * len(bullet),
            break_long_words=False,
            break_on_hyphens=False,
        )
        return "\n".join(wrapper.fill(one_line(line)) for line in lines)

    parts = [
        *(
            f"{one_line(each.title)}:\n{printable(each.text)}\n--- end ---"
            for each in page.listings
        ),
        wrapped([f"{each.label}: {each.text}" for each in page.alerts], "! "),
        wrapped(list(page.findings), "* " if len(page.findings) > 1 else ""),
        *(_grid(table) for table in page.summary),
        wrapped(list(page.legend)),
        wrapped(list(page.advice), "> "),
        wrapped([f"Note: {note}" for note in page.notes]),
        "\n".join(map(one_line, page.footer)),
    ]
    return "\n\n".join(filter(None, parts))


def _grid(table: Table) -> str:
    """Numbers to the right, text to the left. Cells are never cut or wrapped."""
    rows = [[column.title for column in table.columns], *table.texts()]
    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])

    def aligned(text: str, width: int, column: Column) -> str:
        padding = " " * (width - cell_len(text))
        return padding + text if column.spec else text + padding

    lines = [
        "  ".join(map(aligned, row, widths, table.columns, strict=True)).rstrip() for row in rows
    ]
    return "\n".join(filter(None, [one_line(table.title), *lines, table.note]))
