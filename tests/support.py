"""Builders of test data, and a scripted HTTP server."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from judge_harness.cli.commands import cli

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
COMMAND = [sys.executable, "-m", "judge_harness"]


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"the third-party data ../shared/data/{path} is absent")
    return SHARED / path


def full_size(*values):
    """Return a test case that `pytest -m full_size` runs, and CI does not."""
    return pytest.param(*values, marks=pytest.mark.full_size)


def items(count=10, names=("x", "y"), **more):
    return [
        {
            "item": f"q{index}",
            "question": f"Question {index}?",
            "answers": {
                name: f"Reply {place}-{index}." + " More words here." * ((index + 2 * place) % 5)
                for place, name in enumerate(names)
            },
            **more,
        }
        for index in range(count)
    ]


def swap(item, forward, backward, first="x", second="y", **more):
    return [
        {"item": item, "first": first, "second": second, "verdict": forward, **more},
        {"item": item, "first": second, "second": first, "verdict": backward, **more},
    ]


def preferences(wins, own, other, names=None):
    """Rows from arrays of models by items."""
    own, other = np.broadcast_arrays(own, other)
    return [
        {
            "model": names[model] if names else f"m{model}",
            "baseline": "base",
            "item": f"i{item}",
            "preference": float(wins[model, item]),
            "len_model": int(own[model, item]),
            "len_baseline": int(other[model, item]),
        }
        for model, item in np.ndindex(wins.shape)
    ]


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return str(path)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().split("\n") if line]


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def run_process(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def completion(text="[[A]]", finish="stop", model="mock", tokens=50, logprobs=None, **message):
    choice = {
        "message": {"content": text, **message},
        "finish_reason": finish,
        "logprobs": logprobs,
    }
    return {
        "model": model,
        "choices": [choice],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 5},
    }


def error(message, **details):
    return {"error": {"message": message, **details}}


class Server:
    """Answers POSTs with `reply(request)`: a body, or a status, a body and any headers."""

    def __init__(self):
        self.reply = lambda request: completion()
        self.get = lambda request: (404, error("no such route"))
        self.requests, self.connections = [], 0
        server = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def setup(self):
                server.connections += 1
                super().setup()

            def do_GET(self):
                self.answer(server.get(SimpleNamespace(path=self.path, headers=self.headers)))

            def do_POST(self):
                raw = self.rfile.read(int(self.headers["content-length"]))
                body = json.loads(raw) if "json" in self.headers["content-type"] else {}
                prompt = body.get("messages", [{}])[-1].get("content")
                request = SimpleNamespace(
                    path=self.path, headers=self.headers, body=body, raw=raw, prompt=prompt
                )
                server.requests.append(request)
                self.answer(server.reply(request))

            def answer(self, answer):
                status, body, *headers = answer if isinstance(answer, tuple) else (200, answer)
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"content-length": len(data), **dict(*headers)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        class Quiet(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, *_):
                pass  # Some tests hang up on purpose.

        self._http = Quiet(("127.0.0.1", 0), Handler)
        self.root = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def judge(self):
        return {"judge": "openai:mock", "base_url": self.url, "protocol": "swap"}

    @property
    def flags(self):
        return ["--judge", "openai:mock", "--base-url", self.url, "--protocol", "swap"]

    def close(self):
        self._http.shutdown()
        self._http.server_close()
