"""The files of deploy/ agree with each other."""

import json
import tempfile
import unittest
from pathlib import Path

import yaml
from dashboard import DASHBOARD, PANELS, VARIABLE, queries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Panel
from programs import DEPLOY, compose, run

SERVICES = json.loads(compose("--profile", "*", "config", "--format", "json").stdout)["services"]
CLUSTER = json.loads(compose("--profile", "*", "config", "--format", "json", file="compose.cluster.yaml").stdout)
EVERY_SERVICE = [*SERVICES.values(), *CLUSTER["services"].values()]


def mounted(service, folder):
    """The files of the checkout that a service finds in one of its folders, by their paths there."""
    binds = [volume for volume in SERVICES[service]["volumes"] if volume["type"] == "bind"]
    return {bind["target"]: Path(bind["source"]) for bind in binds if Path(bind["target"]).parent == Path(folder)}


def provisioned(kind, key):
    (file,) = mounted("grafana", f"/etc/grafana/provisioning/{kind}").values()
    (entry,) = yaml.safe_load(file.read_text())[key]
    return entry


def load(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def published(services):
    return {
        (name, port.get("host_ip"), port["target"])
        for name, service in services.items()
        for port in service.get("ports", [])
    }


class ComposeTest(unittest.TestCase):
    def test_three_ports_are_published_and_only_on_loopback(self):
        ports = published(SERVICES)
        self.assertEqual(
            ports, {("knnd", "127.0.0.1", 7560), ("prometheus", "127.0.0.1", 9090), ("grafana", "127.0.0.1", 3000)}
        )

    def test_images_are_pinned(self):
        for service in EVERY_SERVICE:
            self.assertRegex(service["image"], r"^knn$|:v?\d+\.\d+\.\d+(-alpine)?$")

    def test_grafana_keeps_the_plugins_of_its_image(self):
        self.assertEqual(SERVICES["grafana"]["environment"]["GF_PLUGINS_PREINSTALL_AUTO_UPDATE"], "false")

    def test_knnd_is_built_from_the_dockerfile(self):
        build = SERVICES["knnd"]["build"]
        self.assertEqual(Path(build["context"], build["dockerfile"]), DEPLOY.parent / "Dockerfile")

    def test_mounted_paths_exist(self):
        for service in EVERY_SERVICE:
            for volume in service["volumes"]:
                self.assertTrue(volume["type"] != "bind" or Path(volume["source"]).exists(), volume)

    def test_mounted_paths_are_read_only_and_labelled_for_selinux(self):
        for service in EVERY_SERVICE:
            for volume in service["volumes"]:
                if volume["type"] == "bind":
                    self.assertEqual((volume["read_only"], volume["bind"].get("selinux")), (True, "z"), volume)


class ClusterTest(unittest.TestCase):
    services = CLUSTER["services"]
    nodes = ("knnd1", "knnd2", "knnd3")
    brokers = ("nats1", "nats2", "nats3")

    def test_nothing_of_nats_or_the_peers_is_published(self):
        ports = [*((node, 7560) for node in self.nodes), ("prometheus", 9090), ("grafana", 3000)]
        self.assertEqual(published(self.services), {(name, "127.0.0.1", port) for name, port in ports})
        self.assertTrue(CLUSTER["networks"]["cluster"]["internal"])
        for broker in self.brokers:
            self.assertEqual(list(self.services[broker]["networks"]), ["cluster"])

    def test_each_node_has_its_own_name_and_knows_every_nats_server(self):
        for node in self.nodes:
            settings = self.services[node]["environment"]
            (alias,) = self.services[node]["networks"]["cluster"]["aliases"]
            self.assertEqual((settings["KNND_NODE"], settings["KNND_PEER_LISTEN"]), (node, f"{alias}:7562"))
            self.assertEqual(settings["KNND_CLUSTER"].split(","), [f"nats://{name}:4222" for name in self.brokers])
        self.assertEqual(tuple(self.services[name]["command"][-1] for name in self.brokers), self.brokers)

    def test_each_server_has_its_own_data(self):
        volumes = [volume for name in self.nodes + self.brokers for volume in self.services[name]["volumes"]]
        self.assertEqual(len({volume["source"] for volume in volumes if volume["target"] == "/data"}), 6)

    def test_prometheus_differs_only_in_its_targets(self):
        expected = load("prometheus/prometheus.yml")
        expected["scrape_configs"][0]["static_configs"][0]["targets"] = [f"{node}:7561" for node in self.nodes]
        self.assertEqual(load("prometheus/cluster.yml"), expected)


class GrafanaTest(unittest.TestCase):
    def test_the_provider_and_the_home_page_find_the_dashboard(self):
        home = SERVICES["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
        folder = provisioned("dashboards", "providers")["options"]["path"]
        self.assertEqual(mounted("grafana", folder), {home: DEPLOY / "grafana/dashboard.json"})

    def test_everything_uses_the_provisioned_data_source(self):
        source = provisioned("datasources", "datasources")
        for user in [*PANELS, VARIABLE]:
            self.assertEqual(user["datasource"], {"type": source["type"], "uid": source["uid"]})

    def test_the_data_source_knows_the_scrape_interval(self):
        self.assertEqual(
            provisioned("datasources", "datasources")["jsonData"]["timeInterval"],
            load("prometheus/prometheus.yml")["global"]["scrape_interval"],
        )

    def test_grafanas_models_know_every_field_of_the_panels(self):
        register_default_plugins()
        self.maxDiff = None
        for panel in PANELS:
            self.assertEqual(json.loads(JSONEncoder().encode(Panel.from_json(panel))), panel)

    def test_panels_have_their_own_ids_and_places(self):
        ids = [panel["id"] for panel in DASHBOARD["panels"]]
        self.assertEqual(len(ids), len(set(ids)))
        cells = [
            (box["x"] + x, box["y"] + y)
            for box in (panel["gridPos"] for panel in DASHBOARD["panels"])
            for x in range(box["w"])
            for y in range(box["h"])
        ]
        self.assertEqual(len(cells), len(set(cells)))

    def test_queries_parse(self):
        rules = [{"record": f"query{i}", "expr": target["expr"]} for i, (_, target) in enumerate(queries())]
        with tempfile.NamedTemporaryFile("w") as file:
            yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}, file)
            run("promtool", "check", "rules", file.name)


class AlertsTest(unittest.TestCase):
    def test_each_alert_is_raised_in_a_unit_test(self):
        alerts = {rule["alert"] for group in load("prometheus/alerts.yml")["groups"] for rule in group["rules"]}
        cases = [case for test in load("../tests/deploy/alerts_test.yml")["tests"] for case in test["alert_rule_test"]]
        self.assertEqual({case["alertname"] for case in cases if "exp_alerts" in case}, alerts)


if __name__ == "__main__":
    unittest.main()
