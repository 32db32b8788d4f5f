// Interlocks, facts and readings, with their ages.

import { h } from "./dom.js";
import { count, duration, isolate, sentence, show } from "./format.js";
import { badge, icon, notice, panel } from "./parts.js";
import { store } from "./store.js";

/** Readings come at least twice a second, so a brief one must not be greyed between two. */
const DELIVERY_MS = 1000;

const sinceHeard = () => performance.now() - store.focus.readingsAt;

/** @param {Gauge} gauge */
export function isStale(gauge) {
  return gauge.value === null || (sinceHeard() > DELIVERY_MS && gauge.age_ms + sinceHeard() > (gauge.max_age_ms ?? 0));
}

/** In tenths of a second, so that the page stays calm. @param {Gauge} gauge */
function age(gauge) {
  const ms = gauge.age_ms + sinceHeard();
  if (gauge.value === null && !gauge.age_ms) return "no value";
  if (isStale(gauge)) return `stale, ${ms < 1000 ? "<1 s" : duration(ms)}`;
  if (!gauge.max_age_ms) return "";
  return ms < 1000 ? `${(Math.ceil(ms / 100) / 10).toFixed(1)} s` : duration(ms);
}

/** Lets a long name wrap between its words. @param {string} name */
const breakable = (name) => name.split(/(?<=[._])/).flatMap((word) => [word, h("wbr")]);

/** @param {Gauge} gauge @param {import("./dom.js").View} value @param {...import("./dom.js").Maybe} last */
const row = (gauge, value, ...last) =>
  h("tr", { key: gauge.name, class: isStale(gauge) && "stale", title: gauge.why, "data-gauge": gauge.name },
    h("th", { scope: "row" }, breakable(gauge.name)), h("td.value", {}, value), h("td.age", {}, age(gauge)), ...last);

/** @param {Gauge} gauge */
const plain = (gauge) => show(gauge.value) + (gauge.unit && gauge.value !== null ? ` ${gauge.unit}` : "");

/** A line for each object. @param {Objects} objects */
function objectList(objects) {
  const lines = Object.entries(objects).map(([name, at]) => h("li", {}, `${isolate(name)}: `,
    at ? Object.entries({ x: at.x, y: at.y, z: at.z, yaw: at.yaw }).flatMap(([key, n]) => (n === undefined ? [] : `${key}\u00a0${Math.round(n)}`)).join(", ") : "unknown"));
  return h("td.objects", {}, h("ul", {}, lines));
}

/** @param {string} title @param {import("./dom.js").View[]} rows @param {...import("./dom.js").Maybe} more */
const table = (title, rows, ...more) => rows.length > 0 && panel(title, h("table.gauges", {}, h("tbody", {}, rows)), ...more);

/** @param {Readings} all */
export function interlocks(all) {
  const gauges = all.interlocks ?? [];
  /** @param {Gauge} gauge */
  const verdict = (gauge) => {
    if (isStale(gauge)) return badge("calm", "ask", "Unknown");
    return gauge.value ? badge("good", "tick", "Holds") : badge("bad", "cross", "Fails");
  };
  return [
    all.fault && notice("bad", "alert", sentence(all.fault)),
    table("Interlocks", gauges.map((gauge) => row(gauge, verdict(gauge))), ...gauges.map((gauge) => gauge.why && h("p.quiet", {}, gauge.why))),
  ];
}

/** @param {Readings} all */
export const facts = (all) => table("Facts", (all.facts ?? []).map((gauge) => row(gauge, plain(gauge))));

/** @param {Readings} all */
export function readings(all) {
  /** @param {string} name */
  const plotButton = (name) => h("button.toggle", {
    type: "button", "aria-label": `Plot ${name}`, title: "Plot", "aria-pressed": String(store.plotted.has(name)),
    onclick: () => store.plotted.delete(name) || store.plotted.add(name),
  }, icon(store.plotted.has(name) ? "tick" : "plot"));
  return table("Readings", (all.readings ?? []).map((gauge) => {
    const { name, value } = gauge;
    const plot = h("td.plot", {}, store.focus.history.has(name) && plotButton(name));
    // The only readings that are maps are objects.
    if (!value || typeof value !== "object" || Array.isArray(value)) return row(gauge, plain(gauge), plot);
    return row(gauge, count(Object.keys(value).length, "object"), plot, objectList(/** @type {Objects} */ (value)));
  }));
}
