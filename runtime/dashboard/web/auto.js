// Automatic mode: whether the robot may start by itself, and what it will start next.

import { h } from "./dom.js";
import { isolate, sentence } from "./format.js";
import { give } from "./link.js";
import { badge, icon, notice, panel } from "./parts.js";
import { isCurrent, mayCommand } from "./store.js";

/** @param {Robot} robot */
export const autoMark = (robot) => robot.auto && badge("warn", "play", "Automatic");

/** @param {string} time */
const shown = (time) => new Date(time).toLocaleString(undefined, { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" });

/** @param {Robot} robot */
export function automatic(robot) {
  const kept = (robot.devices ?? []).filter((device) => device.kept && robot.state === "idle" && isCurrent(robot));
  return [
    ...kept.map(({ name }) => notice("calm", "play", `${isolate(name)} is kept as its task left it. STOP makes it safe.`)),
    !!robot.triggers?.length && robot.state !== "offline" && panel("Automatic mode",
      h("div.split", {},
        h("p", {}, robot.auto ? "On: the robot may start a task at any moment." : "Off: no trigger starts anything."),
        // Two elements, so that a press meant for one can never land on the other.
        h("fieldset", { disabled: !mayCommand(robot) }, robot.auto
          ? h("button", { key: "off", id: "auto-off", type: "button", onclick: () => give(robot, { command: "auto" }) }, icon("pause"), "Turn off")
          : h("button", { key: "on", id: "auto-on", type: "button", "data-moves": true, disabled: robot.state !== "idle", onclick: () => give(robot, { command: "auto", on: true }) }, icon("play"), "Turn on"))),
      !!robot.retry_in_ms && isCurrent(robot) && notice("warn", "alert", `The model failed, and the task starts again in ${Math.ceil(robot.retry_in_ms / 1000)} s.`),
      h("dl.triggers", {}, robot.triggers.flatMap((trigger) => [
        h("dt", {}, trigger.name),
        h("dd", {}, `Starts ${isolate(trigger.task)} ${isolate(trigger.rule)}`,
          trigger.next ? h("small.line", {}, `Next: ${shown(trigger.next)}`) : trigger.rule.startsWith("cron") && h("small.line", {}, "Waiting for the clock to be set"),
          trigger.last && h("small.line", {}, trigger.skipped ? sentence(`skipped on ${shown(trigger.last)}: ${trigger.skipped}`) : `Fired on ${shown(trigger.last)}`)),
      ]))),
  ];
}
