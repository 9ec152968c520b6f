"""Reads all that a run is given: files, folders, lists of dicts and data frames."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from judge_harness.errors import InputError, listed, shown, suggestion
from judge_harness.evidence import Evidence
from judge_harness.items import MEASURES, Item
from judge_harness.readers import parts, sources
from judge_harness.readers.enriching import with_items
from judge_harness.readers.files import tables
from judge_harness.readers.files.rows import (
    ALIASES,
    Naming,
    NotDataError,
    Record,
    Rows,
    as_columns,
    normalised,
)
from judge_harness.readers.items import ItemCollector
from judge_harness.readers.layouts import answers, battles, other_tools
from judge_harness.readers.layouts.catalogue import EXPECTED, KNOWN_COLUMNS, Layout, recognise
from judge_harness.readers.layouts.context import Context
from judge_harness.readers.scores import ScoreCollector
from judge_harness.readers.stored_run import StoredRun, read_run, stored_texts
from judge_harness.readers.verdicts import VerdictCollector
from judge_harness.readers.wanted import Wanted


def load(data: Any, wanted: Wanted | None = None) -> Inputs:
    inputs = Inputs(wanted or Wanted())
    inputs.read(sources.paths_or_records(data))
    return inputs


class Inputs:
    """Any mix of items, and recorded verdicts or scores."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._layouts: dict[str, Layout] = {}
        self._seen: Counter[object] = Counter()
        self._widths: set[int] = set()
        self._empty_paths = {normalised(each) for each in wanted.columns.values() if "." in each}
        self._baselines: set[str] = set()
        self._arena_hard: dict[str, list[float]] = {}
        self._battle_files: dict[int, str] = {}
        self._headings: set[str] = set()
        self._several_files = False
        self._items, self._verdicts = ItemCollector(), VerdictCollector(wanted.length)
        self._scores = ScoreCollector(wanted.length)
        self.recorded: Evidence | None = None  # As it was read, with nothing from the items.
        self.question_fields: set[str] = set()
        self.runs: list[StoredRun] = []
        self.notes: list[str] = []

    @property
    def sources(self) -> list[str]:
        return list(self._layouts)

    @property
    def named_baseline(self) -> str | None:
        named = self._baselines | {run.setup.get("baseline") for run in self.runs}
        return next(iter(named)) if len(named) == 1 else None

    @property
    def reads_choices(self) -> bool:
        """Whether some verdicts could be spelt in the user's own labels."""
        adapters = (other_tools.recorded, battles.battles, battles.both_orders)
        spelt = any((each.columns or each.calls) in adapters for each in self._layouts.values())
        return spelt and not self.runs

    @property
    def has_answers(self) -> bool:
        return any(each.part not in (None, answers.question) for each in self._layouts.values())

    @property
    def gold_is_of_several(self) -> bool:
        """Whether gold names the best of more than two answers."""
        stored = any(run.setup.get("gold_is_of_several") for run in self.runs)
        return stored or self._items.gold_is_of_several

    @cached_property
    def described(self) -> list[Item]:
        """Every item, with all its answers, however few."""
        return self._items.described()

    @cached_property
    def verdicts(self) -> Evidence | None:
        if not (self.recorded and self._items):
            return self.recorded
        return with_items(self.recorded, self.described, self._wanted.length)

    def items_to_judge(self, baseline: str | None) -> tuple[list[Item], str | None]:
        """And the baseline, as the files spell it."""
        adapters = {source: each.part for source, each in self._layouts.items() if each.part}
        wide = next((source for source in adapters if adapters[source] is answers.wide), None)
        guessed = None if self._wanted.candidates else wide
        if guessed and set(adapters.values()) - {answers.wide, answers.question}:
            raise InputError(
                f"{guessed}: its other columns may be answers or notes: "
                "name the models with --candidates"
            )
        fewest = 1 if self._wanted.scale else 2
        items, baseline = self._items.to_judge(
            self._wanted.candidates, baseline, fewest, self.notes
        )
        if guessed:
            answers.check_wide(guessed, items)
            models = listed(sorted({name for item in items for name in item.answers}), 20)
            self.notes.append(
                f"These columns were read as models: {models}. --candidates picks among them."
            )
        return items, baseline

    def get_answered_items(self, baseline: str | None) -> tuple[list[Item], str | None]:
        """As `items_to_judge`, less the failed answers, for commands that only draw a sample."""
        items, baseline = self.items_to_judge(baseline)
        if failed_count := sum(len(item.errors or ()) for item in items):
            self.notes.append(f"{failed_count:,} failed answers have no text, and are not drawn.")
        answered_items = []
        for item in items:
            if item.errors:
                texts = {n: turns for n, turns in item.answers.items() if n not in item.errors}
                item = replace(item, answers=texts, errors=None)
            is_comparable = len(item.answers) > 1 and baseline in (None, *item.answers)
            if is_comparable or (self._wanted.scale and item.answers):
                answered_items.append(item)
        if not answered_items:
            raise InputError(f"{self.sources[0]}: every item has a failed answer")
        return answered_items, baseline

    def read(self, data: list[Any]) -> None:
        wanted = self._wanted
        _check_column_names(wanted)
        naming = Naming(wanted.columns, lambda names: bool(recognise(names, wanted)), EXPECTED)
        if sources.are_paths(data):
            named, passed_over = {Path(each).expanduser() for each in data}, {}
            files = sources.data_files(data, self.notes)
            self._several_files = len(files) > 1
            for path in files:
                self.runs += filter(None, [read_run(path)])
                blocks = tables.read_file(path, naming, self.notes, wanted.encoding)
                try:
                    self._read_source(path, str(path), blocks)
                except NotDataError as error:
                    if path in named or str(path) in self._layouts:
                        raise
                    passed_over[path] = error
                    self.notes.append(f"Passed over {path}, which holds no questions or verdicts.")
            for path, refusal in passed_over.items():
                # With the others' columns, or as many, it is data under a wrong header.
                shared = len(self._headings.intersection(refusal.headings))
                as_wide = len(refusal.headings) in self._widths and path.suffix != ".json"
                if shared > 1 or as_wide or not self._layouts:
                    raise refusal
        else:
            blocks = tables.from_records(enumerate(data, 1), "the data", "record", naming)
            self._read_source(Path("data"), "the data", blocks)
        if not (self._items or self._verdicts.size or self._scores.size):
            raise InputError("the input holds nothing to read: give a file of items or of verdicts")
        for name, heading in wanted.columns.items():
            elsewhere = name in wanted.in_other_files
            if normalised(heading) in self._empty_paths and not elsewhere:
                raise InputError(f"--column names {heading!r}, but no record has that path")
            if normalised(heading) not in self._headings and not elsewhere:
                found = listed(sorted(self._headings), 20)
                raise InputError(f"--column names {heading!r}, but the input has {found}")
        self._items.close(self.notes)
        if self._scores.size:
            self.recorded = self._recorded_scores()
        elif self._verdicts.size:
            self.recorded = self._verdicts.finish(self.notes)
            if not wanted.baseline:
                self._verdicts.check_one_baseline(self.recorded.table)
        if self.recorded and self.runs:
            self.recorded = replace(self.recorded, texts=stored_texts(self.runs))
        if self._arena_hard:
            self.notes.append(other_tools.arena_hard_note(self._arena_hard))

    def _recorded_scores(self) -> Evidence:
        if self._verdicts.size:
            scored = next(source for source, each in self._layouts.items() if each.scores)
            raise InputError(f"{scored} holds scores, but other files hold verdicts: give one kind")
        stored = {run.scale for run in self.runs} - {None}
        if len(stored) > 1:
            raise InputError("these runs were scored on different scales: give one at a time")
        self._scores.scale = self._wanted.scale or next(iter(stored), None)
        return self._scores.finish(self.notes)

    def _read_source(self, path: Path, source: str, blocks: Iterator[Rows]) -> None:
        first = next(blocks, None)
        if not (first and (layout := recognise(first.columns, self._wanted))):
            raise InputError(f"{source}: it holds no rows")
        self._layouts[source] = layout
        self._headings.update(map(normalised, first.headings.values()))
        self._widths.add(len(first.columns))
        context = Context(
            path, first, self._wanted, self._seen, self.notes, self._baselines, self._arena_hard
        )
        blocks = chain([first], blocks)
        if layout.columns is battles.battles:
            blocks = self._new_battles(blocks, source) if self._several_files else blocks
            context.unordered = battles.are_arena_hard_games(first)
        if context.unordered:
            context.note(
                f"{source} looks like Arena-Hard's battles, which do not keep the order of a game. "
                "To measure RS and PC, give its judgments."
            )
        if layout.part and (unused := self._unused_text(first, layout)):
            context.note(f"These columns were not used: {listed(unused, 20)}.")
        for rows in blocks:
            context.rows = rows
            for name, values in rows.columns.items() if self._empty_paths else ():
                if any(value is not None for value in values):
                    self._empty_paths.discard(normalised(rows.headings[name]))
            if layout.part:
                self.question_fields |= parts.question_fields(rows)
                columns = parts.field_columns(rows, self._wanted)
                parts.check_text_columns(rows, columns.values())
                for index, part in rows.adapt(layout.part, context, layout.name):
                    part.place = rows.place(index)
                    self._items.add(part, parts.fields_of(rows, index, columns), source)
            elif layout.scores:
                for each in layout.scores(rows, context):
                    self._scores.add(each)
            elif layout.columns:
                if len(calls_made := layout.columns(rows, context)):
                    self._verdicts.add(calls_made)
            elif layout.calls:
                calls = rows.adapt(layout.calls, context, layout.name)
                if adapted := [(rows.numbers[i], call) for i, each in calls for call in each]:
                    self._verdicts.add(_as_rows(rows, adapted))

    def _new_battles(self, blocks: Iterator[Rows], source: str) -> Iterator[Rows]:
        """Equal rows are several people's votes, so only a whole file can be told to be a copy."""
        if self._battle_files:
            held = list(blocks)
            if original := self._battle_files.get(sum(map(battles.fingerprint, held))):
                self.notes.append(f"{source} is a copy of {original}, and counts once.")
                return
            blocks = iter(held)
        total = 0
        for rows in blocks:
            total += battles.fingerprint(rows)
            yield rows
        self._battle_files[total] = source

    def _unused_text(self, rows: Rows, layout: Layout) -> list[str]:
        used = {*layout.needs.split(), *ALIASES, "gold", "cluster", "messages", "input", "error"}
        used |= set(parts.field_columns(rows, self._wanted).values())
        if layout.part is answers.wide:
            used |= set(answers.model_columns(rows.columns, self._wanted))
        return [
            rows.headings[name]
            for name, values in rows.columns.items()
            if name not in used
            and name not in ALIASES["question"]
            and any(isinstance(each, str) and " " in each.strip() for each in values)
        ]


def _check_column_names(wanted: Wanted) -> None:
    for name in map(normalised, wanted.columns):
        is_a_measure = (
            name.rpartition("_")[0] in (*MEASURES, wanted.length) or name == wanted.length
        )
        known = {
            *KNOWN_COLUMNS,
            *wanted.in_other_files,
            *(alias for each in ALIASES.values() for alias in each),
        }
        if not (name in known or is_a_measure or name in wanted.fields()):
            raise InputError(
                f"--column names {shown(name)}, which is none of our columns. "
                f"{suggestion(name, KNOWN_COLUMNS)}"
            )


def _as_rows(like: Rows, calls: list[tuple[int, Record]]) -> Rows:
    columns = as_columns(call for _, call in calls)
    return replace(like, numbers=[number for number, _ in calls], columns=columns, separator="")
