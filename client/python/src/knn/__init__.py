"""The client of knnd, a nearest-neighbour server. The scikit-learn estimators are in knn.sklearn."""

from knn import schema, v1
from knn._connection import Tls
from knn.answers import Basis, Classification, Neighbors, Regression
from knn.client import AsyncClient, Client
from knn.errors import (
    AlreadyExistsError,
    DataLossError,
    DeadlineExceededError,
    FailedPreconditionError,
    InvalidArgumentError,
    KnnError,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)
from knn.filters import Condition, attribute, column, label
from knn.points import Points, Upserted
from knn.reports import to_frame

__all__ = [
    "AlreadyExistsError",
    "AsyncClient",
    "Basis",
    "Classification",
    "Client",
    "Condition",
    "DataLossError",
    "DeadlineExceededError",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "KnnError",
    "Neighbors",
    "NotFoundError",
    "PermissionDeniedError",
    "Points",
    "Regression",
    "ResourceExhaustedError",
    "Tls",
    "UnauthenticatedError",
    "UnavailableError",
    "Upserted",
    "attribute",
    "column",
    "label",
    "schema",
    "to_frame",
    "v1",
]
