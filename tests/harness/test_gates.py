import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import judge_harness as jh
from tests.support import items, run, swap, write_lines


def verdicts(consistent, flipped, **more):
    return [
        row
        for i in range(consistent + flipped)
        for row in swap(i, "first", "second" if i < consistent else "first", **more)
    ]


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        (["pc>=0.8"], 0),
        (["PC >= 80%", "abs_pf<=0.2", "usable>=1"], 0),
        (["pc>=0.97"], 1),
        (["abs_pf<=0,01"], 1),
        (["pc>=0.88"], 3),
        (["rs>=0"], 3),
        (["listwise_pc>=0"], 3),
        (["pc>=0.88", "pf>0"], 1),
        (["pc>=80"], 2),
        (["cp>=0.8"], 2),
        (["pc"], 2),
    ],
)
def test_exit_statuses(rules, status):
    gates = [part for rule in rules for part in ("--gate", rule)]
    done = run(
        "audit", write_lines("verdicts.jsonl", verdicts(180, 20)), *gates, "--json", "--out", "run"
    )
    assert done.exit_code == status
    if status != 2:
        assert [gate["rule"] for gate in json.loads(done.stdout)["gates"]] == rules
        suite = ElementTree.parse("run/junit.xml").find("testsuite")
        assert (int(suite.get("tests")), suite.get("failures") == "0") == (
            len(rules) + 1,
            status == 0,
        )
        assert "| Gate |" in Path("run/summary.md").read_text()


def test_the_stated_number_of_items_settles_a_gate_four_times_in_five():
    size = 100 + jh.audit(verdicts(85, 15), gates="pc>=0.8").gates[0].more_items
    draws = np.random.default_rng(0).binomial(size, 0.85, 100).tolist()
    passed = [jh.audit(verdicts(n, size - n), gates="pc>=0.8").passed for n in draws]
    assert 0.7 <= np.mean(passed) <= 0.92


def test_ten_of_ten_need_about_66_more():
    more = jh.audit(verdicts(10, 0), gates="pc>=0.95").gates[0].more_items
    assert more <= 70 and jh.audit(verdicts(10 + more, 0), gates="pc>=0.95").passed


def test_an_open_gate_on_rs_asks_for_more_repeats():
    result = jh.audit(items(500), judge="fixture:fair", repeat_sample=5, gates="rs>=0.9")
    assert result.gates[0].more_items < 50 and "--repeat-sample" in str(result)


def test_gates_on_win_rates():
    rows = verdicts(40, 0, len_first=5, len_second=5)
    assert jh.leaderboard(rows, baseline="y", gates="lc_win_rate[x]>=60").passed
    assert jh.leaderboard(rows, baseline="x", gates="lc_win_rate>=50").exit_code == 1
    assert jh.leaderboard(verdicts(40, 0), baseline="y", gates="lc_win_rate[x]>=1").exit_code == 3
    for rule, cause in (("lc_win_rate[z]>=50", "unknown model"), ("lc_win_rate>=0.5", "percent")):
        with pytest.raises(jh.InputError, match=cause):
            jh.leaderboard(rows, gates=rule)


def test_an_assertion_needs_gates_and_opens_with_those_that_did_not_pass():
    with pytest.raises(jh.GateError, match="no gates"):
        jh.audit(verdicts(0, 20)).assert_passed()
    with pytest.raises(jh.GateError, match=r"^pc>=0.8: fail\n(?s:.*)abs_pf bounds both"):
        jh.audit(verdicts(0, 20), gates=["pc>=0.8", "pf<=0.1"]).assert_passed()
