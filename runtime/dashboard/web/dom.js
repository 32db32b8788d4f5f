// Views describe elements, and patch() brings the page into line with them. An
// element that stays is never replaced, so a press that has begun on it lands,
// and focus and typing survive. Strings only ever become text nodes.

/** @typedef {string | number | boolean | undefined | ((event: Event) => void)} Prop */
/** @typedef {Element | string} View */
/** @typedef {View | false | null | undefined} Maybe */

/** A class, so that nothing that came as JSON can pass for one. */
class Element {
  /** @param {string} tag @param {Record<string, Prop>} props @param {View[]} children */
  constructor(tag, props, children) {
    this.tag = tag;
    this.props = props;
    this.children = children;
  }
}

/** A robot may send any JSON where text is due. @param {unknown} child @returns {View} */
const asView = (child) => (child instanceof Element || typeof child === "string" ? child : JSON.stringify(child));

/**
 * Describes an element. The tag may have classes, as in "p.quiet". A prop is an
 * attribute, a handler (onclick), a custom property (--share), or the `key` that
 * tells it from its siblings.
 * @param {string} selector
 * @param {Record<string, Prop>} [props]
 * @param {...(Maybe | Maybe[])} children
 * @returns {Element}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const all = [...classes, props.class].filter(Boolean).join(" ");
  const views = children.flat().filter(Boolean).map(asView);
  // Any text may be a person's, and so run from right to left.
  const text = tag === "input" || typeof views[0] === "string";
  return new Element(tag, { dir: text && "auto", ...props, class: all || undefined }, views);
}

/** What each node was last made to show. @type {WeakMap<Node, View>} */
const shown = new WeakMap();

/** @param {View} view */
const kindOf = (view) => (typeof view === "string" ? "text" : `${view.tag} ${view.props.key ?? ""}`);

/**
 * @param {HTMLElement | SVGElement} parent
 * @param {View[]} views
 */
export function patch(parent, views) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const kind = kindOf(shown.get(node) ?? "");
    if (!spare.get(kind)?.push(node)) spare.set(kind, [node]);
  }
  const nodes = views.map((view) => update(spare.get(kindOf(view))?.shift() ?? create(parent, view), view));
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const node of nodes) {
    // A node that is moved loses the focus, so the others move around that one.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {HTMLElement | SVGElement} parent
 * @param {View} view
 * @returns {ChildNode}
 */
function create(parent, view) {
  if (typeof view === "string") return document.createTextNode("");
  if (view.tag === "svg" || parent instanceof SVGElement) return document.createElementNS("http://www.w3.org/2000/svg", view.tag);
  return document.createElement(view.tag);
}

/**
 * @param {ChildNode} node
 * @param {View} view
 */
function update(node, view) {
  const before = shown.get(node);
  shown.set(node, view);
  if (view === before) return node;
  if (typeof view === "string") {
    node.textContent = view;
    return node;
  }
  const element = /** @type {HTMLElement | SVGElement} */ (node);
  const old = typeof before === "object" ? before.props : {};
  for (const name of Object.keys({ ...old, ...view.props })) {
    if (name !== "key" && old[name] !== view.props[name]) set(element, name, view.props[name]);
  }
  patch(element, view.children);
  return node;
}

/**
 * @param {HTMLElement | SVGElement} element
 * @param {string} name
 * @param {Prop} value
 */
function set(element, name, value) {
  if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
  // Once a field has been touched, these attributes no longer decide what it shows.
  else if (name === "selected" || (name === "value" && element instanceof HTMLInputElement)) Reflect.set(element, name, value ?? "");
  else if (name.startsWith("--")) element.style.setProperty(name, String(value ?? ""));
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}

/**
 * Changes the page. If that removes or disables the control with the focus, the
 * focus goes to the part around it, and never to another control, which the same key might press.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const around = [];
  for (let node = document.activeElement; node instanceof HTMLElement; node = node.parentElement) around.push(node);
  change();
  const [focused] = around;
  if (!focused || (focused.isConnected && !focused.matches(":disabled"))) return;
  const part = around.find((node) => node.isConnected && node.getAttribute("tabindex") === "-1");
  (part ?? document.querySelector("main"))?.focus({ preventScroll: true });
}

/**
 * Names a field after something of a robot's. A field hides its form's property
 * of the same name, such as `contains`, so it gets a mark that submitted() takes off.
 * @param {string} name
 */
export const fieldName = (name) => `:${name}`;

/**
 * Makes a form's submit handler.
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => void} use
 */
export const submitted = (use) => (/** @type {Event} */ event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.currentTarget);
  use(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name.replace(/^:/, ""), String(value)])), form);
};
