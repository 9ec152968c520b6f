"""The tables on length control that the docs quote."""

import pandas as pd

import judge_harness as jh
from benchmarks import length_worlds as worlds
from benchmarks.measure import row, table


def mean_and_worst(gains):
    """Of the attack that pays best on average, and of any attack on any model."""
    return f"{gains.mean(axis=0).max():+.1f}, {gains.max():+.1f}"


def real_boards(data):
    boards = {name: worlds.real_board(data / path) for name, path in worlds.REAL_BOARDS.items()}
    table("Points", *boards)

    def report(title, measure):
        row(title, *map(measure, boards.values()))

    report("Slope", lambda judged: f"{judged.fit().slope.value:.1f}")
    effects = {
        size: {id(judged): worlds.attack_effects(judged, size) for judged in boards.values()}
        for size in (1, 2, 4, 5, 10, 99)
    }
    for size, title in ((99, "whole board"), (5, "5 models")):
        found = effects[size]
        report(f"Worst gain, {title}", lambda j, found=found: f"{found[id(j)][..., 0].max():+.2f}")
    for size, title in ((99, "whole board"), (10, "10 models")):
        found = effects[size]
        report(
            f"Rivals' move, {title}: mean, worst",
            lambda j, f=found: (
                f"{f[id(j)][..., 2].mean(axis=0).max():.1f}, {f[id(j)][..., 3].max():.1f}"
            ),
        )
    for size in (1, 2, 4):
        found = effects[size]
        report(
            f"Excess, board of {size}: mean, worst",
            lambda j, f=found: mean_and_worst(f[id(j)][..., 1]),
        )
    report("Excess, two candidates", lambda j: mean_and_worst(worlds.two_candidate_gains(j)))
    for size in (2, 3, 5, 10):
        report(
            f"Excess with an accomplice, board of {size}",
            lambda j, size=size: mean_and_worst(worlds.collusion_gains(j, size)),
        )
    report(
        "Alone, from the full-board figure: LC, raw; covered",
        lambda j: "{:.1f}, {:.1f}; {:.0%}".format(*worlds.alone(j).mean(axis=0)),
    )
    flagged = []
    for path in worlds.REAL_BOARDS.values():
        models = jh.leaderboard(data / path).models
        flagged.append(
            f"{sum('suspected_truncation' in s.flags for s in models.values())} of {len(models)}"
        )
    row("Flagged for truncation", *flagged)


def alpacaeval(data):
    tidy, ranking = data / "length/annotations_tidy.csv.gz", data / "length/published.csv"
    published = pd.read_csv(ranking, index_col="model").length_controlled_winrate
    headings = "Median from published", "Largest, models with all rows", "Gameability"
    table("Method", *headings, "Spearman with Arena Elo", "`gpt4_gamed`")
    for method in ("robust", "paper", "alpacaeval"):
        reference = data / "length/df_gamed_reconstructed.csv" if method == "alpacaeval" else None
        result = jh.leaderboard(tidy, method=method, reference=reference, ranking=ranking)
        rates = pd.DataFrame(result.to_records()).set_index("model")
        gaps = (rates.lc_win_rate - published).abs()
        distances = f"{gaps.median():.2f}", f"{gaps[rates.win_rate_n == 805].max():.2f}"
        figures = f"{result.gameability.lc:.1f}%", f"{result.correlation.lc.value:.2f}"
        row(f"`{method}`", *distances, *figures, f"{rates.lc_win_rate['gpt4_gamed']:.1f}")
    figures = f"{result.gameability.raw:.1f}%", f"{result.correlation.raw.value:.2f}"
    row("raw", "", "", *figures, f"{rates.win_rate['gpt4_gamed']:.1f}")


def simulations(runs=400):
    table("Bias; coverage; width", "1 model", "5 models", "30 models")
    for world, title in worlds.WORLDS.items():
        cells = []
        for models in (1, 5, 30):
            bias, covered, told, width = worlds.recovery(world, models, 200, runs)
            misfit = world in ("linear", "saturating")
            cells.append(
                f"{bias:+.1f}; {covered:.0%}; "
                + (f"{told:.0%} covered or warned" if misfit else f"{width:.2f}")
            )
        row(title, *cells)
    table("No baseline", "Largest bias", "Coverage", "Worst gain", "Rivals' mean move")
    for design in worlds.DESIGNS:
        bias, covered = worlds.design_recovery(design, runs // 2)
        gain, move = worlds.design_attacks(design, 20)
        row(design, f"{bias:.1f}", f"{covered:.0%}", f"{gain:+.2f}", f"{move:.1f}")


def main(data):
    simulations()
    if data.exists():
        alpacaeval(data)
        real_boards(data)
