// Cases: the privacy officer's worklist, the riskiest first.

import { reader } from "../accesses.js";
import { call } from "../api.js";
import { meter } from "../charts/meter.js";
import { h } from "../dom.js";
import { choiceField, filters, idField, periodFields, periodOf } from "../filters.js";
import { link, name } from "../links.js";
import { Panel } from "../panel.js";
import { badge, empty, heading, notice, pager, table, tabs } from "../parts.js";
import { saveButton } from "../save.js";
import { count, label, moment, number } from "../words.js";

const states = ["open", "violation", "proper", "explained"];

// The reasons that a case can have, in short.
const reasonTitles = new Map([
  ["after_leaving", "After leaving the job"],
  ["own_chart", "Their own chart"],
  ["family", "A family member"],
  ["household", "Someone in their household"],
  ["coworker", "A coworker"],
  ["browsing", "Browsing many charts"],
  ["other_team", "Another team’s patient"],
  ["not_at_work", "No sign of a shift"],
  ["care_ended", "Care had ended"],
  ["no_care", "No care going on"],
  ["only_glances", "Only colleagues’ glances"],
  ["no_known_part", "No known part in the care"],
  ["watched", "A watched patient"],
  ["break_the_glass", "Break the glass"],
  ["in_crowd", "One of a crowd"],
  ["mid_stay", "In the middle of a stay"],
  ["came_back", "Came back"],
  ["kept_looking", "Kept looking"],
  ["out_of_place", "Unlike their other reads"],
  ["outside_work", "Hardly any other reads"],
]);

const titleOf = ({ code }) => reasonTitles.get(code) ?? label(code);

const stateTones = { open: "uncertain", violation: "unreliable", proper: "reliable", explained: "reliable" };

export const stateBadge = (state) => badge(stateTones[state], label(state));

export const riskMeter = (risk) => meter(risk, risk >= 0.5 ? "unreliable" : "uncertain", "risk");

export function casesPage({ params, signal }) {
  const { state = "open", doctor, patient, reason, after } = params;
  const query = () => ({ state: state === "all" ? [] : state, doctor, patient, reason, ...periodOf(params) });
  const panel = new Panel({
    signal,
    load: () => call("cases", { query: { ...query(), after, limit: 25 }, signal }),
    draw: ({ cases, counts, pending, next }) => [
      h("div", { class: "spread" }, stateTabs(params, counts), h("button", { onclick: panel.reload }, "Refresh")),
      pending && notice("note", "The newest reads are still being judged, so this list may yet change."),
      h("section", { class: "card worklist", key: "list" },
        cases.length > 0 ? caseTable(cases, state === "all") : noCases(params, state),
        pager("cases", params, next),
        (reason || params.from || params.to) && h("p", { class: "muted footnote" }, "The counts above are of every reason and period.")),
    ],
  });
  panel.refresh();
  return [
    heading("Reads that nothing explains, the riskiest first. A case is a reason to ask, not proof of wrongdoing", "Cases",
      saveButton("cases", () => ({ query: query(), signal }), "cases.csv")),
    filters("cases", params,
      idField("Reader’s id", "doctor", params),
      idField("Patient id", "patient", params),
      choiceField("Reason", "reason", params, [["", "Any"], ...reasonTitles]),
      periodFields(params)),
    panel.element,
  ];
}

const stateTabs = (params, counts) =>
  tabs("cases", params, "state", [...states.map((state) => [state === "open" ? "" : state, `${label(state)} ${number(counts[state])}`]), ["all", "All"]]);

function noCases({ doctor, patient, reason, from, to, after }, state) {
  const what = state === "all" ? "cases" : `${state} cases`;
  if (after) return empty(`No more ${what}`);
  if (doctor || patient || reason || from || to) return empty(`No ${what} match`, "Ids must be whole, and are case-sensitive. The period is that of a case’s last read.");
  return empty(`No ${what}`, "Cases appear as accesses arrive. The rules do not see all snooping.");
}

const caseTable = (cases, withState) =>
  table(["Risk", "Why", "Who", "Patient", "When"], cases.map(({ reasons: [first, ...further], ...one }) => ({
    key: one.id,
    cells: [
      [riskMeter(one.risk), withState && h("p", {}, stateBadge(one.state))],
      [link("case", { id: one.id }, h("strong", {}, titleOf(first))), further.length > 0 && h("small", {}, further.map(titleOf).join(" · "))],
      reader(one, { officer: true }),
      one.patients.length === 1 ? name(one.patients[0]) : count(one.patients.length, "patient"),
      moment(one.to),
    ],
  })));
