// A local robot's past runs, from their traces.

import { h } from "./dom.js";
import { count } from "./format.js";
import { request } from "./link.js";
import { badge, notice, panel, simulatedMark } from "./parts.js";
import { plots } from "./plots.js";
import { endingOf, steps } from "./steps.js";
import { addressOf, store } from "./store.js";

/**
 * Keeps one answer of the server, and fetches another when the key changes.
 * @template T
 */
class Fetched {
  key = "";
  /** @type {T | undefined} */
  value;
  error = "";

  /** @param {string} path @param {string} key */
  async want(path, key) {
    if (key === this.key) return;
    Object.assign(this, { key, value: undefined, error: "" });
    const news = await request(path)
      .then(async (response) => (response.ok ? { value: await response.json() } : { error: (await response.json()).error }))
      .catch(() => ({ error: "the dashboard's server did not answer" }));
    if (key === this.key) Object.assign(this, news);
  }
}

/** @type {Fetched<RunSummary[]>} */
const list = new Fetched();
/** @type {Fetched<TraceRecord[]>} */
const opened = new Fetched();

/** @param {Robot} robot @param {string} id of the run that is open, if any */
export function pastRuns(robot, id) {
  // A stopped run's end is recorded after its state has changed.
  const moment = `${robot.run} ${robot.state} ${store.focus.records.at(-1)?.type === "end"}`;
  list.want("runs", moment);
  if (id) opened.want(`runs/${encodeURIComponent(id)}`, id === robot.run ? id + moment : id);
  const records = (id && opened.value) || [];
  const first = records.find((record) => record.type === "decision");
  return h("div.columns", { key: "past" },
    h("div.column", {},
      id && opened.error && notice("warn", "alert", opened.error),
      first && first.step > 0 && notice("calm", "alert", `This run is long, so its first ${count(first.step, "step")} are only in its trace.`),
      records.length > 0 ? steps(records) : !id && h("div.empty", {}, h("p", {}, "Open a run to see its steps."))),
    h("div.column", {},
      panel("Past runs",
        list.error && notice("warn", "alert", list.error),
        list.value?.length === 0 && h("p.quiet", {}, "There are none yet."),
        h("ul.runs", {}, (list.value ?? []).map((run) => summary(robot, run, run.id === id)))),
      plots(records, false)));
}

/** @param {Robot} robot @param {RunSummary} run @param {boolean} open */
const summary = (robot, run, open) =>
  h("li", { key: run.id }, h("a", { href: addressOf(robot.robot, "runs", run.id), "aria-current": open && "page" },
    h("span.goal", {}, run.goal),
    h("span.foot", {},
      run.end ? badge(...endingOf(run.end)) : badge("calm", "off", "No end recorded"),
      run.simulated && simulatedMark(),
      new Date(run.time).toLocaleString())));
