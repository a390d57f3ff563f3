package sources

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// headerRow is on the copy of a row's event, and holds all that the index knows of it.
const headerRow = "credence_row"

// A rowNote is the part of that header after the source's name.
type rowNote struct {
	Key rowKey
	rowState
}

// storedRows is the [memory] of one step: an index, and the copies that it leads to.
type storedRows struct {
	*Copier
	source    Source
	index     index
	label     []byte // how the headers of this source's rows begin
	partition int32
	positions []position // the index must be whole up to these

	marks   marks                          // as last read
	fetched map[state.Partition]broker.Run // rows that are deleted together were often copied together
}

func (c *Copier) storedRows(s Source, partition int32, positions []position) *storedRows {
	return &storedRows{
		Copier: c, source: s, index: newIndex(c.Redis, c.namespace, s.Name), label: []byte(s.Name + "/"),
		partition: partition, positions: positions, fetched: map[state.Partition]broker.Run{},
	}
}

func (s *storedRows) header(key rowKey, r rowState) kgo.RecordHeader {
	note, _ := binary.Append(nil, binary.BigEndian, rowNote{key, r}) // its size is fixed, so that cannot fail
	return kgo.RecordHeader{Key: headerRow, Value: hex.AppendEncode(slices.Clip(s.label), note)}
}

// rowOf reports false for a message that is not the copy of one of this source's rows.
func (s *storedRows) rowOf(m *kgo.Record) (rowKey, row, bool) {
	for _, h := range m.Headers {
		text, ours := bytes.CutPrefix(h.Value, s.label)
		if h.Key != headerRow || !ours {
			continue
		}
		var note rowNote
		data, _ := hex.AppendDecode(nil, text) // a fault leaves it too short
		if _, err := binary.Decode(data, binary.BigEndian, &note); err == nil {
			return note.Key, row{note.rowState, place{s.topics[m.Topic].Number, m.Partition, m.Offset}}, true
		}
	}
	return rowKey{}, row{}, false
}

// errOvertaken ends a step whose index has changed under it. The next one starts afresh.
var errOvertaken = errors.New("the row index has changed")

// put guards itself with a mark as that was last read.
func (s *storedRows) put(ctx context.Context, guard string, rows map[rowKey]row, raised marks) error {
	var done bool
	err := s.Retry(ctx, "commit", func() (err error) {
		done, err = s.index.put(ctx, guard, s.marks[guard], rows, raised)
		return err
	})
	if err == nil && !done {
		return errOvertaken
	}
	maps.Copy(s.marks, raised)
	return err
}

// save notes what a step has left, of which the copies say where they are.
func (s *storedRows) save(ctx context.Context, tr *translation, copies []*kgo.Record) error {
	changed := map[rowKey]row{}
	for key, r := range tr.rows {
		if r.Deleted && r.Partition == s.partition && r.Clock > s.positions[s.partition].clock { // it may have no copy
			changed[key] = r
		}
	}
	for _, m := range copies {
		if key, r, isRow := s.rowOf(m); isRow && r.Clock >= changed[key].Clock {
			changed[key] = r
		}
	}
	own := markOf(int(s.partition))
	return s.put(ctx, own, changed, marks{own: tr.clock})
}

// missing returns the marks that the index should have and has not.
func (s *storedRows) missing() marks {
	missing := marks{}
	for partition, at := range s.positions {
		if s.marks[markOf(partition)] < at.clock {
			missing[markOf(partition)] = at.clock
		}
	}
	return missing
}

func (s *storedRows) lookUp(ctx context.Context, keys []rowKey) (rows map[rowKey]row, err error) {
	for err == nil {
		err = s.Retry(ctx, "get", func() (err error) {
			rows, s.marks, err = s.index.get(ctx, keys)
			return err
		})
		if err != nil || len(s.missing()) == 0 {
			break
		}
		err = s.rebuild(ctx)
	}
	for key, r := range rows {
		// This step has been taken before, but for its commit. What the row held
		// before it is withdrawn already, and what it holds after it must not be.
		if r.Partition == s.partition && r.Clock > s.positions[s.partition].clock {
			rows[key] = row{rowState: rowState{Deleted: true}}
		}
	}
	return rows, err
}

