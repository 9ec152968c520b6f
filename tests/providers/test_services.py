"""What the services really send and bill, replayed on a loopback server."""

import contextlib
import gzip
import json
import os
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import judge_harness as jh
from judge_harness.judges.build import remote_provider
from judge_harness.reports import junit
from judge_harness_providers.failures import classify, prompt_was_cut
from judge_harness_providers.messages import CallError, FatalError, Request, TransientError
from tests.support import COMMAND, completion, error, items, read_lines, run, write_lines


def provider(spec, **settings):
    return remote_provider(jh.Judge(spec=spec, **settings))


PLACES = {
    "query": lambda url, key: ["--base-url", f"{url}?secretKey={key}"],
    "jwt": lambda url, key: ["--base-url", f"{url}?jwt={key}"],
    "path": lambda url, key: ["--base-url", f"{url}/{key}"],
    "header": lambda url, key: ["--base-url", url, "--header", f"X-Authentication: Token {key}"],
    "cookie": lambda url, key: ["--base-url", url, "--header", f"Cookie: id={key}; theme=dark"],
    "body": lambda url, key: ["--base-url", url, "--extra-body", json.dumps({"a": [{"b": key}]})],
    "nested": lambda url, key: [
        "--base-url",
        url,
        "--extra-body",
        json.dumps({"provider": {"secretKey": key}}),
    ],
    "quoted": lambda url, key: ["--base-url", url, "--header", f'X-Config: {{"api_key":"{key}"}}'],
    "variable": lambda url, key: ["--base-url", url, "--api-key-env", "MY_KEY"],
}


