// The blackboard, as the selected node sees it.

import { createElement, getElement, setText } from "navtree/draw.js";

/** @param {import("navtree/history.js").Moment} moment @param {number} id The selected node, or -1. */
export function drawKeys({ history, time, failure }, id) {
  const scope = history.outline.nodes[id]?.scope ?? 0;
  const isOmitted = failure !== undefined && failure.time < history.from;
  const names = isOmitted ? [] : history.listKeys(scope);
  const texts = names.flatMap((name) => {
    const value = history.findValue(scope, name, time);
    if (value === undefined) return [];
    const [owner, key] = history.resolveKey(scope, name);
    return [owner === scope ? name : `${name} → ${owner ? "" : "@"}${key}`, value];
  });
  const list = getElement("blackboard", HTMLElement);
  while (list.children.length > texts.length) list.lastChild?.remove();
  for (const [index, text] of texts.entries()) {
    setText(list.children[index] ?? list.appendChild(createElement(index % 2 ? "dd" : "dt")), text);
  }
  let note = scope ? `subtree ${history.findScopeName(id)}` : "main tree";
  if (isOmitted) note = "no longer kept for this failure";
  else if (failure) note += failure.running ? ", at the failure" : ", before the failure's tick";
  setText(getElement("scope", HTMLElement), note);
}
