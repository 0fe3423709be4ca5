// The list of the nodes that failed by themselves. Selecting one goes to its moment.

import { createElement, getElement, setText } from "navtree/draw.js";
import { formatFailure } from "navtree/history.js";
import { FilteredItems, ListView } from "navtree/list.js";

/** @typedef {import("navtree/history.js").NodeEnd} NodeEnd */

/** More failures without a reason than this are routine, as false conditions in a loop are. */
const MAX_DEFAULT_UNEXPLAINED_COUNT = 20;

export class FailureList {
  #checkbox = getElement("show-unexplained", HTMLInputElement);
  /** @type {FilteredItems<NodeEnd>} */ #filter = new FilteredItems();
  /** @type {import("navtree/history.js").History | undefined} */ #history;
  #hasUserChoice = false;

  /** @param {(time: number, failure: NodeEnd) => void} seek @param {() => void} redraw */
  constructor(seek, redraw) {
    /** @type {ListView<NodeEnd>} */
    this.list = new ListView(
      "failures",
      (failure) => this.#createRow(failure),
      (failure) => seek(failure.time, failure),
      redraw,
    );
    this.#checkbox.onchange = () => {
      this.#hasUserChoice = true;
      redraw();
    };
  }

  /** @param {import("navtree/history.js").Moment} moment @param {boolean} hasJumped */
  draw({ history, failure }, hasJumped) {
    this.#history = history;
    const { failures, unexplainedCount, cause } = history;
    if (!this.#hasUserChoice)
      this.#checkbox.checked = unexplainedCount <= MAX_DEFAULT_UNEXPLAINED_COUNT;
    const showsAll = this.#checkbox.checked;
    const items = this.#filter.update(
      failures,
      `${showsAll} ${cause?.time}`,
      (item) => showsAll || item.reason !== undefined || item === cause,
    );
    const isNewList = items !== this.list.items;
    this.list.setItems(items);
    const index = failure ? items.indexOf(failure) : -1;
    if (hasJumped && index >= 0) this.list.scrollToIndex(index);
    else if (isNewList && cause) this.list.scrollToIndex(items.indexOf(cause));
    this.list.setSelection(index);
    setText(getElement("failure-count", HTMLElement), items.length.toLocaleString("en"));
    setText(getElement("unexplained-count", HTMLElement), unexplainedCount.toLocaleString("en"));
    getElement("unexplained-label", HTMLElement).hidden = !unexplainedCount;
  }

  /** @param {NodeEnd} failure */
  #createRow(failure) {
    const history = /** @type {import("navtree/history.js").History} */ (this.#history);
    const { name, place } = history.outline.nodes[failure.node];
    const [row, text] = [createElement("div"), createElement("span")];
    text.append(createElement("b", name), " ", createElement("small", place, "note"));
    if (failure === history.cause) text.append(" ", createElement("mark", "ended the mission"));
    text.append(createElement("p", formatFailure(failure)));
    row.append(createElement("time", history.formatTimeOfDay(failure.time)), text);
    return row;
  }
}
