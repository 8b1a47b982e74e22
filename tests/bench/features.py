"""Every feature through every interface that has it, at two sizes."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import learning_jobs
import point_jobs
from command_line import serve
from feature_sets import KINDS, NUMBERS, QUERIES, Kind, Sample
from interfaces import Interfaces, Job
from memory import status
from point_jobs import SINGLES
from report import print_row

import knn

# The large input has this many times the points of the small one.
FACTOR = 20
COLUMNS = ["gRPC", "C++", "Python", "knn", "Peer"]
# A cell is the median of this many tries, or of as many as begin within the time, checks included.
TRIES, TRYING_SECONDS = 5, 0.1
GROWTH_ALLOWED, SLOWER_ALLOWED, NOTICED_SECONDS = 2, 3, 0.05

LEGEND = f"""\
Milliseconds, small / large. A batch has {QUERIES:,} queries; unary and stream are {SINGLES} calls of one row each.
Memory is the resident peak. A cell is flagged if it is {1000 * NOTICED_SECONDS:.0f} ms or more beyond:
  G  {GROWTH_ALLOWED} times its small time, grown as the points do (for tune, as their power 1.5; for fixed jobs, not)
  I  {SLOWER_ALLOWED} times the best interface's time
  P  the peer's time"""


@dataclass(frozen=True)
class Group:
    """Jobs that share a server, with one collection."""

    kind: Kind
    large: int
    jobs: Callable[[knn.Client, Sample], Iterator[Job]]


GROUPS = {name: Group(kind, 100_000, point_jobs.every_kind) for name, kind in KINDS.items()} | {
    "calls": Group(KINDS["vectors"], 100_000, point_jobs.other_calls),
    "indexes": Group(KINDS["vectors"], 40_000, point_jobs.indexes),
    "tools": Group(NUMBERS, 40_000, learning_jobs.tools),
}


@dataclass(frozen=True)
class Measured:
    """One job at one size."""

    seconds: dict[str, float]
    growth: float
    server_peak: int
    command_peak: int
    is_right: bool


def measure(job: Job, interfaces: Interfaces) -> Measured:
    job.prepare()
    answers = [job.expected()] if job.expected else []  # Those that differ.

    def through(interface: Callable[[Job], tuple[float, object]]) -> float:
        seconds, answer = interface(job)
        if answer not in answers:
            answers.append(answer)
        job.undo()
        return seconds

    def of_peer(peer: Callable[[], object]) -> float:
        start = perf_counter()
        peer()
        return perf_counter() - start

    cells: dict[str, Callable[[], float]] = {"Python": partial(through, interfaces.python)}
    if job.is_replayed:
        cells |= {"gRPC": partial(through, interfaces.grpc), "C++": partial(through, interfaces.cpp)}
    if job.commands():
        cells["knn"] = partial(through, interfaces.knn)
    if job.peer:
        cells["Peer"] = partial(of_peer, job.peer)
    process, interfaces.command_peak, seconds = Path(f"/proc/{interfaces.server.pid}"), 0, {}
    (process / "clear_refs").write_text("5")  # Starts the peak afresh.
    for column, cell in cells.items():
        deadline = perf_counter() + TRYING_SECONDS
        seconds[column] = median(cell() for tried in range(TRIES) if tried == 0 or perf_counter() < deadline)
    server_peak = status(int(process.name), "VmHWM")
    return Measured(seconds, job.growth, server_peak, interfaces.command_peak, len(answers) == 1)


def measure_group(
    group: Group, size: int, is_wanted: Callable[[str], bool], build: Path, threads: int, scratch: Path
) -> Iterator[tuple[str, Measured]]:
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        serve(build, threads, scratch) as server,
        knn.Client(server.address, tls=False) as client,
    ):
        data, interfaces = Sample(group.kind, size, Path(folder)), Interfaces(server, client)
        jobs = [job for job in group.jobs(client, data) if is_wanted(job.name)]
        if jobs:
            client.create_collection("c", data.spec, metric=data.kind.metric)
            client.upsert_points("c", **data.points())
            client.wait_collection("c")
        for job in jobs:
            yield job.name, measure(job, interfaces)


def flags(column: str, small: Measured, large: Measured) -> str:
    if column == "Peer":
        return ""

    def is_beyond(one: Measured, allowed: float) -> bool:
        return one.seconds[column] >= allowed + NOTICED_SECONDS

    def best(one: Measured) -> float:
        return min(seconds for other, seconds in one.seconds.items() if other != "Peer")

    verdicts = {
        "G": is_beyond(large, GROWTH_ALLOWED * small.seconds[column] * FACTOR**large.growth),
        "I": any(is_beyond(one, SLOWER_ALLOWED * best(one)) for one in (small, large)),
        "P": any(is_beyond(one, one.seconds["Peer"]) for one in (small, large) if "Peer" in one.seconds),
    }
    return "".join(letter for letter, holds in verdicts.items() if holds)


def pair(values: Iterable[float]) -> str:
    return " / ".join(f"{value:,.0f}" if value >= 10 else f"{value:.1f}" for value in values)


def run(pattern: str, build: Path, threads: int, scratch: Path) -> bool:
    """Prints the rows whose "group: job" matches, and returns whether there were any and every answer was right."""
    print(f"\nEvery feature through every interface, on {threads} thread(s)\n\n{LEGEND}\n")
    print_row(["Feature", "Points", *COLUMNS, "Server MB", "knn MB"], is_header=True)
    verdicts, marks = [], []
    for name, group in GROUPS.items():

        def is_wanted(job: str, name: str = name) -> bool:
            return re.search(pattern, f"{name}: {job}") is not None

        smalls = dict(measure_group(group, group.large // FACTOR, is_wanted, build, threads, scratch))
        for job, large in measure_group(group, group.large, is_wanted, build, threads, scratch) if smalls else []:
            both, cells = (smalls[job], large), dict.fromkeys(COLUMNS, "")
            for column in smalls[job].seconds:
                marks.append(flags(column, *both))
                times = pair(1000 * one.seconds[column] for one in both if column in one.seconds)
                cells[column] = f"{times} **{marks[-1]}**" if marks[-1] else times
            verdicts.append(all(one.is_right for one in both))
            print_row(
                [
                    f"{name}: {job}" + ("" if verdicts[-1] else " WRONG"),
                    f"{group.large / FACTOR / 1000:g}k / {group.large / 1000:g}k",
                    *cells.values(),
                    pair(one.server_peak / 1e6 for one in both),
                    pair(one.command_peak / 1e6 for one in both) if large.command_peak else "",
                ]
            )
    counts = ", ".join(f"{sum(letter in mark for mark in marks)} {letter}" for letter in "GIP")
    print(f"\n{len(verdicts)} rows, {verdicts.count(False)} of them wrong. Cells flagged: {counts}.")
    return bool(verdicts) and all(verdicts)