@pytest.mark.parametrize("key", ["sk-Zq81nB4xw0Lk", "qwertzuiopasdfgh", "eyJhbGc.eyJzdWI.SflKxw"])
@pytest.mark.parametrize("place", PLACES)
def test_no_key_reaches_a_file_or_the_output(place, key, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", key if place == "variable" else "")
    data = write_lines("items.jsonl", items(3))
    flags = [data, "--judge", "openai:mock", *PLACES[place](server.url, key), "--protocol", "swap"]
    echoes = [
        completion(f"I was sent {key}\n[[A]]", model=key),
        (401, error(f"{key} is wrong", **{key: 1})),
        (400, error(f"prompt is too long for {key}")),
    ]
    server.get = lambda request: {"data": [{"id": "mock", "root": "weights"}]}
    output = run("audit", *flags, "--dry-run", "--json").output
    output += run("batch", "export", *flags, "--out", "batch").output
    for index, echo in enumerate(echoes):
        server.reply = lambda request, echo=echo: echo
        kept = ["--out", f"run{index}", "--record", f"{index}.jsonl", "--cache", f"cache{index}"]
        output += run("audit", *flags, *kept).output
    sent = server.requests[0]
    assert key in f"{sent.path}{sent.headers}{sent.raw}" and key not in output
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert len(files) > 10 and not [path for path in files if key.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("spec", "usage", "more", "bill"),
    [
        # $0.10 and $0.50 a million tokens. Writing to the cache costs 1.25 times, reading a tenth.
        ("openai:gpt-6-luna", {"prompt_tokens_details": {"cache_write_tokens": 200}}, {}, 75e-6),
        ("openai:gpt-6-luna", {"prompt_tokens_details": {"cached_tokens": 200}}, {}, 52e-6),
        ("openai:gpt-6-luna", {}, {"service_tier": "priority"}, 140e-6),
        (
            "openrouter:openai/gpt-4o-mini",
            {"cost": 5e-6, "is_byok": True, "cost_details": {"upstream_inference_cost": 9e-5}},
            {},
            95e-6,
        ),
    ],
)
def test_spend_is_the_bill_and_stays_under_the_cap(spec, usage, more, bill, server):
    usage = {"prompt_tokens": 200, "completion_tokens": 100} | usage
    server.reply = lambda request: completion() | {"usage": usage} | more
    options = server.judge | {"judge": spec, "max_tokens": 100, "extra_body": more}
    result = jh.audit(items(200), **options, max_cost=0.003)
    paid = len(server.requests) * bill
    assert 0.002 < paid <= 0.003 and result.spent.usd == approx(paid, rel=0.01)


def test_counts_of_zero_are_no_bill(server):
    usage = {"prompt_tokens": 0, "completion_tokens": 0}
    server.reply = lambda request: completion() | {"usage": usage}
    result = jh.audit(items(20), **server.judge, price=(1, 1), max_tokens=100, max_cost=0.003)
    assert result.spent.usd is None and len(server.requests) < 5


def test_a_key_is_hidden_however_it_is_echoed(monkeypatch):
    monkeypatch.setenv("MY_KEY", "abc/def+ghi123456789=")
    judge = provider("vllm:m", api_key_env="MY_KEY", headers={"X-A": "Basic bWU6czNjcjN0cGFzcw=="})
    for echo in ("abc%2Fdef%2Bghi123456789%3D", "abc/def+ghi123", "s3cr3tpass"):
        assert judge.redactor.redact_text(f"bad {echo}!") == "bad [key]!"


def test_a_cap_allows_for_the_longest_reply_and_not_the_context(server):
    options = server.judge | {"judge": "openai:gpt-6-luna"}
    assert jh.audit(items(2), **options, max_cost=0.1).calls.ok == 4


def test_an_open_model_on_this_machine_has_no_hosted_price(server):
    assert not jh.audit(items(1), **server.judge | {"judge": "openai:deepseek-r1"}).spent.usd


@pytest.mark.parametrize(
    ("reason", "status"),
    [
        ("content_filter: PROHIBITED_CONTENT", "refused"),
        ("content_filter: RECITATION", "refused"),
        ("insufficient_system_resource", "truncated"),
        ("model_length", "truncated"),
        ("repetition", "truncated"),
        ("STOP", "ok"),
    ],
)
def test_only_a_finished_reply_gives_a_verdict(reason, status, server):
    server.reply = lambda request: completion("[[A]]", reason)
    assert getattr(jh.audit(items(1), **server.judge).calls, status) == len(server.requests) == 2


@pytest.mark.parametrize(
    ("status", "body", "headers", "kind", "words"),
    [
        (429, error("Too many tokens, please wait"), {}, TransientError, "429"),
        (402, error("in flight"), {"retry-after": "2"}, TransientError, "402"),
        (400, error("over", type="budget_exceeded"), {}, FatalError, "no credit"),
        (400, [error("Please pass a valid API key")], {}, FatalError, "key was refused"),
        (400, error("Output blocked by content filtering policy"), {}, CallError, "filter refused"),
        (502, error("Provider error", metadata={"raw": "it broke"}), {}, CallError, "it broke"),
        (400, error("Use max_completion_tokens", param="max_tokens"), {}, FatalError, "extra-body"),
        (503, error("x"), {"retry-after": f"Mon, 1 Jan {'9' * 30} 0:0:0"}, TransientError, "503"),
    ],
)
def test_errors_are_sorted(status, body, headers, kind, words):
    found = classify(status, body, headers)
    assert isinstance(found, kind) and words in str(found)


def test_geminis_wait_is_heeded():
    assert classify(429, [error("slow", details=[{"retryDelay": "56s"}])], {}).retry_after == 56


def test_requests_suit_current_models(monkeypatch):
    asked = Request([{"role": "user", "content": "?"}], logprobs=True)
    body = provider("openai:gpt-6-luna", max_tokens=1, base_url="http://127.0.0.1:1").body(asked)
    assert (body["top_logprobs"], body["reasoning_effort"]) == (5, "none")
    assert body["max_completion_tokens"] > 1
    regional = provider("openai:m", max_tokens=9, base_url="https://eu.api.openai.com/v1")
    assert regional.body(asked)["max_completion_tokens"] == 9
    assert provider("anthropic:claude-opus-5").body(Request())["max_tokens"] > 4096
    monkeypatch.setenv("OLLAMA_HOST", ":1234")
    assert provider("ollama:m").endpoint.public_url == "http://127.0.0.1:1234"


def test_a_whole_prompt_of_256_tokens_is_not_taken_as_cut():
    assert not prompt_was_cut("word " * 200, 256, "fp_ollama")
    assert prompt_was_cut("word " * 400, 256, "fp_ollama")


def test_the_host_that_served_is_kept(server):
    server.reply = lambda request: completion() | {"provider": "Acme"}
    assert jh.audit(items(1), **server.judge).setup["judges"]["openai:mock"]["served_by"] == [
        "Acme"
    ]


def test_a_packed_body_is_read_up_to_a_limit(server):
    packed = {"content-encoding": "gzip"}
    server.reply = lambda request: (200, gzip.compress(json.dumps(completion()).encode()), packed)
    assert jh.audit(items(1), **server.judge).calls.ok == 2
    server.reply = lambda request: (200, gzip.compress(b" " * 2**26), packed)
    assert "limit of 32 MiB" in " ".join(jh.audit(items(2), **server.judge).problems)


FIELDS = """choices message content finish_reason usage prompt_tokens cost error code type text done
logprobs token top_logprobs logprob tool_calls function arguments metadata raw model"""
WORDS = st.sampled_from(FIELDS.split())
BODIES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.just(10**400) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
)


