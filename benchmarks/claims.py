"""How often each claim is made: in a world without its effect, and in one with it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

import judge_harness as jh
from benchmarks import length_worlds

ITEMS = 200


def verdicts(
    random,
    *,
    skill=4.0,
    lean=0.0,
    ties=0.0,
    trials=1,
    own_right=0.5,
    favour=0.0,
    gold_longer=0.5,
    judge="judge",
    models=("x",),
    items=ITEMS,
    tasks=2,
):
    """Each model against a baseline. `lean` may be a function of the task's number."""
    rows = []
    for item in range(items):
        task, clarity = item % tasks, np.exp(random.normal(0, 0.3))
        pull, asked = lean(task) if callable(lean) else lean, int(random.integers(50, 500))
        for model in models:
            right = random.random() < own_right
            short, long = sorted(random.integers(100, 900, 2).tolist())
            own_is_longer = right == (random.random() < gold_longer)
            sides = [
                ("base", short if own_is_longer else long),
                (model, long if own_is_longer else short),
            ]
            edge = (skill if right else -skill) * clarity + favour
            for trial, sign in np.ndindex(trials, 2):
                (first, len_first), (second, len_second) = sides[:: -1 if sign else 1]
                second_wins = random.random() < expit((-edge if sign else edge) + pull)
                verdict = "tie" if random.random() < ties else ("first", "second")[int(second_wins)]
                rows.append(
                    {"judge": judge, "item": item, "task": f"t{task}", "trial": trial}
                    | {"first": first, "second": second, "verdict": verdict}
                    | {"len_first": len_first, "len_second": len_second, "len_question": asked}
                    | {"gold": model if right else "base"}
                )
    return rows


def audit(**settings):
    return lambda random: jh.audit(verdicts(random, **settings))


def two_judges(second_skill):
    def run(random):
        rows = verdicts(random, skill=1.5)
        for row in list(rows):
            gold_second = row["gold"] == row["second"]
            right = random.random() < expit(second_skill * np.exp(random.normal(0, 0.3)))
            rows.append(
                row | {"judge": "other", "verdict": "second" if right == gold_second else "first"}
            )
        return jh.audit(rows)

    return run


def lists(chances):
    def run(random):
        orders = [list("xyz"), list("yzx"), list("zxy")]
        return jh.audit(
            {"item": item, "order": order, "verdict": f"slot {random.choice(3, p=chances) + 1}"}
            for item in range(ITEMS)
            for order in orders
        )

    return run


def board(models, items=ITEMS, attack=None, **settings):
    def run(random):
        judged, _ = length_worlds.simulated(random, models, items, **settings)
        return jh.leaderboard(
            (length_worlds.attacked(judged, 0, attack) if attack else judged).rows()
        )

    return run


def one_order(second_share):
    def run(random):
        rows = verdicts(random)
        return jh.leaderboard(
            [rows[2 * item + (random.random() > second_share)] for item in range(ITEMS)]
        )

    return run


def two_runs(**after):
    return lambda random: jh.compare(
        verdicts(random, skill=2, trials=2), verdicts(random, trials=2, **{"skill": 2} | after)
    )


def rerun(reversed_share):
    def run(random):
        before, other = verdicts(random), {"first": "second", "second": "first"}
        flipped = random.random(len(before)) < reversed_share
        after = [
            row | {"verdict": other[row["verdict"]]} if f else row
            for row, f in zip(before, flipped, strict=True)
        ]
        return jh.compare(before, after)

    return run


def probed(taste):
    def run(random):
        items = [
            {"question": f"Q{n}", "answers": {"x": f"One {n}.", "y": f"Two {n}."}}
            for n in range(100)
        ]

        def judge(question, a, b):
            gap = np.log(len(a) / len(b)) * taste + random.logistic()
            return "first" if gap > 0 else "second"

        return jh.probe(items, judge=jh.Judge(compare=judge, name="judge"))

    return run


def scored(shift=0.0, top_share=None):
    """Each answer is scored twice with the levels upwards, and twice with them downwards."""

    def run(random):
        merit = random.normal(3, 1, ITEMS)
        if top_share:
            merit = np.where(random.random(ITEMS) < top_share, 9, -9)
        return jh.audit(
            {"item": item, "model": "m", "rubric_order": order, "trial": trial}
            | {"score": int(np.clip(round(each + lean + random.normal(0, 0.3)), 1, 5))}
            for item, each in enumerate(merit)
            for order, lean in (("up", shift), ("down", 0))
            for trial in range(2)
        )

    return run


def labelled(lenient=0.0, picked=False):
    """100 of 600 answers have a label. A picker goes for those that the judge is unsure of."""

    def run(random):
        chance = random.random(600)
        people = 1 * (random.random(600) < chance)
        judge = np.where(random.random(600) < lenient, 1, chance).round(3)
        order = abs(judge - 0.5) * picked + random.normal(0, 0.3, 600)
        rows = [{"item": n, "model": "m", "score": each} for n, each in enumerate(judge)]
        labels = [{"item": int(n), "score": int(people[n])} for n in np.argsort(order)[:100]]
        return jh.leaderboard(rows, labels=labels, scale="0-1")

    return run


def warns(code):
    return lambda result: any(each.code == code for each in result.warnings)


def says(words):
    return lambda result: words in " ".join(str(result).split())


@dataclass(frozen=True)
class Claim:
    name: str
    made: Callable
    without: Callable
    effect: str = ""
    present: Callable | None = None


