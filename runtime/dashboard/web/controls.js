// What a person can do with a robot in its present state.

import { automatic } from "./auto.js";
import { fieldName, h, submitted } from "./dom.js";
import { endingText, sentence, show } from "./format.js";
import { handoff } from "./handoff.js";
import { dismiss, give } from "./link.js";
import { badge, deviceTrouble, icon, notice, otherSupervisors, panel } from "./parts.js";
import { inDoubt } from "./stops.js";
import { isCurrent, linkUp, mayCommand, signedOff, store } from "./store.js";

/** @param {Robot} robot */
export function controls(robot) {
  return [
    ...deviceTrouble(robot).map(({ fact, why }) => notice("bad", "off", h("strong", {}, fact), why && h("small", {}, why))),
    robot.warning && notice("warn", "alert", sentence(robot.warning)),
    store.hello?.view_only && notice("calm", "person", "This page is view-only. It can still stop the robot."),
    !!robot.heartbeat_ms && robot.state !== "offline" && heartbeat(robot),
    robot.state === "waiting" && robot.handoff && handoff(robot, robot.handoff),
    robot.state === "stopped" && reset(robot),
    (robot.state === "idle" || robot.state === "stopped") && robot.serving && startPoses(robot),
    ...automatic(robot),
    robot.state === "idle" && robot.serving && start(robot),
    (robot.state === "running" || robot.state === "paused") && running(robot),
    linkUp() && !robot.live && !signedOff(robot) && !store.hello?.view_only && unheard(robot),
  ];
}

/** Disables all of its controls together. @param {Robot} robot @param {...(import("./dom.js").Maybe | import("./dom.js").Maybe[])} content */
const enabled = (robot, ...content) => h("fieldset", { disabled: !mayCommand(robot) }, ...content);

/** @param {Robot} robot */
function heartbeat(robot) {
  const mine = store.controlled.has(robot.robot);
  const toggle = () => store.controlled.delete(robot.robot) || store.controlled.add(robot.robot);
  return panel("Heartbeat", h("div.split", {},
    h("p", {}, heartbeatText(robot, mine)),
    !store.hello?.view_only && h("button", { id: "control", type: "button", class: !mine && "primary", onclick: toggle },
      icon(mine ? "tick" : "person"), mine ? "Give up control" : "Take control")));
}

/** Only the robot hears every supervisor, so its word decides. @param {Robot} robot @param {boolean} mine */
function heartbeatText(robot, mine) {
  const others = otherSupervisors(robot);
  const who = others === 1 ? "Another supervisor has" : `${others} other supervisors have`;
  if (!mine) return `${others ? `${who} control. ` : ""}This robot runs only while a supervisor sends a heartbeat.`;
  if (others) return `${who} control too, so closing this page does not stop the robot.`;
  return isCurrent(robot) && robot.supervisors?.includes(store.page)
    ? "This page alone supplies the heartbeat. If it closes or freezes, the robot stops."
    : "This page is sending a heartbeat. The robot has not said that it hears it.";
}

/** @param {Robot} robot */
function start(robot) {
  const giveGoal = submitted(async ({ goal }, form) => (await give(robot, { command: "start", goal })) && form.reset());
  return panel("Start", enabled(robot,
    h("ul.tasks", {}, (robot.tasks ?? []).map((task) => h("li", { key: task }, withParams(robot, task) ||
      h("button.choice", { type: "button", "data-task": task, "data-moves": true, onclick: () => give(robot, { command: "start", task }) },
        icon("play"), h("span", {}, h("strong", {}, task), h("small.brief", {}, show(robot.goals?.[task]))))))),
    h("form.split", { onsubmit: giveGoal },
      h("input", { id: "goal", name: "goal", required: true, pattern: ".*\\S.*", maxlength: 2000, autocomplete: "off", placeholder: "Or type a goal", "aria-label": "A goal, in words" }),
      h("button", { "data-moves": true }, "Start"))));
}

