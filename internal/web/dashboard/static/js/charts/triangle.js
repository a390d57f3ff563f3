// An opinion on Jøsang's triangle. Its bottom edge is the scale of scores, and a
// point falls onto it parallel to the line from the top to the starting score.

import { s } from "../dom.js";
import { standingOf } from "../fields.js";
import { label, score } from "../words.js";
import { asTable, canvas, legend, marker } from "./canvas.js";
import { opinion } from "./evidence.js";

const [left, right, top, bottom] = [45, 255, 22, 186];
const masses = ["belief", "disbelief", "uncertainty"];

const place = ({ belief, uncertainty }) => [left + (right - left) * (belief + uncertainty / 2), bottom - (bottom - top) * uncertainty];
const line = (kind, [x1, y1], [x2, y2]) => s("line", { class: kind, x1, y1, x2, y2 });
const ring = ([cx, cy]) => s("circle", { class: "ring", cx, cy, r: 7.5 });

export function triangle(agent) {
  const [ours, papers] = [opinion(agent), agent.opinions.overall];
  const point = place(ours);
  const corner = (x, y, mass) => s("text", { x, y, "text-anchor": "middle" }, `${label(mass)} `, s("tspan", { class: "strong" }, score(ours[mass])));
  return [
    canvas(masses.map((mass) => `${label(mass)} ${score(ours[mass])}`).join(", "), { class: "chart triangle", viewBox: "0 0 300 210" },
      s("polygon", { class: "track", points: `${left},${bottom} ${right},${bottom} ${(left + right) / 2},${top}` }),
      [0.25, 0.5, 0.75].map((u) => line("rule", place({ belief: 0, uncertainty: u }), place({ belief: 1 - u, uncertainty: u }))),
      line("guide", place({ belief: 0, uncertainty: 1 }), place({ belief: agent.prior.score, uncertainty: 0 })),
      line("line", point, place({ belief: ours.belief + agent.prior.score * ours.uncertainty, uncertainty: 0 })),
      marker(standingOf(agent), ...point, 11),
      ring(place(papers)),
      corner((left + right) / 2, top - 9, "uncertainty"),
      corner(left, bottom + 22, "disbelief"),
      corner(right, bottom + 22, "belief")),
    legend([[marker(standingOf(agent), 0, 0, 12), "This score"], [ring([0, 0]), "The published model’s"], [line("guide", [-8, 0], [8, 0]), "Starting score"]]),
    asTable(["Mass", "This score", "The published model’s"], masses.map((mass) => [label(mass), score(ours[mass]), score(papers[mass])])),
  ];
}
