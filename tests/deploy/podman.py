"""Looking at containers, in the Podman that sandbox.sh sets up."""

import json

from programs import run


def inspect(container):
    return json.loads(run("podman", "container", "inspect", container).stdout)[0]


def logs(container):
    result = run("podman", "logs", container)
    return result.stdout + result.stderr


def is_healthy(container):
    """Runs the image's health check, which Podman schedules only under systemd."""
    return run("podman", "healthcheck", "run", container, check=False).returncode == 0
