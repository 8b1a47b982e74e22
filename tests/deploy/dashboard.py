"""The dashboard, and its queries as Grafana would send them."""

import json

from programs import DEPLOY

DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
CLUSTER_PANELS = [panel for panel in PANELS if "knn_cluster_" in panel["targets"][0]["expr"]]
SERVER_PANELS = [panel for panel in PANELS if panel not in CLUSTER_PANELS]
(VARIABLE,) = DASHBOARD["templating"]["list"]


def queries(collection=VARIABLE["allValue"], panels=PANELS):
    """Pairs of a panel's title and one of its targets, with the variables filled in."""
    for panel in panels:
        for target in panel["targets"]:
            expression = target["expr"].replace("$collection", collection).replace("$__rate_interval", "1m")
            yield panel["title"], {**target, "expr": expression}
