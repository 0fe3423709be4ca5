// The selected node: where it is, how its last run ended, and the values of its ports.

import { createElement, getElement } from "navtree/draw.js";
import { formatFailure } from "navtree/history.js";

const RESULT_VERBS = { success: "succeeded", failure: "failed", halted: "was halted" };

export class DetailsView {
  #element = getElement("details", HTMLElement);
  #button = getElement("go-to-end", HTMLButtonElement);
  /** What is drawn, so that an unchanged text keeps its selection. */
  #signature = "";

  /** @param {(time: number, failure?: import("navtree/history.js").NodeEnd) => void} seek */
  constructor(seek) {
    this.seek = seek;
  }

  /** @param {import("navtree/history.js").Moment} moment @param {number} id @param {string} state */
  draw({ history, time, failure }, id, state) {
    this.#element.hidden = id < 0;
    if (id < 0) return;
    const { name, type, place, ports, scope = 0 } = history.outline.nodes[id];
    const hasEnded = state !== "running" && state !== "idle";
    const lastEnd = hasEnded ? history.nodeEnds.get(id)?.at(time) : undefined;
    const end = failure?.node === id ? failure : lastEnd;
    const values = new Map(end?.values?.map(({ name, value }) => [name, value ?? "(unset)"]));
    const rows = ports.map(([port, text]) => {
      const key = parseKeyReference(text, port);
      const currentValue =
        key && !end ? (history.findValue(scope, key, time) ?? "(unset)") : undefined;
      const value = values.get(port) ?? currentValue;
      // A SubTree's constant is both an attribute and a key.
      return [`${port}="${text}"`, key || value !== text ? value : undefined];
    });
    const portNames = new Set(ports.map(([port]) => port));
    rows.push(...[...values].filter(([name]) => !portNames.has(name)));
    let result = "";
    if (end) {
      const duration = end.seconds ? ` after ${end.seconds.toFixed(2)} s` : "";
      result = `${RESULT_VERBS[end.state]} at ${history.formatTimeOfDay(end.time)}${duration}`;
      if (end.state === "failure") result += `: ${formatFailure(end)}`;
      else if (end.timeout) result += `, of ${end.timeout.seconds} s allowed`;
    }
    this.#button.hidden = !end?.origin || end === failure;
    this.#button.onclick = () => {
      this.#element.focus();
      if (end) this.seek(end.time, end);
    };

    const location = `${type} · ${place} · ${history.formatNodePath(id)}`;
    const signature = JSON.stringify([location, result, rows]);
    if (signature === this.#signature) return;
    this.#signature = signature;
    const list = createElement("dl", "", "values");
    for (const [label, value] of rows) {
      const row = list.appendChild(createElement("div"));
      row.append(createElement("dt", label));
      if (value !== undefined) row.append(createElement("dd", value));
    }
    getElement("details-content", HTMLElement).replaceChildren(
      createElement("b", name),
      createElement("span", location, "note"),
      createElement("p", result, end?.state),
      list,
    );
  }
}

/** Returns the key in `{key}`, `{=}` or version 3's `${key}`. @param {string} text @param {string} port */
function parseKeyReference(text, port) {
  const key = /^\s*\$?\{\s*([^{}\s]+)\s*\}\s*$/.exec(text)?.[1];
  return key === "=" ? port : key;
}
