"""Several addresses and the write token, against stand-ins for the nodes of a cluster."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import grpc
import numpy as np
import pytest

import knn


class Node(grpc.GenericRpcHandler):
    """Passes calls to the real server, and adds `token` to its replies. `seen` has each call's method and token.

    It says `refusal` to the next `refusals` calls, and after those never answers if it `hangs`.
    """

    def __init__(self, upstream):
        self.upstream, self.seen, self.token, self.refusals, self.hangs = upstream, [], None, 0, False
        self.refusal = grpc.StatusCode.UNAVAILABLE

    def service(self, details):
        def relay(requests, context):
            self.seen.append((details.method.rpartition("/")[2], dict(details.invocation_metadata).get("knn-token")))
            if self.token:
                context.set_trailing_metadata([("knn-token", self.token)])
            if self.refusals:
                self.refusals -= 1
                context.abort(self.refusal, "no quorum")
            if self.hangs:
                context.add_callback((ended := threading.Event()).set)
                ended.wait(30)
            yield from self.upstream.stream_stream(details.method)(requests)

        return grpc.stream_stream_rpc_method_handler(relay)


@contextmanager
def node(address):
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as upstream, ThreadPoolExecutor(4) as pool:
        handler = Node(upstream)
        server = grpc.server(pool, [handler])
        handler.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        handler.stop = lambda: server.stop(0).wait()
        server.start()
        yield handler
        handler.stop()


@pytest.fixture
def nodes(address, store):
    store(np.eye(2), labels=["a", "b"])
    with node(address) as first, node(address) as second:
        yield first, second, f"{first.address}, {second.address}"


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request):
    """Gives a client of either kind, and what waits for one of its calls."""
    kind, wait = (knn.Client, lambda result: result) if request.param == "blocking" else (knn.AsyncClient, asyncio.run)
    return lambda address, **options: (kind(address, **options), wait)


def tokens(node):
    return [token for _, token in node.seen]


def test_calls_stay_with_a_node_until_it_fails_and_carry_the_token(nodes, connect):
    first, second, both = nodes
    client, wait = connect(both, retry_for=0)
    for first.token, first.refusals in ("a=5,b=2", 0), ("a=4,b=10", 0), ("a=6", 1), (None, 0):
        wait(client.set_alias("alias", "c"))
    second.stop()
    wait(client.set_alias("alias", "c"))
    assert tokens(first) == [None, "a=5,b=2", "a=5,b=10", "b=10,a=6"]
    assert tokens(second) == ["b=10,a=6", "b=10,a=6"]


def test_what_a_node_said_outranks_a_deadline_or_a_refused_connection(nodes, connect):
    first, second, both = nodes
    first.refusals, first.hangs = 1, True
    hasty, wait = connect(first.address, timeout=0.5)
    for error, message in (knn.UnavailableError, "^no quorum$"), (knn.DeadlineExceededError, "no answer"):
        with pytest.raises(error, match=message):
            wait(hasty.get_collection("c"))
    first.refusals = 1
    client, wait = connect(both, retry_for=0)
    for stopped, message in (second, "^no quorum$"), (first, f"cannot reach knnd at {first.address},{second.address}"):
        stopped.stop()
        with pytest.raises(knn.UnavailableError, match=message):
            wait(client.get_collection("c"))


def test_a_call_that_a_node_cancels_goes_on_and_one_that_close_cancels_does_not(nodes):
    first, second, both = nodes
    first.refusals, first.refusal = 1, grpc.StatusCode.CANCELLED
    client = knn.Client(both)
    assert client.get_collection("c").point_count == 2
    second.hangs = True
    threading.Timer(0.5, client.close).start()
    with pytest.raises(knn.KnnError) as failure:
        client.get_collection("c")
    assert failure.value.code is grpc.StatusCode.CANCELLED and len(first.seen) == 1


def test_several_nodes_are_tried_for_longer_by_default(nodes):
    first, second, both = nodes
    first.refusals = second.refusals = 9
    assert knn.Client(both).get_collection("c").point_count == 2
    first.refusals = 9
    with pytest.raises(knn.UnavailableError):
        knn.Client(first.address).get_collection("c")


def test_a_query_stream_reopens_after_a_write_and_on_another_node(nodes):
    first, second, both = nodes
    client = knn.Client(both)
    answers = client.classify_stream("c", [[1, 0], [0, 1]] * 2, k=1)
    labels = [next(answers).labels[0], next(answers).labels[0]]
    client.add_token("a=1")
    labels.append(next(answers).labels[0])
    first.stop()
    assert [*labels, *(answer.labels[0] for answer in answers)] == ["a", "b", "a", "b"]
    assert first.seen == [("GetCollection", None), ("ClassifyStream", None), ("ClassifyStream", "a=1")]
    assert second.seen == [("ClassifyStream", "a=1")]


def test_a_job_starts_on_a_node_that_answers_and_its_token_is_kept(nodes, connect):
    first, second, both = nodes
    first.refusals = 1
    client, wait = connect(both)
    wait(client.condense("c", "few"))
    assert [method for method, _ in second.seen] == ["ListCollections", "Condense"]
    alone, second.token = connect(second.address)[0], "a=7"
    wait(alone.condense("c", "fewer"))
    assert alone.token == "a=7"


@contextmanager
def wire(address):
    """Gives an address that leads to this one, and an event that makes it drop every byte."""
    cut = threading.Event()

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if not cut.is_set():
                    sink.sendall(data)

    host, port = address.split(":")
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection((host, port)) as far:

        def serve():
            with listener.accept()[0] as near:
                threading.Thread(target=pump, args=(far, near), daemon=True).start()
                pump(near, far)

        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", cut


def test_a_silent_node_is_left(nodes, address):
    _, second, _ = nodes
    with wire(address) as (silent, cut), knn.Client(f"{silent},{second.address}", timeout=15) as client:
        client.get_collection("c")
        assert not second.seen
        cut.set()
        assert client.get_collection("c").point_count == 2
        assert len(second.seen) == 1


def test_a_single_server_gives_no_token_and_keeps_the_counts(client):
    spec = client.create_collection("c", np.eye(2), shard_count=3, replica_count=2).spec
    client.upsert_points("c", np.eye(2))
    assert (client.token, spec.shard_count, spec.replica_count) == ("", 3, 2)
    with pytest.raises(ValueError, match="shard_count is 0"):
        client.create_collection("d", np.eye(2), shard_count=0)


def test_the_token_keeps_the_most_recently_raised_keys():
    client = knn.Client()
    client.add_token(",".join(f"k{key}=1" for key in range(300)))
    client.add_token(f"k0={2**64 - 1},k1=1,new=1")
    assert client.token.startswith("k2=1,") and client.token.endswith(f",k299=1,k0={2**64 - 1},new=1")


@pytest.mark.parametrize("token", ["a", "a=", "=1", "a=1,", "a=-1", "a=1\n", "a b=1", f"a=1,b={2**64}"])
def test_a_malformed_token_is_refused(token):
    client = knn.Client()
    with pytest.raises(ValueError, match="KEY=NUMBER"):
        client.add_token(token)
    assert client.token == ""
