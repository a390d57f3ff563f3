package consumers

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

var writeFormat = flag.Bool("write-format", false, "write the stores of testdata/format-N for a format that is new")

// released is the newest format that a release has written.
const released = 1

// The stores in testdata/format-N were written by the release that brought
// format N, and must never be written again. Each holds checkpoint.jsonl in its
// checkpoint, answered, and journal.jsonl in its journal, not yet answered.
func TestStoresOfEveryFormatOpenWhole(t *testing.T) {
	for format := 1; format <= released; format++ {
		f := fixture{t, fmt.Sprint("testdata/format-", format)}
		if *writeFormat && format == store.Format {
			f.write()
		}
		t.Run(f.dir+"/folder", func(t *testing.T) { fixture{t, f.dir}.mustBeWhole(fixture{t, f.dir}.folder()) })
		t.Run(f.dir+"/redis", func(t *testing.T) { fixture{t, f.dir}.mustBeWhole(fixture{t, f.dir}.redis()) })
	}
}

type fixture struct {
	*testing.T
	dir string
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// on returns a pipeline on any store.
func (f fixture) on(s wholeStore) *Embedded {
	e, err := open(f.Context(), completed(f, Settings{Now: today}), s, s, ledger.Memory(), false)
	f.check(err)
	return e
}

type wholeStore interface {
	store.Store
	store.Tables
}

func (f fixture) ingest(e *Embedded, name string) (events []schemas.Event) {
	reader, err := producers.NewReader(producers.Options{})
	f.check(err)
	for item, err := range reader.Paths(f.Context(), filepath.Join(f.dir, name)) {
		if f.check(err); item.Err != nil {
			f.Fatal(item.Origin, item.Err)
		}
		events = append(events, item.Event)
	}
	f.check(e.Ingest(f.Context(), slices.Values(events)))
	return events
}

// answer returns the keys of what is owed. Reputations aside: those of a
// run's own evidence are owed only in that run.
func (f fixture) answer(e *Embedded) (keys []string) {
	f.check(e.Answer(f.Context(), func(r schemas.Result) error {
		if r.Type() != schemas.TypeReputation {
			keys = append(keys, keyOf(r))
		}
		return nil
	}, nil))
	slices.Sort(keys)
	return keys
}

func (f fixture) fill(e *Embedded) []schemas.Event {
	events := f.ingest(e, "checkpoint.jsonl")
	f.check(e.Refuse(f.Context(), Refusal{Time: time.Unix(1, 0).UTC(), Origin: "a/0@1", Cause: schemas.CauseLimit, Detail: "too long"}))
	f.answer(e)
	if r := e.replica; r.journal != nil {
		f.check(r.journal.Save(f.Context(), r.at, r.state.Save))
		f.check(r.journal.Trim(f.Context()))
	}
	return append(events, f.ingest(e, "journal.jsonl")...)
}

func (f fixture) mustBeWhole(journal wholeStore) {
	defer journal.Close()
	stored := f.on(journal)
	clean, err := Open(f.Context(), "", Settings{Now: today})
	f.check(err)
	events := f.fill(clean)
	owed, wantOwed := f.answer(stored), f.answer(clean)
	assessed := assessAll(f, stored, events)
	for key, result := range assessed { // format 1's results did not say which fields are not rated
		if r, ok := result.(*schemas.Reliability); ok && slices.ContainsFunc(r.Fields, func(f schemas.FieldReliability) bool { return !f.Rated }) {
			wantOwed = append(wantOwed, key)
		}
	}
	if slices.Sort(wantOwed); len(owed) == 0 || !slices.Equal(slices.Compact(owed), slices.Compact(wantOwed)) {
		f.Errorf("it owes %q, want %q", owed, wantOwed)
	}
	for key, want := range assessAll(f, clean, events) {
		if audit, ok := assessed[key].(*schemas.AuditResult); ok {
			forgetInheritedNames(audit, want.(*schemas.AuditResult))
		}
		if r, ok := assessed[key].(*schemas.Reliability); ok && r.Time.IsZero() { // which format 1 did not keep
			r.Time = want.(*schemas.Reliability).Time
		}
		if !reflect.DeepEqual(assessed[key], want) {
			f.Errorf("%s is\n%+v, and its input gives\n%+v", key, assessed[key], want)
		}
	}
	got, err := stored.Status(f.Context())
	f.check(err)
	want, err := clean.Status(f.Context())
	f.check(err)
	if got.Store = want.Store; !reflect.DeepEqual(got, want) {
		f.Errorf("its status is %+v, want %+v", got, want)
	}
}

// forgetInheritedNames allows for format 1, which did not store whose access had
// named a reader. A patient keeps the names that their audits showed then. Nor did
// it store when a record was written, by which reads are judged.
func forgetInheritedNames(stored, clean *schemas.AuditResult) {
	for i := range min(len(stored.Accesses), len(clean.Accesses)) {
		a, want := &stored.Accesses[i], &clean.Accesses[i]
		if a.Unusual, a.Judged, a.Reasons = want.Unusual, want.Judged, want.Reasons; want.DoctorName == "" {
			a.DoctorName = ""
		}
	}
}

func (f fixture) folder() wholeStore {
	dir := f.TempDir()
	f.check(os.CopyFS(dir, os.DirFS(filepath.Join(f.dir, "folder"))))
	journal, err := store.OpenPebble(dir, func(err error) { panic(err) })
	f.check(err)
	return journal
}

func (f fixture) openRedis(server *miniredis.Miniredis, load [][][]byte) wholeStore {
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	for _, words := range load {
		var command []any
		for _, word := range words {
			command = append(command, word)
		}
		f.check(client.Do(f.Context(), command...).Err())
	}
	journal := store.NewRedis(client, "credence", "settings")
	f.check(journal.Claim(f.Context()))
	return journal
}

// redis replays redis.json, which is a list of commands.
func (f fixture) redis() wholeStore {
	text, err := os.ReadFile(filepath.Join(f.dir, "redis.json"))
	f.check(err)
	var commands [][][]byte
	f.check(json.Unmarshal(text, &commands))
	return f.openRedis(miniredis.RunT(f.T), commands)
}

func (f fixture) write() {
	f.check(os.Mkdir(filepath.Join(f.dir, "folder"), 0o700)) // fails if the format has its stores
	journal, err := store.OpenPebble(filepath.Join(f.dir, "folder"), func(err error) { panic(err) })
	f.check(err)
	f.fill(f.on(journal))
	f.check(journal.Close())

	server := miniredis.RunT(f.T)
	f.fill(f.on(f.openRedis(server, nil)))
	var commands [][][]byte
	add := func(command, key string, values ...string) {
		words := [][]byte{[]byte(command), []byte(key)}
		for _, value := range values {
			words = append(words, []byte(value))
		}
		commands = append(commands, words)
	}
	for _, key := range server.Keys() {
		if value, err := server.Get(key); err == nil {
			add("SET", key, value)
		} else if values, err := server.List(key); err == nil {
			add("RPUSH", key, values...)
		}
		fields, _ := server.HKeys(key)
		for _, field := range fields {
			add("HSET", key, field, server.HGet(key, field))
		}
	}
	text, err := json.Marshal(commands, jsontext.Multiline(true))
	f.check(err)
	f.check(os.WriteFile(filepath.Join(f.dir, "redis.json"), text, 0o600))
}
