"""The leaderboard's findings in plain words, its table and its charts."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from judge_harness.findings import LeaderboardFindings
from judge_harness.reports import charts
from judge_harness.reports.page import Chart, Column, Page, Section, Table, counted, estimated, show
from judge_harness_audits.intervals import Estimate
from judge_harness_audits.length.leaderboard import FLAGS, LengthBias, Standing
from judge_harness_audits.length.ranking import Gameability


@dataclass(frozen=True)
class _Terms:
    """How a board's figures are named and written."""

    raw: str  # The field of a standing; with lc_ before it, the controlled one.
    raw_title: str
    noun: str
    verb: str
    spec: str
    unit: str
    bounds: tuple[float, float]

    def text(self, value: float) -> str:
        return f"{value:{self.spec}}{self.unit}"

    def with_interval(self, found: Estimate) -> str:
        ends = f"{found.low:{self.spec}} to {found.high:{self.spec}}"
        return f"{self.text(found.value)} (95% interval: {ends})"

    @property
    def columns(self) -> tuple[Column, ...]:
        """Each is a field of a standing. The last ones are shown only where they are measured."""
        more = (
            estimated("win_rate", "Wins over the baseline, %", ".1f")
            if self.raw == "score"
            else estimated("adjusted_win_rate", "Corrected for opponents", ".1f")
        )
        return (
            estimated(f"lc_{self.raw}", f"LC {self.noun}", self.spec),
            estimated(self.raw, self.raw_title, self.spec),
            more,
        )


def terms_of(scale: tuple[float, float] | None) -> _Terms:
    if scale is None:
        return _Terms("win_rate", "Raw win rate", "win rate", "wins", ".1f", "%", (0, 100))
    return _Terms(
        "score", "Mean score", "score", "scores", ".2f" if scale[1] > 1 else ".3f", "", scale
    )


def leaderboard_page(result: LeaderboardFindings) -> Page:
    terms = terms_of(result.scale)
    if result.scale:
        basis = "Scores run from {:g} to {:g}, with 95% intervals.".format(*result.scale)
        moved = "the mean would be if each answer had its question's usual length"
    else:
        against = result.baseline or "the other models (Bradley-Terry)"
        basis = f"Win rates are in percent, against {against}, with 95% intervals."
        basis += f" Method: {result.method}."
        moved = "the raw one would be if both answers were equally long"
    legend = [
        f"Judge: {result.judge}. {basis} Length: {result.length_unit}.",
        f"The length-controlled (LC) {terms.noun} is what {moved}.",
        "A rank's range holds with 95%. ~ marks a model that is not separable from the one above "
        "it. Move is the places gained by length control.",
    ]
    flagged = {flag: [n for n, s in result.models.items() if flag in s.flags] for flag in FLAGS}
    flags = [
        f"{flag} ({', '.join(names[:8])}{', ...' if len(names) > 8 else ''}): {FLAGS[flag]}"
        for flag, names in flagged.items()
        if names
    ]
    summary, main = _summary(result.models, terms), _main_table(result.models, terms)
    corrected = list(_corrected(result, terms))
    return Page(
        title="Length-controlled leaderboard",
        subject=f"judged by {result.judge}",
        findings=list(_findings(result, terms)),
        summary=[summary, *corrected] if result.models else [],
        legend=legend,
        notes=flags,
        main=main,
        sections=lambda: [
            Section(
                "Standings",
                " ".join(legend),
                [replace(summary, export=main), _rates_chart(result.models, terms)]
                if result.models
                else [],
            ),
            Section(
                "Corrected by people's labels",
                "What people would say of all the answers, with no length control.",
                corrected,
            ),
            Section(
                "By task",
                f"{terms.raw_title}s. The tasks that part the models most come first.",
                list(_by_task(result.models, terms)),
            ),
            Section("The judge's taste for length", "", list(_curve(result.length_bias, terms))),
            Section(
                "Head to head, predicted",
                "The row's chance of beating the column at equal length, in percent, as their "
                "LC win rates predict it. These are not games that were played.",
                list(_matrix(result.head_to_head)),
            ),
        ],
    )


