import csv
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.special import expit

import judge_harness as jh
from benchmarks import length_worlds as worlds
from judge_harness_audits.length.ranking import spearman
from judge_harness_audits.logistic import Grouped, solve
from tests.support import items, preferences, shared, swap

TIDY, GAMED = "length/annotations_tidy.csv.gz", "length/df_gamed_reconstructed.csv"


def rates(result):
    return {name: standing.lc_win_rate.value for name, standing in result.models.items()}


def simulated(models=3, size=120, slope=1.0, seed=0):
    return worlds.simulated(np.random.default_rng(seed), models, size, slope=slope)[0]


@pytest.fixture(scope="module")
def published():
    return pd.read_csv(shared("length/published.csv"), index_col="model").dropna(subset="win_rate")


def test_the_solver_matches_statsmodels():
    generator = np.random.default_rng(0)
    features = np.vstack([np.ones(300), generator.normal(size=(2, 300))])
    labels = expit(features.T @ [0.3, 4, -1] + generator.normal(size=300))
    ours = solve(Grouped(np.array([100, 200]), features), labels, (1e-9,) * 3)
    for index, rows in enumerate((slice(100), slice(100, 300))):
        theirs = sm.GLM(labels[rows], features.T[rows], family=sm.families.Binomial()).fit()
        assert ours.coefficients[index] == approx(theirs.params, abs=1e-5)
        assert ours.covariance[index] == approx(theirs.cov_params(), abs=1e-3)


def test_alpacaeval_method_reproduces_the_published_figures(published):
    result = jh.leaderboard(shared(TIDY), method="alpacaeval", reference=shared(GAMED))
    whole = [name for name in published.index if result.models[name].win_rate.n == 805]
    assert len(whole) == 34
    for name in whole:
        standing, theirs = result.models[name], published.loc[name]
        assert standing.win_rate.value == approx(theirs.win_rate, abs=1e-6)
        assert (standing.standard_error or 0) == approx(theirs.standard_error, abs=1e-6)
        assert standing.lc_win_rate.value == approx(theirs.length_controlled_winrate, abs=0.2)


def test_alpacaeval_method_refuses_other_data():
    rows = preferences(*simulated(1, 805))
    disguised = [row | {"baseline": "gpt4_1106_preview", "item": row["item"][1:]} for row in rows]
    for data in (rows, disguised):
        with pytest.raises(jh.InputError, match="valid only on AlpacaEval"):
            jh.leaderboard(data, method="alpacaeval", reference=shared(GAMED))


def test_robust_on_real_judgments(published):
    result = jh.leaderboard(shared(TIDY), ranking=shared("length/published.csv"))
    assert (pd.Series(rates(result)) - published.length_controlled_winrate).abs().median() <= 2
    assert result.correlation.lc.value >= 0.92
    assert result.gameability.raw == approx(28, abs=0.5)
    assert result.gameability.lc <= 12
    gamed = result.models["gpt4_gamed"]
    assert gamed.lc_win_rate.value <= gamed.win_rate.value
    flagged = [name for name, s in result.models.items() if "suspected_truncation" in s.flags]
    assert flagged == ["gpt4_gamed"]


@pytest.mark.slow
@given(seed=st.integers(0, 1000), models=st.integers(1, 4))
def test_under_the_papers_method_swapping_sides_gives_100_less_the_rate(seed, models):
    wins, own, other = simulated(models, 40, seed=seed)
    ours = rates(jh.leaderboard(preferences(wins, own, other), method="paper"))
    theirs = rates(jh.leaderboard(preferences(1 - wins, other, own), method="paper"))
    assert theirs == approx({name: 100 - rate for name, rate in ours.items()}, abs=1e-3)


