package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/cockroachdb/pebble/v2"
	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/store"
)

// onDatabase opens a folder's database without the store.
func onDatabase(t *testing.T, dir string, use func(*pebble.DB)) {
	t.Helper()
	db, err := pebble.Open(filepath.Join(dir, "store"), &pebble.Options{})
	check(t, err)
	use(db)
	check(t, db.Close())
}

func folderOfFormat(t *testing.T, format string) (dir string, last store.Position) {
	dir = t.TempDir()
	s := openPebble(t, dir)
	last, err := s.Append(t.Context(), store.Position{}, []byte("old"))
	check(t, errors.Join(err, s.Close()))
	onDatabase(t, dir, func(db *pebble.DB) { check(t, db.Set([]byte("format"), []byte(format), pebble.Sync)) })
	return dir, last
}

func TestAFolderOfFormat1IsMarkedOnlyByAWrite(t *testing.T) {
	for name, c := range map[string]struct {
		use  func(*store.Pebble, store.Position) error
		want string
	}{
		"read": {want: "1", use: func(s *store.Pebble, _ store.Position) error {
			_, loadErr := s.Load(t.Context(), nil)
			_, _, err := s.Read(t.Context(), store.Position{})
			wantCell(t, s, "")
			fillShard(t, store.Overlay(s), "in memory")
			return errors.Join(loadErr, err)
		}},
		"commit": {want: "2", use: func(s *store.Pebble, _ store.Position) error {
			fillShard(t, s, "new")
			return nil
		}},
		"append": {want: "2", use: func(s *store.Pebble, last store.Position) error {
			_, err := s.Append(t.Context(), last, []byte("new"))
			return err
		}},
		"save": {want: "2", use: func(s *store.Pebble, last store.Position) error {
			return s.Save(t.Context(), last, func(emit func([]byte) error) error { return emit([]byte("new")) })
		}},
	} {
		dir, last := folderOfFormat(t, "1")
		s := openPebble(t, dir)
		check(t, errors.Join(c.use(s, last), s.Close()))
		onDatabase(t, dir, func(db *pebble.DB) {
			format, closer, err := db.Get([]byte("format"))
			check(t, err)
			if string(format) != c.want {
				t.Errorf("after %s the format is %s, want %s", name, format, c.want)
			}
			check(t, closer.Close())
		})
	}
}

func TestAFolderOfALaterFormatIsRefused(t *testing.T) {
	dir, _ := folderOfFormat(t, "3")
	if _, err := store.OpenPebble(dir, func(err error) { panic(err) }); !errors.Is(err, store.ErrUnfit) {
		t.Errorf("got %v, want ErrUnfit", err)
	}
}

// The old worker is the released script itself, with the same model settings as ours.
func TestWorkersOfTwoFormatsNeverWriteTogether(t *testing.T) {
	server, start := miniredis.RunT(t), time.Now()
	server.SetTime(start)
	script, err := os.ReadFile("testdata/journal-format-1.lua")
	check(t, err)
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()
	old := func(step string, args ...any) *redis.Cmd {
		keys := []string{"test:{journal}:head", "test:{journal}:tokens", "test:{journal}:entries"}
		return client.Eval(t.Context(), string(script), keys, append([]any{step, "settings"}, args...)...)
	}
	format := func() string { return server.HGet("test:{journal}:head", "format") }
	check(t, errors.Join(old("claim", 1, 5000).Err(), old("append", 0, 0, 7, "old", "channel").Err()))

	ours := openRedis(t, server, "settings")
	if err := ours.Claim(t.Context()); !errors.Is(err, store.ErrEarlierVersion) {
		t.Fatalf("beside an old worker: got %v, want ErrEarlierVersion", err)
	}
	check(t, old("renew").Err())
	reader := openRedis(t, server, "")
	_, loadErr := reader.Load(t.Context(), nil)
	entries, _, err := reader.Read(t.Context(), store.Position{})
	if check(t, errors.Join(loadErr, err)); len(entries) != 1 || format() != "1" {
		t.Fatalf("a reader got %v and left format %s", entries, format())
	}

	server.SetTime(start.Add(2 * store.Lease)) // the old worker has stopped, or is paused
	check(t, ours.Claim(t.Context()))
	if format() != "2" {
		t.Errorf("a claim left format %s", format())
	}
	_, err = ours.Append(t.Context(), entries[0].Position, []byte("new"))
	check(t, err)
	for _, step := range []*redis.Cmd{old("read", 1, 7, 1000), old("append", 1, 7, 9, "late", "channel"), old("trim"), old("renew")} {
		if !redis.HasErrorPrefix(step.Err(), "SETTINGS") {
			t.Errorf("the old worker's step gave %v, want to be turned away", step.Err())
		}
	}
	server.SetTime(start.Add(4 * store.Lease))
	if answer := old("claim", 1, 5000).Val(); answer != "2" || format() != "2" {
		t.Errorf("the old worker's claim gave %v and left format %s", answer, format())
	}
}
