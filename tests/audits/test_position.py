import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import judge_harness as jh
from tests.support import items, shared, swap

FILES = [
    "mtbench_swap",
    "devbench_swap",
    "mtbench_repeat",
    "devbench_repeat",
    "llmbar",
    "judgebench",
]


def only(result):
    (audit,) = result.judges.values()
    return audit


@pytest.mark.parametrize("name", FILES)
def test_published_figures(name):
    expected = json.loads(shared("position/expected.json").read_text())["files"][f"{name}.csv"]
    result = jh.audit(shared(f"position/{name}.csv"))
    assert result.judges.keys() == expected["judges"].keys()
    for judge, ours in result.judges.items():
        theirs = expected["judges"][judge]["recomputed"]
        assert ours.pf_paper == approx(theirs["pf_paper"])
        if "repeat" in name:
            assert (ours.rs.value, ours.rs_paper) == approx((theirs["rs_valid_only"], theirs["rs"]))
            continue
        assert (ours.pc.value, ours.pf.value) == approx((theirs["pc"], theirs["pf_pooled"]))
        assert (ours.pc.n, ours.counts.invalid_pairs) == (
            theirs["valid_pairs"],
            theirs["invalid_pairs"],
        )
        for task, figures in theirs["by_task"].items():
            assert ours.by_task[task].pf.value == approx(figures["pf_pooled"])
        if "swap" in name:
            for candidate, rate in theirs["overall_win_rate"].items():
                assert ours.by_candidate[candidate].win_rate.value == approx(100 * rate)
        else:
            for figure in ("per_call", "both_orders", "net_vote"):
                assert getattr(ours.accuracy, f"{figure}_paper") == approx(
                    theirs[f"accuracy_{figure}"]
                )

    across = expected["across_judges"]
    pairs = {pair.judges: pair for pair in result.agreement.pairs}
    for theirs in across["mutual_agreement"]:
        ours = pairs[tuple(theirs["judges"])]
        assert (ours.agreement.value, ours.agreement.n) == approx(
            (theirs["agreement"], theirs["n"])
        )
        assert ours.without_ties.value == approx(theirs["agreement_without_ties"])
    assert {str(k): n for k, n in enumerate(result.agreement.disagreement) if n} == across[
        "disagreement_histogram"
    ]


def test_each_kind_of_pair_by_hand():
    outcomes = [
        ("first", "second"),
        ("tie", "tie"),
        ("first", "first"),
        ("tie", "first"),
        ("second", "tie"),
        ("first", None),
    ]
    audit = only(jh.audit([row for i, pair in enumerate(outcomes) for row in swap(i, *pair)]))
    assert (audit.pc.value, audit.pf.value, audit.pf_paper) == approx((2 / 5, -1 / 5, -1 / 6))
    assert vars(audit.shares) == approx(
        {"consistent": 0.4, "primacy": 0.4, "recency": 0.2, "tied": 0.2}
    )
    assert (audit.counts.items, audit.counts.calls, audit.counts.valid_pairs, audit.rs) == (
        6,
        12,
        5,
        None,
    )


def test_a_pair_weighs_the_same_however_many_trials_it_has():
    rows = swap("a", "first", "second")
    rows += [row for trial in range(9) for row in swap("b", "first", "first", trial=trial)]
    assert only(jh.audit(rows)).pc.value == 0.5


def test_stability_and_noise_floor_by_hand():
    trials = [("first", "second"), ("second", "second"), ("first", "second"), (None, "second")]
    audit = only(
        jh.audit([row for t, pair in enumerate(trials) for row in swap("a", *pair, trial=t)])
    )
    assert (audit.rs.value, audit.rs_paper) == approx(((2 / 3 + 1) / 2, (2 / 4 + 1) / 2))
    assert audit.rs_chance == approx((0.75 + 11 / 16) / 2)
    assert (audit.noise.same_order.value, audit.noise.swapped.value) == approx((1 / 3, 1 / 3))


VERDICTS = st.sampled_from(["first", "second", "tie", None])


@given(st.lists(st.tuples(VERDICTS, VERDICTS), max_size=12), st.integers())
def test_mirroring_negates_pf_and_row_order_is_irrelevant(outcomes, seed):
    rows = [row for i, pair in enumerate([*outcomes, ("tie", "first")]) for row in swap(i, *pair)]
    other = {"first": "second", "second": "first"}
    mirrored = [row | {"verdict": other.get(row["verdict"], row["verdict"])} for row in rows]
    audit, mirror = only(jh.audit(rows)), only(jh.audit(mirrored))
    assert (mirror.pc, mirror.pf.value, mirror.pf.low) == (
        audit.pc,
        approx(-audit.pf.value),
        approx(-audit.pf.high),
    )
    assert -1 <= audit.pf.low <= audit.pf.value <= audit.pf.high <= 1
    random.Random(seed).shuffle(rows)
    assert only(jh.audit(rows)) == audit


@pytest.mark.slow
def test_noise_alone_explains_the_flips_of_an_unbiased_noisy_judge():
    noise = only(jh.audit(items(600), judge="fixture:fair:flip=0.1", repeat_sample=600)).noise
    assert noise.same_order.low < 0.18 < noise.same_order.high
    assert noise.position_effect.sign == 0
