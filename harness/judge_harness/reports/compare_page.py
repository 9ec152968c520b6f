"""What changed between two runs, and whether that is better."""

from judge_harness.findings import CompareFindings, Comparison
from judge_harness.reports.page import (
    Column,
    Page,
    Section,
    Table,
    counted,
    estimated,
    setting_text,
    show,
)
from judge_harness_audits.figures import LABELS
from judge_harness_prompts.rubric import OVERALL


def compare_page(result: CompareFindings) -> Page:
    labelled = len(result.comparisons) > 1
    rows, changed_setup = [], []
    for each in result.comparisons:
        prefix = f"{each.judges[0]}{f' on {each.criterion}' if each.criterion else ''}: " * labelled
        noun = "score" if each.criterion else "win rate"
        figures = {LABELS[name]: change for name, change in each.figures.items()}
        figures |= {f"raw {noun} of {name}": change for name, change in each.win_rates.items()}
        figures |= {f"LC {noun} of {name}": change for name, change in each.lc_win_rates.items()}
        rows += [
            (prefix + name, c.before.value, c.after.value, c.difference, c.difference.n)
            for name, c in figures.items()
        ]
        changed_setup += [
            (prefix + key, *map(setting_text, values))
            for key, values in each.setup_differences.items()
        ]
    sides = (Column("before", "Before", ".2f"), Column("after", "After", ".2f"))
    differences = Table(
        "differences",
        "",
        (
            Column("figure", "Figure"),
            *sides,
            estimated("difference", "After - before", "+.2f"),
            Column("n", "n", ","),
        ),
        rows,
    )
    setup = Table(
        "setup_differences",
        "What differed in the set-up",
        (Column("setting", "Setting"), Column("before", "Before"), Column("after", "After")),
        changed_setup,
    )
    legend = (
        "Differences are paired by item, with 95% intervals; the finding allows for "
        "their number. Win rates are in percent."
    )
    tables = [table for table in (differences, setup) if table.rows]
    return Page(
        title="Comparison of two runs",
        subject=" \u2192 ".join(result.setup.get("inputs", ())[:2]).replace("/verdicts.jsonl", ""),
        findings=[_compare_finding(each) for each in result.comparisons],
        summary=tables,
        legend=[legend],
        main=differences,
        sections=lambda: [Section("Differences", legend, tables)],
    )


def _compare_finding(each: Comparison) -> str:
    moved = [
        f"{LABELS[name]} went from {change.before.value:.2f} to {change.after.value:.2f}"
        + {1: ", which is better", -1: ", which is worse", 0: ""}[each.direction(name)]
        for name, change in each.moved_figures.items()
    ]
    if models := len(each.moved_models):
        kind, rates = ("LC", each.lc_win_rates) if each.lc_win_rates else ("raw", each.win_rates)
        moved.append(
            f"{models} of {len(rates)} {kind} {'scores' if each.criterion else 'win rates'} moved"
        )
    agreement = each.agreement
    if not moved:
        identical = agreement is None or agreement.value == 1
        moved.append("no measurable difference" if identical else "no figure moved measurably")
    if agreement:
        moved.append(
            f"agreement, the share of calls with the same verdict, is {show(agreement, '.0%')}"
        )
    before, after = each.judges
    who = f"For {before}" if before == after else f"From {before} to {after}"
    criterion = f" on {each.criterion}" if each.criterion not in (None, OVERALL) else ""
    shared = counted(each.shared_items, "shared item")
    if set(each.items) != {each.shared_items}:
        shared += f" (of {each.items[0]:,} before and {each.items[1]:,} after)"
    return f"{who}{criterion}, on {shared}: {'; '.join(moved)}."
