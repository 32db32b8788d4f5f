// The question that a robot asks when its model has given up.

import { fieldName, h, submitted } from "./dom.js";
import { callText, isolate, judgmentText, probability, reasonText, sentence, show } from "./format.js";
import { frames } from "./images.js";
import { give } from "./link.js";
import { badge, icon, oddsBars } from "./parts.js";
import { mayCommand } from "./store.js";

/** An action with more calls than this gets lists to pick from, in place of a button for each. */
const MOST_BUTTONS = 8;

/** @param {Robot} robot @param {Handoff} question */
export function handoff(robot, question) {
  const offers = question.offers ?? [];
  return h("section.panel.warn", { key: `handoff ${question.step}`, "aria-label": "Needs you", tabindex: -1 },
    h("h2", {}, "Needs you"),
    h("p.lead", {}, `${reasonText(question.reason)}. What should the robot do next?`),
    h("p.quiet.goal.brief", { "aria-label": "Goal" }, robot.goal),
    doubt(question),
    h("fieldset", { disabled: !mayCommand(robot) },
      h("ul.tasks.offers", {}, offers.flatMap((offer) => choices(robot, offer, question.pick))),
      offers.length === 0 && h("p", {}, "No action is on offer now."),
      h("div.buttons.ruled", {},
        h("button", { id: "ask-again", type: "button", "data-moves": true, onclick: () => give(robot, { command: "resume" }) }, icon("ask"), "Ask the model again"),
        h("button", { id: "abort", type: "button", onclick: () => give(robot, { command: "abort" }) }, icon("cross"), "Abort"))),
    // After the choices, which must be on a phone's first screen.
    frames(question.images),
    oddsBars(question.odds ?? [], question.pick.action),
    h("p.quiet", {}, sentence(question.detail)));
}

/** Every judgment behind the model's pick, the weakest first: a sure action can have a doubtful value. @param {Handoff} question */
function doubt({ judgments, pick }) {
  const [weakest, ...rest] = (judgments ?? []).toSorted((a, b) => a.p - b.p).map(({ of, p }) => `${judgmentText(of, pick)} ${probability(p)}`);
  return weakest && h("p.doubt", {}, "Weakest judgment: ", h("strong", {}, weakest), rest.length > 0 && h("span.quiet", {}, ` · ${rest.join(" · ")}`));
}

/** @param {Offer} offer */
const summary = (offer) => h("small.brief", {}, `${sentence(offer.risk)} tier. ${isolate(offer.description)}`);

/** @param {Param} param @returns {Value[]} */
function valuesOf(param) {
  const values = (param.options ?? []).map((option) => option.value);
  return param.optional && !values.includes(param.default ?? null) ? [param.default ?? null, ...values] : values;
}

/** @param {Robot} robot @param {Offer} offer @param {Call} pick */
function choices(robot, offer, pick) {
  const params = offer.params ?? [];
  if (params.reduce((calls, param) => calls * valuesOf(param).length, 1) > MOST_BUTTONS) return [lists(robot, offer)];
  const combinations = params.reduce(
    (all, param) => all.flatMap((fields) => valuesOf(param).map((value) => (value === null ? fields : { ...fields, [param.name]: value }))),
    /** @type {Fields[]} */ ([{}]));
  return combinations.map((fields) => {
    const call = callText({ action: offer.name, params: fields });
    return h("li", { key: call },
      h("button.choice", { type: "button", "data-call": call, "data-moves": true, onclick: () => give(robot, { command: "choose", action: offer.name, params: fields }) },
        icon("play"),
        h("span", {},
          h("strong", {}, call), call === callText(pick) && badge("active", undefined, "Model's pick"),
          summary(offer))));
  });
}

/** @param {Robot} robot @param {Offer} offer */
function lists(robot, offer) {
  const params = offer.params ?? [];
  const choose = submitted((fields) =>
    give(robot, { command: "choose", action: offer.name, params: Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== "")) }));
  return h("li", { key: offer.name }, h("form.choice", { onsubmit: choose },
    h("span", {}, h("strong", {}, offer.name), summary(offer)),
    params.map((param) => h("label", { key: param.name }, h("small", {}, param.name),
      h("select", { name: fieldName(param.name) }, valuesOf(param).map((value) =>
        h("option", { key: show(value), value: value === null ? "" : String(value) }, value === null ? "left out" : show(value)))))),
    h("button", { "data-moves": true }, icon("play"), "Run")));
}
