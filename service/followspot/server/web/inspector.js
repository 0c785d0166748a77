/** The list of targets, and what the tracker knows of the chosen one. */

import { byId, colourOf, freshContext, setText } from "./drawing.js";

/** @import { Box, Result, Schemas, Target } from "./followspot.js" */
/** @typedef {{ time: number, aspect: number, confidence: number }} Sample */
/** @typedef {Schemas["WeightedRectangle"]} Rectangle */

const CHART_SECONDS = 10;
const HEAVIEST = 5; // Fisher features shown
const HEAT_CELLS = 40; // a side
const MARGIN = 0.12; // of a portrait's side, around the box

export class Inspector {
  /** @type {Map<number, { button: HTMLButtonElement, samples: Sample[] }>} */
  #targets = new Map();
  #onChoose;

  /** @param {(id: number) => void} onChoose */
  constructor(onChoose) {
    this.#onChoose = onChoose;
  }

  /**
   * @param {Result | null} result
   * @param {number | null} chosen
   */
  show(result, chosen) {
    const targets = result?.targets ?? [];
    for (const [id, { button }] of this.#targets) {
      if (targets.some((target) => target.id === id)) continue;
      button.remove();
      this.#targets.delete(id);
    }
    byId("no-target").hidden = targets.length > 0;
    byId("inspector").hidden = !targets.some(({ id }) => id === chosen);
    if (!result) return;
    for (const target of targets) {
      const { button, samples } = this.#targets.get(target.id) ?? this.#add(target.id);
      setText(button, `${target.id} · ${target.state}`);
      button.dataset.state = target.state;
      button.ariaPressed = String(target.id === chosen);
      samples.push({ time: result.timestamp, aspect: target.aspect_ratio, confidence: target.confidence });
      while (samples[0].time < result.timestamp - CHART_SECONDS) samples.shift();
      if (target.id === chosen) showCharts(target, samples);
    }
  }

  /** @param {number} id */
  #add(id) {
    const button = document.createElement("button");
    button.style.setProperty("--colour", colourOf(id));
    button.onclick = () => this.#onChoose(id);
    byId("targets").append(button);
    const entry = { button, samples: /** @type {Sample[]} */ ([]) };
    this.#targets.set(id, entry);
    return entry;
  }
}

/**
 * @param {Target} target
 * @param {Sample[]} samples
 */
function showCharts({ id, aspect_ratio: aspect, warp, confidence }, samples) {
  setText(byId("chosen"), `Target ${id}`);
  setText(byId("aspect"), aspect.toFixed(2) + (warp === null ? "" : ` · warp ${warp.toFixed(2)}`));
  setText(byId("confidence"), confidence.toFixed(2));
  const aspects = samples.map((sample) => sample.aspect);
  const range = [
    Math.floor(Math.min(...aspects) * 10 - 0.1) / 10,
    Math.ceil(Math.max(...aspects) * 10 + 0.1) / 10,
  ];
  drawChart(byId("aspect-chart"), samples, "aspect", range, colourOf(id));
  drawChart(byId("confidence-chart"), samples, "confidence", [0, 1], colourOf(id));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Sample[]} samples
 * @param {"aspect" | "confidence"} field
 * @param {number[]} range
 * @param {string} colour
 */
function drawChart(canvas, samples, field, [low, high], colour) {
  const { context, width, height } = freshContext(canvas);
  const [left, right, top, bottom] = [34, width - 10, 12, height - 12];
  const latest = samples[samples.length - 1].time;
  const across = (/** @type {number} */ time) => right - ((latest - time) / CHART_SECONDS) * (right - left);
  const down = (/** @type {number} */ value) => bottom - ((value - low) / (high - low)) * (bottom - top);

  context.font = "11px Inter, system-ui, sans-serif";
  for (const value of [low, high]) {
    context.fillStyle = "#a09cb2";
    context.fillText(value.toFixed(1), 9, down(value));
    context.fillStyle = "#2e2c3a";
    context.fillRect(left, down(value), right - left, 1);
  }
  context.beginPath();
  for (const sample of samples) context.lineTo(across(sample.time), down(sample[field]));
  Object.assign(context, { strokeStyle: colour, fillStyle: `${colour}1c`, lineWidth: 2, lineJoin: "round" });
  context.stroke();
  context.lineTo(right, bottom);
  context.lineTo(across(samples[0].time), bottom);
  context.fill();
}

export function clearFeatures() {
  for (const name of ["rejected", "fisher"]) {
    byId(`${name}-view`).getContext("2d").reset();
    setText(byId(`${name}-note`), "");
  }
}

/**
 * Draw the features of both papers over the target's picture.
 * @param {ImageBitmap} picture The frame that `target` was reported for.
 * @param {Target} target
 * @param {Schemas["TargetModel"]} model
 * @param {Schemas["CascadeInfo"]} cascade
 */
