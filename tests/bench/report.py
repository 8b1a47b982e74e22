"""Printing results, as Markdown tables."""

from collections.abc import Sequence

from race import Result


def print_row(cells: Sequence[object], is_header: bool = False) -> None:
    print(
        "| " + " | ".join(map(str, cells)) + " |" + ("\n" + "|---" * len(cells) + "|" if is_header else ""), flush=True
    )


def print_verdict(target: str, measured: float, wanted: float) -> None:
    print(f"{'met   ' if measured >= wanted else 'MISSED'} {target}: {measured:.2f}x, for a target of {wanted:g}x")


def rate_cells(ours: Sequence[Result], peers: Sequence[Result]) -> list[str]:
    cells = [f"{one.rate:,.0f}" + ("" if one.is_exact else " WRONG") for one in ours]
    return cells + [f"{one.rate:,.0f}" + (f" (recall {one.recall:.3f})" if one.recall < 1 else "") for one in peers]


class Scorecard:
    """Gathers the verdicts to print under a table, and whether every answer in it was right."""

    def __init__(self) -> None:
        self.verdicts: list[tuple[str, float, float]] = []
        self.all_right = True

    def finish(self) -> bool:
        print()
        for verdict in self.verdicts:
            print_verdict(*verdict)
        return self.all_right
