// Who read when: a lane for each reader. The page lists the same reads as a table.

import { isNobody, position, readerName } from "../accesses.js";
import { h, s } from "../dom.js";
import { count, day, moment } from "../words.js";
import { at, canvas, legend, marker } from "./canvas.js";

const maxLanes = 12;
const slots = 200; // reads closer than this share of the width are one mark

export const laneHeight = 26;

export const dot = (cx, cy) => s("circle", { class: "dot", cx, cy, r: 4.5 });

export const ring = (cx, cy) => s("circle", { class: "ring", cx, cy, r: 6 });

/** Returns a function that places a read between two times, as a share from 0 to 1. */
export const scale = (from, to) => ({ time }) =>
  to > from ? Math.round(slots * Math.min(1, Math.max(0, (Date.parse(time) - from) / (to - from)))) / slots : 0.5;

/** The last row of a timeline, whose ends when puts into words. */
export const axis = (from, to, when) =>
  [h("span", {}), h("div", { class: "spread muted" }, h("span", {}, when(from)), to > from && h("span", {}, when(to)))];

/** Draws one or more reads, oldest first. With toPatient, the patient is the one who reads the page. */
export function timeline(reads, toPatient) {
  const [from, to] = [reads[0], reads.at(-1)].map(({ time }) => Date.parse(time));
  return [
    h("div", { class: "timeline" },
      lanes(reads, toPatient).map(([title, own]) => [h("span", { class: flagged(own) && "flagged" }, title), lane(own, scale(from, to))]),
      axis(from, to, day(from) === day(to) ? moment : day)),
    flagged(reads) && legend([[dot(0, 0), "Read"], [marker("unreliable", 0, 0, 14), "Unusual read"]]),
  ];
}

const flagged = (reads) => reads.some(({ unusual }) => unusual);

/** Readers with an unusual read come first, then the busiest. The last lane takes all that do not fit. */
export function lanes(reads, toPatient) {
  const readers = [...Map.groupBy(reads, ({ doctor }) => doctor).values()].sort((a, b) => flagged(b) - flagged(a) || b.length - a.length);
  const rest = readers.length > maxLanes ? readers.splice(maxLanes - 1) : [];
  // A name on one read by self or unknown is not that of the others.
  const title = ({ doctor, ...read }) => (isNobody(doctor) ? readerName({ doctor }, toPatient) : [readerName({ doctor, ...read }), h("small", {}, position(read))]);
  const named = readers.map((own) => [title(own[0]), own]);
  return rest.length > 0 ? [...named, [count(rest.length, "other"), rest.flat()]] : named;
}

/** Draws some uses of charts, which are reads or, with wrote, notes. */
export function lane(uses, x) {
  const [notes, reads] = [true, false].map((wrote) => uses.filter((use) => Boolean(use.wrote) === wrote));
  const marks = [...Map.groupBy(reads, x)].sort(([, a], [, b]) => flagged(a) - flagged(b));
  const unusual = reads.filter((read) => read.unusual).length;
  const description = [count(reads.length, "read"), unusual > 0 && `${unusual} unusual`, notes.length > 0 && count(notes.length, "note")];
  const y = laneHeight / 2;
  return canvas(description.filter(Boolean).join(", "), { height: laneHeight },
    s("line", { class: "rule", x2: "100%", y1: y, y2: y }),
    notes.map((note) => s("g", {}, s("title", {}, `Wrote, ${moment(note.time)}`), ring(at(x(note)), y))),
    marks.map(([share, close]) => s("g", {},
      s("title", {}, `${count(close.length, "read")}, ${moment(close[0].time)}`),
      flagged(close) ? marker("unreliable", at(share), y, 16) : dot(at(share), y))));
}
