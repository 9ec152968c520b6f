"""No key reaches an output, whatever kind of judge it came from. --no-texts keeps texts out."""

import json
import random
import string
import sys
import traceback
from functools import partial
from pathlib import Path

import httpx
import pytest
from pydantic import SecretStr

import judge_harness as jh
from judge_harness_providers.redaction import Redactor
from tests.support import completion, error, items, read_lines, run, swap, write_lines

# None of the patterns for unknown keys matches this one, so only its origin can reveal it.
KEY = "plain-opaque-value"
MODULE_SETTINGS = {"credential": "module-level-value"}


def read_all_outputs(directory="."):
    paths = [path for path in Path(directory).rglob("*") if path.is_file()]
    return b"\n".join(path.read_bytes() for path in paths).decode(errors="replace")


def audit_with_outputs(**judge):
    judge = jh.Judge(**judge, name="mine", version="1")
    result = jh.audit(items(2), judge=judge, protocol="swap", out="run", record="judge.jsonl")
    return "\n".join([str(result), result.to_json(), read_all_outputs()])


def raise_for_url(prompt):
    request = httpx.Request("POST", f"https://example.com/v1/m:generate?key={KEY}")
    httpx.Response(400, request=request).raise_for_status()


def raise_argument(prompt, value):
    raise RuntimeError(f"{'x ' * 220}rejected {value}")  # The message is truncated at this point.


def make_closure(settings):
    def judge(prompt):
        raise RuntimeError(f"rejected {settings['nested'][0]}")

    return judge


class Client:
    def __init__(self):
        self.credential = SecretStr(KEY)

    def __call__(self, prompt):
        raise RuntimeError(f"rejected {self.credential.get_secret_value()}")


class Settings:
    API_KEY = KEY


def raise_local(prompt):
    loaded = "-".join(KEY.split("-"))
    raise RuntimeError(f"rejected {loaded}")


def raise_global(prompt):
    raise RuntimeError(f"rejected {MODULE_SETTINGS['credential']}")


@pytest.mark.parametrize(
    "judge",
    [
        {"function": raise_for_url},
        {"function": partial(raise_argument, value=KEY)},
        {"function": make_closure({"nested": [KEY]})},
        {"function": Client()},
        {"function": raise_local},
        {"function": raise_global},
        {"function": partial(lambda prompt, api_key: f"Error: {api_key}", api_key=KEY)},
        {"function": lambda prompt: f"Error: {Settings.API_KEY}"},
        {"function": partial(lambda prompt, header: header[7:], header=f"Bearer {KEY}")},
        {"function": partial(lambda prompt, url: url, url=f"https://me:{KEY}@example.com")},
        {"compare": lambda question, a, b: raise_for_url(question)},
        {"score": lambda question, answer: raise_for_url(question)},
        {"function": lambda prompt: "[[A]]", "parse": make_closure({"nested": [KEY]})},
    ],
)
def test_key_of_a_function_judge_reaches_no_output(judge):
    outputs = audit_with_outputs(**judge)
    assert "[key]" in outputs
    assert KEY[:8] not in outputs and MODULE_SETTINGS["credential"] not in outputs


@pytest.mark.parametrize("variable", ["GEMINI_API_KEY", "MY_TOKEN", "ANYTHING"])
def test_key_in_the_environment_reaches_no_output(variable, monkeypatch):
    monkeypatch.setenv(variable, KEY)
    Path("judges.py").write_text(
        f"import os\ndef judge(prompt): raise RuntimeError(os.environ[{variable!r}])"
    )
    monkeypatch.syspath_prepend(".")
    monkeypatch.delitem(sys.modules, "judges", raising=False)
    data = write_lines("items.jsonl", items(1))
    done = run("audit", data, "--judge", "python:judges:judge", "--out", "run")
    assert "RuntimeError: [key]" in " ".join(done.output.split())
    assert KEY not in done.output + read_all_outputs()


def test_key_in_a_reply_item_or_recorded_error_reaches_no_output(server, monkeypatch):
    monkeypatch.setenv("OTHER_SERVICE_API_KEY", KEY)
    server.reply = lambda request: completion(f"It leaks {KEY}. [[A]]")
    data = [{"question": f"Is {KEY} valid?", "answers": {"x": KEY, "y": "No."}}]
    jh.audit(data, **server.judge, out="live", record="judge.jsonl")
    jh.label(data, out="sheet.csv")
    jh.audit(swap(1, None, None, reply=KEY, error="GET /v1?key=unknown-value"), out="recorded")
    outputs = read_all_outputs() + jh.audit(data, **server.judge, dry_run=True).to_json()
    assert KEY in server.requests[0].prompt
    assert KEY not in outputs and "unknown-value" not in outputs


