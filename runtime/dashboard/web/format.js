// Values as people read them.

/** @param {Value | undefined} value @returns {string} */
export function show(value) {
  if (value === null || value === undefined) return "unknown";
  if (Array.isArray(value)) return value.length ? value.map(show).join(", ") : "none";
  if (typeof value === "number") return String(Number(value.toPrecision(6)));
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** Never rounds up, so that a refused 0.899 does not read as 0.90. @param {number} p */
export const probability = (p) => (Math.floor(p * 1000 + 1e-9) / 1000).toFixed(3).replace(/0$/, "");

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

/**
 * Keeps a person's right-to-left text from reordering the sentence that it stands in.
 * @param {string} text
 */
export const isolate = (text) => (/[\u0590-\u08ff\ufb1d-\ufefc\p{Bidi_Control}]/u.test(text) ? `\u200e\u2068${text}\u2069` : text);

/** @param {Call} call */
export function callText({ action, params }) {
  const pairs = Object.entries(params ?? {}).map(([name, value]) => `${name}=${isolate(show(value))}`);
  return pairs.length ? `${action}(${pairs.join(", ")})` : action;
}

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {Record<string, string>} */
const reasons = {
  environment_terminal: "Task done",
  goal_reached: "Goal judged reached",
  escalation_requested: "The model asked for a person",
  no_confident_action: "The model is not sure enough",
  finish_unconfirmed: "The model is not sure that it has finished",
  no_action_offered: "No action is on offer",
  repeated_action: "Going round in circles",
  memory_unsure: "Memory is unsure",
  max_steps: "Out of steps",
  timeout: "Out of time",
  model_timeout: "The model did not answer",
  device_error: "Device fault",
  operator: "Stopped by an operator",
  auto_withdrawn: "Automatic mode was not resumed",
  signal: "Ended by a signal",
  supervisor_lost: "Heartbeat lost",
};

/** @param {string} reason */
export const reasonText = (reason) => (Object.hasOwn(reasons, reason) ? reasons[reason] : sentence(String(reason).replaceAll("_", " ")));

/**
 * Why a robot stopped or a run ended. An abort keeps the first cause as its reason.
 * @param {{reason: string, aborted?: boolean}} ending
 * @param {boolean} inDoubt whether it may still be moving
 */
export function endingText({ reason, aborted }, inDoubt) {
  if (aborted) return "Aborted by an operator";
  return inDoubt && reason === "operator" ? "An operator asked for a stop" : reasonText(reason);
}

/** Names a judgment as a person would. @param {string} of @param {Call} pick */
export function judgmentText(of, { action, params }) {
  const [name, stated] = of.startsWith(`${action}__`) ? of.slice(action.length + 2).split(/(__stated)$/) : [];
  if (!name) return of === "next_action" ? action : of.replaceAll("_", " ");
  return stated ? `whether to give ${name}` : `${name}=${isolate(show(params?.[name]))}`;
}

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
