// An arm's table from above: ahead is up, and the arm's left is left. Only what is known now is placed.

import { h } from "./dom.js";
import { isolate } from "./format.js";
import { isStale } from "./gauges.js";

/** The longer side of the drawing, about a phone's width, and its text. */
const SIZE = 360;
const LINE = 15;
const LETTER = 7.5;
const LONGEST_LABEL = 18;
/** In millimetres. A sensor tells no object's size, so each is drawn as a small block. */
const MARGIN = 45;
const BLOCK = 25;

/** @param {Table} table @param {Map<string, Gauge>} gauges */
export function tableDrawing({ arm, workspace, keep_out, objects }, gauges) {
  const page = sheet(workspace);
  /** What cannot be placed, by why. @type {Map<string, string[]>} */
  const notes = new Map();
  /** @param {string} name */
  const live = (name) => {
    const gauge = gauges.get(name);
    return gauge && !isStale(gauge) ? gauge.value : null;
  };
  /** @param {string} name @param {string} why */
  const unplaced = (name, why) => void notes.set(why, [...(notes.get(why) ?? []), isolate(name)]);

  const keepOuts = (keep_out ?? []).map(({ name = "", ...box }) => {
    const area = page.area(box);
    if (!area.width || !area.height) return unplaced(`keep-out ${name}`, "Off the drawing");
    const [x, y] = [area.x + area.width / 2, area.y + area.height / 2];
    return h("g.keep-out", { "data-name": name }, h("rect", area), page.label(name, x, y), page.label(`z ${box.z.join(" to ")}`, x, y));
  });

  const half = Math.max((BLOCK / 2) * page.scale, 4);
  const blocks = (objects ?? []).flatMap((reading) => {
    const seen = /** @type {Objects | null} */ (live(reading));
    if (!seen) return unplaced(`all of ${reading}`, "Unknown");
    return Object.entries(seen).map(([name, object]) => {
      if (!object) return unplaced(name, "Unknown");
      const at = page.place(object.x, object.y);
      if (!at) return unplaced(name, "Off the drawing");
      return h("g.object", { "data-name": name },
        h("g", { transform: `translate(${at}) rotate(${-(object.yaw ?? 0)})` }, object.yaw === undefined
          ? h("circle", { r: half })
          : [h("rect", { x: -half, y: -half, width: 2 * half, height: 2 * half }), h("line", { y1: -1.7 * half, y2: 1.7 * half })]),
        page.label(name, at[0], at[1] + half + LINE));
    });
  });

  const [x, y, z] = ["x", "y", "z"].map((axis) => live(`${arm}.${axis}`));
  const known = typeof x === "number" && typeof y === "number" && typeof z === "number";
  const tool = known ? page.place(x, y) ?? unplaced("the tool", "Off the drawing") : unplaced("the tool", "Unknown");
  const base = page.area({ x: [-30, 30], y: [-40, 40] });
  return h("figure.drawing.table", { key: `table ${arm}` },
    h("svg", { viewBox: `0 0 ${page.width} ${page.height}`, role: "img", "aria-label": "The table from above" },
      h("rect.workspace", page.area(workspace)),
      h("rect.base", { ...base, rx: 5 }),
      h("text", { x: base.x + base.width / 2, y: base.y + base.height / 2 + LINE / 4 }, "base"),
      keepOuts,
      tool && h("circle.tool", { cx: tool[0], cy: tool[1], r: half + 5 }),
      blocks),
    h("figcaption", {}, h("strong", {}, arm), " from above", known && `, tool at ${[x, y, z].map(Math.round).join(", ")} mm`,
      h("ul", {}, [...notes].map(([why, names]) => h("li", {}, `${why}: ${names.join(", ")}`)))));
}

/** Fits the workspace and the arm's base onto the drawing. @param {Box} workspace */
function sheet(workspace) {
  const [[near, far], [right, left]] = [workspace.x, workspace.y].map(([low, high]) => [Math.min(low, 0) - MARGIN, Math.max(high, 0) + MARGIN]);
  const scale = SIZE / Math.max(far - near, left - right);
  const [width, height] = [SIZE, (far - near) * scale];
  /** @param {number} n @param {number} low @param {number} high */
  const clamp = (n, low, high) => Math.min(Math.max(n, low), high);
  /** @param {number} x @param {number} y */
  const project = (x, y) => [width / 2 + ((left + right) / 2 - clamp(y, right, left)) * scale, (far - clamp(x, near, far)) * scale];
  /** @type {{x: number, y: number, half: number}[]} */
  const labels = [];
  return {
    width, height, scale,
    /** @param {number} x @param {number} y */
    place: (x, y) => (x >= near && x <= far && y >= right && y <= left ? project(x, y) : undefined),
    /** The part of a box that is on the drawing. @param {Pick<Box, "x" | "y">} box */
    area(box) {
      const [[x, y], [toX, toY]] = [project(box.x[1], box.y[1]), project(box.x[0], box.y[0])];
      return { x, y, width: toX - x, height: toY - y };
    },
    /** Goes below any label that it would cover, as in a stack. @param {string} name @param {number} atX @param {number} atY */
    label(name, atX, atY) {
      const letters = [...name];
      const text = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 5).join("")}…${letters.slice(-4).join("")}` : name;
      const half = (Math.min(letters.length, LONGEST_LABEL) * LETTER) / 2;
      const x = clamp(atX, half, width - half);
      let y = clamp(atY, LINE, height - 4);
      while (y + LINE < height && labels.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < LINE - 1)) y += LINE;
      labels.push({ x, y, half });
      return h("text", { x, y }, text);
    },
  };
}
