// What the charts share. Most have no viewBox and place things by percentages,
// so that they fill any width while their text keeps its size.

import { h, s } from "../dom.js";
import { shapes, table } from "../parts.js";

/** Writes a share from 0 to 1 as a coordinate. */
export const at = (share) => `${(100 * share).toFixed(2)}%`;

/** An SVG that a screen reader hears as its description. */
export const canvas = (description, attributes, ...content) =>
  s("svg", { class: "chart", role: "img", "aria-label": description, ...attributes }, content);

/** A layer that stretches the square from 0 to 1 over its box, for paths, which take no percentages. */
export const stretched = (box, ...content) => s("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", ...box }, content);

/** A verdict's shape, centred on a point. */
export const marker = (verdict, x, y, size) =>
  s("svg", { x, y, class: `marker ${verdict}` },
    s("path", { d: shapes[verdict], transform: `scale(${size / 16}) translate(-8 -8)` }));

/** Each entry is [a mark drawn around 0,0, its meaning]. */
export const legend = (entries) =>
  h("ul", { class: "legend" }, entries.map(([mark, text]) =>
    h("li", {}, s("svg", { class: "chart", viewBox: "-8 -8 16 16", "aria-hidden": "true" }, mark), text)));

/** The chart's numbers, for whoever prefers them or cannot see it. */
export const asTable = (columns, rows) =>
  h("details", { class: "numbers" }, h("summary", {}, "As a table"), table(columns, rows.map((cells) => ({ cells }))));
