"""The criteria of a run on scores: which are kept, what they weigh, and their two orders."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from judge_harness.errors import InputError, find_name, listed
from judge_harness.evidence import Evidence
from judge_harness.items import Item
from judge_harness.judges.grader import Grader
from judge_harness.options import InputOptions
from judge_harness.readers.rubrics import rubric_of
from judge_harness.readers.stored_run import StoredRun
from judge_harness_audits.table import VerdictTable
from judge_harness_prompts.rubric import OVERALL


def not_reversed(
    graders: Sequence[Grader], items: Sequence[Item], protocols: Collection[str]
) -> dict[str, str]:
    """Why, for each judge that is asked in one order only."""
    if "once" in protocols and "swap" not in protocols:
        return {grader.name: "--protocol asks for one order" for grader in graders}
    return {each.name: why for each in graders if (why := each.why_not_reversible(items))}


def checked(recorded: Evidence, options: InputOptions, source: str) -> Evidence:
    for name in ("scale", "rubric", "criterion"):
        if getattr(options, name) and not recorded.table.scores:
            raise InputError(f"{options.flag(name)} is for scores, and {source} compares answers")
    return only(recorded, options.criterion)


def only(evidence: Evidence, criterion: str | None, strict: bool = True) -> Evidence:
    """A live judge's own criteria are known too late to refuse one that it never gave."""
    table = evidence.table
    if criterion is None:
        return evidence
    if not (strict or criterion.casefold() in map(str.casefold, table.scores)):
        nothing = np.full(len(table), np.nan)
        return replace(evidence, table=table.scored_as(criterion, nothing, table.scale))
    name = find_name(criterion, table.scores, "criterion")
    asked = ~(table.ok & np.isnan(table.scores[name]))
    return replace(evidence, table=table.of_criterion(name)).take(asked)


def weights(
    table: VerdictTable, options: InputOptions, runs: Sequence[StoredRun]
) -> dict[str, float]:
    """The rubric's, or the stored run's. Otherwise an overall score stands, or all weigh alike."""
    names = [str(name) for name, _, _ in table.by_criterion()] if table.scores else []
    if len(names) < 2 and not options.rubric:
        return dict.fromkeys(names, 1.0)
    rubric = rubric_of(options)
    stated = rubric.weights if rubric and rubric.is_given else {}
    stated = stated or next((run.setup["weights"] for run in runs if "weights" in run.setup), {})
    if stated:
        known = "criterion of the rubric:"
        return {find_name(name, table.scores, known): w for name, w in stated.items() if w}
    if len({table.scales[name] for name in names}) > 1 and OVERALL not in names:
        raise InputError(f"{listed(names)} have different scales: pick one with --criterion")
    return dict.fromkeys([OVERALL] if OVERALL in names else names, 1.0)


def setup(table: VerdictTable, options: InputOptions, runs: Sequence[StoredRun]) -> dict[str, Any]:
    """What a run folder must know to be read as it was run."""
    if len(set(table.scales.values())) != 1:
        return {}
    several = len(table.scores) > 1
    return {"scale": list(table.scale)} | (
        {"weights": weights(table, options, runs)} if several else {}
    )
