// A run's records, newest first.

import { h } from "./dom.js";
import { callText, count, duration, endingText, judgmentText, probability, sentence, show } from "./format.js";
import { frames } from "./images.js";
import { badge, icon, oddsBars, panel } from "./parts.js";
import { inDoubt } from "./stops.js";
import { isCurrent } from "./store.js";

/** @typedef {import("./parts.js").Tone} Tone */
/** @typedef {import("./parts.js").Shape} Shape */

/** @param {TraceRecord[]} records @param {Robot} [robot] whose present run they are, if they are */
export function steps(records, robot) {
  const header = records.find((record) => record.type === "header");
  /** @type {Map<number, ResultRecord>} */
  const results = new Map();
  for (const record of records) if (record.type === "result") results.set(record.step, record);
  const running = robot?.state === "running" && isCurrent(robot);
  const unconfirmed = records.findLast((record) => record.type === "stop")?.confirmed === false;
  let due = 0;
  const items = records.flatMap((record, at) => {
    if (record.type !== "decision") return [remembered(record, undefined, record.type === "end" && (unconfirmed || (!!robot && inDoubt(robot))))];
    // A broker under load drops messages without a word, and a long run is trimmed.
    const skipped = record.step > due && records[at - 1]?.type !== "gap";
    due = record.step + 1;
    record.run = header?.run;
    return [skipped && gap(), remembered(record, results.get(record.step), running && at === records.length - 1)];
  });
  // So that an old "Stop confirmed" is never the last word.
  if (robot && inDoubt(robot)) items.push(event("warn", "alert", "Not known to be at rest now", ""));
  return panel("Steps",
    header && h("p", {}, h("span.goal", {}, header.goal), header.time && h("small.line", {}, `${new Date(header.time).toLocaleString()} · ${header.model}`)),
    [header?.notes ?? []].flat().map((note) => h("p.quiet", {}, sentence(`${note}.`))),
    records.length ? h("ol.steps", {}, items.reverse()) : h("p.quiet", {}, "The steps of the next run will show here."));
}

const gap = () => event("warn", "off", "A gap", "Steps may be missing here. The robot's trace has them all.");

/** A record never changes, so its view is kept until its result comes. */
const views = /** @type {WeakMap<TraceRecord, {key: number, result?: ResultRecord, open: boolean, view: ReturnType<typeof item>}>} */ (new WeakMap());
let keys = 0;

/** @type {typeof item} */
function remembered(record, result, open) {
  const kept = views.get(record);
  if (kept && kept.result === result && kept.open === open) return kept.view;
  const key = kept?.key ?? keys++;
  const view = readable(record, result, open);
  if (view) view.props.key = key;
  views.set(record, { key, result, open, view });
  return view;
}

/** One odd record must not take the controls off the page. @type {typeof item} */
function readable(record, result, open) {
  try {
    return item(record, result, open);
  } catch {
    return event("warn", "alert", "A record cannot be shown", "");
  }
}

/**
 * @param {TraceRecord} record
 * @param {ResultRecord | undefined} result
 * @param {boolean} open whether what it tells of may still be going on
 */
function item(record, result, open) {
  switch (record.type) {
    case "decision":
      return decision(record, result, open);
    case "gap":
      return gap();
    case "waiting":
      return event("calm", "pause", "Waiting to start", `for ${record.for}`);
    case "unanswered":
      return event("warn", "cross", "No usable answer", record.error);
    case "resumed":
      return event("calm", "person", `Resumed after a ${record.after}`, "");
    case "stop":
      return event(record.confirmed ? "calm" : "bad", record.confirmed ? "stop" : "alert", record.confirmed ? "Stop confirmed" : "Stop NOT confirmed",
        record.devices.map((d) => `${d.device} ${d.outcome === "confirmed" ? `in ${duration(d.latency_ms)}` : d.error ?? (d.outcome === "kept" ? "was kept as it is" : "was not opened")}`).join(" · "));
    case "end":
      if (open && record.reason === "operator") return event(...endingOf(record, open), "");
      return event(...endingOf(record, open), record.status === "completed" ? count(record.steps, "step") : record.detail);
  }
}

/** @param {EndRecord} end @param {boolean} [doubt] whether the robot may still be moving @returns {[Tone, Shape, string]} */
export function endingOf(end, doubt = false) {
  const text = endingText(end, doubt);
  if (end.status === "completed") return ["good", "tick", text];
  return end.status === "incomplete" && !end.aborted ? ["warn", "ask", text] : ["bad", "cross", text];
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
      frames(record.images, record.run),
      details(record)));
}

/** The weakest judgment against its threshold. @param {DecisionRecord} record */
function margin(record) {
  const weakest = (record.judgments ?? []).find((judgment) => judgment.p === record.weakest);
  const passes = record.weakest >= record.threshold;
  return h("div.margin", { class: passes ? "good" : "warn" },
    h("p", {}, h("strong", {}, probability(record.weakest)), passes ? " meets " : " is below ", probability(record.threshold)),
    h("span.track", { "--share": record.weakest, "--needs": record.threshold }, h("span.fill"), h("span.needs")),
    h("small", {}, `Weakest judgment: ${weakest ? judgmentText(weakest.of, record) : "none"}`));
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
