// A task is a part of a page that does something at the user's word, and shows how it went.

import { h, patch } from "./dom.js";
import { notice } from "./parts.js";
import { sentence } from "./words.js";

export class Task {
  element = h("div", { class: "stack task", "aria-live": "polite" });
  #turn = 0;

  /** Shows content, in place of whatever a call that is under way would show. */
  show(...content) {
    this.#turn++;
    this.element.ariaBusy = null;
    patch(this.element, content);
  }

  /** Shows the text while work runs, and then what that returns. No control is left to press twice. */
  async run(text, work) {
    this.show(h("p", { class: "muted" }, text));
    this.element.ariaBusy = "true";
    const turn = this.#turn;
    const content = await work().catch((problem) => notice("problem", sentence(problem.message)));
    if (turn === this.#turn) this.show(content);
  }
}
