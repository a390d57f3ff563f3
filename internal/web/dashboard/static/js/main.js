// Shows the page that the address names, to whoever is signed in.

import { h, patch } from "./dom.js";
import { address, here, name } from "./links.js";
import { adminPage } from "./pages/admin.js";
import { agentPage } from "./pages/agent.js";
import { agentsPage } from "./pages/agents.js";
import { casePage } from "./pages/case.js";
import { casesPage } from "./pages/cases.js";
import { arrivalPage, missingPage, otherPatientPage, unconfirmedPage, waitingPage } from "./pages/notices.js";
import { overviewPage } from "./pages/overview.js";
import { privacyPage } from "./pages/privacy.js";
import { readerPage } from "./pages/reader.js";
import { readsPage } from "./pages/reads.js";
import { recordPage } from "./pages/record.js";
import { signInPage } from "./pages/sign-in.js";
import { linkSecret, signInWithLink, signOut, watchSession } from "./session.js";
import { sentence } from "./words.js";

// The roles only spare users a page of refusals: the API decides what they get.
// A route with opens shows patients that its address does not name.
const routes = [
  { page: "overview", title: "Overview", roles: ["officer"], build: overviewPage },
  { page: "cases", title: "Cases", roles: ["officer"], build: casesPage },
  { page: "case", title: "Case", roles: ["officer"], build: casePage, under: "cases", opens: "case" },
  { page: "reader", title: "Employee", roles: ["officer"], build: readerPage, under: "cases", opens: "employee" },
  { page: "record", title: "Patient record", roles: ["officer", "clinician"], build: recordPage },
  { page: "agents", title: "Practitioners", roles: ["officer", "clinician"], build: agentsPage },
  { page: "agent", title: "Practitioner or provider", roles: ["officer", "clinician"], build: agentPage, under: "agents" },
  { page: "privacy", title: "Privacy", roles: ["officer", "patient", "proxy"], build: privacyPage },
  { page: "reads", title: "Log of reads", roles: ["officer"], build: readsPage },
  { page: "admin", title: "Admin", roles: ["admin"], build: adminPage },
];

const main = document.querySelector("main");
const tour = await (await fetch("tour.json")).json(); // null outside the demo
let session = { checking: true }; // see watchSession
let caller = null; // whose name and pages this tab shows
let linkProblem = null; // why the sign-in link in the address did not work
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
    caller && h("button", { onclick: signOut }, "Sign out"));
}

/** With ask, a page about a patient waits for the user's word. */
function showPage({ ask } = {}) {
  const { page, params } = here();
  const allowed = allowedRoutes();
  const route = page ? allowed.find((r) => r.page === page) : allowed[0];
  showBar(route?.under ?? route?.page);
  if (!route) return show("No such page", () => missingPage(allowed[0]));
  if (route.page === "privacy" && !is("officer") && params.patient && !sameID(params.patient, caller.patient)) {
    return show("Not your record", otherPatientPage);
  }
  const [what, id] = route.opens ? [route.opens, params.id] : ["patient", params.patient];
  if (ask && id) return show(`Open this ${what}?`, () => arrivalPage(what, id, navigate));
  return show(route.title, (signal) => route.build({ page: route.page, params, caller, is, tour, signal }));
}

const sameID = (a, b) => a.trim().normalize() === b.trim().normalize();

/** Shows the page and moves the focus to its heading, unless the control that had it is still there. */
function navigate() {
  const control = showPage();
  if (!control) scrollTo(0, 0);
  (control ?? main.querySelector("h1")).focus({ preventScroll: true });
}

const clearAddress = () => history.replaceState(null, "", location.pathname);

/** Shows what the sign-in allows. While a link is in the address, nobody's data shows: whoever opened it may be someone else. */
function showSession() {
  const link = linkSecret(location.hash);
  caller = (!link && session.caller) || null;
  if (caller) return welcome();
  showBar();
  if (link ? !linkProblem : session.checking) return show("Signing in", waitingPage);
  if (!link && session.unconfirmed) return show("Still signed in", () => unconfirmedPage(session.unconfirmed, signOut));

  const why = link ? linkProblem.message : session.why;
  const earlier = link && (session.caller || session.unconfirmed) && { keep: leaveLink, end: signOut };
  show("Sign in", () => signInPage({ message: why && sentence(why), earlier, onSignedIn: leaveLink }));
  main.querySelector("input").focus();
}

const lastCallerSlot = "credence.last-caller";

/** Any site can open our address, and must not get a read logged in the user's name. Nor must a tab that someone else left. */
function welcome() {
  const reloaded = performance.getEntriesByType("navigation")[0].type === "reload" && sessionStorage.getItem(lastCallerSlot) === caller.id;
  sessionStorage.setItem(lastCallerSlot, caller.id);
  if (session.byUser) navigate();
  else showPage({ ask: !reloaded });
}

/** A link that fails ends no sign-in, since any site can make one up. It stays in the address, so that a reload shows no more. */
async function openLink() {
  const secret = linkSecret(location.hash);
  linkProblem = null;
  showSession();
  const problem = await signInWithLink(secret).catch((problem) => problem);
  if (secret !== linkSecret(location.hash)) return;
  if (!problem) return leaveLink();
  linkProblem = problem;
  showSession();
}

function leaveLink() {
  if (!linkSecret(location.hash)) return;
  clearAddress();
  showSession();
}

addEventListener("hashchange", () => {
  if (linkSecret(location.hash)) openLink();
  else if (caller) navigate();
  else showSession();
});

document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault(); // the fragment is the page's address
  main.focus();
});

watchSession((state) => {
  if (caller) clearAddress(); // the next user should not land on this patient
  session = state;
  showSession();
});
if (linkSecret(location.hash)) openLink();
