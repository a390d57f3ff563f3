// Legal holds: the list, placing one and releasing one.

import { callAll, request } from "../api.js";
import { h } from "../dom.js";
import { name } from "../links.js";
import { Panel } from "../panel.js";
import { card, confirmation, field, submit, table } from "../parts.js";
import { Task } from "../task.js";
import { moment } from "../words.js";

export function holdList({ signal }) {
  const task = new Task();

  const order = (method, hold) =>
    task.run("Working…", async () => {
      await request("patients/-/holds", { method, query: { id: hold.patient, name: hold.name } });
      form.reset();
      await panel.refresh();
    });

  function ask(hold) {
    task.show(confirmation(
      ["Release the hold on ", h("strong", {}, name(hold.patient)), "? Unless they have another, what is past its retention then goes for good."],
      "Release the hold", () => order("DELETE", hold), () => task.show()));
    task.element.querySelector("button").focus();
  }

  const form = h("form", { class: "columns three hold", onsubmit: submit((hold) => order("PUT", hold)) },
    field("Patient id", { name: "patient", required: true, autocomplete: "off", spellcheck: "false" }),
    field("Name, such as a case number", { name: "name", autocomplete: "off" }),
    h("div", {}, h("button", {}, "Place a hold")));

  const row = (hold) => ({
    key: JSON.stringify([hold.patient, hold.name]),
    cells: [
      moment(hold.time), name(hold.patient), [name(hold.name ?? ""), h("small", {}, name(hold.by))],
      h("button", { onclick: () => ask(hold) }, "Release", h("span", { class: "unseen" }, " ", name(hold.patient))),
    ],
  });

  const panel = new Panel({
    signal,
    load: () => callAll("holds", ["holds"], { signal }),
    draw: ({ holds }) => (holds.length > 0 ? table(["When", "Patient", "Hold", "Release"], holds.map(row)) : h("p", { class: "muted" }, "No patient is under a hold.")),
  });
  panel.refresh();
  return card("Legal holds", { hint: "A hold keeps erasure and retention off a patient" }, form, task.element, panel.element);
}
