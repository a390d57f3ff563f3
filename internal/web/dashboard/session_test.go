//go:build browser

package dashboard_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/credence-health/credence/internal/auth"
)

var (
	ann  = auth.Grant{Name: "Ann", Role: auth.Patient, Patient: "ann"}
	olga = auth.Grant{Name: "Olga", Role: auth.Officer}
	otto = auth.Grant{Name: "Otto", Role: auth.Officer}
)

// awaitEnded waits until the server refuses a token.
func (s *site) awaitEnded(token string) {
	s.t.Helper()
	for start := time.Now(); s.accepts(token); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			s.t.Fatal("the token still works")
		}
	}
}

func (s *site) accepts(token string) bool {
	status, _ := s.call(token, http.MethodGet, "/v1/me", "")
	return status == http.StatusOK
}

func (s *site) blames(name, patient string) bool {
	return slices.ContainsFunc(s.lookUps(patient), func(r auth.Read) bool { return r.Name == name })
}

// beside opens another tab of the same browser.
func (b *tab) beside(s *site, address string) *tab {
	other := watch(b.ctx, s)
	other.excuse(b.excused...)
	other.open(address)
	return other
}

func TestASecondPersonReplacesTheFirstInEveryTab(t *testing.T) {
	s := clinic(t)
	first := openTab(s, s.linkFor(olga))
	first.excuse("status of 401")
	first.see(".account", "Olga")
	first.open(s.address("privacy", "patient", "ann"))
	first.see("tbody", "allergies")
	olgas := eval[string](first, keptToken)

	second := first.beside(s, s.linkFor(otto))
	second.see(".account", "Otto")
	if s.accepts(olgas) {
		t.Error("the replaced session still works")
	}
	first.front()
	first.see(".account", "Otto")
	first.see("h1", "Overview")
	first.lacks("body", "Olga", "allergies")
	if s.blames("Otto", "ann") {
		t.Error("the log blames Otto for Olga's page")
	}

	// A pasted token replaces a session too.
	ottos := eval[string](first, keptToken)
	first.open(s.URL() + "/#sign-in=credence_WRONG")
	first.see("h1", "Sign in")
	first.fill(s.token(ann))
	first.see("h1", "Who has read your record")
	second.see(".account", "Ann")
	s.awaitEnded(ottos)
}

// A tab gets no event for its own write, so it is here in the state of one that has not heard yet.
func TestATabThatHasNotHeardOfTheChangeBlamesNobody(t *testing.T) {
	s := clinic(t)
	b := openTab(s, s.linkFor(olga))
	b.excuse("status of 409")
	b.see(".account", "Olga")
	b.open(s.address("privacy", "patient", "ann"))
	b.see(".audits button", "allergies")
	b.see("tbody", "allergies")
	olgas := eval[string](b, keptToken)

	eval[bool](b, fmt.Sprintf(`(localStorage.setItem("credence.token", %q), %s.click(), true)`, s.token(otto), matching(".audits button", "allergies")))
	b.see(".account", "Otto")
	b.lacks("body", "allergies")
	if s.blames("Otto", "ann") {
		t.Error("the log blames Otto for a click on Olga's page")
	}
	s.awaitEnded(olgas)
}

func TestATabThatSomeoneElseLeftAsksBeforeItReloadsAPatient(t *testing.T) {
	s := clinic(t)
	b := signedIn(s)
	b.open(s.address("privacy", "patient", "ann"))
	b.see("tbody", "allergies")
	// So it goes when the browser has unloaded a tab to save memory.
	eval[bool](b, fmt.Sprintf(`(onpagehide = () => (history.replaceState = () => {}, localStorage.setItem("credence.token", %q)), true)`, s.token(otto)))
	run(b, chromedp.Reload())
	b.see(".account", "Otto")
	b.see("h1", "Open this patient?")
	if s.blames("Otto", "ann") {
		t.Error("the log blames Otto for a tab that was left open")
	}
}

