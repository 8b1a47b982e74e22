"""The package as its users meet it: installed into a fresh environment, and used outside the checkout."""

import os
import shutil
import subprocess
import sys
import venv

import manual
import pytest
from harness import ROOT


def run(*command, **options):
    ran = subprocess.run(command, capture_output=True, text=True, **options)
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


def test_the_readme_example_runs_after_each_way_to_install(client, repository, tmp_path):
    [example] = manual.blocks("README.md", "From Python")
    [ways] = manual.blocks("docs/python.md", "Installing")
    venv.create(tmp_path / "venv", with_pip=True)
    environment = os.environ | {"PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}", "PIP_COMPILE": "no"}
    # This builds a source distribution, and then the wheel from that. It goes first, so as to run without scikit-learn.
    from_source = f"{sys.executable} -m build --outdir dist client/python && pip install dist/*.whl"
    for way in [from_source, *ways.code.replace("file:///path/to/knn", repository.as_uri()).splitlines()]:
        checkout = shutil.copytree(repository, tmp_path / "checkout")
        run("bash", "-c", way, cwd=checkout, env=environment)
        shutil.rmtree(checkout)
        assert run("python", "-I", "-c", example.code, cwd=tmp_path, env=environment) == example.output
        client.delete_collection("fruit")
        assert list(tmp_path.glob("venv/lib/*/site-packages/knn/py.typed"))
        run("pip", "uninstall", "--yes", "knn-client", env=environment)
    assert list(tmp_path.glob("venv/lib/*/site-packages/sklearn"))
    shutil.rmtree(tmp_path / "venv")
