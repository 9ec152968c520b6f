from pathlib import Path

import pytest
from pytest import approx

import judge_harness as jh
from tests.support import (
    completion,
    error,
    items,
)


def test_offline_and_dry_runs_open_no_connection(server):
    # A server that reveals its weights is asked for them by every run that may connect.
    server.get = lambda request: {"data": [{"id": "mock", "root": "weights"}]}
    jh.audit(items(5), **server.judge)
    connections = server.connections
    offline = jh.audit(items(8), **server.judge, offline=True)
    assert (offline.calls.ok, offline.calls.sent, offline.exit_code) == (10, 0, 4)
    dry = jh.audit(
        items(100), **server.judge | {"protocol": "swap,repeat"}, dry_run=True, out="run"
    )
    assert (dry.calls.planned, dry.calls.cached, dry.dry_run.requests, dry.dry_run.usd) == (
        600,
        10,
        590,
        None,
    )
    assert "price unknown" in str(dry) and dry.dry_run.input_tokens > 590 * 100
    assert server.connections == connections and not Path("run").exists()


def test_max_calls_counts_retries_and_the_rest_resumes(server):
    server.reply = lambda request: (
        (500, error("boom")) if len(server.requests) == 1 else completion()
    )
    capped = jh.audit(items(), **server.judge, max_calls=8)
    assert (len(server.requests), capped.calls.ok, capped.exit_code) == (8, 7, 4)
    assert jh.audit(items(), **server.judge, max_calls=13).exit_code == 0


def test_max_cost_is_a_hard_cap(server):
    server.reply = lambda request: completion(tokens=150)
    result = jh.audit(items(100), **server.judge, price=(100, 1000), max_tokens=5, max_cost=1)
    assert result.spent.usd == approx(len(server.requests) * 0.02)
    assert 0.8 < result.spent.usd <= 1 and result.exit_code == 4
    with pytest.raises(jh.InputError, match="price="):
        jh.audit(items(), **server.judge, max_cost=1)


def test_a_known_model_is_priced(server):
    server.reply = lambda request: completion(tokens=195)
    spent = jh.audit(items(5), **server.judge | {"judge": "openai:gpt-4o-mini"}, max_cost=1).spent
    assert spent.usd == approx(10 * (195 * 0.15 + 5 * 0.6) / 1e6)


def test_hidden_reasoning_counts_towards_the_cost(server):
    usage = {"prompt_tokens": 150, "completion_tokens": 5, "total_tokens": 1150}
    server.reply = lambda request: completion() | {"usage": usage}
    assert jh.audit(items(1), **server.judge, price=(0, 1000)).spent.usd == approx(2)
