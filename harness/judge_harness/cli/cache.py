"""The command that looks after the cache."""

import json

import click

from judge_harness.cli.output import as_json_text, reported_errors, say
from judge_harness.cli.parameters import JSON, Command


@click.command(cls=Command, options="RunOptions", only=("cache",))
@click.argument(
    "action", type=click.Choice(["show", "prune"]), default="show", metavar="[show|prune]"
)
@JSON
@click.option("--judge", metavar="NAME", help="Prune this judge's replies.")
@click.option(
    "--older-than",
    type=click.FloatRange(min=0),
    metavar="DAYS",
    help="Prune replies older than this.",
)
@click.option("--yes", is_flag=True, help="Do delete them. Without it, prune only counts.")
def cache(
    action: str,
    cache: str | None,
    as_json: bool,
    judge: str | None,
    older_than: float | None,
    yes: bool,
) -> None:
    """Show the cache of replies, or prune it."""
    from judge_harness.jobs.cache import prune, summarise_cache

    if action == "prune":
        with reported_errors():
            count = prune(cache, judge, older_than, dry_run=not yes)
        if as_json:
            say(json.dumps({"matched": count, "deleted": count if yes else 0}))
        else:
            say(
                f"Deleted {count:,} replies."
                if yes
                else f"{count:,} replies match. Add --yes to delete them."
            )
        return
    if yes or judge is not None or older_than is not None:
        raise click.UsageError("--judge, --older-than and --yes go with `cache prune`")
    with reported_errors():
        summary = summarise_cache(cache)
    if as_json:
        say(as_json_text(summary))
        return
    say(f"{summary.folder}: {summary.replies:,} replies, {summary.bytes / 1e6:,.1f} MB")
    for name, each in summary.judges.items():
        tokens = f"{each.input_tokens:,} input and {each.output_tokens:,} output tokens"
        say(f"  {name}: {each.replies:,} replies, {tokens}, {each.oldest} to {each.newest}")
