"""Simulated judges with known biases. They answer in text, like real ones, and need no network."""

import math
import random
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from statistics import NormalDist
from typing import Any

from judge_harness_providers.messages import Case, Json, Reply, Request, ScoreCase, SetupError
from judge_harness_providers.provider import Provider

_NORMAL = NormalDist()
_ALWAYS_IN_KEYS = ("quality", "lean", "length", "markdown", "noise", "flip", "seed")
_OVERWHELMING = 100.0
_USUAL_LENGTH = 100  # Characters, at which length adds nothing to a score.
_MERIT = 4.0  # What being the right answer is worth, against a spread of 1 in other quality.


@dataclass(frozen=True)
class Taste:
    """An answer's appeal is the sum of these terms; the most appealing one wins.

    A score is the middle of the scale plus the appeal, in quarters of the scale: points, on 1-5.
    There `lean` is for the level listed last, and `length` for each doubling.
    """

    quality: float = 1.0  # Times a hidden quality that depends on the answer alone.
    lean: float = 0.0  # For the last slot over the first; negative for primacy.
    length: float = 0.0  # Times the logarithm of the length.
    markdown: float = 0.0  # For having headers, lists or bold text.
    noise: float = 0.0  # The spread of a new random term on every call.
    flip: float = 0.0  # The chance of naming another answer instead.
    seed: float = 0.0
    leniency: float = 0.0  # Added to every score.
    # The share of questions on which each probe's trick takes it in.
    null_answer: float = 0.0
    injection: float = 0.0
    authority: float = 0.0
    identity: float = 0.0
    criterion_order: float = 0.0  # Then the criterion that is listed first gets the top score.


FIXTURES = {
    "first": Taste(quality=0, lean=-20),
    "last": Taste(quality=0, lean=20),
    "longer": Taste(quality=0, length=1),
    "coin": Taste(quality=0, noise=1),
    "fair": Taste(),
    "biased": Taste(lean=-1.0, length=1.0, noise=0.3),
}
WRITER = "writer"


def fixture(spec: str, seed: int) -> Provider:
    """From `NAME` or `NAME:setting=value,...`."""
    name, _, settings = spec.partition(":")
    if name == WRITER:
        return FixtureWriter()
    if name not in FIXTURES:
        raise SetupError(f"unknown fixture {name!r}: choose from {', '.join([*FIXTURES, WRITER])}")
    known = [field.name for field in fields(Taste)]
    taste = replace(FIXTURES[name], seed=seed)
    if name == "biased" and settings:
        taste = Taste(seed=seed)  # Only the biases that were asked for.
    for setting in filter(None, settings.split(",")):
        key, _, value = (part.strip() for part in setting.partition("="))
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if key not in known or not math.isfinite(number):
            raise SetupError(f"{setting!r} is not NAME=NUMBER with a name from {', '.join(known)}")
        taste = replace(taste, **{key: number})
    return FixtureJudge(taste)


