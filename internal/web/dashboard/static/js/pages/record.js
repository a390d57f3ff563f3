// Patient record: each field's verdict, the doubtful ones first and with their reasons.

import { callAll } from "../api.js";
import { meter } from "../charts/meter.js";
import { h } from "../dom.js";
import { agentLink, name } from "../links.js";
import { follow } from "../live.js";
import { Panel } from "../panel.js";
import { badge, choosePatient, empty, finder, heading, icon, patientPages, reasons, showMore } from "../parts.js";
import { count, number, verdicts } from "../words.js";

const step = 30;
const longList = 10; // more fields than this would bury their reasons, which then come first

export function recordPage(view) {
  const { params: { patient }, tour, signal } = view;
  if (!patient) {
    return [heading("How far each field can be trusted", "Patient record"), choosePatient("record", "to see which fields to confirm", tour?.doubtful)];
  }
  let shown = step;
  const more = () => { shown += step; panel.redraw(); };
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
  const panel = new Panel({ signal, pause: 500, load, draw: (answer) => draw(answer, shown, more) });
  // A revision tells of a flipped verdict at once. The digest tells of all else, such as a new reason.
  const status = follow({
    query: { type: "reliability", patient, digest: true },
    signal,
    catchUp: panel.refresh,
    on: { reliability: panel.refresh, digest: ({ digest }) => outdatedBy(digest) && panel.refresh() },
  });
  return [heading("Patient record", name(patient), status, finder("record", "patient", "Another patient’s id")), patientPages(view), panel.element];
}

function draw({ records }, shown, more) {
  const fields = records
    .flatMap(({ id, fields }) => fields.map((field) => ({ ...field, record: id })))
    .sort((a, b) => verdicts.indexOf(a.verdict) - verdicts.indexOf(b.verdict));
  if (fields.length === 0) {
    return h("section", { class: "card" }, empty("No records for this id", "Check the id, which is case-sensitive. A record appears here as soon as it arrives."));
  }
  // Fields with the same sources have the same verdict and reasons, and so share a row.
  const sources = (f) => JSON.stringify([f.provider, f.provider_name, f.practitioner, f.practitioner_name]);
  const entries = [...Map.groupBy(fields, sources)];
  return [
    summary(fields),
    h("ul", { class: "card entries" }, entries.slice(0, shown).map(entry)),
    showMore(entries.length - shown, more),
  ];
}

function summary(fields) {
  const by = Object.groupBy(fields, ({ verdict }) => verdict);
  const worst = fields[0].verdict;
  const some = count(by[worst].length, "field");
  const advice = { unreliable: `Confirm ${some} before use`, uncertain: `Credence cannot vouch for ${some}`, reliable: "Every field comes from a reliable source" };
  const tally = verdicts.filter((v) => by[v]).map((v) => `${number(by[v].length)} ${v}`).join(", ");
  return h("section", { class: `card summary ${worst}`, key: "summary", role: "status" },
    icon(worst),
    h("div", {}, h("h2", {}, advice[worst]), h("p", { class: "muted" }, `Fields: ${tally}. A verdict is about who made an entry, not about its value.`)));
}

// Without its status, a refuted allergy would read as an allergy.
const titleOf = ({ display, name, status }) => (display || name) + (status ? ` (${status === "not-done" ? "not done" : status})` : "");

function entry([key, fields]) {
  const [worst] = fields;
  const doubtful = worst.verdict !== "reliable";
  const titles = Map.groupBy(fields, titleOf);
  const long = titles.size > longList;
  const list = h("ul", { class: long ? "fields long" : "fields" }, [...titles].map(([title, same]) =>
    h("li", {}, h(doubtful ? "mark" : "span", {}, name(title), same.length > 1 && h("small", {}, ` ×${number(same.length)}`)))));
  const why = doubtful && reasons(worst.reasons);
  // A stranger's score is the base rate, which would read as a finding about them.
  const scored = worst.score !== null && !worst.reasons.some(({ code }) => code === "no_evidence");
  return h("li", { class: `entry ${worst.verdict}`, key },
    h("div", { class: "verdict" }, badge(worst.verdict), scored && meter(worst.score, worst.verdict)),
    h("div", {}, long ? [why, list] : [list, why], whereabouts(fields)),
    h("dl", { class: "sources" },
      h("dt", {}, "By"), h("dd", {}, source("practitioner", worst.practitioner, worst.practitioner_name)),
      h("dt", {}, "At"), h("dd", {}, source("provider", worst.provider, worst.provider_name))));
}

const naturally = new Intl.Collator(undefined, { numeric: true }).compare; // note-2 before note-10

/** Says which records hold the fields. */
function whereabouts(fields) {
  const records = [...Map.groupBy(fields, ({ record }) => record)].sort(([a], [b]) => naturally(a, b));
  if (records.length === 1) return h("p", { class: "whereabouts" }, "In record ", name(fields[0].record));
  return h("details", { class: "whereabouts" },
    h("summary", {}, `In ${count(records.length, "record")}`),
    h("ul", {}, records.map(([id, own]) => h("li", {}, h("strong", {}, name(id)), ": ", name(own.map(titleOf).join(", "))))));
}

const source = (kind, id, display) => (id ? agentLink(kind, id, display) : name(display || "not named"));
