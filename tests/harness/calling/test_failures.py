import re
import socket
import time
from collections import Counter

import pytest

import judge_harness as jh
from tests.support import (
    completion,
    error,
    items,
    read_lines,
    run,
    write_lines,
)


def test_a_failure_is_no_score_and_is_not_cached(server):
    def x_wins(request):
        return completion(
            "[[A]]"
            if request.prompt.index("Reply 0") < request.prompt.index("Reply 1")
            else "[[B]]"
        )

    server.reply = lambda request: (
        (500, error("boom")) if "Question 0" in request.prompt else x_wins(request)
    )
    result = jh.leaderboard(items(4), **server.judge, baseline="y", gates="usable>=0.9")
    rate = result.models["x"].win_rate
    assert (rate.value, rate.n, result.calls.failed, result.exit_code) == (100, 3, 2, 4)
    assert result.gates[0].outcome == "fail"
    server.reply = x_wins
    again = jh.leaderboard(items(4), **server.judge, baseline="y")
    assert (again.calls.sent, again.models["x"].win_rate.n, again.exit_code) == (2, 4, 0)


def test_a_throttled_call_is_made_alone_next_time_with_the_same_settings(server):
    def throttled(request):
        return "Question 2" in request.prompt and "<answer_A>\nReply 0" in request.prompt

    server.reply = lambda r: (
        (429, error("slow"), {"retry-after": "0"}) if throttled(r) else completion()
    )
    assert jh.audit(items(3), **server.judge, max_tokens=7).calls.failed == 1
    assert len({request.raw for request in server.requests if throttled(request)}) == 1
    server.reply, server.requests[:] = lambda request: completion(), []
    assert jh.audit(items(3), **server.judge, max_tokens=7).calls.ok == 6
    assert len(server.requests) == 1


def test_unreadable_replies_are_counted_and_kept(server):
    server.reply = lambda request: completion(
        "Hard to say." if "Question 3" in request.prompt else "[[A]]"
    )
    done = run("audit", write_lines("items.jsonl", items(5)), *server.flags, "--out", "run")
    assert "8/10 usable, 2 unparsed" in done.output and done.exit_code == 0
    assert Counter(line["reply"] for line in read_lines("run/verdicts.jsonl"))["Hard to say."] == 2


def test_with_nothing_usable_it_says_why_and_no_gate_passes(server):
    server.reply = lambda request: completion("I like both!")
    result = jh.audit(items(), **server.judge, gates=["pc>=0", "abs_pf<=1"])
    assert result.to_dict()["judges"]["openai:mock"]["pc"] is None
    assert ({gate.outcome for gate in result.gates}, result.exit_code) == ({"inconclusive"}, 4)
    assert "verdict_format=" in result.problems[0] and "I like both!" in result.problems[0]


@pytest.mark.parametrize(
    ("answer", "fix"),
    [
        ((401, error("bad key")), "api_key_env="),
        ((404, error("no such model")), "model's name"),
        ((429, error("pay", type="insufficient_quota")), "top it up"),
        ((400, error("unsupported", param="temperature")), "'temperature'"),
    ],
)
def test_a_fatal_error_costs_one_request_and_names_the_fix(server, answer, fix):
    server.reply = lambda request: answer
    result = jh.audit(items(50), **server.judge, temperature=0.3)
    assert (len(server.requests), result.exit_code) == (1, 4)
    assert fix in result.problems[0]


def test_a_dead_or_failing_or_silent_server_ends_the_run(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = jh.audit(
            items(500),
            **server.judge | {"base_url": f"http://127.0.0.1:{unused.getsockname()[1]}/v1"},
        )
    assert (dead.calls.sent, dead.exit_code) == (1, 4) and "cannot connect" in dead.problems[0]
    server.reply = lambda request: (500, error("boom"))
    assert jh.audit(items(500), **server.judge).calls.sent < 50
    server.reply = lambda request: time.sleep(1) or completion()
    silent = jh.audit(items(500), **server.judge, timeout=0.05)
    assert silent.spent.requests == 4 and "timeout=" in silent.problems[0]


def test_retry_after_is_obeyed(server):
    times = []
    server.reply = lambda r: (
        times.append(time.monotonic())
        or ((429, error("slow"), {"retry-after-ms": "300"}) if len(times) == 1 else completion())
    )
    assert jh.audit(items(1), **server.judge).calls.ok == 2
    assert times[1] - times[0] >= 0.3


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "runs"), [(0.1, 1), (0.3, 2)])
def test_faults_lose_and_repeat_nothing(mock_judge, rate, runs):
    url, stats = mock_judge("--fault-rate", rate)
    for _ in range(runs):
        result = jh.audit(items(1000), judge="openai:mock", base_url=url, protocol="swap")
    assert result.calls.ok == stats()["ok"] == 2000


@pytest.mark.slow
def test_an_unannounced_limit_draws_few_refusals(mock_judge):
    url, stats = mock_judge("--rate-limit", 100)
    assert jh.audit(items(200), judge="openai:mock", base_url=url, protocol="swap").calls.ok == 400
    assert stats()["rate_limited"] <= 40


def test_concurrency_is_bounded(mock_judge):
    url, stats = mock_judge("--latency", 0.1)
    jh.audit(items(12), judge="openai:mock", base_url=url, protocol="swap", concurrency=5)
    assert stats()["peak_concurrency"] == 5


def test_one_refused_prompt_does_not_block_the_run(server):
    refusal = (400, error("odd input"))
    server.reply = lambda request: refusal if "Question 3" in request.prompt else completion()
    assert [jh.audit(items(), **server.judge).calls.ok for _ in range(2)] == [18, 18]
    server.reply = lambda request: refusal
    assert jh.audit(items(500), **server.judge).spent.requests < 50


def test_replies_that_break_off_are_tried_fewer_times_and_shown_as_maybe_billed(server):
    server.reply = lambda request: b'{"choices": [{"mess'
    result = jh.audit(items(1), **server.judge)
    assert result.spent.broken_off == len(server.requests) == 10 and "may be billed" in str(result)


def test_a_judge_that_never_gives_a_verdict_is_not_paid_to_the_end(server):
    server.reply = lambda request: completion("I prefer the first.")
    result = jh.audit(items(500), **server.judge)
    assert len(server.requests) < 220 and "I prefer the first." in result.problems[-1]


@pytest.mark.parametrize("trouble", ["400", "timeout"])
def test_a_first_item_that_fails_does_not_stop_the_judge(server, trouble):
    def reply(request):
        first_question = re.search(r"Question \d", server.requests[0].prompt)[0]
        if first_question not in request.prompt:
            return completion()
        return (400, error("odd")) if trouble == "400" else time.sleep(1) or completion()

    server.reply = reply
    assert jh.audit(items(5), **server.judge, timeout=0.5).calls.ok == 8
