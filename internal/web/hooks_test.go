package web

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/go-jose/go-jose/v4"
	"github.com/redis/go-redis/v9"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/memo"
	"github.com/credence-health/credence/internal/publicdata"
)

// The samples and the schema are those that HL7, AHRQ and the Inferno project publish.
func TestPublishedHookRequests(t *testing.T) {
	dir, e := publicdata.Path(t, "cds-hooks"), servedEHR(t)
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }
	var swagger map[string]any
	must(0, yaml.Unmarshal([]byte(read("openapi/cds-hooks.yaml")), &swagger))
	published := jsonschema.NewCompiler()
	published.AssertFormat()
	must(0, published.AddResource("cds.json", swagger))
	fits := func(definition string, a answer) {
		t.Helper()
		if err := must(published.Compile("cds.json#/definitions/" + definition)).Validate(a.at()); err != nil || strings.Contains(a.text, "null") || strings.Contains(a.text, `""`) {
			t.Errorf("%s: %v", a.text, err)
		}
	}
	fits("CDS%20Service%20Information", e.call(200, "GET /cds-services", ""))
	e.post(experiences("tony", "bad", 5), record("1288992", "r", "tony"), record("example", "r", "tony"), record("1", "r", "newcomer"))

	const refused = -1
	for name, want := range map[string]struct{ view, sign int }{ // cards from each service
		"specification/request-patient-view.json":                 {1, refused},
		"specification/context-order-sign-r4.json":                {refused, refused}, // no whole request
		"ahrq-cql-services/active_person_invocation.json":         {1, refused},
		"ahrq-cql-services/missing_prefetch_keys_invocation.json": {1, refused},
		"ahrq-cql-services/null_prefetch_values_invocation.json":  {1, refused},
		"ahrq-cql-services/unhealthy_patient.json":                {0, refused},
		"ahrq-cql-services/Cher186_Crooks415.json":                {0, refused},
		"ahrq-cql-services/Adolfo777_Braun514.json":               {0, refused},
		"inferno-crd/order_sign_hook_request.json":                {refused, 1},
		"inferno-crd/order_select_hook_request.json":              {refused, refused},
		"inferno-crd/encounter_start_hook_request.json":           {refused, refused},
	} {
		for service, cards := range map[string]int{viewHook: want.view, signHook: want.sign} {
			if cards == refused {
				e.call(400, service, read(name))
				continue
			}
			a := e.call(200, service, read(name))
			if fits("CDS%20Response", a); len(a.at("cards").([]any)) != cards {
				t.Errorf("%s got %s, want %d cards", name, a.text, cards)
			}
		}
	}
	// Its user is a role whose holder is not given, so there is nothing to accept.
	whole := strings.Replace(read("specification/context-order-sign-r4.json"), "{", `{"hook":"order-sign","hookInstance":"1",`, 1)
	a := e.call(200, signHook, whole)
	if fits("CDS%20Response", a); a.at("cards", 0) == nil || a.at("cards", 0, "suggestions") != nil {
		t.Errorf("a role got %s", a.text)
	}
	for _, name := range []string{"accepted", "overridden", "override-reason"} {
		if a := e.call(200, viewHook+"/feedback", read("specification/feedback-"+name+".json")); a.at("confirmed") != 0.0 {
			t.Errorf("feedback on a stranger's card gave %s", a.text)
		}
	}
}

func TestBadHookRequests(t *testing.T) {
	e := servedEHR(t)
	e.call(404, "POST /cds-services/other", hookOf("Practitioner/karen", "alice"))
	e.call(412, viewHook, hookOf("Practitioner/karen", " "))
	e.call(412, viewHook, hookOf("", "alice"))
	e.call(400, viewHook, hookOf("Practitioner/karen", strings.Repeat("a", 5000)))
	for _, body := range []string{"", "[]", "{}", `{"feedback":[{"card":"c","outcome":"ignored"}]}`} {
		e.call(400, viewHook, body)
		e.call(400, viewHook+"/feedback", body)
	}
}

