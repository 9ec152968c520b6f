"""Runs offline from the files in recordings/, which SmolLM2-1.7B-Instruct answered on Ollama.

To record again, start that judge with `local_judge.sh start 1.7B`, then run
`OLLAMA_HOST=127.0.0.1:18134 pytest --judge-record`.
"""

from pathlib import Path

ITEMS = Path(__file__).with_name("items.jsonl")
JUDGE = {
    "judge": "ollama:judge",
    "prompt": "direct",
    "verdict_format": "json",
    "ties": False,
    "temperature": 0,
    "max_tokens": 20,
}


def test_the_judge_does_not_go_by_position(judge_harness):
    gates = ["pc>=0.6", "usable>=0.95"]
    judge_harness.audit(ITEMS, protocol="swap", gates=gates, **JUDGE).assert_passed()


def test_the_new_model_beats_the_old(judge_harness):
    gates = "lc_win_rate[new]>50"
    judge_harness.leaderboard(ITEMS, baseline="old", gates=gates, **JUDGE).assert_passed()
