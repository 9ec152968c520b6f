"""Where a job's verdicts come from: judges to call, a record to look them up in, or both."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from types import MappingProxyType
from typing import Any

import numpy as np

from judge_harness.calling.ledger import Ledger
from judge_harness.calling.look_up import RecordedJudge
from judge_harness.calling.runner import Runner
from judge_harness.errors import InputError, find_name, listed
from judge_harness.evidence import Evidence, combined
from judge_harness.items import MEASURES
from judge_harness.jobs import applicability, criteria, extending
from judge_harness.judges.build import build_graders, check_graders
from judge_harness.judges.grader import Grader
from judge_harness.judges.settings import as_judge, can_be_called, name_of
from judge_harness.options import AuditOptions, PlanOptions, RunOptions
from judge_harness.plans.plan import Plan, Schedule
from judge_harness.plans.schedule import MOST_CALLS, ItemSchedule, Protocols, in_random_order
from judge_harness.plans.waves import turns_of
from judge_harness.readers.labels import COLUMNS
from judge_harness.readers.load import Inputs, load
from judge_harness.readers.rubrics import rubric_of
from judge_harness.readers.wanted import Wanted
from judge_harness_audits.length.board import find_baseline
from judge_harness_audits.table import Bools, Bounds, Kind


class Source(ABC):
    """All but `run` and `evidence` is known before any call."""

    inputs: Inputs
    schedules: Mapping[str, Schedule]  # By judge.
    judges: Sequence[str]
    candidates: Sequence[str]
    baseline: str | None  # As it was given or stored.
    planned: int
    runner: Runner | None = None
    sample: Mapping[str, int] = MappingProxyType({})  # Its questions, and how many there are.
    scale: Bounds | None = None  # Where single answers are scored.
    not_reversed: Mapping[str, str] = MappingProxyType({})  # By judge, why it gets one order.

    def describe_sample(self, notes: list[str]) -> dict[str, Any]:
        """For the result's set-up. A run folder that is analysed again is still that sample."""
        stored = (run.setup["sample"] for run in self.inputs.runs if "sample" in run.setup)
        sample = dict(self.sample or next(stored, {}) if self.sample or not self.runner else {})
        if sample:
            calls = f": {self.planned:,} of {sample['calls']:,} calls" if "calls" in sample else ""
            notes.append(
                f"This is a random sample of {sample['questions']:,} of {sample['of']:,} "
                f"questions{calls}."
            )
        return {"sample": sample} if sample else {}

    @abstractmethod
    def common_opponent(self) -> str | None: ...

    @abstractmethod
    def has_pairs(self) -> bool: ...

    @abstractmethod
    def has_measure(self, name: str) -> bool: ...

    @abstractmethod
    async def run(self, plans: Mapping[str, Plan]) -> None: ...

    @abstractmethod
    def evidence(self) -> Evidence:
        """Every call that has had an outcome."""


class RecordedSource(Source):
    def __init__(self, inputs: Inputs, recorded: Evidence, baseline: str | None) -> None:
        self.inputs, self.baseline, self._recorded = inputs, baseline, recorded
        table = self._table = recorded.table
        self._judges = {name: RecordedJudge(table, rows) for name, rows in table.rows_by_judge()}
        self.schedules, self.judges, self.planned = self._judges, table.judges, len(table)
        self.scale = table.scale_if_scored
        present = np.bincount(table.order.ravel() + 1, minlength=len(table.candidates) + 1)[1:]
        self.candidates = [table.candidates[code] for code in np.flatnonzero(present)]

    def common_opponent(self) -> str | None:
        return find_baseline(self._table)

    def has_pairs(self) -> bool:
        return bool((self._table.kind != Kind.LIST).any())

    def has_measure(self, name: str) -> bool:
        return name in self._table.measures and not np.isnan(self._table.measures[name]).all()

    async def run(self, plans: Mapping[str, Plan]) -> None:
        for name, plan in plans.items():
            await self._judges[name].follow(plan)

    def evidence(self) -> Evidence:
        asked = np.zeros(len(self._table), dtype=bool)
        for judge in self._judges.values():
            asked[judge.asked_rows] = True
        return self._recorded.take(asked)


