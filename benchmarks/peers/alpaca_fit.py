"""Prints the seconds that alpaca-eval's LC fit takes on a board. Usage: PREFERENCES REFERENCE"""

import sys
import time

import pandas
from alpaca_eval.metrics import glm_winrate

glm_winrate.hf_hub_download = lambda **_: sys.argv[2]  # It would fetch df_gamed.csv.
boards = [
    pandas.DataFrame(
        {
            "preference": rows.preference.to_numpy() + 1,
            "output_1": ["x" * length for length in rows.len_baseline],
            "output_2": ["x" * length for length in rows.len_model],
            "generator_1": "base",
            "generator_2": model,
        }
    )
    for model, rows in pandas.read_csv(sys.argv[1]).query("model != baseline").groupby("model")
]
start = time.perf_counter()
for board in boards:
    glm_winrate.get_length_controlled_winrate(board, save_weights_dir=None)
print(time.perf_counter() - start)
