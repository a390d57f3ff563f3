package web

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/schemas"
)

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	const anyone = "ingest admin clinician officer patient proxy"
	policy := map[string]string{
		"GET /v1/openapi.yaml":                  anyone,
		"GET /v1/me":                            anyone,
		"DELETE /v1/session":                    anyone,
		"POST /v1/session":                      "", // a link alone
		"POST /v1/events":                       "ingest admin",
		"POST /v1/checks":                       "admin",
		"POST /v1/fhir":                         "ingest",
		"PUT /v1/fhir/{type}/{id}":              "ingest",
		"DELETE /v1/fhir/{type}/{id}":           "ingest",
		"GET /v1/patients/{id}/records":         "clinician officer",
		"POST /v1/patients/{id}/audits":         "officer patient proxy",
		"GET /v1/patients/{id}/recommendations": "officer patient proxy",
		"GET /v1/agents":                        "clinician officer",
		"GET /v1/agents/{kind}/{id}":            "clinician officer",
		"GET /v1/agents/{kind}/{id}/evidence":   "officer",
		"GET /v1/agents/{kind}/{id}/records":    "officer",
		"POST /v1/patients/{id}/confirmations":  "clinician",
		"GET /cds-services":                     "", // an EHR's JWT alone
		"POST /cds-services/{id}":               "",
		"POST /cds-services/{id}/feedback":      "",
		"GET /v1/overview":                      "officer",
		"GET /v1/cases":                         "officer",
		"GET /v1/cases/{id}":                    "officer",
		"GET /v1/cases/{id}/care":               "officer",
		"POST /v1/cases/{id}/reviews":           "officer",
		"GET /v1/readers/{id}/accesses":         "officer",
		"GET /v1/reads":                         "officer",
		"GET /v1/loads":                         "admin",
		"DELETE /v1/loads/{id}":                 "admin",
		"GET /v1/patients/{id}/erasure":         "admin",
		"DELETE /v1/patients/{id}":              "admin",
		"GET /v1/holds":                         "admin",
		"PUT /v1/patients/{id}/holds":           "admin",
		"DELETE /v1/patients/{id}/holds":        "admin",
		"GET /v1/stream":                        "clinician officer patient",
	}
	onBoth(t, func(t *testing.T, s *site) {
		s.post(record("alice", "r", "alice"), access("alice", "dr", 1), experiences("alice", "bad", 3))
		_, expired := s.grant(auth.Grant{Name: "x", Role: auth.Officer, Lifetime: time.Nanosecond})
		id, revoked := s.grant(auth.Grant{Name: "x", Role: auth.Officer})
		s.want(200, revoked, "GET /v1/me", "")
		must(0, s.tokens.Revoke(t.Context(), id))
		foreign := embeddedSite(t).role[auth.Officer]

		for _, rt := range s.routes() {
			allowed, stated := policy[rt.pattern]
			if !stated {
				t.Fatalf("say here who may call %s", rt.pattern)
			}
			request, body := strings.NewReplacer("{id}", "alice", "{kind}", "practitioner", "{type}", "Patient").Replace(rt.pattern), ""
			if request == "POST /v1/events" || request == "POST /v1/checks" {
				body = record("alice", "r", "alice")
			}
			if strings.Contains(request, "/v1/fhir") {
				body = `{"resourceType":"Patient","id":"alice"}`
			}
			if strings.Contains(request, "/v1/cases/") {
				request, body = strings.Replace(request, "alice", s.openCase(), 1), `{"outcome":"proper"}`
			}
			if strings.HasSuffix(request, "/confirmations") {
				body = `{"record":"r"}`
			}
			if request == "DELETE /v1/loads/alice" {
				request = "DELETE /v1/loads/" + s.want(200, s.role[auth.Ingest], "POST /v1/events", record("bob", "r", "dr")).at("load").(string)
			}
			if request == "DELETE /v1/patients/alice" || request == "GET /v1/patients/alice/erasure" {
				request = strings.Replace(request, "alice", "zoe", 1) + "?logs=keep" // Alice's token is still needed
			}
			for _, token := range []string{"", "nonsense", "a.b.c", expired, revoked, foreign} {
				s.want(401, token, request, body)
			}
			for role, token := range s.role {
				status := 403
				switch {
				case rt.link, rt.ehr:
					status = 401
				case !strings.Contains(allowed, string(role)):
				case rt.pattern == "DELETE /v1/patients/{id}":
					status = 200
				case rt.pattern == "PUT /v1/patients/{id}/holds", strings.HasPrefix(request, "DELETE"):
					status = 204
				default:
					status = 200
				}
				s.want(status, token, request, body)
			}
			if strings.Contains(rt.pattern, "patients") {
				s.want(403, s.role[auth.Patient], strings.Replace(request, "alice", "bob", 1), "")
				s.want(403, s.role[auth.Proxy], strings.Replace(request, "alice", "bob", 1), "")
				s.want(403, s.role[auth.Patient], strings.Replace(request, "alice", "-", 1)+"?id=bob", "")
			}
		}
		for pattern := range s.probes() {
			s.want(200, "", pattern, "")
		}
		s.want(401, "", "GET /v1/nothing", "")
		s.want(404, s.role[auth.Officer], "GET /v1/nothing", "")
		s.want(405, s.role[auth.Officer], "GET /v1/events", "")
	})
}

