package auth

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/internal/memo"
)

// EHRs checks the JWTs with which EHRs call CDS Hooks. It is safe for concurrent use.
type EHRs struct {
	byIssuer map[string]ehr
	used     *memo.Memos
}

type ehr struct {
	keysAt string
	keys   *keySet
}

// NewEHRs takes, by each issuer that is trusted, the URL or the file of its JWK Set. The memos
// remember which JWTs were used. A URL is first fetched for a JWT, and a file is checked at once.
func NewEHRs(keysByIssuer map[string]string, used *memo.Memos) (*EHRs, error) {
	all := &EHRs{map[string]ehr{}, used}
	for issuer, at := range keysByIssuer {
		fetch := func(ctx context.Context, client *http.Client) ([]jose.JSONWebKey, error) {
			return fetchKeys(ctx, client, at)
		}
		if !strings.Contains(at, "://") {
			if _, err := readKeys(at); err != nil {
				return nil, fmt.Errorf("--cds.ehr: %w", err)
			}
			fetch = func(context.Context, *http.Client) ([]jose.JSONWebKey, error) { return readKeys(at) }
		} else if !IsPrivateURL(at) {
			return nil, fmt.Errorf("--cds.ehr: the keys of %q must be in a file, at an https URL, or at http on loopback", issuer)
		}
		all.byIssuer[issuer] = ehr{at, keySetFrom(defaultKeyMaxAge, fetch)}
	}
	return all, nil
}

func readKeys(path string) ([]jose.JSONWebKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var set jwkSet
	_ = json.Unmarshal(text, &set) // the error could quote a private key
	keys := signingKeys(set.Keys)
	if len(keys) == 0 {
		return nil, fmt.Errorf(`%s must be a JWK Set with a public signing key: {"keys": [...]}`, path)
	}
	return keys, nil
}

// maxEHRTokenAge is how long after its iat a JWT may be used, whatever its exp. That bounds
// how many ids must be remembered. An EHR makes a new JWT for each call.
const maxEHRTokenAge = 10 * time.Minute

const (
	errUnknownEHR DeniedError = "the JWT's iss is not among this server's --cds.ehr"
	errKeysURL    DeniedError = "the JWT's jku is not the URL that --cds.ehr gives for its iss"
	errIncomplete DeniedError = "the JWT needs a kid, an exp, an iat and a jti"
	errStale      DeniedError = "the JWT was issued over 10 minutes ago: make one for each call"
	errReplayed   DeniedError = "the JWT's jti has been used: make one for each call"
)

type ehrClaims struct {
	registeredClaims
	Audience jwt.Audience     `json:"aud"`
	IssuedAt *jwt.NumericDate `json:"iat"`
	ID       string           `json:"jti"`
}

// Check returns the EHR that made a JWT for the endpoint with a URL. It does so once for each JWT.
func (all *EHRs) Check(ctx context.Context, token, endpoint string) (Caller, error) {
	var claimed ehrClaims
	signed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil || json.Unmarshal(signed.UnsafePayloadWithoutVerification(), &claimed) != nil {
		return Caller{}, errMalformed
	}
	issuer, trusted := all.byIssuer[claimed.Issuer]
	if !trusted {
		return Caller{}, errUnknownEHR
	}
	if err := issuer.admits(signed.Signatures[0].Header, claimed, endpoint, time.Now()); err != nil {
		return Caller{}, err
	}
	if err := issuer.keys.verify(ctx, signed); err != nil {
		return Caller{}, err
	}
	// Only now, or a forgery could use up an id. The EHR's clock and another worker's may both be off.
	fresh, err := all.used.Put(ctx, fmt.Sprintf("jti %q %q", claimed.Issuer, claimed.ID), nil, maxEHRTokenAge+2*clockSkew)
	switch {
	case err != nil:
		return Caller{}, fmt.Errorf("remember a JWT: %w", err)
	case !fresh:
		return Caller{}, errReplayed
	}
	return Caller{ID: "ehr:" + claimed.Issuer, Name: claimed.Issuer}, nil
}

// admits checks all but the signature and the jti. A jku is only compared, and never fetched.
func (e ehr) admits(header jose.Header, claimed ehrClaims, endpoint string, now time.Time) error {
	keysAt, namesKeys := header.ExtraHeaders["jku"]
	switch {
	case namesKeys && keysAt != e.keysAt:
		return errKeysURL
	case header.KeyID == "" || claimed.Expiry == nil || claimed.IssuedAt == nil || claimed.ID == "":
		return errIncomplete
	case !slices.Contains(claimed.Audience, endpoint):
		return DeniedError("the JWT's aud must be the URL of this endpoint, which by --http.url is " + endpoint)
	case !now.Before(claimed.Expiry.Time()):
		return errExpired
	case now.Sub(claimed.IssuedAt.Time()) > maxEHRTokenAge:
		return errStale
	case now.Add(clockSkew).Before(claimed.IssuedAt.Time()) || now.Add(clockSkew).Before(claimed.NotBefore.Time()):
		return errEarly
	}
	return nil
}
