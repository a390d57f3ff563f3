// The latest revisions of records, as they are made.

import { h, patch } from "../dom.js";
import { name, patientLink } from "../links.js";
import { follow, poll } from "../live.js";
import { badge, card, empty } from "../parts.js";
import { clock } from "../words.js";

const shown = 7;
const drawPause = 500;

/** Returns the feed's card, and the status of its connection. */
export function feed(signal) {
  const latest = { all: [], changes: [] };
  let filter = "all";
  let paused = false;
  const controls = h("div", { class: "aside" });
  const list = h("div", {});

  function onResult(record) {
    const entry = { ...record, fields: null, seen: Date.now() };
    for (const kept of changed(record) ? ["all", "changes"] : ["all"]) {
      latest[kept] = [entry, ...latest[kept].filter((other) => keyOf(other) !== keyOf(entry))].slice(0, shown);
    }
  }

  function drawControls() {
    const toggle = (text, pressed, flip) => h("button", { "aria-pressed": String(pressed), onclick: () => { flip(); drawControls(); } }, text);
    patch(controls,
      toggle("Changes only", filter === "changes", () => { filter = filter === "all" ? "changes" : "all"; drawList(); }),
      toggle("Pause", paused, () => (paused = !paused)));
  }

  function drawList() {
    patch(list, latest[filter].length > 0
      ? h("ul", { class: "rows feed" }, latest[filter].map(row))
      : empty(filter === "all" ? "Waiting for results" : "No verdict has changed yet", "A record appears here when it arrives, and when its verdict changes."));
  }

  drawControls();
  drawList();
  // The rows hold still for someone who is about to choose one.
  poll(() => paused || list.matches(":has(li:hover), :focus-within") || drawList(), drawPause, signal);
  return {
    element: card("Latest revisions", { aside: controls }, list),
    status: follow({ query: { type: "reliability" }, signal, catchUp() {}, onResult }),
  };
}

const changed = (record) => Boolean(record.previous_verdict) && record.previous_verdict !== record.verdict;

const keyOf = ({ patient, id }) => JSON.stringify([patient, id]);

const row = (record) =>
  h("li", { key: keyOf(record) },
    h("span", {}, record.withdrawn ? h("span", { class: "chip" }, "Withdrawn") : badge(record.verdict)),
    h("span", {}, patientLink("record", record.patient), " ",
      changed(record) ? h("strong", {}, `was ${record.previous_verdict}`) : h("span", { class: "muted" }, name(record.id))),
    h("span", { class: "muted" }, clock(record.seen)));
