// Forms that narrow a list, and the periods that they ask for.

import { h } from "./dom.js";
import { address, link } from "./links.js";
import { field, submit } from "./parts.js";

/** Turns two dates such as "2026-03-01", either of which may be absent, into the whole days of the browser's time zone. */
export function periodOf({ from, to }) {
  const local = (date, time) => (date ? new Date(`${date}T${time}`).toISOString() : undefined);
  return { from: local(from, "00:00"), to: local(to, "23:59:59.999") };
}

export const periodFields = ({ from, to }) => [
  field("From", { name: "from", type: "date", max: "9999-12-31", value: from }),
  field("To", { name: "to", type: "date", max: "9999-12-31", value: to }),
];

export const idField = (text, name, params) =>
  field(text, { name, value: params[name], autocomplete: "off", spellcheck: "false" });

/** Each choice is [value, text]. */
export const choiceField = (text, name, params, choices) =>
  h("label", {}, h("span", {}, text),
    h("select", { name }, choices.map(([value, text]) => h("option", { value, selected: value === (params[name] ?? "") }, text))));

/** A form whose fields are parameters of a page's address, so that they outlive a reload and Back. */
export function filters(page, params, ...fields) {
  const target = (values) => ({ ...params, ...Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value.trim()])), after: "" });
  const form = h("form", { class: "card filters", "aria-label": "Filters", onsubmit: submit((values) => (location.hash = address(page, target(values)))) }, fields);
  const names = [...form.elements].map(({ name }) => name);
  form.append(h("div", { class: "aside" },
    h("button", { id: "filter" }, "Filter"),
    names.some((name) => params[name]) && link(page, target(Object.fromEntries(names.map((name) => [name, ""]))), "Clear")));
  return form;
}
