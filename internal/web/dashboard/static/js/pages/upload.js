// Loading a file: first a dry run, and then the same call in earnest.

import { call } from "../api.js";
import { h } from "../dom.js";
import { name } from "../links.js";
import { card, field, notice } from "../parts.js";
import { Task } from "../task.js";
import { count, number } from "../words.js";
import { report } from "./report.js";

const asSet = "As the server is set";

const select = (text, key, choices) =>
  h("label", {}, h("span", {}, text), h("select", { name: key }, [["", asSet], ...choices].map(([value, words = value]) => h("option", { value }, words))));

const lines = (text, key, placeholder) => h("label", {}, h("span", {}, text), h("textarea", { name: key, rows: 2, placeholder, spellcheck: "false" }));

const zones = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])].map((zone) => [zone]);

/** The form's names are the parameters of the API. */
const options = () => [
  h("div", { class: "columns" },
    field("File", { name: "file", type: "file" }),
    select("Time zone, for times that name none", "timezone", zones)),
  h("details", {}, h("summary", {}, "More ways to read it"),
    h("div", { class: "columns" },
      select("Order of a date such as 03/04/2026", "date-order", [["dmy", "Day, month, year"], ["mdy", "Month, day, year"], ["ymd", "Year, month, day"]]),
      field("Encoding", { name: "encoding", placeholder: "windows-1252" }),
      field("Type of a spreadsheet’s rows", { name: "type", placeholder: "access" }),
      field("Date of evidence that has none", { name: "dated", type: "date" }),
      lines("Columns (map), one on each line", "map", "doctor=USER_ID"),
      lines("Meanings (words), one on each line", "words", "Revoked=extreme"))),
];

export function uploader({ signal }, onLoaded) {
  const task = new Task();
  const form = h("form", { class: "stack upload", onsubmit: (event) => event.preventDefault() }, options());

  // Any change asks for a new report, so the button beside a report loads just what that describes.
  form.addEventListener("change", () => {
    const { file, map, words, ...rest } = Object.fromEntries(new FormData(form));
    if (!file.name) return task.show();
    const query = { ...rest, name: file.name, map: map.split("\n").map(trim), words: words.split("\n").map(trim) };
    task.run("Checking…", async () => {
      const body = new Blob([await file.arrayBuffer()]); // as it is now, whatever is saved over it later
      const found = await call("checks", { method: "POST", query, body, signal });
      const { taken, refused } = found.receipt;
      return [
        report(found, query.timezone),
        taken > 0 && h("div", { class: "spread" },
          h("p", { class: "muted" }, "Nothing counts until you load it."),
          h("button", { class: "primary", onclick: () => load(query, body) },
            `Load ${count(taken, "event")}`, refused > 0 && `, without ${number(refused)} refused`)),
      ];
    });
  });

  // Leaving the page does not stop this call, which would leave a part of the file loaded.
  const load = (query, body) =>
    task.run("Loading…", async () => {
      const { taken, refused, superseded } = await call("events", { method: "POST", query, body }).finally(onLoaded);
      form.elements.file.value = "";
      return notice("note", h("p", {}, h("strong", {}, `Loaded ${count(taken, "event")} from `, name(query.name), ". "),
        refused > 0 && `${number(refused)} refused. `,
        superseded > 0 && `${number(superseded)} lost to a version that Credence already had. `,
        "You can undo it below."));
    });

  return card("Load a file", { hint: "A spreadsheet, a log export, FHIR, HL7 v2, ATNA or events in JSON" }, form, task.element);
}

const trim = (text) => text.trim();
