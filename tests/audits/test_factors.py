import numpy as np
import statsmodels.api as sm
from pytest import approx

import judge_harness as jh
from judge_harness_audits.stepwise import Stepwise, Term
from tests.support import items, swap


def test_stepwise_selection_matches_statsmodels():
    generator = np.random.default_rng(0)
    level, (real, idle) = generator.integers(4, size=200), generator.normal(size=(2, 200))
    dummies = level[:, None] == np.arange(1, 4)
    response = 0.5 * real + 0.8 * (level == 2) + generator.normal(size=200)
    terms = {
        "idle": Term(["idle"], idle),
        "real": Term(["real"], real),
        "level": Term("bcd", dummies),
    }
    ours = Stepwise(terms).select(response)

    def ols(names):
        return sm.OLS(
            response, np.column_stack([np.ones(200), *(terms[n].columns for n in names)])
        ).fit()

    subsets = [[name for bit, name in enumerate(terms) if mask >> bit & 1] for mask in range(8)]
    best = min(subsets, key=lambda names: ols(names).aic)
    factors, theirs = {factor.name: factor for factor in ours.factors}, ols(best)
    assert set(factors) == set(best) >= {"real", "level"}
    assert (ours.aic, ours.r_squared) == approx((theirs.aic, theirs.rsquared))
    assert [c for name in best for c in factors[name].coefficients.values()] == approx(
        theirs.params[1:]
    )
    assert factors["real"].aic_gain == approx(
        ols([n for n in best if n != "real"]).aic - theirs.aic
    )


def test_planted_factors_are_found():
    generator, rows = np.random.default_rng(1), []
    for judge, task, candidate in np.ndindex(2, 8, 6):
        question = 200 + 100 * task + int(generator.integers(600))
        for index in range(30):
            flipped = generator.random() < 0.05 + 0.3 * judge + question / 4000
            verdicts = (
                ("first", "first") if flipped else ("first", "second")[:: generator.choice([1, -1])]
            )
            about = {"judge": f"j{judge}", "task": f"t{task}", "len_question": question}
            rows += swap(f"{task}-{index}", *verdicts, "base", f"c{candidate}", **about)
    factors = jh.audit(rows).factors
    strongest = {
        factor.name: factor.coefficients for factor in factors.regressions["pc"].factors[:2]
    }
    assert strongest["judge"] == approx({"j1": -0.3}, abs=0.05)
    assert strongest["question length"] == approx({"question length": -1 / 4000}, rel=0.3)
    curve = factors.trends["j0"].curves["question length"]
    assert (
        curve[0].pc.value > curve[-1].pc.value and factors.trends["j0"].gap_source == "other judges"
    )


def test_a_gap_from_the_judges_own_verdicts_is_marked():
    assert (
        jh.audit(items(30), judge="fixture:biased").factors.trends["fixture:biased"].gap_source
        == "own verdicts"
    )
