// Privacy: recommended audits, and who read what. It fetches only when asked,
// since each audit is logged and a patient's is remembered.

import { indicatorNames } from "../accesses.js";
import { call, callAll } from "../api.js";
import { h } from "../dom.js";
import { periodFields, periodOf } from "../filters.js";
import { name } from "../links.js";
import { Panel } from "../panel.js";
import { card, choosePatient, finder, heading, patientPages, submit } from "../parts.js";
import { saveButton } from "../save.js";
import { moment } from "../words.js";
import { findings } from "./findings.js";
import { picker } from "./picker.js";

const step = 15;
const everything = { indicators: [] };
const lists = ["accesses", "other_accesses", "withdrawn_accesses"];

const bases = {
  similar_patients: "Patients with similar care check this",
  shared_indicators: "Others with these entries check this",
  own_record: "Read in this record",
};

export function privacyPage(view) {
  const { params, caller, is, tour, signal } = view;
  const officer = is("officer");
  const patient = officer ? params.patient : caller.patient;
  if (!patient) return [heading("Who has read a patient’s record", "Privacy"), choosePatient("privacy", "to see who read their record", tour?.snooped)];

  const viewer = { officer, toPatient: !officer && is("patient") };
  const owner = JSON.stringify([caller.id, patient]);
  let { chosen, dates } = recall(owner);
  let shown = step;

  const asked = (indicators, period) => ({ method: "POST", query: { id: patient }, body: { ...period, indicators }, signal });
  const suggestions = new Panel({
    signal,
    load: () => call("patients/-/recommendations", { query: { id: patient, ...periodOf(dates) }, signal }),
    draw: ({ recommendations }) => choices(recommendations, chosen, run),
  });
  const result = new Panel({
    signal,
    async load() {
      const audit = { ...chosen, ...periodOf(dates) };
      return { audit, ...(await callAll("patients/-/audits", lists, asked(chosen.indicators, periodOf(dates)))) };
    },
    draw: (answer) => findings(answer, viewer, shown, () => showRows(shown + 4 * step)),
  });
  const own = picker({ loadAll: () => callAll("patients/-/audits", lists, asked([])), chosen: () => chosen, onChoose: run, signal });
  const periodForm = h("form", { class: "period", onsubmit: submit((values) => choose({ chosen, dates: values })) },
    periodFields(dates), h("button", {}, "Set the period"));

  function showRows(n) {
    shown = n;
    result.redraw();
  }

  function apply(choice) {
    const samePeriod = choice.dates === dates;
    ({ chosen, dates } = choice);
    shown = step;
    [periodForm.from.value, periodForm.to.value] = [dates.from ?? "", dates.to ?? ""];
    own.tick();
    if (samePeriod) suggestions.redraw();
    else suggestions.reload();
    return result.reload();
  }

  function choose(choice) {
    history.pushState({ owner, ...choice }, "");
    return apply(choice);
  }

  async function run({ indicators, displays }) {
    await choose({ chosen: { indicators, displays }, dates });
    result.element.firstElementChild.scrollIntoView({ block: "nearest" }); // on a phone it lies below
  }

  const printed = h("p", { class: "muted on-paper" });
  const ownAddress = location.hash;
  let shownOnScreen;
  addEventListener("popstate", () => location.hash === ownAddress && apply(recall(owner)), { signal });
  addEventListener("beforeprint", () => {
    printed.textContent = `Printed from Credence on ${moment(Date.now())}.`;
    shownOnScreen = shown;
    showRows(Infinity);
  }, { signal });
  addEventListener("afterprint", () => showRows(shownOnScreen), { signal });

  suggestions.reload();
  result.reload();
  const report = [
    h("button", { onclick: () => print() }, "Print"),
    saveButton("patients/-/audits", () => asked(chosen.indicators, periodOf(dates)), "who-read-the-record.csv"),
  ];
  return [
    officer
      ? heading("Privacy", name(patient), finder("privacy", "patient", "Another patient’s id"))
      : heading(["Patient id: ", name(patient)], viewer.toPatient ? "Who has read your record" : "Who has read this record"),
    printed,
    patientPages(view),
    h("div", { class: "columns wide-right" },
      h("div", { class: "stack on-screen" },
        card("Recommended audits", { hint: "Choose one to run it" }, suggestions.element, own.element,
          h("details", { open: Boolean(dates.from || dates.to) }, h("summary", {}, "Limit to a period"), periodForm)),
        card("Keep a report", { hint: "It has every read of this audit, and the log’s gaps" }, h("div", { class: "choices" }, report))),
      result.element),
  ];
}

/**
 * Returns what was chosen at this place in the tab's history. The choice is kept out of the address,
 * since the browser would list the names of tests for anyone to see. Nor does the tab's next user get it.
 */
const recall = (owner) => (history.state?.owner === owner ? history.state : { chosen: everything, dates: {} });

function choices(recommendations, chosen, run) {
  const keyOf = ({ indicators }) => JSON.stringify(indicators);
  const choice = (audit, title, why) =>
    h("li", { key: keyOf(audit) },
      h("button", { "aria-pressed": String(keyOf(audit) === keyOf(chosen)), onclick: () => run(audit) }, h("strong", {}, title), h("small", {}, why)));
  return [
    h("ul", { class: "audits" },
      choice(everything, "The whole record", "Every read on file"),
      recommendations.map((audit) => choice(audit, indicatorNames(audit), bases[audit.basis]))),
    recommendations.length === 0 && h("p", { class: "muted" }, "There is nothing more to recommend."),
  ];
}
