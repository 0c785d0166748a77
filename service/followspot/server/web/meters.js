/** Frame rate, latency and the server's time, as means over the last second or so. */

import { byId, setText } from "./drawing.js";

/** @import { Result } from "./followspot.js" */

const PERIOD = 1; // seconds

export class Meters {
  #since = 0;
  #frames = 0;
  #latency = 0;
  #work = 0;

  reset() {
    this.#since = this.#frames = this.#latency = this.#work = 0;
    for (const id of ["rate", "latency", "work"]) setText(byId(id), "–");
  }

  /** @param {Result} result Its timestamp is when the frame was captured, by this page's clock. */
  count(result) {
    const now = (performance.timeOrigin + performance.now()) / 1000;
    if (!this.#since) return void (this.#since = now);
    this.#frames++;
    this.#latency += (now - result.timestamp) * 1000;
    this.#work += result.timing_ms.decode + result.timing_ms.track;
    if (now - this.#since < PERIOD) return;
    setText(byId("rate"), (this.#frames / (now - this.#since)).toFixed(0));
    setText(byId("latency"), (this.#latency / this.#frames).toFixed(0));
    setText(byId("work"), (this.#work / this.#frames).toFixed(1));
    this.#since = now;
    this.#frames = this.#latency = this.#work = 0;
  }
}
