// All that one employee opened, newest first.

import { deed, position, purpose, readerName } from "../accesses.js";
import { call } from "../api.js";
import { h, patch } from "../dom.js";
import { filters, periodFields, periodOf } from "../filters.js";
import { link, name, patientLink } from "../links.js";
import { Panel } from "../panel.js";
import { badge, card, empty, finder, heading, notice, pager, reasons, table } from "../parts.js";
import { saveButton } from "../save.js";
import { day, moment } from "../words.js";

export function readerPage({ params, signal }) {
  const { id, after } = params;
  const find = finder("reader", "id", "An employee’s id");
  if (!id) return heading("Enter the id by which the access log knows them", "What an employee opened", find);

  const [title, kicker] = [h("span", {}, name(id)), h("span", {}, "Employee")];
  const query = () => ({ id, ...periodOf(params) });
  const panel = new Panel({
    signal,
    async load() {
      const page = await call("readers/-/accesses", { query: { ...query(), after, limit: 50 }, signal });
      patch(title, readerName(page));
      patch(kicker, position(page) || "Employee", page.doctor_name && [" · ", name(id)]);
      return page;
    },
    draw: ({ accesses, service, ended, next }) => [
      (service || ended) && notice("note", service && "This account is a program’s, not a person’s. ", ended && `The staff feed ends their employment on ${day(ended)}.`),
      card("What they opened", { hint: "Newest first", aside: link("cases", { doctor: id, state: "all" }, "Their cases") },
        accesses.length > 0 ? openedTable(accesses) : empty("No reads found", "The log has none under this id in this period. Ids are case-sensitive."),
        pager("reader", params, next)),
    ],
  });
  panel.refresh();
  const save = saveButton("readers/-/accesses", () => ({ query: query(), signal }), "accesses.csv");
  return [heading(kicker, title, save, find), filters("reader", params, periodFields(params)), panel.element];
}

/** Lists one reader's reads, each with its judgement. */
export const openedTable = (accesses) =>
  table(["When", "Patient", "What", "Finding"], accesses.map((access) => ({
    tone: access.unusual && "unreliable",
    cells: [
      moment(access.time),
      patientLink("privacy", access.patient),
      [deed(access), access.withdrawn && [" ", h("span", { class: "chip" }, "Withdrawn")], purpose(access)],
      finding(access),
    ],
  })));

function finding({ unusual, judged, reasons: list = [] }) {
  if (unusual) return [badge("unreliable", "Unusual"), reasons(list)];
  return [judged === false && h("span", { class: "chip" }, "Not judged"), list.length > 0 && h("small", {}, list[0].text)];
}
