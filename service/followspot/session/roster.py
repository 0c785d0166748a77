"""A session's targets: their ids, and who gets each newly detected face."""

import numpy as np

from followspot.cascade.model import Cascade
from followspot.errors import TooManyTargetsError, UnknownTargetError
from followspot.geometry import Region
from followspot.imaging.frame import Frame
from followspot.session.config import SessionConfig
from followspot.session.results import Event, EventType
from followspot.session.track import Track
from followspot.trackers.cascade import CascadeTracker
from followspot.trackers.fisher import FisherTracker
from followspot.trackers.fusion.tracker import FusionTracker
from followspot.trackers.protocol import Tracker

_NEIGHBOURHOOD = 4.0  # box sizes: how near another target must be for a tracker to be told of it
_LIKE_SIZE = 2.5  # the factor within which its size must be
_NESTED = 0.7  # the share of the smaller box that lies in the other
_SAME_SPOT = 0.5  # the overlap from which two boxes are on one thing
_DOUBLED_SECONDS = 1.0  # two targets on one spot for longer than this are one target
_SEARCH_SECONDS = 1.5  # after this long unseen, a detected face is left for the finder to bring back
_TARGET_DETAIL = 56  # pixels across a target that trackers can use: more need not be decoded
_MOST_COMPARED = 16  # unseen targets, latest first, that a new face is compared with


