/** The client of a followspot server, for browsers and Node: frames in, tracked boxes out. */

/** @typedef {import("./types/wire.js").components["schemas"]} Schemas Every type of the wire, by name. */
/** @typedef {Schemas["Box"]} Box */
/** @typedef {Schemas["Result"]} Result */
/** @typedef {Schemas["Target"]} Target */
/** @typedef {Schemas["SessionConfig"]} Settings */
/** @typedef {Blob | ArrayBuffer | ArrayBufferView} Image JPEG, PNG or WebP bytes. */
/** @typedef {{ image: Image, timestamp?: number }} Frame An image and its time in seconds. */
/**
 * @typedef {object} StreamOptions
 * @property {number} [inFlight] How many frames may be drawn ahead of your loop, from 1 to 64.
 * @property {(error: FollowspotError) => void} [onError] Takes each refused frame. Throw to end the stream.
 * @property {AbortSignal} [signal] Ends the stream quietly.
 */

const DEFAULT_URL = "http://127.0.0.1:8000";
const DEFAULT_TIMEOUT = 30; // seconds
const FIRST_PAUSE = 0.02; // seconds
const LONGEST_PAUSE = 0.4; // seconds
const KEPT_ANSWERS = 64; // to frames, and again to commands: what the server promises to remember
// Enough frames to keep the server busy; in live mode, one being tracked and one to follow it.
const IN_FLIGHT = { lossless: 16, live: 2 };
// A killed replica's session goes on from its last snapshot. Answered messages are kept this long, so that
// sending them again brings the session back to where it was.
const HISTORY_SECONDS = 10;
const HISTORY_BYTES = 32_000_000;
/** @type {Record<number, [code: string, message: string]>} */
const FINAL_CLOSES = {
  1009: ["frame_too_large", "A proxy on the way to the server refuses frames of this size."],
  4401: ["unauthorized", "The key or token does not open this session."],
  4404: ["unknown_session", "The session has ended or expired."],
  4409: ["replaced", "Another stream has taken over the session."],
};
const PASSING_CODES = ["unavailable", "timed_out", "unreachable", "timeout"];

/** Every failure. `message` is one line that names the cause. */
export class FollowspotError extends Error {
  /**
   * @param {string} code From the protocol's list, or one of the client's own: `unreachable`, `timeout`,
   *   `replaced`, `closed`, `unexpected_answer` and `unreadable_source`.
   * @param {string} message
   * @param {number | null} [frame] The number of the frame that a stream refused.
   */
  constructor(code, message, frame = null) {
    super(message);
    this.name = "FollowspotError";
    this.code = code;
    this.frame = frame;
  }
}

/** A followspot server. */
export class Client {
  #rest;

  /**
   * @param {string | URL} [url]
   * @param {object} [options]
   * @param {string} [options.apiKey] In Node it defaults to FOLLOWSPOT_API_KEY. A session's token can stand
   *   in for it.
   * @param {number} [options.timeout] How many seconds one answer may take, and how long a call or a stream
   *   keeps trying while the server is away.
   */
  constructor(url = DEFAULT_URL, { apiKey, timeout = DEFAULT_TIMEOUT } = {}) {
    this.#rest = new Rest(url, apiKey || globalThis.process?.env?.FOLLOWSPOT_API_KEY, timeout);
  }

