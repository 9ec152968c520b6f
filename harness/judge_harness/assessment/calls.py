"""Warnings about the calls themselves, which any job can have."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from judge_harness.errors import listed, shown
from judge_harness.evidence import Evidence
from judge_harness.findings import Findings, LeaderboardFindings, RunWarning
from judge_harness.privacy import SAMPLE_REPLY_LENGTH
from judge_harness_audits.table import Ints, Status
from judge_harness_prompts.formats import FORMATS
from judge_harness_prompts.replies import Response

NOTABLE_UNUSABLE = 0.02  # The share of a judge's calls.
NOTABLE_RANGE = 5.0  # Points of one model's win rate that the unusable calls leave open.
_REPLIES_TRIED, _MODELS_NAMED = 20, 5


def warnings(findings: Findings) -> Iterator[RunWarning]:
    if evidence := findings.evidence:
        for judge, rows in evidence.table.rows_by_judge():
            yield from _unusable(findings, evidence, judge, rows)
            yield from _changed(findings, evidence, judge, rows)


def _unusable(
    findings: Findings, evidence: Evidence, judge: str, rows: Ints
) -> Iterator[RunWarning]:
    table = evidence.table
    lost = rows[~table.ok[rows]]
    if not len(lost) or (len(lost) == len(rows) and findings.problems):
        return
    ranges: Mapping[str, tuple[float, float]] = {}
    notable, figure, spec = NOTABLE_RANGE, "raw win rate", "{:.0f}%"
    if isinstance(findings, LeaderboardFindings):
        ranges = findings.doubts.ranges
        if scale := findings.scale:
            notable, figure, spec = notable * (scale[1] - scale[0]) / 100, "mean score", "{:.2f}"
        else:
            ranges = {name: ends for name, ends in ranges.items() if name != findings.baseline}
    widest = sorted(ranges, key=lambda name: ranges[name][0] - ranges[name][1])[:_MODELS_NAMED]
    widest = [name for name in widest if ranges[name][1] - ranges[name][0] >= notable]
    decisive = any(
        gate.cause == "unusable_calls" and judge in gate.judge for gate in findings.gates
    )
    if not (widest or decisive or len(lost) >= NOTABLE_UNUSABLE * len(rows)):
        return
    statuses = Counter(Status(code).name.lower() for code in table.status[lost].tolist())
    parts = [
        f"{len(lost):,} of {len(rows):,} calls to {judge} have no verdict "
        f"({', '.join(f'{count:,} {name}' for name, count in statuses.most_common())}). The "
        "figures leave them out, though a judge seldom fails at random."
    ]
    parts += [
        f"The {figure} of {name} could be anywhere from "
        f"{' to '.join(map(spec.format, ranges[name]))}."
        for name in widest
    ]
    if hint := format_hint(evidence, lost):
        parts.append(hint)
    yield RunWarning("unusable_calls", " ".join(parts), judge, widest[0] if widest else None)


def format_hint(evidence: Evidence, rows: Ints) -> str | None:
    """A sample of the replies that gave no verdict, and what would make the judge give one."""
    status = evidence.table.status[rows]
    commonest = int(np.bincount(status).argmax())
    replies = [evidence.detail("reply", row) for row in rows[status == commonest][:_REPLIES_TRIED]]
    replies = [str(reply) for reply in replies if reply is not None]
    if commonest not in (Status.UNPARSED, Status.TRUNCATED) or not replies:
        return None
    sample = f"A sample reply: {shown(replies[0], SAMPLE_REPLY_LENGTH)}."
    if commonest == Status.TRUNCATED:
        return f"{sample} It was cut short: raise --max-tokens, or use `--prompt direct`."
    if evidence.table.scores:
        return (
            f"{sample} A score must lie on the scale, and stand as in [[4]] unless "
            "--verdict-format gives a pattern or json:PATH."
        )
    for name, known in FORMATS.items():
        if 2 * sum(known.verdict(Response(reply)).pick is not None for reply in replies) > len(
            replies
        ):
            return f"{sample} `--verdict-format {name}` would read such replies."
    return (
        f"{sample} Check --verdict-format and --prompt. A model that cannot keep to a format "
        "often can with `--verdict-format logprobs` or `--verdict-format json`."
    )


def _changed(
    findings: Findings, evidence: Evidence, judge: str, rows: Ints
) -> Iterator[RunWarning]:
    named = evidence.details.get("model") or []
    models = sorted({str(named[row]) for row in (rows.tolist() if named else ()) if named[row]})
    fingerprints = findings.setup.get("judges", {}).get(judge, {}).get("fingerprints") or ()
    for what, values in (("model", models), ("system_fingerprint", fingerprints)):
        if len(values) > 1:
            text = f"The {what} behind {judge} changed during the run: {listed(values)}."
            yield RunWarning("judge_changed", f"{text} Its figures may mix two judges.", judge)
