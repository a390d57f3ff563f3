//go:build integration

package signin

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return value
}

// An identity is a certificate for 127.0.0.1 that is its own authority, and a client that trusts no other.
type identity struct {
	certificate       tls.Certificate
	certFile, keyFile string
	client            *http.Client
}

// newIdentity borrows the certificate of package httptest.
func newIdentity(t *testing.T) identity {
	t.Helper()
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "tls.pem")
		must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	id := identity{certificate: lender.TLS.Certificates[0], client: lender.Client()}
	id.certFile = write("CERTIFICATE", id.certificate.Certificate[0])
	id.keyFile = write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(id.certificate.PrivateKey)))
	id.client.Timeout = 2 * time.Minute
	return id
}

// An endpoint is an HTTPS server. Requests to it read as "GET /path".
type endpoint struct {
	url    string
	client *http.Client
}

// open sends a body of [url.Values] as a form, and a string as JSON.
func (e endpoint) open(token, request string, body any) (*http.Response, error) {
	text, _ := body.(string)
	mediaType := "application/json"
	if form, ok := body.(url.Values); ok {
		text, mediaType = form.Encode(), "application/x-www-form-urlencoded"
	}
	method, path, _ := strings.Cut(request, " ")
	r := must(http.NewRequest(method, e.url+path, strings.NewReader(text)))
	r.Header.Set("Content-Type", mediaType)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	return e.client.Do(r)
}

// call gives the status 0 and the error's text if no answer came.
func (e endpoint) call(token, request string, body any) (status int, answer string) {
	response, err := e.open(token, request, body)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(text)
}

// check reports a status other than the one wanted.
func (e endpoint) check(want int, token, request string) error {
	if status, answer := e.call(token, request, nil); status != want {
		return fmt.Errorf("%s at %s: got %d, want %d: %s", request, e.url, status, want, answer)
	}
	return nil
}

// want returns an answer that has the status and holds the phrases.
func (e endpoint) want(t *testing.T, want int, token, request string, body any, phrases ...string) string {
	t.Helper()
	status, answer := e.call(token, request, body)
	if status != want {
		t.Fatalf("%s at %s: got %d, want %d: %s", request, e.url, status, want, answer)
	}
	wantPhrases(t, request, answer, phrases...)
	return answer
}

func wantPhrases(t *testing.T, where, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s lacks %q: %s", where, phrase, text)
		}
	}
}

// A stream is an open GET /v1/stream, past its first line.
type stream struct{ events io.Reader }

func (e endpoint) listen(t *testing.T, token string) stream {
	t.Helper()
	response := must(e.open(token, "GET /v1/stream", nil)) //nolint:bodyclose // the cleanup does
	t.Cleanup(func() { response.Body.Close() })
	events := bufio.NewReader(response.Body)
	if line, _ := events.ReadString('\n'); line != "event: ready\n" {
		t.Fatalf("the stream starts with %s and %q", response.Status, line)
	}
	return stream{events}
}

// wantEnd waits until the server closes the stream, and returns all that it sent.
func (s stream) wantEnd(t *testing.T, status int, reason string) string {
	t.Helper()
	all, err := io.ReadAll(s.events)
	if err != nil {
		t.Fatalf("the stream did not end: %v", err)
	}
	_, end, _ := strings.Cut(string(all), "event: end\n")
	wantPhrases(t, "the end of the stream", end, fmt.Sprint(`"status":`, status), reason)
	return string(all)
}
