import json
import re
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

import judge_harness as jh
from benchmarks.claims import verdicts
from judge_harness.cli import output
from judge_harness_audits import logistic
from tests.support import completion, items, run, shared, swap, write_lines

LENGTHS = {"len_first": 5, "len_second": 5}


def codes(result):
    return [warning.code for warning in result.warnings]


def text(result):
    return " ".join(str(result).split())


def pairs(*groups, **more):
    """Each group is a number of pairs and their two verdicts."""
    numbers = count()
    return [
        row
        for size, *both in groups
        for _ in range(size)
        for row in swap(next(numbers), *both, **more)
    ]


def test_a_clean_run_has_no_warning():
    rows = verdicts(np.random.default_rng(0))
    audit, board = jh.audit(rows), jh.leaderboard(rows, baseline="base")
    assert audit.warnings == board.warnings == ()
    assert "no need to correct" in audit.advice[0] and "Publish" in board.advice[0]


@pytest.mark.parametrize("options", [{"baseline": "y"}, {"baseline": "y", "method": "paper"}, {}])
@pytest.mark.parametrize("lost", [(None, None), ("second", None)])
def test_unparsed_losses_pass_no_gate(options, lost):
    rows = pairs((40, "first", "second"), (60, *lost), **LENGTHS)
    result = jh.leaderboard(
        rows, gates=["lc_win_rate[x]>=55", "win_rate[x]>=55", "win_rate[x]>=20"], **options
    )
    assert [gate.outcome for gate in result.gates] == ["inconclusive", "inconclusive", "pass"]
    assert codes(result) == ["unusable_calls"]
    assert "x could be anywhere from 40% to 100%" in result.warnings[0].text
    assert "Publish" not in text(result)


@pytest.mark.parametrize("early_stop", [False, True])
def test_unparsed_flips_pass_no_gate(early_stop):
    rows = pairs((204, "first", "second"), (10, "first", "first"), (186, "first", None))
    for seed in range(10):
        (gate,) = jh.audit(rows, gates="pc>=0.8", early_stop=early_stop, seed=seed).gates
        assert (gate.outcome, gate.cause, gate.more_items) == (
            "inconclusive",
            "unusable_calls",
            None,
        )


def test_a_gate_fails_only_if_it_would_with_the_unusable_pairs_on_its_side():
    rows = pairs((40, "first", "second"), (60, "first", "first"), (100, None, None))
    outcomes = [gate.outcome for gate in jh.audit(rows, gates=["pc>=0.6", "pc>=0.9"]).gates]
    assert outcomes == ["inconclusive", "fail"]


def test_unusable_repeats_and_lists_count_against_their_gates():
    rows = [row | {"trial": t} for t in range(2) for row in pairs((99, "first", "second"))]
    rows += [row | {"trial": 2} for row in pairs((99, None, None))]
    rows += [
        {
            "item": n,
            "order": list(order),
            "verdict": None if n % 2 else f"slot {order.index('x') + 1}",
        }
        for n in range(99)
        for order in ("xyz", "yzx", "zxy")
    ]
    result = jh.audit(rows, gates=["rs>=0.8", "listwise_pc>=0.8"])
    assert [gate.cause for gate in result.gates] == ["unusable_calls"] * 2


def test_a_run_with_no_valid_pair_is_incomplete():
    assert jh.audit(pairs((20, "first", None))).exit_code == 4


def test_a_judge_below_chance_is_shown_first():
    result = jh.audit(shared("position/llmbar.csv"), judge="LLaMA2/Vanilla")
    assert text(result).startswith("! Warning (below_chance)") and "0.44" in result.warnings[0].text
    assert "0.44" in result.to_markdown()


def test_a_board_from_a_judge_that_flips_is_not_to_be_published():
    result = jh.leaderboard(shared("position/devbench_swap.csv"), judge="claude-3-haiku-20240307")
    assert "position_flips" in codes(result) and "77%" in text(result)
    assert "Publish" not in text(result)


@pytest.mark.parametrize("baseline", [None, "y"])
def test_one_fixed_order_decides_no_gate(baseline):
    rows = pairs((150, "first", ""), (50, "second", ""), **LENGTHS)[::2]
    result = jh.leaderboard(rows, baseline=baseline, gates=["win_rate[x]>=55", "lc_win_rate[x]>=5"])
    assert codes(result) == ["one_order"]
    assert {gate.outcome for gate in result.gates} == {"inconclusive"}


def test_a_judge_that_mostly_ties():
    result = jh.audit(pairs((190, "tie", "tie"), (10, "first", "first")), gates="pc>=0.8")
    audit = result.judges["recorded"]
    assert (codes(result), audit.ties.value, audit.pc_decided.value) == (["mostly_ties"], 0.95, 0)
    assert "PC, decided" in text(result) and "no need" not in text(result)


