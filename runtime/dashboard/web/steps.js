// A run's records, newest first.

import { h } from "./dom.js";
import { callText, count, duration, probability, reasonText, sentence, show } from "./format.js";
import { badge, icon, oddsBars, panel } from "./parts.js";

/** @typedef {import("./parts.js").Tone} Tone */
/** @typedef {import("./parts.js").Shape} Shape */

/** @param {TraceRecord[]} records @param {boolean} live whether an action with no result is still running */
export function steps(records, live) {
  const header = records.find((record) => record.type === "header");
  /** @type {Map<number, ResultRecord>} */
  const results = new Map();
  for (const record of records) if (record.type === "result") results.set(record.step, record);
  const items = records.map((record) => remembered(record, record.type === "decision" ? results.get(record.step) : undefined, live));
  return panel("Steps",
    header && h("p", {}, h("span.goal", {}, header.goal), h("small.line", {}, `${new Date(header.time).toLocaleString()} · ${header.model}`)),
    [header?.notes ?? []].flat().map((note) => h("p.quiet", {}, sentence(`${note}.`))),
    records.length ? h("ol.steps", {}, items.reverse()) : h("p.quiet", {}, "The steps of the next run will show here."));
}

/** A record never changes, so its view is kept until its result comes. */
const views = /** @type {WeakMap<TraceRecord, {key: number, result?: ResultRecord, live: boolean, view: import("./dom.js").Maybe}>} */ (new WeakMap());
let keys = 0;

/** @param {TraceRecord} record @param {ResultRecord | undefined} result @param {boolean} live */
function remembered(record, result, live) {
  const kept = views.get(record);
  if (kept && kept.result === result && kept.live === live) return kept.view;
  const key = kept?.key ?? keys++;
  const view = readable(record, result, live);
  if (view) view.props.key = key;
  views.set(record, { key, result, live, view });
  return view;
}

/** One odd record must not take the controls off the page. @type {typeof item} */
function readable(record, result, live) {
  try {
    return item(record, result, live);
  } catch {
    return event("warn", "alert", "A record cannot be shown", "");
  }
}

/** @param {TraceRecord} record @param {ResultRecord | undefined} result @param {boolean} live */
function item(record, result, live) {
  switch (record.type) {
    case "decision":
      return decision(record, result, live);
    case "waiting":
      return event("calm", "pause", "Waiting to start", `for ${record.for}`);
    case "unanswered":
      return event("warn", "cross", "No usable answer", record.error);
    case "resumed":
      return event("calm", "person", `Resumed after a ${record.after}`, "");
    case "stop":
      return event(record.confirmed ? "calm" : "bad", record.confirmed ? "stop" : "alert", record.confirmed ? "Stop confirmed" : "Stop NOT confirmed",
        record.devices.map((d) => `${d.device} ${d.outcome === "confirmed" ? `in ${duration(d.latency_ms)}` : d.error ?? "was not opened"}`).join(" · "));
    case "end":
      return event(...endingOf(record), record.status === "completed" ? count(record.steps, "step") : record.detail);
  }
}

/** @param {EndRecord} end @returns {[Tone, Shape, string]} */
export function endingOf(end) {
  if (end.status === "completed") return ["good", "tick", reasonText(end.reason)];
  return end.status === "incomplete" ? ["warn", "ask", reasonText(end.reason)] : ["bad", "cross", reasonText(end.reason)];
}

/** @param {Tone} tone @param {Shape} shape @param {string} title @param {string} detail */
const event = (tone, shape, title, detail) =>
  h(`li.event.${tone}`, {}, h("span.number", {}, icon(shape)), h("p", {}, h("strong", {}, title), detail && h("span.quiet", {}, ` ${detail}`)));

/** @type {Record<string, [Tone, Shape, string]>} */
const verdicts = {
  run: ["good", "tick", "Run"],
  refused: ["warn", "cross", "Refused"],
  finish: ["good", "tick", "Finish"],
  escalate: ["warn", "ask", "Escalate"],
};

/** @param {DecisionRecord} record @param {ResultRecord | undefined} result @param {boolean} live */
function decision(record, result, live) {
  const odds = Object.entries(record.answers?.next_action?.probabilities ?? {}).map(([action, p]) => ({ action, p }));
  return h("li.step", {},
    h("span.number", {}, String(record.step)),
    h("div", {},
      h("div.title", {},
        h("h3", {}, callText(record)),
        record.by ? badge("active", "person", "Operator's choice") : badge(...(verdicts[record.verdict] ?? verdicts.refused)),
        h("span.quiet.aside", {}, record.by ? record.risk : `${record.risk} · ${duration(record.latency_ms)}`)),
      !record.by && h("div.grounds", {}, oddsBars(odds, record.action), record.verdict !== "escalate" && margin(record)),
      record.why && h("p.quiet", {}, sentence(`${record.why}.`)),
      outcome(record, result, live),
      details(record)));
}

/** The weakest judgment against its threshold. @param {DecisionRecord} record */
function margin(record) {
  const weakest = (record.judgments ?? []).find((judgment) => judgment.p === record.weakest);
  const passes = record.weakest >= record.threshold;
  return h("div.margin", { class: passes ? "good" : "warn" },
    h("p", {}, h("strong", {}, probability(record.weakest)), passes ? " meets " : " is below ", probability(record.threshold)),
    h("span.track", { "--share": record.weakest, "--needs": record.threshold }, h("span.fill"), h("span.needs")),
    h("small", {}, `Weakest judgment: ${weakest?.of ?? "none"}`));
}

/** @param {DecisionRecord} record @param {ResultRecord | undefined} result @param {boolean} live */
function outcome(record, result, live) {
  if (!result) return record.verdict === "run" && h("p.outcome.active", {}, icon("play"), live ? "In progress" : "No result was heard");
  return h(`p.outcome.${result.ok ? "good" : "bad"}`, {}, icon(result.ok ? "tick" : "cross"),
    h("span", {}, h("strong", {}, `${result.ok ? "Done in" : "Not done after"} ${duration(result.duration_ms)}`), h("span.quiet", {}, ` ${result.text}`)));
}

/** @param {DecisionRecord} record */
function details(record) {
  const withheld = record.withheld ?? [];
  /** @param {[string, string][]} rows */
  const list = (rows) => h("dl", {}, rows.flatMap(([term, text]) => [h("dt", {}, term), h("dd", {}, text)]));
  return h("details", {},
    h("summary", {}, withheld.length ? `${withheld.length} withheld, and the facts` : "The facts"),
    withheld.length > 0 && h("h4", {}, "Withheld"),
    list(withheld.map((w) => [callText({ action: w.action, params: w.param ? { [w.param]: w.value ?? null } : null }), w.why])),
    h("h4", {}, "Facts at this step"),
    list(Object.entries(record.state.observation ?? {}).map(([name, value]) => [name, show(value)])));
}
