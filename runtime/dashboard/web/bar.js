// What is always on screen: the state, the first cause of a stop, and STOP.

import { h } from "./dom.js";
import { count, reasonText } from "./format.js";
import { stop } from "./link.js";
import { badge, icon, notice, simulatedMark, stateOf } from "./parts.js";
import { isCurrent, linkUp, route, serverHeard, store } from "./store.js";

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
    h("div.title", {}, h("h1", {}, name), robot && badge(...stateOf(robot)), robot?.simulated && simulatedMark()),
    h("p.cause", { title: robot?.detail }, robot ? causeOf(robot) : "Nothing has been heard of this robot."),
  ];
}

/** What a robot is doing, or why it is not. @param {Robot} robot */
export function causeOf(robot) {
  const last = robot.state !== "offline" && !isCurrent(robot) ? `Last heard ${robot.state}. ` : "";
  if (robot.state === "running" || robot.state === "paused") return `${last}${robot.pausing ? "Pausing after this action. " : ""}${robot.goal}`;
  if (!robot.reason) return last || (robot.state === "idle" ? "Ready for a task" : "");
  const plain = robot.state === "waiting" || robot.state === "idle" || robot.reason === "operator";
  return last + reasonText(robot.reason) + (robot.detail && !plain ? `: ${robot.detail}` : "");
}

function fleetHeadline() {
  const robots = [...store.robots.values()];
  /** @type {Map<string, number>} */
  const tally = new Map();
  for (const robot of robots) tally.set(stateOf(robot)[2], (tally.get(stateOf(robot)[2]) ?? 0) + 1);
  const summary = [...tally].sort().map(([word, n]) => `${n} ${n > 1 && word === "Needs you" ? "need you" : word.toLowerCase()}`);
  return [h("div.title", {}, h("h1", {}, store.hello ? count(robots.length, "robot") : "s1edge")), h("p.cause", {}, summary.join(" · "))];
}

/** @param {string} name */
function alerts(name) {
  const robot = store.robots.get(name);
  const report = store.stop;
  const dismiss = h("button.plain", { type: "button", onclick: () => (store.stop = undefined) }, "Dismiss");
  return [
    report?.phase === "sent" && notice("warn", "stop", report.text),
    report?.phase === "confirmed" && notice("good", "tick", report.text, dismiss),
    report?.phase === "failed" && notice("bad", "alert", report.text, dismiss),
    robot?.unconfirmed && report?.phase !== "failed" && notice("bad", "alert", "The last stop was not confirmed. Use the power switch."),
    linkAlert(robot),
    store.refusal && notice("warn", "cross", store.refusal, h("button.plain", { type: "button", onclick: () => (store.refusal = "") }, "Dismiss")),
  ];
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
  const lost = robot && linkUp() && (robot.state === "offline" ? robot.reason === "connection_lost" : !robot.live);
  return lost && notice("bad", "off", h("strong", {}, "No link to this robot."), fallback);
}
