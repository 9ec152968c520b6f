"""No combination of layout, file format, separator and options ends in a traceback."""

import pytest

from benchmarks.command_fuzzing import run_seed

BATCH_SIZE = 100
BAD_INPUT = 2


@pytest.mark.parametrize("first_seed", range(0, 6 * BATCH_SIZE, BATCH_SIZE))
def test_random_commands_do_not_crash(first_seed):
    exit_codes, crashes = zip(
        *map(run_seed, range(first_seed, first_seed + BATCH_SIZE)), strict=True
    )
    assert not any(crashes), next(filter(None, crashes))
    assert exit_codes.count(BAD_INPUT) < 0.6 * BATCH_SIZE  # A refused command exercises little.
