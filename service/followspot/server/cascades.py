"""The cascades on offer, and the calls that describe them."""

from collections.abc import Mapping
from pathlib import Path

from fastapi import APIRouter

from followspot.cascade.model import Cascade, default_cascade, load_cascade
from followspot.reports import WeightedRectangle
from followspot.server import wire
from followspot.server.refusals import UnknownCascadeError
from followspot.session.config import DEFAULT_CASCADE


def load_cascades(files: Mapping[str, Path]) -> dict[str, Cascade]:
    return {DEFAULT_CASCADE: default_cascade()} | {name: load_cascade(path) for name, path in files.items()}


def cascade_routes(cascades: Mapping[str, Cascade]) -> APIRouter:
    router = APIRouter(prefix="/v1/cascades", tags=["cascades"])

    @router.get("")
    async def list_cascades() -> wire.CascadeList:
        """A session picks one by `cascade_name`."""
        return wire.CascadeList(cascades=[_summary(*named) for named in cascades.items()])

    # Not async: thousands of features are too much work for the event loop.
    @router.get("/{name}")
    def read_cascade(name: str) -> wire.CascadeInfo:
        """Each feature's stage and rectangles, so that rejected ones can be drawn."""
        if name not in cascades:
            raise UnknownCascadeError(f"There is no such cascade. Those on offer are: {', '.join(cascades)}.")
        return wire.CascadeInfo(**dict(_summary(name, cascades[name])), features=_features(cascades[name]))

    return router


def _summary(name: str, cascade: Cascade) -> wire.CascadeSummary:
    return wire.CascadeSummary(
        name=name,
        width=cascade.width,
        height=cascade.height,
        box_width=cascade.fit[0],
        box_height=cascade.fit[1],
        stage_count=len(cascade.stage_ends),
        feature_count=len(cascade.thresholds),
    )


def _features(cascade: Cascade) -> list[wire.CascadeFeature]:
    shares = cascade.rectangles / [cascade.width, cascade.height, cascade.width, cascade.height]
    return [
        wire.CascadeFeature(
            stage=stage,
            rectangles=[
                WeightedRectangle(x=x, y=y, width=width, height=height, weight=weight)
                for (x, y, width, height), weight in zip(rectangles, weights, strict=True)
                if weight
            ],
        )
        for stage, rectangles, weights in zip(
            cascade.stump_stages.tolist(), shares.tolist(), cascade.weights.tolist(), strict=True
        )
    ]
