from collections import Counter

import pytest
from pytest import approx

import judge_harness as jh
from judge_harness_audits import remedies
from tests.support import items, read_lines, shared, swap


def test_remedies_and_accuracy_by_hand():
    outcomes = [("first", "second")] * 10 + [("first", "first")] * 8 + [("second", "first")] * 2
    result = jh.audit(
        [row for i, pair in enumerate(outcomes) for row in swap(i, *pair, gold="x")], out="run"
    )
    accuracy, compared = result.judges["recorded"].accuracy, result.remedies["recorded"]
    assert (accuracy.gold_first.value, accuracy.gold_second.value, accuracy.both_orders.value) == (
        0.9,
        0.5,
        0.5,
    )
    assert set(compared.strategies) == {remedies.FIXED, remedies.RANDOM, remedies.SWAP}
    swapped = compared.strategies[remedies.SWAP]
    assert (swapped.calls_per_pair, swapped.undecided, swapped.lean.value) == (2, 0.4, 0)
    assert (swapped.accuracy.value, swapped.accuracy_decided.value) == approx((0.7, 10 / 12))
    assert (compared.strategies[remedies.FIXED].lean.value, compared.recommended) == (
        -0.4,
        remedies.SWAP,
    )
    assert read_lines("run/debiased.jsonl") == result.debiased.to_records()
    assert Counter(line["winner"] for line in result.debiased.to_records()) == {
        "x": 10,
        "y": 2,
        None: 8,
    }
    assert jh.leaderboard("run/debiased.jsonl", baseline="y").models["x"].win_rate.value == approx(
        70
    )


def test_nothing_is_recommended_for_a_fair_judge():
    assert jh.audit(items(100), judge="fixture:fair").remedies["fixture:fair"].recommended is None


def test_removing_the_slot_prior_wins_with_one_call():
    data = [item | {"gold": "xy"[index % 2]} for index, item in enumerate(items(300))]
    (compared,) = jh.audit(
        data, judge="fixture:biased:lean=-5", verdict_format="logprobs"
    ).remedies.values()
    assert compared.strategies[remedies.FIXED].accuracy.value < 0.75
    assert compared.strategies[remedies.PRIOR].accuracy.value > 0.98
    assert compared.recommended == remedies.PRIOR


def test_the_slot_prior_is_never_fitted_on_the_item_that_it_scores():
    rows = [row | {"p_second": 0.1} for row in swap(1, "first", "first")]
    assert remedies.PRIOR not in jh.audit(rows).remedies["recorded"].strategies


@pytest.mark.slow
def test_majority_and_panel_beat_one_noisy_call():
    data = [item | {"gold": "xy"[index % 2]} for index, item in enumerate(items(400))]
    judges = [f"fixture:fair:flip=0.25,seed={seed}" for seed in range(3)]
    strategies = jh.audit(data, judge=judges, repeat_sample=400).remedies[judges[0]].strategies
    assert strategies[remedies.MAJORITY].accuracy.value == approx(
        0.75**3 + 3 * 0.75**2 * 0.25, abs=0.05
    )
    assert (
        strategies[remedies.PANEL].calls_per_pair,
        strategies[remedies.PANEL].accuracy.low > 0.85,
    ) == (6, True)


def test_swapping_keeps_the_published_both_orders_accuracy_on_llmbar():
    swapped = (
        jh.audit(shared("position/llmbar.csv")).remedies["ChatGPT/CoT"].strategies[remedies.SWAP]
    )
    assert (swapped.accuracy_decided.n, swapped.accuracy_decided.value) == (244, approx(82 / 244))


def test_advice_rests_neither_on_names_nor_on_a_panel_worse_than_its_best_member():
    rows = []
    for judge, verdicts in (
        ("good", ("first", "second")),
        ("bad", ("second", "first")),
        ("hasty", ("first", "first")),
    ):
        rows += [
            row
            for i in range(60)
            for row in swap(i, *verdicts, "chosen", "rejected", judge=judge, gold="chosen")
        ]
    result = jh.audit(rows)
    assert result.remedies["hasty"].strategies[remedies.FIXED].accuracy.value == 0.5
    assert result.remedies["bad"].recommended is None and "prefer good" in str(result)
