"""The default method, for any shape of board."""

from judge_harness_audits.length import robust
from judge_harness_audits.length.board import Board
from judge_harness_audits.length.bradley_terry import fit_bradley_terry
from judge_harness_audits.length.calibration import Calibration, calibrate
from judge_harness_audits.length.curve import check_curve
from judge_harness_audits.length.fit import Fit
from judge_harness_audits.length.scores import calibrate_scores, fit_scores


def calibration_of(board: Board) -> Calibration | None:
    """None for a tournament, which has none to save, and where no slope can be had."""
    if board.is_tournament or not board.measured.any():
        return None
    return calibrate_scores(board) if board.scale else calibrate(board)


def fit_robust(board: Board, sides: Board, calibration: Calibration | None = None) -> Fit | None:
    """`sides` has a row for each side that is ranked. None where length cannot be controlled."""
    if board.is_tournament:
        return check_curve(fit_bradley_terry(board, sides), board, sides)
    if not (board.measured.any() and (calibration := calibration or calibration_of(board))):
        return None
    if board.scale:
        return fit_scores(board, calibration)
    return check_curve(robust.score(board, calibration), board, sides)
