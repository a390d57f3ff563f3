// Agent: one verdict and, for an officer, how it was reached.

import { call } from "../api.js";
import { distribution } from "../charts/distribution.js";
import { months } from "../charts/months.js";
import { path } from "../charts/path.js";
import { triangle } from "../charts/triangle.js";
import { h } from "../dom.js";
import { agentLink, name } from "../links.js";
import { keepLoading } from "../live.js";
import { Panel } from "../panel.js";
import { badge, card, empty, heading, notice, reasons } from "../parts.js";
import { count, label, score, sum } from "../words.js";

export function agentPage({ params, signal }) {
  const kind = params.kind === "provider" ? "provider" : "practitioner";
  const id = params.id ?? "";
  const panel = new Panel({ signal, load: () => call(`agents/${kind}/-`, { query: { id }, signal }), draw });
  return [heading(label(kind), name(id), keepLoading(panel, signal)), panel.element];
}

function draw(agent) {
  if (!agent.known) {
    return [notice("note", `No record or evidence names this ${agent.kind}. Ids are case-sensitive. Anyone unknown gets this verdict.`), standing(agent)];
  }
  return [standing(agent), agent.sources && derivation(agent)];
}

const standing = (agent) =>
  h("section", { class: `card standing ${agent.verdict}`, key: "standing", "aria-label": "Verdict" },
    h("div", {}, h("p", { class: "figure" }, score(agent.score)), h("p", { class: "muted" }, "Score, from 0 to 1")),
    h("div", {},
      h("p", { role: "status" }, badge(agent.verdict)),
      reasons(agent.reasons),
      h("p", { class: "muted" }, `Named in ${count(agent.records, "record")}.`,
        agent.same_as?.map((id, i) => [i === 0 ? " Also known as " : ", ", agentLink(agent.kind, id)]))));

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
      card("Opinion", { hint: "The more evidence, the nearer the base" }, triangle(agent)),
      levels("Ratings", "From the reputation centre", ["Bad", "Mediocre", "Average", "Good", "Excellent"], evidence.ratings, distributions.ratings),
      levels("Reports", "From the authority, by severity", ["Extreme", "High", "Medium", "Low", "None"], evidence.reports, distributions.reports)),
    card("Step by step", {},
      steps(agent.steps.filter(({ paper }) => !paper)),
      h("details", {}, h("summary", {}, "The paper’s steps, which do not decide the verdict"), steps(agent.steps.filter(({ paper }) => paper)))),
  ];
}

const steps = (list) => h("dl", { class: "steps" }, list.map(({ title, text }) => [h("dt", {}, title), h("dd", {}, text)]));
