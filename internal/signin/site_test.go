//go:build integration

package signin

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/stacktest"
)

// keyMaxAge is the workers' --oidc.key-max-age.
const keyMaxAge = 2 * time.Second

// A site is two workers that share Kafka, Redis and an issuer.
type site struct {
	*keycloak
	a, b worker

	identity  identity
	binary    string
	variables []string
}

type worker struct {
	*process
	endpoint
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{identity: newIdentity(t), binary: filepath.Join(t.TempDir(), "credence")}
	s.keycloak = startKeycloak(t, s.identity)
	output(t, exec.Command("go", "build", "-o", s.binary, "../../cmd/credence"))
	s.variables = []string{
		"CREDENCE_BROKERS=" + stacktest.NewKafka(t, stacktest.FreePort(t), stacktest.FreePort(t)).Addr(),
		"CREDENCE_REDIS=redis://" + stacktest.NewRedis(t).Addr(),
		"CREDENCE_HTTP_TLS_CERT=" + s.identity.certFile, "CREDENCE_HTTP_TLS_KEY=" + s.identity.keyFile,
		"CREDENCE_OIDC_ISSUER=" + s.issuer, "CREDENCE_OIDC_AUDIENCE=credence", "CREDENCE_OIDC_ROLE_CLAIM=realm_access.roles",
		"CREDENCE_OIDC_KEY_MAX_AGE=" + keyMaxAge.String(), "SSL_CERT_FILE=" + s.identity.certFile,
	}
	s.a, s.b = s.startWorker(t, "worker a"), s.startWorker(t, "worker b")
	for _, w := range s.both() {
		w.awaitOK(t, w.endpoint, "/readyz")
	}
	s.createRealm(t)
	return s
}

func (s *site) both() []worker { return []worker{s.a, s.b} }

// startWorker takes variables that win over the site's.
func (s *site) startWorker(t *testing.T, name string, variables ...string) worker {
	t.Helper()
	address := "127.0.0.1:" + stacktest.FreePort(t)
	p := start(t, name, slices.Concat(s.variables, variables), s.binary, "serve", "--listen", address)
	return worker{p, endpoint{"https://" + address, s.identity.client}}
}

// token runs `credence token`, as an operator does.
func (s *site) token(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command(s.binary, append([]string{"token"}, args...)...)
	cmd.Env = environment(s.variables)
	return output(t, cmd)
}

// link returns the secret of a new sign-in link.
func (s *site) link(t *testing.T, name string) string {
	t.Helper()
	_, secret, _ := strings.Cut(s.token(t, "link", "--name", name), "#sign-in=")
	return secret
}

// wantOfBoth asks each worker whose token this is.
func (s *site) wantOfBoth(t *testing.T, status int, token string, phrases ...string) {
	t.Helper()
	for _, w := range s.both() {
		w.want(t, status, token, "GET /v1/me", nil, phrases...)
	}
}

// listenToBoth opens a stream on each worker, and returns a function that waits for both to end.
func (s *site) listenToBoth(t *testing.T, token string) (wantEnd func(status int, reason string) (sent string)) {
	t.Helper()
	a, b := s.a.listen(t, token), s.b.listen(t, token)
	return func(status int, reason string) string {
		t.Helper()
		return a.wantEnd(t, status, reason) + b.wantEnd(t, status, reason)
	}
}