  /** @param {Settings} [settings] */
  async createSession(settings = {}) {
    return new Session(this.#rest, await this.#rest.json("POST", "v1/sessions", { json: settings }));
  }

  /** @param {string} id */
  async getSession(id) {
    return new Session(this.#rest, await this.#rest.json("GET", sessionPath(id)));
  }

  /**
   * A new session that goes on from `session.snapshot()`.
   * @param {Blob | ArrayBuffer | ArrayBufferView} snapshot
   */
  async restoreSession(snapshot) {
    const bytes = await copyBytes(snapshot, "invalid_snapshot");
    return new Session(this.#rest, await this.#rest.json("POST", "v1/sessions/restore", { bytes }));
  }

  /**
   * Every session, from all pages.
   * @returns {Promise<Schemas["SessionSummary"][]>}
   */
  async listSessions() {
    const sessions = [];
    for (let after; ;) {
      /** @type {Schemas["SessionPage"]} */
      const page = await this.#rest.json("GET", "v1/sessions", { query: { after } });
      sessions.push(...page.sessions);
      if (page.next === null) return sessions;
      after = page.next;
    }
  }

  /** @returns {Promise<Schemas["CascadeSummary"][]>} */
  async listCascades() {
    return (await this.#rest.json("GET", "v1/cascades")).cascades;
  }

  /** @returns {Promise<Schemas["CascadeInfo"]>} */
  getCascade(name = "face") {
    return this.#rest.json("GET", `v1/cascades/${encodeURIComponent(name)}`);
  }

  isAlive() {
    return this.#probe("healthz");
  }

  /** False while the server is down, warming up or draining. */
  isReady() {
    return this.#probe("readyz");
  }

  /** In Prometheus's text format. */
  async metrics() {
    return new TextDecoder().decode(await this.#rest.call("GET", "metrics"));
  }

  /** @param {string} path */
  async #probe(path) {
    try {
      await this.#rest.json("GET", path, { patient: false });
      return true;
    } catch (error) {
      if (isPassing(error)) return false;
      throw error;
    }
  }
}

/**
 * One session on the server, from a `Client`. While a stream is open, changes to targets travel on it, after
 * the frames that have been drawn so far.
 */
export class Session {
  #rest;
  #path;
  /** @type {Channel | undefined} */
  #channel;

  /**
   * @param {Rest} rest
   * @param {Schemas["SessionInfo"] & { token?: string }} info
   */
  constructor(rest, info) {
    this.#rest = rest;
    this.#path = sessionPath(info.id);
    this.id = info.id;
    this.settings = info.settings;
    /** Opens this session alone: give it to a browser in place of the key. */
    this.token = info.token ?? null;
  }

  async end() {
    this.#channel?.close();
    await this.#rest.call("DELETE", this.#path);
  }

  /** @returns {Promise<Schemas["SessionInfo"]>} */
  info() {
    return this.#rest.json("GET", this.#path);
  }

  /** The whole state. It holds templates of the targets' appearance: keep it as you would a photo. */
  snapshot() {
    return this.#rest.call("GET", `${this.#path}/snapshot`);
  }

  /**
   * Follow what is in `box` on the next frame.
   * @param {Box} box
   * @returns {Promise<number>} The target's id.
   */
  async addTarget(box) {
    const json = boxBody(box);
    if (this.#channel?.isOpen) return (await this.#channel.command({ type: "add_target", ...json })).target;
    return (await this.#rest.json("POST", `${this.#path}/targets`, { json })).id;
  }

  /**
   * Keep the id, and restart the target's models from `box` on the next frame.
   * @param {number} target
   * @param {Box} box
   */
  async correctTarget(target, box) {
    const json = boxBody(box);
    if (this.#channel?.isOpen) await this.#channel.command({ type: "correct_target", target, ...json });
    else await this.#rest.call("PUT", this.#targetPath(target), { json });
  }

  /** @param {number} target */
  async removeTarget(target) {
    if (this.#channel?.isOpen) await this.#channel.command({ type: "remove_target", target });
    else await this.#rest.call("DELETE", this.#targetPath(target));
  }

  /**
   * What the target's tracker has learnt.
   * @param {number} target
   * @returns {Promise<Schemas["TargetModel"]>}
   */
  inspectTarget(target) {
    return this.#rest.json("GET", this.#targetPath(target));
  }

  /** Remove all targets and restart the clock. */
  async reset() {
    const open = this.#channel?.isOpen ? this.#channel : undefined;
    const channel = open ?? (await this.#openChannel()); // REST has no such call
    try {
      await channel.command({ type: "reset" });
    } finally {
      if (!open) await channel.close();
    }
  }

  /**
   * Track one frame over REST. With a `number`, the call is also tried again after a cut connection.
   * @param {Image | Frame} frame
   * @param {{ number?: number }} [options]
   * @returns {Promise<Result>}
   */
  async process(frame, { number } = {}) {
    const { bytes, timestamp } = await encode(frame);
    const options = { bytes, query: { frame: number, timestamp }, repeatable: number !== undefined };
    return this.#rest.json("POST", `${this.#path}/frames`, options);
  }

  /**
   * Each frame's result, in order. A cut connection is resumed, and no result is missed or repeated.
   * @param {Iterable<Image | Frame> | AsyncIterable<Image | Frame>} frames
   * @param {StreamOptions} [options]
   * @returns {AsyncGenerator<Result, void>}
   */
  async *stream(frames, options) {
    for await (const [, result] of this.streamWithFrames(frames, options)) yield result;
  }

  /**
   * As `stream`, with the frame that each result belongs to.
   * @template {Image | Frame} Source
   * @param {Iterable<Source> | AsyncIterable<Source>} frames
   * @param {StreamOptions} [options]
   * @returns {AsyncGenerator<[Source, Result], void>}
   */
  async *streamWithFrames(frames, options = {}) {
    const { inFlight = IN_FLIGHT[this.settings.mode ?? "lossless"], onError = logRefusal, signal } = options;
    if (!isIterable(frames) || ArrayBuffer.isView(frames)) {
      throw new FollowspotError("invalid_request", "A stream takes an iterable of frames.");
    }
    if (!(Number.isInteger(inFlight) && inFlight >= 1 && inFlight <= KEPT_ANSWERS)) {
      throw new FollowspotError("invalid_request", `inFlight must be from 1 to ${KEPT_ANSWERS}.`);
    }
    /** @type {Queue<{ frame: Source, answer: Answer } | { failure: unknown } | null>} */
    const deliveries = new Queue();
    /** @type {Queue<null>} */
    const tickets = new Queue();
    const channel = await this.#openChannel((failure) => deliveries.put({ failure }));
    const stop = () => channel.close();
    signal?.addEventListener("abort", stop);

    // The source is read beside the caller's loop, so a result never waits for the next frame. The feeder
    // takes a ticket before it draws a frame, and has seen the stream to its end once it holds them all.
    const feed = async () => {
      let ending = null;
      try {
        for await (const frame of frames) {
          const encoded = await encode(frame).catch((refusal) => ({ bytes: NO_BYTES, refusal }));
          channel.sendFrame(encoded, (answer) => deliveries.put({ frame, answer }));
          await tickets.get();
          if (!channel.isOpen) return;
        }
      } catch (failure) {
        ending = { failure };
      }
      for (let held = 1; held < inFlight; held++) await tickets.get();
      deliveries.put(ending);
    };

    try {
      if (signal?.aborted) return;
      for (let held = 1; held < inFlight; held++) tickets.put(null);
      feed();
      for (let delivery; (delivery = await deliveries.get()) && !signal?.aborted; tickets.put(null)) {
        if ("failure" in delivery) throw delivery.failure;
        const { frame, answer } = delivery;
        if (answer instanceof FollowspotError) onError(answer);
        else if (answer.type === "result") yield [frame, answer];
      }
    } finally {
      signal?.removeEventListener("abort", stop);
      const closed = channel.close();
      tickets.put(null); // lets the feeder close the source
      await closed;
    }
  }

  /** @param {(error: FollowspotError) => void} [onFailure] */
  async #openChannel(onFailure = () => {}) {
    this.#channel?.close();
    // The last channel's frames that were under way may yet use up their numbers.
    const channel = new Channel(this.#rest, this.#path, this.token, this.#channel?.nextFrame ?? 0, onFailure);
    this.#channel = channel;
    await channel.open();
    return channel;
  }

  /** @param {number} target */
  #targetPath(target) {
    return `${this.#path}/targets/${Number(target)}`;
  }
}

/**
 * The frames of a playing video or of a canvas, as JPEG, for `session.stream`. Each is captured when the
 * stream asks for it, so a slow link gets fewer frames, never stale ones. It ends when the video does.
 * Boxes come back in the frames' pixels, which `result.width` and `result.height` give.
 * @param {HTMLVideoElement | HTMLCanvasElement} element
 * @param {object} [options]
 * @param {number} [options.maxSide] Larger pictures are scaled down to this many pixels on the longer side.
 * @param {number} [options.quality] Of the JPEG, from 0 to 1.
 * @param {number} [options.fps] How often a canvas is captured. A video sets its own pace.
 * @returns {AsyncGenerator<{ image: Uint8Array<ArrayBuffer>, timestamp: number }, void>} Timestamps are seconds since 1970.
 */
export async function* captureFrames(element, { maxSide = 960, quality = 0.85, fps = 30 } = {}) {
  const canvas = document.createElement("canvas");
  const context = /** @type {CanvasRenderingContext2D} */ (
    canvas.getContext("2d", { alpha: false, willReadFrequently: true })
  );
  const isVideo = "videoWidth" in element;
  if (isVideo && element.readyState < element.HAVE_CURRENT_DATA && !(await nextVideoFrame(element))) return;
  for (let due = now(); ;) {
    const [width, height] = isVideo
      ? [element.videoWidth, element.videoHeight]
      : [element.width, element.height];
    if (!width || !height) throw new FollowspotError("unreadable_source", "The element has no picture.");
    const timestamp = now();
    const zoom = Math.min(1, maxSide / Math.max(width, height));
    canvas.width = Math.max(1, Math.round(width * zoom));
    canvas.height = Math.max(1, Math.round(height * zoom));
    context.drawImage(element, 0, 0, canvas.width, canvas.height);
    due = Math.max(due + 1 / fps, timestamp);
    yield { image: toJpeg(canvas, quality), timestamp };
    if (!isVideo) await sleep(due - now());
    else if (!(await nextVideoFrame(element))) return;
  }
}

/**
 * Not by `toBlob`: Chromium runs that in idle time, and so takes seconds on a busy page.
 * @param {HTMLCanvasElement} canvas
 * @param {number} quality
 */
function toJpeg(canvas, quality) {
  let text;
  try {
    text = atob(canvas.toDataURL("image/jpeg", quality).split(",")[1]);
  } catch (error) {
    throw new FollowspotError("unreadable_source", `The picture cannot be read: ${error}`);
  }
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

/**
 * @param {HTMLVideoElement} video
 * @returns {Promise<boolean>} False once the video has ended.
 */
function nextVideoFrame(video) {
  const listening = new AbortController();
  return new Promise((resolve, reject) => {
    const fail = () =>
      reject(new FollowspotError("unreadable_source", "The browser cannot play this video."));
    if (video.error) return fail();
    if (video.ended) return resolve(false);
    video.addEventListener("error", fail, { signal: listening.signal });
    video.addEventListener("ended", () => resolve(false), { signal: listening.signal });
    video.requestVideoFrameCallback(() => resolve(true));
  }).finally(() => listening.abort());
}

/** @typedef {Result | Schemas["Dropped"] | Schemas["Ack"] | FollowspotError} Answer */
/**
 * A command, or a frame and the command that describes it.
 * @typedef {object} Message
 * @property {string} text
 * @property {((answer: Answer) => void) | null} settle Takes the answer. Null once it has.
 * @property {number | null} number Null for a command.
 * @property {Uint8Array<ArrayBuffer>} bytes
 * @property {boolean} [timed] Whether the frame has a timestamp.
 * @property {FollowspotError} [refusal] Why the frame's image is left out. The empty frame still uses up its
 *   number and its turn.
 */

const NO_BYTES = new Uint8Array(0);

/** What a stream has sent, and what a new socket must send again. Answers come in the order of sending. */
class Backlog {
  /** @type {Message[]} */
  unanswered = [];
  /** @type {{ time: number, message: Message }[]} */
  #history = [];
  #historyBytes = 0;

  /**
   * Pass on a message's first answer, and no later one.
   * @param {Message} message
   * @param {Answer} answer
   * @param {number} time
   */
  answer(message, answer, time) {
    const { settle } = message;
    if (!settle) return;
    message.settle = null;
    this.unanswered.shift();
    const history = this.#history;
    history.push({ time, message });
    this.#historyBytes += message.bytes.length;
    while (
      history.length &&
      (this.#historyBytes > HISTORY_BYTES || history[0].time < time - HISTORY_SECONDS)
    ) {
      this.#historyBytes -= history[0].message.bytes.length;
      history.shift();
    }
    settle(message.refusal ?? answer);
  }

  /**
   * For a session that stands at `nextFrame`: all that it may have forgotten, then the unanswered.
   * @param {number} nextFrame
   */
  toResend(nextFrame) {
    const answered = this.#history.map(({ message }) => message);
    const known = answered.findLastIndex(({ number }) => number !== null && number < nextFrame);
    const messages = [...answered.slice(known + 1), ...this.unanswered];
    // The server knows a repeated command only while it keeps the answer.
    if (messages.filter(({ number }) => number === null).length <= KEPT_ANSWERS) return messages;
    return messages.filter(({ number, settle }) => number !== null || settle);
  }

  /** @param {FollowspotError} error */
  fail(error) {
    for (const message of this.unanswered.splice(0)) message.settle?.(error);
    this.#history = [];
  }
}

/** A session's WebSocket. Each message gets one answer, in order, however often the connection is cut. */
class Channel {
  #rest;
  #path;
  #token;
  #onFailure;
  #backlog = new Backlog();
  /** @type {Queue<null>} */
  #commandSlots = new Queue(Array(KEPT_ANSWERS).fill(null));
  /** @type {Link | undefined} */
  #link;
  /** @type {Patience | undefined} */
  #patience;
  /** @type {FollowspotError | undefined} */
  #failure;

  /**
   * @param {Rest} rest
   * @param {string} path
   * @param {string | null} token
   * @param {number} nextFrame
   * @param {(error: FollowspotError) => void} onFailure
   */
  constructor(rest, path, token, nextFrame, onFailure) {
    this.#rest = rest;
    this.#path = path;
    this.#token = token ?? rest.credential;
    this.#onFailure = onFailure;
    this.nextFrame = nextFrame;
  }

  get isOpen() {
    return !this.#failure;
  }

  async open() {
    try {
      this.#run(await this.#connectPatiently());
    } catch (error) {
      this.close(/** @type {FollowspotError} */ (error));
      throw error;
    }
  }

  async close(failure = new FollowspotError("closed", "The stream was closed.")) {
    if (!this.#failure) {
      this.#failure = failure;
      this.#onFailure(failure);
      this.#backlog.fail(failure);
    }
    await this.#link?.hangUp();
  }

  /**
   * @param {{ bytes: Uint8Array<ArrayBuffer>, timestamp?: number, refusal?: FollowspotError }} frame
   * @param {(answer: Answer) => void} settle
   */
  sendFrame({ bytes, timestamp, refusal }, settle) {
    const number = this.nextFrame++;
    if (refusal) refusal.frame = number;
    const text = JSON.stringify({ type: "frame", frame: number, timestamp });
    this.#send({ text, settle, number, bytes, refusal, timed: timestamp !== undefined });
  }

  /**
   * @param {Schemas["Command"]} fields
   * @returns {Promise<{ target: number }>}
   */
  async command(fields) {
    await this.#commandSlots.get();
    const text = JSON.stringify({
      ...fields,
      request_id: crypto.getRandomValues(new Uint32Array(2)).join("-"),
    });
    const answer = await new Promise((settle) => this.#send({ text, settle, number: null, bytes: NO_BYTES }));
    this.#commandSlots.put(null);
    if (answer instanceof FollowspotError) throw answer;
    return answer;
  }

  /** @param {Message} message */
  #send(message) {
    if (this.#failure) return message.settle?.(this.#failure);
    this.#backlog.unanswered.push(message);
    this.#link?.send(message);
  }

  /** @param {Link} link */
  async #run(link) {
    try {
      while (true) {
        const code = await link.ended;
        if (code && code in FINAL_CLOSES) throw new FollowspotError(...FINAL_CLOSES[code]);
        await this.#waitAfter(this.#rest.unreachable(code ? "the connection broke" : null));
        link = await this.#connectPatiently();
      }
    } catch (error) {
      this.close(/** @type {FollowspotError} */ (error));
    }
  }

  /**
   * One outage lasts until the stream moves again, even if the server accepts and hangs up.
   * @param {FollowspotError} error
   */
  async #waitAfter(error) {
    if (!this.#failure) await (this.#patience ??= new Patience(this.#rest.timeout)).pauseOrThrow(error);
    if (this.#failure) throw this.#failure;
  }

  async #connectPatiently() {
    while (true) {
      try {
        return await this.#connect();
      } catch (error) {
        if (!isPassing(error)) throw error;
        await this.#waitAfter(error);
      }
    }
  }

  async #connect() {
    const rest = this.#rest;
    const socket = await openSocket(new URL(`${this.#path}/stream`, rest.url), this.#token);
    const link = new Link(socket, rest.timeout, (message, text) => this.#receive(message, text));
    try {
      const opened = await link.opened;
      // Only once a replica holds the socket is it certain where the session stands. And a browser hides why
      // a handshake failed, which this call tells.
      /** @type {Schemas["SessionInfo"]} */
      const info = await rest.json("GET", this.#path, { patient: false });
      if (this.#failure) throw this.#failure;
      if (!opened) throw rest.unreachable("the WebSocket did not open");
      this.nextFrame = Math.max(this.nextFrame, info.next_frame);
      link.maxFrameBytes = info.max_frame_bytes;
      link.firstNew = info.next_frame;
      for (const message of this.#backlog.toResend(info.next_frame)) link.send(message);
    } catch (error) {
      link.hangUp();
      throw error;
    }
    if (!this.#backlog.unanswered.length) this.#patience = undefined;
    return (this.#link = link);
  }

  /**
   * @param {Message | undefined} message
   * @param {string} text
   */
  #receive(message, text) {
    if (this.#failure) return;
    /** @type {Schemas["Reply"] | undefined} */
    const reply = parseJson(text);
    if (!message || !reply) {
      this.close(new FollowspotError("unexpected_answer", "The server broke the stream's protocol."));
      return;
    }
    if (message.settle) this.#patience = undefined;
    const answer =
      reply.type === "error" ? new FollowspotError(reply.code, reply.message, reply.frame) : reply;
    this.#backlog.answer(message, answer, now());
  }
}

/** One connection. It pairs each answer with its message, and is cut when an answer is overdue. */
class Link {
  #socket;
  /** @type {Message[]} */
  #sent = [];
  #waitingSince = now();
  /** @type {number | null} What the server will number the next frame, so that it need not be told. */
  #implied = null;
  firstNew = Infinity; // a frame that the session has already seen does not move its count
  maxFrameBytes = Infinity;

  /**
   * @param {WebSocket & { terminate?: () => void }} socket
   * @param {number} timeout
   * @param {(message: Message | undefined, text: string) => void} receive
   */
  constructor(socket, timeout, receive) {
    this.#socket = socket;
    socket.onmessage = ({ data }) => {
      this.#waitingSince = now();
      receive(this.#sent.shift(), data);
    };
    /** @type {Promise<number | null>} The close code, or null after a time-out. */
    this.ended = new Promise((resolve) => {
      const watch = () => {
        const waiting = this.#sent.length || socket.readyState !== socket.OPEN;
        if (waiting && now() - this.#waitingSince > timeout) end(null);
      };
      const watching = setInterval(watch, (timeout / 8) * 1000);
      const end = (/** @type {number | null} */ code) => {
        clearInterval(watching);
        socket.onmessage = null;
        if (socket.terminate) socket.terminate();
        else socket.close();
        resolve(code);
      };
      socket.onclose = ({ code }) => end(code);
      socket.onerror = () => {}; // a close follows
    });
    /** @type {Promise<boolean>} */
    this.opened = new Promise((resolve) => {
      socket.onopen = () => resolve(true);
      this.ended.then(() => resolve(false));
    });
  }

  /** @param {Message} message */
  send(message) {
    if (this.#socket.readyState !== this.#socket.OPEN) return;
    // Leave out an image that the server would refuse, or even close the socket over.
    if (message.bytes.length > this.maxFrameBytes && message.settle) {
      const reason = `The frame has ${message.bytes.length} bytes; the limit is ${this.maxFrameBytes} bytes a frame.`;
      message.refusal = new FollowspotError("frame_too_large", reason, message.number);
      message.bytes = NO_BYTES;
    }
    if (!this.#sent.length) this.#waitingSince = now();
    this.#sent.push(message);
    const { number, timed, text, bytes } = message;
    if (number === null || timed || number !== this.#implied) this.#socket.send(text);
    if (number === null) return;
    this.#socket.send(bytes);
    this.#implied = number >= this.firstNew ? number + 1 : null;
  }

  async hangUp() {
    if (!this.#sent.length) this.#waitingSince = now();
    this.#socket.close();
    await this.ended;
  }
}

/**
 * @param {URL} url
 * @param {string} token
 * @returns {Promise<WebSocket>}
 */
async function openSocket(url, token) {
  const address = url.href.replace("http", "ws");
  if (globalThis.process?.versions?.node) {
    // Node 20 has no WebSocket of its own, and that of later versions cannot be cut at once.
    const { WebSocket } = await import("ws");
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    return /** @type {any} */ (new WebSocket(address, { headers, perMessageDeflate: false }));
  }
  const protocols = token ? ["followspot.v1", `bearer.${token}`] : ["followspot.v1"];
  try {
    return new WebSocket(address, protocols);
  } catch {
    // The cause would quote the secret.
    const reason = "The WebSocket cannot be opened. If the key has punctuation, use the session's token.";
    throw new FollowspotError("invalid_request", reason);
  }
}

/**
 * @typedef {object} CallOptions
 * @property {object} [json]
 * @property {Uint8Array<ArrayBuffer>} [bytes]
 * @property {Record<string, string | number | undefined>} [query]
 * @property {boolean} [repeatable] Whether sending the call twice applies it once.
 * @property {boolean} [patient]
 */

/** HTTP calls: credentials, time-outs, retries, and the translation of every failure. */
class Rest {
  #reached = false;

  /**
   * @param {string | URL} url
   * @param {string | undefined} credential
   * @param {number} timeout
   */
  constructor(url, credential, timeout) {
    this.name = String(url).replace(/\/+$/, "");
    if (!/^https?:\/\/[^@]+$/i.test(this.name) || !URL.canParse(this.name)) {
      throw new FollowspotError("invalid_request", "A server's address must look like http://HOST:PORT.");
    }
    this.url = new URL(`${this.name}/`);
    this.credential = (credential ?? "").trim();
    if (/[^ -~]/.test(this.credential)) {
      throw new FollowspotError("unauthorized", "A key or token must be printable ASCII.");
    }
    this.timeout = timeout;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {CallOptions} [options]
   * @returns {Promise<any>}
   */
  async json(method, path, options) {
    const answer = parseJson(new TextDecoder().decode(await this.call(method, path, options)));
    if (answer) return answer;
    throw new FollowspotError("unexpected_answer", `${this.name} did not answer with JSON.`);
  }

  /**
   * The answer's body. A call is tried again only where that cannot apply it twice.
   * @param {string} method
   * @param {string} path
   * @param {CallOptions} [options]
   */
  async call(method, path, { json, bytes, query = {}, repeatable = method !== "POST", patient = true } = {}) {
    const url = new URL(path, this.url);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const headers = new Headers(this.credential ? { Authorization: `Bearer ${this.credential}` } : {});
    if (json || bytes) headers.set("Content-Type", json ? "application/json" : "application/octet-stream");
    // With keepalive, a page that is closing can still end its session.
    const request = { method, headers, body: bytes ?? JSON.stringify(json), keepalive: method === "DELETE" };
    for (const patience = new Patience(patient ? this.timeout : 0); ;) {
      let failure, again;
      try {
        const response = await fetch(url, {
          ...request,
          signal: AbortSignal.timeout(Math.ceil(this.timeout * 1000)),
        });
        const body = new Uint8Array(await response.arrayBuffer());
        this.#reached = true;
        if (response.ok) return body;
        failure = this.#refusal(response.status, body);
        again = response.status === 503 || (repeatable && isPassing(failure));
      } catch (/** @type {any} */ error) {
        const refused = error.cause?.code === "ECONNREFUSED";
        const reason = refused
          ? "the connection was refused"
          : error.cause?.message || "the connection failed";
        failure = this.unreachable(error.name === "TimeoutError" ? null : reason);
        // A server that has never answered is down or misnamed: say so at once.
        again = this.#reached && (repeatable || refused);
      }
      if (!again) throw failure;
      await patience.pauseOrThrow(failure);
    }
  }

  /** @param {string | null} reason Null for a time-out. */
  unreachable(reason) {
    return reason === null
      ? new FollowspotError("timeout", `${this.name} did not answer within ${this.timeout} s.`)
      : new FollowspotError("unreachable", `Cannot reach ${this.name}: ${reason}.`);
  }

  /**
   * @param {number} status
   * @param {Uint8Array} body
   */
  #refusal(status, body) {
    const problem = parseJson(new TextDecoder().decode(body));
    if (problem?.code && problem.message) return new FollowspotError(problem.code, problem.message);
    return [502, 503, 504].includes(status) // a proxy's own page
      ? new FollowspotError("unavailable", `${this.name} is unavailable (HTTP ${status}).`)
      : new FollowspotError(
          "unexpected_answer",
          `${this.name} answered HTTP ${status}, not as followspot does.`,
        );
  }
}

/** Pauses between tries, which grow until the time is up. */
class Patience {
  #deadline;
  #pause = FIRST_PAUSE;

  /** @param {number} seconds */
  constructor(seconds) {
    this.#deadline = now() + seconds;
  }

  /** @param {FollowspotError} error */
  async pauseOrThrow(error) {
    if (now() >= this.#deadline) throw error;
    // The jitter keeps a dead replica's clients from all coming back at once.
    await sleep((this.#pause * (1 + Math.random())) / 2);
    this.#pause = Math.min(2 * this.#pause, LONGEST_PAUSE);
  }
}

/** @template Item */
class Queue {
  #items;
  /** @type {((item: Item) => void)[]} */
  #waiting = [];

  /** @param {Item[]} [items] */
  constructor(items = []) {
    this.#items = items;
  }

  /** @param {Item} item */
  put(item) {
    const waiter = this.#waiting.shift();
    if (waiter) waiter(item);
    else this.#items.push(item);
  }

  /** @returns {Promise<Item>} */
  async get() {
    if (this.#items.length) return /** @type {Item} */ (this.#items.shift());
    return new Promise((resolve) => this.#waiting.push(resolve));
  }
}

/** @param {Image | Frame} frame */
async function encode(frame) {
  const { image, timestamp } = "image" in Object(frame) ? /** @type {Frame} */ (frame) : { image: frame };
  if (timestamp != null && !Number.isFinite(timestamp)) {
    throw new FollowspotError("invalid_timestamp", `A timestamp must be finite seconds: got ${timestamp}.`);
  }
  return { bytes: await copyBytes(image, "undecodable_frame"), timestamp: timestamp ?? undefined };
}

/**
 * A copy, so that the source may reuse its buffer.
 * @param {unknown} data
 * @param {string} code The error's, if `data` is not bytes.
 * @returns {Promise<Uint8Array<ArrayBuffer>>}
 */
async function copyBytes(data, code) {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
  if (data instanceof ArrayBuffer) return new Uint8Array(data.slice(0));
  if (!(data instanceof Blob)) {
    throw new FollowspotError(
      code,
      `Expected a Blob, an ArrayBuffer or a Uint8Array, not this ${typeof data}.`,
    );
  }
  try {
    return new Uint8Array(await data.arrayBuffer());
  } catch (error) {
    throw new FollowspotError(code, `The Blob cannot be read: ${error}`);
  }
}

/**
 * Only the four fields, so that a DOMRect will do.
 * @param {Box} box
 */
function boxBody(box) {
  const { x, y, width, height } = box ?? {};
  if ([x, y, width, height].every(Number.isFinite)) return { box: { x, y, width, height } };
  throw new FollowspotError("invalid_box", "A box has four finite numbers: x, y, width and height.");
}

/** @param {string} id */
function sessionPath(id) {
  // Dots or nothing would name another call.
  if (/^\.*$/.test(id)) throw new FollowspotError("unknown_session", `There is no session "${id}".`);
  return `v1/sessions/${encodeURIComponent(id)}`;
}

/** @param {string} text */
function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** @param {unknown} value */
function isIterable(value) {
  return value instanceof Object && (Symbol.iterator in value || Symbol.asyncIterator in value);
}

/**
 * @param {unknown} error
 * @returns {error is FollowspotError}
 */
function isPassing(error) {
  return error instanceof FollowspotError && PASSING_CODES.includes(error.code);
}

/** @param {FollowspotError} error */
function logRefusal(error) {
  console.warn(`followspot refused frame ${error.frame}: ${error.message}`);
}

/** Seconds since 1970, on a clock that never goes back. */
function now() {
  return (performance.timeOrigin + performance.now()) / 1000;
}

/** @param {number} seconds */
function sleep(seconds) {
  return new Promise((resolve) => setTimeout(resolve, seconds * 1000));
}
