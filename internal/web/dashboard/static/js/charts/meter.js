// A score, with a small bar beside it.

import { h, s } from "../dom.js";
import { score } from "../words.js";
import { at } from "./canvas.js";

export const meter = (value, verdict, what = "score") =>
  h("span", { class: `meter ${verdict}` },
    s("svg", { "aria-hidden": "true" }, s("rect", { class: "track", width: "100%", height: "100%" }), s("rect", { width: at(value), height: "100%" })),
    h("span", { class: "unseen" }, `${what} `),
    score(value));
