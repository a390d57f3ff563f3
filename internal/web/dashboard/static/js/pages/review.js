// The review of a case: those on record, and the form for the next.

import { call } from "../api.js";
import { h, patch } from "../dom.js";
import { name } from "../links.js";
import { card, confirmation, notice } from "../parts.js";
import { Task } from "../task.js";
import { moment } from "../words.js";
import { stateBadge } from "./cases.js";

/**
 * Returns the card, which stays hidden until show gives it a case. A review names that revision,
 * so it is refused if the case has since gained reads. Either way, reload fetches the case anew.
 */
export function reviewCard(reload, signal) {
  const task = new Task();
  const note = h("textarea", { rows: 3, maxlength: 2000 });
  let shown;

  const close = (outcome) => task.run("Recording the review…", async () => {
    try {
      const body = { outcome, note: note.value.trim(), revision: shown.revision };
      await call("cases/-/reviews", { method: "POST", query: { id: shown.id }, body, signal });
    } finally {
      reload();
    }
    note.value = "";
    return notice("note", "The review is on record.");
  });
  const confirmViolation = () => task.show(confirmation(
    "A violation puts the case’s patients under a legal hold, which only an admin can release.",
    "Confirm the violation", () => close("violation"), () => task.show()));

  const form = h("div", { class: "stack" },
    h("label", {}, h("span", {}, "Note"), note),
    h("div", { class: "choices" },
      h("button", { onclick: () => close("proper") }, "Close as proper"),
      h("button", { onclick: confirmViolation }, "Close as a violation")),
    task.element);
  const past = h("ul", { class: "rows" });
  const element = card("Review", { hint: "Proper also clears this reader’s reads of these charts for 90 days" }, form, past);
  element.hidden = true;

  return {
    element,
    show(one) {
      [shown, element.hidden] = [one, false];
      patch(past, (one.reviews ?? []).toReversed().map(pastReview));
    },
  };
}

const pastReview = ({ time, by, outcome, note = "" }) =>
  h("li", {}, stateBadge(outcome), " ", h("span", { class: "muted" }, name(by), `, ${moment(time)}`),
    note.split("\n").map((line) => h("p", {}, name(line))));
