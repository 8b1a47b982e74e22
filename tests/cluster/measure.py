"""Measures a cluster of three knnd and three NATS servers beside one server, all on this machine's loopback."""

import argparse
import itertools
import os
import signal
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median
from uuid import uuid4

import grpc
import numpy as np
from harness import serve
from rig import Cluster, wait_for

import knn
from knn import v1

POINTS, DIMENSIONS, K, BATCH = 100_000, 16, 10, 1000
ROUNDS = 5
RANDOM = np.random.default_rng(1)


def vectors(count):
    return RANDOM.normal(size=(count, DIMENSIONS)).astype(np.float32)


def load(client, name, count, **settings):
    client.create_collection(name, knn.schema.vectors(DIMENSIONS), **settings)
    client.upsert_points(name, vectors(count))
    client.wait_collection(name)


def packed(count):
    return {"vectors": {"dimensions": DIMENSIONS, "values": vectors(count).ravel().tolist()}}


def search(name, count):
    query = {"vector": {"values": vectors(1)[0].tolist()}} if count == 1 else packed(count)
    return "QueryService/Search", v1.SearchRequest(collection=name, query=query, k=K)


def upsert(name, count):
    request = v1.UpsertPointsRequest(collection=name, features=packed(count), request_id=uuid4().hex)
    return "PointService/UpsertPoints", request


def seconds_of(channel, token, method, request):
    """From the bytes of a request to those of its reply, so that Python's own work is mostly left out."""
    call, data = channel.unary_unary(f"/knn.v1.{method}"), request.SerializeToString()
    start = time.perf_counter()
    call(data, metadata=[("knn-token", token)] if token else ())
    return time.perf_counter() - start


def costs(stack):
    threads = len(os.sched_getaffinity(0))
    single = stack.enter_context(serve(stack.enter_context(tempfile.TemporaryDirectory()), "--threads", str(threads)))
    cluster = stack.enter_context(
        Cluster(stack.enter_context(tempfile.TemporaryDirectory()), flags={"--threads": threads})
    )
    layouts = {
        "one server": (single, 1),
        "1 shard on 3 nodes": (cluster.nodes[0].address, 1),
        "3 shards, each on 2": (cluster.nodes[0].address, 3),
    }
    ways = []
    for address, shards in layouts.values():
        client = stack.enter_context(knn.Client(address))
        load(client, f"large-{shards}", POINTS, shard_count=shards)
        load(client, f"small-{shards}", 300, shard_count=shards)
        load(client, f"written-{shards}", 1, shard_count=shards)
        ways.append((stack.enter_context(grpc.insecure_channel(address)), client.token, shards))
    cluster.wait_ready()

    print(f"Median (and p99) in ms, {DIMENSIONS} dimensions, k = {K}, {threads} threads a node\n")
    print("| Call |", " | ".join(layouts), "|\n|---|---|---|---|")
    for title, make, collection, rows, calls in [
        ("1 query, 300 points", search, "small", 1, 400),
        (f"1 query, {POINTS:,} points", search, "large", 1, 400),
        (f"{BATCH:,} queries, {POINTS:,} points", search, "large", BATCH, 4),
        ("write 1 point", upsert, "written", 1, 60),
        (f"write {BATCH:,} points", upsert, "written", BATCH, 6),
    ]:
        times = [[] for _ in ways]
        # The layouts take turns, so that a change in the machine's speed falls on all.
        for _, (taken, (channel, token, shards)) in itertools.product(range(ROUNDS), zip(times, ways, strict=True)):
            taken += [1000 * seconds_of(channel, token, *make(f"{collection}-{shards}", rows)) for _ in range(calls)]
        cells = (f"{median(t):.3g}" + (f" ({np.percentile(t, 99):.3g})" if len(t) >= 300 else "") for t in times)
        print(f"| {title} |", " | ".join(cells), "|", flush=True)


def longest_calls(client, harm):
    """The seconds of the slowest query and the slowest write, in loops that run through a fault. None may fail."""
    harmed = threading.Event()

    def loop(call):
        longest, since = 0, 0
        while since < 20:
            start = time.perf_counter()
            call("c", vectors(1))
            longest, since = max(longest, time.perf_counter() - start), since + harmed.is_set()
            time.sleep(0.01)
        return longest

    with ThreadPoolExecutor() as pool:
        loops = [pool.submit(loop, call) for call in (client.search, client.upsert_points)]
        try:
            time.sleep(0.5)
            harm()
        finally:
            harmed.set()
        return [one.result() for one in loops]


def failover(stack):
    cluster = stack.enter_context(Cluster(stack.enter_context(tempfile.TemporaryDirectory())))
    load(cluster.client(), "c", 3000, shard_count=3)
    first = cluster.nodes[0]
    faults = {
        "the client's knnd is killed": first.kill,
        "the client's knnd goes silent": lambda: first.process.send_signal(signal.SIGSTOP),
        "a log's NATS leader is killed": lambda: cluster.leader(min(cluster.shard_logs())).kill(),
    }
    print(f"The slowest call in seconds, on 3 shards: the median (and range) of {ROUNDS} faults\n")
    print("| Fault | Query | Write |\n|---|---|---|")
    for title, harm in faults.items():
        rounds = []
        for _ in range(ROUNDS):
            rounds.append(longest_calls(cluster.client(), harm))
            for server in cluster.brokers + cluster.nodes:
                if server.process is None:
                    server.start()
                server.process.send_signal(signal.SIGCONT)
            cluster.wait_ready()
            wait_for("NATS to be whole", lambda: all(broker.is_current() for broker in cluster.brokers))
        cells = (f"{median(t):.2f} ({min(t):.2f} to {max(t):.2f})" for t in zip(*rounds, strict=True))
        print(f"| {title} |", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["costs", "failover"])
    with ExitStack() as stack:
        {"costs": costs, "failover": failover}[parser.parse_args().table](stack)


if __name__ == "__main__":
    main()
