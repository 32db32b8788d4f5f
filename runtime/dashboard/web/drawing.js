// A live drawing of each device that the page recognises by its readings.

import { h } from "./dom.js";
import { show } from "./format.js";
import { isStale } from "./gauges.js";
import { panel } from "./parts.js";
import { jointNames, places } from "./so101.js";
import { store } from "./store.js";
import { tableDrawing } from "./table.js";

/** @typedef {import("./dom.js").View} View */

/** @param {Readings} all */
export function drawings(all) {
  const gauges = new Map((all.readings ?? []).map((gauge) => [gauge.name, gauge]));
  const devices = new Set([...gauges.keys()].map((name) => name.split(".")[0]));
  const tables = (all.tables ?? []).map((table) => tableDrawing(table, gauges));
  const figures = [...devices].map((device) => {
    /** @param {string} name */
    const value = (name) => gauges.get(`${device}.${name}`)?.value;
    /** The last numbers that were heard, so that a stale drawing stays. @param {string[]} names */
    const numbers = (names) => names.map((name) => store.focus.history.get(`${device}.${name}`)?.at(-1)?.[1] ?? NaN);
    /** @param {string} reading @param {string} caption @param {View[]} views */
    const figure = (reading, caption, views) => {
      const gauge = gauges.get(`${device}.${reading}`);
      const stale = !gauge || isStale(gauge);
      return h("figure.drawing", { key: device, class: stale && "stale" },
        h("div", {}, views), h("figcaption", {}, h("strong", {}, device), stale ? " as last heard" : caption));
    };
    const angles = numbers(jointNames.map((name) => `${name}_angle`));
    if (angles.every(Number.isFinite)) {
      const pose = value("pose") === "between" ? " between poses" : ` at ${show(value("pose"))}`;
      return figure("shoulder_pan_angle", pose + (value("holding") ? ", holding something" : ""), arm(angles, numbers(["gripper_angle"])[0], value("holding") === true));
    }
    if (value("homed") === false) return figure("homed", " is not homed, so its position is unknown", []);
    if (all.tables?.some((table) => table.arm === device)) return false; // its x, y and z are no gantry's
    const [x, y, z] = numbers(["x", "y", "z"]);
    return [x, y, z].every(Number.isFinite) && figure("x", ` at ${[x, y, z].map((mm) => mm.toFixed(1)).join(", ")} mm`, gantry(device, x, y, z));
  }).filter(Boolean);
  return figures.length + tables.length > 0 && panel("Robot", tables, figures);
}

/** @param {string} label @param {string} viewBox @param {...(View | View[] | false)} marks */
const scene = (label, viewBox, ...marks) => h("svg", { viewBox, role: "img", "aria-label": label }, ...marks);

/** @param {string} kind @param {number[][]} points */
const line = (kind, points) => h(`polyline.${kind}`, { points: points.map((point) => point.map((n) => n.toFixed(1)).join(",")).join(" ") });

/** @param {string} kind @param {number[]} point @param {number} r */
const dot = (kind, [x, y], r) => h(`circle.${kind}`, { cx: x.toFixed(1), cy: y.toFixed(1), r });

/** Drawn in millimetres. @param {number[]} angles @param {number} jaws @param {boolean} holding */
function arm(angles, jaws, holding) {
  const joints = places(angles).map((place) => place.map((metres) => metres * 1000));
  const axis = joints[0][0];
  // From the side, the arm is drawn in its own plane, whichever way it is turned.
  const side = places([0, ...angles.slice(1)]).map(([x, , z]) => [x * 1000 - axis, -z * 1000]);
  const above = joints.map(([x, y]) => [-y, axis - x]);
  const [wrist, tip] = side.slice(-2);
  const along = [tip[0] - wrist[0], tip[1] - wrist[1]];
  /** A point that is a share of the way to the tip, and some millimetres across. @param {number} share @param {number} across */
  const hand = (share, across) => [wrist[0] + along[0] * share - (along[1] * across) / 98, wrist[1] + along[1] * share + (along[0] * across) / 98];
  const gap = holding ? 19 : 7 + Math.min(Math.max(((jaws || 0) + 62) * 0.35, 0), 30);
  return [
    scene("The arm from the side", "-90 -335 490 385",
      line("floor", [[-84, 8], [390, 8]]),
      h("rect.base", { x: -44, y: -46, width: 88, height: 52, rx: 10 }),
      line("link", [[0, -40], ...side.slice(0, -1), hand(0.25, 0)]),
      holding && line("held", [hand(0.82, 0), hand(0.86, 0)]),
      line("jaws", [hand(1, -gap), hand(0.32, -gap), hand(0.32, gap), hand(1, gap)]),
      side.slice(1, 4).map((point) => dot("joint", point, 8)),
      h("text", { x: -84, y: 44 }, "Side")),
    scene("The arm from above", "-300 -375 600 471",
      h("path.floor", { d: "M-280 0a280 280 0 0 1 560 0M-150 0a150 150 0 0 1 300 0" }),
      dot("base", [0, 0], 48),
      line("link", [[0, 0], above[above.length - 1]]),
      dot("joint", [0, 0], 9),
      dot(holding ? "carried" : "tool", above[above.length - 1], 19),
      h("text", { x: -280, y: 88, class: "large" }, "Above")),
  ];
}

/** The page does not know the envelope, so it frames all that it has seen. @type {Map<string, {low: number, high: number}>} */
const seen = new Map();

/** @param {string} name @param {number} mm */
function share(name, mm) {
  const STEP = 50;
  const key = `${store.focus.name} ${name}`;
  const before = seen.get(key) ?? { low: Infinity, high: -Infinity };
  const low = Math.min(before.low, Math.ceil(mm / STEP - 1) * STEP);
  const high = Math.max(before.high, Math.floor(mm / STEP + 1) * STEP);
  seen.set(key, { low, high });
  return { at: (mm - low) / (high - low), range: `${low} to ${high}` };
}

/** @param {string} device @param {number} x @param {number} y @param {number} z */
function gantry(device, x, y, z) {
  const [across, deep, up] = [share(`${device}.x`, x), share(`${device}.y`, y), share(`${device}.z`, z)];
  const head = [30 + 440 * across.at, 330 - 310 * deep.at];
  const tip = 330 - 260 * up.at;
  return [
    scene("The gantry from above", "-10 -20 520 420",
      h("rect.base", { x: 10, y: 0, width: 480, height: 350, rx: 14 }),
      line("link", [[6, head[1]], [494, head[1]]]),
      dot("tool", head, 20),
      h("text", { x: 10, y: 392 }, `Above: X ${across.range}, Y ${deep.range}`)),
    scene("The gantry from the front", "-10 -20 520 420",
      line("floor", [[0, 350], [500, 350]]),
      line("link", [[14, 336], [14, 14], [486, 14], [486, 336]]),
      line("jaws", [[head[0], 14], [head[0], tip]]),
      dot("tool", [head[0], tip], 14),
      h("text", { x: 10, y: 392 }, `Front: Z ${up.range}`)),
  ];
}