func TestPatientReachesNoOtherPatientAndNoFlags(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		alice := s.role[auth.Patient]
		s.want(403, alice, "GET /v1/stream?patient=bob", "")
		s.want(400, alice, "GET /v1/stream?type=reputation", "")
		s.want(400, alice, "POST /v1/patients/alice/audits?id=bob", "")
		s.want(400, alice, "POST /v1/patients/-/audits?id=alice&id=bob", "")
		s.want(400, alice, "POST /v1/patients/alice/audits", `{"patient":"bob"}`)
		s.want(400, alice, "POST /v1/patients/alice/audits", `{"indicators":["a"`+strings.Repeat(`,"a"`, 200)+`]}`)

		hers, all := s.listen(alice, ""), s.listen(s.role[auth.Officer], "")
		s.post(access("alice", "dr-a", 1), access("bob", "dr-b", 1), record("alice", "r", "dr-a"), experiences("dr-a", "bad", 1), command("bob"))
		for seen := map[string]bool{}; len(seen) < 4; {
			event, _ := all()
			seen[event] = true
		}
		own := s.want(200, alice, "POST /v1/patients/alice/audits", "")
		for event := ""; event != "audit_result"; {
			var data answer
			event, data = hers()
			if data.at("patient") != "alice" || event == "reliability" || strings.Contains(data.text, "unusual") {
				t.Fatalf("the patient was sent %s", data.text)
			}
		}
		if own.at("accesses", 0, "doctor") != "dr-a" || strings.Contains(own.text, "unusual") {
			t.Errorf("the patient's audit: %s", own.text)
		}
	})
}

func TestRolesSeeTheirShareOfAResult(t *testing.T) {
	audit := &schemas.AuditResult{Accesses: []schemas.AuditedAccess{{Unusual: new(true), Reasons: []schemas.Reason{{Code: "suspect"}}}}}
	for _, c := range []struct {
		role   auth.Role
		result schemas.Result
		word   string
	}{{auth.Patient, audit, "unusual"}, {auth.Patient, audit, "suspect"}, {auth.Clinician, &schemas.Reputation{}, "evidence"}} {
		shown := func(role auth.Role) bool {
			return strings.Contains(string(must(encode(present(role, c.result)))), c.word)
		}
		if shown(c.role) || !shown(auth.Officer) {
			t.Errorf("%q must be for the officer and not the %s", c.word, c.role)
		}
	}
}

func TestStreamEndsWithItsToken(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		id, secret := s.grant(auth.Grant{Name: "x", Role: auth.Clinician})
		revoked := s.listen(secret, "")
		_, secret = s.grant(auth.Grant{Name: "x", Role: auth.Patient, Patient: "idle", Lifetime: 3 * time.Second})
		expiring := s.listen(secret, "")
		must(0, s.tokens.Revoke(t.Context(), id))
		s.post(record("alice", "r", "dr"))
		for _, next := range []func() (string, answer){revoked, expiring} {
			if event, data := next(); event != "end" || data.at("status") != 401.0 {
				t.Errorf("got %s %s, want the end", event, data.text)
			}
		}
	})
}

func TestFirstLinkSignsInOnceAndOnlyFromOurOrigin(t *testing.T) {
	s := serve(t, embeddedBackend(t, t.TempDir()), Options{}, Settings{})
	eventually(t, "a link is offered", func() bool { return strings.Contains(s.log.String(), linkFile) })
	link := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(s.dir, linkFile)))))
	secret := strings.TrimPrefix(link, s.URL()+"/#sign-in=")

	s.want(401, secret, "GET /v1/overview", "")
	s.want(403, secret, "POST /v1/session", "", "Sec-Fetch-Site", "cross-site")
	s.want(403, secret, "POST /v1/session", "", "Sec-Fetch-Site", "same-site") // another port
	s.want(403, secret, "POST /v1/session", "", "Origin", "http://127.0.0.1:1")
	s.want(421, secret, "POST /v1/session", "", "Host", "rebound.example")
	in := s.want(200, secret, "POST /v1/session", "", "Sec-Fetch-Site", "same-origin")
	s.want(401, secret, "POST /v1/session", "")
	token := in.at("token").(string)
	if in.header.Get("Set-Cookie") != "" || in.header.Get("Cache-Control") != "no-store" {
		t.Errorf("headers: %v", in.header)
	}
	s.want(403, token, "DELETE /v1/session", "", "Sec-Fetch-Site", "same-site")
	s.want(200, token, "GET /v1/overview", "")
	s.want(204, token, "DELETE /v1/session", "")
	s.want(401, token, "GET /v1/overview", "")

	kept := s.log.String() + string(must(os.ReadFile(filepath.Join(s.dir, "ledger.jsonl"))))
	if strings.Contains(kept, secret) || strings.Contains(kept, token) {
		t.Errorf("a secret is in the log or the ledger:\n%s", kept)
	}
}

