"""What a run asks of its input."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Wanted:
    columns: Mapping[str, str] = field(default_factory=dict)
    candidates: Sequence[str] = ()
    baseline: str | None = None
    length: str | None = None  # A column of the user's own lengths.
    # Those that a judge is shown, and that so are no models. Asked for only if there are items.
    fields: Callable[[], Collection[str]] = tuple
    encoding: str | None = None
    choices: Sequence[str] = ()  # The labels in recorded verdicts, where they are unusual.
    scale: tuple[float, float] | None = None  # Of scores, if it was given.
    calls_a_judge: bool = False  # Then answers are there to be judged, whatever scores they bear.
    in_other_files: Collection[str] = ("score", "rank")  # Columns that the input need not have.
