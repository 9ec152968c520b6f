"""What users stored with release 0.1.0 must still open, whole."""

import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

import judge_harness as jh
from tests.support import ROOT, read_lines, write_lines

OPTIONS = {
    "judge": "openai:stored",
    "base_url": "http://127.0.0.1:9/v1",
    "baseline": "base",
    "protocol": "swap,repeat,listwise",
    "repeat_sample": 2,
}


@pytest.fixture(autouse=True)
def copy_stored_files(isolated):
    shutil.copytree(ROOT / "tests" / "stored" / "format-1", ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("run", {}),
        ("items.jsonl", OPTIONS | {"cache": "cache", "offline": True}),
        ("items.jsonl", OPTIONS | {"replay": "recording.jsonl"}),
    ],
    ids=["run folder", "cache", "recording"],
)
def test_every_call_is_still_there(data, options):
    then, now = json.loads(Path("run/result.json").read_text()), jh.audit(data, **options)
    assert now.calls.ok == then["calls"]["ok"] == 36
    for figure in ("rs", "pc", "pf"):
        assert getattr(now.judges["openai:stored"], figure).value == approx(
            then["judges"]["openai:stored"][figure]["value"]
        )


def test_a_calibration_still_gives_its_slope():
    slope = json.loads(Path("calibration.json").read_text())["fit"]["slopes"]["shrunk"][0]
    assert jh.leaderboard("run", calibration="calibration.json").length_bias.slope.value == slope


def test_a_batch_folder_takes_its_results_and_serves_an_audit():
    assert jh.import_batch("batch", "batch-results.jsonl").imported == 16
    options = {name: OPTIONS[name] for name in ("judge", "base_url", "baseline")}
    result = jh.audit("items.jsonl", **options, protocol="swap", cache="batch-cache", offline=True)
    assert result.calls.ok == 16


@pytest.mark.parametrize("store", [{"cache": "function-cache"}, {"replay": "function.jsonl"}])
def test_a_functions_replies_are_still_there(store):
    def by_length(prompt):
        raise AssertionError("it was called")

    judge = jh.Judge(function=by_length, version="1")
    result = jh.audit("items.jsonl", judge=judge, protocol="swap", **store)
    assert (result.calls.cached, result.judges["by_length"].pf.value) == (24, approx(-1 / 3))


def test_a_probe_recording_replays():
    options = {"generator": "fixture:writer", "baseline": "base", "sample": 3}
    result = jh.probe("items.jsonl", judge="fixture:biased", **options, replay="probe.jsonl")
    padding = result.judges["fixture:biased"].effects["padding"].raw
    assert (result.calls.ok, padding.difference.value) == (54, approx(100 / 6))


def test_a_template_of_the_users_gives_the_same_requests():
    options = {
        "prompt": "own.j2",
        "protocol": "swap",
        "baseline": "base",
        "replay": "own-prompt.jsonl",
    }
    assert jh.audit("items.jsonl", judge="fixture:biased", **options).calls.ok == 16


def test_one_recorded_reply_serves_both_orders_of_identical_answers_and_stops_as_early():
    options = {"protocol": "swap", "gates": "pc>=0.8", "early_stop": True}
    result = jh.audit(
        "twins.jsonl", judge="fixture:coin", **options, replay="twins-recording.jsonl"
    )
    assert (result.calls.used, result.exit_code) == (12, 1)


def test_a_run_folder_can_be_added_to():
    more = [
        item | {"answers": item["answers"] | {"new": "Yes."}} for item in read_lines("items.jsonl")
    ]
    options = {name: OPTIONS[name] for name in ("judge", "base_url")}
    result = jh.leaderboard(["run", write_lines("more.jsonl", more)], **options, dry_run=True)
    assert result.dry_run.requests == 8
