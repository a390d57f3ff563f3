package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Edit returns an entry as it should be, which is no longer than it was.
// Editing the result again must change nothing.
type Edit func(entry jsontext.Value) (jsontext.Value, error)

// Keep is the [Edit] that changes nothing.
func Keep(entry jsontext.Value) (jsontext.Value, error) { return entry, nil }

// EditOf returns the [Edit] of a function that reports whether it has changed a value.
func EditOf[T any](change func(*T) bool) Edit {
	return func(entry jsontext.Value) (jsontext.Value, error) {
		var value T
		if json.Unmarshal(entry, &value) != nil {
			return nil, errDamaged
		}
		if !change(&value) {
			return entry, nil
		}
		return json.Marshal(value)
	}
}

// Rewrite edits the entries of a log where they are stored, and returns how many have
// changed. If it is cut short, none has. Others may append and read meanwhile, but on
// Kafka the entries get new positions, and a read that is under way can fail.
func Rewrite(ctx context.Context, store Store, name string, edit Edit) (changed int64, err error) {
	for entry, err := range NewLog[jsontext.Value](store, name).All(ctx) {
		var edited jsontext.Value
		if err == nil {
			edited, err = edit(entry)
		}
		if err != nil {
			return 0, err
		}
		if !bytes.Equal(edited, entry) {
			changed++
		}
	}
	if changed == 0 {
		return 0, nil
	}
	if err := store.rewrite(ctx, name, edit.line); err != nil {
		return 0, fmt.Errorf("rewrite the log %q: %w", name, err)
	}
	return changed, nil
}

// line edits an entry in its envelope.
func (edit Edit) line(line []byte) ([]byte, error) {
	entry, err := decode[jsontext.Value](line)
	if err != nil {
		return nil, err
	}
	edited, err := edit(entry)
	if err != nil || bytes.Equal(edited, entry) {
		return line, err
	}
	shorter, err := json.Marshal(envelope[jsontext.Value]{format, edited})
	if err != nil || len(shorter) > len(line) {
		return nil, errors.New("an edit gave an entry that is longer, or no JSON")
	}
	return shorter, nil
}

// batchEntries is how many entries are written at a time, where there are many.
const batchEntries = 4096

// Merge appends, edited, those of some entries that a log lacks, and returns how many.
//
// It goes through both in step, in bounded memory, and appends from the first entry that the
// rest of the log does not have. So it repeats none where one continues the other, or after a
// Merge that was cut short. Otherwise it may, which no reader minds.
func Merge(ctx context.Context, store Store, name string, entries iter.Seq2[jsontext.Value, error], edit Edit) (added int64, err error) {
	log := NewLog[jsontext.Value](store, name)
	next, stop := iter.Pull2(log.All(ctx))
	defer stop()
	seek := func(wanted jsontext.Value) (found bool, _ error) {
		for own, err, more := next(); more; own, err, more = next() {
			if err == nil {
				own, err = edit(own)
			}
			if err != nil || bytes.Equal(own, wanted) {
				return err == nil, err
			}
		}
		return false, nil
	}

	var lacking []jsontext.Value
	for entry, err := range entries {
		var found bool
		if err == nil {
			entry, err = edit(entry)
		}
		if err == nil {
			found, err = seek(entry)
		}
		if err == nil && !found {
			if lacking, added = append(lacking, entry), added+1; len(lacking) == batchEntries {
				lacking, err = nil, log.Append(ctx, lacking...)
			}
		}
		if err != nil {
			return 0, err
		}
	}
	if len(lacking) == 0 {
		return added, nil
	}
	return added, log.Append(ctx, lacking...)
}
