"""A slope with item and model held fixed, so that neither difficulty nor strength is in it."""

from dataclasses import dataclass

import numpy as np

from judge_harness_audits.intervals import Estimate, t_quantile
from judge_harness_audits.table import Floats, Ints, mean_by, ratio, sum_by

_MOST_SWEEPS, _SETTLED = 200, 1e-6
NO_SPREAD = 1e-6  # A sum of squares below this shows no slope.
_FEWEST_QUESTIONS = 5


def _demeaned(values: Floats, model: Ints, item: Ints) -> Floats:
    for _ in range(_MOST_SWEEPS):
        of_model = mean_by(model, values)[model]
        values = values - of_model
        values -= mean_by(item, values)[item]
        if abs(of_model).max(initial=0) < _SETTLED:
            break
    return values


@dataclass(frozen=True)
class WithinSlope:
    """`x` and `y` are what is left of each row once its model's and item's means are gone."""

    x: Floats
    y: Floats
    item: Ints
    cluster: Ints
    freedom: int

    @classmethod
    def fit(cls, x: Floats, y: Floats, model: Ints, item: Ints, cluster: Ints) -> WithinSlope:
        fitted = sum(int(np.count_nonzero(np.bincount(codes))) for codes in (model, item))
        within = (_demeaned(each, model, item) for each in (x, y))
        return cls(next(within), next(within), item, cluster, len(x) - fitted)

    def estimate(self) -> Estimate | None:
        leverage = sum_by(self.cluster, self.x**2)
        spread = float(leverage.sum())
        if spread < NO_SPREAD or self.freedom < 1 or np.count_nonzero(leverage) < _FEWEST_QUESTIONS:
            return None
        slope = float(self.x @ self.y) / spread
        residuals, share = self.y - slope * self.x, leverage / spread
        # A question that carries much of the spread pulls the line to itself, and hides its error.
        scores = sum_by(self.cluster, self.x * residuals) / np.sqrt(np.maximum(1 - share, 0.01))
        variance = max(scores @ scores / spread**2, residuals @ residuals / self.freedom / spread)
        margin = float(t_quantile(np.array(1 / (share @ share) - 1)) * variance**0.5)
        return Estimate(slope, slope - margin, slope + margin, len(self.x))

    def without_each(self, model: Ints, models: int) -> tuple[Floats, Floats]:
        """For each model, the slope from all other rows, and the spread of `x` behind it."""
        size = np.bincount(self.item)[self.item]
        weighted = ratio(size, size - 1, 0) * self.x
        spread = self.x @ self.x - sum_by(model, weighted * self.x, models)
        product = self.x @ self.y - sum_by(model, weighted * self.y, models)
        return ratio(product, np.where(spread > NO_SPREAD, spread, 0)), spread
