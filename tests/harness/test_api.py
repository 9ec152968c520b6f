import asyncio
import dataclasses
import inspect
import json
import pickle
import threading
from pathlib import Path

import click
import pandas as pd
import pytest

import judge_harness as jh
from judge_harness.cli.commands import cli
from judge_harness.options import COMMANDS
from tests.support import items, read_lines, run, swap, write_lines


def test_every_exported_name_exists_and_errors_share_a_base():
    exported = [getattr(jh, name) for name in jh.__all__]
    errors = [each for each in exported if inspect.isclass(each) and issubclass(each, Exception)]
    assert len(errors) == 6 and all(issubclass(each, jh.JudgeHarnessError) for each in errors)


@pytest.mark.parametrize("name", ["audit", "leaderboard", "probe"])
def test_the_api_has_every_option_of_the_command_line(name):
    parameters = cli.commands[name].get_params(click.Context(cli))
    flags = {each.name for each in parameters if each.expose_value} - {"files", "as_json"}
    assert flags <= inspect.signature(getattr(jh, name)).parameters.keys()


def test_paths_lists_and_frames_agree():
    rows = swap("007", "first", "first") + swap("7", "first", None)
    forms = [
        write_lines("rows.jsonl", rows),
        pd.DataFrame(rows),
        pd.DataFrame(rows).convert_dtypes().set_index("item"),
        iter(rows),
    ]
    assert all(jh.audit(form).judges == jh.audit(rows).judges for form in forms)


def test_both_forms_work_inside_a_running_loop():
    async def notebook_cell():
        return jh.audit(items(), judge="fixture:coin"), await jh.audit_async(
            items(), judge="fixture:coin"
        )

    blocking, awaited = asyncio.run(notebook_cell())
    assert blocking.judges == awaited.judges


def test_results_are_frozen_and_convert():
    result = jh.leaderboard(items(), judge="fixture:longer", baseline="x")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.models["y"].win_rate.value = 0
    frame = pd.DataFrame(result.to_records()).set_index("model")
    assert frame.loc["y", "lc_win_rate_low"] == result.models["y"].lc_win_rate.low
    assert "<table" in result._repr_html_() and pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"basline": "x"}, "Did you mean 'baseline'"),
        ({"protocol": "swop"}, "'swap', 'repeat', 'listwise' or 'once'"),
        ({"concurrency": 0}, "concurrency"),
        ({"judge": "gpt-4o"}, "SERVICE:MODEL"),
        ({"judge": "fixture:nice"}, "unknown fixture"),
        ({"judge": "fixture:biased:lean=much"}, "NAME=NUMBER"),
        ({"judge": ["fixture:fair"] * 2}, "two judges"),
        ({"judge": "openai:m", "base_url": "localhost:80"}, "base URL"),
        ({"judge": ["openai:m", "anthropic:m"], "api_key_env": "KEY"}, "several hosts"),
        ({"judge": "anthropic:m", "verdict_format": "logprobs"}, "no log-probabilities"),
        ({"verdict_format": "bracket"}, "unknown verdict format"),
        ({"judge": ()}, "name a judge"),
        ({"judge": "openai:m", "extra_body": {"stream": True}}, "stream"),
        ({"judge": "openai:m", "extra_body": {"seed": 2**70}}, "extra_body"),
        ({"judge": jh.Judge(function=lambda prompt: "", version="1")}, "needs a name"),
        ({"verdict_format": "(a){99999999999}"}, "no regular expression"),
        ({"cache": __file__}, "not a writable folder"),
        ({"out": "run", "record": "run/verdicts.jsonl"}, "would overwrite"),
    ],
)
def test_mistakes_name_their_fix(options, message):
    with pytest.raises(jh.InputError, match=message):
        jh.audit(items(), **{"judge": "fixture:fair"} | options)


def test_the_result_and_run_folder_have_the_documented_shape():
    data = write_lines("items.jsonl", items(4, "xyz", gold="y", task="t"))
    done = run(
        "audit",
        data,
        "--judge",
        "fixture:first",
        "--protocol",
        "swap,repeat,listwise",
        "--json",
        "--out",
        "run",
    )
    result = json.loads(done.stdout)
    assert list(result["calls"]) == [
        "planned",
        "used",
        "sent",
        "cached",
        "ok",
        "unparsed",
        "truncated",
        "refused",
        "failed",
    ]
    judge = result["judges"]["fixture:first"]
    assert (result["format"], list(judge["pc"]), judge["listwise"]["slots"]) == (
        1,
        ["value", "low", "high", "n"],
        [1, 0, 0],
    )
    assert json.loads(Path("run/result.json").read_text()) == result
    backward = read_lines("run/verdicts.jsonl")[1]
    assert [
        backward[key] for key in ("first", "second", "verdict", "winner", "status", "gold")
    ] == ["y", "x", "first", "y", "ok", "y"]
    assert json.loads(run("audit", "run", "--json").stdout)["judges"] == result["judges"]


