"""Files as users really have them. The logs in `cases/inspect` were written by inspect-ai."""

import json
import shutil
import unicodedata
from pathlib import Path

import openpyxl
import pytest
from pytest import approx

import judge_harness as jh
from judge_harness.readers.files import tables
from judge_harness.readers.load import load
from judge_harness.readers.wanted import Wanted
from tests.support import items, run_process, swap, write_lines

CASES = Path(__file__).parent / "cases"


def saved(text, name="data.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def to_judge(data, **wanted):
    return load(data, Wanted(calls_a_judge=True, **wanted)).items_to_judge(None)[0]


def verdicts(data, **options):
    return [row["winner"] for row in jh.audit(data, **options).evidence.to_records()]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Какая столица Франции?"),
        ("gbk", "法国的首都是哪里"),
        ("euc-kr", "프랑스의 수도는 어디입니까"),
        ("cp932", "フランスの首都はどこですか"),
        ("cp1250", "Jaké je hlavní město? Příliš žluťoučký kůň"),
        ("cp1252", "Zoë Brontë"),
        ("cp1252", "Größe für Zoë im Café"),
    ],
)
def test_a_sheet_in_a_code_page_is_read_and_the_page_is_named_first(encoding, text, caplog):
    (item,) = to_judge(saved(f"question;ash;birch\n{text};yes;no\n", encoding=encoding))
    assert item.question == (text,) and "so it was read as" in caplog.text


def test_the_encoding_can_be_given():
    path = saved("item,first,second,verdict\n1,Да,y,first\n", encoding="koi8-r")
    assert verdicts(path, encoding="koi8-r") == ["Да"]
    with pytest.raises(jh.InputError, match="is unknown"):
        jh.audit(path, encoding="rot13")


@pytest.mark.parametrize(
    "extra", ["latency_ms", "Correct answer", "feedback", "Human", "p95", "GroundTruth"]
)
def test_a_column_in_doubt_is_never_judged(extra, server):
    cell = "{0}.5" if extra == "p95" else "remark {0}"
    rows = "".join(f"Q{n}?,one {n},two {n},{cell.format(n)}\n" for n in range(5))
    with pytest.raises(jh.InputError, match=r"candidates.*ash.*birch"):
        jh.audit(saved(f"question,ash,birch,{extra}\n{rows}"), **server.judge)
    assert not server.requests


@pytest.mark.parametrize("name", ["open_source", "baseline"])
def test_any_column_can_be_named_as_a_model(name):
    path = saved(f"question,ash,birch,{name},notes\nQ?,a b,c d,e f,looks fine\n")
    assert set(to_judge(path, candidates=["ash", name])[0].answers) == {"ash", name}
    assert any("not used" in note and "notes" in note for note in load(path).notes)


def test_slips_in_options_are_named():
    path = saved("question,ash,birch,Truth\nQ?,a,b,c\n")
    with pytest.raises(jh.InputError, match="reference"):
        jh.audit(path, judge="fixture:fair", columns={"refrence": "Truth"})
    with pytest.raises(jh.InputError, match="empty"):
        jh.leaderboard(items(), judge="fixture:fair", baseline="")


