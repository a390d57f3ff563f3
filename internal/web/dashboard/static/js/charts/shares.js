// How many have each verdict: one bar, and the same in words.

import { h, s } from "../dom.js";
import { icon } from "../parts.js";
import { number, percent, sum, verdictGroup, verdicts } from "../words.js";
import { at } from "./canvas.js";

/** If addressOf is given, each verdict links to where it says. */
export function shares(counts, addressOf) {
  const total = sum(Object.values(counts));
  const share = (verdict) => counts[verdict] / (total || 1);
  return [
    s("svg", { class: "shares", "aria-hidden": "true" }, verdicts.map((verdict, i) =>
      s("rect", { class: verdict, x: at(sum(verdicts.slice(0, i).map(share))), width: at(share(verdict)), height: "100%" }))),
    h("ul", { class: "tally" }, verdicts.map((verdict) =>
      h("li", {},
        h("div", {}, icon(verdict), " ", addressOf ? h("a", { href: addressOf(verdict) }, verdictGroup(verdict)) : verdictGroup(verdict)),
        h("strong", {}, number(counts[verdict])), " ", h("span", { class: "muted" }, percent(share(verdict)))))),
  ];
}
