// Plays a script of frames and boxes through the JavaScript SDK, for test_streaming.py.

import { readFileSync } from "node:fs";
import { Client, FollowspotError } from "../../clients/js/followspot.js";

const { url, id, timeout, script } = JSON.parse(readFileSync(0, "utf8"));
const session = await new Client(url, { timeout }).getSession(id);
const seen = [];

async function* frames() {
  for (const step of script) {
    if (typeof step === "string") yield Buffer.from(step, "hex");
    else await session.addTarget(step);
  }
}

try {
  const onError = ({ frame, code }) => seen.push({ frame, code });
  for await (const result of session.stream(frames(), { onError })) seen.push(result);
} catch (error) {
  if (!(error instanceof FollowspotError)) throw error;
  seen.push({ raised: error.code });
}
console.log(JSON.stringify(seen));
