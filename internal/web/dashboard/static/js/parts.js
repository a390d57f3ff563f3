// The pieces that pages are made of.

import { h, s } from "./dom.js";
import { standingLabel } from "./fields.js";
import { address, link, name } from "./links.js";
import { number } from "./words.js";

// Each verdict has a shape of its own, so that none is told by colour alone.
export const shapes = {
  unreliable: "M8 1 15.8 14.5H.2Z",
  uncertain: "M8 0 16 8 8 16 0 8Z",
  reliable: "M8 .8a7.2 7.2 0 1 0 0 14.4A7.2 7.2 0 0 0 8 .8Z",
  unrated: "M3 1.5h10A1.5 1.5 0 0 1 14.5 3v10a1.5 1.5 0 0 1-1.5 1.5H3A1.5 1.5 0 0 1 1.5 13V3A1.5 1.5 0 0 1 3 1.5Z",
};

const signs = { unreliable: "M8 6v3.2M8 12v.1", uncertain: "M5.3 8h5.4", reliable: "m4.8 8.2 2.2 2.2 4.2-4.6", unrated: "M8 8v.1" };

export const icon = (verdict) =>
  s("svg", { class: `icon ${verdict}`, viewBox: "0 0 16 16", "aria-hidden": "true" },
    s("path", { d: shapes[verdict] }), s("path", { class: "sign", d: signs[verdict] }));

export const badge = (verdict, text = standingLabel(verdict)) => h("span", { class: `badge ${verdict}` }, icon(verdict), text);

export const reasons = (list) => h("ul", { class: "reasons" }, list.map(({ text }) => h("li", {}, text)));

/** Each entry is [term, meaning]. */
export const definitions = (list) => h("dl", { class: "steps" }, list.map(([term, meaning]) => [h("dt", {}, term), h("dd", {}, meaning)]));

export const heading = (kicker, title, ...aside) =>
  h("header", { class: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), h("p", { class: "muted" }, kicker)),
    h("div", { class: "aside" }, aside));

export const card = (title, { hint, aside }, ...content) =>
  h("section", { class: "card", key: title },
    h("header", {}, h("div", {}, h("h2", {}, title), hint && h("p", { class: "muted" }, hint)), aside),
    content);

export const empty = (title, ...advice) =>
  h("div", { class: "empty", key: "empty" }, h("strong", {}, title), h("p", {}, advice));

/** A notice is of the kind "problem", which is announced, or "note". */
export const notice = (kind, ...content) =>
  h("div", { class: `notice ${kind}`, key: "notice", role: kind === "problem" && "alert" }, content);

/** Asks before something that is hard to take back. Cancel comes first, so that is where the focus lands. */
export const confirmation = (question, deed, onConfirm, onCancel) =>
  h("div", { class: "notice note", key: "confirmation" }, h("p", {}, question),
    h("div", { class: "aside" }, h("button", { onclick: onCancel }, "Cancel"), h("button", { class: "primary", onclick: onConfirm }, deed)));

/** Each row is {key, tone, cells}. On a narrow screen a row stacks, and its cells take the columns as labels. */
export const table = (columns, rows) =>
  h("table", {},
    h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col" }, column)))),
    h("tbody", {}, rows.map(({ key, tone, cells }) =>
      h("tr", { key, class: tone }, cells.map((cell, i) => h("td", { "data-label": columns[i] }, h("div", {}, cell)))))));

/** Links that differ in one parameter of a page's address. Each choice is [value, text]. */
export const tabs = (page, params, parameter, choices, purpose = `Filter by ${parameter}`) =>
  h("nav", { class: "tabs", "aria-label": purpose }, choices.map(([value, text]) =>
    h("a", {
      id: `${parameter}-${value}`,
      href: address(page, { ...params, [parameter]: value, after: "" }),
      "aria-current": (params[parameter] ?? "") === value && "true",
    }, text)));

/** Links through a list whose place is the parameter after. */
export const pager = (page, params, next) =>
  Boolean(params.after || next) && h("nav", { class: "pager", "aria-label": "More of the list" },
    params.after && link(page, { ...params, after: "" }, "First page"),
    next && link(page, { ...params, after: next }, "Next page"));

export const showMore = (hidden, onclick) =>
  hidden > 0 && h("button", { class: "more", onclick }, `Show more (${number(hidden)} left)`);

export const field = (text, attributes) => h("label", {}, h("span", {}, text), h("input", attributes));

/** Makes a submit handler that hands on the form's values. */
export const submit = (use) => (event) => {
  event.preventDefault();
  use(Object.fromEntries(new FormData(event.target)));
};

/** A form that sets one parameter of a page's address. */
export const finder = (page, parameter, text) =>
  h("form", { class: "finder", role: "search", onsubmit: submit(({ id }) => (location.hash = address(page, { [parameter]: id.trim() }))) },
    h("input", { name: "id", type: "search", "aria-label": text, placeholder: text, required: true, autocomplete: "off", spellcheck: "false" }),
    h("button", {}, "Find"));

/** What a page about a patient shows until it has one. */
export const choosePatient = (page, purpose, example) =>
  h("section", { class: "card prompt" },
    h("h2", {}, "Which patient?"),
    h("p", { class: "muted" }, `Enter the patient’s whole id ${purpose}. The look-up is logged in your name.`),
    finder(page, "patient", "Patient id"),
    example && h("p", { class: "muted" }, "In this simulated hospital, try ", link(page, { patient: example }, name(example)), "."));

/** Links between the pages about one patient. Only an officer has more than one. */
export const patientPages = ({ page, params: { patient }, is }) =>
  is("officer") && h("nav", { class: "tabs", "aria-label": "This patient" },
    [["record", "Record"], ["privacy", "Who read it"], ["reads", "Look-ups in Credence"]].map(([to, text]) =>
      h("a", { id: `patient-${to}`, href: address(to, { patient }), "aria-current": to === page && "true" }, text)));
