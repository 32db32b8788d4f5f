// Cameras' frames. An <img> cannot send the token, so each is fetched here: one at a
// time, to leave the browser's connections to the stop, and only when it is near the screen.

import { h } from "./dom.js";
import { authorized } from "./link.js";
import { route } from "./store.js";

/** A frame has its own way through a broker, so it can come after its record. */
const RETRY_MS = 2000;
const FETCH_MS = 10_000;

/** @param {FrameName[] | null | undefined} images @param {string} [run] whose folder has them */
export const frames = (images, run = "") =>
  !!images?.length && h("div.frames", {}, images.map(({ name, sha256 }) =>
    h("figure", { key: name },
      h("img", { "data-image": `${encodeURIComponent(sha256)}?run=${encodeURIComponent(run)}`, alt: "The frame is not here" }),
      h("figcaption", {}, name))));

/** What was last tried for each element. @type {WeakMap<HTMLImageElement, {image: string, again: number}>} */
const tried = new WeakMap();
let busy = false;

/** @param {HTMLImageElement} element */
function isDue(element) {
  const last = tried.get(element);
  if (last && last.image === element.dataset.image && performance.now() < last.again) return false;
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > -innerHeight && top < 2 * innerHeight;
}

/** Follows each redraw. */
export async function loadFrames() {
  if (busy) return;
  busy = true;
  for (const element of /** @type {NodeListOf<HTMLImageElement>} */ (document.querySelectorAll("img[data-image]"))) {
    if (isDue(element)) await load(element, element.dataset.image ?? "");
  }
  busy = false;
}

/** @param {HTMLImageElement} element @param {string} image */
async function load(element, image) {
  const jpeg = await authorized(`robots/${encodeURIComponent(route().robot)}/images/${image}`, { signal: AbortSignal.timeout(FETCH_MS) })
    .then((response) => (response.ok ? response.blob() : undefined))
    .catch(() => undefined);
  tried.set(element, { image, again: jpeg ? Infinity : performance.now() + RETRY_MS });
  if (!jpeg) return element.removeAttribute("src"); // an old frame must not pass for this one
  const address = (element.src = URL.createObjectURL(jpeg));
  await element.decode().catch(() => {});
  URL.revokeObjectURL(address);
}