func TestOnlyAFreshJWTOfATrustedEHRPasses(t *testing.T) {
	e := servedEHR(t)
	const discovery = "GET /cds-services"
	refuse := func(token, why string) {
		t.Helper()
		if a := e.want(401, token, discovery, ""); !strings.Contains(a.text, why) {
			t.Errorf("refused with %s, want %q", a.text, why)
		}
	}
	at := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }
	for _, c := range []struct {
		changes
		why string
	}{
		{changes{"exp": at(-time.Second)}, "expired"},
		{changes{"iat": at(-time.Hour)}, "10 minutes ago"},
		{changes{"iat": at(time.Hour), "exp": at(2 * time.Hour)}, "not valid yet"},
		{changes{"nbf": at(time.Hour)}, "not valid yet"},
		{changes{"aud": e.URL()}, "aud must be"},
		{changes{"aud": e.URL() + "/cds-services/credence-order-sign"}, "aud must be"},
		{changes{"aud": nil}, "aud must be"},
		{changes{"iss": "https://stranger.example.org"}, "iss is not"},
		{changes{"jku": e.keysURL + "?other"}, "jku is not"},
		{changes{"jku": []string{e.keysURL}}, "jku is not"},
		{changes{"kid": "k2"}, "not signed with"},
		{changes{"kid": nil}, "needs a kid"},
		{changes{"jti": nil}, "needs a kid"},
		{changes{"exp": nil}, "needs a kid"},
		{changes{"iat": nil}, "needs a kid"},
	} {
		refuse(e.sign(discovery, c.changes), c.why)
	}
	stranger := must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))
	refuse(e.signWith(jose.SigningKey{Algorithm: jose.ES384, Key: stranger}, discovery, changes{"jti": "1"}), "not signed with")
	refuse(e.signWith(jose.SigningKey{Algorithm: jose.HS384, Key: e.keySet()}, discovery, nil), "public-key algorithm")
	claims := strings.Split(e.sign(discovery, nil), ".")[1]
	refuse(base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","kid":"k1"}`))+"."+claims+".", "public-key algorithm")

	// The forgery has not used up its id.
	token := e.sign(discovery, changes{"jti": "1", "jku": nil, "aud": []string{"other", e.URL() + "/cds-services"}})
	e.want(200, token, discovery, "")
	refuse(token, "has been used")
	e.want(200, e.sign(discovery, changes{"jti": "1", "iss": "another"}), discovery, "")
	e.want(401, e.sign("GET /v1/agents", nil), "GET /v1/agents", "")
}

func TestAnEHRsKeysInAFile(t *testing.T) {
	t.Parallel()
	e, key, file := newEHR(t), must(rsa.GenerateKey(rand.Reader, 2048)), filepath.Join(t.TempDir(), "keys.json")
	backend := embeddedBackend(t, "")
	e.options.Listen = "127.0.0.1:0"
	must(0, os.WriteFile(file, must(json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key, KeyID: "k1"}}})), 0o600))
	for _, keys := range []string{file, file + ".absent", "http://ehr.example.org/keys"} { // the first is private
		e.options.CDS.EHRs = map[string]string{ehrIssuer: keys}
		if _, err := Listen(e.options, backend, e.settings); !strings.Contains(fmt.Sprint(err), "--cds.ehr") {
			t.Fatalf("the keys %s gave %v", keys, err)
		}
	}
	must(0, os.WriteFile(file, must(json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), KeyID: "k1"}}})), 0o600))
	e.options.CDS.EHRs[ehrIssuer] = file
	e.site = serve(t, backend, e.options, e.settings)
	e.want(200, e.signWith(jose.SigningKey{Algorithm: jose.RS384, Key: key}, "GET /cds-services", changes{"jku": nil}), "GET /cds-services", "")
}

