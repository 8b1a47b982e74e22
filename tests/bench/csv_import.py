"""How fast `knn import` reads CSV beside pandas.read_csv, and whether its memory grows with the file."""

import csv
import gzip
import json
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd
from command_line import Server, serve
from report import Scorecard, print_row

ROUNDS = 5
CHECKED_ROWS = 100


def measurements(rows: int) -> pd.DataFrame:
    """Twenty columns of four decimals."""
    return pd.DataFrame(np.random.default_rng(1).normal(0, 30, (rows, 20)).round(4)).add_prefix("m")


def doubles(rows: int) -> pd.DataFrame:
    """Thirty-two columns of up to seventeen digits."""
    return pd.DataFrame(np.random.default_rng(2).normal(size=(rows, 32))).add_prefix("d")


def orders(rows: int) -> pd.DataFrame:
    """Ids in no order, integers, prices with gaps, categories of which some need quotes, and a label."""
    random = np.random.default_rng(3)
    return pd.DataFrame(
        {
            "id": np.char.add("order-", random.permutation(rows).astype(str)),
            "items": random.integers(1, 40, rows),
            "price": np.where(random.random(rows) < 0.05, np.nan, random.lognormal(3, 1, rows).round(2)),
            "mass": random.gamma(2, 3, rows).round(3),
            "days": random.integers(0, 3000, rows),
            "city": random.choice(["Lyon", "São Paulo", "Portland, Maine", "Osaka", "Accra", "Perth"], rows),
            "channel": random.choice(["web", "shop", "phone"], rows),
            "outcome": random.choice(["kept", "returned"], rows),
        }
    )


def write_tables(data: Path | None, scratch: Path) -> dict[str, list[str]]:
    """Returns each file's name with its flags. A real set is repeated to about 40 MB."""
    measurements(300_000).to_csv(scratch / "measurements.csv", index=False)
    doubles(80_000).to_csv(scratch / "doubles.csv", index=False)
    orders(800_000).to_csv(scratch / "orders.csv", index=False)
    tables = {"measurements": [], "doubles": [], "orders": ["--label", "outcome"]}
    for name, flags, quoting in [
        ("satellite", ["--label", "soil"], csv.QUOTE_MINIMAL),
        ("cities", ["--label", "country"], csv.QUOTE_MINIMAL),
        ("diamonds", ["--target", "price"], csv.QUOTE_NONNUMERIC),
    ]:
        if data and (source := data / name / "train.csv").exists():
            frames = [pd.read_csv(source, keep_default_na=False)] * (40_000_000 // source.stat().st_size)
            pd.concat(frames).to_csv(scratch / f"{name}.csv", index=False, quoting=quoting)
            tables[name] = flags
    return tables


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def stores_what_pandas_reads(server: Server, file: Path) -> bool:
    """Compares the number of rows, and the features of some."""
    frame = pd.read_csv(file, float_precision="round_trip", keep_default_na=False, na_values=[""])
    server.knn("describe", "bench", "--json")
    count = json.loads(server.output.read_text())["point_count"]
    rows = frame.sample(CHECKED_ROWS, random_state=0)
    server.knn("get", "bench", *(rows["id"] if "id" in rows else (f"{row:012}" for row in rows.index)))
    stored = [json.loads(line)["row"] for line in server.output.read_text().splitlines()]
    wanted = rows[list(stored[0])].astype(object)
    return count == len(frame) and stored == wanted.where(wanted.notna(), None).to_dict("records")


def peak_megabytes(server: Server, file: Path, piped: bool) -> float:
    """By GNU time, since the peak of a child of this process would start at this one's size."""
    knn = [server.build / "bin/knn", "import", "bench", "-" if piped else file, "--server", server.address]
    with file.open("rb") as source:
        said = subprocess.run(["time", "--format=%M", *knn], stdin=source, capture_output=True, check=True).stderr
    server.knn("drop", "bench")
    return int(said.split()[-1]) / 1000


def memory(build: Path, threads: int, scratch: Path) -> bool:
    print("\nThe peak memory of `knn import`, in MB\n")
    print_row(["Rows", "File", "From the file", "From standard input", "From gzip"], is_header=True)
    plain, packed = scratch / "orders.csv", scratch / "orders.csv.gz"
    with serve(build, threads, scratch) as server:
        for rows in 400_000, 3_200_000:
            orders(rows).to_csv(plain, index=False)
            with plain.open("rb") as source, gzip.open(packed, "wb", compresslevel=1) as target:
                shutil.copyfileobj(source, target)
            peaks = [peak_megabytes(server, *way) for way in ((plain, False), (plain, True), (packed, False))]
            print_row([f"{rows:,}", f"{plain.stat().st_size / 1e6:.0f}", *(f"{peak:.0f}" for peak in peaks)])
    return True


def speed(data: Path | None, build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether every table was stored as pandas reads it."""
    print(f"\nReading CSV on {threads} thread(s), beside pandas {pd.__version__}\n")
    print_row(["Table", "MB", "pandas", "knn import --dry-run", "pandas / knn", "The whole import"], is_header=True)
    card = Scorecard()

    def race(server: Server, file: Path, flags: list[str]) -> None:
        words = ["import", "bench", file, *flags]
        rounds = [(seconds(lambda: pd.read_csv(file)), server.knn(*words, "--dry-run")) for _ in range(ROUNDS)]
        peer, own = map(median, zip(*rounds, strict=True))
        whole = server.knn(*words)
        card.all_right &= stores_what_pandas_reads(server, file)
        server.knn("drop", "bench")
        size = f"{file.stat().st_size / 1e6:.0f}"
        print_row([file.stem, size, f"{peer:.3f} s", f"{own:.3f} s", f"{peer / own:.2f}", f"{whole:.2f} s"])
        card.verdicts.append((file.stem, peer / own, 1))

    with serve(build, threads, scratch) as server:
        for name, flags in write_tables(data, scratch).items():
            race(server, scratch / f"{name}.csv", flags)
    return card.finish()
