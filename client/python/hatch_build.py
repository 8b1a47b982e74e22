"""Generates the package knn.v1 from the API's .proto files and limits.h, so that no copy of either can drift."""

import re
import shutil
from importlib.resources import files
from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def limits_module(header: str) -> str:
    """Each constant of limits.h as a line of Python: kMaxK becomes MAX_K."""
    lines = ['"""The limits of the API, generated from limits.h."""', ""]
    for name, value in re.findall(r"constexpr \w+ k(\w+) = (.+);", header):
        number = re.sub(r"size_t\{(\d+)\}", r"\1", value).replace("'", "_")
        lines.append(f"{re.sub(r'(?<=.)(?=[A-Z])', '_', name).upper()} = {number}")
    return "\n".join(lines) + "\n"


def generate(proto: Path, source: Path) -> None:
    api, package = proto / "knn/v1", source / "knn/v1"
    shutil.rmtree(package, ignore_errors=True)
    protos = sorted(api.glob("*.proto"))
    flags = [f"-I{proto}", f"-I{files('grpc_tools') / '_proto'}", f"--python_out={source}", f"--pyi_out={source}"]
    if protoc.main(["protoc", *flags, *map(str, protos)]) != 0:
        raise RuntimeError(f"protoc could not compile {api}")
    imports = "".join(f"from .{path.stem}_pb2 import *\n" for path in protos)
    (package / "__init__.py").write_text(
        f'"""The messages of the API, generated from its .proto files."""\n\n{imports}'
    )
    (package / "limits.py").write_text(limits_module((api / "limits.h").read_text()))


class GenerateMessages(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # A source distribution has no .proto files, and carries what was generated when it was made.
        if not (root / "PKG-INFO").exists():
            generate(root.parents[1] / "proto", root / "src")
        stamp = re.search(r"Protobuf Python Version: (\S+)", (root / "src/knn/v1/point_pb2.py").read_text())
        if stamp is None:
            raise RuntimeError("the generated code does not say which version of protobuf it needs")
        build_data["dependencies"].append(f"protobuf>={stamp[1]}")
