"""What a training run is asked to do."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from followspot.cascade.model import MOST_STAGES
from followspot.settings import Settings

MOST_STUMPS = 500  # in a stage
WINDOW_SIDES = range(8, 65)  # pixels
_MOST_BYTES = 4_000_000_000  # a stage keeps a byte for each feature in each sample

_Side = Annotated[int, Field(ge=WINDOW_SIDES[0], le=WINDOW_SIDES[-1])]


class TrainingSettings(Settings):
    window: tuple[_Side, _Side] | None = None
    """Width and height in pixels. By default, the positives' usual shape, at most 24 on its longer side."""
    counts: tuple[Annotated[int, Field(ge=1, le=MOST_STUMPS)], ...] = Field((), max_length=MOST_STAGES)
    """Weak classifiers in each stage. If there are none, `stages` and `false_positive_rate` decide."""
    stages: int = Field(15, ge=1, le=MOST_STAGES)
    detection_rate: float = Field(0.995, ge=0.5, le=1)
    """The share of the positives that reach a stage which it must pass."""
    false_positive_rate: float = Field(0.4, gt=0, lt=1)
    """A stage grows until it passes at most this share of the negatives that reach it."""
    mirror: bool = True
    """Whether a positive's mirror image is a positive too."""
    held_back: float = Field(0.15, gt=0, le=0.5)
    """The share of each folder, last by name, that is kept out of training, for the report."""
    samples: int = Field(4000, ge=100, le=50_000)
    """Positives, and as many negatives, that a stage is boosted on."""
    features: int = Field(12_000, ge=MOST_STUMPS, le=200_000)
    """Haar-like features that are drawn for a stage to choose from."""
    seed: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if 2 * self.samples * self.features > _MOST_BYTES:
            raise ValueError(f"samples times features must be at most {_MOST_BYTES // 2:,}")
        return self
