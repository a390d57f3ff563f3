package store_test

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/store/storetest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openPebble(t testing.TB, dir string) *store.Pebble {
	t.Helper()
	s, err := store.OpenPebble(dir, func(err error) { panic(err) })
	check(t, err)
	return s
}

func openRedis(t *testing.T, server *miniredis.Miniredis, settings string) *store.Redis {
	s := store.NewRedis(redis.NewClient(&redis.Options{Addr: server.Addr(), MaxRetries: -1}), "test", settings)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestPebbleContract(t *testing.T) {
	storetest.Contract(t, func(t *testing.T) store.Store {
		s := openPebble(t, t.TempDir())
		t.Cleanup(func() { check(t, s.Close()) })
		return s
	})
}

func TestRedisContract(t *testing.T) {
	storetest.Contract(t, func(t *testing.T) store.Store {
		s := openRedis(t, miniredis.RunT(t), "settings")
		check(t, s.Claim(t.Context()))
		return s
	})
}

func TestPebbleIsPrivateAndDurable(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	s := openPebble(t, dir)
	at, err := s.Append(t.Context(), store.Position{}, []byte(strings.Repeat("x", 20<<20))) // enough for a table file
	check(t, errors.Join(err, s.SetNote(t.Context(), "worker", []byte("{}")), s.Close()))

	s = openPebble(t, dir)
	entries, _, err := s.Read(t.Context(), store.Position{})
	check(t, errors.Join(err, s.Close()))
	if len(entries) != 1 || entries[0].Position != at {
		t.Errorf("got %d entries after reopening, want the one at %v", len(entries), at)
	}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestRedisKeepsWorkersWithOtherSettingsApart(t *testing.T) {
	server := miniredis.RunT(t)
	start := time.Now()
	server.SetTime(start)
	old, same, other := openRedis(t, server, "old"), openRedis(t, server, "old"), openRedis(t, server, "new")
	check(t, errors.Join(old.Claim(t.Context()), same.Claim(t.Context())))

	server.SetTime(start.Add(store.Lease - time.Second))
	check(t, old.SetNote(t.Context(), "old", nil))
	server.SetTime(start.Add(store.Lease + time.Second))
	if err := other.Claim(t.Context()); !errors.Is(err, store.ErrSettings) {
		t.Fatalf("within the lease: got %v, want ErrSettings", err)
	}

	server.SetTime(start.Add(3 * store.Lease))
	check(t, other.Claim(t.Context()))
	if _, err := old.Append(t.Context(), store.Position{}, nil); !errors.Is(err, store.ErrSettings) {
		t.Fatalf("after the takeover: got %v, want ErrSettings", err)
	}
}

func TestRedisNoticesAFlush(t *testing.T) {
	server := miniredis.RunT(t)
	s := openRedis(t, server, "settings")
	check(t, s.Claim(t.Context()))
	server.FlushAll()
	if _, _, err := s.Read(t.Context(), store.Position{}); !errors.Is(err, store.ErrDiverged) {
		t.Fatalf("got %v, want ErrDiverged", err)
	}
}

func TestRedisRefusesAnotherFormat(t *testing.T) {
	server := miniredis.RunT(t)
	server.HSet("test:{journal}:head", "format", "99")
	s := openRedis(t, server, "settings")
	_, loadErr := s.Load(t.Context(), nil)
	for _, err := range []error{s.Claim(t.Context()), loadErr} {
		if !errors.Is(err, store.ErrUnfit) || !strings.Contains(err.Error(), "99") {
			t.Errorf("got %v, want ErrUnfit naming the format", err)
		}
	}
}

func TestRedisKeepsOneCheckpointAndReportsItsLoss(t *testing.T) {
	server := miniredis.RunT(t)
	s := openRedis(t, server, "settings")
	check(t, s.Claim(t.Context()))
	var at store.Position
	for range 3 {
		var err error
		at, err = s.Append(t.Context(), at, []byte("entry"))
		check(t, errors.Join(err, s.Save(t.Context(), at, func(emit func([]byte) error) error { return emit([]byte("part")) })))
	}
	parts := 0
	for _, key := range server.Keys() {
		if strings.HasPrefix(key, "test:checkpoint:") {
			parts++
			server.Del(key)
		}
	}
	if parts != 1 {
		t.Errorf("Redis holds %d parts, want 1", parts)
	}
	if _, err := s.Load(t.Context(), nil); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("got %v, want ErrDamaged", err)
	}
}

func TestRedisKeepsNoUnfinishedCheckpoint(t *testing.T) {
	server := miniredis.RunT(t)
	s := openRedis(t, server, "settings")
	check(t, s.Claim(t.Context()))
	at, err := s.Append(t.Context(), store.Position{}, []byte("entry"))
	check(t, err)
	parts := func() int { return strings.Count(strings.Join(server.Keys(), " "), "test:checkpoint:") }
	full := errors.New("out of memory")
	saveOnePart := func(ctx context.Context, then func()) {
		err := s.Save(ctx, at, func(emit func([]byte) error) error {
			check(t, emit([]byte("part")))
			then()
			return full
		})
		if !errors.Is(err, full) {
			t.Fatalf("got %v, want the writer's error", err)
		}
	}
	for range 3 {
		ctx, crash := context.WithCancel(t.Context())
		saveOnePart(ctx, crash)
	}
	if parts() != 1 {
		t.Errorf("three writers that crashed left %d parts, want the last one's alone", parts())
	}
	saveOnePart(t.Context(), func() {})
	if parts() != 0 {
		t.Errorf("a writer that failed left %d parts", parts())
	}
}
