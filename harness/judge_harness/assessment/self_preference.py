"""Notices a judge that is also a candidate, and measures whether it favours itself."""

import re
from collections.abc import Sequence

from judge_harness_audits.contrasts import Change, self_preference
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.table import VerdictTable

_DATE = re.compile(r"[-_@](\d{4}|\d{8}|\d{4}-\d\d-\d\d|latest)$")


def namesakes(judge: str, candidates: Sequence[str]) -> list[str]:
    """Candidates that look like the judge's own model, whatever its date or prefix."""
    own = {_DATE.sub("", part) for part in re.split("[:/]", judge.lower())}
    models = {name: name.lower().rpartition("/")[2].partition(":")[0] for name in candidates}
    simulated = judge.startswith("fixture:")
    return [name for name, model in models.items() if _DATE.sub("", model) in own and not simulated]


def measure(table: VerdictTable, judges: Sequence[str]) -> dict[str, dict[str, Change]]:
    """Where there are gold labels on both sides to measure it by."""
    found: dict[str, dict[str, Change]] = {}
    for judge, rows in table.rows_by_judge():
        for name in namesakes(judge, table.candidates) if judge in judges else ():
            if change := self_preference(Pairs(table.take(rows)), table.candidates.index(name)):
                found.setdefault(judge, {})[name] = change
    return found
