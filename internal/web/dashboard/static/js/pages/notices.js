// The pages that stand in for the one that was asked for.

import { h } from "../dom.js";
import { link, name } from "../links.js";
import { notice } from "../parts.js";
import { sentence } from "../words.js";

const prompt = (title, ...content) => h("section", { class: "card prompt" }, h("h1", { tabindex: -1 }, title), content);

/** The route home is undefined for a role that has no pages. */
export const missingPage = (home) =>
  home
    ? prompt("No such page",
      h("p", { class: "muted" }, "The address is wrong, or the page is not open to your role."),
      link(home.page, {}, `Go to ${home.title}`))
    : prompt("Nothing to show",
      h("p", { class: "muted" }, "This token reads nothing. Sign out, and use that of an officer, a clinician, a patient or an admin."));

/** What is "patient", "case" or "employee". */
export const arrivalPage = (what, id, open) =>
  prompt(`Open this ${what}?`,
    h("p", { class: "muted" }, "You followed a link to ", h("strong", {}, name(id)), ". The look-up will be logged in your name."),
    h("button", { class: "primary", onclick: open }, "Open"));

export const otherPatientPage = () =>
  prompt("This is not your record",
    h("p", { class: "muted" }, "The address names another patient. You can see only who has read your own record."),
    link("privacy", {}, "Go to your own record"));

export const waitingPage = () => h("p", { class: "loading", role: "status" }, "Checking the sign-in…");

export const unconfirmedPage = (problem, signOut) =>
  prompt("This browser is still signed in",
    notice("problem", `The sign-in cannot be checked just now. ${sentence(problem.message)}`),
    h("p", { class: "muted" }, "The page opens by itself once the server answers. Sign out if you are leaving."),
    h("button", { onclick: signOut }, "Sign out"));
