package ledger

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka can delete only the start of a topic. So a rewrite appends a record that
// marks its beginning, then a copy of every entry before that, and last deletes the
// topic up to the mark.
//
// Each copy names the offset of its mark, and counts only while the topic starts
// there. The deletion therefore puts the copies in place of the originals at one
// stroke, and those of a rewrite that died never count.
const (
	rewriteHeader = "credence_rewrite"
	rewriteBegins = "begins"
)

func rewriteAt(offset int64) string { return strconv.FormatInt(offset, 10) }

// rewriteOf returns the header of a mark or a copy, and nothing for any other record.
func rewriteOf(record *kgo.Record) string {
	for _, h := range record.Headers {
		if h.Key == rewriteHeader {
			return string(h.Value)
		}
	}
	return ""
}

func rewriteRecord(rewrite string, line []byte) *kgo.Record {
	return &kgo.Record{Value: line, Headers: []kgo.RecordHeader{{Key: rewriteHeader, Value: []byte(rewrite)}}}
}

func (t *topics) rewrite(ctx context.Context, log string, edit func([]byte) ([]byte, error)) error {
	// In this order, all copies that count lie before the mark. If another rewrite
	// ends meanwhile, reading the start that it has deleted fails.
	whole, err := t.extent(ctx, log)
	if err != nil {
		return err
	}
	mark := rewriteRecord(rewriteBegins, []byte("{}"))
	if err := t.produce(ctx, log, mark); err != nil {
		return err
	}
	var copies []*kgo.Record
	err = eachLine(ctx, t, log, extent{whole.start, mark.Offset}, func(line Entry[[]byte]) error {
		edited, err := edit(line.Value)
		if copies = append(copies, rewriteRecord(rewriteAt(mark.Offset), edited)); err != nil || len(copies) < batchEntries {
			return err
		}
		defer func() { copies = nil }()
		return t.produce(ctx, log, copies...)
	})
	if err == nil {
		err = t.produce(ctx, log, copies...)
	}
	if err != nil {
		return err
	}
	upToMark := kadm.Offsets{mark.Topic: {0: {Topic: mark.Topic, At: mark.Offset}}}
	deleted, err := kadm.NewClient(t.client).DeleteRecords(ctx, upToMark)
	return errors.Join(err, deleted.Error())
}

// acceptStart fails unless it was a rewrite that deleted the start of the topic.
func (t *topic) acceptStart(ctx context.Context, whole extent) error {
	first, err := t.fetch(ctx, whole.start, min(whole.start+1, whole.end))
	if err != nil {
		return err
	}
	if len(first) == 0 || rewriteOf(first[0]) != rewriteBegins {
		return t.lost(fmt.Sprintf("its first %d entries", whole.start))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.start = whole.start
	return nil
}
