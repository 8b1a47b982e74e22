"""The dashboard, and its queries as Grafana would send them."""

import json

from programs import DEPLOY

DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
(VARIABLE,) = DASHBOARD["templating"]["list"]


def queries(collection=VARIABLE["allValue"]):
    """Pairs of a panel's title and one of its targets, with the variables filled in."""
    for panel in PANELS:
        for target in panel["targets"]:
            expression = target["expr"].replace("$collection", collection).replace("$__rate_interval", "1m")
            yield panel["title"], {**target, "expr": expression}
