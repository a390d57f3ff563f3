// Who read when: a lane for each reader. The page lists the same reads as a table.

import { h, s } from "../dom.js";
import { name } from "../links.js";
import { count, day, moment } from "../words.js";
import { at, canvas, legend, marker } from "./canvas.js";

const maxLanes = 12;
const slots = 200; // reads closer than this share of the width are one mark

const dot = (cx, cy) => s("circle", { class: "dot", cx, cy, r: 4.5 });

/** Draws one or more reads, oldest first. */
export function timeline(reads) {
  const [from, to] = [reads[0], reads.at(-1)].map(({ time }) => Date.parse(time));
  const x = ({ time }) => (to > from ? Math.round((slots * (Date.parse(time) - from)) / (to - from)) / slots : 0.5);
  const when = day(from) === day(to) ? moment : day;
  return [
    h("div", { class: "timeline" },
      lanes(reads).map(([title, own]) => [h("span", { class: flagged(own) && "flagged" }, title), lane(own, x)]),
      h("span", {}),
      h("div", { class: "spread muted" }, h("span", {}, when(from)), to > from && h("span", {}, when(to)))),
    flagged(reads) && legend([[dot(0, 0), "Read"], [marker("unreliable", 0, 0, 14), "Unusual read"]]),
  ];
}

const flagged = (reads) => reads.some(({ unusual }) => unusual);

/** Readers with an unusual read come first, then the busiest. The last lane takes all that do not fit. */
function lanes(reads) {
  const readers = [...Map.groupBy(reads, ({ doctor }) => doctor).values()].sort((a, b) => flagged(b) - flagged(a) || b.length - a.length);
  const rest = readers.length > maxLanes ? readers.splice(maxLanes - 1) : [];
  const named = readers.map((own) => [name(own[0].doctor_name || own[0].doctor), own]);
  return rest.length > 0 ? [...named, [count(rest.length, "other"), rest.flat()]] : named;
}

function lane(reads, x) {
  const marks = [...Map.groupBy(reads, x)].sort(([, a], [, b]) => flagged(a) - flagged(b));
  const unusual = reads.filter((read) => read.unusual).length;
  return canvas(count(reads.length, "read") + (unusual > 0 ? `, ${unusual} unusual` : ""), { height: 26 },
    s("line", { class: "rule", x2: "100%", y1: 13, y2: 13 }),
    marks.map(([share, close]) => s("g", {},
      s("title", {}, `${count(close.length, "read")}, ${moment(close[0].time)}`),
      flagged(close) ? marker("unreliable", at(share), 13, 16) : dot(at(share), 13))));
}
