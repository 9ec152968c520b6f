"""What an adapter may need to know beyond the record in front of it."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from judge_harness.readers.files import cells
from judge_harness.readers.files.rows import Rows
from judge_harness.readers.names import Memo
from judge_harness.readers.wanted import Wanted


@dataclass
class Context:
    path: Path
    rows: Rows
    wanted: Wanted
    seen: Counter[object] = field(default_factory=Counter)  # Shared by all files of a run.
    notes: list[str] = field(default_factory=list)  # Shared too, as are the next two.
    baselines: set[str] = field(default_factory=set)  # That the judgments name.
    arena_hard: dict[str, list[float]] = field(default_factory=dict)  # Weighted wins and games.
    unordered: bool = False  # The file's battles do not say which answer was shown first.
    criteria: list[str] = field(default_factory=list)  # The columns of a wide file of scores.
    names: Memo = field(default_factory=lambda: Memo(cells.name))

    @property
    def name_from_file(self) -> str:
        """For a file that does not name its model: `NAME.jsonl` or `NAME/model_outputs.json`."""
        stem = self.path.name.removesuffix(".gz").rsplit(".", 1)[0]
        generic = stem.lower() in ("model_outputs", "annotations", "outputs", "answers")
        return self.path.absolute().parent.name if generic else stem

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def occurrence(self, key: object) -> int:
        """0 the first time that a key comes up, then 1, and so on."""
        self.seen[key] += 1
        return self.seen[key] - 1
