"""The `judge_harness` pytest fixture. Loaded by every pytest run, so it imports nothing slow."""

import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from judge_harness.errors import NotRecordedError

if TYPE_CHECKING:
    from judge_harness.api import Data
    from judge_harness.jobs.job import Job
    from judge_harness.results import AuditResult, LeaderboardResult, ProbeResult, Result

_HAS_PASSED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("judge-harness")
    group.addoption(
        "--judge-record",
        action="store_true",
        help="call real judges, and write each test's recording",
    )
    group.addoption(
        "--judge-override",
        metavar="SPEC",
        help="use this judge in every test, such as fixture:first",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call":  # A test has a further report for each of its subtests.
        item.stash[_HAS_PASSED] = item.stash.get(_HAS_PASSED, True) and report.passed
    return report


class Harness:
    """The API's jobs, with real judges replayed from this test's recording."""

    def __init__(self, recording: Path, scratch: Path, record: bool, override: str | None) -> None:
        self.recording, self._scratch = recording, scratch
        self._record, self._override = record, override
        self._draft = scratch / "recording.jsonl"  # The calls of this run of the test alone.
        self._unfinished_run_count = 0

    def audit(self, data: Data, **options: Any) -> AuditResult:
        __tracebackhide__ = True
        from judge_harness.jobs.audit import AuditJob

        return self._run(AuditJob, data, options)

    def leaderboard(self, data: Data, **options: Any) -> LeaderboardResult:
        __tracebackhide__ = True
        from judge_harness.jobs.leaderboard import LeaderboardJob

        return self._run(LeaderboardJob, data, options)

    def probe(self, data: Data, **options: Any) -> ProbeResult:
        __tracebackhide__ = True
        from judge_harness.jobs.probe import ProbeJob

        return self._run(ProbeJob, data, options)

    def _run[Outcome: Result](
        self, job: type[Job[Outcome]], data: Data, options: dict[str, Any]
    ) -> Outcome:
        __tracebackhide__ = True
        from judge_harness.jobs.executing import Execution, one_family_of_errors
        from judge_harness.keywords import as_keywords, given

        shared = options.pop("recording", None)
        options = given({"others": options})
        if self._override and options.keys() & {"judge", "config"}:
            options["judge"] = self._override
        with one_family_of_errors(as_keywords):
            recording, draft = Path(shared or self.recording), shared or self._draft
            stores = self._stores(job, options, recording, draft)
        self._unfinished_run_count += 1
        try:
            result = Execution(job, data, options, as_keywords, stores).run()
        except NotRecordedError as error:
            raise NotRecordedError(f"{error}, with `pytest --judge-record`") from None
        finally:
            self._merge_draft()
        if not result.problems:
            self._unfinished_run_count -= 1
        return result

    def _merge_draft(self) -> None:
        from judge_harness.calling.recording import Recording

        if self._draft.exists():
            recording = Recording(self.recording, must_exist=False)
            recording.add_recording(Recording(self._draft, must_exist=True))
            recording.save()

    def remove_stale_calls(self) -> None:
        """Reduce the recording to the calls that this test made, if all its runs were complete."""
        if self._draft.exists() and not self._unfinished_run_count:
            from judge_harness.storage import write_whole

            write_whole(self.recording, self._draft.read_bytes())

    def _stores(
        self, job: type[Job[Any]], options: dict[str, Any], recording: Path, draft: Path
    ) -> dict[str, Path]:
        """Fixtures need no recording. Code is replayed once it has one; a server always is."""
        from judge_harness.calling.recording import Recording
        from judge_harness.judges.settings import name_of, nature_of, own_settings
        from judge_harness.readers.config import with_config

        full = with_config(job.options_class(**options))
        described = filter(None, [*full.judge, getattr(full, "generator", None)])
        real = [each for each in map(own_settings, described) if nature_of(each) != "fixture"]
        if options.keys() & {"record", "replay"}:
            return {}
        if real and self._record:
            return {"record": draft}
        recorded = Recording(recording, must_exist=False).judges if real else []
        if any(nature_of(each) == "server" or name_of(each) in recorded for each in real):
            return {"replay": recording}
        return {"cache": self._scratch}


@pytest.fixture
def judge_harness(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Harness]:
    """Audits, leaderboards and probes that call no real judge unless --judge-record is given."""
    test = re.sub(r"[^\w.-]+", "_", request.node.nodeid.partition("::")[2])
    harness = Harness(
        recording=request.path.parent / "recordings" / request.path.stem / f"{test}.jsonl",
        scratch=tmp_path_factory.mktemp("judge-cache"),
        record=request.config.getoption("judge_record"),
        override=request.config.getoption("judge_override"),
    )
    yield harness
    if request.node.stash.get(_HAS_PASSED, False):  # Any other test may not have made every call.
        harness.remove_stale_calls()
