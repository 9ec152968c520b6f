"""The same 2,000 judge calls, and the same LC fit, by us and by other tools."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import workloads
from benchmarks.measure import HERE, OURS, median, mock, row, scratch, table, timed
from judge_harness.readers.load import load
from judge_harness_audits.length.board import find_baseline, make_board
from judge_harness_audits.length.leaderboard import tabulate
from judge_harness_audits.length.methods import fit_robust
from judge_harness_prompts.formats import BRACKETS
from judge_harness_prompts.template import built_in
from judge_harness_prompts.variables import Material

CALLS = 2000
PAIRS = (CALLS - 400) // 2  # Our default audit also repeats 100 pairs twice more.
QUICK_RUNS = 5  # For the tools that take seconds; the peers run once.
REQUIREMENTS = {
    "inspect": ["inspect-ai==0.3.299", "openai"],
    "alpaca": ["alpaca-eval==0.6.6", "setuptools<80", "pandas<3"],
    "arena": ["arena-rank==0.1.1"],
}
ANNOTATOR = """judge:
  prompt_template: "{folder}/prompt.txt"
  fn_completions: "openai_completions"
  completions_kwargs: {{model_name: "mock-judge", max_tokens: 100, requires_chatml: true}}
  fn_completion_parser: "regex_parser"
  completion_parser_kwargs: {{outputs_to_match: {{1: '\\[\\[A\\]\\]', 2: '\\[\\[B\\]\\]'}}}}
  batch_size: 1
"""


def install(folder, *names):
    for name in names:
        if not (folder / name / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", folder / name], check=True)
            pip = folder / name / "bin" / "pip"
            subprocess.run([pip, "install", "-q", *REQUIREMENTS[name]], check=True)
            (folder / name / "installed").touch()


def arena(peers):
    install(peers, "arena")
    table("1,000,000 battles", "judge-harness", "arena-rank", "Faster by", "Memory over its")
    with scratch() as folder:
        path = workloads.write(folder / "battles.csv", workloads.battles(1_000_000))
        fit = peers / "arena" / "bin" / "python", HERE / "peers" / "arena_fit.py", path
        theirs = median(timed(*fit) for _ in range(3))
        for work, flags in (("Printed", ()), ("With a run folder", ("--out", folder / "run"))):
            ours = median(timed(OURS, "leaderboard", path, *flags) for _ in range(3))
            ratios = theirs.seconds / ours.seconds, ours.megabytes / theirs.megabytes
            row(work, ours, theirs, f"{ratios[0]:.1f}x", f"{ratios[1]:.2f}")


def write_inputs(folder, url):
    items = list(workloads.items(CALLS))
    template, instruction = built_in("reasoned"), BRACKETS.instruction(2, ties=True)

    def prompt(question, *answers):
        material = Material([question], [[each] for each in answers], (), {}, (), True, instruction)
        return template.render(material)[0]["content"]

    workloads.write(folder / "items.jsonl", items[:PAIRS])
    prompts = (
        {"input": prompt(i["question"], *i["answers"].values()), "target": "A"} for i in items
    )
    workloads.write(folder / "prompts.jsonl", prompts)
    for name in ("m0", "m1"):
        outputs = (
            {"instruction": i["question"], "output": i["answers"][name], "generator": name}
            for i in items
        )
        workloads.write(folder / f"{name}.json", outputs)
    user = prompt("{instruction}", "{output_1}", "{output_2}")
    (folder / "prompt.txt").write_text(f"<|im_start|>user\n{user}\n<|im_end|>")
    (folder / "annotator").mkdir()
    (folder / "annotator" / "configs.yaml").write_text(ANNOTATOR.format(folder=folder))
    (folder / "client.yaml").write_text(
        json.dumps({"default": [{"api_key": "none", "base_url": url}]})
    )
    shutil.copy(HERE / "peers" / "inspect_task.py", folder)


def commands(peers, folder, url, concurrency):
    """Each tool's command, and the file or folder that holds its cache."""
    ours = (
        f"audit items.jsonl --judge openai:mock-judge --base-url {url} "
        f"--out run --concurrency {concurrency}"
    )
    inspect = (
        "eval inspect_task.py --model openai-api/mock/mock-judge --max-connections "
        f"{concurrency} --display none --no-log-realtime"
    )
    alpaca = (
        "evaluate --model_outputs m1.json --reference_outputs m0.json "
        f"--annotators_config {folder}/annotator "
        "--output_path alpaca-out --caching_path alpaca-cache.json "
        "--fn_metric get_winrate --sort_by win_rate --precomputed_leaderboard None"
    )
    bare = [
        sys.executable,
        HERE / "peers" / "bare_client.py",
        "prompts.jsonl",
        url,
        concurrency,
        "bare-cache",
    ]
    return {
        "judge-harness": ([OURS, *ours.split()], ".judge-harness-cache"),
        "bare client": (bare, "bare-cache"),
        "inspect-ai": ([peers / "inspect" / "bin" / "inspect", *inspect.split()], None),
        "alpaca-eval": ([peers / "alpaca" / "bin" / "alpaca_eval", *alpaca.split()], None),
    }


