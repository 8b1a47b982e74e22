"""Labelled CSV sets, as scikit-learn takes them and as collections that know the same folds."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from command_line import Server
from datasets import Doubles, Rows
from numpy.typing import NDArray
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold

FOLDS = 5
SAME_FOLDS = ("--fold-attribute", "fold", "--tie-break", "smallest-label")


@dataclass(frozen=True)
class LabeledSet:
    header: list[str]
    cells: list[list[str]]
    answer: str
    regresses: bool
    features: Doubles  # The columns of numbers, and then a 0 or 1 for each category.
    number_count: int
    answers: NDArray[Any]
    folds: Rows

    @property
    def split(self) -> PredefinedSplit:
        return PredefinedSplit(self.folds)

    def upload(self, server: Server, name: str, *flags: str) -> None:
        """A point's id is its row."""
        path = server.output.with_name("set.csv")
        with path.open("w", newline="") as file:
            rows = ([*row, fold] for row, fold in zip(self.cells, self.folds, strict=True))
            csv.writer(file).writerows([[*self.header, "fold"], *rows])
        role = "--target" if self.regresses else "--label"
        server.knn("import", name, path, role, self.answer, "--attribute", "fold", *flags)


def read(paths: list[Path], answer: str, regresses: bool = False) -> LabeledSet:
    """The rows of files that have one header and no missing value."""
    header: list[str] = []
    cells: list[list[str]] = []
    for path in paths:
        with path.open(newline="") as file:
            header, *rows = csv.reader(file)
        cells += rows
    columns = dict(zip(header, map(np.array, zip(*cells, strict=True)), strict=True))
    answers = columns.pop(answer).astype(float if regresses else str)
    numbers, categories = [], []
    for column in columns.values():
        try:
            numbers.append(column.astype(float))
        except ValueError:
            categories += [column == category for category in np.unique(column)]
    features = np.column_stack(numbers + categories)
    folds = np.zeros(len(cells), np.int64)
    splitter = (KFold if regresses else StratifiedKFold)(FOLDS, shuffle=True, random_state=0)
    for fold, (_, scored) in enumerate(splitter.split(features, answers)):
        folds[scored] = fold
    return LabeledSet(header, cells, answer, regresses, features, len(numbers), answers, folds)


def result(server: Server, *words: str | Path) -> Any:
    server.knn(*words, "--json")
    return json.loads(server.output.read_text())
