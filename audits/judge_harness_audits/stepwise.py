"""Least squares with two-way stepwise selection of terms on AIC."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from judge_harness_audits.table import Bools, Floats


@dataclass(frozen=True)
class Term:
    """A factor: one column if it is numeric, one for each level but the first if it is not."""

    labels: Sequence[str]
    columns: Floats | Bools


@dataclass(frozen=True)
class Factor:
    name: str
    aic_gain: float  # How much worse AIC gets without it.
    coefficients: Mapping[str, float]


@dataclass(frozen=True)
class Regression:
    cells: int
    r_squared: float
    aic: float
    factors: tuple[Factor, ...]


class Stepwise:
    """Works on the Gram matrix, so that trying a model does not touch the rows again."""

    def __init__(self, terms: Mapping[str, Term]) -> None:
        self.terms = terms
        design = np.column_stack([term.columns for term in terms.values()]).astype(float)
        design -= design.mean(axis=0)  # Centring stands in for the intercept.
        self.scale = np.maximum(np.linalg.norm(design, axis=0), 1e-12)
        self.design = design / self.scale
        self.gram = self.design.T @ self.design
        self.owner = np.repeat(list(terms), [len(term.labels) for term in terms.values()])

    def select(self, response: Floats, given: Collection[str] | None = None) -> Regression | None:
        """Terms that are `given` were chosen elsewhere, and are only fitted."""
        centred = response - response.mean()
        rows, total = len(centred), float(centred @ centred)
        if total < 1e-12:
            return None
        moments = self.design.T @ centred

        def fit(names: frozenset[str]) -> tuple[float, float, Floats]:
            used = np.isin(self.owner, list(names))
            solution, _, rank, _ = np.linalg.lstsq(
                self.gram[np.ix_(used, used)], moments[used], rcond=1e-10
            )
            coefficients = np.zeros(len(used))
            coefficients[used] = solution
            unexplained = max(total - float(moments @ coefficients), total * 1e-12)
            aic = rows * (np.log(2 * np.pi * unexplained / rows) + 1) + 2 * (rank + 1)
            # AIC rewards a model without bound as it nears one parameter a row.
            return (
                (float(aic) if given is not None or rank + 1 <= rows / 2 else np.inf),
                unexplained,
                coefficients,
            )

        chosen = frozenset(given or ())
        aic = fit(chosen)[0]
        while True:
            moves = {name: round(fit(chosen ^ {name})[0], 8) for name in self.terms}
            best = min(moves, key=moves.__getitem__)
            if given is not None or moves[best] >= aic - 1e-6:
                break
            chosen, aic = chosen ^ {best}, moves[best]

        aic, unexplained, coefficients = fit(chosen)
        coefficients = coefficients / self.scale
        factors = [
            Factor(
                name,
                moves[name] - aic,
                dict(zip(term.labels, coefficients[self.owner == name].tolist(), strict=True)),
            )
            for name, term in self.terms.items()
            if name in chosen
        ]
        factors.sort(key=lambda factor: -factor.aic_gain)
        return Regression(rows, 1 - unexplained / total, aic, tuple(factors))
