"""Shows what the cache holds, and prunes it on request."""

import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from judge_harness.calling.cache import ReplyCache, cache_folder, utc_day
from judge_harness.errors import InputError, find_name

_DAY = 86_400


@dataclass(frozen=True)
class CachedJudge:
    replies: int
    input_tokens: int
    output_tokens: int
    oldest: str
    newest: str


@dataclass(frozen=True)
class CacheSummary:
    folder: str
    bytes: int
    replies: int
    judges: dict[str, CachedJudge]


def summarise_cache(cache: str | Path | None) -> CacheSummary:
    facts = defaultdict(list)
    with ReplyCache(cache_folder(cache), create=False, only_reads=True) as store:
        for _, entry in store.entries():
            facts[entry.judge].append(
                (entry.reply.input_tokens or 0, entry.reply.output_tokens or 0, entry.time)
            )
        size = store.bytes_on_disk
    judges = {}
    for name in sorted(facts):
        inputs, outputs, times = zip(*facts[name], strict=True)
        days = (utc_day(pick(times)) for pick in (min, max))
        judges[name] = CachedJudge(len(times), sum(inputs), sum(outputs), *days)
    return CacheSummary(
        str(store.folder), size, sum(judge.replies for judge in judges.values()), judges
    )


def prune(
    cache: str | Path | None, judge: str | None, older_than: float | None, dry_run: bool
) -> int:
    if judge is None and older_than is None:
        raise InputError("say what to prune: --judge, --older-than, or both")
    with ReplyCache(cache_folder(cache), create=False) as store:
        entries = [(key, entry.judge, entry.time) for key, entry in store.entries()]
        judge = (
            None if judge is None else find_name(judge, {name for _, name, _ in entries}, "judge")
        )
        before = time.time() - (older_than or 0) * _DAY
        doomed = [
            key for key, name, moment in entries if judge in (None, name) and moment <= before
        ]
        if not dry_run:
            store.delete(doomed)
    return len(doomed)
