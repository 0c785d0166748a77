"""The options with which `track` and `eval` set up their sessions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from followspot.offline.recipe import Recipe

TrackerOption = Annotated[
    str | None, typer.Option("--tracker", metavar="NAME", help="fusion (the default), cascade or fisher.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any session setting, such as min_size=32. Repeatable."),
]
SettingsOption = Annotated[
    Path | None,
    typer.Option("--settings", metavar="FILE", help="Session settings as JSON, as the REST API takes them."),
]
CascadeOption = Annotated[
    Path | None,
    typer.Option(
        "--cascade", metavar="FILE", help="A cascade in OpenCV's XML format, in place of the face's."
    ),
]


def read_recipe(
    tracker: str | None, assignments: list[str] | None, settings: Path | None, cascade: Path | None
) -> "Recipe":
    from followspot.offline.recipe import Recipe

    return Recipe.read(
        [*(assignments or ()), *([f"tracker={tracker}"] if tracker else ())], settings, cascade
    )
