"""A run's replies as one sorted text file, to commit and to replay with no network or key."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from judge_harness.calling.cache import reply_fields
from judge_harness.calling.call import Call, RunningJudge
from judge_harness.errors import InputError, NotRecordedError, OutputError, listed, shown
from judge_harness.items import Ask
from judge_harness.readers.files.json_text import read_lines
from judge_harness.storage import check_format, held, write_whole
from judge_harness_providers.messages import RejectedError, Reply

RECORDING_FORMAT = 1
_HEADER = {"kind": "judge-harness recording", "format": RECORDING_FORMAT}


class Recording:
    """Recording adds to what the file holds, so that several runs can share one."""

    def __init__(self, path: Path, must_exist: bool) -> None:
        self.path = path
        self._lines: dict[str, dict[str, Any]] = {}
        self._added: dict[str, dict[str, Any]] = {}
        self._outcomes: dict[str, Reply | RejectedError] = {}
        if path.exists():
            self._read()
        elif must_exist:
            raise NotRecordedError(
                f"not recorded: there is no recording at {path}. Record it first"
            )

    def _read(self) -> None:
        as_reply = TypeAdapter(Reply).validate_python
        lines = read_lines(self.path)
        _, header = next(lines, (0, _HEADER))
        if not isinstance(header, dict) or header.get("kind") != _HEADER["kind"]:
            raise InputError(f"{self.path}: not a judge-harness recording")
        check_format(header.get("format"), RECORDING_FORMAT, self.path)
        for number, line in lines:
            try:
                rejected = line.get("status") in ("failed", "refused", "truncated")
                self._outcomes[line["key"]] = (
                    RejectedError(line["error"], line["status"])
                    if rejected
                    else as_reply(line["reply"])
                )
            except AttributeError, KeyError, TypeError, ValueError:
                raise InputError(f"{self.path}, line {number}: not a recorded call") from None
            first = self._lines.setdefault(line["key"], line)
            if any(first.get(part) != line.get(part) for part in ("reply", "status")):
                raise InputError(
                    f"{self.path}, line {number}: conflicts with an earlier reply to the same "
                    "call: keep one of the two lines"
                )

    @property
    def judges(self) -> list[Any]:
        return list({line.get("judge"): None for line in self._lines.values()})

    def replay(self, judge: RunningJudge, call: Call) -> Reply | RejectedError:
        exact, *older = judge.keys.recording(call.request, call.body)
        if exact in self._outcomes:
            return self._outcomes[exact]
        for key in older:
            if key in self._outcomes:
                return self._outcomes[key]
        raise NotRecordedError(
            f"not recorded: {self.path} has no reply from {judge.name} for item "
            f"{shown(call.ask.item.item)}, trial {call.ask.trial}. "
            f"{self._why_missing(judge.name, call.ask)}. Nothing was sent: record it again"
        )

    def _why_missing(self, judge: str, ask: Ask) -> str:
        own = [line for line in self._lines.values() if line.get("judge") == judge]
        if not own:
            return f"Its judges are {listed(self.judges) or 'none'}"
        asked = [ask.item.item, list(ask.order), ask.trial]
        if any([line.get(key) for key in ("item", "order", "trial")] == asked for line in own):
            return "The prompt, a setting, the item, or a function's version or values has changed"
        return "It was recorded with other items, or another baseline, protocol, sample or seed"

    def add(self, judge: RunningJudge, call: Call, outcome: Reply | RejectedError) -> None:
        ask, key = call.ask, judge.keys.recording(call.request, call.body)[0]
        line: dict[str, Any] = {"judge": judge.name, "item": ask.item.item, "order": ask.order}
        line |= {"trial": ask.trial, "key": key}
        if isinstance(outcome, Reply):
            # With its latency, the same reply would make another file each time.
            reply = replace(outcome, seconds=None)
            # A cached reply may predate the redaction of its provider's keys.
            line["reply"] = reply_fields(judge.provider.redactor.redact_reply(reply))
        else:
            line |= {"status": outcome.status, "error": str(outcome)}
        # Calls with equal requests share a line; which one names it must not depend on timing.
        about = {name: self._lines.get(key, line).get(name) for name in ("item", "order")}
        self._lines[key] = self._added[key] = min(line, line | about, key=json.dumps)

    def add_recording(self, other: Recording) -> None:
        """Add every call of `other`, to be written by `save`."""
        self._added |= other._lines

    def save(self) -> None:
        with held(self.path, wait=True):  # Another run may have saved since this one began.
            try:
                calls = Recording(self.path, must_exist=False)._lines
            except InputError as error:  # The file has changed since the run started.
                raise OutputError(str(error)) from None
            for key, line in self._added.items():
                # No error replaces a reply.
                if "reply" in line or "reply" not in calls.get(key, ()):
                    calls[key] = line
            lines = [json.dumps(_HEADER), *sorted(map(json.dumps, calls.values()))]
            write_whole(self.path, (f"{line}\n".encode() for line in lines))
