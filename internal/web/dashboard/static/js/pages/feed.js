// The latest revisions of records, as they are made.

import { h } from "../dom.js";
import { worstStanding } from "../fields.js";
import { patientLink } from "../links.js";
import { follow, poll } from "../live.js";
import { badge, card, empty } from "../parts.js";
import { clock, count } from "../words.js";

const length = 8;
const drawPause = 500;

/** Returns the status of the feed's connection, and a function that draws its card. It calls redraw when that is due. */
export function feed(signal, redraw) {
  let latest = { all: [], changes: [] };
  let shown = latest;
  const on = { changesOnly: false, paused: false };

  function onResult(record) {
    const entry = { ...record, key: JSON.stringify([record.patient, record.id]), seen: Date.now() };
    const same = ({ key }) => key === entry.key;
    if ([...latest.all, ...latest.changes].some((row) => same(row) && row.revision > entry.revision)) return; // results can overtake each other
    const add = (list) => [entry, ...list.filter((row) => !same(row))].slice(0, length);
    latest = { all: add(latest.all), changes: changed(record) ? add(latest.changes) : latest.changes.map((row) => (same(row) ? entry : row)) };
  }

  // The rows hold still for someone who is about to choose one.
  poll(() => {
    if (shown === latest || on.paused || document.querySelector(".feed:is(:hover, :focus-within)")) return;
    shown = latest;
    redraw();
  }, signal, drawPause);

  const toggle = (text, setting) =>
    h("button", { "aria-pressed": String(on[setting]), onclick() { on[setting] = !on[setting]; redraw(); } }, text);

  function draw() {
    const records = on.changesOnly ? shown.changes : shown.all;
    return card("Latest revisions", { aside: h("div", { class: "aside" }, toggle("Changes only", "changesOnly"), toggle("Pause", "paused")) },
      records.length > 0
        ? h("ul", { class: "rows feed" }, records.map(row))
        : empty(on.changesOnly ? "No verdict has changed yet" : "Waiting for results", "A record appears here when it arrives, and when its verdict changes."));
  }

  // A row from before a gap may have been revised within it.
  const catchUp = () => void (latest = { all: [], changes: [] });

  return { draw, status: follow({ query: { type: "reliability" }, signal, catchUp, on: { reliability: onResult } }) };
}

const changed = (record) => Boolean(record.previous_verdict) && record.previous_verdict !== record.verdict;

// A field's name can tell a diagnosis, so a page that is left open shows none.
const row = (record) =>
  h("li", { key: record.key },
    h("span", {}, record.withdrawn ? h("span", { class: "chip" }, "Withdrawn") : badge(worstStanding(record.fields) ?? record.verdict)),
    h("span", {}, patientLink("record", record.patient), " ",
      changed(record) ? h("strong", {}, `was ${record.previous_verdict}`) : h("span", { class: "muted" }, count(record.fields.length, "field"))),
    h("span", { class: "muted" }, clock(record.seen)));
