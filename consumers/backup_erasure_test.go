package consumers_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/schemas"
)

// The store leaves out what a text shares with the start of the one before it, so a mark
// is the end of its text. And it packs a UUID into 16 bytes, so that is sought in both forms.
const (
	markedID   = "mrn-QZ7XK4WJ"
	markedUUID = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
)

var marks = map[string]string{
	"id": "QZ7XK4WJ", "other id": markedUUID[9:], "packed id": string(packedUUID()),
	"record": "V8NRC2HT", "field": "B3LMD9FY", "indicator": "gxu5pa6e", "resource": "T2KWS7JD", "name": "Ottoline Vex",
}

func packedUUID() []byte {
	packed, _ := hex.DecodeString(strings.ReplaceAll(markedUUID, "-", ""))
	return packed
}

const markedPatient = `{"type":"alias","kind":"patient","time":"2026-11-01","id":"` + markedID + `","same_as":["` + markedUUID + `"]}
{"type":"record","id":"rec-V8NRC2HT","time":"2026-12-01","patient":"` + markedID + `","practitioner":"dr-good","fields":[{"name":"diagnosis B3LMD9FY"}]}
{"type":"access","time":"2026-12-01T10:00:00Z","doctor":"dr-good","patient":"` + markedID + `","indicators":["test gxu5pa6e"]}
{"type":"access","time":"2026-12-01T11:00:00Z","doctor":"dr-good","patient":"` + markedUUID + `","indicators":["pulse"]}
{"type":"audit_command","id":"a","time":"2026-12-02","patient":"` + markedID + `","indicators":["test gxu5pa6e"]}
{"resourceType":"Condition","id":"cond-T2KWS7JD","recordedDate":"2026-12-01","subject":{"reference":"Patient/` + markedUUID + `"},"code":{"text":"diagnosis B3LMD9FY"}}
`

// found lists, by mark, the places that have it.
func found(places map[string][]byte) map[string][]string {
	where := map[string][]string{}
	for what, mark := range marks {
		for _, place := range slices.Sorted(maps.Keys(places)) {
			if bytes.Contains(places[place], []byte(mark)) {
				where[what] = append(where[what], place)
			}
		}
	}
	return where
}

func testNoTrace(t *testing.T, s site) {
	s.serve()
	s.take(slices.Concat(wardDay(t, 1), parseEvents(t, markedPatient)))
	_, secret := newToken(t, s, auth.Grant{Name: "Ottoline Vex", Role: auth.Patient, Patient: markedID})
	look(t, s, auth.Officer, "Olive", markedUUID)
	look(t, s, auth.Patient, "Ottoline Vex", markedID)
	look(t, s, auth.Officer, "Olive", "p1")
	check(t, s.trim(exportOf(t, s))) // a folder then has it in tables too, and not only in its log
	s.take(slices.Concat(wardDay(t, 2), parseEvents(t, markedPatient)))
	answersOf(t, s.view())

	// The control: the same search finds every mark, in the export and where the site keeps things.
	for name, places := range map[string]map[string][]byte{"export": unpacked(t, exportOf(t, s)), "site": s.stored()} {
		if where := found(places); len(where) != len(marks) {
			t.Fatalf("before the erasure the %s has only %v", name, where)
		}
	}

	s.erase(markedID)
	wantError(t, "the patient's token", checkToken(t, s, secret), "erased")
	wantReads := []string{"Olive (officer) read somebody", " (patient) read somebody", "Olive (officer) read p1"}
	if got := readsOf(t, s); !slices.Equal(got, wantReads) {
		t.Errorf("at once the log of reads has %q", got)
	}
	export := exportOf(t, s)
	check(t, s.trim(export))
	places := s.stored()
	maps.Copy(places, unpacked(t, export))
	if where := found(places); len(where) > 0 {
		t.Errorf("after the erasure, the export and the trim there is still %v", where)
	}
	if got := readsOf(t, s); !slices.Equal(got, wantReads) {
		t.Errorf("after the trim the log of reads has %q", got)
	}
	wantDays(t, s, 2)
}

// unpacked decompresses an export without the reader that is under test.
func unpacked(t *testing.T, export []byte) map[string][]byte {
	decoder, err := zstd.NewReader(nil)
	check(t, err)
	defer decoder.Close()
	var all []byte
	for _, rest, _ := bytes.Cut(export, []byte("\n")); len(rest) > 0; {
		end := 4 + binary.BigEndian.Uint32(rest)
		all, err = decoder.DecodeAll(rest[4:end], all)
		check(t, err)
		rest = rest[end+32:]
	}
	return map[string][]byte{"the export": all}
}

// stored has each file as it is, and the entries of Pebble's tables, with those that delete a key.
func (s *folderSite) stored() map[string][]byte {
	files := map[string][]byte{}
	check(s.t, filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, _ := filepath.Rel(s.dir, path)
		if files[name], err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
			return nil // it has just been replaced
		}
		if err == nil && filepath.Ext(name) == ".sst" {
			files[name+", decoded"], err = tableEntries(s.t, files[name])
		}
		return err
	}))
	return files
}

func tableEntries(t *testing.T, table []byte) (all []byte, err error) {
	readable, err := sstable.NewSimpleReadable(vfs.NewMemFile(table))
	check(t, err)
	reader, err := sstable.NewReader(t.Context(), readable, sstable.ReaderOptions{})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	entries, err := reader.NewIter(sstable.NoTransforms, nil, nil, sstable.AssertNoBlobHandles)
	check(t, err)
	for entry := entries.First(); entry != nil; entry = entries.Next() {
		value, _, err := entry.Value(nil)
		check(t, err)
		all = append(append(all, entry.K.UserKey...), value...)
	}
	return all, entries.Close()
}

// stored has every key of Redis, and the messages of the input topics, the orders and the ledgers.
func (s *clusterSite) stored() map[string][]byte {
	ctx, places, client := s.t.Context(), map[string][]byte{}, s.redisClient()
	keys, err := client.Keys(ctx, s.kafka.Namespace+":*").Result()
	check(s.t, err)
	for _, key := range keys {
		read := map[string][]any{"hash": {"hgetall", key}, "list": {"lrange", key, 0, -1}, "string": {"get", key}}[client.Type(ctx, key).Val()]
		if read != nil { // or else it has just gone
			places[fmt.Sprintf("Redis %q", key)] = fmt.Appendf(nil, "%s %s", key, client.Do(ctx, read...).Val())
		}
	}

	var names []string
	for _, topic := range append(schemas.SourceTopics(), connect.LedgerTopics()...) {
		names = append(names, s.topic(topic.Name))
	}
	admin := kadm.NewClient(s.client)
	starts, err := admin.ListStartOffsets(ctx, names...)
	check(s.t, err)
	ends, err := admin.ListEndOffsets(ctx, names...)
	check(s.t, err)
	from, left := kadm.Offsets{}, int64(0)
	starts.Each(func(start kadm.ListedOffset) {
		if n := ends[start.Topic][start.Partition].Offset - start.Offset; start.Err == nil && n > 0 {
			from.AddOffset(start.Topic, start.Partition, start.Offset, -1)
			left += n
		}
	})
	reader, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Brokers...), kgo.ConsumePartitions(from.KOffsets()))
	check(s.t, err)
	defer reader.Close()
	for left > 0 {
		fetches := reader.PollFetches(ctx)
		check(s.t, fetches.Err())
		for m := range fetches.RecordsAll() {
			places[m.Topic], left = fmt.Appendf(places[m.Topic], "%s %s %s\n", m.Key, m.Value, m.Headers), left-1
		}
	}
	return places
}
