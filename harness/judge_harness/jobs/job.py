"""The steps that every job takes: load and plan, ask, analyse."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, ClassVar

from judge_harness.jobs.calibration import SavedCalibration
from judge_harness.options import RunOptions
from judge_harness.results import Result


class Job[Outcome: Result](ABC):
    """Making one reads and checks all its input. Only `ask` can cost anything."""

    options_class: ClassVar[type[RunOptions]]
    calibration_to_save: SavedCalibration | None = None  # Set by `analyse`, for --save-calibration.

    @abstractmethod
    def __init__(self, data: Any, options: Any, direct: Collection[str]) -> None:
        """`direct` names the options that were given for this run, rather than in a config file."""

    @abstractmethod
    async def ask(self) -> None: ...

    @abstractmethod
    def analyse(self) -> Outcome: ...
