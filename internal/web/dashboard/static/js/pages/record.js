// Patient record: each field's verdict, with what needs action first.

import { call, callAll } from "../api.js";
import { h } from "../dom.js";
import { standingOf, titleOf } from "../fields.js";
import { name } from "../links.js";
import { follow } from "../live.js";
import { Panel } from "../panel.js";
import { choosePatient, empty, finder, heading, icon, notice, patientPages } from "../parts.js";
import { Task } from "../task.js";
import { glossary } from "../terms.js";
import { count, number } from "../words.js";
import { entries } from "./entries.js";

// The sections, in order. Those that ask nothing of the reader are brief.
const sections = {
  unreliable: { title: "To confirm", hint: "Their source is unreliable. Check them before you rely on them.", counted: "unreliable" },
  uncertain: { title: "In doubt", hint: "There is some evidence against their source.", counted: "uncertain" },
  confirmed: { title: "Confirmed", hint: "Another practitioner has checked them.", counted: "confirmed" },
  unrated: { title: "Not rated", hint: "Too little is known of their source. This is no warning.", counted: "not rated", brief: true },
  reliable: { title: "From reliable sources", counted: "reliable", brief: true },
};

const sectionOf = (field) => (field.confirmed && field.verdict !== "reliable" ? "confirmed" : standingOf(field));

export function recordPage(view) {
  const { params: { patient }, caller, is, tour, signal } = view;
  if (!patient) {
    return [heading("How far each field can be trusted", "Patient record"), choosePatient("record", "to see which fields to confirm", tour?.doubtful)];
  }
  let outdatedBy = () => false;
  async function load() {
    outdatedBy = () => false; // this load may bring it
    let answer;
    try {
      return (answer = await callAll("patients/-/records", ["records"], { query: { id: patient, digest: true }, signal }));
    } finally {
      outdatedBy = (digest) => digest !== answer?.digest;
    }
  }

  const outcome = new Task();
  outcome.element.classList.add("outcome-bar");
  const send = (field, withdrawn) => outcome.run("Saving…", async () => {
    const body = { record: field.record, field: field.name, withdrawn };
    const { fields } = await call("patients/-/confirmations", { method: "POST", query: { id: field.patient }, body, signal });
    panel.refresh();
    const confirmed = fields.find(({ name }) => name === field.name)?.confirmed;
    const state = confirmed ? (withdrawn ? " stays confirmed, by another confirmation." : " is confirmed in your name.") : " is not confirmed.";
    return notice("note", h("p", {}, name(titleOf(field)), state), h("button", { onclick: () => outcome.show() }, "Close"));
  });

  const lengths = new Map(); // of the lists that the user has lengthened
  const controls = {
    shown: (list, atFirst) => lengths.get(list) ?? atFirst,
    show(list, length) { lengths.set(list, length); panel.redraw(); },
    confirmer: is("clinician") && caller.practitioner,
    send,
  };
  const unbound = is("clinician") && !caller.practitioner;
  const panel = new Panel({ signal, pause: 500, load, draw: (answer) => draw(answer, controls, unbound) });
  // A revision tells of a flipped verdict at once. The digest tells of all else, such as a new reason.
  const status = follow({
    query: { type: "reliability", patient, digest: true },
    signal,
    catchUp: panel.refresh,
    on: { reliability: panel.refresh, digest: ({ digest }) => outdatedBy(digest) && panel.refresh() },
  });
  return [
    heading("Patient record", name(patient), status, finder("record", "patient", "Another patient’s id")),
    patientPages(view), panel.element, glossary(), outcome.element,
  ];
}

function draw({ records }, controls, unbound) {
  const fields = records.flatMap(({ id, patient, time, fields }) => fields.map((field) => ({ ...field, record: id, patient, time })));
  if (fields.length === 0) {
    return h("section", { class: "card" }, empty("No records for this id", "Check the id, which is case-sensitive. A record appears here as soon as it arrives."));
  }
  const by = Object.groupBy(fields, sectionOf);
  const present = Object.keys(sections).filter((section) => by[section]);
  return [
    summary(by, present),
    unbound && by.unreliable && notice("note", "To confirm entries here, you need a sign-in that names you as a practitioner. Ask whoever runs Credence."),
    present.map((section) => {
      const { title, hint, brief } = sections[section];
      return h("section", { class: "stack part", key: section },
        h("header", {}, h("h2", {}, title), hint && h("p", { class: "muted" }, hint)),
        entries(by[section], section, brief, controls));
    }),
  ];
}

function summary(by, present) {
  const [worst] = present;
  const some = count(by[worst].length, "field");
  const advice = { unreliable: `Confirm ${some} before use`, uncertain: `Credence cannot vouch for ${some}`, reliable: "Every field comes from a reliable source" };
  const tone = worst === "confirmed" ? "unrated" : worst;
  const tally = present.map((section) => `${number(by[section].length)} ${sections[section].counted}`).join(", ");
  return h("section", { class: `card summary ${tone}`, key: "summary", role: "status" },
    icon(tone),
    h("div", {},
      h("h2", {}, advice[worst] ?? "Nothing here needs to be confirmed"),
      h("p", { class: "muted" }, `Fields: ${tally}. A verdict is about who made an entry, not about its value.`)));
}
