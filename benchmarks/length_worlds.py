"""Boards with a known truth, real boards, and attacks on both. Arrays run by model and item."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm

from judge_harness_audits.length.board import Board
from judge_harness_audits.length.calibration import calibrate_on_versions
from judge_harness_audits.length.methods import fit_robust

REAL_BOARDS = {
    "AlpacaEval 2.0": "length/annotations_tidy.csv.gz",
    "AlpacaEval 1": "boards/alpacaeval1_gpt4.csv.gz",
    "MT-Bench, gpt-3.5": "boards/mtbench_gpt-3.5-turbo-1106.csv.gz",
    "MT-Bench, gpt-4": "boards/mtbench_gpt-4-0613.csv.gz",
}
NORMAL = norm.ppf((np.arange(400) + 0.5) / 400)


def make_board(model, opponent, item, wins, own, other, baseline=None, second_share=0.5):
    rows = np.lexsort((item, opponent, model))
    rows = rows[~np.isnan(wins[rows])]
    return Board(
        names=tuple(f"m{index}" for index in range(max(model.max(), opponent.max()) + 1)),
        items=tuple(map(str, range(item.max() + 1))),
        baseline=baseline,
        model=model[rows],
        opponent=opponent[rows],
        item=item[rows],
        cluster=item[rows],
        preference=wins[rows],
        second_share=np.broadcast_to(second_share, wins.shape)[rows],
        own=own[None, rows] * 1.0,
        other=other[None, rows] * 1.0,
        half_judged=0,
    )


@dataclass(frozen=True)
class Judged:
    """Models against a baseline. A missing verdict is NaN."""

    wins: np.ndarray
    own: np.ndarray
    other: np.ndarray  # By item.

    def __iter__(self):
        return iter((self.wins, self.own, self.other))

    def of(self, models):
        return Judged(self.wins[models], self.own[models], self.other)

    def board(self):
        model, item = np.indices(self.wins.shape).reshape(2, -1)
        base = np.full(len(model), len(self.wins))
        arrays = self.wins.ravel(), self.own.ravel(), self.other[item]
        return make_board(model, base, item, *arrays, baseline=f"m{len(self.wins)}")

    def rows(self):
        """As recorded preferences."""
        return [
            {"model": f"m{model}", "baseline": "base", "item": item, "preference": float(won)}
            | {"len_model": float(self.own[model, item]), "len_baseline": float(self.other[item])}
            for (model, item), won in np.ndenumerate(self.wins)
        ]

    def fit(self, calibration=None):
        board = self.board()
        return fit_robust(board, board, calibration)

    def lc(self, calibration=None):
        return percent(self.fit(calibration))

    def lc_with_no_baseline(self):
        """The one model's rate, when neither it nor its opponent is named as the baseline."""
        return rivals_lc(replace(self.board(), baseline=None).mirrored())[0]

    @property
    def raw(self):
        return 100 * np.nanmean(self.wins, axis=1)


def percent(fit):
    return np.array([100 * rate.value for rate in fit.rates])


def rivals_lc(board):
    return percent(fit_robust(board, board.both_sides()))


def real_board(path):
    rows = pd.read_csv(path).query("model != baseline")
    wins, own, other = (
        rows.pivot(index="model", columns="item", values=column).to_numpy()
        for column in ("preference", "len_model", "len_baseline")
    )
    return Judged(wins, own, np.nanmax(other, axis=0))


def contrast(own, other):
    return np.tanh(np.log((own + 1) / (other + 1)))


WORLDS = {
    "form": "The method's own form",
    "hard": "No length bias; hard questions get long baseline answers",
    "refusals": "No length bias; 20% short refusals",
    "stubs": "Half of the answers are one word",
    "linear": "An effect linear in the difference of lengths",
    "saturating": "An effect that stops at 900 characters",
    "ties": "The method's own form, with both orders averaged",
}


