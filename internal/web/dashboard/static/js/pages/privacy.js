// Privacy: recommended audits, and who read what. It fetches only when asked,
// since each audit is logged and a patient's is remembered.

import { call, callAll } from "../api.js";
import { timeline } from "../charts/timeline.js";
import { h } from "../dom.js";
import { agentLink, name } from "../links.js";
import { Panel } from "../panel.js";
import { badge, card, choosePatient, empty, field, finder, heading, notice, patientPages, reasons, showMore, submit, table } from "../parts.js";
import { count, day, moment, number } from "../words.js";

const step = 15;
const everything = { indicators: [] };

const bases = {
  similar_patients: "Patients with similar care check this",
  shared_indicators: "Others with these entries check this",
  own_record: "Read in this record",
};

// A read with one of these reasons is neither marked nor cleared.
const cannotJudge = ["too_little_history", "unknown_reader"];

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
      return { audit, ...(await callAll("patients/-/audits", "accesses", { method: "POST", query: { id: patient }, body, signal })) };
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

/** Names the indicators of an audit or a read. An indicator may be called "constructor". */
const indicatorNames = ({ indicators, displays = {} }) =>
  indicators.map((indicator, i) => [i > 0 && ", ", name(Object.hasOwn(displays, indicator) ? displays[indicator] : indicator)]);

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

function findings({ audit, accesses, total, log_from, log_to }, officer, shown, more) {
  const subject = audit.indicators.length > 0 ? indicatorNames(audit) : "the whole record";
  const extent = log_from ? `The log runs from ${day(log_from)} to ${day(log_to)}, and says nothing of other times.` : "No access log has been taken in yet.";
  const unusual = accesses.filter((read) => read.unusual);
  const unjudged = accesses.filter((read) => read.reasons?.some(({ code }) => cannotJudge.includes(code))).length;
  const readers = new Set(accesses.map(({ doctor }) => doctor));
  const top = h("section", { class: "card", key: "top" },
    h("header", { role: "status" },
      h("div", {}, h("h2", {}, "Audit of ", subject, audit.from && ` from ${day(audit.from)}`, audit.to && ` to ${day(audit.to)}`),
        total > 0 && h("p", { class: "muted" }, `${count(accesses.length, "read")} by ${count(readers.size, "reader")}`)),
      officer && total > 0 && (unusual.length > 0 ? badge("unreliable", `${number(unusual.length)} unusual`) : h("span", { class: "chip" }, "None marked unusual"))),
    total > accesses.length && notice("note", `These are the earliest of ${number(total)} reads. Set a shorter period to see the rest.`),
    total > 0 ? timeline(accesses) : empty("No reads found", officer ? "Check the id, which is case-sensitive, and the period." : "Nobody is logged as having read this."),
    h("p", { class: "muted footnote" }, extent, unjudged > 0 && ` Too little is known to judge ${count(unjudged, "read")}.`));
  if (total === 0) return top;

  return [
    top,
    unusual.length > 0 && card("Unusual reads", { hint: "A reason to ask, not proof of wrongdoing" },
      readTable(unusual.toReversed().slice(0, shown), officer, true), showMore(unusual.length - shown, more)),
    card("All reads", { hint: "Newest first" },
      readTable(accesses.toReversed().slice(0, shown), officer, false), showMore(accesses.length - shown, more)),
  ];
}

const readTable = (reads, officer, explain) =>
  table(["When", "Who", "What"], reads.map((read) => ({
    key: JSON.stringify([read.time, read.doctor, read.indicators]),
    tone: read.unusual && !explain && "unreliable",
    cells: [
      moment(read.time),
      officer ? agentLink("practitioner", read.doctor, read.doctor_name) : name(read.doctor_name || read.doctor),
      [
        read.indicators.length > 0 ? indicatorNames(read) : h("em", {}, "Opened the whole record"),
        read.unusual && (explain ? reasons(read.reasons) : [" ", badge("unreliable", "Unusual")]),
      ],
    ],
  })));
