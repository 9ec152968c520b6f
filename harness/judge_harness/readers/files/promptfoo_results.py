"""Converts promptfoo's results into records of one answer each."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from judge_harness.readers.files import cells
from judge_harness.readers.files.rows import Record
from judge_harness.readers.layouts import chat
from judge_harness_prompts.rubric import OVERALL

# How the reason of an assertion starts when its grader failed. promptfoo scores these as 0.
_GRADER_FAILURES = ("Could not extract JSON", "API error", "API call error", "No output")
_MAX_LABEL_LENGTH = 40


def convert_results(rows: Sequence[Record]) -> Iterator[Record]:
    """Yield one record for each of `rows`. A row with no output has an `error` and no answer.

    A candidate is a provider; or, where prompts are compared, a provider with a prompt.
    """
    prompt_labels = sorted({row["prompt"]["label"] for row in rows})
    has_variables = any(map(_get_variables, rows))
    # One provider may run with several settings, which only `promptIdx` distinguishes.
    prompt_indexes: dict[tuple[str, str], list[int]] = {}
    for row in sorted(rows, key=lambda row: row.get("promptIdx", 0)):
        indexes = prompt_indexes.setdefault((_get_provider(row), row["prompt"]["label"]), [])
        indexes += {row.get("promptIdx", 0)}.difference(indexes)
    repeat_counts: Counter[tuple[str, str]] = Counter()
    all_scores = list(map(_convert_scores, rows))
    if len(set().union(*all_scores)) > 1:
        # A criterion named `overall` is ranked alone, which would hide the other assertions.
        for scores in all_scores:
            if OVERALL in scores:
                scores["overall (promptfoo)"] = scores.pop(OVERALL)
    is_scored = any(all_scores)
    for row, scores in zip(rows, all_scores, strict=True):
        variables = {name: _to_text(value) for name, value in _get_variables(row).items()}
        model, question, label = _get_provider(row), row["prompt"]["raw"], row["prompt"]["label"]
        if len(indexes := prompt_indexes[model, label]) > 1:
            model += f" #{indexes.index(row['promptIdx']) + 1}"
        if len(prompt_labels) > 1 and has_variables:
            if len(label) > _MAX_LABEL_LENGTH or "\n" in label:
                label = f"prompt {prompt_labels.index(label) + 1}"
            model += f" / {label}"
            question = _format_variables(variables)
        test = cells.id_from(json.dumps(variables, sort_keys=True) if has_variables else question)
        repeat_counts[test, model] += 1
        repeat = repeat_counts[test, model]
        record = {
            "item": test if repeat == 1 else f"{test}, repeat {repeat}",
            "cluster": test,
            "question": _decode_non_text_prompt(question),
            "model": model,
            **_convert_output(row),
        }
        yield record | {"scores": scores} if is_scored else record


def _decode_non_text_prompt(prompt: str) -> Any:
    """Return a chat prompt's messages if they hold more than text, so that they are refused."""
    if prompt.startswith("["):
        with suppress(ValueError, RecursionError):
            if chat.is_chat(messages := json.loads(prompt)) and chat.find_non_text(messages):
                return messages
    return prompt


def _get_provider(row: Record) -> str:
    return str(row["provider"].get("label") or row["provider"]["id"])


def _get_variables(row: Record) -> Record:
    return row.get("vars") or row.get("testCase", {}).get("vars") or {}


def _format_variables(variables: dict[str, str]) -> str:
    if len(variables) == 1:
        return next(iter(variables.values()))
    return "\n".join(f"{name}: {value}" for name, value in variables.items())


def _to_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _convert_output(row: Record) -> Record:
    response = row.get("response") or {}
    output = response.get("output")
    if output is not None and not (output == "" and response.get("error")):
        return {"answer": _to_text(output), "error": None}
    cause = response.get("error") or row.get("error") or "the provider returned no output"
    return {"answer": None, "error": f"the test failed: {cause}"}


def _convert_scores(row: Record) -> dict[str, float | None]:
    """Return the row's score by criterion. It is None where a grader failed or did not run."""
    grading = row.get("gradingResult") or {}
    if "componentResults" not in grading:
        has_score = "score" in grading and grading.get("reason") != "No assertions"
        return {OVERALL: grading["score"]} if has_score else {}
    assertions = row.get("testCase", {}).get("assert") or ()
    scores: dict[str, list[Any]] = {}
    for name, score in _score_assertions(grading["componentResults"] or (), assertions):
        scores.setdefault(name, []).append(score)
    return {
        name: None if None in values else sum(values) / len(values)
        for name, values in scores.items()
    }


def _score_assertions(
    components: Sequence[Record], assertions: Sequence[Record]
) -> Iterator[tuple[str, Any]]:
    """Yield the criterion and the score of every assertion of one test.

    Args:
        components: The test's results: one for each assertion, in order. A result that has
            nested results, as that of an `assert-set` does, is followed by a copy of each.
        assertions: The test's definitions. They name a result that does not name its assertion.
    """
    results = _group_nested_results(components)
    is_aligned = len(results) == len(assertions)
    unreported_counts = Counter(map(_get_criterion, assertions))
    for index, (result, nested_results) in enumerate(results):
        assertion = result.get("assertion") or (assertions[index] if is_aligned else {})
        name = _get_criterion(assertion) or f"assertion {index + 1}"
        unreported_counts[name] -= 1
        # The score of a set only summarizes those of its members.
        if result.get("assertion") or not nested_results:
            yield name, _get_score(result)
        for nested in nested_results:
            yield _get_criterion(nested.get("assertion") or {}) or name, _get_score(nested)
    if len(results) < len(assertions):
        for unreported in filter(None, +unreported_counts):
            yield unreported, None


def _group_nested_results(components: Sequence[Record]) -> list[tuple[Record, Sequence[Record]]]:
    """Return each top-level result with the copies of its nested results that follow it."""
    groups = []
    index = 0
    while index < len(components):
        result = components[index]
        nested = result.get("componentResults") or ()
        copies = components[index + 1 : index + 1 + len(nested)]
        if [each.get("score") for each in copies] != [each.get("score") for each in nested]:
            copies = ()
        groups.append((result, copies))
        index += 1 + len(copies)
    return groups


def _get_criterion(assertion: Record) -> str | None:
    return assertion.get("metric") or assertion.get("type")


def _get_score(result: Record) -> Any:
    has_failed = (result.get("metadata") or {}).get("graderError")
    if has_failed or str(result.get("reason")).startswith(_GRADER_FAILURES):
        return None
    return result.get("score")
