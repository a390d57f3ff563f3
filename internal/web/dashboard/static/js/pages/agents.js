// The practitioners and providers that have evidence, with those who need action first.

import { call } from "../api.js";
import { meter } from "../charts/meter.js";
import { h } from "../dom.js";
import { standingOf } from "../fields.js";
import { agentLink, link, name } from "../links.js";
import { keepLoading } from "../live.js";
import { Panel } from "../panel.js";
import { badge, empty, finder, heading, pager, table, tabs } from "../parts.js";
import { glossary } from "../terms.js";
import { label, verdictGroup, verdicts } from "../words.js";

const kinds = ["practitioner", "provider"];
const pageSize = 25;

export function agentsPage({ params, signal }) {
  const { kind, verdict, find, order, after } = params;
  const nothing = () => (find
    ? empty("Nobody matches", "Try a shorter part of the name or the id.")
    : empty("Nobody here", "Practitioners and providers are listed once there is evidence on them. A search also finds the others."));
  const panel = new Panel({
    signal,
    load: () => call("agents", { query: { kind, verdict, search: find, order: order || "score", after, limit: pageSize }, signal }),
    draw: ({ agents, next }) => [agents.length > 0 ? agentTable(agents) : nothing(), pager("agents", params, next)],
  });
  if (find) panel.refresh(); // once, since a search passes over all agents
  return [
    heading("The people and organisations who write records", "Practitioners and providers",
      !find && keepLoading(panel, signal), finder("agents", "find", "Name or id")),
    find && h("p", {}, "Names and ids with “", name(find), "”. ", link("agents", {}, "Show everyone")),
    h("div", { class: "spread" },
      tabs("agents", params, "verdict", [["", "All"], ...verdicts.map((v) => [v, verdictGroup(v)])]),
      tabs("agents", params, "kind", [["", "Both kinds"], ...kinds.map((k) => [k, `${label(k)}s`])]),
      tabs("agents", params, "order", [["", "Worst first"], ["name", "By name"]], "Sort")),
    h("section", { class: "card agents" }, panel.element),
    glossary(),
  ];
}

const agentTable = (agents) =>
  table(["Who", "Verdict", "Score", "Main reason"], agents.map((agent) => ({
    key: `${agent.kind}/${agent.id}`,
    cells: [
      [agentLink(agent.kind, agent.id, agent.name), h("small", {}, label(agent.kind), agent.name && [" · ", name(shortestID(agent))])],
      badge(standingOf(agent)),
      agent.rated && meter(agent.score, agent.verdict),
      agent.reasons[0].text,
    ],
  })));

/** It tells namesakes apart. A licence number does that better than a server's UUID. */
const shortestID = ({ id, same_as = [] }) => same_as.reduce((a, b) => (b.length < a.length ? b : a), id);
