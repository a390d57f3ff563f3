// The report of a dry run.

import { h } from "../dom.js";
import { name } from "../links.js";
import { notice, table } from "../parts.js";
import { count, label, number, tally } from "../words.js";

const shown = 12;

const some = (items) => [
  items.slice(0, shown).map((item, i) => [i > 0 && ", ", item]),
  items.length > shown && ` and ${number(items.length - shown)} more`,
];

const ids = (agents) => some(agents.map(({ id }) => name(id)));
const counts = (byName = {}) => some(Object.entries(byName).map(([text, n]) => [name(text), ` (${number(n)})`]));
const any = (byName = {}) => Object.keys(byName).length > 0;

/** The zone is the one that the user chose, or "". */
export function report(found, zone) {
  const { receipt } = found;
  const facts = [
    ["Would take", tally(found.read)],
    found.first_access && ["Accesses", period(found, zone)],
    any(receipt.skipped) && ["Skipped", counts(receipt.skipped)],
    any(receipt.unmapped_words) && ["Unknown words", [counts(receipt.unmapped_words), ". Give their meanings under “More ways to read it”."]],
    ...Object.entries(found.coverage).filter(([, { named }]) => named > 0).map(([kind, { named, with_evidence }]) =>
      [`${label(kind)}s`, `There would be evidence on ${number(with_evidence)} of the ${number(named)} that its records name.`]),
    found.no_evidence.length > 0 && ["No evidence on", ids(found.no_evidence)],
    found.no_records.length > 0 && ["In no record", ids(found.no_records)],
    found.similar.length > 0 && ["Similar ids", [some(found.similar.map((group) => ["(", ids(group), ")"])), ". These count as different practitioners or providers."]],
    found.conflicts.length > 0 && ["Conflicts", [ids(found.conflicts), ". Several aliases or resources claim each, so it links none."]],
    found.reads_without_patient > 0 && ["No patient", `${count(found.reads_without_patient, "read")} will be in no audit, unless another load tells whose data was read.`],
    found.records_without_patient > 0 && ["No patient", `${count(found.records_without_patient, "record")} will get no verdict, unless another load tells the patient.`],
    receipt.superseded > 0 && ["Superseded", `${count(receipt.superseded, "event")} would lose to another version in this file.`],
    ...(receipt.notices ?? []).map((text) => ["Note", name(text)]),
  ];
  return [
    h("dl", { class: "steps report", key: "report" }, facts.filter(Boolean).map(([term, text]) => [h("dt", {}, term), h("dd", {}, text)])),
    receipt.refused > 0 && refusals(receipt),
  ];
}

/** Gives both ends in UTC too, since in the chosen zone they read as in the file whether or not that is right. */
function period({ first_access, last_access }, zone) {
  const inZone = (timeZone) => {
    const { format } = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short", timeZone });
    return `${format(new Date(first_access))} to ${format(new Date(last_access))} in ${timeZone}`;
  };
  return [zone && zone !== "UTC" && `${inZone(zone)}, which is `, inZone("UTC")];
}

/** Lists each reason once, since a fault in every row would bury the others. */
function refusals({ refused, refusals: listed }) {
  const reasons = [...Map.groupBy(listed, ({ detail }) => detail.replace(/\d+/g, "")).values()];
  return [
    notice("problem", `${number(refused)} would be refused.`, refused > listed.length && ` These are the first ${number(listed.length)}.`),
    table(["Lines", "Cause", "Detail"], reasons.map((same) => ({
      cells: [some(same.map(({ line }) => (line ? number(line) : "All"))), h("span", { class: "chip" }, label(same[0].cause)), name(same[0].detail)],
    }))),
  ];
}
