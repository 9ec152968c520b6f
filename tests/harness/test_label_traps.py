"""Labels that could be taken for what they are not."""

import csv
from collections import Counter

import numpy as np
import pytest

import judge_harness as jh
from tests.support import write_lines


def scores(values, **more):
    return [{"item": f"q{i}", "model": "m", "score": v, **more} for i, v in enumerate(values)]


def test_scoring_judges_are_ranked_by_kappa_and_not_by_exact_matches():
    people = np.random.default_rng(0).choice([1, 3, 4, 5], 200, p=[0.15, 0.15, 0.2, 0.5])
    near = np.where(people == 5, 4, people + 1)
    rows = scores([5] * 199 + [4], judge="lazy") + scores(near.tolist(), judge="near")
    choice = jh.audit(rows, scale="1-5", labels=scores(people.tolist())).choice
    assert [each.judge for each in choice.ranking if each.as_good_as_best] == ["near"]


def test_the_judges_own_column_is_never_the_peoples():
    rows = [{**row, "expert": row["score"] % 5 + 1} for row in scores([1, 2, 3, 4, 5] * 8)]
    path = write_lines("own.jsonl", rows)
    with pytest.raises(jh.InputError, match="which of its columns"):
        jh.audit(path, labels=path)
    named = jh.audit(path, labels=path, columns={"human": "expert"})
    path = write_lines("two.jsonl", [{"human_rating": row.pop("expert"), **row} for row in rows])
    for result in (named, jh.audit(path, labels=path)):
        assert result.judges["recorded"].criteria["overall"].labels.accuracy.value == 0


def test_an_answer_key_is_no_score():
    keys = ["yes", "no"] * 10
    rows = [{"question": f"{i}?", "answers": {"m": k}, "gold": k} for i, k in enumerate(keys)]
    result = jh.leaderboard(rows, judge=jh.Judge(score=lambda q, a: True), scale="pass-fail")
    assert result.models["m"].corrected is None and "looks like an answer" in str(result.notes)


def test_each_answer_has_the_same_chance_to_be_on_a_sheet():
    rows = [
        {"question": f"{i}?", "answers": {m: f"{m} {i < 300}" for m in ("abc" if i < 300 else "a")}}
        for i in range(600)
    ]
    jh.label(rows, scale="pass-fail", count=360, out="sheet.csv")
    with open("sheet.csv", encoding="utf-8-sig") as sheet:
        drawn = Counter(row["answer"] for row in csv.DictReader(sheet))
    assert all(65 < count < 115 for count in drawn.values()) and len(drawn) == 4


def test_one_shared_failure_is_no_proof_of_agreement():
    rows = scores([0] + [1] * 49)
    assert not jh.audit(rows, labels=rows, gates="spearman>=0.8").passed


def test_labels_on_one_task_are_not_random():
    rows = [{**row, "task": f"t{i // 100}"} for i, row in enumerate(scores([0, 1] * 200))]
    result = jh.leaderboard(rows, labels=scores([0, 1] * 50))
    assert "labels_not_random" in [each.code for each in result.warnings]


def test_labels_on_unusable_calls_count():
    people = [0] * 20 + [1] * 180
    result = jh.leaderboard(scores([None] * 10 + people[10:]), labels=scores(people))
    assert result.models["m"].corrected.value == pytest.approx(0.9)


def test_scores_out_of_different_tops_are_refused():
    with pytest.raises(jh.InputError, match="not out of 5"):
        jh.audit(scores(["4/5", "6/10"]))


def test_each_compared_run_is_held_to_its_own_gold():
    def run(best):
        pair = {"first": "x", "second": "y", "verdict": best, "gold": best}
        return [{"item": item, **pair} for item in range(30)]

    accuracy = jh.compare(run("x"), run("y")).comparisons[0].figures["accuracy"]
    assert (accuracy.before.value, accuracy.after.value) == (1, 1)
