"""The jobs on bundled items, with simulated judges."""

import tempfile
from dataclasses import replace
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

from judge_harness.jobs.audit import AuditJob
from judge_harness.jobs.executing import Execution
from judge_harness.jobs.job import Job
from judge_harness.jobs.leaderboard import LeaderboardJob
from judge_harness.options import Judge
from judge_harness.results import AuditResult, LeaderboardResult, Result

NOTICE = "The judges in this demo are simulated, with biases planted in them. No model is called."


def run_demo(
    out: str | Path | None, seed: int
) -> tuple[AuditResult, LeaderboardResult, AuditResult]:
    def run[Outcome: Result](job: type[Job[Outcome]], subdirectory: str, **options: Any) -> Outcome:
        with (
            tempfile.TemporaryDirectory() as cache,
            as_file(files("judge_harness") / "data" / "demo.jsonl") as items,
        ):
            options |= {"baseline": "steady", "cache": cache, "seed": seed}
            result = Execution(job, items, options).run()
        setup = {name: value for name, value in result.setup.items() if name != "cache"}
        result = replace(result, notes=(NOTICE,), setup=setup | {"inputs": ["the demo's items"]})
        if out:
            result.save(Path(out) / subdirectory)
        return result

    judges = [
        Judge(name="sim-hasty", spec="fixture:biased:lean=-2,noise=0.4"),
        Judge(name="sim-fair", spec="fixture:fair:noise=0.2"),
    ]
    verbose = Judge(name="sim-likes-length", spec="fixture:biased:length=2,quality=0.4,noise=1")
    audit = run(AuditJob, "audit", judge=judges, protocol="swap,repeat,listwise")
    board = run(LeaderboardJob, "leaderboard", judge=verbose)
    grader = Judge(name="sim-grader", spec="fixture:biased:lean=0.5,length=0.4,noise=0.15")
    return audit, board, run(AuditJob, "scores", judge=grader, scale="1-5")
