"""Works out each judge's settings, from its own and the run's."""

import importlib
import os
import sys
from collections.abc import Collection
from functools import reduce
from typing import Any, Literal

from judge_harness.declaring import Needs
from judge_harness.errors import InputError, shown
from judge_harness.options import Judge, JudgeLike, JudgeSettings, RunOptions
from judge_harness_providers.presets import PRESETS
from judge_harness_providers.user_errors import describe_exception

Nature = Literal["server", "fixture", "function", "compare"]
SERVICES = (*PRESETS, "python", "fixture")
# A fixture takes everything, since it stands in for any judge.
_OFFERS: dict[Nature, tuple[Needs, ...]] = {
    "server": ("calls", "prompt", "server"),
    "fixture": ("calls", "prompt", "server"),
    "function": ("calls", "prompt"),
    "compare": ("calls",),
}
_ENDPOINT = {"base_url", "api_key_env", "api_key_header", "headers"}
_READING = {"verdict_format", "choices"}


def service_of(spec: str) -> str:
    return spec.strip().partition(":")[0].lower()


def as_judge(described: JudgeLike) -> Judge:
    if isinstance(described, Judge):
        return described
    return Judge(spec=described) if isinstance(described, str) else Judge(function=described)


def name_of(judge: Judge) -> str:
    code = judge.function or judge.compare or judge.score
    return judge.name or judge.spec or getattr(code, "__name__", "function")


def can_be_called(judge: Judge) -> bool:
    """Otherwise it can only be the name of a recorded judge."""
    return judge.spec is None or (":" in judge.spec and service_of(judge.spec) in SERVICES)


def nature_of(judge: Judge) -> Nature:
    if judge.spec is not None:
        return "fixture" if service_of(judge.spec) == "fixture" else "server"
    return "function" if judge.function else "compare"


def applies(name: str, judge: Judge) -> bool:
    needs = Judge.declarations()[name].needs
    return needs is None or needs in _OFFERS[nature_of(judge)]


def own_settings(described: JudgeLike) -> Judge:
    """With any python:MODULE:NAME imported, and nothing set that cannot apply."""
    judge = as_judge(described)
    if (
        sum(each is not None for each in (judge.spec, judge.function, judge.compare, judge.score))
        != 1
    ):
        raise InputError(
            "a judge needs one of: a spec such as openai:MODEL, a function, compare or score"
        )
    if judge.spec and service_of(judge.spec) == "python":
        inner = own_settings(imported(judge.spec))
        outer = {name: value for name, value in judge.values().items() if name != "spec"}
        judge = inner.updated(**{"name": inner.name or judge.spec} | outer)
    for name in sorted(judge.given):
        if not applies(name, judge):
            raise InputError(f"{name} cannot apply to {name_of(judge)}, {why_not(judge)}")
    return judge


def why_not(judge: Judge) -> str:
    return (
        "which is code that is sent no prompt"
        if nature_of(judge) == "compare"
        else "which is code, not a server"
    )


def inherited(judge: Judge, options: RunOptions, withheld: Collection[str] = ()) -> dict[str, Any]:
    """The run's settings that this judge takes."""
    offered = (options.given & JudgeSettings.declarations().keys()) - judge.given - set(withheld)
    if judge.base_url:  # The run's key is not meant for a judge on a server of its own.
        offered -= _ENDPOINT
    if judge.parse:
        offered -= _READING
    if "prompt" in judge.given and str(judge.prompt) != str(options.prompt):
        offered -= {"var"} if "prompt" in options.given else set()
    return {name: getattr(options, name) for name in offered if applies(name, judge)}


def imported(spec: str) -> JudgeLike:
    module, _, name = spec.strip().partition(":")[2].rpartition(":")
    if not (module and name):
        raise InputError(f"{shown(spec)} is not python:MODULE:NAME")
    module = module.removesuffix(".py").removeprefix("./").replace("/", ".")
    if os.getcwd() not in sys.path:  # It stays, for what the module imports later.
        sys.path.insert(0, os.getcwd())
    importlib.invalidate_caches()
    try:
        found: object = reduce(getattr, name.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:  # Importing runs the user's code.
        raise InputError(f"cannot load {spec}: {describe_exception(error)}") from None
    if isinstance(found, type) or not (isinstance(found, Judge) or callable(found)):
        raise InputError(f"{spec} is neither a Judge nor a function from a prompt to a reply")
    return found
