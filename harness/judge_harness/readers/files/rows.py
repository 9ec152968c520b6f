"""A block of rows under normalised column names, whatever kind of file it came from."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Any

from judge_harness.errors import InputError, listed, shown
from judge_harness_prompts.variables import field_name

Record = dict[str, Any]
MOST_COLUMNS = 2000

# Other tools' words for our columns. The first one present is taken.
ALIASES = {
    "item": ("question_id", "item_id", "uid", "pair_id", "prompt_id", "qid", "id"),
    "question": ("instruction", "prompt", "query", "turns", "input"),
    "task": ("category", "dataset", "subset"),
    "model": ("generator", "model_id", "model_name", "candidate"),
    "answer": ("output", "response", "completion"),
    "reference": ("reference_answer", "ground_truth", "expected_answer", "expected"),
    "judge": ("annotator", "judge_model"),
    "context": ("contexts", "retrieved_contexts", "retrieval_context", "documents", "passages"),
    "system": ("system_prompt", "system_message"),
}
_SIGNS_OF_DATA = {"item", "question", "answer", "answers", "verdict", "winner", "preference"}


@lru_cache(maxsize=4 * MOST_COLUMNS)
def normalised(heading: str) -> str:
    return field_name(heading)


class NotDataError(InputError):
    """Nothing in the file's columns suggests questions, answers or verdicts."""

    headings: Sequence[str] = ()


def _at(value: Any, path: Sequence[str]) -> Any:
    for step in path:
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, Mapping) else None
    return value


@dataclass(frozen=True)
class Naming:
    """How a file's headings become our column names, and which sets of them make sense."""

    own: Mapping[str, str]  # Our name for a column, and the user's heading for it.
    accepts: Callable[[Collection[str]], bool]
    expected: str

    def with_paths(self, record: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """A heading such as `output.text` or `choices.0.text` takes the place of its first key."""
        paths = {
            each: re.findall(r"[^.\[\]]+", each)
            for each in self.own.values()
            if "." in each.strip(".") and each not in record
        }
        found = {path: _at(record, steps) for path, steps in paths.items() if steps[0] in record}
        opened = {paths[path][0] for path in found}
        return {key: value for key, value in record.items() if key not in opened} | found

    def fits(self, record: Mapping[Any, Any]) -> bool:
        return self.accepts(self.columns(list(map(str, self.with_paths(record)))))

    def columns(self, headings: Sequence[str]) -> list[str]:
        ours = {normalised(theirs): normalised(name) for name, theirs in self.own.items()}
        names = [normalised(heading) for heading in headings]
        taken = {ours[name] for name in names if name in ours}
        # A column that is displaced by the user's choice is set aside, not read as an answer.
        names = [ours.get(name, "" if name in taken else name) for name in names]
        for name, aliases in ALIASES.items():
            if name not in names and (alias := next((a for a in aliases if a in names), None)):
                names[names.index(alias)] = name
        return names

    def unknown(self, place: str, headings: Sequence[str]) -> InputError:
        if list(headings[:2]) == ["kind", "format"]:
            return InputError(
                f"{place}: this is a recording: give its items and judge, with --replay"
            )
        found = listed(filter(None, headings), 12) or "none"
        is_data = _SIGNS_OF_DATA.intersection(self.columns(headings))
        error = NotDataError(
            f"{place}: no known layout has these columns ({found}). Expected {self.expected}. "
            "Name your own, as in `--column question=Text`"
        )
        error.headings = [normalised(each) for each in headings if each]
        return InputError(str(error)) if is_data else error


@dataclass(frozen=True)
class Rows:
    source: str
    unit: str  # "line", "row" or "record".
    numbers: Sequence[int]
    columns: Mapping[str, Sequence[Any]]
    headings: Mapping[str, str]  # Each column as the user spelt it.
    typed: bool  # Whether it can tell an empty text from no value, as JSON can and CSV cannot.
    separator: str = ""  # Of delimited text.

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, index: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[index]}"

    def error(self, index: int, cause: object) -> InputError:
        return InputError(f"{self.place(index)}: {cause}")

    def convert[Value](self, column: str, read: Callable[[Any], Value]) -> list[Value]:
        """A column's values; one that is absent reads as all None."""
        if column not in self.columns:
            return [read(None)] * len(self)
        found: list[Value] = []
        try:
            found.extend(map(read, self.columns[column]))
        except (ValueError, TypeError) as error:
            bad = self.columns[column][len(found)]
            cause = (
                error if isinstance(error, ValueError) else f"{shown(bad)} is not a single value"
            )
            raise self.error(len(found), f"{column}: {cause}") from None
        return found

    def where(self, kept: Sequence[bool]) -> Rows:
        if all(kept):
            return self
        columns = {name: list(compress(each, kept)) for name, each in self.columns.items()}
        return replace(self, numbers=list(compress(self.numbers, kept)), columns=columns)

    def only(self, *names: str) -> Rows:
        return replace(self, columns={n: self.columns[n] for n in names if n in self.columns})

    def adapt[Extra, Value](
        self, adapter: Callable[[Record, Extra], Value], extra: Extra, layout: str
    ) -> Iterator[tuple[int, Value]]:
        """Each row's index, and what the adapter makes of it. Faults get the row's place."""
        for index, values in enumerate(zip(*self.columns.values(), strict=True)):
            try:
                yield index, adapter(dict(zip(self.columns, values, strict=True)), extra)
            except ValueError as error:
                raise self.error(index, error) from None
            except (KeyError, IndexError, TypeError, AttributeError) as error:
                cause = (
                    f"it has no {error}"
                    if isinstance(error, KeyError)
                    else "a field has the wrong shape"
                )
                raise self.error(index, f"not a whole record of {layout}: {cause}") from None


def as_columns(records: Iterable[Record]) -> dict[str, Sequence[Any]]:
    rows = list(records)
    return {name: [row.get(name) for row in rows] for name in set().union(*rows)}


def check_columns(place: str, names: Sequence[str]) -> None:
    if len(names) > MOST_COLUMNS:
        raise InputError(f"{place}: over the limit of {MOST_COLUMNS:,} columns")
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise InputError(f"{place}: the column {shown(name)} appears twice")
        seen.add(name)
