// Each piece of evidence on an agent, with what is needed to contest it.

import { call } from "../api.js";
import { h } from "../dom.js";
import { name } from "../links.js";
import { Panel } from "../panel.js";
import { card, empty, pager, table, tabs } from "../parts.js";
import { saveButton } from "../save.js";
import { entryDay, label, moment, score } from "../words.js";

const types = ["experience", "rating", "report", "sanction"];

export function evidenceList(kind, { params, signal }) {
  const [path, query] = [`agents/${kind}/-/evidence`, { id: params.id, type: params.type }];
  const panel = new Panel({
    signal,
    load: () => call(path, { query: { ...query, after: params.after, limit: 50 }, signal }),
    draw: ({ evidence, next }) => [
      evidence.length > 0 ? pieces(evidence) : empty("No evidence here", "Nothing of this type names them, under any of their ids."),
      pager("agent", params, next),
    ],
  });
  panel.refresh();
  return card("Evidence, newest first", {
    hint: "A weight is what a piece adds to the score after age and trust, in experiences. To take a piece back, its sender withdraws it by its id.",
    aside: saveButton(path, () => ({ query, signal }), "evidence.csv"),
  }, tabs("agent", params, "type", [["", "All"], ...types.map((type) => [type, `${label(type)}s`])]), panel.element);
}

const pieces = (evidence) =>
  table(["When", "What", "Weight", "Id", "Load"], evidence.map((piece) => ({
    cells: [
      entryDay(piece.time),
      [what(piece), piece.in_run && h("small", {}, "Part of the run that decides the verdict")],
      weight(piece),
      [name(piece.id), h("small", {}, piece.by_rater ? "The rater, on " : "On ", name(piece.subject))],
      [piece.load && [name(piece.load_name || piece.load), piece.load_name && h("small", {}, name(piece.load))],
        piece.received && h("small", {}, `Received ${moment(piece.received)}`)],
    ],
  })));

function what({ type, withdrawn, outcome, level, severity, status, until }) {
  if (withdrawn) return `Withdrawn ${type}`;
  if (type === "experience") return `${label(outcome)} experience`;
  if (type === "rating") return `Rating of ${level}`;
  if (type === "report") return severity === "none" ? "Review that found nothing" : `Report of ${severity} severity`;
  return `Sanction: ${status}${until ? ` until ${entryDay(until)}` : ""}`;
}

function weight(piece) {
  if (piece.type === "sanction" && !piece.withdrawn) return "Not weighed: it holds by its dates";
  return ["for", "against"].filter((side) => piece[side] > 0).map((side) => `${score(piece[side])} ${side}`).join(", ") || "None";
}
