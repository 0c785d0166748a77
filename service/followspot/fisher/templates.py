"""The ring of recent views of a target, and the space of their principal components."""

import numpy as np

from followspot.fisher.features import Features, describe
from followspot.jit import Floats, kernel
from followspot.reports import FisherReport
from followspot.stateful import Stateful

_DEGENERATE = 1e-4  # of the templates' length: a shorter component is rounding error


class Templates(Stateful):
    """Feature vectors, oldest first."""

    saved = ("vectors",)

    def __init__(self, count: int, features: int) -> None:
        self.vectors = np.zeros((count, features), np.float32)

    @property
    def newest(self) -> Floats:
        newest: Floats = self.vectors[-1]
        return newest

    def seed(self, shifted: Floats, exact: Floats) -> None:
        """Fill the ring from the first frame: windows (columns) a little off the target, then the target."""
        spaced = np.linspace(0, shifted.shape[1] - 1, len(self.vectors) - 1).astype(np.intp)
        self.vectors[:-1], self.vectors[-1] = shifted.T[spaced], exact

    def add(self, view: Floats, rate: float) -> None:
        """Drop the oldest for T = rate * view + (1 - rate) * newest."""
        self.vectors[:-1] = self.vectors[1:]
        self.vectors[-1] += rate * (view - self.newest)

    def report(self, features: Features, weights: Floats) -> FisherReport:
        return FisherReport(
            features=describe(features),
            weights=weights.tolist(),
            templates=self.vectors.tolist(),
            components=len(component_basis(self.vectors)),
        )


@kernel
def component_basis(templates: Floats) -> Floats:
    """Orthonormal rows that span the same space as all the templates' principal components.

    Lengths of codes and angles between them are the same in any such basis, so Gram-Schmidt over the
    templates' differences does the work of an eigendecomposition.
    """
    count, size = templates.shape
    basis = np.empty((count, size), np.float32)
    found, least = 0, _DEGENERATE**2 * _dot(templates[-1], templates[-1])
    for template in range(count - 1):
        row = basis[found]
        for feature in range(size):
            row[feature] = templates[template, feature] - templates[-1, feature]
        for earlier in range(found):
            _add(row, basis[earlier], -_dot(row, basis[earlier]))
        squared = _dot(row, row)
        if squared > least:
            for feature in range(size):
                row[feature] /= np.sqrt(squared)
            found += 1
    return basis[:found]


@kernel
def _dot(first: Floats, second: Floats) -> np.float32:
    product = np.float32(0)
    for index in range(len(first)):
        product += first[index] * second[index]
    return product


@kernel
def _add(vector: Floats, other: Floats, factor: np.float32) -> None:
    for index in range(len(vector)):
        vector[index] += factor * other[index]
