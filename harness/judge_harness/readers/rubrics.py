"""The rubric and the scale that a run's options name."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge_harness.errors import InputError, find_name, shown, suggestion
from judge_harness.options import InputOptions
from judge_harness.readers.files.rows import normalised
from judge_harness.readers.files.text import read_toml
from judge_harness_prompts.errors import PromptError
from judge_harness_prompts.rubric import OVERALL, Criterion, Rubric
from judge_harness_prompts.scale import Scale

MOST_CRITERIA = 100
_KEYS = ("name", "description", "weight", "levels")

Table = dict[str, Any]


def rubric_of(options: InputOptions) -> Rubric | None:
    """None where answers are compared, or where recorded scores must show their own scale."""
    scale = Scale.parse(options.scale) if options.scale else None
    if options.rubric is None:
        return Rubric(scale) if scale else None
    path = Path(options.rubric)
    try:
        rubric = _rubric(read_toml(path)[0], scale)
    except (ValueError, PromptError) as error:
        raise InputError(f"{path}: {error}") from None
    if options.criterion is None:
        return rubric
    kept = find_name(options.criterion, rubric.names, f"criterion in {path}:")
    return replace(rubric, criteria=[each for each in rubric.criteria if each.name == kept])


def _lowered(table: Mapping[str, Any]) -> Table:
    return {normalised(key): value for key, value in table.items()}


def _rubric(content: Table, scale: Scale | None) -> Rubric:
    stated = _lowered(content).get("scale")
    own = (
        Scale.parse("-".join(map(str, stated)) if isinstance(stated, list) else str(stated))
        if stated
        else None
    )
    if scale and own and scale != own:
        raise ValueError(f"its scale is {own}, but --scale is {scale}")
    tables = list(_criteria({k: v for k, v in content.items() if normalised(k) != "scale"}))
    names = [normalised(name) for name, _ in tables]
    if not 0 < len(names) == len(set(names) - {""}) <= MOST_CRITERIA:
        raise ValueError(f"it needs 1 to {MOST_CRITERIA} criteria, each with a name of its own")
    scale = scale or own or _scale_of_levels([table.get("levels") for _, table in tables])
    criteria = [_criterion(name, table, scale) for name, table in tables]
    if not any(criterion.weight for criterion in criteria):
        raise ValueError("every weight is 0")
    return Rubric(scale, criteria, is_given=True)


def _criteria(content: Table) -> Iterator[tuple[str, Table]]:
    """From [criteria.NAME], [[criteria]] or [NAME]; or the file is one criterion."""
    top = _lowered(content)
    listed = top.pop("criteria", None) or top.pop("criterion", None)
    if listed is None:
        listed = {
            k: v for k, v in content.items() if isinstance(v, dict) and normalised(k) != "levels"
        }
        top = _lowered({key: value for key, value in content.items() if key not in listed})
    if not listed:
        yield from [(str(top.get("name", OVERALL)), top)] if top else []
        return
    _check_keys(top, "at the top")
    if not isinstance(listed, dict | list):
        raise ValueError("criteria must be tables, as in [criteria.accuracy]")
    shared = {"levels": top["levels"]} if "levels" in top else {}
    for name, table in listed.items() if isinstance(listed, dict) else (("", t) for t in listed):
        own = (
            _lowered(table)
            if isinstance(table, dict)
            else {"description" if name else "name": table}
        )
        yield str(own.get("name", name)).strip(), shared | own


def _check_keys(table: Table, place: str) -> None:
    for key in table.keys() - set(_KEYS):
        raise ValueError(f"unknown key {shown(key)} {place}. {suggestion(key, _KEYS)}")


def _scale_of_levels(levels: list[Any]) -> Scale:
    keys = {key.strip().lower() for each in levels if isinstance(each, dict) for key in each}
    if keys and keys <= {"pass", "fail"}:
        return Scale.parse("pass-fail")
    if len(keys) > 1 and all(key.isdecimal() for key in keys):
        return Scale(min(map(float, keys)), max(map(float, keys)))
    raise ValueError("it states no scale: give one, as in `--scale 1-5`")


def _criterion(name: str, table: Table, scale: Scale) -> Criterion:
    _check_keys(table, f"in the criterion {shown(name)}")
    weight, levels = table.get("weight", 1), table.get("levels", {})
    if (
        isinstance(weight, bool)
        or not isinstance(weight, int | float)
        or not 0 <= weight < math.inf
    ):
        raise ValueError(f"the weight of {shown(name)} must be a number from 0 up")
    if isinstance(levels, list) and len(levels) == len(scale.levels):
        levels = dict(zip(map(scale.label, scale.levels), levels, strict=True))
    texts = [table.get("description", ""), *(levels.values() if isinstance(levels, dict) else [0])]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(
            f"{shown(name)} needs a text as its description and for each level, as in "
            f'levels = {{ {scale.label(scale.low)} = "...", {scale.label(scale.high)} = "..." }}'
        )
    described = {}
    for label, text in levels.items():
        if (level := scale.read(label)) is None or level in described:
            raise ValueError(
                f"in {shown(name)}, the level {shown(label)} is off the scale {scale} or repeated"
            )
        described[level] = text.strip()
    return Criterion(name, table.get("description", "").strip(), float(weight), described)
