// Agent: one verdict and, for an officer, how it was reached.

import { call } from "../api.js";
import { distribution } from "../charts/distribution.js";
import { months } from "../charts/months.js";
import { path } from "../charts/path.js";
import { triangle } from "../charts/triangle.js";
import { h, patch } from "../dom.js";
import { standingOf } from "../fields.js";
import { name } from "../links.js";
import { keepLoading } from "../live.js";
import { Panel } from "../panel.js";
import { badge, card, definitions, empty, heading, notice, reasons, table, tabs } from "../parts.js";
import { glossary } from "../terms.js";
import { count, entryDay, label, score, sum } from "../words.js";
import { evidenceList } from "./evidence.js";
import { recheckList } from "./recheck.js";

const lists = new Map([["evidence", evidenceList], ["records", recheckList]]);

export function agentPage(view) {
  const { params, is, signal } = view;
  const kind = params.kind === "provider" ? "provider" : "practitioner";
  const id = params.id ?? "";
  const list = is("officer") && lists.get(params.show);
  const title = h("span", {}, name(id));
  function draw(agent) {
    patch(title, name(agent.name || id));
    return [
      !agent.known && notice("note", `No record or evidence names this ${kind}. Ids are case-sensitive. Anyone unknown gets this verdict.`),
      standing(agent),
      agent.sanctions.length > 0 && sanctions(agent.sanctions),
      agent.known && agent.sources && !list && derivation(agent),
    ];
  }
  const panel = new Panel({ signal, load: () => call(`agents/${kind}/-`, { query: { id }, signal }), draw });
  return [
    heading(label(kind), title, keepLoading(panel, signal)),
    is("officer") && tabs("agent", { kind, id, show: params.show }, "show", [["", "Verdict"], ["evidence", "Evidence"], ["records", "Records to re-check"]], `This ${kind}`),
    panel.element,
    list && list(kind, view),
    glossary(),
  ];
}

const standing = (agent) =>
  h("section", { class: `card standing ${standingOf(agent)}`, key: "standing", "aria-label": "Verdict" },
    // An unrated agent's score is little more than the starting one, which would read as a finding.
    agent.rated && h("div", {}, h("p", { class: "figure" }, score(agent.score)), h("p", { class: "muted" }, "Score, from 0 to 1")),
    h("div", {},
      h("p", { role: "status" }, badge(standingOf(agent))),
      reasons(agent.reasons),
      h("p", { class: "muted" }, `Named in ${count(agent.records, "record")}.`,
        (agent.name || agent.same_as) && [agent.id, ...agent.same_as ?? []].map((id, i) => [i === 0 ? " Ids: " : ", ", name(id)]))));

const sanctions = (periods) =>
  card("Sanctions", { hint: "What was entered while one barred practice stays unreliable" },
    table(["What", "Since", "Until", "Id"], periods.toReversed().map(({ id, status, time, until, in_force }) => ({
      tone: in_force && "unreliable",
      cells: [[label(status), in_force && h("small", {}, "In force")], entryDay(time), until ? entryDay(until) : "No end is set", name(id)],
    }))));

function derivation(agent) {
  const { evidence, distributions } = agent;
  const levels = (title, hint, names, counts, expected) =>
    card(title, { hint }, sum(counts) > 0 ? distribution(title, names, counts, expected) : empty(`No ${title.toLowerCase()}`, "This source adds nothing to the score."));
  return [
    h("div", { class: "columns" },
      card("From three sources to the verdict", { hint: "What each counts for, after age and trust" }, path(agent)),
      card("Score over the months", { hint: "From the evidence that stands today" },
        agent.months.length > 0 ? months(agent.months) : empty("No history yet", "The line starts with the first piece of evidence."))),
    h("div", { class: "columns three" },
      card("Opinion", { hint: "Belief is the share of evidence for, disbelief that against, and uncertainty what is still unknown" }, triangle(agent)),
      levels("Ratings", "From the reputation centre", ["Bad", "Mediocre", "Average", "Good", "Excellent"], evidence.ratings, distributions.ratings),
      levels("Reports", "From the authority, by severity", ["Extreme", "High", "Medium", "Low", "None"], evidence.reports, distributions.reports)),
    card("Step by step", {},
      steps(agent.steps.filter(({ paper }) => !paper)),
      h("details", {}, h("summary", {}, "The published model’s steps, which do not decide the verdict"),
        h("p", { class: "muted" }, "Credence builds on a paper by Alhaqbani, Jøsang and Fidge (2009), and works out that paper’s score for comparison."),
        steps(agent.steps.filter(({ paper }) => paper)))),
  ];
}

const steps = (list) => definitions(list.map(({ title, text }) => [title, text]));
