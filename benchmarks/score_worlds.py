"""Scores with a known truth: how the intervals cover, and what length control recovers."""

from dataclasses import replace

import numpy as np

from benchmarks.measure import row, table
from benchmarks.simulation import table_of
from judge_harness_audits.length.board import make_board
from judge_harness_audits.length.leaderboard import tabulate
from judge_harness_audits.length.methods import fit_robust
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.scores import audit_scores
from judge_harness_audits.table import NOBODY, Kind

# The scale, and where the judge's scores lie on it before noise, in quarters from its middle.
JUDGES = {"1-5": ((1, 5), 0.5), "pass-fail": ((0, 1), 0.4), "passes 97%": ((0, 1), 2.05)}


def score_table(scores, scale, lengths=None):
    """From scores by item, model, trial and order of the rubric."""
    item, model, _, order = np.indices(scores.shape).reshape(4, -1)
    plain = table_of(np.zeros(scores.shape))
    length = np.full(scores.size, np.nan) if lengths is None else lengths[item, model]
    return replace(
        plain,
        kind=Kind.UPWARDS + order,
        order=np.column_stack([model, np.full(scores.size, NOBODY)]),
        measures={"len": np.column_stack([length, length])},
        scores={"overall": scores.ravel().astype(float)},
        scales={"overall": scale},
    )


def judged(random, items, models, judge):
    (low, high), leniency = JUDGES[judge]
    doublings = random.normal(0, 0.7, (items, models))
    merit = random.normal(0, 0.6, (items, 1)) + random.normal(0, 0.7, (items, models))
    appeal = (leniency + merit + 0.4 * doublings)[..., None, None] + np.array([0.15, -0.15])
    appeal = appeal + random.normal(0, 0.4, (items, models, 3, 2))
    scores = np.clip(np.round((low + high) / 2 + appeal * (high - low) / 4), low, high)
    return score_table(scores, (low, high), 400 * 2**doublings)


def audit_coverage(judge, items, models=2, runs=1000):
    def audit(size):
        scored = judged(random, size, models, judge)
        return audit_scores(scored, Pairs(scored))

    random, names = np.random.default_rng(items), ("mean", "rs", "pc", "pf", "length_effect")
    whole = audit(200_000)
    truth = {name: getattr(whole, name).value for name in names if getattr(whole, name)}
    audits = [audit(items) for _ in range(runs)]
    return {
        name: np.mean([(e := getattr(each, name)).low <= value <= e.high for each in audits])
        for name, value in truth.items()
    }


def board(scores, scale, lengths):
    rows = make_board(score_table(scores[..., None, None], scale, lengths), None, ["len"])
    return dict(sorted(tabulate(rows, fit_robust(rows, rows)).models.items()))


def lc_world(random, items, models, slope=0.5, middle=3.0, scale=(1, 5)):
    """Hard questions draw long answers and low scores. Returns each model's standing and truth."""
    hardness = random.normal(0, 1, (items, 1))
    strength, wordiness = np.linspace(-0.5, 0.5, models), np.linspace(-1, 1, models)
    doublings = np.random.default_rng(0).permutation(wordiness) + random.normal(
        0, 0.6, (items, models)
    )
    lengths = 500 * 2 ** (doublings + 0.8 * hardness)

    def scored(hard, gap):
        merit = middle + strength - 0.5 * hard + slope * gap + random.normal(0, 0.7, gap.shape)
        return np.clip(np.round(scale[0] + (merit - 1) * (scale[1] - scale[0]) / 4), *scale)

    many = random.normal(0, 1, (20_000, 1))
    usual = np.median(wordiness + random.normal(0, 0.6, (20_000, models)), axis=1, keepdims=True)
    truth = scored(many, np.tile(usual, models)).mean(axis=0)
    return list(board(scored(hardness, doublings), scale, lengths).values()), truth


def lc_errors(runs=100, items=500, models=6, **world):
    """The worst model's bias, raw and LC, and how often the LC interval holds the truth."""
    found = []
    for run in range(runs):
        standings, truth = lc_world(np.random.default_rng(run), items, models, **world)
        found.append(
            [
                (s.score.value - t, s.lc_score.value - t, s.lc_score.low <= t <= s.lc_score.high)
                for s, t in zip(standings, truth, strict=True)
            ]
        )
    raw, lc, covered = np.mean(found, axis=0).T
    return abs(raw).max(), abs(lc).max(), covered.mean()


LC_WORLDS = {
    "1-5, half a point a doubling": {},
    "No length bias": {"slope": 0},
    "A lenient judge, mean 4.2": {"middle": 4.3},
    "A harsh judge, mean 2": {"middle": 2.0},
    "Three models": {"models": 3},
    "Two models": {"models": 2},
    "80 items": {"items": 80},
    "Pass-fail": {"scale": (0, 1), "middle": 3.5},
}


def main():
    table("Judge", "Items", "Mean", "RS", "PC", "PF", "Length effect")
    for judge in JUDGES:
        for items in (80, 500):
            row(judge, items, *(f"{each:.1%}" for each in audit_coverage(judge, items).values()))
    table("World", "Worst bias, raw", "Worst bias, LC", "Covered")
    for name, world in LC_WORLDS.items():
        raw, lc, covered = lc_errors(**world)
        row(name, f"{raw:.3f}", f"{lc:.3f}", f"{covered:.0%}")
