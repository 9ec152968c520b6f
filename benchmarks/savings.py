"""What --top and --early-stop save on real boards, and how often they are wrong."""

import asyncio
import random
import time

import numpy as np
import pandas
from scipy.special import expit

import judge_harness as jh
from benchmarks.length_worlds import REAL_BOARDS
from benchmarks.measure import row, scratch, table

GAPS = (0, 2, 5, 10, 15, 25)


def real_boards(data):
    return {name: pandas.read_csv(data / path) for name, path in REAL_BOARDS.items()}


def race(frame, top, seed, models=20):
    """The saving, and whether the answer is the whole run's, reported as too close, or wrong."""
    names = np.setdiff1d(frame.model.unique(), frame.baseline.unique())
    chosen = np.random.default_rng(seed).permutation(names)[:models]
    board = frame[frame.model.isin(chosen)]
    whole = [name for name in jh.leaderboard(board).models if name in chosen][:top]
    found = jh.leaderboard(board, top=top, seed=seed)
    outcome = "same" if set(found.top) == set(whole) else "wrong"
    if outcome == "wrong" and set(whole) <= {*found.top, *found.too_close}:
        outcome = "close"
    return len(board) / found.calls.used, outcome


def share_to_settle(frame, gap, seed, models):
    """Of the calls, for a gate so many points from one model's LC win rate on the whole board."""
    random = np.random.default_rng(seed)
    chosen = random.permutation(np.setdiff1d(frame.model.unique(), frame.baseline.unique()))[
        :models
    ]
    board = frame[frame.model.isin(chosen)]
    truth = jh.leaderboard(board).models[chosen[0]].lc_win_rate.value
    marks = [mark for mark in (truth - gap, truth + gap) if 1 <= mark <= 99] or [truth + gap]
    gate = f"lc_win_rate[{chosen[0]}]>={random.choice(marks):.2f}"
    return jh.leaderboard(board, gates=gate, early_stop=True, seed=seed).calls.used / len(board)


def stop_at_the_threshold(seed, models, items=805):
    """How a gate on a model's true LC win rate ends, if it ends early. The slope is 1."""
    random = np.random.default_rng(seed)
    base = np.exp(random.normal(7, 0.5, items))
    ratio = np.exp(np.linspace(0.3, -0.3, models)[:, None] + random.normal(0, 0.5, (models, items)))
    won = random.random((models, items)) < expit(
        np.linspace(0, -1, models)[:, None] + np.tanh(np.log(ratio))
    )
    model, item = np.indices(won.shape).reshape(2, -1)
    columns = {"model": model, "baseline": "base", "item": item, "preference": 1.0 * won.ravel()}
    lengths = {"len_model": (base * ratio).ravel().round(), "len_baseline": base[item].round()}
    found = jh.leaderboard(
        pandas.DataFrame(columns | lengths), gates="lc_win_rate[0]>=50", early_stop=True
    )
    return found.gates[0].outcome if found.calls.used < won.size else None


def in_time(models=20, items=400):
    """Live, with a judge that takes half a second. One model wins 75%, and the rest under 40%."""
    table("Plan", "Calls used", "Calls sent", "Time")
    records = [
        {"question": f"{n}?", "answers": {f"m{m}": f"{n} {m}" for m in range(models + 1)}}
        for n in range(items)
    ]

    async def compare(question, first, second):
        await asyncio.sleep(0.5)
        a, b = (int(each.split()[1]) for each in (first, second))
        chance = 0.75 if max(a, b) == 1 else 0.4 - max(a, b) / 60
        won = random.Random(f"{question} {max(a, b)}").random() < chance
        return "first" if won == (a > b) else "second"

    for name, plan in (("Whole", {}), ("`--top 1`", {"top": 1})):
        with scratch() as cache:
            start = time.perf_counter()
            options = {"baseline": "m0", "concurrency": 64, "cache": cache}
            calls = jh.leaderboard(
                records, judge=jh.Judge(compare=compare), **options, **plan
            ).calls
            row(name, calls.used, calls.sent, f"{time.perf_counter() - start:.1f} s")


def main(data, runs=40, simulated=1000):
    boards = real_boards(data)
    table("Board", "Top", "Median saving", "Least", "Same answer", "Too close", "Wrong")
    for name, frame in boards.items():
        for top in (1, 3):
            savings, outcomes = zip(*(race(frame, top, seed) for seed in range(runs)), strict=True)
            shares = (f"{outcomes.count(each) / runs:.0%}" for each in ("same", "close", "wrong"))
            row(name, top, f"{np.median(savings):.1f}x", f"{min(savings):.1f}x", *shares)
    table("Board", "Models", *(f"{gap} points" for gap in GAPS))
    for name, frame in boards.items():
        for models in (1, 8):
            shares = ([share_to_settle(frame, gap, s, models) for s in range(runs)] for gap in GAPS)
            row(name, models, *(f"{np.median(each):.0%}" for each in shares))
    table("Models", "Wrong early passes", "Wrong early failures")
    for models in (1, 5):
        ends = [stop_at_the_threshold(seed, models) for seed in range(simulated)]
        row(models, *(f"{ends.count(each) / simulated:.1%}" for each in ("pass", "fail")))
