// All that the page knows. Ages are on this browser's own clock.

/** A link that has brought no frame for this long is down. Frames come ten times a second. */
const LINK_SILENCE_MS = 2000;
const PLOT_SPAN_MS = 60_000;
const MOST_RECORDS = 600;

/** @typedef {{phase: "sent" | "confirmed" | "failed", text: string, robot?: string}} StopReport */

export const store = {
  /** @type {Hello | undefined} */
  hello: undefined,
  needsToken: false,
  frameAt: -Infinity,
  /** Why the server cannot reach the broker, or has turned this page away. */
  trouble: "",
  /** @type {Map<string, Robot>} */
  robots: new Map(),
  /** The robots to which this page sends a heartbeat. @type {Set<string>} */
  controlled: new Set(),
  /** @type {StopReport | undefined} */
  stop: undefined,
  /** Why the last command was refused. */
  refusal: "",
  /** The starting pose that was last given, by robot, run and device. */
  poseGiven: "",
  /** The readings that are plotted. @type {Set<string>} */
  plotted: new Set(),
  focus: newFocus(""),
};

/** @param {string} name */
function newFocus(name) {
  return {
    name,
    /** @type {TraceRecord[]} */
    records: [],
    /** @type {Readings | undefined} */
    readings: undefined,
    readingsAt: -Infinity,
    /** Each number's last minute, as [time, value]. @type {Map<string, [number, number][]>} */
    history: new Map(),
  };
}

/** The part of the address after #, as in #/robot/arm/runs/ID. */
export function route() {
  const [, kind, name = "", tab = "", run = ""] = location.hash.split("/").map(unescaped);
  return { robot: store.hello?.local ?? (kind === "robot" ? name : ""), past: tab === "runs", run };
}

/** @param {string} part */
function unescaped(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @param {...string} parts */
export const addressOf = (...parts) => ["#", "robot", ...parts.map(encodeURIComponent)].join("/");

export const serverHeard = () => performance.now() - store.frameAt < LINK_SILENCE_MS;
export const linkUp = () => serverHeard() && !store.trouble;

/** Whether what is shown of a robot is how it stands now. @param {Robot} robot */
export const isCurrent = (robot) => linkUp() && robot.live;

/** Whether a command other than a stop can be given. @param {Robot} robot */
export const mayCommand = (robot) => isCurrent(robot) && !store.hello?.view_only;

/** @param {Frame} frame */
export function absorb(frame) {
  store.frameAt = performance.now();
  store.trouble = frame.broker ?? "";
  if (frame.hello) Object.assign(store, { hello: frame.hello, needsToken: false, robots: new Map() });
  for (const robot of frame.robots ?? []) admit(robot);
  for (const name of frame.gone ?? []) store.robots.delete(name);
  if (frame.anew) store.focus = newFocus(frame.focus ?? "");
  for (const record of frame.records ?? []) {
    if (!record) continue;
    if (record.type === "header") store.focus.records = [];
    if (store.focus.records.push(record) > MOST_RECORDS) store.focus.records.splice(1, 1);
  }
  if (frame.readings) note(frame.readings, store.frameAt - (frame.age_ms ?? 0));
}

/** @param {Robot} robot */
function admit(robot) {
  const before = store.robots.get(robot.robot);
  store.robots.set(robot.robot, robot);
  const report = store.stop;
  if (!report || robot.state === "stopped" || robot.state === "offline") return;
  // "Confirmed" must not stand over a robot that has been reset or restarted since.
  const freed = !before || before.state === "stopped" || before.state === "offline" || (before.state !== "running" && robot.state === "running");
  if (report.phase === "confirmed" && freed && (report.robot ?? robot.robot) === robot.robot) store.stop = undefined;
  // The fleet's failure stays, since one robot's reset says nothing of the others.
  if (report.phase === "failed" && before?.state === "stopped" && report.robot === robot.robot) store.stop = undefined;
}

/**
 * @param {Readings} readings
 * @param {number} at
 */
function note(readings, at) {
  const focus = Object.assign(store.focus, { readings, readingsAt: at });
  for (const { name, value } of readings.readings ?? []) {
    if (typeof value !== "number") continue;
    const points = focus.history.get(name) ?? [];
    points.push([at, value]);
    while (points[0][0] < at - PLOT_SPAN_MS) points.shift();
    focus.history.set(name, points);
  }
}
