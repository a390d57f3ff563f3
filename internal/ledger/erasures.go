package ledger

import "github.com/credence-health/credence/internal/erasure"

// Erasures returns the register of erasures in a store.
func Erasures(store Store) erasure.Register {
	return erasure.Register{Log: NewLog[erasure.Entry](store, erasure.LogName)}
}
