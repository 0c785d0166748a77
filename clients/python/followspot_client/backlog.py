"""What a stream has sent, and what a new socket must send again. No I/O."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

from followspot_client.errors import FollowspotError, LimitError
from followspot_client.models import Ack, Dropped, Result

KEPT_ANSWERS = 64  # to frames, and again to commands: what the server promises to remember

# A killed replica's session goes on from its last snapshot. Answered messages are kept this long, so that
# sending them again brings the session back to where it was.
_HISTORY_SECONDS = 10.0
_HISTORY_BYTES = 32_000_000

Answer = Result | Dropped | Ack | FollowspotError


@dataclass(slots=True, eq=False)
class Message:
    """A command, or a frame and the command that describes it."""

    text: str
    settle: Callable[[Answer], None] | None
    """Takes the answer. None once it has."""
    number: int | None = None
    """None for a command."""
    image: bytes = b""
    timed: bool = False
    refusal: FollowspotError | None = None
    """Why the frame's image is left out. The empty frame still uses up its number and its turn."""

    def refuse_past(self, limit: int) -> None:
        """Leave out an image that the server would refuse, or even close the socket over."""
        if len(self.image) > limit and self.settle is not None:
            reason = f"The frame has {len(self.image)} bytes; the limit is {limit} bytes a frame."
            self.image, self.refusal = b"", LimitError(reason, "frame_too_large", self.number)


class Numbering:
    """What number the server will give the next frame on one socket, so that it need not be told."""

    def __init__(self, next_frame: int) -> None:
        self._first_new = next_frame
        self._implied: int | None = None

    def needs_text(self, message: Message) -> bool:
        """Take it that the message is sent now."""
        if message.number is None:
            return True
        implied = self._implied
        # A frame that the session has already seen does not move its count.
        self._implied = message.number + 1 if message.number >= self._first_new else None
        return message.timed or message.number != implied


class Backlog:
    """Answers come in the order of sending, so the history always precedes the unanswered messages."""

    def __init__(self) -> None:
        self.unanswered: deque[Message] = deque()
        self._history: deque[tuple[float, Message]] = deque()
        self._history_bytes = 0

    def answer(self, message: Message, answer: Answer, now: float) -> None:
        """Pass on a message's first answer, and no later one."""
        settle, message.settle = message.settle, None
        if settle is None:
            return
        self._history.append((now, self.unanswered.popleft()))
        self._history_bytes += len(message.image)
        while self._history and (
            self._history_bytes > _HISTORY_BYTES or self._history[0][0] < now - _HISTORY_SECONDS
        ):
            self._history_bytes -= len(self._history.popleft()[1].image)
        settle(message.refusal or answer)

    def to_resend(self, next_frame: int) -> list[Message]:
        """For a session that stands at `next_frame`: all that it may have forgotten, then the unanswered."""
        forgotten: list[Message] = []
        for _, message in self._history:
            if message.number is not None and message.number < next_frame:
                forgotten.clear()
            else:
                forgotten.append(message)
        # The server knows a repeated command only while it keeps the answer.
        if sum(message.number is None for message in chain(forgotten, self.unanswered)) > KEPT_ANSWERS:
            forgotten = [message for message in forgotten if message.number is not None]
        return [*forgotten, *self.unanswered]

    def fail(self, error: FollowspotError) -> None:
        while self.unanswered:
            if settle := self.unanswered.popleft().settle:
                settle(error)
        self._history.clear()
