"""Times whole processes, and starts the mock that they call."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent.resolve()
OURS = Path(sys.executable).with_name("judge-harness")

# A child's peak memory starts from its parent's, so a small go-between starts each command.
_GO_BETWEEN = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(*command, cwd=None, env=None, allowed=(0,)):
    done = subprocess.run(
        [sys.executable, "-S", "-c", _GO_BETWEEN, *map(str, command)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
    )
    status, seconds, megabytes = done.stdout.split()
    if int(status) not in allowed:
        sys.exit(f"{command} ended with {status}:\n{done.stderr[-3000:]}")
    return Cost(float(seconds), float(megabytes))


def median(costs):
    costs = list(costs)
    return Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def mock(*arguments):
    """Yields the base URL, and a function that reads the mock's counts."""
    command = [sys.executable, HERE / "mock_judge.py", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().strip()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            yield url, lambda: json.load(direct.open(url.replace("/v1", "/stats")))
        finally:
            process.kill()


def table(*header):
    print()
    row(*header)
    row(*["---"] * len(header))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
