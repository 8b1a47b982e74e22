"""Starting containers and looking at them, in the Podman that sandbox.sh sets up."""

import json
import os
import subprocess

from programs import DEPLOY, run, wait_for

SOCKET = "/run/podman.sock"
ENVIRONMENT = {
    "DOCKER_HOST": f"unix://{SOCKET}",
    "DOCKER_BUILDKIT": "0",  # Podman has the older API only.
    "KNN_PROMETHEUS_IMAGE": "prometheus-from-debian",
    "KNN_NATS_IMAGE": "nats-from-debian",
    "KNN_GRAFANA_IMAGE": "idle-for-grafana",
}
DOCKER = (
    'docker() { if [ "$1" = compose ]; then docker-compose --env-file /dev/null "${@:2}"; else podman "$@"; fi; }\n'
)


def start_service(tests):
    """Lets Compose drive Podman until a class of tests has ended."""
    # Its log is all about health checks that it cannot schedule. Other errors reach Compose.
    command = ["podman", "system", "service", "--time", "0", ENVIRONMENT["DOCKER_HOST"]]
    service = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    tests.addClassCleanup(service.wait)
    tests.addClassCleanup(service.terminate)
    wait_for("Podman's socket", lambda: os.access(SOCKET, os.W_OK))


def follow(block, cwd=DEPLOY, file="compose.yaml"):
    """Runs a block of the manual as it is written, with Podman for Docker's engine. Returns its output."""
    environment = ENVIRONMENT | {"COMPOSE_FILE": str(DEPLOY / file), "BUILDAH_FORMAT": "docker"}
    return run("bash", "-eu", "-o", "pipefail", "-c", DOCKER + block.code, cwd=cwd, environment=environment).stdout


def inspect(container):
    return json.loads(run("podman", "container", "inspect", container).stdout)[0]


def logs(container):
    result = run("podman", "logs", container)
    return result.stdout + result.stderr


def is_healthy(container):
    """Runs the image's health check, which Podman schedules only under systemd."""
    return run("podman", "healthcheck", "run", container, check=False).returncode == 0
