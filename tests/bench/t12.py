"""T12: the whole of `knn tune` against GridSearchCV, and leaving one out against a search of the same rows."""

import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Any

import corpora
import labeled_sets
import numpy as np
from command_line import Server, serve
from labeled_sets import FOLDS, SAME_FOLDS, LabeledSet, result
from report import Scorecard, print_row
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import knn

SETS = {"letter": ("letter", False), "diamonds": ("price", True)}
KS = [1, 3, 5, 7, 9, 11, 13, 15]
WEIGHTS = {"uniform": "uniform", "inverse": "distance"}
METRICS = ["euclidean", "manhattan"]
ROUNDS = 3
LATENCY_QUERIES = 3000
# Both sets have many points at equal distances, among which scikit-learn chooses in no set order.
TIES = 0.01


def pipeline(data: LabeledSet) -> Pipeline:
    scaler = ColumnTransformer([("numbers", StandardScaler(), slice(data.number_count))], remainder="passthrough")
    return Pipeline([("scale", scaler), ("knn", KNeighborsRegressor() if data.regresses else KNeighborsClassifier())])


def search(data: LabeledSet, grid: Any, split: Any, threads: int) -> tuple[float, Any]:
    scoring = "neg_mean_squared_error" if data.regresses else "accuracy"
    start = time.perf_counter()
    found = GridSearchCV(pipeline(data), grid, scoring=scoring, cv=split, n_jobs=threads, refit=False)
    found.fit(data.features, data.answers)
    return time.perf_counter() - start, found.cv_results_


def quickest(data: LabeledSet, metric: str, threads: int) -> dict[str, list[Any]]:
    """The peer's best index on one fold. This also starts its workers, which is then not timed."""
    common = {"knn__metric": [metric], "knn__n_neighbors": [KS[len(KS) // 2]]}
    grid = [
        common | {"knn__algorithm": ["brute"]},
        common | {"knn__algorithm": ["kd_tree"], "knn__leaf_size": [15, 30, 60, 120]},
    ]
    trials = search(data, grid, [next(data.split.split())], threads)[1]
    best = trials["params"][np.argmin(trials["mean_fit_time"] + trials["mean_score_time"])]
    return {name: [value] for name, value in best.items()}


def race(name: str, data: LabeledSet, server: Server, threads: int, card: Scorecard) -> None:
    data.upload(server, name)
    axes = {"knn__n_neighbors": KS, "knn__weights": list(WEIGHTS.values())}
    grid = [quickest(data, metric, threads) | axes for metric in METRICS]
    peer_time, peer = search(data, grid, data.split, threads)
    theirs = {
        (one["knn__n_neighbors"], one["knn__weights"], one["knn__metric"]): np.sqrt(-score) if data.regresses else score
        for one, score in zip(peer["params"], peer["mean_test_score"], strict=True)
    }

    tune = ["tune", name, *SAME_FOLDS, "--scale", "z-score", "--k", ",".join(map(str, KS))]
    tune += ["--weights", ",".join(WEIGHTS), "--metric", ",".join(METRICS)]
    own_time = median(server.knn(*tune) for _ in range(ROUNDS))
    ours = {}
    for one in result(server, *tune)["candidates"]:
        (weights,), (metric,) = one["settings"]["weighting"], one["settings"]["metric"]
        ours[one["settings"]["k"], WEIGHTS[weights], metric] = one["score"]
    gap = max(abs(ours[key] / score - 1) for key, score in theirs.items())
    card.all_right &= gap < TIES
    card.verdicts.append((f"tuning {name}", peer_time / own_time, 20))

    start = time.perf_counter()
    usual = len(result(server, "tune", name)["candidates"])
    print_row(
        [
            f"{name} {len(data.features):,} x {data.features.shape[1]}",
            f"{own_time:.2f} s",
            f"{peer_time:.1f} s ({', '.join(part['knn__algorithm'][0] for part in grid)})",
            f"{peer_time / own_time:.0f}",
            f"{gap:.2%}" + ("" if gap < TIES else " WRONG"),
            f"{usual} settings in {time.perf_counter() - start:.1f} s",
        ]
    )


def latencies(client: knn.Client, name: str) -> str:
    """Of single queries, a millisecond apart."""
    times = []
    for row in range(LATENCY_QUERIES):
        start = time.perf_counter()
        client.search(name, ids=[f"{row:012}"], k=10)
        times.append(1000 * (time.perf_counter() - start))
        time.sleep(0.001)
    return f"a median of {np.median(times):.2f} ms and a p99 of {np.percentile(times, 99):.2f} ms"


def queries_meanwhile(name: str, server: Server) -> None:
    tune = [server.build / "bin/knn", "tune", name, "--folds", "100", "--server", server.address]
    with knn.Client(server.address) as client:
        print(f"\nA query of {name} from Python takes {latencies(client, name)} at rest,")
        with subprocess.Popen(tune) as tuning:
            try:
                print(f"and {latencies(client, name)} while that collection is tuned.")
                assert tuning.poll() is None, "the tuning ended first"
            finally:
                tuning.terminate()


def run(folder: Path | None, build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether the scores agreed."""
    if folder is None:
        print(f"\nT12 was not run: it needs --data, with {' and '.join(SETS)}")
        return True
    print(f"\nT12: {len(KS) * len(WEIGHTS) * len(METRICS)} settings in {FOLDS} folds, on {threads} thread(s)\n")
    print_row(
        ["Data", "knn tune", "GridSearchCV", "peer / knn", "Largest gap in a score", "Default grid"], is_header=True
    )
    card = Scorecard()
    with serve(build, threads, scratch) as server:
        for name, (answer, regresses) in SETS.items():
            race(name, labeled_sets.read([folder / name / "train.csv"], answer, regresses), server, threads, card)
        queries_meanwhile("diamonds", server)
    return card.finish()


def leave_one_out(build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether the accuracy was that of classifying each point by its id."""
    print(f"\nLeaving one out of Fashion-MNIST, k = 5, on {threads} thread(s)\n")
    points, labels = corpora.fashion().points, corpora.fashion_labels("train")
    np.save(scratch / "points.npy", points)
    np.save(scratch / "labels.npy", labels)
    (scratch / "ids.txt").write_text("".join(f"{row:012}\n" for row in range(len(points))))
    with serve(build, threads, scratch) as server:
        server.knn("import", "f", scratch / "points.npy", "--labels", scratch / "labels.npy")
        evaluate, find = ("evaluate", "f", "--leave-one-out"), ("search", "f", "--ids", scratch / "ids.txt")
        times = [(server.knn(*evaluate), server.knn(*find)) for _ in range(ROUNDS)]
        accuracy = result(server, *evaluate)["scores"]["accuracy"]
        server.knn("classify", "f", "--ids", scratch / "ids.txt")
    is_right = accuracy == np.mean(np.genfromtxt(server.output, delimiter=",", names=True)["prediction"] == labels)
    own, other = (median(column) for column in zip(*times, strict=True))
    print_row(["knn evaluate", "knn search of every point", "evaluate / search", "Accuracy"], is_header=True)
    print_row(
        [f"{own:.2f} s", f"{other:.2f} s", f"{own / other:.2f}", f"{accuracy:.4f}" + ("" if is_right else " WRONG")]
    )
    return bool(is_right)
