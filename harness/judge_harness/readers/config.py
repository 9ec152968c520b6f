"""Options from a TOML file. Those given directly take precedence."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from judge_harness.errors import InputError, shown, suggestion
from judge_harness.options import COMMANDS, SPELLINGS, Judge, LabelOptions, RunOptions
from judge_harness.readers.files.rows import normalised
from judge_harness.readers.files.text import read_toml
from judge_harness_prompts.template import BUILT_IN

_DECLARED = {
    name: declared for kind in COMMANDS.values() for name, declared in kind.declarations().items()
}
_KEYS = {name for name, declared in _DECLARED.items() if declared.form != "python"} - {"config"}
_JUDGE_KEYS = Judge.declarations().keys() - {"function", "compare", "score", "parse"}


def with_config[Options: RunOptions | LabelOptions](options: Options) -> Options:
    if options.config is None:
        return options
    file = _ConfigFile(Path(options.config))
    kind = type(options)
    values = file.table(file.content, _KEYS | COMMANDS.keys())
    sections = {
        command: file.table(values.pop(command), model.declarations().keys() & _KEYS)
        for command, model in COMMANDS.items()
        if command in values
    }
    own = next((section for command, section in sections.items() if COMMANDS[command] is kind), {})
    # One file serves every command, so another command's options are no error.
    values = {name: value for name, value in values.items() if name in kind.declarations()} | own
    for name in ("judge", "generator"):
        if name in values:
            values[name] = file.judges(values[name])
    file.build(kind, values)

    given = options.values()
    described = values.get("judge", [])
    named = {
        judge.name or judge.spec: judge
        for judge in (described if isinstance(described, list) else [described])
        if isinstance(judge, Judge)
    }
    if isinstance(options, RunOptions) and options.judge:
        given["judge"] = [named.get(j, j) if isinstance(j, str) else j for j in options.judge]
    if "base_url" in given and "base_url" in values:
        # The file's key and headers were meant for the file's server.
        values = {
            name: value for name, value in values.items() if name not in ("api_key_env", "headers")
        }
    return kind(**(values | given))


class _ConfigFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.content, self._text = read_toml(path)

    def _error(self, key: str, cause: str) -> InputError:
        spelt = re.escape(key).replace("_", "[-_ ]")
        found = re.search(rf"(?im)^[ \t\[]*[\"']?{spelt}s?\b", self._text)
        line = f", line {self._text.count(chr(10), 0, found.start()) + 1}" if found else ""
        return InputError(f"{self._path}{line}: {cause}")

    def table(self, table: Any, known: set[str]) -> dict[str, Any]:
        if not isinstance(table, Mapping):
            raise InputError(f"{self._path}: expected a table, found a single value")
        values = {}
        for key, value in table.items():
            name = SPELLINGS.get(normalised(key), normalised(key))
            if name not in known:
                raise self._error(
                    key, f"unknown key {shown(key)}. {suggestion(name, sorted(known))}"
                )
            if name in values:
                raise self._error(key, f"the key {shown(key)} is given twice")
            is_path = name in _DECLARED and _DECLARED[name].is_path
            values[name] = self._located(value) if is_path else value
        return values

    def _located(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._located, value))
        is_a_file = isinstance(value, str) and value not in BUILT_IN
        return self._path.parent / os.path.expanduser(value) if is_a_file else value

    def judges(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.judges(each) for each in value]
        if isinstance(value, Mapping):
            return self.build(Judge, self.table(value, _JUDGE_KEYS))
        return value

    def build(self, kind: Any, values: dict[str, Any]) -> Any:
        try:
            return kind(**values)
        except InputError as error:
            raise self._error(str(error).partition(":")[0], str(error)) from None
