// Overview: how the pipeline is doing, and what deserves a look.

import { call } from "../api.js";
import { shares } from "../charts/shares.js";
import { sparkline } from "../charts/sparkline.js";
import { h } from "../dom.js";
import { address, agentLink, link, name } from "../links.js";
import { poll } from "../live.js";
import { Panel } from "../panel.js";
import { card, empty, heading, icon, notice, table } from "../parts.js";
import { glossary } from "../terms.js";
import { count, label, moment, number, score, sum } from "../words.js";
import { feed } from "./feed.js";

const keptSamples = 31;
const shownAgents = 5;
const shownRefusals = 5;

export function overviewPage({ is, tour, signal }) {
  let samples = [];
  async function load() {
    const [overview, { agents }] = await Promise.all([
      call("overview", { signal }),
      call("agents", { query: { verdict: "unreliable", order: "score", limit: shownAgents }, signal }),
    ]);
    samples = [...samples, { time: Date.parse(overview.time), taken: sum(Object.values(overview.totals.taken)) }].slice(-keptSamples);
    return { overview, agents };
  }
  const draw = ({ overview, agents }) => [
    samples.at(-1).taken === 0 && firstSteps(overview, is("admin")),
    gaps(overview),
    h("div", { class: "columns" },
      card("Unreliable sources, the worst first", { aside: agents.length > 0 && link("agents", { verdict: "unreliable" }, "See all") }, agentList(agents)),
      revisions.draw()),
    verdictCards(overview),
    tiles(overview, samples),
    card("Refused input", { hint: "Newest first. None of it counts until it is mended and sent again. The manual calls these dead letters." }, deadLetters(overview)),
  ];
  const panel = new Panel({ load, draw, signal });
  const revisions = feed(signal, panel.redraw);
  poll(panel.refresh, signal);
  return [heading("What Credence has taken in, and what it makes of it", "Overview", revisions.status), tour && tourLinks(tour), panel.element, glossary()];
}

function tourLinks({ doubtful, practitioner, snooped }) {
  const stop = (href, title, text) => h("a", { href }, h("strong", {}, title), h("span", {}, text));
  return h("nav", { class: "tour", "aria-label": "Tour of the simulated hospital" },
    doubtful && stop(address("record", { patient: doubtful }), "A doubtful record", "See which fields to confirm"),
    practitioner && stop(address("agent", { kind: "practitioner", id: practitioner }), "The doctor who wrote it", "Follow the evidence to the verdict"),
    snooped && stop(address("privacy", { patient: snooped }), "An unusual read", "Find out who looked"),
    stop(address("cases"), "The worklist", "Review cases as they come"));
}

const firstSteps = ({ mode }, isAdmin) =>
  notice("note", h("p", {}, h("strong", {}, "Nothing has been taken in yet. "),
    isAdmin ? link("admin", {}, "Load a file") : ["Load a file on the admin’s page, to which ", h("code", {}, "credence token link"), " gives a link for the role admin"],
    ", or send events to ", h("code", {}, "POST /v1/events"), mode === "kafka" && [" or with ", h("code", {}, "credence publish")], "."));

const tile = (title, value, note, chart) =>
  h("div", { class: "card tile" }, h("dt", {}, title), h("dd", { class: "figure" }, value, chart), h("dd", { class: "muted" }, note));

// A total falls when a store is rebuilt.
const rate = (from, to) => Math.max(0, (1000 * (to.taken - from.taken)) / (to.time - from.time));

function tiles({ totals, lag, mode }, samples) {
  const rates = samples.slice(1).map((sample, i) => rate(samples[i], sample));
  return h("dl", { class: "tiles" },
    tile("Events a second", rates.length ? number(rates.at(-1)) : "…", `${number(samples.at(-1).taken)} in all`, rates.length > 1 && sparkline(rates)),
    tile("Waiting", number(lag), mode === "kafka" ? "messages waiting in Kafka" : "embedded, so nothing queues"),
    tile("Accesses to records", number(totals.accesses), `across ${count(totals.patients, "patient")}`),
    tile("Refused", number(totals.refused), totals.refused ? "see the causes below" : "all input was taken"));
}

/** Points out input that was taken but has no effect, which is how a mismatch between two systems shows. */
function gaps({ coverage, totals }) {
  const notes = Object.entries(coverage)
    .filter(([, { named, with_evidence }]) => with_evidence < named / 2)
    .map(([kind, { named, with_evidence }]) =>
      `Records name ${count(named, kind)}, and there is evidence on ${number(with_evidence)}. Check that records and evidence use the same ids.`);
  for (const [n, noun, consequence] of [
    [totals.reads_without_patient, "read", "had no known patient, and will be in no audit until the patient is found."],
    [totals.records_without_patient, "record", "had no known patient, and will get no verdict until the patient is found."],
    [totals.superseded, "event", "arrived superseded by another version, and changed nothing. To make such a version count, send it with a later “recorded”."],
    [totals.unmatched_withdrawals, "withdrawal", "matched no evidence."],
  ]) {
    if (n > 0) notes.push(`${count(n, noun)} ${consequence}`);
  }
  return notes.length > 0 && notice("note", h("div", {}, notes.map((note) => h("p", {}, note))));
}

const verdictCards = ({ totals }) =>
  h("div", { class: "columns" },
    card("Records", { aside: h("span", { class: "muted" }, number(totals.records)) }, shares(totals.record_verdicts)),
    card("Practitioners and providers", { aside: h("span", { class: "muted" }, number(totals.agents)) },
      shares(totals.agent_verdicts, (verdict) => address("agents", { verdict }))));

const agentList = (agents) =>
  agents.length === 0
    ? empty("Nobody is unreliable", "Providers and practitioners appear here when the evidence turns against them.")
    : h("ul", { class: "rows" }, agents.map(({ kind, id, name: display, score: value, reasons }) =>
      h("li", { key: `${kind}/${id}` },
        h("div", { class: "spread" }, h("span", {}, icon("unreliable"), " ", agentLink(kind, id, display)), h("span", { class: "muted" }, `Score ${score(value)}`)),
        h("p", { class: "muted" }, reasons[0].text))));

function deadLetters({ refusals }) {
  if (refusals.length === 0) return h("p", { class: "muted" }, "Nothing has been refused.");
  const list = (some) => table(["When", "Cause", "Detail", "From"], some.map(({ time, cause, detail, origin }) =>
    ({ cells: [moment(time), h("span", { class: "chip" }, label(cause)), name(detail), name(origin)] })));
  const earlier = refusals.slice(shownRefusals);
  return [
    list(refusals.slice(0, shownRefusals)),
    earlier.length > 0 && h("details", {}, h("summary", {}, `${earlier.length} earlier`), list(earlier)),
  ];
}
