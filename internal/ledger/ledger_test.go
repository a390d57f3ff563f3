package ledger

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/credence-health/credence/internal/connect"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// all returns a whole log, oldest first.
func all(t testing.TB, log Log[string]) (values []string, err error) {
	end, err := log.End(t.Context())
	check(t, err)
	for entry, err := range log.Backward(t.Context(), 0, end) {
		if err != nil {
			return nil, err
		}
		values = append(values, entry.Value)
	}
	slices.Reverse(values)
	return values, nil
}

func TestEveryStoreKeepsEachWritersOrder(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(t, err)
	defer cluster.Close()
	kafka, err := Kafka(connect.Kafka{Brokers: cluster.ListenAddrs(), Namespace: "test"})
	check(t, err)
	for name, store := range map[string]Store{"memory": Memory(), "folder": Folder(t.TempDir()), "kafka": kafka} {
		t.Run(name, func(t *testing.T) {
			defer store.Close()
			log := NewLog[string](store, "log")
			want, got := map[byte][]string{}, map[byte][]string{}
			var writers sync.WaitGroup
			for _, writer := range []byte("abcd") {
				values := make([]string, 500)
				for i := range values {
					values[i] = fmt.Sprintf("%c\n%d", writer, i)
				}
				want[writer] = values
				writers.Go(func() {
					for chunk := range slices.Chunk(values, 50) {
						if err := log.Append(t.Context(), chunk...); err != nil {
							t.Error(err)
						}
					}
				})
			}
			writers.Wait()
			values, err := all(t, log)
			check(t, err)
			for _, value := range values {
				got[value[0]] = append(got[value[0]], value)
			}
			for writer := range want {
				if !slices.Equal(got[writer], want[writer]) {
					t.Errorf("writer %c: %d entries, or not in order", writer, len(got[writer]))
				}
			}
		})
	}
}

func TestCutsAnywhereInAFileLoseNoLine(t *testing.T) {
	log := NewLog[string](Folder(t.TempDir()), "log")
	check(t, log.Append(t.Context(), "c", "", strings.Repeat("a", 100)))
	end, err := log.End(t.Context())
	check(t, err)
	for cut := range end + 1 {
		var got []int
		for _, span := range [][2]int64{{cut, end}, {0, cut}} {
			for entry, err := range log.Backward(t.Context(), span[0], span[1]) {
				check(t, err)
				got = append(got, len(entry.Value))
			}
		}
		if !slices.Equal(got, []int{100, 0, 1}) {
			t.Fatalf("cut at %d: lengths %v", cut, got)
		}
	}
}

func TestTornTailIsDroppedAndDamageIsNot(t *testing.T) {
	const first = `{"format":1,"entry":"a"}` + "\n"
	for tail, want := range map[string]string{
		`{"format":1,"ent`:                     "[a b] <nil>",
		strings.Repeat("\x00", 2000):           "[a b] <nil>",
		"secret\n":                             "is damaged",
		`{"format":2,"entry":"secret"}` + "\n": "upgrade Credence",
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "log.jsonl"), []byte(first+tail), 0o600))
		log := NewLog[string](Folder(dir), "log")
		check(t, log.Append(t.Context(), "b"))
		values, err := all(t, log)
		if got := fmt.Sprint(values, err); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("after %.20q: %s, want %s", tail, got, want)
		}
	}
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	check(t, NewLog[string](Folder(dir), "log").Append(t.Context(), "a"))
	for name, want := range map[string]os.FileMode{".": 0o700, "log.jsonl": 0o600, "log.jsonl.lock": 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		check(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}
