"""The user's own code as a judge."""

import asyncio
import json
import sys
import threading
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace as Nested

import numpy as np
import pytest
from pytest import approx

import judge_harness as jh
from tests.support import completion, items, run, write_lines


def audit(judge, data=None, **options):
    return jh.audit(data or items(4), judge=judge, protocol="swap", **options)


def figures(result):
    (found,) = result.judges.values()
    return found


def say(prompt, label, api_key=""):
    return f"[[{label}]]"


def closure(label):
    def judge(prompt):
        return f"[[{label}]]"

    return judge


class Speaker:
    def __init__(self, label):
        self.label, self.calls = label, 0

    def __call__(self, prompt):
        self.calls += 1
        return f"[[{self.label}]]"


@pytest.mark.parametrize(
    "make",
    [
        lambda label: partial(say, label=label),
        closure,
        Speaker,
        lambda label: Speaker(label).__call__,
    ],
    ids=["partial", "closure", "object", "method"],
)
def test_functions_that_differ_in_what_is_bound_have_their_own_replies(make):
    results = [audit(jh.Judge(function=make(label), version="1")) for label in "ABA"]
    assert [(figures(each).pf.value, each.calls.sent) for each in results] == [
        (-1, 8),
        (1, 8),
        (-1, 0),
    ]


@pytest.mark.parametrize(
    "make",
    [
        lambda n: lambda prompt: ("[[A]]", "[[B]]")[n],
        lambda n: lambda prompt, at=n: ("[[A]]", "[[B]]")[at],
        lambda n: (lambda prompt: "[[B]]") if n else (lambda prompt: "[[A]]"),
        lambda n: partial(
            lambda prompt, to: to.llm.model_key, to=Nested(llm=Nested(model_key=f"[[{'AB'[n]}]]"))
        ),
    ],
    ids=["number", "default", "text", "nested"],
)
def test_functions_of_one_name_share_a_recording_but_no_replies(make):
    for store in ("record", "replay"):
        assert [figures(audit(make(n), **{store: "r.jsonl"})).pf.value for n in (0, 1)] == [-1, 1]


def test_what_a_function_changes_as_it_runs_does_not_make_it_another():
    judge = jh.Judge(function=Speaker("A"), version="1")
    assert [audit(judge).calls.sent for _ in range(3)] == [8, 0, 0]


def test_a_call_that_timed_out_still_counts_against_the_concurrency():
    released, started = threading.Event(), []
    audit(
        jh.Judge(name="slow", function=lambda _: started.append(1) or released.wait(60)),
        timeout=0.02,
    )
    assert len(started) == 1
    released.set()


def test_rotating_a_functions_key_buys_nothing_again():
    judges = (jh.Judge(function=partial(say, label="A", api_key=key), version="1") for key in "12")
    assert [audit(judge).calls.sent for judge in judges] == [8, 0]


def test_offline_calls_no_code():
    judge = Speaker("A")
    assert audit(judge, offline=True).exit_code == 4
    assert judge.calls == 0


def test_a_functions_price_is_counted_and_capped():
    result = audit(Speaker("A"), items(100), price=(1000, 0), max_tokens=5, max_cost=2)
    assert 1 < result.spent.usd <= 2
    assert result.exit_code == 4
    assert any("estimated" in note for note in result.notes)


@pytest.mark.parametrize("kind", ["plain", "async"])
def test_a_function_that_hangs_times_out(kind):
    async def slow(prompt):
        await asyncio.sleep(60)

    released = threading.Event()
    result = audit(slow if kind == "async" else lambda prompt: released.wait(60), timeout=0.02)
    released.set()
    assert "timeout=" in result.problems[0]


def test_a_function_gets_its_whole_concurrency():
    first, together = threading.Event(), threading.Barrier(64)

    def judge(prompt):
        if first.is_set():
            together.wait(30)
        first.set()
        return "[[A]]"

    assert audit(judge, items(40), concurrency=64, max_calls=65).calls.ok == 65


@pytest.mark.parametrize("error", [ConnectionError, KeyError, StopIteration])
def test_a_function_that_always_raises_is_soon_stopped(error):
    def judge(prompt):
        raise error("no")

    result = audit(judge, items(500))
    assert result.spent.requests < 25
    assert error.__name__ in result.problems[0]


