"""Fashion-MNIST through the server: a known answer."""

from pathlib import Path

import corpora
import numpy as np
from command_line import serve
from report import print_row

# Of 10,000, for scikit-learn's StandardScaler and KNeighborsClassifier(5, weights="distance").
KNOWN_RIGHT = 8535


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
    right = int(
        np.sum(np.genfromtxt(server.output, delimiter=",", names=True)["prediction"] == corpora.fashion_labels("t10k"))
    )
    print_row(["knn import", "knn classify", "Right"], is_header=True)
    print_row([f"{imported:.2f} s", f"{classified:.2f} s", f"{right:,}" + ("" if right == KNOWN_RIGHT else " WRONG")])
    return right == KNOWN_RIGHT
