"""Fashion-MNIST through the server: a known answer, and the memory that it takes."""

import re
import time
from pathlib import Path

import corpora
import numpy as np
from command_line import serve
from report import print_row, print_verdict

# Of 10,000, for scikit-learn's StandardScaler and KNeighborsClassifier(5, weights="distance").
KNOWN_RIGHT = 8535
ID_BYTES = 12


def run(build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether the answer was the known one."""
    print("\nFashion-MNIST through the server: z-scored, euclidean, k = 5, inverse weights\n")
    data = corpora.fashion()
    for name, values in (
        ("points", data.points),
        ("queries", data.queries),
        ("labels", corpora.fashion_labels("train")),
    ):
        np.save(scratch / f"{name}.npy", values)
    with serve(build, threads, scratch) as server:
        imported = server.knn(
            "import", "f", scratch / "points.npy", "--labels", scratch / "labels.npy", "--scale", "z-score"
        )
        classified = server.knn("classify", "f", scratch / "queries.npy", "--k", "5", "--weights", "inverse")
        time.sleep(5)
        resident = 1024 * int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0])
    right = int(
        np.sum(np.genfromtxt(server.output, delimiter=",", names=True)["prediction"] == corpora.fashion_labels("t10k"))
    )
    budget = (60 + 128) * 1e6 + data.points.nbytes + len(data.points) * (ID_BYTES + 32) + 2 * data.points.size
    print_row(["knn import", "knn classify", "Right", "Resident at rest", "Budget"], is_header=True)
    answer = f"{right:,}" + ("" if right == KNOWN_RIGHT else " WRONG")
    print_row(
        [f"{imported:.2f} s", f"{classified:.2f} s", answer, f"{resident / 1e6:.0f} MB", f"{budget / 1e6:.0f} MB"]
    )
    print()
    print_verdict("the budget over the memory", budget / resident, 1)
    return right == KNOWN_RIGHT
