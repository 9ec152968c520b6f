"""Splits a stored prompt into its messages, however it marks their roles."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from judge_harness_prompts.errors import PromptError

ROLES = ("system", "developer", "user", "assistant")
_MARKER = re.compile(r"^--- (system|user|assistant) ---[ \t]*\n", re.MULTILINE)
_CHATML = re.compile(
    r"<\|im_start\|>([^\n]*)\n?(.*?)(?:<\|im_end\|>|(?=<\|im_start\|>)|\Z)", re.DOTALL
)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')


@dataclass(frozen=True)
class Part:
    """One message, still with its placeholders."""

    role: str
    source: str
    line: int = 1
    strip: bool = False  # Once it is filled in.
    literal: bool = False  # It is sent as it stands, braces and all.
    extra: dict[str, str] = field(default_factory=dict)  # Such as an example's `name`.


def is_plain_text(source: str) -> bool:
    """Neither ChatML nor JSON."""
    return not (re.search(r"<\|im_start\|>(?:system|user)\s", source) or _json_prompts(source))


def split_messages(source: str, name: str, entry: str | None) -> list[Part]:
    """`entry` picks one of the prompts of a file that holds several."""
    if prompts := _json_prompts(source):
        parts = _from_json(_chosen(prompts, name, entry), name)
    elif entry is not None:
        raise PromptError(f"{name} holds one prompt, so leave out #{entry}")
    elif not is_plain_text(source):
        parts = _from_chatml(source, name)
    else:
        parts = _from_markers(source)
    for part in parts:
        if part.role not in ROLES:
            raise PromptError(f"{name}: the role {part.role!r} is none of {', '.join(ROLES)}")
    return parts


def _from_markers(source: str) -> list[Part]:
    """What stands above the first marker is the system message, or with none, the user's."""
    above, *rest = _MARKER.split(source)
    roles, texts = ["system" if rest else "user", *rest[::2]], [above, *rest[1::2]]
    parts, line = [], 1
    for index, (role, text) in enumerate(zip(roles, texts, strict=True)):
        parts.append(Part(role, text, line, strip=index < len(texts) - 1))
        line += text.count("\n") + 1
    return parts


def _from_chatml(source: str, name: str) -> list[Part]:
    if outside := _CHATML.sub("", source).strip():
        raise PromptError(
            f"{name}: {outside[:40]!r} stands outside any <|im_start|> and <|im_end|>"
        )
    parts = []
    for found in _CHATML.finditer(source):
        role, *settings = found[1].split() or [""]
        extra = dict(setting.split("=", 1) for setting in settings if "=" in setting)
        line = source.count("\n", 0, found.start(2)) + 1
        if found[2].strip():  # An empty turn at the end only invites the reply.
            parts.append(Part(role.lower(), found[2], line, strip=True, extra=extra))
    return parts


def _json_prompts(source: str) -> list[Any]:
    """Empty for anything else, such as a text that opens with an example in JSON."""
    if not _JSON.match(source):
        return []
    for texts in ([source], source.split("\n")):
        try:
            found = [json.loads(text, strict=False) for text in texts if text.strip()]
        except ValueError, RecursionError:
            continue
        keys = {key for each in found for part in _as_list(each) for key in _keys(part)}
        return found if keys & {"role", "messages", "prompt_template"} else []
    if re.match(r'\s*\[\s*\{\s*"(?:role|content)"', source):
        raise PromptError("the prompt looks like a list of messages, but is not valid JSON")
    return []


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _keys(value: Any) -> list[str]:
    return list(value) if isinstance(value, dict) else []


def _chosen(prompts: list[Any], name: str, entry: str | None) -> Any:
    if all("role" in _keys(each) for each in prompts):
        return prompts  # One message a line.
    if entry is None and len(prompts) == 1:
        return prompts[0]
    named = {str(each["name"]): each for each in prompts if "name" in _keys(each)}
    if entry not in named:
        raise PromptError(
            f"name a prompt as {name}#NAME. The file has {', '.join(named) or 'none'}"
        )
    return named[entry]


def _from_json(prompt: Any, name: str) -> list[Part]:
    if "prompt_template" in _keys(prompt):  # As MT-Bench stores them.
        system = Part("system", str(prompt.get("system_prompt") or ""), literal=True)
        return [system, Part("user", str(prompt["prompt_template"]))]
    messages = _as_list(prompt["messages"] if "messages" in _keys(prompt) else prompt)
    if "system" in _keys(prompt):  # As Anthropic takes it.
        messages = [{"role": "system", "content": prompt["system"]}, *messages]
    parts = []
    for number, message in enumerate(messages, 1):
        if not ({"role", "content"} <= {*_keys(message)} and isinstance(message["content"], str)):
            raise PromptError(f"{name}: message {number} needs a role, and text as its content")
        extra = {"name": str(message["name"])} if "name" in message else {}
        parts.append(Part(str(message["role"]).lower(), message["content"], extra=extra))
    return parts
