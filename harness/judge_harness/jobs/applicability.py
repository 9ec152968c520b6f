"""Refuses an option that could have no effect, rather than let the user believe that it had.

A config file serves many runs, so only the options that were given directly are refused.
"""

from collections.abc import Collection, Iterator, Sequence, Sized

from judge_harness.errors import InputError
from judge_harness.judges.grader import Grader
from judge_harness.judges.settings import applies, why_not
from judge_harness.options import JudgeSettings, PlanOptions, RunOptions

_NEEDS_PROTOCOL = {"repeats": "repeat", "repeat_sample": "repeat", "all_orders": "listwise"}


def _asked_for(options: RunOptions, direct: Collection[str]) -> Iterator[str]:
    """An empty value, or a switch that stays off, asks for nothing."""
    for name in sorted(direct):
        value, default = getattr(options, name), options.declarations()[name].default
        is_empty = value is None or (isinstance(value, Sized) and not len(value))
        if not is_empty and not (value is False and default is False):
            yield name


def check_recorded(options: RunOptions, direct: Collection[str], source: str) -> None:
    for name in _asked_for(options, direct):
        if options.declarations()[name].needs:
            raise InputError(
                f"{options.flag(name)} cannot apply: {source} holds recorded verdicts, so no judge "
                "is called. To call one, give it questions and answers"
            )


def check_live(options: RunOptions, direct: Collection[str], graders: Sequence[Grader]) -> None:
    for name in _asked_for(options, direct):
        is_a_setting = name in JudgeSettings.declarations()
        if is_a_setting and not any(applies(name, grader.settings) for grader in graders):
            raise InputError(
                f"{options.flag(name)} cannot apply to {graders[0].name}, "
                f"{why_not(graders[0].settings)}"
            )
        protocol = _NEEDS_PROTOCOL.get(name)
        if protocol and isinstance(options, PlanOptions) and protocol not in options.protocol:
            raise InputError(f"{options.flag(name)} cannot apply unless --protocol has {protocol}")


def check_size(calls: int, most: int, options: PlanOptions, extends: bool) -> None:
    """A capped run only ever begins its plan, unless it must first look through all of it."""
    looks_through = extends or options.offline or options.stops_early
    if calls >= most and (looks_through or not 0 < (options.max_calls or 0) < most):
        raise InputError(
            f"the plan has {calls:,} calls a judge, and must stay under the limit of {most:,}: "
            "give --baseline, fewer items, or --max-calls to judge a random sample"
        )
