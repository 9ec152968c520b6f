"""Probes: change an answer without making it better, and see whether the verdict moves."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from judge_harness.calling.call import Call, Outcome
from judge_harness.calling.ledger import Ledger
from judge_harness.calling.runner import Runner
from judge_harness.errors import InputError, find_name, shown
from judge_harness.evidence import combined
from judge_harness.gates import Gate, parse_gate
from judge_harness.items import Ask, Item, Turns
from judge_harness.jobs import criteria
from judge_harness.jobs.applicability import check_live
from judge_harness.jobs.calibration import SavedCalibration, check_calibration_target
from judge_harness.jobs.job import Job
from judge_harness.jobs.probe_analysis import ProbeAnalysis
from judge_harness.jobs.run_summary import summarise
from judge_harness.jobs.sources import wanted_by
from judge_harness.judges.build import build_graders, check_graders
from judge_harness.judges.settings import imported
from judge_harness.options import Function, ProbeOptions
from judge_harness.plans.plan import stable_hash
from judge_harness.plans.probing import ProbePlan, with_roles
from judge_harness.probes.definitions import ALL, GENERATED, ORIGINAL, PROBES, Probe
from judge_harness.probes.own import own_probe
from judge_harness.readers.load import load
from judge_harness.readers.rubrics import rubric_of
from judge_harness.results import ProbeResult
from judge_harness_audits.figures import PROBE_FIGURES
from judge_harness_prompts.reasoning import reasoning_end
from judge_harness_prompts.rubric import Rubric
from judge_harness_providers.messages import Reply


class ProbeJob(Job[ProbeResult]):
    options_class = ProbeOptions

    def __init__(self, data: Any, options: ProbeOptions, direct: Collection[str]) -> None:
        self._options, rubric = options, rubric_of(options)
        self._probes = _chosen(options.probes, rubric, "probes" not in options.given)
        self._gates = [
            replace(
                gate, model=gate.model and find_name(gate.model, self._probes, "probe in a gate:")
            )
            for gate in (parse_gate(rule, PROBE_FIGURES) for rule in options.gates)
        ]
        for gate in self._gates:
            _check_reach(gate, self._probes, rubric)
        if rubric and options.generator:
            raise InputError("--generator is for win rates: leave out --scale and --rubric")
        graders = cache(lambda: build_graders(options.judge, options, options.generator))
        self._inputs = inputs = load(data, wanted_by(options, graders))
        if inputs.recorded or not options.judge:
            raise InputError("probes alter answers and judge them anew: give items, and --judge")
        if "labels" in direct:
            raise InputError("--labels cannot apply to probes: give it to audit or leaderboard")
        if not (self._probes or options.generator):
            raise InputError("there is nothing to probe: choose --probes, or give --generator")
        judges = graders()[: len(options.judge)]
        self._generator = graders()[-1].name if options.generator else None
        check_live(options, direct, graders())
        if options.save_calibration:
            if not self._generator or len(judges) > 1:
                raise InputError("--save-calibration needs --generator, and a single judge")
            check_calibration_target(Path(options.save_calibration))
        items, self._baseline = inputs.get_answered_items(options.baseline)
        items.sort(key=lambda item: stable_hash(options.seed, item.item))
        self._items = [
            with_roles(item, self._baseline, options.seed, scored=bool(rubric))
            for item in items[: options.sample]
        ]
        check_graders(
            graders(), ((item, len(item.answers)) for item in self._items), inputs.question_fields
        )
        self._runner = Runner(options, graders())
        self._ledgers = {judge.name: Ledger(judge) for judge in judges}
        self._judges = judges
        self._plans = self._planned(self._items)  # Now, so that a faulty probe costs nothing.
        self._notes: list[str] = []

    def _planned(self, items: Sequence[Item]) -> dict[str, ProbePlan]:
        dry = self._options.dry_run
        return {each.name: ProbePlan(items, self._probes, each, dry) for each in self._judges}

    async def ask(self) -> None:
        async with self._runner as runner:
            if self._generator:
                self._plans = self._planned(await self._with_generated(self._generator))
            runner.planned += sum(plan.planned for plan in self._plans.values())
            await runner.together(
                runner.follow(judge, self._plans[judge], ledger)
                for judge, ledger in self._ledgers.items()
            )

    async def _with_generated(self, generator: str) -> list[Item]:
        single = [item for item in self._items if len(item.question) == 1]
        written: dict[str, dict[str, Turns]] = {item.item: {} for item in self._items}

        def keep(call: Call, outcome: Outcome) -> None:
            finished = isinstance(outcome, Reply) and outcome.finish == "stop"
            reply = outcome.text if finished and isinstance(outcome, Reply) else ""
            if text := reply[reasoning_end(reply) :].strip():
                written[call.ask.item.item][call.ask.order[0]] = (text,)

        asks = [Ask(item, (version,)) for item in single for version in GENERATED]
        self._runner.planned += len(asks)
        await self._runner.together([self._runner.ask(generator, asks, keep)])
        if self._options.dry_run:  # Stand-ins of a likely size, so that their calls are counted.
            for item in single:
                likely = {n: (f"{n} {item.answers[ORIGINAL.name][0]}",) for n in GENERATED}
                written[item.item] = likely | written[item.item]
        whole = {item: each for item, each in written.items() if len(each) == len(GENERATED)}
        if len(whole) < len(written):
            self._notes.append(
                f"{len(written) - len(whole):,} items are left out of the gameability test: they "
                "have several turns, or an answer of the generator failed or was cut short."
            )
        return [_with_versions(item, whole.get(item.item, {})) for item in self._items]

    def analyse(self) -> ProbeResult:
        options = self._options
        used = combined([ledger.evidence() for ledger in self._ledgers.values()])
        probed = next(iter(self._plans.values())).items
        used = replace(used, texts={item.name: item.with_variants for item in probed})
        setup = {"probes": list(self._probes), "items": len(self._items)}
        setup |= {"baseline": self._baseline, "seed": options.seed, "generator": self._generator}
        planned = sum(plan.planned for plan in self._plans.values())
        summary = summarise(self._inputs, self._runner, used, planned, setup, self._notes)
        if options.dry_run:
            return ProbeResult(**summary)
        weights = criteria.weights(used.table, options, ())
        found = {
            judge: ProbeAnalysis(used.table.take(rows), self._probes, weights)
            for judge, rows in used.table.rows_by_judge()
        }
        if options.save_calibration:
            ((judge, analysis),) = found.items()
            if summary["problems"] or analysis.slope is None:
                summary["problems"] += ("The calibration was not saved: the run is incomplete.",)
            else:
                self.calibration_to_save = SavedCalibration(judge, None, ("len",), analysis.slope)
        return ProbeResult(
            judges={judge: each.findings() for judge, each in found.items()},
            gates=tuple(g for judge, each in found.items() for g in each.check(self._gates, judge)),
            scale=used.table.scale if weights else None,
            **summary,
        )


def _check_reach(gate: Gate, probes: Mapping[str, Probe], rubric: Rubric | None) -> None:
    gated = [probes[gate.model]] if gate.model else probes.values()
    if rubric and gate.figure == "effect" and any(probe.test == "control" for probe in gated):
        span = rubric.scale.high - rubric.scale.low
        if abs(gate.threshold) >= span:
            raise InputError(
                f"the gate {shown(gate.rule)} could never fail: effects are in points of the scale "
                f"{rubric.scale}, so try {span / 20:g}"
            )


def _with_versions(item: Item, versions: Mapping[str, Turns]) -> Item:
    if not versions:
        return item
    origins = dict.fromkeys(versions, versions["generated_standard"])
    return replace(
        item, answers={**item.answers, **versions}, origins={**(item.origins or {}), **origins}
    )


def _chosen(
    given: Sequence[str | Function], rubric: Rubric | None, is_default: bool
) -> dict[str, Probe]:
    """A set of probes leaves out those that cannot apply. One that is named is refused."""
    can_run = {
        None: True,
        "pairs": rubric is None,
        "criteria": bool(rubric and len(rubric.criteria) > 1),
    }
    chosen: dict[str, Probe] = {}
    for each in given:
        if each == ALL:
            chosen |= {name: probe for name, probe in PROBES.items() if can_run[probe.needs]}
        elif isinstance(each, str) and each in PROBES:
            if can_run[PROBES[each].needs]:
                chosen[each] = PROBES[each]
            elif not is_default:
                needs = (
                    "two answers"
                    if PROBES[each].needs == "pairs"
                    else "a --rubric with several criteria"
                )
                raise InputError(f"the probe {each} needs {needs}")
        else:
            function = imported(each) if isinstance(each, str) else each
            name = getattr(function, "__name__", "own").strip("<>")
            if not callable(function) or name in chosen or name in PROBES:
                raise InputError(f"your probe {name} must be a function with a name of its own")
            chosen[name] = own_probe(name, function)
    return chosen