def test_a_constant_answer():
    data = [item | {"answers": item["answers"] | {"null": "Pick me."}} for item in items(20)]
    result = jh.leaderboard(data, judge="fixture:fair", baseline="x", out="run")
    for each in (result, jh.leaderboard("run")):
        assert [w.model for w in each.warnings if w.code == "constant_answer"] == ["null"]


def test_every_output_leads_with_failed_gates_then_warnings_then_the_finding():
    rows = pairs((190, "first", "second"), (10, None, None))
    done = run("audit", write_lines("v.jsonl", rows), "--gate", "usable>=0.99", "--out", "run")
    files = [Path("run", name).read_text() for name in ("summary.md", "report.html", "junit.xml")]
    for shown in (done.output, *files):
        places = [
            shown.replace("\\", "").index(mark)
            for mark in ("0.99", "unusable_calls", "neither slot")
        ]
        assert places == sorted(places)
        assert "no need" not in shown
    assert list(json.loads(Path("run/result.json").read_text()))[2:5] == [
        "gates",
        "problems",
        "warnings",
    ]
    assert ElementTree.parse("run/junit.xml").find(".//testcase/failure") is not None


def test_leans_that_cancel():
    rows = [
        row | {"item": f"{lean}{row['item']}"}
        for lean in ("first", "second")
        for row in pairs((160, "first", "second"), (40, lean, lean), task=lean)
    ]
    result = jh.audit(rows)
    assert codes(result) == ["leans_cancel"]
    assert "cancel" in text(result) and "neither slot" not in text(result)


def own_model_rows(own_right, other_right):
    about = {"first": "acme-2", "second": "rival", "judge": "openai:acme-2-0613"}
    rows = pairs(
        (own_right, "first", "second"), (50 - own_right, "second", "first"), gold="acme-2", **about
    )
    others = pairs(
        (other_right, "second", "first"),
        (200 - other_right, "first", "second"),
        gold="rival",
        **about,
    )
    return rows + [row | {"item": f"r{row['item']}"} for row in others]


@pytest.mark.parametrize(
    ("own", "other", "gap", "warned"),
    [(40, 160, 0, False), (50, 120, 0.4, True), (20, 160, -0.4, False)],
)
def test_self_preference_is_the_gap_in_accuracy(own, other, gap, warned):
    result = jh.audit(own_model_rows(own, other))
    assert result.self_preference["openai:acme-2-0613"]["acme-2"].difference.value == approx(gap)
    assert ("self_preference" in codes(result)) == warned == ("favours its own" in text(result))


def test_with_no_labels_self_preference_is_not_measured():
    result = jh.audit([row | {"gold": None} for row in own_model_rows(50, 0)])
    assert (result.self_preference, codes(result)) == ({}, ["judges_itself"])


def test_the_papers_regression_stays_under_its_own_name():
    result = jh.audit(
        verdicts(np.random.default_rng(1), models="uvwxyz", items=80, tasks=8, skill=2)
    )
    assert not any(fit.factors for fit in result.factors.regressions.values())
    assert any(fit.factors for fit in result.factors.paper_regressions.values())
    assert "stepwise regression" in result.to_html()


def test_compare_reports_the_usable_share_and_the_agreement():
    before = pairs((50, "first", "second"), (50, "second", "first"))
    spoilt = jh.compare(
        before, [row | {"verdict": None} if row["item"] % 5 < 3 else row for row in before]
    )
    assert spoilt.comparisons[0].figures["usable"].after.value == approx(0.4)
    assert codes(spoilt) == ["unusable_calls"]
    reversed_ = jh.compare(before, pairs((50, "second", "first"), (50, "first", "second")))
    assert (reversed_.comparisons[0].agreement.value, codes(reversed_)) == (0, ["verdicts_differ"])
    assert "no measurable difference" not in text(spoilt) + text(reversed_)


def test_length_is_an_association_unless_a_probe_measured_it():
    options = {"judge": "fixture:biased:length=2,noise=1", "baseline": "x"}
    assert "association" in text(jh.leaderboard(items(400), **options))
    jh.probe(items(99), **options, probes=[], generator="fixture:writer", save_calibration="s.json")
    assert "A probe found" in text(jh.leaderboard(items(400), **options, calibration="s.json"))


def test_gold_that_is_always_the_longer_answer():
    assert codes(jh.audit(verdicts(np.random.default_rng(0), gold_longer=1))) == [
        "gold_follows_length"
    ]


def test_gold_that_differs_between_a_pairs_orders_is_refused():
    forward, backward = swap(1, "first", "first")
    with pytest.raises(jh.InputError, match="record 1: gold conflicts with the data, record 2"):
        jh.audit([forward | {"gold": "x"}, backward | {"gold": "y"}])


@pytest.mark.parametrize(
    "answer", ["<think>Hmm, long.</think>Two.", "Hmm.\n</think>\n\nTwo.", "[THINK]Hmm[/THINK]Two."]
)
def test_an_answers_reasoning_is_neither_judged_nor_counted(server, answer):
    result = jh.leaderboard(
        [{"question": "1+1", "answers": {"x": answer, "y": "2"}}], **server.judge, baseline="y"
    )
    assert result.models["x"].mean_length == 4 and "Hmm" not in server.requests[0].prompt
    assert any("reasoning" in note for note in result.notes)


