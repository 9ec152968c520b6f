import json
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import judge_harness as jh
from judge_harness.readers.load import load
from judge_harness.readers.wanted import Wanted
from tests.support import shared, swap, write_lines


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def contents(data, **options):
    return [
        (item.question, dict(item.answers))
        for item in load(data, Wanted(**options)).items_to_judge(None)[0]
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [{"item": 1, "question": "Q", "answers": {"x": "A", "y": "B"}}],
        [{"prompt": "Q", "x": "A", "y": "B", "notes": "not an answer"}],
        [{"question": "Q", "answers.x": "A", "answers.y": "B", "anything": "else"}],
        [
            {"instruction": "Q", "generator": "x", "output": "A"},
            {"instruction": "Q ", "generator": "y", "output": "B"},
        ],
        [{"messages": [user("Q")], "answers": {"x": [assistant("A")], "y": "B"}}],
        [
            {
                "id": 1,
                "model": name,
                "messages": [user("Q"), assistant([{"type": "text", "text": text}])],
            }
            for name, text in ("xA", "yB")
        ],
    ],
)
def test_layouts_of_items(rows):
    assert contents(rows) == [(("Q",), {"x": ("A",), "y": ("B",)})]


def test_own_column_names():
    rows = [
        {"Ask": "Q", "Who": name, "Said": text, "question": "no"} for name, text in ("xA", "yB")
    ]
    assert contents(rows, columns={"question": "ask", "model": "Who", "answer": "Said"}) == [
        (("Q",), {"x": ("A",), "y": ("B",)})
    ]


def test_chosen_and_rejected_pairs_may_repeat_a_prompt():
    rows = [{"prompt": "Q", "chosen": "good", "rejected": bad} for bad in ("bad", "worse")]
    rows.append(
        {"chosen": [user("R"), assistant("good")], "rejected": [user("R"), assistant("bad")]}
    )
    first, second, chat = load(rows).items_to_judge(None)[0]
    assert first.item != second.item and first.cluster == second.cluster != chat.cluster
    assert (chat.question, chat.answers["rejected"], chat.gold) == (("R",), ("bad",), "chosen")


def test_files_join_on_ids_not_rows_and_report_the_rest():
    questions = write_lines(
        "q.jsonl", [{"question_id": i, "turns": [f"Q{i}", "And?"]} for i in (1, 2, 3)]
    )
    files = [
        write_lines(
            f"{m}.jsonl",
            [
                {"question_id": i, "model_id": m, "choices": [{"turns": [f"{m}{i}", "More"]}]}
                for i in ids
            ],
        )
        for m, ids in (("x", (1, 2, 3, 9)), ("y", (2, 1)))
    ]
    loaded = load([*files, questions])
    assert [
        (item.question[0], item.answers["y"][0]) for item in loaded.items_to_judge(None)[0]
    ] == [
        ("Q1", "y1"),
        ("Q2", "y2"),
    ]
    assert "fewer than two answers: '3'" in str(loaded.notes) and "no question: '9'" in str(
        loaded.notes
    )


def test_ids_that_do_not_match_stop_the_run(server):
    files = [
        write_lines(
            f"{name}.jsonl",
            [{"id": f"{prefix}{i}", "question": f"Q{i}", "answer": "A"} for i in range(1, 6)],
        )
        for name, prefix in (("model", "q"), ("base", ""))
    ]
    with pytest.raises(jh.InputError, match=r"0 ids match.*'q1'.*'1'"):
        jh.leaderboard(files, **server.judge, baseline="base")
    assert not server.requests


def test_alpacaevals_scale_and_its_single_order():
    rows = [
        {
            "instruction": f"Q{i}",
            "output_1": "a",
            "output_2": "b",
            "generator_1": "base",
            "generator_2": "m",
            "preference": p,
        }
        for i, p in enumerate([2, 1, 0, 1.5, None])
    ]
    Path("annotations.json").write_text(json.dumps(rows))
    result = jh.leaderboard("annotations.json")
    standing = result.models["m"]
    assert (standing.win_rate.value, standing.win_rate.n, standing.ties) == (50, 4, 2)
    assert (result.calls.unparsed, result.calls.sent, result.exit_code) == (1, 0, 0)
    audit = jh.audit("annotations.json")
    assert audit.judges["recorded"].pc is None and "not measured" in str(audit)


def quoted(first, second, left="[", right="]"):
    return "\n\n".join(
        f"{left}The Start of Assistant {slot}'s Answer{right}\n{text}\n{left}The "
        f"End of Assistant {slot}'s Answer{right}"
        for slot, text in (("A", first), ("B", second))
    )


def test_mt_bench_judgments():
    winners = [("model_1", "model_1"), ("model_1", "model_2"), ("tie", "error")]
    rows = [
        {
            "question_id": 81 + i // 2,
            "turn": 1 + i % 2,
            "model_1": "x",
            "model_2": "y",
            "g1_winner": a,
            "g2_winner": b,
        }
        | {"judge": ["gpt-4", "pair-v2"], "g1_user_prompt": quoted("four", "sixsix")}
        for i, (a, b) in enumerate(winners)
    ]
    audit = jh.audit(rows).judges["gpt-4"]
    assert (audit.pc.value, audit.pf.value, audit.counts.invalid_pairs) == (0.5, -0.5, 1)
    assert audit.pc.low == 0  # Two turns of one question are one cluster.
    standing = jh.leaderboard(rows, baseline="y").models["x"]
    assert (standing.win_rate.value, standing.mean_length) == (75, 4)