/** A list for each of a task's parameters, if it has any. @param {Robot} robot @param {string} task */
function withParams(robot, task) {
  const params = robot.task_params && Object.hasOwn(robot.task_params, task) && robot.task_params[task];
  return params && h("form.choice", { "data-task": task, onsubmit: submitted((values) => give(robot, { command: "start", task, params: values })) },
    h("span", {}, h("strong", {}, task), h("small.brief", {}, show(robot.goals?.[task]))),
    params.map((param) => h("label", { key: param.name }, h("small", {}, param.name),
      h("select", { name: fieldName(param.name), required: true },
        !param.optional && h("option", { value: "" }, "Choose…"),
        (param.options ?? []).map(({ value }) => h("option", { key: show(value), value: String(value), selected: value === param.default }, show(value)))))),
    h("button", { "data-moves": true }, icon("play"), "Start"));
}

/** For devices that cannot tell where they are. @param {Robot} robot */
function startPoses(robot) {
  const devices = Object.entries(robot.start_poses ?? {});
  return devices.length > 0 && panel("Starting pose",
    h("p", {}, "Servos that have had no power cannot tell where they are, and jump to the pose that you give. Put them there by hand first."),
    devices.map(([key, poses]) => {
      const said = `${robot.robot} ${robot.run} ${key}`;
      const confirm = submitted(async (fields) => (await give(robot, { command: "remember", memory: fields })) && (store.poseGiven = said));
      return h("form", { key, onsubmit: confirm }, enabled(robot, h("div.buttons", {},
        h("select", { name: fieldName(key), required: true, "aria-label": key },
          h("option", { value: "" }, `${key} is…`), poses.map((pose) => h("option", { key: pose, value: pose }, pose))),
        h("button", {}, "Confirm pose"),
        store.poseGiven === said && badge("good", "tick", "Given; it counts for 3 minutes"))));
    }));
}

/** @param {Robot} robot */
function running(robot) {
  const held = robot.state === "paused" || robot.pausing;
  return panel("Task", h("div.split", {},
    h("p.goal.brief", {}, robot.goal),
    enabled(robot, h("div.buttons", {},
      // Two elements, so that a press meant for one can never land on the other.
      h("button", { key: "pause", id: "pause", type: "button", disabled: held, onclick: () => give(robot, { command: "pause" }) }, icon("pause"), "Pause"),
      h("button", { key: "resume", id: "resume", type: "button", "data-moves": true, disabled: !held, class: held && "primary", onclick: () => give(robot, { command: "resume" }) }, icon("play"), "Resume"),
      h("button", { key: "abort", id: "abort", type: "button", onclick: () => give(robot, { command: "abort" }) }, icon("cross"), "Abort")))));
}

/** A reset takes two steps, and is nowhere near STOP. @param {Robot} robot */
function reset(robot) {
  // The button's id hides the form's own reset().
  const confirm = submitted((_, form) => give(robot, { command: "reset" }).then(() => HTMLFormElement.prototype.reset.call(form)));
  const doubt = inDoubt(robot);
  const title = doubt ? "Not known to be at rest" : "Stopped";
  return h("section.panel.bad", { key: "stopped", "aria-label": title, tabindex: -1 },
    h("h2", {}, title),
    h("p.lead", {}, endingText(robot, doubt)),
    robot.detail && !(doubt && robot.reason === "operator") && h("p.quiet", {}, sentence(robot.detail)),
    robot.serving && h("form", { onsubmit: confirm },
      enabled(robot, h("div.split.ruled", {},
        h("label.check", {}, h("input", { id: "checked", type: "checkbox", required: true }), "I have looked at the robot, and it is safe. A reset moves nothing."),
        h("button", { id: "reset" }, "Reset")))));
}

/** A robot stays on the page until a person answers for it. @param {Robot} robot */
const unheard = (robot) =>
  panel("Cannot be heard",
    h("p", {}, "Until it is heard again or dismissed, it counts as unconfirmed in every stop."),
    h("form", { onsubmit: submitted(() => dismiss(robot)) }, h("fieldset", {}, h("div.split.ruled", {},
      h("label.check", {}, h("input", { id: "seen", type: "checkbox", required: true }), "I have looked at the robot, and it is safe."),
      h("button", { id: "dismiss" }, "Dismiss robot")))));
