"""The commands that fill the cache through a batch engine."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from judge_harness.cli.output import as_json_text, reported_errors, say
from judge_harness.cli.parameters import FILES, JSON, Command, given

if TYPE_CHECKING:
    from judge_harness.jobs.batch_folder import BatchStatus

_LISTED = 10
_POLL_SECONDS = 30


@click.group()
def batch() -> None:
    """Make the calls on a batch engine, and take its replies into the cache."""


@batch.command(cls=Command, options="AuditOptions", for_a_batch=True)
@FILES
@JSON
def export(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Write the uncached calls as OpenAI batch files, in the folder --out.

    They are those of `audit`. For a leaderboard alone, add --protocol swap.
    """
    from judge_harness.blocking import run_to_end
    from judge_harness.jobs.batch import export_batch

    with reported_errors():
        status = run_to_end(export_batch(files, given(options)))
    text = "\n  ".join([f"Exported {status.requests:,} uncached requests.", *status.files])
    say(as_json_text(status) if as_json else text)


@batch.command("import", cls=Command, options="RunOptions", only=("cache",))
@click.argument("folder")
@click.argument("results", nargs=-1, required=True)
@JSON
def import_(folder: str, results: tuple[str, ...], cache: str | None, as_json: bool) -> None:
    """Take RESULTS for the export in FOLDER into the cache that it was made from."""
    from judge_harness.jobs.batch_folder import BatchFolder

    with reported_errors():
        status = BatchFolder.open(folder).take_in(map(Path, results), cache)
    _finish_import(status, as_json)


@batch.command()
@click.argument("folder")
@JSON
def submit(folder: str, as_json: bool) -> None:
    """Start the export in FOLDER on the hosted Batch API. Safe to run again."""
    from judge_harness.blocking import run_to_end
    from judge_harness.jobs.batch import submit_batch

    with reported_errors():
        status = run_to_end(submit_batch(folder))
    running = ", ".join(status.running) or "nothing"
    text = f"Running: {running}. Fetch the replies with `batch collect`."
    say(as_json_text(status) if as_json else text)


@batch.command()
@click.argument("folder")
@click.option("--wait", is_flag=True, help="Keep looking until every batch has ended.")
@JSON
def collect(folder: str, wait: bool, as_json: bool) -> None:
    """Fetch the ended batches of FOLDER, and import them."""
    from judge_harness.blocking import run_to_end
    from judge_harness.jobs.batch import collect_batch

    with reported_errors():
        status = run_to_end(collect_batch(folder, _POLL_SECONDS if wait else None))
    _finish_import(status, as_json)


def _finish_import(status: BatchStatus, as_json: bool) -> NoReturn:
    from judge_harness.findings import INCOMPLETE, PASSED

    say(as_json_text(status) if as_json else "\n".join(_import_lines(status)))
    sys.exit(INCOMPLETE if status.missing else PASSED)


def _import_lines(status: BatchStatus) -> Iterator[str]:
    missing = status.missing
    yield (
        f"Imported {status.imported:,} replies. {len(missing):,} of {status.requests:,} requests "
        "are missing."
    )
    for key in missing[:_LISTED]:
        yield f"  missing {key}: {status.errors.get(key, 'no result')}"
    if len(missing) > _LISTED:
        yield f"  and {len(missing) - _LISTED:,} more, which --json lists"
    for name, why in status.ended_badly.items():
        yield f"Batch {name} ended as {why}"
    if status.unknown:
        yield f"{status.unknown:,} results belong to no request of this folder."
    if status.running:
        yield f"Still running: {', '.join(status.running)}. Collect again later."
    elif missing:
        yield "Export again for the missing calls, or let audit or leaderboard send them."
    else:
        yield (
            "Now run audit or leaderboard with the same options; add --offline to be sure that "
            "nothing is sent."
        )
