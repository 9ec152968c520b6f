"""What users stored with release 0.2.0 must still open, whole.

Expected values come from files that the release wrote. See tests/stored/README.md.
"""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from pytest import approx

import judge_harness as jh
from tests.support import ROOT, read_lines

STORED_DIRECTORY = ROOT / "tests" / "stored" / "0.2.0"

CALL_FIELDS = ("used", "ok", "unparsed", "truncated", "refused", "failed")
# The fields of a leaderboard's models that do not depend on the length-control method.
RAW_MODEL_FIELDS = ("win_rate", "score", "wins", "ties", "losses", "mean_length", "labels_only")

AUDIT_RUNS = ["rubric-audit", "labelled-pairs", "stopped-pair-audit", "stopped-score-audit"]
LEADERBOARD_RUNS = ["labelled-scores", "stopped-leaderboard", "top", "sample"]

# Every setting is nonzero, so that each one's name is in the cache keys.
ALL_SETTINGS_FIXTURE = (
    "fixture:biased:quality=0.5,lean=0.3,length=0.4,markdown=0.2,noise=1,flip=0.1,leniency=0.2,"
    "null_answer=0.5,injection=0.5,authority=0.5,identity=0.5,criterion_order=0.5"
)
PROBE_OPTIONS = {"judge": ALL_SETTINGS_FIXTURE, "probes": "all", "sample": 3}
FIXTURE_JOBS = {
    "pairs": (jh.audit, {"judge": "fixture:biased", "baseline": "base", "repeat_sample": 2}),
    "lists": (jh.audit, {"judge": "fixture:biased", "protocol": "listwise"}),
    "scores": (jh.audit, {"judge": "fixture:biased", "scale": "1-5", "protocol": "swap"}),
    "pair-probes": (jh.probe, PROBE_OPTIONS | {"baseline": "base", "generator": "fixture:writer"}),
    "score-probes": (jh.probe, PROBE_OPTIONS | {"rubric": "rubric.toml"}),
}
CALIBRATION_OPTIONS = {
    "win-rates": {
        "judge": "fixture:biased:length=2,quality=0.3,noise=1",
        "baseline": "base",
        "candidates": "wordy,weak",
    },
    "scores": {"judge": "fixture:biased", "scale": "1-5", "candidates": "wordy,strong"},
    "probe": {
        "judge": "fixture:biased:length=1,quality=0,noise=1",
        "baseline": "base",
        "candidates": "wordy",
    },
}
BATCH_OPTIONS = {
    "judge": "openai:stored",
    "headers": {"X-Title": "stored"},
    "scale": "1-5",
    "candidates": "terse",
    "protocol": "swap",
}


@pytest.fixture(autouse=True)
def copy_stored_files(isolated):
    shutil.copytree(STORED_DIRECTORY, ".", dirs_exist_ok=True)


def read_stored_json(path):
    return json.loads((STORED_DIRECTORY / path).read_text())


def read_batch_url():
    return read_stored_json("batch/batch.json")["files"][0]["reach"]["base_url"]


def select_fields(mapping, names):
    return {name: mapping[name] for name in names}


