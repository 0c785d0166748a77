"""Whether the best place in a frame is the target at all.

Evidence is in log odds, and is about 7 for a target in plain view. A target changes by degrees, and what
replaces it comes at once, so most weight goes to how a match compares with the one just before.
"""

import math

from followspot.correlation.locator import Peak
from followspot.stateful import Stateful

_UNCHANGED = 7.0  # the evidence of a peak that is just like those before it

# What is lost when a score falls to nothing, from the latest one and from the usual one.
_SUDDEN_MATCH, _USUAL_MATCH = 10.0, 3.0
_SUDDEN_COLOUR, _USUAL_COLOUR = 6.0, 3.0
_OUTLINE = 3.0
_RIVAL, _USUAL_RIVAL = 5.5, 0.3  # lost for the second best peak, by its share of the best over this one
_CASCADE, _HALF_SUPPORT = 3.0, 2.0  # the most that is gained from the cascade; the support for half of it
_APPEARANCE, _MOST_APPEARANCE = 0.35, 1.4  # times the templates' log odds, up to this much

_NEEDED, _NEEDED_LATER = -1.0, 0.5  # to go on believing; and to believe again after a long absence
_FAR, _FAR_SIZES = 3.0, 4.0  # and so much more, at so many box sizes from the last sighting
_GRACE_SECONDS, _RISE_SECONDS = 0.4, 1.0  # the need stays for the first, and rises over the second
_FACELESS, _FACELESS_SECONDS = 3.0, 0.5  # more is needed of a detected face that has not looked like one
_MOST_BELIEF, _MOST_DOUBT = 5.0, 3.0

_FIRST_USUAL, _FIRST_LATEST = 0.75, 0.52  # shares of the first view's match with itself
_USUAL_RATE, _OUTLINE_RATE = 0.04, 0.1  # a frame
_MATCH_FALL, _COLOUR_FALL = 0.7, 0.9  # the least share of a latest score that is left after a frame
_STALE_MATCH, _STALE_SECONDS = 0.7, 0.5  # an unseen target's match is expected to fall by this, in this time
_LEAST = 0.05  # no score is expected to be lower

# The templates' log odds that a returning face must reach: its own usual ones less a margin, within bounds.
_FIRST_SIMILARITY, _SIMILARITY_RATE = 4.0, 0.5
_MARGIN, _LEAST_BAR, _MOST_BAR = 4.5, -3.0, 2.5

_BEST_RISE, _BEST_SECONDS = 0.1, 2.0  # a slow reference rises by this share a frame, and falls in this time
_COVERED_OUTLINE, _COVERED_COLOUR = 0.3, 0.1  # shares that are lost from those references
_STEADY_OUTLINE = 0.55  # a target whose outline never matches better changes too much to tell

_HALF_SURE, _SURENESS = 2.5, 0.5  # the evidence at which confidence is 0.75, and its slope


