"""Asking the Prometheus of a running stack."""

import json
import math
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

HTTP = build_opener(ProxyHandler({}))


def prometheus(path, **parameters):
    with HTTP.open(f"http://127.0.0.1:9090/api/v1/{path}?{urlencode(parameters)}", timeout=10) as reply:
        return json.load(reply)["data"]


def series(expression):
    """Those that have a number; a quantile of no calls is NaN."""
    return [one for one in prometheus("query", query=expression)["result"] if math.isfinite(float(one["value"][1]))]


def rules(name):
    return [rule for group in prometheus("rules")["groups"] if group["name"] == name for rule in group["rules"]]
