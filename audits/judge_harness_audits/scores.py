"""The audit of a judge that scores one answer at a time, on one criterion."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from judge_harness_audits.fixed_effects import WithinSlope
from judge_harness_audits.intervals import Estimate, Sample
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.position import SMALL_LEAN, JudgeAudit, audit_orders, slices
from judge_harness_audits.table import Bounds, Floats, VerdictTable, ratio, sum_by

MOST_LEVELS = 11  # With more distinct scores, the distribution is given in tenths of the scale.
# The share of answers with one score past which a judge hardly tells them apart.
CROWDED, CROWDED_PASS_FAIL = 0.75, 0.9
_USUAL_TOPS = (1, 3, 5, 10, 100)


@dataclass(frozen=True)
class ScoreAudit(JudgeAudit):
    scale: Bounds = (0.0, 1.0)
    mean: Estimate | None = None
    mean_by_model: Mapping[str, Estimate] = field(default_factory=dict)
    shift: Estimate | None = None  # The score with the levels listed upwards, less downwards.
    length_effect: Estimate | None = None  # Points for twice the length.
    distribution: Mapping[str, float] = field(default_factory=dict)  # Shares, by score.
    commonest: Estimate | None = None  # The share of the commonest score.
    crowded: bool = False
    not_reversed: str | None = None  # Why there is no PC, if the levels were listed one way only.

    @property
    def moved_by_order(self) -> bool:
        """Surely, and notably: scores lean one way, or change more than a repeat changes them."""
        leans = self.pf is not None and max(self.pf.low, -self.pf.high) > SMALL_LEAN
        return leans or (self.noise is not None and self.noise.position_effect.low > SMALL_LEAN)


def audit_scores(table: VerdictTable, answers: Pairs) -> ScoreAudit:
    """`answers` is made from `table`: one judge's rows, with one criterion."""
    swaps, (low, high), value = answers.swaps, table.scale, table.value
    shift = answers.over_swaps(value[swaps.forward] - value[swaps.backward])
    by_model = answers.mean.estimate_by(answers.left[~np.isnan(answers.mean_score)])
    distribution, commonest = _distribution(answers)
    limit = CROWDED_PASS_FAIL if high - low == 1 else CROWDED
    shared = audit_orders(table, answers)
    return ScoreAudit(
        **vars(replace(shared, by_candidate=slices(answers, answers.left, table.candidates))),
        scale=table.scale,
        mean=answers.mean.estimate(),
        mean_by_model={table.candidates[code]: mean for code, mean in by_model.items()},
        shift=Sample(shift, answers.cluster, (low - high, high - low))
        .where(answers.valid)
        .estimate(),
        length_effect=_length_effect(answers),
        distribution=distribution,
        commonest=commonest,
        crowded=commonest is not None and commonest.low > limit,
    )


def _distribution(answers: Pairs) -> tuple[dict[str, float], Estimate | None]:
    """Each answer weighs the same, however often it was scored."""
    table = answers.calls
    scores, answer = table.stated[table.ok], answers.of_call[table.ok]
    if not len(scores):
        return {}, None
    levels, level = np.unique(scores, return_inverse=True)
    weights = 1 / np.bincount(answer)[answer]
    top = np.bincount(level, weights).argmax()
    at_top = np.bincount(answer, weights * (level == top), len(answers))
    commonest = Sample(at_top, answers.cluster).where(~np.isnan(answers.mean_score)).estimate()
    names = [f"{each:g}" for each in levels[:MOST_LEVELS]]
    if len(levels) > MOST_LEVELS:
        edges = np.linspace(*table.scale, MOST_LEVELS)
        level = np.searchsorted(edges[1:-1], scores, side="right")
        names = [f"{edges[at]:g} to {edges[at + 1]:g}" for at in range(MOST_LEVELS - 1)]
    shares = np.bincount(level, weights, len(names)) / weights.sum()
    return dict(zip(names, shares.tolist(), strict=True)), commonest


def _length_effect(answers: Pairs) -> Estimate | None:
    length = answers.calls.measures["len"][answers.row, 0]
    rows = (length > 0) & ~np.isnan(answers.mean_score)
    item = answers.calls.item[answers.row]
    columns = (answers.mean_score, answers.left, item, answers.cluster)
    score, model, item, cluster = (each[rows] for each in columns)
    return WithinSlope.fit(np.log2(length[rows]), score, model, item, cluster).estimate()


def likely_scale(scores: Floats) -> Bounds:
    """The narrowest of the usual scales that holds them all."""
    known = scores[~np.isnan(scores)]
    least, most = float(known.min(initial=1)), float(known.max(initial=1))
    high = next((top for top in _USUAL_TOPS if most <= top), np.ceil(most))
    return float(min(np.floor(least), 1 if high > 1 else 0)), float(high)


def weighted(table: VerdictTable, weights: Mapping[str, float]) -> VerdictTable:
    """Return `table` with one score a call: the mean over its item's criteria, by `weights`.

    An item has a criterion if any of its calls has a score for it. A call that lacks one of its
    item's criteria is unusable, so that all models are compared on the same criteria. A call that
    is already unusable, as after a grader's failure, counts only if it has every criterion.
    """
    if len(weights) == 1:
        return table.of_criterion(*weights)
    total_score, total_weight = np.zeros(len(table)), np.zeros(len(table))
    for name, weight in weights.items():
        scores = table.scores[name]
        item_has_criterion = sum_by(table.item, ~np.isnan(scores), len(table.items)) > 0
        is_required = item_has_criterion[table.item] | ~table.ok
        total_score += np.where(is_required, weight * scores, 0)
        total_weight += weight * is_required
    return table.scored_as("overall", ratio(total_score, total_weight), table.scale)
