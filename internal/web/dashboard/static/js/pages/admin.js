// Admin: put data in, and take it out again.

import { heading } from "../parts.js";
import { eraser } from "./erase.js";
import { holdList } from "./holds.js";
import { loadList } from "./loads.js";
import { uploader } from "./upload.js";

export function adminPage(view) {
  const loads = loadList(view);
  return [heading("Put data in, and take it out again", "Admin"), uploader(view, loads.refresh), loads.element, eraser(view), holdList(view)];
}
