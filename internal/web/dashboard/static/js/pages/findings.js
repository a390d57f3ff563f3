// What an audit found. Where it found nothing, it says how much that is worth.

import { deed, indicatorNames, purpose, reader } from "../accesses.js";
import { timeline } from "../charts/timeline.js";
import { h } from "../dom.js";
import { badge, card, empty, notice, reasons, showMore, table } from "../parts.js";
import { count, day, moment, number } from "../words.js";

/**
 * Draws a whole audit, which has what was asked as its member audit. The viewer is {officer, toPatient}.
 * Each list shows its newest accesses, as many as shown.
 */
export function findings(result, viewer, shown, more) {
  const unusual = result.accesses.filter((read) => read.unusual);
  const list = (title, hint, accesses, explain) =>
    accesses.length > 0 && card(title, { hint },
      accessTable(accesses.slice(-shown).reverse(), viewer, explain), showMore(accesses.length - shown, more));
  return [
    summary(result, viewer, unusual.length, shown),
    list("Unusual reads", "A reason to ask, not proof of wrongdoing", unusual, true),
    list("All reads", "Newest first", result.accesses),
    list("Changes and denied attempts", "These are not reads, and are not judged", result.other_accesses),
    list("Withdrawn accesses", "Their source took them back. Only officers see them", result.withdrawn_accesses),
  ];
}

function summary(result, { officer, toPatient }, unusual, shown) {
  const { audit, accesses, other_accesses, withdrawn_accesses, log_from, log_to } = result;
  const subject = audit.indicators.length > 0 ? indicatorNames(audit) : "the whole record";
  const unjudged = accesses.filter((read) => read.judged === false).length;
  const any = accesses.length > 0;
  const tally = [
    any && `${count(accesses.length, "read")} by ${count(new Set(accesses.map(({ doctor }) => doctor)).size, "reader")}`,
    other_accesses.length > 0 && `${number(other_accesses.length)} ${other_accesses.length === 1 ? "change or denied attempt" : "changes or denied attempts"}`,
    withdrawn_accesses.length > 0 && `${number(withdrawn_accesses.length)} withdrawn`,
  ].filter(Boolean).join(" · ");
  const judgement = unusual > 0
    ? badge("unreliable", `${number(unusual)} unusual`)
    : h("span", { class: "chip" }, unjudged === accesses.length ? "None could be judged" : "None marked unusual");
  const doubt = !any && whyNothing(result, officer);
  return h("section", { class: "card", key: "top" },
    h("header", { role: "status" },
      h("div", {}, h("h2", {}, "Audit of ", subject, audit.from && ` from ${day(audit.from)}`, audit.to && ` to ${day(audit.to)}`),
        tally && h("p", { class: "muted" }, tally)),
      officer && any && judgement),
    !doubt && uncovered(result),
    !doubt && silences(result, shown),
    any ? timeline(accesses, toPatient) : doubt || nobody(result),
    log_from && h("p", { class: "muted footnote" },
      `The log runs from ${day(log_from)} to ${day(log_to)}, and says nothing of other times.`,
      unjudged > 0 && ` Too little is known to judge ${count(unjudged, "read")}.`));
}

// It is false if either time is absent, as at the open end of a period.
const before = (a, b) => Date.parse(a) < Date.parse(b);

/** Returns false unless the audit is empty because it could not have found anything. */
function whyNothing({ audit, patient_known, log_from, log_to }, officer) {
  const caution = "This does not mean that nobody read the record.";
  if (!patient_known) {
    return officer
      ? empty("No patient has this id", `Credence holds no record and no access under it. Check the id, which is case-sensitive. ${caution}`)
      : empty("Credence holds nothing under your patient id", `${caution} Ask the privacy officer to check the id.`);
  }
  if (!log_from) return empty("No access log has been taken in yet", caution);
  return (before(audit.to, log_from) || before(log_to, audit.from)) && empty("The log does not cover this period", caution);
}

/** Names the parts of the period that lie outside the log. */
function uncovered({ audit, log_from, log_to }) {
  const gaps = [
    before(audit.from, log_from) && `before ${moment(log_from)}`,
    before(log_to, audit.to) && `after ${moment(log_to)}`,
  ].filter(Boolean);
  return gaps.length > 0 && notice("note", `The log covers only part of this period. Reads ${gaps.join(" or ")} would not show here.`);
}

/** Names the days inside the log on which it has no access at all, as when its feed was down. On paper it names them all. */
function silences({ log_gaps: gaps = [] }, shown) {
  const span = ({ from, to }) => h("li", {}, `${moment(from)} to ${moment(to)}`);
  const listed = Number.isFinite(shown) ? gaps.slice(-3) : gaps;
  return gaps.length > 0 && h("div", { class: "notice note", key: "silences" },
    h("div", {}, "The log has no access to any record in these times, so reads may be missing:",
      h("ul", { class: "reasons" },
        listed.length < gaps.length && h("li", {}, `${count(gaps.length - listed.length, "earlier gap")}, which the printed and the saved report list`),
        listed.map(span))));
}

function nobody({ audit, other_accesses, withdrawn_accesses, log_from, log_to }) {
  const from = before(log_from, audit.from) ? audit.from : log_from;
  const to = before(audit.to, log_to) ? audit.to : log_to;
  const neverNamed = !audit.from && !audit.to && audit.indicators.length + other_accesses.length + withdrawn_accesses.length === 0;
  return empty("No reads found", `The log has no read of this from ${moment(from)} to ${moment(to)}.`,
    neverNamed && " It never names this id, so it may know the patient by another.");
}

const accessTable = (accesses, viewer, explain) =>
  table(["When", "Who", "What"], accesses.map((access) => ({
    key: JSON.stringify([access.time, access.doctor, access.action, access.denied, access.indicators]),
    tone: access.unusual && !explain && "unreliable",
    cells: [
      moment(access.time),
      reader(access, viewer),
      [deed(access), access.unusual && !explain && [" ", badge("unreliable", "Unusual")], purpose(access), explain && reasons(access.reasons)],
    ],
  })));
