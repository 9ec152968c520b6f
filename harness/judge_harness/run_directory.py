"""Replaces the run in a directory without destroying anything that the user cannot get back.

The marker file lists the files that a run wrote, with their checksums. A file that is not listed,
or that has changed since, is the user's.
"""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from judge_harness.errors import InputError
from judge_harness.storage import (
    LABELS,
    RUN_MARK,
    TEXTS,
    Content,
    StagedFiles,
    check_writable,
    compute_checksum,
    held,
    translate_write_errors,
)

MARKER_FORMAT = 2  # Format 1 is a list of the tables' names, one on each line.
VERDICTS = "verdicts.jsonl"
TABLES = "tables"
_FILE_NAMES = (
    "result.json",
    "report.html",
    VERDICTS,
    "summary.md",
    "junit.xml",
    "debiased.jsonl",
    TEXTS,
    LABELS,
)


@dataclass(frozen=True)
class RunExtent:
    """What decides whether one run may replace another."""

    usable_call_count: int
    has_uncached_replies: bool  # Then the run's files may be their only copy.


@dataclass(frozen=True)
class _Marker:
    extent: RunExtent
    checksums: Mapping[str, str]  # By relative path. Empty where the checksum is unknown.


@dataclass(frozen=True)
class SaveLocation:
    directory: Path  # Where the run was written.
    note: str | None = None  # Why an earlier run was kept, and where.


def check_run_directory(directory: Path, protected_paths: Sequence[Path] = ()) -> None:
    """Raise InputError if a run in `directory` would take the path of a file that is not a run's.

    Args:
        directory: The value of `--out`.
        protected_paths: The command's inputs and its other outputs.
    """
    check_writable(directory / "result.json")
    resolved_directory = directory.resolve()
    run_paths = {resolved_directory, *(resolved_directory / name for name in _FILE_NAMES)}
    run_paths |= {resolved_directory / RUN_MARK, resolved_directory / TABLES}
    for path in protected_paths:
        resolved_path = path.expanduser().resolve()
        if resolved_path in run_paths or resolved_path.parent == resolved_directory / TABLES:
            raise InputError(f"--out {directory} would overwrite {path}: choose another folder")
    check_writable(directory / TABLES / "table.csv")
    with held(directory, wait=True):  # Another command's files have no marker until it has saved.
        _check_for_other_files(directory)


def _check_for_other_files(directory: Path) -> None:
    marker = _read_marker(directory)
    for name in _FILE_NAMES:
        if os.path.lexists(directory / name) and not (marker and name in marker.checksums):
            state = (
                "holds a run, which did not write its"
                if marker
                else "is not a run folder, and holds a"
            )
            raise InputError(f"--out {directory} {state} {name}: move it, or choose another folder")
    if marker is None and any((directory / TABLES).glob("[!.]*")):
        raise InputError(
            f"--out {directory} is not a run folder, and holds {TABLES}: choose another folder"
        )


def write_run(
    directory: Path, files: Iterable[tuple[str, Content]], extent: RunExtent, is_complete: bool
) -> SaveLocation:
    """Write `files`, which are keyed by relative path, as the run in `directory`.

    An incomplete run with fewer usable calls than the earlier one goes to a subdirectory. Any
    other run replaces the earlier one, which moves to a subdirectory if it could not be recreated.
    """
    with held(directory, wait=True), translate_write_errors(directory):
        earlier = _read_marker(directory)
        earlier_count = earlier.extent.usable_call_count if earlier else 0
        if is_complete or extent.usable_call_count >= earlier_count:
            return SaveLocation(directory, _replace_run(directory, earlier, files, extent))
        subdirectory = _find_unused_path(directory, "incomplete")
        _replace_run(subdirectory, None, files, extent)
        note = (
            f"{directory} keeps its earlier run, which has more usable calls ({earlier_count:,}). "
            f"This run is in {subdirectory}."
        )
        return SaveLocation(subdirectory, note)


def _replace_run(
    directory: Path,
    earlier: _Marker | None,
    files: Iterable[tuple[str, Content]],
    extent: RunExtent,
) -> str | None:
    """Write the new run, and return a note if earlier files were moved to a subdirectory."""
    with StagedFiles() as staged:
        checksums = {name: staged.stage(directory / name, content) for name, content in files}
        marker = {"format": MARKER_FORMAT, **asdict(extent), "checksums": checksums}
        staged.stage(directory / RUN_MARK, json.dumps(marker, indent=1).encode() + b"\n")
        names = {*checksums, *(earlier.checksums if earlier else ())}
        existing_names = sorted(name for name in names if os.path.lexists(directory / name))
        reason = _get_reason_to_keep(directory, existing_names, earlier, _Marker(extent, checksums))
        if reason is None:
            staged.commit()
            for name in set(existing_names).difference(checksums):
                (directory / name).unlink()
            return None
        archive = _find_unused_path(directory, "replaced")
        for name in [*existing_names, RUN_MARK] if earlier else existing_names:
            (archive / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).rename(archive / name)
        staged.commit()
    return f"The earlier files in {directory} were moved to {archive}, because {reason}."


def _get_reason_to_keep(
    directory: Path, existing_names: Sequence[str], earlier: _Marker | None, new: _Marker
) -> str | None:
    """Return why the files at `existing_names` must not be deleted, or None if they may be."""
    if not existing_names:
        return None
    if earlier is None:
        return "no run wrote them"
    if earlier.extent.usable_call_count > new.extent.usable_call_count:
        return f"that run has more usable calls ({earlier.extent.usable_call_count:,})"
    has_same_verdicts = earlier.checksums.get(VERDICTS) == new.checksums.get(VERDICTS)
    if earlier.extent.has_uncached_replies and not has_same_verdicts:
        return "that run's replies are not cached"
    for name in existing_names:
        if compute_checksum(directory / name) != earlier.checksums.get(name, ""):
            return f"{name} may hold your changes"
    return None


def _find_unused_path(directory: Path, prefix: str) -> Path:
    number = 1
    while os.path.lexists(directory / f"{prefix}-{number}"):
        number += 1
    return directory / f"{prefix}-{number}"


def _read_marker(directory: Path) -> _Marker | None:
    """Return the marker of the run in `directory`, or None if it holds no run."""
    try:
        text = (directory / RUN_MARK).read_text()
    except OSError, ValueError:
        return None
    try:
        fields = json.loads(text)
        extent = RunExtent(int(fields["usable_call_count"]), bool(fields["has_uncached_replies"]))
        checksums = {
            name: value for name, value in fields["checksums"].items() if _is_run_file(name)
        }
    except AttributeError, KeyError, TypeError, ValueError:
        return _migrate_marker(directory, text.split())
    return _Marker(extent, checksums)


def _migrate_marker(directory: Path, table_names: Sequence[str]) -> _Marker:
    """Return the marker of a format-1 or damaged run, whose files have no known checksums."""
    try:
        usable_call_count = int(json.loads((directory / "result.json").read_bytes())["calls"]["ok"])
    except KeyError, OSError, TypeError, ValueError:
        usable_call_count = 0
    names = [*_FILE_NAMES, *(f"{TABLES}/{name}" for name in table_names)]
    return _Marker(
        RunExtent(usable_call_count, False), dict.fromkeys(filter(_is_run_file, names), "")
    )


def _is_run_file(name: str) -> bool:
    """Return whether a run could have written `name`. A marker must not reach other paths."""
    is_table = name == f"{TABLES}/{Path(name).name}" and name.endswith(".csv")
    return is_table or name in _FILE_NAMES
