"""Removes keys from a finished result, and on request its questions, answers and replies."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from judge_harness.errors import shown
from judge_harness.evidence import Evidence
from judge_harness.findings import Findings
from judge_harness.items import Item
from judge_harness_providers.redaction import Redactor

SAMPLE_REPLY_LENGTH = 400  # Characters of a reply that a warning quotes.
_OMITTED = "[omitted]"
_TEXT_DETAILS = ("reply", "error")  # An error can quote the request or the reply.


class _RedactedItems(Mapping[str, Item]):
    """Redacts each item when it is read, because most texts are never output."""

    def __init__(self, items: Mapping[str, Item], redactor: Redactor) -> None:
        self._items, self._redactor = items, redactor

    def __getitem__(self, item_id: str) -> Item:
        item, redact_text = self._items[item_id], self._redactor.redact_text
        answers = {name: tuple(map(redact_text, turns)) for name, turns in item.answers.items()}
        return replace(item, question=tuple(map(redact_text, item.question)), answers=answers)

    def __contains__(self, item_id: object) -> bool:
        return item_id in self._items

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


def redact_evidence(evidence: Evidence, redactor: Redactor) -> Evidence:
    """Return `evidence` with no key in its texts, whether they were live, cached or recorded."""
    details = dict(evidence.details)
    redactions: dict[str, Callable[[str], str]] = {
        "reply": redactor.redact_text,
        "error": cache(redactor.redact_error_text),
    }
    for name in redactions.keys() & details.keys():
        redact = redactions[name]
        details[name] = [redact(text) if type(text) is str else text for text in details[name]]
    return replace(evidence, details=details, texts=_RedactedItems(evidence.texts, redactor))


def rewrite_messages[Data: Findings](result: Data, rewrite: Callable[[str], str]) -> Data:
    """Return `result` with `rewrite` applied to its problems, warnings and advice."""
    return replace(
        result,
        problems=tuple(map(rewrite, result.problems)),
        warnings=tuple(replace(warning, text=rewrite(warning.text)) for warning in result.warnings),
        advice=tuple(map(rewrite, result.advice)),
    )


def remove_texts[Data: Findings](result: Data) -> Data:
    """Return `result` with no question, answer or reply, in its evidence or quoted in a message."""
    evidence = result.evidence
    if evidence is None:
        return result
    quotations = set(result.stopping_errors)
    for row in np.flatnonzero(~evidence.table.ok).tolist():
        if reply := evidence.detail("reply", row):
            quotations.add(shown(str(reply), SAMPLE_REPLY_LENGTH))
        if error := evidence.detail("error", row):
            quotations.add(str(error))
    longest_first = sorted(quotations, key=len, reverse=True)

    def omit_quotations(message: str) -> str:
        for quotation in longest_first:
            message = message.replace(quotation, _OMITTED)
        return message

    details = {
        name: values for name, values in evidence.details.items() if name not in _TEXT_DETAILS
    }
    return replace(
        rewrite_messages(result, omit_quotations),
        notes=tuple(map(omit_quotations, result.notes)),
        evidence=replace(evidence, details=details, texts={}),
    )
