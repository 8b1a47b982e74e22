"""T8: the whole service beside other servers, at one measured recall, from one client and from eight."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import corpora
from command_line import serve
from dials import Entry, K, Marker, just_reaching
from report import Scorecard, print_row
from service_peers import Chroma, Peer, Pgvector
from services import STREAM, UNARY, Service, fill, take_turns

RECALLS = (0.95, 0.99)
CLIENTS = (1, 8)
DEGREES = (12, 16, 32)
ROUND_SECONDS = 0.7


def reaching(contender: Service | Peer, marker: Marker, recall: float) -> Entry:
    contender.gather(1)
    entry = just_reaching(contender, marker, recall)
    assert entry, f"{contender.name} cannot reach {recall}"
    return entry


def verdicts(where: str, recall: float, rates: list[float], p99s: list[float]) -> Iterator[tuple[str, float, float]]:
    """knn's unary calls and streams come first. The best rate and the best p99 may be different peers'."""
    for way, name in (UNARY, "unary"), (STREAM, "streams"):
        is_at_the_floor = way == UNARY and recall == RECALLS[0]
        yield f"{where}, {name}, the rate", rates[way] / max(rates[2:]), 1.5 if is_at_the_floor else 2
        if not is_at_the_floor:
            yield f"{where}, {name}, the peer's p99 over knn's", min(p99s[2:]) / p99s[way], 2


def run(build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether every answer was right."""
    data, card = corpora.fashion(), Scorecard()
    marker = Marker(data)
    print(f"\nT8: {data}, k = {K}, with the clients on the same {threads} core(s)\n")
    print_row(["To reach", "Clients", "Server", "Settings", "Recall", "Queries a second", "p99"], is_header=True)
    with ExitStack() as stack:
        server = stack.enter_context(serve(build, threads, scratch))
        fill(server, data, "graph")
        ours = [Service(server, data, scratch, way) for way in (UNARY, STREAM)]
        peers = [
            [kind(build / "tools", data, scratch, degree, stack) for degree in DEGREES] for kind in (Pgvector, Chroma)
        ]
        for recall in RECALLS:
            entries = [reaching(one, marker, recall) for one in ours]
            entries += [
                max((reaching(one, marker, recall) for one in kind), key=lambda one: one.rate) for kind in peers
            ]
            card.all_right &= all(map(marker.is_right, ours))
            for clients in CLIENTS:
                for entry in entries:
                    entry.contender.gather(clients)
                paces = take_turns([entry.contender for entry in entries], ROUND_SECONDS)
                for entry, pace in zip(entries, paces, strict=True):
                    one = entry.contender
                    print_row(
                        [recall, clients, one.name, one.describe(entry.notch), f"{entry.recall:.3f}", *pace.cells()]
                    )
                rates, p99s = [pace.rate for pace in paces], [pace.p99 for pace in paces]
                card.verdicts += verdicts(f"at {recall}, {clients} client(s)", recall, rates, p99s)
    return card.finish()
