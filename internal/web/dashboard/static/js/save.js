// A button that saves a list of the API as CSV, and says how that went.

import { h } from "./dom.js";
import { download } from "./download.js";
import { Task } from "./task.js";

/** Asked returns the {query, signal} of the list as it now is, with any method and body. Keep the button out of what is redrawn. */
export function saveButton(path, asked, filename) {
  const task = new Task();
  const save = () => task.run("Collecting…", async () => {
    const { query, signal, ...options } = asked();
    await download(path, query, filename, signal, options);
  });
  return h("div", { class: "aside" }, task.element, h("button", { onclick: save }, "Save as CSV"));
}