def _findings(result: LeaderboardFindings, terms: _Terms) -> Iterator[str]:
    ranked = [
        (name, s, rate)
        for name, s in result.models.items()
        if (rate := s.after_length_control or s.before_length_control)
    ]
    if not ranked:
        yield f"No {terms.noun} could be measured."
        return
    if result.top:
        beside = f", beside the baseline {result.baseline}" * bool(
            result.baseline and not result.scale
        )
        yield f"The top {len(result.top)}{beside}: {', '.join(result.top)}."
    for stop in result.early_stop.values():
        if stop.stopped:
            yield (
                f"It stopped after {stop.calls_needed:,} of {stop.calls_planned:,} calls, and the "
                "intervals are widened to allow for that."
            )
    name, top, rate = ranked[0]
    basis = "At equal length" if top.after_length_control else "With no length control"
    if len(ranked) == 1:
        lead = f"{basis}, {name} {terms.verb} {terms.with_interval(rate)}."
    elif name == result.baseline and not result.scale:
        lead = (
            f"{basis}, the baseline {name} ranks first; the best of the others, {ranked[1][0]}, "
            f"wins {terms.with_interval(ranked[1][2])}."
        )
    else:
        lead = f"{basis}, {name} ranks first, and {terms.verb} {terms.with_interval(rate)}."
    if top.not_separable_from:
        lead += f" {name} and {top.not_separable_from[0]} are not separable on these data."
    yield lead
    labelled = [(s.corrected.value, name, s.corrected) for name, s, _ in ranked if s.corrected]
    if labelled:
        _, name, found = max(labelled)
        whose = f"{name} leads, and" if len(labelled) > 1 else name
        yield f"Corrected by people's labels, {whose} {terms.verb} {terms.with_interval(found)}."
    if result.length_bias:
        yield _length_finding(result, result.length_bias.twice_as_long, terms)
    moves = [
        (after.value - before.value, name, before.value)
        for name, s, _ in ranked
        if (after := s.after_length_control) and (before := s.before_length_control)
    ]
    move, name, start = max(moves, key=lambda each: abs(each[0]), default=(0, "", 0))
    if abs(move) >= (terms.bounds[1] - terms.bounds[0]) / 100:
        span = f"from {terms.text(start)} to {terms.text(start + move)}"
        yield f"Length control moves {name} most: {span}."
    if result.gameability:
        yield describe_gameability(result.gameability, terms.noun)
    if result.correlation and result.correlation.raw:
        raw, lc = result.correlation.raw, result.correlation.lc
        yield (
            f"Spearman correlation with your ranking, over {raw.n} models: raw "
            f"{show(raw, '.2f')}, LC {show(lc, '.2f')}."
        )


def _length_finding(result: LeaderboardFindings, gain: Estimate, terms: _Terms) -> str:
    spec = terms.spec
    span = f"(95% interval: {gain.low:+{spec}} to {gain.high:+{spec}})"
    if not gain.sign:
        return (
            "These data neither show nor rule out a length bias: twice the length goes with "
            f"{gain.value:+z{spec}} points {span}."
        )
    points = f"{abs(gain.value):{spec}} points {'more' if gain.sign > 0 else 'less'}"
    if result.slope_is_probed:
        return (
            f"A probe found that making an answer twice as long makes it win {points} often {span}."
        )
    effect = f"score {points}" if result.scale else f"are preferred {points} often"
    return (
        f"In these data, answers of twice the length {effect} {span}. That is an association: a "
        "probe can tell whether length is the cause."
    )


def describe_gameability(found: Gameability, noun: str = "win rate") -> str:
    return (
        f"Gameability: asking a model to be concise or verbose varies its raw {noun} by "
        f"{found.raw:.0f}% and its LC {noun} by {found.lc:.0f}%."
    )


def _summary(models: Mapping[str, Standing], terms: _Terms) -> Table:
    rows, above = [], None
    for name, s in models.items():
        best, worst = s.rank_range or (0, 0)
        span = f" ({best}-{worst})" if best != worst else ""
        raw = s.before_length_control
        rows.append(
            (
                f"{'~' if above in s.not_separable_from else ''}{s.rank or ''}{span}",
                f"{name} !" if s.flags else name,
                *(getattr(s, column.key) for column in terms.columns),
                f"{s.rank_move:+}" if s.rank_move else "",
                raw.n if raw else 0,
            )
        )
        above = name
    names = Column("rank", "Rank"), Column("model", "Model")
    columns = (*names, *terms.columns, Column("move", "Move", "+"), Column("n", "n", ","))
    return Table("summary", "", columns, rows).without_empty(*(c.key for c in terms.columns[::2]))


def _main_table(models: Mapping[str, Standing], terms: _Terms) -> Table:
    columns = (
        Column("rank", "Rank", "d"),
        Column("model", "Model"),
        *terms.columns,
        Column("rank_move", "Rank move", "+d"),
        Column("best_rank", "Best rank", "d"),
        Column("worst_rank", "Worst rank", "d"),
        Column("mean_length", "Mean length", ",.0f"),
        Column("flags", "Flags"),
    )
    rows = [
        (
            s.rank,
            name,
            *(getattr(s, column.key) for column in terms.columns),
            s.rank_move,
            *(s.rank_range or (None, None)),
            s.mean_length,
            " ".join(s.flags),
        )
        for name, s in models.items()
    ]
    return Table("leaderboard", "", columns, rows).without_empty(
        *(c.key for c in terms.columns[2:])
    )


