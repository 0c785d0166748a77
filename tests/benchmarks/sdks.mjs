// Node's side of sdks.py: takes one request a line, and answers "done".

import assert from "node:assert/strict";
import { on, once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { Client } from "../../clients/js/followspot.js";

const WebSocket = createRequire(new URL("../../clients/js/", import.meta.url))("ws");
const url = process.argv[2];
const client = new Client(url);

async function streamBare(path, frames, inFlight) {
  const socket = new WebSocket(`${url}${path}/stream`, { perMessageDeflate: false });
  await once(socket, "open");
  frames.slice(0, inFlight).forEach((frame) => socket.send(frame));
  let answered = 0;
  for await (const [text] of on(socket, "message")) {
    assert.equal(JSON.parse(text).type, "result");
    if (answered + inFlight < frames.length) socket.send(frames[answered + inFlight]);
    if (++answered === frames.length) break;
  }
  socket.close();
  await once(socket, "close");
}

async function streamWithSdk(path, frames) {
  const session = await client.getSession(path.split("/").at(-1));
  let answered = 0;
  for await (const _ of session.stream(frames)) answered++;
  assert.equal(answered, frames.length);
}

let images = [];
for await (const line of createInterface({ input: process.stdin })) {
  const { jpegs, path, order, bare } = JSON.parse(line);
  if (jpegs) images = jpegs.map((hex) => Buffer.from(hex, "hex"));
  else
    await (bare ? streamBare : streamWithSdk)(
      path,
      order.map((pose) => images[pose]),
      bare,
    );
  console.log("done");
}
