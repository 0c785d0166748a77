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
export function captureFrames(element: HTMLVideoElement | HTMLCanvasElement, { maxSide, quality, fps }?: {
    maxSide?: number | undefined;
    quality?: number | undefined;
    fps?: number | undefined;
}): AsyncGenerator<{
    image: Uint8Array<ArrayBuffer>;
    timestamp: number;
}, void>;
/** Every failure. `message` is one line that names the cause. */
export class FollowspotError extends Error {
    /**
     * @param {string} code From the protocol's list, or one of the client's own: `unreachable`, `timeout`,
     *   `replaced`, `closed`, `unexpected_answer` and `unreadable_source`.
     * @param {string} message
     * @param {number | null} [frame] The number of the frame that a stream refused.
     */
    constructor(code: string, message: string, frame?: number | null);
    code: string;
    frame: number | null;
}
/** A followspot server. */
export class Client {
    /**
     * @param {string | URL} [url]
     * @param {object} [options]
     * @param {string} [options.apiKey] In Node it defaults to FOLLOWSPOT_API_KEY. A session's token can stand
     *   in for it.
     * @param {number} [options.timeout] How many seconds one answer may take, and how long a call or a stream
     *   keeps trying while the server is away.
     */
    constructor(url?: string | URL, { apiKey, timeout }?: {
        apiKey?: string | undefined;
        timeout?: number | undefined;
    });
    /** @param {Settings} [settings] */
    createSession(settings?: Settings): Promise<Session>;
    /** @param {string} id */
    getSession(id: string): Promise<Session>;
    /**
     * A new session that goes on from `session.snapshot()`.
     * @param {Blob | ArrayBuffer | ArrayBufferView} snapshot
     */
    restoreSession(snapshot: Blob | ArrayBuffer | ArrayBufferView): Promise<Session>;
    /**
     * Every session, from all pages.
     * @returns {Promise<Schemas["SessionSummary"][]>}
     */
    listSessions(): Promise<Schemas["SessionSummary"][]>;
    /** @returns {Promise<Schemas["CascadeSummary"][]>} */
    listCascades(): Promise<Schemas["CascadeSummary"][]>;
    /** @returns {Promise<Schemas["CascadeInfo"]>} */
    getCascade(name?: string): Promise<Schemas["CascadeInfo"]>;
    isAlive(): Promise<boolean>;
    /** False while the server is down, warming up or draining. */
    isReady(): Promise<boolean>;
    /** In Prometheus's text format. */
    metrics(): Promise<string>;
    #private;
}
/**
 * One session on the server, from a `Client`. While a stream is open, changes to targets travel on it, after
 * the frames that have been drawn so far.
 */
export class Session {
    /**
     * @param {Rest} rest
     * @param {Schemas["SessionInfo"] & { token?: string }} info
     */
    constructor(rest: Rest, info: Schemas["SessionInfo"] & {
        token?: string;
    });
    id: string;
    settings: {
        tracker?: "fusion" | "cascade" | "fisher";
        detect_faces?: boolean;
        min_size?: number;
        mode?: "lossless" | "live";
        fps?: number;
        seed?: number;
        coast_seconds?: number;
        forget_seconds?: number;
        cascade_name?: string;
        finder?: import("./wire.js").components["schemas"]["FinderSettings"];
        fusion?: import("./wire.js").components["schemas"]["FusionSettings"];
        cascade?: import("./wire.js").components["schemas"]["CascadeSettings"];
        fisher?: import("./wire.js").components["schemas"]["FisherSettings"];
    };
    /** Opens this session alone: give it to a browser in place of the key. */
    token: string | null;
    end(): Promise<void>;
    /** @returns {Promise<Schemas["SessionInfo"]>} */
    info(): Promise<Schemas["SessionInfo"]>;
    /** The whole state. It holds templates of the targets' appearance: keep it as you would a photo. */
    snapshot(): Promise<Uint8Array<ArrayBuffer>>;
    /**
     * Follow what is in `box` on the next frame.
     * @param {Box} box
     * @returns {Promise<number>} The target's id.
     */
    addTarget(box: Box): Promise<number>;
    /**
     * Keep the id, and restart the target's models from `box` on the next frame.
     * @param {number} target
     * @param {Box} box
     */
    correctTarget(target: number, box: Box): Promise<void>;
    /** @param {number} target */
    removeTarget(target: number): Promise<void>;
    /**
     * What the target's tracker has learnt.
     * @param {number} target
     * @returns {Promise<Schemas["TargetModel"]>}
     */
    inspectTarget(target: number): Promise<Schemas["TargetModel"]>;
    /** Remove all targets and restart the clock. */
    reset(): Promise<void>;
    /**
     * Track one frame over REST. With a `number`, the call is also tried again after a cut connection.
     * @param {Image | Frame} frame
     * @param {{ number?: number }} [options]
     * @returns {Promise<Result>}
     */
    process(frame: Image | Frame, { number }?: {
        number?: number;
    }): Promise<Result>;
    /**
     * Each frame's result, in order. A cut connection is resumed, and no result is missed or repeated.
     * @param {Iterable<Image | Frame> | AsyncIterable<Image | Frame>} frames
     * @param {StreamOptions} [options]
     * @returns {AsyncGenerator<Result, void>}
     */
    stream(frames: Iterable<Image | Frame> | AsyncIterable<Image | Frame>, options?: StreamOptions): AsyncGenerator<Result, void>;
    /**
     * As `stream`, with the frame that each result belongs to.
     * @template {Image | Frame} Source
     * @param {Iterable<Source> | AsyncIterable<Source>} frames
     * @param {StreamOptions} [options]
     * @returns {AsyncGenerator<[Source, Result], void>}
     */
    streamWithFrames<Source extends Image | Frame>(frames: Iterable<Source> | AsyncIterable<Source>, options?: StreamOptions): AsyncGenerator<[Source, Result], void>;
    #private;
}
/**
 * Every type of the wire, by name.
 */
