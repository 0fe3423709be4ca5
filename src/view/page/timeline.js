// Goals, stops and nodes over time, one lane each. Only the visible lanes are drawn.

import {
  clamp,
  clearCanvas,
  formatTime,
  getColour,
  getElement,
  roundUpToStep,
} from "navtree/draw.js";

const LANE_HEIGHT = 22;
const AXIS_HEIGHT = 24;
const BAR_HEIGHT = 14;
const GOAL_COLOURS = new Map(
  Object.entries({
    succeeded: "success",
    canceled: "halted",
    aborted: "failure",
    rejected: "failure",
    replaced: "edge",
    lost: "edge",
  }),
);
/** The countdowns of these node types are delays, so they get no deadline marker. */
const WAIT_NODE_TYPES = ["Sleep", "Delay"];
const SHAPES = {
  deadline: new Path2D("M0 -6L6 0L0 6L-6 0Z"),
  cancel: new Path2D("M-5 -10H5L0 -1Z"),
  stop: new Path2D("M-5 -5H5V5H-5Z"),
};

export class Timeline {
  #viewport = getElement("lanes", HTMLElement);
  #canvas = getElement("timeline", HTMLCanvasElement);
  /** The visible time range, and the duration that the user has zoomed to. */
  #from = 0;
  #span = 1;
  #requestedSpan = Infinity;
  /** The plot's horizontal extent, in pixels. */
  #left = 0;
  #width = 1;
  #focus = -1;

