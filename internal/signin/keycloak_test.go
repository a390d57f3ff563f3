//go:build integration

package signin

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/credence-health/credence/internal/stacktest"
)

// The paths of the realm in testdata/realm.json.
const (
	realmPath     = "/realms/hospital"
	discoveryPath = realmPath + "/.well-known/openid-configuration"
	keysPath      = realmPath + "/protocol/openid-connect/certs"
)

// A keycloak is a real server. Workers reach it through a proxy, which counts
// their fetches of its keys and can take one of its paths down.
type keycloak struct {
	*process
	direct endpoint // past the proxy
	issuer string

	keyFetches atomic.Int64
	down       atomic.Value // the path that the proxy answers with 502
}

// startKeycloak does not wait for the server, which takes a while: see [keycloak.createRealm].
func startKeycloak(t *testing.T, id identity) *keycloak {
	t.Helper()
	port := stacktest.FreePort(t)
	k := &keycloak{direct: endpoint{"https://127.0.0.1:" + port, id.client}}

	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(k.direct.url)))
	forward.Transport = id.client.Transport
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == keysPath {
			k.keyFetches.Add(1)
		}
		if r.URL.Path == k.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	proxy.TLS = &tls.Config{Certificates: []tls.Certificate{id.certificate}}
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	k.issuer = proxy.URL + realmPath

	home := output(t, exec.Command("./keycloak.sh"))
	k.process = start(t, "keycloak", []string{"JAVA_OPTS_APPEND=-XX:TieredStopAtLevel=1", "JAVA_OPTS_KC_HEAP=-Xmx512m"},
		filepath.Join(home, "bin", "kc.sh"), "start", "--optimized", "--cache=local", "--shutdown-delay=0s",
		"--http-host=127.0.0.1", "--https-port="+port, "--hostname="+proxy.URL, "--truststore-kubernetes-enabled=false",
		"--https-certificate-file="+id.certFile, "--https-certificate-key-file="+id.keyFile,
		"--bootstrap-admin-client-id=admin", "--bootstrap-admin-client-secret=test")
	return k
}

// createRealm waits for the server, and gives it the clients and users of the tests.
func (k *keycloak) createRealm(t *testing.T) {
	t.Helper()
	k.awaitOK(t, k.direct, "/realms/master")
	k.admin(t, http.StatusCreated, "POST /realms", string(must(os.ReadFile("testdata/realm.json"))))
}

// tokens are what an issuer gives a client.
type tokens struct {
	Access  string `json:"access_token"`
	ID      string `json:"id_token"`
	Refresh string `json:"refresh_token"`
}

// signIn gets a user's tokens through a client, or with no user the client's own.
func (k *keycloak) signIn(t *testing.T, client, user string) tokens {
	t.Helper()
	return k.grant(t, realmPath, client, user)
}

func (k *keycloak) grant(t *testing.T, realm, client, user string) tokens {
	t.Helper()
	form := url.Values{"client_id": {client}, "client_secret": {"test"}, "grant_type": {"client_credentials"}}
	if user != "" {
		form = url.Values{"client_id": {client}, "client_secret": {"test"}, "grant_type": {"password"},
			"username": {user}, "password": {"test"}, "scope": {"openid"}}
	}
	return decode[tokens](t, k.direct.want(t, http.StatusOK, "", "POST "+realm+"/protocol/openid-connect/token", form))
}

// admin calls the administration API.
func (k *keycloak) admin(t *testing.T, status int, request, body string) string {
	t.Helper()
	return k.direct.want(t, status, k.grant(t, "/realms/master", "admin", "").Access, strings.Replace(request, " ", " /admin", 1), body)
}

// addKey makes a key that signs all tokens from now on. The earlier ones stay published.
func (k *keycloak) addKey(t *testing.T, priority int) {
	t.Helper()
	k.admin(t, http.StatusCreated, "POST "+realmPath+"/components", fmt.Sprintf(
		`{"name":"key-%d","providerId":"rsa-generated","providerType":"org.keycloak.keys.KeyProvider","config":{"priority":["%[1]d"]}}`, priority))
}

// withdrawKeyOf deletes the key that signed a token.
func (k *keycloak) withdrawKeyOf(t *testing.T, token string) {
	t.Helper()
	type key struct {
		ID        string `json:"kid"`
		Component string `json:"providerId"`
	}
	all := decode[struct {
		Keys []key `json:"keys"`
	}](t, k.admin(t, http.StatusOK, "GET "+realmPath+"/keys", ""))
	for _, key := range all.Keys {
		if key.ID == header(t, token)["kid"] {
			k.admin(t, http.StatusNoContent, "DELETE "+realmPath+"/components/"+key.Component, "")
			return
		}
	}
	t.Fatal("Keycloak does not list the token's key")
}

func header(t *testing.T, token string) map[string]any  { return part(t, token, 0) }
func payload(t *testing.T, token string) map[string]any { return part(t, token, 1) }

func part(t *testing.T, token string, i int) map[string]any {
	t.Helper()
	return decode[map[string]any](t, string(must(base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[i]))))
}
