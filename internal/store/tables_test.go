package store_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/store/storetest"
)

func tempPebble(t testing.TB) *store.Pebble {
	s := openPebble(t, t.TempDir())
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func claimed(t *testing.T, server *miniredis.Miniredis) *store.Redis {
	s := openRedis(t, server, "settings")
	check(t, s.Claim(t.Context()))
	return s
}

func TestTablesContract(t *testing.T) {
	for name, open := range map[string]func(*testing.T) store.Tables{
		"memory":  func(*testing.T) store.Tables { return new(store.Memory) },
		"overlay": func(t *testing.T) store.Tables { return store.Overlay(tempPebble(t)) },
		"pebble":  func(t *testing.T) store.Tables { return tempPebble(t) },
		"redis":   func(t *testing.T) store.Tables { return claimed(t, miniredis.RunT(t)) },
	} {
		t.Run(name, func(t *testing.T) { storetest.TablesContract(t, open) })
	}
}

func TestAnOverlayShowsItsBaseAndLeavesItAlone(t *testing.T) {
	base := claimed(t, miniredis.RunT(t))
	first := store.Commit{Shard: 1, NewHead: "base", Writes: []store.Write{{Key: "other", Field: "f", Value: "base"}}}
	for i := range 700 {
		first.Writes = append(first.Writes, store.Write{Key: "k", Field: fmt.Sprint(i), Value: "base"})
	}
	commit(t, base, first)
	before := storetest.Contents(t, base, "")

	overlay, want := store.Overlay(base), maps.Clone(before)
	if refused, err := overlay.Commit(t.Context(), []store.Commit{{Shard: 1, NewHead: "ours"}}); err != nil || len(refused) != 1 {
		t.Fatalf("a commit that ignores the base's head gave %v and %v", refused, err)
	}
	second := store.Commit{Shard: 1, OldHead: "base", NewHead: "ours", Writes: []store.Write{
		{Key: "k", Field: "0"}, {Key: "k", Field: "699", Value: "ours"}, {Key: "k", Field: "new", Value: "ours"}, {Key: "new", Value: "ours"}}}
	commit(t, overlay, second)
	for _, w := range second.Writes {
		want[store.Cell{Shard: 1, Key: w.Key, Field: w.Field}] = w.Value
	}
	cells := slices.Collect(maps.Keys(want))
	values, err := overlay.Get(t.Context(), cells, func(_ store.Shard, head string) error {
		if head != "ours" {
			return fmt.Errorf("the check saw the head %q", head)
		}
		return nil
	})
	check(t, err)
	for i, c := range cells {
		if values[i] != want[c] {
			t.Errorf("got %q at %v, want %q", values[i], c, want[c])
		}
	}
	delete(want, store.Cell{Shard: 1, Key: "k", Field: "0"})
	if !maps.Equal(storetest.Contents(t, overlay, ""), want) {
		t.Error("scans of the overlay do not show the base with its writes")
	}
	if !maps.Equal(storetest.Contents(t, base, ""), before) {
		t.Error("the base has changed")
	}
}

// The tags were found with Python's binascii.crc_hqx.
func TestTheKeysInRedisKeepTheirNames(t *testing.T) {
	server := miniredis.RunT(t)
	server.SetTime(time.UnixMilli(36 * 36))
	commit(t, claimed(t, server), store.Commit{Shard: 0, NewHead: "h"},
		store.Commit{Shard: 255, NewHead: "h", Writes: []store.Write{{Key: "k", Field: "f", Value: "v"}}})
	want := []string{"test:t:100:{cv}", "test:t:100:{fv}", "test:t:100:{fv}k", "test:{journal}:head"} // slots 40 and 16349
	if slices.Sort(want); !slices.Equal(server.Keys(), want) {
		t.Errorf("the keys are %q, want %q", server.Keys(), want)
	}
}

func TestAClosedFolderHoldsItsTablesAndLittleElse(t *testing.T) {
	dir, noise := t.TempDir(), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	s := openPebble(t, dir)
	fillShard(t, s, string(noise[:100]))
	commit(t, s, store.Commit{Shard: 2, NewHead: "h", Writes: []store.Write{{Key: "k", Value: string(noise)}}})
	var at store.Position
	for range 24 {
		var err error
		at, err = s.Append(t.Context(), at, noise)
		check(t, err)
	}
	check(t, errors.Join(s.Save(t.Context(), at, func(func([]byte) error) error { return nil }), s.Trim(t.Context()), s.Close()))

	var onDisk int64
	check(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			onDisk += info.Size()
		}
		return err
	}))
	s = openPebble(t, dir)
	defer s.Close()
	size, err := s.Size(t.Context())
	if check(t, err); size.Tables < 1<<20 || size.Tables > onDisk || onDisk > 2<<20 {
		t.Errorf("tables of 1 MiB measure %d bytes, in a folder of %d", size.Tables, onDisk)
	}
	wantCell(t, s, string(noise[:100]))
	if heads, err := s.Heads(t.Context(), []store.Shard{2, 3}); err != nil || !slices.Equal(heads, []string{"h", ""}) {
		t.Errorf("the heads came back as %q with %v", heads, err)
	}
}
