/** What the overlay and the inspector share. */

const COLOURS = ["#5fe3b0", "#6cb8ff", "#ff8fb3", "#ffc861", "#c3a0ff", "#ff9d66"];

/** @param {number} id A target's. */
export function colourOf(id) {
  return COLOURS[(id + COLOURS.length - 1) % COLOURS.length];
}

/**
 * Clear a canvas, and match it to the screen's pixels. The context and the size are in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "600 12px Inter, system-ui, sans-serif";
  context.textBaseline = "middle";
  return { context, width, height };
}

/**
 * @param {string} id
 * @returns {any}
 */
export function byId(id) {
  return document.getElementById(id);
}

/**
 * Text that is set only when it changes, so that screen readers are not told again.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
