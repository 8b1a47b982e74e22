"""scikit-learn estimators whose points are held, searched and voted on by knnd."""

from knn.sklearn._estimators import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"]
