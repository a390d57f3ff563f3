package web

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/credence-health/credence/internal/memo"
)

const (
	viewHook, signHook = "POST /cds-services/credence-patient-view", "POST /cds-services/credence-order-sign"
	ehrIssuer          = "https://ehr.example.org"
)

// An ehr calls a site's CDS Hooks, and serves its own keys on loopback.
type ehr struct {
	*site
	key      *ecdsa.PrivateKey
	keysURL  string
	options  Options
	settings Settings
}

func newEHR(t testing.TB) *ehr {
	e := &ehr{key: must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))}
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(e.keySet()) }))
	t.Cleanup(keys.Close)
	e.keysURL = keys.URL + "/jwks.json"
	e.options.CDS = CDS{EHRs: map[string]string{ehrIssuer: e.keysURL, "another": e.keysURL}, Origins: []string{ehrIssuer}}
	e.settings.Memos, _ = memo.InFolder(t.TempDir())
	return e
}

func (e *ehr) keySet() []byte {
	return must(json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: e.key.Public(), KeyID: "k1", Use: "sig"}}}))
}

func servedEHR(t *testing.T) *ehr {
	t.Parallel()
	e := newEHR(t)
	e.site = serve(t, embeddedBackend(t, t.TempDir()), e.options, e.settings).withRoles()
	return e
}

// changes replace claims, or the headers kid and jku. A nil takes one out.
type changes map[string]any

func (e *ehr) sign(request string, c changes) string {
	return e.signWith(jose.SigningKey{Algorithm: jose.ES384, Key: e.key}, request, c)
}

func (e *ehr) signWith(key jose.SigningKey, request string, c changes) string {
	_, path, _ := strings.Cut(request, " ")
	claims := changes{
		"iss": ehrIssuer, "aud": e.URL() + path, "iat": time.Now().Unix(), "exp": time.Now().Add(5 * time.Minute).Unix(), "jti": rand.Text(),
		"kid": "k1", "jku": e.keysURL,
	}
	maps.Copy(claims, c)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	headers := new(jose.SignerOptions).WithType("JWT")
	for _, name := range []string{"kid", "jku"} {
		if claims[name] != nil {
			headers.WithHeader(jose.HeaderKey(name), claims[name])
		}
		delete(claims, name)
	}
	return must(must(must(jose.NewSigner(key, headers)).Sign(must(json.Marshal(claims)))).CompactSerialize())
}

// call sends a request with a JWT of its own.
func (e *ehr) call(status int, request, body string) answer {
	e.t.Helper()
	return e.want(status, e.sign(request, nil), request, body)
}

func hookOf(user, patient string) string {
	return fmt.Sprintf(`{"hook":"patient-view","hookInstance":"d1577c69-dfbe-44ad-ba6d-3e05e953b2ea","context":{"userId":%s,"patientId":%s}}`, quote(user), quote(patient))
}
