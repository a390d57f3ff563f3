// Calls the API with the token of whoever is signed in.

const slot = "credence.token";

/** A Problem is a failed call, in words for the user. Its status is 0 if no answer came. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Fires "denied", with the reason as its detail, when the kept token no longer serves. */
export const tokenEvents = new EventTarget();

const deny = (detail) => tokenEvents.dispatchEvent(new CustomEvent("denied", { detail }));

// A sign-out in one tab must clear the others, also those that would fetch nothing more.
addEventListener("storage", ({ key, oldValue }) => {
  if (key === slot && oldValue && !keptToken()) deny("you have signed out in another tab");
});

export const keptToken = () => sessionStorage.getItem(slot) ?? localStorage.getItem(slot);

/** Keeps a token in sessionStorage or localStorage. */
export function keepToken(storage, token) {
  sessionStorage.removeItem(slot); // it would come first
  storage.setItem(slot, token);
}

export function forgetToken() {
  sessionStorage.removeItem(slot);
  localStorage.removeItem(slot);
}

/** Encodes a query. A list repeats its name, and an empty value is left out. */
export const encode = (query) =>
  new URLSearchParams(
    Object.entries(query).flatMap(([name, value]) => [value].flat().filter(Boolean).map((one) => [name, one])),
  ).toString();

/** Returns a good response, or throws a Problem. Ids go in the query, where no browser rewrites "..". */
export async function request(path, { method, query = {}, body, signal, token } = {}) {
  const headers = { Authorization: `Bearer ${token ?? keptToken()}` };
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(`v1/${path}?${encode(query)}`, { method, headers, body: JSON.stringify(body), signal })
    .catch(() => Promise.reject(new Problem(0, "the server cannot be reached")));
  if (response.ok) return response;

  // A proxy's error is not JSON.
  const { detail } = await response.json().catch(() => ({ detail: `the server answered ${response.status}` }));
  if (response.status === 401 && !token) deny(detail);
  throw new Problem(response.status, detail);
}

export const call = async (path, options) => (await request(path, options)).json();

const pageSize = 1000;
const maxPages = 10;

/** Joins the pages of the list called name. The answer has a next if the list goes on past ten thousand. */
export async function callAll(path, name, options) {
  const items = [];
  let page = {};
  for (let n = 0; n === 0 || (page.next && n < maxPages); n++) {
    page = await call(path, { ...options, query: { ...options.query, limit: pageSize, after: page.next } });
    items.push(...page[name]);
  }
  return { ...page, [name]: items };
}
