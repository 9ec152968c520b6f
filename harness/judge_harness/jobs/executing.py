"""Runs a job from its options to its saved result, blocking or not."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from judge_harness.assessment import assess
from judge_harness.blocking import run_to_end
from judge_harness.errors import InputError, JudgeHarnessError
from judge_harness.jobs.job import Job
from judge_harness.jobs.outputs import Outputs
from judge_harness.options import CalibratingOptions, RunOptions
from judge_harness.privacy import remove_texts, rewrite_messages
from judge_harness.readers.config import with_config
from judge_harness.results import Interrupted, Result
from judge_harness_prompts.errors import PromptError
from judge_harness_providers.messages import SetupError
from judge_harness_providers.redaction import Redactor

Wording = Callable[[str], str]


@contextmanager
def one_family_of_errors(wording: Wording = str) -> Iterator[None]:
    """Raise every expected error as a JudgeHarnessError, reworded and with no key in it."""
    try:
        yield
    except (PromptError, SetupError) as error:
        raise InputError(Redactor().redact_text(wording(str(error)))) from None
    except JudgeHarnessError as error:
        error.args = (Redactor().redact_text(wording(str(error))),)
        raise


@dataclass
class Execution[Outcome: Result]:
    kind: type[Job[Outcome]]
    data: Any
    given: Mapping[str, Any]
    wording: Wording = str  # Messages name the command line's flags; this can respell them.
    implied: Mapping[str, Any] = field(default_factory=dict)  # Options to use where they apply.

    def run(self) -> Outcome:
        with one_family_of_errors(self.wording):
            job, options, outputs = self._prepare()
            with outputs.defer_errors():
                run_to_end(job.ask())
            result = self._finish(job, options, outputs)
        if result.interrupted:
            raise Interrupted(result)
        return result

    async def run_async(self) -> Outcome:
        """Reading and statistics take a thread, so that the caller's loop stays free."""
        with one_family_of_errors(self.wording):
            job, options, outputs = await asyncio.to_thread(self._prepare)
            with outputs.defer_errors():
                await job.ask()
            result = await asyncio.to_thread(self._finish, job, options, outputs)
        if result.interrupted:
            raise asyncio.CancelledError
        return result

    def _prepare(self) -> tuple[Job[Outcome], RunOptions, Outputs]:
        options = with_config(self.kind.options_class(**{**self.implied, **self.given}))
        outputs = Outputs(options, [self.data])
        return self.kind(self.data, options, self.given.keys()), options, outputs

    def _finish(self, job: Job[Outcome], options: RunOptions, outputs: Outputs) -> Outcome:
        result = assess(job.analyse())
        if job.calibration_to_save and isinstance(options, CalibratingOptions):
            with outputs.defer_errors():
                job.calibration_to_save.save(Path(str(options.save_calibration)))
        result = outputs.report_errors(result)
        # Quotations are found by their exact text, so they are removed before any rewording.
        without_texts = None
        if options.no_texts:
            without_texts = rewrite_messages(remove_texts(result), self.wording)
        result = replace(rewrite_messages(result, self.wording), without_texts=without_texts)
        return outputs.save(result)
