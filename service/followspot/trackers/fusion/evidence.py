"""Whether the best place in a frame is the target at all.

Evidence is in log odds, and is about 6 for a target in plain view. A target changes by degrees, and what
replaces it comes at once, so most weight goes to how a match compares with the one just before.
"""

import math

from followspot.correlation.locator import Peak
from followspot.stateful import Stateful

FRESH_SECONDS = 0.15  # unseen for longer, a target must show that it is the same one

_UNCHANGED = 7.0  # the evidence of a peak that is just like those before it
_SUDDEN_MATCH, _USUAL_MATCH = 10.0, 3.0  # lost when the filter's answer falls to nothing
_SUDDEN_COLOUR, _USUAL_COLOUR = 6.0, 3.0  # the same for the colour score
_RIVAL, _USUAL_RIVAL = 5.0, 0.3  # lost for the second best peak, by its share of the best
_OUTLINE = 3.0  # lost when the outline does not match
_APPEARANCE = 0.7  # for each 2 of the templates' log odds, up to twice this
_CASCADE, _HALF_SUPPORT = 3.0, 2.0  # the most from the cascade, and the support that gives half of it

_NEEDED, _NEEDED_LATER = -1.0, 2.0  # to go on believing; and to believe again after a long absence
_GRACE_SECONDS, _RISE_SECONDS = 0.4, 1.0  # the need stays for the first, and rises over the second
_MOST_BELIEF, _MOST_DOUBT = 5.0, 3.0

_FIRST_USUAL, _FIRST_LATEST = 0.75, 0.52  # shares of the first view's match with itself
_USUAL_RATE, _OUTLINE_RATE = 0.04, 0.1  # a frame
_MATCH_FALL, _COLOUR_FALL = 0.7, 0.9  # the least share of a latest score that is left after a frame
_STALE_MATCH, _STALE_SECONDS = 0.7, 0.5  # an unseen target's match is expected to fall by this, in this time
_LEAST = 0.05  # no score is expected to be lower
_HALF_SURE, _SURENESS = 2.5, 0.5  # the evidence at which confidence is 0.75, and its slope


class Evidence(Stateful):
    """What is normal for this target, and a running sum of the evidence that it is there (Page's test)."""

    saved = ("latest_match", "usual_match", "latest_colour", "usual_colour", "outline", "belief", "sightings")

    def __init__(self) -> None:
        self.latest_match = self.usual_match = self.latest_colour = self.usual_colour = self.outline = 1.0
        self.belief = _MOST_BELIEF
        self.sightings = 0

    def start(self, peak: Peak, outline: float) -> None:
        self.latest_match, self.usual_match = _FIRST_LATEST * peak.match, _FIRST_USUAL * peak.match
        self.latest_colour = self.usual_colour = peak.colour
        self.outline = _FIRST_USUAL * outline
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

    def of_outline(self, outline: float) -> float:
        return _OUTLINE * _change(outline, self.outline, 0.1)

    def weigh(self, surplus: float) -> bool:
        """Add a frame's evidence, less what was needed. Returns whether the target is taken to be seen."""
        self.belief = min(max(self.belief + surplus, -_MOST_DOUBT), _MOST_BELIEF)
        return self.belief > 0

    def note(self, peak: Peak, outline: float) -> None:
        """The target was seen at this peak."""
        self.sightings = max(self.sightings, 0) + 1
        rate = max(_USUAL_RATE, 1 / (self.sightings + 1))
        self.usual_match += (peak.match - self.usual_match) * rate
        self.usual_colour += (peak.colour - self.usual_colour) * rate
        self.outline += (outline - self.outline) * _OUTLINE_RATE
        self.latest_match = max(peak.match, self.latest_match * _MATCH_FALL)
        self.latest_colour = max(peak.colour, self.latest_colour * _COLOUR_FALL)

    def fade(self, elapsed: float) -> None:
        """The target was not seen, so it will look less like its last view when it returns."""
        rate = min(elapsed / _STALE_SECONDS, 1.0)
        self.latest_match += (
            min(self.usual_match, self.latest_match) * _STALE_MATCH - self.latest_match
        ) * rate
        self.latest_colour += (self.usual_colour - self.latest_colour) * rate


def needed(unseen_for: float) -> float:
    """The evidence that a frame must give. The longer the search, the more chances of a false match."""
    return _NEEDED + (_NEEDED_LATER - _NEEDED) * min(max(unseen_for - _GRACE_SECONDS, 0) / _RISE_SECONDS, 1)


def of_support(support: float) -> float:
    """A face that the cascade does not see may only be turned away, so this is never against."""
    return _CASCADE * support / (support + _HALF_SUPPORT)


def of_similarity(similarity: float) -> float:
    return _APPEARANCE * min(max(log_odds(similarity) / 2, -2), 2)


def log_odds(chance: float) -> float:
    return math.log((chance + 1e-6) / (1 - chance + 1e-6))


def confidence(evidence: float, seen: bool) -> float:
    strength = 0.5 + math.tanh((evidence - (_HALF_SURE if seen else _NEEDED)) * _SURENESS / 2) / 2
    return 0.5 + strength / 2 if seen else 0.49 * strength


def _change(score: float, expected: float, most: float) -> float:
    """By what share a score exceeds what was expected of it: from -1 to `most`."""
    return min(max(score / max(expected, _LEAST), 0.0) - 1, most)
