"""The statistical figures that the docs quote."""

import numpy as np

import judge_harness as jh
from benchmarks import simulation
from benchmarks.measure import row, table
from judge_harness.reports.page import show


def span(values, spec):
    return f"{min(values):{spec}} to {max(values):{spec}}"


def coverage():
    table("Interval", "Items", "Coverage, over the settings tried")
    for size in (20, 80, 500):
        settings = [(candidates, lean) for candidates in (1, 8) for lean in (0, 1)]
        found = [c for each in settings for c in simulation.audit_coverage(size, *each).values()]
        row("RS, PC, PF", size, span(found, ".1%"))


def stopping(data):
    table("Gate `pc>=0.8`", "Outcome")
    outcomes = [simulation.early_stop(0.8, 112, 10, seed)[0] for seed in range(1000)]
    row(
        "True PC 0.8, 1,000 runs",
        f"{outcomes.count('pass')} pass early, {outcomes.count('fail')} fail early",
    )
    for pc in (0.57, 0.95):
        calls = [simulation.early_stop(pc, 112, 10, seed)[1] for seed in range(1000)]
        row(
            f"True PC {pc}",
            f"median {np.median(calls):.0f} of 2,240 calls; "
            f"{np.mean(np.array(calls) <= 240):.0%} of runs within 240",
        )
    options = {"judge": "claude-3-haiku-20240307", "gates": "pc>=0.8", "early_stop": True}
    if data:
        used = [
            jh.audit(data / "position/devbench_swap.csv", **options, seed=seed).calls.used
            for seed in range(101)
        ]
        row(
            "claude-3-haiku on DevBench",
            f"median {np.median(used):.0f} of 2,240 calls; at most {max(used)} in 101 runs",
        )


def llmbar(data):
    result = jh.audit(data / "position/llmbar.csv")
    table(
        "Judge",
        "One order: lean",
        "One order: accuracy",
        "Swap: undecided",
        "Swap: accuracy when decided",
        "Recommended",
    )
    for judge, compared in result.remedies.items():
        fixed, _, swap, panel = compared.strategies.values()
        figures = (
            f"{fixed.lean.value:+.2f}",
            show(fixed.accuracy, ".2f"),
            f"{swap.undecided:.0%}",
            show(swap.accuracy_decided, ".2f"),
        )
        row(judge, *figures, compared.recommended or "none")
    print(
        f"\nPanel: {panel.calls_per_pair:.0f} calls a pair, {panel.undecided:.0%} "
        f"undecided, accuracy {show(panel.accuracy, '.2f')}."
    )


def main(data):
    data = data if data.exists() else None
    coverage()
    stopping(data)
    if data:
        llmbar(data)
