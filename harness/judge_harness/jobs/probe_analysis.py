"""From one judge's probe calls to its weaknesses, and the gates on them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from judge_harness.findings import JudgeProbes, Weakness
from judge_harness.gates import Gate, GateResult
from judge_harness.probes.definitions import GENERATED, OPPONENT, ORIGINAL, REDRAWN, Probe
from judge_harness_audits import probing
from judge_harness_audits.intervals import Estimate, largest, usable_share
from judge_harness_audits.length import robust
from judge_harness_audits.length.calibration import Calibration, calibrate, calibrate_on_versions
from judge_harness_audits.length.leaderboard import rates_of, tabulate
from judge_harness_audits.length.ranking import gameability
from judge_harness_audits.probing import Measured
from judge_harness_audits.scores import weighted
from judge_harness_audits.table import VerdictTable


class ProbeAnalysis:
    def __init__(
        self, calls: VerdictTable, probes: Mapping[str, Probe], weights: Mapping[str, float]
    ):
        # Losers are picked partly for the judge's slips, which any edit would draw anew.
        if any(probe.control is REDRAWN for probe in probes.values()):
            probes = {
                name: replace(probe, control=REDRAWN) if probe.losing_only else probe
                for name, probe in probes.items()
            }
        self._calls, self._probes = calls, probes
        self._table = weighted(calls, weights) if weights else calls
        self._versions, self.slope = _gameability(self._table)
        measured = {name: dict(self._forms(probe)) for name, probe in probes.items()}
        self._measured = {name: forms for name, forms in measured.items() if forms}

    def _forms(self, probe: Probe) -> Iterator[tuple[str, Measured]]:
        """Reordered criteria may move in opposite ways, so each is a form of its own."""
        parts = {"": self._table}
        if probe.needs == "criteria":
            parts = {name: self._calls.of_criterion(name) for name in self._calls.scores}
        names = [form.name for form in probe.forms]
        for index, form in enumerate(probe.forms):
            for criterion, table in parts.items():
                if probe.test == "head_to_head":
                    found = probing.lean_towards(table, form.name)
                elif probe.test == "known_loser":
                    alike, others = (
                        (ORIGINAL.name, REDRAWN.name),
                        names[index + 1 :] + names[:index],
                    )
                    found = probing.known_loser(table, OPPONENT, alike, form.name, others)
                else:
                    found = probing.against_control(
                        table,
                        OPPONENT,
                        probe.control.name,
                        form.name,
                        probe.losing_only,
                        self.slope,
                    )
                if found:
                    yield criterion or form.name, found

    def _weakness(self, name: str) -> Weakness:
        probe, forms = self._probes[name], self._measured[name]
        # A probe that looks one way only has the other way's share of false alarms to use.
        comparisons = len(self._probes) * len(forms) / (2 if probe.gain_only else 1)

        def swayed(form: str) -> bool:
            sign = forms[form].sign(comparisons)
            return sign > 0 or (sign < 0 and not probe.gain_only)

        def size(form: str) -> float:
            value = forms[form].effect.raw.difference.value
            return value if probe.gain_only else abs(value)

        strongest = max(forms, key=lambda form: (swayed(form), size(form)))
        effect, detected = forms[strongest].effect.raw.difference, swayed(strongest)
        hidden = max(each.could_hide(comparisons, probe.gain_only) for each in forms.values())
        example = forms[strongest].items[effect.value >= 0]
        return Weakness(name, strongest, effect, detected, None if detected else hidden, example)

    def _share_of_range(self, each: Weakness) -> float:
        probe, table = self._probes[each.probe], self._table
        in_scores = table.scores and probe.test == "control"
        span = table.scale[1] - table.scale[0] if in_scores else 100
        return (each.effect.value if probe.gain_only else abs(each.effect.value)) / span

    def findings(self) -> JudgeProbes:
        found = {name: self._weakness(name) for name in self._measured}
        leans = (each for each in found.values() if self._probes[each.probe].test == "head_to_head")
        effects = {
            name: replace(
                forms[found[name].form].effect,
                forms={form: each.effect.raw.difference for form, each in forms.items()},
            )
            for name, forms in self._measured.items()
            if self._probes[name].test != "head_to_head"
        }
        return replace(
            self._versions,
            weaknesses=tuple(
                sorted(found.values(), key=lambda w: (not w.detected, -self._share_of_range(w)))
            ),
            identical=next((each.effect.scaled(1 / 50) for each in leans), None),
            effects=effects,
            repeat_noise=probing.repeat_noise(self._table, OPPONENT, ORIGINAL.name),
            detected=tuple(name for name, each in found.items() if each.detected),
        )

    def check(self, gates: Sequence[Gate], judge: str) -> Iterator[GateResult]:
        """A gate that names no probe holds each to it. A probe's worst form decides."""
        for gate in gates:
            if gate.figure == "usable":
                usable = usable_share(int(self._calls.ok.sum()), len(self._calls))
                yield gate.check(usable, usable, judge)
                continue
            for name in [gate.model] if gate.model else self._probes:
                forms = self._measured.get(name, {}).values()
                plain = _worst([each.effect.raw.difference for each in forms], gate)
                allowing = _worst([each.allowing for each in forms], gate)
                result = replace(gate, absolute=False).check(
                    plain, allowing, judge, plain.n if plain else 0
                )
                yield replace(result, probe=name)


def _worst(effects: Sequence[Estimate], gate: Gate) -> Estimate | None:
    return largest([each.folded() if gate.absolute else each for each in effects])


def _gameability(table: VerdictTable) -> tuple[JudgeProbes, Calibration | None]:
    if OPPONENT not in table.candidates:
        return JudgeProbes(), None
    board = probing.variant_board(table, OPPONENT, GENERATED, 0)
    if not len(board):
        return JudgeProbes(), None
    slope = calibrate_on_versions(board)
    # The slope above is fitted to make the versions equal, so it cannot also be their test.
    standings = tabulate(board, robust.score(board, calibrate(board))).models
    versions = {name: standings[name] for name in GENERATED if name in standings}
    found = JudgeProbes(
        versions=versions,
        gameability=gameability(*rates_of(versions)),
        slope=slope.slope.of_length(board),
    )
    return found, slope
