"""Deadlines, retries, cancellation, keys and TLS."""

import asyncio
import pickle
import socket
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from harness import certify, serve

import knn


class Relay(grpc.GenericRpcHandler):
    """Passes unary calls to the real server, and lets a test interfere with the replies of one method."""

    def __init__(self, upstream):
        self.upstream, self.method, self.interfere = upstream, None, None

    def service(self, details):
        def relay(request, context):
            if details.method.endswith("Stream"):
                return self.interfere(context)
            reply = self.upstream.unary_unary(details.method)(request)
            if details.method.endswith(self.method):
                self.interfere(context)
            return reply

        return grpc.unary_unary_rpc_method_handler(relay)


@pytest.fixture
def relay(address):
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as upstream, ThreadPoolExecutor(4) as pool:
        handler = Relay(upstream)
        server = grpc.server(pool, [handler])
        handler.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        yield handler
        server.stop(0).wait()


@pytest.fixture
def stalled(relay, store):
    """A server whose searches never end. `began` and `ended` say what it saw of one."""
    store(np.eye(2))
    relay.began, relay.ended = threading.Event(), threading.Event()

    def stall(context):
        context.add_callback(relay.ended.set)
        relay.began.set()
        relay.ended.wait(30)
        return b""

    relay.method, relay.interfere = "Search", stall
    return relay


@pytest.mark.parametrize("count", [3, 100_001])
def test_a_write_whose_reply_is_lost_is_stored_once(client, relay, count):
    replies = []

    def lose_every_other(context):
        replies.append(context)
        if len(replies) % 2:
            context.abort(grpc.StatusCode.UNAVAILABLE, "lost")

    relay.method, relay.interfere = "UpsertPoints", lose_every_other
    client.create_collection("c", knn.schema.vectors(1))
    written = knn.Client(relay.address).upsert_points("c", np.zeros((count, 1)))
    assert len(replies) >= 2
    assert written.inserted_count == client.get_collection("c").point_count == count


def test_a_call_and_a_stream_end_at_the_deadline(stalled):
    hasty = knn.Client(stalled.address).with_timeout(0.5)
    for ask in lambda: hasty.search("c", [0, 0]), lambda: list(hasty.search_stream("c", [[0, 0]])):
        stalled.ended.clear()
        with pytest.raises(knn.DeadlineExceededError, match=rf"no answer from {stalled.address} within 0\.5 s"):
            ask()
        assert stalled.ended.wait(5)


@pytest.mark.parametrize("streams", [False, True])
def test_cancelling_a_task_cancels_its_call(stalled, streams):
    async def cancel():
        async with knn.AsyncClient(stalled.address) as client:
            call = anext(client.search_stream("c", [[0, 0]])) if streams else client.search("c", [0, 0])
            task = asyncio.ensure_future(call)
            assert await asyncio.to_thread(stalled.began.wait, 5)
            task.cancel()
            return await asyncio.to_thread(stalled.ended.wait, 5)

    assert asyncio.run(cancel())


def test_retries_never_outlast_the_timeout():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address, start = f"127.0.0.1:{closed.getsockname()[1]}", time.monotonic()
        with pytest.raises(knn.UnavailableError, match=f"cannot reach knnd at {address}: .*refused"):
            knn.Client(address, timeout=1, retry_for=60).list_collections()
    assert 0.7 < time.monotonic() - start < 2


def test_a_call_rides_out_a_restart(tmp_path):
    with serve(tmp_path) as address:
        client = knn.Client(address, retry_for=30)
        client.create_collection("c", np.eye(2))
    with ThreadPoolExecutor() as pool:
        written = pool.submit(client.upsert_points, "c", np.eye(2))
        time.sleep(0.3)
        with serve(tmp_path, listen=address):
            assert written.result().inserted_count == 2


def test_an_error_has_the_servers_code_and_message_even_after_a_pickle(client):
    with pytest.raises(knn.InvalidArgumentError) as caught:
        client.create_collection("c", np.eye(2), metric="dot", index="kd-tree")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.code) == (knn.InvalidArgumentError, grpc.StatusCode.INVALID_ARGUMENT)
    assert "dot" in str(error) and "flat" in str(error)


def test_keys_and_certificates(tmp_path, monkeypatch):
    ca, ca_key = certify(tmp_path, "authority")
    certificate, key = certify(tmp_path, "both", "-CA", ca, "-CAkey", ca_key, "-addext", "subjectAltName=IP:127.0.0.1")
    writer, reader, tls = "w" * 20, "r" * 20, knn.Tls(ca, certificate, key)
    (tmp_path / "keys").write_text(f"read-write {writer}\nread-only {reader}\n")
    flags = ["--api-keys", tmp_path / "keys", "--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", ca]
    with serve(tmp_path, *flags) as address:
        knn.Client(address, api_key=writer, tls=tls).create_collection("c", np.eye(2))
        for error, message, options in [
            (knn.PermissionDeniedError, "read", {"api_key": reader, "tls": tls}),
            (knn.UnauthenticatedError, "key", {"tls": tls}),
            (knn.UnavailableError, "whether it needs TLS", {"api_key": writer}),
            (knn.UnavailableError, "certificates", {"api_key": writer, "tls": True}),
            (knn.UnavailableError, None, {"api_key": writer, "tls": knn.Tls(ca)}),
        ]:
            with pytest.raises(error, match=message):
                knn.Client(address, retry_for=0, **options).delete_collection("c")
        for name, value in {"API_KEY": reader, "TLS_CA": ca, "TLS_CERT": certificate, "TLS_KEY": key}.items():
            monkeypatch.setenv(f"KNN_{name}", str(value))
        assert len(list(knn.Client(address).search_stream("c", [[0, 0]]))) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"api_key": "a key\n"}, "visible ASCII"),
        ({"timeout": 0}, "timeout is 0"),
        ({"tls": knn.Tls(ca=__file__)}, "not a PEM file"),
        ({"tls": knn.Tls(key=__file__)}, "both"),
        ({"address": "http://127.0.0.1"}, "HOST:PORT"),
        ({"address": "127.0.0.1:1,"}, "commas between"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        knn.Client(**options)


@pytest.mark.parametrize("name", ["SERVER", "API_KEY", "API_KEY_FILE", "TLS", "TLS_CA", "TLS_CERT", "TLS_KEY"])
def test_an_empty_variable_is_refused(name, monkeypatch):
    monkeypatch.setenv(f"KNN_{name}", "")
    with pytest.raises(ValueError, match=f"KNN_{name} is empty"):
        knn.Client()


def test_the_key_in_a_variable_wins_over_the_file_in_one(tmp_path, monkeypatch):
    (tmp_path / "keys").write_text("read-write 0123456789abcdef")
    (tmp_path / "key").write_text("0123456789abcdef\n")
    monkeypatch.setenv("KNN_API_KEY_FILE", str(tmp_path / "key"))
    with serve(tmp_path, "--api-keys", tmp_path / "keys") as address:
        assert not knn.Client(address).list_collections()
        monkeypatch.setenv("KNN_API_KEY", "wrong")
        with pytest.raises(knn.UnauthenticatedError):
            knn.Client(address).list_collections()


@pytest.mark.parametrize("name", ["KNN_API_KEY_FILE", "KNN_TLS_CA"])
def test_a_secret_given_for_a_path_is_not_shown(name, monkeypatch):
    monkeypatch.setenv(name, "0123456789abcdef")
    with pytest.raises(FileNotFoundError, match="takes the path of a file") as raised:
        knn.Client()
    assert "0123456789abcdef" not in "".join(traceback.format_exception(raised.value))
