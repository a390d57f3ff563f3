//go:build browser

package dashboard_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/credence-health/credence/internal/auth"
)

const keptToken = `(localStorage.getItem("credence.token") ?? sessionStorage.getItem("credence.token") ?? "")`

func TestSignInAndOut(t *testing.T) {
	s := clinic(t)
	link := s.link()
	b := openTab(s, link)
	b.see(".account", "operator", "officer")
	if address := run(b, chromedp.Location()); address != s.URL()+"/" {
		t.Errorf("the address is still %s", address)
	}

	b.open(s.address("record", "patient", "ann"))
	b.see("mark", "allergies")
	run(b, chromedp.Reload())
	b.see("mark", "allergies")

	token := eval[string](b, keptToken)
	b.click("button", "Sign out")
	b.see("main", "You have signed out.")
	b.lacks("body", "allergies", "operator")
	if left := eval[string](b, keptToken) + eval[string](b, "location.hash"); left != "" {
		t.Errorf("signing out left %q", left)
	}
	b.excuse("status of 401")
	b.await(fmt.Sprintf(`fetch("v1/me", {headers: {Authorization: "Bearer %s"}}).then((r) => r.status === 401)`, token))

	b.open(link)
	b.see("main", "This sign-in link has been used")
	b.fill("credence_WRONG")
	b.see("[role=alert]", "The token is not known.")
	b.fill(s.link())
	b.see("h1", "Overview")
}

func TestSigningOutClearsOtherTabs(t *testing.T) {
	s := clinic(t)
	first := signedIn(s)
	first.open(s.address("privacy", "patient", "ann"))
	first.see("tbody", "allergies")

	second := watch(first.ctx, s)
	second.open(s.address("reads"))
	second.click("button", "Sign out")
	first.see("main", "You have signed out in another tab.")
	first.lacks("body", "allergies")
}

func TestARevokedTokenClearsThePage(t *testing.T) {
	s := clinic(t)
	token, secret, err := s.Tokens().Create(t.Context(), auth.Grant{Name: "Cleo", Role: auth.Clinician})
	check(t, err)
	b := openTab(s, s.address("record", "patient", "ann"))
	b.excuse("status of 401")
	b.fill(secret)
	b.see("mark", "allergies")
	if strings.Contains(eval[string](b, "JSON.stringify(localStorage)"), secret) {
		t.Error("a pasted token would outlast its tab")
	}

	check(t, s.Tokens().Revoke(t.Context(), token.ID))
	b.see("main", "The token has been revoked.")
	b.lacks("body", "allergies")
}

// A page that asked for more than its role may see would put a 403 in the console.
func TestEachRoleHasItsPages(t *testing.T) {
	s, tour := simulatedSite(t)
	b := openTab(s, s.URL()+"/")
	as := func(g auth.Grant, pages string) {
		t.Helper()
		b.see("h1", "Sign in")
		b.fill(s.token(g))
		b.see(".account", g.Name)
		if got := b.text(".bar nav a"); got != pages {
			t.Errorf("the %s has the pages %q, want %q", g.Role, got, pages)
		}
	}

	as(auth.Grant{Name: "Olga", Role: auth.Officer}, "Overview\nCases\nPatient record\nPractitioners\nPrivacy\nLog of reads")
	b.open(s.address("privacy", "patient", tour.Snooped))
	b.see("main", "Unusual reads", "Unusual read")
	b.click("button", "Sign out")

	as(auth.Grant{Name: "Cleo", Role: auth.Clinician}, "Patient record\nPractitioners")
	b.open(s.address("agent", "kind", "practitioner", "id", tour.Practitioner))
	b.see(".standing", "Unreliable")
	b.lacks("main", "Step by step")
	b.open(s.address("privacy", "patient", tour.Snooped))
	b.see("h1", "No such page")
	b.click("button", "Sign out")

	as(auth.Grant{Name: "Pat", Role: auth.Patient, Patient: tour.Snooped}, "Privacy")
	b.open(s.address("privacy", "patient", tour.Doubtful))
	b.see("h1", "This is not your record")
	b.click("a", "Go to your own record")
	b.see("main", "Patient id: "+tour.Snooped, "All reads")
	b.lacks("main", "Unusual", "unusual", tour.Doubtful)
	b.lacks("main a", "")
	b.click("button", "Sign out")

	as(auth.Grant{Name: "Feed", Role: auth.Ingest}, "")
	b.see("h1", "Nothing to show")
}

