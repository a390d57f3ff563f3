// How a field, or an agent, is named, dated and ranked on every page.

import { label, verdicts } from "./words.js";

/** A standing is a verdict, or "unrated" where that is uncertain only for want of evidence. */
export const standingOf = ({ verdict, rated }) => (verdict === "uncertain" && !rated ? "unrated" : verdict);

/** The standings, worst first. */
export const standings = verdicts.toSpliced(-1, 0, "unrated");

export const standingLabel = (standing) => (standing === "unrated" ? "Not rated" : label(standing));

export const worstStanding = (fields) => standings.find((standing) => fields.some((field) => standingOf(field) === standing));

/** Without its status, a refuted allergy would read as an allergy. */
export const titleOf = ({ display, name, status }) => (display || name) + (status ? ` (${status === "not-done" ? "not done" : status})` : "");

const instant = ({ time }) => (time ? Date.parse(time) : Number.MIN_SAFE_INTEGER);

/** Compares by time. What has none counts as the oldest. */
export const newestFirst = (a, b) => instant(b) - instant(a);
