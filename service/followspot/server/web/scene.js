/** A drawn stage with performers who walk and turn their heads, for visitors with no camera or video. */

export const WIDTH = 960;
export const HEIGHT = 540;
const FLOOR = 470;
const TURN = 2 * Math.PI;

/** @typedef {CanvasRenderingContext2D} Context */
/** @typedef {[red: number, green: number, blue: number]} Colour */
/** @typedef {{ x: number, y: number, size: number, yaw: number, roll: number }} Pose Size is half a head's height. */
/** @typedef {{ skin: Colour, hair: string, coat: string, longHair: boolean, pose: (time: number) => Pose }} Performer */

/** A swing between -1 and 1. */
const wave = (/** @type {number} */ time, /** @type {number} */ period, phase = 0) =>
  Math.sin(TURN * (time / period + phase));

/** @type {Performer[]} Back to front. */
const PERFORMERS = [
  {
    skin: [205, 150, 112],
    hair: "#20161a",
    coat: "#2f7f86",
    longHair: false,
    pose: (time) => ({
      x: 700 + 85 * wave(time, 13),
      y: 250 + 5 * wave(time, 1.9),
      size: 62 + 5 * wave(time, 17),
      yaw: -0.6 * wave(time, 8.5),
      roll: 0.06 * wave(time, 4.3),
    }),
  },
  {
    skin: [240, 196, 164],
    hair: "#6e2f18",
    coat: "#d89a35",
    longHair: true,
    pose: (time) => ({
      x: 320 + 120 * wave(time, 11),
      y: 236 + 7 * wave(time, 1.7),
      size: 82 + 9 * wave(time, 9),
      yaw: 0.75 * wave(time, 10),
      roll: 0.07 * wave(time, 5.1),
    }),
  },
];

/**
 * Returns a function that draws the scene at a time in seconds.
 * @param {HTMLCanvasElement} canvas
 */
export function createScene(canvas) {
  const backdrop = Object.assign(document.createElement("canvas"), { width: WIDTH, height: HEIGHT });
  drawBackdrop(/** @type {Context} */ (backdrop.getContext("2d")));
  Object.assign(canvas, { width: WIDTH, height: HEIGHT });
  const context = /** @type {Context} */ (
    canvas.getContext("2d", { alpha: false, willReadFrequently: true })
  );
  return (/** @type {number} */ time) => {
    context.drawImage(backdrop, 0, 0);
    drawBeam(context, PERFORMERS[1].pose(time - 0.2).x);
    drawStar(context, 560 + 170 * wave(time, 15), 78 + 14 * wave(time, 7.5, 0.25), 0.15 * wave(time, 5));
    for (const performer of PERFORMERS) drawPerformer(context, performer, time);
  };
}

/** @param {Context} context */
function drawBackdrop(context) {
  context.fillStyle = ramp(context.createLinearGradient(0, 0, 0, FLOOR), "#171632", "#3a2b56");
  context.fillRect(0, 0, WIDTH, FLOOR);
  context.fillStyle = ramp(context.createLinearGradient(0, FLOOR, 0, HEIGHT), "#4a3038", "#24171e");
  context.fillRect(0, FLOOR, WIDTH, HEIGHT - FLOOR);
  for (const side of [-1, 1]) {
    context.setTransform(side, 0, 0, 1, side < 0 ? WIDTH : 0, 0);
    for (let fold = 3; fold >= 0; fold--) {
      const edge = 34 * (fold + 1);
      context.fillStyle = ramp(
        context.createLinearGradient(edge - 50, 0, edge, 0),
        "#3c0c1e",
        "#8c2038",
        "#5a1228",
      );
      context.beginPath();
      context.moveTo(0, 0);
      context.lineTo(edge, 0);
      context.bezierCurveTo(edge, 200, edge * 0.55, 300, edge * 0.62, FLOOR + 26 - 6 * fold);
      context.lineTo(0, FLOOR + 30);
      context.fill();
    }
  }
}

/**
 * @param {Context} context
 * @param {number} x Where it points.
 */
function drawBeam(context, x) {
  context.fillStyle = ramp(context.createLinearGradient(0, 0, 0, HEIGHT), "#ffe2a040", "#ffe2a012");
  context.beginPath();
  context.moveTo(290, -40);
  context.lineTo(350, -40);
  context.lineTo(x + 270, HEIGHT);
  context.lineTo(x - 270, HEIGHT);
  context.fill();
}

/**
 * A prop to drag a box around.
 * @param {Context} context
 * @param {number} x
 * @param {number} y
 * @param {number} roll
 */
function drawStar(context, x, y, roll) {
  context.fillStyle = "#ffffff30";
  context.fillRect(x - 0.5, 0, 1, y);
  context.save();
  context.translate(x, y);
  context.rotate(roll);
  for (let point = 0; point < 5; point++) {
    for (const side of [-1, 1]) {
      context.fillStyle = side < 0 ? "#ffe9a8" : "#d99a2b";
      context.beginPath();
      context.moveTo(0, 0);
      context.lineTo(0, -36);
      context.lineTo(9.5 * side, -13);
      context.fill();
    }
    context.rotate(TURN / 5);
  }
  context.restore();
}

/**
 * Lengths are in halves of the head's height, from the head's centre.
 * @param {Context} context
 * @param {Performer} performer
 * @param {number} time
 */
