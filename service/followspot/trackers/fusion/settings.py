"""What can be switched or set in the fusion tracker."""

from pydantic import Field

from followspot.cascade.selection import SelectionSettings
from followspot.settings import Settings


class FusionSettings(Settings):
    """The default tracker. Each part can be switched off, to see what it earns."""

    learning_rate: float = Field(default=0.14, ge=0, le=1)
    """The share of its error that the correlation filter mends in one lesson."""
    colour: bool = True
    """Whether the colours of the target and its surroundings help to place it."""
    scale: bool = True
    """Whether the box's size follows the target's outline."""
    roll: bool = True
    """Whether turns in the picture's plane are followed."""
    kalman: bool = True
    """Whether Kalman filters centre the search, smooth the box and coast."""
    cascade: bool = True
    """Whether the cascade corrects drift and vouches for a face. Without it, `warp` is null."""
    warping: bool = True
    """Whether the cascade is searched at several aspect ratios."""
    selection: SelectionSettings = SelectionSettings()
    appearance: bool = True
    """Whether Fisher weights and PCA templates judge if a candidate is the same target."""
    roaming: bool = True
    """Whether an unseen target is looked for away from its last place."""