func TestOnlyAListedOriginCallsHooksFromABrowser(t *testing.T) {
	e := servedEHR(t)
	for _, c := range []struct {
		origin, path string
		allowed      bool
	}{{ehrIssuer, "/cds-services/credence-patient-view", true}, {"https://other.example.org", "/cds-services", false}, {ehrIssuer, "/v1/events", false}} {
		r := e.open("", "OPTIONS "+c.path, nil, "Origin", c.origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type")
		if r.Body.Close(); (r.Header.Get("Access-Control-Allow-Origin") == c.origin && r.StatusCode == http.StatusNoContent) != c.allowed {
			t.Errorf("the preflight of %v got %d %v", c, r.StatusCode, r.Header)
		}
	}
	body := hookOf("Practitioner/karen", "alice")
	if a := e.want(200, e.sign(viewHook, nil), viewHook, body, "Origin", ehrIssuer, "Sec-Fetch-Site", "cross-site"); a.header.Get("Access-Control-Allow-Origin") != ehrIssuer {
		t.Errorf("the page cannot read the answer: %v", a.header)
	}
	e.want(403, e.sign(viewHook, nil), viewHook, body, "Origin", "https://other.example.org", "Sec-Fetch-Site", "cross-site")
	e.want(403, e.role[auth.Ingest], "POST /v1/events", "", "Origin", ehrIssuer, "Sec-Fetch-Site", "cross-site")
}

func accepting(a answer) string {
	return fmt.Sprintf(`{"feedback":[{"card":%q,"outcome":"accepted","acceptedSuggestions":[{"id":%q}]}]}`, a.at("cards", 0, "uuid"), a.at("cards", 0, "suggestions", 0, "uuid"))
}

func overriding(a answer, reason int) string {
	return fmt.Sprintf(`{"feedback":[{"card":%q,"outcome":"overridden","overrideReason":{"reason":%s}}]}`,
		a.at("cards", 0, "uuid"), must(json.Marshal(a.at("cards", 0, "overrideReasons", reason))))
}

func (e *ehr) mustConfirm(fields float64, feedback string) {
	e.t.Helper()
	if a := e.call(200, viewHook+"/feedback", feedback); a.at("confirmed") != fields {
		e.t.Errorf("the feedback gave %s, want %v fields", a.text, fields)
	}
}

func TestFeedbackConfirmsWhatTheCardShowed(t *testing.T) {
	e := servedEHR(t)
	e.post(experiences("tony", "bad", 5), experiences("hart", "bad", 1), record("alice", "doubtful", "hart"), record("alice", "unrated", "newcomer"),
		`{"type":"alias","kind":"patient","id":"fhir-7","same_as":["alice"],"time":"2026-01-01"}`)
	view := func(user string) answer { return e.call(200, viewHook, hookOf(user, "fhir-7")) }
	if a := view("Practitioner/karen"); a.text != `{"cards":[]}`+"\n" {
		t.Fatalf("with nothing unreliable: %s", a.text)
	}
	for i := range 12 {
		e.post(record("alice", fmt.Sprintf("r%02d", i), "tony"))
	}
	if a := view("Patient/fhir-7"); a.at("cards", 0) != nil {
		t.Errorf("the patient got %s", a.text)
	}
	asRoleOf := func(holder string) answer {
		return e.call(200, viewHook, strings.Replace(hookOf("PractitionerRole/9", "fhir-7"), "{",
			`{"prefetch":{"user":{"resourceType":"PractitionerRole","id":"9","practitioner":{"reference":"Practitioner/`+holder+`"}}},`, 1))
	}
	for _, a := range []answer{view("Practitioner/tony"), asRoleOf("tony")} {
		if a.at("cards", 0) == nil || strings.Contains(a.text, "I have checked") {
			t.Errorf("the author got %s", a.text)
		}
	}

	first := asRoleOf("karen")
	for _, phrase := range []string{"Confirm 12 entries", "5 bad experiences", "the other 2", e.URL() + "/#/record?patient=fhir-7"} {
		if !strings.Contains(first.text, phrase) {
			t.Errorf("%q is not in %s", phrase, first.text)
		}
	}
	e.mustConfirm(0, overriding(first, 0))
	if a := e.want(200, e.sign(viewHook+"/feedback", changes{"iss": "another"}), viewHook+"/feedback", accepting(first)); a.at("confirmed") != 0.0 {
		t.Errorf("another EHR's feedback gave %s", a.text)
	}
	e.post(strings.Replace(record("alice", "r00", "tony"), "{", `{"provider":"ward","recorded":"`+time.Now().Format(time.RFC3339Nano)+`",`, 1))
	e.mustConfirm(9, accepting(first)) // of the ten that it listed, one has changed

	second := view("https://ehr.example.org/fhir/Practitioner/karen")
	e.mustConfirm(3, overriding(second, 1))
	if a := view("Practitioner/osei"); a.at("cards", 0) != nil {
		t.Errorf("all is confirmed, and there is %s", a.text)
	}
	log := e.want(200, e.role[auth.Officer], "GET /v1/reads?what=hook&patient=fhir-7", "")
	if len(log.at("reads").([]any)) != 7 || log.at("reads", 0, "name") != "Practitioner/osei" || log.at("reads", 0, "reader") != "ehr:"+ehrIssuer {
		t.Errorf("7 hooks left the log %s", log.text)
	}
}

func TestFeedbackBringsNoErasedPatientBack(t *testing.T) {
	e := servedEHR(t)
	e.post(experiences("tony", "bad", 5), record("zoe", "r", "tony"))
	card := e.call(200, viewHook, hookOf("Practitioner/karen", "zoe"))
	e.want(200, e.role[auth.Admin], "DELETE /v1/patients/zoe?logs=erase", "")
	e.mustConfirm(0, accepting(card))
	if log := e.want(200, e.role[auth.Officer], "GET /v1/reads", ""); strings.Contains(log.text, "zoe") {
		t.Errorf("the log of reads has %s", log.text)
	}
}

func TestWorkersShareUsedJWTsAndCards(t *testing.T) {
	t.Parallel()
	k, store, first := fakeKafka(t), miniredis.RunT(t), newEHR(t)
	client := redis.NewClient(&redis.Options{Addr: store.Addr()})
	t.Cleanup(func() { client.Close() })
	first.options.URL, first.settings.Memos = "https://credence.example.org", memo.InRedis(client, k.Namespace)
	second := *first
	first.site, second.site = workerSiteWith(t, k, store, first.options, first.settings).withRoles(), workerSiteWith(t, k, store, first.options, first.settings)

	first.post(experiences("tony", "bad", 5), record("alice", "r", "tony"))
	token, body := first.sign(viewHook, nil), hookOf("Practitioner/karen", "alice")
	card := first.want(200, token, viewHook, body)
	second.want(401, token, viewHook, body)
	second.mustConfirm(1, accepting(card))
	if a := first.call(200, viewHook, body); a.at("cards", 0) != nil {
		t.Errorf("it is confirmed, and there is %s", a.text)
	}
}
