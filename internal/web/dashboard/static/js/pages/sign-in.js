// Sign-in, with a token or a pasted link.

import { h, patch } from "../dom.js";
import { field, notice, submit } from "../parts.js";
import { linkSecret, signInWithLink, signInWithToken } from "../session.js";
import { sentence } from "../words.js";

export function signInPage(message, onSignedIn) {
  const outcome = h("div", { role: "status" }, message && notice("note", message));

  async function signIn({ token }) {
    const secret = linkSecret(token);
    try {
      onSignedIn(await (secret ? signInWithLink(secret) : signInWithToken(token.trim())));
    } catch (problem) {
      patch(outcome, notice("problem", sentence(problem.message)));
    }
  }

  return h("form", { class: "card prompt sign-in", onsubmit: submit(signIn) },
    h("h1", {}, "Sign in"),
    h("p", { class: "muted" }, "See how far a medical record can be trusted, and who has read it."),
    outcome,
    field("Token or sign-in link", {
      name: "token", type: "password", required: true, autocomplete: "off",
      pattern: "\\s*[!-~]+\\s*", title: "A token has no spaces or accented letters.",
    }),
    h("button", { class: "primary" }, "Sign in"),
    h("p", { class: "muted" }, "No token? Whoever runs Credence can make you a link with ", h("code", {}, "credence token link"), "."));
}
