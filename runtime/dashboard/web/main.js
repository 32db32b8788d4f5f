import { bar, stopShown } from "./bar.js";
import { controls } from "./controls.js";
import { h, keepingFocus, patch, submitted } from "./dom.js";
import { drawings } from "./drawing.js";
import { fleet } from "./fleet.js";
import { facts, interlocks, readings } from "./gauges.js";
import { loadFrames } from "./images.js";
import { connect, signIn } from "./link.js";
import { memory } from "./memory.js";
import { notice, panel, stateOf } from "./parts.js";
import { plots } from "./plots.js";
import { watchingMovers } from "./presses.js";
import { pastRuns } from "./runs.js";
import { steps } from "./steps.js";
import { reviewStops } from "./stops.js";
import { addressOf, route, store } from "./store.js";

/** Ages go on growing when nothing arrives. */
const CLOCK_MS = 250;

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
let due = false;

function redraw() {
  if (due) return;
  due = true;
  requestAnimationFrame(() => {
    due = false;
    reviewStops();
    const views = [bar(redraw), h("main", { tabindex: -1 }, guarded(page))];
    watchingMovers(() => keepingFocus(() => patch(app, views)));
    loadFrames();
  });
}

/** Whatever a robot sends, the bar and its STOP are still drawn. @param {() => import("./dom.js").Maybe[]} view */
function guarded(view) {
  try {
    return view();
  } catch (error) {
    return [notice("bad", "alert", `This page cannot show what the robot sent (${error}). STOP still works.`)];
  }
}

function page() {
  const { robot: name, past, run } = route();
  const robot = store.robots.get(name);
  if (store.needsToken) return [tokenForm()];
  if (!name) return [store.hello && fleet()];
  return robot ? [store.hello?.runs && tabs(name, past), past && store.hello?.runs ? pastRuns(robot, run) : now(robot)] : [];
}

/** @param {string} name @param {boolean} past */
const tabs = (name, past) =>
  h("nav.tabs", {},
    h("a", { href: addressOf(name), "aria-current": !past && "page" }, "Now"),
    h("a", { href: addressOf(name, "runs"), "aria-current": past && "page" }, "Past runs"));

/** @param {Robot} robot */
function now(robot) {
  const heard = store.focus.name === robot.robot ? store.focus : undefined;
  const records = heard?.records ?? [];
  const all = heard?.readings;
  // Unsure memory stands between a person and the next task, so it comes first.
  const urgent = !!robot.memory_unsure && robot.state !== "running";
  return h("div.columns.now", { key: `now ${robot.robot}` },
    h("div.column", {},
      h("div.column.first", { tabindex: -1 }, controls(robot), urgent && memory(robot)),
      h("div.column.third", {}, steps(records, robot))),
    h("div.column", {},
      h("div.column.second", {}, all && drawings(all), all && interlocks(all), all && facts(all)),
      h("div.column.last", {}, plots(records, true), !urgent && memory(robot), all && readings(all))));
}

const tokenForm = () =>
  h("div.narrow", {}, panel("Token",
    h("p", {}, store.trouble ? "That token was refused." : "This dashboard needs its token."),
    h("form.split", { onsubmit: submitted(({ token }) => signIn(token)) },
      h("input", { id: "token", name: "token", type: "password", required: true, pattern: " *[!-~]+ *", autocomplete: "current-password", "aria-label": "Token" }),
      h("button.primary", {}, "Open"))));

/** A tab in the background is not drawn, and its title should still call for a person. */
function retitle() {
  const robot = store.robots.get(route().robot);
  const waiting = [...store.robots.values()].filter((one) => one.state === "waiting").length;
  const title = robot ? `${stateOf(robot)[2]} · ${robot.robot}` : waiting ? `${waiting} waiting · s1edge` : "s1edge";
  if (document.title !== title) document.title = title;
}

// The capture phase, so that the key works from inside a field too.
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.repeat) {
    stopShown().then(redraw);
    redraw();
  }
}, true);
addEventListener("hashchange", () => {
  store.refusal = "";
  redraw();
});
for (const kind of ["click", "input", "change"]) addEventListener(kind, redraw);
setInterval(redraw, CLOCK_MS);
connect(() => {
  reviewStops(); // also in a tab that is not being drawn
  retitle();
  redraw();
});
redraw();
