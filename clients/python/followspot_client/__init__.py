"""The client of a followspot server. `models` has the wire's types; `video` reads cameras and files."""

from followspot_client.aio import AsyncClient, AsyncSession
from followspot_client.blocking import Client, Session
from followspot_client.errors import (
    AccessError,
    ConflictError,
    FollowspotError,
    InvalidInputError,
    LimitError,
    NotFoundError,
    ServerError,
    SourceError,
    UnavailableError,
)
from followspot_client.frames import Frame
from followspot_client.models import Box, Event, Result, Target

__all__ = [
    "AccessError",
    "AsyncClient",
    "AsyncSession",
    "Box",
    "Client",
    "ConflictError",
    "Event",
    "FollowspotError",
    "Frame",
    "InvalidInputError",
    "LimitError",
    "NotFoundError",
    "Result",
    "ServerError",
    "Session",
    "SourceError",
    "Target",
    "UnavailableError",
]
