// Saves a list of the API as a CSV file. A plain link could not send the token.

import { request } from "./api.js";
import { h } from "./dom.js";

/** Joins all pages of the list, under one header. The options are those of request. */
export async function download(path, query, filename, signal, options = {}) {
  const pages = [];
  let after;
  do {
    const response = await request(path, { ...options, query: { ...query, limit: 1000, after }, accept: "text/csv", signal });
    const text = await response.text(); // which drops the byte-order mark that Excel needs
    pages.push(after ? text.slice(text.indexOf("\n") + 1) : `\ufeff${text}`);
    after = response.headers.get("Link")?.match(/[?&]after=([\w-]+)/)[1];
  } while (after);
  const href = URL.createObjectURL(new Blob(pages, { type: "text/csv" }));
  h("a", { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
