"""The people's figure for each model, from a few labels and all the judge's verdicts.

Prediction-powered inference (Angelopoulos et al., arXiv 2311.01453): the labels measure how far the
judge is off, and the judge carries that to the rest. The small-sample interval is ours.
"""

from dataclasses import dataclass, replace

import numpy as np

from judge_harness_audits.intervals import SHARE, Estimate, Sample, Z, t_quantile
from judge_harness_audits.table import (
    Bools,
    Floats,
    Ints,
    group,
    mean_by,
    ratio,
    split_rows,
    sum_by,
)

FEWEST_LABELS = (
    10  # Questions. With fewer, the judge's errors cannot be told, and labels stand alone.
)
STEEPEST = 1.5
# A few labels may have missed every error, so one of the largest size is imagined. It fades as the
# sum of the squared errors that were seen passes this.
_ENOUGH_ERROR = 2.0
_FOLDS = 10
_RIDGE = 10.0  # Labels' worth of doubt about each further predictor.
_WORTHWHILE = 0.95  # Further predictors must leave no more than this share of the squared error.


@dataclass(frozen=True)
class Corrected:
    """In shares of the figure's range."""

    labels_only: Estimate
    corrected: Estimate
    worth: float  # The labels that would give as narrow an interval by themselves.
    of_labels: float  # The part of its squared width that more labels would shrink.
    most: float  # The labels that there would be, if every question had its share.

    def more_labels(self, width: float) -> int | None:
        """For an interval this wide. None if labelling every question would not be enough."""
        found = self.corrected
        room = width**2 - (1 - self.of_labels) * found.width**2
        needed = self.labels_only.n * self.of_labels * found.width**2 / room if room > 0 else np.inf
        return max(int(np.ceil(needed)) - self.labels_only.n, 0) if needed <= self.most else None


def correct(
    judge: Floats, others: Floats, people: Floats, model: Ints, cluster: Ints
) -> dict[int, Corrected]:
    """By model. `people` is NaN where there is no label; `others` has a row a further predictor."""
    predicted = _best_predictor(judge, others, people, model, cluster)
    return {
        code: _corrected(predicted[rows], people[rows], cluster[rows])
        for code, rows in enumerate(split_rows(model, int(model.max()) + 1))
        if not np.isnan(people[rows]).all()
    }


def _corrected(judge: Floats, people: Floats, cluster: Ints) -> Corrected:
    known = ~np.isnan(people)
    alone = Sample(people, cluster).where(known).estimate()
    assert alone is not None  # The caller has seen a label.
    y, s = people[known] - alone.value, judge[known] - judge[known].mean()
    question, _ = group(cluster[known])
    questions, size = int(question.max()) + 1, len(y)
    plain = Corrected(alone, alone, size, 1.0, size * len(np.unique(cluster)) / questions)
    if questions < FEWEST_LABELS or known.all():
        return plain
    slope = float(np.clip(ratio(s @ y, s @ s, 0), 0, STEEPEST))
    left, whole = (_squares(sum_by(question, each)) for each in (y - slope * s, y))
    everywhere = sum_by(cluster, slope * (judge - judge.mean())) / len(judge)
    of_labels, of_judge = left / size**2, float(everywhere @ everywhere)
    # The less the judge explains, the more the interval keeps the shape of the labels' own.
    unexplained = min(left / whole, 1)
    even = float(t_quantile(np.array(questions - 2))) * of_labels**0.5
    lopsided = np.array([alone.value - alone.low, alone.high - alone.value]) * unexplained**0.5
    margins = unexplained * lopsided + (1 - unexplained) * even
    below, above = np.hypot(margins, Z * of_judge**0.5).tolist()
    value = alone.value + slope * float(judge.mean() - judge[known].mean())
    found = Estimate(value, value - below, value + above, size)
    if found.width >= alone.width:
        return plain
    worth, found = size * (alone.width / found.width) ** 2, found.within(SHARE)
    return replace(
        plain, corrected=found, worth=worth, of_labels=of_labels / (of_labels + of_judge)
    )


def _squares(errors: Floats) -> float:
    """Of one error a question, with the imagined one."""
    seen = float(errors @ errors) * len(errors) / (len(errors) - 2)
    return seen + float(np.exp(-seen / _ENOUGH_ERROR))


def _best_predictor(
    judge: Floats, others: Floats, people: Floats, model: Ints, cluster: Ints
) -> Floats:
    """The judge, or a ridge regression on it and the others, which all models' labels share.

    A labelled row is predicted without its own question's labels, so its error is an honest one.
    """
    known = ~np.isnan(people)
    if not len(others) or len(np.unique(cluster[known])) < 2 * FEWEST_LABELS:
        return judge
    features = np.vstack([judge, others])
    spread = np.maximum(features.std(axis=1, keepdims=True), 1e-9)
    features = (features - features.mean(axis=1, keepdims=True)) / spread
    alone = _held_out(features[:1], people, known, model, cluster)
    together = _held_out(features, people, known, model, cluster)

    def error(predicted: Floats) -> float:
        residuals = _centred((people - predicted)[known], model[known])
        return float(residuals @ residuals)

    return together if error(together) < _WORTHWHILE * error(alone) else judge


def _centred(values: Floats, model: Ints) -> Floats:
    return np.asarray(values - mean_by(model, values)[model])


def _held_out(features: Floats, people: Floats, known: Bools, model: Ints, cluster: Ints) -> Floats:
    x = np.array([_centred(each[known], model[known]) for each in features])
    y, fold = _centred(people[known], model[known]), cluster % _FOLDS
    ridge = np.diag([1.0, *[_RIDGE] * (len(x) - 1)])
    predicted = np.empty(len(people))
    for held in range(_FOLDS):
        rest = fold[known] != held
        weights = np.linalg.solve(x[:, rest] @ x[:, rest].T + ridge, x[:, rest] @ y[rest])
        predicted[fold == held] = weights @ features[:, fold == held]
    return predicted
