"""The three wire formats: a request's body, a response's reply, and the weights behind a name.

`read` may raise KeyError, IndexError, TypeError, AttributeError or ValueError on a malformed body.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from judge_harness_providers.messages import (
    TIERS,
    Finish,
    Json,
    RejectedError,
    Reply,
    Request,
    SetupError,
    TransientError,
)
from judge_harness_providers.models import anthropic_token_limit

BATCH_ROUTE = "/v1/chat/completions"
_MOST_TOKENS, _MOST_USD = 10**9, 10**4  # A usage report past these is nonsense.
# A server that gives no reason at all is taken to have finished.
_FINISHED = re.compile(
    r"|stop|stop_sequence|end_turn|eos|eos_token|complete|completed|tool_calls|tool_use|function_call"
)
_OUT_OF_TOKENS = re.compile(r"length|max_tokens|model_context_window_exceeded")
_BLOCKED = re.compile(r"refusal|content_filter.*|safety|recitation|prohibited_content|blocklist")


@dataclass(frozen=True)
class Sampling:
    temperature: float | None
    max_tokens: int | None
    token_limit_field: str
    top_logprobs: int
    reasons: bool = False  # Then it gives log-probabilities only with its reasoning off.


@dataclass(frozen=True)
class Wire:
    route: str
    write: Callable[[str, Request, Sampling], Json]
    read: Callable[[Json], Reply]
    models_route: str
    weights: Callable[[str, Json], str]
    route_suffix: str  # A pattern for what users leave of the route on a base URL.


def _given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _number(value: Any) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 <= value < _MOST_TOKENS else None


def _finish(reason: Any) -> Finish:
    word = _text(reason).lower()
    if _FINISHED.fullmatch(word):
        return "stop"
    if _BLOCKED.fullmatch(word):
        return "refusal"
    return "length" if _OUT_OF_TOKENS.fullmatch(word) else "cut"


def _bill(usage: Json) -> float | None:
    """With the user's own key, OpenRouter's cost is only its fee."""
    parts = [usage.get("cost")]
    if usage.get("is_byok"):
        parts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    known = [float(p) for p in parts if isinstance(p, int | float) and 0 <= p < _MOST_USD]
    return sum(known) if len(known) == len(parts) else None


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(block["text"] for block in content if block.get("type") == "text")
    if not isinstance(content, str | None):
        raise TypeError("the content is not text")
    return content or ""


def _tokens(entries: list[Json] | None) -> list[tuple[str, list[tuple[str, float]]]] | None:
    return [
        (
            str(entry["token"]),
            [
                (str(top["token"]), float(top["logprob"]))
                for top in entry.get("top_logprobs") or ()
                if top["logprob"] is not None
            ],
        )
        for entry in entries or ()
    ] or None


def _tool_arguments(message: Json) -> str | None:
    if not message.get("tool_calls"):
        return None
    arguments = [call["function"]["arguments"] for call in message["tool_calls"]]
    return "\n".join(each if isinstance(each, str) else json.dumps(each) for each in arguments)


def _write_openai(model: str, request: Request, sampling: Sampling) -> Json:
    schema = {"name": "verdict", "strict": True, "schema": request.schema}
    return _given(
        model=model,
        messages=request.messages,
        temperature=sampling.temperature,
        response_format={"type": "json_schema", "json_schema": schema} if request.schema else None,
        logprobs=request.logprobs or None,
        top_logprobs=sampling.top_logprobs if request.logprobs else None,
        reasoning_effort="none" if request.logprobs and sampling.reasons else None,
        **{sampling.token_limit_field: sampling.max_tokens},
    )


def _output_tokens(usage: Json) -> int | None:
    """Some servers count hidden reasoning in the total alone."""
    prompt, written, total = (
        _number(usage.get(f"{part}_tokens")) for part in ("prompt", "completion", "total")
    )
    return max(written or 0, total - prompt) if total and prompt else written


def _read_openai(body: Json) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    message, reason = choice.get("message") or {}, choice.get("finish_reason")
    finish: Finish = "refusal" if message.get("refusal") else _finish(reason)
    cached = usage.get("prompt_tokens_details") or {}
    reply = Reply(
        text=_text(message.get("content") or message.get("refusal")),
        finish=finish,
        reasoning=_text(message.get("reasoning_content") or message.get("reasoning")) or None,
        tool_arguments=_tool_arguments(message),
        tokens=_tokens((choice.get("logprobs") or {}).get("content")),
        model=_text(body.get("model")) or None,
        fingerprint=_text(body.get("system_fingerprint")) or None,
        input_tokens=_number(usage.get("prompt_tokens")),
        output_tokens=_output_tokens(usage),
        usd=_bill(usage),
        cache_read_tokens=_number(cached.get("cached_tokens")) or None,
        cache_write_tokens=_number(cached.get("cache_write_tokens")) or None,
        tier=tier if (tier := _text(body.get("service_tier"))) in TIERS else None,
        served_by=body["provider"] if isinstance(body.get("provider"), str) else None,
    )
    answered = message.get("content") is not None or reply.tool_arguments or reply.reasoning
    if reason in ("error", "abort") or choice.get("error") or (finish == "stop" and not answered):
        failure = TransientError("the server's reply broke off or held no content")
        failure.billed = reply
        raise failure
    return reply


def _served_weights(model: str, listing: Json) -> str:
    served = listing["data"]
    # llama.cpp answers to any name with the one model that it has loaded.
    entry: Json = next(
        (each for each in served if each["id"] == model), served[0] if len(served) == 1 else {}
    )
    meta = entry.get("meta") or {}
    facts = [entry.get("root"), *(meta.get(key) for key in ("n_params", "size", "n_vocab"))]
    if entry.get("owned_by") == "llamacpp":
        facts.append(entry["id"])
    return json.dumps(facts) if any(facts) else ""


def _write_anthropic(model: str, request: Request, sampling: Sampling) -> Json:
    if request.logprobs:
        raise SetupError(
            "Anthropic's API gives no log-probabilities: choose another verdict format"
        )
    output = {"format": {"type": "json_schema", "schema": request.schema}}
    system = [each["content"] for each in request.messages if each["role"] == "system"]
    turns = [each for each in request.messages if each["role"] != "system"]
    return _given(
        model=model,
        system="\n\n".join(system) or None,
        messages=[{"role": turn["role"], "content": turn["content"]} for turn in turns],
        max_tokens=sampling.max_tokens or anthropic_token_limit(model),
        temperature=sampling.temperature,
        output_config=output if request.schema else None,
    )


def _read_anthropic(body: Json) -> Reply:
    blocks, usage, reason = body["content"], body.get("usage") or {}, body.get("stop_reason")
    inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    tools = [json.dumps(block["input"]) for block in blocks if block["type"] == "tool_use"]
    reply = Reply(
        text=_text(blocks),
        finish=_finish(reason),
        reasoning="".join(block.get("thinking", "") for block in blocks) or None,
        tool_arguments="\n".join(tools) or None,
        model=_text(body.get("model")) or None,
        input_tokens=sum(_number(usage.get(name)) or 0 for name in inputs) or None,
        output_tokens=_number(usage.get("output_tokens")),
        cache_read_tokens=_number(usage.get("cache_read_input_tokens")) or None,
        cache_write_tokens=_number(usage.get("cache_creation_input_tokens")) or None,
    )
    if reason == "schema_enforcement_failed":
        failure = RejectedError("the model could not keep to the JSON schema", "failed")
        failure.billed = reply
        raise failure
    return reply


def _write_ollama(model: str, request: Request, sampling: Sampling) -> Json:
    return _given(
        model=model,
        messages=request.messages,
        stream=False,
        # Left on, these cut a long prompt without a word, which would look like position bias.
        truncate=False,
        shift=False,
        options=_given(temperature=sampling.temperature, num_predict=sampling.max_tokens) or None,
        format=request.schema,
        logprobs=request.logprobs or None,
        top_logprobs=sampling.top_logprobs if request.logprobs else None,
    )


def _read_ollama(body: Json) -> Reply:
    message = body["message"]
    if body.get("done") is False:
        raise TransientError("the server's reply broke off")
    return Reply(
        text=_text(message["content"]),
        finish=_finish(body.get("done_reason")),
        reasoning=_text(message.get("thinking")) or None,
        tool_arguments=_tool_arguments(message),
        tokens=_tokens(body.get("logprobs")),
        model=_text(body.get("model")) or None,
        input_tokens=_number(body.get("prompt_eval_count")),
        output_tokens=_number(body.get("eval_count")),
    )


def _ollama_weights(model: str, listing: Json) -> str:
    names = (model.lower(), f"{model.lower()}:latest")
    return str(next(each["digest"] for each in listing["models"] if each["name"].lower() in names))


WIRES = {
    "openai": Wire(
        "/chat/completions",
        _write_openai,
        _read_openai,
        "/models",
        _served_weights,
        r"/chat/completions$",
    ),
    "anthropic": Wire(
        "/v1/messages",
        _write_anthropic,
        _read_anthropic,
        "/v1/models",
        _served_weights,
        r"/v1(/messages)?$",
    ),
    "ollama": Wire(
        "/api/chat",
        _write_ollama,
        _read_ollama,
        "/api/tags",
        _ollama_weights,
        r"/(v1|api|api/chat)$",
    ),
}
