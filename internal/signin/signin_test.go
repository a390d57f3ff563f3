//go:build integration

package signin

import (
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/stacktest"
)

// The steps share one site, which is slow to start. Each can also run alone.
func TestSignIn(t *testing.T) {
	s := newSite(t)
	t.Run("access tokens give their roles", s.accessTokens)
	t.Run("no other token of the issuer works", s.otherTokens)
	// These mostly wait, and leave the issuer as it is, so they run side by side.
	var steps sync.WaitGroup
	steps.Go(func() { t.Run("a token works on both workers until it is revoked", s.ownToken) })
	steps.Go(func() { t.Run("a session works on both workers until it is ended on either", s.session) })
	steps.Go(func() { t.Run("a link works once across both workers", s.linkWorksOnce) })
	steps.Go(func() { t.Run("nothing outlives an access token", s.expiry) })
	steps.Wait()
	t.Run("a new key works and a withdrawn one does not", s.keyWithdrawal)
	t.Run("unknown keys cause few fetches", s.unknownKeys)
	t.Run("an issuer that is not trusted gives 503", s.untrustedIssuer)
	t.Run("an outage gives 503 until it ends", s.outages)
	t.Run("no token is logged", func(t *testing.T) {
		for _, w := range s.both() {
			if log := w.log(); strings.Contains(log, "eyJ") || strings.Contains(log, "credence_") {
				t.Errorf("a token is in the log of %s:\n%s", w.name, log)
			}
		}
	})
}

type caller struct {
	ID string `json:"id"`
}

type session struct {
	Token  string `json:"token"`
	Caller caller `json:"caller"`
}

func record(id string) string {
	return fmt.Sprintf(`{"type":"record","id":%q,"patient":"p1","practitioner":"d1","fields":[{"name":"pulse"}]}`, id)
}

func (s *site) ownToken(t *testing.T) {
	token := s.token(t, "create", "--role", "clinician", "--name", "Cleo")
	s.wantOfBoth(t, 200, token, `"Cleo"`)
	wantEnd := s.listenToBoth(t, token)
	s.token(t, "revoke", decode[caller](t, s.a.want(t, 200, token, "GET /v1/me", nil)).ID)
	s.wantOfBoth(t, 401, token, "revoked")
	wantEnd(401, "revoked")
}

func (s *site) session(t *testing.T) {
	for _, end := range []func(session){
		func(in session) { s.a.want(t, 204, in.Token, "DELETE /v1/session", nil) },
		func(in session) { s.b.want(t, 204, in.Token, "DELETE /v1/session", nil) },
		func(in session) { s.token(t, "revoke", in.Caller.ID) },
	} {
		in := decode[session](t, s.a.want(t, 200, s.link(t, "Olive"), "POST /v1/session", nil))
		s.wantOfBoth(t, 200, in.Token, `"Olive"`)
		wantEnd := s.listenToBoth(t, in.Token)
		end(in)
		s.wantOfBoth(t, 401, in.Token, "revoked")
		wantEnd(401, "revoked")
	}
}

func (s *site) linkWorksOnce(t *testing.T) {
	for range 5 {
		var (
			link     = s.link(t, "Olive")
			tries    sync.WaitGroup
			mu       sync.Mutex
			statuses = map[int]int{}
		)
		for i := range 8 {
			tries.Go(func() {
				status, _ := s.both()[i%2].call(link, "POST /v1/session", nil)
				mu.Lock()
				defer mu.Unlock()
				statuses[status]++
			})
		}
		tries.Wait()
		if want := map[int]int{200: 1, 401: 7}; !maps.Equal(statuses, want) {
			t.Errorf("eight tries at once got %v, want %v", statuses, want)
		}
		for _, w := range s.both() {
			w.want(t, 401, link, "POST /v1/session", nil, "has been used")
		}
	}
}

func (s *site) accessTokens(t *testing.T) {
	lab, officer, patient := s.signIn(t, "lab", "").Access, s.signIn(t, "credence", "olga").Access, s.signIn(t, "portal", "alice").Access
	if plain, typed := header(t, officer)["typ"], header(t, patient)["typ"]; plain != "JWT" || typed != "at+jwt" {
		t.Fatalf("the types are %v and %v: the test needs Keycloak's own and that of RFC 9068", plain, typed)
	}
	s.a.want(t, 200, lab, "POST /v1/events", record("r1"))
	s.b.want(t, 200, officer, "GET /v1/patients/p1/records", nil, `"r1"`)
	s.a.want(t, 200, officer, "GET /v1/reads?patient=p1&what=records", nil, `"olga"`, fmt.Sprint("oidc:", payload(t, officer)["sub"]))
	for _, w := range s.both() {
		w.want(t, 200, patient, "POST /v1/patients/p1/audits", nil)
		w.want(t, 403, patient, "POST /v1/patients/p2/audits", nil)
		w.want(t, 403, lab, "GET /v1/patients/p1/records", nil)
	}
}

