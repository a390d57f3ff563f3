// What an audit found. Where it found nothing, it says how much that is worth.

import { timeline } from "../charts/timeline.js";
import { h } from "../dom.js";
import { agentLink, name } from "../links.js";
import { badge, card, empty, notice, reasons, showMore, table } from "../parts.js";
import { count, day, moment, number } from "../words.js";

// A read with one of these reasons is neither marked nor cleared.
const cannotJudge = ["too_little_history", "unknown_reader"];

/** Names the indicators of an audit or a read. An indicator may be called "constructor". */
export const indicatorNames = ({ indicators, displays = {} }) =>
  indicators.map((indicator, i) => [i > 0 && ", ", name(Object.hasOwn(displays, indicator) ? displays[indicator] : indicator)]);

/** Draws a whole audit, which has what was asked as its member audit. Each list shows its newest accesses, as many as shown. */
export function findings(result, officer, shown, more) {
  const unusual = result.accesses.filter((read) => read.unusual);
  const list = (title, hint, accesses, explain) =>
    accesses.length > 0 && card(title, { hint },
      accessTable(accesses.slice(-shown).reverse(), officer, explain), showMore(accesses.length - shown, more));
  return [
    summary(result, officer, unusual.length),
    list("Unusual reads", "A reason to ask, not proof of wrongdoing", unusual, true),
    list("All reads", "Newest first", result.accesses),
    list("Changes and denied attempts", "These are not reads, and are not judged", result.other_accesses),
    list("Withdrawn accesses", "Their source took them back. Only officers see them", result.withdrawn_accesses),
  ];
}

function summary(result, officer, unusual) {
  const { audit, accesses, other_accesses, withdrawn_accesses, log_from, log_to } = result;
  const subject = audit.indicators.length > 0 ? indicatorNames(audit) : "the whole record";
  const unjudged = accesses.filter((read) => read.reasons?.some(({ code }) => cannotJudge.includes(code))).length;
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
    any ? timeline(accesses) : doubt || nobody(result),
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

function nobody({ audit, other_accesses, withdrawn_accesses, log_from, log_to }) {
  const from = before(log_from, audit.from) ? audit.from : log_from;
  const to = before(audit.to, log_to) ? audit.to : log_to;
  const neverNamed = !audit.from && !audit.to && audit.indicators.length + other_accesses.length + withdrawn_accesses.length === 0;
  return empty("No reads found", `The log has no read of this from ${moment(from)} to ${moment(to)}.`,
    neverNamed && " It never names this id, so it may know the patient by another.");
}

// For each action: what was done, and what was tried.
const deeds = {
  read: ["Opened", "open"],
  search: ["Searched", "search"],
  disclose: ["Was sent", "be sent"],
  write: ["Wrote to", "write to"],
  delete: ["Deleted from", "delete from"],
};

function deed(access) {
  const [done, tried] = deeds[access.action];
  const verb = access.denied ? `Was denied an attempt to ${tried}` : done;
  if (access.indicators.length === 0) return h("em", {}, verb, ["write", "delete"].includes(access.action) ? " the record" : " the whole record");
  return [(access.denied || access.action !== "read") && [h("em", {}, verb), " "], indicatorNames(access)];
}

const accessTable = (accesses, officer, explain) =>
  table(["When", "Who", "What"], accesses.map((access) => ({
    key: JSON.stringify([access.time, access.doctor, access.action, access.denied, access.indicators]),
    tone: access.unusual && !explain && "unreliable",
    cells: [
      moment(access.time),
      officer ? agentLink("practitioner", access.doctor, access.doctor_name) : name(access.doctor_name || access.doctor),
      [deed(access), access.unusual && (explain ? reasons(access.reasons) : [" ", badge("unreliable", "Unusual")])],
    ],
  })));
