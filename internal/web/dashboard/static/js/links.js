// The address of each page, and links to them. An address is a fragment, such
// as #/record?patient=p1, so it is sent to no server or proxy.

import { encode } from "./api.js";
import { h } from "./dom.js";

export const address = (page, query = {}) => `#/${page}?${encode(query)}`.replace(/\?$/, "");

/** Returns the page and the parameters of the present address. */
export function here() {
  const [, page = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)$/s) ?? [];
  return { page, params: Object.fromEntries(new URLSearchParams(query)) };
}

// Control characters, line breaks and what is invisible or reorders text, but for the joiners that scripts need.
const unseen = /((?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;

/** Shows text that came from a user. Unseen characters are spelled out, so that one id cannot pass for another. */
export const name = (text) =>
  h("bdi", {}, text.split(unseen).map((part, i) => (i % 2 ? h("span", { class: "code-point" }, codePoint(part)) : part)));

const codePoint = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

export const link = (page, query, ...content) => h("a", { href: address(page, query) }, content);

export const agentLink = (kind, id, display) => link("agent", { kind, id }, name(display || id));

export const patientLink = (page, patient) => link(page, { patient }, name(patient));
