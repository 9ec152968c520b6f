"""Picks the factors that go with a figure beyond chance, with pairs clustered by question."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from judge_harness_audits.intervals import stretch, t_quantile
from judge_harness_audits.table import Floats, Ints, group, mean_by, ratio, sum_by

Factor = Floats | Ints  # Numbers, or the codes of levels.


def _is_numeric(factor: Factor) -> bool:
    return factor.dtype.kind == "f"


def screen(
    response: Floats, factors: Mapping[str, Factor], clusters: Ints, responses: int
) -> list[str]:
    """The clearest is taken out of the response, and then the next, while any is clear.

    With no real factor, 5% of runs pick any, over all `responses` that are screened alike.
    """
    clusters, questions = group(clusters)
    tests = sum(1 if _is_numeric(each) else int(each.max()) + 1 for each in factors.values())
    needed = float(t_quantile(np.array(len(questions) - 1))) * stretch(tests * responses)
    residuals, chosen = response - response.mean(), []
    while left := [name for name in factors if name not in chosen]:
        evidence = {name: _evidence(residuals, factors[name], clusters) for name in left}
        # Of those that are clear, the one that explains the most for each of its parameters.
        clear = [name for name in left if evidence[name] > needed]
        if not clear:
            break
        best = max(clear, key=lambda name: _explained(residuals, factors[name]))
        residuals = residuals - _fitted(residuals, factors[best])
        chosen.append(best)
    return chosen


def _fitted(residuals: Floats, factor: Factor) -> Floats:
    if _is_numeric(factor):
        centred = factor - factor.mean()
        return np.asarray(centred * ratio(centred @ residuals, centred @ centred, 0))
    codes = factor.astype(np.int64)
    return mean_by(codes, residuals)[codes]


def _explained(residuals: Floats, factor: Factor) -> float:
    parameters = 1 if _is_numeric(factor) else max(int(factor.max()), 1)
    return float((_fitted(residuals, factor) ** 2).sum() / parameters)


def _evidence(residuals: Floats, factor: Factor, clusters: Ints) -> float:
    """The largest score statistic among a factor's levels.

    Its variance is the larger of what the clusters show and what they would if all were alike:
    the first is too small for a level with no flips, and the second for one with many.
    """
    sizes, totals = np.bincount(clusters), sum_by(clusters, residuals)
    variance = float(residuals @ residuals) / len(residuals)
    shared = float(ratio(totals @ totals - residuals @ residuals, sizes @ (sizes - 1), 0))
    shared = min(max(shared, 0), variance)
    if _is_numeric(factor):
        centred = factor - factor.mean()
        scores, spans = sum_by(clusters, centred * residuals), sum_by(clusters, centred)
        score: Any
        seen: Any
        across: Any
        score, seen, across, within = (
            scores.sum(),
            scores @ scores,
            spans @ spans,
            centred @ centred,
        )
    else:
        codes = factor.astype(np.int64)
        cells, members = group(codes, clusters)
        level, cluster, share = codes[members], clusters[members], np.bincount(codes) / len(codes)

        def squares(in_cells: Floats | Ints, in_clusters: Floats | Ints) -> Floats:
            """By level, over all clusters, of the sum of (indicator - share) times a value."""
            cross = sum_by(level, in_cells * in_clusters[cluster])
            whole = float(in_clusters @ in_clusters)
            return np.asarray(sum_by(level, in_cells**2) - 2 * share * cross + share**2 * whole)

        score, within = sum_by(codes, residuals), len(codes) * share * (1 - share)
        seen, across = squares(sum_by(cells, residuals), totals), squares(np.bincount(cells), sizes)
    expected = (variance - shared) * within + shared * across
    return float(ratio(abs(score), np.sqrt(np.maximum(seen, expected)).round(9), 0).max())
