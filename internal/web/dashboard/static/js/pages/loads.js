// The list of loads, and undoing one.

import { call, request } from "../api.js";
import { h } from "../dom.js";
import { name } from "../links.js";
import { Panel } from "../panel.js";
import { card, confirmation, empty, notice, pager, table } from "../parts.js";
import { Task } from "../task.js";
import { moment, number, tally } from "../words.js";

export function loadList({ params, signal }) {
  const task = new Task();
  const title = (load) => name(load.name ?? load.id);

  function ask(load) {
    task.show(confirmation(
      ["Undo ", h("strong", {}, title(load)), ` of ${moment(load.time)}, with ${tally(load.taken)}? `,
        "What another load also gave stays, and verdicts are revised."],
      "Undo the load", () => undo(load), () => task.show()));
    task.element.querySelector("button").focus();
  }

  const undo = (load) =>
    task.run("Undoing…", async () => {
      await request("loads/-", { method: "DELETE", query: { id: load.id } });
      await panel.refresh();
      return notice("note", h("p", {}, "Undid ", title(load), ". The same file can be loaded again."));
    });

  const row = (load) => ({
    key: load.id,
    cells: [
      moment(load.time),
      [title(load), load.sender && h("small", {}, name(load.sender))],
      [tally(load.taken), load.refused > 0 && h("small", {}, `${number(load.refused)} refused`)],
      load.undone
        ? ["Undone by ", name(load.undone.by), h("small", {}, moment(load.undone.time))]
        : h("button", { onclick: () => ask(load) }, "Undo", h("span", { class: "unseen" }, " ", title(load))),
    ],
  });

  const panel = new Panel({
    signal,
    load: () => call("loads", { query: { after: params.after, limit: 20 }, signal }),
    draw: ({ loads, next }) => [
      loads.length > 0 ? table(["When", "Load", "Events", "Undo"], loads.map(row)) : empty("No loads here", "Each file, request or publish of the last 90 days is listed."),
      pager("admin", params, next),
    ],
  });
  panel.refresh();
  return { element: card("Loads", { hint: "Newest first. Each can be undone for 90 days." }, task.element, panel.element), refresh: panel.refresh };
}
