package auth

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
)

const (
	issuerURL     = "https://issuer.test"
	discoveryPath = "/.well-known/openid-configuration"
	keysPath      = "/keys"
)

// A fakeIssuer stands in for the network, so that tests can run on a fake clock.
type fakeIssuer struct {
	*Issuer

	mu       sync.Mutex
	keys     []string // the ids of those published
	faults   map[string]http.HandlerFunc
	requests map[string]int
}

func newFakeIssuer(settings OIDC) *fakeIssuer {
	settings.Issuer, settings.Audience = issuerURL, "credence"
	f := &fakeIssuer{Issuer: NewIssuer(settings), keys: []string{"a"}, faults: map[string]http.HandlerFunc{}, requests: map[string]int{}}
	f.Issuer.keys.client.Transport = f
	return f
}

func (f *fakeIssuer) publish(keys ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.keys = keys
}

// answer puts a handler in place of a path's own, which nil brings back.
func (f *fakeIssuer) answer(path string, handler http.HandlerFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults[path] = handler
}

// fetches counts the times that the issuer was asked for its keys, each of which starts with discovery.
func (f *fakeIssuer) fetches() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.requests[discoveryPath]
}

func (f *fakeIssuer) RoundTrip(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	f.requests[r.URL.Path]++
	fault, keys := f.faults[r.URL.Path], f.keys
	f.mu.Unlock()
	w := httptest.NewRecorder()
	switch {
	case fault != nil:
		fault(w, r)
	case r.URL.Path == discoveryPath:
		fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":%q}`, issuerURL, issuerURL+keysPath)
	default:
		members := []string{`{"kty":"of the future","kid":"a"}`}
		for _, id := range keys {
			members = append(members, string(must(jose.JSONWebKey{Key: keyNamed(id).Public(), KeyID: id}.MarshalJSON())))
		}
		fmt.Fprintf(w, `{"keys":[%s]}`, strings.Join(members, ","))
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func keyNamed(id string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(id))
	return ed25519.NewKeyFromSeed(seed[:])
}

// A draft is a token to be signed. Its claims are JSON members, laid over the five that
// every token has, and a null takes one away.
type draft struct{ key, typ, claims string }

func (d draft) sign() string {
	all := map[string]any{"iss": issuerURL, "aud": "credence", "sub": "u", "iat": time.Now().Unix(), "exp": time.Now().Add(24 * time.Hour).Unix()}
	var changes map[string]any
	must(0, json.Unmarshal([]byte("{"+d.claims+"}"), &changes))
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	id := cmp.Or(d.key, "a")
	options := new(jose.SignerOptions).WithHeader("kid", id)
	if d.typ != "" {
		options.WithType(jose.ContentType(d.typ))
	}
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: keyNamed(id)}, options))
	return must(must(signer.Sign(must(json.Marshal(all)))).CompactSerialize())
}

func signedWith(key string) string { return draft{key: key, typ: "at+jwt"}.sign() }

func (f *fakeIssuer) want(t *testing.T, want error, token, when string) {
	t.Helper()
	if _, err := f.Check(t.Context(), token); !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", when, err, want)
	}
}

// The shapes are those of each issuer's reference. Every token is addressed to us,
// as an ID token is where one registration serves as both the client and the API.
func TestOnlyAccessTokensAreAccepted(t *testing.T) {
	byUse := map[tokenUse]map[string]draft{
		useAccess: {
			"RFC 9068":                   {typ: "at+jwt", claims: `"client_id":"credence","jti":"1"`},
			"RFC 9068, in full":          {typ: "application/AT+JWT"},
			"Keycloak":                   {typ: "JWT", claims: `"typ":"Bearer","azp":"credence","scope":"openid"`},
			"Keycloak before 25":         {typ: "JWT", claims: `"typ":"Bearer","azp":"credence","scope":"openid","nonce":"n"`},
			"Entra 2.0, a user":          {typ: "JWT", claims: `"azp":"credence","azpacr":"0","scp":"read","ver":"2.0"`},
			"Entra 2.0, an application":  {typ: "JWT", claims: `"azp":"credence","azpacr":"1","roles":["ingest"],"ver":"2.0"`},
			"Entra 1.0, an application":  {typ: "JWT", claims: `"appid":"credence","appidacr":"2","roles":["ingest"],"ver":"1.0"`},
			"Okta":                       {claims: `"jti":"AT.1","cid":"portal","uid":"u","scp":["openid"],"auth_time":1`},
			"Auth0, a user":              {typ: "JWT", claims: `"aud":["credence","https://issuer.test/userinfo"],"azp":"portal","scope":"openid"`},
			"Auth0, with no scope":       {typ: "JWT", claims: `"azp":"lab","gty":"client-credentials"`},
			"Cognito":                    {claims: `"aud":null,"token_use":"access","client_id":"credence","scope":"openid"`},
			"Cognito, for a resource":    {claims: `"token_use":"access","client_id":"portal"`},
			"for an API, with its nonce": {claims: `"azp":"portal","scp":"read","nonce":"n"`},
		},
		useIdentity: {
			"the least that Core allows": {},
			"with two audiences":         {typ: "JWT", claims: `"aud":["portal","credence"],"azp":"portal"`},
			"of the hybrid flow":         {claims: `"c_hash":"h","scope":"openid"`},
			"with a scope":               {claims: `"nonce":"n","scope":"openid"`},
			"asked for by another party": {claims: `"nonce":"n","azp":"phone"`},
			"typed as such":              {typ: "id_token+jwt", claims: `"scope":"openid"`},
			"Keycloak":                   {typ: "JWT", claims: `"typ":"ID","azp":"credence","at_hash":"h","sid":"s"`},
			"Entra":                      {typ: "JWT", claims: `"nonce":"n","roles":["officer"],"ver":"2.0"`},
			"Entra, with no nonce":       {typ: "JWT", claims: `"roles":["officer"],"tid":"t","ver":"2.0"`},
			"Okta":                       {claims: `"jti":"ID.1","amr":["pwd"],"idp":"i","at_hash":"h"`},
			"Auth0":                      {typ: "JWT", claims: `"sid":"s","name":"U"`},
			"Cognito":                    {claims: `"token_use":"id","cognito:username":"u"`},
		},
		useOther: {
			"a logout token":          {typ: "logout+jwt", claims: `"scope":"openid"`},
			"an untyped logout token": {claims: `"events":{"http://schemas.openid.net/event/backchannel-logout":{}}`},
			"a refresh token":         {typ: "JWT", claims: `"typ":"Refresh","azp":"portal","scope":"openid"`},
		},
	}
	strict, lenient := newFakeIssuer(OIDC{}), newFakeIssuer(OIDC{AcceptIDTokens: true})
	for use, drafts := range byUse {
		for name, d := range drafts {
			strict.want(t, map[tokenUse]error{useIdentity: errNotAccess, useOther: errNotAccess}[use], d.sign(), name)
			lenient.want(t, map[tokenUse]error{useOther: errNotAccess}[use], d.sign(), name+", where ID tokens are accepted")
		}
	}
}

