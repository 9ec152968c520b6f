"""The one solver: penalised Newton steps for soft-label logistic regression, in batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import Protocol

import numpy as np

from judge_harness_audits.table import Floats, Ints

MOST_STEPS = 200
_ROWS_IN_CACHE = 12_000  # Arrays this small stay in the processor's cache between steps.
TOLERANCE = 1e-3  # The error left after a Newton step of this size is about its square.


def sigmoid(logits: Floats | float) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def logit(probability: Floats) -> Floats:
    inside = np.clip(probability, 1e-9, 1 - 1e-9)
    return np.asarray(np.log(inside / (1 - inside)))


class Design(Protocol):
    """A batch of regressions. Coefficients have one row a regression."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def parts(self) -> Iterator[tuple[Design, slice, slice]]:
        """Smaller batches to solve one by one, each with its rows and its regressions."""

    def guess(self, labels: Floats) -> Floats: ...

    def logits(self, coefficients: Floats) -> Floats: ...

    def gradient(self, residuals: Floats) -> Floats: ...

    def hessian(self, curvature: Floats) -> Floats: ...

    def largest_change(self, step: Floats) -> Floats:
        """For each regression, a bound on how far `step` moves any logit."""


@dataclass(frozen=True)
class Grouped:
    """A separate regression for each run of rows. No run is empty."""

    sizes: Ints
    features: Floats  # One row a feature.

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.sizes), len(self.features)

    @cached_property
    def _starts(self) -> Ints:
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    @cached_property
    def _reach(self) -> Floats:
        return np.maximum.reduceat(abs(self.features), self._starts, axis=1).T

    def parts(self) -> Iterator[tuple[Design, slice, slice]]:
        firsts = np.flatnonzero(np.diff(self._starts // _ROWS_IN_CACHE, prepend=-1))
        for first, end in pairwise([*firsts, len(self.sizes)]):
            rows = slice(self._starts[first], self._starts[end - 1] + self.sizes[end - 1])
            yield Grouped(self.sizes[first:end], self.features[:, rows]), rows, slice(first, end)

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts, axis=-1)

    def guess(self, labels: Floats) -> Floats:
        """A start for designs whose first feature is the intercept."""
        start = np.zeros(self.shape)
        start[:, 0] = logit((self.total(labels) + 0.5) / (self.sizes + 1))
        return start

    def logits(self, coefficients: Floats) -> Floats:
        logits = np.repeat(coefficients[:, 0], self.sizes) * self.features[0]
        for column, feature in zip(coefficients.T[1:], self.features[1:], strict=True):
            logits += np.repeat(column, self.sizes) * feature
        return np.asarray(logits)

    def gradient(self, residuals: Floats) -> Floats:
        return self.total(self.features * residuals).T

    def hessian(self, curvature: Floats) -> Floats:
        batch, width = self.shape
        weighted = self.features * curvature
        hessian = np.empty((batch, width, width))
        for a, b in combinations_with_replacement(range(width), 2):
            hessian[:, a, b] = hessian[:, b, a] = self.total(weighted[a] * self.features[b])
        return hessian

    def largest_change(self, step: Floats) -> Floats:
        return np.asarray((abs(step) * self._reach).sum(axis=1))


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    covariance: Floats  # The inverse of the penalised Hessian.
    fitted: Floats
    converged: bool


def solve(
    design: Design,
    labels: Floats,
    ridge: Floats | tuple[float, ...],
    *,
    offset: Floats | float = 0.0,
    weights: Floats | float = 1.0,
    start: Floats | None = None,
) -> Solution:
    """Minimise weighted cross-entropy plus half of ridge times each squared coefficient."""
    offsets, row_weights = (np.broadcast_to(each, labels.shape) for each in (offset, weights))
    starts = design.guess(labels) if start is None else start
    solved = [
        _newton(
            part, labels[rows], np.asarray(ridge), offsets[rows], row_weights[rows], starts[batch]
        )
        for part, rows, batch in design.parts()
    ]
    return Solution(
        np.concatenate([each.coefficients for each in solved]),
        np.concatenate([each.covariance for each in solved]),
        np.concatenate([each.fitted for each in solved]),
        all(each.converged for each in solved),
    )


def _newton(
    design: Design,
    labels: Floats,
    penalty: Floats,
    offset: Floats,
    weights: Floats,
    coefficients: Floats,
) -> Solution:
    for _ in range(MOST_STEPS):
        fitted = sigmoid(design.logits(coefficients) + offset)
        gradient = design.gradient(weights * (labels - fitted)) - penalty * coefficients
        hessian = design.hessian(weights * fitted * (1 - fitted)) + np.diag(penalty)
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        change = design.largest_change(step)
        # A long step is shortened by log(1 + c) / c, which always descends on a logistic loss.
        length = np.where(change > 1, np.log1p(change) / np.maximum(change, 1), 1)
        coefficients = coefficients + step * length[:, None]
        if change.max() < TOLERANCE:
            break
    fitted = sigmoid(design.logits(coefficients) + offset)
    return Solution(coefficients, np.linalg.inv(hessian), fitted, bool(change.max() < TOLERANCE))
