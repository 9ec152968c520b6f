"""Runs the benchmarks against a loopback mock, and prints their tables as Markdown. Linux only."""

import argparse
import compileall
import os
import platform
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command sets it.


def main():
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from benchmarks import (
        accuracy,
        against_peers,
        claims,
        growth,
        labels,
        length_control,
        probe_power,
        savings,
        score_worlds,
    )

    parts = {
        "peers": lambda: against_peers.main(
            arguments.peers.resolve(), arguments.data.resolve() / "length"
        ),
        "scale": growth.scale,
        "layouts": growth.layouts,
        "arena": lambda: against_peers.arena(arguments.peers.resolve()),
        "scoring": growth.scoring,
        "waves": savings.in_time,
        "limit": growth.limit,
        "features": growth.features,
        "length": lambda: length_control.main(arguments.data.resolve()),
        "scores": score_worlds.main,
        "labels": lambda: labels.main(arguments.peers.resolve(), arguments.data.resolve()),
        "savings": lambda: savings.main(arguments.data.resolve()),
        "probes": probe_power.main,
        "claims": claims.main,
        "accuracy": lambda: accuracy.main(arguments.data.resolve()),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    peers = Path.home() / ".cache" / "judge-harness-peers"
    parser.add_argument(
        "--peers", type=Path, default=peers, help="where the peers are installed, once"
    )
    data = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser.add_argument(
        "--data", type=Path, default=data, help="the published judgments, in position/ and length/"
    )
    arguments = parser.parse_args()
    # The peers run from bytecode, and so does an ordinary install of ours; a checkout may lack it.
    for folder in ("harness", "audits", "prompts", "providers"):
        compileall.compile_dir(Path(__file__).resolve().parents[1] / folder, quiet=1)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in arguments.only:
        parts[name]()


if __name__ == "__main__":
    main()
