"""The package as its users meet it: installed into a fresh environment, and used outside the checkout."""

import re
import shutil
import subprocess
import sys
import venv

import pytest
from harness import ROOT


def run(*command, cwd):
    ran = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture
def repository(tmp_path):
    """What a commit of the working tree would hold, and so no generated code."""
    copy = tmp_path / "repository"
    listed = run("git", "ls-files", "-co", "--exclude-standard", "client/python", "proto", ".gitignore", cwd=ROOT)
    for name in listed.splitlines():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "--no-gpg-sign", "-m", "Test", cwd=copy)
    return copy


def from_wheel(repository):
    # This builds a source distribution, and then the wheel from that.
    run(sys.executable, "-m", "build", "--outdir", "dist", "client/python", cwd=repository)
    return next(repository.glob("dist/*.whl"))


def from_git(repository):
    return f"git+{repository.as_uri()}#subdirectory=client/python"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_the_readme_example_runs_from_an_installation(client, repository, tmp_path, source):
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", source(repository), cwd=tmp_path)
    shutil.rmtree(repository)
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    [expected] = re.findall(r"print\(.*\)  # (.*)", example)
    assert run(python, "-I", "-c", example, cwd=tmp_path) == f"{expected}\n"
    assert list(tmp_path.glob("venv/lib/*/site-packages/knn/py.typed"))
    shutil.rmtree(tmp_path / "venv")
