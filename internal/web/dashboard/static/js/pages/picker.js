// Lets a patient audit any of their indicators, and not only the recommended ones.

import { indicatorNames } from "../accesses.js";
import { h } from "../dom.js";
import { Panel } from "../panel.js";
import { field } from "../parts.js";

/**
 * Returns a closed list, which calls loadAll for an audit of everything when it is first opened.
 * Its function tick marks the indicators that chosen() has.
 */
export function picker({ loadAll, chosen, onChoose, signal }) {
  let opened = false;
  const list = new Panel({ signal, load: async () => indicatorsOf(await loadAll()), draw: checkboxes });
  const tick = () => {
    for (const box of list.element.querySelectorAll("input")) box.checked = chosen().indicators.includes(box.value);
  };
  function open() {
    if (!opened) list.reload().then(tick);
    opened = true;
  }
  function choose(event) {
    event.preventDefault();
    const ticked = [...list.element.querySelectorAll(":checked")];
    const typed = event.target.other.value.trim();
    onChoose({
      indicators: [...new Set([...ticked.map(({ value }) => value), ...(typed ? [typed] : [])])],
      displays: Object.fromEntries(ticked.filter(({ dataset }) => dataset.display).map(({ value, dataset }) => [value, dataset.display])),
    });
  }
  list.element.ariaBusy = null; // nothing loads until it is opened
  const element = h("details", {},
    h("summary", { onclick: open }, "Choose entries yourself"),
    h("form", { class: "stack picker", onsubmit: choose },
      list.element,
      field("Another entry, by its name", { name: "other", autocomplete: "off" }),
      h("button", {}, "Audit these")));
  return { element, tick };
}

/** Returns [indicator, display text] for all that an audit's accesses name, in the order of what is shown. */
function indicatorsOf({ accesses, other_accesses }) {
  const found = new Map();
  for (const { indicators, displays = {} } of [...accesses, ...other_accesses]) {
    for (const indicator of indicators) found.set(indicator, Object.hasOwn(displays, indicator) ? displays[indicator] : found.get(indicator));
  }
  return [...found].sort(([a, aText = a], [b, bText = b]) => aText.localeCompare(bText));
}

const checkboxes = (found) =>
  found.length === 0
    ? h("p", { class: "muted" }, "The log names no single entry of this record.")
    : h("ul", { "aria-label": "Entries that were read or changed" }, found.map(([indicator, display]) =>
      h("li", {}, h("label", {},
        h("input", { type: "checkbox", value: indicator, "data-display": display }),
        indicatorNames({ indicators: [display ?? indicator] })))));
