"""A stream's messages between their arrival and their turn. No I/O."""

from collections import deque

from followspot.server.messages import Message, Picture
from followspot.server.wire import AddTargetCommand, CorrectTargetCommand

_MOST_MESSAGES = 1024
_MOST_FRAMES = 3  # with their bytes. A live stream never holds so many, so it is read without pause.


class Inbox:
    """In live mode a new frame drops the one that waits, which keeps its place in order to be answered."""

    def __init__(self, live: bool) -> None:
        self._live = live
        self._messages: deque[Message] = deque()
        self._frames = 0
        self._droppable: Picture | None = None
        self._box_given = False

    def __bool__(self) -> bool:
        return bool(self._messages)

    @property
    def full(self) -> bool:
        return self._frames >= _MOST_FRAMES or len(self._messages) >= _MOST_MESSAGES

    def put(self, message: Message) -> None:
        self._messages.append(message)
        if isinstance(message, AddTargetCommand | CorrectTargetCommand):
            self._box_given = True
        elif isinstance(message, Picture):
            if self._droppable:
                self._droppable.data = None
                self._frames -= 1
            # A box belongs to the frame after it, so that frame is kept. Only one is, or a client that
            # corrects every frame would fall behind.
            kept = self._box_given and not self._frames
            self._droppable = message if self._live and not kept else None
            self._frames += 1
            self._box_given = False

    def take(self) -> list[Message]:
        """One turn's worth: everything up to and including the first frame to track."""
        taken = []
        while self._messages:
            message = self._messages.popleft()
            taken.append(message)
            if isinstance(message, Picture) and message.data is not None:
                self._frames -= 1
                if message is self._droppable:
                    self._droppable = None
                break
        return taken