def test_a_passing_error_is_retried():
    seen = set()

    def flaky(prompt):
        if prompt not in seen:
            seen.add(prompt)
            raise ConnectionError
        return "[[A]]"

    result = audit(flaky)
    assert (result.calls.ok, result.spent.requests) == (8, 16)


def test_an_sdks_refused_key_costs_one_call():
    class AuthenticationError(Exception):
        status_code = 401

    def judge(prompt):
        raise AuthenticationError

    assert audit(judge).spent.requests == 1


def test_a_function_can_take_the_messages():
    Path("p.txt").write_text("Rules\n--- user ---\n{question} {answer_a} {answer_b}")
    seen = []
    audit(lambda messages: seen.append(messages) or "[[A]]", prompt="p.txt")
    assert [message["role"] for message in seen[0]] == ["system", "user"]


def test_compare_gets_the_texts_and_the_fields_that_it_names():
    seen = []

    async def judge(question, a, b, documents, task, *, level=3, reference=None):
        seen.append((question, a, b, documents, task, level, reference))
        return "first"

    item = {"question": "Q", "answers": {"x": "1", "y": "2"}, "documents": ["d"], "category": "t"}
    audit(jh.Judge(compare=judge), [item | {"reference": "R"}])
    assert seen == [("Q", "1", "2", ["d"], "t", 3, "R"), ("Q", "2", "1", ["d"], "t", 3, "R")]


def test_a_field_that_compare_needs_is_missed_before_any_call():
    data = items(3, context="c") + items(4)[3:]
    judge = jh.Judge(compare=lambda question, a, b, context: pytest.fail("it was called"))
    with pytest.raises(jh.InputError, match="'q3' has no field 'context'"):
        audit(judge, data)


def test_a_chance_is_a_soft_preference():
    judge = jh.Judge(compare=lambda question, a, b: np.float32(0.75 if a < b else 0.25))
    assert jh.leaderboard(items(), judge=judge, baseline="y").models["x"].win_rate.value == approx(
        75
    )


@pytest.mark.parametrize(
    "returned", [None, "A", 1.5, -1, float("nan"), {"winner": "first"}, object()]
)
def test_what_is_no_verdict_is_never_a_score(returned):
    assert audit(jh.Judge(compare=lambda *_: returned)).calls.unparsed == 8


def test_a_mended_parser_costs_no_new_calls(server):
    server.reply = lambda request: completion("left")
    results = [
        audit(jh.Judge(spec="openai:mock", base_url=server.url, parse=parse))
        for parse in (lambda reply: 1 / 0, {"left": "first"}.get)
    ]
    assert "ZeroDivisionError" in results[0].problems[0]
    assert (results[1].calls.ok, len(server.requests)) == (8, 8)


@pytest.mark.parametrize(("name", "pf"), [("reply", 1), ("JUDGE", -1)])
def test_a_judge_is_imported_from_the_working_folder(name, pf, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "my_judges", raising=False)
    Path("my_judges.py").write_text(
        "import judge_harness as jh\n"
        "def reply(prompt): return '[[B]]'\n"
        "JUDGE = jh.Judge(compare=lambda question, a, b: 'first', version='1')\n"
    )
    spec, data = f"python:my_judges:{name}", write_lines("items.jsonl", items())
    result = json.loads(run("audit", data, "--judge", spec, "--json").stdout)
    assert result["judges"][spec]["pf"]["value"] == pf
    assert "no attribute 'other'" in run("audit", data, "--judge", "python:my_judges:other").output


def test_a_recording_tells_versions_of_a_function_apart():
    audit(jh.Judge(function=Speaker("A")), record="calls.jsonl")
    with pytest.raises(jh.NotRecordedError, match="version"):
        audit(jh.Judge(function=Speaker("A"), version="2"), replay="calls.jsonl")


def test_a_slow_function_does_not_hold_up_the_loop():
    async def ticks():
        task = asyncio.create_task(jh.audit_async(items(1), judge=lambda _: time.sleep(0.05) or ""))
        count = 0
        while not task.done():
            count += await asyncio.sleep(0.001, 1)
        return count

    assert asyncio.run(ticks()) > 6
