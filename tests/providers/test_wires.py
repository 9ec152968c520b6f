import json
import math
from pathlib import Path

import pytest
from pytest import approx

import judge_harness as jh
from judge_harness_providers.endpoint import resolve
from judge_harness_providers.messages import (
    Request,
    chat,
)
from judge_harness_providers.presets import PRESETS
from judge_harness_providers.remote import RemoteProvider
from tests.support import ROOT, completion, items, read_lines

KEY = "sk-test-0123456789"


def provider(service, base_url=None, key_env=None, **settings):
    return RemoteProvider(resolve(PRESETS[service], base_url, key_env, None, {}), "m", **settings)


def read_capture(name, service):
    capture = json.loads((ROOT / "tests" / "wire" / f"{name}.json").read_text())
    return provider(service).read(capture["status"], capture["body"], {}, capture["prompt"])


def test_captured_replies():
    messages = read_capture("llamacpp_anthropic_messages", "anthropic")
    assert (messages.text, messages.input_tokens, messages.output_tokens) == ("A:", 49, 3)
    assert read_capture("llamacpp_json_schema", "llamacpp").finish == "length"
    for name in ("llamacpp_logprobs", "ollama_logprobs"):
        ((token, alternatives),) = read_capture(name, "openai").tokens
        assert (token, len(alternatives), math.exp(alternatives[0][1])) == (
            "A",
            5,
            approx(0.3, abs=0.02),
        )


def test_only_the_users_settings_are_sent():
    request = Request(chat("Hi"))
    assert provider("openai").body(request) == {"model": "m", "messages": request.messages}
    assert provider("openai", max_tokens=9).body(request)["max_completion_tokens"] == 9
    assert (
        provider("openai", "http://127.0.0.1:1/v1", max_tokens=9).body(request)["max_tokens"] == 9
    )
    routed = provider("openrouter", extra_body={"provider": {"order": ["x"]}}).body(request)
    assert (routed["provider"], routed["transforms"]) == (
        {"require_parameters": True, "order": ["x"]},
        [],
    )
    native = provider("ollama", temperature=0, extra_body={"options": {"num_ctx": 9}}).body(request)
    assert (native["truncate"], native["shift"], native["options"]) == (
        False,
        False,
        {"temperature": 0, "num_ctx": 9},
    )
    messages = provider("anthropic").body(Request(chat("Hi", "Rules"), schema={"type": "object"}))
    assert messages.keys() == {"model", "system", "messages", "max_tokens", "output_config"}


def test_several_judges_from_a_config_file(make_server, monkeypatch):
    one, two = make_server(), make_server()
    two.reply = lambda request: {
        "content": [
            {"type": "thinking", "thinking": "[[A]]"},
            {"type": "text", "text": "Choice: B"},
        ]
    }
    monkeypatch.setenv("KEY_ONE", KEY)
    Path("run.toml").write_text(
        f"""protocol = "swap"\napi_key_env = "KEY_ONE"\nbase_url = "{one.url}"
        [[judges]]\nspec = "openai:a"\ntemperature = 0
        [[judges]]\nname = "second"\nspec = "anthropic:b"\nbase_url = "{two.url}"
        verdict_format = "choice"
        """
    )
    result = jh.audit(items(3), config="run.toml")
    assert {name: audit.pf.value for name, audit in result.judges.items()} == {
        "openai:a": -1,
        "second": 1,
    }
    assert (one.requests[0].body["temperature"], one.requests[0].headers["authorization"]) == (
        0,
        f"Bearer {KEY}",
    )
    assert two.requests[0].path == "/v1/messages" and KEY not in str(two.requests[0].headers)
    assert list(jh.audit(items(3), config="run.toml", judge="second").judges) == ["second"]


def test_soft_preferences_and_their_fallback(server):
    top = [
        {"token": "B", "logprob": math.log(0.6)},
        {"token": " A", "logprob": math.log(0.2)},
        {"token": "tie", "logprob": -9999},
    ]
    server.reply = lambda request: completion(
        "B", logprobs={"content": [{"token": "B", "top_logprobs": top}]}
    )
    result = jh.audit(items(1), **server.judge, verdict_format="logprobs", out="run")
    assert read_lines("run/verdicts.jsonl")[0]["p_second"] == approx(0.75)
    assert any("80% of its probability" in note for note in result.notes)
    server.reply = lambda request: completion("B")
    result = jh.audit(items(1), **server.judge, verdict_format="logprobs", fresh="again")
    assert result.calls.ok == 2 and any(
        "without log-probabilities" in note for note in result.notes
    )


def test_a_change_of_model_is_recorded_and_warned_of(server):
    server.reply = lambda request: completion(model="old" if len(server.requests) < 2 else "new")
    result = jh.audit(items(3), **server.judge, temperature=0.5)
    setup = result.setup["judges"]["openai:mock"]
    assert (setup["model"], setup["answered_as"], setup["temperature"]) == (
        "mock",
        ["new", "old"],
        0.5,
    )
    assert "judge_changed" in [warning.code for warning in result.warnings]


@pytest.mark.parametrize("service", ["openai", "ollama"])
def test_other_weights_do_not_reuse_replies(server, service):
    def sent_with(weights, **options):
        server.get = lambda request: {
            "data": [{"id": "m", "meta": {"size": weights}}],
            "models": [{"name": "m:latest", "digest": weights}],
        }
        server.reply = lambda request: completion() | {"message": {"content": "[[A]]"}}
        result = jh.audit(items(1), **server.judge | {"judge": f"{service}:m"}, **options)
        assert result.calls.ok == 2
        return result.calls.sent

    assert [sent_with(weights) for weights in "aabba"] == [2, 0, 2, 0, 0]
    assert sent_with("c", offline=True) == 0
