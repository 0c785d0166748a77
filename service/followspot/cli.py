"""The `followspot` command."""

import sys

import typer

from followspot.commands.serve import serve
from followspot.errors import FollowspotError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def followspot() -> None:
    """Track faces and objects in video, on a CPU."""


app.command()(serve)


def main() -> None:
    """Run a command. A refusal, or trouble with a file or a socket, is one line and exit status 1."""
    try:
        app(prog_name="followspot")
    except (FollowspotError, OSError) as error:
        sys.exit(f"followspot: {_describe(error)}")


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return " ".join(str(error).splitlines())
