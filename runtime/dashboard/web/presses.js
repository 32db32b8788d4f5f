// Keeps a press from landing on a control that it was not meant for. A live page
// changes under a finger, and some of its buttons move a robot. STOP is exempt.

/** Longer than the pause in a double tap, and than it takes to see a change and hold back. */
const SETTLE_MS = 700;
/** How far apart the taps of one finger can fall. */
const FINGER_PX = 48;

/** Since when each button that starts motion has stood still and enabled. @type {WeakMap<Element, number>} */
const placed = new WeakMap();
/** The last press of a finger or a mouse. */
let press = { at: -Infinity, x: 0, y: 0, repeats: false };

const movers = () => [...document.querySelectorAll("[data-moves]")];

/** @param {Element} button */
function placeOf(button) {
  const { x, y, width, height } = button.getBoundingClientRect();
  return button.matches(":disabled") ? "" : [x, y, width, height].map(Math.round).join();
}

/**
 * Changes the page, and dims each button that this has added, moved or enabled.
 * @param {() => void} change
 */
export function watchingMovers(change) {
  const before = new Map(movers().map((button) => [button, placeOf(button)]));
  change();
  const now = performance.now();
  for (const button of movers()) {
    if (before.get(button) !== placeOf(button)) placed.set(button, now);
    button.toggleAttribute("data-settling", !settled(button, now));
  }
}

/** @param {Element} button @param {number} at */
const settled = (button, at) => at - (placed.get(button) ?? Infinity) >= SETTLE_MS;

addEventListener("pointerdown", ({ timeStamp: at, clientX: x, clientY: y }) => {
  press = { at, x, y, repeats: at - press.at < SETTLE_MS && Math.hypot(x - press.x, y - press.y) < FINGER_PX };
}, true);
// It became a scroll.
addEventListener("pointercancel", () => (press.at = -Infinity), true);

addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest("main fieldset button");
  // A key goes to the control that has the focus, wherever that is drawn.
  if (!button || event.detail === 0) return;
  if (press.repeats || (button.hasAttribute("data-moves") && !settled(button, press.at))) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);

// A key that is held down must not press again.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);
