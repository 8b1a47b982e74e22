"""The servers that T8 races, each started on this machine for the run. Their dial is the width of a search."""

import base64
import json
import os
import shutil
import socket
import struct
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from contenders import compile_peer
from datasets import Dataset
from graph_peers import BUILD_WIDTH, WIDTHS
from services import COLLECTION, Crowd


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(command: list[Any], port: int, **how: Any) -> Iterator[None]:
    """From when the server listens."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            if server.poll() is not None:
                raise RuntimeError(f"{command[0]} did not start")
            yield
        finally:
            server.send_signal(2)  # PostgreSQL would answer SIGTERM by waiting for its clients.


class Peer(Crowd):
    notches = WIDTHS

    def __init__(self, program: Path, data: Dataset, scratch: Path, degree: int) -> None:
        super().__init__(program, data, 1, scratch)
        self.degree, self.clients, self.width, self.port = degree, 1, 0, free_port()
        self.ask("port", self.port, 0)

    def gather(self, clients: int) -> None:
        self.clients = clients
        self.build((clients, self.width))

    def turn(self, notch: int) -> None:
        self.width = notch
        self.gather(self.clients)

    def describe(self, notch: int) -> str:
        return f"M {self.degree}, ef {notch}"


class Pgvector(Peer):
    """Half-precision vectors under HNSW, all in PostgreSQL's own buffers."""

    def __init__(self, tools: Path, data: Dataset, scratch: Path, degree: int, stack: ExitStack) -> None:
        super().__init__(compile_peer("pgvector", scratch, "-lpq"), data, scratch, degree)
        self.programs = tools / "pgvector/bin"
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        # It refuses to run as root.
        how: dict[str, Any] = {"cwd": folder, "user": "nobody" if os.getuid() == 0 else None}
        if how["user"]:
            shutil.chown(folder, how["user"])
        subprocess.check_output([self.programs / "initdb", "-D", "data", "-U", "bench", "-A", "trust"], **how)
        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories=", "jit=off"]
        settings += ["shared_buffers=1GB", "maintenance_work_mem=1GB", "plan_cache_mode=force_generic_plan"]
        command = [self.programs / "postgres", "-D", "data", *(f"--{one}" for one in settings)]
        stack.enter_context(running(command, self.port, **how))
        subprocess.run([self.programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)], check=False)
        self.load(data)
        self.name = "pgvector {} on PostgreSQL {}".format(
            *self.sql("SELECT extversion FROM pg_extension WHERE extname = 'vector'", "SHOW server_version").split()
        )

    def sql(self, *statements: str, given: bytes = b"") -> str:
        where = f"host=127.0.0.1 port={self.port} user=bench dbname=postgres"
        command = [self.programs / "psql", "-XAtq", "-vON_ERROR_STOP=1", where, *(f"-c{one}" for one in statements)]
        return subprocess.check_output(command, input=given).decode()

    def load(self, data: Dataset) -> None:
        count, width = data.points.shape
        head = struct.Struct(">hiiihh")
        rows = (
            head.pack(2, 4, row, 4 + 2 * width, width, 0) + data.points[row].astype(">f2").tobytes()
            for row in range(count)
        )
        self.sql(
            "CREATE EXTENSION vector",
            f"CREATE TABLE {COLLECTION} (id integer, v halfvec({width}) STORAGE PLAIN)",
            f"COPY {COLLECTION} FROM STDIN (FORMAT binary)",
            f"CREATE INDEX ON {COLLECTION} USING hnsw (v halfvec_l2_ops)"
            f" WITH (m = {self.degree}, ef_construction = {BUILD_WIDTH})",
            f"VACUUM (FREEZE, ANALYZE) {COLLECTION}",
            "CHECKPOINT",
            given=b"PGCOPY\n\xff\r\n\0" + bytes(8) + b"".join(rows) + b"\xff\xff",
        )


class Chroma(Peer):
    def __init__(self, tools: Path, data: Dataset, scratch: Path, degree: int, stack: ExitStack) -> None:
        super().__init__(compile_peer("chroma", scratch, "-lcurl"), data, scratch, degree)
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=scratch))
        self.command = [tools / "chroma/bin/chroma", "run", "--path", folder, "--host", "127.0.0.1"]
        self.server = stack.enter_context(ExitStack())
        self.restart()
        settings = {"space": "l2", "max_neighbors": degree, "ef_construction": BUILD_WIDTH}
        self.path = "/" + self.send("POST", "", {"name": COLLECTION, "configuration": {"hnsw": settings}})["id"]
        for rows in np.array_split(np.arange(len(data.points)), len(data.points) // 2000):
            vectors = [base64.b64encode(data.points[row].tobytes()).decode() for row in rows]
            self.send("POST", self.path + "/add", {"ids": [str(row) for row in rows], "embeddings": vectors})
        asked = [tools / "chroma/bin/python", "-c", "import importlib.metadata as m; print(m.version('chromadb'))"]
        self.name = "Chroma " + subprocess.check_output(asked, text=True).strip()

    def restart(self) -> None:
        self.server.close()
        quiet = os.environ | {"ANONYMIZED_TELEMETRY": "False", "RUST_LOG": "off"}
        self.server.enter_context(running([*self.command, "--port", str(self.port)], self.port, env=quiet))

    def send(self, method: str, path: str, body: object) -> Any:
        url = f"http://127.0.0.1:{self.port}/api/v2/tenants/default_tenant/databases/default_database/collections{path}"
        request = urllib.request.Request(
            url, json.dumps(body).encode(), {"Content-Type": "application/json"}, method=method
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def turn(self, notch: int) -> None:
        """An index that is loaded keeps the width that it had."""
        self.send("PUT", self.path, {"new_configuration": {"hnsw": {"ef_search": notch}}})
        self.restart()
        super().turn(notch)
        self.query(1, 1)
