// The path from three sources to the verdict. Ribbons as wide as what each
// source counts for flow into one bar: for on the left, against on the right.

import { h, s } from "../dom.js";
import { standingOf } from "../fields.js";
import { badge } from "../parts.js";
import { count, label, number, percent, score, sum } from "../words.js";
import { asTable, at, canvas, stretched } from "./canvas.js";
import { counted } from "./evidence.js";

const names = ["experiences", "ratings", "reports"];
const height = 150;
const widestSource = 0.3; // of the chart; each has a third

export function path(agent) {
  const { good, bad } = counted(agent);
  const sources = names.map((name) => agent.sources[name]);
  return [
    h("ol", { class: "origins" }, names.map((name, i) =>
      h("li", {},
        h("strong", {}, count(sum(agent.evidence[name]), name.slice(0, -1))),
        h("span", {}, `${number(sources[i].counted_good)} for`),
        h("span", {}, `${number(sources[i].counted_bad)} against`)))),
    canvas(`Together ${number(good)} for and ${number(bad)} against`, { height: height + 34 }, ribbons(sources, good, bad, agent.prior.weight)),
    h("p", { class: "outcome" },
      h("span", { class: "muted" }, `From a start of ${score(agent.prior.score)}, the score is`), " ",
      h("strong", {}, score(agent.score)), " ", badge(standingOf(agent))),
    asTable(["Source", "Aged: for / against", "Trust", "Counted"], sources.map((source, i) => [
      label(names[i]),
      `${number(source.good)} / ${number(source.bad)}`,
      percent(source.trust),
      `${number(source.counted_good)} / ${number(source.counted_bad)}`,
    ])),
  ];
}

function ribbons(sources, good, bad, priorWeight) {
  // Scant evidence is drawn thin, and not stretched to look like plenty.
  const scale = widestSource / Math.max(priorWeight, ...sources.map((source) => source.counted_good + source.counted_bad));
  const start = 0.5 - (scale * (good + bad)) / 2;
  const divide = start + scale * good;
  const ends = { reliable: start, unreliable: divide };
  const ribbon = (tone, from, width) => {
    const to = ends[tone];
    ends[tone] += width;
    return s("path", { class: `ribbon ${tone}`, d: `M${from} 0C${from} .5 ${to} .5 ${to} 1h${width}C${to + width} .5 ${from + width} .5 ${from + width} 0Z` });
  };
  return [
    stretched({ height }, sources.map((source, i) => {
      const [inFavour, against] = [scale * source.counted_good, scale * source.counted_bad];
      const from = (i + 0.5) / sources.length - (inFavour + against) / 2;
      return [ribbon("reliable", from, inFavour), ribbon("unreliable", from + inFavour, against)];
    })),
    s("rect", { class: "pool reliable", x: at(start), y: height, width: at(scale * good), height: 10 }),
    s("rect", { class: "pool unreliable", x: at(divide), y: height, width: at(scale * bad), height: 10 }),
    s("line", { class: "pin", x1: at(divide), x2: at(divide), y1: height, y2: height + 32 }),
    s("text", { class: "strong", x: at(divide), dx: -8, y: height + 28, "text-anchor": "end" }, `${number(good)} for`),
    s("text", { class: "strong", x: at(divide), dx: 8, y: height + 28 }, `${number(bad)} against`),
  ];
}
