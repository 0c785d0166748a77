"""The `followspot` command."""

import os
import sys

import typer

from followspot.commands.evaluate import evaluate
from followspot.commands.serve import serve
from followspot.commands.track import track
from followspot.commands.train import train
from followspot.errors import FollowspotError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def followspot() -> None:
    """Track faces and objects in video, on a CPU."""


app.command()(serve)
app.command()(track)
app.command("eval")(evaluate)
app.command()(train)


def main() -> None:
    """Run a command. A refusal, or trouble with a file or a socket, is one line and exit status 1."""
    # Both are read when their library loads. BLAS threads only get in the way at our sizes, and
    # OpenCV's log repeats, at length, what our errors say.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    try:
        app(prog_name="followspot")
    except (FollowspotError, OSError) as error:
        sys.exit(f"followspot: {_describe(error)}")


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return " ".join(str(error).splitlines())