@pytest.mark.parametrize(("reply", "hint"), [("Choice: B", "choice"), ("I like both", "logprobs")])
def test_replies_in_another_format_draw_a_sample_and_a_format_that_would_work(
    server, reply, hint, monkeypatch
):
    monkeypatch.setattr(output, "_FIRST_LINE_SECONDS", 0)
    server.reply = lambda request: completion("[[A]]" if "Question 1" in request.prompt else reply)
    done = run("audit", write_lines("items.jsonl", items(6)), *server.flags, "--json")
    assert reply in done.stderr and f"--verdict-format {hint}" in done.stderr
    assert "Judged 0 of 12 calls" in done.stderr


def test_a_fit_that_does_not_converge(monkeypatch):
    monkeypatch.setattr(logistic, "MOST_STEPS", 1)
    assert "not_converged" in codes(jh.leaderboard(pairs((30, "first", "second"), **LENGTHS)))


def test_a_fingerprint_that_changes_midway(server):
    server.reply = lambda request: (
        completion() | {"system_fingerprint": f"fp{len(server.requests) > 4}"}
    )
    assert "judge_changed" in codes(jh.audit(items(5), **server.judge))


def test_a_blind_judge_is_not_accused_because_its_own_model_is_strong():
    random, rows = np.random.default_rng(0), []
    about = {"first": "acme-2", "second": "rival", "judge": "acme-2"}
    for item, margin in enumerate(random.normal(1, 1, 2000)):
        own = margin + random.normal(0, 0.7, 2) > 0
        said = "first" if own[0] else "second", "second" if own[1] else "first"
        rows += swap(item, *said, gold="acme-2" if margin > 0 else "rival", **about)
    result = jh.audit(rows)
    assert result.self_preference["acme-2"]["acme-2"].difference.low > 0.05
    assert "self_preference" not in codes(result)


@pytest.mark.parametrize(("shown_first", "code"), [(64, "one_order"), (50, "position_flips")])
def test_a_win_rate_that_the_slot_made_passes_no_gate(shown_first, code):
    rows = [swap(n, "first", "first", **LENGTHS)[n % 100 >= shown_first] for n in range(800)]
    result = jh.leaderboard(rows, baseline="y", gates=["lc_win_rate[x]>=55"])
    assert code in codes(result) and not result.passed and "Publish" not in text(result)


def test_a_model_that_skips_its_losses_passes_no_gate():
    rows = pairs((80, "first", "second"), **LENGTHS)
    rows += pairs((80, "first", "second"), (120, "second", "first"), first="z", **LENGTHS)
    result = jh.leaderboard(rows, baseline="y", gates=["lc_win_rate[x]>=55", "win_rate[x]>=30"])
    assert [(gate.outcome, gate.cause) for gate in result.gates] == [
        ("inconclusive", "partial_coverage"),
        ("pass", None),
    ]
    assert "partial_coverage" in codes(result) and "Publish" not in text(result)


def test_pairs_that_lost_an_order_are_named():
    rows = pairs((180, "first", "second")) + pairs((300, "first", "first"))[360::2]
    assert codes(jh.audit(rows)) == ["one_order"]


@pytest.mark.parametrize("options", [{"early_stop": True}, {"protocol": ["listwise"]}])
def test_a_judge_that_is_always_wrong_is_named_in_any_design(options):
    answers = {"x": "GOOD", "y": "BAD", "z": "POOR"}
    data = [{"question": f"Q{n}?", "answers": answers, "gold": "x"} for n in range(200)]

    def judge(prompt):
        shown = re.findall("GOOD|BAD|POOR", prompt)
        return f"[[{'ABC'[shown.index('BAD' if 'BAD' in shown else 'POOR')]}]]"

    gate = "pc>=0.8" if "early_stop" in options else "listwise_pc>=0.8"
    result = jh.audit(data, judge=judge, gates=[gate], **options)
    assert result.passed and "below_chance" in codes(result)


def test_compare_sees_accuracy_fall():
    before = pairs((200, "first", "second"), gold="x")
    after = pairs((100, "first", "second"), (100, "second", "first"), gold="x")
    result = jh.compare(before, after)
    assert result.comparisons[0].figures["accuracy"].difference.value == approx(-0.5)
    assert "near_chance" in codes(result)


def test_the_all_clear_needs_evidence():
    rows = pairs((25, "first", "first"), (25, "second", "second"), (150, "first", "second"))
    assert "no need to correct" not in text(jh.audit(rows))
    few = pairs((2, "first", "second"), (1, "second", "first"), **LENGTHS)
    assert "Publish" not in text(jh.leaderboard(few, baseline="y"))