func TestClaimsRuleATokenOutWithoutAFetch(t *testing.T) {
	f := newFakeIssuer(OIDC{})
	for claims, want := range map[string]error{
		`"iss":"https://issuer.test/"`:                               errIssuer,
		`"aud":["portal"]`:                                           errAudience,
		`"aud":null,"client_id":"credence"`:                          errAudience,
		`"aud":null,"token_use":"access","client_id":"portal"`:       errAudience,
		`"aud":"portal","token_use":"access","client_id":"credence"`: errAudience,
		`"sub":""`:          errSubject,
		`"exp":null`:        errNoExpiry,
		`"exp":1`:           errExpired,
		`"exp":"tomorrow"`:  errMalformed,
		`"nbf":99999999999`: errEarly,
	} {
		f.want(t, want, draft{typ: "at+jwt", claims: claims}.sign(), claims)
	}
	payload := strings.Split(signedWith("a"), ".")[1]
	f.want(t, errMalformed, "eyJhbGciOiJub25lIn0."+payload+".", "alg none")
	f.want(t, errMalformed, "eyJhbGciOiJIUzI1NiJ9."+payload+".c2ln", "alg HS256")
	if n := f.fetches(); n != 0 {
		t.Errorf("%d fetches, want none", n)
	}
}

func TestChangedClaimsAreRefused(t *testing.T) {
	parts := strings.Split(signedWith("a"), ".")
	parts[1] = strings.Split(draft{claims: `"roles":"officer"`}.sign(), ".")[1]
	newFakeIssuer(OIDC{}).want(t, errSignature, strings.Join(parts, "."), "another token's signature")
}

func TestPatientClaimIsReadAsEventsAre(t *testing.T) {
	f := newFakeIssuer(OIDC{})
	for claim, want := range map[string]string{`" Zoe\u0308 "`: "Zo\u00eb", `17`: "17", `0`: "", `"unknown"`: "", `"N/A"`: "", `["a","b"]`: ""} {
		caller := must(f.Check(t.Context(), draft{typ: "at+jwt", claims: `"roles":"patient","patient":` + claim}.sign()))
		if caller.Patient != want || slices.Contains(caller.Roles, Patient) != (want != "") {
			t.Errorf("%s: got %+v, want the patient %q", claim, caller, want)
		}
	}
}

func FuzzClaims(f *testing.F) {
	f.Add("JWT", `{"typ":"Bearer","aud":["credence"],"azp":"portal","realm":{"roles":["patient"]},"patient":17}`)
	f.Add("", `{"token_use":"access","client_id":"credence","realm.roles":"officer"}`)
	f.Fuzz(func(t *testing.T, mediaType, payload string) {
		var all claims
		if json.Unmarshal([]byte(payload), &all) != nil {
			return
		}
		if useOf(mediaType, all) == useAccess && all.id("token_use") == "id" && !strings.HasSuffix(strings.ToLower(mediaType), "at+jwt") {
			t.Error("an ID token passes for an access token")
		}
		caller := OIDC{RoleClaim: "realm.roles"}.caller(registeredClaims{}, all)
		if slices.Contains(caller.Roles, Patient) != IsID(caller.Patient) {
			t.Errorf("the role patient and its id must go together: %+v", caller)
		}
	})
}
