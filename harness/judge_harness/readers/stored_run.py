"""What a run folder's result.json adds to its verdicts: how it was run, and any early stop."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from judge_harness.errors import InputError
from judge_harness.evidence import RUN_FORMAT
from judge_harness.items import Item
from judge_harness.readers.files.json_text import read_json, read_lines
from judge_harness.storage import TEXTS, check_format
from judge_harness_audits.figures import audit_figures
from judge_harness_audits.intervals import Estimate
from judge_harness_audits.table import Bounds
from judge_harness_prompts.template import BUILT_IN


@dataclass(frozen=True)
class StoredStop:
    calls: int
    planned_call_count: int
    figures: Mapping[str | None, Mapping[str, Estimate | None]]  # By criterion, if any.


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    setup: Mapping[str, Any]
    judges: Mapping[str, Mapping[str, Any]]  # Each one's settings.
    stops: Mapping[str, StoredStop]  # For the judges that stopped early.
    complete: bool
    scale: Bounds | None


def read_run(verdicts: Path) -> StoredRun | None:
    """The run that wrote this file, if one did."""
    path = verdicts.with_name("result.json")
    if verdicts.name != "verdicts.jsonl" or not path.exists():
        return None
    result = read_json(path)
    if "format" not in result:
        return None
    check_format(result["format"], RUN_FORMAT, path)
    try:
        setup = dict(result["setup"])
        judges = {name: dict(settings) for name, settings in setup.pop("judges").items()}
        for settings in judges.values():
            if (
                settings.get("prompt") in BUILT_IN
            ):  # What counts is what they send, not their source.
                settings["prompt_digest"] = settings["prompt"]
        complete = result["calls"]["used"] == result["calls"]["planned"]
        scale = (float(setup["scale"][0]), float(setup["scale"][1])) if "scale" in setup else None
        stops = {
            name: StoredStop(
                stop["calls_needed"], stop["calls_planned"], _figures(result["judges"][name], scale)
            )
            for name, stop in result.get("early_stop", {}).items()
            if stop["stopped"] and result["kind"] == "audit"
        }
    except AttributeError, KeyError, TypeError, ValueError:
        raise InputError(f"{path} is damaged: move it away to read the verdicts alone") from None
    return StoredRun(path.parent, setup, judges, stops, complete, scale)


def _figures(judge: dict[str, Any], scale: Bounds | None) -> dict[str | None, dict[str, Any]]:
    def of(audit: dict[str, Any]) -> dict[str, Estimate]:
        stored = {
            name: reduce(lambda part, step: part.get(step) or {}, figure.path, audit)
            for name, figure in audit_figures(scale).items()
        }
        return {name: Estimate(**estimate) for name, estimate in stored.items() if estimate}

    return {name: of(audit) for name, audit in (judge.get("criteria") or {None: judge}).items()}


def stored_texts(runs: Iterable[StoredRun]) -> dict[str, Item]:
    """The questions and answers that run folders keep for their reports."""
    texts = {}
    for path in filter(Path.exists, (run.folder / TEXTS for run in runs)):
        for number, line in read_lines(path):
            try:
                answers = {name: tuple(map(str, turns)) for name, turns in line["answers"].items()}
                texts[line["item"]] = Item(
                    line["item"], tuple(map(str, line["question"])), answers, ""
                )
            except AttributeError, KeyError, TypeError:
                raise InputError(f"{path}, line {number}: damaged: move the file away") from None
    return texts