def run_calls(peers, latency, concurrency, also_cached):
    fresh, cached = {}, {}
    with scratch() as folder, mock("--latency", latency) as (url, stats):
        write_inputs(folder, url)
        env = {
            "HF_HUB_OFFLINE": "1",
            "PROMPTS": str(folder / "prompts.jsonl"),
            "MOCK_BASE_URL": url,
            "MOCK_API_KEY": "none",
            "INSPECT_CACHE_DIR": str(folder / "inspect-cache"),
            "OPENAI_MAX_CONCURRENCY": str(concurrency),
            "OPENAI_CLIENT_CONFIG_PATH": str(folder / "client.yaml"),
        }

        def once(command, expected, wiped=None):
            if wiped:
                shutil.rmtree(folder / wiped, ignore_errors=True)
            before, cost = stats()["requests"], timed(*command, cwd=folder, env=env)
            if (sent := stats()["requests"] - before) != expected:
                sys.exit(f"{command} sent {sent} requests, not {expected}")
            return cost

        for name, (command, cache) in commands(peers, folder, url, concurrency).items():
            runs = range(QUICK_RUNS if cache else 1)
            fresh[name] = median(once(command, CALLS, cache) for _ in runs)
            if also_cached:
                cached[name] = median(once(command, 0) for _ in runs)
    return fresh, cached


def report(work, costs):
    ours, bare = costs["judge-harness"], costs.get("bare client")
    others = costs["inspect-ai"], costs["alpaca-eval"]
    row(
        work,
        ours,
        bare or "",
        *others,
        f"{min(c.seconds for c in others) / ours.seconds:.1f}x",
        f"{ours.seconds / bare.seconds:.2f}x" if bare else "",
        f"{ours.megabytes / min(c.megabytes for c in others):.2f}",
    )


def fit(peers, data):
    board_file, reference = data / "annotations_tidy.csv.gz", data / "df_gamed_reconstructed.csv"
    if not board_file.exists():
        print(f"\nThe LC fit is skipped: {board_file} is absent.")
        return
    script = [
        peers / "alpaca" / "bin" / "python",
        HERE / "peers" / "alpaca_fit.py",
        board_file,
        reference,
    ]
    theirs = float(subprocess.run(script, capture_output=True, check=True).stdout.split()[-1])
    verdicts, runs = load(board_file).verdicts.table, []
    for _ in range(QUICK_RUNS):
        start = time.perf_counter()
        board = make_board(verdicts, find_baseline(verdicts), ["len"])
        tabulate(board, fit_robust(board, board))
        runs.append(time.perf_counter() - start)
    ours = statistics.median(runs)
    table("Work", "judge-harness", "alpaca-eval", "Faster by")
    row(
        f"LC fit of {len(board.sizes)} models, with intervals and ranks",
        f"{ours:.3f} s",
        f"{theirs:.1f} s",
        f"{theirs / ours:.0f}x",
    )


def main(peers: Path, data: Path):
    install(peers, "inspect", "alpaca")
    table(
        "Work",
        "judge-harness",
        "bare client",
        "inspect-ai",
        "alpaca-eval",
        "Against the faster peer",
        "Time over bare",
        "Memory over the leaner peer",
    )
    fresh, cached = run_calls(peers, 0, 64, also_cached=True)
    report("2,000 calls, no latency, 64 at once", fresh)
    report("0.5 s latency, 256 at once", run_calls(peers, 0.5, 256, also_cached=False)[0])
    report("All cached", cached)
    programs = {
        name: command[0]
        for name, (command, _) in commands(peers, "", "", 0).items()
        if name != "bare client"
    }
    report(
        "`--help`",
        {
            name: median(timed(p, "--help") for _ in range(QUICK_RUNS))
            for name, p in programs.items()
        },
    )
    fit(peers, data)
