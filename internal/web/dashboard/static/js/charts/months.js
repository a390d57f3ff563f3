// An agent's score at the end of each month.

import { h, s } from "../dom.js";
import { standingLabel, standingOf, standings } from "../fields.js";
import { month, number, score } from "../words.js";
import { asTable, at, canvas, legend, marker, stretched } from "./canvas.js";

const height = 230;

/** Draws one or more months, oldest first. */
export function months(history) {
  const [first, last] = [history[0], history.at(-1)];
  const x = (i) => (history.length > 1 ? i / (history.length - 1) : 1);
  const y = (value) => height * (1 - value);
  const points = history.map((m, i) => `${x(i)},${1 - m.score}`).join(" ");
  const tick = (i, anchor) => s("text", { x: at(x(i)), y: height + 22, "text-anchor": anchor }, month(history[i].month));
  const middle = Math.floor(history.length / 2);
  return [
    h("div", { class: "plot" },
      canvas(`From ${score(first.score)} in ${month(first.month)} to ${score(last.score)} in ${month(last.month)}`, { height: height + 28 },
        [0, 0.25, 0.5, 0.75, 1].map((value) => [
          s("line", { class: "rule", x2: "100%", y1: y(value), y2: y(value) }),
          Number.isInteger(2 * value) && s("text", { x: -10, y: y(value) + 4, "text-anchor": "end" }, number(value)),
        ]),
        stretched({ height }, s("polyline", { class: "line", points })),
        history.map((m, i) => s("g", {},
          s("title", {}, `${month(m.month)}: ${score(m.score)}, ${standingLabel(standingOf(m))}`),
          marker(standingOf(m), at(x(i)), y(m.score), m === last ? 14 : 9))),
        history.length > 1 && tick(0, "start"),
        history.length > 4 && tick(middle, "middle"),
        tick(history.length - 1, "end"))),
    legend(standings.map((standing) => [marker(standing, 0, 0, 11), standingLabel(standing)])),
    asTable(["Month", "Score", "Verdict"], history.toReversed().map((m) => [month(m.month), score(m.score), standingLabel(standingOf(m))])),
  ];
}
