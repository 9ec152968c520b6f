import pytest
from pytest import approx

import judge_harness as jh
from tests.support import items, run, swap


def test_compare_pairs_the_shared_items():
    before = [
        row
        for i in range(1, 41)
        for row in swap(i, "first", "second" if i > 10 else "first", judge="old")
    ]
    after = [
        row
        for i in range(11, 61)
        for row in swap(i, "first", "second" if i > 25 else "first", judge="new")
    ]
    (found,) = jh.compare(before, after).comparisons
    pc = found.figures["pc"]
    assert (found.items, found.shared_items, pc.before.value, pc.after.value) == (
        (40, 50),
        30,
        1,
        0.5,
    )
    assert (pc.difference.value, pc.difference.sign) == (-0.5, -1)
    assert found.win_rates["x"].difference.value == approx(-25)
    with pytest.raises(jh.InputError, match="0 ids match"):
        jh.compare(before[:4], after)


def test_compare_names_what_differed_between_run_folders():
    options = {"judge": "fixture:biased", "baseline": "x", "protocol": "swap,repeat,listwise"}
    jh.audit(items(30, "xyz"), **options, out="a")
    jh.audit(items(30, "xyz"), **options, prompt="direct", out="b")
    (same,), (other,) = (jh.compare("a", folder).comparisons for folder in "ab")
    assert {
        change.difference.value for change in [*same.figures.values(), *same.lc_win_rates.values()]
    } == {0}
    assert (len(same.figures), same.setup_differences) == (6, {})
    assert other.setup_differences["prompt"] == ("reasoned", "direct")
    assert "no measurable difference" in " ".join(
        run("compare", "a", "a", "--out", "c").output.split()
    )


def test_compare_keeps_the_runs_length_unit():
    data = [item | {"tokens": {"x": 9, "y": 1 + index % 7}} for index, item in enumerate(items(60))]
    board = jh.leaderboard(data, judge="fixture:biased", baseline="x", length="tokens", out="run")
    (found,) = jh.compare("run", "run").comparisons
    assert found.lc_win_rates["y"].before == board.models["y"].lc_win_rate
