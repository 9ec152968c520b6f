import json
import os
import subprocess
import sys
import urllib.request

import pytest
from hypothesis import HealthCheck, settings

from judge_harness.calling import retries
from judge_harness_providers.endpoint import Endpoint
from judge_harness_providers.presets import PRESETS
from tests.support import ROOT, Server

pytest_plugins = ["pytester"]
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """A folder of its own, no real keys, short waits, and no requests beyond this machine."""
    monkeypatch.chdir(tmp_path)
    usual = [
        name
        for preset in PRESETS.values()
        for name in (preset.key_env, preset.base_url_env)
        if name
    ]
    for name in [
        *usual,
        "JUDGE_HARNESS_CACHE",
        *(n for n in os.environ if n.lower().endswith("_proxy")),
    ]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "140")
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.0005)
    address = Endpoint.address

    def local_only(endpoint, route):
        assert endpoint.loopback or "http_proxy" in os.environ, "a test reached for a real server"
        return address(endpoint, route)

    monkeypatch.setattr(Endpoint, "address", local_only)


@pytest.fixture
def make_server():
    servers = []
    yield lambda: servers.append(Server()) or servers[-1]
    for each in servers:
        each.close()


@pytest.fixture
def server(make_server):
    return make_server()


@pytest.fixture
def mock_judge():
    """Starts the benchmarks' mock. Returns its URL, and a function that reads its counts."""
    processes = []

    def start(*arguments):
        command = [sys.executable, ROOT / "benchmarks" / "mock_judge.py", *map(str, arguments)]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        url = processes[-1].stdout.readline().strip()
        return url, lambda: json.load(urllib.request.urlopen(url.replace("/v1", "/stats")))

    yield start
    for process in processes:
        process.kill()
        process.communicate()
