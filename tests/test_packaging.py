"""Builds and installs the project as a user would, and runs it outside the checkout."""

import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.packaging


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    call("git", "clone", "-q", ROOT, tmp_path / "clone")
    return tmp_path / "clone"


def test_the_readmes_demo_command(clone):
    command = re.search(r".*judge-harness demo", (clone / "README.md").read_text())[0]
    assert "simulated" in call("bash", "-c", command, cwd=clone)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_beside_a_users_own_modules(clone, source):
    requirement = f"git+{clone.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "build", "--outdir", "dist", clone)
        (requirement,) = Path("dist").glob("*.whl")
        packed = {
            name for name in zipfile.ZipFile(requirement).namelist() if ".dist-info" not in name
        }
        sources = {
            path.relative_to(package.parent).as_posix()
            for package in clone.glob("*/judge_harness*")
            for path in package.rglob("*")
            if path.is_file()
        }
        assert packed == sources
    call(sys.executable, "-m", "venv", "env")
    programs = Path("env/bin").absolute()
    call(programs / "pip", "install", "-q", requirement, "pytest")
    shutil.move(clone / "examples" / "ci_project", "project")
    shutil.rmtree(clone)
    for name in ("prompts", "providers", "audits", "harness"):
        Path("project", f"{name}.py").write_text(
            "raise SystemExit('this module is the user\\'s own')"
        )
    assert "simulated" in call(
        programs / "python", "-m", "judge_harness", "demo", "--out", "demo", cwd="project"
    )
    assert "2 passed" in call(programs / "python", "-m", "pytest", cwd="project")


def test_the_sdists_tests_run(clone):
    call(sys.executable, "-m", "build", "--sdist", "--outdir", "dist", clone)
    with tarfile.open(*Path("dist").glob("*.tar.gz")) as archive:
        archive.extractall("unpacked", filter="data")
    (project,) = Path("unpacked").iterdir()
    command = re.search(r".*bin/pytest.*", (project / "README.md").read_text())[0]
    assert " passed" in call("bash", "-c", command, cwd=project)