// trimmedMark is set on an index that was rebuilt from topics which no longer had all the copies.
const trimmedMark = "trimmed"

func (s *storedRows) partial() bool { return s.marks[trimmedMark] != 0 }

var errTrimmed = &schemas.InvalidError{
	Cause: schemas.CauseMissing, Detail: "the row's earlier event is no longer on Credence's topics, so it cannot be withdrawn: " +
		"withdraw it yourself, and have the database log whole rows, as with REPLICA IDENTITY FULL",
}

func (s *storedRows) recall(ctx context.Context, key rowKey, r row) (schemas.Event, error) {
	topics := schemas.InputTopics()
	i := slices.IndexFunc(topics, func(t schemas.Topic) bool { return t.Number == r.Copy.Topic })
	if i < 0 {
		return nil, errTrimmed
	}
	p := state.Partition{Topic: topics[i].Name, Number: r.Copy.Partition}
	find := func() (int, bool) {
		return slices.BinarySearchFunc(s.fetched[p].Records, r.Copy.Offset, func(m *kgo.Record, offset int64) int { return int(m.Offset - offset) })
	}
	if _, found := find(); !found {
		run, err := s.readOurs(ctx, p, r.Copy.Offset, broker.OneBatch)
		if err != nil && !errors.Is(err, broker.ErrTopicChanged) {
			return nil, err
		}
		s.fetched[p] = run
	}
	if at, found := find(); found {
		m := s.fetched[p].Records[at]
		if copied, _, _ := s.rowOf(m); copied == key {
			return new(schemas.Decoder).Decode(m.Value, topics[i].Type)
		}
	}
	return nil, errTrimmed
}

// readOurs waits for any transaction that another producer has open before the offset.
func (s *storedRows) readOurs(ctx context.Context, p state.Partition, from int64, maxBytes int32) (run broker.Run, err error) {
	err = s.Retry(ctx, "fetch", func() (err error) {
		if run, err = s.Home.Read(ctx, p, from, maxBytes); err == nil && len(run.Records) == 0 {
			err = fmt.Errorf("%s/%d has no committed message at offset %d yet", p.Topic, p.Number, from)
		}
		return err
	})
	return run, err
}

// rebuild reads all of those of our topics that the source's rows can be on. It guards
// itself with a mark of its own, so that a further loss meanwhile shows.
func (s *storedRows) rebuild(ctx context.Context) error {
	began, guard := time.Now(), "rebuild/"+markOf(int(s.partition))
	topics := slices.DeleteFunc(schemas.InputTopics(), func(t schemas.Topic) bool {
		return s.source.eventType != "" && t.Type != s.source.eventType || t.Type == schemas.TypeFHIR || !s.source.withdraws(t.Type)
	})
	var starts, ends broker.Extents
	err := s.Retry(ctx, "list", func() (err error) {
		if starts, err = s.Home.List(ctx, topics, broker.Start); err == nil {
			ends, err = s.Home.List(ctx, topics, broker.End)
		}
		return err
	})
	if err == nil {
		err = s.put(ctx, guard, nil, marks{guard: s.marks[guard] + 1 + clock(rand.N(1<<20))})
	}
	for p, end := range ends.Offsets() {
		for from := starts.Offsets()[p]; from < end && err == nil; {
			from, err = s.reindex(ctx, guard, p, from)
		}
	}
	if err != nil {
		return err
	}
	s.Log.Info("rebuilt the row index", "source", s.source.Name, "seconds", time.Since(began).Seconds())
	whole := s.missing()
	if !state.Offsets(nil).Reached(starts.Offsets()) {
		whole[trimmedMark] = 1
	}
	return s.put(ctx, guard, nil, whole)
}

// reindex takes one run of a partition.
func (s *storedRows) reindex(ctx context.Context, guard string, p state.Partition, from int64) (next int64, err error) {
	run, err := s.readOurs(ctx, p, from, stepBytes)
	if err != nil {
		return from, err
	}
	found := map[rowKey]row{}
	for _, m := range run.Records {
		if key, r, ours := s.rowOf(m); ours && r.Clock >= found[key].Clock {
			found[key] = r
		}
	}
	return run.Next(), s.put(ctx, guard, found, nil)
}
