"""The one step that looks at a finished result, and decides its warnings and its advice."""

from dataclasses import replace

from judge_harness.assessment import advice, calls, figures, labels
from judge_harness.findings import Findings


def assess[Assessed: Findings](findings: Assessed) -> Assessed:
    if findings.dry_run:
        return findings
    warnings = (*calls.warnings(findings), *labels.warnings(findings), *figures.warnings(findings))
    warned = replace(findings, warnings=warnings)
    return replace(warned, advice=tuple(dict.fromkeys(advice.for_run(warned))))
