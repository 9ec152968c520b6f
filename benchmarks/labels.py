"""Corrected figures on real labels: how they cover and how wide they are, beside ppi-python."""

import pickle
import subprocess
import sys

import numpy as np
import pandas

from benchmarks.measure import HERE, row, scratch, table
from judge_harness_audits.correction import correct

POOL, SIZES = 1000, (20, 50, 150)


def populations(data):
    """By set and judge: its verdicts, the other judges', and the people's, all from 0 to 1."""
    for name, (low, high) in (("triviaqa", (0, 1)), ("summeval", (1, 5))):
        scores, labels = (
            pandas.read_csv(data / "scores" / f"{name}_{p}.csv.gz") for p in ("scores", "labels")
        )
        keys = ["criterion", "item", "model"]
        frame = scores.pivot_table("score", keys, "judge")
        frame = (frame.assign(people=labels.groupby(keys).score.mean()) - low) / (high - low)
        for criterion, part in frame.groupby("criterion"):
            yield from _by_judge(name, criterion, part)
    points = {"first": 0, "tie": 0.5, "second": 1}
    verdicts, labels = (
        pandas.read_csv(data / "labels" / f"pandalm_{p}.csv.gz") for p in ("verdicts", "labels")
    )
    keys = ["item", "first", "second"]
    frame = verdicts.assign(y=verdicts.verdict.map(points)).pivot_table("y", keys, "judge")
    people = labels.assign(y=labels.verdict.map(points)).groupby(keys).y.mean()
    yield from _by_judge("pandalm", "", frame.assign(people=people))


def _by_judge(name, criterion, frame):
    for judge in frame.columns.drop("people"):
        rows = frame.dropna(subset=[judge, "people"])
        others = rows.drop(columns=[judge, "people"]).fillna(0.5).to_numpy().T
        yield (name, judge, criterion), rows[judge].to_numpy(), others, rows.people.to_numpy()


def draws(size, runs):
    """Each is a pool drawn with replacement, whose first rows are the labelled ones."""
    return np.random.default_rng(size).integers(size, size=(runs, POOL))


def intervals(judge, others, people, labels, runs):
    """For each draw, the ends of the labels' own interval and of the corrected one."""
    ends, one_model, each_its_own = [], np.zeros(POOL, dtype=int), np.arange(POOL)
    for rows in draws(len(judge), runs):
        known = np.where(each_its_own < labels, people[rows], np.nan)
        (found,) = correct(judge[rows], others[:, rows], known, one_model, each_its_own).values()
        ends.append([(each.low, each.high) for each in (found.labels_only, found.corrected)])
    return np.swapaxes(ends, 0, 1)


def summary(ends, truth):
    """Coverage, and mean width."""
    return np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])), np.mean(ends[:, 1] - ends[:, 0])


def _peers_intervals(peers, cases, runs):
    python = peers / "ppi" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", peers / "ppi"], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "ppi-python==0.2.3"], check=True)
    with scratch() as folder:
        pools = [(j[rows], y[rows]) for _, j, _, y in cases for rows in [draws(len(j), runs)]]
        (folder / "pools").write_bytes(pickle.dumps([(j.tolist(), y.tolist()) for j, y in pools]))
        script = HERE / "peers" / "ppi_intervals.py"
        subprocess.run([python, script, folder, *map(str, SIZES)], check=True)
        return np.load(folder / "ends.npy")


def main(peers, data, runs=500):
    cases = list(populations(data))
    theirs = _peers_intervals(peers, cases, runs)
    methods = ("Labels alone", "ppi-python", "Ours", "Ours, with the other judges")
    table("Set", "Labels", *methods)
    for name in dict.fromkeys(key[0] for key, *_ in cases):
        for at, labels in enumerate(SIZES):
            found = []
            for index, (key, judge, others, people) in enumerate(cases):
                if key[0] == name:
                    alone, ours = intervals(judge, others[:0], people, labels, runs)
                    helped = intervals(judge, others, people, labels, runs)[1]
                    every = (alone, theirs[index, at], ours, helped)
                    found.append([summary(ends, people.mean()) for ends in every])
            covered, width = np.transpose(found)
            cells = (
                f"{c.mean():.0%} ({c.min():.0%}), {w.mean():.3f}"
                for c, w in zip(covered, width, strict=True)
            )
            row(name, labels, *cells)
