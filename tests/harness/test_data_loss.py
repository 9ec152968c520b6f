"""A write never destroys a more complete run, an input, or a file that we did not write."""

import asyncio
import errno
import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

import judge_harness as jh
from judge_harness.storage import RUN_MARK, StagedFiles
from tests.support import COMMAND, ROOT, completion, error, items, read_lines, run, write_lines

FIXTURE = {"judge": "fixture:biased", "protocol": "swap"}


def read_files(directory):
    """Return the content of a run's own files, by relative path."""
    paths = [*Path(directory).iterdir(), *Path(directory, "tables").iterdir()]
    return {path.relative_to(directory): path.read_bytes() for path in paths if path.is_file()}


def list_subdirectories(directory):
    return sorted(path.name for path in Path(directory).iterdir() if path.is_dir())


class ExpiredKeyError(Exception):
    status_code = 401


def make_expiring_judge(call_limit):
    calls = count(1)

    def judge(prompt):
        if next(calls) > call_limit:
            raise ExpiredKeyError("the key has expired")
        return "[[A]]"

    return judge


@pytest.mark.parametrize("call_limit", [0, 7])
def test_incomplete_rerun_keeps_the_finished_run_and_its_own_replies(call_limit):
    jh.audit(items(10), judge=make_expiring_judge(20), protocol="swap", out="run")
    finished = read_files("run")
    result = jh.audit(items(10), judge=make_expiring_judge(call_limit), protocol="swap", out="run")
    assert read_files("run") == finished
    assert (result.exit_code, result.output_directory) == (4, Path("run/incomplete-1"))
    assert jh.audit("run/incomplete-1").calls.ok == call_limit
    assert jh.audit("run").calls.ok == 20


def test_command_line_names_the_report_of_an_incomplete_rerun(server):
    arguments = ["audit", write_lines("items.jsonl", items(3)), *server.flags, "--out", "run"]
    run(*arguments)
    server.reply = lambda request: (401, error("expired"))
    assert "Report: run/incomplete-1/report.html" in run(*arguments, "--fresh", "2").output


def test_rerun_and_resumed_run_replace_the_earlier_run():
    jh.audit(items(10), **FIXTURE, out="run", max_calls=6)
    jh.audit(items(10), **FIXTURE, out="run")
    jh.leaderboard(items(10), judge="fixture:coin", out="run")
    assert list_subdirectories("run") == ["tables"]
    assert json.loads(Path("run/result.json").read_text())["kind"] == "leaderboard"


@pytest.mark.parametrize(
    "write_later_run",
    [
        lambda: jh.audit(items(10), **FIXTURE, sample=2, out="run"),
        lambda: jh.audit(items(2), **FIXTURE).save("run"),
        lambda: jh.compare("copy", "copy", out="run"),
    ],
    ids=["sample", "save", "compare"],
)
def test_smaller_complete_run_moves_the_earlier_run(write_later_run):
    jh.audit(items(10), **FIXTURE, out="run")
    shutil.copytree("run", "copy")
    write_later_run()
    assert read_files("run/replaced-1") == read_files("copy") != read_files("run")


@pytest.mark.parametrize("record", [None, "judge.jsonl"])
def test_uncached_replies_are_moved_unless_the_new_run_has_them(record):
    for label in "AAB":
        jh.audit(items(2), judge=lambda _, label=label: f"[[{label}]]", out="run", record=record)
    assert list_subdirectories("run") == ["replaced-1", "tables"]
    assert {line["reply"] for line in read_lines("run/replaced-1/verdicts.jsonl")} == {"[[A]]"}


def test_edited_file_is_moved_and_other_files_stay():
    jh.audit(items(2), **FIXTURE, out="run")
    for name in ("summary.md", "notes.md", "tables/mine.csv"):
        Path("run", name).write_text("mine")
    assert "summary.md" in jh.audit(items(2), **FIXTURE, out="run").notes[-1]
    for name in ("replaced-1/summary.md", "notes.md", "tables/mine.csv"):
        assert Path("run", name).read_text() == "mine"


def test_users_table_with_the_name_of_a_new_table_is_moved():
    jh.audit(items(2), **FIXTURE, out="run")
    Path("run/tables/leaderboard.csv").write_text("mine")
    jh.leaderboard(items(2), **FIXTURE, out="run")
    assert Path("run/replaced-1/tables/leaderboard.csv").read_text() == "mine"


def test_users_file_with_a_reserved_name_is_refused_before_any_call(server):
    jh.audit(items(2), **FIXTURE, out="run")
    Path("run/labels.jsonl").write_text("mine")
    with pytest.raises(jh.InputError, match=r"did not write its labels\.jsonl"):
        jh.audit(items(2), **server.judge, out="run")
    assert Path("run/labels.jsonl").read_text() == "mine" and not server.requests


def test_input_among_the_earlier_tables_is_refused():
    jh.leaderboard(items(2), **FIXTURE, out="run")
    with pytest.raises(jh.InputError, match="would overwrite"):
        jh.leaderboard(items(2), **FIXTURE, out="run", ranking="run/tables/leaderboard.csv")


def test_directory_may_have_the_name_of_a_built_in_prompt():
    assert jh.audit(items(2), **FIXTURE, prompt="direct", out="direct").passed


