package auth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// The figures that docs/security.md states.
const statedAge, statedPause, statedBurst = 5 * time.Minute, 5 * time.Second, 3

func down(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }

func hung(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func says(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func TestWithdrawnKeyIsRefusedAfterTheMaxAge(t *testing.T) {
	for setting, age := range map[time.Duration]time.Duration{0: statedAge, time.Second: time.Second} {
		for _, calls := range []time.Duration{1, 50} { // on an idle server and on a busy one
			synctest.Test(t, func(t *testing.T) {
				f, token := newFakeIssuer(OIDC{KeyMaxAge: setting}), signedWith("a")
				f.want(t, nil, token, "while the key is published")
				f.publish("b")
				for range calls {
					_, _ = f.Check(t.Context(), token) // either answer is right so far
					time.Sleep(age / calls)
				}
				f.want(t, errSignature, token, "after the age")
				f.want(t, nil, signedWith("b"), "the next key")
				f.publish()
				time.Sleep(age)
				f.want(t, errSignature, signedWith("b"), "with no key left")
			})
		}
	}
}

func TestNewKeyWorksAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeIssuer(OIDC{})
		for _, key := range []string{"a", "b", "c"} {
			f.publish(key)
			f.want(t, nil, signedWith(key), "the key "+key)
		}
		f.want(t, errSignature, signedWith("a"), "a key that has gone")
	})
}

func TestOutageIsNoRefusalAndEndsByItself(t *testing.T) {
	for _, c := range []struct {
		path  string
		fault http.HandlerFunc
		cause string
	}{
		{keysPath, down, "/keys: 502 Bad Gateway"},
		{keysPath, hung, "deadline exceeded"},
		{keysPath, says("<html>"), "JSON"},
		{keysPath, says(`{"error":"busy"}`), "not a key set"},
		{keysPath, says(`{"keys":[` + strings.Repeat("{},", 1<<20) + `{}]}`), "at most 1048576 bytes"},
		{keysPath, http.RedirectHandler("http://issuer.test/plain", http.StatusFound).ServeHTTP, "not https"},
		{keysPath, http.RedirectHandler(keysPath, http.StatusFound).ServeHTTP, "too many times"},
		{discoveryPath, down, "openid-configuration: 502 Bad Gateway"},
		{discoveryPath, says(`{"issuer":"https://other.test"}`), `calls itself "https://other.test"`},
		{discoveryPath, says(`{"issuer":"https://issuer.test","jwks_uri":"http://issuer.test/keys"}`), "not an https URL"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f, token := newFakeIssuer(OIDC{}), signedWith("a")
			wantOutage := func(token, when string) {
				_, err := f.Check(t.Context(), token)
				if _, denied := errors.AsType[DeniedError](err); denied || !errors.Is(err, ErrIssuerUnavailable) || !strings.Contains(err.Error(), c.cause) {
					t.Errorf("%s: got %v, want an outage that names %q", when, err, c.cause)
				}
			}
			f.answer(c.path, c.fault)
			wantOutage(token, "at the start")
			f.answer(c.path, nil)
			f.want(t, nil, token, "once the issuer is up")

			f.answer(c.path, c.fault)
			wantOutage(signedWith("b"), "a key that may be new")
			f.want(t, nil, token, "while the keys are young")
			time.Sleep(statedAge)
			for range 2 * statedBurst {
				wantOutage(token, "once the keys are old")
			}
			f.answer(c.path, nil)
			time.Sleep(statedPause)
			f.want(t, nil, token, "once the issuer is back")
		})
	}
}

func TestBusyServerRidesOutAShortOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, token := newFakeIssuer(OIDC{}), signedWith("a")
		// Outages of two minutes, which start at ever other points in the life of the keys.
		for second := 0; second < 3600 && !t.Failed(); second += 10 {
			f.answer(keysPath, nil)
			if second%430 >= 310 {
				f.answer(keysPath, down)
			}
			f.want(t, nil, token, fmt.Sprint("second ", second))
			time.Sleep(10 * time.Second)
		}
	})
}

func TestFetchesAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		fault http.HandlerFunc
		key   func(call int) string
		want  error
		most  int
	}{
		"a known key":   {nil, func(int) string { return "a" }, nil, 1},
		"unknown keys":  {nil, strconv.Itoa, errSignature, statedBurst + int(time.Minute/statedPause)},
		"an outage":     {down, strconv.Itoa, ErrIssuerUnavailable, statedBurst + int(time.Minute/statedPause)},
		"a hung issuer": {hung, strconv.Itoa, ErrIssuerUnavailable, statedBurst + int(time.Minute/statedPause)},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeIssuer(OIDC{})
			f.answer(keysPath, c.fault)
			var calls sync.WaitGroup
			for call := range 300 { // five at once, each second for a minute
				calls.Go(func() {
					time.Sleep(time.Duration(call/5) * time.Second)
					began := time.Now()
					f.want(t, c.want, signedWith(c.key(call)), name)
					if waited := time.Since(began); waited > fetchTimeout {
						t.Errorf("%s: a call waited %v", name, waited)
					}
				})
			}
			calls.Wait()
			if n := f.fetches(); n > c.most {
				t.Errorf("%s: %d fetches in a minute, want at most %d", name, n, c.most)
			}
		})
	}
}

func TestSlowFetchOutlivesItsCallerButNoTokenOutlivesItsExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeIssuer(OIDC{})
		f.answer(discoveryPath, func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(4 * time.Second)
			fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":%q}`, issuerURL, issuerURL+keysPath)
		})
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := f.Check(impatient, signedWith("a")); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a caller that gave up got %v", err)
		}
		f.want(t, errExpired, draft{typ: "at+jwt", claims: fmt.Sprint(`"exp":`, time.Now().Unix()+2)}.sign(), "a token that expired meanwhile")
		f.want(t, nil, signedWith("a"), "afterwards")
		if n := f.fetches(); n != 1 {
			t.Errorf("%d fetches, want 1", n)
		}
	})
}
