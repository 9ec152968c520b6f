"""The command line: a thin layer on the Python API. Slow imports wait until a command runs."""

import atexit
import gc
import os
import signal

from judge_harness.cli.commands import cli


def main() -> None:
    # Our matrices are small. Starting and spinning a pool of threads costs more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and readers make many objects and few cycles, and the last collection frees nothing.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A cancelled CI job sends SIGTERM. As on Ctrl-C, the replies in flight are still stored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    cli(prog_name="judge-harness")
