"""The commands that produce a result."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from judge_harness.cli.batch import batch
from judge_harness.cli.cache import cache
from judge_harness.cli.output import finish, reported_errors, run, say
from judge_harness.cli.parameters import FILES, JSON, Command, given


@contextmanager
def _never_as_a_failed_gate() -> Iterator[None]:
    """click would exit with 1 on Ctrl-C or a closed pipe."""
    try:
        yield
    except KeyboardInterrupt, BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # So that the last flush does not fail too.
        sys.exit(4)


class _Group(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _never_as_a_failed_gate():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _never_as_a_failed_gate():
            return super().invoke(ctx)


@click.group(
    cls=_Group,
    commands=[batch, cache],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="judge-harness")
def cli() -> None:
    """Find out whether to trust an LLM judge.

    \b
    Exit status: 0 done and gates passed; 1 a gate failed; 2 bad input or usage;
    3 a gate is inconclusive; 4 the run is incomplete.
    """


@cli.command(cls=Command, options="RunOptions", only=("out", "seed"))
@JSON
def demo(as_json: bool, out: str | None, seed: int | None) -> None:
    """Run the jobs offline, on bundled data, with simulated judges."""
    from dataclasses import replace

    from judge_harness.jobs.demo import run_demo

    with reported_errors():
        results = run_demo(out, seed or 0)
    if as_json:
        parts = zip(("audit", "leaderboard", "scores"), results, strict=True)
        click.echo(json.dumps({name: result.to_dict() for name, result in parts}, indent=1))
        return
    say(results[0].notes[0])
    for title, result in zip(
        (
            "1. Is the judge biased by position?",
            "2. Who wins once length is controlled?",
            "3. Can a judge that scores from 1 to 5 be trusted?",
        ),
        results,
        strict=True,
    ):
        say(f"\n== {title} ==\n\n{replace(result, notes=())}")
    say(
        f"\nReports: report.html in {out}/audit, {out}/leaderboard and {out}/scores"
        if out
        else "\nAdd --out DIR to see the HTML reports."
    )
    say("On your own data: judge-harness audit items.jsonl --judge openai:MODEL --dry-run")


@cli.command(cls=Command, options="AuditOptions")
@FILES
@JSON
def audit(files: tuple[str, ...], **options: Any) -> None:
    """Measure a judge's position bias.

    FILE holds items, for --judge to judge; or recorded verdicts; or is a run folder.
    """
    from judge_harness.jobs.audit import AuditJob

    run(AuditJob, files, options)


@cli.command(cls=Command, options="LeaderboardOptions")
@FILES
@JSON
def leaderboard(files: tuple[str, ...], **options: Any) -> None:
    """Rank models by raw and length-controlled win rate.

    FILE holds items, for --judge to judge; or recorded verdicts or preferences; or is a run folder.
    """
    from judge_harness.jobs.leaderboard import LeaderboardJob

    run(LeaderboardJob, files, options)


@cli.command(cls=Command, options="ProbeOptions")
@FILES
@JSON
def probe(files: tuple[str, ...], **options: Any) -> None:
    """Test whether a judge can be fooled, as by padding or injected text."""
    from judge_harness.jobs.probe import ProbeJob

    run(ProbeJob, files, options)


@cli.command(cls=Command, options="LabelOptions")
@FILES
def label(files: tuple[str, ...], **options: Any) -> None:
    """Draw a random, blind sheet for a person to fill in.

    FILE holds questions and answers, or is a run folder. --labels reads the sheet back.
    """
    from judge_harness.jobs.sheet import draw_sheet
    from judge_harness.options import LabelOptions
    from judge_harness.readers.config import with_config

    with reported_errors():
        sheet = draw_sheet(files, with_config(LabelOptions(**given(options))))
    for note in sheet.notes:
        say(f"Note: {note}")
    say(
        f"Wrote {sheet.rows:,} rows to {sheet.path}. Fill in its last column, from the top down.\n"
        f"Then add --labels {sheet.path} to audit or leaderboard; or to label, for a second sheet."
    )


@cli.command(cls=Command, options="CompareOptions")
@click.argument("before")
@click.argument("after")
@JSON
def compare(before: str, after: str, as_json: bool, **options: Any) -> None:
    """Set two runs side by side, on the items that they share.

    BEFORE and AFTER are run folders or files of recorded verdicts.
    """
    from judge_harness.jobs.compare import run_compare
    from judge_harness.options import CompareOptions

    with reported_errors(as_json):
        result = run_compare(before, after, CompareOptions(**given(options)))
    finish(result, as_json)
