// Helpers for all panels. A mission's strings reach the page only through textContent or fillText.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function getElement(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} with the id ${id}`);
  return found;
}

/** @param {string} tag @param {string} text */
export function createElement(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** Skips an unchanged text, which preserves a selection. @param {Element} target @param {string} text */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @param {number} value @param {number} min @param {number} max */
export function clamp(value, min, max) {
  return Math.max(min, Math.min(max, value));
}

/** Formats a time as `m:ss.s` or `h:mm:ss.s`. @param {number} seconds */
export function formatTime(seconds, decimals = 1) {
  const [integer, fraction] = seconds.toFixed(decimals).split(".");
  const [hours, minutes] = [Math.floor(+integer / 3600), Math.floor(+integer / 60) % 60];
  const padTwoDigits = (/** @type {number} */ number) => `${number}`.padStart(2, "0");
  const start = hours ? `${hours}:${padTwoDigits(minutes)}` : minutes;
  return `${start}:${padTwoDigits(+integer % 60)}${fraction ? `.${fraction}` : ""}`;
}

/** Formats `date` as `hh:mm:ss` in the browser's time zone. @param {Date} date */
export function formatTimeOfDay(date) {
  return date.toTimeString().slice(0, 8);
}

/** @param {number} count @param {string} noun */
export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @type {Map<string, string>} */
export const colourCache = new Map();

/** Returns the value of a CSS colour variable in the current theme. @param {string} name */
export function getColour(name) {
  if (!colourCache.has(name)) {
    const probe = document.body.appendChild(createElement("i"));
    probe.style.color = `var(--${name})`;
    colourCache.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return colourCache.get(name) ?? "";
}

/** Clears a canvas, and returns its context and size in CSS pixels. @param {HTMLCanvasElement} canvas */
export function clearCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [columns, rows] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== columns || canvas.height !== rows)
    [canvas.width, canvas.height] = [columns, rows];
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11.5px Inter, system-ui, sans-serif";
  context.textBaseline = "middle";
  return { context, width, height };
}

/** Rounds `minimum` up to 1, 2 or 5 times a power of ten. @param {number} minimum */
export function roundUpToStep(minimum) {
  const power = 10 ** Math.floor(Math.log10(minimum));
  return power * ([1, 2, 5].find((factor) => factor * power >= minimum) ?? 10);
}
