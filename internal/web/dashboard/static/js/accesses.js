// Puts an access into words: who it was, what they did and why.

import { h } from "./dom.js";
import { link, name } from "./links.js";
import { badge } from "./parts.js";

/** Names the indicators of an audit or a read. An indicator may be called "constructor". */
export const indicatorNames = ({ indicators, displays = {} }) =>
  indicators.map((indicator, i) => [i > 0 && ", ", name(Object.hasOwn(displays, indicator) ? displays[indicator] : indicator)]);

/** These two ids stand for a different person each time. */
export const isNobody = (doctor) => doctor === "self" || doctor === "unknown";

/** Names a reader. With toPatient, the patient is the one who reads the page. */
export function readerName({ doctor, doctor_name }, toPatient) {
  if (doctor_name || !isNobody(doctor)) return name(doctor_name || doctor);
  if (doctor === "unknown") return "A reader whom the log does not name";
  return toPatient ? "You" : "The patient";
}

/** Gives a reader's role and department, or false where the staff feed has neither. */
export function position({ role, department }) {
  const known = [role, department].filter(Boolean);
  return known.length > 0 && known.map((text, i) => [i > 0 && ", ", name(text)]);
}

/** Shows a reader with their position. For an officer, the name leads to all that they opened. */
export function reader(access, { officer, toPatient }) {
  const [who, where] = [readerName(access, toPatient), position(access)];
  return [officer && !isNobody(access.doctor) ? link("reader", { id: access.doctor }, who) : who, where && h("small", {}, where)];
}

// For each action: what was done, and what was tried.
const deeds = {
  read: ["Opened", "open"],
  search: ["Searched", "search"],
  disclose: ["Was sent", "be sent"],
  write: ["Wrote to", "write to"],
  delete: ["Deleted from", "delete from"],
};

export function deed(access) {
  const [done, tried] = deeds[access.action];
  const verb = access.denied ? `Was denied an attempt to ${tried}` : done;
  if (access.indicators.length === 0) return h("em", {}, verb, ["write", "delete"].includes(access.action) ? " the record" : " the whole record");
  return [(access.denied || access.action !== "read") && [h("em", {}, verb), " "], indicatorNames(access)];
}

// The commoner codes of HL7's PurposeOfUse. Any other purpose is shown as it was stated.
const purposes = new Map([
  ["TREAT", "Treatment"],
  ["COC", "Coordination of care"],
  ["HPAYMT", "Payment"],
  ["COVERAGE", "Insurance coverage"],
  ["HOPERAT", "Running the hospital"],
  ["HQUALIMP", "Quality improvement"],
  ["HRESCH", "Research"],
  ["HLEGAL", "A legal matter"],
  ["HMARKT", "Marketing"],
  ["PUBHLTH", "Public health"],
  ["PATRQT", "The patient’s request"],
]);

/** Gives the purpose that the reader stated, which nobody has checked. */
export function purpose(access) {
  if (access.break_the_glass) return h("p", {}, badge("uncertain", "Break the glass"), h("small", {}, "The reader claimed an emergency."));
  return access.purpose && h("small", {}, "Stated purpose: ", purposes.get(access.purpose.toUpperCase()) ?? name(access.purpose));
}
