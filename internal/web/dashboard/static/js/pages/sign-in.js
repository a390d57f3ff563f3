// Sign-in, with a token or a pasted link.

import { h, patch } from "../dom.js";
import { field, notice, submit } from "../parts.js";
import { linkSecret, signInWithLink, signInWithToken } from "../session.js";
import { sentence } from "../words.js";

/** Earlier is {keep, end} where a link has failed in a browser that someone is signed in to. */
export function signInPage({ message, earlier, onSignedIn }) {
  const outcome = h("div", { role: "status" }, message && notice("note", message));

  async function signIn({ token }) {
    const secret = linkSecret(token);
    try {
      await (secret ? signInWithLink(secret) : signInWithToken(token.trim()));
      onSignedIn();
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
    h("p", { class: "muted" }, "No token? Whoever runs Credence can make you a link with ", h("code", {}, "credence token link"), "."),
    earlier && earlierSignIn(earlier));
}

// It names nobody, since the user may be someone else.
const earlierSignIn = ({ keep, end }) =>
  notice("note",
    h("p", {}, "This browser is still signed in from earlier. If that was not you, sign out."),
    h("button", { type: "button", onclick: end }, "Sign out"),
    h("button", { type: "button", onclick: keep }, "That was me"));
