"""What the printed and the tuned model have in common."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from followspot.fisher.discriminant import Discriminant
from followspot.fisher.features import Features
from followspot.fisher.templates import Templates
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.jit import Floats, kernel
from followspot.lanes import LANES, load, square_root, store
from followspot.reports import FisherReport
from followspot.stateful import Stateful


class Parameters(NamedTuple):
    """The fields of `FisherSettings` that have a value in each preset."""

    feature_count: int
    template_count: int
    template_rate: float
    weight_rate: float


class Match(NamedTuple):
    """The best window of a search."""

    region: Region
    likeness: float
    """From -1 to 1; see `likenesses`."""
    window: int
    """Its index among the windows that were searched."""
    evidence: NDArray[Any]
    """What the model computed from the frame, and takes its samples from when it learns."""


class Model(Stateful, ABC):
    """A target's look: Fisher weights pick candidates, and PCA codes pick the best of them."""

    saved: ClassVar[tuple[str, ...]] = ("random", "discriminant", "templates")
    defaults: ClassVar[Parameters]
    variance_floor: ClassVar[float]

    def __init__(self, parameters: Parameters, seed: int) -> None:
        self.parameters = parameters
        self.random = np.random.default_rng(seed)
        self.features = self.draw_features()
        self.discriminant = Discriminant(parameters.feature_count, self.variance_floor)
        self.templates = Templates(parameters.template_count, parameters.feature_count)

    @abstractmethod
    def draw_features(self) -> Features: ...

    @abstractmethod
    def start(self, frame: Frame, region: Region) -> None: ...

    @abstractmethod
    def search(self, frame: Frame, around: Region) -> Match | None:
        """The paper's Algorithm 3. None when no window is a candidate."""

    @abstractmethod
    def learn(self, match: Match) -> None:
        """The paper's Algorithm 2."""

    def report(self) -> FisherReport:
        return self.templates.report(self.features, self.discriminant.weights)


@kernel
def likenesses(values: Floats, template: Floats, background: Floats, scales: Floats) -> Floats:
    """For each window, the cosine between how it and how the template differ from the background."""
    windows = values.shape[1]
    products, squares = np.zeros(windows, np.float32), np.zeros(windows, np.float32)
    template_square = 0.0
    for feature in range(len(values)):
        centre, scale = background[feature], scales[feature]
        wanted = (template[feature] - centre) * scale
        template_square += wanted * wanted
        for first in range(0, windows, LANES):
            value = (load(values, feature * windows + first) - centre) * scale
            store(products, first, load(products, first) + value * wanted)
            store(squares, first, load(squares, first) + value * value)
    for first in range(0, windows, LANES):
        lengths = square_root(load(squares, first) * template_square + 1e-12)
        store(products, first, load(products, first) / lengths)
    return products
