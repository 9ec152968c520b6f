"""Judges that score one answer, as users run them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import judge_harness as jh
from tests.support import ROOT, completion, items, read_lines, run, write_lines

RUBRIC = ROOT / "examples" / "rubric.toml"


def overall(result):
    (audit,) = result.judges.values()
    return audit.criteria["overall"]


def codes(result):
    return {each.code for each in result.warnings}


def varied(count=200):
    random = np.random.default_rng(0)
    return [
        {
            "question": f"Q{n}?",
            "answers": {m: f"{m}{n}" + "x" * random.integers(40, 250) for m in "ab"},
        }
        for n in range(count)
    ]


@pytest.mark.slow
def test_fixtures_get_their_biases():
    def audit(taste):
        return jh.audit(varied(), judge=f"fixture:biased:{taste}", scale="1-5")

    fair = overall(audit("noise=0"))
    assert (fair.rs.value, fair.pc.value, fair.length_effect.sign) == (1, 1, 0)
    assert fair.mean.low < 3 < fair.mean.high
    leaning = audit("lean=-0.4")
    assert overall(leaning).shift.value == pytest.approx(-0.4, abs=0.06)
    assert overall(leaning).pf.sign == -1 and codes(leaning) == {"rubric_order"}
    assert overall(audit("length=0.5,quality=0.3")).length_effect.value == pytest.approx(
        0.5, abs=0.1
    )
    assert codes(audit("leniency=3")) == {"crowded_scores"}
    noisy = audit("noise=0.8")
    assert overall(noisy).pc.high < 0.6 and overall(noisy).noise.position_effect.sign == 0
    assert codes(noisy) == {"unstable"}


def test_the_reversal_covers_the_rubric_the_instruction_and_the_schema(server):
    server.reply = lambda request: completion('{"correctness": 4, "clarity": 2}')
    result = jh.leaderboard(items(1, "x"), rubric=RUBRIC, verdict_format="json", **server.judge)
    up, down = server.requests
    assert re.findall(r"^\d(?=:)", up.prompt, re.M) == list("13515")
    assert re.findall(r"^\d(?=:)", down.prompt, re.M) == list("53151")
    assert "1, 2, 3, 4 or 5" in up.prompt and "5, 4, 3, 2 or 1" in down.prompt
    assert b"[1,2,3,4,5]" in up.raw and b"[5,4,3,2,1]" in down.raw
    assert result.models["x"].score.value == pytest.approx((2 * 4 + 2) / 3)
    assert result.models["x"].lc_score is None


@pytest.mark.parametrize(
    "prompt",
    [
        "Rate {answer} to {question} from 1 to 5.",
        "{question} {answer} {rubric}\n1: bad\n5: good",
    ],
)
def test_a_prompt_with_a_fixed_order_is_asked_once_and_says_why(server, prompt):
    Path("prompt.txt").write_text(prompt)
    server.reply = lambda request: completion("[[4]]")
    result = jh.audit(items(4), scale="1-5", prompt="prompt.txt", out="run", **server.judge)
    assert len(server.requests) == 8 and overall(result).pc is None
    for each in (result, jh.audit("run")):
        assert "because its prompt fixes the order" in " ".join(str(each).split())


def test_a_score_off_the_scale_is_unusable_and_gates_allow_for_it(server):
    server.reply = lambda r: completion(
        "[[0]]" if re.search("Question [0-3]\\?", r.prompt) else "[[5]]"
    )
    result = jh.leaderboard(items(40, "x"), scale="1-5", gates="score[x]>=4.5", **server.judge)
    assert (result.models["x"].score.value, result.calls.unparsed) == (5, 8)
    assert result.gates[0].cause == "unusable_calls" and "unusable_calls" in codes(result)


def test_functions_return_numbers_bools_or_criteria():
    def audit(function, scale, **options):
        (found,) = jh.audit(
            items(5), judge=jh.Judge(score=function), scale=scale, **options
        ).judges.values()
        return {name: each.mean and each.mean.value for name, each in found.criteria.items()}

    assert audit(lambda q, a: np.True_, "pass-fail") == {"overall": 1}
    assert audit(lambda q, a: {"a": np.float32(2), "b": 5}, "1-5") == {"a": 2, "b": 5}
    assert audit(lambda q, a: {"a": 2, "b": 5}, "1-5", criterion="B") == {"b": 5}
    for wrong in (7, True, float("nan"), "good", None):
        assert audit(lambda q, a, value=wrong: value, "1-5") == {"overall": None}


def test_a_parser_may_return_a_score():
    judge = jh.Judge(function=lambda prompt: "***", parse=len)
    assert overall(jh.audit(items(3), judge=judge, scale="1-5")).mean.value == 3


def test_a_reward_model_stands_in_a_pairwise_job_and_scores_each_answer_once():
    seen = []

    async def reward(question, answer):
        seen.append(answer)
        return -7.5 * int(answer[6])

    result = jh.leaderboard(items(6, "xyz"), judge=jh.Judge(score=reward), baseline="y")
    assert [result.models[name].win_rate.value for name in "xyz"] == [100, 50, 0]
    assert len(seen) == len(set(seen)) == 18


def test_a_run_folder_gives_the_same_figures_and_takes_one_more_model():
    options = {"judge": "fixture:biased", "rubric": RUBRIC}
    first = jh.leaderboard(items(30, "xyz"), out="run", **options)
    assert jh.leaderboard("run").models == first.models
    more = write_lines("more.jsonl", items(30, "xyzw"))
    assert jh.leaderboard(["run", more], **options).calls.sent == 60
    weighted = jh.audit(
        items(9), judge="fixture:fair", scale="1-5", verdict_format="logprobs", out="soft"
    )
    assert overall(jh.audit("soft")) == overall(weighted)
    assert read_lines("soft/verdicts.jsonl")[0]["score"] % 1


def test_a_calibration_keeps_scores_still_and_serves_a_lone_model():
    options = {"judge": "fixture:biased:length=0.6", "scale": "1-5"}
    board = jh.leaderboard(items(60, "wxyz"), save_calibration="fit.json", **options)
    alone = jh.leaderboard(items(60, "wxyz"), candidates="x", calibration="fit.json", **options)
    assert alone.models["x"].lc_score.value == pytest.approx(board.models["x"].lc_score.value)
    with pytest.raises(jh.InputError, match="made with the scale"):
        jh.leaderboard(items(9), judge=options["judge"], baseline="x", calibration="fit.json")


def test_gates_hold_for_each_criterion_and_can_stop_early():
    options = {"judge": "fixture:biased:lean=1", "rubric": RUBRIC, "gates": "pc>=0.8"}
    result = jh.audit(varied(), early_stop=True, out="run", **options)
    assert {gate.criterion for gate in result.gates} == {"correctness", "clarity"}
    assert result.exit_code == 1 and result.calls.used < 100
    assert jh.audit("run", gates="pc>=0.8").gates == result.gates


def test_compare_record_and_batch(server):
    server.reply = lambda request: completion("[[pass]]")
    options = {"scale": "pass-fail", **server.judge}
    recorded = jh.audit(items(20), record="judge.jsonl", out="before", **options)
    assert jh.audit(items(20), replay="judge.jsonl", **options).judges == recorded.judges
    jh.audit(items(20), judge=jh.Judge(score=lambda q, a: False), scale="pass-fail", out="after")
    (change,) = jh.compare("before", "after").comparisons
    assert change.figures["mean"].difference.value == -1 and change.criterion == "overall"
    assert jh.export_batch(items(21), out="batch", **options).requests == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[a]\nwieght = 2', "Did you mean 'weight'"),
        ('[a]\nweight = -1', "from 0 up"),
        ('[a.levels]\n7 = "x"', "off the scale"),
        ('scale = "1-10"\n[a]', "but --scale is 1-5"),
        ("", "needs 1 to"),
        ("[a", "not valid TOML"),
    ],
)  # fmt: skip
def test_a_bad_rubric_is_refused_before_any_call(server, text, cause):
    Path("r.toml").write_text(text)
    done = run(
        "audit",
        write_lines("i.jsonl", items(2)),
        "--scale",
        "1-5",
        "--rubric",
        "r.toml",
        *server.flags,
    )
    assert done.exit_code == 2 and "r.toml" in done.stderr and cause in done.stderr
    assert not server.requests


def means(data, **options):
    (audit,) = jh.audit(data, **options).judges.values()
    return {name: each.mean.value for name, each in audit.criteria.items()}


def test_recorded_layouts():
    Path("wide.csv").write_text(
        "Item;Model;Tone;Facts;Notes;latency_ms\n1;m;4,5;pass;Fine;80\n2;m;;FAIL;;90\n"
    )
    assert means("wide.csv") == {"Tone": 4.5, "Facts": 0.5}
    long = [{"item": n, "model": "m", "score": score} for n, score in enumerate((4, 9, "", "2/5"))]
    assert means(long, scale="1-5") == {"overall": 3}
    with pytest.raises(jh.InputError, match="record 5: score: 'good' is no score"):
        jh.audit([*long, {"item": 9, "model": "m", "score": "good"}])
    with pytest.raises(jh.InputError, match="conflicts"):
        jh.audit([*long, {"item": 0, "model": "m", "score": 1}])


def test_other_tools_scores():
    prompt = "[The Start of Assistant's Answer]\nFour\n[The End of Assistant's Answer]"
    mt_bench = [
        {"question_id": 81, "model": "m", "judge": ["gpt-4", "single-v1"], "user_prompt": prompt}
        | {"judgment": "...", "score": score, "turn": turn, "tstamp": time}
        for turn, score, time in ((1, 3, 1.0), (1, 9, 2.0), (2, -1, 1.0))
    ]
    result = jh.leaderboard(mt_bench)
    assert (result.models["m"].score.value, result.models["m"].mean_length) == (9, 4)
    assert result.calls.unparsed == 1
    assert set(means(ROOT / "tests" / "harness" / "readers" / "cases" / "inspect")) == {"includes"}
    graded = [(1, "Fine."), (0, "Wrong."), (0, "Could not extract JSON from llm-rubric response")]
    rows = [
        {"promptIdx": 0, "provider": {"id": "m"}, "prompt": {"label": "p", "raw": f"{n}?"}}
        | {"vars": {"n": n}, "response": {"output": "Yes."}}
        | {
            "gradingResult": {
                "componentResults": [
                    {"score": score, "reason": why, "assertion": {"type": "llm-rubric"}}
                ]
            }
        }
        for n, (score, why) in enumerate(graded)
    ]
    Path("results.json").write_text(json.dumps({"results": {"results": rows}}))
    assert means("results.json") == {"llm-rubric": 0.5}
