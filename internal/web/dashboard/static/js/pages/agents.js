// Agents: the providers and practitioners that have evidence, by verdict.

import { call, callAll } from "../api.js";
import { meter } from "../charts/meter.js";
import { h } from "../dom.js";
import { agentLink, link, name } from "../links.js";
import { keepLoading } from "../live.js";
import { Panel } from "../panel.js";
import { badge, empty, finder, heading, notice, pager, table, tabs } from "../parts.js";
import { label, number, verdicts } from "../words.js";

const kinds = ["practitioner", "provider"];
const pageSize = 25;
const maxSearched = 10_000;

export const agentsPage = (view) => (view.params.find ? searchPage(view) : listPage(view));

const top = (...aside) => heading("The providers and practitioners who write records", "Agents", aside, finder("agents", "find", "Id, or part of one"));

function listPage({ params, signal }) {
  const { kind, verdict, after } = params;
  const panel = new Panel({
    signal,
    load: () => call("agents", { query: { kind, verdict, after, limit: pageSize }, signal }),
    draw: ({ agents, next }) => [
      agents.length > 0 ? agentTable(agents) : empty("No agents here", "An agent is listed once there is an experience, a rating or a report about them."),
      pager("agents", params, next),
    ],
  });
  return [
    top(keepLoading(panel, signal)),
    h("div", { class: "spread" },
      tabs("agents", params, "verdict", [["", "All"], ...verdicts.map((v) => [v, label(v)])]),
      tabs("agents", params, "kind", [["", "Both kinds"], ...kinds.map((k) => [k, `${label(k)}s`])])),
    h("section", { class: "card agents" }, panel.element),
  ];
}

/** The API matches whole ids, so parts of ids are looked for here, in the start of the list. */
function searchPage({ params: { find }, signal }) {
  async function load() {
    const [list, ...named] = await Promise.all([
      callAll("agents", ["agents"], { signal, enough: ({ agents }) => agents.length >= maxSearched }),
      ...kinds.map((kind) => call(`agents/${kind}/-`, { query: { id: find }, signal })),
    ]);
    const partial = list.agents.filter(({ id }) => id !== find && id.toLowerCase().includes(find.toLowerCase()));
    return { found: [...named.filter(({ known }) => known), ...partial], searched: list.next && list.agents.length };
  }
  const limit = 4 * pageSize;
  const draw = ({ found, searched }) => [
    searched && notice("note", `Only the first ${number(searched)} agents were searched. A whole id finds any agent.`),
    found.length > limit && notice("note", `These are the first ${limit} of ${number(found.length)} matches.`),
    found.length > 0 ? agentTable(found.slice(0, limit)) : empty(searched ? "None of those matches" : "No agent matches", "Try a shorter part of the id."),
  ];
  const panel = new Panel({ signal, load, draw });
  panel.refresh();
  return [
    top(),
    h("p", {}, "Ids that contain “", name(find), "”. ", link("agents", {}, "Show all agents")),
    h("section", { class: "card agents" }, panel.element),
  ];
}

const agentTable = (agents) =>
  table(["Agent", "Verdict", "Score", "Main reason"], agents.map(({ kind, id, verdict, score, reasons }) => ({
    key: `${kind}/${id}`,
    cells: [[agentLink(kind, id), h("small", {}, label(kind))], badge(verdict), meter(score, verdict), reasons[0].text],
  })));
