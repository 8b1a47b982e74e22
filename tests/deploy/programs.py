"""Running programs, and waiting for what they do."""

import os
import subprocess
import time
from pathlib import Path

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"


def run(*command, check=True, environment=None, stdin="", cwd=None):
    """Runs a program to its end, with none of the caller's own settings for knn or Compose.

    Its output is bytes if its input is.
    """
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("KNN_", "COMPOSE_"))}
    variables = inherited | (environment or {})
    text = isinstance(stdin, str)
    result = subprocess.run(command, cwd=cwd, env=variables, input=stdin, capture_output=True, text=text, timeout=180)
    if check and result.returncode != 0:
        raise AssertionError(f"{command} exited with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result


def compose(*arguments, folder=DEPLOY, file="compose.yaml", **options):
    return run("docker-compose", "--env-file", os.devnull, "--file", folder / file, *arguments, **options)


def wait_for(what, condition, seconds=90):
    """Returns the first true result of `condition`. A connection that fails counts as a false one."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except OSError as error:
            result = error
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s for {what}; last got {result!r}")
        time.sleep(0.5)
