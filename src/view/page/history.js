// A mission's state updates, indexed by subject so that the state at any time can be looked up.

import { formatTimeOfDay } from "navtree/draw.js";

/**
 * @typedef {{parent: number, name: string, type: string, ports: [string, string][], place: string, scope?: number}} TreeNode
 * @typedef {{autoremap?: number, remappings: {name: string, scope: number, key: string}[]}} Scope
 * @typedef {{title: string, path?: string, robot?: string, mission_id?: string, began: number, nodes: TreeNode[], scopes: Scope[]}} Outline
 * @typedef {{now: number, outline?: Outline, from?: number, updates: [number, any][]}} Delta
 * @typedef {{x: number, y: number, yaw: number}} Pose
 * @typedef {{origin: number[], resolution: number, png: string}} MapImage
 * @typedef {{id: string, cancelled?: number, ended?: number, phase: string}} Goal
 * @typedef {{exit_code: number, verdict: string, outcome: "succeeded" | "failed" | "cancelled" | "suspended", node?: number}} MissionEnd
 * @typedef {{time: number, timeOfDay: string, level: string, text: string, failure?: NodeEnd}} LogLine
 * @typedef {{history: History, time: number, failure?: NodeEnd}} Moment
 *
 * @typedef {object} NodeEnd
 * @property {number} time
 * @property {number} node
 * @property {"success" | "failure" | "halted"} state
 * @property {number} seconds
 * @property {string} [reason]
 * @property {number} [code]
 * @property {string} [message]
 * @property {boolean} [origin] Whether the node failed by itself.
 * @property {{seconds: number}} [timeout]
 * @property {{name: string, value?: string}[]} [values]
 * @property {number[]} [running] The other nodes that were running, if the keys are exact.
 * @property {number} [logTime] The time of the log line that reports it.
 */

/** The updates of one instant get times this far apart, in seconds, so that each has its own. */
const UPDATE_INTERVAL = 2 ** -27;
/** The resolution of the node's times, in seconds. */
const INSTANT = 1e-4;

/** Returns the time at which all updates of the instant of `time` have happened. @param {number} time */
export function roundUpToInstant(time) {
  return (Math.floor(time / INSTANT + 1e-3) + 0.99) * INSTANT;
}

/** Returns the last of `count` sorted indices whose time is at most `time`, or -1.
 * @param {number} count @param {(index: number) => number} getTime @param {number} time */
