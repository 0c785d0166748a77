// The JavaScript SDK's calls and errors. test_js.py runs this, and names a server with a key, and frames.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { Client } from "../../clients/js/followspot.js";

const { SERVER, FRAMES } = process.env;
const jpegs = readdirSync(FRAMES)
  .sort()
  .map((name) => readFileSync(`${FRAMES}/${name}`));
const box = { x: 66, y: 78, width: 67, height: 85 };
const client = new Client(SERVER);

async function collect(results) {
  const all = [];
  for await (const result of results) all.push(result);
  return all;
}

async function listen(context, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  context.after(() => server.close().closeAllConnections());
  return [server, `http://127.0.0.1:${server.address().port}`];
}

test("a session's life", async () => {
  const session = await client.createSession({ tracker: "fisher", detect_faces: false });
  const target = await session.addTarget({ ...box, top: 78 });
  const first = await session.process({ image: jpegs[0], timestamp: 5 }, { number: 10 });
  assert.deepEqual([first.frame, first.timestamp, first.targets[0].id], [10, 5, target]);
  assert.deepEqual((await session.info()).latest_result, first);
  assert.ok((await session.inspectTarget(target)).fisher.weights.length);

  const twin = await client.restoreSession(await session.snapshot());
  assert.deepEqual((await twin.process(jpegs[1])).targets, (await session.process(jpegs[1])).targets);

  const moved = { x: 10, y: 20, width: 40, height: 30 };
  await session.correctTarget(target, moved);
  assert.deepEqual((await session.process(jpegs[2])).targets[0].box, moved);
  await session.removeTarget(target);
  assert.equal((await session.info()).target_count, 0);
  await session.addTarget(box);
  await session.reset();
  assert.equal((await session.info()).target_count, 0);
  await session.end();
  await assert.rejects(session.info(), { name: "FollowspotError", code: "unknown_session" });
});

test("the server's own calls, and sessions across pages", async () => {
  assert.deepEqual([await client.isAlive(), await client.isReady()], [true, true]);
  assert.match(await client.metrics(), /followspot_/);
  assert.equal((await client.getCascade()).features.length, (await client.listCascades())[0].feature_count);
  const before = (await client.listSessions()).length;
  for (let count = 0; count < 101; count++) await client.createSession();
  assert.equal((await client.listSessions()).length, before + 101);
});

test("a token opens its own session alone", async () => {
  const { id, token } = await client.createSession();
  const guest = new Client(SERVER, { apiKey: token });
  assert.equal((await collect((await guest.getSession(id)).stream(jpegs.slice(0, 2)))).length, 2);
  await assert.rejects(guest.createSession(), { code: "unauthorized" });
});

test("a key with punctuation opens a stream", async () => {
  const session = await client.getSession((await client.createSession()).id);
  assert.equal((await collect(session.stream(jpegs.slice(0, 2)))).length, 2);
});

test("bad input is named", async () => {
  const session = await client.createSession();
  await assert.rejects(client.createSession({ tracker: "best" }), { code: "invalid_settings" });
  await assert.rejects(client.getSession(".."), { code: "unknown_session" });
  await assert.rejects(session.addTarget({ ...box, x: NaN }), { code: "invalid_box" });
  await assert.rejects(session.process("face.jpg"), { code: "undecodable_frame", message: /string/ });
  await assert.rejects(collect(session.stream(jpegs[0])), { message: /iterable of frames/ });
  await assert.rejects(collect(session.stream(jpegs, { inFlight: 0 })), { message: /inFlight/ });
  assert.throws(() => new Client("localhost:8000"), { message: /HOST:PORT/ });
});

test("any kind of bytes is a frame, and what is not costs only itself", async () => {
  const session = await client.createSession();
  const copy = new Uint8Array(jpegs[0]);
  const frames = [
    new Blob([copy]),
    null,
    copy.buffer,
    { image: copy, timestamp: NaN },
    new DataView(copy.buffer),
  ];
  const refused = [];
  const onError = ({ frame, code }) => refused.push([frame, code]);
  const pairs = await collect(session.streamWithFrames(frames, { onError }));
  assert.deepEqual(
    pairs.map(([frame, result]) => [frames.indexOf(frame), result.frame]),
    [
      [0, 0],
      [2, 2],
      [4, 4],
    ],
  );
  assert.deepEqual(refused, [
    [1, "undecodable_frame"],
    [3, "invalid_timestamp"],
  ]);
});

test("frames are drawn a bounded number ahead, and breaking off closes the source", async () => {
  const session = await client.createSession();
  let drawn = 0;
  let close;
  const closed = new Promise((resolve) => (close = resolve));
  function* source() {
    try {
      while (true) yield jpegs[drawn++ % jpegs.length];
    } finally {
      close();
    }
  }
  for await (const { frame } of session.stream(source(), { inFlight: 3 })) {
    while ((await session.info()).next_frame < frame + 3);
    assert.equal(drawn, frame + 3);
    if (frame === 4) break;
  }
  await closed;
  assert.equal((await collect(session.stream([jpegs[0]])))[0].frame, 7);
});

test("a result does not wait for the next frame, and a signal ends a stalled stream", async () => {
  const session = await client.createSession();
  const stop = new AbortController();
  async function* stalled() {
    yield jpegs[0];
    await new Promise(() => {});
  }
  let count = 0;
  for await (const _ of session.stream(stalled(), { signal: stop.signal })) {
    count++;
    setTimeout(() => stop.abort());
  }
  assert.equal(count, 1);
});

test("a failing source gives its results first", async () => {
  const session = await client.createSession();
  function* source() {
    yield* jpegs.slice(0, 5);
    throw new Error("unplugged");
  }
  const seen = [];
  await assert.rejects(async () => {
    for await (const { frame } of session.stream(source())) seen.push(frame);
  }, /unplugged/);
  assert.deepEqual(seen, [0, 1, 2, 3, 4]);
});

test("a server that is down, mute or another program is named", async (context) => {
  const [server, down] = await listen(context);
  await once(server.close(), "close");
  await assert.rejects(new Client(down).createSession(), {
    message: `Cannot reach ${down}: the connection was refused.`,
  });
  assert.equal(await new Client(down).isReady(), false);
  const [, mute] = await listen(context, () => {});
  await assert.rejects(new Client(mute, { timeout: 0.2 }).createSession(), { code: "timeout" });
  const [, other] = await listen(context, (_, response) => response.end("<html>"));
  await assert.rejects(new Client(other).createSession(), { code: "unexpected_answer" });
});

test("a call is tried again only where it cannot apply twice", async (context) => {
  const statuses = [503, 200, 502, 504, 200, 502, 200];
  const [, url] = await listen(context, (_, response) =>
    response.writeHead(statuses.shift()).end('{"id": "a"}'),
  );
  const session = await new Client(url).createSession();
  await session.info();
  await assert.rejects(session.addTarget(box), { code: "unavailable" });
  assert.deepEqual(statuses, [200]);
});
