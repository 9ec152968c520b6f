import json
import pickle
import sqlite3
import subprocess
from itertools import cycle
from pathlib import Path

import diskcache
import pytest
from pytest import approx

import judge_harness as jh
from judge_harness.calling.cache import DEFAULT_FOLDER
from tests.support import (
    COMMAND,
    completion,
    items,
    run,
    write_lines,
)


def by_content(request):
    return completion("[[A]]" if sum(request.raw) % 3 else "[[B]]")


def test_a_repeated_run_sends_nothing(server):
    data = write_lines("items.jsonl", items())
    run("audit", data, *server.flags)
    assert f"20 cached, 0 new. Cache: {DEFAULT_FOLDER}" in run("audit", data, *server.flags).output
    assert len(server.requests) == 20


def test_the_cache_does_not_fake_stability(server):
    answers = {}
    server.reply = lambda r: completion(
        next(answers.setdefault(r.prompt, cycle(["[[A]]", "[[B]]", "[[A]]"])))
    )
    for _ in range(2):
        result = jh.audit(items(1), **server.judge | {"protocol": "swap,repeat"}, concurrency=1)
        assert (result.judges["openai:mock"].rs.value, len(server.requests)) == (approx(2 / 3), 6)


@pytest.mark.parametrize(
    ("change", "sent"),
    [
        ({"judge": "openai:other"}, 4),
        ({"prompt": "direct"}, 4),
        ({"temperature": 0}, 4),
        ({"extra_body": {"seed": 1}}, 4),
        ({"headers": {"x-portkey-provider": "b"}}, 4),
        ({"fresh": "second look"}, 4),
        ({"protocol": "swap,repeat", "repeats": 2}, 4),
        ({"verdict_format": r"\[\[(.)\]\]"}, 0),
        ({"gates": "pc>=0.5", "concurrency": 2, "timeout": 9, "seed": 4}, 0),
        ({"headers": {"authorization": "Bearer rotated-key"}}, 0),
    ],
)
def test_what_misses_the_cache(server, change, sent):
    jh.audit(items(2), **server.judge)
    assert jh.audit(items(2), **server.judge | change).calls.sent == sent
    assert jh.audit(items(2), **server.judge).calls.sent == 0


def test_another_endpoint_misses_the_cache(make_server):
    assert [jh.audit(items(2), **make_server().judge).calls.sent for _ in range(2)] == [4, 4]


def test_equal_requests_are_paid_for_once(server):
    twins = [item | {"item": f"{item['item']}-{copy}"} for item in items(3) for copy in range(5)]
    calls = jh.audit(twins, **server.judge).calls
    assert (calls.ok, calls.sent, calls.cached, len(server.requests)) == (30, 6, 24, 6)


@pytest.mark.slow
def test_two_processes_share_a_cache(server):
    server.reply = by_content
    command = [*COMMAND, "audit", write_lines("items.jsonl", items(100)), *server.flags, "--json"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(process.communicate(timeout=120)[0]) for process in processes)
    assert (
        first["judges"] == second["judges"]
        and jh.cache_summary().replies == first["calls"]["ok"] == 200
    )


def test_a_pickled_entry_is_never_loaded(server):
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    jh.audit(items(1), **server.judge)
    with sqlite3.connect(f"{DEFAULT_FOLDER}/cache.db") as database:
        update = "UPDATE Cache SET mode = ?, value = ? WHERE key LIKE 'reply:%'"
        database.execute(update, (diskcache.core.MODE_PICKLE, pickle.dumps(Trap())))
    with pytest.raises(jh.StorageError, match="pickled"):
        jh.audit(items(1), **server.judge)
    assert not Path("sprung").exists()


def test_the_cache_command_shows_and_prunes_only_on_request():
    jh.audit(items(2), judge=["fixture:first", "fixture:last"], protocol="swap")
    assert "fixture:first: 4 replies" in run("cache").output
    assert run("cache", "prune", "--yes").exit_code == 2
    run("cache", "prune", "--judge", "fixture:first")
    run("cache", "prune", "--older-than", 1, "--yes")
    assert jh.cache_summary().replies == 8
    run("cache", "prune", "--judge", "fixture:first", "--yes")
    assert list(jh.cache_summary().judges) == ["fixture:last"]


def test_a_function_is_cached_only_under_a_version():
    async def judge(prompt):
        return "[[A]]"

    def sent(judge):
        return jh.audit(items(1), judge=judge, protocol="swap").calls.sent

    assert [sent(judge), sent(judge)] == [2, 2]
    assert [sent(jh.Judge(function=judge, version=version)) for version in "112"] == [2, 0, 2]
    assert jh.audit(items(1), judge=lambda prompt: 1 / 0, protocol="swap").calls.failed == 2


def test_judges_that_differ_only_in_their_key_are_apart(server, monkeypatch):
    server.reply = lambda r: completion("[[A]]" if "one" in r.headers["authorization"] else "[[B]]")

    def leans(*names, suffix=""):
        for name in names:
            monkeypatch.setenv(name.upper(), f"key-of-{name}{suffix}")
        judges = [jh.Judge(spec="openai:m", name=name, api_key_env=name.upper()) for name in names]
        result = jh.audit(items(2), judge=judges, base_url=server.url, protocol="swap")
        return [result.judges[name].pf.value for name in names], result.calls.sent

    assert leans("one") == ([-1], 4)
    assert leans("two", "one") == ([1, -1], 4)
    assert leans("two", suffix="-rotated") == ([1], 0)
