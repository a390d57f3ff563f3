package auth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The bounds on one fetch of an issuer's keys.
const (
	fetchTimeout     = 5 * time.Second
	maxDocumentBytes = 1 << 20
	maxRedirects     = 5
)

// discoverKeys finds an issuer's signing keys by OpenID Connect Discovery 1.0. It reads
// the issuer's configuration each time, since the keys can move.
func discoverKeys(ctx context.Context, client *http.Client, issuer string) ([]jose.JSONWebKey, error) {
	var configuration struct {
		Issuer  string `json:"issuer"`
		KeysURL string `json:"jwks_uri"`
	}
	err := getJSON(ctx, client, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", &configuration)
	switch {
	case err != nil:
		return nil, err
	case configuration.Issuer != issuer:
		return nil, fmt.Errorf("--oidc.issuer is %q, but that server calls itself %.200q", issuer, configuration.Issuer)
	case !IsPrivateURL(configuration.KeysURL):
		return nil, fmt.Errorf("the issuer's jwks_uri %.200q is not an https URL", configuration.KeysURL)
	}
	return fetchKeys(ctx, client, configuration.KeysURL)
}

// A jwkSet is a JWK Set of RFC 7517.
type jwkSet struct {
	Keys []jsontext.Value `json:"keys"`
}

func fetchKeys(ctx context.Context, client *http.Client, url string) ([]jose.JSONWebKey, error) {
	var set jwkSet
	if err := getJSON(ctx, client, url, &set); err != nil {
		return nil, err
	}
	if set.Keys == nil {
		return nil, fmt.Errorf("get %s: the answer is not a key set", url)
	}
	return signingKeys(set.Keys), nil
}

// signingKeys passes over keys that it cannot read, as RFC 7517, section 5, asks.
func signingKeys(members []jsontext.Value) (keys []jose.JSONWebKey) {
	for _, member := range members {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(member) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys
}

func getJSON(ctx context.Context, client *http.Client, url string, document any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Cache-Control", "no-cache") // a proxy's copy could hold a withdrawn key
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("get %s: %s", url, response.Status)
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxDocumentBytes), document); err != nil {
		return fmt.Errorf("get %s: read at most %d bytes of JSON: %w", url, maxDocumentBytes, err)
	}
	return nil
}

// checkRedirect keeps keys off plain HTTP, where anybody on the way could swap them.
func checkRedirect(request *http.Request, earlier []*http.Request) error {
	switch {
	case !IsPrivateURL(request.URL.String()):
		return errors.New("redirected to a URL that is not https")
	case len(earlier) > maxRedirects:
		return errors.New("redirected too many times")
	}
	return nil
}
