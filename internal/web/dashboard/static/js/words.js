// Puts values into words, in the reader's locale and time zone.

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (time) => format.format(new Date(time));
};

export const day = formatter({ dateStyle: "medium" });
export const moment = formatter({ dateStyle: "medium", timeStyle: "short" });
export const clock = formatter({ timeStyle: "medium" });

const utcDay = formatter({ dateStyle: "medium", timeZone: "UTC" });

/** A bare date arrives as midnight in UTC, which further west would show as the day before. */
export const entryDay = (time) => (time.endsWith("T00:00:00Z") ? utcDay : day)(time);

/** Names a month such as "2026-12". */
export const month = formatter({ year: "numeric", month: "short", timeZone: "UTC" });

export const number = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 }).format;
export const percent = new Intl.NumberFormat(undefined, { style: "percent" }).format;

const twoDecimals = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 }).format;

/** Writes a score or a mass, from 0 to 1. */
export const score = (value) => (value === null ? "none" : twoDecimals(value));

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

const eventNouns = { fhir: ["FHIR resource", "FHIR resources"], access: ["access", "accesses"], alias: ["alias", "aliases"] };

/** Writes counts of events by type. */
export const tally = (byType) =>
  Object.entries(byType)
    .map(([type, n]) => (eventNouns[type] ? `${number(n)} ${eventNouns[type][n === 1 ? 0 : 1]}` : count(n, type.replaceAll("_", " "))))
    .join(", ") || "no events";

/** Turns a fixed word such as "missing_field" into a label. */
export const label = (word) => word[0].toUpperCase() + word.slice(1).replaceAll("_", " ");

/** Turns the detail of a problem into a sentence. */
export const sentence = (detail) => `${detail[0].toUpperCase()}${detail.slice(1)}.`;

export const sum = (values) => values.reduce((a, b) => a + b, 0);

/** The verdicts, worst first. */
export const verdicts = ["unreliable", "uncertain", "reliable"];

/** Names all that have a verdict. Counts and filters go by the three verdicts, so the middle one takes in the unrated. */
export const verdictGroup = (verdict) => (verdict === "uncertain" ? "Uncertain or not rated" : label(verdict));
