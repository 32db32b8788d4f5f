// Small pieces that several views share. Each state has a shape and a word, as well as a colour.

import { h } from "./dom.js";
import { isolate, probability } from "./format.js";
import { isAlarming } from "./stops.js";
import { isCurrent, isLost, isUnheard, store } from "./store.js";

/** @typedef {import("./dom.js").Maybe} Maybe */
/** @typedef {"calm" | "good" | "active" | "warn" | "bad"} Tone */

const shapes = {
  ring: "M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11z",
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3v10M10.5 3v10",
  ask: "M5.5 5.5a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2.900-1.2 1.8M8 12.5v.1",
  stop: "M4 4h8v8h-8z",
  off: "M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11zM4 12l8-8",
  tick: "M3 8.5l3.5 3.5 6.5-7.5",
  cross: "M4 4l8 8M12 4l-8 8",
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  person: "M8 2.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5zM3 13.5c.5-4.5 9.5-4.5 10 0",
  back: "M10 3l-5 5 5 5",
  plot: "M2 12l4-6 3 4 5-7",
};

/** @typedef {keyof typeof shapes} Shape */

/** @param {Shape} shape */
export const icon = (shape) => h("svg.icon", { class: shape === "stop" && "solid", viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: shapes[shape] }));

/** @param {Tone} tone @param {Shape | undefined} shape @param {string} text */
export const badge = (tone, shape, text) => h(`span.badge.${tone}`, {}, shape && icon(shape), text);

/** @type {Record<RobotState, [Tone, Shape, string]>} */
const states = {
  idle: ["calm", "ring", "Idle"],
  running: ["active", "play", "Running"],
  paused: ["calm", "pause", "Paused"],
  waiting: ["warn", "ask", "Needs you"],
  stopped: ["bad", "stop", "Stopped"],
  offline: ["calm", "off", "Offline"],
};

/** @param {Robot} robot @returns {[Tone, Shape, string]} */
export function stateOf(robot) {
  if (isLost(robot)) return ["bad", "off", "Lost"];
  if (isUnheard(robot)) return [isAlarming(robot) ? "bad" : "warn", "off", "Not heard"];
  if (isAlarming(robot)) return ["bad", "alert", "Stop unconfirmed"];
  if (robot.stopping) return ["warn", "stop", "Stopping"];
  return Object.hasOwn(states, robot.state) ? states[robot.state] : ["warn", "ask", "Unknown"];
}

/** A line for each device that is not as it should be. @param {Robot} robot */
export function deviceTrouble(robot) {
  const wrong = (robot.devices ?? []).filter((device) => !device.connected || (isAlarming(robot) && robot.unconfirmed && !device.stopped));
  return (isUnheard(robot) ? [] : wrong).map(({ name, connected, why }) =>
    ({ fact: `${isolate(name)} ${connected ? "may still be moving" : "is not connected"}`, why }));
}

/** How many others send the robot a heartbeat. @param {Robot} robot */
export const otherSupervisors = (robot) => (isCurrent(robot) ? (robot.supervisors ?? []).filter((name) => name !== store.page).length : 0);

export const simulatedMark = () => h("span.mark", { title: "Emulators stand in for the hardware" }, "Simulated");

/** @param {string} title @param {...(Maybe | Maybe[])} content */
export const panel = (title, ...content) => h("section.panel", { key: title, "aria-label": title, tabindex: -1 }, h("h2", {}, title), ...content);

/** @param {Tone} tone @param {Shape} shape @param {...Maybe} content */
export const notice = (tone, shape, ...content) => h(`p.notice.${tone}`, {}, icon(shape), h("span", {}, ...content));

/**
 * The model's odds, likeliest first.
 * @param {{action: string, p: number}[]} odds
 * @param {string} picked
 */
export function oddsBars(odds, picked) {
  const MOST = 6;
  const sorted = odds.toSorted((a, b) => b.p - a.p).filter((one, place) => place < MOST || one.action === picked);
  return h("ul.odds", { "aria-label": "The model's odds" }, sorted.map(({ action, p }) =>
    h("li", { class: action === picked && "picked" },
      h("span.name", {}, action),
      h("span.track", { "--share": p }, h("span.fill")),
      h("span.figure", {}, probability(p)))));
}
