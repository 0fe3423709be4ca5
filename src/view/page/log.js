// The whole log, with a search. Lines after the selected moment are dimmed.

import { createElement, formatCount, getElement, setText } from "navtree/draw.js";
import { findLastIndexUpTo } from "navtree/history.js";
import { FilteredItems, ListView } from "navtree/list.js";

/** @typedef {import("navtree/history.js").LogLine} LogLine */

export class LogView {
  #search = getElement("log-search", HTMLInputElement);
  /** @type {FilteredItems<LogLine>} */ #filter = new FilteredItems();
  #currentIndex = -1;
  /** A reader who has scrolled away from the current line is left there. */
  #isFollowing = true;

  /** @param {(time: number, failure?: import("navtree/history.js").NodeEnd) => void} seek @param {() => void} redraw */
  constructor(seek, redraw) {
    /** @type {ListView<LogLine>} */
    this.list = new ListView(
      "log",
      createRow,
      (line) => seek(line.failure?.time ?? line.time, line.failure),
      redraw,
    );
    this.#search.oninput = redraw;
    this.list.element.addEventListener("scroll", () => {
      this.#isFollowing = this.list.isVisible(this.#currentIndex);
    });
  }

  /**
   * @param {import("navtree/history.js").Moment} moment
   * @param {boolean} hasJumped Whether the user has selected this moment since the last call.
   */
  draw({ history, time, failure }, hasJumped) {
    const [list, query] = [this.list, this.#search.value.trim().toLowerCase()];
    const lines = this.#filter.update(history.log, query, ({ level, timeOfDay, text }) =>
      `${timeOfDay} ${level} ${text}`.toLowerCase().includes(query),
    );
    this.#isFollowing ||= hasJumped || lines !== list.items;
    list.setItems(lines);
    const lineTime = failure?.logTime ?? time;
    const index = findLastIndexUpTo(lines.length, (index) => lines[index].time, lineTime);
    if (this.#isFollowing && (index !== this.#currentIndex || !list.isVisible(index)))
      list.scrollToIndex(Math.max(index, 0));
    this.#currentIndex = index;
    list.setSelection(index);
    for (const [rowIndex, row] of list.rows) row.classList.toggle("later", rowIndex > index);
    const total = formatCount(history.log.length, "line");
    setText(getElement("log-count", HTMLElement), query ? `${lines.length} of ${total}` : total);
  }
}

/** @param {LogLine} line */
function createRow({ level, timeOfDay, text }) {
  const row = createElement("div", "", level);
  row.append(createElement("time", timeOfDay), createElement("span", text));
  return row;
}
