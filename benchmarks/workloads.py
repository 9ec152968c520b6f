"""Seeded inputs for the benchmarks."""

import csv
import json
import random
from itertools import product

import numpy as np

_WORDS = [
    "the",
    "a",
    "of",
    "judge",
    "answer",
    "model",
    "order",
    "length",
    "fair",
    "test",
    "result",
    "value",
    "question",
    "shows",
    "that",
    "with",
]


def text(generator, size):
    return " ".join(generator.choices(_WORDS, k=size // 4))[:size]


def items(count, candidates=2, size=1700, seed=0):
    """With two answers of the default size, a prompt is about 4 KB."""
    generator = random.Random(seed)
    for index in range(count):
        answers = {
            f"m{number}": text(generator, round(size * generator.uniform(0.6, 1.4)))
            for number in range(candidates)
        }
        question = f"{index}: {text(generator, 100)}?"
        yield {
            "item": f"q{index}",
            "task": f"t{index % 8}",
            "question": question,
            "answers": answers,
        }


def verdicts(count, seed=0):
    """Two judges, 25 candidates against a baseline, both orders."""
    generator = random.Random(seed)
    for item in range(count // 100):
        base, question = generator.randrange(200, 3000), generator.randrange(50, 900)
        for candidate in range(25):
            sides = [("base", base), (f"model-{candidate}", generator.randrange(100, 4000))]
            for judge in ("judge-one", "judge-two"):
                for first, second in (sides, sides[::-1]):
                    yield {
                        "judge": judge,
                        "item": f"q{item}",
                        "task": f"task-{item % 8}",
                        "first": first[0],
                        "second": second[0],
                        "trial": 0,
                        "verdict": generator.choice(("first", "first", "second", "tie")),
                        "len_first": first[1],
                        "len_second": second[1],
                        "len_question": question,
                        "gold": "",
                    }


def preferences(models, count, seed=0):
    generator = np.random.default_rng(seed)
    base, difficulty = generator.integers(300, 3000, count), generator.normal(size=count)
    for model in range(models):
        own = (base * np.exp(generator.normal(generator.normal(0, 0.4), 0.4, count))).astype(int)
        logits = (
            generator.normal(generator.normal(), 1, count)
            + difficulty
            + np.tanh(np.log(own / base))
        )
        for item, chance in enumerate((1 / (1 + np.exp(-logits))).round(10).tolist()):
            yield {
                "model": f"model-{model}",
                "baseline": "base",
                "item": item,
                "task": f"task-{item % 8}",
                "preference": chance,
                "len_model": int(own[item]),
                "len_baseline": int(base[item]),
            }


def battles(count, models=200, seed=0):
    """Each on a question of its own, as in Chatbot Arena."""
    random = np.random.default_rng(seed)
    strength, wordiness = random.normal(0, 0.6, models), random.normal(5.7, 0.3, models)
    a = random.integers(models, size=count)
    b = (a + random.integers(1, models, count)) % models
    tokens = [np.exp(random.normal(wordiness[side], 0.6)).astype(int) + 1 for side in (a, b)]
    logits = strength[a] - strength[b] + np.tanh(np.log(tokens[0] / tokens[1]))
    won = random.random(count) < 1 / (1 + np.exp(-logits))
    winner = np.where(random.random(count) < 0.2, "tie", np.where(won, "model_a", "model_b"))
    columns = (random.integers(2**62, size=count), a, b, winner, *tokens)
    for question, first, second, verdict, *lengths in zip(
        *(c.tolist() for c in columns), strict=True
    ):
        yield {
            "question_id": f"{question:016x}",
            "model_a": f"model-{first}",
            "model_b": f"model-{second}",
            "winner": verdict,
            "tokens_a": lengths[0],
            "tokens_b": lengths[1],
        }


def scores(count, seed=0):
    """Two judges, 25 models and two criteria."""
    generator = random.Random(seed)
    for item in range(count // 100):
        for model in range(25):
            length = generator.randrange(100, 4000)
            for judge, criterion in product(("judge-one", "judge-two"), ("accuracy", "clarity")):
                yield {
                    "judge": judge,
                    "item": f"q{item}",
                    "task": f"task-{item % 8}",
                    "model": f"model-{model}",
                    "criterion": criterion,
                    "trial": 0,
                    "score": generator.randrange(1, 6),
                    "length": length,
                }


def annotations(count, seed=0):
    """AlpacaEval's, for 20 models, with short texts."""
    generator = random.Random(seed)
    for item in range(count // 20):
        question, base = (
            f"{item}: {text(generator, 60)}?",
            text(generator, generator.randrange(50, 200)),
        )
        for model in range(20):
            yield {
                "instruction": question,
                "generator_1": "base",
                "output_1": base,
                "generator_2": f"model-{model}",
                "output_2": text(generator, generator.randrange(50, 200)),
                "preference": round(1 + generator.random(), 4),
            }


def mt_bench(count, seed=0):
    generator = random.Random(seed)
    for index in range(count):
        winners = generator.choices(("model_1", "model_2", "tie"), k=2)
        yield {
            "question_id": index // 40,
            "model_1": f"model-{index % 20}",
            "model_2": "base",
            "g1_winner": winners[0],
            "g2_winner": winners[1],
            "judge": ["gpt-4", "pair-v2"],
            "turn": 1 + index // 20 % 2,
            "tstamp": 1.7e9 + index,
        }


def write(path, records):
    """As JSON Lines, JSON, CSV, TSV, xlsx or Parquet, by the path's suffix."""
    records = iter(records)
    if path.suffix == ".jsonl":
        with path.open("w") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
    elif path.suffix == ".json":
        path.write_text(json.dumps(list(records)))
    elif path.suffix in (".csv", ".tsv"):
        with path.open("w", newline="") as file:
            first = next(records)
            writer = csv.DictWriter(
                file, list(first), delimiter="," if path.suffix == ".csv" else "\t"
            )
            writer.writeheader()
            writer.writerow(first)
            writer.writerows(records)
    else:
        import pandas

        frame = pandas.DataFrame(records)
        (frame.to_excel if path.suffix == ".xlsx" else frame.to_parquet)(path, index=False)
    return path
