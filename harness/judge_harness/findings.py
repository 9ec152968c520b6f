"""What a run found, as frozen data: the content of `result.json`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, ClassVar

from judge_harness.evidence import RUN_FORMAT, Evidence
from judge_harness.gates import GateResult
from judge_harness_audits.agreement import Agreement
from judge_harness_audits.choosing import Choice
from judge_harness_audits.contrasts import Change, change_in_size
from judge_harness_audits.factors import Factors
from judge_harness_audits.figures import BEST_AT_ZERO
from judge_harness_audits.intervals import Estimate
from judge_harness_audits.labelled_board import LabelledBoard
from judge_harness_audits.length.leaderboard import FitDoubts, LengthBias, Standing
from judge_harness_audits.length.ranking import Correlation, Gameability
from judge_harness_audits.position import JudgeAudit
from judge_harness_audits.probing import Effect
from judge_harness_audits.remedies import Remedies

PASSED, GATE_FAILED, BAD_INPUT, INCONCLUSIVE, INCOMPLETE = range(5)


@dataclass(frozen=True)
class Calls:
    """`used` is what the result rests on: the sum of the five statuses after it."""

    planned: int = 0
    used: int = 0
    sent: int = 0
    cached: int = 0
    ok: int = 0
    unparsed: int = 0
    truncated: int = 0
    refused: int = 0
    failed: int = 0


@dataclass(frozen=True)
class Spend:
    requests: int = 0  # Retries included.
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0.0  # At list prices. None when a price is unknown.
    broken_off: int = 0  # Requests that may be billed too, though no count of tokens came back.


@dataclass(frozen=True)
class RunWarning:
    """What would make a reader wrong to act on the figures."""

    code: str
    text: str
    judge: str | None = None
    model: str | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Findings:
    format: int = RUN_FORMAT
    kind: ClassVar[str]
    gates: tuple[GateResult, ...] = ()
    problems: tuple[str, ...] = ()  # Why the run is incomplete.
    warnings: tuple[RunWarning, ...] = ()
    advice: tuple[str, ...] = ()
    calls: Calls = Calls()
    spent: Spend = Spend()
    dry_run: Spend | None = None  # What the run would spend.
    # In a dry run, each judge's first request, as it would be sent.
    first_requests: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    interrupted: bool = False
    setup: Mapping[str, Any] = field(default_factory=dict)
    evidence: Evidence | None = field(default=None, compare=False, metadata={"stored": False})
    # Whether some replies are not in the cache, so that `evidence` may be their only copy.
    has_uncached_replies: bool = field(default=False, compare=False, metadata={"stored": False})
    # The errors that stopped a judge or a generator. `problems` quotes them.
    stopping_errors: tuple[str, ...] = field(default=(), compare=False, metadata={"stored": False})
    # Under --no-texts: this result with no question, answer or reply, which is what is saved.
    without_texts: Findings | None = field(default=None, compare=False, metadata={"stored": False})
    # Where `out` was written. It is a subdirectory if an earlier run had to be kept.
    output_directory: Path | None = field(default=None, compare=False, metadata={"stored": False})

    @property
    def exit_code(self) -> int:
        outcomes = {gate.outcome for gate in self.gates}
        if self.problems:
            return INCOMPLETE
        if "fail" in outcomes:
            return GATE_FAILED
        return INCONCLUSIVE if "inconclusive" in outcomes else PASSED

    @property
    def passed(self) -> bool:
        return self.exit_code == PASSED and self.dry_run is None

    def to_dict(self) -> dict[str, Any]:
        return {"format": self.format, "kind": self.kind, **plain(self)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, allow_nan=False)


SelfPreference = Mapping[str, Mapping[str, Change]]  # By judge and model.


@dataclass(frozen=True)
class EarlyStop:
    stopped: bool  # False when the gates stayed open and every call was made.
    calls_needed: int
    calls_planned: int


@dataclass(frozen=True, kw_only=True, repr=False)
class AuditFindings(Findings):
    kind = "audit"
    judges: Mapping[str, JudgeAudit] = field(default_factory=dict)
    agreement: Agreement | None = None
    choice: Choice | None = None  # With several judges.
    factors: Factors | None = None
    remedies: Mapping[str, Remedies] = field(default_factory=dict)
    self_preference: SelfPreference = field(default_factory=dict)
    early_stop: Mapping[str, EarlyStop] = field(default_factory=dict)
    # Each pair as the recommended remedy decides it, for the judges that have one.
    debiased: Evidence | None = field(default=None, compare=False, metadata={"stored": False})

    @property
    def audits(self) -> dict[str, tuple[str, JudgeAudit]]:
        """Each judge, or each criterion of it, under a name to show, with the judge's own."""
        return {
            f"{judge} on {name}" if len(whole.criteria) > 1 else judge: (judge, audit)
            for judge, whole in self.judges.items()
            for name, audit in (whole.criteria or {"": whole}).items()
        }


