// A list of any length, of which only a window exists in the DOM. The list itself holds the focus,
// so adding or removing rows never loses it.

import { clamp, getElement } from "navtree/draw.js";

const WINDOW_SIZE = 120;
/** The window moves once the viewport is this many pixels from its edge. */
const SCROLL_MARGIN = 300;
const KEY_OFFSETS = new Map(
  Object.entries({
    ArrowUp: -1,
    ArrowDown: 1,
    PageUp: -10,
    PageDown: 10,
    Home: -Infinity,
    End: Infinity,
  }),
);

/** @template T */
export class ListView {
  /** @type {T[]} */ items = [];
  /** The rows of the window, by index. @type {Map<number, HTMLElement>} */ rows = new Map();
  #selectedIndex = -1;
  #windowStart = 0;

  /**
   * @param {string} id
   * @param {(item: T) => HTMLElement} createRow
   * @param {(item: T) => void} choose Called when the user selects an item.
   * @param {() => void} redraw
   */
  constructor(id, createRow, choose, redraw) {
    const element = getElement(id, HTMLElement);
    this.element = element;
    this.createRow = createRow;
    this.choose = choose;
    element.onkeydown = (event) => {
      const offset = event.key === "Enter" || event.key === " " ? 0 : KEY_OFFSETS.get(event.key);
      if (offset === undefined || !this.items.length) return;
      event.preventDefault();
      this.#chooseIndex(clamp(this.#selectedIndex + offset, 0, this.items.length - 1));
    };
    element.onscroll = () => {
      const spaceBelow = element.scrollHeight - element.scrollTop - element.clientHeight;
      const direction =
        Number(spaceBelow < SCROLL_MARGIN) - Number(element.scrollTop < SCROLL_MARGIN);
      if (direction) this.#moveWindow(this.#windowStart + (direction * WINDOW_SIZE) / 4);
      redraw();
    };
  }

  /** Shows `items`. If it is the previous array, its rows are kept. @param {T[]} items */
  setItems(items) {
    if (items !== this.items) {
      this.items = items;
      this.element.replaceChildren();
      this.rows.clear();
      [this.#selectedIndex, this.#windowStart] = [-1, 0];
    }
    this.#moveWindow(this.#windowStart);
  }

  /** Marks the item at `index`, or none if it is -1. @param {number} index */
  setSelection(index) {
    this.#selectedIndex = index;
    for (const [rowIndex, row] of this.rows) row.ariaSelected = `${rowIndex === index}`;
    const selectedRow = this.rows.get(index);
    if (selectedRow) this.element.setAttribute("aria-activedescendant", selectedRow.id);
    else this.element.removeAttribute("aria-activedescendant");
  }

  /** @param {number} index */
  isVisible(index) {
    const [row, { scrollTop, clientHeight }] = [this.rows.get(index), this.element];
    if (!row) return false;
    return row.offsetTop + row.offsetHeight > scrollTop && row.offsetTop < scrollTop + clientHeight;
  }

  /** @param {number} index */
  scrollToIndex(index) {
    if (!this.rows.has(index)) this.#moveWindow(index - WINDOW_SIZE / 2);
    const [row, { scrollTop, clientHeight }] = [this.rows.get(index), this.element];
    if (!row) return;
    const lowest = row.offsetTop + row.offsetHeight - clientHeight;
    this.element.scrollTop = clamp(scrollTop, Math.min(lowest, row.offsetTop), row.offsetTop);
  }

  /** @param {number} index */
  #chooseIndex(index) {
    this.scrollToIndex(index);
    this.setSelection(index);
    this.choose(this.items[index]);
  }

  /** Moves the window, and keeps the remaining rows where they are on the screen. @param {number} start */
  #moveWindow(start) {
    this.#windowStart = clamp(start, 0, Math.max(0, this.items.length - WINDOW_SIZE));
    const end = Math.min(this.items.length, this.#windowStart + WINDOW_SIZE);
    if (
      this.rows.size === end - this.#windowStart &&
      this.rows.has(end - 1) &&
      this.rows.has(this.#windowStart)
    )
      return;
    const isKept = (/** @type {number} */ index) => index >= this.#windowStart && index < end;
    const anchor = [...this.rows].find(([index]) => isKept(index))?.[1];
    const anchorOffset = (anchor?.offsetTop ?? 0) - this.element.scrollTop;
    for (const [index, row] of this.rows) {
      if (isKept(index)) continue;
      row.remove();
      this.rows.delete(index);
    }
    for (let index = end - 1; index >= this.#windowStart; index--) {
      if (this.rows.has(index)) continue;
      const row = Object.assign(this.createRow(this.items[index]), {
        id: `${this.element.id}-${index}`,
        role: "option",
        onclick: () => this.#chooseIndex(index),
      });
      this.element.insertBefore(row, this.rows.get(index + 1) ?? null);
      this.rows.set(index, row);
    }
    if (anchor) this.element.scrollTop = anchor.offsetTop - anchorOffset;
    this.setSelection(this.#selectedIndex);
  }
}

/** The items of a growing array that satisfy a predicate. Each is tested once. @template T */
export class FilteredItems {
  /** @type {T[]} */ #matches = [];
  /** @type {T[]} */ #source = [];
  #testedCount = 0;
  /** @type {unknown} */ #key;

  /**
   * Returns the matches, as the same array for as long as `source` and `key` stay the same.
   * @param {T[]} source @param {unknown} key Identifies `isMatch`. @param {(item: T) => boolean} isMatch
   */
  update(source, key, isMatch) {
    if (source !== this.#source || key !== this.#key) {
      [this.#source, this.#key, this.#matches, this.#testedCount] = [source, key, [], 0];
    }
    for (const item of source.slice(this.#testedCount)) if (isMatch(item)) this.#matches.push(item);
    this.#testedCount = source.length;
    return this.#matches;
  }
}
