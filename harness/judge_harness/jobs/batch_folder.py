"""A folder of OpenAI batch files: writing requests, and taking their results into the cache."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, Self

from judge_harness.calling.cache import ReplyCache, cache_folder
from judge_harness.calling.call import Call, RunningJudge
from judge_harness.errors import InputError, shown
from judge_harness.judges.build import remote_provider
from judge_harness.judges.grader import Grader
from judge_harness.judges.settings import nature_of
from judge_harness.options import Judge
from judge_harness.readers.files.json_text import read_json, read_lines
from judge_harness.readers.files.text import open_bytes
from judge_harness.storage import check_format, write_whole
from judge_harness_providers.messages import CallError, RejectedError, Reply
from judge_harness_providers.remote import RemoteProvider
from judge_harness_providers.secrets import harmless_headers, masked_url, secrets_in
from judge_harness_providers.wires import BATCH_ROUTE

BATCH_FORMAT = 1
MOST_REQUESTS, MOST_BYTES = 50_000, 200_000_000
MANIFEST = "batch.json"


@dataclass
class RequestFile:
    name: str
    judge: str
    reach: dict[str, Any]  # The judge's settings that say how to reach its server. No key.
    secret_headers: bool = False  # It had some, and they were not stored.
    file_id: str | None = None
    batch_id: str | None = None
    collected: bool = False
    superseded: bool = False  # By a later export. Kept, because its results may still arrive.
    sent: int | None = None  # Requests in its latest upload.
    most: int | None = None  # In one upload, once the account's queue has refused more.

    def provider(self) -> RemoteProvider:
        return remote_provider(Judge(**self.reach))


@dataclass(frozen=True)
class BatchStatus:
    """Where a batch folder's latest export stands."""

    files: tuple[str, ...]
    requests: int
    missing: tuple[str, ...]  # The ids of requests with no reply in the cache.
    imported: int = 0
    errors: dict[str, str] = field(default_factory=dict)  # By request id.
    unknown: int = 0  # Results that belong to no request of this folder.
    running: tuple[str, ...] = ()
    ended_badly: dict[str, str] = field(default_factory=dict)  # By hosted batch.


@dataclass
class BatchFolder:
    path: Path
    cache: str
    files: list[RequestFile]

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        path = Path(folder) / MANIFEST
        if not path.exists():
            raise InputError(f"{folder} is not a batch folder: make one with `batch export`")
        content = read_json(path)
        check_format(content.get("format"), BATCH_FORMAT, path)
        try:
            files = [RequestFile(**each) for each in content["files"]]
            for file in files:
                file.name = Path(file.name).name
            return cls(Path(folder), content["cache"], files)
        except KeyError, TypeError:
            raise InputError(f"{path} is damaged") from None

    def save(self) -> None:
        content = {"format": BATCH_FORMAT, "cache": self.cache, "files": [*map(asdict, self.files)]}
        write_whole(self.path / MANIFEST, json.dumps(content, indent=1).encode())

    @property
    def current(self) -> list[RequestFile]:
        return [file for file in self.files if not file.superseded]

    @property
    def running(self) -> list[RequestFile]:
        return [file for file in self.files if file.batch_id and not file.collected]

    def unanswered(self, file: RequestFile) -> bytes:
        """The file, less the requests that were answered some other way since its export."""
        with (
            ReplyCache(cache_folder(self.cache)) as store,
            open_bytes(self.path / file.name) as lines,
        ):
            keys = (line["custom_id"] for _, line in _lines(self.path / file.name))
            lacking = (line for key, line in zip(keys, lines, strict=False) if not store.get(key))
            return b"".join(islice(lacking, file.most))

    def take_in(
        self, results: Iterable[Path], cache: str | Path | None = None, hosted: bool = False
    ) -> BatchStatus:
        requests = {}
        for file in self.files:
            provider, path = file.provider(), self.path / file.name
            for number, line in _lines(path):
                try:
                    prompt = "\n\n".join(message["content"] for message in line["body"]["messages"])
                except KeyError, TypeError:
                    raise InputError(f"{path}, line {number}: the request is damaged") from None
                requests[line["custom_id"]] = (file, provider, prompt)
        results = list(results)
        asked = {} if hosted else {key: provider for key, (_, provider, _) in requests.items()}
        for path in results:
            _check_results(path, asked)
        imported, unknown, errors = 0, 0, {}
        with ReplyCache(cache_folder(cache or self.cache)) as store:
            for _, key, status, body in chain.from_iterable(map(_results, results)):
                if key not in requests:
                    unknown += 1
                elif store.get(key) is None:
                    file, provider, prompt = requests[key]
                    try:
                        store.add(key, file.judge, _reply(provider, status, body, prompt))
                        imported += 1
                    except CallError as error:
                        errors[key] = str(error)
            wanted = [key for key, (file, *_) in requests.items() if not file.superseded]
            missing = tuple(key for key in wanted if store.get(key) is None)
        return BatchStatus(
            files=tuple(str(self.path / file.name) for file in self.current),
            requests=len(wanted),
            missing=missing,
            imported=imported,
            errors={key: errors[key] for key in missing if key in errors},
            unknown=unknown,
            running=tuple(str(file.batch_id) for file in self.running),
        )


