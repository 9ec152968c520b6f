"""What every job reports beside its figures: calls, cost, what went wrong, and how it was run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

import numpy as np

from judge_harness.assessment.calls import format_hint
from judge_harness.calling.runner import Runner
from judge_harness.evidence import Evidence
from judge_harness.findings import Calls, Spend
from judge_harness.privacy import redact_evidence
from judge_harness.readers.load import Inputs
from judge_harness_audits.table import Ints, Kind, Status
from judge_harness_providers.redaction import Redactor

_NOTES = {
    "several_labels": (
        "held several different labels; a verdict was taken only where the wording settled it"
    ),
    "repaired": "were not valid JSON; their winner field was recovered",
    "no_logprobs": "came without log-probabilities, so their text gave a hard verdict",
}
_NOTHING_USABLE = {
    Status.UNPARSED: "no reply held a verdict in the expected form",
    Status.TRUNCATED: "the replies were cut short",
    Status.REFUSED: "the judge refused to answer",
}
_FEWEST_TO_BE_ODD = 10


class Summary(TypedDict):
    calls: Calls
    spent: Spend
    dry_run: Spend | None
    first_requests: dict[str, dict[str, Any]]
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    interrupted: bool
    setup: dict[str, Any]
    evidence: Evidence
    has_uncached_replies: bool
    stopping_errors: tuple[str, ...]


def summarise(
    inputs: Inputs,
    runner: Runner | None,
    used: Evidence,
    planned: int,
    setup: dict[str, Any],
    notes: Sequence[str] = (),
    problems: Sequence[str] = (),
) -> Summary:
    """`used` holds the calls that the result rests on."""
    redactor = Redactor()
    used = redact_evidence(used, redactor)
    statuses = np.bincount(used.table.status, minlength=len(Status)).tolist()
    sent, cached = (runner.sender.sent, runner.cached) if runner else (0, 0)
    dry_run = runner.dry_run if runner else None
    found_problems: list[str] = []
    found_notes = [*inputs.notes, *(_runner_notes(runner) if runner else ())]
    judges = runner.judges if runner else {}
    if dry_run is None:
        stopped = {name: judge.health.unanswered_because for name, judge in judges.items()}
        for name, rows in used.table.rows_by_judge():
            found_problems += _problems(name, used, rows, stopped.pop(name, None))
            found_notes += _notes(name, used, rows)
        found_problems += [f"{name}: {why}." for name, why in stopped.items() if why]
    stored = {
        n: judge for run in inputs.runs for n, judge in run.judges.items() if n in used.table.judges
    }
    described = runner.describe() if runner else {}
    described["judges"] = stored | described.get("judges", {})
    return Summary(
        calls=Calls(planned, len(used.table), sent, cached, *statuses[: Status.PENDING]),
        spent=runner.sender.budget.spend() if runner else Spend(),
        dry_run=dry_run.spend() if dry_run else None,
        first_requests=redactor.redact_value(dry_run.first_requests) if dry_run else {},
        problems=tuple(found_problems or problems),
        notes=tuple(dict.fromkeys(map(redactor.redact_text, [*found_notes, *notes]))),
        setup={"inputs": inputs.sources, **setup, **described},
        interrupted=bool(runner and runner.interrupted),
        evidence=used,
        has_uncached_replies=bool(runner and runner.has_uncached_replies),
        stopping_errors=tuple(e for judge in judges.values() for e in judge.health.stopping_errors),
    )


def _runner_notes(runner: Runner) -> Iterator[str]:
    yield from runner.notes
    for name, judge in runner.judges.items():
        if judge.grader.settings.spec is None and judge.grader.settings.price:
            yield f"The tokens and cost of {name} are estimated from the size of the texts."
        if runner.dry_run and judge.health.skipped:
            yield f"These figures stop where {name} would: {judge.health.stopped}."
    if runner.dry_run and runner.dry_run.duplicates:
        yield f"{runner.dry_run.duplicates:,} calls are the same as another, and are sent once."
    if runner.gaps and not runner.dry_run:
        yield (
            "Cached replies from beyond where the run stopped are included, so this is a random "
            "sample of the questions only if the runs that cached them were."
        )


def _problems(name: str, used: Evidence, rows: Ints, stopped: str | None) -> Iterator[str]:
    status = used.table.status[rows]
    failed = rows[status == Status.FAILED].tolist()
    if stopped:
        yield f"{name} stopped short: {stopped}. Cached replies will not be bought again."
    elif failed:
        cause = Counter(used.detail("error", row) for row in failed).most_common(1)[0][0]
        yield (
            f"{len(failed):,} calls to {name} "
            f"failed{f', most often so: {cause}' if cause else ''}. "
            "The same command asks for those alone again."
        )
    answered = status[status != Status.FAILED]
    partly_read = any(not np.isnan(each[rows]).all() for each in used.table.scores.values())
    if len(answered) and not ((status == Status.OK).any() or partly_read):
        commonest = Status(int(np.bincount(answered).argmax()))
        row = int(rows[status == commonest][0])
        why = used.detail("error", row) or _NOTHING_USABLE[commonest]
        hint = format_hint(used, rows[status == commonest])
        yield f"Nothing from {name} is usable: {why}." + (f" {hint}" if hint else "")


def _notes(name: str, used: Evidence, rows: Ints) -> Iterator[str]:
    table = used.table
    ordered = rows[table.ok[rows] & (table.kind[rows] != Kind.UNORDERED)]
    if len(ordered) >= _FEWEST_TO_BE_ODD and not table.scores and np.ptp(table.pick[ordered]) == 0:
        yield (
            f"All {len(ordered):,} verdicts of {name} are identical. Read a few replies to see "
            "whether it judges at all."
        )
    numbers = rows.tolist() if used.details else []

    def column(detail: str) -> list[Any]:
        values = used.details.get(detail)
        return [values[row] for row in numbers if values[row] is not None] if values else []

    for note, uses in sorted(Counter(column("note")).items()):
        if note in _NOTES:
            yield f"{uses:,} replies of {name} {_NOTES[note]}."
    if cut := [
        error
        for row in rows[table.status[rows] == Status.TRUNCATED].tolist()
        if (error := used.detail("error", row))
    ]:
        yield (
            f"In {len(cut):,} calls to {name}, {cut[0]}. Until then, each run pays for them again."
        )
    unread = rows[table.status[rows] == Status.UNPARSED].tolist()
    if errors := [error for row in unread if (error := used.detail("error", row))]:
        yield f"{len(errors):,} replies of {name} are unparsed, as when {errors[0]}."
    if masses := [mass for mass in column("label_mass") if isinstance(mass, float)]:
        yield f"{name} put {np.mean(masses):.0%} of its probability on valid labels."