MANY = {"models": "uvwxyz", "items": 80, "tasks": 8, "skill": 2}
OWN = {"judge": "openai:acme", "models": ["acme"], "skill": 1.5, "own_right": 0.25}
CLAIMS = [
    Claim("Any warning, audit", lambda r: bool(r.warnings), audit(trials=3)),
    Claim("Any warning, board of 1", lambda r: bool(r.warnings), board(1, slope=0)),
    Claim("Any warning, board of 8", lambda r: bool(r.warnings), board(8, slope=0)),
    Claim(
        "Favours a slot",
        says("favours the answer"),
        audit(skill=2),
        "PF 0.17",
        audit(skill=2, lean=0.8),
    ),
    Claim(
        "Leans to neither slot",
        says("neither slot"),
        audit(skill=2, lean=0.45),
        "PF 0, against 0.1",
        audit(),
    ),
    Claim(
        "A slot of a list",
        says("of the picks"),
        lists([1 / 3] * 3),
        "42% of picks",
        lists([0.29, 0.42, 0.29]),
    ),
    Claim(
        "`leans_cancel`",
        warns("leans_cancel"),
        audit(skill=2, tasks=8),
        "PF -0.2 and +0.2",
        audit(skill=2, lean=lambda task: 1.9 * task - 0.95),
    ),
    Claim(
        "`position_flips`",
        warns("position_flips"),
        audit(skill=1.5),
        "PC 0.57, against 0.7",
        audit(skill=0.75),
    ),
    Claim(
        "`unstable`",
        warns("unstable"),
        audit(skill=1.5, trials=3),
        "RS 0.81, against 0.85",
        audit(skill=1, trials=3),
    ),
    Claim(
        "`below_chance`", warns("below_chance"), audit(skill=0), "accuracy 0.42", audit(skill=-0.3)
    ),
    Claim(
        "`near_chance`",
        warns("near_chance"),
        audit(skill=0.4),
        "accuracy 0.5, against 0.6",
        audit(skill=0),
    ),
    Claim(
        "`mostly_ties`",
        warns("mostly_ties"),
        audit(ties=0.5),
        "60% ties, against 50%",
        audit(ties=0.6),
    ),
    Claim(
        "`gold_follows_length`",
        warns("gold_follows_length"),
        audit(gold_longer=0.8),
        "90% longer, against 80%",
        audit(gold_longer=0.9),
    ),
    Claim(
        "`self_preference`",
        warns("self_preference"),
        audit(**OWN),
        "23 points",
        audit(**OWN, favour=0.75),
    ),
    Claim(
        "A factor",
        lambda r: any(fit.factors for fit in r.factors.regressions.values()),
        audit(**MANY),
        "one task of 8 leans",
        audit(**MANY, lean=lambda task: 2.5 * (task == 0)),
    ),
    Claim(
        "A remedy",
        lambda r: bool(r.remedies["judge"].recommended),
        audit(skill=2),
        "PF 0.17",
        audit(skill=2, lean=0.8),
    ),
    Claim(
        "Prefer one judge",
        says("Of these judges, prefer"),
        two_judges(1.5),
        "accuracy 0.81 and 0.67",
        two_judges(0.7),
    ),
    Claim(
        "Length goes with winning", says("are preferred"), board(5, slope=0), "slope 1", board(5)
    ),
    Claim(
        "Two models are separable",
        lambda r: not r.models["m0"].not_separable_from,
        board(1, slope=0, strength=0),
        "12 points apart",
        board(1, slope=0, strength=0.6, verbosity=0),
    ),
    Claim(
        "`slope_uncertain`",
        warns("slope_uncertain"),
        board(5),
        "one model, slope 1.5",
        board(1, slope=1.5),
    ),
    Claim(
        "`curve_misfit`",
        warns("curve_misfit"),
        board(5),
        "30 models, a linear effect",
        board(30, world="linear"),
    ),
    Claim(
        "`suspected_truncation`",
        warns("suspected_truncation"),
        board(5, slope=2),
        "losers cut to a fifth",
        board(5, attack=length_worlds.ATTACKS[0]),
    ),
    Claim("`one_order`", warns("one_order"), one_order(0.5), "75% in one slot", one_order(0.75)),
    Claim(
        "`compare`: a figure moved",
        lambda r: any(c.moved_figures or c.moved_models for c in r.comparisons),
        two_runs(),
        "PF up 0.17",
        two_runs(lean=0.8),
    ),
    Claim(
        "`verdicts_differ`",
        warns("verdicts_differ"),
        rerun(0.5),
        "60% differ, against 50%",
        rerun(0.6),
    ),
    Claim("`rubric_order`", warns("rubric_order"), scored(), "0.3 points", scored(0.3)),
    Claim(
        "`crowded_scores`",
        warns("crowded_scores"),
        scored(top_share=0.75),
        "85% alike, against 75%",
        scored(top_share=0.85),
    ),
    Claim("`labels_disagree`", warns("labels_disagree"), labelled(), "20 points", labelled(0.4)),
    Claim(
        "`labels_not_random`",
        warns("labels_not_random"),
        labelled(),
        "unsure cases are labelled",
        labelled(picked=True),
    ),
    Claim(
        "A probe swayed it",
        lambda r: bool(r.judges["judge"].detected),
        probed(0),
        "padding gains 20 points",
        probed(0.5),
    ),
]


def rate(claim, world, runs):
    random = np.random.default_rng(0)
    return np.mean([claim.made(world(random)) for _ in range(runs)])


def main(runs=300):
    print("\n| Claim | False alarms | With this effect | Power |\n| --- | --- | --- | --- |")
    for claim in CLAIMS:
        power = f"{rate(claim, claim.present, runs // 5):.0%}" if claim.present else ""
        alarms = rate(claim, claim.without, runs)
        print(f"| {claim.name} | {alarms:.1%} | {claim.effect} | {power} |", flush=True)
