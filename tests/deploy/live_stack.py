"""The Compose file with its demo profile. Debian's Prometheus stands in for the pinned one, and Grafana is not run."""

import json
import re
import socket
import tempfile
import unittest
from pathlib import Path

import manual
import yaml
from dashboard import SERVER_PANELS, VARIABLE, queries
from podman import ENVIRONMENT, follow, inspect, is_healthy, logs, start_service
from programs import DEPLOY, compose, run, wait_for
from prometheus import HTTP, rules, series

COLLECTIONS = {"demo-penguins": 258, "demo-wine": 124, "demo-vectors": 10000}
ADD_A_KEY, REPLACE_THE_KEYS = manual.blocks("docs/deploy.md", "Secrets")


def stack(*arguments, **options):
    return compose("--profile", "demo", *arguments, environment=ENVIRONMENT, **options)


def container(service):
    return stack("ps", "--all", "--quiet", service).stdout.strip()


def up(*arguments):
    stack("up", "--detach", "--pull", "never", *arguments)
    knnd = container("knnd")
    wait_for("knnd to be healthy", lambda: is_healthy(knnd))


def knn(*arguments, **options):
    return stack("exec", "-T", "knnd", "knn", *arguments, **options).stdout


def credentials():
    return dict(line.split("=") for line in stack("run", "--rm", "credentials").stdout.split())


class StackTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        start_service(cls)
        cls.addClassCleanup(stack, "down", "--volumes")
        # As in a new clone, Compose has to build it. There is no network here, but sandbox.sh left every layer.
        run("podman", "rmi", "--ignore", "knn")
        [start] = manual.blocks("docs/deploy.md", "Image and Compose")
        assert "GRAFANA_PASSWORD=" in follow(start, cwd=DEPLOY.parent)
        cls.wait_for_traffic()

    @staticmethod
    def wait_for_traffic():
        demo = container("demo")
        try:
            wait_for("the demo's data", lambda: "Sending traffic" in logs(demo))
        except AssertionError as error:
            error.add_note(logs(demo))
            raise

    def test_every_query_of_the_dashboard_has_data(self):
        for collection in (VARIABLE["allValue"], "demo-vectors"):
            for title, target in queries(collection, SERVER_PANELS):
                found = wait_for(f"data in {title}", lambda target=target: series(target["expr"]))
                for one in found:
                    self.assertLessEqual(set(re.findall(r"{{(\w+)}}", target["legendFormat"])), set(one["metric"]))
                    self.assertRegex(one["metric"].get("collection", collection), collection, title)
        self.assertEqual(inspect(container("demo"))["RestartCount"], 0)

    def test_the_dashboard_offers_each_collection(self):
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", VARIABLE["query"]).groups()
        wait_for("the names", lambda: {one["metric"][label] for one in series(metric)} >= set(COLLECTIONS))

    def test_alerts_use_real_metrics_and_notice_a_stop(self):
        def raised():
            return {rule["name"] for rule in rules("knn") if rule["alerts"]}

        metrics = {name for rule in rules("knn") for name in re.findall(r"\b(?:knn|process)_\w+", rule["query"])}
        self.assertIn("knn_collection_recall", metrics)
        for metric in metrics:
            wait_for(metric, lambda metric=metric: series(metric))
        wait_for("quiet rules", lambda: all(rule["health"] == "ok" for rule in rules("knn")) and not raised())
        self.addCleanup(up, "knnd")
        stack("stop", "knnd")
        wait_for("KnnDown", lambda: raised() == {"KnnDown"})

    def test_metrics_are_well_formed(self):
        networks = inspect(container("knnd"))["NetworkSettings"]["Networks"]
        with HTTP.open(f"http://{networks['knn_default']['IPAddress']}:7561/metrics", timeout=10) as reply:
            self.assertEqual(reply.headers.get_content_type(), "text/plain")  # Prometheus 3 insists on a known type.
            run("promtool", "check", "metrics", stdin=reply.read().decode())

    def test_the_grpc_port_is_published_and_the_metrics_port_is_not(self):
        with socket.create_connection(("127.0.0.1", 7560), timeout=10) as connection:
            self.assertEqual(connection.recv(9)[3], 4)  # HTTP/2 opens with a SETTINGS frame.
        self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", 7561))

    def test_points_and_secrets_outlive_the_containers(self):
        knn("import", "kept", "-", "--label", "species", stdin=(DEPLOY / "../data/penguins/train.csv").read_text())
        questions = (DEPLOY / "../data/penguins/test.csv").read_text()

        def state():
            return knn("export", "kept"), knn("search", "kept", "-", stdin=questions), credentials()

        before, old = state(), container("knnd")
        self.assertEqual(len(before[0].splitlines()), 1 + 258)
        stack("down")
        up("knnd", "prometheus", "demo")
        self.assertNotEqual(container("knnd"), old)
        self.assertEqual(state(), before)
        self.wait_for_traffic()
        for name, count in COLLECTIONS.items():
            self.assertEqual(json.loads(knn("describe", name, "--json"))["point_count"], count)

    def test_the_manuals_backup_passes_through_exec(self):
        knn("import", "penguins", "-", "--label", "species", stdin=(DEPLOY / "../data/penguins/train.csv").read_text())
        self.addCleanup(knn, "drop", "penguins")
        [recipe] = manual.blocks("docs/deploy.md", "Backup and restore")
        follow(recipe, cwd=self.enterContext(tempfile.TemporaryDirectory()))
        self.addCleanup(knn, "drop", "penguins-copy")
        self.assertEqual(json.loads(knn("describe", "penguins-copy", "--json"))["point_count"], 258)
        self.assertEqual(knn("export", "penguins-copy"), knn("export", "penguins"))

    def test_the_list_of_keys_can_grow(self):
        added = follow(ADD_A_KEY).strip()
        up("knnd")
        self.assertIn("demo-wine", knn("list"))
        with_key = ["exec", "-T", "--env", added, "knnd", "knn"]
        self.assertIn("demo-wine", stack(*with_key, "list").stdout)
        self.assertIn("read-only", stack(*with_key, "drop", "absent", check=False).stderr)

    def test_the_manuals_tls_override_serves_exec_and_the_demo(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=knn -addext subjectAltName=DNS:knnd,IP:127.0.0.1"
        run("openssl", *request.split(), "-keyout", folder / "server.key", "-out", folder / "server.pem")
        run("cp", folder / "server.pem", folder / "ca.pem")
        run("chown", "-R", "10001", folder)
        [override] = manual.blocks("docs/deploy.md", "TLS")
        (folder / "override.yaml").write_text(override.code.replace("./tls", str(folder)))
        self.addCleanup(self.wait_for_traffic)
        self.addCleanup(up, "knnd", "demo")
        stack("--file", folder / "override.yaml", "up", "--detach", "--pull", "never", "knnd", "demo")
        self.wait_for_traffic()
        self.assertIn("demo-wine", knn("list"))
        in_clear = stack("exec", "-T", "knnd", "env", "-u", "KNN_TLS_CA", "knn", "list", check=False)
        self.assertIn("cannot reach knnd", in_clear.stderr)

    def test_secrets_are_private(self):
        secrets = list(credentials().values())
        self.assertEqual(len(set(secrets)), 2)
        for secret in secrets:
            self.assertRegex(secret, "^[0-9a-f]{48}$")
            for name in map(container, ("init", "knnd", "prometheus", "demo")):
                self.assertNotIn(secret, logs(name) + str(inspect(name)))
        listing = stack("exec", "-T", "knnd", "find", "/secrets", "-type", "f", "-printf", r"%f %U %m\n").stdout
        self.assertCountEqual(
            listing.splitlines(), ["api-key 10001 600", "api-keys 10001 600", "grafana-password 472 600"]
        )

    def test_another_project_calls_knnd_with_the_key(self):
        def example(key, *arguments, **options):
            environment = ENVIRONMENT | {"KNN_API_KEY": key}
            return compose(*arguments, folder=DEPLOY / "example", environment=environment, **options)

        key = credentials()["KNN_API_KEY"]
        self.addCleanup(example, key, "down")
        [call] = manual.blocks("docs/deploy.md", "Calling it from another Compose project")
        self.assertIn("demo-penguins", follow(call))
        # Podman 4.3 can lose the exit code on its way to Compose, so it is read from the container.
        self.addCleanup(run, "podman", "rm", "--volumes", "stranger")
        example("0" * 48, "run", "--name", "stranger", "app", check=False)
        self.assertEqual(run("podman", "wait", "stranger").stdout, "1\n")
        self.assertIn("not one of this server's", logs("stranger"))

    def test_the_key_can_be_replaced(self):
        old = credentials()
        follow(REPLACE_THE_KEYS)
        up("--force-recreate", "demo")
        self.wait_for_traffic()
        self.assertEqual([name for name, value in credentials().items() if value != old[name]], ["KNN_API_KEY"])
        with_old_key = ["env", "-u", "KNN_API_KEY_FILE", f"KNN_API_KEY={old['KNN_API_KEY']}", "knn", "list"]
        self.assertIn("not one of this server's", stack("exec", "-T", "knnd", *with_old_key, check=False).stderr)

    def test_grafanas_container_has_the_password_the_files_and_prometheus(self):
        # A shell takes Grafana's place, with its user, mounts and network.
        (source,) = yaml.safe_load((DEPLOY / "grafana/datasource.yaml").read_text())["datasources"]
        script = f"""
            cat "$GF_SECURITY_ADMIN_PASSWORD__FILE"
            cat "$GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH" /etc/grafana/provisioning/*/* >/dev/null
            exec 3<>/dev/tcp/{source["url"].removeprefix("http://").replace(":", "/")}
            printf 'GET /-/ready HTTP/1.0\\r\\n\\r\\n' >&3
            head -n 1 <&3"""
        output = stack("run", "--rm", "--no-deps", "grafana", "bash", "-ec", script).stdout
        self.assertEqual(output.splitlines(), [credentials()["GRAFANA_PASSWORD"], "HTTP/1.0 200 OK"])
