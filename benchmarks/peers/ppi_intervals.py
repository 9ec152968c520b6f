"""ppi-python's intervals on the pools in a folder, for each number of labels."""

import pickle
import sys
from pathlib import Path

import numpy as np
from ppi_py import ppi_mean_ci

folder, sizes = Path(sys.argv[1]), list(map(int, sys.argv[2:]))
ends = [
    [
        [
            np.ravel(ppi_mean_ci(y[:n], s[:n], s[n:], alpha=0.05))
            for s, y in zip(*map(np.array, pools), strict=True)
        ]
        for n in sizes
    ]
    for pools in pickle.loads((folder / "pools").read_bytes())
]
np.save(folder / "ends.npy", ends)