export type Schemas = import("./wire.js").components["schemas"];
export type Box = Schemas["Box"];
export type Result = Schemas["Result"];
export type Target = Schemas["Target"];
export type Settings = Schemas["SessionConfig"];
/**
 * JPEG, PNG or WebP bytes.
 */
export type Image = Blob | ArrayBuffer | ArrayBufferView;
/**
 * An image and its time in seconds.
 */
export type Frame = {
    image: Image;
    timestamp?: number;
};
export type StreamOptions = {
    /**
     * How many frames may be drawn ahead of your loop, from 1 to 64.
     */
    inFlight?: number | undefined;
    /**
     * Takes each refused frame. Throw to end the stream.
     */
    onError?: ((error: FollowspotError) => void) | undefined;
    /**
     * Ends the stream quietly.
     */
    signal?: AbortSignal | undefined;
};
export type Answer = Result | Schemas["Dropped"] | Schemas["Ack"] | FollowspotError;
/**
 * A command, or a frame and the command that describes it.
 */
export type Message = {
    text: string;
    /**
     * Takes the answer. Null once it has.
     */
    settle: ((answer: Answer) => void) | null;
    /**
     * Null for a command.
     */
    number: number | null;
    bytes: Uint8Array<ArrayBuffer>;
    /**
     * Whether the frame has a timestamp.
     */
    timed?: boolean | undefined;
    /**
     * Why the frame's image is left out. The empty frame still uses up its
     * number and its turn.
     */
    refusal?: FollowspotError | undefined;
};
export type CallOptions = {
    json?: object | undefined;
    bytes?: Uint8Array<ArrayBuffer> | undefined;
    query?: Record<string, string | number | undefined> | undefined;
    /**
     * Whether sending the call twice applies it once.
     */
    repeatable?: boolean | undefined;
    patient?: boolean | undefined;
};
/**
 * @typedef {object} CallOptions
 * @property {object} [json]
 * @property {Uint8Array<ArrayBuffer>} [bytes]
 * @property {Record<string, string | number | undefined>} [query]
 * @property {boolean} [repeatable] Whether sending the call twice applies it once.
 * @property {boolean} [patient]
 */
/** HTTP calls: credentials, time-outs, retries, and the translation of every failure. */
declare class Rest {
    /**
     * @param {string | URL} url
     * @param {string | undefined} credential
     * @param {number} timeout
     */
    constructor(url: string | URL, credential: string | undefined, timeout: number);
    name: string;
    url: URL;
    credential: string;
    timeout: number;
    /**
     * @param {string} method
     * @param {string} path
     * @param {CallOptions} [options]
     * @returns {Promise<any>}
     */
    json(method: string, path: string, options?: CallOptions): Promise<any>;
    /**
     * The answer's body. A call is tried again only where that cannot apply it twice.
     * @param {string} method
     * @param {string} path
     * @param {CallOptions} [options]
     */
    call(method: string, path: string, { json, bytes, query, repeatable, patient }?: CallOptions): Promise<Uint8Array<ArrayBuffer>>;
    /** @param {string | null} reason Null for a time-out. */
    unreachable(reason: string | null): FollowspotError;
    #private;
}
export {};