@pytest.mark.parametrize("method", ["robust", "paper"])
class TestProperties:
    def test_row_order_and_names_do_not_matter(self, method):
        arrays = simulated()
        plain = jh.leaderboard(preferences(*arrays), method=method).models
        rows = [row | {"item": row["item"][::-1]} for row in preferences(*arrays, names="zay")]
        random.Random(0).shuffle(rows)
        renamed = jh.leaderboard(rows, method=method).models
        for index, name in enumerate("zay"):
            assert vars(renamed[name].lc_win_rate) == approx(
                vars(plain[f"m{index}"].lc_win_rate), abs=1e-4
            )

    def test_a_model_against_itself_gets_50(self, method):
        lengths = np.arange(30)[None] + 5
        for name in ("twin", "base"):
            rows = preferences(np.full((1, 30), 0.5), lengths, lengths, [name])
            assert rates(jh.leaderboard(rows, method=method))[name] == approx(50)

    @pytest.mark.parametrize("size", [1, 2, 30])
    @pytest.mark.parametrize(
        "lengths", ["varied", "equal", "empty", "both empty", "constant ratio"]
    )
    @pytest.mark.parametrize("outcome", [0, 1])
    def test_extremes_are_finite_and_sensible(self, method, size, lengths, outcome):
        _, own, other = simulated(2, size)
        own, other = {
            "varied": (own, other),
            "equal": (own * 0 + other, other),
            "empty": (own * 0, other),
            "both empty": (own * 0, other * 0),
            "constant ratio": (own * 0 + 50, other * 0 + 100),
        }[lengths]
        result = jh.leaderboard(preferences(own * 0 + outcome, own, other), method=method)
        result.to_json()
        rate = result.models["m0"].lc_win_rate
        assert 0 <= rate.low <= rate.value <= rate.high <= 100 and rate.high - rate.low > 5
        assert rate.value == approx(100 * outcome, abs=2 if size == 30 else 15)


def test_eleven_wins_of_twenty_are_not_separable():
    result = jh.leaderboard(preferences(1.0 * (np.arange(20) < 11)[None], np.full((1, 20), 9), 9))
    standing = result.models["m0"]
    assert (standing.win_rate.value, standing.lc_win_rate.value) == approx((55, 55), abs=0.05)
    assert standing.win_rate.low < 40 and standing.not_separable_from == ("base",)
    assert "not separable" in " ".join(str(result).split())


def test_ranks_head_to_head_and_the_bias_in_words():
    generator = np.random.default_rng(3)
    other = generator.integers(200, 900, 20_000)
    own = other * np.exp(np.array([[0.8], [-0.6]]) + generator.normal(0, 0.4, (2, 20_000)))
    wins = generator.binomial(1, expit(np.array([[-0.3], [0.3]]) + np.tanh(np.log(own / other))))
    result = jh.leaderboard(preferences(wins, own, other, ["long", "short"]))
    assert [(n, s.rank_range, s.rank_move) for n, s in result.models.items()] == [
        ("short", (1, 1), 2),
        ("base", (2, 2), 0),
        ("long", (3, 3), -2),
    ]
    assert result.head_to_head["short"]["long"] == approx(100 * expit(0.6), abs=2)
    assert result.head_to_head["short"]["base"] == approx(rates(result)["short"], abs=1e-3)
    assert result.length_bias.twice_as_long.value == approx(100 * expit(0.6) - 50, abs=1)


def test_both_orders_are_averaged_and_a_half_judged_pair_is_left_out():
    lengths = {"len_first": 5, "len_second": 5}
    rows = swap(1, "first", "first", **lengths) + swap(2, "second", None, **lengths)
    result = jh.leaderboard(rows, baseline="x")
    assert (result.models["y"].win_rate.value, result.models["y"].win_rate.n) == (50, 1)
    assert any("one order only" in note for note in result.notes)


def test_without_lengths_there_is_no_lc_rate():
    standing = jh.leaderboard(swap(1, "second", "first"), baseline="x").models["y"]
    assert (standing.win_rate.value, standing.lc_win_rate) == (100, None)


def test_a_calibration_freezes_published_scores():
    rows = preferences(*simulated(6, 200))
    early = [row for row in rows if row["model"] != "m5"]
    before = jh.leaderboard(early, save_calibration="fit.json")
    frozen, refitted = jh.leaderboard(rows, calibration="fit.json"), jh.leaderboard(rows)
    for name in ("m0", "m1", "m2"):
        assert vars(frozen.models[name].lc_win_rate) == approx(
            vars(before.models[name].lc_win_rate), abs=1e-6
        )
    assert rates(refitted)["m0"] != approx(rates(before)["m0"], abs=1e-3)
    assert any("share one fit" in note for note in refitted.notes)
    with pytest.raises(jh.InputError, match="made with the baseline 'base'"):
        jh.leaderboard([row | {"baseline": "other"} for row in rows], calibration="fit.json")
    Path("fit.json").write_text(
        json.dumps(json.loads(Path("fit.json").read_text()) | {"format": 3})
    )
    with pytest.raises(jh.InputError, match="format version 3"):
        jh.leaderboard(rows, calibration="fit.json")


