package memo

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
)

// A place opens the same memos again and again, as several workers or a restart would.
type place struct {
	open     func() *Memos
	anHourOn func()
	contents func() string
}

func inRedis(t *testing.T) place {
	server := miniredis.RunT(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	t.Cleanup(func() { client.Close() })
	return place{func() *Memos { return InRedis(client, "test") }, func() { server.FastForward(time.Hour) }, server.Dump}
}

func inFolder(t *testing.T) place {
	dir := t.TempDir()
	open := func() *Memos { m, _ := InFolder(dir); return m }
	f := open().store.(folder)
	return place{open, func() { f.deleteEndedBy(time.Now().Add(time.Hour)) }, func() (all string) {
		entries, _ := os.ReadDir(string(f))
		for _, entry := range entries {
			value, _ := os.ReadFile(f.path(entry.Name()))
			all += entry.Name() + string(value)
		}
		return all
	}}
}

func TestMemos(t *testing.T) {
	for name, newPlace := range map[string]func(*testing.T) place{"redis": inRedis, "folder": inFolder} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			put := func(key string, lifetime time.Duration) bool {
				fresh, err := p.open().Put(t.Context(), key, []byte("alice"), lifetime)
				if err != nil {
					t.Error(err)
				}
				return fresh
			}
			want := func(key, want string) {
				t.Helper()
				if value, err := p.open().Get(t.Context(), key); string(value) != want || err != nil {
					t.Errorf("%s has %q, want %q: %v", key, value, want, err)
				}
			}
			var winners atomic.Int32
			var rivals sync.WaitGroup
			for range 8 {
				rivals.Go(func() {
					if put("short", time.Minute) {
						winners.Add(1)
					}
				})
			}
			if rivals.Wait(); winners.Load() != 1 {
				t.Errorf("one key was fresh %d times", winners.Load())
			}
			put("long", 2*time.Hour)
			want("short", "alice")
			want("other", "")
			if all := p.contents(); all == "" || strings.Contains(all, "alice") || strings.Contains(all, "short") {
				t.Errorf("the store has %q", all)
			}
			p.anHourOn()
			want("short", "")
			want("long", "alice")
		})
	}
}

func TestAMemoEndsBeforeItIsSwept(t *testing.T) {
	m, _ := InFolder(t.TempDir())
	fresh, err := m.Put(t.Context(), "k", []byte("v"), -time.Second)
	if value, _ := m.Get(t.Context(), "k"); !fresh || err != nil || value != nil {
		t.Errorf("fresh %v, error %v, value %q", fresh, err, value)
	}
}
