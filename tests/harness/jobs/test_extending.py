"""A run folder, items and a judge together."""

import shutil
from pathlib import Path

import pytest

import judge_harness as jh
from tests.support import completion, error, items, write_lines


@pytest.fixture
def judge(server):
    return {"judge": "openai:mock", "base_url": server.url}


def extend(job, data, server, **options):
    shutil.rmtree(".judge-harness-cache", ignore_errors=True)
    server.requests.clear()
    return job(["run", write_lines("items.jsonl", data)], **options)


def test_only_a_new_models_calls_are_made(server, judge):
    jh.leaderboard(items(10, "xy"), **judge, baseline="x", out="run")
    result = extend(jh.leaderboard, items(10, "xyz"), server, **judge)
    assert len(server.requests) == 20
    assert result.models == jh.leaderboard(items(10, "xyz"), **judge, baseline="x").models


def test_old_pairs_are_not_repeated_because_the_sample_has_shifted(server, judge):
    jh.audit(items(10, "wxy"), **judge, baseline="w", repeat_sample=15, out="run")
    extend(jh.audit, items(10, "wxyz"), server, **judge)
    assert all("Reply 3-" in request.prompt for request in server.requests)


def test_with_nothing_new_nothing_is_called(server, judge):
    first = jh.audit(items(), **judge, protocol="swap", out="run")
    assert extend(jh.audit, items(), server, judge="openai:mock").judges == first.judges
    assert not server.requests


@pytest.mark.parametrize("change", [{"question": "Question 9!"}, {"context": "New."}, "answer"])
def test_a_changed_text_is_judged_again(server, judge, change):
    jh.leaderboard(items(), **judge, out="run")
    *same, last = items()
    edited = {"answers": last["answers"] | {"y": last["answers"]["y"].upper()}}
    result = extend(
        jh.leaderboard, [*same, last | (edited if change == "answer" else change)], server, **judge
    )
    assert (len(server.requests), result.calls.used) == (2, 20)


def test_failed_calls_are_made_again(server, judge):
    server.reply = lambda r: (400, error("no")) if "Question 3" in r.prompt else completion()
    jh.leaderboard(items(), **judge, out="run")
    server.reply = lambda request: completion()
    result = extend(jh.leaderboard, items(), server, **judge)
    assert (len(server.requests), result.calls.ok, result.exit_code) == (2, 20, 0)


def test_another_prompt_is_not_mixed_into_a_run(server, judge):
    jh.leaderboard(items(), **judge, out="run")
    with pytest.raises(jh.InputError, match="another prompt"):
        extend(jh.leaderboard, items(10, "xyz"), server, **judge, prompt="direct")


def test_a_run_folder_inside_the_data_is_not_read_as_more_data():
    Path("data").mkdir()
    for count in (4, 7):
        write_lines("data/items.jsonl", items(count))
        result = jh.audit("data", judge="fixture:fair", out="data/run")
    assert result.judges["fixture:fair"].counts.items == 7


@pytest.mark.parametrize("cap", [10, 21, 40])
def test_a_capped_run_is_finished_from_its_folder(server, judge, cap):
    jh.audit(items(8), **judge, max_calls=cap, out="run")
    assert extend(jh.audit, items(8), server, **judge).calls.ok == len(server.requests) + cap == 48
