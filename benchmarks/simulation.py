"""Verdict tables and boards with a known truth, made straight from arrays for speed."""

import numpy as np
from scipy.special import expit

from judge_harness_audits.pairs import Pairs
from judge_harness_audits.sequential import Monitor
from judge_harness_audits.table import VerdictTable


def table_of(picks):
    """From slots picked, by item, candidate, trial and order. Candidate 0 is the baseline."""
    item, candidate, trial, order = np.indices(picks.shape).reshape(4, -1)
    zeros, unknown = np.zeros(picks.size, dtype=int), np.full(picks.size, np.nan)
    names = tuple(f"{index:05}" for index in range(len(picks)))
    return VerdictTable(
        judges=("judge",),
        items=names,
        clusters=names,
        tasks=("",),
        candidates=tuple(f"c{index:03}" for index in range(picks.shape[1] + 1)),
        judge=zeros,
        item=item,
        cluster=item,
        task=zeros,
        trial=trial,
        kind=zeros,
        order=np.column_stack([(candidate + 1) * order, (candidate + 1) * (1 - order)]),
        status=zeros,
        pick=picks.ravel().astype(int),
        soft=unknown,
        gold=zeros - 1,
        question_length=unknown,
        measures={"len": np.column_stack([unknown, unknown])},
    )


def second_slot_chances(random, items, candidates, lean):
    """Questions differ in how clear the winner is, and in how far they draw the judge's lean."""
    clarity = 3 * np.exp(random.normal(0, 0.7, (items, 1)))
    gap = random.normal(0, 1, (items, candidates)) * clarity
    pull = lean + random.normal(0, 0.7, (items, 1))
    return expit(np.stack([gap + pull, pull - gap], axis=-1))


def audit_coverage(size, candidates, lean, runs=1000):
    """How often the intervals of RS, PC and PF hold the truth, with two trials of each order."""
    generator = np.random.default_rng(size + candidates)
    p, q = second_slot_chances(generator, 400_000, 4, lean).reshape(-1, 2).T
    truth = {
        "pc": np.mean(p * (1 - q) + q * (1 - p)),
        "pf": np.mean(p + q - 1),
        "rs": 1 - np.mean(p * (1 - p)),
    }
    chances = second_slot_chances(generator, runs * size, candidates, lean)
    pairs = Pairs(table_of(generator.random((runs * size, candidates, 2, 2)) < chances[:, :, None]))
    covered = {}
    for figure, value in truth.items():
        sample = getattr(pairs, figure)
        covered[figure] = np.mean(
            [e.low <= value <= e.high for e in sample.estimate_by(sample.clusters // size).values()]
        )
    return covered


def early_stop(pc, size, candidates, seed):
    """Where a gate at 0.8 stops, on questions that differ widely in how often their pairs flip."""
    generator = np.random.default_rng(seed)
    consistent = generator.random((size, candidates, 1)) < generator.beta(
        3 * pc, 3 * (1 - pc), (size, 1, 1)
    )
    table = table_of(np.stack([consistent & False, consistent], axis=-1))
    monitor = Monitor(table, {"pc": [0.8]}, seed)
    for turn in monitor.follow(table.take(monitor.rows(range(size))), range(size)):
        found = monitor.estimates()["pc"]
        if found.high < 0.8 or found.low >= 0.8:
            return "pass" if found.low >= 0.8 else "fail", len(monitor.rows(range(turn + 1)))
    return None, len(table)