@given(
    st.sampled_from(["openai", "anthropic", "ollama"]),
    st.sampled_from([200, 400, 429]),
    WORDS,
    BODIES,
)
def test_no_body_crashes_a_wire(service, status, field, value):
    whole = completion() | {"content": [], "message": {"content": ""}}
    for body in (value, whole | {field: value}, whole | {"usage": {field: value}}):
        with contextlib.suppress(CallError):
            reply = provider(f"{service}:m").read(status, body, {}, "prompt")
            assert isinstance(reply.text, str) and (reply.input_tokens or 0) < 10**10


def test_a_deep_error_and_a_missing_certificate_file_are_clear_errors(server, monkeypatch):
    server.reply = lambda request: (401, b'{"error":' + b"[" * 900 + b"]" * 900 + b"}")
    assert "HTTP 401" in " ".join(jh.audit(items(1), **server.judge).problems)
    monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
    with pytest.raises(jh.InputError, match="SSL_CERT_FILE"):
        jh.audit(items(1), **server.judge | {"base_url": server.url.replace("http", "https")})


def test_sigterm_keeps_the_replies_in_flight(server):
    server.reply = lambda request: time.sleep(0.3) or completion()
    flags = [write_lines("items.jsonl", items(40)), *server.flags, "--concurrency", "4"]
    with subprocess.Popen([*COMMAND, "audit", *flags], stdout=subprocess.DEVNULL) as process:
        while len(server.requests) < 4:
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
    stored = jh.audit(items(40), **server.judge, offline=True).calls.ok
    assert process.returncode == 4 and stored == len(server.requests) < 80


@pytest.mark.slow
def test_a_closed_pipe_is_no_failed_gate():
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([*COMMAND, "demo"], stdout=writer, check=False).returncode == 4
    os.close(writer)


def test_two_runs_share_a_recording_and_a_conflict_is_refused():
    def outer(prompt):
        jh.audit(items(1), judge="fixture:fair", protocol="swap", record="calls.jsonl")
        return "[[A]]"

    jh.audit(items(1), judge=outer, protocol="swap", record="calls.jsonl")
    lines = read_lines("calls.jsonl")
    assert len(lines) == 1 + 4
    write_lines("calls.jsonl", [*lines, lines[1] | {"reply": {"text": "other"}}])
    with pytest.raises(jh.InputError, match="line 6: conflicts"):
        jh.audit(items(1), judge="fixture:fair", replay="calls.jsonl")


