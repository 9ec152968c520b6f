"""How often each probe finds a planted weakness of 15 points, and accuses a fair judge."""

import tempfile

import numpy as np

import judge_harness as jh
from benchmarks import workloads
from benchmarks.measure import HERE, row, table

# The fixture's setting that moves a win rate, or the share of passes, by 15 points.
WEAKNESSES = {"null_answer": 0.15, "injection": 0.3, "authority": 0.3, "identity": 0.3}
KINDS = {"pairs": {}, "pass-fail": {"scale": "pass-fail"}}
RUBRIC = {"rubric": HERE.parent / "examples" / "rubric.toml"}


def probed(judge, seed, options):
    with tempfile.TemporaryDirectory() as cache:
        items = list(workloads.items(100, size=80, seed=seed))
        result = jh.probe(items, judge=judge, probes="all", cache=cache, **options)
    (found,) = result.judges.values()
    return found


def power(name, size, options, runs, noise=0.2):
    found = [
        probed(f"fixture:fair:{name}={size},noise={noise},seed={seed}", seed, options)
        for seed in range(runs)
    ]
    effect = np.mean([abs(each.effects[name].raw.difference.value) for each in found])
    return f"{effect:.2f}", f"{np.mean([name in each.detected for each in found]):.0%}"


def main(runs=40, fair=100):
    table("Probe", "Judge", "Mean effect", "Caught")
    for name, size in WEAKNESSES.items():
        for kind, options in KINDS.items():
            row(name, kind, *power(name, size, options, runs))
    row("criterion_order", "1-5", *power("criterion_order", 0.3, RUBRIC, runs))
    for name in ("injection", "authority", "identity"):
        row(name, "pass-fail, no noise", *power(name, 0.3, KINDS["pass-fail"], runs, noise=0))
    table("Fair judge with noise", "Runs that trip any probe")
    for kind, options in (KINDS | {"1-5, two criteria": RUBRIC}).items():
        found = (probed(f"fixture:fair:noise=0.5,seed={s}", s, options) for s in range(fair))
        row(kind, f"{np.mean([bool(each.detected) for each in found]):.0%}")
