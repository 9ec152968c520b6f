"""How time and memory grow with the input, and how a rate limit is met."""

import json
import sys

from benchmarks import workloads
from benchmarks.measure import OURS, median, mock, row, scratch, table, timed

READ_CSV = "import csv, sys\nfor row in csv.reader(open(sys.argv[1], newline='')): pass"
READ_JSON = "import orjson, sys\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"


def live(calls, *flags):
    """Calls of 4 KB, two an item, and 400 repeats. With a scale, an item has one answer."""
    shape = {"candidates": 1, "size": 3400} if flags else {}
    with scratch() as folder, mock("--reply", "[[3]]" if flags else "[[A]]") as (url, _):
        items = workloads.write(
            folder / "items.jsonl", workloads.items((calls - 400) // 2, **shape)
        )
        judge = ["--judge", "openai:mock-judge", "--base-url", url, "--concurrency", 64]
        return timed(OURS, "audit", items, *judge, *flags, "--out", "run", cwd=folder)


def scale():
    table("Work", "A tenth", "Whole", "Time", "Memory")
    small, large = live(20_000), live(200_000)
    ratios = large.seconds / small.seconds, large.megabytes / small.megabytes
    row("200,000 live calls", small, large, *(f"{each:.1f}x" for each in ratios))


def _layouts():
    yield "verdicts.csv", "audit", workloads.verdicts
    yield "verdicts.jsonl", "audit", workloads.verdicts
    yield "scores.csv", "audit", workloads.scores
    yield "preferences.csv", "leaderboard", lambda n: workloads.preferences(n // 5000, 5000)
    yield "battles.csv", "leaderboard", workloads.battles
    yield "alpacaeval.jsonl", "leaderboard", workloads.annotations
    yield "mt_bench.jsonl", "leaderboard", workloads.mt_bench


def layouts():
    """Each is read and analysed, with no run folder."""
    table("Layout", "10,000 rows", "1,000,000", "From Python", "Just parsing", "Time over that")
    for name, job, records in _layouts():
        with scratch() as folder:
            small = timed(OURS, job, workloads.write(folder / name, records(10_000)))
            path = workloads.write(folder / name, records(1_000_000))
            large = timed(OURS, job, path)
            call = f"import judge_harness; judge_harness.{job}({str(path)!r})"
            script = READ_CSV if path.suffix == ".csv" else READ_JSON
            parsing = median(timed(sys.executable, "-c", script, path) for _ in range(3)).seconds
            ratio = f"{large.seconds / parsing:.1f}x"
            row(name, small, large, timed(sys.executable, "-c", call), f"{parsing:.2f} s", ratio)


def scoring():
    table("20,000 live calls", "Pairs", "Scores", "Scores over pairs")
    pairs, scores = (median(live(20_000, *f) for _ in range(2)) for f in ((), ("--scale", "1-5")))
    row("no latency, 64 at once", pairs, scores, f"{scores.seconds / pairs.seconds:.2f}x")


def limit():
    table("Limit of 20 a second, 300 calls", "Calls a second, start-up included", "Refusals")
    for latency, concurrency in ((0, 16), (0, 64), (0.5, 16), (0.5, 256)):
        with scratch() as folder, mock("--rate-limit", 20, "--latency", latency) as (url, stats):
            items = workloads.write(folder / "items.jsonl", workloads.items(150))
            judge = [
                "--judge",
                "openai:mock-judge",
                "--base-url",
                url,
                "--concurrency",
                concurrency,
            ]
            cost = timed(OURS, "audit", items, *judge, "--protocol", "swap", cwd=folder)
            row(
                f"{latency} s latency, {concurrency} at once",
                f"{300 / cost.seconds:.1f}",
                stats()["rate_limited"],
            )


def _features(folder, size, url):
    """Sets up inputs, and yields each feature as its command and as its call in Python."""
    workloads.write(folder / "items.jsonl", workloads.items(size // 4, candidates=4, size=400))
    judge = ["--judge", "openai:mock-judge", "--base-url", url]
    keywords = f"judge='openai:mock-judge', base_url='{url}'"
    yield (
        "list-wise",
        ["audit", "items.jsonl", *judge, "--protocol", "listwise"],
        f"audit('items.jsonl', {keywords}, protocol='listwise', cache='api')",
    )
    sample = size // 12
    yield (
        "probes",
        ["probe", "items.jsonl", *judge, "--sample", sample],
        f"probe('items.jsonl', {keywords}, sample={sample}, cache='api')",
    )

    plan = [*judge, "--protocol", "listwise"]
    timed(OURS, "audit", "items.jsonl", *plan, "--record", "recording.jsonl", cwd=folder)
    yield (
        "replay",
        ["audit", "items.jsonl", *plan, "--replay", "recording.jsonl"],
        f"audit('items.jsonl', {keywords}, protocol='listwise', replay='recording.jsonl')",
    )

    timed(
        OURS,
        "batch",
        "export",
        "items.jsonl",
        *plan,
        "--cache",
        "batched",
        "--out",
        "batch",
        cwd=folder,
    )
    body = {"choices": [{"message": {"content": "[[A]]"}, "finish_reason": "stop"}]}
    lines = (
        line for path in folder.glob("batch/requests-*") for line in path.read_text().splitlines()
    )
    results = (
        {"custom_id": json.loads(line)["custom_id"], "response": {"status_code": 200, "body": body}}
        for line in lines
    )
    workloads.write(folder / "results.jsonl", results)
    yield (
        "batch import",
        ["batch", "import", "batch", "results.jsonl"],
        "import_batch('batch', 'results.jsonl', cache='api-batched')",
    )

    for suffix in ("csv", "tsv", "jsonl", "json", "xlsx", "parquet"):
        name = workloads.write(folder / f"verdicts.{suffix}", workloads.verdicts(10 * size)).name
        yield f"read {suffix}", ["audit", name], f"audit('{name}')"
    never_settled = "pc>=0.3125"  # The workload's true PC, so that every look is made.
    yield (
        "early stop",
        ["audit", "verdicts.csv", "--gate", never_settled, "--early-stop"],
        f"audit('verdicts.csv', gates='{never_settled}', early_stop=True)",
    )
    workloads.write(folder / "other.csv", workloads.verdicts(10 * size, seed=1))
    yield (
        "compare",
        ["compare", "verdicts.csv", "other.csv"],
        "compare('verdicts.csv', 'other.csv')",
    )
    annotations = (
        {"instruction": item["question"], "generator_1": "m0", "output_1": item["answers"]["m0"]}
        | {"generator_2": "m1", "output_2": item["answers"]["m1"], "preference": 1 + index % 2}
        for index, item in enumerate(workloads.items(size))
    )
    workloads.write(folder / "annotations.json", annotations)
    yield (
        "read AlpacaEval annotations",
        ["leaderboard", "annotations.json"],
        "leaderboard('annotations.json')",
    )


def features():
    found = {}
    for size in (2000, 20_000):
        with scratch() as folder, mock() as (url, _):
            for name, arguments, call in _features(folder, size, url):
                command = timed(OURS, *arguments, cwd=folder, allowed=(0, 1, 3))
                api = timed(
                    sys.executable, "-c", f"import judge_harness; judge_harness.{call}", cwd=folder
                )
                found.setdefault(name, []).append((command, api))
    table(
        "Feature", "Small, command", "Large, command", "Large, API", "Time for 10 times the input"
    )
    for name, ((small, _), (large, api)) in found.items():
        row(name, small, large, api, f"{large.seconds / small.seconds:.1f}x")
