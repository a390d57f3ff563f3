// Signs in and out, and keeps this tab's idea of who is signed in true. One browser
// is one person: each way in replaces the sign-in before it, in every tab.

import { actAs, call, refusals, request } from "./api.js";
import { anyKept, forgetToken, keepPastedToken, keepSessionToken, keptToken, watchKeptToken, whyForgotten } from "./kept.js";

const checkPause = 2000;
const checkTimeout = 10_000;
const handOverTime = 500; // for another tab to hand this one a pasted token

/** The sign-in that this tab follows. It is replaced whole, so a late answer can tell that it is about an old one. */
let held = {};
let report;

/** Returns the secret of a sign-in link, or undefined if the text is no such link. */
export const linkSecret = (text) => text.match(/#sign-in=(\w+)\s*$/)?.[1];

/**
 * Calls onChange with each state of the sign-in:
 *
 *     {checking: true}   not known yet
 *     {caller, byUser}   signed in; byUser if that was done in this very tab
 *     {unconfirmed}      a token is kept, but this Problem keeps the server from saying whose it is
 *     {signedOut: true, why}
 */
export function watchSession(onChange) {
  report = onChange;
  refusals.addEventListener("refused", ({ detail: { token, problem } }) => {
    follow();
    if (problem.status === 401 && token && token === held.token) drop(problem.message);
  });
  watchKeptToken(check);
  // Most pages fetch nothing while they are read, and would not learn that the token has ended.
  setInterval(check, checkPause);
}

export async function signInWithLink(secret) {
  const { token } = await call("session", { method: "POST", token: secret });
  await replace(() => keepSessionToken(token));
}

export async function signInWithToken(token) {
  await call("me", { token });
  await replace(() => keepPastedToken(token));
}

/** Forgets the token at once, and then tells the server. */
export async function signOut() {
  const token = keptToken();
  forgetToken("you have signed out in another tab");
  follow("you have signed out");
  const after = held;
  if (token && !(await end(token)) && held === after) {
    report({ signedOut: true, why: "this browser has forgotten your sign-in, but the server could not be told to end it. This tab keeps trying while it is open" });
  }
}

async function replace(keep) {
  follow(); // so that the sign-in which ends is the latest
  keep();
  follow();
  held.byUser = true;
  await check();
}

/** Takes up the kept token if it is not the one held, and has the page cleared before anything else happens. */
function follow(why) {
  const [old, token] = [held, keptToken()];
  if (token === old.token) return;
  const now = (held = { token });
  actAs(null);
  if (!anyKept()) return report({ signedOut: true, why: old.token && (why ?? whyForgotten()) });

  // Every tab ends the session it held: of two tabs that sign in at once, only the loser knows the losing token.
  if (old.token) now.replacing = end(old.token);
  report({ checking: true });
  if (!token) setTimeout(() => held === now && report({ signedOut: true }), handOverTime);
}

function drop(why) {
  forgetToken(why);
  follow();
}

/** Asks the server whose the token is. Only a 401 or the end of its time is a sign-out: an outage is not. */
async function check() {
  follow();
  const asked = held;
  if (Date.now() >= asked.deadline) return drop("the token has expired");
  if (!asked.token || asked.checking) return;
  asked.checking = true;
  const answer = await Promise.resolve(asked.replacing).then(() => identify(asked.token)).catch((problem) => ({ problem }));
  asked.checking = false;
  follow();
  if (asked !== held) return;

  if (answer.problem?.status === 401) return drop(answer.problem.message);
  asked.deadline = answer.deadline ?? asked.deadline;
  if (asked.caller) return;
  if (answer.caller) {
    asked.caller = answer.caller;
    actAs(answer.caller.id);
    report({ caller: answer.caller, byUser: asked.byUser });
  } else if (answer.problem.message !== asked.obstacle) {
    asked.obstacle = answer.problem.message;
    report({ unconfirmed: answer.problem });
  }
}

/** The deadline is when the token expires by this machine's clock, which may differ from the server's. */
async function identify(token) {
  const response = await request("me", { token, signal: AbortSignal.timeout(checkTimeout) });
  const caller = await response.json();
  const ahead = Date.now() - (Date.parse(response.headers.get("Date")) || Date.now());
  return { caller, deadline: caller.expires ? Date.parse(caller.expires) + ahead : Infinity };
}

/** Ends a session on the server. In an outage it returns false, and tries again later. */
async function end(token) {
  try {
    await request("session", { method: "DELETE", token, keepalive: true, signal: AbortSignal.timeout(checkTimeout) });
  } catch ({ status }) {
    if (status === 401) return true; // it has ended already
    setTimeout(end, checkPause, token);
    return false;
  }
  return true;
}