func TestAUsedLinkShowsNothingOfWhoeverIsSignedIn(t *testing.T) {
	s := clinic(t)
	used := s.linkFor(auth.Grant{Name: "Bob", Role: auth.Patient, Patient: "bob"})
	_, secret, _ := strings.Cut(used, "=")
	s.call(secret, http.MethodPost, "/v1/session", "")
	first := openTab(s, s.linkFor(ann))
	first.excuse("status of 401")
	first.see("tbody", "allergies")
	anns, reads := eval[string](first, keptToken), len(s.lookUps("ann"))

	refused := func(b *tab) {
		t.Helper()
		b.see("main", "This sign-in link has been used", "This browser is still signed in")
		b.lacks("body", "Ann", "allergies", "Privacy")
	}
	first.open(used)
	refused(first)
	second := first.beside(s, used)
	refused(second)
	run(second, chromedp.Reload())
	refused(second)
	second.look("used-link")
	if len(s.lookUps("ann")) != reads || !s.accepts(anns) {
		t.Error("the used link read Ann's data, or ended her session")
	}

	second.click("button", "Sign out")
	s.awaitEnded(anns)
	second.lacks("main", "still signed in")
}

func TestAPastedTokenServesEveryTabAndLeavesThemAll(t *testing.T) {
	s := clinic(t)
	token := s.token(ann)
	first := openTab(s, s.URL()+"/")
	first.see("h1", "Sign in")
	waiting := first.beside(s, s.URL()+"/")
	waiting.see("h1", "Sign in")
	waiting.fill(token)
	waiting.see("tbody", "allergies")
	first.front()
	first.see("tbody", "allergies")
	if strings.Contains(eval[string](first, "JSON.stringify(localStorage)"), token) {
		t.Error("the pasted token would outlast its tabs")
	}

	// This tab is elsewhere during the sign-out, and comes back with its sessionStorage.
	away := first.beside(s, s.URL()+"/")
	away.see("tbody", "allergies")
	away.excuse("/favicon.ico") // which a picture has no way to name
	away.open(s.URL() + "/icon.svg")

	first.front()
	first.click("button", "Sign out")
	waiting.see("main", "You have signed out in another tab.")
	away.open(s.URL() + "/")
	away.see("h1", "Sign in")
	for _, b := range []*tab{first, waiting, away} {
		b.lacks("body", "Ann", "allergies")
		if strings.Contains(eval[string](b, "JSON.stringify([localStorage, sessionStorage])"), token) {
			t.Error("a tab still has the token")
		}
	}
}

// The privacy page has no stream, and fetches nothing while it is read.
func TestAStillPageClearsWhenItsTokenEnds(t *testing.T) {
	s := clinic(t)
	front := s.behindProxy()
	token, secret, err := s.Tokens().Create(t.Context(), olga)
	check(t, err)
	b := openTab(s, s.address("privacy", "patient", "ann"))
	b.excuse("status of 401", "status of 503")
	b.see("h1", "Sign in")
	b.fill(secret)
	b.see("tbody", "allergies")
	check(t, s.Tokens().Revoke(t.Context(), token.ID))
	b.see("main", "The token has been revoked.")
	b.lacks("body", "Olga", "allergies")
	if address := eval[string](b, "location.hash"); address != "" {
		t.Errorf("the next user would land on %s", address)
	}

	// A token expires even while the server cannot say so, and though this machine's clock is an hour slow.
	eval[bool](b, "((now) => (Date.now = () => now() - 3600_000, true))(Date.now)")
	brief := ann
	brief.Lifetime = 8 * time.Second
	b.fill(s.token(brief))
	b.see("tbody", "allergies")
	front.fail("/v1/")
	b.see("main", "The token has expired.")
	b.lacks("body", "Ann", "allergies")
}

func TestAnOutageIsNoSignOut(t *testing.T) {
	s := clinic(t)
	front := s.behindProxy()
	b := openTab(s, s.linkFor(ann))
	b.excuse("status of 503")
	b.see("tbody", "allergies")
	token := eval[string](b, keptToken)

	front.fail("/v1/me")
	for start := time.Now(); front.failed.Load() < 2 && time.Since(start) < patience; time.Sleep(20 * time.Millisecond) {
		b.see("tbody", "allergies")
	}
	run(b, chromedp.Reload())
	b.look("unconfirmed", "This browser is still signed in", "The issuer is down.")
	b.lacks("body", "Token or sign-in link", "allergies")
	front.fail("")
	b.see("tbody", "allergies")

	// A sign-out that the server missed reaches it later.
	front.fail("/v1/session")
	b.click("button", "Sign out")
	b.see("main", "the server could not be told")
	front.fail("")
	s.awaitEnded(token)
}
