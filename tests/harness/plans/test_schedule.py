import pytest
from pytest import approx

import judge_harness as jh
from tests.support import items, swap, write_lines


def test_a_capped_run_is_a_random_sample_of_questions():
    data = [item | {"task": f"t{index // 100}"} for index, item in enumerate(items(800))]
    result = jh.audit(data, judge="fixture:fair", max_calls=200)
    assert len(result.judges["fixture:fair"].by_task) == 8


def test_the_sample_depends_on_the_seed_and_not_on_the_files_order():
    def asked(data, seed):
        options = {"protocol": "swap", "max_calls": 20, "seed": seed}
        return jh.audit(data, judge=lambda prompt: "[[A]]", **options).evidence.table.items

    assert asked(items(99), 0) == asked(items(99)[::-1], 0) != asked(items(99), 1)


@pytest.mark.slow
def test_a_cap_lets_a_huge_plan_begin_on_many_questions():
    data = items(805, [f"m{index}" for index in range(120)])
    result = jh.leaderboard(data, judge=lambda prompt: "[[A]]", max_calls=2000)
    assert (result.calls.planned, result.calls.ok) == (805 * 120 * 119, 2000)
    assert len(result.evidence.table.items) == 20


def test_a_huge_plan_with_no_cap_is_refused():
    with pytest.raises(jh.InputError, match="10,080,000 calls"):
        jh.audit(
            items(14_000, "uvwxyz"), judge="fixture:fair", protocol="listwise", all_orders=True
        )


def test_every_pair_of_a_large_question_is_asked_once():
    result = jh.audit(items(2, "abcdefghijklm"), judge="fixture:first", protocol="swap")
    assert result.calls.ok == result.calls.sent == 2 * 13 * 12


def test_identical_answers_are_two_calls():
    data = [item | {"answers": {"x": "Same.", "y": "Same."}} for item in items(400)]
    first, again = (jh.audit(data, judge="fixture:coin", protocol="swap") for _ in range(2))
    assert first.judges["fixture:coin"].pc.value == approx(0.5, abs=0.08)
    assert (first.calls.sent, again.calls.sent, again.judges) == (800, 0, first.judges)


@pytest.mark.parametrize("column", ["question", "cluster"])
def test_items_on_one_question_are_not_independent(column):
    data = [
        item
        | {
            column: f"Topic {index % 5}",
            "answers": {"x": f"x{index % 5} {index}", "y": f"y{index}"},
        }
        for index, item in enumerate(items(100))
    ]

    def judge(question, a, b):
        return "first" if "x0" in a + b or a < b else "second"

    live = jh.audit(data, judge=jh.Judge(compare=judge), protocol="swap").judges["judge"].pc
    assert (live.value, live.low, live.high) == approx((0.8, 0.19, 1), abs=0.01)


def test_items_beside_verdicts_give_their_gold_task_cluster_and_lengths():
    verdicts = [row for index in range(6) for row in swap(f"q{index}", "first", "second")]
    beside = items(6, gold="x", task="maths", cluster="all", tokens={"x": 3, "y": 5})
    files = [write_lines("verdicts.jsonl", verdicts), write_lines("items.jsonl", beside)]
    audit = jh.audit(files).judges["recorded"]
    assert (audit.accuracy.per_call.value, list(audit.by_task), audit.pc.low) == (1, ["maths"], 0)
    assert jh.leaderboard(files, baseline="y", length="tokens").models["x"].mean_length == 3