export function findLastIndexUpTo(count, getTime, time) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (getTime(middle) <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** @param {NodeEnd} failure */
export function formatFailure({ reason, code, message, origin }) {
  if (!reason) return origin ? "returned FAILURE" : "a child failed";
  return `${reason}${code ? ` (Nav2 code ${code})` : ""}${message ? `: ${message}` : ""}`;
}

/** A time series in which each value is valid until the next. @template T */
export class Series {
  /** @type {number[]} */ times = [];
  /** @type {T[]} */ values = [];

  /** @param {number} time @param {T} value */
  add(time, value) {
    this.times.push(time);
    this.values.push(value);
  }

  /** Returns the index of the value that is valid at `time`, or -1. @param {number} time */
  findIndex(time) {
    return findLastIndexUpTo(this.times.length, (index) => this.times[index], time);
  }

  /** @param {number} time @returns {T | undefined} */
  at(time) {
    return this.values[this.findIndex(time)];
  }
}

/** @template K, T @param {Map<K, Series<T>>} seriesByKey @param {K} key */
function getOrCreateSeries(seriesByKey, key) {
  const series = seriesByKey.get(key) ?? new Series();
  seriesByKey.set(key, series);
  return series;
}

export class History {
  /** @type {Series<string>} */ state = new Series();
  /** @type {Series<{seconds: number, simulated?: boolean}>} */ clock = new Series();
  /** @type {Series<Pose>} */ pose = new Series();
  /** @type {Series<number[][]>} */ route = new Series();
  /** @type {Series<MapImage>} */ map = new Series();
  /** @type {Series<boolean>} */ stops = new Series();
  /** @type {LogLine[]} */ log = [];
  /** @type {Series<MissionEnd>} */ end = new Series();
  /** @type {Map<number, Series<string>>} */ nodes = new Map();
  /** @type {Map<number, Series<number[] | undefined>>} */ countdowns = new Map();
  /** @type {Map<number, Series<NodeEnd>>} */ nodeEnds = new Map();
  /** The ends of the nodes that failed by themselves. @type {NodeEnd[]} */ failures = [];
  /** The number of those that have no reason. */
  unexplainedCount = 0;
  /** The failure that ended the mission. @type {NodeEnd | undefined} */ cause;
  /** By scope and key. @type {Map<number, Map<string, Series<string | undefined>>>} */
  #keys = new Map();
  /** The failures of the latest instant that no log line has reported yet. @type {NodeEnd[]} */
  #unloggedFailures = [];
  #lastTime = -Infinity;
  /** By action. @type {Map<string, Series<Goal>>} */ goals = new Map();
  /** @type {Map<string, Goal>} */ #activeGoals = new Map();
  updateCount = 0;

  /** @param {Outline} [outline] Left out if there is no mission. */
  constructor(outline, from = 0) {
    this.isEmpty = !outline;
    this.outline = outline ?? { title: "", began: 0, nodes: [], scopes: [] };
    this.from = from;
    this.now = from;
  }

  /** @param {Delta} delta */
  applyDelta(delta) {
    for (const [time, update] of delta.updates) {
      if (time > this.#lastTime) this.#unloggedFailures = [];
      this.#lastTime = Math.max(time, this.#lastTime + UPDATE_INTERVAL);
      this.#addUpdate(this.#lastTime, update);
    }
    this.updateCount += delta.updates.length;
    this.now = Math.max(this.now, delta.now, this.#lastTime);
  }

  /** @param {number} time */
  formatTimeOfDay(time) {
    return formatTimeOfDay(new Date(this.outline.began / 1e6 + time * 1000));
  }

  /** Returns `id` and then each of its ancestors. @param {number} id */
  listAncestors(id) {
    const ancestors = [id];
    for (let node = id; node > 0; ancestors.push(node)) node = this.outline.nodes[node].parent;
    return ancestors;
  }

  /** @param {number} id */
  formatNodePath(id) {
    return this.listAncestors(id)
      .reverse()
      .map((node) => this.outline.nodes[node].name)
      .join("/");
  }

  /**
   * Returns each node's state at `time`. The states in the middle of a tick are not recorded, so for
   * a `failure` they are derived from the runs that had ended by then.
   * @param {number} time @param {NodeEnd} [failure]
   */
  listNodeStates(time, failure) {
    const { nodes } = this.outline;
    const isOmitted = failure !== undefined && failure.time < this.from;
    const states = nodes.map((_, id) => (!isOmitted && this.nodes.get(id)?.at(time)) || "idle");
    if (!failure) return states;
    const running = new Set([
      ...(failure.running ?? []),
      ...this.listAncestors(failure.node).slice(1),
    ]);
    const instantStart = roundUpToInstant(failure.time) - INSTANT;
    /** For each node: since when its results belong to the present run of its ancestors. */
    const validTimes = [-Infinity];
    for (const [id, { parent }] of nodes.entries()) {
      const lastEnd = this.nodeEnds.get(id)?.at(failure.time);
      const hasJustEnded = lastEnd !== undefined && lastEnd.time > instantStart;
      const validTime = validTimes[parent];
      const hasRestarted = running.has(id) && (hasJustEnded || states[id] !== "running");
      validTimes[id] = hasRestarted
        ? Math.max(validTime, instantStart, lastEnd?.time ?? 0)
        : validTime;
      if (id === failure.node) states[id] = "failure";
      else if (running.has(id)) states[id] = "running";
      else if (hasJustEnded && lastEnd.time > validTime) states[id] = lastEnd.state;
      else if (validTime > -Infinity) states[id] = "idle";
    }
    return states;
  }

  /** Returns the scope that owns the key `name` of `scope`, and its key there.
   * @param {number} scope @param {string} name @returns {[number, string]} */
  resolveKey(scope, name) {
    if (name.startsWith("@")) return [0, name.slice(1)];
    const { autoremap, remappings = [] } = this.outline.scopes[scope] ?? {};
    const remapping = remappings.find((remapping) => remapping.name === name);
    if (remapping) return [remapping.scope, remapping.key];
    const isOwn =
      autoremap === undefined || name.startsWith("_") || this.#keys.get(scope)?.has(name);
    return isOwn ? [scope, name] : this.resolveKey(autoremap, name);
  }

  /** @param {number} scope @param {string} name @param {number} time */
  findValue(scope, name, time) {
    const [owner, key] = this.resolveKey(scope, name);
    return this.#keys.get(owner)?.get(key)?.at(time);
  }

  /** Returns the names that may have a value in `scope`, sorted. @param {number} scope @returns {string[]} */
  listKeys(scope) {
    const { autoremap, remappings = [] } = this.outline.scopes[scope] ?? {};
    const inherited = autoremap === undefined ? [] : this.listKeys(autoremap);
    const own = [...(this.#keys.get(scope)?.keys() ?? []), ...remappings.map(({ name }) => name)];
    return [...new Set([...own, ...inherited])].sort();
  }

  /** Returns the name of the SubTree in whose scope the node `id` runs. @param {number} id */
  findScopeName(id) {
    const { nodes } = this.outline;
    return nodes[this.listAncestors(id).find((node) => nodes[node].scope !== nodes[id].scope) ?? 0]
      .name;
  }

  /** Converts mission time to the tree's clock. @param {number} time */
  toTreeTime(time) {
    const index = this.clock.findIndex(time);
    if (index < 0) return time;
    const [{ seconds, simulated }, next] = [this.clock.values[index], this.clock.values[index + 1]];
    // `/clock` may have stopped since its last value.
    if (this.state.at(time)?.startsWith("paus") || (simulated && !next)) return seconds;
    return Math.min(seconds + time - this.clock.times[index], next?.seconds ?? Infinity);
  }

  /** @param {number} time @param {any} update */
  #addUpdate(time, update) {
    switch (update.kind) {
      case "state":
        return this.state.add(time, update.state);
      case "clock":
        return this.clock.add(time, update);
      case "pose":
        return this.pose.add(time, update);
      case "route":
        return this.route.add(time, update.points);
      case "map":
        return this.map.add(time, update);
      case "stop":
        return this.stops.add(time, update.confirmed);
      case "log":
        return this.#addLogLine({ ...update, time, timeOfDay: this.formatTimeOfDay(time) });
      case "end":
        this.cause = this.failures.findLast(({ node }) => node === update.node);
        return this.end.add(time, update);
      case "node_end":
        return this.#addNodeEnd({ ...update, time });
      case "node":
        return getOrCreateSeries(this.nodes, update.node).add(time, update.state);
      case "countdown":
        return getOrCreateSeries(this.countdowns, update.node).add(time, update.span);
      case "blackboard": {
        const keys = this.#keys.get(update.scope) ?? new Map();
        this.#keys.set(update.scope, keys);
        return getOrCreateSeries(keys, update.key).add(time, update.value);
      }
      case "goal":
        return this.#updateGoal(time, update);
    }
  }

  /** @param {NodeEnd} end */
  #addNodeEnd(end) {
    getOrCreateSeries(this.nodeEnds, end.node).add(end.time, end);
    if (!end.origin) return;
    this.failures.push(end);
    if (end.reason) this.#unloggedFailures.push(end);
    else this.unexplainedCount++;
  }

  /** Links a line that reports a failure to it, since it is logged after the tick. @param {LogLine} line */
  #addLogLine(line) {
    const index = this.#unloggedFailures.findIndex(({ node }) =>
      line.text.startsWith(`${this.outline.nodes[node].name} failed`),
    );
    if (index >= 0) {
      [line.failure] = this.#unloggedFailures.splice(index, 1);
      line.failure.logTime = line.time;
    }
    this.log.push(line);
  }

  /** @param {number} time @param {{id: string, action: string, phase: string}} update */
  #updateGoal(time, { id, action, phase }) {
    let goal = this.#activeGoals.get(id);
    if (!goal) {
      goal = { id, phase };
      this.#activeGoals.set(id, goal);
      getOrCreateSeries(this.goals, action).add(time, goal);
    }
    goal.phase = phase;
    if (phase === "cancelling") goal.cancelled = time;
    else if (phase !== "sent" && phase !== "accepted") {
      goal.ended = time;
      this.#activeGoals.delete(id);
    }
  }
}
