"""The public functions. Their keywords' help and defaults are declared in `options.py`.

A keyword that is None is left to the config file, or else to its default. `**others` only
catches a mistyped keyword, so that the error can suggest the right one.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Never, Protocol

from judge_harness.blocking import run_to_end
from judge_harness.jobs import batch
from judge_harness.jobs import cache as cache_jobs
from judge_harness.jobs.audit import AuditJob
from judge_harness.jobs.batch_folder import BatchFolder, BatchStatus
from judge_harness.jobs.compare import run_compare
from judge_harness.jobs.demo import run_demo
from judge_harness.jobs.executing import Execution, one_family_of_errors
from judge_harness.jobs.leaderboard import LeaderboardJob
from judge_harness.jobs.probe import ProbeJob
from judge_harness.jobs.sheet import Sheet, draw_sheet
from judge_harness.keywords import as_keywords, documented, given, keywords_of
from judge_harness.options import (
    AuditOptions,
    CompareOptions,
    Function,
    JudgeLike,
    LabelOptions,
    LeaderboardOptions,
    PathName,
    ProbeOptions,
    Progress,
)
from judge_harness.readers.config import with_config
from judge_harness.results import AuditResult, CompareResult, LeaderboardResult, ProbeResult


class DataFrame(Protocol):
    """A pandas, polars or pyarrow table."""

    @property
    def columns(self) -> Any: ...


PathLike = str | os.PathLike[str]
Data = PathLike | Iterable[PathLike] | Iterable[Mapping[str, Any]] | DataFrame


@documented(AuditOptions)
def audit(
    data: Data,
    /,
    *,
    judge: JudgeLike | Sequence[JudgeLike] | None = None,
    gates: str | Sequence[str] | None = None,
    protocol: str | Sequence[str] | None = None,
    repeats: int | None = None,
    repeat_sample: int | None = None,
    all_orders: bool | None = None,
    early_stop: bool | None = None,
    sample: int | None = None,
    baseline: str | None = None,
    candidates: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    scale: str | tuple[float, float] | None = None,
    rubric: PathName | None = None,
    criterion: str | None = None,
    labels: Data | None = None,
    prompt: PathName | None = None,
    var: Mapping[str, str] | None = None,
    verdict_format: str | None = None,
    choices: str | Sequence[str] | None = None,
    ties: bool | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    api_key_header: str | None = None,
    headers: Mapping[str, str] | None = None,
    extra_body: Mapping[str, Any] | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    rate_limit: float | None = None,
    timeout: float | None = None,
    price: str | tuple[float, float] | None = None,
    max_calls: int | None = None,
    max_cost: float | None = None,
    dry_run: bool | None = None,
    cache: PathName | None = None,
    offline: bool | None = None,
    fresh: str | None = None,
    record: PathName | None = None,
    replay: PathName | None = None,
    seed: int | None = None,
    out: PathName | None = None,
    no_texts: bool | None = None,
    config: PathName | None = None,
    on_progress: Progress | None = None,
    **others: Never,
) -> AuditResult:
    """Measure position bias, by calling `judge` on items or from recorded verdicts.

    `data` is a path, a list of paths, a list of dicts or a data frame.
    """
    return Execution(AuditJob, data, given(locals()), as_keywords).run()


@keywords_of(audit)
async def audit_async(data: Data, /, **others: Any) -> AuditResult:
    """As `audit`, to await."""
    return await Execution(AuditJob, data, given(locals()), as_keywords).run_async()


@documented(LeaderboardOptions)
def leaderboard(
    data: Data,
    /,
    *,
    judge: JudgeLike | Sequence[JudgeLike] | None = None,
    method: str | None = None,
    reference: PathName | None = None,
    length: str | None = None,
    style: bool | None = None,
    calibration: PathName | None = None,
    save_calibration: PathName | None = None,
    ranking: PathName | Mapping[str, float] | None = None,
    early_stop: bool | None = None,
    sample: int | None = None,
    top: int | None = None,
    pool_judges: bool | None = None,
    target_width: float | None = None,
    gates: str | Sequence[str] | None = None,
    protocol: str | Sequence[str] | None = None,
    repeats: int | None = None,
    repeat_sample: int | None = None,
    baseline: str | None = None,
    candidates: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    scale: str | tuple[float, float] | None = None,
    rubric: PathName | None = None,
    criterion: str | None = None,
    labels: Data | None = None,
    prompt: PathName | None = None,
    var: Mapping[str, str] | None = None,
    verdict_format: str | None = None,
    choices: str | Sequence[str] | None = None,
    ties: bool | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    api_key_header: str | None = None,
    headers: Mapping[str, str] | None = None,
    extra_body: Mapping[str, Any] | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    rate_limit: float | None = None,
    timeout: float | None = None,
    price: str | tuple[float, float] | None = None,
    max_calls: int | None = None,
    max_cost: float | None = None,
    dry_run: bool | None = None,
    cache: PathName | None = None,
    offline: bool | None = None,
    fresh: str | None = None,
    record: PathName | None = None,
    replay: PathName | None = None,
    seed: int | None = None,
    out: PathName | None = None,
    no_texts: bool | None = None,
    config: PathName | None = None,
    on_progress: Progress | None = None,
    **others: Never,
) -> LeaderboardResult:
    """Rank models by raw and length-controlled win rate.

    `data` is a path, a list of paths, a list of dicts or a data frame.
    """
    return Execution(LeaderboardJob, data, given(locals()), as_keywords).run()


@keywords_of(leaderboard)
async def leaderboard_async(data: Data, /, **others: Any) -> LeaderboardResult:
    """As `leaderboard`, to await."""
    return await Execution(LeaderboardJob, data, given(locals()), as_keywords).run_async()


@documented(ProbeOptions)
def probe(
    data: Data,
    /,
    *,
    judge: JudgeLike | Sequence[JudgeLike] | None = None,
    probes: str | Function | Sequence[str | Function] | None = None,
    gates: str | Sequence[str] | None = None,
    sample: int | None = None,
    generator: JudgeLike | None = None,
    save_calibration: PathName | None = None,
    baseline: str | None = None,
    candidates: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    scale: str | tuple[float, float] | None = None,
    rubric: PathName | None = None,
    criterion: str | None = None,
    labels: Data | None = None,
    prompt: PathName | None = None,
    var: Mapping[str, str] | None = None,
    verdict_format: str | None = None,
    choices: str | Sequence[str] | None = None,
    ties: bool | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    api_key_header: str | None = None,
    headers: Mapping[str, str] | None = None,
    extra_body: Mapping[str, Any] | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    rate_limit: float | None = None,
    timeout: float | None = None,
    price: str | tuple[float, float] | None = None,
    max_calls: int | None = None,
    max_cost: float | None = None,
    dry_run: bool | None = None,
    cache: PathName | None = None,
    offline: bool | None = None,
    fresh: str | None = None,
    record: PathName | None = None,
    replay: PathName | None = None,
    seed: int | None = None,
    out: PathName | None = None,
    no_texts: bool | None = None,
    config: PathName | None = None,
    on_progress: Progress | None = None,
    **others: Never,
) -> ProbeResult:
    """Test whether a judge can be fooled, as by padding, empty answers or injected text.

    `data` is a path, a list of paths, a list of dicts or a data frame.
    """
    return Execution(ProbeJob, data, given(locals()), as_keywords).run()


@keywords_of(probe)
async def probe_async(data: Data, /, **others: Any) -> ProbeResult:
    """As `probe`, to await."""
    return await Execution(ProbeJob, data, given(locals()), as_keywords).run_async()


@documented(CompareOptions)
def compare(
    before: Data,
    after: Data,
    *,
    judge: str | Iterable[str] = (),
    gates: str | Sequence[str] | None = None,
    baseline: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    scale: str | tuple[float, float] | None = None,
    rubric: PathName | None = None,
    criterion: str | None = None,
    labels: Data | None = None,
    out: PathName | None = None,
) -> CompareResult:
    """Paired differences between two runs, on the items that they share."""
    options = given(locals() | {"others": {}, "before": None, "after": None})
    options["judge"] = [judge] if isinstance(judge, str) else list(judge)
    with one_family_of_errors(as_keywords):
        return run_compare(before, after, CompareOptions(**options))


@documented(LabelOptions)
def label(
    data: Data,
    /,
    *,
    out: PathName,
    count: int | None = None,
    labels: Data | None = None,
    baseline: str | None = None,
    candidates: str | Sequence[str] | None = None,
    scale: str | tuple[float, float] | None = None,
    rubric: PathName | None = None,
    criterion: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    seed: int | None = None,
    config: PathName | None = None,
    **others: Never,
) -> Sheet:
    """Draw a random, blind sheet for a person to fill in. `labels=` reads it back."""
    options = given(locals())
    with one_family_of_errors(as_keywords):
        return draw_sheet(data, with_config(LabelOptions(**options)))


def demo(out: PathName | None = None, seed: int = 0) -> tuple[AuditResult, LeaderboardResult]:
    """An audit and a leaderboard on bundled items, with simulated judges. Nothing is sent.

    With `out`, an audit of a judge that scores single answers is saved there too.
    """
    with one_family_of_errors(as_keywords):
        return run_demo(out, seed)[:2]


@keywords_of(audit)
def export_batch(data: Data, /, **others: Any) -> BatchStatus:
    """Write the calls that `audit` would send with these options as batch files in `out`."""
    options = given(locals())
    with one_family_of_errors(as_keywords):
        return run_to_end(batch.export_batch(data, options))


def import_batch(
    folder: PathName, results: PathName | Iterable[PathName] = (), *, cache: PathName | None = None
) -> BatchStatus:
    """Take a batch engine's result files, in any order, into the cache."""
    paths = [results] if isinstance(results, str | Path) else results
    with one_family_of_errors(as_keywords):
        return BatchFolder.open(folder).take_in(map(Path, paths), cache)


def submit_batch(folder: PathName) -> BatchStatus:
    """Start an exported folder on the hosted Batch API. Safe to call again."""
    with one_family_of_errors(as_keywords):
        return run_to_end(batch.submit_batch(folder))


def collect_batch(folder: PathName, *, wait: float | None = None) -> BatchStatus:
    """Fetch and import ended batches. With `wait`, look that many seconds apart until all end."""
    with one_family_of_errors(as_keywords):
        return run_to_end(batch.collect_batch(folder, wait))


def cache_summary(cache: PathName | None = None) -> cache_jobs.CacheSummary:
    """What the cache holds, by judge."""
    return cache_jobs.summarise_cache(cache)


def prune_cache(
    cache: PathName | None = None,
    *,
    judge: str | None = None,
    older_than: float | None = None,
    dry_run: bool = False,
) -> int:
    """Delete the replies that are `judge`'s and over `older_than` days old. Give one or both."""
    with one_family_of_errors(as_keywords):
        return cache_jobs.prune(cache, judge, older_than, dry_run)
