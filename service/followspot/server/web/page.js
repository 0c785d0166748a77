/** The page: one source, one session at a time, and the controls around them. */

import { byId, setText } from "./drawing.js";
import { Client, FollowspotError, captureFrames } from "./followspot.js";
import { Inspector, clearFeatures, showFeatures } from "./inspector.js";
import { Meters } from "./meters.js";
import { Overlay, overlap } from "./overlay.js";
import { SourceProblem, openCamera, openFile, openScene } from "./sources.js";

/** @import { Box, Result, Schemas, Session } from "./followspot.js" */
/** @import { Source } from "./sources.js" */

const SERVER = new URL(".", location.href); // a proxy may serve the page under a path
const TIMEOUT = 10; // seconds
const FEATURES_PERIOD = 400; // milliseconds between looks at the chosen target's model
const PROBLEM_TIME = 5000; // milliseconds that a refusal stays in place of the hint
const CORRECTING_OVERLAP = 0.3; // a box that overlaps a target this much corrects it
const HINT = "Drag a box around anything to follow it, or over a target to correct it.";
const TRACKERS = { fusion: "Fusion", cascade: "Cascade", fisher: "Fisher" };

let apiKey = ""; // kept in memory alone
/** @type {Source | undefined} */
let source;
/** @type {Session | undefined} */
let session;
/** @type {Result | null} */
let latest = null;
/** @type {number | null} */
let chosen = null;
let running = new AbortController();
let hintTimer = 0;

const meters = new Meters();
const inspector = new Inspector(choose);
const overlay = new Overlay(byId("overlay"), {
  onHold: (held) => source?.hold(held),
  onBox,
  onChoose: choose,
});

/** End the session that is running. Returns the signal that will end the next one. */
function stop() {
  running.abort();
  running = new AbortController();
  session?.end().catch(() => {}); // then it expires
  session = undefined;
  byId("notice").hidden = true;
  meters.reset();
  choose(null);
  show(null);
  return running.signal;
}

/**
 * @param {string} button The id of the source's button.
 * @param {() => Promise<Source>} open
 */
async function useSource(button, open) {
  const signal = stop();
  source?.close();
  source = undefined;
  byId("picture").replaceChildren();
  for (const other of document.querySelectorAll(".choice button"))
    other.ariaPressed = String(other.id === button);
  try {
    const opened = await open();
    if (signal.aborted) return opened.close();
    source = opened;
    overlay.mirrored = source.element.className === "mirrored";
    byId("picture").append(source.element);
    track();
  } catch (error) {
    if (!(error instanceof SourceProblem)) throw error;
    if (signal.aborted) return;
    if (button === "use-file")
      notify(error.title, error.message, "Choose another", () => byId("file").click());
    else notify(error.title, error.message, "Try again", () => useSource(button, open));
  }
}

/** Follow the source in a new session, with the settings that the controls show. */
async function track() {
  if (!source) return;
  const { element } = source;
  const signal = stop();
  try {
    hint("Connecting…");
    const client = new Client(SERVER, { apiKey, timeout: TIMEOUT });
    const tracker = byId("tracker").value || undefined;
    const created = await client.createSession({
      mode: "live",
      tracker,
      detect_faces: byId("detect").checked,
    });
    if (signal.aborted) return await created.end();
    session = created;
    byId("tracker").value = created.settings.tracker;
    const cascade = await client.getCascade(created.settings.cascade_name);
    hint(HINT);
    let inspection = null;
    for await (const [frame, result] of created.streamWithFrames(captureFrames(element), {
      signal,
      onError: complain,
    })) {
      meters.count(result);
      show(result);
      inspection ??= inspect(created, frame.image, result, cascade).finally(() => {
        setTimeout(() => (inspection = null), FEATURES_PERIOD);
      });
    }
    if (!signal.aborted)
      explain(new FollowspotError("unreadable_source", "The camera or video has stopped."));
  } catch (error) {
    if (!(error instanceof FollowspotError)) throw error;
    if (!signal.aborted) explain(error);
  }
}

/** @param {Result | null} result */
function show(result) {
  latest = result;
  if (result) {
    byId("stage").style.setProperty("--shape", result.width / result.height);
    if (!result.targets.some(({ id }) => id === chosen)) choose(largest(result));
  }
  overlay.show(result, chosen);
  inspector.show(result, chosen);
}

