"""Measures knn beside its peers. It fails on a wrong answer, and prints a missed target as MISSED."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

ROWS = ["t1", "t2", "cli"]
# The CSV sets of T1 and T2, and whether each is z-scored first.
T1_FOLDERS = {"cities": False, "shuttle": True, "letter": False, "satellite": False}


def main() -> int:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--data", type=Path, help="a folder of CSV sets, each a folder with train.csv and test.csv")
    parser.add_argument(
        "--sets", nargs="+", help="run T1 and T2 on these folders of --data, or uniform-D, in place of its own"
    )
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
    import command_line
    import datasets
    import t1
    import t2

    def load(name: str) -> datasets.Dataset:
        if name.startswith("uniform-"):
            return datasets.uniform(int(name.removeprefix("uniform-")))
        return datasets.from_folder(options.data / name, T1_FOLDERS.get(name, False))

    all_right = True
    with tempfile.TemporaryDirectory() as scratch:
        if "t1" in rows:
            all_right &= t1.run(map(load, names), options.build, options.nanoflann, options.threads, Path(scratch))
        if "t2" in rows:
            all_right &= t2.run(map(load, names), options.build, options.threads, Path(scratch))
        if "cli" in rows:
            # The command and the server share the processors that the peer has.
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
            all_right &= command_line.run(datasets.clusters(), options.build, options.threads, Path(scratch))
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
