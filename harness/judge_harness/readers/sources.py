"""Finds the files that a run is given, or takes its records or data frame."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from judge_harness.errors import InputError, listed
from judge_harness.storage import RUN_MARK

_DATA_SUFFIXES = {".json", ".jsonl", ".csv", ".tsv", ".xlsx", ".parquet", ".gz", ".eval"}
_SIDE_FILE = re.compile(r"(?:\w+_)?(?:config|settings|metadata|args|params|statistics)\.json")


def paths_or_records(data: Any) -> list[Any]:
    if isinstance(data, str | os.PathLike):
        return [data]
    if hasattr(data, "to_dicts"):  # polars
        return list(data.to_dicts())
    if hasattr(data, "to_pylist"):  # pyarrow
        return list(data.to_pylist())
    if hasattr(data, "reset_index"):  # pandas
        return list(data.reset_index(drop=not any(data.index.names)).to_dict("records"))
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise InputError(
            "the data must be a path, a list of paths, a list of dicts or a data frame"
        )
    return list(data)


def are_paths(data: list[Any]) -> bool:
    return all(isinstance(each, str | os.PathLike) for each in data)


def data_files(paths: list[Any], notes: list[str]) -> list[Path]:
    files = [file for each in paths for file in _files(Path(os.path.expanduser(each)), notes)]
    if paths and not files:
        raise InputError(f"{paths[0]}: the folder holds no data files")
    return list({os.path.realpath(file): file for file in files}.values())


def _files(path: Path, notes: list[str]) -> list[Path]:
    """A run folder among other data is the output of a run on that data, not more of it."""
    if not os.path.isdir(path):
        return [path]
    try:
        found = list(_walk(path))
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    if sides := [file for file in found if _SIDE_FILE.fullmatch(file.name)]:
        notes.append(f"Passed over {listed(map(str, sides), 5)}: name a file to read it.")
        found = [file for file in found if file not in sides]
    outputs = [file for file in found if file.with_name(RUN_MARK).exists()]
    if len(outputs) == len(found):
        return found
    notes += [f"Passed over the run folder {file.parent}: name it to read it." for file in outputs]
    return [file for file in found if file not in outputs]


def _walk(folder: Path) -> Iterator[Path]:
    if (folder / "verdicts.jsonl").exists():
        yield folder / "verdicts.jsonl"
    elif not (folder / RUN_MARK).exists():
        for each in sorted(folder.iterdir()):
            if each.name.startswith((".", "~$")):
                continue
            if each.is_dir():
                yield from () if each.is_symlink() else _walk(each)
            elif each.suffix.lower() in _DATA_SUFFIXES:
                yield each
