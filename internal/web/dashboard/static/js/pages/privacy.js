// Privacy: recommended audits, and who read what. It fetches only when asked,
// since each audit is logged and a patient's is remembered.

import { call, callAll } from "../api.js";
import { h } from "../dom.js";
import { name } from "../links.js";
import { Panel } from "../panel.js";
import { card, choosePatient, field, finder, heading, patientPages, submit } from "../parts.js";
import { findings, indicatorNames } from "./findings.js";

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

  let chosen = everything;
  let period = {};
  let shown = step;

  const suggestions = new Panel({
    signal,
    load: () => call("patients/-/recommendations", { query: { id: patient, ...period }, signal }),
    draw: ({ recommendations }) => choices(recommendations, chosen, run),
  });
  const result = new Panel({
    signal,
    async load() {
      const audit = { ...chosen, ...period };
      const body = { ...period, indicators: chosen.indicators };
      return { audit, ...(await callAll("patients/-/audits", lists, { method: "POST", query: { id: patient }, body, signal })) };
    },
    draw: (answer) => findings(answer, officer, shown, () => { shown += 4 * step; result.redraw(); }),
  });

  async function run(audit) {
    [chosen, shown] = [audit, step];
    suggestions.redraw();
    await result.reload();
    result.element.firstElementChild.scrollIntoView({ block: "nearest" }); // on a phone it lies below
  }

  function setPeriod({ from, to }) {
    const local = (date, time) => (date ? new Date(`${date}T${time}`).toISOString() : undefined);
    period = { from: local(from, "00:00"), to: local(to, "23:59:59.999") };
    suggestions.reload();
    result.reload();
  }

  setPeriod({});
  return [
    officer ? heading("Privacy", name(patient), finder("privacy", "patient", "Another patient’s id")) : heading(["Patient id: ", name(patient)], "Who has read your record"),
    patientPages(view),
    h("div", { class: "columns wide-right" },
      card("Recommended audits", { hint: "Choose one to run it" }, suggestions.element,
        h("details", {},
          h("summary", {}, "Limit to a period"),
          h("form", { class: "period", onsubmit: submit(setPeriod) },
            field("From", { name: "from", type: "date", max: "9999-12-31" }),
            field("To", { name: "to", type: "date", max: "9999-12-31" }),
            h("button", {}, "Set the period")))),
      result.element),
  ];
}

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
