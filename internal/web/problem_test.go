package web

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
)

func TestKeyEndpointThatIsDownGives503AndALoggedCause(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/keys" {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		fmt.Fprintf(w, `{"issuer":"http://%s","jwks_uri":"http://%[1]s/keys"}`, r.Host)
	}))
	defer issuer.Close()
	s := serve(t, embeddedBackend(t, ""), Options{OIDC: auth.OIDC{Issuer: issuer.URL, Audience: "credence"}}, Settings{})

	encode := base64.RawURLEncoding.EncodeToString
	payload := encode(fmt.Appendf(nil, `{"iss":%q,"aud":"credence","sub":"alice","exp":9999999999}`, issuer.URL))
	a := s.want(503, encode([]byte(`{"alg":"RS256","typ":"at+jwt"}`))+"."+payload+".c2ln", "GET /v1/me", "")
	if !strings.Contains(a.text, "OIDC issuer") || strings.Contains(a.text, issuer.URL) || a.header.Get("Retry-After") == "" {
		t.Errorf("the client must learn what is down and when to try again, but no address: %v %s", a.header, a.text)
	}
	if log := s.log.String(); !strings.Contains(log, "/keys: 502 Bad Gateway") || strings.Contains(log, payload) || strings.Contains(log, "alice") {
		t.Errorf("the log must hold the cause and nothing of the token:\n%s", log)
	}
}
