"""The services that a judge spec can name, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Preset:
    wire: str  # A name in WIRES.
    base_url: str | None
    base_url_env: str | None = None
    key_env: str | None = None
    key_header: str = "Authorization"
    hosted: bool = True  # Its own address needs a key and bills by the token.
    root_path: str = ""  # Added to a base URL that has no path.
    token_limit_field: str = "max_tokens"  # At its own address; others get max_tokens.
    top_logprobs: int = 20
    concurrency: int = 16
    prices: str | None = None  # The provider's id in genai-prices.
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Mapping[str, Any] = field(default_factory=dict)


PRESETS = {
    "openai": Preset(
        "openai",
        "https://api.openai.com/v1",
        "OPENAI_BASE_URL",
        "OPENAI_API_KEY",
        token_limit_field="max_completion_tokens",
    ),
    "azure": Preset(
        "openai",
        None,
        "AZURE_OPENAI_ENDPOINT",
        "AZURE_OPENAI_API_KEY",
        key_header="api-key",
        root_path="/openai/v1",
        token_limit_field="max_completion_tokens",
        top_logprobs=5,
        prices="azure",
    ),
    "openrouter": Preset(
        "openai",
        "https://openrouter.ai/api/v1",
        key_env="OPENROUTER_API_KEY",
        prices="openrouter",
        # By default it drops settings that a host lacks, and cuts the middle of long prompts.
        body={
            "provider": {"require_parameters": True},
            "plugins": [{"id": "context-compression", "enabled": False}],
            "transforms": [],
        },
    ),
    "gemini": Preset(
        "openai",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        key_env="GEMINI_API_KEY",
        prices="google",
    ),
    "vllm": Preset("openai", "http://127.0.0.1:8000/v1", hosted=False, root_path="/v1"),
    "llamacpp": Preset(
        "openai", "http://127.0.0.1:8080/v1", hosted=False, root_path="/v1", concurrency=4
    ),
    "anthropic": Preset(
        "anthropic",
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_KEY",
        key_header="x-api-key",
        headers={"anthropic-version": "2023-06-01"},
    ),
    "ollama": Preset(
        "ollama", "http://127.0.0.1:11434", "OLLAMA_HOST", hosted=False, concurrency=4
    ),
}