/** @param {Result} result */
function largest({ targets }) {
  return targets.toSorted((one, other) => (other.box?.height ?? 0) - (one.box?.height ?? 0))[0]?.id ?? null;
}

/** @param {number | null} id */
function choose(id) {
  if (id === chosen) return;
  chosen = id;
  clearFeatures();
  armRedraw(false);
}

/**
 * @param {Session} asked
 * @param {BlobPart} image
 * @param {Result} result
 * @param {Schemas["CascadeInfo"]} cascade
 */
async function inspect(asked, image, result, cascade) {
  const target = result.targets.find(({ id }) => id === chosen);
  if (!target) return;
  // The target may be gone by now, and the stream reports anything worse.
  const model = await asked.inspectTarget(target.id).catch(() => null);
  const picture = await createImageBitmap(new Blob([image]));
  if (model && asked === session && target.id === chosen) showFeatures(picture, target, model, cascade);
  picture.close();
}

/** @param {Box} box */
async function onBox(box) {
  if (!session) return;
  const under = latest?.targets.find((target) => target.box && overlap(target.box, box) > CORRECTING_OVERLAP);
  const corrected = byId("redraw").ariaPressed === "true" ? chosen : (under?.id ?? null);
  armRedraw(false);
  try {
    if (corrected !== null) await session.correctTarget(corrected, box);
    choose(corrected ?? (await session.addTarget(box)));
  } catch (error) {
    complain(/** @type {FollowspotError} */ (error));
  }
}

/** @param {boolean} armed */
function armRedraw(armed) {
  if (byId("redraw").ariaPressed === String(armed)) return;
  byId("redraw").ariaPressed = String(armed);
  hint(armed ? `Drag the new box for target ${chosen}.` : HINT, armed);
}

/** @param {string} text */
function hint(text, urgent = false) {
  clearTimeout(hintTimer);
  setText(byId("hint"), text);
  byId("hint").classList.toggle("problem", urgent);
}

/** @param {FollowspotError} error A refusal that the session outlives. */
function complain(error) {
  if (error.code === "closed") return;
  hint(error.message, true);
  hintTimer = window.setTimeout(() => hint(HINT), PROBLEM_TIME);
}

/** @param {FollowspotError} error What has ended the session. */
function explain(error) {
  stop();
  if (error.code === "unauthorized") {
    const title = apiKey ? "That key was not accepted" : "This server needs a key";
    const advice =
      "Enter the FOLLOWSPOT_API_KEY that the server was started with. It is forgotten when you leave.";
    notify(title, advice, "Connect", track, true);
  } else if (error.code === "unknown_session" && document.hidden) {
    // A hidden tab sends no frames, so its session expires.
    document.addEventListener("visibilitychange", track, { once: true });
  } else if (error.code === "unreadable_source") {
    notify("The picture has stopped", error.message, "Open it again", () => {
      /** @type {HTMLElement} */ (document.querySelector(".choice [aria-pressed=true]")).click();
    });
  } else {
    notify("Tracking has stopped", error.message, "Start again", track);
  }
}

/**
 * @param {string} title
 * @param {string} text
 * @param {string} action The button's label.
 * @param {() => void} act
 */
function notify(title, text, action, act, asksForKey = false) {
  hint("");
  setText(byId("notice-title"), title);
  setText(byId("notice-text"), text);
  setText(byId("notice-action"), action);
  byId("notice").hidden = false;
  byId("notice").onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (asksForKey) apiKey = byId("key").value;
    act();
  };
  byId("key").hidden = !asksForKey;
  byId(asksForKey ? "key" : "notice-action").focus();
}

byId("tracker").append(...Object.entries(TRACKERS).map(([name, label]) => new Option(label, name)));
byId("tracker").value = ""; // the server's default, until it says which that is
byId("tracker").onchange = byId("detect").onchange = track;
byId("use-scene").onclick = () => useSource("use-scene", openScene);
byId("use-camera").onclick = () => useSource("use-camera", openCamera);
byId("use-file").onclick = () => byId("file").click();
byId("file").onchange = () => {
  const [file] = byId("file").files;
  byId("file").value = ""; // so that the same file can be chosen again
  if (file) useSource("use-file", () => openFile(file));
};
byId("redraw").onclick = () => armRedraw(byId("redraw").ariaPressed !== "true");
byId("remove").onclick = () => chosen !== null && session?.removeTarget(chosen).catch(complain);
window.onpagehide = stop;
window.onpageshow = ({ persisted }) => persisted && track();

useSource("use-scene", openScene);
