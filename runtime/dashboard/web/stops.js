// Stops, and what is known of them. What the page says is worked out from the
// robots' statuses at each draw, so that no answer outlives its truth.

import { commandsOf, post, sendNow } from "./link.js";
import { atRest, isCurrent, linkUp, signedOff, store } from "./store.js";

/** How long a status may lag behind the answer that it led to. */
const LAG_MS = 3000;

/**
 * The last press. It is `answered` once every robot has said yes, and `confirmed` once their statuses agree.
 * @typedef {{robot?: string, phase: "sent" | "failed" | "answered" | "confirmed", names: string[], at: number}} StopReport
 */

/** The last stop that was sent to each robot, or to all. @type {Map<string | undefined, StopReport>} */
const lastSent = new Map();

/** @param {string | undefined} robot */
const scopeOf = (robot) => [...store.robots.values()].filter((one) => (robot ?? one.robot) === one.robot);

/** A robot under `run` can take the stream's stop and exit, before the request reaches it. @param {StopReport} report */
export const exited = (report) => report.names.length > 0 && scopeOf(report.robot).length > 0 && scopeOf(report.robot).every(signedOff);

/**
 * Stops one robot, or with no name all of them. It is sent whatever the page
 * believes of the link.
 * @param {string} [robot]
 */
export async function stop(robot) {
  const due = scopeOf(robot).filter((one) => !signedOff(one)).map((one) => one.robot);
  /** @type {StopReport} */
  const sent = { robot, phase: "sent", names: due, at: Date.now() };
  lastSent.set(robot, (store.stop = sent));
  const press = crypto.getRandomValues(new Uint32Array(2)).join("-");
  sendNow({ stop: robot ?? "", press });
  const answer = await post(`${robot ? commandsOf(robot) : "stop"}?press=${press}`, { command: "stop" });
  const answers = robot ? [{ ...answer, robot }] : answer.robots ?? [];
  const names = answers.filter((one) => one.ok).map((one) => one.robot ?? "");
  // Silence about a robot is no confirmation.
  const doubted = scopeOf(robot).filter((one) => !names.includes(one.robot) && !signedOff(one));
  const well = answer.ok && names.length > 0 && doubted.length === 0;
  if (!well && exited(sent)) return;
  if (store.stop === sent) store.stop = well ? { robot, phase: "answered", names, at: Date.now() } : { ...sent, phase: "failed" };
  if (lastSent.get(robot) !== sent) return; // a later press has the last word
  for (const name of names) store.doubts.delete(name);
  for (const one of doubted) store.doubts.set(one.robot, one.instance);
  const unexplained = !well && (doubted.length === 0 || (!robot && answer.error));
  if (unexplained) store.stopFailure = answer.error ?? "No robot was found.";
  else if (well && !robot) store.stopFailure = "";
}

/** Brings the last press, and the doubts that presses have left, into line with the statuses. */
export function reviewStops() {
  for (const [name, instance] of linkUp() ? store.doubts : []) {
    const robot = store.robots.get(name);
    const restarted = robot?.live && robot.instance !== instance && robot.state === "idle" && !robot.unconfirmed;
    // With a stop_error the server has taken the doubt over, for every page.
    if (!robot || robot.stop_error || atRest(robot) || restarted) store.doubts.delete(name);
  }
  const report = store.stop;
  if (!report) return;
  const scope = scopeOf(report.robot);
  const agreed = report.phase === "answered" || report.phase === "confirmed";
  if (exited(report) || (agreed && scope.length > 0 && scope.every(atRest))) report.phase = "confirmed";
  else if (!agreed || !linkUp()) return;
  else if (scope.some((one) => one.state === "stopped" && one.stopping && isCurrent(one))) Object.assign(report, { phase: "answered", at: Date.now() });
  else if (report.phase === "confirmed" || Date.now() - report.at > LAG_MS) store.stop = undefined;
}

/** Whether a stop has failed, or a device of a robot that is not at work may be moving. @param {Robot} robot */
export const isAlarming = (robot) =>
  !!robot.stop_error || store.doubts.has(robot.robot) || (!!robot.unconfirmed && !(robot.stopping && isCurrent(robot)));

/** Whether the page must keep from every word that would read as "it stands still". @param {Robot} robot */
export const inDoubt = (robot) => isAlarming(robot) || !!robot.unconfirmed || !!robot.stopping || !(isCurrent(robot) || signedOff(robot));
