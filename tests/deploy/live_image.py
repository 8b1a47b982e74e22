"""The image by itself."""

import json
import tempfile
import unittest
from pathlib import Path

import manual
from podman import follow, inspect, is_healthy, logs
from programs import DEPLOY, run, wait_for

IMAGE = "knn-image"


class ImageTest(unittest.TestCase):
    def start(self, *arguments):
        container = run("podman", "run", "--detach", "--network", "none", *arguments).stdout.strip()
        self.addCleanup(run, "podman", "rm", "--force", "--volumes", "--time", "0", container)
        return container

    def start_healthy(self, *arguments):
        container = self.start(*arguments)
        wait_for("a healthy container", lambda: is_healthy(container))
        return container

    def test_refuses_to_serve_anyone_unless_told(self):
        container = self.start(IMAGE)
        self.assertEqual(run("podman", "wait", container).stdout, "1\n")
        self.assertIn("--allow-anonymous", logs(container))

    def test_runs_without_root_and_stops_cleanly(self):
        [start] = manual.blocks("docs/deploy.md", "The image")
        container = follow(start, cwd=DEPLOY.parent).split()[-1]
        self.addCleanup(run, "podman", "untag", "localhost/knn", "localhost/knn")
        self.addCleanup(run, "podman", "volume", "rm", "--force", "knn-data")
        wait_for("a healthy container", lambda: is_healthy(container))
        self.assertRegex(run("podman", "exec", container, "cat", "/proc/1/status").stdout, r"(?s)knnd.*Uid:\t10001\t")
        self.assertEqual([mount["Destination"] for mount in inspect(container)["Mounts"]], ["/data"])
        run("podman", "exec", container, "knn", "create", "c", "--dimensions", "2")
        run("podman", "stop", container)
        self.assertEqual(inspect(container)["State"]["ExitCode"], 0)
        self.assertEqual(json.loads(logs(container).splitlines()[-1])["event"], "stopped")

    def test_any_user_can_run_its_programs(self):
        find = ["find", "/usr/local/bin", "-type", "f", "-printf", r"%f %m\n"]
        listing = run("podman", "exec", self.start(IMAGE, "sleep", "100"), *find).stdout
        self.assertCountEqual(listing.splitlines(), ["knn 755", "knnd 755", "knnd-health 755"])

    def test_is_not_healthy_without_a_server(self):
        container = self.start(IMAGE, "sleep", "100")
        self.assertFalse(is_healthy(container))
        self.assertIn("Connection refused", str(inspect(container)["State"]))

    def test_the_health_check_follows_the_metrics_address(self):
        for address in ("0.0.0.0:8000", "127.0.0.2:8000", "localhost:8000"):
            self.start_healthy("--env", f"KNND_METRICS_LISTEN={address}", IMAGE, "knnd", "--allow-anonymous")

    def test_is_healthy_with_client_certificates(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=knn -addext subjectAltName=IP:127.0.0.1"
        run("openssl", *request.split(), "-keyout", folder / "key", "-out", folder / "cert")
        run("chown", "-R", "10001", folder)
        identity = ["--tls-cert", "/tls/cert", "--tls-key", "/tls/key"]
        container = self.start_healthy(
            "--volume", f"{folder}:/tls:ro", IMAGE, "knnd", *identity, "--tls-client-ca", "/tls/cert"
        )
        call = ["podman", "exec", container, "knn", "list", "--tls-ca", "/tls/cert"]
        run(*call, *identity)
        self.assertEqual(run(*call, check=False).returncode, 1)
