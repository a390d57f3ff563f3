// The records that name an agent, as a list to re-check. It fetches only when
// asked, since each patient on it is entered in the log of reads.

import { callAll } from "../api.js";
import { h } from "../dom.js";
import { newestFirst, titleOf, worstStanding } from "../fields.js";
import { choiceField, periodFields, periodOf } from "../filters.js";
import { name, patientLink } from "../links.js";
import { badge, card, empty, notice, showMore, submit, table } from "../parts.js";
import { saveButton } from "../save.js";
import { Task } from "../task.js";
import { count, entryDay, number, verdictGroup, verdicts } from "../words.js";

const mostListed = 5000;
const step = 50;

const orders = {
  "Newest first": newestFirst,
  "Oldest first": (a, b) => newestFirst(b, a),
  "By patient": (a, b) => a.patient.localeCompare(b.patient) || newestFirst(a, b),
};

export function recheckList(kind, { params: { id }, signal }) {
  const path = `agents/${kind}/-/records`;
  const listing = new Task();
  const queryOf = ({ verdict, ...days }) => ({ id, verdict, ...periodOf(days) });

  const find = (values) => listing.run("Looking…", async () => {
    const answer = await callAll(path, ["records"], { query: queryOf(values), enough: ({ records }) => records.length >= mostListed, signal });
    const draw = (order, shown) => found(answer, order, shown, (...choice) => listing.show(draw(...choice)));
    return draw("Newest first", step);
  });

  const form = h("form", { class: "filters recheck", onsubmit: submit(find) },
    periodFields({}),
    choiceField("Verdict", "verdict", {}, [["", "Any"], ...verdicts.map((v) => [v, verdictGroup(v)])]),
    h("button", { class: "primary" }, "List the records"));
  return card("Records to re-check", {
    hint: "A record with no date is in every period. Each patient on the list is logged as a look-up in your name.",
    aside: saveButton(path, () => ({ query: queryOf(Object.fromEntries(new FormData(form))), signal }), "records.csv"),
  }, form, listing.element);
}

function found({ records, next }, order, shown, redraw) {
  if (records.length === 0) return empty("No such records", "No record of that period and verdict names them.");
  const patients = new Set(records.map(({ patient }) => patient)).size;
  return [
    next && notice("note", `There are more than these ${number(records.length)}, also newer ones. Narrow the period, or save them all as CSV.`),
    h("div", { class: "spread" },
      h("strong", {}, `${count(records.length, "record")} of ${count(patients, "patient")}`),
      h("div", { class: "aside" },
        Object.keys(orders).map((each) => h("button", { "aria-pressed": String(each === order), onclick: () => redraw(each, step) }, each)))),
    table(["When", "Patient", "Fields", "Verdict"], records.toSorted(orders[order]).slice(0, shown).map(row)),
    showMore(records.length - shown, () => redraw(order, shown + 4 * step)),
  ];
}

function row({ id, patient, time, fields }) {
  const confirmed = fields.filter((f) => f.confirmed).length;
  return {
    key: JSON.stringify([patient, id]),
    cells: [
      time ? entryDay(time) : "No date",
      patientLink("record", patient),
      [name(fields.map(titleOf).join(", ")), h("small", {}, name(id))],
      [badge(worstStanding(fields)), confirmed > 0 && h("small", {}, confirmed === fields.length ? "Confirmed" : `${confirmed} of ${fields.length} confirmed`)],
    ],
  };
}
