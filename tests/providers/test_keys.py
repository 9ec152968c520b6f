import traceback

import pytest

import judge_harness as jh
from judge_harness_providers.endpoint import resolve
from judge_harness_providers.presets import PRESETS
from judge_harness_providers.remote import RemoteProvider
from tests.support import completion, error, items, run, write_lines

KEY = "sk-test-0123456789"


def provider(service, base_url=None, key_env=None, **settings):
    return RemoteProvider(resolve(PRESETS[service], base_url, key_env, None, {}), "m", **settings)


@pytest.mark.parametrize(
    ("service", "base_url", "from_env", "gets_key"),
    [
        ("openai", None, None, True),
        ("openai", "https://api.openai.com/v1/", None, True),
        ("openai", None, "https://gateway.example/v1", True),
        ("openai", "https://gateway.example/v1", None, False),
        ("openai", "https://other.example/v1", "https://gateway.example/v1", False),
        ("openai", "http://api.openai.com/v1", None, False),
        ("openai", "https://api.openai.com.example/v1", None, False),
        ("anthropic", None, None, True),
        ("anthropic", "http://127.0.0.1:1", None, False),
        ("azure", None, "https://mine.openai.azure.com", True),
        ("azure", "https://other.example", None, False),
        ("gemini", "https://other.example", None, False),
    ],
)
def test_the_usual_key_goes_only_to_its_own_host(
    monkeypatch, service, base_url, from_env, gets_key
):
    monkeypatch.setenv(PRESETS[service].key_env, KEY + "\n")
    if from_env:
        monkeypatch.setenv(PRESETS[service].base_url_env, from_env)
    headers = provider(service, base_url).endpoint.headers()
    assert any(value.endswith(KEY) for value in headers.values()) == gets_key


def test_a_missing_key_is_named_before_any_call_and_a_dry_run_needs_none():
    with pytest.raises(jh.InputError, match="OPENAI_API_KEY"):
        jh.audit(items(), judge="openai:gpt-4o")
    assert jh.audit(items(), judge="openai:gpt-4o", dry_run=True).dry_run.usd > 0


@pytest.mark.parametrize(
    "answer", [(401, error(f"Bad key {KEY}")), completion(f"{KEY} [[A]]"), (200, KEY.encode())]
)
def test_keys_reach_no_file_or_output(server, monkeypatch, tmp_path, answer):
    monkeypatch.setenv("MY_KEY", KEY)
    server.reply = lambda request: answer
    secrets = ["--api-key-env", "MY_KEY", "--header", "X-Token: other-secret-123"]
    done = run(
        "audit",
        write_lines("items.jsonl", items(2)),
        *server.flags,
        *secrets,
        "--out",
        "run",
        "--record",
        "r.jsonl",
    )
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert server.requests[0].headers["x-token"] == "other-secret-123"
    for content in [
        done.output.encode(),
        *(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()),
    ]:
        assert KEY.encode() not in content and b"other-secret" not in content


def test_a_malformed_or_pasted_key_is_not_shown(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\nmore")
    for variable in ("MY_KEY", KEY):
        with pytest.raises(jh.InputError) as raised:
            jh.audit(items(1), **server.judge, api_key_env=variable)
        assert KEY not in "".join(traceback.format_exception(raised.value))


def test_loopback_bypasses_the_proxy_and_other_hosts_use_it(make_server, monkeypatch):
    server, proxy = make_server(), make_server()
    monkeypatch.setenv("http_proxy", proxy.root)
    jh.audit(items(1), **server.judge)
    assert (len(server.requests), len(proxy.requests)) == (2, 0)
    jh.audit(items(1), **server.judge | {"base_url": "http://judge.invalid/v1"})
    assert [request.path for request in proxy.requests] == [
        "http://judge.invalid/v1/chat/completions"
    ] * 2


def test_one_secret_never_goes_to_two_servers(make_server, monkeypatch):
    one, two = make_server(), make_server()
    for name, value in (
        ("OPENAI_BASE_URL", one.url),
        ("ANTHROPIC_BASE_URL", two.url),
        ("MY_KEY", KEY),
    ):
        monkeypatch.setenv(name, value)
    for secret in ({"api_key_env": "MY_KEY"}, {"headers": {"Authorization": KEY}}):
        with pytest.raises(jh.InputError, match="several hosts"):
            jh.probe(items(), judge="openai:m", generator="anthropic:g", **secret)
    keyless = jh.Judge(spec="anthropic:g", api_key_env="UNSET_KEY")
    with pytest.raises(jh.InputError, match="UNSET_KEY"):
        jh.audit(items(), judge=["openai:m", keyless])
    assert one.requests == two.requests == []


def test_a_key_in_the_extra_body_is_not_stored(server):
    assert (
        KEY not in jh.audit(items(1), **server.judge, extra_body={"a": {"api_key": KEY}}).to_json()
    )
