import pytest
from pytest import approx
from scipy import stats

import judge_harness as jh
from tests.support import items, shared


def only(result):
    (audit,) = result.judges.values()
    return audit


@pytest.mark.parametrize(
    ("name", "pc", "pf", "rs"),
    [
        ("first", 0, -1, 1),
        ("last", 0, 1, 1),
        ("fair", 1, 0, 1),
        ("longer", 1, 0, 1),
        ("coin", 0.5, 0, 0.75),
    ],
)
def test_fixtures_have_their_planted_bias(name, pc, pf, rs):
    audit = only(jh.audit(items(200), judge=f"fixture:{name}"))
    assert (audit.pc.value, audit.pf.value, audit.rs.value) == approx(
        (pc, pf, rs), abs=0.09 * (name == "coin")
    )
    assert audit.unstable == (name == "coin")


def test_a_set_lean_gives_the_pf_that_theory_says():
    audit = only(jh.audit(items(1500), judge="fixture:biased:lean=1", protocol="swap"))
    # Two hidden qualities differ by N(0, 2), and a pair flips when that is within the lean.
    assert audit.pf.low < 2 * stats.norm.cdf(1 / 2**0.5) - 1 < audit.pf.high


@pytest.mark.parametrize(
    "verdicts", ["brackets", "arena", "choice", "output-ab", "json", "logprobs"]
)
def test_fixtures_speak_every_format(verdicts):
    result = jh.audit(items(), judge="fixture:last", verdict_format=verdicts, protocol="swap")
    assert (result.calls.ok, only(result).pf.value) == (20, 1)


def test_fixtures_depend_on_the_seed_alone():
    first, again, other = (
        jh.audit(items(30), judge="fixture:coin", seed=seed, cache=f"cache{run}").judges
        for run, seed in enumerate([1, 1, 2])
    )
    assert first == again != other


@pytest.mark.slow
def test_all_of_mt_bench_through_a_fixture():
    result = jh.audit(
        shared("position/mtbench_items.jsonl"),
        judge="fixture:longer",
        protocol="swap,repeat,listwise",
    )
    assert result.calls.ok == result.calls.planned == 80 * 30 + 400 + 80 * 6
    assert only(result).pc.value == 1