class LiveSource(Source):
    def __init__(
        self,
        inputs: Inputs,
        options: PlanOptions,
        graders: Sequence[Grader],
        own_length: str | None,
    ) -> None:
        items, self.baseline = inputs.items_to_judge(options.baseline)
        all_orders = isinstance(options, AuditOptions) and options.all_orders
        questions = (
            list(dict.fromkeys(each.cluster for each in in_random_order(items, options.seed)))
            if options.sample
            else []
        )
        if options.sample and options.sample < len(questions):
            self.sample = {"questions": options.sample, "of": len(questions)}
            chosen = set(questions[: options.sample])
            items = [item for item in items if item.cluster in chosen]
        rubric, names = graders[0].rubric, options.protocol
        protocols = Protocols(
            names, options.repeats, options.repeat_sample, all_orders, options.seed
        )
        if rubric:
            protocols, self.scale = replace(protocols, slots=1), rubric.scale.bounds
            self.not_reversed = criteria.not_reversed(graders, items, names)
        elif options.criterion:
            raise InputError("--criterion is for scores: give --scale or --rubric too")
        opponent = None if rubric else self.baseline
        in_orders = cache(lambda n: ItemSchedule(items, opponent, replace(protocols, orders=n)))
        self.whole = {g.name: in_orders(1 if g.name in self.not_reversed else 2) for g in graders}
        self.schedule = max(self.whole.values(), key=len)
        applicability.check_size(len(self.schedule), MOST_CALLS, options, bool(inputs.recorded))
        check_graders(graders, self.schedule.shapes(), inputs.question_fields)
        self.inputs, self.options, self._items = inputs, options, items
        self.judges = sorted(grader.name for grader in graders)
        self.schedules = dict(sorted(self.whole.items()))
        self.candidates = sorted({name for item in items for name in item.answers})
        self.planned = sum(map(len, self.whole.values()))
        self._runner = self.runner = Runner(options, graders)
        self._ledgers = {grader.name: Ledger(grader, own_length) for grader in graders}
        self._earlier: list[Evidence] = []

    def extend(self, earlier: Evidence, missing: Mapping[str, Schedule]) -> None:
        """Start from `earlier`, and make only the calls that it lacks."""
        self._earlier, self.schedules = [earlier], missing
        self.judges = sorted({*self.judges, *earlier.table.judges})
        self.candidates = sorted({*self.candidates, *earlier.table.candidates})
        self.planned = len(earlier.table) + sum(map(len, missing.values()))

    def common_opponent(self) -> str | None:
        if self.scale or any(len(item.answers) > 2 for item in self._items):
            return None
        hubs = set(self.candidates).intersection(*(item.answers for item in self._items))
        return hubs.pop() if len(hubs) == 1 else None

    def has_pairs(self) -> bool:
        return set(self.options.protocol) != {"listwise"}

    def has_measure(self, name: str) -> bool:
        return name in MEASURES or any(item.lengths for item in self._items)

    async def run(self, plans: Mapping[str, Plan]) -> None:
        self._runner.planned = sum(map(len, self.schedules.values()))
        async with self._runner as runner:
            await runner.together(
                runner.follow(name, plan, self._ledgers[name]) for name, plan in plans.items()
            )

    def evidence(self) -> Evidence:
        parts = [*self._earlier, *(each.evidence() for each in self._ledgers.values())]
        return criteria.only(combined(parts), self.options.criterion, strict=False)


def open_source(
    data: object, options: PlanOptions, direct: Collection[str], own_length: str | None = None
) -> Source:
    to_call = [judge for judge in options.judge if can_be_called(as_judge(judge))]
    graders = cache(lambda: build_graders(to_call, options))
    inputs = load(data, wanted_by(options, graders, own_length))
    if inputs.verdicts is None:
        if not options.judge:
            raise InputError(
                f"{inputs.sources[0]} holds answers that are still to be judged: name a judge, as "
                "in `--judge openai:MODEL`, or `--judge fixture:fair` to try it out"
            )
        # Any other name is a mistake, which building it explains.
        everyone = (
            graders()
            if len(to_call) == len(options.judge)
            else build_graders(options.judge, options)
        )
        applicability.check_live(options, direct, everyone)
        return LiveSource(inputs, options, everyone, own_length)
    if not (to_call and inputs.has_answers):
        unread = set(direct) - ({"choices"} if inputs.reads_choices else set())
        applicability.check_recorded(options, unread, inputs.sources[0])
        return _recorded(inputs, inputs.verdicts, options)
    applicability.check_live(options, direct, graders())
    return _extended(inputs, inputs.verdicts, options, direct, graders(), own_length)


def wanted_by(
    options: RunOptions, graders: Callable[[], Sequence[Grader]], length: str | None = None
) -> Wanted:
    fields = cache(lambda: {name for grader in graders() for name in grader.fields})
    if options.baseline is not None and not options.baseline.strip():
        raise InputError("--baseline is empty: name a model, or leave it out")
    # Where a judge is called, the choices are its labels, not the files'.
    called = any(can_be_called(as_judge(judge)) for judge in options.judge)
    return Wanted(
        options.columns,
        options.candidates,
        options.baseline,
        length,
        fields,
        options.encoding,
        () if called else options.choices,
        rubric.scale.bounds if (rubric := rubric_of(options)) else None,
        called,
        COLUMNS if options.labels is not None else Wanted.in_other_files,
    )


