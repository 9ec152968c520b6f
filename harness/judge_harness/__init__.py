"""Audit an LLM judge for position bias, length-correct its leaderboard, and gate it in CI."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judge_harness.api import (
        audit,
        audit_async,
        cache_summary,
        collect_batch,
        compare,
        demo,
        export_batch,
        import_batch,
        label,
        leaderboard,
        leaderboard_async,
        probe,
        probe_async,
        prune_cache,
        submit_batch,
    )
    from judge_harness.errors import (
        BatchApiError,
        GateError,
        InputError,
        JudgeHarnessError,
        NotRecordedError,
        StorageError,
    )
    from judge_harness.options import Judge
    from judge_harness.results import (
        AuditResult,
        CompareResult,
        Interrupted,
        LeaderboardResult,
        ProbeResult,
        Result,
    )
    from judge_harness_audits.intervals import Estimate

__all__ = [
    "AuditResult",
    "BatchApiError",
    "CompareResult",
    "Estimate",
    "GateError",
    "InputError",
    "Interrupted",
    "Judge",
    "JudgeHarnessError",
    "LeaderboardResult",
    "NotRecordedError",
    "ProbeResult",
    "Result",
    "StorageError",
    "audit",
    "audit_async",
    "cache_summary",
    "collect_batch",
    "compare",
    "demo",
    "export_batch",
    "import_batch",
    "label",
    "leaderboard",
    "leaderboard_async",
    "probe",
    "probe_async",
    "prune_cache",
    "submit_batch",
]

if not TYPE_CHECKING:
    # Names load on first use, so that `--help` and unrelated pytest runs stay quick.
    def __getattr__(name: str) -> object:
        if name in __all__:
            for module in (
                ".errors",
                ".options",
                ".results",
                ".api",
                "judge_harness_audits.intervals",
            ):
                if hasattr(found := import_module(module, __name__), name):
                    return getattr(found, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