class Roster:
    """Targets in the order of their ids, and the events that the next result will carry."""

    def __init__(self, config: SessionConfig, cascade: Cascade, max_targets: int) -> None:
        self.config = config
        self.cascade = cascade
        self.max_targets = max_targets
        self.tracks: dict[int, Track] = {}
        self.next_id = 1
        self.events: list[Event] = []

    def __getitem__(self, target_id: int) -> Track:
        if target_id not in self.tracks:
            raise UnknownTargetError(f"The session has no target {target_id}.")
        return self.tracks[target_id]

    def blank_tracker(self) -> Tracker:
        config = self.config
        if config.tracker == "fusion":
            return FusionTracker(config.fusion, self.cascade, config.seed)
        if config.tracker == "cascade":
            return CascadeTracker(config.cascade, self.cascade, config.seed)
        return FisherTracker(config.fisher, self.cascade, config.seed)

    def add(self, region: Region) -> int:
        if not self._make_room():
            raise TooManyTargetsError(f"The limit is {self.max_targets} targets a session.")
        track = self._enrol(detected=False)
        track.given[:] = region
        return track.id

    def correct(self, target_id: int, region: Region) -> None:
        track = self[target_id]
        track.given[:], track.detected = region, False

    def remove(self, target_id: int) -> None:
        self._announce(self[target_id], "removed")
        del self.tracks[target_id]

    def rescale(self, factor: float) -> None:
        for track in self.tracks.values():
            if track.found:
                track.rescale(factor)

    def end_scene(self) -> None:
        """The picture has changed shape, so no position carries over. Boxes given for the new one stay."""
        for track in [track for track in self.tracks.values() if not track.waiting]:
            self._announce(track, None if track.lost else "lost")
            self.remove(track.id)

    def active(self) -> list[Track]:
        """The targets whose trackers will look at the next frame."""
        return [track for track in self.tracks.values() if not self._resting(track)]

    def zoom_needed(self) -> float:
        """The least `Frame.zoom` that the next frame should have."""
        return max((_TARGET_DETAIL / track.region.size for track in self.active()), default=0.0)

    def follow(self, frame: Frame, elapsed: float) -> None:
        neighbours = self._neighbours()
        for track in list(self.tracks.values()):
            if track.id not in self.tracks:
                continue  # a client's box has taken its place
            if track.waiting:
                self._start_given(track, frame)
            elif self._resting(track):
                track.rest(elapsed)
            else:
                near = () if track.nested else neighbours.get(track.id, ())
                others = [
                    other.region for other in near if not (other.unseen_for or other.nested or other.waiting)
                ]
                self._announce(track, track.follow(frame, elapsed, others, self.config.coast_seconds))
        for track in list(self.tracks.values()):
            doubled = any(_doubles(track, other) for other in neighbours.get(track.id, ()))
            track.doubled_for = track.doubled_for + elapsed if doubled else 0.0
            forgotten = (
                track.lost and track.unseen_for > self.config.coast_seconds + self.config.forget_seconds
            )
            if forgotten or track.doubled_for > _DOUBLED_SECONDS:
                self.remove(track.id)

    def taken(self) -> list[Region]:
        return [track.estimate.region for track in self.tracks.values() if track.estimate.seen]

    def welcome(self, frame: Frame, face: Region) -> bool:
        """Give a detected face to the unseen target that it most resembles, or else a new id.

        Returns whether it is a newcomer. An ear or a cheek of a face that is being tracked is not.
        """
        if any(
            track.detected and track.estimate.seen and face.coverage(track.estimate.region) > _SAME_SPOT
            for track in self.tracks.values()
        ):
            return False
        unseen = [track for track in self.tracks.values() if not track.estimate.seen]
        compared = sorted(unseen, key=lambda track: track.unseen_for)[:_MOST_COMPARED]
        # The more targets have gone since one did, the less likely it is the one that comes back.
        chances = [track.tracker.resemblance(frame, face) for track in compared]
        odds = [chance / max(1 - chance, 1e-9) / rank for rank, chance in enumerate(chances, 1)]
        if odds and max(odds) >= 1:
            track = compared[odds.index(max(odds))]
            self._announce(track, track.resume(frame, face))
        elif self._make_room():
            track = self._enrol(detected=True)
            self._announce(track, track.start(frame, face))
            return True
        return False

    def take_events(self) -> list[Event]:
        events, self.events = self.events, []
        return events

    def _resting(self, track: Track) -> bool:
        return track.detected and track.lost and track.unseen_for > _SEARCH_SECONDS

    def _start_given(self, track: Track, frame: Frame) -> None:
        region = track.region.clipped(frame.width, frame.height)
        if region is None or min(region.width, region.height) < 1:
            self.remove(track.id)
            return
        others = [
            other for other in self.tracks.values() if other is not track and other.found and not other.lost
        ]
        for other in others:
            if other.detected and region.overlap(other.region) > _SAME_SPOT:
                self.remove(other.id)
        track.nested = any(
            other.id in self.tracks and not other.waiting and region.coverage(other.region) > _NESTED
            for other in others
        )
        if track.found:
            track.tracker = self.blank_tracker()
        self._announce(track, track.start(frame, region))

    def _neighbours(self) -> dict[int, list[Track]]:
        """For each active target, the others that are near and alike enough to be mistaken for it."""
        tracks = self.active()
        if len(tracks) < 2:
            return {}
        x, y, width, height = np.array([track.region for track in tracks]).T
        near = np.hypot(x[:, None] - x, y[:, None] - y) < _NEIGHBOURHOOD * np.maximum(width, height)[:, None]
        near[[track.unseen_for > 0 for track in tracks]] = True  # it may be looked for anywhere
        near &= np.abs(np.log(width * height / (width * height)[:, None])) < 2 * np.log(_LIKE_SIZE)
        np.fill_diagonal(near, False)
        return {
            track.id: [tracks[i] for i in np.flatnonzero(row)]
            for track, row in zip(tracks, near, strict=True)
        }

    def _make_room(self) -> bool:
        """Whether another target fits, if need be in the place of the face that has been lost longest."""
        if len(self.tracks) < self.max_targets:
            return True
        spare = [track for track in self.tracks.values() if track.detected and track.lost]
        if spare:
            self.remove(max(spare, key=lambda track: track.unseen_for).id)
        return bool(spare)

    def _enrol(self, detected: bool) -> Track:
        track = self.tracks[self.next_id] = Track(self.next_id, self.blank_tracker(), detected)
        self.next_id += 1
        return track

    def _announce(self, track: Track, event: EventType | None) -> None:
        if event:
            self.events.append(Event(type=event, target=track.id))


def _doubles(track: Track, other: Track) -> bool:
    """Whether a detected face is on the same spot as a client's target, or as an older face."""
    return (
        track.detected
        and (not other.detected or other.id < track.id)
        and track.estimate.seen
        and other.estimate.seen
        and track.estimate.region.overlap(other.estimate.region) > _SAME_SPOT
    )