export function showFeatures(picture, target, { selection, fisher }, cascade) {
  const rejectedView = drawPortrait(byId("rejected-view"), picture, target.box);
  const fisherView = drawPortrait(byId("fisher-view"), picture, target.box);
  const rejected = target.rejected_features;
  const rectangles = rejected.flatMap((index) => cascade.features[index].rectangles);
  if (rejectedView) drawHeat(rejectedView.context, windowAround(rejectedView.box, cascade), rectangles);
  setText(
    byId("rejected-note"),
    selection
      ? `${rejected.length} of the cascade's ${cascade.feature_count} features no longer help in this view, and are off.`
      : "The cascade does not hold this target, so it has no features to reject.",
  );

  const weights = fisher?.weights ?? [];
  const heaviest = [...weights.keys()].sort((one, other) => weights[other] - weights[one]).slice(0, HEAVIEST);
  if (fisher && fisherView)
    drawRectangles(
      fisherView,
      heaviest.flatMap((index) => fisher.features[index]),
    );
  setText(
    byId("fisher-note"),
    fisher
      ? `The ${heaviest.length} heaviest of ${weights.length}, which best tell it from its surroundings. Amber adds, blue subtracts.`
      : "This tracker keeps no Fisher weights for the target. Pick another to see them.",
  );
}

/** @typedef {{ context: CanvasRenderingContext2D, box: Box }} Portrait */

/**
 * @param {HTMLCanvasElement} canvas
 * @param {ImageBitmap} picture
 * @param {Box | null} box
 * @returns {Portrait | null} With the box's place on the canvas.
 */
function drawPortrait(canvas, picture, box) {
  const { context, width, height } = freshContext(canvas);
  if (!box) {
    Object.assign(context, { fillStyle: "#a09cb2", textAlign: "center" });
    context.fillText("out of sight", width / 2, height / 2);
    return null;
  }
  const zoom = (1 - 2 * MARGIN) * Math.min(width / box.width, height / box.height);
  const [x, y] = [(width - box.width * zoom) / 2, (height - box.height * zoom) / 2];
  context.globalAlpha = 0.7;
  context.drawImage(picture, x - box.x * zoom, y - box.y * zoom, picture.width * zoom, picture.height * zoom);
  // Grey, so that the features' colours stand out.
  Object.assign(context, { globalAlpha: 1, globalCompositeOperation: "saturation", fillStyle: "#000" });
  context.fillRect(0, 0, width, height);
  context.globalCompositeOperation = "source-over";
  return { context, box: { x, y, width: box.width * zoom, height: box.height * zoom } };
}

/**
 * The cascade's window, which its features are placed in, for a target's box.
 * @param {Box} box
 * @param {Schemas["CascadeInfo"]} cascade
 */
function windowAround(box, cascade) {
  const [width, height] = [box.width / cascade.box_width, box.height / cascade.box_height];
  return { x: box.x - (width - box.width) / 2, y: box.y - (height - box.height) / 2, width, height };
}

/**
 * Hundreds of rectangles are too many to outline, so show where they pile up.
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box
 * @param {Rectangle[]} rectangles
 */
function drawHeat(context, box, rectangles) {
  const counts = new Float32Array(HEAT_CELLS ** 2);
  const cell = (/** @type {number} */ share) => Math.min(Math.round(share * HEAT_CELLS), HEAT_CELLS);
  for (const { x, y, width, height } of rectangles) {
    for (let row = cell(y); row < cell(y + height); row++) {
      for (let column = cell(x); column < cell(x + width); column++) counts[row * HEAT_CELLS + column]++;
    }
  }
  const most = Math.max(...counts, 1);
  const heat = new ImageData(HEAT_CELLS, HEAT_CELLS);
  counts.forEach((count, index) => heat.data.set([255, 60, 90, 200 * (count / most) ** 1.5], 4 * index));
  const layer = new OffscreenCanvas(HEAT_CELLS, HEAT_CELLS);
  layer.getContext("2d")?.putImageData(heat, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(layer, box.x, box.y, box.width, box.height);
  context.strokeStyle = "#ffffff70";
  context.strokeRect(box.x, box.y, box.width, box.height);
}

/**
 * @param {Portrait} portrait
 * @param {Rectangle[]} rectangles
 */
function drawRectangles({ context, box }, rectangles) {
  for (const { x, y, width, height, weight } of rectangles) {
    const colour = weight > 0 ? "#ffc861" : "#6cb8ff";
    Object.assign(context, { strokeStyle: colour, fillStyle: `${colour}26`, lineWidth: 1.25 });
    context.beginPath();
    context.rect(box.x + x * box.width, box.y + y * box.height, width * box.width, height * box.height);
    context.fill();
    context.stroke();
  }
}