@dataclass(frozen=True)
class BoardDoubts:
    """What only the fit could see, for the assessment."""

    fit: FitDoubts = field(default_factory=FitDoubts)
    in_one_slot: tuple[str, ...] = ()
    # By model, its raw figure if it had lost every unusable call, and if it had won each.
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    labels: LabelledBoard = field(default_factory=LabelledBoard)


@dataclass(frozen=True, kw_only=True, repr=False)
class LeaderboardFindings(Findings):
    kind = "leaderboard"
    baseline: str | None = None
    method: str = "robust"
    judge: str = ""
    length_unit: str = "characters"
    scale: tuple[float, float] | None = None  # Of scores.
    models: Mapping[str, Standing] = field(default_factory=dict)
    top: tuple[str, ...] = ()  # The best few, if they were asked for.
    too_close: tuple[str, ...] = ()  # Outside the top, but not separable from one in it.
    early_stop: Mapping[str, EarlyStop] = field(default_factory=dict)
    target_width: float | None = None  # That `more_labels` would reach.
    length_bias: LengthBias | None = None
    head_to_head: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    gameability: Gameability | None = None
    correlation: Correlation | None = None
    self_preference: SelfPreference = field(default_factory=dict)
    slope_is_probed: bool = False  # It was measured on versions of one answer, so it is a cause.
    doubts: BoardDoubts = field(default_factory=BoardDoubts, metadata={"stored": False})


@dataclass(frozen=True)
class Weakness:
    """A probe's strongest form. Effects are in points; for a non-answer, the percent that win."""

    probe: str
    form: str
    effect: Estimate
    detected: bool
    could_miss: float | None  # If it is not detected: the largest effect that the data leave open.
    example: str  # The item on which it did most.


@dataclass(frozen=True)
class JudgeProbes:
    weaknesses: tuple[Weakness, ...] = ()  # Every probe: those detected first, and then by size.
    identical: Estimate | None = None  # The lean between equal answers, from -1 to +1.
    effects: Mapping[str, Effect] = field(default_factory=dict)
    repeat_noise: Estimate | None = None  # How often a plain repeat changed the verdict.
    detected: tuple[str, ...] = ()
    versions: Mapping[str, Standing] = field(default_factory=dict)
    gameability: Gameability | None = None
    slope: Estimate | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class ProbeFindings(Findings):
    kind = "probe"
    judges: Mapping[str, JudgeProbes] = field(default_factory=dict)
    scale: tuple[float, float] | None = None  # Of scores.


@dataclass(frozen=True)
class Comparison:
    judges: tuple[str, str]
    items: tuple[int, int]
    shared_items: int
    figures: Mapping[str, Change]
    win_rates: Mapping[str, Change]
    lc_win_rates: Mapping[str, Change]
    setup_differences: Mapping[str, tuple[Any, Any]]
    agreement: Estimate | None = None  # The share of shared calls with the same verdict.
    criterion: str | None = None  # With one, `win_rates` and `lc_win_rates` hold scores.
    share_unusable: float = 0.0  # Of the shared pairs or answers, in either run.
    # By model: of its shared items, those on which only one of the runs has its answer.
    share_lacking: Mapping[str, float] = field(default_factory=dict)
    # Accuracy with ties left out, which a coin gets half of.
    when_decided: Change | None = field(default=None, metadata={"stored": False})

    def _beyond_chance(self, changes: Mapping[str, Change]) -> dict[str, Change]:
        looked_at = len(self.figures) + len(self.lc_win_rates or self.win_rates)
        return {n: each for n, each in changes.items() if each.difference.sign_among(looked_at)}

    def direction(self, name: str) -> int:
        """+1 if a figure has surely changed for the better, -1 for the worse, and otherwise 0."""
        change = self.figures[name]
        if name in BEST_AT_ZERO:
            return -change_in_size(change).sign
        return 0 if name == "mean" else change.difference.sign

    @property
    def moved_figures(self) -> dict[str, Change]:
        return self._beyond_chance(self.figures)

    @property
    def moved_models(self) -> dict[str, Change]:
        return self._beyond_chance(self.lc_win_rates or self.win_rates)


@dataclass(frozen=True, kw_only=True, repr=False)
class CompareFindings(Findings):
    kind = "compare"
    comparisons: tuple[Comparison, ...] = ()


def plain(value: Any) -> Any:
    if isinstance(value, str | float | int | None):
        return value
    if is_dataclass(value):
        stored = (each.name for each in fields(value) if each.metadata.get("stored", True))
        return {name: plain(getattr(value, name)) for name in stored}
    if isinstance(value, Mapping):
        return {name: plain(inner) for name, inner in value.items()}
    return [plain(each) for each in value]
