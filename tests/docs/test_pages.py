"""Runs the code of every page. One that needs more than a server, the sample files and `finish` has a function here."""

import json
import re
import secrets
import time

import manual
import numpy as np
import pytest
from harness import ROOT, certify
from reader import BREAK, ELSEWHERE

PENGUINS = "knn import penguins data/penguins/train.csv --label species"
OTHER = "knnd --data-dir other --listen other:7560 --metrics-listen other:7561 --allow-anonymous"
# These share a test.
TOGETHER = ("docs/install.md", "docs/cpp-client.md")
FOLLOWERS = {}


def follows(page):
    return lambda function: FOLLOWERS.setdefault(page, function)


def write_samples(folder):
    """The files that pages ask their readers to bring."""
    random = np.random.default_rng(7)
    for name, count in (("vectors", 2000), ("queries", 10)):
        np.save(folder / f"{name}.npy", random.normal(size=(count, 16)).astype(np.float32))
    for name, count in (("docs", 500), ("queries", 10)):
        sets = ({"tokens": [f"w{word}" for word in random.choice(60, 12)]} for _ in range(count))
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(point) + "\n" for point in sets))


@pytest.mark.parametrize("page", [page for page in manual.pages() if manual.blocks(page) and page not in TOGETHER])
def test_page(open_page, page, pytestconfig):
    reader = open_page(page)
    write_samples(reader.folder)
    FOLLOWERS.get(page, lambda reader, _: reader.start())(reader, pytestconfig)
    reader.finish()


@pytest.mark.parametrize(("page", "heading"), ELSEWHERE)
def test_another_test_takes_the_section_from_the_manual(page, heading):
    count, test = ELSEWHERE[page, heading]
    assert len(manual.blocks(page, heading)) == count
    assert re.search(rf'{page}"?,? "{heading}"', (ROOT / test).read_text())


@follows("README.md")
def readme(reader, _):
    reader.run()
    reader.start(reader.take("sh").code)


@follows("examples/README.md")
def examples(reader, _):
    local = reader.start()
    commands = reader.run().code.splitlines()
    local.stop()
    reader.start(OTHER)
    for command in commands:
        assert "banana" in reader.shell(f"{command} other:7560")


@follows("docs/learning.md")
def with_penguins(reader, _):
    reader.start()
    reader.shell(PENGUINS)


@follows("docs/backup.md")
def backup(reader, _):
    with_penguins(reader, _)
    reader.start(OTHER)
    reader.run()
    original = reader.shell("knn export penguins")
    assert reader.shell("knn export penguins --server other:7560") == original
    assert reader.shell("knn export penguins-copy") == original


@follows("docs/tutorial.md")
def tutorial(reader, config):
    reader.start()
    while reader.left[0].heading != "A larger table":
        reader.run()
    for picture in ("scores.svg", "boundary.svg", "confusion.svg"):
        drawn = reader.folder / picture
        assert drawn.read_bytes() == (ROOT / "docs/pictures" / picture).read_bytes(), f"it is now {drawn}"
    if not config.option.data:
        assert len(reader.left) == 1
        pytest.skip("all but the tutorial's last block passed, and that needs --data")
    (reader.folder / "diamonds").symlink_to(config.option.data.resolve() / "diamonds")


@follows("docs/operations.md")
def operations(reader, _):
    certify(reader.folder, "server", "-addext", "subjectAltName=IP:127.0.0.1")
    reader.start(reader.take("sh").code)
    keys = dict(line.split() for line in (reader.folder / "keys").read_text().splitlines())
    reader.environment["KNN_TLS_CA"] = "server.pem"
    reader.shell(f"KNN_API_KEY={keys['read-write']} {PENGUINS}")
    assert "read-only" in reader.shell(f"! KNN_API_KEY={keys['read-only']} knn drop penguins")


@follows("docs/storage.md")
def storage(reader, _):
    server = reader.start()
    reader.shell(f"{PENGUINS}; knn import wine data/wine/train.csv; knn alias birds penguins")
    log = max(reader.folder.glob("knn-data/penguins@*/*.log"))
    sound = log.read_bytes()
    reader.shell("for label in a b c; do knn update penguins 000000000000 --label $label; done")
    server.stop()
    log.write_bytes(sound)


@follows("docs/cluster.md")
def cluster(reader, _):
    key, settings, node = secrets.token_hex(16), reader.take("conf").code, reader.take("sh").code
    (reader.folder / "cluster.key").write_text(key)
    reader.environment |= {"KNN_API_KEY": secrets.token_hex(16), "KNND_METRICS_LISTEN": "127.0.0.1:0"}
    reader.shell("echo read-write $KNN_API_KEY >keys")
    for name in ("n1", "n2", "n3"):
        (reader.folder / f"{name}.conf").write_text(settings.replace("THE KEY", key).replace("/data", name))
        place = f"--name {name} --addr {name} --cluster_name knn --cluster nats://{name}:6222"
        routes = "nats://n1:6222,nats://n2:6222,nats://n3:6222"
        reader.start(f"nats-server --config {name}.conf {place} --routes {routes}", ready="Server is ready")

    def start(name):
        return reader.start(f"KNND_DATA_DIR={name} " + re.sub(r"\ba\b", name, node))

    def wait_until(**states):
        for _ in range(300):
            said = reader.shell("knn cluster --server a:7560 || true")
            if all(re.search(rf"^{name} +{state} ", said, re.M) for name, state in states.items()):
                return
            time.sleep(0.2)
        pytest.fail(said)

    *_, doomed = map(start, "abc")
    wait_until(a="ready", b="ready", c="ready")
    exports = reader.run().code.splitlines()[0]
    doomed.stop()
    start("d")
    wait_until(c="down", d="ready")
    reader.run(before=exports)
    assert "exported 2000 points" in reader.shell(f"{exports}; knn export images --server d:7560")


def test_the_cpp_client_builds_and_runs_from_an_installation(open_page):
    installer, reader = map(open_page, TOGETHER)
    installer.run(before='export DESTDIR=$PWD; sudo() { "$@"; }')
    project = "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\nadd_executable(app app.cc)\n"
    (reader.folder / "CMakeLists.txt").write_text(project + installer.take("cmake").code)
    # FetchContent compiles the whole client, so that is left to ./run test-package, whose project has the same lines.
    consumer = (ROOT / "tests/package/consumer/CMakeLists.txt").read_text()
    for line in installer.take("cmake").code.splitlines():
        assert line.replace("file:///path/to/knn", "${KNN_URL}").replace("(app ", "(nearest ") in consumer
    installer.finish()

    whole, *fragments = parts = reader.take_all("cpp")
    bodies = [whole.code.removesuffix("}\n"), *(block.code for block in fragments)]
    source = "".join(f'{body}std::cout << "{BREAK}" << std::endl;\n' for body in bodies) + "}\n"
    (reader.folder / "app.cc").write_text(source)
    reader.shell(f"cmake -B app -G Ninja -DCMAKE_PREFIX_PATH={installer.folder}/usr/local && ninja -C app")
    reader.start(installer.folder / "usr/local/bin/knnd")
    reader.shell(PENGUINS)
    reader.run_program("app/app", parts)
    reader.finish()
