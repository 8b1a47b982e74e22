"""The client keeps up with the API."""

import inspect
import re
import subprocess
import typing

import pytest
from google.protobuf import descriptor_pb2
from harness import ROOT

import knn
from knn.v1 import limits

# Fields that the client fills in by itself, or takes under other names.
HANDLED = {"after_request_id", "page_size", "page_token", "points", "updates", "request", "data", "last"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """From the .proto files themselves, so that stale generated code cannot hide a call."""
    out = tmp_path_factory.mktemp("descriptors") / "set"
    protos = sorted((ROOT / "proto/knn/v1").glob("*.proto"))
    subprocess.run(["protoc", f"-I{ROOT / 'proto'}", f"-o{out}", *protos], check=True)
    return descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file


def parameters(function):
    found = inspect.signature(function).parameters
    if "options" not in found:
        return set(found)
    return {*found, *typing.get_type_hints(typing.get_args(found["options"].annotation)[0])}


@pytest.mark.parametrize("kind", [knn.Client, knn.AsyncClient])
def test_every_method_and_request_field_has_a_counterpart(files, kind):
    fields = {f".knn.v1.{one.name}": {field.name for field in one.field} for file in files for one in file.message_type}
    methods = [method for file in files for service in file.service for method in service.method]
    assert len(methods) > 20
    # These parts of a request are taken field by field.
    for name in "EvaluateRequest", "TuneRequest":
        own = fields[f".knn.v1.{name}"]
        for part, message in ("validation", "Validation"), ("settings", "ModelSettings"):
            if part in own:
                own ^= {part, *fields[f".knn.v1.{message}"]}
    for method in methods:
        function = getattr(kind, re.sub("(?<=.)(?=[A-Z])", "_", method.name).lower())
        assert fields[method.input_type] - HANDLED <= parameters(function), method.name


def test_both_clients_have_the_same_methods():
    def public(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert public(knn.Client) == public(knn.AsyncClient)


def test_the_limits_are_those_that_the_compiler_sees(tmp_path):
    header = ROOT / "proto/knn/v1/limits.h"
    ours = {f"k{name.title().replace('_', '')}": value for name, value in vars(limits).items() if name.isupper()}
    assert len(ours) == header.read_text().count("constexpr")
    checks = "".join(f"static_assert(knn::limits::{name} == {value});\n" for name, value in ours.items())
    (tmp_path / "check.cc").write_text(f'#include "{header}"\n{checks}')
    subprocess.run(["g++", "-std=c++20", "-fsyntax-only", tmp_path / "check.cc"], check=True)
