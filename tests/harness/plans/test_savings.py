import numpy as np
import pytest

import judge_harness as jh
from benchmarks import savings
from judge_harness_audits import looks
from judge_harness_audits.intervals import Z
from tests.support import SHARED, full_size, items, preferences, shared, swap


def board(rates, size=600, seed=0):
    random = np.random.default_rng(seed)
    wins = random.random((len(rates), size)) < np.array(rates)[:, None]
    return preferences(wins, random.integers(400, 900, wins.shape), 600)


def test_the_stretch_holds_over_all_looks_of_a_random_walk():
    seen = [looks.FIRST_LOOK]
    while seen[-1] < 805:
        seen.append(looks.next_look(seen[-1], 99))
    steps = np.diff([0, *seen[:-1]])
    walks = (np.random.default_rng(0).normal(size=(40_000, len(steps))) * steps**0.5).cumsum(axis=1)
    crossed = (walks / np.sqrt(seen[:-1]) > Z * looks.stretch_for_looks(805)).any(axis=1)
    assert 0.018 < crossed.mean() <= 0.025


def test_a_sample_is_a_whole_run_that_a_larger_one_extends():
    options = {"judge": "fixture:biased", "baseline": "x"}
    small = jh.leaderboard(items(60, "xyz"), sample=10, out="run", **options)
    assert (small.exit_code, small.calls.used, small.calls.planned) == (0, 40, 40)
    assert jh.leaderboard("run").setup["sample"] == {"questions": 10, "of": 60}
    larger = jh.leaderboard(items(60, "xyz"), sample=30, out="more", **options)
    assert (larger.calls.cached, larger.calls.sent) == (40, 80)
    assert jh.leaderboard("more", sample=10).models == small.models
    assert jh.audit(items(60), sample=7, **options).judges["fixture:biased"].counts.items == 7


def test_a_clear_gate_stops_early_and_its_folder_keeps_the_wider_intervals():
    rows, gate = board([0.8, 0.4]), "win_rate[m0]>=55"
    result = jh.leaderboard(rows, gates=gate, early_stop=True, out="run")
    stop = result.early_stop["recorded"]
    assert result.passed and stop.stopped and stop.calls_needed < stop.calls_planned / 5
    assert jh.leaderboard("run", gates=gate).gates == result.gates
    plain = jh.leaderboard(result.evidence.to_records())
    assert result.models["m0"].win_rate.width > 1.3 * plain.models["m0"].win_rate.width
    with pytest.raises(jh.InputError, match="stopped early"):
        jh.compare("run", "run")


def test_an_open_gate_gives_the_whole_runs_result_unless_another_has_failed():
    rows, near = board([0.5, 0.2]), "win_rate[m0]>=50"
    assert jh.leaderboard(rows, gates=near, early_stop=True).models == jh.leaderboard(rows).models
    failed = jh.leaderboard(rows, gates=[near, "win_rate[m1]>=50"], early_stop=True)
    assert failed.exit_code == 1 and failed.calls.used < 200


def test_a_gate_between_two_models_is_paired():
    random = np.random.default_rng(0)
    ease = random.uniform(0.1, 0.8, 100)
    rows = preferences(
        np.array([ease + 0.05 + random.normal(0, 0.01, 100), ease]), np.full((2, 100), 500), 500
    )
    gates = [
        "win_rate[m0]>win_rate[M1]",
        "win_rate[m1] >= win_rate[m0] - 10",
        "lc_win_rate[m1]>lc_win_rate[m0]",
    ]
    result = jh.leaderboard(rows, gates=gates)
    assert [gate.outcome for gate in result.gates] == ["pass", "pass", "fail"]
    assert result.models["m0"].win_rate.low < result.models["m1"].win_rate.high
    with pytest.raises(jh.InputError, match="the same one"):
        jh.leaderboard(rows, gates="win_rate[m0]>lc_win_rate[m1]")


def test_the_top_is_found_and_the_retired_keep_wider_intervals():
    rates = [0.2, 0.85, 0.3, 0.65, 0.1, 0.25]
    result = jh.leaderboard(board(rates), top=2, out="run")
    assert result.top == ("m1", "m3") and result.calls.used < 900 and not result.warnings
    for number, rate in enumerate(rates):
        found = result.models[f"m{number}"]
        assert found.win_rate.low < 100 * rate < found.win_rate.high and not found.flags
    again = jh.leaderboard("run")
    assert (again.top, again.models) == (result.top, result.models)


def test_models_that_are_too_close_are_reported_as_such():
    result = jh.leaderboard(board([0.7, 0.7, 0.2]), top=1)
    assert {*result.top, *result.too_close} == {"m0", "m1"}
    assert result.models[result.top[0]].not_separable_from[0] == result.too_close[0]
    assert "top_not_separable" in {each.code for each in result.warnings}