def _recorded(inputs: Inputs, verdicts: Evidence, options: PlanOptions) -> RecordedSource:
    recorded = _of_judges(verdicts, [name_of(as_judge(judge)) for judge in options.judge])
    recorded = criteria.checked(recorded, options, inputs.sources[0])
    names = recorded.table.candidates
    baseline = options.baseline and find_name(
        options.baseline, names, f"baseline in {inputs.sources[0]}:"
    )
    if not baseline and inputs.named_baseline in names:
        baseline = inputs.named_baseline
    if options.candidates and not baseline:  # Their common opponent goes without saying.
        baseline = find_baseline(recorded.table)
    chosen = [find_name(name, names, "candidate") for name in options.candidates]
    recorded = _of_candidates(recorded, chosen, baseline)
    if not len(recorded.table):
        raise InputError("too few candidates: no recorded call compares the ones that were named")
    turns = turns_of(recorded.table, options.seed) if options.sample else np.zeros(1, dtype=int)
    if not options.sample or options.sample > turns.max():
        return RecordedSource(inputs, recorded, baseline)
    source = RecordedSource(inputs, recorded.take(turns < options.sample), baseline)
    source.sample = {"questions": options.sample, "of": int(turns.max()) + 1, "calls": len(turns)}
    return source


def _extended(
    inputs: Inputs,
    verdicts: Evidence,
    options: PlanOptions,
    direct: Collection[str],
    graders: Sequence[Grader],
    own_length: str | None,
) -> Source:
    """Verdicts, items and a judge to call: the judge makes the calls that the verdicts lack."""
    for name in ("fresh", "record"):
        if name in direct and getattr(options, name):
            raise InputError(
                f"{options.flag(name)} cannot apply to the calls that are recorded already: give "
                "the items without the verdicts"
            )
    recorded_names = {name.casefold() for name in verdicts.table.judges}
    named = [name_of(judge) for judge in map(as_judge, options.judge) if not can_be_called(judge)]
    named += [grader.name for grader in graders if grader.name.casefold() in recorded_names]
    if bool(verdicts.table.scores) != bool(graders[0].rubric):
        raise InputError("to add to a record, give --scale if it holds scores, and not otherwise")
    options = extending.as_it_was_run(options, inputs.runs, verdicts.table)
    live = LiveSource(inputs, options, graders, own_length)
    earlier = extending.still_valid(verdicts, inputs, live.schedule.items, graders, own_length)
    earlier = _of_judges(earlier, named or [graders[0].name])
    earlier = _of_candidates(earlier, live.candidates if options.candidates else (), live.baseline)
    if live.sample:
        drawn = {item.item for item in live.schedule.items}
        earlier = earlier.take(
            np.array([name in drawn for name in earlier.table.items])[earlier.table.item]
        )
    # One more model shifts the sample of repeats, which is no reason to ask old pairs again.
    unfinished = not all(run.complete for run in inputs.runs)
    all_repeats = unfinished or ("protocol" in direct and not earlier.table.trial.any())
    missing = {
        grader.name: extending.Missing(
            live.whole[grader.name], earlier.table, grader.name, all_repeats
        )
        for grader in graders
    }
    for grader in graders:
        extending.check_same_judge(grader, options, inputs.runs, bool(len(missing[grader.name])))
    if not any(map(len, missing.values())):
        return RecordedSource(inputs, earlier, live.baseline)
    if options.stops_early:
        raise InputError(
            "--early-stop and --top draw their own sample, so give the items without the verdicts. "
            "The replies in the cache are still used"
        )
    live.extend(extending.without_failures(earlier, missing), missing)
    return live


def _of_judges(evidence: Evidence, names: Sequence[str]) -> Evidence:
    table = evidence.table
    if not names:
        return evidence
    known = {name.casefold(): code for code, name in enumerate(table.judges)}
    if any(name.casefold() not in known for name in names):
        raise InputError(
            f"the input holds recorded verdicts, so --judge can only pick among its judges: "
            f"{listed(table.judges)}. To call another, give it the questions and answers alone"
        )
    codes = sorted({known[name.casefold()] for name in names})
    chosen = evidence.take(np.isin(table.judge, codes))
    judges, judge = (
        tuple(table.judges[c] for c in codes),
        np.searchsorted(codes, chosen.table.judge),
    )
    return replace(chosen, table=replace(chosen.table, judges=judges, judge=judge))


def _of_candidates(evidence: Evidence, names: Collection[str], baseline: str | None) -> Evidence:
    table = evidence.table

    def showing(wanted: Callable[[str], bool]) -> Bools:
        codes = [code for code, name in enumerate(table.candidates) if wanted(name)]
        return np.asarray(np.isin(table.order, codes).any(axis=1))

    keep = np.ones(len(table), dtype=bool)
    if baseline and not table.scores:
        keep &= showing(lambda name: name == baseline)
    if names:
        keep &= ~showing(lambda name: name not in names and name != baseline)
    return evidence.take(keep)
