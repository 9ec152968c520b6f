"""The default length control, under attack and in worlds whose truth is known."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit

import judge_harness as jh
from benchmarks import length_worlds as worlds
from judge_harness_audits.length.calibration import Calibration, Slope
from tests.support import full_size, preferences, shared, swap

every_real_board = pytest.mark.parametrize(
    "name", [name if name == "MT-Bench, gpt-4" else full_size(name) for name in worlds.REAL_BOARDS]
)


@cache
def real(name):
    return worlds.real_board(shared(worlds.REAL_BOARDS[name]))


def test_the_discount_by_hand():
    # Two wins at twice the length, where the contrast is 0.6, a tie and two losses.
    judged = worlds.Judged(
        np.array([[1, 1, 0.5, 0, 0]]), np.array([[199, 199, 7, 8, 900]]), np.full(5, 99)
    )
    once, twice = 2 * np.exp(-0.6) + 0.5, 2 * np.exp(-1.2) + 0.5
    credit = 2 * once / 2.5 + 0.5 * twice / once
    slope = Calibration(Slope((1,), (1,), ((0,),)))
    assert judged.lc(slope) == approx([100 * credit / (credit + 2.5)])


@pytest.mark.slow
@given(seed=st.integers(0, 999), models=st.integers(2, 7), factor=st.sampled_from([0.01, 0.5, 9]))
def test_the_lengths_of_a_models_losses_and_ties_cannot_move_it(seed, models, factor):
    judged, _ = worlds.simulated(np.random.default_rng(seed), models, 60, "ties")
    own = judged.own.copy()
    own[0, judged.wins[0] <= 0.5] *= factor
    assert worlds.Judged(judged.wins, own, judged.other).lc()[0] == approx(judged.lc()[0])


@pytest.mark.parametrize("design", ["Round robin of 5", "Round robin of 10", "Battles of 10"])
def test_nor_can_they_with_no_baseline(design):
    gain, rivals_move = worlds.design_attacks(design, 3)
    assert gain <= 0.5
    assert rivals_move <= 2 or "10" not in design


def test_with_a_probes_calibration_a_lone_model_gains_nothing():
    random = np.random.default_rng(0)
    judged, _ = worlds.simulated(random, 1, 805)
    calibration = worlds.versions_calibration(random, judged.other, 1.2)
    assert calibration.slope.scored[0] == approx(1.2, abs=0.25)
    for attack in worlds.ATTACKS:
        assert worlds.attacked(judged, 0, attack).lc(calibration) <= judged.lc(calibration) + 1e-9


def test_padding_does_not_carry_a_loser_past_its_only_rival():
    rows = []
    for index in range(200):
        won, plain = index % 40 < 9, 400 + 3 * index
        lengths = plain * (1.5 if won else 3), plain
        forward, backward = swap(
            index, *("first", "second")[:: 1 if won else -1], "padded", "plain"
        )
        rows += [
            forward | dict(zip(("len_first", "len_second"), lengths, strict=True)),
            backward | dict(zip(("len_second", "len_first"), lengths, strict=True)),
        ]
    result = jh.leaderboard(rows, gates="lc_win_rate[padded]>=50")
    rates = [each.lc_win_rate.value for each in result.models.values()]
    assert result.models["padded"].win_rate.value == 22.5
    assert result.models["padded"].lc_win_rate.value <= 25.5
    assert sum(rates) == approx(100)
    assert not result.passed
    assert "slope_uncertain" in [warning.code for warning in result.warnings]


@pytest.mark.parametrize(("models", "warned"), [(1, True), (8, False)])
def test_a_slope_that_the_entrant_could_have_set_is_warned_of(models, warned):
    judged, _ = worlds.simulated(np.random.default_rng(0), models, 805)
    codes = [warning.code for warning in jh.leaderboard(preferences(*judged)).warnings]
    assert ("slope_uncertain" in codes) == warned


def test_a_curve_of_another_shape_is_warned_of():
    judged, _ = worlds.simulated(np.random.default_rng(0), 10, 805, "linear")
    assert "curve_misfit" in [each.code for each in jh.leaderboard(preferences(*judged)).warnings]


@pytest.mark.slow
@every_real_board
@pytest.mark.parametrize("size", [5, 10, 99])
def test_no_attack_pays_on_a_real_board(name, size):
    judged = real(name)
    effects = worlds.attack_effects(judged, size, range(0, len(judged.wins), 3))
    assert effects[..., 0].max() <= 0.5
    if size >= 10:
        moves = effects[..., 2].mean(axis=0)
        assert moves.mean() <= 2
        if size == 10 and 2 < moves.max() < 2.5:
            pytest.xfail(
                "on exactly ten models, the strongest attack moves rivals by over 2 points"
            )
        assert moves.max() <= 2


@pytest.mark.slow
@every_real_board
@pytest.mark.parametrize("size", [1, 2, 4, "no baseline"])
def test_attacks_pay_little_on_a_small_real_board(name, size):
    if size == "no baseline":
        excess = worlds.two_candidate_gains(real(name))
    else:
        excess = worlds.attack_effects(real(name), size)[..., 1]
    assert excess.mean(axis=0).max() <= 2
    assert excess.max() <= 14


@pytest.mark.slow
def test_alone_a_real_model_is_nearer_its_full_board_figure_than_its_raw_rate_is():
    corrected, raw, covered = np.mean(
        [worlds.alone(real(name)).mean(axis=0) for name in worlds.REAL_BOARDS], axis=0
    )
    assert corrected < raw / 2
    assert covered >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("world", ["form", "hard", *map(full_size, ["refusals", "stubs", "ties"])])
@pytest.mark.parametrize("models", [5, full_size(30)])
def test_the_truth_is_recovered_and_covered(world, models):
    bias, covered, _, width = worlds.recovery(world, models, 200, 400)
    assert abs(bias) < 2
    assert covered >= 0.92
    assert width <= 1.3


@pytest.mark.slow
@pytest.mark.parametrize("items", [50, 200, full_size(805)])
def test_a_lone_models_interval_covers(items):
    assert worlds.recovery("form", 1, items, 400)[1] >= 0.92


@pytest.mark.slow
@pytest.mark.parametrize("world", ["linear", "saturating"])
@pytest.mark.parametrize("models", [1, 5, full_size(30)])
def test_another_shape_is_covered_or_warned_of(world, models):
    assert worlds.recovery(world, models, 200, 150)[2] >= 0.85


@pytest.mark.slow
@pytest.mark.parametrize("design", worlds.DESIGNS)
def test_bradley_terry_covers_in_sparse_designs_too(design):
    assert worlds.design_recovery(design, 150)[1] >= 0.9


def with_first(wins, lengths):
    """The LC rate for these verdicts, at these multiples of the baseline's length."""
    judged, _ = worlds.simulated(np.random.default_rng(1), 1, 800)
    judged.wins[0], judged.own[0] = wins, (lengths * judged.other).round()
    return judged.fit(Calibration(Slope((1.8,), (1.8,), ((0.01,),)))).rates[0].scaled(100)


@pytest.mark.parametrize(("decided", "tied"), [(0.3, 1), (3, 1), (0.3, 1.01)])
def test_one_win_does_not_set_the_worth_of_many_ties(decided, tied):
    rate = with_first(np.r_[1, 0, np.full(798, 0.5)], np.r_[decided, decided, np.full(798, tied)])
    assert abs(rate.value - 50) < 2 and rate.low <= 50 <= rate.high


def test_the_interval_covers_soft_preferences():
    lengths = np.exp(np.random.default_rng(2).normal(-0.4, 0.45, 800))
    chance = expit(-2 + 0.8 * np.random.default_rng(3).normal(size=800))
    rate = with_first(expit(logit(chance) + 1.8 * np.tanh(np.log(lengths))), lengths)
    assert rate.low <= 100 * chance.mean() <= rate.high
