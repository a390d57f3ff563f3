package store_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/credence-health/credence/internal/store"
)

func wantIs(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s gave %v, want %v", what, got, want)
	}
}

func TestWorkersSeeAllOfAnImportOrNothing(t *testing.T) {
	for want, outcome := range map[string]error{"imported": nil, "": errors.New("killed")} {
		server := miniredis.RunT(t)
		server.SetTime(time.Now())
		worker, importer := claimed(t, server), openRedis(t, server, "")
		ignore := func(string) error { return nil }
		_, err := importer.Load(t.Context(), ignore)
		check(t, err)
		last, err := worker.Append(t.Context(), store.Position{}, []byte("unseen"))
		check(t, err)
		wantIs(t, "an import that has not seen the last entry", importer.Import(t.Context(), store.Position{}, nil), store.ErrDiverged)

		err = importer.Import(t.Context(), last, func(ctx context.Context, _ store.Store, tables store.Tables) error {
			fillShard(t, tables, "imported")
			_, err := worker.Append(ctx, last, []byte("late"))
			wantIs(t, "a worker's append", err, store.ErrDiverged)
			wantIs(t, "a worker's claim", worker.Claim(ctx), store.ErrImporting)
			other := openRedis(t, server, "")
			_, err = other.Load(ctx, ignore)
			wantIs(t, "a reader's load", err, store.ErrImporting)
			wantIs(t, "a second import", other.Import(ctx, store.Position{}, nil), store.ErrImporting)
			return outcome
		})
		if wantIs(t, "the import", err, outcome); outcome != nil {
			server.SetTime(time.Now().Add(2 * store.Lease))
		}
		check(t, worker.Claim(t.Context()))
		wantCell(t, worker, want)
		if check(t, worker.Sweep(t.Context())); outcome != nil {
			wantTableKeys(t, server, 0)
		}
	}
}

// filesWith lists the files under dir that have either half of a random text. Compression may hide
// a few letters that happen to repeat others.
func filesWith(t *testing.T, dir, text string) (paths []string) {
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) { // Pebble deletes in the background
			return nil
		}
		if half := len(text) / 2; bytes.Contains(data, []byte(text[:half])) || bytes.Contains(data, []byte(text[half:])) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestAPurgeLeavesNoFileWithWhatWasDeleted(t *testing.T) {
	for name, between := range map[string]func(*store.Pebble) error{
		"in the log": func(*store.Pebble) error { return nil },
		"in a table": func(s *store.Pebble) error { return s.Purge(t.Context()) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := openPebble(t, dir)
			defer func() { check(t, s.Close()) }()
			// As the last key of a table, it is in the manifest too.
			key, value, kept := rand.Text(), rand.Text(), rand.Text()
			fillShard(t, s, kept)
			others := make([]store.Write, 1000) // so that Pebble sees no need to rewrite the table
			for i := range others {
				others[i] = store.Write{Key: "k", Field: strconv.Itoa(i), Value: kept}
			}
			commit(t, s, store.Commit{Shard: 2, NewHead: "1", Writes: others})
			commit(t, s, store.Commit{Shard: 200, NewHead: "1", Writes: []store.Write{{Key: key, Field: "f", Value: value}}})
			check(t, between(s))
			commit(t, s, store.Commit{Shard: 200, OldHead: "1", NewHead: "2", Writes: []store.Write{{Key: key, Field: "f"}}})
			_, err := s.Append(t.Context(), store.Position{}, []byte("syncs"))
			if check(t, err); filesWith(t, dir, key) == nil || filesWith(t, dir, value) == nil {
				t.Fatal("the search finds nothing even before the purge")
			}

			check(t, s.Purge(t.Context()))
			if left := append(filesWith(t, dir, key), filesWith(t, dir, value)...); left != nil {
				t.Errorf("the key or the value is still in %v", left)
			}
			wantCell(t, s, kept)
			_, err = store.OpenPebble(dir, nil)
			if err == nil {
				t.Error("the folder is no longer locked")
			}
		})
	}
}

// In a large store, compaction may move a table to the last level with the keys that it deletes.
func TestAPurgeRewritesEvenTheTablesOfTheLastLevel(t *testing.T) {
	dir := t.TempDir()
	s := openPebble(t, dir)
	defer func() { check(t, s.Close()) }()
	fillShard(t, s, "kept")
	check(t, s.Purge(t.Context()))
	tables, _ := filepath.Glob(filepath.Join(store.PebblePath(dir), "*.sst"))
	check(t, s.Purge(t.Context()))
	for _, table := range tables {
		_, err := os.Stat(table)
		wantIs(t, "a look for "+table, err, fs.ErrNotExist)
	}
	if wantCell(t, s, "kept"); tables == nil {
		t.Error("there were no tables")
	}
}
