// A patient's care and one reader's day, on one axis of time.

import { position, readerName } from "../accesses.js";
import { h, s } from "../dom.js";
import { name } from "../links.js";
import { count, moment } from "../words.js";
import { asTable, at, canvas, legend, marker } from "./canvas.js";
import { axis, dot, lane, laneHeight, lanes, ring, scale } from "./timeline.js";

const bar = (x, width, y) => s("rect", { class: "bar", x, width, y: y - 4, height: 8, rx: 2 });

/** Draws what lies between from and to of a case, the care of one of its patients, and what its reader opened. */
export function careTimeline({ one, care, opened }, period) {
  const [from, to] = [period.from, period.to].map(Date.parse);
  const within = ({ time }) => from <= Date.parse(time) && Date.parse(time) <= to;
  const x = scale(from, to);
  const inCase = ({ doctor, wrote, time }) =>
    doctor === one.doctor && !wrote && Date.parse(one.from) <= Date.parse(time) && Date.parse(time) <= Date.parse(one.to);

  const activity = care.activity.filter(within).map((use) => ({ ...use, unusual: inCase(use) }));
  const stays = care.encounters.filter((stay) => Date.parse(stay.from) <= to && !(Date.parse(stay.to) < from));
  const others = activity.filter(({ doctor }) => doctor !== one.doctor);
  const row = (title, content, flagged) => [h("span", { class: flagged && "flagged" }, title), content];
  const none = (text) => h("span", { class: "muted" }, text);
  return [
    h("div", { class: "timeline" },
      row([readerName(one), ": this chart"], lane(activity.filter(({ doctor }) => doctor === one.doctor), x), true),
      row([readerName(one), ": other charts that day"], lane(opened.filter((read) => read.patient !== care.patient && within(read)), x)),
      row("Visits and stays", stays.length > 0 ? stayLane(stays, x, period) : none("None is on file for this time")),
      others.length > 0 ? lanes(others).map(([title, own]) => row(title, lane(own, x))) : row("Other readers", none("Nobody else used the chart in this time")),
      axis(from, to, moment)),
    legend([[marker("unreliable", 0, 0, 14), "Unusual read"], [dot(0, 0), "Read"], [ring(0, 0), "Wrote"], [bar(-7, 14, 0), "Visit or stay"]]),
    asTable(["When", "Who", "What"], [
      ...stays.map((stay) => [moment(stay.from), stay.department ? name(stay.department) : "", stay.to ? `A visit or stay until ${moment(stay.to)}` : "A visit or stay with no end on file"]),
      ...activity.map((use) => [moment(use.time), [readerName(use), h("small", {}, position(use))], use.wrote ? "Wrote" : "Read"]),
    ]),
  ];
}

const stayLane = (stays, x, period) =>
  canvas(count(stays.length, "encounter"), { height: laneHeight },
    s("line", { class: "rule", x2: "100%", y1: laneHeight / 2, y2: laneHeight / 2 }),
    stays.map(({ from, to = period.to, department }) => {
      const [start, end] = [from, to].map((time) => x({ time }));
      return s("g", {},
        s("title", {}, [department, moment(from)].filter(Boolean).join(", from ")),
        bar(at(start), at(Math.max(end - start, 0.005)), laneHeight / 2));
    }));
