"""Runs seeded random commands over layouts, file formats, separators and options.

A command may be refused, but must never end in a traceback. The tests run the first seeds.

    python -m benchmarks.command_fuzzing FIRST_SEED COUNT
"""

import contextlib
import csv
import gzip
import io
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pandas
from click.testing import CliRunner

from judge_harness.cli.commands import cli

FORMATS = ("jsonl", "json", "jsonl.gz", "csv,", "csv;", "csv\t", "csv|", "xlsx", "parquet")
ANSWERS = ("Yes.", "It is 4.5, or so.", "**No**\n- one\n- two", "", "=1+1", "[[A]]", "Long. " * 40)
FIXTURES = ("fair", "biased", "first", "coin", "longer")


class Dataset:
    """Random items and models, as the rows of each layout. Some values are missing."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.items = [f"q{index}" for index in range(rng.choice([1, 2, 3, 3, 8, 30]))]
        self.models = ["x", "y", "z", "u", "v", "w"][: rng.choice([1, 2, 2, 2, 3, 3, 6])]
        self.cells = [(item, model) for item in self.items for model in self.models]
        self.pairs = [(item, model) for item, model in self.cells if model != "x"]
        usual_rate = rng.choice([0, 0, 0, 0.2])
        self._missing_rates = dict.fromkeys(self.models, usual_rate)
        if rng.random() < 0.25:
            self._missing_rates[self.models[-1]] = 1

    def draw_value(self, model: str, choices):
        """Return one of `choices`, or None at the rate at which `model` has missing values."""
        is_missing = self.rng.random() < self._missing_rates[model]
        return None if is_missing else self.rng.choice(choices)

    def draw_score(self, model: str):
        return self.draw_value(model, [1, 2, 3, 4, 5])

    def make_items(self):
        rows = []
        for item in self.items:
            turn_count = self.rng.choice([1, 1, 1, 2])
            answers = {model: self.rng.choices(ANSWERS, k=turn_count) for model in self.models}
            gold = self.rng.choice([None, *self.models])
            question = [f"{item}?"] * turn_count
            rows.append({"item": item, "question": question, "answers": answers, "gold": gold})
        return rows

    def make_long_answers(self):
        return [
            {"question": f"{item}?", "item": item, "model": model}
            | {"answer": self.draw_value(model, ANSWERS)}
            for item, model in self.cells
        ]

    def make_wide_answers(self):
        return [
            {"item": item, "question": f"{item}?"}
            | {model: self.draw_value(model, ANSWERS) for model in self.models}
            for item in self.items
        ]

    def make_conversations(self):
        rows = []
        for item, model in self.cells:
            answer = {"role": "assistant", "content": self.draw_value(model, ANSWERS)}
            messages = [{"role": "user", "content": f"{item}?"}, answer]
            rows.append({"item": item, "model": model, "messages": messages})
        return rows

    def make_preference_pairs(self):
        return [
            {"prompt": f"{item}?", "chosen": ANSWERS[0], "rejected": self.rng.choice(ANSWERS)}
            for item in self.items
        ]

    def make_verdicts(self):
        judges = self.rng.choice([["j"], ["j"], ["j", "k"]])
        return [
            {"judge": judge, "item": item, "first": first, "second": second}
            | {"verdict": self.draw_value(model, ["first", "second", "tie"])}
            | {f"len_{slot}": self.rng.choice([0, 9, 250]) for slot in ("first", "second")}
            for judge in judges
            for item, model in self.pairs
            for first, second in [("x", model), (model, "x")][: self.rng.choice([1, 2, 2, 2, 2])]
        ]

    def make_preferences(self):
        return [
            {"item": item, "model": model, "baseline": "x", "len_baseline": 50}
            | {"preference": self.draw_value(model, [0, 0.3, 0.5, 1])}
            | {"len_model": self.draw_value(model, [5, 50, 500])}
            for item, model in self.pairs
        ]

    def make_battles(self):
        return [
            {"item": item, "model_a": self.rng.choice(self.models), "model_b": model}
            | {"winner": self.draw_value(model, ["model_a", "model_b", "tie"])}
            | {f"response_{side}": self.rng.choice(ANSWERS) for side in "ab"}
            for item, model in self.cells
        ]

    def make_both_orders(self):
        return [
            {"question": f"{item}?", "answer_a": ANSWERS[1], "answer_b": self.rng.choice(ANSWERS)}
            | {f"run{run}_winner": self.draw_value("x", ["A", "B", "tie"]) for run in (1, 2)}
            for item in self.items
        ]

    def make_scores(self):
        return [
            {"item": item, "model": model, "score": self.draw_score(model)}
            for item, model in self.cells
        ]

    def make_scored_answers(self):
        return [row | {"score": self.draw_score(row["model"])} for row in self.make_long_answers()]

    def make_wide_scores(self):
        return [
            {"item": item, "model": model, "length": self.rng.choice([3, 40, 900])}
            | {criterion: self.draw_score(model) for criterion in ("tone", "facts")}
            for item, model in self.cells
        ]

    def make_nested_scores(self):
        rows = []
        for item, model in self.cells:
            criteria = self.rng.sample(["tone", "facts"], self.rng.randint(0, 2))
            scores = {criterion: self.draw_score(model) for criterion in criteria}
            rows.append({"item": item, "model": model, "scores": scores})
        return rows

    def make_promptfoo_results(self):
        rows = []
        for item, model in self.cells:
            components = [
                {"score": self.rng.randint(0, 1), "assertion": self.rng.choice([None, {"type": n}])}
                for n in self.rng.sample(["equals", "python"], self.rng.randint(0, 2))
            ]
            rows.append(
                {"promptIdx": 0, "provider": {"id": model}, "vars": {"item": item}}
                | {"prompt": {"raw": f"{item}?", "label": "p"}}
                | {"response": {"output": self.draw_value(model, ANSWERS)}}
                | {"gradingResult": self.draw_value(model, [{"componentResults": components}])}
            )
        return rows

    def make_inspect_log(self, model: str):
        samples = []
        for item in self.items:
            sample = {"id": item, "input": f"{item}?", "error": {"message": "timeout"}}
            if (answer := self.draw_value(model, ANSWERS)) is not None:
                choice = {"message": {"role": "assistant", "content": answer}}
                sample |= {"error": None, "output": {"choices": [choice]}}
                sample["scores"] = {"match": {"value": self.rng.choice("CI")}}
            samples.append(sample)
        return {"status": "success", "eval": {"task": "t", "model": model}, "samples": samples}

    def make_labels(self, is_scored: bool):
        if is_scored:
            return [{"item": i, "model": m, "score": self.rng.randint(1, 5)} for i, m in self.cells]
        return [
            {"item": item, "first": "x", "second": model, "verdict": self.rng.choice(["A", "B"])}
            for item, model in self.pairs
        ]


ANSWER_LAYOUTS = (
    Dataset.make_items,
    Dataset.make_items,
    Dataset.make_long_answers,
    Dataset.make_wide_answers,
    Dataset.make_conversations,
    Dataset.make_preference_pairs,
    Dataset.make_promptfoo_results,
    Dataset.make_inspect_log,
)
VERDICT_LAYOUTS = (
    Dataset.make_verdicts,
    Dataset.make_preferences,
    Dataset.make_battles,
    Dataset.make_both_orders,
)
SCORE_LAYOUTS = (
    Dataset.make_scores,
    Dataset.make_scored_answers,
    Dataset.make_wide_scores,
    Dataset.make_nested_scores,
    Dataset.make_promptfoo_results,
    Dataset.make_inspect_log,
)


def write_rows(rng: random.Random, stem: str, rows) -> str:
    """Write `rows` in a random format, and return the file's name. Nested rows are mostly JSON."""
    is_nested = any(isinstance(value, dict | list) for row in rows for value in row.values())
    file_format = rng.choice(FORMATS[:3] if is_nested and rng.random() < 0.85 else FORMATS)
    path = Path(f"{stem}.{file_format.rstrip(',;\t|')}")
    lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
    flat_rows = [
        {key: json.dumps(v) if isinstance(v, dict | list) else v for key, v in row.items()}
        for row in rows
    ]
    match file_format:
        case "jsonl":
            path.write_bytes(lines)
        case "jsonl.gz":
            path.write_bytes(gzip.compress(lines))
        case "json":
            path.write_text(json.dumps(rows, indent=1))
        case "xlsx":
            pandas.DataFrame(flat_rows).to_excel(path, index=False)
        case "parquet":
            pandas.DataFrame(flat_rows).to_parquet(path)
        case _:
            text = io.StringIO()
            writer = csv.DictWriter(text, list(rows[0]) if rows else [], delimiter=file_format[-1])
            writer.writeheader()
            writer.writerows(flat_rows)
            path.write_text(rng.choice(["", "", "A title\n\n"]) + text.getvalue())
    return path.name


