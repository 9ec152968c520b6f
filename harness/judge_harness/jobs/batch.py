"""Hands a run's uncached calls to a batch engine: as files, or through the hosted Batch API."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judge_harness.calling.cache import cache_folder
from judge_harness.calling.retries import with_retries
from judge_harness.errors import BatchApiError, InputError
from judge_harness.jobs.audit import AuditJob
from judge_harness.jobs.batch_folder import (
    MANIFEST,
    MOST_REQUESTS,
    BatchFolder,
    BatchStatus,
    RequestFile,
    RequestWriter,
)
from judge_harness.options import AuditOptions
from judge_harness.readers.config import with_config
from judge_harness.storage import held, write_whole
from judge_harness_providers.messages import CallError, FatalError, SuspectError

if TYPE_CHECKING:
    from judge_harness_providers.batch_api import BatchApi

_ENDED = ("completed", "failed", "expired", "cancelled")


async def export_batch(data: Any, given: Mapping[str, Any]) -> BatchStatus:
    options = with_config(AuditOptions(**given))
    if options.out is None:
        raise InputError("name the folder for the batch files with --out")
    if options.max_calls is not None or options.max_cost is not None:
        raise InputError(
            "a batch engine cannot be held to --max-calls or --max-cost: export without them, "
            "after checking the price of the audit with --dry-run"
        )
    for name in ("record", "replay", "early_stop", "no_texts"):
        if given.get(name):
            raise InputError(f"{options.flag(name)} cannot apply to a batch: give it to the audit")
    with held(Path(options.out), wait=False):
        return await _write_requests(data, options, given.keys(), Path(options.out))


async def _write_requests(
    data: Any, options: AuditOptions, explicit_options: Collection[str], path: Path
) -> BatchStatus:
    earlier = BatchFolder.open(path).files if (path / MANIFEST).exists() else []
    if any(file.file_id and not file.collected for file in earlier):
        raise InputError(
            f"{path} has a batch under way: submit and collect it "
            "first, or it would be paid for twice"
        )
    job = AuditJob(data, options.updated(dry_run=True, replay=None), explicit_options)
    runner = job.source.runner
    if not (runner and runner.dry_run):
        raise InputError(
            f"{job.source.inputs.sources[0]} holds the verdicts already: a batch is made from items"
        )
    files = [replace(file, superseded=True) for file in earlier]
    folder = BatchFolder(path, str(cache_folder(options.cache).absolute()), files)
    writer = RequestWriter(folder, [judge.grader for judge in runner.judges.values()])
    runner.dry_run.on_request = writer.add
    await job.ask()
    writer.save()
    return folder.take_in([])


async def submit_batch(path: str | Path) -> BatchStatus:
    """Each step is saved as it is done, so running this again never starts a batch twice."""
    with held(Path(path), wait=False):
        folder = BatchFolder.open(path)
        for file in folder.current:
            if file.secret_headers:
                raise InputError(
                    "secret headers and addresses are not stored with a batch: export it with "
                    "--api-key-env, and with the address in a variable such as OPENAI_BASE_URL"
                )
            if not (file.batch_id or file.collected):
                await _hosted(_submit, folder, file)
        return folder.take_in([])


async def _submit(api: BatchApi, folder: BatchFolder, file: RequestFile) -> None:
    try:
        if file.file_id:
            file.batch_id = await api.find(file.file_id)
        elif content := folder.unanswered(file):
            file.file_id, file.sent = await api.upload(file.name, content), content.count(b"\n")
            folder.save()
        else:
            file.collected = True
        if file.file_id and not file.batch_id:
            try:
                await api.await_processing(file.file_id)
                file.batch_id = await api.start(file.file_id)
            except FatalError, SuspectError:  # It was refused outright, so nothing is under way.
                file.file_id = None
                raise
    finally:
        folder.save()


async def collect_batch(path: str | Path, wait: float | None) -> BatchStatus:
    """With `wait`, look again after that many seconds until every batch has ended."""
    folder = BatchFolder.open(path)
    if not any(file.batch_id or file.collected for file in folder.files):
        raise InputError(f"{path} is not submitted: run `batch submit` first")
    failures = {}
    while True:
        for file in folder.running:
            if failure := await _hosted(_fetch, folder, file):
                failures[str(file.batch_id)] = failure
        if not (folder.running and wait):
            break
        await asyncio.sleep(wait)
    status = folder.take_in(sorted(folder.path.glob("results-*.jsonl")), hosted=True)
    for file in folder.current:
        if file.collected and file.most and status.missing:  # `submit` sends its next part.
            file.file_id, file.batch_id, file.collected = None, None, False
    folder.save()  # Only now: a batch is collected once its replies are in the cache.
    return replace(status, ended_badly=failures)


async def _fetch(api: BatchApi, folder: BatchFolder, file: RequestFile) -> str | None:
    """How the batch ended, if that was badly."""
    batch = await api.look_up(str(file.batch_id))
    if batch.get("status") not in _ENDED:
        return None
    # An expired or cancelled batch still has the replies that were paid for.
    deleted = False
    for part in ("output", "error"):
        if file_id := batch.get(f"{part}_file_id"):
            name = f"results-{Path(str(file.batch_id)).name}-{part}.jsonl"
            if (content := await api.download(file_id)) is None:
                deleted = True
            else:
                write_whole(folder.path / name, content)
    file.collected, errors = True, json.dumps(batch.get("errors") or "")
    if "token_limit_exceeded" in errors:
        file.most = max((file.sent or MOST_REQUESTS) // 2, 1)
        return (
            "it was too large for the account's queue. Submit and collect again until nothing is "
            f"missing: each batch now holds at most {file.most:,} requests"
        )
    if deleted:
        return "its results were deleted from the service: export again to ask anew"
    if batch["status"] == "completed":
        return None
    return file.provider().redactor.redact_error_text(f"{batch['status']} {errors}")[:300]


async def _hosted[Value](
    step: Callable[[BatchApi, BatchFolder, RequestFile], Awaitable[Value]],
    folder: BatchFolder,
    file: RequestFile,
) -> Value:
    from judge_harness_providers.batch_api import (
        BatchApi,  # It brings in the HTTP libraries, which are slow.
    )

    async with aclosing(file.provider()) as provider:
        try:
            return await with_retries(partial(step, BatchApi(provider), folder, file))
        except CallError as error:
            provider.redactor.redact_call_error(error)
            raise BatchApiError(
                f"the Batch API failed on {file.name}: {error}. The same command resumes"
            ) from None
