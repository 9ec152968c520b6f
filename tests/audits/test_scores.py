import json

import numpy as np
import pandas
import pytest
import statsmodels.formula.api as smf
from scipy.stats import binom

import judge_harness as jh
from benchmarks import score_worlds
from judge_harness_audits.intervals import Sample
from tests.support import full_size, shared


@pytest.mark.parametrize("name", ["summeval", "triviaqa", "topicalchat", "wildbench"])
def test_published_figures(name):
    expected = json.loads(shared("scores/expected.json").read_text())[name]
    result = jh.audit(shared(f"scores/{name}_scores.csv.gz"))
    for judge, criteria in expected.items():
        for criterion, figures in criteria.items():
            found = result.judges[judge].criteria[criterion]
            means = {model: mean.value for model, mean in found.mean_by_model.items()}
            assert found.mean.value == pytest.approx(figures["mean"], abs=1e-6)
            assert means == pytest.approx(figures["mean_by_model"], abs=1e-6)
            assert (found.rs and found.rs.value) == pytest.approx(figures.get("rs"), abs=1e-6)
    if name == "wildbench":
        assert found.length_effect.value == pytest.approx(0.47, abs=0.05)


def test_position_by_hand():
    given = {"a": (4, 4), "b": (5, 3), "c": (3, 2), "d": (1, 2), "e": (3, None)}
    rows = [
        {"item": item, "model": "m", "rubric_order": order, "score": score}
        for item, scores in given.items()
        for order, score in zip(("up", "down"), scores, strict=True)
    ]
    found = jh.audit(rows, scale="1-5").judges["recorded"].criteria["overall"]
    assert (found.pc.value, found.pf.value, found.shift.value) == (0.25, 0.25, 0.5)
    assert found.mean.value == (4 + 4 + 2.5 + 1.5 + 3) / 5


def test_the_length_effect_is_that_of_a_regression_with_both_held_fixed():
    random = np.random.default_rng(0)
    frame = pandas.DataFrame(
        {"item": f"q{i}", "model": f"m{m}", "length": int(random.integers(50, 900) * (1 + m))}
        for i in range(30)
        for m in range(4)
        if random.random() < 0.8
    )
    frame["score"] = np.clip(np.log2(frame.length) / 2 + random.normal(0, 1, len(frame)), 1, 10)
    fit = smf.ols("score ~ np.log2(length) + C(item) + C(model)", frame).fit()
    found = jh.audit(frame).judges["recorded"].criteria["overall"].length_effect
    assert found.value == pytest.approx(fit.params["np.log2(length)"], abs=1e-5)


@pytest.mark.parametrize("items", [80, 500])
def test_a_judge_that_passes_nearly_all_is_covered(items):
    found = (Sample(np.arange(items) < k, np.arange(items)).estimate() for k in range(items + 1))
    holds = [each.low <= 0.97 <= each.high for each in found]
    assert 0.93 <= binom.pmf(range(items + 1), items, 0.97) @ holds <= 0.98


@pytest.mark.slow
@pytest.mark.parametrize("judge", ["1-5", "pass-fail"])
@pytest.mark.parametrize("items", [80, full_size(500)])
def test_coverage(judge, items):
    covered = score_worlds.audit_coverage(judge, items)
    assert all(0.93 <= each <= 0.98 for each in covered.values()), covered


@pytest.mark.parametrize("world", ["1-5, half a point a doubling", "No length bias", "Two models"])
def test_lc_scores_recover_the_truth(world):
    _, bias, covered = score_worlds.lc_errors(runs=20, **score_worlds.LC_WORLDS[world])
    assert bias < 0.05 and covered >= 0.9


@pytest.mark.parametrize("factor", [0.02, 0.4, 10])
def test_spoiling_the_worst_fifth_gains_nothing(factor):
    frame = pandas.read_csv(shared("scores/wildbench_scores.csv.gz"))
    honest = jh.leaderboard(frame).models
    for model in list(honest)[::4]:
        own, edited = frame[frame.model == model], frame.copy()
        worst = own.nsmallest(len(own) // 5, "score").index
        edited.loc[worst, "length"] = (edited.length[worst] * factor).round()
        edited.loc[worst, "score"] = 1
        assert jh.leaderboard(edited).models[model].lc_score.value < honest[model].lc_score.value


def test_the_lengths_of_failed_answers_are_not_read():
    random = np.random.default_rng(1)
    lengths = 300 * 2 ** random.normal(0, 0.7, (300, 5))
    passed = random.random((300, 5)) < 0.3 + 0.15 * np.log2(lengths / 150)
    honest = score_worlds.board(passed, (0, 1), lengths)["c000"].lc_score.value
    for factor in (0.05, 0.5, 8):
        edited = lengths.copy()
        edited[~passed[:, 0], 0] *= factor
        found = score_worlds.board(passed, (0, 1), edited)["c000"].lc_score.value
        assert found == pytest.approx(honest, abs=0.005)


def test_one_model_cannot_make_its_rivals_look_long():
    random = np.random.default_rng(2)
    scores, lengths = random.integers(1, 6, (600, 4)), 300 * 2 ** random.normal(0, 0.3, (600, 4))
    lengths[scores[:, 0] <= 2, 0] /= 2
    for model in score_worlds.board(scores, (1, 5), lengths).values():
        assert model.lc_score.value == pytest.approx(model.score.value, abs=0.05)
