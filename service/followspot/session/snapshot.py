"""A session's whole state as bytes, with no code in them.

The layout is a 16-byte prefix (magic, format version, CRC-32 of the rest) and a safetensors file. Its tensor
`record` is JSON: the settings and every scalar. The other tensors are the models' arrays. Scalars and arrays
are named by their path through `Stateful.saved`, so renaming a saved attribute needs a new format version
and a migration.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, ValidationError

from followspot.cascade.model import Cascade
from followspot.errors import InvalidSnapshotError, TooManyTargetsError, explain
from followspot.session.config import SessionConfig
from followspot.session.migrations import MIGRATIONS, MISFITS, Values
from followspot.session.results import Event, Result
from followspot.session.roster import Roster
from followspot.session.track import Track
from followspot.stateful import Stateful

VERSION = len(MIGRATIONS) + 1
_MAGIC = b"FOLLOWSP"
_PREFIX = struct.Struct("<8sII")
_LARGEST = 1e18  # no model holds more, and sums of squares of such numbers stay finite
_WORD = 2**64

_Scalar = (
    StrictBool | Annotated[StrictInt, Field(ge=-(2**62), le=2**62)] | Annotated[float, Field(strict=True)]
)


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    config: SessionConfig
    cascade_checksum: int
    target_ids: list[Annotated[int, Field(ge=1)]]
    next_id: int = Field(ge=1, lt=2**53)
    events: list[Event]
    last_result: Result | None
    scalars: dict[str, _Scalar]


def write(session: Stateful, roster: Roster, last_result: Result | None) -> bytes:
    values = {path: _storable(getattr(owner, name)) for path, owner, name in _slots(session, roster)}
    arrays = {path: value for path, value in values.items() if isinstance(value, np.ndarray)}
    record = Record(
        config=roster.config,
        cascade_checksum=_checksum(roster.cascade),
        target_ids=list(roster.tracks),
        next_id=roster.next_id,
        events=roster.events,
        last_result=last_result,
        scalars={path: value for path, value in values.items() if path not in arrays},
    )
    body = safetensors.numpy.save(
        arrays | {"record": np.frombuffer(record.model_dump_json().encode(), np.uint8)}
    )
    return _PREFIX.pack(_MAGIC, VERSION, zlib.crc32(body)) + body


class Stored(NamedTuple):
    """A snapshot that has been parsed, but not yet compared with the models that it is for."""

    record: Record
    values: Values

    def fill(self, session: Stateful, roster: Roster) -> None:
        """Put the state into a blank session that has the record's settings."""
        record = self.record
        if record.cascade_checksum != _checksum(roster.cascade):
            raise InvalidSnapshotError(
                f"The snapshot was made with another cascade than the {record.config.cascade_name!r} here."
            )
        if len(record.target_ids) > roster.max_targets:
            raise TooManyTargetsError(
                f"The limit is {roster.max_targets} targets; the snapshot has {len(record.target_ids)}."
            )
        if record.next_id <= max(record.target_ids, default=0):
            raise InvalidSnapshotError("The snapshot would use a target's id again.")
        roster.next_id, roster.events = record.next_id, record.events
        _fill("session", session, self.values)
        for target_id in record.target_ids:
            track = roster.tracks[target_id] = Track(target_id, roster.blank_tracker())
            _fill(f"target{target_id}", track, self.values)


def read(data: bytes) -> Stored:
    if len(data) < _PREFIX.size or data[: len(_MAGIC)] != _MAGIC:
        raise InvalidSnapshotError("This is not a followspot snapshot.")
    _, version, checksum = _PREFIX.unpack_from(data)
    body = bytes(data[_PREFIX.size :])
    if not 1 <= version <= VERSION:
        raise InvalidSnapshotError(
            f"The snapshot has format version {version}; this release reads 1 to {VERSION}."
        )
    if zlib.crc32(body) != checksum:
        raise InvalidSnapshotError("The snapshot is damaged or cut short: its checksum does not match.")
    try:
        arrays = safetensors.numpy.load(body)
        record = Record.model_validate_json(arrays.pop("record").tobytes())
        values: Values = record.scalars | arrays
        for migrate in MIGRATIONS[version - 1 :]:
            migrate(values, record.config.tracker, record.target_ids)
        return Stored(record, values)
    except ValidationError as error:
        raise InvalidSnapshotError(f"The snapshot's record is not valid: {explain(error)}") from None
    except (safetensors.SafetensorError, *MISFITS) as error:
        raise InvalidSnapshotError(f"The snapshot's contents cannot be read: {error}") from None


def _slots(session: Stateful, roster: Roster) -> Iterator[tuple[str, Stateful, str]]:
    yield from _walk("session", session)
    for target_id, track in roster.tracks.items():
        yield from _walk(f"target{target_id}", track)


def _walk(prefix: str, owner: Stateful) -> Iterator[tuple[str, Stateful, str]]:
    """The path, owner and attribute name of every saved value."""
    for name in owner.saved:
        path, value = f"{prefix}.{name.lstrip('_')}", getattr(owner, name)
        if isinstance(value, Stateful):
            yield from _walk(path, value)
        else:
            yield path, owner, name


def _storable(value: Any) -> Any:
    if isinstance(value, np.random.Generator):
        state = value.bit_generator.state
        words = [*divmod(state["state"]["state"], _WORD), *divmod(state["state"]["inc"], _WORD)]
        return np.array([*words, state["has_uint32"], state["uinteger"]], np.uint64)
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value)
    return value.item() if isinstance(value, np.generic) else value


def _fill(prefix: str, model: Stateful, values: Values) -> None:
    for path, owner, name in _walk(prefix, model):
        blank, value = getattr(owner, name), values.get(path)
        if not _fits(value, _storable(blank)):
            raise InvalidSnapshotError(
                f"The snapshot's {path} is missing, or has the wrong type, shape or range."
            )
        if isinstance(blank, np.random.Generator):
            high, low, step_high, step_low, has_spare, spare = values[path].tolist()
            blank.bit_generator.state = {
                "bit_generator": "PCG64",
                "state": {"state": high * _WORD + low, "inc": step_high * _WORD + step_low},
                "has_uint32": has_spare % 2,
                "uinteger": spare % 2**32,
            }
        elif isinstance(blank, np.ndarray):
            blank[...] = value  # in place, which keeps any alignment and views
        else:
            setattr(owner, name, value)


def _fits(value: Any, blank: Any) -> bool:
    if type(value) is not type(blank):
        return False
    if isinstance(blank, np.ndarray) and (value.dtype, value.shape) != (blank.dtype, blank.shape):
        return False
    return np.asarray(value).dtype.kind != "f" or float(np.abs(value).max(initial=0)) <= _LARGEST


def _checksum(cascade: Cascade) -> int:
    return zlib.crc32(b"".join(np.asarray(part).tobytes() for part in cascade))
