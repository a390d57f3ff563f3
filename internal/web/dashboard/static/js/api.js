// Calls the API with the token of whoever is signed in.

import { keptToken } from "./kept.js";

/** A Problem is a failed call, in words for the user. Its status is 0 if no answer came. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Fires "refused", with {token, problem} as its detail, when the kept token has ended or is someone else's. */
export const refusals = new EventTarget();

let shownCaller = null;

/**
 * Sets the id of the caller whom this tab shows. Each request names it, so the server
 * refuses one that is sent after another tab has put a new person's token in its place.
 */
export const actAs = (id) => void (shownCaller = id);

/** Encodes a query. A list repeats its name, and an empty value is left out. */
export const encode = (query) =>
  new URLSearchParams(
    Object.entries(query).flatMap(([name, value]) => [value].flat().filter(Boolean).map((one) => [name, one])),
  ).toString();

/** Returns a good response, or throws a Problem. Ids go in the query, where no browser rewrites "..". */
export async function request(path, { query = {}, body, accept, token: given, ...options } = {}) {
  const token = given ?? keptToken();
  const headers = { Authorization: `Bearer ${token ?? ""}` };
  if (given === undefined) headers["Credence-Caller"] = shownCaller ? encodeURIComponent(shownCaller) : "nobody";
  if (accept) headers.Accept = accept;
  const isFile = body instanceof Blob;
  if (body && !isFile) headers["Content-Type"] = "application/json";
  const response = await fetch(`v1/${path}?${encode(query)}`, { ...options, headers, body: isFile ? body : JSON.stringify(body) })
    .catch(() => Promise.reject(new Problem(0, "the server cannot be reached")));
  if (response.ok) return response;

  // A proxy's error is not JSON, or not ours.
  const { detail } = await response.json().catch(() => ({}));
  const problem = new Problem(response.status, detail || `the server answered ${response.status}`);
  if (given === undefined && [401, 409].includes(problem.status)) {
    refusals.dispatchEvent(new CustomEvent("refused", { detail: { token, problem } }));
  }
  throw problem;
}

export const call = async (path, options) => (await request(path, options)).json();

/**
 * Returns the first page, with each of the named lists joined over all pages. To
 * stop sooner, enough says when the answer so far will do; it then has a next.
 */
export async function callAll(path, lists, { query, enough = () => false, ...options }) {
  let answer;
  do {
    const page = await call(path, { ...options, query: { limit: 1000, ...query, ...(answer && { after: answer.next }) } });
    const joined = lists.map((list) => [list, (answer?.[list] ?? []).concat(page[list] ?? [])]);
    answer = { ...(answer ?? page), ...Object.fromEntries(joined), next: page.next };
  } while (answer.next && !enough(answer));
  return answer;
}