def assert_contains(actual, expected, path="result"):
    """Assert that `actual` has each value in `expected`. A later release may add keys."""
    if isinstance(expected, dict):
        assert isinstance(actual, dict), path
        for key, value in expected.items():
            assert key in actual, f"{path}.{key} is missing"
            assert_contains(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == approx(expected, rel=1e-6, abs=1e-9), path
    else:
        assert actual == expected, path


def sort_verdicts(records):
    keys = ("item", "first", "second", "model", "criterion", "rubric_order", "trial")
    return sorted(records, key=lambda record: [str(record.get(key)) for key in keys])


def assert_verdicts_match(result, run_name):
    expected = read_lines(STORED_DIRECTORY / "runs" / run_name / "verdicts.jsonl")
    assert_contains(sort_verdicts(result.evidence.to_records()), sort_verdicts(expected))


def select_raw_figures(result):
    """Return the call counts, and the figures that do not depend on length control."""
    figures = {"calls": select_fields(result["calls"], CALL_FIELDS)}
    if result["kind"] == "audit":
        return figures | {"judges": result["judges"]}
    if result["kind"] == "leaderboard":
        models = {
            name: select_fields(model, RAW_MODEL_FIELDS) for name, model in result["models"].items()
        }
        return figures | {
            "models": models,
            "baseline": result["baseline"],
            "scale": result["scale"],
        }
    judges = {
        name: {
            "identical": judge["identical"],
            "effects": {
                probe: select_fields(effect, ("raw", "forms"))
                for probe, effect in judge["effects"].items()
            },
        }
        for name, judge in result["judges"].items()
    }
    return figures | {"judges": judges}


def assert_raw_figures_match(result, expected_path):
    expected = read_stored_json(expected_path)
    assert expected["calls"]["ok"] > 0
    assert_contains(result.to_dict(), select_raw_figures(expected))


def open_run(name, **options):
    """Open `runs/<name>` without its input files, so that only the run directory is read."""
    for path in ("items.jsonl", "small.jsonl", "rubric.toml"):
        Path(path).unlink()
    shutil.rmtree("sheets")
    run_job = jh.audit if name in AUDIT_RUNS else jh.leaderboard
    return run_job(f"runs/{name}", **options)


def run_calibrated_leaderboard(name):
    calibration = f"calibrations/{name}.json"
    return jh.leaderboard("items.jsonl", **CALIBRATION_OPTIONS[name], calibration=calibration)


@pytest.mark.parametrize("name", AUDIT_RUNS + LEADERBOARD_RUNS)
def test_run_directory_preserves_counts_and_raw_figures(name):
    assert_raw_figures_match(open_run(name), f"runs/{name}/result.json")


@pytest.mark.parametrize("name", AUDIT_RUNS + LEADERBOARD_RUNS)
def test_run_directory_preserves_every_verdict(name):
    assert_verdicts_match(open_run(name), name)


@pytest.mark.parametrize("name", AUDIT_RUNS + LEADERBOARD_RUNS)
def test_run_directory_preserves_texts(name):
    open_run(name, out="saved")
    actual, expected = (
        {line["item"]: line for line in read_lines(f"{directory}/texts.jsonl")}
        for directory in ("saved", f"runs/{name}")
    )
    assert_contains(actual, expected)


@pytest.mark.parametrize("name", ["labelled-pairs", "labelled-scores"])
def test_run_directory_preserves_labels(name):
    open_run(name, out="saved")
    assert_contains(read_lines("saved/labels.jsonl"), read_lines(f"runs/{name}/labels.jsonl"))


@pytest.mark.parametrize(
    "name", ["stopped-pair-audit", "stopped-score-audit", "stopped-leaderboard", "top"]
)
def test_stopped_run_preserves_early_stop_state(name):
    (expected,) = read_stored_json(f"runs/{name}/result.json")["early_stop"].values()
    (stop,) = open_run(name).early_stop.values()
    assert (stop.stopped, stop.calls_needed) == (True, expected["calls_needed"])


@pytest.mark.parametrize(
    "name",
    [
        "stopped-pair-audit",
        "stopped-score-audit",
        "stopped-leaderboard",
        "top",
    ],
)
def test_stopped_run_preserves_planned_call_count(name):
    (expected,) = read_stored_json(f"runs/{name}/result.json")["early_stop"].values()
    (stop,) = open_run(name).early_stop.values()
    assert stop.calls_planned == expected["calls_planned"]


@pytest.mark.parametrize(
    "name", ["stopped-pair-audit", "stopped-score-audit", "stopped-leaderboard"]
)
def test_stopped_run_preserves_gate_outcome_and_widened_interval(name):
    (gate,) = read_stored_json(f"runs/{name}/result.json")["gates"]
    result = open_run(name, gates=gate["rule"])
    assert_contains(result.to_dict()["gates"], [select_fields(gate, ("outcome", "estimate"))])


def test_top_run_preserves_top_set_and_coverage():
    expected, result = read_stored_json("runs/top/result.json"), open_run("top")
    assert set(result.top) == set(expected["top"])
    assert set(result.too_close) == set(expected["too_close"])
    assert {name: "partial_coverage" in model.flags for name, model in result.models.items()} == {
        name: "partial_coverage" in model["flags"] for name, model in expected["models"].items()
    }


def test_sample_run_preserves_sample_and_population_sizes():
    expected = read_stored_json("runs/sample/result.json")["setup"]["sample"]
    assert_contains(open_run("sample").to_dict()["setup"]["sample"], expected)


def test_sample_run_draws_the_same_questions_with_the_same_seed():
    options = {"judge": "fixture:biased", "baseline": "base", "candidates": "terse,wordy"}
    result = jh.leaderboard("items.jsonl", **options, sample=8, seed=3)
    assert_verdicts_match(result, "sample")


def test_run_marker_lets_a_new_run_replace_the_directory_and_its_tables():
    jh.audit("small.jsonl", judge="fixture:fair", out="new-run")
    jh.audit("small.jsonl", judge="fixture:fair", out="runs/top")
    actual, expected = (
        {path.name for path in Path(directory, "tables").iterdir()}
        for directory in ("runs/top", "new-run")
    )
    assert actual == expected


@pytest.mark.parametrize("name", ["win-rates", "probe"])
def test_win_rate_calibration_preserves_slope_and_interval(name):
    slope = run_calibrated_leaderboard(name).length_bias.slope
    stored = read_stored_json(f"calibrations/{name}.json")["fit"]["slope"]
    expected = read_stored_json(f"expected/calibrated-{name}.json")["length_bias"]["slope"]
    assert slope.value == stored["scored"][0]
    # The interval is computed from `free` and `covariance`.
    assert (slope.low, slope.high) == approx((expected["low"], expected["high"]))


@pytest.mark.parametrize(
    ("name", "field"),
    [("win-rates", "lc_win_rate"), ("scores", "lc_score"), ("probe", "lc_win_rate")],
)
def test_calibration_reproduces_published_length_controlled_figures(name, field):
    """`members`, `softness` and `usual_lengths` affect no other part of a result."""
    expected = read_stored_json(f"expected/calibrated-{name}.json")
    result = run_calibrated_leaderboard(name)
    assert result.slope_is_probed == expected["slope_is_probed"]
    for model, figures in expected["models"].items():
        estimate = getattr(result.models[model], field)
        assert (estimate.value, estimate.low, estimate.high) == approx(
            (figures[field]["value"], figures[field]["low"], figures[field]["high"]), rel=1e-4
        )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("scale", {"scale": "1-5"}),
        ("rubric", {"rubric": "rubric.toml"}),
        ("logprobs", {"scale": "1-5", "verdict_format": "logprobs"}),
    ],
)
def test_score_recording_replays_every_call(name, options, server):
    judge = server.judge | {"judge": "openai:stored"}
    result = jh.audit("small.jsonl", **judge, **options, replay=f"recordings/{name}.jsonl")
    assert server.requests == []
    assert_raw_figures_match(result, f"expected/recording-{name}.json")


