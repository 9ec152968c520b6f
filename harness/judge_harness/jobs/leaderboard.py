"""The length-controlled leaderboard."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from judge_harness.assessment import self_preference
from judge_harness.errors import InputError, find_name
from judge_harness.evidence import Evidence
from judge_harness.findings import BoardDoubts, EarlyStop, plain
from judge_harness.gates import parse_gate
from judge_harness.jobs import criteria
from judge_harness.jobs.board_gates import GatedBoard
from judge_harness.jobs.board_plans import BoardPlan, Stop, Stretch, with_top
from judge_harness.jobs.job import Job
from judge_harness.jobs.labelling import Labels
from judge_harness.jobs.length_method import LengthMethod, Ranking
from judge_harness.jobs.run_summary import summarise
from judge_harness.jobs.sources import open_source
from judge_harness.options import LeaderboardOptions
from judge_harness.plans.plan import FixedPlan, Plan
from judge_harness.readers.references import read_ranking
from judge_harness.results import LeaderboardResult
from judge_harness_audits.contrasts import wins_by_score
from judge_harness_audits.figures import PERCENT, board_figures
from judge_harness_audits.labelled_board import LabelledBoard, against_labels
from judge_harness_audits.length.leaderboard import Standing, by_task, rates_of
from judge_harness_audits.length.ranking import FEWEST_MODELS, Correlation, gameability, spearman
from judge_harness_audits.people import People, combined_people, with_gold
from judge_harness_audits.scores import weighted
from judge_harness_audits.table import Status, VerdictTable, in_codes_of
from judge_harness_audits.unusable import raw_rate_ranges
from judge_harness_prompts.rubric import OVERALL

_UNITS = {"len": "characters", "words": "words"}


class LeaderboardJob(Job[LeaderboardResult]):
    options_class = LeaderboardOptions

    def __init__(self, data: Any, options: LeaderboardOptions, direct: Collection[str]) -> None:
        self._options, self._method = options, LengthMethod(options)
        ranking = options.ranking
        self._ranking = (
            read_ranking(Path(ranking), options.columns)
            if isinstance(ranking, str | Path)
            else ranking
        )
        length = self._method.measures[0]
        self._source = open_source(data, options, direct, None if length in _UNITS else length)
        self._baseline = self._source.baseline or self._source.common_opponent()
        self._method.check(self._source, self._baseline)
        self._figures = board_figures(self._source.scale)
        gates = [parse_gate(rule, self._figures) for rule in options.gates]
        named = partial(find_name, known=self._source.candidates, what="model in a gate:")
        self._gates = [
            replace(g, model=g.model and named(g.model), rival=g.rival and named(g.rival))
            for g in gates
        ]
        inputs = self._source.inputs
        self._labels = Labels(options, [inputs], self._source.scale, inputs.notes)
        self._labels.check_filled()
        self._plan = None
        if options.stops_early:
            self._plan = BoardPlan(self._source, options, self._baseline, self._gates, self._look)
        if options.stops_early and any(gate.figure == "corrected" for gate in gates):
            raise InputError("a corrected figure needs the labelled items judged: use a whole run")

    async def ask(self) -> None:
        plans: dict[str, Plan] = {j: FixedPlan(each) for j, each in self._source.schedules.items()}
        if self._plan and not (self._source.runner and self._options.dry_run):
            plans[self._plan.judge] = self._plan.waves
        await self._source.run(plans)

    def _look(self, table: VerdictTable, stretch: Stretch) -> GatedBoard | None:
        table = self._weighted(
            criteria.only(Evidence(table), self._options.criterion, strict=False).table
        )[0]
        ranking = self._method.rank(table, self._baseline, self._judge, False, [], stretch)
        return self._gated(table, ranking, LabelledBoard(), stretch) if ranking.sides else None

    def _stop(self) -> Stop | None:
        if self._plan:
            return self._plan.stop
        runs = [] if self._source.runner else self._source.inputs.runs
        try:
            return next(
                (Stop.from_stored(r.setup["stop"]) for r in runs if "stop" in r.setup), None
            )
        except KeyError, TypeError:
            raise InputError(f"{runs[0].folder / 'result.json'} is damaged") from None

    def _weighted(self, table: VerdictTable) -> tuple[VerdictTable, dict[str, float]]:
        """With one score a call, and the criteria's weights in that."""
        weights = criteria.weights(table, self._options, self._source.inputs.runs)
        return weighted(table, weights) if weights else table, weights

    def _gated(
        self, table: VerdictTable, ranking: Ranking, labels: LabelledBoard, stretch: Stretch
    ) -> GatedBoard:
        ranges = {} if table.ok.all() else raw_rate_ranges(table)
        return GatedBoard(
            table,
            ranking.standings,
            BoardDoubts(ranking.standings.doubts, ranking.in_one_slot, ranges, labels),
            self._judge,
            None if table.scores else self._baseline,
            self._method.allowing_for_unusable(table, self._baseline, stretch),
            ranking.sides,
            max(stretch.values(), default=None),
        )

    @property
    def _judge(self) -> str:
        return " + ".join(self._source.judges)

    def analyse(self) -> LeaderboardResult:
        source, options, baseline = self._source, self._options, self._baseline
        used, measures = replace(source.evidence(), labels=self._labels.kept), self._method.measures
        table, weights = self._weighted(used.table)
        if (lacks_criterion := used.table.ok & ~table.ok).any():
            status = np.where(lacks_criterion, table.status, used.table.status)
            used = replace(used, table=replace(used.table, status=status))
        about: dict[str, Any] = {"baseline": baseline, "method": options.method}
        setup = about | {"measures": list(measures), "seed": options.seed} | self._labels.setup
        setup |= criteria.setup(used.table, options, source.inputs.runs)
        about |= {"judge": self._judge, "length_unit": _UNITS.get(measures[0], measures[0])}
        about["scale"] = table.scale if weights else None
        setup |= source.describe_sample(source.inputs.notes)
        run = source.inputs, source.runner, used, source.planned, setup
        if source.runner and options.dry_run:
            most = ["That is the most that it can cost: it stops once it has its answer."]
            return LeaderboardResult(**about, **summarise(*run, most * options.stops_early))
        stop, people = self._stop(), self._labels.of(used.table)
        stretch = stop.stretch if stop else {}
        if stop and (stretch or stop.race):
            setup["stop"] = plain(stop)
        notes = [
            f"{stored.folder} stopped early, so it holds only a sample of its pairs."
            for stored in source.inputs.runs
            if stored.stops and not source.runner
        ]
        if len(weights) > 1:
            shares = ", ".join(f"{n} {w / sum(weights.values()):.0%}" for n, w in weights.items())
            notes.append(
                f"A score is the weighted mean of {shares}, or of those that its item has. "
                "--criterion picks one."
            )
        elif list(weights) == [OVERALL] and len(used.table.scores) > 1:
            notes.append(f"Only the criterion {OVERALL} is ranked. --criterion picks another.")
        complete = len(table) == source.planned and not (table.status == Status.FAILED).any()
        ranking = self._method.rank(table, baseline, self._judge, complete, notes, stretch)
        self.calibration_to_save = self._method.calibration_to_save
        ranking = replace(ranking, standings=stop.applied(ranking.standings)) if stop else ranking
        labelled = self._against_labels(
            table, ranking, combined_people(people, weights), weights, notes
        )
        width = options.target_width or float(np.ptp(about["scale"] or PERCENT)) / 10
        models = self._completed(table, ranking, labelled, width)
        if stop:
            about["early_stop"] = {
                self._judge: EarlyStop(bool(stretch), len(table), stop.calls_planned)
            }
        if stop and stop.race and ranking.sides:
            top, close = stop.race.result(ranking.standings)
            models = with_top(models, top, close, baseline) if top else models
            about |= {"top": top, "too_close": tuple(name for name in close if name not in top)}
        standings = replace(ranking.standings, models=models)
        gated = self._gated(table, replace(ranking, standings=standings), labelled, stretch)
        raw, lc = rates_of(models)
        return LeaderboardResult(
            models=models,
            target_width=width if labelled.models else None,
            length_bias=standings.length_bias,
            head_to_head=standings.head_to_head,
            gameability=gameability(raw, lc),
            correlation=self._correlation(raw, lc, notes),
            gates=tuple(gated.check(self._gates)),
            self_preference=self_preference.measure(
                with_gold(table, people), () if weights else table.judges
            ),
            slope_is_probed=self._method.slope_is_probed,
            doubts=gated.doubts,
            **about,
            **summarise(*run, notes, [ranking.problem] if ranking.problem else []),
        )

    def _against_labels(
        self,
        table: VerdictTable,
        ranking: Ranking,
        people: People | None,
        weights: Mapping[str, float],
        notes: list[str],
    ) -> LabelledBoard:
        if not (people and ranking.sides):
            if self._labels.kept and len(weights) > 1:
                notes.append("No answer has labels on every criterion: pick one with --criterion.")
            return LabelledBoard()
        recorded, others = self._source.inputs.verdicts, []
        for judge, rows in recorded.table.rows_by_judge() if recorded else ():
            if (
                recorded
                and judge not in table.judges
                and recorded.table.scores.keys() >= weights.keys()
            ):
                theirs = in_codes_of(table, recorded.table.take(rows))
                others.append(weighted(theirs, weights) if weights else theirs)
        found = against_labels(
            ranking.sides, table, others, people, self._baseline, self._method.measures
        )
        if found.only_of_several:
            notes.append(
                "Gold names the best of several answers, which says nothing of the other pairs, so "
                "no figure is corrected by it. `judge-harness label` draws pairs that would serve."
            )
        return found

    def _completed(
        self, table: VerdictTable, ranking: Ranking, labelled: LabelledBoard, width: float
    ) -> dict[str, Standing]:
        """Every model's standing, with what does not come from the fit."""
        models, sides = dict(ranking.standings.models), ranking.sides
        models |= {n: Standing(None, None) for n in self._source.candidates if n not in models}
        if sides is None:
            return models
        for name, tasks in by_task(sides, table).items():
            models[name] = replace(models[name], by_task=tasks)
        for name, wins in (
            wins_by_score(sides, self._baseline) if sides.scale and self._baseline else {}
        ).items():
            models[name] = replace(models[name], win_rate=wins)
        for name, found in labelled.models.items():
            models[name] = replace(
                models[name],
                labels_only=found.labels_only.onto(sides.units),
                corrected=found.corrected.onto(sides.units),
                labels_worth=round(found.worth),
                more_labels=found.more_labels(width / float(np.ptp(sides.units))),
            )
        return models

    def _correlation(
        self, raw: Mapping[str, float], lc: Mapping[str, float], notes: list[str]
    ) -> Correlation | None:
        if self._ranking is None:
            return None
        scores = {name.casefold(): score for name, score in self._ranking.items()}
        theirs = {name: scores[name.casefold()] for name in raw if name.casefold() in scores}
        if len(theirs) < FEWEST_MODELS:
            notes.append(
                f"The ranking shares {len(theirs)} models with the board; a correlation needs "
                f"{FEWEST_MODELS}."
            )
        return Correlation(*(spearman(ours, theirs, self._options.seed) for ours in (raw, lc)))
