// What a robot remembers, for a person to correct or confirm.

import { fieldName, h, submitted } from "./dom.js";
import { isolate, show } from "./format.js";
import { give } from "./link.js";
import { notice, panel } from "./parts.js";
import { mayCommand } from "./store.js";

const OTHER = "other";

/** A correction that has not been sent. @typedef {{was: Value, value: Value, typed: boolean}} Draft */
/** @type {Map<string, Draft>} */
const drafts = new Map();

/** @param {Robot} robot @param {string} name */
const keyOf = (robot, name) => `${robot.robot}/${name}`;

/** A change on the robot replaces what was typed. @param {Robot} robot @param {string} name */
function draftOf(robot, name) {
  if (drafts.get(keyOf(robot, name))?.was !== robot.memory?.[name]) drafts.delete(keyOf(robot, name));
  return drafts.get(keyOf(robot, name));
}

/** @param {Robot} robot */
export function memory(robot) {
  const names = Object.keys(robot.memory ?? {});
  const unsure = robot.state !== "running" && robot.memory_unsure;
  // Only what was touched is sent: a field cannot hold every value unchanged, as one with a line break.
  const confirm = submitted(async () => {
    const corrections = names.flatMap((name) => {
      const draft = draftOf(robot, name);
      return draft ? [/** @type {const} */ ([name, draft.value])] : [];
    });
    if (await give(robot, { command: "remember", memory: Object.fromEntries(corrections) })) {
      for (const name of names) drafts.delete(keyOf(robot, name));
    }
  });
  return names.length > 0 && panel("Memory",
    unsure && notice("warn", "alert", `Unsure: ${unsure}. Look at the robot, then correct and confirm.`),
    h("form", { onsubmit: confirm }, h("fieldset", { disabled: !mayCommand(robot) || robot.state === "running" },
      h("div.fields", {}, names.map((name) => field(robot, name))),
      h("div.buttons.end", {}, h("button", { id: "remember", class: unsure && "primary" }, "Confirm memory")))));
}

/** @param {Robot} robot @param {string} name */
function field(robot, name) {
  const was = robot.memory?.[name] ?? null;
  const draft = draftOf(robot, name);
  const known = knownValues(robot, name);
  const offered = known.includes(was) ? known : [was, ...known];
  const typing = known.length === 0 || !!draft?.typed;
  const value = draft ? draft.value : was;
  /** @param {Value} value @param {boolean} typed */
  const correct = (value, typed) => drafts.set(keyOf(robot, name), { was, value, typed });
  /** @param {(text: string) => void} use */
  const entered = (use) => (/** @type {Event} */ event) => use(/** @type {HTMLInputElement} */ (event.target).value);
  return h("div.field", { key: name, role: "group", "aria-label": name },
    h("span", {}, name),
    known.length > 0 && h("select", { name: fieldName(name), "aria-label": name, onchange: entered((at) => (at === OTHER ? correct("", true) : correct(offered[Number(at)], false))) },
      offered.map((one, at) => h("option", { key: show(one), value: at, selected: !typing && one === value }, show(one) || "(blank)")),
      typeof was === "string" && h("option", { value: OTHER, selected: typing }, "Something else…")),
    typing && h("input", { name: fieldName(name), "aria-label": name, value: String(value), autocomplete: "off", autocapitalize: "none", oninput: entered((text) => correct(text, true)) }),
    draft?.typed && typeof was === "string" && question(String(value), known));
}

/** A number can be any, so none is offered. @param {Robot} robot @param {string} name @returns {Value[]} */
function knownValues(robot, name) {
  const kind = typeof robot.memory?.[name];
  if (kind === "boolean") return [true, false];
  return kind === "string" && Object.hasOwn(robot.memory_values ?? {}, name) ? robot.memory_values?.[name] ?? [] : [];
}

/** The file's conditions compare text exactly, so a near miss is another thing to them. @param {string} text @param {Value[]} known */
function question(text, known) {
  if (known.includes(text) || (known.length === 0 && text.trim())) return false;
  /** @param {Value} value */
  const loosely = (value) => String(value).toLowerCase().replace(/[\s_-]+/g, "");
  const near = known.find((one) => loosely(one) === loosely(text));
  const doubt = text.trim() ? `The robot's file does not know “${isolate(text)}”.` : "This is blank, which the robot takes as a value like any other.";
  // Keyed by the text, so that a tick is for that text alone.
  return h("label.check.notice.warn", { key: text }, h("input", { type: "checkbox", required: true }),
    h("span", {}, doubt, near !== undefined && ` Did you mean “${isolate(show(near))}”?`, " Tick to use it anyway."));
}