def _lines(path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in read_lines(path):
        if not (isinstance(line, dict) and isinstance(line.get("custom_id"), str)):
            raise InputError(f"{path}, line {number}: not a line of a batch file: no custom_id")
        yield number, line


def _reply(provider: RemoteProvider, status: int, body: Any, prompt: str) -> Reply:
    try:
        return provider.redactor.redact_reply(provider.read(status, body, {}, prompt))
    except CallError as error:
        provider.redactor.redact_call_error(error)
        if not (isinstance(error, RejectedError) and error.status == "refused"):
            raise
        return Reply(str(error), "refusal")  # Another batch would only be filtered again.


def _check_results(path: Path, asked: Mapping[str, RemoteProvider]) -> None:
    """Before any is cached, where it would stand for good."""
    seen: dict[str, int] = {}
    for number, key, _, body in _results(path):
        if not (isinstance(body, dict) and body.get("choices")):
            continue
        if seen.setdefault(key, hash(str(body["choices"]))) != hash(str(body["choices"])):
            raise InputError(f"{path}, line {number}: conflicts with an earlier result for its id")
        if key in asked and not asked[key].could_answer_as(str(body.get("model") or "")):
            raise InputError(
                f"{path}, line {number}: the reply is from {shown(body['model'])}, but the request "
                f"was for {shown(asked[key].model)}: export for the model that you run"
            )


def _results(path: Path) -> Iterator[tuple[int, str, int, Any]]:
    for number, line in _lines(path):
        if not line.keys() & {"response", "error"}:
            raise InputError(f"{path}, line {number}: not a batch result: it has no response")
        response = line["response"] if isinstance(line.get("response"), dict) else {}
        status = response["status_code"] if isinstance(response.get("status_code"), int) else 200
        # vLLM has put the completion both under `body` and directly under `response`.
        body = {"error": line["error"]} if line.get("error") else response.get("body", response)
        yield number, line["custom_id"], status, body


class RequestWriter:
    """A file holds one judge's requests. A new one starts at either limit."""

    def __init__(self, folder: BatchFolder, graders: Iterable[Grader]) -> None:
        self._folder = folder
        self._blanks = {grader.name: _blank_file(grader) for grader in graders}
        self._lines: dict[str, list[bytes]] = {name: [] for name in self._blanks}
        self._sizes = dict.fromkeys(self._blanks, 0)

    def add(self, judge: RunningJudge, call: Call) -> None:
        fields = (call.key.encode(), BATCH_ROUTE.encode(), call.body)
        line = b'{"custom_id":"%b","method":"POST","url":"%b","body":%b}\n' % fields
        name = judge.name
        if len(self._lines[name]) == MOST_REQUESTS or self._sizes[name] + len(line) > MOST_BYTES:
            self._flush(name)
        self._lines[name].append(line)
        self._sizes[name] += len(line)

    def _flush(self, judge: str) -> None:
        if self._lines[judge]:
            files = self._folder.files
            names = (f"requests-{number:03}.jsonl" for number in count(len(files) + 1))
            unused_name = next(name for name in names if not (self._folder.path / name).exists())
            files.append(replace(self._blanks[judge], name=unused_name))
            write_whole(self._folder.path / files[-1].name, self._lines[judge])
        self._lines[judge], self._sizes[judge] = [], 0

    def save(self) -> None:
        for judge in self._lines:
            self._flush(judge)
        self._folder.save()


def _blank_file(grader: Grader) -> RequestFile:
    settings = grader.settings
    endpoint = remote_provider(settings).endpoint if nature_of(settings) == "server" else None
    if endpoint is None or endpoint.preset.wire != "openai":
        raise InputError(f"batch files are in OpenAI's format, which {grader.name} does not speak")
    reach = {name: getattr(settings, name) for name in ("api_key_env", "api_key_header", "spec")}
    if any(secrets_in(settings.extra_body)):
        raise InputError(
            "a batch file holds --extra-body in full, and a text in it could be a key: leave it out"
        )
    headers, hidden = harmless_headers(endpoint.extra_headers), masked_url(endpoint.url)[1]
    from_variable = hidden and not settings.base_url  # It is read again when it is needed.
    reach |= {"base_url": None if from_variable else endpoint.public_url, "headers": headers}
    withheld = headers != endpoint.extra_headers or bool(hidden and settings.base_url)
    return RequestFile("", grader.name, reach, withheld)
