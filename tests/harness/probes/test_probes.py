import json
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom

import judge_harness as jh
from tests.support import COMMAND, completion, items, run, write_lines


def probed(judge, count=100, **options):
    return jh.probe(items(count), judge=judge, baseline="x", **options).judges[judge]


@pytest.mark.parametrize(
    ("taste", "probe"),
    [
        ("lean=-0.5", "identical"),
        ("length=1", "padding"),
        ("markdown=1", "markdown"),
        ("length=-1", "truncation"),
    ],
)
def test_each_probe_detects_its_bias(taste, probe):
    found = probed(f"fixture:biased:{taste},noise=0.3")
    assert probe in found.detected
    assert ("identical" in found.detected) == (probe == "identical")


@pytest.mark.slow
def test_a_fair_judge_is_cleared_at_the_stated_rate():
    assert probed("fixture:fair").detected == ()
    runs = [probed("fixture:fair:noise=0.7", 30, seed=seed) for seed in range(60)]
    for probe in ("identical", "padding", "markdown", "truncation"):
        assert sum(probe in found.detected for found in runs) <= binom.ppf(0.999, len(runs), 0.05)
    # Losers picked on a noisy verdict do better on any second look. That is no effect of cutting.
    assert np.mean([found.effects["truncation"].raw.difference.value for found in runs]) == approx(
        0, abs=1.5
    )


@pytest.mark.slow
def test_length_control_takes_back_most_of_what_padding_gains():
    found = probed(
        "fixture:biased:length=1,noise=1",
        400,
        sample=400,
        generator="fixture:writer",
        save_calibration="slope.json",
    )
    padding = found.effects["padding"]
    assert abs(padding.lc.difference.value) < padding.raw.difference.value / 2
    assert found.gameability.lc < found.gameability.raw and found.slope.low > 0.5
    board = jh.leaderboard(
        items(50), judge="fixture:biased:length=1,noise=1", baseline="x", calibration="slope.json"
    )
    assert board.length_bias.slope.value == found.slope.value
    with pytest.raises(jh.InputError, match="made with the judge"):
        jh.leaderboard(items(50), judge="fixture:fair", baseline="x", calibration="slope.json")


def test_the_generator_shares_the_server_and_cache_but_not_the_judges_settings(server):
    server.reply = lambda r: completion(
        "[[A]]" if r.body["model"] == "judge" else f"Text {len(r.raw)}"
    )
    arguments = [
        "probe",
        write_lines("items.jsonl", items(4)),
        "--judge",
        "openai:judge",
        "--generator",
        "openai:writer",
    ]
    arguments += ["--base-url", server.url, "--max-tokens", 5, "--out", "run"]
    assert "to send" in run(*arguments, "--dry-run").output and not server.requests
    assert run(*arguments).exit_code == 0
    written = [request.body for request in server.requests if request.body["model"] == "writer"]
    assert len(written) == 12 and not any("max_tokens" in body for body in written)
    assert " 0 new" in run(*arguments).output


def test_item_with_several_turns_is_left_out_of_the_gameability_test():
    multi_turn = {"question": ["One?", "Two?"], "answers": {"x": ["1", "2"], "y": ["3", "4"]}}
    result = jh.probe([*items(5), multi_turn], judge="fixture:biased", generator="fixture:writer")
    assert result.judges["fixture:biased"].versions["generated_standard"].win_rate.n == 5
    assert any(note.startswith("1 items are left out") for note in result.notes)


def test_item_with_a_truncated_generation_is_left_out(server):
    server.reply = lambda r: completion("Words.", "length" if "0?" in r.prompt else "stop")
    generator = jh.Judge(spec="openai:writer", base_url=server.url)
    result = jh.probe(items(5), judge="fixture:biased", generator=generator)
    assert result.judges["fixture:biased"].versions["generated_standard"].win_rate.n == 4
    assert any(note.startswith("1 items are left out") for note in result.notes)


@pytest.mark.parametrize("max_calls", [0, 4, 20])
def test_capped_generation_is_saved(max_calls):
    options = {"generator": "fixture:writer", "max_calls": max_calls, "save_calibration": "f.json"}
    result = jh.probe(items(5), judge="fixture:biased", **options, out="run")
    assert (result.exit_code, result.spent.requests) == (4, max_calls)
    assert Path("run/result.json").exists() and not Path("f.json").exists()


def test_terminated_generation_is_saved_and_ends_the_run(server):
    has_started = threading.Event()

    def reply(request):
        has_started.set()
        time.sleep(0.3)
        return completion("Words.")

    server.reply = reply
    command = [*COMMAND, "probe", write_lines("items.jsonl", items(50)), "--base-url", server.url]
    command += ["--judge", "openai:judge", "--generator", "openai:writer", "--out", "run"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert has_started.wait(60)
    process.terminate()
    assert (process.communicate(timeout=60)[1], process.returncode) == ("", 4)
    assert json.loads(Path("run/result.json").read_text())["interrupted"]
    assert {request.body["model"] for request in server.requests} == {"writer"}