def test_length_units():
    chinese = [
        {
            "question": "Hi?",
            "answers": {"zh": "\u4f60\u597d\u5417", "en": "How are you"},
            "tokens": {"zh": 2, "en": 7},
        }
    ]
    for unit, shown, length in (
        ("chars", "characters", 3),
        ("words", "words", 1),
        ("tokens", "tokens", 2),
    ):
        result = jh.leaderboard(chinese, judge="fixture:fair", baseline="en", length=unit)
        assert result.models["zh"].mean_length == length and f"Length: {shown}" in " ".join(
            str(result).split()
        )
    rows = [row | {"tokens_model": 4, "tokens_baseline": 8} for row in preferences(*simulated(1))]
    assert jh.leaderboard(rows, length="tokens").models["m0"].mean_length == 4
    with pytest.raises(jh.InputError, match="bytes_model"):
        jh.leaderboard(rows, length="bytes")


def test_style_control_removes_a_taste_for_bold():
    generator = np.random.default_rng(4)
    bold = generator.poisson(3, 10_000)
    wins = generator.binomial(1, expit(np.tanh(np.log((bold + 1) / 2))))
    rows = preferences(wins[None], np.full((1, 10_000), 99), 99)
    plain = {
        f"{name}_{side}": 1
        for name in ("headers", "list_items", "bold")
        for side in ("model", "baseline")
    }
    rows = [row | plain | {"bold_model": int(count)} for row, count in zip(rows, bold, strict=True)]
    assert rates(jh.leaderboard(rows))["m0"] > 60
    assert rates(jh.leaderboard(rows, style=True))["m0"] == approx(50, abs=2)


def battles(size, seed=5):
    generator = np.random.default_rng(seed)
    first, second = generator.permuted(np.tile(np.arange(4), (size, 1)), axis=1)[:, :2].T
    strength, verbosity = np.array([0, 0.5, 1, -0.5]), np.array([0, 0.5, -0.5, 0.3])
    lengths = np.exp(6 + verbosity[[first, second]] + generator.normal(0, 0.4, (2, size))).round()
    contrast = np.tanh(np.log((lengths[1] + 1) / (lengths[0] + 1)))
    won = generator.random(size) < expit(strength[second] - strength[first] + contrast - 0.4)
    rows = [
        {
            "model_a": f"m{a}",
            "model_b": f"m{b}",
            "winner": "model_b" if w else "model_a",
            "len_a": x,
            "len_b": y,
        }
        for a, b, w, x, y in zip(first, second, won, *lengths, strict=True)
    ]
    gaps = strength[:, None] - strength
    truth = 100 * ((expit(gaps + 0.4) + expit(gaps - 0.4)).sum(axis=1) / 2 - 0.5) / 3
    return (
        rows,
        np.column_stack([(np.eye(4)[second] - np.eye(4)[first])[:, 1:], contrast, np.ones(size)]),
        won,
        truth,
    )


def test_bradley_terry_matches_statsmodels():
    rows, design, won, _ = battles(4000)
    result, theirs = jh.leaderboard(rows), sm.Logit(won, design).fit(disp=False, cov_type="HC0")
    slope, position = result.length_bias.slope, theirs.params[4]
    # Another estimator of the same model, so they agree to within part of a standard error.
    assert (slope.value, slope.low) == approx((theirs.params[3], theirs.conf_int()[3, 0]), abs=0.05)
    assert result.length_bias.second_slot_gain == approx(100 * expit(position) - 50, abs=0.5)
    both_orders = 50 * (expit(theirs.params[1] + position) + expit(theirs.params[1] - position))
    assert (result.baseline, result.head_to_head["m2"]["m0"]) == (
        None,
        approx(both_orders, abs=1),
    )


