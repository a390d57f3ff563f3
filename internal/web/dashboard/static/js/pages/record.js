// Patient record: each field's verdict, the doubtful ones first and with their reasons.

import { callAll } from "../api.js";
import { meter } from "../charts/meter.js";
import { h } from "../dom.js";
import { agentLink, name } from "../links.js";
import { follow } from "../live.js";
import { Panel } from "../panel.js";
import { badge, choosePatient, empty, finder, heading, icon, notice, patientPages, reasons, showMore } from "../parts.js";
import { count, number, verdicts } from "../words.js";

const step = 30;

export function recordPage(view) {
  const { params: { patient }, tour, signal } = view;
  if (!patient) {
    return [heading("How far each field can be trusted", "Patient record"), choosePatient("record", "to see which fields to confirm", tour?.doubtful)];
  }
  let shown = step;
  const more = () => { shown += step; panel.redraw(); };
  const panel = new Panel({
    signal,
    pause: 500,
    load: () => callAll("patients/-/records", "records", { query: { id: patient }, signal }),
    draw: (answer) => draw(answer, shown, more),
  });
  const status = follow({ query: { type: "reliability", patient }, signal, catchUp: panel.refresh, onResult: panel.refresh });
  return [heading("Patient record", name(patient), status, finder("record", "patient", "Another patient’s id")), patientPages(view), panel.element];
}

const worstFirst = (list) => list.toSorted((a, b) => verdicts.indexOf(a.verdict) - verdicts.indexOf(b.verdict));

function draw({ records, next }, shown, more) {
  const standing = worstFirst(records.filter(({ withdrawn }) => !withdrawn));
  if (standing.length === 0) {
    return h("section", { class: "card" }, empty("No records for this id", "Check the id, which is case-sensitive. A record appears here as soon as it arrives."));
  }
  return [
    next && notice("note", `This patient has more than ${number(records.length)} records. The rest are neither shown nor counted.`),
    summary(standing),
    h("ul", { class: "card records" }, standing.slice(0, shown).map(record)),
    showMore(standing.length - shown, more),
  ];
}

function summary(records) {
  const fields = Object.groupBy(records.flatMap((r) => r.fields), ({ verdict }) => verdict);
  const worst = records[0].verdict;
  const some = count(fields[worst].length, "field");
  const advice = { unreliable: `Confirm ${some} before use`, uncertain: `${some} could not be vouched for`, reliable: "Every field comes from a reliable source" };
  const tally = verdicts.filter((v) => fields[v]).map((v) => `${number(fields[v].length)} ${v}`).join(", ");
  return h("section", { class: `card summary ${worst}`, key: "summary", role: "status" },
    icon(worst),
    h("div", {}, h("h2", {}, advice[worst]),
      h("p", { class: "muted" }, `Fields in ${count(records.length, "record")}: ${tally}. A verdict is about who made an entry, not about its value.`)));
}

/** Fields with the same sources have the same verdict and reasons, and so share a row. */
function record({ id, fields }) {
  const sources = (f) => JSON.stringify([f.provider, f.provider_name, f.practitioner, f.practitioner_name]);
  return h("li", { key: id }, [...Map.groupBy(worstFirst(fields), sources)].map(([key, alike]) => entry(key, id, alike)));
}

function entry(key, id, fields) {
  const [first] = fields;
  const doubtful = first.verdict !== "reliable";
  return h("div", { class: `entry ${first.verdict}`, key },
    h("div", { class: "verdict" }, badge(first.verdict), first.score !== null && meter(first.score, first.verdict)),
    h("div", {},
      h("ul", { class: "fields" }, fields.map((f) => h("li", {}, h(doubtful ? "mark" : "span", {}, name(f.display || f.name))))),
      doubtful && reasons(first.reasons)),
    h("dl", { class: "sources" },
      h("dt", {}, "By"), h("dd", {}, source("practitioner", first.practitioner, first.practitioner_name)),
      h("dt", {}, "At"), h("dd", {}, source("provider", first.provider, first.provider_name)),
      h("dt", {}, "Record"), h("dd", {}, name(id))));
}

const source = (kind, id, display) => (id ? agentLink(kind, id, display) : name(display || "not named"));
