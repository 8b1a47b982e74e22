"""T7: the graph beside every approximate peer at one measured recall, in process, and the curves as a picture."""

from pathlib import Path

import corpora
from datasets import Dataset
from dials import Entry, K, KnnGraph, Marker, entry_at, just_reaching
from graph_peers import PEERS, Dialled
from matplotlib import rc_context
from matplotlib.figure import Figure
from race import take_turns
from report import Scorecard, print_row

RECALLS = (0.95, 0.99)
# A curve goes this many notches each way from those that just reach the recalls.
CURVE_STEPS = (-12, -6, 6, 12)
# One rough timing picks among a peer's settings, so one is given up on only when it is clearly slower.
DOUBT = 0.8

Curves = dict[str, list[tuple[float, float]]]


def best_peers(marker: Marker, threads: int) -> dict[float, dict[str, Entry]]:
    """For each recall, each peer at the fastest of its settings that reach it."""
    best: dict[float, dict[str, Entry]] = {recall: {} for recall in RECALLS}
    for way in (way for peer in PEERS for way in peer(marker.data, threads)):
        contender = Dialled(marker.data, threads, way)
        for recall, entries in best.items():
            to_beat = entries[way.peer].rate if way.peer in entries else 0
            entry = just_reaching(contender, marker, recall, DOUBT * to_beat)
            if entry and entry.rate > to_beat:
                entries[way.peer] = entry
    return best


def around(entry: Entry, marker: Marker) -> list[tuple[float, float]]:
    notches = entry.contender.notches
    places = {min(max(notches.index(entry.notch) + step, 0), len(notches) - 1) for step in CURVE_STEPS}
    others = [entry_at(entry.contender, marker, notches[place]) for place in places]
    return [(other.recall, other.rate) for other in others]


def draw(sets: dict[str, Curves], threads: int, path: Path) -> None:
    figure = Figure((4.2 * len(sets), 4.6), layout="constrained")
    for plot, (name, curves) in zip(figure.subplots(1, len(sets), sharey=True), sets.items(), strict=True):
        for label, points in curves.items():
            # Only those that no other point beats in both.
            front = [(r, rate) for r, rate in sorted(points) if not any(a >= r and b > rate for a, b in points)]
            shown = [(1 - recall, rate) for recall, rate in front if 0.88 < recall < 0.9985]
            style = {"color": "black", "linewidth": 2.5} if label.startswith("knn") else {}
            plot.loglog(*zip(*shown, strict=True), marker=".", label=label, **style)
        plot.set(title=name, xlabel=f"recall at k = {K}", xlim=(0.125, 0.0015))
        plot.minorticks_off()
        plot.set_xticks([0.1, 0.05, 0.02, 0.01, 0.005, 0.002], ["0.9", "0.95", "0.98", "0.99", "0.995", "0.998"])
        plot.set_yticks(rates := [5000, 10_000, 20_000, 50_000, 100_000, 200_000], [f"{rate:,}" for rate in rates])
        plot.grid(alpha=0.3)
    figure.axes[0].set_ylabel(f"queries a second, {threads} threads")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


class Table(Scorecard):
    def __init__(self, build: Path, threads: int, scratch: Path) -> None:
        super().__init__()
        self.build, self.threads, self.scratch = build, threads, scratch
        self.curves: dict[str, Curves] = {}
        print(f"\nT7: {threads} thread(s), k = {K}")

    def add(self, data: Dataset) -> None:
        marker = Marker(data)
        ours = KnnGraph(self.build, data, self.threads, self.scratch)
        seconds = ours.build(ours.settings[0])
        peers = best_peers(marker, self.threads)
        curves = self.curves[data.name] = {}
        print(f"\n{data}, {data.metric}, recall over {marker.count:,} queries\n")
        print_row(["To reach", "Index", "Settings", "Recall", "Queries a second", "Build"], is_header=True)
        for recall in RECALLS:
            own = just_reaching(ours, marker, recall)
            assert own, "a query can ask for any recall"
            entries = [own, *peers[recall].values()]
            for entry in entries:
                entry.contender.turn(entry.notch)
            self.all_right &= marker.is_right(ours)
            rates = take_turns([(entry.contender, entry.rate) for entry in entries], data, K)
            for entry, rate in zip(entries, rates, strict=True):
                one = entry.contender
                built = one.way.build_seconds if isinstance(one, Dialled) else seconds
                figures = [f"{entry.recall:.3f}", f"{rate:,.0f}", f"{built:.1f} s"]
                print_row([recall, one.name, one.describe(entry.notch), *figures])
                curves.setdefault(one.name, []).extend([(entry.recall, rate), *around(entry, marker)])
            self.verdicts.append((f"{data.name} at {recall}, against the best peer", rates[0] / max(rates[1:]), 2))
        chosen = [entry.contender for entries in peers.values() for entry in entries.values()]
        quickest = min(one.way.build_seconds for one in chosen if isinstance(one, Dialled) and "hnswlib" in one.name)
        self.verdicts.append((f"{data.name}, the build against hnswlib's", quickest / seconds, 2))


def run(picture: Path, build: Path, threads: int, scratch: Path) -> bool:
    """Prints the tables, draws the curves, and returns whether every answer was right."""
    table = Table(build, threads, scratch)
    for load in (corpora.fashion, corpora.rotated_fashion, corpora.embeddings):
        table.add(load())
    draw(table.curves, threads, picture)
    print(f"\nThe curves are in {picture}")
    return table.finish()