def test_key_is_not_in_the_error_of_a_probe_or_an_import():
    Path("broken.py").write_text("raise RuntimeError('https://me:hunter2@example.com')")
    for options in (
        {"judge": "python:broken:judge"},
        {"judge": "fixture:fair", "probes": make_closure({"nested": [KEY]})},
    ):
        with pytest.raises(jh.InputError, match=r"\[key\]") as raised:
            jh.probe(items(1), **options)
        text = "".join(traceback.format_exception(raised.value))
        assert KEY not in text and "hunter2" not in text


@pytest.mark.parametrize("seed", range(20))
def test_random_key_of_unknown_origin_is_removed_from_errors(seed):
    rng = random.Random(seed)
    body = "".join(rng.choices(string.ascii_letters + string.digits, k=rng.randint(24, 64)))
    key = rng.choice(["", "sk-proj-", "AIza", "hf_", "gsk_"]) + body
    for template in ("{}", "url: /v1?a=1&k={}", "{{'x-api-key': '{}'}}", "Bearer {}.", "b'{}\\n'"):
        assert body[:10] not in Redactor().redact_error_text(template.format(key))


@pytest.mark.parametrize(
    "text",
    [
        "The model `claude-3-haiku-20240307` does not exist",
        "KeyError: 'retrieved_context'",
        "cannot connect to http://127.0.0.1:8000/v1?api-version=2024-10-21",
        "HTTP 400: context_length_exceeded, max_tokens=128000",
    ],
)
def test_error_without_a_key_is_unchanged(text):
    assert Redactor().redact_error_text(text) == text


def test_placeholder_values_do_not_alter_replies():
    values = [("PASSWORD", "postgres"), ("PIN_KEY", "12345678"), ("MODEL_KEY", "gpt-4o-mini")]
    text = "postgres on gpt-4o-mini scores 0.12345678; see /docs?key=value"
    assert Redactor((), values).redact_text(text) == text


def reply_with_private_text(request):
    if "Private question 0" in request.prompt:
        return 400, error(f"prompt is too long: {request.prompt[-250:]} Private echo")
    if "Private question 1" in request.prompt:
        return completion("Private reply with --seed and no verdict")
    return completion(f"Private reply. {'[[3]]' if 'score' in request.prompt else '[[A]]'}")


@pytest.mark.parametrize("scale", [None, "1-5"])
@pytest.mark.parametrize("command", ["audit", "leaderboard", "probe"])
def test_no_texts_keeps_texts_out_of_the_run_directory(command, scale, server):
    server.reply = reply_with_private_text
    data = [
        {"question": f"Private question {n}", "answers": {"x": "Private x", "y": "Private yy"}}
        for n in range(8)
    ]
    options = {"judge": "openai:mock", "base_url": server.url, "scale": scale}
    getattr(jh, command)(data, **options, out="with")
    result = getattr(jh, command)(data, **options, out="without", no_texts=True)
    result.save("saved")
    assert "Private" in read_all_outputs("with") and "Private echo" in " ".join(result.problems)
    assert "Private" not in read_all_outputs("without") + read_all_outputs("saved")
    assert len(read_lines("without/verdicts.jsonl")) == len(read_lines("with/verdicts.jsonl"))


def test_no_texts_works_from_a_config_file_and_the_run_can_be_reanalysed():
    Path("project.toml").write_text('no_texts = true\njudge = "fixture:biased"\nout = "run"')
    done = run("audit", write_lines("items.jsonl", items(5)), "--config", "project.toml", "--json")
    assert "Question" not in read_all_outputs("run")
    assert jh.audit("run").to_dict()["judges"] == json.loads(done.stdout)["judges"]
    assert jh.label("run", out="sheet.csv").rows == 5


def test_no_texts_omits_the_error_of_a_generator():
    def generate(prompt):
        raise KeyError(prompt)

    result = jh.probe(items(8), judge="fixture:fair", generator=generate, out="run", no_texts=True)
    assert "Question" in " ".join(result.problems) and "Question" not in read_all_outputs("run")


def test_field_name_under_a_name_like_a_keys_stays_in_replies(monkeypatch):
    monkeypatch.setenv("A_TOKEN", "Response_A")

    def judge(prompt, verdict_key="understanding", level="Basic understanding"):
        return json.dumps({verdict_key: "Response_A"})

    options = {"verdict_format": "json:understanding", "choices": "Response_A,Response_B"}
    assert jh.audit(items(2), judge=judge, protocol="swap", **options).calls.ok == 4


def test_names_of_fields_hosts_and_models_stay_in_errors():
    names = ["overall_verdict", "judge.internal.example", "claude-sonnet-4-5"]
    text = f"{' '.join(names)}. Basic authentication failed. Invalid key: response_format"
    assert Redactor((), [("value", name) for name in names]).redact_error_text(text) == text


@pytest.mark.parametrize(
    ("variables", "text"),
    [
        ([("GATEWAY_KEY", "blue_falcon_winter")], "rejected blue_falcon_winter"),
        ([], "password=blue_falcon_winter"),
        ([], "Bearer bluefalconwinter"),
    ],
)
def test_key_made_of_words_is_removed_from_errors(variables, text):
    assert "falcon" not in Redactor((), variables).redact_error_text(text)
