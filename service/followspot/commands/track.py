"""`followspot track`."""

import contextlib
import itertools
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from followspot.commands.options import CascadeOption, SetOption, SettingsOption, TrackerOption, read_recipe
from followspot.errors import InvalidBoxError
from followspot.geometry import Box

_SMALLEST_BLURRED = 16  # pixels: a face too small to be worth tracking may still be recognised


def track(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A video file, a folder of frames, a webcam's number or a stream's address.",
        ),
    ],
    box: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,W,H",
            help="Follow what is in this box on the first frame, in place of faces. Repeatable.",
        ),
    ] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="The extension picks the format: .jsonl, .txt (MOTChallenge), .xml (CVAT), "
            "or a video (.mp4, .mov, .mkv, .webm). Repeatable.",
            show_default="JSON Lines on standard output",
        ),
    ] = None,
    blur: Annotated[
        bool,
        typer.Option("--blur", help="Blur faces and given boxes in the video, instead of drawing boxes."),
    ] = False,
    tracker: TrackerOption = None,
    assignments: SetOption = None,
    settings: SettingsOption = None,
    cascade: CascadeOption = None,
) -> None:
    """Track faces, or boxes that you give, with no server. Ctrl-C stops it and leaves valid files."""
    from tqdm import tqdm

    from followspot.cascade.finder import MOST_WINDOWS
    from followspot.commands.compiling import announce_compiling
    from followspot.offline.outputs import Outputs
    from followspot.offline.sources import open_source
    from followspot.offline.tracking import track_into

    boxes = [_parse_box(text) for text in box or ()]
    recipe = read_recipe(tracker, assignments, settings, cascade)
    if blur:
        # A face that is found late is a leak, so the finder never relaxes.
        finder = {"relaxed_windows_per_second": MOST_WINDOWS}
        recipe = recipe.preferring(min_size=_SMALLEST_BLURRED, finder=finder)
    elif boxes:
        recipe = recipe.preferring(detect_faces=False)
    footage, outputs = open_source(source), Outputs(out or (), blur)
    outputs.check([*footage.files, *filter(None, (settings, cascade))])

    began = time.perf_counter()
    # A bar would garble results that go to the same terminal. None hides it where there is no terminal.
    hidden = True if not out and sys.stdout.isatty() else None
    with (
        _stop_signals() as signals,
        announce_compiling(),
        contextlib.closing(footage.frames()) as frames,
        tqdm(frames, total=footage.frame_count, unit=" frames", leave=False, disable=hidden) as shown,
    ):
        wanted = itertools.takewhile(lambda _: not signals, shown)
        summary = track_into(outputs, wanted, recipe, boxes, footage.fps)
    figures = (
        f"frames: {summary.frames}, targets: {summary.targets}, seconds: {time.perf_counter() - began:.1f}"
    )
    print(f"{'Stopped' if signals else 'Done'} ({figures}).", file=sys.stderr)
    # A webcam or a stream has no other end, so only a file is left unfinished by a signal.
    if signals and footage.files:
        raise typer.Exit(128 + signals[0])


def _parse_box(text: str) -> Box:
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise InvalidBoxError(
            f"A box is four numbers, X,Y,W,H, such as 128,79,64,78: got {text!r}."
        ) from None
    return Box(x=x, y=y, width=width, height=height)


@contextlib.contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Collect a signal to stop, so that the run ends between frames. A second one interrupts at once."""
    received: list[int] = []

    def receive(number: int, _: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    before = {number: signal.signal(number, receive) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