  /** @param {() => void} redraw @param {(time: number) => void} seek */
  constructor(redraw, seek) {
    const zoom = (/** @type {number} */ factor) => {
      this.#requestedSpan = Math.max(0.05, this.#span * factor);
      redraw();
    };
    getElement("zoom-in", HTMLElement).onclick = () => zoom(1 / 3);
    getElement("zoom-out", HTMLElement).onclick = () => zoom(3);
    this.#viewport.onscroll = redraw;
    this.#canvas.onwheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      zoom(1.005 ** event.deltaY);
    };
    this.#canvas.onpointerdown = this.#canvas.onpointermove = ({ buttons, offsetX }) => {
      if (buttons === 1) seek(this.#xToTime(Math.max(offsetX, this.#left)));
    };
  }

  /** @param {import("navtree/history.js").History} history @param {number} time @param {number} focus A node to scroll into view.
   * @param {{time: number}[]} failures */
  draw(history, time, focus, failures) {
    const { nodes } = history.outline;
    const hasLane = (/** @type {number} */ id) =>
      nodes[id] && (nodes[id + 1]?.parent !== id || history.countdowns.has(id));
    const ids = [...history.nodes.keys()].filter(hasLane).sort((a, b) => a - b);
    const actions = [...history.goals];
    const firstNodeLane = actions.length + (actions.length || history.stops.times.length ? 1 : 0);
    const { context, width, height } = clearCanvas(this.#canvas);
    const overflow = AXIS_HEIGHT + (firstNodeLane + ids.length) * LANE_HEIGHT - height;
    getElement("lanes-height", HTMLElement).style.height = `${Math.max(0, overflow)}px`;
    if (focus !== this.#focus && ids.includes(focus)) {
      const y = (firstNodeLane + ids.indexOf(focus)) * LANE_HEIGHT;
      this.#viewport.scrollTop = clamp(
        this.#viewport.scrollTop,
        y + AXIS_HEIGHT + 2 * LANE_HEIGHT - height,
        y,
      );
    }
    this.#focus = focus;
    this.#fitViewport(history, time, width);

    const { scrollTop } = this.#viewport;
    const laneEnd = Math.min(firstNodeLane + ids.length, (scrollTop + height) / LANE_HEIGHT);
    this.#drawGrid(context, height);
    this.#drawFailures(context, failures);
    for (let lane = Math.floor(scrollTop / LANE_HEIGHT); lane < laneEnd; lane++) {
      const [action, goals] = actions[lane] ?? [];
      const id = ids[lane - firstNodeLane];
      context.save();
      context.clip(createRectangle(0, AXIS_HEIGHT, width, height));
      context.translate(0, AXIS_HEIGHT + (lane + 0.5) * LANE_HEIGHT - scrollTop);
      context.fillStyle = getColour(lane < firstNodeLane ? "faint" : "text");
      const label = action ?? (lane < firstNodeLane ? "stops" : formatLaneName(nodes, id));
      context.fillText(truncateText(context, label, this.#left - 24), 12, 0);
      context.clip(createRectangle(this.#left - 7, -LANE_HEIGHT, width, 2 * LANE_HEIGHT));
      if (goals) this.#drawGoals(context, goals, history.now);
      else if (lane >= firstNodeLane) this.#drawNode(context, history, id);
      else {
        for (const [startTime, isConfirmed] of this.#iterateVisible(history.stops)) {
          this.#drawMarker(context, startTime, SHAPES.stop, isConfirmed ? "success" : "failure");
        }
      }
      context.restore();
    }
    Object.assign(context, {
      fillStyle: getColour("panel"),
      globalAlpha: time < history.now ? 0.45 : 0,
    });
    context.fillRect(this.#timeToX(time), AXIS_HEIGHT, width, height);
    Object.assign(context, { fillStyle: getColour("text"), globalAlpha: 1 });
    context.fillRect(this.#timeToX(time) - 0.75, AXIS_HEIGHT - 4, 1.5, height);
  }

  /** @param {import("navtree/history.js").History} history @param {number} time @param {number} width */
  #fitViewport({ from, now }, time, width) {
    this.#left = Math.min(190, width / 3);
    this.#width = width - this.#left - 20;
    const duration = Math.max(now - from, 0.05);
    if (this.#requestedSpan >= duration) this.#requestedSpan = Infinity;
    // The playhead keeps its position during a zoom.
    const fraction = clamp((time - this.#from) / this.#span, 0, 1);
    this.#span = Math.min(duration, this.#requestedSpan);
    this.#from = clamp(time - fraction * this.#span, from, now - this.#span);
  }

  /** @param {CanvasRenderingContext2D} context @param {number} height */
  #drawGrid(context, height) {
    const minStep = (80 * this.#span) / this.#width;
    const unit = [3600, 60].find((seconds) => minStep > seconds / 3) ?? 1;
    const step = unit * roundUpToStep(unit > 1 ? Math.max(1, minStep / unit) : minStep);
    if (!(step > 0)) return;
    context.textAlign = "center";
    for (
      let time = Math.ceil(this.#from / step) * step;
      time <= this.#from + this.#span;
      time += step
    ) {
      context.fillStyle = getColour("line");
      context.fillRect(Math.round(this.#timeToX(time)), AXIS_HEIGHT - 4, 1, height);
      context.fillStyle = getColour("faint");
      context.fillText(
        formatTime(time, Math.max(0, -Math.floor(Math.log10(step)))),
        this.#timeToX(time),
        12,
      );
    }
    context.textAlign = "left";
  }

  /** Marks the failures on the axis, at most one for each pixel. @param {CanvasRenderingContext2D} context @param {{time: number}[]} failures */
  #drawFailures(context, failures) {
    context.fillStyle = getColour("failure");
    let lastX = this.#left - 1;
    for (const { time } of failures) {
      const x = Math.round(this.#timeToX(time));
      if (x <= lastX || x > this.#left + this.#width + 1) continue;
      context.fillRect(x - 1.5, AXIS_HEIGHT - 6, 3, 6);
      lastX = x;
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {import("navtree/history.js").Series<import("navtree/history.js").Goal>} goals @param {number} now */
  #drawGoals(context, goals, now) {
    for (const [sendTime, { id, phase, cancelled, ended }] of this.#iterateVisible(goals)) {
      const next = goals.times[goals.findIndex(sendTime) + 1];
      const end = phase === "replaced" ? (next ?? now) : (ended ?? now);
      this.#drawBar(context, sendTime, end, GOAL_COLOURS.get(phase) ?? "running", `${id} ${phase}`);
      if (cancelled !== undefined) this.#drawMarker(context, cancelled, SHAPES.cancel, "halted");
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {import("navtree/history.js").History} history @param {number} id */
  #drawNode(context, history, id) {
    const [states, countdowns] = [history.nodes.get(id), history.countdowns.get(id)];
    let barEnd;
    for (const [startTime, state, endTime, next] of this.#iterateVisible(states)) {
      if (state === "running") {
        const seconds = (endTime ?? history.now) - startTime;
        const label = seconds < 100 ? `${seconds.toFixed(1)} s` : formatTime(seconds, 0);
        this.#drawBar(context, startTime, endTime ?? history.now, next ?? state, label);
        barEnd = endTime;
      } else if (state !== "idle" && startTime !== barEnd)
        this.#drawBar(context, startTime, startTime, state, "");
    }
    if (WAIT_NODE_TYPES.includes(history.outline.nodes[id].type)) return;
    let lastMarkerX = -Infinity;
    for (const [startTime, span, endTime] of this.#iterateVisible(countdowns)) {
      if (!span) continue;
      // Computed from the countdown's last time, so that an earlier pause shifts the deadline.
      const last = endTime ?? history.now;
      const deadline = last + span[1] - history.toTreeTime(last);
      const hasPassed = deadline < last + 0.06;
      if (!hasPassed && countdowns?.at(deadline) && endTime !== undefined) continue;
      // Overlapping markers would hide the bars.
      if (Math.abs(this.#timeToX(deadline) - lastMarkerX) < 2 * BAR_HEIGHT) continue;
      lastMarkerX = this.#timeToX(deadline);
      context.globalAlpha = hasPassed ? 1 : 0.45;
      context.fillStyle = getColour("failure");
      context.fillRect(
        this.#timeToX(last),
        -0.5,
        Math.max(0, this.#timeToX(deadline) - this.#timeToX(last)),
        1,
      );
      this.#drawMarker(context, Math.max(startTime, deadline), SHAPES.deadline, "failure");
      context.globalAlpha = 1;
    }
  }

  /**
   * Yields each visible value with its time, and the next. Within one pixel, only the last two.
   * @template T @param {import("navtree/history.js").Series<T> | undefined} series
   * @returns {Generator<[number, T, number | undefined, T | undefined]>}
   */
  *#iterateVisible(series) {
    if (!series) return;
    const { times, values } = series;
    let index = Math.max(0, series.findIndex(this.#from) - 1);
    while (times[index] <= this.#from + this.#span) {
      yield [times[index], values[index], times[index + 1], values[index + 1]];
      index = Math.max(index + 1, series.findIndex(times[index] + this.#span / this.#width) - 1);
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {number} from @param {number} to @param {string} colourName @param {string} label */
  #drawBar(context, from, to, colourName, label) {
    const left = Math.max(this.#timeToX(from), this.#left - 12);
    const width = Math.min(this.#timeToX(to), this.#left + this.#width + 30) - left;
    context.fillStyle = getColour(colourName);
    if (width < 8) return context.fillRect(left, -BAR_HEIGHT / 2, Math.max(width, 1.5), BAR_HEIGHT);
    context.beginPath();
    context.roundRect(left, -BAR_HEIGHT / 2, width - 1, BAR_HEIGHT, 3);
    context.fill();
    context.fillStyle = getColour(colourName === "edge" ? "text" : "panel");
    if (context.measureText(label).width < width - 18)
      context.fillText(label, Math.max(left, this.#left) + 6, 0.5);
  }

  /** @param {CanvasRenderingContext2D} context @param {number} time @param {Path2D} shape @param {string} colourName */
  #drawMarker(context, time, shape, colourName) {
    context.save();
    context.translate(this.#timeToX(time), 0);
    Object.assign(context, {
      strokeStyle: getColour("panel"),
      fillStyle: getColour(colourName),
      lineWidth: 3,
    });
    context.stroke(shape);
    context.fill(shape);
    context.restore();
  }

  /** @param {number} time */
  #timeToX(time) {
    return this.#left + ((time - this.#from) / this.#span) * this.#width;
  }

  /** @param {number} x */
  #xToTime(x) {
    return this.#from + ((x - this.#left) / this.#width) * this.#span;
  }
}

/** Prefixes an ambiguous name with that of the nearest named ancestor. @param {import("navtree/history.js").TreeNode[]} nodes @param {number} id */
function formatLaneName(nodes, id) {
  const { name } = nodes[id];
  if (nodes.every((other, otherId) => otherId === id || other.name !== name)) return name;
  let ancestor = nodes[id].parent;
  while (ancestor && nodes[ancestor].name === nodes[ancestor].type)
    ancestor = nodes[ancestor].parent;
  return ancestor ? `${nodes[ancestor].name} › ${name}` : name;
}

/** @param {number} x @param {number} y @param {number} width @param {number} height */
function createRectangle(x, y, width, height) {
  const path = new Path2D();
  path.rect(x, y, width, height);
  return path;
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {number} width */
function truncateText(context, text, width) {
  const fraction = width / context.measureText(text).width;
  return fraction >= 1 ? text : `${text.slice(0, Math.floor(text.length * fraction) - 1)}…`;
}
