"""Files that a leaderboard is set against: a ranking, and AlpacaEval's reference."""

from collections.abc import Callable, Collection, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from judge_harness.errors import InputError, shown
from judge_harness.readers.files import cells, tables
from judge_harness.readers.files.rows import Naming
from judge_harness_audits.length.board import Board
from judge_harness_audits.length.paper import Reference

ALPACAEVAL_BASELINE, ALPACAEVAL_JUDGE = "gpt4_1106_preview", "weighted_alpaca_eval_gpt4_turbo"
_SCORES = ("score", "elo", "rating", "arena_elo", "arena_score", "rank")
_GAMED = ("preference", "index", "std_delta_len", "instruction_difficulty")


def read_ranking(path: Path, columns: Mapping[str, str]) -> dict[str, float]:
    """Each model's score, higher being better. Models with no score are left out."""

    def accepts(names: Collection[str]) -> bool:
        return "model" in names and any(score in names for score in _SCORES)

    own = {name: heading for name, heading in columns.items() if name in _SCORES}
    scores: dict[str, float] = {}
    for rows in tables.read_file(path, Naming(own, accepts, "model, and score or rank"), []):
        column = next(name for name in (*own, *_SCORES) if name in rows.columns)
        values = np.array(rows.convert(column, cells.number)) * (-1 if column == "rank" else 1)
        for index, name in enumerate(rows.convert("model", cells.name)):
            if (
                not np.isnan(values[index])
                and scores.setdefault(name, values[index]) != values[index]
            ):
                raise rows.error(index, f"{shown(name)} is listed twice, with another {column}")
    return scores


def read_reference(path: Path) -> Callable[[Board], Reference]:
    """Reads df_gamed.csv now. The result ties it to a board, if that is AlpacaEval's."""
    naming = Naming(
        {}, lambda names: set(_GAMED) <= set(names), f"df_gamed.csv's {', '.join(_GAMED)}"
    )
    blocks: list[Any] = [
        np.array([rows.convert(column, cells.number) for column in _GAMED])
        for rows in tables.read_file(path, naming, [])
    ]
    # One line an instruction, in AlpacaEval's order: hashes of its text and the baseline's length.
    listing = (files("judge_harness") / "data" / "alpacaeval_fingerprints.txt").read_text()
    prints = [line.split() for line in listing.splitlines() if not line.startswith("#")]
    content = np.hstack(blocks or [np.empty((len(_GAMED), 0))])
    preference, index, gap, difficulty = content
    if np.isnan(content).any() or set(index) != set(range(len(prints))):
        raise InputError(f"{path}: expected a full row for each index from 0 to {len(prints) - 1}")
    by_index = np.empty(len(prints))
    by_index[index.astype(int)] = difficulty
    positions = {key: at for at, (text, _) in enumerate(prints) for key in (text, str(at))}

    def for_board(board: Board) -> Reference:
        of_items = np.zeros(len(board.items))
        for item, length in sorted(
            set(zip(board.item.tolist(), board.other[0].tolist(), strict=True))
        ):
            at = positions.get(board.items[item])
            if at is None or prints[at][1] != cells.id_from(f"{at} {length:.0f}")[:4]:
                what = (
                    "one of its instructions" if at is None else "paired with its baseline's answer"
                )
                raise InputError(
                    f"`--method alpacaeval` is valid only on AlpacaEval 2.0, and item "
                    f"{shown(board.items[item])} is not {what}. Use `--method robust`"
                )
            of_items[item] = by_index[at]
        return Reference(preference, gap, difficulty, of_items)

    return for_board
