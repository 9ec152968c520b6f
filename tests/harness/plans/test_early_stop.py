import numpy as np
import pytest
from pytest import approx

import judge_harness as jh
from benchmarks.simulation import early_stop
from judge_harness_audits.intervals import SHARE
from judge_harness_audits.sequential import ConfidenceSequence
from tests.support import items, shared, swap


@pytest.mark.slow
def test_at_the_threshold_early_stops_are_rare_each_way():
    outcomes = [early_stop(0.8, 60, 10, seed)[0] for seed in range(1000)]
    assert max(outcomes.count("pass"), outcomes.count("fail")) <= 25


@pytest.mark.parametrize("candidates", [1, 10, 30])
def test_a_poor_judge_fails_soon(candidates):
    assert np.median([early_stop(0.57, 112, candidates, seed)[1] for seed in range(40)]) <= 240


def test_the_sequence_holds_at_every_look():
    generator, missed = np.random.default_rng(0), 0
    for _ in range(200):
        sequence = ConfidenceSequence(SHARE)
        for draw in generator.random(100) < 0.3:
            sequence.observe(float(draw), 1, 1)
        missed += not sequence.estimate().low <= 0.3 <= sequence.estimate().high  # Rejections last.
    assert missed <= 10


def test_claude_3_haiku_on_devbench():
    path, judge = shared("position/devbench_swap.csv"), "claude-3-haiku-20240307"
    results = [
        jh.audit(path, judge=judge, gates="pc>=0.8", early_stop=True, seed=seed)
        for seed in range(11)
    ]
    assert {result.exit_code for result in results} == {1}
    assert np.median([result.calls.used for result in results]) <= 0.05 * 2240


def test_large_questions_keep_their_weight():
    # Half the questions hold nine tenths of the pairs, so PC is 0.9 and not 0.5.
    rows = [
        row
        for i in range(300)
        for c in range(9)
        for row in swap(f"big{i}", "first", "second", "b", f"c{c}")
    ]
    rows += [row for i in range(300) for row in swap(f"small{i}", "first", "first", "b", "c0")]
    result = jh.audit(rows, gates="pc>=0.7", early_stop=True)
    assert result.gates[0].outcome == "pass" and result.early_stop["recorded"].stopped
    assert result.judges["recorded"].pc.value == approx(0.9, abs=0.07)


def test_live_it_stops_paying_and_its_folder_keeps_valid_intervals(server):
    options = server.judge | {
        "protocol": "swap,repeat",
        "gates": ["pc>=0.8", "abs_pf<=0.1"],
        "early_stop": True,
    }
    result = jh.audit(items(400), **options, out="run")
    assert result.exit_code == 1 and result.calls.used <= len(server.requests) < 40
    assert (result.calls.planned, result.judges["openai:mock"].by_task) == (1200, {})
    assert jh.audit(items(400), **options).judges == result.judges
    assert jh.audit("run").judges["openai:mock"].pc == result.judges["openai:mock"].pc


@pytest.mark.parametrize("rule", ["rs>=0.85", "listwise_pc>=0.7", "abs_pf<=0.3"])
def test_every_kind_of_gate_can_pass_early(rule):
    result = jh.audit(
        items(150, "xyz"),
        judge="fixture:fair",
        protocol="swap,repeat,listwise",
        gates=rule,
        early_stop=True,
    )
    assert result.passed and result.calls.sent < result.calls.planned / 3


def test_an_unsettled_gate_gives_the_ordinary_result():
    rows = [row for i in range(50) for row in swap(i, "first", "first" if i % 5 == 0 else "second")]
    early, plain = (jh.audit(rows, gates="pc>=0.79", early_stop=flag) for flag in (True, False))
    assert (early.judges, early.gates, early.calls) == (plain.judges, plain.gates, plain.calls)
    with pytest.raises(jh.InputError, match="needs a gate"):
        jh.audit(rows, early_stop=True)


def test_the_usable_share_is_a_sample_after_an_early_stop():
    rows = [row for i in range(400) for row in swap(i, "first", None if i % 6 == 0 else "second")]
    gates = ["pc>=0.8", "usable>=0.95"]
    outcomes = {
        jh.audit(rows, gates=gates, early_stop=True, seed=seed).gates[1].outcome
        for seed in range(20)
    }
    assert outcomes == {"fail"}


def test_a_stopped_run_cannot_be_filtered_into_another_sample():
    jh.audit(items(50, "xyz"), judge="fixture:first", gates="pc>=0.8", early_stop=True, out="run")
    assert jh.audit("run/verdicts.jsonl").early_stop["fixture:first"].stopped
    with pytest.raises(jh.InputError, match="stopped early"):
        jh.audit("run", baseline="x")
