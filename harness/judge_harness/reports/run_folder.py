"""Renders the files of a run directory."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import orjson

from judge_harness.findings import AuditFindings, Findings, LeaderboardFindings
from judge_harness.items import Item, Label
from judge_harness.reports import assemble, html, junit, markdown, spreadsheet
from judge_harness.reports.leaderboard_page import alpacaeval_table
from judge_harness.reports.page import Chart, Section, Table
from judge_harness.run_directory import TABLES, VERDICTS, RunExtent, SaveLocation, write_run
from judge_harness.storage import LABELS, TEXTS, Content
from judge_harness.verdict_lines import json_lines

MOST_TEXT = 8 * 2**20  # Bytes.


def save(result: Findings, directory: Path) -> SaveLocation:
    """Write the files of `result` to `directory`, by the rules of `write_run`."""
    result = result.without_texts or result
    usable_call_count = result.calls.ok if result.evidence else 0  # `compare` stores no calls.
    extent = RunExtent(usable_call_count, result.has_uncached_replies)
    return write_run(directory, _render_files(result), extent, is_complete=not result.problems)


def _render_files(result: Findings) -> Iterator[tuple[str, Content]]:
    """Yield the relative path and the content of each file of a run directory."""
    page = assemble.page_for(result)
    sections = page.sections()
    if evidence := result.evidence:
        yield VERDICTS, json_lines(evidence.table, evidence.details)
        if evidence.texts:
            yield TEXTS, _texts(evidence.texts, sections)
        if evidence.labels:
            yield LABELS, map(_label_line, evidence.labels)
    if isinstance(result, AuditFindings) and result.debiased:
        yield "debiased.jsonl", json_lines(result.debiased.table, result.debiased.details)
    yield "result.json", result.to_json().encode() + b"\n"
    yield "report.html", html.render(page, sections).encode()
    yield "summary.md", markdown.render(page).encode()
    yield "junit.xml", junit.render(result, page)
    tables = list(_tables(sections))
    if isinstance(result, LeaderboardFindings) and not result.scale:
        tables.append(alpacaeval_table(result.models))
    for name, table in _named(tables).items():
        yield f"{TABLES}/{name}", spreadsheet.render(table).encode()


def _texts(items: Mapping[str, Item], sections: Sequence[Section]) -> Iterator[bytes]:
    """First the items that the report shows, and then others while there is room."""
    lists = (b for s in sections for b in s.blocks if isinstance(b, Chart) and b.kind == "examples")
    shown = (case["item"] for each in lists for case in each.data["cases"])
    room = MOST_TEXT
    for name in filter(items.__contains__, dict.fromkeys(chain(shown, sorted(items)))):
        item = items[name]
        line = orjson.dumps(
            {"item": name, "question": item.question, "answers": dict(item.answers)}
        )
        if (room := room - len(line) - 1) < 0:
            return
        yield line + b"\n"


def _label_line(label: Label) -> bytes:
    """Every line has the same keys, so that they read back as one layout."""
    line: dict[str, object] = {"rater": label.rater, "item": label.item}
    if label.first and not label.second:
        line |= {"model": label.first, "criterion": label.criterion, "score": label.value}
    else:
        winner = label.gold or ("first", "tie", "second")[int(2 * label.value)]
        line |= {"first": label.first, "second": label.second, "verdict": winner}
    return orjson.dumps(line) + b"\n"


def _tables(sections: Sequence[Section]) -> Iterator[Table]:
    for block in (block for section in sections for block in section.blocks):
        if table := block.table if isinstance(block, Chart) else block:
            yield table.export or table


def _named(tables: Sequence[Table]) -> dict[str, Table]:
    named: dict[str, Table] = {}
    for table in tables:
        twins = sum(other.name == table.name for other in named.values())
        named[f"{table.name}-{twins + 1}.csv" if twins else f"{table.name}.csv"] = table
    return named
