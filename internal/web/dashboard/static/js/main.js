// Shows the page that the address names, to whoever is signed in.

import { forgetToken, tokenEvents } from "./api.js";
import { h, patch } from "./dom.js";
import { address, here, name } from "./links.js";
import { agentPage } from "./pages/agent.js";
import { agentsPage } from "./pages/agents.js";
import { arrivalPage, missingPage } from "./pages/notices.js";
import { overviewPage } from "./pages/overview.js";
import { privacyPage } from "./pages/privacy.js";
import { readsPage } from "./pages/reads.js";
import { recordPage } from "./pages/record.js";
import { signInPage } from "./pages/sign-in.js";
import { linkSecret, resume, signInWithLink, signOut } from "./session.js";
import { sentence } from "./words.js";

// The roles only spare users a page of refusals: the API decides what they get.
const routes = [
  { page: "overview", title: "Overview", roles: ["officer"], build: overviewPage },
  { page: "record", title: "Patient record", roles: ["officer", "clinician"], build: recordPage },
  { page: "agents", title: "Agents", roles: ["officer", "clinician"], build: agentsPage },
  { page: "agent", title: "Agent", roles: ["officer", "clinician"], build: agentPage, under: "agents" },
  { page: "privacy", title: "Privacy", roles: ["officer", "patient"], build: privacyPage },
  { page: "reads", title: "Log of reads", roles: ["officer"], build: readsPage },
];

const main = document.querySelector("main");
const tour = await (await fetch("tour.json")).json(); // null outside the demo
let caller = null;
let leaving = new AbortController();

/** Replaces the page, and stops all that the last one had under way. A title never names a patient. */
function show(title, build) {
  leaving.abort();
  leaving = new AbortController();
  const focused = main.contains(document.activeElement) ? document.activeElement.id : "";
  document.title = `${title} · Credence`;
  main.replaceChildren(h("div", { class: "stack" }, build(leaving.signal)));
  return document.getElementById(focused);
}

const is = (role) => caller.roles.includes(role);
const allowedRoutes = () => (caller ? routes.filter(({ roles }) => roles.some(is)) : []);

function showBar(current) {
  patch(document.querySelector(".bar nav"), allowedRoutes().filter(({ under }) => !under).map(({ page, title }) =>
    h("a", { href: address(page), "aria-current": page === current && "page" }, title)));
  patch(document.querySelector(".account"),
    tour && h("span", { class: "chip" }, "Simulated"),
    caller && h("span", { class: "who" }, name(caller.name), h("small", {}, caller.roles.join(", "))),
    caller && h("button", { onclick: leave }, "Sign out"));
}

function showPage() {
  const { page, params } = here();
  const allowed = allowedRoutes();
  const route = page ? allowed.find((r) => r.page === page) : allowed[0];
  showBar(route?.under ?? route?.page);
  if (!route) return show("No such page", () => missingPage(allowed[0]));
  return show(route.title, (signal) => route.build({ page: route.page, params, caller, is, tour, signal }));
}

/** Shows the page and moves the focus to its heading, unless the control that had it is still there. */
function navigate() {
  const control = showPage();
  if (!control) scrollTo(0, 0);
  (control ?? main.querySelector("h1")).focus({ preventScroll: true });
}

function showSignIn(message) {
  caller = null;
  showBar();
  show("Sign in", () => signInPage(message, (who) => {
    caller = who;
    navigate();
  }));
  main.querySelector("input").focus();
}

async function leave() {
  const told = signOut();
  history.replaceState(null, "", location.pathname); // the next user should not land on this patient
  showSignIn("You have signed out.");
  await told.catch(() => caller || showSignIn("This browser has forgotten your sign-in, but the server could not be told to end it."));
}

/** Signs in from the link in the address, or else with the kept token. A bad link ends no sign-in. */
async function start() {
  const secret = linkSecret(location.hash);
  let message;
  const failed = (problem) => void (message = sentence(problem.message));
  if (secret) history.replaceState(null, "", location.pathname);
  caller = (secret && (await signInWithLink(secret).catch(failed))) ?? (await resume().catch(failed));
  if (!caller) return showSignIn(message);

  // Any site can open our address, and must not get a read logged in the user's name.
  const { patient } = here().params;
  if (!patient || performance.getEntriesByType("navigation")[0].type === "reload") return showPage();
  showBar();
  show("Open this patient?", () => arrivalPage(patient, navigate));
}

tokenEvents.addEventListener("denied", ({ detail }) => {
  forgetToken();
  showSignIn(sentence(detail));
});

addEventListener("hashchange", () => {
  if (linkSecret(location.hash)) start();
  else if (caller) navigate();
});

document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault(); // the fragment is the page's address
  main.focus();
});

await start();
