import csv
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import judge_harness as jh
from tests.support import ROOT, completion, items, run, swap, write_lines


def codes(result):
    return {each.code for each in result.warnings}


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def as_excel_saves(path, rows):
    with open(path, "w", encoding="cp1252", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def test_the_round_trip_takes_two_commands():
    data = write_lines("items.jsonl", items(200, ("old_model", "new_model")))
    assert run("label", data, "--count", 60, "--out", "sheet.csv").exit_code == 0
    assert "_model" not in Path("sheet.csv").read_text()
    rows = rows_of("sheet.csv")
    newer = ["A" if row["answer_a"].startswith("Reply 1") else "B" for row in rows]
    assert 18 < newer.count("A") < 42
    as_excel_saves(
        "sheet.csv",
        [row | {"verdict": side.lower()} for row, side in zip(rows, newer, strict=True)][::-1],
    )
    result = jh.leaderboard(
        data, judge="fixture:fair", baseline="old_model", labels="sheet.csv", out="run"
    )
    new = result.models["new_model"]
    assert (new.labels_only.value, new.labels_only.n, new.corrected.value) == (100, 60, 100)
    assert "labels_disagree" in codes(result)
    assert jh.leaderboard("run").models == result.models


def test_a_workbook_of_scores_with_a_row_for_each_criterion():
    rubric, data = ROOT / "examples" / "rubric.toml", items(30)
    data[0]["answers"] = dict.fromkeys("xy", "=1+1")
    assert jh.label(data, rubric=rubric, count=30, out="sheet.xlsx").rows == 60
    book = openpyxl.load_workbook("sheet.xlsx")
    assert all(cell.data_type != "f" for row in book.active for cell in row)
    for *cells, score in list(book.active)[1:41]:
        score.value = 5 if cells[-2].value == "clarity" else 2
    book.save("sheet.xlsx")
    result = jh.audit(
        data,
        judge=jh.Judge(score=lambda q, a: {"clarity": 4, "correctness": 2}),
        rubric=rubric,
        labels="sheet.xlsx",
    )
    (found,) = (whole.criteria for whole in result.judges.values())
    assert {n: each.labels.leniency.value for n, each in found.items()} == {
        "clarity": -1,
        "correctness": 0,
    }
    assert "20 rows of the labels are empty." in result.notes


def test_a_second_sheet_repeats_no_item_and_no_sheet_is_overwritten():
    data = items(50, "xyz")
    jh.label(data, count=25, out="one.csv")
    jh.label(data, count=25, out="two.csv", labels="one.csv")
    assert len({row["question"] for name in ("one.csv", "two.csv") for row in rows_of(name)}) == 50
    with pytest.raises(jh.InputError, match="may hold labels"):
        jh.label(data, out="one.csv")


def test_bad_labels_are_refused_before_any_call(server):
    data = items(5)
    jh.label(data, count=3, out="empty.csv")
    as_excel_saves("sheet.csv", [row | {"verdict": "A"} for row in rows_of("empty.csv")])
    changed = [each | {"answers": {"x": "New.", "y": "Newer."}} for each in data]
    pair = {"rater": "r", "item": "q1", "first": "x", "second": "y", "verdict": "first"}
    for given, labels, cause in (
        (data, "empty.csv", "no row has a label yet"),
        (changed, "sheet.csv", "answers have changed"),
        (data, [{"item": "q9", "gold": "x"}], "no label matches"),
        (data, [pair | {"verdict": "perhaps"}], "record 1: verdict: 'perhaps' is unknown"),
        (data, [pair, pair | {"first": "y", "second": "x"}], "record 2: conflicts"),
        (data, [{"item": "q1", "model": "x", "score": 4}], "give scale="),
    ):
        with pytest.raises(jh.InputError, match=cause):
            jh.audit(given, labels=labels, **server.judge)
    assert not server.requests


def test_ties_raters_and_labels_that_match_nothing():
    calls = [
        *swap("a", "first", "second"),
        *swap("b", "tie", "tie", gold="tie"),
        *swap("c", "first", "first"),
    ]
    labels = [
        *(
            {"rater": r, "item": "a", "first": "y", "second": "x", "verdict": v}
            for r, v in zip("pqr", "BBA", strict=True)
        ),
        {"rater": "p", "item": "c", "first": "x", "second": "y", "verdict": "X"},
        {"rater": "p", "item": "z", "first": "x", "second": "y", "verdict": "A"},
    ]
    result = jh.audit(calls, labels=labels)
    found = result.judges["recorded"].labels
    assert (found.labelled, found.accuracy.value) == (3, pytest.approx(2.5 / 3))
    assert [(each.item, each.judge, each.people) for each in found.disagreements] == [
        ("c", "y", "x")
    ]
    assert any("1 labels match no item" in note and "record 5" in note for note in result.notes)
    assert "People: x. The judge: y." in result.to_html()


def test_a_gate_does_not_pass_on_a_figure_that_the_labels_contradict():
    random = np.random.default_rng(0)
    calls = [
        call
        for n in range(400)
        for call in swap(
            n,
            *(("second", "first") if random.random() < 0.66 else ("first", "second")),
            gold="xy"[int(random.random() < 0.28)],
        )
    ]
    result = jh.leaderboard(calls, baseline="x", gates=["win_rate[y]>=50", "corrected[y]>=50"])
    assert [(gate.outcome, gate.cause) for gate in result.gates] == [
        ("inconclusive", "labels_disagree"),
        ("fail", None),
    ]


def test_the_best_of_several_answers_corrects_nothing():
    result = jh.leaderboard(
        items(40, "xyz", gold="z"), judge="fixture:fair", baseline="x", out="run"
    )
    assert result.models["z"].corrected is jh.leaderboard("run").models["z"].corrected is None


def test_other_judges_narrow_the_correction():
    random = np.random.default_rng(0)
    truth = random.random(600) < 0.6
    calls = [
        {"judge": judge, "item": n, "model": "m", "score": int(right != (random.random() < error))}
        for judge, error in (("weak", 0.35), ("strong", 0.03))
        for n, right in enumerate(truth)
    ]
    labels = [{"item": n, "score": int(truth[n])} for n in range(80)]
    alone, helped = (
        jh.leaderboard(each, judge="weak", labels=labels).models["m"]
        for each in (calls[:600], calls)
    )
    assert helped.labels_worth > 2 * alone.labels_worth and helped.more_labels < alone.more_labels
    assert helped.corrected.low < truth.mean() < helped.corrected.high


def test_the_cheapest_judge_that_is_as_good_is_named_also_from_the_cache(make_server):
    def judge(name, price, is_right):
        server = make_server()
        server.reply = lambda r: completion(
            "[[A]]"
            if (r.prompt.find("Reply 0") < r.prompt.find("Reply 1")) == is_right
            else "[[B]]",
            tokens=1000,
        )
        return jh.Judge(spec="openai:mock", name=name, base_url=server.url, price=(price, 0))

    judges = [judge("dear", 10, True), judge("fair", 2, True), judge("free", 0.1, False)]
    first, again = (
        jh.audit(items(40, gold="x"), judge=judges, protocol="swap", out="run") for _ in range(2)
    )
    assert again.calls.sent == 0 and first.choice == again.choice == jh.audit("run").choice
    assert [(e.judge, e.usd_per_1000) for e in first.choice.ranking] == [
        ("dear", 10),
        ("fair", 2),
        ("free", pytest.approx(0.1)),
    ]
    assert first.choice.cheapest == "fair" and first.choice.ranking[0].median_seconds > 0
    assert first.advice[0].startswith("Use fair")


def test_compare_and_gates_read_the_labels():
    labels = [{"item": f"q{n}", "gold": "xy"[n % 2]} for n in range(60)]

    def judge(share):
        def compare(question, a, b):
            number = int(question[9:-1])
            return "first" if (a[6] == str(number % 2)) == (number < 60 * share) else "second"

        return jh.Judge(compare=compare)

    jh.audit(items(60), judge=judge(0.5), out="before", labels=labels)
    after = jh.audit(
        items(60), judge=judge(1), out="after", labels=labels, gates=["kappa>=0.8", "accuracy>=0.9"]
    )
    assert after.passed
    (found,) = jh.compare("before", "after").comparisons
    assert (
        found.figures["accuracy"].difference.value,
        found.figures["kappa"].difference.value,
    ) == pytest.approx((0.5, 1))


def test_labelled_model_with_no_usable_score_has_a_result():
    scores = [{"item": n, "model": "x", "score": 3 + n} for n in range(3)]
    scores += [{"item": n, "model": "y", "score": None} for n in range(3)]
    labels = [{"item": n, "model": model, "score": 2} for n in range(2) for model in "xy"]
    result = jh.leaderboard(scores, labels=labels, out="run")
    assert (result.models["x"].score.value, result.models["y"].score) == (4, None)
    assert result.models["y"].labels_only.value == 2 and "not measured" in str(result)


@pytest.mark.parametrize("prefix", ["", " ", "\t", "\n", " \t ", "\xa0", "\u200b", "a;\t", "a\t"])
def test_formula_in_a_csv_sheet_stays_text(prefix):
    jh.label([{"question": "Q?", "answers": {"x": f"{prefix}=1+1"}}], scale="1-5", out="sheet.csv")
    with open("sheet.csv", encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    cell = row["answer"].removeprefix("a;").removeprefix("a\t")
    assert cell.startswith("'") and row["answer"].replace("'", "") == f"{prefix}=1+1"
