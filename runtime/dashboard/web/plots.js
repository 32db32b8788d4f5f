// Small plots: the model's latency by step, and the last minute of chosen readings.

import { h } from "./dom.js";
import { duration, show } from "./format.js";
import { panel } from "./parts.js";
import { store } from "./store.js";

const WIDTH = 300;
const HEIGHT = 48;

/** @param {TraceRecord[]} records @param {boolean} withReadings */
export function plots(records, withReadings) {
  const chosen = withReadings ? [...store.plotted].map(reading) : [];
  const all = [latency(records), ...chosen].filter(Boolean);
  return all.length > 0 && panel("Plots", all);
}

/** @param {string} name @param {string} latest @param {string} range @param {import("./dom.js").View[]} marks */
const figure = (name, latest, range, marks) =>
  h("figure.plot", { key: name },
    h("figcaption", {}, h("span", {}, name), h("strong", {}, latest)),
    h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": `${name}: ${range}` }, marks),
    h("small", {}, range));

/** @param {TraceRecord[]} records */
function latency(records) {
  const BARS = 30;
  const times = records.flatMap((record) => (record.type === "decision" && !record.by && Number.isFinite(record.latency_ms) ? [record.latency_ms] : [])).slice(-BARS);
  const most = Math.max(...times, 1);
  return times.length > 0 && figure("Model latency", duration(times[times.length - 1]), `by step, up to ${duration(Math.max(...times))}`,
    times.map((ms, i) => {
      const height = Math.max(2, (ms / most) * HEIGHT);
      return h("rect", { x: (i * WIDTH) / BARS, y: HEIGHT - height, width: WIDTH / BARS - 3, height });
    }));
}

/** @param {string} name */
function reading(name) {
  const SPAN_MS = 60_000;
  const GAP_MS = 1500;
  const points = store.focus.history.get(name);
  if (!points) return false;
  const values = points.map(([, value]) => value);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const now = performance.now();
  // A silence is drawn as a gap, and not as a steady value.
  const path = points.map(([at, value], i) => {
    const share = high > low ? (value - low) / (high - low) : 0.5;
    const pen = i === 0 || at - points[i - 1][0] > GAP_MS ? "M" : "L";
    return `${pen}${(WIDTH * (1 - (now - at) / SPAN_MS)).toFixed(1)} ${(3 + (HEIGHT - 6) * (1 - share)).toFixed(1)}`;
  });
  return figure(name, show(values[values.length - 1]), `last minute, from ${show(low)} to ${show(high)}`, [h("path", { d: path.join("") })]);
}
