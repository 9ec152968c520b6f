import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from benchmarks.simulation import audit_coverage
from judge_harness_audits.intervals import Sample, t_quantile


def test_t_quantile_matches_scipy():
    freedom = np.array([1, 1.5, 2, 3, 5, 10, 100])
    assert t_quantile(freedom) == approx(stats.t.ppf(0.975, freedom), rel=1e-3)


def test_independent_coin_flips_give_wilsons_interval():
    found = Sample(np.arange(2000) < 1500, np.arange(2000)).estimate()
    assert (found.low, found.high) == approx(
        proportion_confint(1500, 2000, method="wilson"), abs=1e-4
    )


def test_unanimity_is_not_certainty_and_few_questions_widen():
    ten = Sample(np.ones(10), np.arange(10)).estimate()
    two_questions = Sample(np.ones(10), np.arange(10) % 2).estimate()
    assert two_questions.low < 0.1 < 0.6 < ten.low < 0.75


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "candidates", "lean"), [(20, 1, 1), (20, 8, 0), (80, 1, 0), (80, 8, 1), (500, 3, 1)]
)
def test_intervals_cover(size, candidates, lean):
    for figure, covered in audit_coverage(size, candidates, lean).items():
        assert 0.93 <= covered <= (0.98 if size >= 80 else 1), figure


def test_one_large_question_among_many_small_ones():
    generator, covered, widths = np.random.default_rng(0), [], []
    clusters = np.minimum(np.arange(1100), 1000)
    for _ in range(1000):
        chances = generator.beta(2.7, 0.3, 1001)[clusters]
        found = Sample(generator.random(1100) < chances, clusters).estimate()
        covered.append(found.low <= 0.9 <= found.high)
        widths.append(found.high - found.low)
    assert np.mean(covered) >= 0.92
    assert np.mean(widths) < 0.12
