//go:build chaos

package chaos

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// legacyInput returns records and accesses by turns. They are more than an owner
// may hold, so an upgrade commits more than once.
func legacyInput(h *hospital) (input []message) {
	for i := range size(16_000, 300_000) {
		record := &schemas.Record{ID: fmt.Sprint("old-", i), Patient: h.patient(), Provider: h.provider(), Practitioner: h.doctor()}
		record.Fields = []schemas.Field{{Name: fmt.Sprint(mark, i), Display: h.text(record.Patient) + strings.Repeat(".", 450)}}
		input = append(input, events(record, &schemas.Access{Time: h.time(), Doctor: h.doctor(), Patient: h.patient(), Indicators: h.indicators()})...)
	}
	return input
}

// legacyEntry packs records and accesses as format 1 did. The stores in
// consumers/testdata, which that release wrote itself, are too small to be interrupted.
func legacyEntry(input []message) []byte {
	const factRecord, factAccess, factTaken = 3, 4, 10
	var w pack.Writer
	w.Len(0) // ranges of offsets
	for _, m := range input {
		w.Byte(factTaken)
		w.Text(string(m.event.Type()))
		w.Uint(1)
		switch e := m.event.(type) {
		case *schemas.Record:
			var fields pack.Writer
			fields.Len(len(e.Fields))
			for _, f := range e.Fields {
				texts(&fields, f.Name, f.Display, f.Provider, f.Practitioner)
			}
			w.Byte(factRecord)
			texts(&w, e.Patient, e.ID)
			w.Int(today.UnixMilli())
			w = append(w, 0, 0, 0) // the stamp's topic, partition and offset
			texts(&w, string(fields), e.Provider, e.Practitioner)
		case *schemas.Access:
			w.Byte(factAccess)
			w.Time(e.Time)
			texts(&w, e.Doctor, e.DoctorName, e.Patient)
			w.Texts(e.Indicators)
		}
	}
	return w
}

func texts(w *pack.Writer, all ...string) {
	for _, text := range all {
		w.Text(text)
	}
}

// writeLegacy puts half of the input in a checkpoint and half in the journal. The
// caller then marks the store as format 1.
func writeLegacy(t *testing.T, journal store.Store, input []message) {
	const partEntry = 1
	at, err := journal.Append(t.Context(), store.Position{}, legacyEntry(nil))
	check(t, err)
	check(t, journal.Save(t.Context(), at, func(emit func([]byte) error) (err error) {
		for some := range slices.Chunk(input[:len(input)/2], 2000) {
			err = errors.Join(err, emit(append([]byte{partEntry}, legacyEntry(some)...)))
		}
		return err
	}))
	check(t, journal.Trim(t.Context()))
	for some := range slices.Chunk(input[len(input)/2:], 2000) {
		at, err = journal.Append(t.Context(), at, legacyEntry(some))
		check(t, err)
	}
}

// filedRecords counts what the shards have committed.
func filedRecords(t *testing.T, tables store.Tables) (records int) {
	tx, err := shard.Begin(t.Context(), tables, shard.All)
	check(t, err)
	for s := range shard.All.Each() {
		records += int(tx.Head(s).Records)
	}
	return records
}

// killWhen looks far more often than [eventually], since the moment is short.
func (p *process) killWhen(due func() bool) *process {
	p.t.Helper()
	for began := time.Now(); !due(); time.Sleep(2 * time.Millisecond) {
		if !p.running() || time.Since(began) > patience() {
			p.t.Fatalf("the moment to kill %s never came:\n%s", p.cmd, p.stderr.tail())
		}
	}
	p.signal(syscall.SIGKILL)
	return p.wantExit(killed)
}

func wantHalfway(t *testing.T, filed int, input []message) {
	t.Helper()
	t.Logf("killed with %d of %d records in the shards", filed, len(input)/2)
	if filed == 0 || filed >= len(input)/2 {
		t.Fatal("that is not the middle of the upgrade, so the test would show nothing")
	}
}

// testKilledUpgrade kills a worker when it has just claimed a store of format 1, and
// the next when it has committed its first shards.
func testKilledUpgrade(t *testing.T, kafka broker) {
	server := startRedis(t)
	s, admin := newSiteOn(t, kafka, redisURL("redis", server.Addr())), redisAdmin(t, server)
	s.sent = legacyInput(s.hospital)
	writer, head := store.NewRedis(admin, s.kafka.Namespace, "settings"), s.journalHeadKey()
	check(t, writer.Claim(t.Context()))
	writeLegacy(t, writer, s.sent)
	check(t, admin.HSet(t.Context(), head, "format", 1, "seen", 0).Err())
	check(t, admin.HDel(t.Context(), head, "generation", "unswept").Err())

	s.serve().killWhen(func() bool { return admin.HGet(t.Context(), head, "format").Val() != "1" })
	reader := store.NewRedis(admin, s.kafka.Namespace, "")
	_, err := reader.Load(t.Context(), func(string) error { return nil }) // which tells it the generation
	check(t, err)
	s.serve().killWhen(func() bool { return filedRecords(t, reader) > 0 })
	wantHalfway(t, filedRecords(t, reader), s.sent)

	s.serve()
	s.feed(3000)
	s.ask()
	s.feed(1000)
	s.verify()
}

// TestKilledUpgradeOfAFolder kills one run after another, each a little later in
// its writing, until one has committed some of the shards' content.
func TestKilledUpgradeOfAFolder(t *testing.T) {
	t.Parallel()
	h, dir := newHospital(*seed), t.TempDir()
	held := legacyInput(h)
	j := jobOf(t, h, held, 3000)
	open := func(use func(*store.Pebble)) {
		folder, err := store.OpenPebble(dir, func(bug error) { panic(bug) })
		check(t, err)
		use(folder)
		check(t, folder.Close())
	}
	open(func(folder *store.Pebble) { writeLegacy(t, folder, held) })
	db, err := pebble.Open(filepath.Join(dir, "store"), &pebble.Options{Logger: quietLogger{pebble.DefaultLogger}})
	check(t, err)
	check(t, errors.Join(db.Set([]byte("format"), []byte("1"), pebble.Sync), db.Close()))

	filed, printed := 0, ""
	for growth := int64(1 << 20); filed == 0; growth += 4 << 20 {
		before := folderBytes(dir)
		p := command(t, nil, binary, "run", "--data", dir, j.path).start().killWhen(func() bool { return folderBytes(dir) > before+growth })
		printed = p.stdout.String()
		open(func(folder *store.Pebble) { filed = filedRecords(t, folder) })
	}
	wantHalfway(t, filed, held)
	j.finish(t, dir, printed)
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}
