// The fields of one section of a patient's record: by source, then by kind, and the newest first.

import { meter } from "../charts/meter.js";
import { h } from "../dom.js";
import { newestFirst, standingOf, titleOf } from "../fields.js";
import { agentLink, name } from "../links.js";
import { badge, reasons, showMore } from "../parts.js";
import { entryDay, number } from "../words.js";

const [firstSources, firstRows, moreRows] = [20, 5, 50];
const longList = 10; // a brief section folds the fields of a source that has more

// The headings by FHIR's types, with which a record's id starts. What an order rests on comes first.
const kinds = [
  ["Allergies", /^AllergyIntolerance\//],
  ["Medications", /^Medication\w+\//],
  ["Conditions", /^Condition\//],
  ["Procedures and orders", /^(Procedure|ServiceRequest|ProcedureRequest|ReferralRequest)\//],
  ["Immunisations", /^Immunization\//],
  ["Results", /^(Observation|DiagnosticReport)\//],
  ["Documents", /^(DocumentReference|Composition)\//],
  ["Other entries", /^/],
];

const kindOf = ({ record }) => kinds.findIndex(([, pattern]) => pattern.test(record));

// A sanction can set one source's entries apart by their dates, so the reasons count too.
const sourceOf = (f) => JSON.stringify([f.provider, f.provider_name, f.practitioner, f.practitioner_name, f.reasons.map(({ code }) => code)]);

export function entries(fields, section, brief, controls) {
  const sources = [...Map.groupBy(fields.toSorted((a, b) => kindOf(a) - kindOf(b) || newestFirst(a, b)), sourceOf)];
  const shown = controls.shown(section, firstSources);
  return [
    h("ul", { class: "card entries" }, sources.slice(0, shown).map(([source, own]) => entry(own, section, source, brief, controls))),
    showMore(sources.length - shown, () => controls.show(section, shown + firstSources)),
  ];
}

function entry(fields, section, source, brief, controls) {
  const [first] = fields;
  const standing = standingOf(first);
  const byKind = [...Map.groupBy(fields, kindOf)];
  const lists = byKind.map(([kind, own]) => {
    const list = rows(own, section + source + kind, brief, controls);
    const title = `${kinds[kind][0]} (${number(own.length)})`;
    if (brief && fields.length > longList && byKind.length > 1) return h("details", { key: kind }, h("summary", {}, title), list);
    return h("div", { key: kind }, (byKind.length > 1 || kind < kinds.length - 1) && h("h3", {}, title), list);
  });
  return h("li", { class: `entry ${standing} ${section}`, key: source },
    h("div", { class: "about" },
      // An unrated source's score is only the starting one, which would read as a finding.
      h("div", { class: "verdict" }, badge(standing), first.rated && first.score !== null && meter(first.score, first.verdict)),
      h("dl", { class: "sources" },
        h("dt", {}, "By"), h("dd", {}, agent("practitioner", first.practitioner, first.practitioner_name)),
        h("dt", {}, "At"), h("dd", {}, agent("provider", first.provider, first.provider_name))),
      standing !== "reliable" && reasons(first.reasons)),
    h("div", { class: "kinds" }, lists));
}

const agent = (kind, id, display) => (id ? agentLink(kind, id, display) : name(display || "not named"));

/** In a brief section, the fields with one title share a row. */
function rows(fields, list, brief, controls) {
  const groups = brief ? [...Map.groupBy(fields, titleOf).values()] : fields.map((field) => [field]);
  const shown = controls.shown(list, brief ? longList : firstRows);
  return [
    h("ul", { class: "fields" }, groups.slice(0, shown).map((same) => row(same, brief, controls))),
    showMore(groups.length - shown, () => controls.show(list, shown + moreRows)),
  ];
}

function row([field, ...earlier], brief, controls) {
  const { confirmed, record, time } = field;
  const facts = [
    time && `${earlier.length > 0 ? "Latest on " : ""}${entryDay(time)}`,
    (!brief || !time) && earlier.length === 0 && ["In record ", name(record)],
    confirmed && ["Confirmed by ", agentLink("practitioner", confirmed.practitioner, confirmed.name), ` on ${entryDay(confirmed.time)}`],
  ].filter(Boolean);
  return h("li", { key: JSON.stringify([field.patient, record, field.name]) },
    h("div", {},
      h(brief || confirmed ? "span" : "mark", {}, name(titleOf(field)), earlier.length > 0 && ` ×${number(earlier.length + 1)}`),
      h("small", {}, facts.map((fact, i) => [i > 0 && " · ", fact]))),
    !brief && action(field, controls));
}

function action(field, { confirmer, send }) {
  const button = (text, withdrawn) => h("button", {
    "aria-label": `${text}: ${titleOf(field)}${field.time ? `, ${entryDay(field.time)}` : ""}`,
    // The next field's button moves under the pointer, where the second click of a double click would press it.
    onclick: ({ detail: clicks }) => clicks < 2 && send(field, withdrawn),
  }, text);
  if (!confirmer || confirmer === field.practitioner) return null;
  if (!field.confirmed) return button("Confirm", false);
  return field.confirmed.practitioner === confirmer && button("Take back", true);
}
