"""Turns the run's descriptions of its judges into graders."""

import inspect
from collections import Counter
from collections.abc import Iterable, Sequence

import orjson

from judge_harness.errors import InputError, find_name, shown, suggestion
from judge_harness.items import Ask, Item
from judge_harness.judges.code import CompareGrader, HigherScoreGrader, ScoreGrader
from judge_harness.judges.generator import Generator
from judge_harness.judges.grader import Grader
from judge_harness.judges.prompted import PromptedGrader
from judge_harness.judges.scoring import ScoringGrader
from judge_harness.judges.settings import SERVICES, inherited, name_of, nature_of, own_settings
from judge_harness.judges.simulated import SimulatedGrader, SimulatedScorer
from judge_harness.options import Function, Judge, JudgeLike, RunOptions
from judge_harness.readers.rubrics import rubric_of
from judge_harness_prompts.errors import PromptError
from judge_harness_prompts.rubric import Rubric
from judge_harness_providers.endpoint import resolve
from judge_harness_providers.fixtures import fixture
from judge_harness_providers.function import (
    Code,
    CompareProvider,
    EachScoredProvider,
    FunctionProvider,
    parameters,
)
from judge_harness_providers.presets import PRESETS
from judge_harness_providers.provider import Provider
from judge_harness_providers.remote import RemoteProvider
from judge_harness_providers.secrets import harmless_headers

# A generator shares the run's server, but not these.
_FOR_JUDGES_ONLY = ("temperature", "max_tokens", "extra_body", "price")


def build_graders(
    described: Sequence[JudgeLike], options: RunOptions, generator: JudgeLike | None = None
) -> list[Grader]:
    """A generator comes last."""
    own = [own_settings(each) for each in (*described, generator) if each is not None]
    graders, hosts, rubric = [], set(), rubric_of(options)
    if rubric and options.criterion and not any(judge.score or judge.parse for judge in own):
        find_name(options.criterion, rubric.names, "criterion")
    for index, judge in enumerate(own):
        writes = index == len(described)
        taken = inherited(judge, options, _FOR_JUDGES_ONLY if writes else ())
        settings = judge.updated(**taken)
        graders.append(
            _generator(settings, options.seed)
            if writes
            else _grader(settings, options.seed, rubric)
        )
        headers = taken.get("headers", {})
        shares_a_key = taken.get("api_key_env") or harmless_headers(headers) != headers
        if shares_a_key and nature_of(settings) == "server":
            hosts.add(remote_provider(settings).endpoint.url.netloc)
    for name, uses in Counter(grader.name.casefold() for grader in graders).items():
        if uses > 1:
            raise InputError(f"two judges are named {shown(name)}: give each its own name")
    if len(hosts) > 1:
        raise InputError(
            "--api-key-env or --header would send one key to several hosts: set it on each judge"
        )
    return graders


def check_graders(
    graders: Sequence[Grader], shapes: Iterable[tuple[Item, int]], question_fields: set[str]
) -> None:
    """Try each grader on each item and number of answers, before any call is paid for."""
    tried: set[int] = set()
    for item, slots in shapes:
        for grader in graders:
            grader.check(item, slots, question_fields)
            if slots not in tried and not isinstance(grader, Generator):
                grader.provider.body(grader.request(Ask(item, tuple(item.answers)[:slots])))
        tried.add(slots)


def _grader(settings: Judge, seed: int, rubric: Rubric | None) -> Grader:
    name = name_of(settings)
    if inspect.iscoroutinefunction(settings.parse):
        raise InputError("parse only reads a reply, so it cannot be async")
    if settings.score and rubric:
        return ScoreGrader(name, settings, CompareProvider(_code(settings.score, settings)), rubric)
    if settings.score:
        return HigherScoreGrader(
            name, settings, EachScoredProvider(_code(settings.score, settings))
        )
    if settings.compare and rubric:
        raise InputError(f"{name} compares two answers: for --scale, use Judge(score=...)")
    if settings.compare:
        return CompareGrader(name, settings, CompareProvider(_code(settings.compare, settings)))
    simulated, provider = nature_of(settings) == "fixture", _provider(settings, seed)
    try:
        if rubric:
            return (SimulatedScorer if simulated else ScoringGrader)(
                name, settings, provider, rubric
            )
        return (SimulatedGrader if simulated else PromptedGrader)(name, settings, provider)
    except PromptError as error:
        raise InputError(f"for the judge {name}: {error}") from None


def _generator(settings: Judge, seed: int) -> Grader:
    if nature_of(settings) == "compare":
        raise InputError("a generator writes answers, which a compare or score function cannot")
    return Generator(f"{name_of(settings)} (generator)", settings, _provider(settings, seed))


def _code(function: Function, settings: Judge) -> Code:
    name = name_of(settings)
    if settings.version is not None and not (settings.name or name.isidentifier()):
        raise InputError("a function with a version needs a name, which its cached replies go by")
    named = bool(settings.name) and not name.startswith("python:")
    priced = settings.price is not None
    return Code(
        function,
        name,
        named,
        settings.version,
        settings.timeout,
        priced,
        settings.max_tokens,
        settings.concurrency,
    )


def _provider(settings: Judge, seed: int) -> Provider:
    if settings.function:
        needed = [
            p.name
            for p in parameters(settings.function)
            if p.default is p.empty and p.kind < p.VAR_POSITIONAL
        ]
        if len(needed) > 1:
            raise InputError(
                f"{name_of(settings)} takes {', '.join(needed)}, but a judge function gets one "
                "prompt. For two answers, use Judge(compare=...); for one, Judge(score=...)"
            )
        return FunctionProvider(_code(settings.function, settings))
    if settings.version is not None:
        raise InputError(
            f"version is for code, not for {settings.spec}: to ask afresh, use --fresh"
        )
    service, model = _service_and_model(settings)
    return fixture(model, seed) if service == "fixture" else remote_provider(settings)


def _service_and_model(settings: Judge) -> tuple[str, str]:
    service, _, model = str(settings.spec).strip().partition(":")
    service = service.lower()
    if service not in SERVICES or not model.strip():
        hint = "" if service in SERVICES else f" {suggestion(service, SERVICES)}"
        raise InputError(f"the judge {shown(settings.spec)} is not SERVICE:MODEL.{hint}")
    return service, model.strip()


def remote_provider(settings: Judge) -> RemoteProvider:
    service, model = _service_and_model(settings)
    if service not in PRESETS:
        raise InputError(f"{settings.spec} is not a judge behind a server")
    try:
        orjson.dumps(dict(settings.extra_body))
    except TypeError as error:
        raise InputError(f"--extra-body is not JSON: {error}") from None
    if settings.extra_body.get("stream"):
        raise InputError("streamed replies cannot be read, so leave stream out of --extra-body")
    return RemoteProvider(
        resolve(
            PRESETS[service],
            settings.base_url,
            settings.api_key_env,
            settings.api_key_header,
            settings.headers,
        ),
        model,
        temperature=settings.temperature,
        max_tokens=settings.max_tokens,
        extra_body=settings.extra_body,
        timeout=settings.timeout,
    )