def test_the_top_of_live_scores_uses_every_call_that_it_sends():
    judge = jh.Judge(score=lambda q, a: 1 + (int(a[6]) + hash(q) % 2), version="1", name="j")
    options = {"judge": judge, "scale": "1-5", "top": 1}
    dry = jh.leaderboard(items(300, "wxyz"), dry_run=True, **options)
    assert dry.dry_run.requests == 1200 and "the most that it can cost" in dry.notes[-1]
    result = jh.leaderboard(items(300, "wxyz"), **options)
    assert result.top == ("z",) and result.calls.sent == result.calls.used < 120
    capped = jh.leaderboard(items(300, "wxyz"), max_calls=10, fresh="again", **options)
    assert capped.exit_code == 4 and not capped.top


def test_compare_gates_the_change():
    def run(flips, unusable=0):
        verdicts = [("first", "first")] * flips + [("first", None)] * unusable
        verdicts += [("first", "second")] * (400 - len(verdicts))
        return [call for n, each in enumerate(verdicts) for call in swap(n, *each)]

    def outcome(after, rule):
        return jh.compare(run(100), after, gates=rule).gates[0].outcome

    assert outcome(run(100), "pc>=-0.02") == outcome(run(20), "abs_pf<=-0.1") == "pass"
    assert outcome(run(180), "pc>=-0.02") == outcome(run(180), "abs_pf<=0.02") == "fail"
    assert outcome(run(100, unusable=30), "pc>=-0.02") == "inconclusive"
    assert jh.compare(run(100), run(0), gates="win_rate[x]>=5").exit_code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "top", "least"),
    [
        ("AlpacaEval 2.0", 1, 15),
        full_size("AlpacaEval 2.0", 3, 3),
        full_size("AlpacaEval 1", 1, 3),
        full_size("AlpacaEval 1", 3, 2),
    ],
)
def test_savings_on_real_boards(name, top, least):
    shared("boards"), shared("length")
    frame = savings.real_boards(SHARED)[name]
    saved, outcomes = zip(*(savings.race(frame, top, seed) for seed in range(40)), strict=True)
    assert np.median(saved) >= least and outcomes.count("wrong") <= 2


@pytest.mark.slow
def test_rare_regressions_do_not_pass_on_a_few_questions():
    wins = np.tile(np.arange(400) % 2 == 0, (2, 1))
    wins[0, :80] = False  # It loses 10 points.
    rows, gate = preferences(wins, np.full(wins.shape, 600), 600), "win_rate[m0]>=win_rate[m1]-5%"
    for seed in range(12):
        assert not jh.leaderboard(rows, gates=gate, early_stop=True, seed=seed).passed
    for margin, cause in (("0.05", "ambiguous"), ("500", "out of range")):
        with pytest.raises(jh.InputError, match=cause):
            jh.leaderboard(rows, gates=f"win_rate[m0]>=win_rate[m1]-{margin}")


def test_the_usable_share_of_a_sample_has_an_interval():
    rows = [{"item": i, "model": "m", "score": i % 5 + 1 if i % 10 else None} for i in range(400)]
    result = jh.leaderboard(rows, scale="1-5", gates="usable>=0.9", early_stop=True)
    assert result.calls.used == 400


def test_a_few_large_clusters_put_off_the_first_look():
    assert looks.first_look(np.full(150, 3)) == 20
    assert looks.first_look(np.array([30] * 6 + [1] * 144)) > 150


def test_a_folder_that_stopped_or_was_cut_off_gains_no_certainty():
    jh.leaderboard(board([0.8, 0.4]), gates="win_rate[m0]>=55", early_stop=True, out="run")
    with pytest.raises(jh.InputError, match="stopped early already"):
        jh.leaderboard("run", gates="win_rate[m0]>=60", early_stop=True)
    options = {"judge": "fixture:coin", "baseline": "x", "top": 1, "max_calls": 30}
    assert not jh.leaderboard(items(100, "xyz"), out="cut", **options).top
    assert not jh.leaderboard("cut").top


def test_a_model_does_not_pass_a_comparison_by_leaving_out_its_losses():
    rows = [{"item": i, "model": m, "score": int(i % 5 > 0)} for i in range(200) for m in "ab"]
    kept = [row for row in rows if row["model"] == "b" or row["score"]]
    result = jh.compare(rows, kept, gates="score[a]>=-0.05")
    assert result.gates[0].cause == "partial_coverage"
    assert [each.code for each in result.warnings] == ["partial_coverage"]