@pytest.mark.parametrize("version", [1, 2])
def test_arena_hard_judgments(version):
    prompt = quoted("base", "longer one", "<|", "|>")

    def game(score):
        if version == 1:
            return {"user_prompt": prompt, "judgment": "Why.", "score": score}
        return {"prompt": [user(prompt)], "judgment": {"answer": "Why."}, "score": score}

    ids = {"question_id": "a"} if version == 1 else {"uid": "a", "baseline": "base"}
    rows = [ids | {"model": "m", "judge": "j", "games": [game("B>>A"), game("A>B")]}]
    standing = jh.leaderboard(rows, baseline="base").models["m"]
    assert (standing.win_rate.value, standing.mean_length, jh.audit(rows).judges["j"].pc.value) == (
        100,
        10,
        1,
    )


def test_arena_battles():
    winners = ["model_a", "model_a", "tie (bothbad)", "model_b"]
    rows = [
        {
            "question_id": i // 2,
            "model_a": "x",
            "model_b": "y",
            "winner": winner,
            "judge": f"arena_user_{i}",
        }
        | {
            "conversation_a": [user("Q"), assistant("abc")],
            "conversation_b": [user("Q"), assistant("abcde")],
        }
        for i, winner in enumerate(winners)
    ]
    result = jh.leaderboard(rows)
    assert (result.models["x"].win_rate.value, result.models["y"].mean_length) == (62.5, 5)
    assert "pooled" in result.judge and jh.audit(rows).judges[result.judge].pc is None


def test_answers_beside_verdicts_supply_the_lengths():
    answers = write_lines(
        "items.jsonl", [{"item": 1, "question": "Q", "answers": {"x": "a", "y": "abc"}}]
    )
    verdicts = write_lines("verdicts.jsonl", swap(1, "first", "second"))
    assert jh.leaderboard([answers, verdicts], baseline="x").models["y"].mean_length == 3


@pytest.mark.parametrize("judge", ["GPT-4/Vanilla", "ChatGPT/CoT"])
def test_llmbars_own_statistics(judge):
    folder = shared(f"position/native/llmbar/evaluators/{judge}")
    stated = json.loads((folder / "statistics.json").read_text())
    percent = {
        name: float(text.split("= ")[-1].rstrip("%"))
        for name, text in stated.items()
        if isinstance(text, str)
    }
    audit = jh.audit(folder / "result.json").judges[judge]
    assert 100 * audit.accuracy.per_call_paper == approx(percent["correct_average"])
    assert 100 * audit.accuracy.both_orders_paper == approx(percent["correct_both"])
    assert 100 * audit.pc.value * audit.pc.n / audit.counts.pairs == approx(percent["equal"])


def test_judgebench_results_match_the_converted_verdicts():
    converted = pd.read_csv(shared("position/judgebench.csv"))
    for path in shared("position/native/judgebench").glob("outputs_*"):
        result = jh.audit(path)
        ((judge, ours),) = result.judges.items()
        rows = converted[
            (converted.judge == judge) & converted.item.isin(result.evidence.table.items)
        ]
        theirs = jh.audit(rows).judges[judge]
        assert (ours.pc, ours.pf, ours.accuracy) == (theirs.pc, theirs.pf, theirs.accuracy)


@pytest.mark.parametrize(
    ("model", "raw", "lc"), [("claude-2.1", 15.7335, 25.2519), ("gpt4_gamed", 3.7383, 12.1888)]
)
def test_alpacaevals_published_rates(model, raw, lc):
    annotations = shared(f"length/native/{model}/annotations.json.gz")
    reference = shared("length/df_gamed_reconstructed.csv")
    standing = jh.leaderboard(annotations, method="alpacaeval", reference=reference).models[model]
    assert (standing.win_rate.value, standing.lc_win_rate.value) == (
        approx(raw, abs=1e-4),
        approx(lc, abs=0.2),
    )


@pytest.mark.parametrize(
    ("pattern", "count", "candidates", "labelled"),
    [
        ("length/native/*/model_outputs.json.gz", 805, 3, False),
        ("position/native/arena_hard", 60, 3, False),
        ("position/native/judgebench/data.jsonl", 60, 2, True),
        ("position/native/llmbar/dataset.json", 100, 2, True),
    ],
)
def test_native_answers(pattern, count, candidates, labelled):
    found = load(list(shared("").glob(pattern))).items_to_judge(None)[0]
    assert len(found) == count
    assert {(len(item.answers), item.gold is not None) for item in found} == {
        (candidates, labelled)
    }


def test_battles_on_one_prompt_with_other_answers_are_no_repeats():
    battle = {"prompt": "Q", "model_a": "x", "model_b": "y", "winner": "model_a", "response_b": "b"}
    result = jh.audit([battle | {"response_a": "a" * size} for size in (1, 2, 3)])
    assert (result.judges["recorded"].counts.items, result.judges["recorded"].rs) == (3, None)


def test_a_judgebench_record_with_no_judgments_keeps_its_judge():
    game = {"judgment": {"judge_model": "m"}, "decision": "A>B"}
    pair = {"response_A": "a", "response_B": "b", "judge_name": "p"}
    rows = [
        pair | {"pair_id": 1, "judgments": [None, None]},
        pair | {"pair_id": 2, "judgments": [game, game]},
    ]
    assert list(jh.audit(rows).judges) == ["m/p"]


def test_a_label_on_one_row_holds_for_its_pair():
    forward, backward = swap(1, "first", "second")
    audit = jh.audit([forward | {"gold": "x", "task": "t"}, backward]).judges["recorded"]
    assert (audit.accuracy.both_orders_paper, list(audit.by_task)) == (1, ["t"])