@pytest.mark.slow
def test_bradley_terry_intervals_cover():
    covered = []
    for seed in range(100):
        rows, *_, truth = battles(150, seed)
        found = jh.leaderboard(rows).models
        covered += [
            found[f"m{m}"].lc_win_rate.low <= t <= found[f"m{m}"].lc_win_rate.high
            for m, t in enumerate(truth)
        ]
    assert np.mean(covered) >= 0.92


def test_a_disconnected_board_is_refused():
    with pytest.raises(jh.InputError, match=r"disconnected.*'a', 'b' to 'c', 'd'"):
        jh.leaderboard(swap(1, "first", "second", "a", "b") + swap(1, "first", "second", "c", "d"))


def test_judges_are_never_pooled_silently():
    rows = swap(1, "first", "second", judge="j1") + swap(1, "second", "first", judge="j2")
    with pytest.raises(jh.InputError, match="pool_judges="):
        jh.leaderboard(rows, baseline="x")
    assert jh.leaderboard(rows, baseline="x", judge="j2").models["y"].win_rate.value == 100
    pooled = jh.leaderboard(rows, baseline="x", pool_judges=True)
    assert (pooled.judge, pooled.models["y"].win_rate.value) == ("j1 + j2", 50)


def test_spearman_matches_scipy_with_ties():
    ours, theirs = [1, 2, 2, 4, 7, 3], [10, 30, 20, 30, 50, 5]
    found = spearman(dict(enumerate(ours)), dict(enumerate(theirs)), seed=0)
    assert found.value == approx(stats.spearmanr(ours, theirs).statistic)
    assert found.low < found.value < found.high


def test_the_leaderboard_reuses_the_audits_calls_and_exports_alpacaevals_columns():
    data = items(40, "xyz")
    jh.audit(data, judge="fixture:longer", baseline="x")
    result = jh.leaderboard(data, judge="fixture:longer", baseline="x", out="run")
    assert (result.calls.sent, result.calls.cached) == (0, 160)
    assert jh.leaderboard("run").models == result.models
    header, best, *_ = csv.reader(
        Path("run/tables/alpacaeval_leaderboard.csv").read_text().splitlines()
    )
    assert header[:4] == ["", "win_rate", "standard_error", "n_wins"]
    assert float(best[header.index("length_controlled_winrate")]) == rates(result)[best[0]]


@pytest.mark.slow
@pytest.mark.parametrize(("models", "size"), [(1, 200), (20, 200), (3, 20)])
def test_no_length_bias_is_claimed_where_there_is_none(models, size):
    generator = np.random.default_rng(6)
    claims = 0
    for _ in range(200):
        claims += worlds.simulated(generator, models, size, slope=0)[0].fit().slope.sign != 0
    assert claims <= stats.binom.ppf(0.99, 200, 0.05)


def test_a_model_with_only_the_easy_items_is_not_surely_first():
    easy = np.arange(400) < 100
    chances = np.where(easy, [[0.97], [0.9], [0.8]], 0.2)
    rows = preferences(np.random.default_rng(7).random((3, 400)) < chances, np.full((3, 400), 9), 9)
    partial = jh.leaderboard(
        [r for r in rows if r["model"] != "m2" or easy[int(r["item"][1:])]]
    ).models["m2"]
    assert (partial.flags, partial.rank_range[1] >= 3) == (("partial_coverage",), True)


@pytest.mark.parametrize("lengths", [{}, {"len_first": 5, "len_second": 5}])
def test_weak_opponents_are_not_mistaken_for_strength_or_length(lengths):
    rows = [
        row
        for first, second, wins in (("a", "b", 60), ("b", "c", 55), ("c", "d", 95))
        for i in range(100)
        for row in swap(i, *("first", "second")[:: 1 if i < wins else -1], first, second, **lengths)
    ]
    result = jh.leaderboard(rows)
    assert list(result.models) == list("abcd") and result.models["c"].win_rate.value == 70
    assert "Length control moves" not in str(result)


def test_pooling_does_not_let_a_half_judged_pair_in():
    rows = swap(1, "first", "second", judge="fair") + swap(1, None, "first", judge="hasty")
    assert jh.leaderboard(rows, baseline="x", pool_judges=True).models["y"].win_rate.value == 0


def test_choosing_candidates_keeps_the_recorded_baseline():
    assert set(jh.leaderboard(preferences(*simulated()), candidates="m1").models) == {"m1", "base"}
