"""Frame numbers and timestamps."""

from followspot.errors import InvalidFrameNumberError, InvalidTimestampError
from followspot.stateful import Stateful

_LARGEST = 2**53  # JSON numbers are exact up to here


class Clock(Stateful):
    """Numbers frames, and times those that carry no timestamp from the last one that did."""

    saved = ("next_frame", "anchor_frame", "anchor_time", "running", "now")

    def __init__(self, fps: float) -> None:
        self.fps = fps
        self.next_frame = 0
        self.restart()

    def restart(self) -> None:
        """The next frame is at time 0, or at any timestamp that it carries. Numbers go on rising."""
        self.anchor_frame, self.anchor_time = self.next_frame, 0.0
        self.running, self.now = False, 0.0

    def take_number(self, number: int | None) -> int:
        if number is None:
            number = self.next_frame
        elif not self.next_frame <= number < _LARGEST:
            raise InvalidFrameNumberError(
                f"Frame numbers must rise and stay under 2^53: got {number}; the next is {self.next_frame}."
            )
        self.next_frame = int(number) + 1
        return int(number)

    def check(self, timestamp: float | None) -> None:
        if timestamp is None:
            return
        if not abs(timestamp) < _LARGEST:
            raise InvalidTimestampError(f"A timestamp must be a finite number of seconds, not {timestamp}.")
        if self.running and timestamp < self.now:
            raise InvalidTimestampError(f"The timestamp {timestamp} goes back: the last was {self.now}.")

    def advance(self, number: int, timestamp: float | None) -> float:
        """Move to a frame whose timestamp passed `check`. Returns the seconds since the last one."""
        if timestamp is not None:
            self.anchor_frame, self.anchor_time = number, float(timestamp)
        before, self.now = self.now, self.anchor_time + (number - self.anchor_frame) / self.fps
        elapsed = max(self.now - before, 0.0) if self.running else 0.0
        self.running = True
        return elapsed
