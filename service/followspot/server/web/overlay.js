/** Boxes over the picture, and the pointer that draws new ones. */

import { colourOf, freshContext } from "./drawing.js";

/** @import { Box, Result, Target } from "./followspot.js" */

const SMALLEST_DRAG = 8; // CSS pixels a side; anything less is a click
const LABEL_HEIGHT = 20;

export class Overlay {
  #canvas;
  /** @type {Result | null} */
  #result = null;
  /** @type {number | null} */
  #chosen = null;
  /** @type {{ from: DOMPoint, to: DOMPoint } | null} In the frame's pixels. */
  #drag = null;
  mirrored = false;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {object} handlers
   * @param {(held: boolean) => void} handlers.onHold
   * @param {(box: Box) => void} handlers.onBox
   * @param {(id: number) => void} handlers.onChoose
   */
  constructor(canvas, { onHold, onBox, onChoose }) {
    this.#canvas = canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
    canvas.onpointerdown = (event) => {
      if (!this.#result || event.button !== 0 || !event.isPrimary) return;
      canvas.setPointerCapture(event.pointerId);
      this.#drag = { from: this.#pointAt(event), to: this.#pointAt(event) };
      onHold(true);
    };
    canvas.onpointermove = (event) => {
      if (!this.#drag || !event.isPrimary) return;
      this.#drag.to = this.#pointAt(event);
      this.#draw();
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (!this.#drag || !event.isPrimary) return;
      const box = between(this.#drag.from, this.#drag.to);
      this.#drag = null;
      if (event.type === "pointerup") {
        const { width, height } = this.#onScreen(box);
        const clicked = this.#result?.targets.find((target) => target.box && contains(target.box, box));
        if (Math.min(width, height) >= SMALLEST_DRAG) onBox(box);
        else if (clicked) onChoose(clicked.id);
      }
      onHold(false);
      this.#draw();
    };
  }

  /**
   * @param {Result | null} result
   * @param {number | null} chosen
   */
  show(result, chosen) {
    this.#result = result;
    this.#chosen = chosen;
    if (!result) this.#drag = null;
    this.#draw();
  }

  /** From the frame's pixels to the canvas's, as `object-fit: contain` places the picture. */
  #placement() {
    const { clientWidth, clientHeight } = this.#canvas;
    const { width, height } = /** @type {Result} */ (this.#result);
    const zoom = Math.min(clientWidth / width, clientHeight / height);
    return new DOMMatrix()
      .translate(clientWidth / 2, clientHeight / 2)
      .scale(this.mirrored ? -zoom : zoom, zoom)
      .translate(-width / 2, -height / 2);
  }

  /** @param {PointerEvent} event */
  #pointAt({ offsetX, offsetY }) {
    const { width, height } = /** @type {Result} */ (this.#result);
    const { x, y } = this.#placement().inverse().transformPoint({ x: offsetX, y: offsetY });
    return new DOMPoint(Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height));
  }

  /** @param {Box} box */
  #onScreen({ x, y, width, height }) {
    const placement = this.#placement();
    return between(
      placement.transformPoint({ x, y }),
      placement.transformPoint({ x: x + width, y: y + height }),
    );
  }

  #draw() {
    const { context, width } = freshContext(this.#canvas);
    for (const target of this.#result?.targets ?? []) {
      if (target.box)
        drawTarget(context, target, this.#onScreen(target.box), target.id === this.#chosen, width);
    }
    if (this.#drag) {
      const { x, y, width, height } = this.#onScreen(between(this.#drag.from, this.#drag.to));
      Object.assign(context, { strokeStyle: "#fff", fillStyle: "#ffffff22", lineWidth: 1.5 });
      context.setLineDash([5, 4]);
      context.fillRect(x, y, width, height);
      context.strokeRect(x, y, width, height);
    }
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Target} target
 * @param {Box} box On the screen.
 * @param {boolean} chosen
 * @param {number} room The canvas's width.
 */
function drawTarget(context, { id, state }, { x, y, width, height }, chosen, room) {
  context.strokeStyle = context.fillStyle = colourOf(id);
  context.lineWidth = chosen ? 3 : 2;
  context.setLineDash(state === "tracking" ? [] : [7, 6]);
  context.beginPath();
  context.roundRect(x, y, width, height, 6);
  context.stroke();

  const label = `${id} · ${state}`;
  const labelWidth = context.measureText(label).width + 14;
  const left = Math.min(x - 1, room - labelWidth);
  const top = y > LABEL_HEIGHT + 5 ? y - LABEL_HEIGHT - 5 : y + 4;
  context.beginPath();
  context.roundRect(left, top, labelWidth, LABEL_HEIGHT, 5);
  context.fill();
  context.fillStyle = "#0b0a0f";
  context.fillText(label, left + 7, top + LABEL_HEIGHT / 2 + 0.5);
}

/**
 * @param {DOMPoint} one
 * @param {DOMPoint} other
 * @returns {Box}
 */
function between(one, other) {
  const [x, y] = [Math.min(one.x, other.x), Math.min(one.y, other.y)];
  return { x, y, width: Math.abs(one.x - other.x), height: Math.abs(one.y - other.y) };
}

/**
 * @param {Box} box
 * @param {{ x: number, y: number }} point
 */
function contains(box, { x, y }) {
  return x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
}

/**
 * Intersection over union.
 * @param {Box} one
 * @param {Box} other
 */
export function overlap(one, other) {
  const across = Math.min(one.x + one.width, other.x + other.width) - Math.max(one.x, other.x);
  const down = Math.min(one.y + one.height, other.y + other.height) - Math.max(one.y, other.y);
  const shared = Math.max(across, 0) * Math.max(down, 0);
  return shared / (one.width * one.height + other.width * other.height - shared);
}
