"""Draws a blind sheet for a person to fill in: no model's name, no verdict, no telling order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, islice
from pathlib import Path
from typing import Any

from judge_harness.errors import InputError
from judge_harness.items import Item, background
from judge_harness.jobs.labelling import Labels
from judge_harness.judges.scoring import own_rubric
from judge_harness.options import LabelOptions
from judge_harness.plans.plan import stable_hash
from judge_harness.readers.load import Inputs, load
from judge_harness.readers.rubrics import rubric_of
from judge_harness.readers.wanted import Wanted
from judge_harness.reports import spreadsheet
from judge_harness.sheet_ids import sheet_id
from judge_harness.storage import check_writable, write_whole
from judge_harness_prompts.rubric import Rubric
from judge_harness_prompts.scale import Scale
from judge_harness_prompts.variables import join_turns
from judge_harness_providers.redaction import Redactor

Unit = tuple[Item, tuple[str, ...]]  # With its answers in the order in which they are shown.


@dataclass(frozen=True)
class Sheet:
    path: str
    rows: int
    notes: tuple[str, ...]


def draw_sheet(data: Any, options: LabelOptions) -> Sheet:
    path = _checked_path(options)
    inputs, rubric, baseline = _read(data, options)
    items, baseline = inputs.get_answered_items(baseline)
    earlier = Labels(options, [inputs], rubric.scale.bounds if rubric else None, inputs.notes).drawn
    seen = {(label.item, frozenset(filter(None, (label.first, label.second)))) for label in earlier}
    used = {label.item for label in earlier}
    seed = options.seed
    items.sort(key=lambda item: (item.item in used, stable_hash(seed, "sheet", item.item)))

    def lineups(item: Item) -> list[tuple[str, ...]]:
        every = combinations(sorted(item.answers), 1 if rubric else 2)
        fresh = (each for each in every if (item.item, frozenset(each)) not in seen)
        return [each for each in fresh if rubric or baseline in (None, *each)]

    unused = [item for item in items if item.item not in used] or items
    rounds = len(lineups(max(unused, key=lambda item: len(item.answers))))
    rounds = max(len(lineups(item)) for item in unused) if unused is items else rounds

    @cache
    def by_round(index: int) -> dict[int, Unit]:
        """An item with fewer answers sits out some rounds, so that every answer has one chance."""
        item, found = unused[index], {}
        turns = sorted(range(rounds), key=lambda turn: stable_hash(seed, item.item, str(turn)))
        for turn, lineup in zip(turns, lineups(item), strict=False):
            # Each pair has a coin of its own, so that one side's place tells nothing of another's.
            order = sorted(lineup, key=lambda name: stable_hash(seed, name, item.item, *lineup))
            found[turn] = item, tuple(order)
        return found

    # One from each item, and only then a second: labels on one question say much the same.
    units = (by_round(index).get(turn) for turn in range(rounds) for index in range(len(unused)))
    drawn = list(islice(filter(None, units), options.count))
    if not drawn:
        raise InputError("there is nothing left to draw: the earlier labels cover the whole input")
    drawn.sort(key=lambda unit: stable_hash(seed, "row", unit[0].item, *unit[1]))
    rows = Redactor().redact_value([row for unit in drawn for row in _rows(unit, rubric)])
    write_whole(
        path, spreadsheet.form(rows, _choices(rubric), as_workbook=path.suffix.lower() == ".xlsx")
    )
    short = [f"Only {len(drawn):,} were left to draw."] * (len(drawn) < options.count)
    altered = path.suffix.lower() == ".csv" and spreadsheet.is_altered_as_csv(rows)
    marked = [
        "Some texts got an apostrophe, so that no spreadsheet takes them for formulas. An .xlsx "
        "sheet shows them as they are."
    ] * altered
    return Sheet(str(path), len(rows), (*inputs.notes, *short, *marked))


def _checked_path(options: LabelOptions) -> Path:
    if options.out is None or Path(options.out).suffix.lower() not in (".xlsx", ".csv"):
        raise InputError("name the sheet with --out, ending in .xlsx or .csv")
    path = Path(options.out)
    if path.exists():
        raise InputError(
            f"{path} exists, and may hold labels. For a second sheet, give it another name, and "
            f"add `--labels {path}`, and any other earlier sheets"
        )
    check_writable(path)
    return path


def _read(data: Any, options: LabelOptions) -> tuple[Inputs, Rubric | None, str | None]:
    """A run folder stands for the items that it was run on, with its scale and baseline."""
    rubric, baseline = rubric_of(options), options.baseline

    def loaded(source: Any) -> Inputs:
        scale = rubric.scale.bounds if rubric else None
        return load(
            source,
            Wanted(
                options.columns,
                options.candidates,
                baseline,
                encoding=options.encoding,
                scale=scale,
                calls_a_judge=True,
            ),
        )

    inputs = loaded(data)
    if inputs.runs:
        run = inputs.runs[0]
        baseline = baseline or run.setup.get("baseline")
        scales = {each["scale"] for each in run.judges.values() if "scale" in each}
        rubric = rubric or (Rubric(Scale.parse(scales.pop())) if scales else None)
        files = [name for name in run.setup.get("inputs", ()) if Path(name).is_file()]
        inputs = loaded(data if inputs.has_answers or not files else files)
    if not inputs.has_answers:
        raise InputError(
            f"{inputs.sources[0]} has no texts to show: give the questions and answers"
        )
    if rubric is None and inputs.recorded and inputs.recorded.table.scores:
        raise InputError("to draw single answers, give their scale, as in `--scale 1-5`")
    return inputs, rubric, baseline


def _choices(rubric: Rubric | None) -> Sequence[str]:
    if rubric is None:
        return ("A", "B", "tie")
    return rubric.listed(downwards=False) if rubric.scale.is_discrete else ()


def _rows(unit: Unit, rubric: Rubric | None) -> Iterator[dict[str, str]]:
    item, order = unit
    fields = item.fields()
    shown = {"id": sheet_id(item, order), "question": join_turns(item.question)}
    shown |= {name: text for name, text in background(item.question, fields) if name != "rubric"}
    shown |= {"reference": join_turns(item.reference)} if item.reference else {}
    answers = [join_turns(item.answers[name]) for name in order]
    if rubric is None:
        asked = f"{own_rubric(fields)}\nWhich is better? Write A, B or tie.".strip()
        yield shown | {
            "answer_a": answers[0],
            "answer_b": answers[1],
            "instructions": asked,
            "verdict": "",
        }
        return
    scale = rubric.scale
    how = (
        "Write pass or fail."
        if scale.pass_fail
        else f"Write a score from {scale.low:g} to {scale.high:g}."
    )
    for criterion in rubric.criteria:
        described = Rubric(scale, [criterion], rubric.is_given).text(False, own_rubric(fields))
        named = {"criterion": criterion.name} if rubric.is_given else {}
        yield shown | {
            "answer": answers[0],
            **named,
            "instructions": f"{described}\n{how}",
            "score": "",
        }
