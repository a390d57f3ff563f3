// Keeps the one token of this browser, which all its tabs share.
//
// localStorage says which sign-in holds. The token of a link is kept there, since
// it expires by itself. A pasted token may never expire, so localStorage gets only
// a random ticket for it. The token stays in the sessionStorage of the open tabs,
// which hand it to new ones. A tab that slept through a sign-out finds its ticket
// gone, and so cannot bring the token back.

const slot = "credence.token";
const farewellSlot = "credence.farewell";
const ticketPrefix = "pasted:";
const tabs = new BroadcastChannel(slot);

/** Whether some tab has signed in, though this one may not have the token yet. */
export const anyKept = () => localStorage.getItem(slot) !== null;

/** Returns null if this tab has no token. */
export function keptToken() {
  const entry = localStorage.getItem(slot);
  const [ticket, pasted] = sessionStorage.getItem(slot)?.split(" ") ?? [];
  if (ticket === entry) return pasted;
  sessionStorage.removeItem(slot);
  return entry?.startsWith(ticketPrefix) ? null : entry;
}

export const keepSessionToken = (token) => localStorage.setItem(slot, token);

export function keepPastedToken(token) {
  const ticket = ticketPrefix + crypto.getRandomValues(new Uint32Array(2)).join("-");
  sessionStorage.setItem(slot, `${ticket} ${token}`);
  localStorage.setItem(slot, ticket);
}

/** Forgets the token in every tab. The other tabs show why. */
export function forgetToken(why) {
  localStorage.setItem(farewellSlot, why);
  localStorage.removeItem(slot);
}

export const whyForgotten = () => localStorage.getItem(farewellSlot) ?? "your sign-in has ended";

/** Calls changed whenever another tab may have changed what keptToken returns. */
export function watchKeptToken(changed) {
  function notice() {
    if (anyKept() && !keptToken()) tabs.postMessage({ ticket: localStorage.getItem(slot) });
    changed();
  }
  // A message without a token asks for it.
  tabs.onmessage = ({ data: { ticket, token } }) => {
    if (ticket !== localStorage.getItem(slot)) return;
    if (token) sessionStorage.setItem(slot, `${ticket} ${token}`);
    else if (keptToken()) tabs.postMessage({ ticket, token: keptToken() });
    changed();
  };
  addEventListener("storage", notice);
  document.addEventListener("visibilitychange", notice); // a frozen tab hears no events
  notice();
}
