"""Every figure that can be gated, once: for results, gates, early stopping and `compare`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from judge_harness_audits.intervals import (
    COMMONEST,
    SHARE,
    SIGNED,
    Estimate,
    Extremes,
    Sample,
)
from judge_harness_audits.listwise import Series
from judge_harness_audits.pairs import Pairs
from judge_harness_audits.table import Bounds, Ints, VerdictTable

Protocol = Literal["swap", "repeat", "listwise"]
PERCENT: Bounds = (0.0, 100.0)


@dataclass(frozen=True)
class Grouping:
    """One judge's calls, as pairs or scored answers, and as lists."""

    table: VerdictTable

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.table)

    @cached_property
    def series(self) -> Series:
        return Series(self.table)


@dataclass(frozen=True)
class Figure:
    name: str
    label: str
    bounds: Bounds
    of_a_model: bool = False  # Otherwise it is the judge's.
    place: str = ""  # Where it stands in the result, if not under its name.

    @property
    def path(self) -> list[str]:
        return (self.place or self.name).split(".")

    def of(self, found: object) -> Estimate | None:
        """From a judge's audit, or a model's standing."""
        for step in self.path:
            found = getattr(found, step, None)
        return found if isinstance(found, Estimate) else None


@dataclass(frozen=True, kw_only=True)
class AuditFigure(Figure):
    protocol: Protocol  # The calls that measure it.
    sample: Callable[[Grouping], Sample]
    extremes: Callable[[Grouping], Extremes] | None = None
    keys: Callable[[Grouping], Ints] | None = None  # Of its observations, to pair two runs' up.


USABLE = AuditFigure(
    "usable",
    "usable share",
    SHARE,
    protocol="swap",
    sample=lambda calls: calls.pairs.usable,
    keys=lambda calls: calls.pairs.keys,
)
AUDIT_FIGURES = {
    figure.name: figure
    for figure in (
        AuditFigure(
            "rs",
            "RS",
            COMMONEST,
            protocol="repeat",
            sample=lambda calls: calls.pairs.rs,
            extremes=lambda calls: calls.pairs.rs_extremes,
            keys=lambda calls: calls.pairs.repeated_keys,
        ),
        AuditFigure(
            "pc",
            "PC",
            SHARE,
            protocol="swap",
            sample=lambda calls: calls.pairs.pc,
            extremes=lambda calls: calls.pairs.extremes(calls.pairs.swaps.lean == 0, SHARE),
            keys=lambda calls: calls.pairs.valid_keys,
        ),
        AuditFigure(
            "pf",
            "PF",
            SIGNED,
            protocol="swap",
            sample=lambda calls: calls.pairs.pf,
            extremes=lambda calls: calls.pairs.extremes(calls.pairs.swaps.lean, SIGNED),
            keys=lambda calls: calls.pairs.valid_keys,
        ),
        AuditFigure(
            "listwise_pc",
            "list PC",
            SHARE,
            place="listwise.pc",
            protocol="listwise",
            sample=lambda calls: calls.series.pc,
            extremes=lambda calls: calls.series.extremes(calls.series.pc),
            keys=lambda calls: calls.series.valid_keys,
        ),
        AuditFigure(
            "listwise_pf",
            "list PF",
            SIGNED,
            place="listwise.pf",
            protocol="listwise",
            sample=lambda calls: calls.series.pf,
            extremes=lambda calls: calls.series.extremes(calls.series.pf),
            keys=lambda calls: calls.series.valid_keys,
        ),
        USABLE,
    )
}


LABEL_FIGURES = {
    name: Figure(name, label, bounds, place=f"labels.{name}")
    for name, label, bounds in (
        ("accuracy", "accuracy", SHARE),
        ("kappa", "kappa", SIGNED),
        ("spearman", "Spearman", SIGNED),
    )
}


def audit_figures(scale: Bounds | None) -> dict[str, Figure]:
    """Those of pairs, or of scores on this scale."""
    if scale is None:
        return {**AUDIT_FIGURES, **LABEL_FIGURES}
    span = scale[1] - scale[0]
    mean = AuditFigure(
        "mean",
        "mean score",
        scale,
        protocol="swap",
        sample=lambda calls: calls.pairs.mean,
        extremes=lambda calls: calls.pairs.mean_extremes,
        keys=lambda calls: calls.pairs.keys[~np.isnan(calls.pairs.mean_score)],
    )
    return _by_name(
        mean,
        replace(AUDIT_FIGURES["rs"], bounds=SHARE),
        AUDIT_FIGURES["pc"],
        AUDIT_FIGURES["pf"],
        Figure("length_effect", "length effect", (-span, span)),
        USABLE,
        *LABEL_FIGURES.values(),
        Figure("leniency", "leniency", (-span, span), place="labels.leniency"),
    )


def board_figures(scale: Bounds | None) -> dict[str, Figure]:
    """The length-controlled figure comes first."""
    raw = Figure("win_rate", "raw win rate", PERCENT, of_a_model=True)
    corrected = Figure("corrected", "corrected figure", scale or PERCENT, of_a_model=True)
    if scale is None:
        return _by_name(
            Figure("lc_win_rate", "LC win rate", PERCENT, of_a_model=True), raw, corrected, USABLE
        )
    return _by_name(
        Figure("lc_score", "LC score", scale, of_a_model=True),
        Figure("score", "mean score", scale, of_a_model=True),
        corrected,
        USABLE,
    )


def _by_name(*figures: Figure) -> dict[str, Figure]:
    return {figure.name: figure for figure in figures}


LABELS = {n: figure.label for scale in (None, SHARE) for n, figure in audit_figures(scale).items()}
PROBE_FIGURES = _by_name(Figure("effect", "effect", (-100.0, 100.0), of_a_model=True), USABLE)
BEST_AT_ZERO = ("pf", "listwise_pf", "leniency")
