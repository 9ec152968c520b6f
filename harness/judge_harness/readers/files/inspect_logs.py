"""Converts the samples of an Inspect log into records of one answer each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from judge_harness.readers.files.rows import Record

# Inspect's grades: correct, partially correct, incorrect, and no answer.
_GRADE_SCORES = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_ATTACHMENT_SCHEME = "attachment://"
MAX_PLANNED_SAMPLES = 2_000_000


def convert_samples(log: Record, samples: Iterable[Record]) -> Iterator[Record]:
    """Yield one record for each sample of `log`, including failed and unfinished samples.

    A sample with no output has an `error` and no answer. Every record has `scores` if any has.
    """
    task, model = log["eval"]["task"], log["eval"]["model"]
    records: dict[str, Record] = {}
    for sample in samples:
        record = _identify_sample(task, model, sample["id"], sample.get("epoch", 1))
        # A repeated id keeps both records, so that the readers report the conflict.
        key = record["item"] if record["item"] not in records else f"\0{len(records)}"
        records[key] = record | _convert_sample(sample)
    error = "the evaluation ended before this sample"
    for record in _list_planned_samples(log, logged_count=len(records)):
        records.setdefault(record["item"], record | {"messages": None, "error": error})
    criteria_by_scorer = _collect_criteria(log, records.values())
    is_scored = bool(criteria_by_scorer or (log.get("results") or {}).get("scores"))
    for record in records.values():
        scores_by_scorer = record.pop("scores", {})
        scores: dict[str, Any] = {}
        if scores_by_scorer:  # Every scorer applies to every sample, so an absent one has failed.
            for scorer, criteria in criteria_by_scorer.items():
                scores |= scores_by_scorer.get(scorer) or dict.fromkeys(criteria)
        yield record | {"scores": scores} if is_scored else record


def _collect_criteria(log: Record, records: Iterable[Record]) -> dict[str, set[str]]:
    """Return the criteria of each scorer that `records` use or that `log` declares."""
    criteria_by_scorer: dict[str, set[str]] = defaultdict(set)
    for record in records:
        for scorer, scores in record.get("scores", {}).items():
            criteria_by_scorer[scorer].update(scores)
    declared_scorers = [scorer["name"] for scorer in log["eval"].get("scorers") or ()]
    if len(declared_scorers) > len(criteria_by_scorer):  # Some scorer has scored no sample.
        for scorer in declared_scorers:
            criteria_by_scorer.setdefault(scorer, {scorer})
    return criteria_by_scorer


def _identify_sample(task: str, model: str, sample_id: object, epoch: int) -> Record:
    cluster = f"{task}/{sample_id}"
    item = cluster if epoch == 1 else f"{cluster}, epoch {epoch}"
    return {"item": item, "cluster": cluster, "task": task, "model": model}


def _list_planned_samples(log: Record, logged_count: int) -> Iterator[Record]:
    evaluation = log["eval"]
    epoch_count = (evaluation.get("config") or {}).get("epochs") or 1
    dataset = evaluation.get("dataset") or {}
    sample_ids = dataset.get("sample_ids") or ()
    is_whole = logged_count == (dataset.get("samples") or 0) * epoch_count
    if not (sample_ids or is_whole or log.get("status") == "success"):
        raise ValueError("it is unfinished, and does not list its sample_ids")
    if epoch_count * len(sample_ids) > MAX_PLANNED_SAMPLES:
        raise ValueError(f"it plans over {MAX_PLANNED_SAMPLES:,} samples")
    for sample_id in sample_ids:
        for epoch in range(1, epoch_count + 1):
            yield _identify_sample(evaluation["task"], evaluation["model"], sample_id, epoch)


def _convert_sample(sample: Record) -> Record:
    error = _get_error(sample)
    target = sample.get("target") or ""
    return {
        "messages": _convert_messages(sample, has_answer=error is None),
        "reference": target if isinstance(target, str) else "\n".join(target),
        "scores": _convert_scores(sample),
        "error": error,
    }


def _get_error(sample: Record) -> str | None:
    output = sample.get("output") or {}
    if error := sample.get("error") or output.get("error"):
        message = error.get("message") if isinstance(error, dict) else error
        return f"the sample failed: {message}"
    if not output.get("choices"):
        return "the sample has no output"
    return None


def _convert_messages(sample: Record, has_answer: bool) -> list[Record]:
    """Return the sample's input, with any multiple-choice options, and then its final answer."""
    inputs = sample["input"]
    if isinstance(inputs, str):
        inputs = [{"role": "user", "content": inputs}]
    messages = [_resolve_attachments(message, sample) for message in inputs]
    if options := sample.get("choices"):
        lines = [f"{chr(ord('A') + index)}) {option}" for index, option in enumerate(options)]
        messages.append({"role": "user", "content": "\n".join(lines)})
    answer: Record = {"role": "assistant", "content": ""}
    if has_answer:
        answer = _resolve_attachments(sample["output"]["choices"][0]["message"], sample)
        # The tool calls that led to the answer stay with it, so that they are not lost unnoticed.
        history = [*(sample.get("messages") or ()), answer]
        answer["tool_calls"] = [call for each in history for call in each.get("tool_calls") or ()]
    return [*messages, answer]


def _resolve_attachments(message: Record, sample: Record) -> Record:
    """Return `message` with each reference to one of the sample's attachments replaced."""

    def resolve_text(text: str) -> Any:
        if text.startswith(_ATTACHMENT_SCHEME):
            return sample["attachments"][text.removeprefix(_ATTACHMENT_SCHEME)]
        return text

    content = message["content"]
    if isinstance(content, str):
        return message | {"content": resolve_text(content)}
    parts = []
    for part in content:
        parts.append(part | {"text": resolve_text(part["text"])} if "text" in part else part)
    return message | {"content": parts}


def _convert_scores(sample: Record) -> dict[str, dict[str, Any]]:
    """Return the sample's scores by scorer and criterion. An unusable one is None."""
    scores_by_scorer = {}
    for scorer, score in (sample.get("scores") or {}).items():
        values = {scorer: score["value"]}
        if isinstance(score["value"], dict):
            values = {f"{scorer}/{key}": value for key, value in score["value"].items()}
        # A model grader whose reply held no grade is logged as incorrect.
        is_unparsed = str(score.get("explanation")).startswith("Grade not found in model output")
        scores_by_scorer[scorer] = {
            name: None
            if is_unparsed or isinstance(value, list)
            else _GRADE_SCORES.get(value, value)
            for name, value in values.items()
        }
    return scores_by_scorer
