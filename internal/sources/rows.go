package sources

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// headerRow is on the copy of a row's event, and holds all that the index knows of it.
const headerRow = "credence_row"

// A rowNote is the part of that header after the source's name and partition.
type rowNote struct {
	Key      rowKey
	Clock    clock
	Deleted  bool
	Identity identity
}

// storedRows is the [memory] of one step: an index, and the copies that it leads to.
type storedRows struct {
	*Copier
	source Source
	index  index
	label  []byte // how the headers of this partition's rows begin
	whole  clock  // the index must have all rows up to here

	mark    clock                          // as last read or written
	fetched map[state.Partition]broker.Run // rows that are deleted together were often copied together
}

func (c *Copier) storedRows(s Source, partition int32, whole clock) *storedRows {
	return &storedRows{
		Copier: c, source: s, index: newIndex(c.Redis, c.namespace, s.Name, partition), whole: whole,
		label: fmt.Appendf(nil, "%s/%d/", s.Name, partition), fetched: map[state.Partition]broker.Run{},
	}
}

func (s *storedRows) header(key rowKey, r row) kgo.RecordHeader {
	note, _ := binary.Append(nil, binary.BigEndian, rowNote{key, r.Clock, r.Deleted, r.Identity}) // its size is fixed, so that cannot fail
	return kgo.RecordHeader{Key: headerRow, Value: hex.AppendEncode(slices.Clip(s.label), note)}
}

// rowOf reports false for a message that is not the copy of one of this partition's rows.
func (s *storedRows) rowOf(m *kgo.Record) (rowKey, row, bool) {
	for _, h := range m.Headers {
		text, ours := bytes.CutPrefix(h.Value, s.label)
		if h.Key != headerRow || !ours {
			continue
		}
		var note rowNote
		data, _ := hex.AppendDecode(nil, text) // a fault leaves it too short
		if _, err := binary.Decode(data, binary.BigEndian, &note); err == nil {
			return note.Key, row{note.Clock, note.Deleted, note.Identity, place{s.topics[m.Topic].Number, m.Partition, m.Offset}}, true
		}
	}
	return rowKey{}, row{}, false
}

func (s *storedRows) get(ctx context.Context, keys []rowKey) (rows map[rowKey]row, err error) {
	err = s.Retry(ctx, "get", func() (err error) {
		rows, s.mark, err = s.index.get(ctx, keys)
		return err
	})
	return rows, err
}

// errOvertaken ends a step whose index has changed under it. The next one starts afresh.
var errOvertaken = errors.New("the row index has changed")

func (s *storedRows) put(ctx context.Context, rows map[rowKey]row, mark clock) error {
	var done bool
	err := s.Retry(ctx, "commit", func() (err error) {
		done, err = s.index.put(ctx, rows, s.mark, mark)
		return err
	})
	if err == nil && !done {
		return errOvertaken
	}
	s.mark = mark
	return err
}

func (s *storedRows) lookUp(ctx context.Context, keys []rowKey) (map[rowKey]row, error) {
	rows, err := s.get(ctx, keys)
	for err == nil && s.mark < s.whole {
		if err = s.rebuild(ctx); err == nil {
			rows, err = s.get(ctx, keys)
		}
	}
	for key, r := range rows {
		// This step has been taken before, but for its commit. What the row held
		// before it is withdrawn already, and what it holds after it must not be.
		if r.Clock > s.whole {
			rows[key] = row{Deleted: true}
		}
	}
	return rows, err
}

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

// rebuilding is the mark of an index that is being rebuilt. It is not 0, so that a further loss shows.
const rebuilding clock = -1

// rebuild reads all of those of our topics that the source's rows can be on.
func (s *storedRows) rebuild(ctx context.Context) error {
	began := time.Now()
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
		err = s.put(ctx, nil, rebuilding)
	}
	for p, end := range ends.Offsets() {
		for from := starts.Offsets()[p]; from < end && err == nil; {
			from, err = s.reindex(ctx, p, from)
		}
	}
	if err != nil {
		return err
	}
	s.Log.Info("rebuilt the row index of a source", "partition", string(bytes.TrimSuffix(s.label, []byte("/"))), "seconds", time.Since(began).Seconds())
	return s.put(ctx, nil, s.whole)
}

// reindex takes one run of a partition. A row's copies can be on several partitions, so the clock says which is the last.
func (s *storedRows) reindex(ctx context.Context, p state.Partition, from int64) (next int64, err error) {
	run, err := s.readOurs(ctx, p, from, broker.MaxFetchBytes)
	if err != nil {
		return from, err
	}
	found := map[rowKey]row{}
	for _, m := range run.Records {
		if key, r, ours := s.rowOf(m); ours && r.Clock >= found[key].Clock {
			found[key] = r
		}
	}
	known, err := s.get(ctx, slices.Collect(maps.Keys(found)))
	if err != nil {
		return from, err
	}
	if s.mark != rebuilding {
		return from, errOvertaken
	}
	maps.DeleteFunc(found, func(key rowKey, r row) bool { return known[key].Clock > r.Clock })
	return run.Next(), s.put(ctx, found, rebuilding)
}
