// Signs in and out. Each way in returns the caller.

import { call, forgetToken, keepToken, keptToken, request } from "./api.js";

/** Returns the secret of a sign-in link, or undefined if the text is no such link. */
export const linkSecret = (text) => text.match(/#sign-in=(\w+)\s*$/)?.[1];

/** A link works once, so its token serves every tab. It expires by itself, and signing out revokes it. */
export async function signInWithLink(secret) {
  const { token, caller } = await call("session", { method: "POST", token: secret });
  keepToken(localStorage, token);
  return caller;
}

/** A pasted token may never expire, so it is kept only while its tab is open. */
export async function signInWithToken(token) {
  const caller = await call("me", { token });
  keepToken(sessionStorage, token);
  return caller;
}

/** Returns null if this browser keeps no token. */
export const resume = async () => (keptToken() ? call("me") : null);

/** Forgets the token at once, and throws if the server could not be told. */
export async function signOut() {
  const token = keptToken();
  forgetToken();
  if (token) await request("session", { method: "DELETE", token });
}
