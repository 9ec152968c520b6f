import json
import time
from email.utils import formatdate

import pytest
from pytest import approx

import judge_harness as jh
from judge_harness_providers.endpoint import resolve
from judge_harness_providers.failures import classify, prompt_was_cut, retry_after
from judge_harness_providers.messages import (
    FatalError,
    RejectedError,
    SuspectError,
    TransientError,
)
from judge_harness_providers.presets import PRESETS
from judge_harness_providers.remote import RemoteProvider
from tests.support import ROOT, completion, error, items, read_lines


def provider(service, base_url=None, key_env=None, **settings):
    return RemoteProvider(resolve(PRESETS[service], base_url, key_env, None, {}), "m", **settings)


def read_capture(name, service):
    capture = json.loads((ROOT / "tests" / "wire" / f"{name}.json").read_text())
    return provider(service).read(capture["status"], capture["body"], {}, capture["prompt"])


@pytest.mark.parametrize(
    ("name", "service", "failure"),
    [
        ("llamacpp_anthropic_messages_overflow", "anthropic", RejectedError),
        ("llamacpp_context_overflow", "llamacpp", RejectedError),
        ("ollama_context_overflow", "openai", RejectedError),
        ("ollama_native_overflow_truncate_false", "ollama", RejectedError),
        ("llamacpp_loading_503", "llamacpp", TransientError),
        ("llamacpp_bad_api_key", "llamacpp", FatalError),
        ("llamacpp_n3", "llamacpp", SuspectError),
        ("llamacpp_wrong_path", "llamacpp", FatalError),
        ("ollama_unknown_model", "ollama", FatalError),
        ("ollama_top_logprobs_21", "ollama", SuspectError),
    ],
)
def test_captured_failures(name, service, failure):
    with pytest.raises(failure):
        read_capture(name, service)


@pytest.mark.parametrize(
    ("status", "body", "headers", "failure"),
    [
        (429, error("slow", code="rate_limit_exceeded"), {}, TransientError),
        (429, error("pay", type="insufficient_quota"), {}, FatalError),
        (429, error("cap", details={"error_code": "enforced_spend_limit_reached"}), {}, FatalError),
        (
            429,
            [error("check your billing", details=[{"quotaId": "RequestsPerMinute"}])],
            {},
            TransientError,
        ),
        (
            429,
            [error("check your billing", details=[{"quotaId": "RequestsPerDay"}])],
            {},
            FatalError,
        ),
        (429, error("later"), {"retry-after": "3600"}, FatalError),
        (529, error("overloaded"), {}, TransientError),
        (502, "<html>Bad gateway</html>", {}, TransientError),
        (200, error("upstream", code=502), {}, TransientError),
        (200, error("no credit", code=402), {}, FatalError),
        (500, error("no"), {"x-should-retry": "false"}, RejectedError),
        (400, error("filtered", code="content_filter"), {}, RejectedError),
        (400, error("prompt is too long: 210000 tokens"), {}, RejectedError),
        (403, error("Your input requires moderation"), {}, RejectedError),
        (403, error("no access"), {}, FatalError),
        (307, "", {}, FatalError),
    ],
)
def test_hosted_failures(status, body, headers, failure):
    assert type(classify(status, body, headers)) is failure


def test_retry_after_forms():
    assert retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert retry_after({"retry-after": formatdate(time.time() + 60, usegmt=True)}) == approx(
        60, abs=5
    )
    assert retry_after({"retry-after": "soon"}) is retry_after({}) is None


def test_only_a_count_that_is_too_low_means_a_cut_prompt():
    assert prompt_was_cut("word " * 8000, 2050, None)
    assert prompt_was_cut("\u5b57" * 9000, 1024, None)
    assert not prompt_was_cut("word " * 2000, 2050, None)
    assert not prompt_was_cut("word " * 2000, 0, None)
    assert not prompt_was_cut(" " * 50_000 + "=" * 50_000, 2048, None)


@pytest.mark.parametrize(
    ("answer", "status", "cached"),
    [
        (completion(None, tool_calls=[{"function": {"arguments": '{"winner": "B"}'}}]), "ok", True),
        (completion("Hard to say."), "unparsed", True),
        (completion(""), "unparsed", True),
        (completion("Unsure.", reasoning_content="Final: [[A]]"), "unparsed", True),
        (completion("So far [[A]], but", "length"), "truncated", True),
        (completion(None, "length"), "truncated", True),
        (completion(None, refusal="No. [[A]]"), "refused", True),
        (completion(None, "content_filter"), "refused", True),
        (completion("\ud83d [[A]]"), "ok", True),
        (completion(tokens=2050), "truncated", False),
        ((400, error("no", code="content_filter")), "refused", False),
        ((400, error("no", code="context_length_exceeded")), "failed", False),
    ],
)
def test_each_outcome_costs_one_request_and_has_its_status(server, answer, status, cached):
    server.reply = lambda request: answer
    data = items(2, question="word " * 8000)
    result = jh.audit(data, **server.judge, out="run")
    assert getattr(result.calls, status) == len(server.requests) == 4
    assert {
        (line["status"], line["verdict"] is None) for line in read_lines("run/verdicts.jsonl")
    } == {(status, status != "ok")}
    assert jh.audit(data, **server.judge).calls.cached == 4 * cached
