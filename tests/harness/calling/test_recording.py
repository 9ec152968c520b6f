import shutil
from pathlib import Path

import pytest

import judge_harness as jh
from tests.support import completion, error, items, read_lines, write_lines


def test_a_recording_replays_with_no_server_key_or_cache(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-0123456789")
    filtered = (400, error("no", code="content_filter"))
    server.reply = lambda r: (
        filtered
        if "Question 2" in r.prompt
        else completion("AB"[sum(r.raw) % 2].join(["[[", "]]"]))
    )
    live = jh.audit(
        items(), **server.judge, api_key_env="MY_KEY", max_tokens=9, record="calls.jsonl"
    )
    recorded = Path("calls.jsonl").read_text()
    jh.audit(items()[::-1], **server.judge, max_tokens=9, record="again.jsonl")
    assert Path("again.jsonl").read_text() == recorded and "127.0.0.1" not in recorded

    shutil.rmtree(".judge-harness-cache")
    server.requests.clear()
    first, second = (
        jh.audit(items(), judge="openai:mock", protocol="swap", max_tokens=9, replay="calls.jsonl")
        for _ in range(2)
    )
    assert first.judges == live.judges and first.to_json() == second.to_json()
    with pytest.raises(jh.NotRecordedError, match=r"not recorded.*item 'q\d'"):
        jh.audit(items(), **server.judge, prompt="direct", replay="calls.jsonl")
    assert not server.requests and not Path(".judge-harness-cache").exists()


def test_recording_never_overwrites_another_file():
    data = write_lines("items.jsonl", items())
    with pytest.raises(jh.InputError, match="not a judge-harness recording"):
        jh.audit(data, judge="fixture:fair", record=data)
    assert read_lines(data) == items()


def test_a_replay_says_what_kind_of_thing_changed():
    options = {"judge": "fixture:fair", "protocol": "swap"}
    jh.audit(items(), **options, record="calls.jsonl")
    for change, cause in (
        ({"ties": False}, "The prompt"),
        ({"protocol": "repeat"}, "protocol"),
        ({"judge": "fixture:coin"}, "judges are"),
    ):
        with pytest.raises(jh.NotRecordedError, match=cause):
            jh.audit(items(), **options | change, replay="calls.jsonl")
    with pytest.raises(jh.InputError, match="replay="):
        jh.audit("calls.jsonl")