// The other origin is another port of the same host, which cookies would not keep out.
func TestAnotherOriginCannotUseTheSignIn(t *testing.T) {
	s := clinic(t)
	b := signedIn(s)
	token := eval[string](b, keptToken)

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><iframe name=sink></iframe><iframe src=%q></iframe>
			<form method=post target=sink action="%s/v1/patients/ann/audits"><button>Send</button></form>
			<a href=%[1]q>Follow</a>`, s.address("privacy", "patient", "ann"), s.URL())
	}))
	t.Cleanup(other.Close)
	visitor := watch(b.ctx, s)
	visitor.excuse(other.URL, "frame-ancestors", "status of 403", "net::ERR_", "status of 401")
	visitor.open(other.URL)

	if kept := eval[string](visitor, keptToken+" + document.cookie"); kept != "" {
		t.Errorf("the other origin can read %q", kept)
	}
	for _, attempt := range []string{
		`"/v1/patients/ann/records", {credentials: "include"}`,
		`"/v1/patients/ann/audits", {method: "POST", credentials: "include", mode: "no-cors"}`,
		`"/v1/session", {method: "DELETE", credentials: "include"}`,
		`"/v1/patients/ann/audits", {method: "POST", headers: {Authorization: "Bearer ` + token + `"}}`,
	} {
		if status := eval[int](visitor, "fetch("+quote(s.URL())+" + "+attempt+").then((r) => r.status, () => 0)"); status != 0 {
			t.Errorf("fetch(%s) was answered with %d", attempt, status)
		}
	}
	eval[bool](visitor, `new Promise((done) => {
		document.querySelector("[name=sink]").onload = () => done(true);
		document.forms[0].submit();
	})`)

	// A link does reach the signed-in dashboard, which asks before it reads.
	run(visitor, chromedp.WaitEvent(page.LoadEventFired, func(page.EventLoadEventFired) bool { return true }, chromedp.Click(chromedp.CSS("a"))))
	visitor.see("h1", "Open this patient?")
	if reads := s.lookUps("ann"); len(reads) != 0 {
		t.Errorf("the other origin got these logged: %v", reads)
	}

	visitor.click("button", "Open")
	visitor.see("main", "3 reads by 2 readers")
	if !slices.ContainsFunc(s.lookUps("ann"), func(r auth.Read) bool { return r.What == auth.ReadAudit }) {
		t.Error("the user's own audit is not in the log")
	}

	// Nor does a link with a wrong secret end the sign-in.
	visitor.open(s.URL() + "/#sign-in=credence_WRONG")
	visitor.click("button", "That was me")
	visitor.see("h1", "Overview")
}

func TestOddIDsStayTextAndStayReachable(t *testing.T) {
	ids := []struct{ id, shown, asName string }{
		{id: `<img src=x onerror=alert(1)>`},
		{id: `"'></bdi><script>alert(1)</script>`},
		{id: `javascript:alert(1)`},
		{id: `a/b/../c\d`},
		{id: `a?b=c&id=d#sign-in=e;%2F+ f`},
		{id: `__proto__`},
		{id: `constructor`},
		{id: `دكتور 王`},
		{id: strings.Repeat("w", 512)},
		{id: "a\x00b\nc\td\x1b[2J", shown: "aU+0000bU+000AcU+0009dU+001B[2J"},
		{id: "dr-\u202etrah\u200b", shown: "dr-trah", asName: "dr-U+202EtrahU+200B"},
	}
	s := emptySite(t)
	b := signedIn(s)
	for _, c := range ids {
		id, shown := c.id, cmp.Or(c.shown, c.id)
		indicator := cmp.Or(c.asName, shown) // a name keeps the invisible characters that an id loses
		reads := func(selector, text string) {
			t.Helper()
			b.await(fmt.Sprintf("[...document.querySelectorAll(%s)].some((e) => e.textContent === %s)", quote(selector), quote(text)))
			b.await(`!document.querySelector("main :is(img, script)") && ` + fitsWidth)
		}
		exactly := func(selector string) {
			t.Helper()
			reads(selector, shown)
		}

		// The one id serves as patient, record, doctor, field and indicator.
		b.click(".bar a", "Overview")
		b.see("h1", "Overview")
		b.see(".connection", "Live")
		s.post(experiences("practitioner", id, "bad", 9), record(id, id, id, id), access(id, id, 1, id))
		exactly(".feed a")
		b.click(".feed a", shown)
		exactly("h1")
		reads("mark", indicator)

		b.click(".tabs a", "Who read it")
		reads(".audits strong", indicator)
		b.click(".audits li:last-child button", indicator)
		reads("h2 bdi", indicator)
		b.see("main", "1 read by 1 reader")

		b.click(".tabs a", "Look-ups in Credence")
		exactly("td[data-label=Patient]")

		b.click(".tabs a", "Record")
		b.click(".sources a", shown)
		b.see(".standing", "9 bad experiences", "Named in 1 record.")
		exactly("h1")

		if c.shown == "" && len(id) < 50 {
			b.click(".bar a", "Patient record")
			b.see("h2", "Which patient?")
			b.fill(id)
			exactly("mark")
		}
	}
}
