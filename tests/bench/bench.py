"""Measures knn beside its peers. It fails on a wrong answer, and prints a missed target as MISSED."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROWS = ["t1", "t2", "t3", "t4", "t5", "t6", "t7", "t8", "t9", "t10", "t11", "recall", "growth"]
ROWS += ["t12", "leave-one-out", "agreement", "gaussian", "auto", "filters", "cli", "clients", "fashion"]
ROWS += ["csv", "csv-memory", "memory", "features"]
# The CSV sets of T1 and T2, and whether each is z-scored first.
T1_FOLDERS = {"cities": False, "shuttle": True, "letter": False, "satellite": False}


def main() -> int:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--data", type=Path, help="a folder of CSV sets, each a folder with train.csv and test.csv")
    parser.add_argument(
        "--sets",
        nargs="+",
        help="run t1, t2, auto and filters on these folders of --data, or uniform-D, in place of its own",
    )
    parser.add_argument("--only", default="", metavar="PATTERN", help="run just the lines of features that match")
    parser.add_argument("--threads", type=int, default=cores, help="for every contender (default: all cores)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--nanoflann", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    rows = options.rows or ROWS
    if unknown := set(rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    names = options.sets or ["uniform-3", "uniform-8", *(T1_FOLDERS if options.data else [])]
    for name in names:
        if not name.startswith("uniform-") and not (options.data and (options.data / name).is_dir()):
            parser.error(f"there is no set {name} in --data")

    # The peers read these as they load.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(options.threads)
    # The OpenBLAS inside FAISS takes a processor newer than itself for an old one, and is then a third as fast.
    flags = Path("/proc/cpuinfo").read_text().split()
    if "avx2" in flags:
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if "avx512bw" in flags else "Haswell"
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    import agreement
    import choices
    import clients
    import command_line
    import corpora
    import csv_import
    import datasets
    import fashion
    import features
    import graph_checks
    import memory
    import scans
    import t1
    import t2
    import t6
    import t7
    import t8
    import t9
    import t10
    import t11
    import t12
    from scan_peers import FaissFlat
    from tree_peers import CKdTree

    def load(name: str) -> datasets.Dataset:
        if name.startswith("uniform-"):
            return datasets.uniform(int(name.removeprefix("uniform-")))
        return datasets.from_folder(options.data / name, T1_FOLDERS.get(name, False))

    def every_set() -> Iterator[datasets.Dataset]:
        yield from map(load, names)
        if not options.sets:
            yield corpora.fashion()

    def whole_commands() -> bool:
        few, many = datasets.clusters(), corpora.fashion()
        is_right = command_line.run(few, CKdTree(few, options.threads), 4, *place)
        return command_line.run(many, FaissFlat(many, options.threads), 5, *place) and is_right

    def under_writes() -> Iterator[tuple[datasets.Dataset, str, float]]:
        if options.data:
            yield load("cities"), "kd-tree", 2
        yield corpora.fashion(), "graph", 3

    def imports() -> Iterator[tuple[datasets.Dataset, str]]:
        yield datasets.uniform(8), "auto"
        yield from ((corpora.fashion(), index) for index in ("auto", "graph"))

    def residents() -> Iterator[tuple[datasets.Dataset, str]]:
        yield from ((datasets.uniform(3), "auto"), *imports())
        yield from ((corpora.embeddings(), index) for index in ("auto", "graph"))
        yield datasets.uniform(8, 10_000_000), "auto"

    # Every contender, a command and its server included, has the same processors.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    with tempfile.TemporaryDirectory() as scratch:
        place = (options.build, options.threads, Path(scratch))
        runs = {
            "t1": lambda: t1.run(map(load, names), options.nanoflann, *place),
            "t2": lambda: t2.run(map(load, names), *place),
            "t3": lambda: scans.t3(*place),
            "t4": lambda: scans.t4(*place),
            "t5": lambda: scans.t5(*place),
            "t6": lambda: t6.run(*place),
            "t7": lambda: t7.run(options.build / "graph-curves.svg", *place),
            "t8": lambda: t8.run(*place),
            "t9": lambda: t9.run(map(load, ["uniform-3", "uniform-8", *(["cities"] if options.data else [])]), *place),
            "t10": lambda: t10.run(under_writes(), *place),
            "t11": lambda: t11.run(imports(), *place),
            "recall": lambda: graph_checks.recall(*place),
            "growth": lambda: graph_checks.growth(*place),
            "t12": lambda: t12.run(options.data, *place),
            "leave-one-out": lambda: t12.leave_one_out(*place),
            "agreement": lambda: agreement.run(options.data or Path(__file__).parents[2] / "data", *place),
            "gaussian": lambda: scans.gaussian(*place),
            "auto": lambda: choices.auto(every_set(), *place),
            "filters": lambda: choices.filters(every_set(), *place),
            "cli": whole_commands,
            "csv": lambda: csv_import.speed(options.data, *place),
            "csv-memory": lambda: csv_import.memory(*place),
            "clients": lambda: clients.run([datasets.uniform(3), datasets.gaussian(128)], *place),
            "features": lambda: features.run(options.only, *place),
            "memory": lambda: memory.run(residents(), *place),
            "fashion": lambda: fashion.run(*place),
        }
        are_right = [runs[row]() for row in rows]
    return 0 if all(are_right) else 1


if __name__ == "__main__":
    sys.exit(main())