function drawPerformer(context, performer, time) {
  const { skin, hair, coat, longHair } = performer;
  const { x, y, size, yaw, roll } = performer.pose(time);
  context.setTransform(size, 0, 0, size, x, y);
  if (longHair)
    fillPath(context, hair, "M-.9-.3C-1-1.5 1-1.5.9-.3.95.4 1.15 1 .9 1.35H-.9C-1.15 1-.95.4-.9-.3");
  fillPath(context, coat, "M-.35 1.2C-.8 1.45-1.5 1.45-1.6 2.3L-1.75 6H1.75L1.6 2.3C1.5 1.45.8 1.45.35 1.2");
  fillPath(
    context,
    "#00000030",
    "M-.35 1.2-.7 1.36-.5 1.9 0 2.9.5 1.9.7 1.36.35 1.2M-1.12 2.5-1.1 6H-1.2M1.12 2.5 1.1 6H1.2",
  );
  fillPath(context, "#f3eee6", "M-.36 1.2 0 2.6.36 1.2");
  fillPath(context, shade(skin, 0.72), "M-.3.6-.33 1.25Q0 1.8.33 1.25L.3.6");

  context.rotate(roll);
  // A turned head is narrower, and what stands out of the face moves further than the outline.
  context.scale(Math.cos(yaw), 1);
  const shift = Math.sin(yaw);
  for (const side of [-1, 1]) oval(context, shade(skin, 0.78), 0.73 * side - 0.1 * shift, 0.05, 0.11, 0.19);
  const light = context.createRadialGradient(0.2 * shift, 0, 0.2, 0.1 * shift, 0, 1.05);
  fillPath(context, ramp(light, shade(skin, 1.05), shade(skin, 0.96), shade(skin, 0.68)), HEAD);
  context.save();
  context.translate(0.15 * shift, 0);
  drawFace(context, performer, shift);
  context.restore();
  fillPath(context, hair, longHair ? PARTED_HAIR : SHORT_HAIR);
  context.resetTransform();
}

const HEAD = "M0-1C.5-1 .75-.65.75-.15.75.5.45 1 0 1-.45 1-.75.5-.75-.15-.75-.65-.5-1 0-1";
const PARTED_HAIR = "M-.8.2C-1.05-1.45 1.05-1.45.8.2.72-.3.55-.55.2-.8-.15-.6-.7-.6-.8.2";
const SHORT_HAIR = "M-.75-.05C-1.15-1.5 1.15-1.5.75-.05L.6-.62C.2-.8-.2-.66-.6-.66";

/**
 * The soft shadows matter most: the cascade looks for eyes darker than the cheeks and the nose between them.
 * @param {Context} context
 * @param {Performer} performer
 * @param {number} shift
 */
function drawFace(context, { skin, hair }, shift) {
  for (const side of [-1, 1]) {
    context.save();
    context.scale(side, 1);
    glow(context, shade(skin, 0.5), 0.3, -0.15, 0.3, 0.22, 0.85);
    glow(context, "rgb(235 120 110)", 0.4, 0.27, 0.22, 0.17, 0.22);
    fillPath(context, hair, "M.12-.3Q.33-.44.54-.28.33-.35.13-.245");
    fillPath(context, "#2a1a18", "M.15-.11Q.31-.29.49-.12.32-.02.15-.11");
    fillPath(context, "#e4dad2", "M.18-.11Q.31-.22.45-.115.32-.04.18-.11");
    oval(context, "#2c1c16", 0.31 + 0.03 * shift * side, -0.125, 0.072, 0.072);
    oval(context, "#ffffffd0", 0.31 + (0.03 * shift - 0.025) * side, -0.15, 0.016, 0.016);
    context.restore();
  }
  const nose = 0.09 * shift;
  glow(context, shade(skin, 1.14), nose / 2, 0, 0.1, 0.34, 0.9);
  glow(context, shade(skin, 0.5), nose, 0.3, 0.22, 0.09, 0.8);
  glow(context, shade(skin, 1.1), nose, 0.21, 0.12, 0.09, 1);
  for (const side of [-1, 1]) oval(context, shade(skin, 0.4), nose + 0.08 * side, 0.295, 0.04, 0.02);
  glow(context, shade(skin, 0.65), 0, 0.72, 0.22, 0.07, 0.5);
  fillPath(context, "#a8504c", "M-.27.5Q-.1.46 0 .49.1.46.27.5 0 .78-.27.5");
  fillPath(context, "#4a1c1e", "M-.29.49Q0 .58.29.49 0 .65-.29.49");
}

/**
 * @param {Context} context
 * @param {string | CanvasGradient} style
 * @param {string} path In SVG's notation.
 */
function fillPath(context, style, path) {
  context.fillStyle = style;
  context.fill(new Path2D(path));
}

/**
 * @param {Context} context
 * @param {string | CanvasGradient} style
 * @param {[x: number, y: number, across: number, down: number]} shape
 */
function oval(context, style, ...shape) {
  context.fillStyle = style;
  context.beginPath();
  context.ellipse(...shape, 0, 0, TURN);
  context.fill();
}

/**
 * An oval that fades towards its edge.
 * @param {Context} context
 * @param {string} colour As `rgb(r g b)`.
 * @param {[x: number, y: number, across: number, down: number, opacity: number]} shape
 */
function glow(context, colour, ...[x, y, across, down, opacity]) {
  const stops = [1, 0.7, 0].map((share) => colour.replace(")", ` / ${share * opacity})`));
  context.save();
  context.transform(across, 0, 0, down, x, y);
  oval(context, ramp(context.createRadialGradient(0, 0, 0, 0, 0, 1), ...stops), 0, 0, 1, 1);
  context.restore();
}

/**
 * @param {CanvasGradient} gradient
 * @param {string[]} colours Evenly spaced.
 */
function ramp(gradient, ...colours) {
  colours.forEach((colour, index) => gradient.addColorStop(index / (colours.length - 1), colour));
  return gradient;
}

/**
 * @param {Colour} colour
 * @param {number} brightness
 */
function shade(colour, brightness) {
  return `rgb(${colour.map((channel) => Math.round(channel * brightness)).join(" ")})`;
}