VERDICTS = "item,first,second,verdict"
PREFERENCES = "model,baseline,item,preference\n" + "".join(f"x,base,{n},1\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('question, gpt4, llama\nQ1, a, b\nQ2, a, b\nQ3, a, "b\nQ4, a, b\n', "line 4"),
        ("question,x,y,notes\nQ1,a,b,\nQ2,well, yes,b,\nQ3,a,b,\n", "line 3"),
        ("question,x,y,notes\nQ1,a,b\nQ2,well, yes,b\nQ3,a,b\n", "line 3"),
        (f"{VERDICTS},len_first,len_second\n1,x,y,first,315.125,20\n", "fraction"),
        (f"{VERDICTS},p_second\n1,x,y,first,0.9\n", "p_second"),
        (f"{VERDICTS}\n1,x,y,1\n", "choices"),
        (f"{VERDICTS}\n1,B,A,A\n", "both a slot and a candidate"),
        (f"{VERDICTS}\n1,model_b,model_a,model_a\n", "both a slot and a candidate"),
        (PREFERENCES + "x,bsae,9,1\n", "slip"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(text, cause):
    with pytest.raises(jh.InputError, match=cause):
        jh.audit(saved(text))


def test_rows_on_a_second_sheet_are_not_dropped(monkeypatch):
    book = openpyxl.Workbook()
    for row in (["question", "x", "y"], ["Q1", "a", "b"]):
        book.active.append(row)
    book.create_sheet("More").append(["Q2", "a", "b"])
    book.save("book.xlsx")
    with pytest.raises(jh.InputError, match="More"):
        load("book.xlsx")
    monkeypatch.setattr(tables, "MOST_SHEET_CELLS", 8)  # Either sheet alone is under it.
    with pytest.raises(jh.InputError, match="limit of"):
        load("book.xlsx")


def test_one_name_in_two_normal_forms_is_one_model():
    rows = swap(1, "first", "second", first="Zoë")
    rows += swap(2, "first", "second", first=unicodedata.normalize("NFD", "Zoë"))
    rows += swap(3, "first", "second", first="Zoë.") + swap(4, "first", "second", first="\uff3aoë")
    assert set(jh.leaderboard(rows).models) == {"Zoë", "y"}


def test_a_copy_of_a_battles_file_counts_once():
    shutil.copy(CASES / "battles_one_hot.csv", "copy.csv")
    result = jh.leaderboard([CASES / "battles_one_hot.csv", "copy.csv"])
    assert result.calls.ok == 12 and set(result.models) == {"ash", "birch", "cedar"}


def test_two_named_answers_a_row():
    path = saved("question,model_a,answer_a,model_b,answer_b\nQ?,ash,one,birch,two\n")
    assert to_judge(path)[0].answers == {"ash": ("one",), "birch": ("two",)}


def test_arena_hards_battles_measure_no_stability():
    result = jh.audit(CASES / "battles_both_games.jsonl")
    (audit,) = result.judges.values()
    assert audit.rs is audit.pc is None and any("judgments" in note for note in result.notes)


def test_mt_bench_forks_and_reruns():
    forked = jh.audit(CASES / "mt_bench_fork")
    assert {name: each.pc.value for name, each in forked.judges.items()} == {
        "fair-judge": 1,
        "first-slot-judge": 0,
    }
    assert forked.evidence.to_records()[0]["len_first"] == 3
    rerun = jh.audit(CASES / "mt_bench_rerun.jsonl")
    assert rerun.judges["j"].pc.value == 0.5 and any("later" in note for note in rerun.notes)


def test_arena_hard_judgments():
    board = jh.leaderboard(CASES / "arena_hard_self_games", baseline="base")
    assert board.calls.ok == 12
    assert jh.audit(CASES / "arena_hard_odd_score.jsonl").calls.ok == 12
    named = jh.leaderboard(CASES / "arena_hard_named_baseline.jsonl")
    assert named.baseline == "base" and named.models["base"].win_rate.value == 50
    wide = {"uid": 1, "model": "new", "games": [{"score": "A>>B"}, {"score": "A>B"}]}
    result = jh.leaderboard([wide])
    assert result.models["new"].win_rate.value == 50 and "new 25.0%" in " ".join(result.notes)


def test_chatbot_arena():
    counts = {"sum_assistant_a_tokens": 7, "sum_assistant_b_tokens": 9}
    vote = {"model_a": "x", "model_b": "y", "winner": "model_a", "conv_metadata": counts}
    rows = [vote | {"judge": f"arena_user_{n}z", "anony": n > 0} for n in range(4)]
    records = jh.leaderboard(rows).evidence.to_records()
    assert [(r["judge"], r["len_second"]) for r in records] == [("all voters, pooled", 9)] * 3


def test_equal_ratings_in_llmbar_are_ties():
    games = {"swap = False": {"winner": "2"}, "swap = True": {"winner": "1"}}
    row = {"input": "Q", "output_1": "a", "output_2": "b", "label": 1, "results": [games]}
    assert [r["verdict"] for r in jh.audit([row]).evidence.to_records()] == ["tie", "tie"]


def test_verdicts_as_people_spell_them():
    assert (
        verdicts(CASES / "sheets/calls.csv") == verdicts(CASES / "sheets/votes.csv") == ["ash"] * 2
    )
    (both,) = jh.audit(CASES / "sheets/both_orders.csv").judges.values()
    assert (both.pc.value, both.pf.value) == approx((0.5, -0.5))
    spelt = saved(f"{VERDICTS}\n1,x,y,Y\n2,x,y,both bad\n3,x,y,[[A]]\n")
    assert [r["verdict"] for r in jh.audit(spelt).evidence.to_records()] == [
        "second",
        "tie",
        "first",
    ]
    assert verdicts(saved(f"{VERDICTS}\n1,x,y,2\n"), choices="1,2,0") == ["y"]


@pytest.mark.parametrize(
    ("name", "question", "models"),
    [
        ("templated_prompts", "Capital 0?", {"ash", "birch"}),
        ("text_layout", "Capital 1?", {"ash", "birch"}),
        ("side_file", "Capital 0?", {"ash", "birch"}),
        ("records_under_a_key.json", "Sum 0?", {"a", "b"}),
        ("inspect", "What is 1 plus 1?", {"mockllm/ash", "mockllm/birch"}),
    ],
)
def test_folders_and_documents(name, question, models):
    first = to_judge(CASES / name)[0]
    assert first.question == (question,) and set(first.answers) == models


@pytest.mark.parametrize("labels", [["terse"], ["terse", "chatty"]])
def test_promptfoo_results(labels):
    rows = [
        {
            "promptIdx": 0,
            "provider": {"id": provider, "label": ""},
            "prompt": {"label": label, "raw": f"Be {label}. Sum {n}?"},
            "vars": {"question": f"Sum {n}?"},
            "response": {"output": f"{provider} says {n}"},
            "error": "An assertion failed",
        }
        for n in range(2)
        for provider in ("ash", "birch")
        for label in labels
    ]
    document = {"evalId": "e", "results": {"version": 3, "results": rows}}
    found = to_judge(saved(json.dumps(document, indent=1), "results.json"))
    assert found == to_judge(write_lines("results.jsonl", rows))
    assert [len(item.answers) for item in found] == [2 * len(labels)] * 2
    assert found[0].question == ("Sum 0?" if len(labels) > 1 else "Be terse. Sum 0?",)


def test_a_column_can_be_a_path():
    rows = [{"in": {"text": "Q?"}, "model": m, "out": [{"text": m * 2}]} for m in "xy"]
    (item,) = to_judge(rows, columns={"question": "in.text", "answer": "out.0.text"})
    assert (item.question, item.answers["y"]) == (("Q?",), ("yy",))
    with pytest.raises(jh.InputError, match="no record has that path"):
        to_judge(rows, columns={"question": "in.text", "answer": "out[0].txet"})


def test_data_under_a_wrong_header_is_no_side_file():
    Path("folder").mkdir()
    saved("question,ash,birch\nQ1,a,b\n", "folder/a.csv")
    saved('{"prompt": "Be brief.", "temperature": 0, "top_p": 1}', "folder/config.json")
    assert len(to_judge("folder")) == 1
    saved("Frage,ash,birch\nQ2,a,b\n", "folder/b.csv")
    with pytest.raises(jh.InputError, match=r"b\.csv"):
        load("folder")


def test_promptfoo_with_one_provider_twice_and_no_variables():
    rows = [
        {
            "promptIdx": 2 * setting + n,
            "provider": {"id": "ash"},
            "prompt": {"label": f"Sum {n}?", "raw": f"Sum {n}?"},
            "response": {"output": f"{setting}"},
        }
        for n in range(2)
        for setting in range(2)
    ]
    found = to_judge(write_lines("results.jsonl", rows))
    assert [set(item.answers) for item in found] == [{"ash #1", "ash #2"}] * 2


@pytest.mark.parametrize(
    "body",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro f(n) %}{% if n %}{{ f(n-1) }}{{ f(n-1) }}{% endif %}{% endmacro %}{{ f(60) }}",
        "{{ question * 999999999 }}",
    ],
)
def test_a_template_that_never_ends_is_refused(body):
    prompt = saved("{{ question }} {{ answer_a }} {{ answer_b }}" + body, "prompt.j2")
    data = write_lines("items.jsonl", items(1))
    done = run_process("audit", data, "--judge", "fixture:fair", "--prompt", prompt)
    assert done.returncode == 2 and ("limit of" in done.stderr or "too large" in done.stderr)