def write_input(dataset: Dataset, layout, stem: str) -> list[str]:
    if layout is not Dataset.make_inspect_log:
        return [write_rows(dataset.rng, stem, layout(dataset))]
    Path(stem).mkdir()
    for model in dataset.models:
        Path(stem, f"{model}.json").write_text(json.dumps(dataset.make_inspect_log(model)))
    return [stem]


def list_options(rng: random.Random, command: str, is_live: bool, is_scored: bool):
    """Return the options that may apply, each with the probability that it is given."""
    metric = "score" if is_scored else "win_rate"
    gates = {
        "audit": [
            "pc>=0.5",
            "usable>=0.9",
            "kappa>=0.2",
            "mean>=2" if is_scored else "abs_pf<=0.3",
        ],
        "leaderboard": [
            f"{metric}>=1",
            f"lc_{metric}>=1",
            "corrected>=1",
            f"{metric}[y]>{metric}[x]",
        ],
        "probe": ["effect<=0.5", "usable>=0.9"],
        "compare": ["pc>=-0.1", f"{metric}>=-1"],
    }
    options = [(0.3, ["--baseline", "x"])]
    if command == "label":
        return [*options, (1, ["--out", rng.choice(["sheet.csv", "sheet.xlsx"])])]
    gate = ["--gate", rng.choice(gates[command])]
    options += [(0.6, ["--out", "run"]), (0.2, ["--json"]), (0.4, gate)]
    if command != "compare":
        options += [(0.15, ["--sample", rng.choice("125")]), (0.1, ["--candidates", "x,y"])]
    if command in ("audit", "leaderboard"):
        options += [(0.12, [*gate, "--early-stop"])]
    if is_scored and not is_live:
        options += [(0.1, ["--criterion", "tone"])]
    if is_live and command != "compare":
        options += [(0.2, ["--max-calls", rng.choice(["0", "1", "5", "20"])])]
        options += [(0.05, ["--dry-run"]), (0.1, ["--record", "judge.jsonl"]), (0.1, ["--no-ties"])]
        options += [(0.15, ["--verdict-format", rng.choice(["logprobs", "json"])])]
    if command == "audit" and is_live:
        options += [(0.3, ["--protocol", "once" if is_scored else "swap,listwise"])]
        options += [(0.2, ["--judge", "fixture:last"])]
    if command == "leaderboard":
        options += [(0.1, ["--top", "1"]), (0.1, ["--length", "words"]), (0.2, ["--pool-judges"])]
        options += [(0.1, ["--save-calibration", "fit.json"])]
        if not is_scored:
            options += [(0.1, ["--style"]), (0.1, ["--method", "paper"])]
    if command == "probe":
        options += [(0.3, ["--probes", "all"]), (1, ["--sample", "4"])]
        if not is_scored:
            generator = ["--generator", "fixture:writer"]
            options += [(0.5, generator), (0.2, [*generator, "--save-calibration", "fit.json"])]
    return options