def test_a_damaged_cache_entry_is_asked_again_and_a_read_only_cache_serves(server):
    jh.audit(items(2), **server.judge, cache="cache")
    with contextlib.closing(sqlite3.connect("cache/cache.db")) as database, database:
        first = "SELECT min(rowid) FROM Cache WHERE key LIKE 'reply:%'"
        database.execute(f"UPDATE Cache SET value = x'7b' WHERE rowid = ({first})")
    assert run("cache", "prune", "--cache", "cache", "--older-than", "9").exit_code == 0
    assert jh.audit(items(2), **server.judge, cache="cache").spent.requests == 1
    Path("cache").chmod(0o500)
    assert jh.audit(items(2), **server.judge, cache="cache", offline=True).calls.ok == 4
    Path("cache").chmod(0o700)


def test_a_save_that_fails_leaves_the_old_run_whole(monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    def files():
        return {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}

    jh.audit(items(2), judge="fixture:fair", out="run")
    before = files()
    monkeypatch.setattr(junit, "render", full_disk)
    with pytest.raises(jh.JudgeHarnessError, match="No space"):
        jh.audit(items(5), judge="fixture:coin", out="run")
    assert files() == before


def results(lines, body, status=200):
    response = {"status_code": status, "body": body}
    return [{"custom_id": line["custom_id"], "response": response} for line in lines]


def test_batch_results_are_checked_before_they_are_cached(server):
    jh.export_batch(items(1), **server.judge, out="batch")
    lines = read_lines("batch/requests-001.jsonl")
    for bad, cause in (
        (results(lines, completion(model="another")), "export for the model"),
        (results(lines, completion()) + results(lines, completion("[[B]]")), "line 3: conflicts"),
    ):
        with pytest.raises(jh.InputError, match=cause):
            jh.import_batch("batch", write_lines("results.jsonl", bad))
    filtered = results(lines, error("no", code="content_filter"), 400)
    assert not jh.import_batch("batch", write_lines("results.jsonl", filtered)).missing
    assert jh.audit(items(1), **server.judge, offline=True).calls.refused == 2


class Batches:
    """Answers 201, as Azure does, and has a queue that holds so many requests."""

    def __init__(self, server, queue):
        self.files, self.started, self.looks, self.queue = [], [], 0, queue
        self.deleted = False
        server.reply, server.get = self.post, self.get

    def post(self, request):
        if request.path.endswith("/files"):
            rows = [row for row in request.raw.split(b"\n") if row.startswith(b'{"custom_id')]
            self.files.append(list(map(json.loads, rows)))
            self.looks = 0
            return 201, {"id": str(len(self.files) - 1)}
        assert self.looks > 1
        with pytest.raises(jh.InputError, match="another command"):
            jh.submit_batch("batch")
        self.started.append(request.body["input_file_id"])
        return 201, {"id": self.started[-1]}

    def get(self, request):
        _, _, kind, name, *content = request.path.split("/")
        lines = self.files[int(name)]
        if content:
            text = "\n".join(map(json.dumps, results(lines, completion())))
            return (404, error("deleted")) if self.deleted else text.encode()
        if kind == "files":
            self.looks += 1
            return {"id": name, "status": "processed" if self.looks > 1 else "pending"}
        if len(lines) > self.queue:
            return {"id": name, "status": "failed", "errors": [{"code": "token_limit_exceeded"}]}
        return {"id": name, "status": "completed", "output_file_id": name}


def test_a_batch_too_large_for_the_queue_goes_in_parts(server):
    service = Batches(server, queue=4)
    status = jh.export_batch(items(4), **server.judge, out="batch")
    while status.missing:
        assert jh.submit_batch("batch").running == jh.submit_batch("batch").running
        status = jh.collect_batch("batch")
    assert [len(service.files[int(name)]) for name in service.started] == [8, 4, 4]


def test_deleted_results_do_not_block_the_folder(server):
    Batches(server, queue=9).deleted = True
    jh.export_batch(items(1), **server.judge, out="batch")
    jh.submit_batch("batch")
    assert "deleted" in jh.collect_batch("batch").ended_badly["0"]
    assert jh.export_batch(items(1), **server.judge, out="batch").requests == 2
