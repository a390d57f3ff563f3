package auth

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/schemas"
)

// An Issuer checks JWTs. It first reaches its server when it is shown one, so an
// outage there stops nothing else. It is safe for concurrent use.
type Issuer struct {
	settings OIDC
	keys     *keySet
}

// NewIssuer takes valid settings. With no issuer in them, it accepts nothing.
func NewIssuer(settings OIDC) *Issuer {
	return &Issuer{settings, newKeySet(settings.Issuer, cmp.Or(settings.KeyMaxAge, defaultKeyMaxAge))}
}

// IsJWT reports whether a bearer token is for an [Issuer] rather than [Tokens].
func IsJWT(token string) bool { return strings.Count(token, ".") == 2 }

// algorithms all use public keys. With a shared secret, whoever checks a token could also make one.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// clockSkew is how far the issuer's clock may be ahead of ours. Expiry gets no such allowance.
const clockSkew = 5 * time.Minute

const (
	errMalformed DeniedError = "the token is not a JWT that is signed with a public-key algorithm"
	errIssuer    DeniedError = "the JWT's iss is not this server's --oidc.issuer"
	errAudience  DeniedError = "the JWT's aud does not hold this server's --oidc.audience"
	errSubject   DeniedError = "the JWT has no usable sub"
	errNoExpiry  DeniedError = "the JWT has no exp"
	errEarly     DeniedError = "the JWT is not valid yet"
	errNotAccess DeniedError = "the JWT is not an access token: send the issuer's access token, not its ID token"
	errSignature DeniedError = "the JWT is not signed with any of the issuer's current keys"
)

// Check returns whose JWT this is. No answer is remembered, so a stream that asks
// again learns of the token's expiry, or that its key was withdrawn.
func (i *Issuer) Check(ctx context.Context, token string) (Caller, error) {
	if i.settings.Issuer == "" {
		return Caller{}, errUnknown
	}
	signed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return Caller{}, errMalformed
	}
	// The claims go first: a token that they rule out is refused without a fetch
	// of the keys, and also while the issuer is down.
	caller, err := i.settings.claimed(signed, time.Now())
	if err != nil {
		return Caller{}, err
	}
	if err := i.keys.verify(ctx, signed); err != nil {
		return Caller{}, err
	}
	// A fetch of the keys takes time.
	if !time.Now().Before(caller.Expires) {
		return Caller{}, errExpired
	}
	return caller, nil
}

// registeredClaims are those of RFC 7519 that are read exactly as they stand.
type registeredClaims struct {
	Issuer    string           `json:"iss"`
	Subject   string           `json:"sub"`
	Expiry    *jwt.NumericDate `json:"exp"`
	NotBefore *jwt.NumericDate `json:"nbf"`
}

// claimed returns the caller whom a token claims to be for. It does not check the signature.
func (o OIDC) claimed(signed *jose.JSONWebSignature, now time.Time) (Caller, error) {
	var (
		token registeredClaims
		all   claims
	)
	if payload := signed.UnsafePayloadWithoutVerification(); json.Unmarshal(payload, &token) != nil || json.Unmarshal(payload, &all) != nil {
		return Caller{}, errMalformed
	}
	mediaType, _ := signed.Signatures[0].Header.ExtraHeaders[jose.HeaderType].(string)
	use := useOf(mediaType, all)
	switch {
	case token.Issuer != o.Issuer:
		return Caller{}, errIssuer
	case use != useAccess && (use != useIdentity || !o.AcceptIDTokens):
		return Caller{}, errNotAccess
	case !slices.Contains(all.audience(), o.Audience):
		return Caller{}, errAudience
	case !IsID(token.Subject):
		return Caller{}, errSubject
	case token.Expiry == nil:
		return Caller{}, errNoExpiry
	case !now.Before(token.Expiry.Time()):
		return Caller{}, errExpired
	case now.Add(clockSkew).Before(token.NotBefore.Time()):
		return Caller{}, errEarly
	}
	return o.caller(token, all), nil
}

func (o OIDC) caller(token registeredClaims, all claims) Caller {
	c := Caller{
		ID:      "oidc:" + token.Subject,
		Name:    cmp.Or(all.id("preferred_username"), all.id("name"), all.id("username"), token.Subject),
		Expires: token.Expiry.Time().UTC(),
	}
	patient := all.id(cmp.Or(o.PatientClaim, "patient"))
	if schemas.IsFiller(patient) {
		patient = "" // or all who lack an id would be one patient
	}
	for _, name := range all.names(cmp.Or(o.RoleClaim, "roles")) {
		role := Role(name)
		if len(o.Roles) > 0 {
			role = o.Roles[name]
		}
		if !slices.Contains(Roles(), role) || role.IsBound() && patient == "" {
			continue
		}
		c.Roles = append(c.Roles, role)
		if role.IsBound() {
			c.Patient = patient
		} else if role == Clinician {
			c.Practitioner = o.practitioner(all)
		}
	}
	return c
}

// practitioner is empty for a reference to anything else, such as a role, which could hide an entry's author.
func (o OIDC) practitioner(all claims) string {
	kind, id := schemas.SplitReference(all.id(cmp.Or(o.PractitionerClaim, "fhirUser")))
	if kind != "" && kind != "Practitioner" || schemas.IsFiller(id) {
		return ""
	}
	return id
}
