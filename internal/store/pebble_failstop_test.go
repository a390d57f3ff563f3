package store

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func pebbleBug(err error) { panic(err) }

// noise does not compress, so that tables are as large as the entries.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

// fill opens the store twice, and writes enough for new logs, tables and a
// compaction. It returns how many of the entries were acknowledged.
func fill(t *testing.T, dir string, disk vfs.FS, entries []string) (acknowledged int, err error) {
	for range 2 {
		p, err := openPebble(dir, disk, pebbleBug)
		if err != nil {
			return acknowledged, err
		}
		for _, entry := range entries[acknowledged:][:len(entries)/2] {
			if _, err = p.Append(t.Context(), p.head.Last, []byte(entry)); err != nil {
				break
			}
			acknowledged++
		}
		if err == nil {
			err = p.Save(t.Context(), p.head.Last, func(emit func([]byte) error) error { return emit([]byte(entries[0])) })
		}
		if err == nil {
			err = p.db.Compact(t.Context(), []byte{0}, []byte{0xff}, false)
		} else if _, again := p.Append(t.Context(), p.head.Last, nil); again == nil {
			t.Error("a write was acknowledged after one had failed")
		}
		if err := cmp.Or(err, p.Close()); err != nil {
			return acknowledged, err
		}
	}
	return acknowledged, nil
}

func TestAFailedWriteIsAnErrorAndLosesNothing(t *testing.T) {
	data := noise(1 << 20)
	entries := []string{data[:10], data[:200<<10], data[1 : 300<<10], data[:20], data[2 : 100<<10], data[:30]}
	for failAt := int64(1); ; failAt++ {
		var writes atomic.Int64
		disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			switch op.Kind {
			case errorfs.OpCreate, errorfs.OpReuseForWrite, errorfs.OpRename, errorfs.OpFileWrite, errorfs.OpFileSync, errorfs.OpFileSyncData, errorfs.OpFileSyncTo:
				if writes.Add(1) == failAt { // only once: room that comes back must do no harm either
					return syscall.ENOSPC
				}
			}
			return nil
		}))
		dir := t.TempDir()
		acknowledged, err := fill(t, dir, disk, entries)
		if writes.Load() < failAt {
			if err != nil || failAt < 50 {
				t.Fatalf("a sound disk had %d writes and gave %v", writes.Load(), err)
			}
			return
		}
		if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "cannot write to "+dir) {
			t.Fatalf("write %d failed, and the store said %v", failAt, err)
		}

		p, err := openPebble(dir, disk, pebbleBug)
		if err != nil {
			t.Fatalf("after write %d failed: %v", failAt, err)
		}
		var stored []string
		scanErr := p.scanEntries(0, func(e Entry) bool { stored = append(stored, e.Data); return true })
		_, err = p.Append(t.Context(), p.head.Last, []byte("more"))
		if err := errors.Join(scanErr, err, p.Close()); err != nil {
			t.Fatalf("after write %d failed: %v", failAt, err)
		}
		if len(stored) < acknowledged || !slices.Equal(stored, entries[:len(stored)]) {
			t.Fatalf("after write %d failed: %d entries were acknowledged, and %d are stored or they differ", failAt, acknowledged, len(stored))
		}
	}
}

func TestADamagedTableIsAnError(t *testing.T) {
	dir := t.TempDir()
	if _, err := fill(t, dir, vfs.Default, []string{noise(100 << 10), "last"}); err != nil {
		t.Fatal(err)
	}
	tables, _ := filepath.Glob(filepath.Join(dir, databaseFolder, "*.sst"))
	for _, table := range tables {
		data, err := os.ReadFile(table)
		data[len(data)/3]++
		if err := errors.Join(err, os.WriteFile(table, data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	p, err := OpenPebble(dir, pebbleBug)
	if err == nil {
		_, _, _ = p.Read(t.Context(), Position{})
		err = p.Close()
	}
	if err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("got %v, want an error that says that the folder is damaged", err)
	}
}

func TestACrashKeepsEachCommitThatTheJournalTellsOf(t *testing.T) {
	dir, disk := t.TempDir(), vfs.NewCrashableMem()
	p, err := openPebble(dir, disk, pebbleBug)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	random, value, head := rand.New(rand.NewPCG(1, 1)), noise(40<<10), ""
	for round := 1; round <= 20; round++ {
		c := Commit{OldHead: head, NewHead: strconv.Itoa(round)}
		c.Writes, head = []Write{{"a", "f", c.NewHead}, {"b", "f", value}, {"c", "f", c.NewHead}}, c.NewHead
		if _, err = p.Commit(t.Context(), []Commit{c}); err == nil && round%3 == 0 {
			_, err = p.Append(t.Context(), p.head.Last, nil)
		}
		after, openErr := openPebble(dir, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random}), pebbleBug)
		if err := errors.Join(err, openErr); err != nil {
			t.Fatal(err)
		}
		values, err := after.Get(t.Context(), []Cell{{0, "a", "f"}, {0, "c", "f"}}, nil)
		if err := errors.Join(err, after.Close()); err != nil {
			t.Fatal(err)
		}
		if kept, _ := strconv.Atoi(after.shardHeads[0]); kept < round/3*3 || values[0] != after.shardHeads[0] || values[1] != values[0] {
			t.Fatalf("a crash after commit %d left the head %d and the cells %q", round, kept, values)
		}
	}
}

func TestTablesFailOnceTheDiskHas(t *testing.T) {
	p, err := openPebble(t.TempDir(), vfs.NewMem(), pebbleBug)
	if err != nil {
		t.Fatal(err)
	}
	p.disk.fail(syscall.ENOSPC)
	_, commitErr := p.Commit(t.Context(), []Commit{{NewHead: "h"}})
	_, headsErr := p.Heads(t.Context(), []Shard{0})
	_, getErr := p.Get(t.Context(), []Cell{{0, "k", "f"}}, nil)
	_, scanErr := p.Scan(t.Context(), []Scan{{Key: "k"}}, nil)
	for i, err := range []error{commitErr, headsErr, getErr, scanErr, p.Keys(t.Context(), "", nil), p.Close()} {
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
}
