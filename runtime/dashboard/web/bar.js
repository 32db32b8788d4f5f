// What is always on screen: the state, the first cause of a stop, and STOP.

import { autoMark } from "./auto.js";
import { h } from "./dom.js";
import { count, endingText, isolate } from "./format.js";
import { badge, icon, notice, simulatedMark, stateOf } from "./parts.js";
import { exited, inDoubt, isAlarming, stop } from "./stops.js";
import { isLost, isUnheard, linkUp, route, serverHeard, store } from "./store.js";

/** Stops what is on screen: the robot that is open, or else the fleet. */
export const stopShown = () => stop(route().robot || undefined);

/** @param {() => void} redraw */
export function bar(redraw) {
  const name = route().robot;
  const inFleet = !store.hello?.local;
  /** @param {() => Promise<void>} send */
  const press = (send) => () => {
    send().then(redraw);
    redraw();
  };
  return h("header.bar", {},
    h("div.top", {},
      name && inFleet
        ? h("a.back", { href: "#/", "aria-label": "All robots" }, icon("back"))
        : h("img.logo", { src: "icon.svg", alt: "" }),
      h("div.headline", { role: "status" }, name ? robotHeadline(name) : fleetHeadline()),
      name && inFleet && h("button.stop-all", { key: "all", id: "stop-all", type: "button", onclick: press(() => stop()) }, "Stop all"),
      h("button.stop", { key: "stop", id: "stop", type: "button", "aria-keyshortcuts": "Escape", onclick: press(stopShown) },
        icon("stop"), name ? "STOP" : "STOP ALL", h("kbd", {}, "Esc"))),
    h("div.alerts", { role: "alert" }, alerts(name)));
}

/** @param {string} name */
function robotHeadline(name) {
  const robot = store.robots.get(name);
  return [
    h("div.title", {}, h("h1", {}, name), robot && badge(...stateOf(robot)), robot && autoMark(robot), robot?.simulated && simulatedMark()),
    h("p.cause", {}, robot ? causeOf(robot) : "Nothing has been heard of this robot."),
  ];
}

/** What a robot is doing, or why it is not. @param {Robot} robot */
export function causeOf(robot) {
  if (isLost(robot)) return "It cannot be heard, and may still be moving";
  const busy = robot.state === "running" || robot.state === "paused";
  if (isUnheard(robot)) return `It may be moving${busy ? `. Its last goal: ${isolate(robot.goal)}` : ""}`;
  if (busy) return robot.pausing ? `Pausing after this action. ${isolate(robot.goal)}` : robot.goal;
  if (robot.state === "idle" && inDoubt(robot)) return "Not known to be at rest";
  if (!robot.reason) return robot.state === "idle" ? "Ready for a task" : robot.detail ?? "";
  const plain = robot.state === "waiting" || robot.state === "idle" || robot.reason === "operator" || robot.aborted;
  return endingText(robot, inDoubt(robot)) + (robot.detail && !plain ? `: ${isolate(robot.detail)}` : "");
}

function fleetHeadline() {
  const robots = [...store.robots.values()];
  /** @type {Map<string, number>} */
  const tally = new Map();
  for (const robot of robots) tally.set(stateOf(robot)[2], (tally.get(stateOf(robot)[2]) ?? 0) + 1);
  const summary = [...tally].sort().map(([word, n]) => `${n} ${n > 1 && word === "Needs you" ? "need you" : word.toLowerCase()}`);
  return [h("div.title", {}, h("h1", {}, store.hello ? count(robots.length, "robot") : "s1edge")), h("p.cause", {}, summary.join(" · "))];
}

/** @param {() => void} forget */
const dismissButton = (forget) => h("button.plain", { type: "button", onclick: forget }, "Dismiss");

/** @param {string} name */
function alerts(name) {
  const robot = store.robots.get(name);
  return [
    alarm(),
    store.stopFailure && notice("bad", "alert", "Stop NOT confirmed. Use the power switch. ", store.stopFailure, dismissButton(() => (store.stopFailure = ""))),
    store.stop && stopReport(store.stop),
    linkAlert(robot),
    store.refusal && notice("warn", "cross", store.refusal, dismissButton(() => (store.refusal = ""))),
    store.warning && notice("warn", "alert", store.warning),
  ];
}

/** On every page and in every view, for as long as it is true. Nothing else replaces it. */
function alarm() {
  const MOST_NAMED = 10;
  const names = [...store.robots.values()].filter(isAlarming).map((robot) => isolate(robot.robot)).sort();
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return names.length > 0 && notice("bad", "alert", `Stop NOT confirmed. Use the power switch. No confirmation from ${names.slice(0, MOST_NAMED).join(", ")}${more}.`);
}

/** @param {import("./stops.js").StopReport} report */
function stopReport(report) {
  const { robot, phase, names, at } = report;
  const who = names.length === 1 ? isolate(names[0]) : `All ${names.length} robots`;
  const forget = dismissButton(() => (store.stop = undefined));
  if (phase === "confirmed" && linkUp()) return notice("good", "tick", `${who} confirmed the stop.`, forget);
  // A failure is the alarm's to tell, and with no link a stopped robot may have been started again.
  if (phase === "failed" || (phase === "confirmed" && !exited(report))) return undefined;
  if (phase !== "sent" && !linkUp()) return notice("calm", "off", `${who} confirmed the stop at ${new Date(at).toLocaleTimeString()}. Nothing is known since.`, forget);
  return notice("warn", "stop", `Stopping ${robot ? isolate(robot) : "every robot"}. If it goes on moving, use the power switch.`);
}

/** @param {Robot | undefined} robot */
function linkAlert(robot) {
  const FIRST_CONNECTION_MS = 1500;
  const fallback = " STOP may not get through, so use the power switch.";
  if (store.needsToken) return notice("warn", "off", "Without the token, STOP cannot get through, so use the power switch.");
  if (!linkUp() && performance.now() > FIRST_CONNECTION_MS) {
    const what = serverHeard() ? "No link to the broker." : "No link to the dashboard's server.";
    return notice("bad", "off", h("strong", {}, what), fallback, store.trouble && h("small", {}, store.trouble));
  }
  const lost = robot && linkUp() && (robot.state === "offline" ? isLost(robot) : !robot.live);
  return lost && notice("bad", "off", h("strong", {}, "No link to this robot."), fallback);
}
