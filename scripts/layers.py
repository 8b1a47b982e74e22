"""Checks that includes point the way that docs/architecture.md says.

Usage, from the project's root: layers.py FILE...
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# In each stack, a file includes only its own layer and those before it. A layer is the starts of some paths, and a file
# is in the layer that matches the most of its own.
SERVER = [
    "proto/",
    "core/parallel/",
    "core/data/",
    "core/metric/",
    "core/features/",
    "core/index/",
    "core/search/",
    "core/learn/",
    "core/store/",
    "core/collection/",
    "server/",
    "server/cluster/",
    "server/cluster_service.cc server/main. server/repair_command. server/server.",
]
CLIENT = [
    "proto/",
    "client/cpp/",
    "client/cli/flags.h client/cli/learning_flags.h",
    "client/cli/text/",
    "client/cli/files/",
    "client/cli/spec/",
    "client/cli/rows/",
    "client/cli/pictures/",
    "client/cli/commands/",
    "client/cli/",
]
NOT_IN_CORE = re.compile(r"grpc|prometheus|knn/v1/channel\.h")


def layer_of(path: str, stack: list[str]) -> int | None:
    matches = [(len(start), n) for n, layer in enumerate(stack) for start in layer.split() if path.startswith(start)]
    return max(matches)[1] if matches else None


def may_include(path: str, header: str) -> bool:
    if path.startswith("core/") and NOT_IN_CORE.search(header):
        return False
    if not header.startswith(("client/", "core/", "server/", "tests/")):
        return True
    stack = CLIENT if path.startswith("client/") else SERVER
    own, other = layer_of(path, stack), layer_of(header, stack)
    return own is not None and other is not None and other <= own


def faults(paths: list[str]) -> Iterator[str]:
    for path in paths:
        for header in re.findall(r'^#include ["<](.+?)[">]', Path(path).read_text(), re.MULTILINE):
            if not may_include(path, header):
                yield f"{path} must not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(sys.argv[1:])) or 0)