def make_command(seed: int) -> list[str]:
    """Write random input files to the working directory, and return a command that reads them."""
    rng = random.Random(seed)
    dataset = Dataset(rng)
    is_live, is_scored = rng.random() < 0.4, rng.random() < 0.5
    if is_live:
        command = rng.choice(
            ["audit", "audit", "leaderboard", "leaderboard", "probe", "probe", "label"]
        )
        layout = rng.choice(ANSWER_LAYOUTS)
    else:
        command = rng.choice(
            ["audit", "audit", "leaderboard", "leaderboard", "leaderboard", "compare"]
        )
        layout = rng.choice(SCORE_LAYOUTS if is_scored else VERDICT_LAYOUTS)
    arguments = [command, *write_input(dataset, layout, "data")]
    if command == "compare":
        arguments += write_input(dataset, layout, "after")
    elif not is_live and rng.random() < 0.1:
        arguments += write_input(dataset, Dataset.make_items, "items")
    if is_live and command != "label":
        arguments += ["--judge", f"fixture:{rng.choice(FIXTURES)}"]
    if is_scored and (is_live or rng.random() < 0.5):
        arguments += ["--scale", rng.choice(["1-5", "1-5", "1-5", "0-10", "pass-fail"])]
    if command != "probe" and rng.random() < 0.4:
        arguments += ["--labels", write_rows(rng, "labels", dataset.make_labels(is_scored))]
    for probability, option in list_options(rng, command, is_live, is_scored):
        if rng.random() < probability:
            arguments += option
    return arguments


def run_seed(seed: int) -> tuple[int, str | None]:
    """Run the command of `seed`, and then analyse any run that it saved.

    Returns:
        The command's exit status, and a description of the crash if there was one.
    """
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        arguments = make_command(seed)
        outcomes = [CliRunner().invoke(cli, arguments)]
        if Path("run/verdicts.jsonl").exists() and arguments[0] != "probe":
            command = "audit" if seed % 2 else "leaderboard"
            outcomes.append(CliRunner().invoke(cli, [command, "run"]))
    for outcome in outcomes:
        has_escaped = not isinstance(outcome.exception, SystemExit | None)
        if has_escaped or "Traceback (most recent call last)" in outcome.output:
            description = f"{outcome.output[-1500:]}{outcome.exception!r}"
            return outcomes[0].exit_code, f"seed {seed}: {' '.join(arguments)}\n{description}"
    return outcomes[0].exit_code, None


def main(first_seed: int, count: int) -> None:
    exit_codes, crash_count = Counter(), 0
    for seed in range(first_seed, first_seed + count):
        exit_code, crash = run_seed(seed)
        exit_codes[exit_code] += 1
        if crash:
            crash_count += 1
            print(crash, end="\n\n", flush=True)
    print(f"{crash_count} crashes. Commands by exit status: {dict(sorted(exit_codes.items()))}")
    sys.exit(1 if crash_count else 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
