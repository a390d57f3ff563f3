package auth

import (
	"cmp"
	"slices"
	"strings"
)

// A tokenUse is what a JWT was issued for. An issuer signs them all with the same
// keys, but only an access token is meant to open an API. An ID token tells a client
// who signed in, and clients put it in URLs and pass it on.
type tokenUse int

const (
	useOther    tokenUse = iota // such as a refresh token or a logout token
	useIdentity                 // an ID token, or a token that cannot be told from one
	useAccess
)

// useOf tells a token's use from its header's typ and its claims.
//
// RFC 9068 gives access tokens the type at+jwt, but by default most issuers do not
// follow it. Nor need an ID token have any mark of its own (OpenID Connect Core 1.0,
// section 2). So a token counts as an access token only if something shows that it is one.
func useOf(mediaType string, c claims) tokenUse {
	mediaType = strings.TrimPrefix(strings.ToLower(mediaType), "application/")
	// Cognito states the use in the claim token_use, and Keycloak in the claim typ.
	stated := strings.ToLower(cmp.Or(c.id("token_use"), c.id("typ")))
	switch {
	case mediaType == "at+jwt":
		return useAccess
	case stated == "id" || mediaType == "id_token+jwt":
		return useIdentity
	case strings.HasSuffix(mediaType, "+jwt") || c.hasAny("events") || slices.Contains([]string{"refresh", "offline", "logout"}, stated):
		return useOther
	case stated == "access" || stated == "bearer" || c.showAccess():
		return useAccess
	}
	return useIdentity
}

// showAccess reports whether claims that do not state a use are those of an access
// token, as they are from Entra, Okta and Auth0.
func (c claims) showAccess() bool {
	// An ID token's audience always holds the client that asked for it.
	client := cmp.Or(c.id("client_id"), c.id("azp"), c.id("cid"), c.id("appid"))
	forAnAPI := client != "" && !slices.Contains(c.audience(), client)
	// Entra gives an application's own token no scope, but says how the application signed in.
	authorizes := c.hasAny("scope", "scp", "azpacr", "appidacr")
	switch {
	case c.hasAny("at_hash", "c_hash", "s_hash"): // these tie an ID token to what came with it
		return false
	case c.hasAny("nonce"): // also an ID token's, but some issuers copy it into the access token
		return forAnAPI && authorizes
	}
	return forAnAPI || authorizes
}

// audience lists whom a token is for. Unless its client asks for a resource, an access
// token of Cognito has no aud, and names in client_id what the ID token names in aud.
func (c claims) audience() []string {
	if !c.hasAny("aud") && c.id("token_use") == "access" {
		return []string{c.id("client_id")}
	}
	return c.names("aud")
}
