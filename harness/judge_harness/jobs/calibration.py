"""A leaderboard's slopes as a file, so that published scores can stay still."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from judge_harness.declaring import describe
from judge_harness.errors import InputError, OutputError
from judge_harness.readers.files.json_text import read_json
from judge_harness.storage import check_format, check_writable, write_whole
from judge_harness_audits.length.calibration import Calibration, Slope

CALIBRATION_FORMAT = 2
_WILDEST = 100  # No fit gives a slope or a variance near this.


@dataclass(frozen=True)
class SavedCalibration:
    judge: str
    baseline: str | None  # None when only the slope is fixed, which suits any baseline.
    measures: tuple[str, ...]
    fit: Calibration
    migrated: bool = False
    scale: tuple[float, float] | None = None  # Of scores.

    def save(self, path: Path) -> None:
        try:
            check_calibration_target(path)
        except InputError as error:  # The file has appeared since the run started.
            raise OutputError(str(error)) from None
        content = {"format": CALIBRATION_FORMAT, "kind": "calibration", **asdict(self)}
        write_whole(path, json.dumps(content).encode() + b"\n")


def check_calibration_target(path: Path) -> None:
    """Raise InputError unless `path` can be written, and is absent, empty or a calibration."""
    check_writable(path)
    if not path.exists() or path.stat().st_size == 0:
        return
    with suppress(InputError):
        if read_json(path).get("kind") == "calibration":
            return
    raise InputError(
        f"--save-calibration would overwrite {path}, which is no calibration: choose another file"
    )


def read_calibration(path: Path) -> SavedCalibration:
    content = read_json(path)
    if content.get("kind") != "calibration":
        raise InputError(f"{path}: not a calibration: make one with --save-calibration")
    if content.get("format") == 1:
        content = _from_format_1(content, path)
    check_format(content.get("format"), CALIBRATION_FORMAT, path)
    try:
        saved = TypeAdapter(SavedCalibration).validate_python(content)
    except ValidationError as error:
        raise InputError(f"{path}: the calibration is damaged: {describe(error)}") from None
    slopes = [saved.fit.slope, *saved.fit.members.values()]
    fit = saved.fit
    plausible = not saved.scale or (
        0 < fit.softness < _WILDEST and all(0 <= n < 1e12 for n in fit.usual_lengths.values())
    )
    if not (
        plausible
        and saved.measures
        and all(_is_sound(each, len(saved.measures)) for each in slopes)
    ):
        raise InputError(f"{path}: the calibration is damaged: its figures do not fit together")
    return saved


def _from_format_1(content: dict[str, Any], path: Path) -> dict[str, Any]:
    """Its one slope serves every model. The item difficulties beside it are of no more use."""
    try:
        old = content["fit"]["slopes"]
        covariance = np.diag(np.array(old["variance"], dtype=float)).tolist()
        slope = {"scored": old["shrunk"], "free": old["free"], "covariance": covariance}
    except KeyError, TypeError, ValueError:
        raise InputError(f"{path}: the calibration is damaged: it has no slope") from None
    return content | {"format": CALIBRATION_FORMAT, "fit": {"slope": slope}, "migrated": True}


def _is_sound(slope: Slope, measures: int) -> bool:
    rows = [slope.scored, slope.free, *slope.covariance]
    if len(slope.covariance) != measures or any(len(row) != measures for row in rows):
        return False
    return bool((abs(np.array(rows)) < _WILDEST).all() and (np.diag(slope.covariance) >= 0).all())
