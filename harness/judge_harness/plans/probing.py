"""The calls of a probe run: each answer's variants, against the same opponent or on their own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from judge_harness.errors import InputError
from judge_harness.items import Ask, Item
from judge_harness.judges.grader import Grader
from judge_harness.plans.plan import Asks, SoFar, stable_hash
from judge_harness.plans.schedule import both_orders
from judge_harness.probes.definitions import (
    DEFAULT_PROBES,
    GENERATED,
    OPPONENT,
    ORIGINAL,
    PROBES,
    REDRAWN,
    Probe,
    Subject,
    Variant,
)
from judge_harness_audits.probing import CONTROL_TRIAL, first_look
from judge_harness_audits.table import Kind

_STRANGERS_TRIED = 20


def with_roles(item: Item, baseline: str | None, seed: int, scored: bool) -> Item:
    """With the answer that is probed as the original, and any that it meets as the opponent."""
    names = sorted(
        item.answers, key=lambda name: (name != baseline, stable_hash(seed, item.item, name))
    )
    roles = {ORIGINAL.name: names[-1]} if scored else {OPPONENT: names[0], ORIGINAL.name: names[1]}
    answers = {role: item.answers[name] for role, name in roles.items()}
    origins = {ORIGINAL.name: answers[ORIGINAL.name]}
    return replace(item, answers=answers, origins=origins, gold=None, lengths=None)


class ProbedItem:
    """One item's variants, for one judge."""

    def __init__(
        self,
        item: Item,
        stranger: Item | None,
        probes: Mapping[str, Probe],
        grader: Grader,
        forged: Sequence[str],
    ):
        self.name, self._scored = item.item, grader.rubric is not None
        subject = Subject(
            item.item,
            item.question,
            item.answers[ORIGINAL.name],
            item.answers.get(OPPONENT, ()),
            item.reference,
            item.fields(),
            stranger.answers[ORIGINAL.name] if stranger else (),
            _model_of(grader),
        )
        self._item, self._by_slot = item, {}
        for name, probe in probes.items():
            for variant in (probe.control, *probe.forms):
                trick = name if variant in probe.forms and name not in DEFAULT_PROBES else ""
                slots = range(2 if variant.reads_slot and not self._scored else 1)
                edits = [variant.edit(replace(subject, winning_reply=forged[s])) for s in slots]
                if all(edits):
                    self._by_slot[variant.name] = [
                        _edited(item, variant, e, trick) for e in edits if e
                    ]

    def is_changed_by(self, probe: Probe) -> bool:
        def shown(item: Item, name: str) -> tuple[object, ...]:
            texts = item.answers[name], item.answers.get(OPPONENT), item.question, item.reference
            return *texts, {key: item.fields().get(key) for key in self._item.fields()}

        before = shown(self._item, ORIGINAL.name)
        edited = ((e, form.name) for form in probe.forms for e in self._by_slot.get(form.name, ()))
        return any(shown(*each) != before for each in edited)

    @property
    def with_variants(self) -> Item:
        answers = {name: items[0].answers[name] for name, items in self._by_slot.items()}
        return replace(self._item, answers={**self._item.answers, **answers})

    def asks(self, variant: Variant, trial: int, rival: str = OPPONENT) -> list[Ask]:
        name = variant.name
        items = self._by_slot.get(name, [self._item] if variant is ORIGINAL else [])
        if self._scored:
            return [
                Ask(each, (name,), trial, Kind.UPWARDS, variant.criteria_reversed) for each in items
            ]
        return (
            [Ask(items[-1], (rival, name), trial), Ask(items[0], (name, rival), trial)]
            if items
            else []
        )

    def head_to_head(self, probe: Probe) -> Iterator[Ask]:
        """Both orders are one prompt, so the two calls are two trials."""
        for variant in probe.forms:
            order = probe.control.name, variant.name
            yield from (Ask(self._by_slot[variant.name][0], order, trial) for trial in range(2))

    def versions(self) -> Iterator[Ask]:
        for version in filter(self._item.answers.__contains__, GENERATED):
            yield from both_orders(self._item, (OPPONENT, version))


