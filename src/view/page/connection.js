// The event stream from the node, and whether it is live.

/**
 * @typedef {{name: string, state: string, blocking_reason: string | null, pose: import("navtree/history.js").Pose | null}} ExecutorStatus
 * @typedef {{id?: string, state: string, tree?: string, priority?: number, submitted_at?: number, started_at?: number, ended_at?: number, outputs?: string, reason?: string, message?: string, node?: string}} MissionStatus
 */

/** The node sends an event every 0.5 s. A stream that is silent for this long has stalled. */
const SILENCE_TIMEOUT_MS = 3000;
/** The thread that ticks reports every second. */
const MAX_STATUS_AGE_SECONDS = 3;

export class Connection {
  /** @type {"connecting" | "live" | "offline" | "not responding"} */ state = "connecting";
  /** When the state last was `live`. @type {Date | undefined} */ lastLiveTime;
  /** @type {ExecutorStatus | undefined} */ status;
  /** @type {MissionStatus[]} */ missions = [];
  /** The waiting missions that `missions` leaves out. */ unlistedCount = 0;
  /** Each has a Unix time and a reason. @type {[number, string][]} */ rejections = [];
  /** @type {EventSource | undefined} */ #source;
  #timer = 0;

  /**
   * @param {(delta: import("navtree/history.js").Delta | undefined) => void} applyDelta Receives `undefined` if the node has run no mission.
   * @param {() => void} redraw
   */
  constructor(applyDelta, redraw) {
    this.applyDelta = applyDelta;
    this.redraw = redraw;
    this.reconnect();
  }

  /** Opens a new stream, which starts with the present state. */
  reconnect() {
    this.#source?.close();
    this.#source = new EventSource("story");
    this.#source.onerror = () => this.#setState("offline");
    this.#source.onmessage = ({ data }) => this.applyDelta(JSON.parse(data));
    this.#source.addEventListener("executor", ({ data }) => this.#updateExecutor(JSON.parse(data)));
    this.#restartTimer();
  }

  /** @param {any} event */
  #updateExecutor({ has_mission, status, status_age = 0, missions, unlisted_count, rejections }) {
    this.#restartTimer();
    if (!has_mission) this.applyDelta(undefined);
    this.status = status;
    this.missions = missions ?? this.missions;
    this.unlistedCount = unlisted_count ?? this.unlistedCount;
    this.rejections = rejections ?? this.rejections;
    this.#setState(status_age < MAX_STATUS_AGE_SECONDS ? "live" : "not responding");
  }

  /** A stalled stream is replaced, since its buffered events would later pass for new ones. */
  #restartTimer() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#setState("offline");
      this.reconnect();
    }, SILENCE_TIMEOUT_MS);
  }

  /** @param {Connection["state"]} state */
  #setState(state) {
    this.state = state;
    if (state === "live") this.lastLiveTime = new Date();
    this.redraw();
  }
}
