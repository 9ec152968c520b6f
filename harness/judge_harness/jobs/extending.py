"""Works out which recorded verdicts still stand beside the items, and which calls they lack."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from judge_harness.errors import InputError
from judge_harness.evidence import Evidence
from judge_harness.items import MEASURES, Ask, Item, background
from judge_harness.judges.grader import Grader
from judge_harness.options import AuditOptions, PlanOptions
from judge_harness.plans.schedule import ItemSchedule
from judge_harness.plans.tabulating import Measurer, design_table
from judge_harness.readers.load import Inputs
from judge_harness.readers.stored_run import StoredRun
from judge_harness_audits.length.board import find_baseline
from judge_harness_audits.table import NOBODY, Kind, Status, VerdictTable

CallKey = tuple[str, tuple[str, ...], int, int]
_PLAN = ("protocol", "repeats", "repeat_sample", "all_orders")
# These make a judge another one, with the option that sets each.
_IDENTITY = {
    "endpoint": "base_url",
    "prompt_digest": "prompt",
    "version": "version",
    "bound_values": "function",
    **{name: name for name in ("var", "verdict_format", "choices", "ties")},
    **{name: name for name in ("temperature", "max_tokens", "extra_body", "scale", "rubric")},
}


def as_it_was_run[Options: PlanOptions](
    options: Options, runs: Sequence[StoredRun], table: VerdictTable
) -> Options:
    """The earlier run's baseline and plan stand, unless others are given."""
    setup = runs[0].setup if runs else {"baseline": find_baseline(table)}
    names = ("baseline", *_PLAN) if isinstance(options, AuditOptions) else ("baseline",)
    return options.updated(**{n: setup[n] for n in names if n in setup and n not in options.given})


def check_same_judge(
    grader: Grader, options: PlanOptions, runs: Sequence[StoredRun], will_call: bool
) -> None:
    now = grader.describe()
    for run in runs:
        then = run.judges.get(grader.name)
        if then is None:
            continue
        unstated = {"version", "bound_values"} - then.keys()  # By format 1.
        changed = [
            option
            for key, option in _IDENTITY.items()
            if key not in unstated
            and then.get(key) != now.get(key)
            and (will_call or option in {*grader.settings.given, "scale", "rubric"})
        ]
        if will_call and run.setup.get("seed", options.seed) != options.seed:
            changed.append("seed")
        if changed:
            raise InputError(
                f"{run.folder} was judged by {grader.name} with another {', '.join(changed)}: give "
                "the same settings to add to it, or leave it out to judge the items anew"
            )


def _keys(table: VerdictTable) -> Iterator[CallKey]:
    columns = (table.item, table.order, table.trial, table.kind)
    for item, order, trial, kind in zip(*(column.tolist() for column in columns), strict=True):
        names = tuple(table.candidates[code].casefold() for code in order if code != NOBODY)
        yield table.items[item], names, trial, kind


def _key(ask: Ask) -> CallKey:
    return ask.item.item, tuple(map(str.casefold, ask.order)), ask.trial, ask.kind


def still_valid(
    verdicts: Evidence,
    inputs: Inputs,
    items: Sequence[Item],
    graders: Sequence[Grader],
    own_length: str | None,
) -> Evidence:
    """Less a run folder's verdicts on questions or answers that have changed since."""
    stored = inputs.recorded
    if not (inputs.runs and stored):
        return verdicts
    table, by_id = stored.table, {item.item: item for item in items}
    measurers = {grader.name: Measurer(grader.turns_shown, own_length) for grader in graders}
    keys, changed = list(_keys(table)), set[tuple[str, str]]()
    for row, (name, order, _, _) in enumerate(keys):
        item, measurer = by_id.get(name), measurers.get(table.judges[table.judge[row]])
        if item is None or measurer is None:
            continue
        if _question_changed(stored, row, item):
            changed.update((name, candidate) for candidate in order)
        for spelt in item.answers:
            if spelt.casefold() in order[:2]:
                now = dict(zip(MEASURES, measurer.figures(item, spelt), strict=False))
                slot = order.index(spelt.casefold())
                then = {
                    n: table.measures[n][row, slot]
                    for n in ("len", "checksum")
                    if n in table.measures
                }
                if any(not np.isnan(value) and value != now[n] for n, value in then.items()):
                    changed.add((name, spelt.casefold()))
    stale = np.array([any((name, each) in changed for each in order) for name, order, *_ in keys])
    stale &= np.isin(table.judge, [c for c, name in enumerate(table.judges) if name in measurers])
    if stale.any():
        inputs.notes.append(
            f"{stale.sum():,} recorded calls were about texts that have changed, and are left out."
        )
    return verdicts.take(~stale)


def _question_changed(stored: Evidence, row: int, item: Item) -> bool:
    if checksum := stored.detail("item_checksum", row):
        return bool(checksum != item.checksum)
    length = stored.table.question_length[row]
    other_length = not np.isnan(length) and length != sum(map(len, item.question))
    return other_length or bool(background(item.question, item.fields()))


class Missing:
    """The calls of a schedule that one judge's recorded verdicts lack, or that failed."""

    def __init__(self, whole: ItemSchedule, table: VerdictTable, judge: str, all_repeats: bool):
        codes = [c for c, name in enumerate(table.judges) if name.casefold() == judge.casefold()]
        own = table.take(np.isin(table.judge, codes))
        status = dict(zip(_keys(own), own.status.tolist(), strict=True))
        preferences = {
            (item, *sorted(order)) for item, order, _, kind in status if kind == Kind.UNORDERED
        }

        def lacks(ask: Ask) -> bool:
            item, order, trial, kind = key = _key(ask)
            if key in status:
                return bool(status[key] == Status.FAILED)
            if trial and not all_repeats and (item, order, 0, kind) in status:
                return False
            return (item, *sorted(order)) not in preferences

        self._asks = [ask for ask in whole if lacks(ask)]

    def __len__(self) -> int:
        return len(self._asks)

    def __iter__(self) -> Iterator[Ask]:
        return iter(self._asks)

    def design(self) -> VerdictTable:
        return design_table("", self._asks)

    def ask(self, row: int) -> Ask:
        return self._asks[row]


def without_failures(earlier: Evidence, missing: Mapping[str, Missing]) -> Evidence:
    """Less the failed calls that are to be made again."""
    table = earlier.table
    again = {(judge, _key(ask)) for judge, asks in missing.items() for ask in asks}
    judges = (table.judges[code] for code in table.judge.tolist())
    return earlier.take(
        np.array([each not in again for each in zip(judges, _keys(table), strict=True)], bool)
    )
