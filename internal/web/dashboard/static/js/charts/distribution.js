// An agent's ratings or reports by level, beside what the model expects of the next one.

import { s } from "../dom.js";
import { number, percent, sum } from "../words.js";
import { asTable, at, canvas, legend } from "./canvas.js";

const row = 42;

/** The counts are not all zero, and expected is Eq. 4: the same shares, drawn toward the prior. */
export function distribution(title, levels, counts, expected) {
  const total = sum(counts);
  return [
    canvas(`${title}: ${levels.map((level, i) => `${level} ${number(counts[i])}`).join(", ")}`, { height: row * levels.length },
      levels.map((level, i) => s("g", { transform: `translate(0 ${row * i})` },
        s("text", { y: 13 }, level),
        s("text", { class: "strong", x: "100%", y: 13, "text-anchor": "end" }, number(counts[i])),
        s("rect", { class: "track", y: 20, width: "100%", height: 10, rx: 3 }),
        s("rect", { class: "bar", y: 20, width: at(counts[i] / total), height: 10, rx: 3 }),
        s("line", { class: "pin", x1: at(expected[i]), x2: at(expected[i]), y1: 17, y2: 33 })))),
    legend([
      [s("rect", { class: "bar", x: -7, y: -4, width: 14, height: 8, rx: 2 }), "Share received"],
      [s("line", { class: "pin", y1: -7, y2: 7 }), "Expected next"],
    ]),
    asTable(["Level", "Received", "Expected"], levels.map((level, i) => [level, number(counts[i]), percent(expected[i])])),
  ];
}