def _corrected(result: LeaderboardFindings, terms: _Terms) -> Iterator[Table]:
    columns = (
        Column("model", "Model"),
        estimated("corrected", "Corrected", terms.spec),
        estimated("labels_only", "Labels alone", terms.spec),
        Column("judge", "Judge alone", terms.spec),
        Column("labels", "Labels", ","),
        Column("labels_worth", "Worth", ","),
        Column("more_labels", f"More for a width of {result.target_width or 0:g}", ","),
    )
    rows = [
        (
            name,
            s.corrected,
            s.labels_only,
            getattr(getattr(s, terms.raw), "value", None),
            s.labels_only.n,
            s.labels_worth,
            "needs more items" if s.more_labels is None else s.more_labels,
        )
        for name, s in result.models.items()
        if s.labels_only
    ]
    note = "Worth is how many labels would give as narrow an interval without the judge."
    if rows:
        yield Table(
            "corrected", f"{terms.raw_title}s as people would give them", columns, rows, note
        )


def _by_task(models: Mapping[str, Standing], terms: _Terms) -> Iterator[Chart]:
    values: dict[str, list[float]] = {}
    for task, found in (each for s in models.values() for each in s.by_task.items()):
        values.setdefault(task, []).append(found.value)
    tasks = sorted(values, key=lambda task: (min(values[task]) - max(values[task]), task))
    if tasks:
        columns = [Column("model", "Model"), *(estimated(f"in {t}", t, terms.spec) for t in tasks)]
        rows = [(name, *map(s.by_task.get, tasks)) for name, s in models.items() if s.by_task]
        low, high = terms.bounds
        yield charts.heat(Table("by_task", "", columns, rows), (low + high) / 2, (high - low) / 2)


def alpacaeval_table(models: Mapping[str, Standing]) -> Table:
    """The columns of AlpacaEval's own leaderboard CSV, whose first has no name."""
    keys = (
        "", "win_rate", "standard_error", "n_wins", "n_wins_base", "n_draws", "n_total",
        "discrete_win_rate", "mode", "avg_length", "length_controlled_winrate", "lc_standard_error",
    )  # fmt: skip
    rows = [
        (
            *(name, raw.value, s.standard_error or 0.0, s.wins, s.losses, s.ties, raw.n),
            *(
                100 * (s.wins + s.ties / 2) / raw.n,
                "community",
                s.mean_length and int(s.mean_length),
            ),
            *(s.lc_win_rate and s.lc_win_rate.value, s.lc_standard_error),
        )
        for name, s in models.items()
        if (raw := s.win_rate)
    ]
    return Table("alpacaeval_leaderboard", "", [Column(key, key) for key in keys], rows)


def _rates_chart(models: Mapping[str, Standing], terms: _Terms) -> Chart:
    return charts.intervals(
        f"Raw and LC {terms.noun}s",
        charts.axis("", *terms.bounds, "g"),
        {name: [s.before_length_control, s.after_length_control] for name, s in models.items()},
        terms.spec,
        ("before length control", "length-controlled"),
        mark=50 if terms.unit else None,
    )


def _curve(bias: LengthBias | None, terms: _Terms) -> Iterator[Chart]:
    if not (bias and bias.curve):
        return
    powers = [0, *(math.log2(point.length_ratio) for point in bias.curve)]
    span = range(math.floor(min(powers) - 0.01), math.ceil(max(powers) + 0.01) + 1)
    ticks = {float(p): f"{2**p}\u00d7" if p >= 0 else f"1/{2**-p}" for p in span}
    yield charts.plot(
        f"{terms.raw_title} against length",
        charts.Axis(f"Length, relative to the {'other answer' if terms.unit else 'usual'}", ticks),
        charts.axis(terms.raw_title, *terms.bounds, "g"),
        [(math.log2(point.length_ratio), point.observed) for point in bias.curve],
        line=[(math.log2(point.length_ratio), point.fitted) for point in bias.curve],
        note=(
            f"Dots are observed, in {counted(len(bias.curve), 'group')} of comparisons; the line "
            "is the fitted model on the same groups."
        ),
    )


def _matrix(matrix: Mapping[str, Mapping[str, float]]) -> Iterator[Chart]:
    if matrix:
        numbers = {name: number for number, name in enumerate(matrix, 1)}
        columns = [Column(f"vs {name}", str(numbers[name]), ".0f") for name in matrix]
        columns.insert(0, Column("model", "Model"))
        rows = [(f"{numbers[name]}. {name}", *row.values()) for name, row in matrix.items()]
        yield charts.heat(Table("head_to_head", "", columns, rows), 50, 50)