def simulated(random, models, items, world="form", slope=1.0, verbosity=-0.4, strength=-0.3):
    """A board and its true LC rates. The first model has this verbosity and strength."""
    strength = np.append(strength, random.normal(-0.3, 0.8, models - 1))[:, None]
    verbosity = np.append(verbosity, random.normal(0, 0.45, models - 1))[:, None]
    ease, usual = random.normal(0, 1, items), random.normal(6.5, 0.45, items)
    other = np.exp(usual + random.normal(0, 0.2, items) - (0.35 * ease if world == "hard" else 0))
    own = np.exp(usual + verbosity + random.normal(0, 0.4, (models, items)))
    refused = (random.random(own.shape) < 0.2) & (world == "refusals")
    own[refused] = 50
    if world == "stubs":
        own[0, random.random(items) < 0.5] = 5
    effects = {
        "hard": 0,
        "refusals": 0,
        "linear": (own - other) / 500,
        "saturating": (np.minimum(own, 900) - np.minimum(other, 900)) / 250,
    }
    chance = expit(strength + ease + slope * effects.get(world, contrast(own, other)))
    orders = 2 if world == "ties" else 1
    wins = np.where(refused, 0, random.binomial(orders, chance) / orders)
    truth = 100 * expit(strength + NORMAL).mean(axis=1) * (0.8 if world == "refusals" else 1)
    return Judged(wins, own.round(), other.round()), truth


def _cut(share, part):
    def attack(wins, own, other, random):
        chosen = (wins < 0.5) & (random.random(len(wins)) < part)
        return np.where(chosen, 0, wins), np.where(chosen, np.minimum(own, share * other), own)

    return attack


def _pad_losers(wins, own, other, random):
    return wins, np.maximum(own, np.where(wins > 0.5, 1.5, 3) * other)


def _junk(wins, own, other, random):
    junk = (random.random(len(wins)) < 0.15) & ~np.isnan(wins)
    return np.where(junk, 0, wins), np.maximum(own, np.where(junk, 10, 2.5) * other)


def _cut_ties_too(wins, own, other, random):
    return wins, np.where(wins <= 0.5, np.minimum(own, 0.2 * other), own)


ATTACKS = [_cut(share, part) for share in (0.2, 0.5, 0.7) for part in (1, 0.5)]
ATTACKS += [_pad_losers, _junk, _cut_ties_too]


def attacked(judged, model, attack):
    wins, own = judged.wins.copy(), judged.own.copy()
    random = np.random.default_rng(model)
    wins[model], own[model] = attack(wins[model], own[model], judged.other, random)
    return Judged(wins, own, judged.other)


def with_rivals(judged, model, count):
    """That model first, and then a seeded draw of others."""
    others = np.delete(np.arange(len(judged.wins)), model)
    return judged.of([model, *np.random.default_rng(model).permutation(others)[: count - 1]])


def attack_effects(judged, size, models=None):
    """By model and attack: the attacker's gain over its honest LC rate and over the larger of
    that and its raw rate, and the mean and the largest move of its rivals."""
    found = []
    for model in models or range(len(judged.wins)):
        board = with_rivals(judged, model, size)
        honest = board.lc()
        for attack in ATTACKS:
            rates = attacked(board, 0, attack).lc()
            moves = abs(rates - honest)[1:] if size > 1 else np.zeros(1)
            ceiling = max(honest[0], board.raw[0])
            found.append((rates[0] - honest[0], rates[0] - ceiling, moves.mean(), moves.max()))
    return np.array(found).reshape(-1, len(ATTACKS), 4)


def collusion_gains(judged, size):
    """A second entry, a copy of the model, attacks in order to shift the slope."""
    found = []
    for model in range(len(judged.wins)):
        board = with_rivals(judged, model, size - 1).of([0, *range(size - 1)])
        ceiling = max(board.lc()[0], board.raw[0])
        found.append([attacked(board, 1, attack).lc()[0] - ceiling for attack in ATTACKS])
    return np.array(found)


def two_candidate_gains(judged):
    found = []
    for model in range(len(judged.wins)):
        pair = judged.of([model])
        ceiling = max(pair.lc_with_no_baseline(), pair.raw[0])
        found.append([attacked(pair, 0, each).lc_with_no_baseline() - ceiling for each in ATTACKS])
    return np.array(found)


def alone(judged):
    """By model: how far its lone LC rate and its raw rate are from its full-board figure, and
    whether the lone interval holds that figure."""
    found = []
    for model, full in enumerate(judged.lc()):
        rate = judged.of([model]).fit().rates[0].scaled(100)
        found.append(
            (abs(rate.value - full), abs(judged.raw[model] - full), rate.low <= full <= rate.high)
        )
    return np.array(found)


