// Loads the history, from the page itself or from the node, and tracks the selected moment.

import { Connection } from "navtree/connection.js";
import { DetailsView } from "navtree/details.js";
import { clamp, colourCache, formatTime, getElement, setText } from "navtree/draw.js";
import { FailureList } from "navtree/failures.js";
import { drawHeader } from "navtree/header.js";
import { History, roundUpToInstant } from "navtree/history.js";
import { drawKeys } from "navtree/keys.js";
import { LogView } from "navtree/log.js";
import { MapView } from "navtree/map.js";
import { QueueView } from "navtree/queue.js";
import { Timeline } from "navtree/timeline.js";
import { TreeView } from "navtree/tree.js";

/** A live page reconnects after this many updates, which bounds its memory. */
const MAX_UPDATE_COUNT = 500_000;

const embeddedJson = getElement("history", HTMLElement).textContent;
/** @type {{notice?: string, delta: import("navtree/history.js").Delta} | undefined} */
const report = embeddedJson ? JSON.parse(embeddedJson) : undefined;
const [slider, playButton] = [
  getElement("slider", HTMLInputElement),
  getElement("play", HTMLElement),
];
const [treeView, detailsView] = [new TreeView(redraw), new DetailsView(seek)];
const [mapView, timeline] = [new MapView(redraw), new Timeline(redraw, seekToInstant)];
const [logView, failureList] = [new LogView(seek, redraw), new FailureList(seek, redraw)];
const queueView = new QueueView();

/** The node's latest mission. */
let latestHistory = new History();
/** The mission on the page. A held page stays with it when another starts. */
let history = latestHistory;
/** Infinity follows the latest update. */
let selectedTime = Infinity;
/** @type {import("navtree/history.js").NodeEnd | undefined} */
let selectedFailure;
/** While a report plays: the browser's time of the last frame. @type {number | undefined} */
let lastFrameTime;
let hasJumped = false;
let isDrawScheduled = false;

function redraw() {
  if (!isDrawScheduled) requestAnimationFrame(drawAll);
  isDrawScheduled = true;
}

function drawAll() {
  isDrawScheduled = false;
  if (lastFrameTime !== undefined) {
    selectedTime += (performance.now() - lastFrameTime) / 1000;
    lastFrameTime = selectedTime < history.now ? performance.now() : undefined;
    redraw();
  }
  const isHeld = selectedTime !== Infinity;
  if (!isHeld) history = latestHistory;
  const time = clamp(selectedTime, history.from, history.now);
  const moment = { history, time, failure: selectedFailure };
  drawHeader(moment, { connection, isHeld, notice: report?.notice });
  if (connection) queueView.draw(connection);
  drawTimeControls(time, isHeld);
  const states = history.listNodeStates(time, selectedFailure);
  treeView.setHistory(history);
  if (hasJumped && selectedFailure) treeView.selectNode(selectedFailure.node);
  // The details come first, since they take their height from the tree.
  detailsView.draw(moment, treeView.selected, states[treeView.selected]);
  treeView.draw(history, time, states);
  drawKeys(moment, treeView.selected);
  failureList.draw(moment, hasJumped);
  timeline.draw(history, time, treeView.focus, failureList.list.items);
  const isIdle = connection && !isHeld && (history.isEmpty || history.end.values.length > 0);
  mapView.draw(history, time, isIdle ? (connection.status?.pose ?? undefined) : undefined);
  logView.draw(moment, hasJumped);
  hasJumped = false;
}

/** @param {number} time @param {boolean} isHeld */
function drawTimeControls(time, isHeld) {
  const { from, now } = history;
  Object.assign(slider, { min: from, max: now, value: time, ariaValueText: formatTime(time) });
  setText(getElement("time", HTMLElement), `${formatTime(time)} / ${formatTime(now)}`);
  setText(
    getElement("time-of-day", HTMLElement),
    history.isEmpty ? "" : history.formatTimeOfDay(time),
  );
  if (report) setText(playButton, lastFrameTime === undefined ? "Play" : "Pause");
  else setText(playButton, isHeld ? "Live" : "Hold");
  const truncationNote = from > 1 ? `Updates before ${formatTime(from, 0)} are omitted.` : "";
  setText(getElement("truncation-note", HTMLElement), truncationNote);
}

/** @param {number} time @param {import("navtree/history.js").NodeEnd} [failure] The failure at `time`. */
function seek(time, failure) {
  [selectedTime, selectedFailure, hasJumped] = [time, failure, true];
  if (failure) lastFrameTime = undefined;
  redraw();
}

/** Selects the state after all updates of the instant of `time`. @param {number} time */
function seekToInstant(time) {
  seek(roundUpToInstant(time));
}

/** @param {import("navtree/history.js").Delta | undefined} delta `undefined` means no mission. */
function applyDelta(delta) {
  if (delta ? delta.outline : !latestHistory.isEmpty) {
    latestHistory = new History(delta?.outline, delta?.from);
  }
  if (delta) latestHistory.applyDelta(delta);
  if (!report && latestHistory.updateCount > MAX_UPDATE_COUNT) connection?.reconnect();
  redraw();
}

function applyTheme() {
  colourCache.clear();
  redraw();
}

playButton.onclick = () => {
  if (report) {
    lastFrameTime = lastFrameTime === undefined ? performance.now() : undefined;
    seek(selectedTime < history.now ? selectedTime : history.from);
  } else seek(selectedTime === Infinity ? history.now : Infinity);
};
slider.oninput = () => seekToInstant(slider.valueAsNumber);

const darkModeQuery = matchMedia("(prefers-color-scheme: dark)");
darkModeQuery.onchange = applyTheme;
getElement("theme", HTMLElement).onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : darkModeQuery.matches;
  style.colorScheme = isDark ? "light" : "dark";
  applyTheme();
};
addEventListener("resize", redraw);

const connection = report ? undefined : new Connection(applyDelta, redraw);
applyDelta(report?.delta);
