"""Our default method: discount a model by the lengths of its outright wins, and by no others.

    LC odds = raw odds * the mean, over its wins, of exp(-slope * contrast)

The slope comes from its rivals, so what it does to its losing or tied answers cannot move it.
"""

from collections.abc import Sequence

import numpy as np

from judge_harness_audits.length.board import RIDGE_STRENGTH, Board
from judge_harness_audits.length.calibration import STEEPEST_PENALTY, Calibration, Slope
from judge_harness_audits.length.fit import Fit, Rates, head_to_head, summarise_rates
from judge_harness_audits.logistic import Grouped, solve
from judge_harness_audits.table import Floats, ratio

IMAGINED_WIN = 0.5  # Of equal length. It steadies the discount of a model with few wins.

_REST_PER_WIN = 3
_BY_CHANCE = 0.05  # The share of a model's answers that may tie at equal length, and be no copies.


def outright_wins(preference: Floats) -> Floats:
    return np.where(preference > 0.5, preference, 0)


def supported_shares(board: Board) -> tuple[Floats, Floats]:
    """By entrant, how much of its ties and near misses its wins can earn credit for, and
    how much they can cost it.

    A few wins cannot set the worth of any number of ties, and copies of the other answer, which
    tie at its very length, have no length to be discounted by.
    """
    wins = board.total(outright_wins(board.preference))
    rest = board.total(board.preference) - wins
    copies = board.total((board.preference == 0.5) & (board.own[0] == board.other[0]))
    its_own = rest - np.maximum(copies - _BY_CHANCE * board.sizes, 0) / 2
    return ratio(np.minimum(its_own, _REST_PER_WIN * wins), rest, 1), ratio(its_own, rest, 1)


def score(board: Board, calibration: Calibration) -> Fit:
    slopes = [calibration.of(name) for name in board.entrant_names]
    scored = _discounted(board, np.array([slope.scored for slope in slopes]))
    free = np.array([slope.free for slope in slopes])
    unbounded = scored if np.array_equal(free, scored.slopes) else _discounted(board, free)
    if calibration.small_board:
        steeper = np.clip(free, 0, STEEPEST_PENALTY)
        scored = _discounted(board, np.where(scored.per_slope < 0, steeper, scored.slopes))
    return summarise_rates(
        board,
        scored,
        unbounded,
        calibration,
        as_written=_discounted(board, free, reads_all=True),
        fitted=fitted_preferences(board, slopes),
        matrix=head_to_head(scored.rates, np.zeros(len(slopes)), np.zeros(1)),
    )


def fitted_preferences(board: Board, slopes: Sequence[Slope]) -> Floats:
    offset = _length_effect(board, np.array([slope.scored for slope in slopes]))
    design = Grouped(board.sizes, np.ones((1, len(board))))
    return solve(design, board.preference, (RIDGE_STRENGTH,), offset=offset).fitted


def _length_effect(board: Board, slopes: Floats) -> Floats:
    return np.asarray((slopes.T[:, board.entrant] * board.contrast).sum(axis=0))


def _discounted(board: Board, slopes: Floats, reads_all: bool = False) -> Rates:
    """`slopes` has a row for each entrant."""
    entrant, preference = board.entrant, board.preference
    won = preference if reads_all else outright_wins(preference)
    discount = np.exp(-_length_effect(board, slopes))
    wins, plain, once, twice = (
        board.total(each) for each in (won, preference, won * discount, won * discount**2)
    )
    rest, losses = plain - wins, board.sizes - plain
    wins, once, twice = wins + IMAGINED_WIN, once + IMAGINED_WIN, twice + IMAGINED_WIN
    # Ties and near misses lie a step from the wins towards the losses, so their discount is
    # that of the wins, tilted once more. Their own lengths are not read.
    of_wins, of_rest = once / wins, twice / once
    supported = np.where(of_rest > 1, *supported_shares(board))
    rest_worth = 1 + supported * (of_rest - 1)
    credit = (plain - rest) * of_wins + rest * rest_worth
    rates = credit / (credit + losses)

    share, rest = (plain - rest) / wins, supported * rest
    through_once, through_twice = share - rest * of_rest / once, rest / once
    credit_rows = won * (
        (of_wins * (1 - share))[entrant]
        + through_once[entrant] * discount
        + through_twice[entrant] * discount**2
    )
    credit_rows += (preference - won) * rest_worth[entrant]
    rows = (1 - rates)[entrant] * credit_rows - rates[entrant] * (1 - preference)
    rows = (rows - board.mean(rows)[entrant]) / (credit + losses)[entrant]
    lever = won * discount * (through_once[entrant] + 2 * through_twice[entrant] * discount)
    per_slope = np.array([-board.total(lever * each) for each in board.contrast])
    # One more win, or one more loss, at the model's usual length.
    odds = np.exp(-board.mean(_length_effect(board, slopes)))
    return Rates(
        slopes=slopes,
        rates=rates,
        influence=board.by_column(entrant, rows, len(rates)),
        per_slope=(per_slope * (1 - rates) / (credit + losses)).T,
        unseen_worth=(odds * board.sizes / (credit + losses), board.sizes / (credit + losses)),
    )