class Evidence(Stateful):
    """What is normal for this target, and a running sum of the evidence that it is there (Page's test)."""

    saved = (
        *(
            "latest_match",
            "usual_match",
            "latest_colour",
            "usual_colour",
            "usual_outline",
            "usual_similarity",
        ),
        *("best_outline", "best_colour", "belief", "sightings"),
    )

    def __init__(self) -> None:
        self.latest_match = self.usual_match = self.latest_colour = self.usual_colour = 1.0
        self.usual_outline = _FIRST_USUAL
        self.best_outline = self.best_colour = 0.0
        self.usual_similarity = _FIRST_SIMILARITY
        self.belief = _MOST_BELIEF
        self.sightings = 0

    def start(self, peak: Peak) -> None:
        """`peak` is that of a view that has just been learnt."""
        self.latest_match, self.usual_match = _FIRST_LATEST * peak.match, _FIRST_USUAL * peak.match
        self.latest_colour = self.usual_colour = peak.colour
        self.belief, self.sightings = _MOST_BELIEF, 0

    def of_peak(self, peak: Peak) -> float:
        return (
            _UNCHANGED
            + _SUDDEN_MATCH * _change(peak.match, self.latest_match, 0.1)
            + _USUAL_MATCH * _change(peak.match, self.usual_match, 0.2)
            + _SUDDEN_COLOUR * _change(peak.colour, self.latest_colour, 0.05)
            + _USUAL_COLOUR * _change(peak.colour, self.usual_colour, 0.1)
            - _RIVAL * (1 + _change(peak.rival, peak.match, 0.5) - _USUAL_RIVAL)
        )

    def of_outline(self, match: float) -> float:
        return _OUTLINE * _change(match, self.usual_outline, 0.1)

    def likeness(self, similarity: float, closeness: float) -> float:
        """Log odds that a view is the target and no stranger.

        A target that keeps changing need not look so like itself, if the view is close to its last sighting.
        """
        own = min(max(self.usual_similarity - _MARGIN, _LEAST_BAR), _MOST_BAR)
        return similarity - (_MOST_BAR + (own - _MOST_BAR) * closeness)

    def weigh(self, surplus: float) -> bool:
        """Add a frame's evidence, less what was needed. Returns whether the target is taken to be seen."""
        self.belief = min(max(self.belief + surplus, -_MOST_DOUBT), _MOST_BELIEF)
        return self.belief > 0

    def doubt(self) -> None:
        """Earlier frames no longer speak for the target."""
        self.belief = min(self.belief, 0.0)

    def note(self, peak: Peak, outline_match: float) -> None:
        """The target was seen at this peak."""
        self.sightings = max(self.sightings, 0) + 1
        rate = max(_USUAL_RATE, 1 / (self.sightings + 1))
        self.usual_match += (peak.match - self.usual_match) * rate
        self.usual_colour += (peak.colour - self.usual_colour) * rate
        self.usual_outline += (outline_match - self.usual_outline) * _OUTLINE_RATE
        self.latest_match = max(peak.match, self.latest_match * _MATCH_FALL)
        self.latest_colour = max(peak.colour, self.latest_colour * _COLOUR_FALL)

    def is_covered(self, peak: Peak, outline_match: float, crowded: bool, elapsed: float) -> bool:
        """Whether something is sliding in front of the target, which shows only against slow references.

        A turning head loses its outline too, but keeps its colours. Beside another target, which may well
        have the same colours, the outline is enough.
        """
        outline, colour = (
            _change(outline_match, self.best_outline, 0),
            _change(peak.colour, self.best_colour, 0),
        )
        fall = min(elapsed / _BEST_SECONDS, 1.0)
        self.best_outline += (outline_match - self.best_outline) * (fall if outline else _BEST_RISE)
        self.best_colour += (peak.colour - self.best_colour) * (fall if colour else _BEST_RISE)
        recoloured = colour < -_COVERED_COLOUR and self.best_outline > _STEADY_OUTLINE
        return outline < -_COVERED_OUTLINE and (crowded or recoloured)

    def expect_nearby(self) -> None:
        """The target is going behind another, so a face that comes out there is very likely this one."""
        self.usual_similarity = min(self.usual_similarity, _LEAST_BAR + _MARGIN)

    def note_similarity(self, similarity: float) -> None:
        self.usual_similarity += (similarity - self.usual_similarity) * _SIMILARITY_RATE

    def fade(self, elapsed: float) -> None:
        """The target was not seen, so it will look less like its last view when it returns."""
        rate, stale = (
            min(elapsed / _STALE_SECONDS, 1.0),
            min(self.usual_match, self.latest_match) * _STALE_MATCH,
        )
        self.latest_match += (stale - self.latest_match) * rate
        self.latest_colour += (self.usual_colour - self.latest_colour) * rate


def needed(unseen_for: float, faceless_for: float, distance: float) -> float:
    """The evidence that a frame must give. A longer or wider search has more chances of a false match."""
    absence = min(max(unseen_for - _GRACE_SECONDS, 0) / _RISE_SECONDS, 1)
    search = _NEEDED_LATER - _NEEDED + _FAR * min(distance / _FAR_SIZES, 1)
    return _NEEDED + search * absence + _FACELESS * min(faceless_for / _FACELESS_SECONDS, 1)


def of_support(support: float) -> float:
    """A face that the cascade does not see may only be turned away, so this is never against."""
    return _CASCADE * support / (support + _HALF_SUPPORT)


def of_similarity(similarity: float) -> float:
    return min(max(_APPEARANCE * similarity, -_MOST_APPEARANCE), _MOST_APPEARANCE)


def confidence(evidence: float, seen: bool) -> float:
    if seen:
        return 0.5 + chance((evidence - _HALF_SURE) * _SURENESS) / 2
    return 0.49 * chance((evidence - _NEEDED) * _SURENESS)


def chance(odds: float) -> float:
    """The probability for these log odds."""
    return 0.5 + math.tanh(odds / 2) / 2


def log_odds(probability: float) -> float:
    return math.log((probability + 1e-6) / (1 - probability + 1e-6))


def _change(score: float, expected: float, most: float) -> float:
    """By what share a score exceeds what was expected of it: from -1 to `most`."""
    return min(max(score / max(expected, _LEAST), 0.0) - 1, most)