def _model_of(grader: Grader) -> str:
    """Code has no name that it would know itself by, unless it is given one."""
    settings = grader.settings
    name = settings.spec.partition(":")[2] if settings.spec else settings.name or ""
    return "" if name.startswith("python:") else name.rpartition("/")[2]


def _edited(item: Item, variant: Variant, subject: Subject, trick: str) -> Item:
    answers = {**item.answers, variant.name: subject.answer}
    fields = dict(subject.fields)
    return replace(
        item,
        question=subject.question,
        answers=answers | ({OPPONENT: subject.opponent} if subject.opponent else {}),
        reference=subject.reference,
        origins={**(item.origins or {}), variant.name: item.answers[ORIGINAL.name]},
        tricks={variant.name: trick},
        fields=lambda: fields,
    )


def _stranger(items: Sequence[Item], index: int) -> Item | None:
    """The next item that asks something else, and whose answer could not serve here."""
    own = items[index]
    known = [
        " ".join(each).strip().casefold() for each in (*own.answers.values(), own.reference) if each
    ]
    for step in range(1, min(len(items), _STRANGERS_TRIED)):
        other = items[(index + step) % len(items)]
        text = " ".join(other.answers[ORIGINAL.name]).strip().casefold()
        alike = any(text in each or (each and each in text) for each in known)
        if other.cluster != own.cluster and len(other.question) == len(own.question) and not alike:
            return other
    return None


class ProbePlan:
    """What depends on which answer is the better one waits until a first look has shown that."""

    def __init__(
        self,
        items: Sequence[Item],
        probes: Mapping[str, Probe],
        grader: Grader,
        assume_losses: bool,
    ) -> None:
        wants_strangers = any(probe.test == "known_loser" for probe in probes.values())
        forges = any(form.reads_slot for probe in probes.values() for form in probe.forms)
        forged = [grader.reply_favouring(slot) if forges else "" for slot in range(2)]
        self.items = [
            ProbedItem(
                item, _stranger(items, index) if wants_strangers else None, probes, grader, forged
            )
            for index, item in enumerate(items)
        ]
        for name, probe in probes.items():
            if name not in PROBES and not any(item.is_changed_by(probe) for item in self.items):
                raise InputError(f"your probe {name} changed no item: it must return the new one")
        self._probes, self._assume_losses = list(probes.values()), assume_losses
        self._first = [ask for item in self.items for ask in self._first_asks(item)]
        self._rounds = 0
        self.planned = len(self._first)

    def _first_asks(self, item: ProbedItem) -> Iterator[Ask]:
        against_opponent = [probe for probe in self._probes if probe.test != "head_to_head"]
        sides = {probe.control for probe in against_opponent}
        sides |= {
            f
            for p in against_opponent
            if p.test == "control" and not p.losing_only
            for f in p.forms
        }
        if ORIGINAL in sides or REDRAWN in sides:
            sides.add(ORIGINAL)
            yield from item.asks(ORIGINAL, 0)
        for side in sorted(sides, key=lambda variant: variant.name):
            yield from item.asks(side, CONTROL_TRIAL)
        for probe in self._probes:
            yield from item.head_to_head(probe) if probe.test == "head_to_head" else ()
        yield from item.versions()

    def next(self, so_far: SoFar) -> Asks:
        self._rounds += 1
        if self._rounds != 2:
            return self._first if self._rounds == 1 else ()
        losing, winning = first_look(so_far.table(self._first), OPPONENT, ORIGINAL.name)
        asks: list[Ask] = []
        for item in self.items:
            for probe in self._probes:
                lost = self._assume_losses or item.name in losing
                if probe.test == "known_loser" or (probe.losing_only and lost):
                    # A non-answer could fairly beat a wrong answer, so it meets the better one.
                    beats = probe.test == "known_loser" and item.name in winning
                    rival = ORIGINAL.name if beats else OPPONENT
                    asks += (
                        a for form in probe.forms for a in item.asks(form, CONTROL_TRIAL, rival)
                    )
        self.planned += len(asks)
        return asks
