package auth

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/schemas"
)

// The names of this package's ledgers.
const (
	tokensLog = "ledger"
	readsLog  = "reads"
)

// erasures follows the register of erasures. It is safe for concurrent use.
type erasures struct {
	log      ledger.Log[erasure.Entry]
	register erasure.Register
	known    atomic.Pointer[knownErasures]
}

type knownErasures struct {
	end    int64 // of the log, which the policy covers at least
	policy *erasure.Policy
}

func newErasures(store ledger.Store) *erasures {
	return &erasures{log: ledger.NewLog[erasure.Entry](store, erasure.LogName), register: ledger.Erasures(store)}
}

// current returns a policy with every erasure that was on record before the call.
func (e *erasures) current(ctx context.Context) (*erasure.Policy, error) {
	end, err := e.log.End(ctx)
	if err != nil {
		return nil, err
	}
	if known := e.known.Load(); known != nil && known.end == end {
		return known.policy, nil
	}
	policy, err := e.register.Policy(ctx)
	if err == nil {
		e.known.Store(&knownErasures{end, policy})
	}
	return policy, err
}

// Mask returns the edit that takes erased patients out of the entries of a ledger.
// Readers of the ledgers do the same as they read, so it changes no answer.
func Mask(log string, erased *erasure.Policy) ledger.Edit {
	switch {
	case !erased.Erases():
	case log == readsLog:
		return ledger.EditOf(func(r *Read) bool { return r.mask(erased) })
	case log == tokensLog:
		return ledger.EditOf(func(c *change) bool {
			masked := c.Add != nil && c.Add.mask(erased)
			if masked {
				c.Hash = "" // so that no secret fits it any more
			}
			return masked
		})
	}
	return ledger.Keep
}

// erasedSince reports whether a patient was erased after some time. What comes later belongs to later care.
func erasedSince(erased *erasure.Policy, patient string, t time.Time) bool {
	// The register has whole milliseconds, and the erasure's own goes with what came before.
	return patient != "" && erased.Horizon(erasure.Identity, schemas.CleanID(patient)).Erases(t.Add(-time.Millisecond))
}

// mask keeps who looked and when, unless it was the patient: their name is theirs,
// and their id may be the patient's own or lead to the token.
func (r *Read) mask(erased *erasure.Policy) (changed bool) {
	if !erasedSince(erased, r.Patient, r.Time) {
		return false
	}
	if r.Patient, r.Erased = "", true; r.Role.IsBound() {
		r.Reader, r.Name = "", ""
	}
	return true
}

func (t *Token) mask(erased *erasure.Policy) (changed bool) {
	if !erasedSince(erased, t.Patient, t.Created) {
		return false
	}
	t.Patient, t.Name, t.Erased = "", "", true
	return true
}
