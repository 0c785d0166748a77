/** Where the picture comes from: the drawn scene, a camera or a file. */

import { createScene } from "./scene.js";

/**
 * @typedef {object} Source
 * @property {HTMLVideoElement | HTMLCanvasElement} element
 * @property {(held: boolean) => void} hold Keeps the picture still while a box is drawn, where that can be.
 * @property {() => void} close
 */

/** A source that cannot be opened, in words for the visitor. */
export class SourceProblem extends Error {
  /**
   * @param {string} title
   * @param {string} advice
   */
  constructor(title, advice) {
    super(advice);
    this.title = title;
  }
}

const LONGEST_STEP = 0.1; // seconds: a tab that was hidden goes on where it was

/** @type {Record<string, [title: string, advice: string]>} */
const CAMERA_PROBLEMS = {
  NotAllowedError: [
    "The camera was refused",
    "Allow the camera for this site, from the icon in the address bar or in your system's privacy settings.",
  ],
  NotFoundError: ["No camera was found", "Connect one, or use a video file or the demo scene."],
  NotReadableError: ["The camera is busy", "Close the other program that is using it."],
};

/** @returns {Promise<Source>} */
export async function openScene() {
  const element = document.createElement("canvas");
  const draw = createScene(element);
  let time = 0;
  let held = false;
  let previous = performance.now();
  let request = 0;
  const step = () => {
    const now = performance.now();
    if (!held) time += Math.min((now - previous) / 1000, LONGEST_STEP);
    previous = now;
    draw(time);
    request = requestAnimationFrame(step);
  };
  step();
  return { element, hold: (value) => (held = value), close: () => cancelAnimationFrame(request) };
}

/** @returns {Promise<Source>} */
export async function openCamera() {
  if (!navigator.mediaDevices) {
    const advice =
      "Browsers offer the camera only on localhost or over HTTPS. Open this page at such an address.";
    throw new SourceProblem("The camera needs a secure address", advice);
  }
  const wanted = { video: { facingMode: "user", width: { ideal: 960 }, height: { ideal: 540 } } };
  const stream = await navigator.mediaDevices.getUserMedia(wanted).catch((error) => {
    const [title, advice] = CAMERA_PROBLEMS[error.name] ?? ["The camera did not start", error.message];
    throw new SourceProblem(title, advice);
  });
  const close = () => stream.getTracks().forEach((track) => track.stop());
  const element = await play(
    { srcObject: stream, className: "mirrored" },
    close,
    "The camera gives no picture",
  );
  return { element, hold: () => {}, close };
}

/**
 * @param {File} file
 * @returns {Promise<Source>}
 */
export async function openFile(file) {
  const src = URL.createObjectURL(file);
  const release = () => URL.revokeObjectURL(src);
  const element = await play({ src, loop: true }, release, `${file.name} cannot be played`);
  const hold = (/** @type {boolean} */ held) => (held ? element.pause() : element.play().catch(() => {}));
  const close = () => {
    element.pause();
    release();
  };
  return { element, hold, close };
}

/**
 * @param {Partial<HTMLVideoElement>} properties
 * @param {() => void} release Called if it does not play.
 * @param {string} title Of the problem.
 */
async function play(properties, release, title) {
  const video = Object.assign(
    document.createElement("video"),
    { muted: true, playsInline: true },
    properties,
  );
  const playing = await video.play().then(
    () => video.videoWidth > 0,
    () => false,
  );
  if (playing) return video;
  release();
  throw new SourceProblem(
    title,
    "This browser finds no video in it that it can decode. MP4 and WebM usually work.",
  );
}
