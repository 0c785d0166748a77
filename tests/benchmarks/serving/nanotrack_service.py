"""A plain rival: FastAPI, cv2.imdecode and NanoTrack, on the same paths as followspot."""

import json
import socket

import cv2
import numpy as np
import uvicorn
from fastapi import FastAPI, WebSocket
from fastapi.concurrency import run_in_threadpool

from tests.footage import DATA

app = FastAPI()


class Follower:
    def __init__(self, box):
        parameters = cv2.TrackerNano_Params()
        parameters.backbone = str(DATA / "peers" / "nanotrack_backbone_sim.onnx")
        parameters.neckhead = str(DATA / "peers" / "nanotrack_head_sim.onnx")
        self._tracker = cv2.TrackerNano.create(parameters)
        self._first_box = [round(value) for value in box.values()]

    def process(self, data):
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
        if self._first_box:
            box, self._first_box = self._first_box, None
            self._tracker.init(image, box)
            return box
        return self._tracker.update(image)[1]


@app.post("/v1/sessions")
async def create():
    return {"id": "any"}


@app.websocket("/v1/sessions/any/stream")
async def stream(client: WebSocket):
    await client.accept()
    follower = Follower((await client.receive_json())["box"])
    await client.send_json({"type": "ack"})
    async for data in client.iter_bytes():
        await client.send_json({"type": "result", "box": await run_in_threadpool(follower.process, data)})


if __name__ == "__main__":
    cv2.setNumThreads(1)
    listener = socket.create_server(("127.0.0.1", 0))
    print(json.dumps({"event": "ready", "url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical", ws_per_message_deflate=False)).run([listener])
