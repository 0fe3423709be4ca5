// The submitted missions and the rejected requests of a live node.

import { createElement, formatTimeOfDay, getElement, setText } from "navtree/draw.js";

/** @typedef {import("navtree/connection.js").MissionStatus} MissionStatus */

/** In the order in which they are listed, before the missions that have ended. */
const OPEN_STATES = ["running", "suspended", "queued"];
const STATE_CLASSES = new Map(
  Object.entries({
    running: "running",
    suspended: "halted",
    succeeded: "success",
    failed: "failure",
    canceled: "halted",
    rejected: "failure",
  }),
);

export class QueueView {
  /** @type {unknown[]} */ #drawnLists = [];

  /** @param {import("navtree/connection.js").Connection} connection */
  draw({ missions, unlistedCount, rejections }) {
    if (missions === this.#drawnLists[0] && rejections === this.#drawnLists[1]) return;
    this.#drawnLists = [missions, rejections];
    const open = OPEN_STATES.flatMap((state) =>
      missions.filter((mission) => mission.state === state).sort(compareMissions),
    );
    const ended = missions.filter(({ state }) => !OPEN_STATES.includes(state)).reverse();
    getElement("queue", HTMLElement).replaceChildren(...[...open, ...ended].map(createMissionRow));
    getElement("rejections", HTMLElement).replaceChildren(
      ...rejections
        .toReversed()
        .map(([time, reason]) => createRow(time, createElement("p", reason))),
    );
    const waitingCount = unlistedCount + open.filter(({ state }) => state !== "running").length;
    setText(getElement("queue-count", HTMLElement), `${waitingCount} waiting`);
    getElement("queue-panel", HTMLElement).hidden = !missions.length;
    getElement("rejections-panel", HTMLElement).hidden = !rejections.length;
    getElement("requests", HTMLElement).hidden = !missions.length && !rejections.length;
  }
}

/** @param {MissionStatus} first @param {MissionStatus} second */
function compareMissions(first, second) {
  const priorityOrder = (second.priority ?? 0) - (first.priority ?? 0);
  return priorityOrder || (first.submitted_at ?? 0) - (second.submitted_at ?? 0);
}

/** @param {MissionStatus} mission */
function createMissionRow(mission) {
  const { id, state, tree, priority, reason, message, node, outputs } = mission;
  const facts = [tree?.split("/").at(-1), priority && `priority ${priority}`];
  const result = [reason, message, node, outputs === "{}" ? "" : outputs];
  return createRow(
    mission.ended_at ?? mission.started_at ?? mission.submitted_at,
    createElement("b", id || "(no id)"),
    " ",
    createElement("mark", state, STATE_CLASSES.get(state) ?? "queued"),
    createElement("p", [...facts, ...result].filter(Boolean).join(" · "), "note"),
  );
}

/** @param {number | undefined} unixTime @param {(Node | string)[]} content */
function createRow(unixTime, ...content) {
  const [row, text] = [createElement("div"), createElement("span")];
  text.append(...content);
  row.append(
    createElement("time", unixTime ? formatTimeOfDay(new Date(unixTime * 1000)) : ""),
    text,
  );
  return row;
}
