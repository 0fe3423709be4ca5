// The header: the robot, the mission's state and result, and any reason to distrust them.

import { formatTimeOfDay, getElement, setText } from "navtree/draw.js";

/** @typedef {import("navtree/connection.js").Connection} Connection */

/** In these states of the node, its last mission may still lack a confirmed stop. */
const UNSETTLED_STATES = ["starting", "running", "pausing", "stopping", "blocked"];
const OUTCOME_CLASSES = {
  succeeded: "success",
  failed: "failure",
  cancelled: "halted",
  suspended: "halted",
};

/**
 * @param {import("navtree/history.js").Moment} moment
 * @param {{connection?: Connection, isHeld: boolean, notice?: string}} source
 */
export function drawHeader({ history, time }, { connection, isHeld, notice }) {
  const { path, began, robot } = history.outline;
  const title = [history.outline.mission_id, history.outline.title].filter(Boolean).join(" · ");
  const [end, status] = [history.end.at(time), connection?.status];
  const isStale = connection !== undefined && connection.state !== "live";
  const isPresent = connection !== undefined && !isStale && !isHeld;

  let [label, className] = Array(2).fill(history.state.at(time) ?? "starting");
  let message = notice && `This report ends early: ${notice}.`;
  if (end?.exit_code === 3) {
    [label, className] = ["stop not confirmed", "failure"];
    if (isPresent && status && !UNSETTLED_STATES.includes(status.state)) {
      [label, className] = ["stop confirmed late", "halted"];
      message = "The robot has since stopped, so missions may start again.";
    }
  } else if (end) [label, className] = [end.outcome, OUTCOME_CLASSES[end.outcome]];
  else if (history.isEmpty) [label, className] = ["no mission yet", ""];
  else if (isStale && !isHeld) [label, className] = ["unknown", ""];
  else if (notice && time >= history.now) [label, className] = ["no result", "halted"];
  if (isStale && connection.lastLiveTime) {
    const since = formatTimeOfDay(connection.lastLiveTime);
    message = `Nothing has been heard from the node since ${since}. This is not its present state.`;
  } else if (isPresent && status?.blocking_reason) {
    message = `No mission can start until the robot stops: ${status.blocking_reason}`;
  }

  const robotName = (isHeld ? robot : status?.name) || robot || "";
  setLabel("robot", robotName);
  const isBetweenMissions = isPresent && (history.isEmpty || end !== undefined);
  setLabel("robot-state", (isBetweenMissions && status?.state) || "", status?.state);
  setLabel("title", title).title = path ?? "";
  setLabel("state", label, className);
  // A report shows its result at every moment, so that the panels do not move under the pointer.
  const result = history.end.values[0];
  setLabel(
    "verdict",
    result ? `${end ? "" : "Later: "}${result.verdict}` : "",
    result && OUTCOME_CLASSES[result.outcome],
  );
  setLabel("notice", message ?? "");
  setLabel("start-time", began ? new Date(began / 1e6).toLocaleString("sv") : "");
  if (isStale) setLabel("link", connection.state, "failure");
  else if (connection) setLabel("link", isHeld ? "held" : "live", isHeld ? "halted" : "success");
  getElement("panels", HTMLElement).classList.toggle("stale", isStale && !isHeld);
  const documentTitle = [robotName, title, "navtree"].filter(Boolean).join(" · ");
  if (document.title !== documentTitle) document.title = documentTitle;
}

/** @param {string} id @param {string} text */
function setLabel(id, text, className = "") {
  const element = getElement(id, HTMLElement);
  setText(element, text);
  element.className = className;
  return element;
}
