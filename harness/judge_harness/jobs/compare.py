"""Two runs side by side, on the items that they share."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from judge_harness.assessment import assess
from judge_harness.errors import InputError, find_name, listed
from judge_harness.findings import Calls, Comparison
from judge_harness.jobs import criteria
from judge_harness.jobs.change_gates import check_changes
from judge_harness.jobs.labelling import Labels
from judge_harness.jobs.length_method import MOST_MODELS
from judge_harness.jobs.outputs import Outputs
from judge_harness.options import CompareOptions
from judge_harness.readers.load import Inputs, load
from judge_harness.readers.rubrics import rubric_of
from judge_harness.readers.stored_run import read_run
from judge_harness.readers.wanted import Wanted
from judge_harness.results import CompareResult
from judge_harness_audits.contrasts import (
    Change,
    compare_audits,
    decided_change,
    lc_changes,
    raw_changes,
    share_lacking,
    share_unusable,
    shared_rows,
    verdict_agreement,
)
from judge_harness_audits.length.board import find_baseline, make_board
from judge_harness_audits.length.bradley_terry import disconnection
from judge_harness_audits.length.methods import fit_robust
from judge_harness_audits.table import Status, VerdictTable, aligned, concatenated

_INCIDENTAL = ("cache", "record", "replay", "spec", "usage")


def run_compare(before: Any, after: Any, options: CompareOptions) -> CompareResult:
    outputs = Outputs(options, [before, after])
    return outputs.save(assess(_compare(before, after, options)))


def _compare(before: Any, after: Any, options: CompareOptions) -> CompareResult:
    stored = (
        read_run(Path(data, "verdicts.jsonl"))
        for data in (before, after)
        if isinstance(data, str | Path)
    )
    measures = next(
        (run.setup["measures"] for run in stored if run and "measures" in run.setup), ["len"]
    )
    rubric = rubric_of(options)
    wanted = Wanted(
        options.columns,
        length=measures[0],
        encoding=options.encoding,
        scale=rubric.scale.bounds if rubric else None,
    )
    runs = [load(data, wanted) for data in (before, after)]
    for run in runs:
        if early := next(
            (each.folder for each in run.runs if each.stops or "stop" in each.setup), None
        ):
            raise InputError(
                f"{early} stopped early, so it cannot be compared fairly: "
                "finish it without --early-stop or --top"
            )
        if run.verdicts is None:
            raise InputError(
                f"{run.sources[0]} holds no verdicts: compare takes run "
                "folders or recorded verdicts"
            )
    records = (criteria.checked(r.verdicts, options, r.sources[0]) for r in runs if r.verdicts)
    tables = aligned(*(each.table for each in records))
    if bool(tables[0].scores) != bool(tables[1].scores):
        raise InputError("one run holds scores and the other compares answers: give two of a kind")
    if len({stored.scale for run in runs for stored in run.runs}) > 1:
        raise InputError("the two runs were scored on different scales")
    notes = [note for run in runs for note in run.notes]
    labels = Labels(options, runs, tables[0].scale_if_scored, notes)
    labels.check_filled()
    # Each run is held to its own gold, which stands last, and to the other's where it has none.
    people = [labels.of(concatenated(each)) for each in (tables[::-1], tables)]
    comparisons, statuses = [], np.zeros(len(Status), dtype=int)
    for names in _matched_judges(tables, options):
        own = [
            table.take(table.judge == table.judges.index(name))
            for table, name in zip(tables, names, strict=True)
        ]
        items = [np.unique(table.item) for table in own]
        shared = np.intersect1d(items[0], items[1])
        if not len(shared):
            examples = (
                listed([t.items[code] for code in codes[:3]]) or "none"
                for t, codes in zip(own, items, strict=True)
            )
            raise InputError(
                f"0 ids match between the items of the two runs: {' against '.join(examples)}"
            )
        first, second = (table.take(np.isin(table.item, shared)) for table in own)
        statuses += np.bincount(
            np.concatenate([first.status, second.status]), minlength=len(Status)
        )
        setups = [_setup(run, name) for run, name in zip(runs, names, strict=True)]
        differences = {
            key: (setups[0].get(key), setups[1].get(key))
            for key in setups[0] | setups[1]
            if setups[0].get(key) != setups[1].get(key)
        }
        baseline = options.baseline or setups[0].get("baseline")
        for criterion, sides in _shared_criteria(first, second):
            raw, lc = _win_rates(*sides, baseline, measures)
            comparisons.append(
                Comparison(
                    judges=names,
                    criterion=criterion,
                    items=(len(items[0]), len(items[1])),
                    shared_items=len(shared),
                    figures=compare_audits(*sides, [each.get(criterion) for each in people]),
                    share_unusable=share_unusable(*sides),
                    share_lacking=share_lacking(*sides) if raw else {},
                    when_decided=decided_change(*sides, [each.get(None) for each in people]),
                    agreement=verdict_agreement(*sides),
                    win_rates=raw,
                    lc_win_rates=lc,
                    setup_differences=differences,
                )
            )
    if any(stored.setup.get("method", "robust") != "robust" for run in runs for stored in run.runs):
        notes.append(
            "LC win rates are refitted by the robust method, which is not the one that was run."
        )
    measured = any(each.figures.keys() - {"usable"} or each.win_rates for each in comparisons)
    used = int(statuses.sum())
    scale = tables[0].scale_if_scored
    return CompareResult(
        comparisons=tuple(comparisons),
        gates=tuple(check_changes(options.gates, comparisons, scale)),
        calls=Calls(used, used, 0, 0, *statuses[: Status.PENDING].tolist()),
        notes=tuple(dict.fromkeys(notes)),
        problems=()
        if measured
        else ("The runs share items, but no usable comparison of the same candidates.",),
        setup={"inputs": [source for run in runs for source in run.sources]},
    )


def _shared_criteria(
    before: VerdictTable, after: VerdictTable
) -> Iterator[tuple[str | None, tuple[VerdictTable, VerdictTable]]]:
    first, second = ({name: part for name, _, part in t.by_criterion()} for t in (before, after))
    if not first.keys() & second.keys():
        raise InputError(f"the runs share no criterion: {listed(first)} against {listed(second)}")
    for name in filter(second.__contains__, first):
        ends = [end for side in (first, second) for end in (side[name].scale if name else ())]
        scales = {name: (min(ends), max(ends))} if name else {}
        yield name, (replace(first[name], scales=scales), replace(second[name], scales=scales))


def _matched_judges(
    tables: tuple[VerdictTable, ...], options: CompareOptions
) -> list[tuple[str, str]]:
    first, second = (table.judges for table in tables)
    if len(options.judge) > 2:
        raise InputError("compare takes at most two names for --judge: one for each run")
    if options.judge:
        return [
            (
                find_name(options.judge[0], first, "judge"),
                find_name(options.judge[-1], second, "judge"),
            )
        ]
    if len(first) == len(second) == 1:
        return [(first[0], second[0])]
    if not (both := [(name, name) for name in first if name in second]):
        raise InputError(
            "pick a judge from each run by giving --judge two names: "
            f"{listed(first)} against {listed(second)}"
        )
    return both


def _setup(run: Inputs, judge: str) -> dict[str, Any]:
    stored = {**run.runs[0].setup, **run.runs[0].judges.get(judge, {})} if run.runs else {}
    return {"judge": judge} | {
        key: value for key, value in stored.items() if key not in _INCIDENTAL
    }


def _win_rates(
    before: VerdictTable, after: VerdictTable, baseline: str | None, measures: list[str]
) -> tuple[Mapping[str, Change], Mapping[str, Change]]:
    """Both runs are refitted, by the default method, on the comparisons that they share."""
    baseline = baseline or find_baseline(before)
    baseline = baseline and find_name(baseline, before.candidates, "baseline")
    comparable = all(name in table.measures for table in (before, after) for name in measures)
    boards = shared_rows(
        *(
            make_board(table, baseline, measures if comparable else ["len"])
            for table in (before, after)
        )
    )
    if not len(boards[0]):
        return {}, {}
    sides = [board.ranked_sides() for board in boards]
    raw = raw_changes(*sides)
    if (
        not comparable
        or len(before.candidates) > MOST_MODELS
        or (not before.scores and disconnection(boards[0]))
        or not all(board.measured.any() for board in boards)
    ):
        return raw, {}
    first, second = (fit_robust(board, side) for board, side in zip(boards, sides, strict=True))
    return raw, lc_changes(
        sides[0], first, second, raw, same_slope=False
    ) if first and second else {}
