package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

// ErrIssuerUnavailable means that a JWT could be neither accepted nor refused.
var ErrIssuerUnavailable = errors.New("the signing keys of the OIDC issuer or the EHR cannot be fetched")

// Anybody can send a token that names an unknown key, so fetches are rationed: a
// burst, which lets a rotation take effect at once, and then one an interval.
const (
	fetchBurst    = 3
	fetchInterval = 5 * time.Second
)

// A keySet holds an issuer's signing keys, and trusts them for maxAge from when it
// asked for them. Older keys are never used, not even while the issuer is down:
// otherwise whoever stole a key could keep it alive by cutting us off.
type keySet struct {
	fetch  func(context.Context, *http.Client) ([]jose.JSONWebKey, error)
	maxAge time.Duration
	client *http.Client

	latest  atomic.Pointer[fetchedKeys]
	flight  singleflight.Group
	fetches *rate.Limiter
}

type fetchedKeys struct {
	keys    []jose.JSONWebKey
	asOf    time.Time
	failure error // of the last fetch; keys and asOf are then those of an earlier one
}

// newKeySet finds the keys of an OIDC issuer.
func newKeySet(issuer string, maxAge time.Duration) *keySet {
	return keySetFrom(maxAge, func(ctx context.Context, client *http.Client) ([]jose.JSONWebKey, error) {
		return discoverKeys(ctx, client, issuer)
	})
}

func keySetFrom(maxAge time.Duration, fetch func(context.Context, *http.Client) ([]jose.JSONWebKey, error)) *keySet {
	ks := &keySet{
		fetch: fetch, maxAge: maxAge, client: &http.Client{CheckRedirect: checkRedirect},
		// The limiter refuses only within an interval of the last fetch. As that is less
		// than maxAge, the outcome of that fetch can stand in for the one refused.
		fetches: rate.NewLimiter(rate.Every(min(fetchInterval, maxAge/2)), fetchBurst),
	}
	ks.latest.Store(&fetchedKeys{})
	return ks
}

// verify returns nil if one of the issuer's keys signed the token.
func (ks *keySet) verify(ctx context.Context, token *jose.JSONWebSignature) error {
	held := ks.latest.Load()
	if age := time.Since(held.asOf); age < ks.maxAge && held.signed(token) {
		if age >= ks.maxAge/2 {
			ks.refresh() // early and unawaited, so that a short outage fails no call
		}
		return nil
	}
	// The keys are too old, or the issuer may have a new one.
	select {
	case <-ks.refresh():
	case <-ctx.Done():
		return ctx.Err()
	}
	switch held = ks.latest.Load(); {
	case held.failure != nil:
		return fmt.Errorf("%w: %w", ErrIssuerUnavailable, held.failure)
	case !held.signed(token):
		return errSignature
	}
	return nil
}

// refresh starts a fetch, unless one is under way or the ration is used up. The
// channel yields once ks.latest is as new as it can be.
func (ks *keySet) refresh() <-chan singleflight.Result {
	return ks.flight.DoChan("", func() (any, error) {
		if !ks.fetches.Allow() {
			return nil, nil
		}
		// Several calls may be waiting for it, so it runs under the context of none.
		ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
		defer cancel()
		began := time.Now()
		keys, err := ks.fetch(ctx, ks.client)
		next := fetchedKeys{keys: keys, asOf: began}
		if err != nil {
			next = *ks.latest.Load()
			next.failure = err
		}
		ks.latest.Store(&next)
		return nil, nil
	})
}

func (f *fetchedKeys) signed(token *jose.JSONWebSignature) bool {
	id := token.Signatures[0].Header.KeyID
	return slices.ContainsFunc(f.keys, func(key jose.JSONWebKey) bool {
		if id != "" && id != key.KeyID {
			return false
		}
		_, err := token.Verify(key)
		return err == nil
	})
}
