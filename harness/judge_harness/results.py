"""What a run returns: its findings, which can also show and save themselves."""

from pathlib import Path
from typing import Any, Self

from judge_harness.errors import GateError
from judge_harness.findings import (
    AuditFindings,
    CompareFindings,
    Findings,
    LeaderboardFindings,
    ProbeFindings,
)
from judge_harness.reports import html, markdown, run_folder, terminal
from judge_harness.reports.assemble import page_for
from judge_harness.run_directory import check_run_directory


class Result(Findings):
    def assert_passed(self) -> Self:
        """Raise GateError, with the report as its message, unless the run has passed."""
        __tracebackhide__ = True
        if not self.gates:
            raise GateError("no gates were given, so nothing was checked: pass gates=[...]")
        if not self.passed:
            open_gates = (
                f"{gate.rule}: {gate.outcome}" for gate in self.gates if gate.outcome != "pass"
            )
            raise GateError(f"{'; '.join(open_gates) or 'the run is incomplete'}\n\n{self}")
        return self

    def to_records(self) -> list[dict[str, Any]]:
        """The main table, one flat dict a row, ready for a data frame."""
        return page_for(self).records()

    def to_markdown(self) -> str:
        return markdown.render(page_for(self))

    def to_html(self) -> str:
        return html.render(page_for(self))

    def save(self, folder: str | Path) -> Path:
        """Write a run directory as `out=` does, and return its path.

        That is a subdirectory if this run is incomplete and `folder` holds a larger one.
        """
        check_run_directory(Path(folder))
        return run_folder.save(self, Path(folder)).directory

    def __str__(self) -> str:
        return terminal.render(page_for(self))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return html.render_fragment(page_for(self))


class AuditResult(AuditFindings, Result):
    """Each judge's RS, PC and PF, with their causes and remedies."""


class LeaderboardResult(LeaderboardFindings, Result):
    """Each model's raw and length-controlled win rate, and its rank."""


class ProbeResult(ProbeFindings, Result):
    """What each probe did to each judge's verdicts."""


class CompareResult(CompareFindings, Result):
    """Paired differences between two runs."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run. Every reply is stored, and `result` holds the result so far."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result
