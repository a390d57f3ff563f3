package identity

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
)

// erasureOf returns the horizon of an id's statements. They stay while its log is kept, which is found through them.
func erasureOf(policy *erasure.Policy, id string) erasure.Horizon {
	return policy.Horizon(erasure.Accesses, id).OfErasure()
}

// markErasedClaim takes the place of a hint that would name an erased claimant. The id was not erased with them,
// so somebody else has claimed it too. Without the mark that rival would now get what may be the erased patient's.
func (fr Filer) markErasedClaim(id, claimant string) {
	if erasureOf(fr.Policy, id).Erased() {
		return
	}
	var when pack.Writer
	when.Time(erasureOf(fr.Policy, claimant).Time())
	fr.Tx.Set(cellOf(id, erasedClaimPrefix+string(when)), "1")
}

func (fr Filer) erased(id string, stated time.Time) bool {
	return erasureOf(fr.Policy, id).Erases(stated)
}

// withoutErased drops the versions that an erased id has made, and such ids from the others.
func (fr Filer) withoutErased(id string, h history) (kept history) {
	for _, v := range h {
		s := v.Content.unpack()
		erased := func(id string) bool { return fr.erased(id, s.Time) }
		if erased(id) {
			continue
		}
		s.change(func(ids []string) []string { return slices.DeleteFunc(ids, erased) })
		v.Content = s.pack()
		kept = append(kept, v)
	}
	return kept.Settle()
}

// Forget takes what erased patients have left out of the statements under a key.
func (fr Filer) Forget(key store.Scan, rows []store.Row) error {
	for _, row := range rows {
		cell := store.Cell{Shard: key.Shard, Key: key.Key, Field: row.Field}
		isMark := strings.HasPrefix(row.Field, erasedClaimPrefix)
		if isMark && erasureOf(fr.Policy, idOf(cell)).Erased() {
			fr.Tx.Set(cell, "")
		}
		if isMark || strings.HasPrefix(row.Field, hintPrefix) {
			continue
		}
		h, err := unpackHistory(row.Value)
		if err != nil {
			return fmt.Errorf("read a patient's other ids in shard %d: %w", key.Shard, err)
		}
		if kept := packHistory(fr.withoutErased(idOf(cell), h)); kept != row.Value {
			fr.Tx.Set(cell, kept)
		}
	}
	return nil
}

// ForgetHints drops the hints under a key that name an erased patient, unless a later statement has made them.
func (fr Filer) ForgetHints(ctx context.Context, key store.Scan, rows []store.Row) error {
	id := key.Key[len(Prefix):]
	for _, row := range rows {
		other, isHint := strings.CutPrefix(row.Field, hintPrefix)
		if !isHint || !fr.erased(id, time.Time{}) && !fr.erased(other, time.Time{}) {
			continue
		}
		statements, err := fr.Tx.Peek(ctx, []store.Cell{cellOf(other, string(FromAlias)), cellOf(other, string(FromMerge)), cellOf(other, string(FromFHIR))})
		if err != nil {
			return err
		}
		h, err := unpackHistory(strings.Join(statements, ""))
		if err != nil {
			return fmt.Errorf("read a patient's other ids in shard %d: %w", shard.Of(other), err)
		}
		if !slices.ContainsFunc(fr.withoutErased(other, h), func(v versions.Version[packedStatement]) bool {
			return slices.Contains(v.Content.unpack().named(), id)
		}) {
			fr.Tx.Set(cellOf(id, row.Field), "")
			fr.markErasedClaim(id, other)
		}
	}
	return nil
}