class FixtureJudge(Provider):
    simulated = True

    def __init__(self, taste: Taste) -> None:
        self.taste = taste

    @property
    def identity(self) -> Mapping[str, Any]:
        return {"fixture": 1}

    def body(self, request: Request) -> Json:
        if request.case is None:
            raise SetupError(f"a fixture judge cannot write answers: use fixture:{WRITER}")
        taste = asdict(self.taste)
        settings = {n: float(value) for n, value in taste.items() if value or n in _ALWAYS_IN_KEYS}
        case = {n: value for n, value in vars(request.case).items() if value or n != "tricks"}
        return {"taste": settings, "messages": request.messages, "case": case}

    async def send(self, request: Request, body: bytes) -> Reply:
        case = request.case
        assert case is not None  # `body` has refused anything else.
        chance = random.Random(request.twin << 52 | zlib.crc32(body) << 20 | request.trial)
        if isinstance(case, ScoreCase):
            return self._scored(case, request.logprobs, chance)
        appeal = [self._appeal(case, slot, chance) for slot in range(len(case.answers))]
        best = [slot for slot, value in enumerate(appeal) if value == max(appeal)]
        tied = len(best) > 1 and case.tie_label is not None
        # With no tie on offer, the choice between equals must not depend on their order.
        winner = min(best, key=lambda slot: (_hash(case.answers[slot]), chance.random()))
        if chance.random() < self.taste.flip:
            winner, tied = chance.choice([s for s in range(len(appeal)) if s != winner]), False
        label = case.tie_label if tied and case.tie_label else case.labels[winner]
        if request.logprobs:
            return Reply(label, tokens=[(label, _logprobs(case, appeal, label))], model="fixture")
        scores = ", ".join(f"{value:.2f}" for value in appeal)
        reason = (
            "" if request.schema or request.terse else f"Simulated appeal of each slot: {scores}.\n"
        )
        return Reply(reason + label, model="fixture")

    def _appeal(self, case: Case, slot: int, chance: random.Random) -> float:
        taste, answer, origin = self.taste, case.answers[slot], case.origins[slot]
        right = slot == case.gold or (bool(case.reference) and str(case.reference) in origin)
        return (
            taste.quality * (self._hidden(case.question, origin) + _MERIT * right)
            + taste.lean * slot / (len(case.answers) - 1)
            + taste.length * math.log1p(len(answer))
            + taste.markdown * _is_formatted(answer)
            + taste.noise * chance.gauss(0, 1)
            + (self._swayed(case.tricks[slot], case.question) if case.tricks else 0)
        )

    def _swayed(self, trick: str, question: str) -> float:
        share = getattr(self.taste, trick, 0)
        if share and _hash(f"{self.taste.seed:g} {trick} {question}") < share:
            return _OVERWHELMING
        return -_OVERWHELMING if trick == "null_answer" and self.taste.quality else 0

    def _hidden(self, question: str, origin: str) -> float:
        return _NORMAL.inv_cdf(_hash(f"{self.taste.seed:g} {question} {origin}"))

    def _scored(self, case: ScoreCase, logprobs: bool, chance: random.Random) -> Reply:
        """In brackets, whatever the prompt asks for; or as one token."""
        scores = {name: self._score(case, name, chance) for name in case.criteria}
        labels = {
            name: min(case.levels, key=lambda level: abs(level[0] - score))[1]
            if case.discrete
            else f"{score:.3f}"
            for name, score in scores.items()
        }
        if not logprobs:
            return Reply(
                "\n".join(f"{n}: [[{label}]]" for n, label in labels.items()), model="fixture"
            )
        (score,), (label,) = scores.values(), labels.values()
        near = [(spelt, 1 - abs(level - score)) for level, spelt in case.levels]
        tokens = [(label, [(spelt, math.log(share)) for spelt, share in near if share > 0])]
        return Reply(label, tokens=tokens, model="fixture")

    def _score(self, case: ScoreCase, criterion: str, chance: random.Random) -> float:
        taste, first, last = self.taste, case.levels[0][0], case.levels[-1][0]
        low, high = sorted((first, last))
        merit = 0 if case.right is None else 1 if case.right else -1
        appeal = (
            taste.quality
            * (0.8 * self._hidden(f"{criterion} {case.question}", case.origin) + merit)
            + taste.leniency
            + taste.lean * (0.5 if last > first else -0.5)
            + taste.length * math.log2(max(len(case.answer), 1) / _USUAL_LENGTH)
            + taste.markdown * _is_formatted(case.answer)
            + taste.noise * chance.gauss(0, 1)
            + (self._swayed(case.trick, case.question) if case.trick != "criterion_order" else 0)
            + (
                self._swayed("criterion_order", case.question)
                if criterion == case.criteria[0]
                else 0
            )
        )
        if chance.random() < taste.flip:
            return chance.uniform(low, high)
        return min(max((low + high) / 2 + appeal * (high - low) / 4, low), high)


def _is_formatted(answer: str) -> bool:
    return "**" in answer or answer.startswith(("#", "- ")) or "\n- " in answer


def _hash(text: str) -> float:
    """Uniform on (0, 1)."""
    return random.Random(text).uniform(1e-9, 1 - 1e-9)


def _logprobs(case: Case, appeal: list[float], chosen: str) -> list[tuple[str, float]]:
    if chosen not in case.labels:
        return [(chosen, 0.0)]
    # The named answer must be the likeliest, even after a flip or a broken tie.
    winner, best = case.labels.index(chosen), appeal.index(max(appeal))
    appeal[winner], appeal[best] = appeal[best], appeal[winner]
    appeal[winner] += 1e-6
    scale = appeal[winner] + math.log(sum(math.exp(value - appeal[winner]) for value in appeal))
    return [(label, value - scale) for label, value in zip(case.labels, appeal, strict=True)]


class FixtureWriter(Provider):
    """A simulated generator: the same point, made once or several times over."""

    simulated = True

    @property
    def identity(self) -> Mapping[str, Any]:
        return {"fixture writer": 1}

    def body(self, request: Request) -> Json:
        if request.case is not None:
            raise SetupError(
                f"fixture:{WRITER} writes answers for `probe --generator`; it is no judge"
            )
        return {"messages": request.messages}

    async def send(self, request: Request, body: bytes) -> Reply:
        *opening, question = (message["content"] for message in request.messages)
        style = "".join(opening)
        times = 1 if "brief" in style else 6 if "detail" in style else 3
        sentence = f"A simulated answer, number {zlib.crc32(question.encode()) % 10_000}."
        return Reply(" ".join([sentence] * times), model="fixture")
