"""T9: what gRPC adds to small queries."""

from collections.abc import Iterable
from pathlib import Path

import race
from clients import Cpp
from command_line import serve
from contenders import Knn
from datasets import Dataset
from dials import K
from report import Scorecard, print_row
from services import EMPTY, STREAM, UNARY, Service, fill, take_turns

CLIENTS = (1, 8)
ROUND_SECONDS = 0.3


def run(sets: Iterable[Dataset], build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether every answer was right."""
    print(f"\nT9: calls or queries a second, k = {K}, with the clients on the same {threads} core(s)\n")
    print_row(["Data", "Calls", "Through gRPC", "Beside", "Its rate", "Share"], is_header=True)
    card = Scorecard()

    def add(data: Dataset, calls: str, rate: float, beside: str, other: float, target: float | None) -> None:
        print_row([data, calls, f"{rate:,.0f}", beside, f"{other:,.0f}", f"{rate / other:.2f}"])
        if target:
            card.verdicts.append((f"{data.name}, {calls}, beside {beside}", rate / other, target))

    with serve(build, threads, scratch) as server:
        for data in sets:
            fill(server, data, "kd-tree")
            crowds = [Service(server, data, scratch, way) for way in (UNARY, STREAM, EMPTY)]
            for clients in CLIENTS:
                for crowd in crowds:
                    crowd.gather(clients)
                unary, stream, empty = take_turns(crowds, ROUND_SECONDS)
                add(data, f"unary, {clients} client(s)", unary.rate, "an empty call", empty.rate, 0.8)
                add(data, f"streams, {clients} client(s)", stream.rate, "an empty call", empty.rate, None)
            batches, engine = Cpp(server, data, threads, scratch), Knn(build, data, threads, scratch, "kd-tree")
            engine.build(engine.settings[0])
            rates = race.take_turns([(one, race.quick_rate(one, data, K)) for one in (batches, engine)], data, K, 21)
            add(data, f"a batch of {len(data.queries):,}", rates[0], "the engine", rates[1], 0.6)
            truth = race.true_rows(data, K)
            card.all_right &= all(race.check(data, one.rows(), truth)[1] for one in (*crowds[:EMPTY], batches))
    return card.finish()
