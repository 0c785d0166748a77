"""The operator's settings, which come from FOLLOWSPOT_* variables."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from followspot.errors import InvalidSettingsError
from followspot.session.config import DEFAULT_LIMITS, Limits

_PREFIX = "FOLLOWSPOT_"
_MEGABYTE = 2**20
_MOST_THREADS = 8  # by default: further threads would mostly wait for the GIL


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class ServerSettings(BaseSettings):
    """docs/deployment.md describes each."""

    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, allow_inf_nan=False)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    api_key: SecretStr | None = None
    api_key_file: Path | None = None
    allowed_origins: list[str] = []
    cascades: dict[str, Path] = {}
    threads: int = Field(min(os.cpu_count() or 1, _MOST_THREADS), ge=1)
    log_format: Literal["auto", "text", "json"] = "auto"

    max_frame_bytes: int = Field(64 * _MEGABYTE, ge=1)
    max_snapshot_bytes: int = Field(256 * _MEGABYTE, ge=1)
    max_pixels: int = Field(DEFAULT_LIMITS.max_pixels, ge=1)
    max_targets: int = Field(DEFAULT_LIMITS.max_targets, ge=1)
    max_sessions: int = Field(2000, ge=1)
    idle_seconds: float = Field(300.0, gt=0)
    client_timeout_seconds: float = Field(20.0, gt=0)

    valkey_url: SecretStr | None = None
    snapshot_seconds: float = Field(1.0, gt=0)
    lease_seconds: float = Field(1.5, ge=0.1)

    @property
    def limits(self) -> Limits:
        return Limits(max_pixels=self.max_pixels, max_targets=self.max_targets)

    @model_validator(mode="after")
    def _settle_key(self) -> Self:
        if self.api_key is None and self.api_key_file:
            self.api_key = SecretStr(self.api_key_file.read_text("utf-8-sig").strip())
        if self.api_key is None and not is_loopback(self.host):
            raise ValueError(
                f"Set {_PREFIX}API_KEY to listen on {self.host}: with no key, only loopback is served."
            )
        if self.api_key is not None and not re.fullmatch(r"[!-~]+", self.api_key.get_secret_value()):
            raise ValueError("The API key must be printable ASCII with no spaces, and not empty.")
        return self


def read_settings(**given: Any) -> ServerSettings:
    """The environment's settings, under those given that are not None."""
    try:
        return ServerSettings(**{name: value for name, value in given.items() if value is not None})
    except SettingsError as error:
        raise InvalidSettingsError(f"A list or a mapping must be written as JSON: {error}.") from None
    except ValidationError as error:
        # Never the error's own text, which quotes the input and so the key.
        found = error.errors()[0]
        name = f"{_PREFIX}{str(found['loc'][0]).upper()}: " if found["loc"] else ""
        raise InvalidSettingsError(name + found["msg"].removeprefix("Value error, ")) from None
