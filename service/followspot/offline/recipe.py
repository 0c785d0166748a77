"""Session settings from a file and from the command line."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from followspot.cascade.model import Cascade, load_cascade
from followspot.errors import InvalidSettingsError
from followspot.session.config import SessionConfig
from followspot.session.session import Session
from followspot.settings import Settings

_Group = TypeVar("_Group", bound=Settings)


@dataclass(frozen=True)
class Recipe:
    """What it takes to make any number of sessions that track alike."""

    config: SessionConfig
    cascades: Mapping[str, Cascade]

    @classmethod
    def read(
        cls, assignments: Iterable[str] = (), file: Path | None = None, cascade: Path | None = None
    ) -> Self:
        """A JSON file of settings, overridden by assignments such as `finder.sweep_seconds=0.1`."""
        settings = _read_file(file) if file else {}
        for assignment in assignments:
            _assign(settings, assignment)
        if cascade is None:
            return cls(SessionConfig(**settings), {})
        settings["cascade_name"] = "given"
        return cls(SessionConfig(**settings), {"given": load_cascade(cascade)})

    def detecting(self, detect_faces: bool) -> Self:
        return replace(self, config=self.config.model_copy(update={"detect_faces": detect_faces}))

    def preferring(self, **defaults: object) -> Self:
        """With other defaults for a task; a dict gives some of a group's. What the user has set stays."""
        return replace(self, config=_with_defaults(self.config, defaults))

    def session(self) -> Session:
        return Session(self.config, cascades=self.cascades)


def _with_defaults(settings: _Group, defaults: Mapping[str, object]) -> _Group:
    update = {
        name: _with_defaults(getattr(settings, name), value) if isinstance(value, dict) else value
        for name, value in defaults.items()
        if isinstance(value, dict) or name not in settings.model_fields_set
    }
    return settings.model_copy(update=update)


def _read_file(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InvalidSettingsError(f"{path} is not JSON: {error}.") from None
    if not isinstance(settings, dict):
        raise InvalidSettingsError(f'{path} must hold a JSON object, such as {{"min_size": 32}}.')
    return settings


def _assign(settings: dict[str, Any], assignment: str) -> None:
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not name or not equals:
        raise InvalidSettingsError(f"A setting is NAME=VALUE, such as min_size=32: got {assignment!r}.")
    *groups, key = name.split(".")
    for group in groups:
        settings = settings.setdefault(group, {})
        if not isinstance(settings, dict):
            raise InvalidSettingsError(f"{name}: {group} is not a group of settings.")
    try:
        settings[key] = json.loads(text)
    except ValueError:
        settings[key] = text
