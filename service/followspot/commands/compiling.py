"""A word on the terminal for the one run that has to compile the kernels."""

import contextlib
import sys
from collections.abc import Iterator

from numba.core import event
from tqdm import tqdm


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, _: object) -> None:
        if not self.announced and sys.stderr.isatty():
            tqdm.write("Compiling the kernels. It takes a minute, and later runs reuse them.", sys.stderr)
        self.announced = True

    def on_end(self, _: object) -> None:
        pass


@contextlib.contextmanager
def announce_compiling() -> Iterator[None]:
    with event.install_listener("numba:compile", _Announcer()):
        yield
