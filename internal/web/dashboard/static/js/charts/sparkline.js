// The recent throughput.

import { s } from "../dom.js";
import { number } from "../words.js";
import { canvas, stretched } from "./canvas.js";

/** Draws two or more rates, oldest first. */
export function sparkline(rates) {
  const peak = Math.max(...rates);
  const points = rates.map((rate, i) => `${i / (rates.length - 1)},${1 - (0.8 * rate) / (peak || 1)}`).join(" ");
  return canvas(`Lately from ${number(Math.min(...rates))} to ${number(peak)} a second`, { class: "chart sparkline" },
    stretched({}, s("polygon", { class: "area", points: `0,1 ${points} 1,1` }), s("polyline", { class: "line", points })));
}
