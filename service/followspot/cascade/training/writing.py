"""OpenCV's XML format for a cascade, written by OpenCV's own serialiser."""

from collections.abc import Sequence
from typing import Any

import cv2

from followspot.cascade.model import Stage


def to_xml(width: int, height: int, stages: Sequence[Stage]) -> str:
    stumps = [stump for stage in stages for stump in stage.stumps]
    indices = iter(range(len(stumps)))
    cascade = {
        "stageType": "BOOST",
        "featureType": "HAAR",
        "height": height,
        "width": width,
        "stageParams": {"maxWeakCount": max(len(stage.stumps) for stage in stages)},
        "featureParams": {"maxCatCount": 0},
        "stageNum": len(stages),
        "stages": [
            {
                "maxWeakCount": len(stage.stumps),
                "stageThreshold": stage.threshold,
                "weakClassifiers": [
                    {
                        "internalNodes": [0, -1, next(indices), stump.threshold],
                        "leafValues": [stump.below, stump.above],
                    }
                    for stump in stage.stumps
                ],
            }
            for stage in stages
        ],
        "features": [{"rects": stump.rectangles} for stump in stumps],
    }
    storage = cv2.FileStorage(".xml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    _write(storage, "cascade", cascade)
    return storage.releaseAndGetString()


def _write(storage: cv2.FileStorage, name: str, value: Any) -> None:
    if isinstance(value, str | int | float):
        storage.write(name, value)
        return
    named = isinstance(value, dict)
    storage.startWriteStruct(name, cv2.FILE_NODE_MAP if named else cv2.FILE_NODE_SEQ)
    for key, item in value.items() if named else (("", item) for item in value):
        _write(storage, key, item)
    storage.endWriteStruct()
