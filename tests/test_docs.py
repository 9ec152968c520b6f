"""Runs every example of the README and the manual, against a mock where it needs a judge."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

import judge_harness as jh
from judge_harness.cli.commands import cli
from judge_harness.readers.load import load
from tests.support import ROOT, completion

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FIRST_PAGES = ["audit", "ci", "inputs", "judges", "leaderboard", "probes", "reference", "scaling"]
PAGES_BY_RELEASE = {
    "2464bbe": FIRST_PAGES,
    "eacf1a0": [*FIRST_PAGES, "choosing", "labels", "new-model", "own-judge", "scores"],
}
RELEASED_PAGES = [
    f"{commit}:{page}"
    for commit, names in PAGES_BY_RELEASE.items()
    for page in ["README.md", *(f"docs/{name}.md" for name in names)]
]
FENCED = re.compile(r"^```(\w+)(?: (?:file=)?(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)
FAKE_VLLM = """import json, sys
body = {"choices": [{"message": {"content": "[[A]]"}, "finish_reason": "stop"}]}
with open(sys.argv[5], "w") as results:
    for line in open(sys.argv[3]):
        key = json.loads(line)["custom_id"]
        print(json.dumps({"custom_id": key, "response": body}), file=results)
"""


def steady_judge(body):
    prompt = body["messages"][-1]["content"]
    answers = [
        a or b
        for a, b in re.findall(r"<answer_.>\n(.*?)\n</|\nAnswer .: ([^\n]*)", prompt, re.DOTALL)
    ]
    if not answers:
        return completion("Some words. " * (len(str(body)) % 7 + 1))
    letter = "ABC"[answers.index(max(answers))]
    return completion(letter if body.get("logprobs") else f"[[{letter}]]")


@pytest.fixture
def shell(server, monkeypatch):
    """Every address in the docs leads to one mock, which also plays the hosted Batch API."""
    uploaded = []

    def post(request):
        if "chat" in request.path:
            return steady_judge(request.body)
        uploaded.extend(map(json.loads, re.findall(rb'\{"custom_id".*', request.raw)))
        return {"id": "it"}

    def get(request):
        if request.path.endswith("/content"):
            results = (
                {"custom_id": r["custom_id"], "response": {"body": steady_judge(r["body"])}}
                for r in uploaded
            )
            return "\n".join(map(json.dumps, results)).encode()
        return {"id": "it", "data": [], "status": "completed", "output_file_id": "it"}

    server.reply, server.get = post, get
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("ci_project"))
    Path("fake_vllm.py").write_text(FAKE_VLLM)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def run(script):
        script = f'vllm() {{ python fake_vllm.py "$@"; }}\n{script}'
        done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, script + done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, shell, server):
    run_examples(page.read_text(), shell, server)


@pytest.mark.slow
@pytest.mark.parametrize("page", RELEASED_PAGES)
def test_the_examples_of_the_release_still_run(page, shell, server):
    shown = subprocess.run(["git", "-C", ROOT, "show", page], capture_output=True)
    if shown.returncode:
        pytest.skip("this copy has no git history")
    run_examples(shown.stdout.decode(), shell, server)


def run_examples(page, shell, server):
    printed = ""
    for language, file, text in FENCED.findall(page.replace("http://localhost:8000", server.root)):
        if file == "output":  # The terminal's width decides where its lines break.
            for part in text.split("\n\n"):
                assert " ".join(part.split()) in " ".join(printed.split())
        elif file:
            Path(file).write_text(text)
        elif (
            language == "sh" and "venv" not in text
        ):  # test_packaging.py and .ci/run run those two.
            printed = shell(text)
        elif language == "python":
            exec(text, {})
        elif language in ("json", "csv"):
            Path("example").write_text(text)
            assert (loaded := load("example")).verdicts or loaded.items_to_judge(None)[0]
        else:
            assert language in ("sh", "text")


@pytest.mark.slow
def test_the_workflows_steps_run(shell):
    steps = re.findall(
        r"run: ((?:judge-harness|cat) .*)", (ROOT / "examples" / "github-workflow.yml").read_text()
    )
    jh.audit("examples/items.jsonl", judge="openai:gpt-6-luna", record="judge.jsonl")
    shell("\n".join(["GITHUB_STEP_SUMMARY=page.md", *steps]))
    assert "PASS" in Path("page.md").read_text()


def test_every_option_and_exported_name_is_in_the_manual_and_links_lead_somewhere():
    manual = "\n".join(page.read_text() for page in PAGES)
    commands = [*cli.commands.values(), *cli.commands["batch"].commands.values()]
    options = {
        p.opts[0]
        for command in commands
        for p in command.get_params(click.Context(command))
        if isinstance(p, click.Option)
    }
    assert [
        name for name in [*options - {"--ties", "--help"}, *jh.__all__] if name not in manual
    ] == []
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
            assert (page.parent / target).exists(), target
            if anchor:
                assert (
                    f"# {anchor.replace('-', ' ')}\n" in (page.parent / target).read_text().lower()
                )
