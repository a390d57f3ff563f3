// Explains the words that a clinician cannot be expected to know.

import { h } from "./dom.js";
import { definitions } from "./parts.js";

const meanings = {
  "Practitioner": "A person who writes in records, such as a doctor or a nurse.",
  "Provider": "The organisation where an entry was made, such as a hospital or a laboratory.",
  "Agent": "A practitioner or a provider. The manual and the exports use this word.",
  "Field": "One item of a record, such as an allergy or a test result.",
  "Unreliable": "The evidence speaks against the source, or a sanction bars it from practice. Check such an entry before you rely on it.",
  "Uncertain": "There is some evidence against the source, but too little to call it unreliable.",
  "Not rated": "Too little is known of the source to say either way. This is no warning.",
  "Reliable": "There is enough good evidence on the source.",
  "Score": "From 0 to 1: the share of the source’s work that the evidence leads us to expect to be good.",
  "Experience": "A note by your own staff that a piece of the source’s work was good or bad.",
  "Rating": "One to five stars from outside, such as from a website. Ratings decide no verdict.",
  "Report": "A health authority’s finding after a complaint, with its severity.",
  "Sanction": "An authority’s order, such as a revoked licence. It stands until it is lifted.",
};

export const glossary = () =>
  h("details", { class: "glossary" }, h("summary", {}, "What the words mean"), definitions(Object.entries(meanings)));
