"""A command's output files: checked before any call, and never a reason to lose the result."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge_harness.errors import InputError, OutputError, StorageError
from judge_harness.options import InputOptions
from judge_harness.reports import run_folder
from judge_harness.results import Result
from judge_harness.run_directory import check_run_directory
from judge_harness_prompts.template import BUILT_IN


class Outputs:
    """Checks the output paths of `options` when it is made, and collects failures to write them.

    Args:
        options: The command's options.
        inputs: Its data arguments: paths, lists of paths, or records.
    """

    def __init__(self, options: InputOptions, inputs: Sequence[Any]) -> None:
        self._errors: list[str] = []
        self._directory: Path | None = None
        paths = {
            name: _list_paths(getattr(options, name))
            for name, declaration in options.declarations().items()
            if (declaration.is_path or name == "config") and name != "out"
        }
        for path in paths.get("save_calibration", ()):
            if path.resolve() in map(Path.resolve, paths["record"]):
                raise InputError(f"--record and --save-calibration both name {path}: change one")
        if options.out is not None and not getattr(options, "dry_run", False):
            self._directory = Path(options.out)
            paths.pop("cache", None)  # Its files have names of their own.
            if getattr(options, "prompt", None) in BUILT_IN:
                del paths["prompt"]
            protected_paths = [path for group in paths.values() for path in group]
            protected_paths += [path for data in inputs for path in _list_paths(data)]
            check_run_directory(self._directory, protected_paths)

    @contextmanager
    def defer_errors(self) -> Iterator[None]:
        """Keep an OutputError for `save` to raise, so that the other outputs are still written."""
        try:
            yield
        except OutputError as error:
            self._errors.append(str(error))

    def report_errors[Data: Result](self, result: Data) -> Data:
        """Return `result` with each failure to write so far among its problems."""
        problems = [f"An output was not saved: {error}." for error in self._errors]
        return replace(result, problems=tuple(dict.fromkeys([*result.problems, *problems])))

    def save[Data: Result](self, result: Data) -> Data:
        """Write the run directory, if there is one, and return `result` with its location.

        Raises:
            StorageError: An output could not be written. Its `result` is the whole result.
        """
        if self._directory is not None:
            with self.defer_errors():
                location = run_folder.save(result, self._directory)
                notes = [location.note] if location.note else []
                if location.note and result.without_texts:
                    notes.append("--no-texts does not remove the texts of the earlier run.")
                result = replace(
                    result, notes=(*result.notes, *notes), output_directory=location.directory
                )
        if self._errors:
            error = StorageError("; ".join(self._errors))
            error.result = self.report_errors(result)
            raise error
        return result


def _list_paths(value: Any) -> list[Path]:
    values = value if isinstance(value, list | tuple | set) else [value]
    return [Path(path) for path in values if isinstance(path, str | os.PathLike)]
