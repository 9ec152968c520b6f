"""A page as one self-contained HTML file, or as a fragment for a notebook."""

import base64
import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from judge_harness.reports import spreadsheet
from judge_harness.reports.page import Page, Section, Table, printable

MOST_ROWS = 250
FOLDED_ABOVE = 60  # Rows.
MOST_ALERTS = 4  # Before the rest are folded away, so that the finding stays on the first screen.
_LARGEST_DOWNLOAD = 60_000


def _resource(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _download(table: Table) -> str | None:
    if len(table.rows) * len(table.columns) > 10 * MOST_ROWS:
        return None
    content = spreadsheet.render(table).encode("utf-8-sig")
    return (
        f"data:text/csv;base64,{base64.b64encode(content).decode()}"
        if len(content) < _LARGEST_DOWNLOAD
        else None
    )


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Compiling them would take a tenth of a cached run. Jinja keeps them in a private folder."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _environment() -> jinja2.Environment:
    def finalize(value: Any) -> Any:
        return printable(value) if type(value) is str else value

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_resource),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with suppress(OSError, RuntimeError):
        environment.bytecode_cache = _CompiledTemplates(pattern="judge-harness-%s.cache")
    environment.globals |= {
        "download": _download,
        "most_rows": MOST_ROWS,
        "most_alerts": MOST_ALERTS,
        "folded_above": FOLDED_ABOVE,
    }
    return environment


def render(page: Page, sections: Sequence[Section] | None = None) -> str:
    script = _resource("report.js")
    shown = [section for section in sections or page.sections() if section.blocks]
    return (
        _environment()
        .get_template("report.html")
        .render(
            page=page,
            sections=shown,
            anchors={section.anchor for section in shown} - {""},
            date=time.strftime("%Y-%m-%d", time.gmtime()),
            style=Markup(_resource("report.css")),
            script=Markup(script),
            script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        )
    )


def render_fragment(page: Page) -> str:
    return _environment().get_template("notebook.html").render(page=page)