func TestWorkersShareALedgerThatOutlivesRedis(t *testing.T) {
	t.Parallel()
	k, redis := fakeKafka(t), miniredis.RunT(t)
	first := workerSite(t, k, redis).withRoles()
	first.post(record("alice", "r", "dr"))
	first.want(200, first.role[auth.Clinician], "GET /v1/patients/alice/records", "")

	redis.FlushAll()
	second, officer := workerSite(t, k, redis), first.role[auth.Officer]
	if a := second.want(200, officer, "GET /v1/reads", ""); a.at("reads", 0, "name") != "clinician" {
		t.Errorf("the read was lost: %s", a.text)
	}
	if a := second.want(200, officer, "GET /v1/patients/alice/records", ""); a.at("records", 0, "id") != "r" {
		t.Errorf("the acknowledged record was lost: %s", a.text)
	}
	must(0, first.tokens.Revoke(t.Context(), first.want(200, officer, "GET /v1/me", "").at("id").(string)))
	second.want(401, officer, "GET /v1/me", "")

	_, link, _ := strings.Cut(must(first.Link(t.Context())), "=")
	won := make(chan bool)
	for i := range 8 {
		go func() {
			_, _, err := []*site{first, second}[i%2].tokens.SignIn(t.Context(), link)
			won <- err == nil
		}()
	}
	results := map[bool]int{}
	for range 8 {
		results[<-won]++
	}
	if results[true] != 1 {
		t.Errorf("one link signed in %d times", results[true])
	}
}

func TestJWT(t *testing.T) {
	t.Parallel()
	key, stranger := must(rsa.GenerateKey(rand.Reader, 2048)), must(rsa.GenerateKey(rand.Reader, 2048))
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: "RS256"}}}
	issuer := httptest.NewServer(provider)
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	options := Options{OIDC: auth.OIDC{Issuer: issuer.URL, Audience: "credence", RoleClaim: "realm.roles"}}
	type claims = map[string]any
	sign := func(key *rsa.PrivateKey, changes claims) string {
		all := claims{"iss": issuer.URL, "aud": "credence", "sub": "u", "scope": "api", "exp": time.Now().Add(time.Hour).Unix(),
			"realm": claims{"roles": []string{"patient", "other"}}, "patient": 9007199254740993}
		maps.Copy(all, changes)
		return oidctest.SignIDToken(key, "k", "RS256", string(must(json.Marshal(all))))
	}
	const audit = "POST /v1/patients/9007199254740993/audits"
	s := serve(t, embeddedBackend(t, ""), options, Settings{})
	s.want(200, sign(key, nil), audit, "")
	s.want(403, sign(key, nil), "POST /v1/patients/9007199254740992/audits", "")
	s.want(403, sign(key, claims{"patient": nil}), "GET /v1/stream", "")
	s.want(403, sign(key, claims{"realm": nil}), audit, "")
	s.want(200, sign(key, claims{"realm": claims{"roles": "officer"}}), "GET /v1/overview", "")
	s.want(401, sign(stranger, nil), audit, "")
	for _, wrong := range []claims{{"aud": "portal"}, {"iss": issuer.URL + "/x"}, {"exp": 1}, {"exp": nil}, {"sub": ""}} {
		s.want(401, sign(key, wrong), audit, "")
	}

	issuer.Close()
	s = serve(t, embeddedBackend(t, ""), options, Settings{}).withRoles()
	s.want(503, sign(key, nil), audit, "")
	s.post(record("alice", "r", "dr"))
}

func TestListeningBeyondLoopbackNeedsTLS(t *testing.T) {
	for _, listen := range []string{":8480", "0.0.0.0:8480", "[::]:8480", "credence.example:8480"} {
		if err := (Options{Listen: listen}).Validate(); !strings.Contains(fmt.Sprint(err), "--http.behind-proxy") {
			t.Errorf("%s in the clear: %v", listen, err)
		}
		for _, o := range []Options{{Listen: listen, BehindProxy: true}, {Listen: listen, Cert: "c", Key: "k"}} {
			if err := o.Validate(); err != nil {
				t.Error(err)
			}
		}
	}
}