def test_out_replaces_only_an_earlier_run(server, tmp_path):
    verdicts = write_lines("verdicts.jsonl", swap(1, "first", "first"))
    (tmp_path / "file").touch()
    for folder in (".", "file/run"):
        with pytest.raises(jh.InputError):
            jh.audit(items(), **server.judge, out=folder)
    assert not server.requests
    jh.audit(verdicts, out="run")
    jh.audit(verdicts, out="run")
    with pytest.raises(jh.InputError, match="would overwrite"):
        jh.leaderboard("run", out="run")


def test_the_demo_says_that_it_is_simulated_and_leaves_nothing(tmp_path):
    done = run("demo")
    assert (
        done.exit_code == 0
        and "simulated" in done.output.splitlines()[0]
        and not list(tmp_path.iterdir())
    )
    audit, board = jh.demo()
    assert (audit.judges["sim-hasty"].pf.sign, audit.judges["sim-fair"].pf.sign) == (-1, 0)
    assert board.models["wordy"].rank_move < 0


@pytest.mark.parametrize("command", COMMANDS)
def test_each_keyword_is_declared_typed_and_documented(command):
    function = getattr(jh, command)
    keywords = [
        p for p in inspect.signature(function).parameters.values() if p.kind == p.KEYWORD_ONLY
    ]
    assert {each.name for each in keywords} == COMMANDS[command].declarations().keys()
    assert all(each.annotation is not each.empty for each in keywords)
    assert all(f"    {each.name}: " in function.__doc__ for each in keywords)
    assert inspect.signature(getattr(jh, f"{command}_async")) == inspect.signature(function)


@pytest.mark.parametrize(
    "options",
    [{"prompt": "direct"}, {"record": "r.jsonl"}, {"protocol": "swap"}, {"temperature": 0}],
)
def test_options_for_calls_are_refused_on_recorded_verdicts(options):
    with pytest.raises(jh.InputError, match=f"^{next(iter(options))}= cannot apply.*recorded"):
        jh.audit(swap(1, "first", "first"), **options)


def test_a_config_file_may_hold_options_that_this_run_has_no_use_for():
    Path("c.toml").write_text('prompt = "direct"\ntemperature = 0')
    assert jh.audit(swap(1, "first", "first"), config="c.toml").calls.ok == 2


@pytest.mark.parametrize(
    "options",
    [
        {"judge": lambda prompt: "", "temperature": 0},
        {"judge": jh.Judge(compare=lambda *_: "tie"), "prompt": "direct"},
        {"judge": jh.Judge(compare=lambda *_: "tie", parse=str)},
        {"judge": "fixture:fair", "protocol": "swap", "repeats": 5},
        {"judge": "fixture:fair", "all_orders": True},
    ],
)
def test_an_option_that_cannot_apply_is_refused(options):
    with pytest.raises(jh.InputError, match="cannot apply"):
        jh.audit(items(), **options)


def test_an_error_names_the_flag_or_the_keyword_that_the_caller_would_type():
    data = write_lines("items.jsonl", items())
    assert "--judge fixture:fair" in run("audit", data).output
    with pytest.raises(jh.InputError, match="judge='fixture:fair'") as raised:
        jh.audit(data)
    assert "--" not in str(raised.value)


def test_the_async_form_reads_off_the_callers_loop():
    loop_is_free = threading.Event()

    def rows():
        assert loop_is_free.wait(10)
        yield from swap(1, "first", "first")

    async def main():
        asyncio.get_running_loop().call_soon(loop_is_free.set)
        return await jh.audit_async(rows())

    assert asyncio.run(main()).calls.ok == 2


def test_markdown_opens_with_the_title_and_holds_the_figures():
    text = jh.audit(swap(1, "first", "first")).to_markdown()
    assert text.startswith("## Position bias audit") and "| PC |" in text
