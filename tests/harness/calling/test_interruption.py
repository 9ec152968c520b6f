import asyncio
import json
import signal
import subprocess
import threading
import time

import pytest

import judge_harness as jh
from tests.support import (
    COMMAND,
    completion,
    items,
    run,
    run_process,
    write_lines,
)


def by_content(request):
    return completion("[[A]]" if sum(request.raw) % 3 else "[[B]]")


@pytest.mark.parametrize(("sign", "repeated"), [(signal.SIGKILL, 4), (signal.SIGINT, 0)])
def test_a_stopped_run_resumes_to_the_same_result(server, sign, repeated):
    arguments = [
        "audit",
        write_lines("items.jsonl", items(40)),
        *server.flags,
        "--concurrency",
        "4",
        "--json",
    ]
    halfway, released = threading.Event(), threading.Event()

    def reply(request):
        if len(server.requests) > 27:
            halfway.set()
            released.wait(30)
        return by_content(request)

    server.reply = reply
    process = subprocess.Popen(
        [*COMMAND, *arguments],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    assert halfway.wait(60)
    process.send_signal(sign)
    time.sleep(0.5)
    released.set()
    output, _ = process.communicate(timeout=60)
    if sign == signal.SIGINT:
        assert (process.returncode, json.loads(output)["calls"]["ok"]) == (4, len(server.requests))
    resumed = json.loads(run(*arguments).stdout)
    assert 80 <= len(server.requests) <= 80 + repeated
    assert resumed["judges"] == json.loads(run(*arguments, "--cache", "other").stdout)["judges"]


def test_cancelling_the_async_form_keeps_the_replies_in_flight(server):
    server.reply = lambda request: time.sleep(0.2) or completion()

    async def cancel():
        task = asyncio.create_task(jh.audit_async(items(50), **server.judge))
        while len(server.requests) < 5:
            await asyncio.sleep(0.01)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert jh.cache_summary().replies == len(server.requests) < 100


@pytest.mark.slow
def test_a_full_disk_stops_the_spending_and_keeps_what_was_stored(server):
    resource = pytest.importorskip("resource")
    server.reply = lambda request: completion("Padding. " * 500 + "[[A]]")
    arguments = [
        "audit",
        write_lines("items.jsonl", items(200)),
        *server.flags,
        "--concurrency",
        2,
        "--json",
    ]
    full = run_process(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))
    )
    assert (
        full.returncode == 4
        and "could not be stored" in full.stderr
        and "Traceback" not in full.stderr
    )
    stored = jh.cache_summary().replies
    assert 0 < len(server.requests) - 2 <= stored < 400
    assert json.loads(run(*arguments).stdout)["calls"]["sent"] == 400 - stored
