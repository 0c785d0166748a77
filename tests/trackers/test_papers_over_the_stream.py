"""Both papers' trackers on David, through a real server and a plain WebSocket client."""

import numpy as np

from followspot import Box
from followspot.offline.scores import overlaps
from followspot.offline.sequences import find_sequences
from tests.footage import DATA, needs_data
from tests.server.talk import ask

pytestmark = needs_data
DAVID = DATA / "faces" / "David"


def stream(server, frames=None, *, from_first_box=False, **settings):
    """The first target in each frame that has one, and each frame's IoU with its label."""
    labels = find_sequences(DAVID)[0].boxes[:frames]
    with server.stream(server.create(**settings)) as socket:
        if from_first_box:
            box = dict(zip(Box.model_fields, labels[0].tolist(), strict=True))
            assert ask(socket, {"type": "add_target", "box": box})["type"] == "ack"
        results = [ask(socket, path.read_bytes()) for path in sorted((DAVID / "img").iterdir())[:frames]]
    firsts = [(result["targets"] or [{"box": None}])[0] for result in results]
    boxes = [list(target["box"].values()) if target["box"] else [0] * 4 for target in firsts]
    return [target for target in firsts if "id" in target], overlaps(np.array(boxes), labels)


def test_cascade_finds_and_holds_him_as_he_turns(server):
    targets, overlap = stream(server, tracker="cascade")
    assert (overlap > 0.3).mean() >= 0.9
    assert len({target["id"] for target in targets}) == 1
    narrow, wide = np.percentile([target["warp"] for target in targets], [2, 98])
    assert wide - narrow > 0.1
    assert len(targets[0]["rejected_features"]) < 10 and len(targets[100]["rejected_features"]) > 200


def test_fisher_follows_him_from_his_first_box(server):
    targets, overlap = stream(server, 100, from_first_box=True, tracker="fisher", detect_faces=False)
    assert overlap.min() > 0.3
    assert {target["state"] for target in targets} == {"tracking"}
