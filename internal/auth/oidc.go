package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// OIDC says whose JWTs to accept, and how to read them.
type OIDC struct {
	Issuer       string          `name:"issuer" placeholder:"URL" help:"OIDC issuer whose JWTs are accepted as bearer tokens."`
	Audience     string          `name:"audience" placeholder:"NAME" help:"What a JWT's aud must hold."`
	RoleClaim    string          `name:"role-claim" default:"roles" help:"Claim that holds a role or a list of them. Dots reach inside, as in realm_access.roles."`
	PatientClaim string          `name:"patient-claim" default:"patient" help:"Claim that holds the id which the role patient is bound to."`
	Roles        map[string]Role `name:"roles" placeholder:"NAME=ROLE" help:"The issuer's names for roles, such as privacy-team=officer. If set, no other name counts."`
}

// Validate reports the first setting that cannot work or is not safe.
func (o OIDC) Validate() error {
	switch {
	case (o.Issuer == "") != (o.Audience == ""):
		return errors.New("set both --oidc.issuer and --oidc.audience, or neither")
	case o.Issuer != "" && !IsPrivateURL(o.Issuer):
		return errors.New("--oidc.issuer must be an https URL, or http on loopback")
	}
	for _, role := range o.Roles {
		if !slices.Contains(Roles(), role) {
			return fmt.Errorf("--oidc.roles: %q is not officer, clinician, patient or ingest", role)
		}
	}
	return nil
}

// IsLoopback reports whether a host, without its port, is this machine whatever DNS says.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// IsPrivateURL reports whether what is sent to a URL is safe from the network.
func IsPrivateURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname()))
}

const (
	issuerTimeout = 5 * time.Second
	issuerRetry   = time.Second // the least pause between two failing discoveries
)

// An Issuer checks JWTs. It first reaches its server when it is shown one, so an
// outage there stops nothing else. It is safe for concurrent use.
type Issuer struct {
	settings OIDC

	mu       sync.Mutex
	verifier *oidc.IDTokenVerifier
	failure  error
	failed   time.Time
}

// NewIssuer takes valid settings. With no issuer in them, it accepts nothing.
func NewIssuer(settings OIDC) *Issuer { return &Issuer{settings: settings} }

// IsJWT reports whether a bearer token is for an [Issuer] rather than [Tokens].
func IsJWT(token string) bool { return strings.Count(token, ".") == 2 }

// Check returns whose JWT this is.
func (i *Issuer) Check(ctx context.Context, jwt string) (Caller, error) {
	if i.settings.Issuer == "" {
		return Caller{}, errUnknown
	}
	verifier, err := i.discover()
	if err != nil {
		return Caller{}, err
	}
	token, err := verifier.Verify(ctx, jwt)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return Caller{}, errExpired
	}
	var all claims
	if err != nil || !IsID(token.Subject) || token.Claims(&all) != nil {
		return Caller{}, DeniedError("the JWT's signature, issuer, audience or subject could not be confirmed")
	}
	return i.settings.caller(token, all), nil
}

func (i *Issuer) discover() (*oidc.IDTokenVerifier, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.verifier != nil || time.Since(i.failed) < issuerRetry {
		return i.verifier, i.failure
	}
	// The provider keeps this context to fetch keys with, so it is no request's.
	ctx := oidc.ClientContext(context.Background(), &http.Client{Timeout: issuerTimeout})
	provider, err := oidc.NewProvider(ctx, i.settings.Issuer)
	if err != nil {
		i.failure, i.failed = fmt.Errorf("reach --oidc.issuer: %w", err), time.Now()
		return nil, i.failure
	}
	i.verifier, i.failure = provider.Verifier(&oidc.Config{ClientID: i.settings.Audience}), nil
	return i.verifier, nil
}

func (o OIDC) caller(token *oidc.IDToken, all claims) Caller {
	c := Caller{
		ID:      "oidc:" + token.Subject,
		Name:    cmp.Or(all.id("preferred_username"), all.id("name"), token.Subject),
		Expires: token.Expiry.UTC(),
	}
	patient := all.id(cmp.Or(o.PatientClaim, "patient"))
	for _, name := range all.names(cmp.Or(o.RoleClaim, "roles")) {
		role := Role(name)
		if len(o.Roles) > 0 {
			role = o.Roles[name]
		}
		if !slices.Contains(Roles(), role) || role == Patient && patient == "" {
			continue
		}
		c.Roles = append(c.Roles, role)
		if role == Patient {
			c.Patient = patient
		}
	}
	return c
}

// claims stay as text, so that a long number is not rounded to another patient's.
type claims map[string]jsontext.Value

// at finds a claim by its whole name, which may be a URL, or else by a path with dots.
func (c claims) at(path string) jsontext.Value {
	if value, ok := c[path]; ok {
		return value
	}
	name, rest, _ := strings.Cut(path, ".")
	var inner claims
	if json.Unmarshal(c[name], &inner) != nil {
		return nil
	}
	return inner.at(rest)
}

// id reads a string or an integer as an event's id would be read. Anything else gives "".
func (c claims) id(path string) (id string) {
	value := c.at(path)
	if json.Unmarshal(value, &id) != nil && strings.Trim(string(value), "0123456789") == "" {
		id = string(value)
	}
	if id = strings.TrimSpace(id); !IsID(id) {
		return ""
	}
	return id
}

// names reads a list of strings, or one.
func (c claims) names(path string) (names []string) {
	if json.Unmarshal(c.at(path), &names) != nil {
		return []string{c.id(path)}
	}
	return names
}
