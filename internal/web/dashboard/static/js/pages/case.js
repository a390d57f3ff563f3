// A case: why it was raised, what went on around it, and its review.

import { position, readerName } from "../accesses.js";
import { call, callAll } from "../api.js";
import { careTimeline } from "../charts/care.js";
import { h } from "../dom.js";
import { address, link, name, patientLink } from "../links.js";
import { Panel } from "../panel.js";
import { card, heading, reasons, showMore } from "../parts.js";
import { count, moment } from "../words.js";
import { riskMeter, stateBadge } from "./cases.js";
import { openedTable } from "./reader.js";
import { reviewCard } from "./review.js";

const halfDay = 12 * 3600 * 1000;
const step = 15;

export function casePage({ params: { id, patient }, signal }) {
  let shown; // the case, as it is on the page
  const title = h("span", {});
  const summary = new Panel({
    signal,
    async load() {
      shown = await call("cases/-", { query: { id }, signal });
      title.replaceChildren(": ", readerName(shown));
      review.show(shown);
      surroundings.reload();
      return shown;
    },
    draw: (one) => why(one, patient ?? one.patients[0]),
  });
  const review = reviewCard(summary.reload, signal);

  let wide = false;
  let rows = step;
  const surroundings = new Panel({
    signal,
    load: () => loadSurroundings(shown, patient, signal),
    draw(around) {
      const zoom = (text, to) => h("button", { "aria-pressed": String(wide === to), onclick: () => { wide = to; surroundings.redraw(); } }, text);
      return [
        card("The patient’s care and the reader’s day", {
          hint: ["The chart of ", name(around.care.patient)],
          aside: h("div", { class: "aside" }, zoom("That day", false), zoom("The weeks around it", true)),
        }, careTimeline(around, wide ? around.care : around.day)),
        card("The reader’s day", { hint: "All that they opened within 12 hours of the last read of this chart, newest first" },
          openedTable(around.opened.slice(0, rows)),
          showMore(around.opened.length - rows, () => { rows += 4 * step; surroundings.redraw(); }),
          around.isCut && h("p", { class: "muted footnote" }, "They opened more than is shown here.")),
      ];
    },
  });
  // Nothing is under way here until the case has loaded, which may fail.
  surroundings.element.replaceChildren();
  surroundings.element.ariaBusy = null;

  summary.refresh();
  return [
    heading("A reason to ask, not proof of wrongdoing", ["Case", title], link("cases", {}, "Back to the cases")),
    h("div", { class: "columns case" }, summary.element, review.element),
    surroundings.element,
  ];
}

/** Loads one patient's care, and the reader's day around their last read of that chart in the case. */
async function loadSurroundings(one, patient, signal) {
  const care = await call("cases/-/care", { query: { id: one.id, patient }, signal });
  const last = care.activity.findLast(({ doctor, wrote, time }) => doctor === one.doctor && !wrote && Date.parse(time) <= Date.parse(one.to));
  const [from, to] = [-halfDay, halfDay].map((offset) => new Date(Date.parse(last?.time ?? one.to) + offset).toISOString());
  const { accesses, next } = await callAll("readers/-/accesses", ["accesses"], {
    query: { id: one.doctor, from, to },
    enough: ({ accesses }) => accesses.length >= 3000,
    signal,
  });
  return { one, care, day: { from, to }, opened: accesses, isCut: Boolean(next) };
}

function why(one, chosen) {
  const fact = (term, ...content) => [h("dt", {}, term), h("dd", {}, content)];
  const where = position(one);
  return card("Why it was raised", { aside: h("div", { class: "aside" }, riskMeter(one.risk), stateBadge(one.state)) },
    reasons(one.reasons),
    h("dl", { class: "facts" },
      fact("Reader", name(one.doctor), where && h("small", {}, where),
        h("p", {}, link("reader", { id: one.doctor }, "All that they opened"), " · ", link("cases", { doctor: one.doctor, state: "all" }, "Their cases"))),
      fact("When", moment(one.from), moment(one.to) !== moment(one.from) && ` to ${moment(one.to)}`),
      one.patients.length === 1
        ? fact("Patient", patientLink("privacy", chosen))
        : fact(count(one.patients.length, "patient"), patientChoice(one, chosen))));
}

const patientChoice = ({ id, patients }, chosen) => [
  h("nav", { class: "tabs patients", "aria-label": "The patient on the timeline" }, patients.map((patient) =>
    h("a", { href: address("case", { id, patient }), "aria-current": patient === chosen && "true" }, name(patient)))),
  h("p", {}, link("privacy", { patient: chosen }, "Who else read ", name(chosen))),
];
