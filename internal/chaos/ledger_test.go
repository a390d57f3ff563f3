//go:build chaos

package chaos

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/stacktest"
)

// createToken returns the secret of a new token for an officer.
func (s *site) createToken() string {
	s.t.Helper()
	return strings.TrimSpace(s.credence("token", "create", "--role=officer").wantExit(0).stdout.String())
}

func (w *worker) call(secret, path string) (status int, err error) {
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, "http://"+w.addr+path, nil)
	check(w.t, err)
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func (w *worker) awaitAccepted(secret, path string) {
	w.t.Helper()
	eventually(w.t, path, func() error {
		status, err := w.call(secret, path)
		return errors.Join(err, unless(status == http.StatusOK, "status %d", status))
	})
}

// wantRefused requires that a token does not work even once, until the log gives the cause.
func (w *worker) wantRefused(secret, cause string) {
	w.t.Helper()
	eventually(w.t, "the cause in the log", func() error {
		status, err := w.call(secret, "/v1/me")
		if check(w.t, err); status == http.StatusOK {
			w.t.Fatal("a token works that can be neither listed nor revoked")
		}
		return unless(strings.Contains(w.stderr.String(), cause), "it says:\n%s", w.stderr.tail())
	})
}

func testUnfitLedgers(t *testing.T, kafka broker) {
	s := emptySite(t, kafka, "ledgers")
	check(t, s.kafka.EnsureTopics(t.Context(), connect.LedgerTopics()...))
	for _, c := range []struct{ topic, key, unfit, fit string }{
		{"ledger", "retention.ms", "604800000", "-1"},
		{"reads", "retention.bytes", "1000000", "-1"},
		{"ledger", "cleanup.policy", "compact", "delete"},
	} {
		s.alter(c.topic, c.key, c.unfit)
		s.serve().wantExit(1, s.topic(c.topic)+" has "+c.key+"="+c.unfit, "--add-config")
		s.alter(c.topic, c.key, c.fit)
	}

	w, secret := s.serve(), s.createToken()
	w.awaitAccepted(secret, "/v1/me")
	s.trim("ledger")
	w.wantRefused(secret, "has lost its first")
	s.serve().wantExit(1, s.topic("ledger")+" has lost its first", "delete it")

	_, err := s.admin.DeleteTopic(t.Context(), s.topic("ledger"))
	check(t, err)
	s.onEachBroker("the deletion", func(admin *kadm.Client) error {
		details, err := admin.ListTopics(t.Context(), s.topic("ledger"))
		return errors.Join(err, unless(!details.Has(s.topic("ledger")), "the topic is listed"))
	})
	fresh := s.createToken() // the new ledger is as long as the old
	w.wantRefused(secret, "deleted and created again")
	s.serve().awaitAccepted(fresh, "/v1/me")
}

// wantLostTokenRefused starts a broker without its ledger, which then grows as
// long as it was before the worker that knows a lost token is called again.
func wantLostTokenRefused(s *site, lost *stacktest.Server, w *worker, secret string) {
	s.t.Helper()
	check(s.t, os.RemoveAll(filepath.Join(lost.DataDir(), s.topic("ledger")+"-0")))
	lost.Start()
	s.ends(s.topic("ledger"))
	s.createToken()
	s.createToken()
	w.wantRefused(secret, "has lost its entries from 0 on")
}
