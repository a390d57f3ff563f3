// Erasing a patient: first what would go, then the order, then its receipt.

import { call } from "../api.js";
import { h } from "../dom.js";
import { name } from "../links.js";
import { card, confirmation, field, notice, submit, table } from "../parts.js";
import { Task } from "../task.js";
import { count, moment, number } from "../words.js";

const choice = (value, text) => h("label", { class: "choice" }, h("input", { type: "radio", name: "logs", value, required: true }), text);

export function eraser({ signal }) {
  const task = new Task();

  const preview = ({ patient, logs }) =>
    task.run("Counting…", async () => {
      const query = { id: patient, logs };
      const forecast = await call("patients/-/erasure", { query, signal });
      return [
        summary(forecast),
        forecast.holds
          ? notice("problem", "This patient is under a legal hold, and cannot be erased until it is released.")
          : confirmation(["Erase ", h("strong", {}, name(forecast.ids[0])), "? This cannot be undone."], "Erase for good", () => erase(query), () => task.show()),
      ];
    });

  const erase = (query) =>
    task.run("Erasing…", async () => {
      const receipt = await call("patients/-", { method: "DELETE", query });
      form.reset();
      return [notice("note", h("p", {}, outcomes[receipt.state], " Credence keeps no copy of this receipt.")), summary(receipt), remainders(receipt)];
    });

  const form = h("form", { class: "stack erase", onsubmit: submit(preview) },
    h("div", { class: "columns" },
      field("Patient id", { name: "patient", required: true, autocomplete: "off", spellcheck: "false" }),
      h("fieldset", {}, h("legend", {}, "The log of who read their data"), choice("keep", "Keep it"), choice("erase", "Erase it too"))),
    h("div", {}, h("button", {}, "Show what would go")));
  form.addEventListener("input", () => task.show()); // the button must not erase someone other than the form names

  return card("Erase a patient", { hint: "Under all their ids. The look-up and the order are logged in your name." }, form, task.element);
}

const outcomes = {
  ordered: "The erasure is ordered. The workers have not carried it out yet, and are bound to.",
  erased: "The patient is erased. No answer shows their data, and the store is being swept.",
  swept: "The patient is erased, and the store is swept.",
};

const tenses = { preview: ["Would erase", "Would keep"], ordered: ["Will erase", "Will keep"] };

const some = (counts) => Object.values(counts).some(Boolean);

const data = ({ records, accesses, questions }) =>
  `${count(records, "record")}, ${number(accesses)} ${accesses === 1 ? "access" : "accesses"} and ${count(questions, "audit request")}`;

function summary({ state, ids, erased, kept }) {
  const [goes, stays] = tenses[state] ?? ["Erased", "Kept"];
  const fact = (term, ...text) => [h("dt", {}, term), h("dd", {}, text)];
  return h("dl", { class: "steps report", key: "summary" },
    fact(ids.length > 1 ? "Ids" : "Id", ids.map((id, i) => [i > 0 && ", ", name(id)])),
    fact(goes, some(erased) || some(kept) ? data(erased) : "Nothing: Credence has no record, access or audit request under this id. Ids are case-sensitive."),
    some(kept) && fact(stays, data(kept)));
}

const remainders = ({ remains }) =>
  table(["Place", "May hold", "Until"], remains.map(({ where, what, until, by }) =>
    ({ cells: [name(where), what, [until, by && `, by ${moment(by)}`]] })));
