// The question that a robot asks when its model has given up.

import { fieldName, h, submitted } from "./dom.js";
import { callText, reasonText, sentence, show } from "./format.js";
import { give } from "./link.js";
import { badge, icon, oddsBars } from "./parts.js";
import { mayCommand } from "./store.js";

/** An action with more calls than this gets lists to pick from, in place of a button for each. */
const MOST_BUTTONS = 8;

/** @param {Robot} robot @param {Handoff} question */
export function handoff(robot, question) {
  const offers = question.offers ?? [];
  return h("section.panel.warn", { key: `handoff ${question.step}`, "aria-label": "Needs you" },
    h("h2", {}, "Needs you"),
    h("p.lead", {}, `${reasonText(question.reason)}. What should the robot do next?`),
    h("p.quiet", {}, "Goal: ", h("span.goal", {}, robot.goal)),
    oddsBars(question.odds ?? [], question.pick.action),
    h("p.quiet", {}, sentence(question.detail)),
    h("fieldset", { disabled: !mayCommand(robot) },
      h("ul.tasks.offers", {}, offers.flatMap((offer) => choices(robot, offer, question.pick))),
      offers.length === 0 && h("p", {}, "No action is on offer now."),
      h("div.buttons.ruled", {},
        h("button", { id: "ask-again", type: "button", onclick: () => give(robot, { command: "resume" }) }, icon("ask"), "Ask the model again"),
        h("button", { id: "abort", type: "button", onclick: () => give(robot, { command: "abort" }) }, icon("cross"), "Abort"))));
}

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
      h("button.choice", { type: "button", "data-call": call, onclick: () => give(robot, { command: "choose", action: offer.name, params: fields }) },
        icon("play"),
        h("span", {},
          h("strong", {}, call), call === callText(pick) && badge("active", undefined, "Model's pick"),
          h("small", {}, `${offer.description} ${sentence(offer.risk)} tier.`))));
  });
}

/** @param {Robot} robot @param {Offer} offer */
function lists(robot, offer) {
  const params = offer.params ?? [];
  const choose = submitted((fields) =>
    give(robot, { command: "choose", action: offer.name, params: Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== "")) }));
  return h("li", { key: offer.name }, h("form.choice", { onsubmit: choose },
    h("span", {}, h("strong", {}, offer.name), h("small", {}, `${offer.description} ${sentence(offer.risk)} tier.`)),
    params.map((param) => h("label", { key: param.name }, h("small", {}, param.name),
      h("select", { name: fieldName(param.name) }, valuesOf(param).map((value) =>
        h("option", { key: show(value), value: value === null ? "" : String(value) }, value === null ? "left out" : show(value)))))),
    h("button", {}, icon("play"), "Run")));
}
