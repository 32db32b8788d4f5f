// A card for each robot, with those that need a person first.

import { autoMark } from "./auto.js";
import { causeOf } from "./bar.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { badge, deviceTrouble, otherSupervisors, simulatedMark, stateOf } from "./parts.js";
import { isAlarming } from "./stops.js";
import { addressOf, isCurrent, signedOff, store } from "./store.js";

const NEEDS_A_PERSON = 5;

/** Lower is more urgent. @param {Robot} robot */
function urgency(robot) {
  if (isAlarming(robot)) return 0;
  if (signedOff(robot)) return 9;
  if (!isCurrent(robot)) return 1;
  if (robot.state === "waiting") return 2;
  if (robot.state === "stopped") return 3;
  if (robot.warning || deviceTrouble(robot).length > 0 || (robot.memory_unsure && robot.state !== "running")) return 4;
  return robot.state === "idle" ? 8 : 6;
}

const byName = new Intl.Collator(undefined, { numeric: true });

export function fleet() {
  const robots = [...store.robots.values()].sort((a, b) => urgency(a) - urgency(b) || byName.compare(a.robot, b.robot));
  if (robots.length === 0) {
    return h("div.empty", {}, h("h2", {}, "No robots yet"), h("p", {}, "Start one with ", h("code", {}, "s1edge serve FILE --broker URL"), "."));
  }
  const needy = robots.filter((robot) => urgency(robot) < NEEDS_A_PERSON);
  const others = robots.slice(needy.length);
  // One list, so that a card keeps the keyboard's focus when its group changes.
  return h("div.cards", {},
    needy.length > 0 && h("h2", { key: "needy" }, "Need a person"),
    needy.map(card),
    others.length > 0 && h("h2", { key: "others" }, needy.length ? "The others" : "Robots"),
    others.map(card));
}

/** @param {Robot} robot */
function card(robot) {
  const state = stateOf(robot);
  const busy = ["running", "paused", "waiting"].includes(robot.state);
  const unsure = robot.memory_unsure && robot.state !== "running";
  return h(`a.card.${state[0]}`, { key: robot.robot, href: addressOf(robot.robot) },
    h("div.title", {}, h("h3", {}, robot.robot), badge(...state)),
    h("p", {}, causeOf(robot)),
    h("div.foot", {},
      isAlarming(robot) && state[2] !== "Stop unconfirmed" && badge("bad", "alert", "Stop unconfirmed"),
      deviceTrouble(robot).map(({ fact }) => h("span", {}, fact)),
      autoMark(robot),
      robot.simulated && simulatedMark(),
      busy && h("span", {}, count(robot.step, "step")),
      unsure && h("span", {}, "Memory is unsure"),
      robot.warning && h("span", {}, "Two robots have this name"),
      store.controlled.has(robot.robot) && h("span", {}, "In your control"),
      otherSupervisors(robot) > 0 && h("span", {}, "Another supervisor has control")));
}