func (s *site) otherTokens(t *testing.T) {
	olga := s.signIn(t, "credence", "olga")
	if claims := payload(t, olga.ID); claims["aud"] != "credence" || claims["realm_access"] == nil {
		t.Fatalf("the ID token must have our audience and a role, or it shows nothing: %v", claims)
	}
	s.wantOfBoth(t, 200, olga.Access)
	s.wantOfBoth(t, 401, olga.ID, "not its ID token")
	s.wantOfBoth(t, 401, olga.Refresh)
	s.wantOfBoth(t, 401, s.signIn(t, "canteen", "olga").Access, "--oidc.audience")
	s.wantOfBoth(t, 401, s.grant(t, "/realms/master", "admin", "").Access, "--oidc.issuer")
}

func (s *site) expiry(t *testing.T) {
	lab, token := s.signIn(t, "lab", "").Access, s.signIn(t, "kiosk", "olga").Access
	wantEnd := s.listenToBoth(t, token)
	s.a.want(t, 401, token, "POST /v1/session", nil) // a session would last longer than the token
	time.Sleep(time.Until(time.Unix(int64(payload(t, token)["exp"].(float64)), 0)))
	s.a.want(t, 200, lab, "POST /v1/events", record("too-late"))
	s.wantOfBoth(t, 401, token, "expired")
	if sent := wantEnd(401, "expired"); strings.Contains(sent, "too-late") {
		t.Errorf("a result was sent after the token had expired:\n%s", sent)
	}
}

func (s *site) keyWithdrawal(t *testing.T) {
	old := s.signIn(t, "credence", "olga").Access
	wantEnd := s.listenToBoth(t, old)
	s.addKey(t, 1000)
	renewed := s.signIn(t, "credence", "olga").Access
	if header(t, renewed)["kid"] == header(t, old)["kid"] {
		t.Fatal("Keycloak still signs with the old key")
	}
	s.wantOfBoth(t, 200, renewed)
	s.wantOfBoth(t, 200, old)

	s.withdrawKeyOf(t, old)
	time.Sleep(keyMaxAge)
	s.wantOfBoth(t, 401, old, "current keys")
	s.wantOfBoth(t, 200, renewed)
	wantEnd(401, "current keys")
}

func (s *site) unknownKeys(t *testing.T) {
	token := s.signIn(t, "credence", "olga").Access
	_, rest, _ := strings.Cut(token, ".")
	began, before := time.Now(), s.keyFetches.Load()
	for i := range 100 {
		unknown := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"alg":"RS256","kid":"%d"}`, i))
		s.a.want(t, 401, unknown+"."+rest, "GET /v1/me", nil, "current keys")
	}
	s.a.want(t, 200, token, "GET /v1/me", nil)
	// Three at once and then one in each half of the age, and one that either worker had under way.
	if got, most := s.keyFetches.Load()-before, 3+int64(time.Since(began)/(keyMaxAge/2))+2; got > most {
		t.Errorf("100 unknown keys caused %d fetches, want at most %d", got, most)
	}
}

func (s *site) untrustedIssuer(t *testing.T) {
	w := s.startWorker(t, "a worker that lacks the issuer's authority", "SSL_CERT_FILE=")
	w.awaitOK(t, w.endpoint, "/healthz")
	w.want(t, 503, s.signIn(t, "credence", "olga").Access, "GET /v1/me", nil, "OIDC issuer")
	wantPhrases(t, "the log", w.log(), "unknown authority")
}

func (s *site) outages(t *testing.T) {
	jwt, own := s.signIn(t, "credence", "olga").Access, s.token(t, "create", "--role", "officer")
	for _, path := range []string{keysPath, discoveryPath} {
		wantEnd := s.listenToBoth(t, jwt)
		s.down.Store(path)
		time.Sleep(keyMaxAge)
		s.wantOfBoth(t, 503, jwt, "OIDC issuer")
		s.wantOfBoth(t, 200, own)
		wantEnd(503, "OIDC issuer")

		s.down.Store("")
		for _, w := range s.both() {
			wantPhrases(t, "the log of "+w.name, w.log(), path+": 502 Bad Gateway")
			stacktest.Eventually(t, "accept the token again", func() error { return w.check(200, jwt, "GET /v1/me") })
		}
	}
}
