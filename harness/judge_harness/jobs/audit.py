"""The position-bias audit."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from judge_harness.assessment import self_preference
from judge_harness.errors import InputError
from judge_harness.evidence import Evidence
from judge_harness.findings import EarlyStop
from judge_harness.gates import GateResult, parse_gate
from judge_harness.jobs import criteria
from judge_harness.jobs.job import Job
from judge_harness.jobs.labelling import Labels
from judge_harness.jobs.run_summary import summarise
from judge_harness.jobs.sources import LiveSource, open_source
from judge_harness.options import AuditOptions
from judge_harness.plans.early_stop import EarlyStopPlan
from judge_harness.plans.plan import FixedPlan, Plan
from judge_harness.results import AuditResult
from judge_harness_audits.agreement import measure_agreement
from judge_harness_audits.choosing import Costs, choose
from judge_harness_audits.factors import explain
from judge_harness_audits.figures import AuditFigure, Grouping, audit_figures
from judge_harness_audits.intervals import Estimate, usable_share
from judge_harness_audits.labelled_board import picked_in
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.people import People, with_gold
from judge_harness_audits.position import JudgeAudit, audit_judge, count, stopped_audit
from judge_harness_audits.remedies import compare_remedies, debiased_table
from judge_harness_audits.scores import ScoreAudit, audit_scores
from judge_harness_audits.table import VerdictTable
from judge_harness_audits.unusable import allowing_for_unusable
from judge_harness_audits.validity import validity

Figures = Mapping[str | None, Mapping[str, Estimate | None]]  # By criterion, if any.


class AuditJob(Job[AuditResult]):
    options_class = AuditOptions

    def __init__(self, data: Any, options: AuditOptions, direct: Collection[str]) -> None:
        self._options = options
        if options.early_stop and not options.gates:
            raise InputError("--early-stop needs a gate to settle, such as `--gate 'pc>=0.8'`")
        self.source = open_source(data, options, direct)
        figures = audit_figures(self.source.scale)
        self._gates = [parse_gate(rule, figures) for rule in options.gates]
        for gate in self._gates if options.early_stop else ():
            if not isinstance(figures[gate.figure], AuditFigure):
                raise InputError(
                    f"--early-stop cannot follow {gate.figure}: gate it in a whole run"
                )
        self._labels = Labels(
            options, [self.source.inputs], self.source.scale, self.source.inputs.notes
        )
        self._labels.check_filled()
        self._planned_call_counts = {j: len(each) for j, each in self.source.schedules.items()}
        self._settled = self._settled_earlier()
        self._plans: dict[str, Plan] = {
            judge: EarlyStopPlan(schedule, self._gates, options.seed, self.source.scale)
            if options.early_stop and not options.dry_run and judge not in self._settled
            else FixedPlan(schedule)
            for judge, schedule in self.source.schedules.items()
        }

    def _settled_earlier(self) -> dict[str, Figures]:
        """A run that stopped early keeps its intervals, which hold for exactly its calls."""
        source, settled = self.source, {}
        for run in () if source.runner else source.inputs.runs:
            for judge in run.stops.keys() & source.schedules.keys():
                if run.stops[judge].calls != len(source.schedules[judge]):
                    raise InputError(
                        f"{run.folder} stopped early, so its calls cannot be filtered or added "
                        "to: finish it without --early-stop"
                    )
                settled[judge] = run.stops[judge].figures
                self._planned_call_counts[judge] = run.stops[judge].planned_call_count
        return settled

    async def ask(self) -> None:
        await self.source.run(self._plans)

    def _calls_used(self) -> Evidence:
        """Less those of the last wave that turned out not to be needed."""
        evidence = self.source.evidence()
        table = evidence.table
        needed = np.ones(len(table), dtype=bool)
        for judge, rows in table.rows_by_judge():
            plan = self._plans.get(judge)
            if isinstance(plan, EarlyStopPlan) and plan.stop:
                self._settled[judge] = plan.stop.estimates
                settling = np.array([name in plan.stop.clusters for name in table.clusters])
                needed[rows] = settling[table.cluster[rows]]
        return evidence.take(needed)

    def _setup(self, table: VerdictTable) -> dict[str, Any]:
        source = self.source
        setup: dict[str, Any] = {"baseline": source.baseline, "seed": self._options.seed}
        setup |= criteria.setup(table, self._options, source.inputs.runs) | self._labels.setup
        setup |= source.describe_sample(source.inputs.notes)
        setup |= {"not_reversed": why} if (why := self._not_reversed) else {}
        if not isinstance(source, LiveSource):
            return setup
        plan = ("repeats", "repeat_sample", "all_orders")
        setup |= {name: getattr(source.options, name) for name in plan}
        return setup | {"protocol": list(source.options.protocol)}

    @property
    def _not_reversed(self) -> dict[str, str]:
        stored = (run.setup.get("not_reversed", {}) for run in self.source.inputs.runs)
        return {
            judge: why
            for each in (*stored, self.source.not_reversed)
            for judge, why in each.items()
        }

    def _audit(self, judge: str, criterion: str | None, calls: Grouping) -> JudgeAudit:
        table = calls.table
        if judge in self._settled:
            figures = self._settled[judge].get(criterion, {})
            audit = stopped_audit(table, calls.pairs, figures)
            if criterion is None:
                return audit
            return ScoreAudit(**vars(audit), scale=table.scale, mean=figures.get("mean"))
        if criterion is None:
            return audit_judge(table, calls.pairs)
        scored = audit_scores(table, calls.pairs)
        why = self._not_reversed.get(judge, "no answer was scored with the levels in both orders")
        return scored if scored.counts.pairs else replace(scored, not_reversed=why)

    def _check(
        self, judge: str, criterion: str | None, audit: JudgeAudit, calls: Grouping
    ) -> Iterator[GateResult]:
        figures = audit_figures(calls.table.scale if criterion else None)
        for gate in self._gates:
            figure = figures[gate.figure]
            estimate = figure.of(audit)
            allowing = allowing_for_unusable(figure, estimate, calls, judge in self._settled)
            units = audit.counts.items
            if estimate and audit.labels and figure.path[0] == "labels":
                allowing = estimate.with_unknown(audit.labels.share_unusable, figure.bounds)
                units = estimate.n
            if estimate and figure.name == "rs":  # A repeated pair is observed in each order.
                units = estimate.n // (2 if audit.counts.pairs or not criterion else 1)
            result = replace(gate.check(estimate, allowing, judge, units), criterion=criterion)
            picked = figure.path[0] == "labels" and audit.labels and audit.labels.not_random
            yield result.undecided("labels_not_random") if picked else result

    def analyse(self) -> AuditResult:
        source, options = self.source, self._options
        used = replace(self._calls_used(), labels=self._labels.kept)
        run = source.inputs, source.runner, used, source.planned, self._setup(used.table)
        if source.runner and options.dry_run:
            return AuditResult(**summarise(*run))
        judges: dict[str, JudgeAudit] = {}
        gates: list[GateResult] = []
        # The further analyses use ordinary intervals, which an early stop would make too narrow.
        whole: dict[str, Pairs] = {}
        people = self._labels.of(used.table)
        labelled = with_gold(used.table, people)
        tables = {judge: labelled.take(rows) for judge, rows in labelled.rows_by_judge()}
        for judge, table in tables.items():
            audits = {}
            for criterion, _, part in table.by_criterion():
                calls = Grouping(part)
                audit = self._audit(judge, criterion, calls)
                if criterion in people and judge not in self._settled:
                    others = [each for name, each in tables.items() if name != judge]
                    audit = _with_labels(audit, part, others, people[criterion])
                audits[criterion or ""] = audit
                gates += self._check(judge, criterion, audit, calls)
                if not (criterion or judge in self._settled):
                    whole[judge] = calls.pairs
            judges[judge] = _of_criteria(table, audits) if table.scores else audits[""]
        remedies = compare_remedies(whole, options.seed)
        debiased = debiased_table(used.table, {j: (whole[j], d) for j, (_, d) in remedies.items()})
        agreement = None if self._settled else measure_agreement(used.table)
        summary = summarise(*run, problems=list(_nothing_measured(judges)))
        several = len(judges) > 1 and not self._settled
        return AuditResult(
            judges=judges,
            choice=choose(tables, judges, people, _costs(summary["setup"], judges))
            if several
            else None,
            gates=tuple(gates),
            agreement=agreement,
            factors=explain(whole),
            remedies={judge: compared for judge, (compared, _) in remedies.items()},
            debiased=None if debiased is None else Evidence(debiased),
            self_preference=self_preference.measure(labelled, list(whole)),
            early_stop={
                judge: EarlyStop(
                    judge in self._settled, audit.counts.calls, self._planned_call_counts[judge]
                )
                for judge, audit in judges.items()
                if options.early_stop or judge in self._settled
            },
            **summary,
        )


def _with_labels(
    audit: JudgeAudit, table: VerdictTable, others: Sequence[VerdictTable], people: People
) -> JudgeAudit:
    found = validity(table, people)
    if found is None:
        return audit
    alike = [each.of_criterion(*table.scores) if table.scores else each for each in others]
    return replace(audit, labels=replace(found, not_random=picked_in(table, alike, people)))


def _costs(setup: Mapping[str, Any], audits: Mapping[str, JudgeAudit]) -> dict[str, Costs]:
    costs = {}
    for judge, audit in audits.items():
        usage = setup["judges"].get(judge, {}).get("usage") or {}
        verdicts = usage.get("replies", 0) * (audit.usable.value if audit.usable else 0)
        usd = 1000 * usage["usd"] / verdicts if verdicts and usage["usd"] is not None else None
        costs[judge] = Costs(usd, usage.get("median_seconds"), usage.get("p95_seconds"))
    return costs


def _of_criteria(table: VerdictTable, audits: Mapping[str, JudgeAudit]) -> JudgeAudit:
    first, *others = audits.values()
    if not others:
        return JudgeAudit(first.counts, usable=first.usable, criteria=audits)
    counts = count(table, Pairs(replace(table, scores={"": np.zeros(len(table))})))
    return JudgeAudit(counts, usable=usable_share(counts.ok, counts.calls), criteria=audits)


def _nothing_measured(judges: Mapping[str, JudgeAudit]) -> Iterator[str]:
    for judge, whole in judges.items():
        for audit in whole.criteria.values() or [whole]:
            lists = audit.listwise
            if (audit.counts.pairs or lists) and not (
                audit.counts.valid_pairs or (lists and lists.pc)
            ):
                what = "answer" if whole.criteria else "pair or list"
                yield f"No {what} is usable from {judge} in all its orders, so there is no PC."
                break