def test_run_of_an_earlier_release_is_protected():
    shutil.copytree(ROOT / "tests" / "stored" / "format-1" / "run", "run")
    Path("run", RUN_MARK).write_text("")
    verdicts = Path("run/verdicts.jsonl").read_bytes()
    jh.audit(items(50), **FIXTURE, max_calls=1, out="run")
    assert Path("run/verdicts.jsonl").read_bytes() == verdicts
    jh.audit(items(50), **FIXTURE, out="run")
    assert Path("run/replaced-1/verdicts.jsonl").read_bytes() == verdicts


@pytest.mark.parametrize("command", ["leaderboard", "probe"])
@pytest.mark.parametrize(
    "target", ["items.jsonl", "old.jsonl", "new.jsonl", "notes.json", "run/result.json"]
)
def test_calibration_never_replaces_another_kind_of_file(command, target, server):
    data = write_lines("items.jsonl", items(4))
    jh.audit(data, **FIXTURE, record="old.jsonl")
    Path("notes.json").write_text('{"kind": "mine"}')
    before = {path: path.read_bytes() for path in Path().glob("*.json*")}
    options = {"generator": "fixture:writer"} if command == "probe" else {}
    options |= {"judge": "openai:mock", "base_url": server.url, "baseline": "x", "out": "run"}
    with pytest.raises(jh.InputError, match=target):
        getattr(jh, command)(data, **options, record="new.jsonl", save_calibration=target)
    assert {path: path.read_bytes() for path in Path().glob("*.json*")} == before
    assert not server.requests


def test_calibration_replaces_a_calibration():
    for judge in ("fixture:biased", "fixture:longer"):
        jh.leaderboard(items(20), judge=judge, baseline="x", save_calibration="fit.json")
        assert json.loads(Path("fit.json").read_text())["judge"] == judge


def test_batch_export_keeps_a_users_file(server):
    Path("batch").mkdir()
    Path("batch/requests-001.jsonl").write_text("mine")
    assert jh.export_batch(items(2), **server.judge, out="batch").requests == 4
    assert Path("batch/requests-001.jsonl").read_text() == "mine"


def test_concurrent_saves_leave_one_whole_run(monkeypatch):
    results = [jh.audit(items(4), judge=f"fixture:{name}") for name in ("first", "last")]
    expected = [read_files(result.save(f"alone-{n}")) for n, result in enumerate(results)]
    replace_file = Path.replace

    def replace_slowly(path, target):
        time.sleep(0.002)
        return replace_file(path, target)

    monkeypatch.setattr(Path, "replace", replace_slowly)
    for attempt in range(5):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(jh.Result.save, results, [f"run-{attempt}"] * 2))
        assert read_files(f"run-{attempt}") in expected
        assert list_subdirectories(f"run-{attempt}") == ["tables"]


def reply_slowly(request):
    time.sleep(0.05)
    return completion()


def test_concurrent_processes_pay_for_each_reply_once(server):
    server.reply = reply_slowly
    data = write_lines("items.jsonl", items(200))
    command = [*COMMAND, "audit", data, *server.flags, "--json", "--out", "run"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    calls = [json.loads(process.communicate(timeout=120)[0])["calls"] for process in processes]
    assert [each["ok"] for each in calls] == [400, 400]
    assert len(server.requests) == calls[0]["sent"] + calls[1]["sent"] == 400
    assert jh.audit("run").calls.ok == 400


def test_concurrent_runs_in_one_process_pay_for_each_reply_once(server, caplog):
    server.reply = reply_slowly

    async def run_both():
        return await asyncio.gather(*(jh.audit_async(items(40), **server.judge) for _ in range(2)))

    assert [result.calls.ok for result in asyncio.run(run_both())] == [80, 80]
    assert len(server.requests) == 80 and "waits for those replies" in caplog.text


@pytest.mark.parametrize("full_path", ["run", "judge.jsonl", "fit.json"])
def test_full_disk_still_prints_the_result_and_writes_the_other_outputs(full_path, monkeypatch):
    stage = StagedFiles.stage

    def write_to_full_disk():
        raise OSError(errno.ENOSPC, "No space left on device")
        yield

    def stage_or_fail(files, path, content):
        return stage(files, path, write_to_full_disk() if path.parts[0] == full_path else content)

    monkeypatch.setattr(StagedFiles, "stage", stage_or_fail)
    arguments = ["leaderboard", write_lines("items.jsonl", items(20)), "--baseline", "x"]
    arguments += ["--judge", "fixture:biased", "--out", "run", "--record", "judge.jsonl"]
    done = run(*arguments, "--save-calibration", "fit.json", "--json")
    result = json.loads(done.stdout)
    assert done.exit_code == 4 and f"Error: cannot write {full_path}" in done.stderr
    assert result["models"]["y"]["win_rate"]["n"] == 20 and "No space" in result["problems"][0]
    assert ("record" in result["setup"]) == (full_path != "judge.jsonl")
    for path in ("run/result.json", "judge.jsonl", "fit.json"):
        assert Path(path).exists() != path.startswith(full_path)


@pytest.mark.slow
def test_failed_recording_session_keeps_the_tests_recording(pytester, server):
    def record(item_count, ending="pass"):
        shutil.rmtree(".judge-harness-cache", ignore_errors=True)
        call = f"judge_harness.audit({items(item_count)}, **{server.judge})"
        pytester.makepyfile(test_it=f"import pytest\ndef test_it(judge_harness): {call}; {ending}")
        assert pytester.runpytest_subprocess("--judge-record").ret == 0
        return len(read_lines("recordings/test_it/test_it.jsonl")) - 1

    assert (record(3), record(2, "pytest.skip()"), record(2)) == (6, 6, 4)
    server.reply = lambda request: (401, error("expired"))
    assert record(2) == 4
