package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/sources/payload"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A translator turns a source's messages into events. It is not safe for concurrent use.
type translator struct {
	Source
	decoder payload.Decoder
	reader  *producers.Reader
	retry   broker.Retrier
}

// newTranslator gives a reader the source's options.
func newTranslator(s Source, reader *producers.Reader, retry broker.Retrier) (*translator, error) {
	decoder := payload.Decoder{Registry: s.registry, Units: s.units, Rows: s.holdsRows() || s.column != ""}
	return &translator{s, decoder, reader, retry}, reader.SetOptions(s.reading)
}

// A memory knows the rows that were copied before.
type memory interface {
	// lookUp leaves out the keys that it does not know.
	lookUp(ctx context.Context, keys []rowKey) (map[rowKey]row, error)
	// recall returns a row's event, or a refusal if that is no longer to be had.
	recall(ctx context.Context, key rowKey, r row) (schemas.Event, error)
	// partial reports, after lookUp, whether a row that was copied may be unknown.
	partial() bool
}

// An output is an event that a message gave, or the reason that it was refused.
type output struct {
	message *kgo.Record
	event   schemas.Event
	refusal *schemas.InvalidError
	counted bool // in the reader's summary

	key rowKey // zero unless the event is now that of a row
	row rowState
}

// A translation is that of one run.
type translation struct {
	*translator
	memory  memory
	clock   clock
	rows    map[rowKey]row
	latest  map[rowKey]schemas.Event // of the rows that this run has put
	outputs []output
	skipped int // messages that gave nothing

	// Of the message at hand:
	message *kgo.Record
	key     payload.Key
	time    time.Time
}

// translate waits out the registry's outages. The clock is the partition's, as of the run's start.
func (t *translator) translate(ctx context.Context, run broker.Run, start clock, m memory) (*translation, error) {
	tr := &translation{translator: t, memory: m, clock: start, latest: map[rowKey]schemas.Event{}}
	keys, err := tr.readKeys(ctx, run)
	if err != nil {
		return nil, err
	}
	for i, message := range run.Records {
		tr.message, tr.key = message, keys[i]
		before := len(tr.outputs)
		if flaw, flawed := run.Flaws[message.Offset]; flawed || message.Attrs.IsControl() {
			if flaw.Unreadable != nil { // a mere hole is compaction's work
				tr.refuse(flaw.Unreadable)
			}
			continue
		}
		if err := tr.take(ctx); err != nil {
			refusal, refused := errors.AsType[*schemas.InvalidError](err)
			if !refused {
				return nil, fmt.Errorf("copy %s: %w", broker.Origin(message), err)
			}
			tr.refuse(refusal)
		}
		if len(tr.outputs) == before {
			tr.skipped++
		}
	}
	return tr, nil
}

// readKeys also looks up the run's rows, all at once.
func (tr *translation) readKeys(ctx context.Context, run broker.Run) (keys []payload.Key, err error) {
	keys = make([]payload.Key, len(run.Records))
	var named []rowKey
	for i, m := range run.Records {
		err := tr.retry(ctx, "registry", func() (err error) {
			keys[i], err = tr.decoder.Key(ctx, m)
			return err
		})
		if err != nil {
			return nil, err
		}
		if keys[i].Name != "" {
			named = append(named, rowKeyOf(keys[i].Name))
		}
	}
	if tr.rows = map[rowKey]row{}; tr.indexed() {
		tr.rows, err = tr.memory.lookUp(ctx, named)
	}
	return keys, err
}

var errTruncate = &schemas.InvalidError{
	Cause: schemas.CauseInvalid, Detail: "the table was truncated, which names no row and so withdraws nothing: if its events should go, undo the source's loads",
}

func (tr *translation) take(ctx context.Context) error {
	var change payload.Change
	var refusal error
	err := tr.retry(ctx, "registry", func() (err error) {
		if change, err = tr.decoder.Value(ctx, tr.message); payload.IsRefusal(err) {
			refusal, err = err, nil
		}
		return err
	})
	if err = cmp.Or(err, refusal); err != nil {
		return err
	}
	tr.time = tr.clock.advance(cmp.Or(change.Time, tr.message.Timestamp), time.Now())
	switch {
	case change.Op == payload.Put, change.Op == payload.Update:
		return tr.put(ctx, change)
	case change.Op == payload.Remark, !tr.withdraws(tr.eventType):
		return nil
	case change.Op == payload.Truncate:
		return errTruncate
	case tr.eventType == schemas.TypeFHIR:
		_, err := tr.collect(tr.reader.Message(ctx, tr.origin(), fhir.DeleteRequest(tr.key.Name)))
		return err
	}
	return tr.delete(ctx, change)
}

func (tr *translation) origin() string { return broker.Origin(tr.message) }

func (tr *translation) refuse(why *schemas.InvalidError) {
	tr.outputs = append(tr.outputs, output{message: tr.message, refusal: why})
}

// collect returns the outputs that it adds.
func (tr *translation) collect(items iter.Seq2[producers.Item, error]) ([]output, error) {
	before := len(tr.outputs)
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		tr.outputs = append(tr.outputs, output{message: tr.message, event: item.Event, refusal: item.Err, counted: true})
	}
	return tr.outputs[before:], nil
}

