package backup

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/store"
)

// ledgerNames lists them with the erasures first, since those say what the others must leave out.
func ledgerNames() []string {
	names := []string{erasure.LogName}
	for _, topic := range connect.LedgerTopics() {
		if !slices.Contains(names, topic.Name) {
			names = append(names, topic.Name)
		}
	}
	return names
}

// eachLedger visits them, each with the edit that takes erased patients out of its entries.
func eachLedger(ctx context.Context, ledgers ledger.Store, visit func(name string, mask ledger.Edit) error) error {
	for _, name := range ledgerNames() {
		erased, err := ledger.Erasures(ledgers).Policy(ctx)
		if err != nil {
			return err
		}
		if err := visit(name, auth.Mask(name, erased)); err != nil {
			return err
		}
	}
	return nil
}

// Ledgers adds the entries of all ledgers, without the ids of erased patients.
func (w *Writer) Ledgers(ctx context.Context, ledgers ledger.Store) error {
	return eachLedger(ctx, ledgers, func(name string, mask ledger.Edit) error {
		for entry, err := range ledger.NewLog[jsontext.Value](ledgers, name).All(ctx) {
			if err == nil {
				entry, err = mask(entry)
			}
			if err == nil {
				err = w.add(record{kindEntry, store.Cell{Key: name}, string(entry)})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// MergeLedgers adds to some ledgers the export's entries that they lack. They keep their
// own, so a token that was revoked since stays revoked, and a patient stays erased.
func (r *Reader) MergeLedgers(ctx context.Context, ledgers ledger.Store) error {
	err := eachLedger(ctx, ledgers, func(name string, mask ledger.Edit) error {
		_, err := ledger.Merge(ctx, ledgers, name, func(yield func(jsontext.Value, error) bool) {
			r.each(kindEntry)(func(entry record) bool { return entry.Key == name && yield(jsontext.Value(entry.value), nil) })
		}, mask)
		return err
	})
	if err == nil && r.err == nil && r.next.kind == kindEntry {
		return fmt.Errorf("the export has a ledger %q: run the version of Credence that wrote it, or a later one", r.next.Key)
	}
	return err
}

// MaskLedgers takes the ids of erased patients out of the ledgers where those are stored,
// and returns how many entries had one.
func MaskLedgers(ctx context.Context, ledgers ledger.Store) (masked int64, err error) {
	err = eachLedger(ctx, ledgers, func(name string, mask ledger.Edit) error {
		n, err := ledger.Rewrite(ctx, ledgers, name, mask)
		masked += n
		return err
	})
	return masked, err
}
