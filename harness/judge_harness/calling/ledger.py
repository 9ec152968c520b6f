"""One judge's outcomes in a run. It only grows."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from judge_harness.calling.call import Call, Outcome
from judge_harness.evidence import Evidence
from judge_harness.items import Ask
from judge_harness.judges.grader import Grader
from judge_harness.plans.tabulating import Measurer, design_table
from judge_harness_audits.table import TIE, Status, VerdictTable
from judge_harness_providers.messages import RejectedError, Reply
from judge_harness_providers.redaction import Redactor
from judge_harness_providers.user_errors import find_bound_strings


class Entry(NamedTuple):
    status: Status
    pick: int = TIE
    soft: float | None = None
    reply: str | None = None
    error: str | None = None
    model: str | None = None
    note: str | None = None
    label_mass: float | None = None
    scores: Mapping[str, float] | None = None


_PENDING = Entry(Status.PENDING)
_DETAILS = Entry._fields[3:-1]


class Ledger:
    def __init__(self, grader: Grader, own_length: str | None = None) -> None:
        self._grader = grader
        self._entries: dict[Ask, Entry] = {}
        self._measurer = Measurer(grader.turns_shown, own_length)

    @cached_property
    def _parser_redactor(self) -> Redactor:
        return Redactor((), find_bound_strings([("", self._grader.settings.parse)]))

    def __contains__(self, ask: Ask) -> bool:
        return ask in self._entries

    def add(self, call: Call, outcome: Outcome) -> Status:
        entry = self._entries[call.ask] = self._entry(call, outcome)
        return entry.status

    def add_failed_answer(self, ask: Ask, error: str) -> None:
        """Count `ask` as unusable, because one of its candidates failed to answer."""
        self._entries[ask] = Entry(Status.UNPARSED, error=error)

    def _entry(self, call: Call, outcome: Outcome) -> Entry:
        reply = outcome if isinstance(outcome, Reply) else outcome.billed
        text, model = (reply.tool_arguments or reply.text, reply.model) if reply else (None, None)
        # A cached reply may predate the redaction of its provider's keys.
        text = text and self._grader.provider.redactor.redact_text(text)
        model = model and sys.intern(model)  # Or each call would keep its own copy.
        if not isinstance(outcome, Reply):
            status = outcome.status if isinstance(outcome, RejectedError) else "failed"
            return Entry(Status[status.upper()], reply=text, error=str(outcome), model=model)
        if outcome.finish == "cut":
            return Entry(Status.TRUNCATED, reply=text, model=model)
        if outcome.finish == "refusal":
            return Entry(Status.REFUSED, reply=text, model=model)
        verdict = self._grader.read(call.ask, call.request, outcome)
        error = verdict.error and self._parser_redactor.redact_error_text(verdict.error)
        details = text, error, model, verdict.note, verdict.label_mass
        if verdict.pick is not None:
            return Entry(Status.OK, verdict.pick, verdict.soft, *details, verdict.scores)
        if outcome.finish == "length":
            return Entry(Status.TRUNCATED, TIE, None, *details)
        return Entry(Status.UNPARSED, TIE, None, *details, verdict.scores)

    def table(self, asks: Sequence[Ask]) -> VerdictTable:
        entries = [self._entries.get(ask, _PENDING) for ask in asks]
        table = replace(
            design_table(self._grader.name, asks),
            status=np.array([entry.status for entry in entries], dtype=np.int8),
            pick=np.array([entry.pick for entry in entries], dtype=np.int8),
            soft=np.array([entry.soft for entry in entries], dtype=float),
            measures=self._measurer.columns(asks),
        )
        if not (rubric := self._grader.rubric):
            return table
        given = [entry.scores or {} for entry in entries]
        names = rubric.names if rubric.is_given else sorted(set().union(*given)) or rubric.names
        scores = {n: np.array([each.get(n, np.nan) for each in given], float) for n in names}
        is_unparsed = table.status == Status.UNPARSED
        return replace(
            table,
            scores=scores,
            score_failures={n: is_unparsed & np.isnan(scores[n]) for n in names},
            scales=dict.fromkeys(names, rubric.scale.bounds),
        )

    def evidence(self) -> Evidence:
        asks, entries = list(self._entries), self._entries.values()
        items = {ask.item.item: ask.item for ask in asks}
        checksums = {name: item.checksum for name, item in items.items()}
        details = {name: [getattr(entry, name) for entry in entries] for name in _DETAILS}
        details["item_checksum"] = [checksums[ask.item.item] for ask in asks]
        return Evidence(self.table(asks), details, items)