// read yields what a message that is no deletion holds.
func (tr *translation) read(ctx context.Context, change payload.Change) (_ iter.Seq2[producers.Item, error], err error) {
	text := change.Text
	switch {
	case change.Row == nil:
	case tr.column != "":
		text, err = change.Row.Text(tr.column)
	case !tr.holdsRows() || change.Row.HasFieldObjects():
		text, err = change.Row.JSON()
	case change.Captured && tr.key.Name != "": // each change of a row repeats it, whereas other keys may be shared
		return tr.reader.Row(ctx, tr.origin(), tr.key.Name, change.Row.Cells()), nil
	default:
		return tr.reader.Row(ctx, tr.origin(), tr.origin(), change.Row.Cells()), nil
	}
	return tr.reader.Message(ctx, tr.origin(), text), err
}

// put dates a row's event by the clock, unless a producer has dated it. A database's log outranks any column.
func (tr *translation) put(ctx context.Context, change payload.Change) error {
	items, err := tr.read(ctx, change)
	if err != nil {
		return err
	}
	added, err := tr.collect(items)
	if err != nil || change.Row == nil || tr.column != "" {
		return err
	}
	for _, out := range added {
		v, versioned := versionOf(out.event)
		// An access that is never withdrawn has no use for versions, which take room.
		if !versioned || out.event.Type() == schemas.TypeAccess && !tr.withdraws(schemas.TypeAccess) {
			return nil
		}
		if change.Captured || v.recorded.IsZero() {
			*v.recorded = tr.time
		}
	}
	if len(added) != 1 || tr.key.Name == "" || !tr.withdraws(added[0].event.Type()) {
		return nil
	}
	return tr.replaceRow(ctx, &added[0], change.Op)
}

// state returns what the message at hand leaves of its row.
func (tr *translation) state() rowState {
	return rowState{Partition: tr.message.Partition, Clock: tr.clock}
}

// outdated reports whether a later message for a row has come first, on another partition.
func (tr *translation) outdated(r row) bool { return r.Clock > tr.clock }

// replaceRow makes an event that of the message's row. If the row has moved, as a result
// does that was filed under the wrong patient, the event that it leaves behind is withdrawn.
// A key alone does not show that, since a producer may give one key to many rows.
func (tr *translation) replaceRow(ctx context.Context, out *output, op payload.Op) (err error) {
	key, now := rowKeyOf(tr.key.Name), tr.state()
	now.Identity = identityOf(out.event)
	v, _ := versionOf(out.event)
	before := tr.rows[key]
	moved := !before.Deleted && before.Identity.ID == now.Identity.ID && before.Identity != now.Identity && (v.id != "" || op == payload.Update)
	if tr.outdated(before) {
		if moved || before.Deleted {
			withdraw(out.event, tr.time)
		}
		return nil
	}
	var left schemas.Event
	if moved {
		left, err = tr.recall(ctx, key)
	}
	out.key, out.row = key, now
	tr.rows[key], tr.latest[key] = row{rowState: now}, out.event
	if old, recalled := versionOf(left); recalled && v.recorded.After(*old.recorded) { // or else this is a retry of an earlier version
		tr.outputs = append(tr.outputs, output{message: tr.message, event: withdraw(left, v.recorded.Add(-time.Microsecond))})
	}
	return err
}

var errUnknownRow = &schemas.InvalidError{
	Cause: schemas.CauseMissing, Detail: "the deleted row was never copied, and the message does not hold enough of it to say what to withdraw: " +
		"have the database log whole rows, as with REPLICA IDENTITY FULL",
}

// delete withdraws what the message says was in the row, and what the index does.
func (tr *translation) delete(ctx context.Context, change payload.Change) error {
	key, now := rowKeyOf(tr.key.Name), tr.state()
	before, known := tr.rows[key]
	if tr.outdated(before) {
		return nil
	}
	if change.Op == payload.Tombstone && !before.Deleted { // Debezium sends one after each deletion
		change.Row = tr.key.Row
	}
	var gone []schemas.Event
	if event := tr.reader.Withdrawal(change.Row.Cells(), tr.time); event != nil {
		gone = append(gone, event)
	}
	if known && !before.Deleted && (gone == nil || identityOf(gone[0]) != before.Identity && identityOf(gone[0]).ID == before.Identity.ID) {
		event, err := tr.recall(ctx, key)
		if err != nil {
			return err
		}
		gone = append(gone, event)
	}
	if now.Deleted = true; tr.key.Name == "" {
		key = rowKey{}
	} else {
		tr.rows[key] = row{rowState: now}
	}
	for _, event := range gone {
		tr.outputs = append(tr.outputs, output{message: tr.message, event: withdraw(event, tr.time), key: key, row: now})
	}
	switch {
	case gone != nil, known, tr.eventType == "": // with no type, the row may have been an access, which is not indexed
	case tr.memory.partial():
		return errTrimmed
	case change.Op == payload.Delete: // whereas compaction leaves tombstones without their rows
		return errUnknownRow
	}
	return nil
}

// recall returns a copy of a row's event.
func (tr *translation) recall(ctx context.Context, key rowKey) (schemas.Event, error) {
	if event := tr.latest[key]; event != nil {
		return clone(event)
	}
	return tr.memory.recall(ctx, key, tr.rows[key])
}

func clone(event schemas.Event) (schemas.Event, error) {
	data, err := schemas.AppendEvent(nil, event)
	if err != nil {
		return nil, err
	}
	return new(schemas.Decoder).Decode(data, event.Type())
}
