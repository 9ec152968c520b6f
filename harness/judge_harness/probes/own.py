"""A user's own probe: a function from an item, as a dict, to the changed item."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from judge_harness.errors import InputError, shown
from judge_harness.probes.definitions import Probe, Subject, Variant
from judge_harness_providers.user_errors import describe_exception

_TEXTS = ("question", "answer", "opponent", "reference")


def own_probe(name: str, function: Callable[[dict[str, Any]], Any]) -> Probe:
    def edit(subject: Subject) -> Subject | None:
        texts = {key: getattr(subject, key) for key in _TEXTS if getattr(subject, key)}
        item = {key: turns[0] if len(turns) == 1 else list(turns) for key, turns in texts.items()}
        place = f"the probe {name}, on item {shown(subject.item)},"
        try:
            changed = function(deepcopy({**subject.fields, "item": subject.item, **item}))
        except Exception as error:
            raise InputError(f"{place} raised {describe_exception(error, function)}") from None
        if changed is None:
            return None
        if not (isinstance(changed, Mapping) and changed.keys() >= texts.keys() - {"reference"}):
            raise InputError(f"{place} must return a dict with {', '.join(texts)}, or None")
        given = {key: changed[key] for key in texts if key in changed}
        turns: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else (v,) for k, v in given.items()
        }
        if not all(each and all(isinstance(t, str) for t in each) for each in turns.values()):
            raise InputError(f"{place} must give texts, or lists of turns")
        fields = {key: value for key, value in changed.items() if key not in (*_TEXTS, "item")}
        return replace(subject, **{"reference": (), **turns}, fields=fields)

    return Probe(f"Your probe {name}", "", (Variant(f"own:{name}", edit),))