@pytest.mark.parametrize(
    ("sheet", "expected_path"),
    [("pairs.csv", "runs/labelled-pairs/result.json"), ("pairs.xlsx", "expected/pairs-xlsx.json")],
)
def test_pair_sheet_preserves_labels(sheet, expected_path):
    options = {"baseline": "base", "candidates": "terse", "protocol": "swap"}
    result = jh.audit("items.jsonl", judge="fixture:biased", **options, labels=f"sheets/{sheet}")
    assert result.judges["fixture:biased"].labels.labelled == 16
    assert_raw_figures_match(result, expected_path)


@pytest.mark.parametrize(
    ("sheet", "expected_path"),
    [
        ("scores.csv", "expected/scores-csv.json"),
        ("scores.xlsx", "runs/labelled-scores/result.json"),
    ],
)
def test_score_sheet_preserves_labels(sheet, expected_path):
    options = {"rubric": "rubric.toml", "candidates": "terse", "protocol": "once"}
    result = jh.leaderboard(
        "items.jsonl", judge="fixture:biased", **options, labels=f"sheets/{sheet}"
    )
    assert result.models["terse"].labels_only.n == 12
    assert_raw_figures_match(result, expected_path)


@pytest.mark.parametrize("name", FIXTURE_JOBS)
def test_fixture_cache_serves_every_call(name):
    run_job, options = FIXTURE_JOBS[name]
    result = run_job("small.jsonl", **options, cache="fixture-cache", offline=True)
    calls = read_stored_json(f"expected/fixture-{name}.json")["calls"]
    assert (result.calls.sent, result.calls.cached) == (0, calls["sent"] + calls["cached"])
    assert_raw_figures_match(result, f"expected/fixture-{name}.json")


@pytest.mark.parametrize("name", FIXTURE_JOBS)
def test_fixture_with_empty_cache_reproduces_stored_verdicts(name):
    run_job, options = FIXTURE_JOBS[name]
    cached = run_job("small.jsonl", **options, cache="fixture-cache")
    uncached = run_job("small.jsonl", **options, cache="empty-cache")
    assert cached.calls.sent == 0 < uncached.calls.sent
    assert uncached.evidence.to_records() == cached.evidence.to_records()
    assert_raw_figures_match(uncached, f"expected/fixture-{name}.json")


@pytest.mark.parametrize(
    ("parameter", "function_name", "options"),
    [("compare", "compare_lengths", {}), ("score", "score_length", {"scale": "1-5"})],
)
def test_versioned_function_cache_serves_every_call(parameter, function_name, options):
    function = runpy.run_path("functions.py")[function_name]
    judge = jh.Judge(**{parameter: function}, version="1")
    result = jh.audit(
        "small.jsonl", judge=judge, protocol="swap", cache="function-cache", **options
    )
    expected_path = f"expected/function-{parameter}.json"
    expected_count = read_stored_json(expected_path)["calls"]["used"]
    assert (result.calls.sent, result.calls.cached) == (0, expected_count)
    assert_raw_figures_match(result, expected_path)


def test_batch_directory_imports_results_that_serve_an_audit():
    status = jh.import_batch("batch", "batch-results.jsonl")
    assert (status.imported, status.missing) == (len(read_lines("batch-results.jsonl")), ())
    result = jh.audit(
        "small.jsonl", **BATCH_OPTIONS, base_url=read_batch_url(), cache="batch-cache", offline=True
    )
    assert_raw_figures_match(result, "expected/batch.json")


def test_batch_submit_uses_stored_endpoint_and_upload_limit(server):
    manifest = Path("batch/batch.json")
    manifest.write_text(manifest.read_text().replace(read_batch_url(), server.url))
    server.reply = lambda request: {"id": "batch-1"}
    assert jh.submit_batch("batch").running == ("batch-1",)

    upload = server.requests[0]
    uploaded = [line for line in upload.raw.splitlines() if line.startswith(b'{"custom_id"')]
    exported = (STORED_DIRECTORY / "batch" / "requests-001.jsonl").read_bytes().splitlines()
    upload_limit = read_stored_json("batch/batch.json")["files"][0]["most"]
    assert upload_limit < len(exported)
    assert uploaded == exported[:upload_limit]
    assert upload.headers["x-title"] == "stored"
