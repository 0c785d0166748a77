"""How a model tells a snapshot what to keep."""

from typing import ClassVar


class Stateful:
    """Names, in `saved`, every attribute that changes after `__init__`.

    Each is a bool, an int, a float, an array, a NumPy `Generator` or another `Stateful`, and keeps the type,
    dtype and shape that `__init__` gave it. A snapshot is restored into a fresh object and checked against
    it. The values in a snapshot come from a client: they are finite, but never index with one unchecked.
    """

    saved: ClassVar[tuple[str, ...]] = ()
