import json

import numpy as np
import pandas
import pytest
from scipy.stats import spearmanr
from statsmodels.stats.inter_rater import cohens_kappa

import judge_harness as jh
from benchmarks import labels as benchmark
from judge_harness_audits.correction import correct
from judge_harness_audits.length.ranking import rank_correlation
from tests.support import SHARED, full_size, shared


@pytest.mark.parametrize("name", ["summeval", "triviaqa", "topicalchat"])
def test_published_figures_for_scores(name):
    expected = json.loads(shared("scores/expected.json").read_text())[name]
    scores, labels = (shared(f"scores/{name}_{part}.csv.gz") for part in ("scores", "labels"))
    result = jh.audit(scores, labels=labels, judge=list(expected)[: 2 if name == "summeval" else 4])
    for judge, whole in result.judges.items():
        for criterion, audit in whole.criteria.items():
            wanted, found = expected[judge][criterion], audit.labels
            assert found.labelled == wanted["labelled"]
            for figure in wanted.keys() & {"spearman", "leniency", "accuracy", "kappa"}:
                assert getattr(found, figure).value == pytest.approx(wanted[figure], abs=5e-5)
            alpha = found.between_raters and found.between_raters.value
            assert alpha == pytest.approx(wanted.get("raters_ordinal_alpha"), abs=5e-5)
    if name == "triviaqa":
        means = {
            judge: np.mean(
                [k.value for k in each.criteria["correct"].labels.kappa_by_model.values()]
            )
            for judge, each in result.judges.items()
        }
        # The paper has 0.65 for the 0.655 that statsmodels gives too.
        published = {"Gemma-2B": 0.37, "Llama3-8B": 0.62, "Contains": 0.65, "Llama3-70B": 0.79}
        assert means == pytest.approx(published, abs=0.006)
        assert result.choice.ranking[0].judge == "Llama3-70B"


def test_published_figures_for_pairs():
    expected = json.loads(shared("labels/expected.json").read_text())
    result = jh.audit(
        shared("labels/pandalm_verdicts.csv.gz"), labels=shared("labels/pandalm_labels.csv.gz")
    )
    for judge, audit in result.judges.items():
        found = audit.labels
        figures = {
            "labelled": found.labelled,
            "accuracy": found.accuracy.value,
            "kappa": found.kappa.value,
        }
        assert figures == pytest.approx(expected[judge], abs=5e-5)
        assert found.between_raters.value == pytest.approx(expected["raters_kappa"], abs=5e-5)


def scored(judge, people, **options):
    rows = [
        [{"item": n, "model": "m", "score": s} for n, s in enumerate(each)]
        for each in (judge, people)
    ]
    return (
        jh.audit(rows[0], labels=rows[1], **options).judges["recorded"].criteria["overall"].labels
    )


def test_weighted_kappa_and_spearman_match_the_libraries():
    random = np.random.default_rng(0)
    people = random.integers(1, 6, 80)
    judge = np.clip(people + random.integers(-1, 3, 80), 1, 5)
    found, table = scored(judge, people), pandas.crosstab(people, judge)
    assert found.kappa.value == pytest.approx(cohens_kappa(table.to_numpy(), wt="quadratic").kappa)
    assert found.spearman.value == pytest.approx(spearmanr(judge, people).statistic)
    assert found.confusion["2"]["3"] == table.loc[2, 3]


def test_full_agreement_on_a_few_labels_is_not_certainty():
    found = scored([0, 1] * 10, [0, 1] * 10)
    assert found.kappa.value == 1 and found.kappa.low < 0.8 and found.spearman.low < 0.8
    assert rank_correlation(np.ones(9), np.arange(9.0), np.arange(9)) is None


@pytest.mark.slow
@pytest.mark.parametrize("labels", [n if n == 50 else full_size(n) for n in benchmark.SIZES])
def test_corrected_intervals_on_real_labels(labels):
    shared("scores"), shared("labels")
    covered = {}
    for (name, judge, _), scores, others, people in benchmark.populations(SHARED):
        runs = 300 if name == "summeval" else 1000
        alone, ours = benchmark.intervals(scores, others[:0], people, labels, runs)
        covered.setdefault((name, judge), []).append(benchmark.summary(ours, people.mean())[0])
        assert (np.diff(ours) <= np.diff(alone) + 1e-12).all()
        if (judge, labels) == ("Llama3-70B", 50):
            more = benchmark.intervals(scores, others[:0], people, 125, runs)[0]
            assert np.diff(ours).mean() <= np.diff(more).mean()
    by_judge = [np.mean(each) for each in covered.values()]
    assert np.mean(by_judge) >= 0.93 and min(by_judge) >= 0.90


def test_the_correction_by_hand():
    judge = np.array([0, 1] * 10 + [1] * 20, dtype=float)
    people = np.array([0, 1] * 8 + [0] * 4 + [np.nan] * 20)
    (found,) = correct(judge, np.empty((0, 40)), people, np.zeros(40, int), np.arange(40)).values()
    # The slope is 0.8, and the judge's mean is 0.75 in all and 0.5 on the labelled.
    assert (found.labels_only.value, found.corrected.value) == pytest.approx(
        (0.4, 0.4 + 0.8 * 0.25)
    )


def board(random, pick, size=600):
    """A judge of soft verdicts, right where it is sure. `pick` takes those, and gives 100 rows."""
    chance = random.beta(0.6, 0.6, size)
    rows = [
        {"item": n, "model": "m", "baseline": "b", "preference": p} for n, p in enumerate(chance)
    ]
    won = random.random(size) < chance
    return jh.leaderboard(
        rows, labels=[{"item": int(n), "gold": "bm"[int(won[n])]} for n in pick(chance)]
    )


@pytest.mark.slow
def test_labels_on_the_hardest_cases_draw_a_warning_and_random_ones_do_not():
    random = np.random.default_rng(0)

    def warned(pick):
        runs = (board(random, pick) for _ in range(30))
        return np.mean(["labels_not_random" in {w.code for w in each.warnings} for each in runs])

    assert (
        warned(lambda chance: np.argsort(abs(chance - 0.5) + random.normal(0, 0.3, 600))[:100])
        >= 0.9
    )
    assert warned(lambda chance: random.permutation(600)[:100]) <= 0.1
