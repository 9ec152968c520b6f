"""Prints results, errors and progress. Nothing else in the package prints."""

import json
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

import click

from judge_harness.cli.parameters import given

if TYPE_CHECKING:
    from judge_harness.jobs.job import Job
    from judge_harness.results import Result

_FIRST_LINE_SECONDS, _LINE_SECONDS = 10, 30


def say(text: str, err: bool = False) -> None:
    """Text that the terminal's encoding lacks is escaped rather than fatal."""
    from judge_harness.reports.page import printable

    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(printable(text).encode(encoding, "backslashreplace").decode(encoding), err=err)


def as_json_text(value: object) -> str:
    from judge_harness.findings import plain

    return json.dumps(plain(value), indent=1)


@contextmanager
def reported_errors(as_json: bool = False) -> Iterator[None]:
    """Print an error and exit. A result that could not be saved is printed too."""
    from judge_harness.errors import InputError, JudgeHarnessError, StorageError
    from judge_harness.findings import BAD_INPUT, INCOMPLETE
    from judge_harness.jobs.executing import one_family_of_errors
    from judge_harness_providers.redaction import Redactor

    try:
        with one_family_of_errors():
            yield
    except JudgeHarnessError as error:
        if isinstance(error, StorageError) and error.result:
            _print_result(error.result, as_json)
        say(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else INCOMPLETE)
    except click.ClickException:
        raise
    except Exception:  # Python's own status for a crash is 1, which would read as a failed gate.
        say(Redactor().redact_error_text(traceback.format_exc()), err=True)
        sys.exit(INCOMPLETE)
    except KeyboardInterrupt:
        say("Interrupted. Replies so far are cached: the same command resumes.", err=True)
        sys.exit(INCOMPLETE)


def _progress_lines() -> Callable[[int, int, bool], None]:
    """For a log, which cannot be redrawn."""
    next_at = time.monotonic() + _FIRST_LINE_SECONDS

    def update(done: int, planned: int, stopping: bool) -> None:
        nonlocal next_at
        if time.monotonic() >= next_at:
            next_at = time.monotonic() + _LINE_SECONDS
            say(f"Judged {done:,} of {planned:,} calls.", err=True)

    return update


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int, bool], None]]:
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    task = bar.add_task("Starting", total=None)

    def update(done: int, planned: int, stopping: bool) -> None:
        text = "Finishing paid calls; Ctrl-C quits" if stopping else "Judging"
        bar.update(task, completed=done, total=planned, description=text)

    with bar:
        yield update


def run(job: type[Job[Result]], files: tuple[str, ...], flags: dict[str, Any]) -> NoReturn:
    from judge_harness.jobs.executing import Execution
    from judge_harness.results import Interrupted

    as_json = flags.pop("as_json")
    with reported_errors(as_json), progress_bar() as on_progress:
        try:
            result = Execution(job, files, given(flags | {"on_progress": on_progress})).run()
        except Interrupted as interruption:
            result = interruption.result
    finish(result, as_json)


def finish(result: Result, as_json: bool) -> NoReturn:
    _print_result(result, as_json)
    sys.exit(result.exit_code)


def _print_result(result: Result, as_json: bool) -> None:
    from judge_harness.reports.assemble import alerts
    from judge_harness.reports.page import one_line

    if as_json:
        click.echo(result.to_json())
        for alert in alerts(result):
            say(one_line(f"{alert.label}: {alert.text}"), err=True)
    elif result.output_directory:
        say(f"{result}\nReport: {result.output_directory / 'report.html'}")
    else:
        say(str(result))
