// The tree, from left to right. Only the visible cards exist in the DOM, and a parent slides along
// its children to stay visible with them.

import {
  clamp,
  clearCanvas,
  createElement,
  formatCount,
  formatTime,
  getColour,
  getElement,
  setText,
} from "navtree/draw.js";

/** @typedef {import("navtree/history.js").History} History */

const CARD_HEIGHT = 44;
const MIN_ROW_HEIGHT = CARD_HEIGHT + 7;
const MIN_ZOOM = 0.75;
const GAP = 24;
const PADDING = 16;
const STATE_ICONS = new Map(
  Object.entries({ running: "●", success: "✓", failure: "✕", halted: "■" }),
);

export class TreeView {
  #viewport = getElement("tree", HTMLElement);
  #content = getElement("tree-content", HTMLElement);
  #overview = getElement("overview", HTMLCanvasElement);
  #follow = getElement("follow", HTMLInputElement);
  /** @type {Map<number, HTMLElement>} */ #cards = new Map();
  /** In rows and columns. @type {{depth: number, first: number, last: number, row: number}[]} */
  #layouts = [];
  /** @type {import("navtree/history.js").TreeNode[]} */ #nodes = [];
  /** By depth, in pixels. @type {number[]} */ #minWidths = [];
  /** @type {number[]} */ #columnOffsets = [];
  #zoom = 1;
  #rowHeight = 0;
  /** @type {History | undefined} */ #history;
  /** The text of each node that the search covers. @type {string[]} */ #searchTexts = [];
  /** The node that the next frame scrolls to, and whether its card then takes the focus. */
  #pendingScroll = { id: -1, takesFocus: false };
  /** The selected node, or -1. */
  selected = -1;
  /** The running leaf that is kept visible, or else the selected node. */
  focus = -1;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.redraw = redraw;
    this.#viewport.onscroll = this.#follow.onchange = redraw;
    for (const gesture of ["wheel", "touchmove"]) {
      this.#viewport.addEventListener(gesture, () => this.#stopFollowing(), { passive: true });
    }
    this.#viewport.onpointerdown = (event) =>
      event.target === this.#viewport && this.#stopFollowing();
    this.#overview.onclick = ({ offsetY }) => {
      this.#stopFollowing();
      const y = (offsetY / this.#overview.clientHeight) * this.#viewport.scrollHeight;
      this.#viewport.scrollTop = y - this.#viewport.clientHeight / 2;
    };
    this.#viewport.onkeydown = (event) => this.#handleKey(event);
    const search = getElement("search", HTMLInputElement);
    search.oninput = () => this.#findNode(search.value, 0);
    search.onkeydown = ({ key, shiftKey }) => {
      if (key === "Enter") this.#findNode(search.value, shiftKey ? -1 : 1);
    };
  }

  /** Lays out the tree of `history`, unless it is shown already. @param {History} history */
  setHistory(history) {
    if (history === this.#history) return;
    this.#history = history;
    const { nodes } = history.outline;
    // The selection and the focus carry over to another mission of the same tree.
    if (JSON.stringify(nodes) === JSON.stringify(this.#nodes) && nodes.length) return;
    this.#pendingScroll = { id: 0, takesFocus: this.#viewport.contains(document.activeElement) };
    for (const card of this.#cards.values()) card.remove();
    this.#cards.clear();
    this.#nodes = nodes;
    [this.#layouts, this.#searchTexts] = [[], []];
    this.selected = this.focus = -1;
    this.#content.hidden = !nodes.length;
    this.#overview.hidden = true;
    setText(getElement("match-count", HTMLElement), "");
    let rowCount = 0;
    for (const [id, { parent }] of nodes.entries()) {
      const depth = id ? this.#layouts[parent].depth + 1 : 0;
      this.#layouts.push({ depth, first: rowCount, last: rowCount, row: rowCount });
      if (this.#isLeaf(id)) rowCount++;
    }
    // In reverse order, a parent's last child is visited before its other children.
    const lastChildren = new Map();
    for (let id = nodes.length - 1; id >= 0; id--) {
      const [layout, last] = [this.#layouts[id], lastChildren.get(id)];
      if (last) [layout.last, layout.row] = [last.last, (this.#layouts[id + 1].row + last.row) / 2];
      if (!lastChildren.has(nodes[id].parent)) lastChildren.set(nodes[id].parent, layout);
    }
    const { context } = clearCanvas(this.#overview);
    context.font = "600 12.5px Inter, system-ui, sans-serif";
    this.#minWidths = [];
    for (const [id, { depth }] of this.#layouts.entries()) {
      const width = Math.ceil(context.measureText(nodes[id].name).width) + 40;
      this.#minWidths[depth] = clamp(width, this.#minWidths[depth] ?? 100, 240);
    }
    setText(getElement("node-count", HTMLElement), formatCount(nodes.length, "node"));
  }

  /** Selects a node, and scrolls to it in the next frame. @param {number} id */
  selectNode(id, takesFocus = false) {
    this.selected = this.focus = id;
    this.#pendingScroll = { id, takesFocus };
    if (id >= 0) this.#stopFollowing();
    this.redraw();
  }

  /** @param {History} history @param {number} time @param {string[]} states */
  draw(history, time, states) {
    if (!this.#nodes.length) return;
    this.#updateLayout();
    const pendingScroll = this.#pendingScroll;
    this.#pendingScroll = { id: -1, takesFocus: false };
    this.#scrollToNode(pendingScroll.id);
    if (this.#follow.checked) {
      const isRunningLeaf = (/** @type {number} */ id) =>
        states[id] === "running" && this.#isLeaf(id);
      if (!isRunningLeaf(this.focus)) this.focus = states.findIndex((_, id) => isRunningLeaf(id));
      this.#scrollToNode(this.focus);
    }
    const { scrollTop, clientHeight } = this.#viewport;
    const [top, bottom] = [scrollTop, scrollTop + clientHeight].map(
      (y) => y / this.#zoom / this.#rowHeight,
    );
    const getPosition = (/** @type {number} */ id) => {
      const { depth, first, last, row } = this.#layouts[id];
      const visibleRow = clamp(clamp(row, top, bottom - 1.3), first, last);
      return [this.#columnOffsets[depth], Math.round(PADDING + visibleRow * this.#rowHeight)];
    };
    const edges = { idle: "", live: "" };
    for (const [id, { first, last }] of this.#layouts.entries()) {
      const { parent } = this.#nodes[id];
      const card = this.#cards.get(id);
      // The card that Tab reaches, and the one with the focus, exist wherever they are.
      const isKept = id === Math.max(this.selected, 0) || card === document.activeElement;
      if ((last < top - 2 || first > bottom + 1) && !isKept) {
        card?.remove();
        this.#cards.delete(id);
        // The edge to an off-screen child is still drawn.
        if (!this.#cards.has(parent) || (id > parent + 1 && last < this.#layouts[parent].last))
          continue;
      } else {
        this.#updateCard(id, getPosition(id), states[id], history, time);
      }
      if (id)
        edges[states[id] === "running" ? "live" : "idle"] += createEdgePath(
          getPosition(parent),
          getPosition(id),
        );
    }
    getElement("idle-edges", SVGElement).setAttribute("d", edges.idle);
    getElement("live-edges", SVGElement).setAttribute("d", edges.live);
    this.#drawOverview(states, top, bottom);
    if (pendingScroll.takesFocus) this.#cards.get(pendingScroll.id)?.focus({ preventScroll: true });
  }

  /** Widens the cards to fill the viewport, or zooms out as far as `MIN_ZOOM`. */
  #updateLayout() {
    const { clientWidth, clientHeight } = this.#viewport;
    const [rowCount, columnCount] = [this.#layouts[0].last + 1, this.#minWidths.length];
    const minWidth = this.#minWidths.reduce((sum, width) => sum + width + GAP, 2 * PADDING - GAP);
    const verticalZoom = clientHeight / (rowCount * MIN_ROW_HEIGHT + 2 * PADDING);
    const fit = Math.min((clientWidth - 1) / minWidth, verticalZoom < MIN_ZOOM ? 1 : verticalZoom);
    this.#zoom = clamp(fit, MIN_ZOOM, 1);
    const extra = Math.floor(clamp((clientWidth / this.#zoom - minWidth) / columnCount, 0, 80));
    this.#columnOffsets = [PADDING];
    for (const [depth, width] of this.#minWidths.entries()) {
      this.#columnOffsets.push(this.#columnOffsets[depth] + width + extra + GAP);
    }
    this.#rowHeight = Math.floor(
      clamp((clientHeight / this.#zoom - 2 * PADDING) / rowCount, MIN_ROW_HEIGHT, 92),
    );
    const { style } = this.#content;
    style.zoom = `${this.#zoom}`;
    style.width = `${this.#columnOffsets[columnCount] - GAP + PADDING}px`;
    style.height = `${(rowCount - 1) * this.#rowHeight + CARD_HEIGHT + 2 * PADDING}px`;
  }

  /** @param {number} id @param {number[]} position @param {string} state @param {History} history @param {number} time */
  #updateCard(id, [x, y], state, history, time) {
    const { name, type, ports } = this.#nodes[id];
    let card = this.#cards.get(id);
    if (!card) {
      card = this.#content.appendChild(createElement("button"));
      card.append(createElement("b", name), createElement("i"), createElement("small"));
      card.title = [name, ...ports.map(([port, text]) => `${port} = ${text}`)].join("\n");
      card.onclick = () => this.selectNode(id === this.selected ? -1 : id);
      this.#cards.set(id, card);
    }
    const span = history.countdowns.get(id)?.at(time);
    let caption = name === type ? ports.map((port) => port.join(" ")).join(" · ") : type;
    if (span) {
      const remaining = clamp(span[1] - history.toTreeTime(time), 0, span[0]);
      caption = `${remaining < 100 ? `${remaining.toFixed(1)} s` : formatTime(remaining, 0)} left`;
      card.style.setProperty("--remaining", `${(100 * remaining) / span[0]}%`);
    }
    card.className = `node ${state}`;
    card.classList.toggle("counting", Boolean(span));
    card.classList.toggle("selected", id === this.selected);
    card.tabIndex = id === Math.max(this.selected, 0) ? 0 : -1;
    card.ariaLabel = `${name}: ${state}`;
    const { depth } = this.#layouts[id];
    card.style.width = `${this.#columnOffsets[depth + 1] - x - GAP}px`;
    card.style.translate = `${x}px ${y}px`;
    setText(card.children[1], STATE_ICONS.get(state) ?? "");
    setText(card.children[2], caption);
  }

  /** @param {string[]} states @param {number} top @param {number} bottom */
  #drawOverview(states, top, bottom) {
    this.#overview.hidden = this.#layouts[0].last < 2 * (bottom - top);
    if (this.#overview.hidden) return;
    const { context, width, height } = clearCanvas(this.#overview);
    const scale = height / (this.#layouts[0].last + 1);
    for (const state of ["success", "halted", "failure", "running"]) {
      context.fillStyle = getColour(state);
      for (const [id, { row }] of this.#layouts.entries()) {
        if (states[id] !== state || !this.#isLeaf(id)) continue;
        context.fillRect(5, Math.floor(row * scale), width - 10, Math.max(1, Math.ceil(scale)));
      }
    }
    context.strokeStyle = getColour("text");
    context.strokeRect(
      1.5,
      Math.floor(top * scale) - 1.5,
      width - 3,
      Math.ceil((bottom - top) * scale) + 4,
    );
  }

  /** @param {number} id */
  #isLeaf(id) {
    return this.#nodes[id + 1]?.parent !== id;
  }

  #stopFollowing() {
    this.#follow.checked = false;
  }

  /** @param {number} id */
  #scrollToNode(id) {
    if (id < 0) return;
    const [viewport, { depth, row }] = [this.#viewport, this.#layouts[id]];
    const [left, right, y] = [
      this.#columnOffsets[depth] - PADDING,
      this.#columnOffsets[depth + 1],
      row * this.#rowHeight,
    ].map((length) => length * this.#zoom);
    if (
      y < viewport.scrollTop ||
      y + (CARD_HEIGHT + 2 * PADDING) * this.#zoom > 1 + viewport.scrollTop + viewport.clientHeight
    ) {
      viewport.scrollTop = y - viewport.clientHeight / 3;
    }
    viewport.scrollLeft = clamp(viewport.scrollLeft, right - viewport.clientWidth, left);
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const [id, lastId] = [Math.max(this.selected, 0), this.#nodes.length - 1];
    const target = new Map([
      ["ArrowDown", id + 1],
      ["ArrowUp", id - 1],
      ["ArrowLeft", this.#nodes[id]?.parent],
      ["ArrowRight", this.#isLeaf(id) ? id : id + 1],
      ["PageDown", id + 10],
      ["PageUp", id - 10],
      ["Home", 0],
      ["End", lastId],
    ]).get(event.key);
    if (event.key === "Escape") this.selectNode(-1);
    if (target === undefined || event.altKey || lastId < 0) return;
    event.preventDefault();
    this.selectNode(clamp(target, 0, lastId), true);
  }

  /** Selects a match of `text`: the first if `step` is 0, else the next or the previous.
   * @param {string} text @param {number} step */
  #findNode(text, step) {
    const query = text.trim().toLowerCase();
    if (!this.#searchTexts.length) {
      this.#searchTexts = this.#nodes.map(({ name, type, place, ports }) =>
        [name, type, place, ...ports.flat()].join("\n").toLowerCase(),
      );
    }
    const isMatch = (/** @type {number} */ id) =>
      this.#searchTexts[id].includes(query) ||
      (query.includes("/") && this.#history?.formatNodePath(id).toLowerCase().includes(query));
    const matches = query ? [...this.#nodes.keys()].filter(isMatch) : [];
    const current = step ? matches.indexOf(this.selected) : -1;
    const index = current < 0 ? 0 : (current + step + matches.length) % matches.length;
    this.selectNode(matches[index] ?? -1);
    this.#follow.checked = !query;
    const count = matches.length ? `${index + 1} of ${matches.length}` : "no match";
    setText(getElement("match-count", HTMLElement), query && count);
  }
}

/** Returns the SVG path of an elbow connector between two cards. @param {number[]} parent @param {number[]} child */
function createEdgePath([, parentY], [x, childY]) {
  const [from, to, trunkX] = [parentY + CARD_HEIGHT / 2, childY + CARD_HEIGHT / 2, x - GAP / 2];
  const bend = clamp((to - from) / 2, -8, 8);
  const radius = Math.abs(bend);
  return `M${x - GAP} ${from}H${trunkX - radius}Q${trunkX} ${from} ${trunkX} ${from + bend}V${to - bend}Q${trunkX} ${to} ${trunkX + radius} ${to}H${x}`;
}
