package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/credence-health/credence/schemas"
)

// A Grant is what a new token allows.
type Grant struct {
	Name     string // who will use it, as the log of reads will show
	Role     Role
	Patient  string        // for the roles [Patient] and [Proxy] alone
	Lifetime time.Duration // 0 for no end
	// AlsoAdmin adds the role [Admin], for whoever sets a site up.
	AlsoAdmin bool
	// Practitioner is whom the role [Clinician] confirms entries as. Without it they confirm none.
	Practitioner string
}

// Validate reports what makes a grant unusable.
func (g Grant) Validate() error {
	switch {
	case !slices.Contains(Roles(), g.Role):
		return errors.New("--role must be officer, clinician, patient, proxy, admin or ingest")
	case !IsID(g.Name):
		return fmt.Errorf("--name must be 1 to %d bytes of text with no space around it", schemas.MaxNameBytes)
	case g.Role.IsBound() && !IsID(g.Patient):
		return fmt.Errorf("the role %s needs --patient: an id of 1 to %d bytes with no space around it", g.Role, schemas.MaxNameBytes)
	case schemas.IsFiller(g.Patient):
		return errors.New("--patient is what systems write where they have no id, such as 0 or unknown: give the patient's own id")
	case !g.Role.IsBound() && g.Patient != "":
		return errors.New("--patient binds only the roles patient and proxy: other roles reach every patient")
	case g.Practitioner != "" && g.Role != Clinician:
		return errors.New("--practitioner is for the role clinician, who confirms entries")
	case g.Practitioner != "" && (!IsID(g.Practitioner) || schemas.IsFiller(g.Practitioner)):
		return errors.New("--practitioner must be the id that records and evidence give the practitioner")
	case g.Lifetime < 0:
		return errors.New("--expires must not be negative")
	}
	return nil
}

// IsID reports whether an event could name someone by s.
func IsID(s string) bool {
	return s != "" && len(s) <= schemas.MaxNameBytes && utf8.ValidString(s) && s == strings.TrimSpace(s)
}

// Kind says how a token came to be.
type Kind string

// The kinds of token.
const (
	KindToken   Kind = "token"   // made by an operator
	KindLink    Kind = "link"    // good for nothing but one session
	KindSession Kind = "session" // made from a link
)

// How long the tokens of a browser's sign-in last.
const (
	LinkLifetime    = 15 * time.Minute
	sessionLifetime = 12 * time.Hour
)

// A Token is all that is known of a secret but its hash.
type Token struct {
	ID      string    `json:"id"`
	Kind    Kind      `json:"kind"`
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	Patient string    `json:"patient,omitzero"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Revoked time.Time `json:"revoked,omitzero"` // for a link, also when it was used

	Practitioner string `json:"practitioner,omitzero"`

	AlsoAdmin bool `json:"also_admin,omitzero"`
	Erased    bool `json:"erased,omitzero"` // its patient was, and it has lost their id and its name
}

// Check returns a [DeniedError] if the token no longer works.
func (t Token) Check(now time.Time) error {
	switch {
	case t.Erased:
		return errErased
	case !t.Revoked.IsZero():
		return errRevoked
	case !t.Expires.IsZero() && !now.Before(t.Expires):
		return errExpired
	}
	return nil
}

// Roles lists what the token may do.
func (t Token) Roles() []Role {
	if t.AlsoAdmin {
		return []Role{t.Role, Admin}
	}
	return []Role{t.Role}
}

func (t Token) caller() Caller {
	return Caller{ID: t.ID, Name: t.Name, Roles: t.Roles(), Patient: schemas.CleanID(t.Patient), Practitioner: schemas.CleanID(t.Practitioner), Expires: t.Expires}
}

// secretPrefix tells our tokens from JWTs, and lets a scanner find a leaked one.
const secretPrefix = "credence_"

// mint makes a token and its secret, which has 130 random bits.
func mint(kind Kind, g Grant, now time.Time) (t Token, secret string) {
	t = Token{ID: strings.ToLower(rand.Text()[:12]), Kind: kind, Name: g.Name, Role: g.Role, Patient: g.Patient, Created: now.UTC(), AlsoAdmin: g.AlsoAdmin}
	t.Practitioner = g.Practitioner
	if g.Lifetime > 0 {
		t.Expires = t.Created.Add(g.Lifetime)
	}
	return t, secretPrefix + rand.Text()
}

func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
