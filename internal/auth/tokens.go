package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/credence-health/credence/internal/ledger"
)

// ErrNoSuchToken means that no token has the id.
var ErrNoSuchToken = errors.New("no token has this id: see `credence token list`")

// Tokens are Credence's own tokens. It is safe for concurrent use, also with
// other processes on the same ledger.
type Tokens struct {
	log      ledger.Log[change]
	erasures *erasures
	applied  atomic.Int64 // the position that the maps are current to; written under mu

	mu     sync.Mutex
	newest int64 // the position of the last change applied
	byID   map[string]*Token
	byHash map[string]*Token
}

// A change revokes a token, adds one, or trades one for another.
type change struct {
	Time   time.Time `json:"time"`
	Revoke string    `json:"revoke,omitzero"`
	Add    *Token    `json:"add,omitzero"`
	Hash   string    `json:"sha256,omitzero"` // of the added token's secret
}

// NewTokens returns the tokens in a store.
func NewTokens(store ledger.Store) *Tokens {
	return &Tokens{log: ledger.NewLog[change](store, tokensLog), erasures: newErasures(store), byID: map[string]*Token{}, byHash: map[string]*Token{}}
}

// Create makes a token. Its secret cannot be had again.
func (ts *Tokens) Create(ctx context.Context, g Grant) (t Token, secret string, err error) {
	return ts.add(ctx, KindToken, g, "")
}

// CreateLink makes the secret of a sign-in link, which lasts [LinkLifetime].
func (ts *Tokens) CreateLink(ctx context.Context, g Grant) (t Token, secret string, err error) {
	g.Lifetime = LinkLifetime
	return ts.add(ctx, KindLink, g, "")
}

func (ts *Tokens) add(ctx context.Context, kind Kind, g Grant, inPlaceOf string) (Token, string, error) {
	if err := g.Validate(); err != nil {
		return Token{}, "", err
	}
	t, secret := mint(kind, g, time.Now())
	if err := ts.log.Append(ctx, change{Time: t.Created, Revoke: inPlaceOf, Add: &t, Hash: hash(secret)}); err != nil {
		return Token{}, "", err
	}
	return t, secret, nil
}

// SignIn trades the secret of a link for that of a session. If several try at
// once, on whichever workers, the first in the ledger wins.
func (ts *Tokens) SignIn(ctx context.Context, linkSecret string) (c Caller, secret string, err error) {
	link, err := ts.find(ctx, linkSecret)
	if err != nil {
		return Caller{}, "", err
	}
	if link.Kind != KindLink || link.Check(time.Now()) != nil {
		return Caller{}, "", errLink
	}
	if _, secret, err = ts.add(ctx, KindSession, Grant{link.Name, link.Role, link.Patient, sessionLifetime, link.AlsoAdmin, link.Practitioner}, link.ID); err != nil {
		return Caller{}, "", err
	}
	if c, err = ts.Check(ctx, secret); errors.Is(err, errUnknown) {
		return Caller{}, "", errLink
	}
	return c, secret, err
}

// SignOut revokes a session, and leaves any other token as it is.
func (ts *Tokens) SignOut(ctx context.Context, secret string) error {
	t, err := ts.find(ctx, secret)
	if err != nil || t.Kind != KindSession {
		return err
	}
	return ts.Revoke(ctx, t.ID)
}

// Revoke ends a token for good.
func (ts *Tokens) Revoke(ctx context.Context, id string) error {
	var known bool
	if err := ts.current(ctx, func() { known = ts.byID[id] != nil }); err != nil {
		return err
	}
	if !known {
		return ErrNoSuchToken
	}
	return ts.log.Append(ctx, change{Time: time.Now().UTC(), Revoke: id})
}

// Check returns whose secret this is.
func (ts *Tokens) Check(ctx context.Context, secret string) (Caller, error) {
	t, err := ts.find(ctx, secret)
	if err != nil {
		return Caller{}, err
	}
	if t.Kind != KindToken && t.Kind != KindSession {
		return Caller{}, errUnknown
	}
	if err := t.Check(time.Now()); err != nil {
		return Caller{}, err
	}
	return t.caller(), nil
}

// List returns every token there has been, oldest first.
func (ts *Tokens) List(ctx context.Context) (all []Token, err error) {
	erased, err := ts.erasures.current(ctx)
	if err != nil {
		return nil, err
	}
	err = ts.current(ctx, func() {
		for _, t := range ts.byID {
			all = append(all, *t)
			all[len(all)-1].mask(erased)
		}
	})
	slices.SortFunc(all, func(a, b Token) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return all, err
}

// find returns the zero token for an unknown secret.
func (ts *Tokens) find(ctx context.Context, secret string) (t Token, err error) {
	if !strings.HasPrefix(secret, secretPrefix) {
		return t, nil
	}
	err = ts.current(ctx, func() {
		if found := ts.byHash[hash(secret)]; found != nil {
			t = *found
		}
	})
	if err != nil || t.Patient == "" {
		return t, err
	}
	erased, err := ts.erasures.current(ctx)
	t.mask(erased)
	return t, err
}

// current calls look under the lock, once the maps hold every change made before the call.
func (ts *Tokens) current(ctx context.Context, look func()) error {
	seen := ts.applied.Load()
	end, err := ts.log.End(ctx)
	if err != nil {
		return err
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if end < seen { // the log was deleted or replaced
		ts.forget()
	}
	if end > ts.applied.Load() {
		if err := ts.catchUp(ctx); err != nil {
			return err
		}
	}
	look()
	return nil
}

// catchUp reads on from the last change that it applied. If that one is gone, the log
// has been rewritten or replaced, and only what it holds now counts.
func (ts *Tokens) catchUp(ctx context.Context) error {
	entries, end, err := ts.log.Since(ctx, ts.newest)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(e ledger.Entry[change]) bool { return e.Position == ts.newest }) {
		ts.forget()
	}
	for _, entry := range entries {
		ts.apply(entry.Value)
		ts.newest = max(ts.newest, entry.Position)
	}
	ts.applied.Store(end)
	return nil
}

func (ts *Tokens) forget() {
	clear(ts.byID)
	clear(ts.byHash)
	ts.newest = 0
	ts.applied.Store(0)
}

// apply is idempotent, since a write that was retried can be in the log twice.
func (ts *Tokens) apply(c change) {
	if c.Revoke != "" {
		t := ts.byID[c.Revoke]
		if t == nil || !t.Revoked.IsZero() {
			return // and what was to take its place is void
		}
		t.Revoked = c.Time
	}
	if c.Add != nil && ts.byID[c.Add.ID] == nil {
		ts.byID[c.Add.ID], ts.byHash[c.Hash] = c.Add, c.Add
	}
}
