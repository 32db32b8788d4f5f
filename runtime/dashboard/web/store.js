// All that the page knows. Ages are on this browser's own clock.

/** A link that has brought no frame for this long is down. Frames come ten times a second. */
const LINK_SILENCE_MS = 2000;
const PLOT_SPAN_MS = 60_000;
const MOST_RECORDS = 600;

export const store = {
  /** This page's name among a robot's supervisors. */
  page: `page-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`,
  /** @type {Hello | undefined} */
  hello: undefined,
  needsToken: false,
  frameAt: -Infinity,
  /** Why the server cannot reach the broker, or has turned this page away. */
  trouble: "",
  /** What is wrong with the server itself. */
  warning: "",
  /** @type {Map<string, Robot>} */
  robots: new Map(),
  /** The robots that this page has seen, and the server has yet to list. @type {Set<string>} */
  missing: new Set(),
  /** The robots to which this page sends a heartbeat. @type {Set<string>} */
  controlled: new Set(),
  /** @type {import("./stops.js").StopReport | undefined} */
  stop: undefined,
  /** The robots that did not confirm a stop from this page, each with its instance then. @type {Map<string, string>} */
  doubts: new Map(),
  /** Why a stop failed, where that is no one robot's doing. */
  stopFailure: "",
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

/** Whether it vanished without a word, and so may still be moving. @param {Robot} robot */
export const isLost = (robot) => robot.state === "offline" && robot.reason === "connection_lost";

/**
 * Whether its status may be out of date. A robot's own dashboard ends with it, so
 * there the link's end is no reason to doubt a last word.
 * @param {Robot} robot
 */
export const isUnheard = (robot) => (robot.state === "offline" ? !linkUp() && !store.hello?.local : !isCurrent(robot));

/** @param {Robot} robot */
const endedWell = (robot) => robot.state === "offline" && !isLost(robot) && !robot.unconfirmed;

/** Whether its program has ended, after a confirmed stop. @param {Robot} robot */
export const signedOff = (robot) => endedWell(robot) && !isUnheard(robot);

/** Whether it is known to have stopped, and to stay so. @param {Robot} robot */
export const atRest = (robot) => signedOff(robot) || (isCurrent(robot) && robot.state === "stopped" && !robot.unconfirmed && !robot.stopping);

/** Whether a command other than a stop can be given. @param {Robot} robot */
export const mayCommand = (robot) => isCurrent(robot) && !store.hello?.view_only;

/** @param {Frame} frame */
export function absorb(frame) {
  store.frameAt = performance.now();
  store.trouble = frame.broker ?? "";
  store.warning = frame.warning ?? "";
  if (frame.hello) greet(frame.hello);
  for (const robot of frame.robots ?? []) {
    store.robots.set(robot.robot, robot);
    store.missing.delete(robot.robot);
  }
  for (const name of frame.gone ?? []) store.robots.delete(name);
  if (frame.anew) store.focus = newFocus(frame.focus ?? "");
  for (const record of frame.records ?? []) {
    if (!record) continue;
    if (record.type === "header") store.focus.records = [];
    if (store.focus.records.push(record) > MOST_RECORDS) store.focus.records.splice(1, 1);
  }
  if (frame.readings) note(frame.readings, store.frameAt - (frame.age_ms ?? 0));
}

/** A server that has restarted may know fewer robots. Those stay, as lost. @param {Hello} hello */
function greet(hello) {
  const seen = hello.local ? [] : [...store.robots.values()].filter((robot) => !endedWell(robot));
  Object.assign(store, { hello, needsToken: false, missing: new Set(seen.map((robot) => robot.robot)), robots: new Map() });
  for (const robot of seen) store.robots.set(robot.robot, { ...robot, live: false, state: "offline", reason: "connection_lost", detail: "" });
}

/**
 * @param {Readings} readings
 * @param {number} at
 */
function note(readings, at) {
  // A machine that is not homed reports a position, which means nothing.
  for (const { name, value } of readings.readings ?? []) {
    if (!name.endsWith(".homed") || value !== false) continue;
    const axes = ["x", "y", "z"].map((axis) => name.replace(/homed$/, axis));
    for (const gauge of readings.readings ?? []) {
      if (axes.includes(gauge.name)) Object.assign(gauge, { value: null, age_ms: 0, why: "it is not homed" });
    }
    for (const axis of axes) store.focus.history.delete(axis);
  }
  const focus = Object.assign(store.focus, { readings, readingsAt: at });
  for (const { name, value } of readings.readings ?? []) {
    if (typeof value !== "number") continue;
    const points = focus.history.get(name) ?? [];
    points.push([at, value]);
    while (points[0][0] < at - PLOT_SPAN_MS) points.shift();
    focus.history.set(name, points);
  }
}
