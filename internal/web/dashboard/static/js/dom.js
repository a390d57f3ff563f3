// Builds and updates the page. A string only ever becomes a text node or an
// attribute's value, so no data can become markup.

/** Makes an HTML element. Children may be nested in arrays; null and false are left out. */
export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** Makes an SVG element, as h does. */
export const s = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A key is the element's identity for patch. It is not an attribute, since it may be a patient's id.
const properties = ["key", "onclick", "onsubmit"];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (properties.includes(name)) element[name] = value;
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

const present = (value) => value != null && value !== false;

const nodes = (children) =>
  children.flat(Infinity).filter(present).map((child) => (child instanceof Node ? child : new Text(child)));

/**
 * Gives parent these children, keeping the elements that it has where they
 * match. A live update therefore leaves focus, selection and open details
 * alone. A focused link that has moved keeps the focus. If the focused element has to
 * go, its nearest surviving ancestor takes the focus, so that Tab goes on from the same place.
 */
export function patch(parent, ...children) {
  const focused = [];
  for (let e = document.activeElement; parent.contains(e); e = e.parentElement) focused.push(e);
  reconcile(parent, nodes(children));
  const moved = focused[0]?.href && !focused[0].isConnected && [...parent.querySelectorAll("a")].find(({ href }) => href === focused[0].href);
  const heir = moved || focused.find((element) => element.isConnected);
  if (heir && heir !== document.activeElement) {
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }
}

function reconcile(parent, wanted) {
  const identity = (node) => `${node.nodeName} ${node.key ?? ""}`;
  const spare = Map.groupBy(parent.childNodes, identity);
  const next = wanted.map((node) => update(spare.get(identity(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const node of next) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function update(old, fresh) {
  if (!old) return fresh;
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name) && !holdsFocus(old, name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of properties) old[name] = fresh[name];
  reconcile(old, [...fresh.childNodes]);
  return old;
}

const holdsFocus = (element, attribute) => attribute === "tabindex" && element === document.activeElement;
