import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, items


def test_the_sample_project_passes_offline_and_fails_with_a_biased_judge(pytester):
    shutil.copytree(ROOT / "examples" / "ci_project", pytester.path, dirs_exist_ok=True)
    pytester.runpytest_subprocess().assert_outcomes(passed=2)
    biased = pytester.runpytest_subprocess("--judge-override", "fixture:first")
    biased.assert_outcomes(failed=2)
    biased.stdout.fnmatch_lines(["*favours the answer shown first*", "*FAIL*pc>=*"])


@pytest.mark.slow
def test_the_plugin_calls_a_real_judge_only_when_recording(pytester, server):
    pytester.makepyfile(
        f"def test_it(judge_harness): judge_harness.audit({items(2)}, **{server.judge})"
    )
    pytester.runpytest_subprocess().stdout.fnmatch_lines(["*not recorded*--judge-record*"])
    assert not server.requests
    pytester.runpytest_subprocess("--judge-record").assert_outcomes(passed=1)
    shutil.rmtree(".judge-harness-cache")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    assert len(server.requests) == 4


@pytest.mark.parametrize("module", ["pytest_plugin", "cli"])
def test_start_up_imports_nothing_slow(module):
    code = (
        f"import sys, judge_harness.{module}; "
        f"print({{'numpy', 'pydantic', 'httpx', 'jinja2', 'rich'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
def test_a_function_is_called_until_it_is_recorded(pytester):
    pytester.makepyfile(
        f"""
        def judge(prompt):
            open("called", "w").close()
            return "[[A]]"

        def test_it(judge_harness):
            assert judge_harness.audit({items(2)}, judge=judge).calls.ok
        """
    )
    called = []
    for flags in ([], ["--judge-record"], []):
        pytester.runpytest_subprocess(*flags).assert_outcomes(passed=1)
        called.append((pytester.path / "called").exists())
        (pytester.path / "called").unlink(missing_ok=True)
    assert called == [True, True, False]
