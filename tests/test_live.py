"""Against real llama-server and Ollama, as `examples/local_judge.sh start 135M` leaves them."""

import os

import pytest

import judge_harness as jh
from tests.support import ROOT, read_lines

pytestmark = pytest.mark.live

LLAMA = f"http://127.0.0.1:{os.environ.get('LLAMA_PORT', 18180)}"
OLLAMA = f"http://127.0.0.1:{os.environ.get('OLLAMA_PORT', 18134)}"
ITEMS = read_lines(ROOT / "examples" / "items.jsonl")[:2]
SHORT = {"prompt": "direct", "temperature": 0, "concurrency": 1, "baseline": "base", "ties": False}
ROUTES = [("openai:judge", f"{LLAMA}/v1"), ("anthropic:judge", LLAMA), ("ollama:judge", OLLAMA)]


@pytest.mark.parametrize(("judge", "url"), [ROUTES[0], ROUTES[2]])
def test_all_protocols_and_a_leaderboard(judge, url):
    options = SHORT | {
        "judge": judge,
        "base_url": url,
        "verdict_format": "logprobs",
        "max_tokens": 1,
    }
    result = jh.audit(ITEMS, protocol="swap,repeat,listwise", repeats=2, repeat_sample=1, **options)
    audit = result.judges[judge]
    assert result.calls.ok == result.calls.sent == 16
    assert (audit.rs.n, audit.pc.n, audit.listwise.pc.n) == (2, 4, 2)
    board = jh.leaderboard(ITEMS, **options)
    assert board.calls.sent == 0 and board.models["terse"].lc_win_rate.n == 2


@pytest.mark.parametrize(("judge", "url"), [ROUTES[0], ROUTES[2]])
def test_json_schema_output(judge, url):
    result = jh.audit(
        ITEMS[:1],
        judge=judge,
        base_url=url,
        protocol="swap",
        verdict_format="json",
        max_tokens=40,
        **SHORT,
    )
    assert result.calls.ok == 4


def test_the_anthropic_route_answers_and_counts_tokens():
    result = jh.audit(
        ITEMS[:1], judge="anthropic:judge", base_url=LLAMA, protocol="swap", max_tokens=8, **SHORT
    )
    assert (result.calls.sent, result.calls.failed) == (4, 0)
    assert all(result.evidence.details["reply"]) and result.spent.input_tokens > 4 * 50


@pytest.mark.parametrize(("judge", "url"), [*ROUTES, ("openai:judge", f"{OLLAMA}/v1")])
def test_an_over_long_prompt_is_never_a_verdict(judge, url):
    item = {
        "question": "The sky is blue today. " * 600,
        "answers": {"base": "Yes.", "other": "No."},
    }
    calls = jh.audit(
        [item], judge=judge, base_url=url, protocol="swap", max_tokens=1, **SHORT
    ).calls
    assert (calls.used, calls.failed + calls.truncated) == (2, 2)
    assert jh.cache_summary().replies == 0


def test_an_unknown_model_costs_one_request():
    result = jh.audit(ITEMS, judge="ollama:no-such-model", base_url=OLLAMA)
    assert result.spent.requests == 1 and "model's name" in result.problems[0]