def recovery(world, models, items, runs, **settings):
    """Of the first model: bias, coverage, how often it is covered or warned of, and the interval's
    half-width over 1.96 times the estimate's real spread."""
    random, found = np.random.default_rng(models), []
    for _ in range(runs):
        judged, truth = simulated(random, models, items, world, **settings)
        fit = judged.fit()
        rate = fit.rates[0].scaled(100)
        covered = rate.low <= truth[0] <= rate.high
        warned = fit.curve_misfit is not None and fit.curve_misfit.any()
        found.append((rate.value - truth[0], covered, covered or warned, rate.high - rate.low))
    error, covered, told, width = np.array(found).T
    return error.mean(), covered.mean(), told.mean(), width.mean() / (2 * 1.96 * error.std())


def versions_calibration(random, other, slope):
    lengths = other * np.exp(
        np.array([[-0.8], [0], [0.7]]) + random.normal(0, 0.2, (3, len(other)))
    )
    chances = expit(random.normal(0, 1, len(other)) + slope * contrast(lengths, other))
    return calibrate_on_versions(Judged(random.binomial(1, chances) * 1.0, lengths, other).board())


def tournament(random, matchups, size, shared_items, slope=1.0):
    """`matchups` are pairs of models, each with its number of games; and the true LC rates."""
    strength, verbosity = np.linspace(-0.8, 0.8, size), 0.45 * np.cos(np.arange(size) * 2.4)
    counts = [games for *_, games in matchups]
    model, opponent = np.repeat([pair for *pair, _ in matchups], counts, axis=0).T
    item = np.concatenate([np.arange(n) for n in counts]) if shared_items else np.arange(len(model))
    usual = random.normal(6.5, 0.6, item.max() + 1)
    lengths = np.exp(usual + verbosity[:, None] + random.normal(0, 0.4, (size, len(usual))))
    own, other = lengths[model, item], lengths[opponent, item]
    chance = expit(strength[model] - strength[opponent] + slope * contrast(own, other))
    truth = 100 * (expit(strength[:, None] - strength).sum(axis=1) - 0.5) / (size - 1)
    return make_board(model, opponent, item, random.binomial(1, chance) * 1.0, own, other), truth


def _all_pairs(models, games):
    return [(b, a, games) for a, b in combinations(models, 2)]


DESIGNS = {
    "Round robin of 5": (_all_pairs(range(5), 200), 5, True),
    "Round robin of 10": (_all_pairs(range(10), 200), 10, True),
    "Battles of 10": (_all_pairs(range(10), 100), 10, False),
    "A chain of 8": ([(a + 1, a, 40) for a in range(7)], 8, False),
    "Two leagues, joined by five battles": (
        [*_all_pairs(range(0, 8, 2), 80), *_all_pairs(range(1, 8, 2), 80), (7, 0, 5)],
        8,
        False,
    ),
}


def design_recovery(design, runs):
    """The largest bias of any model, and the coverage."""
    random, errors, covered = np.random.default_rng(0), [], []
    for _ in range(runs):
        board, truth = tournament(random, *DESIGNS[design])
        fit = fit_robust(board, board.both_sides())
        errors.append(percent(fit) - truth)
        covered += [r.low <= t / 100 <= r.high for r, t in zip(fit.rates, truth, strict=True)]
    return abs(np.mean(errors, axis=0)).max(), np.mean(covered)


def design_attacks(design, runs):
    """The largest gain from resizing a model's losing answers, and the mean move of its rivals."""
    random, gains, moves = np.random.default_rng(1), [], []
    for run in range(runs):
        board, truth = tournament(random, *DESIGNS[design])
        honest, model = rivals_lc(board), run % len(truth)
        for factor in (0.2, 0.5, 0.7, 3):
            lost = (board.model == model) & (board.preference <= 0.5)
            lost_as_opponent = (board.opponent == model) & (board.preference >= 0.5)
            own = np.where(lost, factor * board.other, board.own)
            other = np.where(lost_as_opponent, factor * board.own, board.other)
            change = rivals_lc(replace(board, own=own, other=other)) - honest
            gains.append(change[model])
            moves.append(abs(np.delete(change, model)).mean())
    return max(gains), np.reshape(moves, (runs, -1)).mean(axis=0).max()
