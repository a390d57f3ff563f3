// Log of reads: who looked at patient data through Credence itself.

import { callAll } from "../api.js";
import { h } from "../dom.js";
import { filters, idField, periodFields, periodOf } from "../filters.js";
import { link, name, patientLink } from "../links.js";
import { Panel } from "../panel.js";
import { empty, finder, heading, pager, patientPages, table, tabs } from "../parts.js";
import { label, moment } from "../words.js";

const deeds = {
  records: "Opened the record",
  audit: "Ran an audit",
  recommendations: "Got recommended audits",
  stream: "Followed live results",
  reads: "Read this log",
  cases: "Listed cases",
  case: "Opened a case",
  reader: "Listed what an employee opened",
  agent_records: "Listed records to re-check",
  hook: "Opened the chart or signed an order in the EHR",
  confirmation: "Confirmed an entry, or took that back",
  holdings: "Previewed an erasure",
  holds: "Listed the legal holds",
  undo: "Undid a load",
  erase: "Ordered an erasure",
  hold: "Placed a legal hold",
  release: "Released a legal hold",
};

const unnamed = { undo: "Those of the load", erase: "Not kept", holds: "Those under a hold" };

// The live feed and the lists log every patient that passes by, which would bury these.
const lookUps = ["holdings", "undo", "erase", "hold", "release", "records", "audit", "recommendations", "case", "hook", "confirmation"];

export function readsPage(view) {
  const { params, signal } = view;
  const { patient, reader, after, show } = params;
  const panel = new Panel({
    signal,
    // The search of a long log can pause before it has found anything.
    load: () => callAll("reads", ["reads"], {
      query: { patient, reader, ...periodOf(params), after, what: show === "all" ? [] : lookUps, limit: 50 },
      enough: ({ reads }) => reads.length > 0,
      signal,
    }),
    draw: ({ reads, next }) => [reads.length > 0 ? readTable(reads, params) : noReads(params), pager("reads", params, next)],
  });
  panel.refresh();
  const find = finder("reads", "patient", "Patient id");
  return [
    patient ? heading("Log of reads", name(patient), find) : heading("Who looked at patient data through Credence, newest first", "Log of reads", find),
    h("div", { class: "spread" },
      patient && patientPages(view),
      tabs("reads", params, "show", [["", "Look-ups"], ["all", "With live feeds and lists"]])),
    filters("reads", params, idField("Reader’s name or id", "reader", params), periodFields(params)),
    h("section", { class: "card" }, panel.element),
  ];
}

function noReads({ patient, reader, from, to, after, show }) {
  const what = show === "all" ? "reads" : "look-ups";
  const which = reader || from || to ? "match" : patient ? "of this id" : "yet";
  return empty(after ? `No earlier ${what}` : `No ${what} ${which}`,
    "The log was searched to its start.",
    (patient || reader) && " Ids are case-sensitive.",
    show !== "all" && " Patients who were shown in a live feed or a list are under “With live feeds and lists”.");
}

const readTable = (reads, params) =>
  table(["When", "Who", "What", "Patient"], reads.map((read) => ({
    cells: [
      moment(read.time),
      read.reader ? [link("reads", { ...params, reader: read.reader, after: "" }, name(read.name)), h("small", {}, `${label(read.role)} · `, name(read.reader))] : "The patient",
      deeds[read.what],
      read.patient ? patientLink("reads", read.patient) : read.erased ? "An erased patient" : unnamed[read.what] ?? "All patients",
    ],
  })));
