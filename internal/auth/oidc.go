package auth

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"
)

// OIDC says whose JWTs to accept, and how to read them.
type OIDC struct {
	Issuer       string          `name:"issuer" placeholder:"URL" help:"OIDC issuer whose JWT access tokens are accepted as bearer tokens."`
	Audience     string          `name:"audience" placeholder:"NAME" help:"What a JWT's aud must hold."`
	RoleClaim    string          `name:"role-claim" default:"roles" help:"Claim that holds a role or a list of them. Dots reach inside, as in realm_access.roles."`
	PatientClaim string          `name:"patient-claim" default:"patient" help:"Claim that holds the id which the role patient is bound to."`
	Roles        map[string]Role `name:"roles" placeholder:"NAME=ROLE" help:"The issuer's names for roles, such as privacy-team=officer. If set, no other name counts."`

	PractitionerClaim string `name:"practitioner-claim" default:"fhirUser" help:"Claim that holds the id, or the reference Practitioner/ID, which a clinician confirms entries as."`

	KeyMaxAge      time.Duration `name:"key-max-age" default:"5m" help:"How long the issuer's signing keys are trusted once fetched, so also how long a withdrawn key can still work. From 1s to 1h."`
	AcceptIDTokens bool          `name:"accept-id-tokens" help:"Also accept JWTs that cannot be told from ID tokens. Whoever is handed an ID token for --oidc.audience can then call the API."`
}

const defaultKeyMaxAge = 5 * time.Minute

// Validate reports the first setting that cannot work or is not safe.
func (o OIDC) Validate() error {
	switch {
	case (o.Issuer == "") != (o.Audience == ""):
		return errors.New("set both --oidc.issuer and --oidc.audience, or neither")
	case o.Issuer != "" && !IsPrivateURL(o.Issuer):
		return errors.New("--oidc.issuer must be an https URL, or http on loopback")
	case o.KeyMaxAge != 0 && (o.KeyMaxAge < time.Second || o.KeyMaxAge > time.Hour):
		return errors.New("--oidc.key-max-age must be from 1s to 1h")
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
