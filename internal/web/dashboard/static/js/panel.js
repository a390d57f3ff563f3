// A panel is a part of a page that loads its data, and says so when it cannot.

import { h, patch } from "./dom.js";
import { sleep, visible } from "./live.js";
import { notice } from "./parts.js";
import { sentence } from "./words.js";

export class Panel {
  element = h("div", { class: "stack", "aria-busy": "true" }, h("p", { class: "loading" }, "Loading…"));
  #load; #draw; #signal; #pause;
  #data; #problem;
  #stale = false;
  #running = false;

  /** The panel shows draw(await load()), and rests for pause milliseconds between loads. */
  constructor({ load, draw, signal, pause = 0 }) {
    this.#load = load;
    this.#draw = draw;
    this.#signal = signal;
    this.#pause = pause;
  }

  get failed() {
    return Boolean(this.#problem);
  }

  /** Loads again, once the tab is in view. All calls that come during a load are served by one more. */
  refresh = async () => {
    this.#stale = true;
    if (this.#running) return;
    this.#running = true;
    while (this.#stale && (await visible(this.#signal))) {
      this.#stale = false;
      try {
        [this.#data, this.#problem] = [await this.#load(), null];
      } catch (problem) {
        this.#problem = problem;
      }
      this.element.ariaBusy = null;
      this.redraw();
      await sleep(this.#pause);
    }
    this.#running = false;
  };

  /** Loads again at the user's request, and shows that it is at work. */
  reload = () => {
    this.element.ariaBusy = "true";
    return this.refresh();
  };

  /** Draws the same data again. After a failure, what was loaded before stays under a warning. */
  redraw = () => {
    if (!this.#data && !this.#problem) return;
    patch(this.element, this.#problem && this.#warning(), this.#data && this.#draw(this.#data));
  };

  #warning() {
    return notice("problem",
      h("p", {}, h("strong", {}, this.#data ? "This may be out of date. " : "This could not be loaded. "), sentence(this.#problem.message)),
      h("button", { onclick: this.reload }, "Try again"));
  }
}
