// Package auth says who a bearer token belongs to, and records what they read.
//
// Credence's own tokens are random, so a plain SHA-256 of each is all that is
// stored. Every check first catches up with the ledger: a revocation holds on
// all workers once it is written, and no token passes while the ledger cannot
// be read.
//
// A JWT is checked against the keys of its issuer, which are trusted for a bounded
// time. It is never traded for a token of ours, so nothing outlives it.
package auth

import (
	"slices"
	"time"
)

// A Role is what a caller may do.
type Role string

// The roles.
const (
	Officer   Role = "officer"   // reads everything
	Clinician Role = "clinician" // reads verdicts and reasons, and confirms entries
	Patient   Role = "patient"   // runs one patient's audits and recommendations
	Proxy     Role = "proxy"     // does that for a parent or a carer, without what is restricted
	Ingest    Role = "ingest"    // sends events and reads nothing
	Admin     Role = "admin"     // loads files, undoes loads and erases, and reads no patient's data
)

// Roles lists every role, those that may read most first.
func Roles() []Role { return []Role{Officer, Clinician, Patient, Proxy, Admin, Ingest} }

// IsBound reports whether the role reaches one patient only.
func (r Role) IsBound() bool { return r == Patient || r == Proxy }

// A Caller is whoever showed a good token. A JWT can give any number of roles.
type Caller struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Roles   []Role    `json:"roles"`
	Patient string    `json:"patient,omitzero"` // whom the roles [Patient] and [Proxy] are bound to
	Expires time.Time `json:"expires,omitzero"`

	Practitioner string `json:"practitioner,omitzero"` // whom the role [Clinician] confirms entries as
}

// As returns the first of the roles that the caller has.
func (c Caller) As(roles ...Role) (Role, bool) {
	for _, role := range roles {
		if slices.Contains(c.Roles, role) {
			return role, true
		}
	}
	return "", false
}

// A DeniedError says why a token is no good, in words for its bearer. Any other
// error of this package means that the token could not be checked.
type DeniedError string

func (e DeniedError) Error() string { return string(e) }

const (
	errUnknown DeniedError = "the token is not known"
	errExpired DeniedError = "the token has expired"
	errRevoked DeniedError = "the token has been revoked"
	errErased  DeniedError = "the token's patient has been erased"
	errLink    DeniedError = "this sign-in link has been used, has expired or is not known: ask whoever runs Credence for another"
)
