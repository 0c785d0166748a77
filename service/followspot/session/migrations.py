"""Bringing a snapshot's values from each format version to the next.

A migration names its numbers itself, since the models' own may change. What it returns is checked like any
snapshot's values; what it is given has not been, so it may raise any of MISFITS.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from followspot.jit import Floats

Values = dict[str, Any]
MISFITS = (AttributeError, LookupError, TypeError, ValueError)

_RUNGS = 9  # in format 1's ladders of outlines


def _from_1(values: Values, tracker: str, target_ids: list[int]) -> None:
    changed_at = values["session.finder.changes.changed_at"].reshape(2, 48, 48)
    finder = {
        "alert_until": 0.0,
        "allowance": 0.0,
        "credit": -values["session.finder.debt"],
        "next_zoom": 0.0,
        "changes.changed_at": changed_at[[0, 1, 0]],
        "candidates.fixtures.rows": np.zeros((8, 5)),
    }
    values |= {f"session.finder.{name}": value for name, value in finder.items()}
    for target_id in set(target_ids):
        values[f"target{target_id}.nested"] = False
        if tracker == "fusion":
            _fusion_from_1(values, f"target{target_id}.tracker.")


def _fusion_from_1(values: Values, prefix: str) -> None:
    added = {
        "shape.templates.templates": _outlines_from_spectra(values.pop(prefix + "pose.templates")),
        "shape.first_aspect": values[prefix + "first_aspect"],
        "shape.trend": 0.0,
        "roamer.promising": values[prefix + "roamer.lead"],
        "anchor.exact": bool(values[prefix + "detected"] and values[prefix + "anchor.weight"] > 0),
        "anchor.unseen_for": 0.0,
        "anchor.credit": 0.5 + 0.5 * values[prefix + "anchor.sightings"],
        "evidence.usual_outline": 0.75,
        "evidence.usual_similarity": 4.0,
        "evidence.best_outline": 0.0,
        "evidence.best_colour": 0.0,
        # With no usual correlation, the blank thumbnail is not taken for a cut.
        "scene.thumbnail": np.zeros((8, 16), np.float32),
        "scene.usual": 0.0,
    }
    values |= {prefix + name: value for name, value in added.items()}


def _outlines_from_spectra(spectra: Floats) -> Floats:
    """Format 1 kept each axis's ladder as a spectrum. Today's templates are two of its rungs."""
    parts = spectra.reshape(3, _RUNGS // 2 + 1, 2, 2304)
    pairs = np.fft.irfft(parts[:, :, 0] + 1j * parts[:, :, 1], _RUNGS, axis=1)[:, [-1, 1]]
    return np.asarray(pairs / (np.linalg.norm(pairs, axis=2, keepdims=True) + 1e-9), np.float32)


MIGRATIONS: tuple[Callable[[Values, str, list[int]], None], ...] = (_from_1,)
"""From version 1 on. Each changes the values in place."""
