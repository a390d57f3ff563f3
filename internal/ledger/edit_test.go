package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/franz-go/pkg/kgo"
)

func eachStore(t *testing.T, test func(t *testing.T, store Store, stored func() string)) {
	t.Run("folder", func(t *testing.T) {
		dir := t.TempDir()
		test(t, Folder(dir), func() string {
			var all []byte
			paths, _ := filepath.Glob(filepath.Join(dir, "*"))
			for _, path := range paths {
				data, err := os.ReadFile(path)
				check(t, err)
				all = append(all, data...)
			}
			return string(all)
		})
	})
	t.Run("kafka", func(t *testing.T) {
		c := newCluster(t)
		test(t, c.open("log").store, func() string { return c.stored("log") })
	})
}

// stored returns the values of all messages that a topic still has.
func (c cluster) stored(name string) (all string) {
	ends, err := c.admin.ListEndOffsets(c.t.Context(), "test."+name)
	check(c.t, err)
	reader, err := kgo.NewClient(kgo.SeedBrokers(c.settings.Brokers...), kgo.ConsumeTopics("test."+name))
	check(c.t, err)
	defer reader.Close()
	for next := int64(0); next < ends["test."+name][0].Offset; {
		for record := range reader.PollFetches(c.t.Context()).RecordsAll() {
			all, next = all+string(record.Value), record.Offset+1
		}
	}
	return all
}

// wantLog reads a log in each way there is.
func wantLog(t *testing.T, log Log[string], want string) {
	t.Helper()
	var forward, since []string
	for value, err := range log.All(t.Context()) {
		check(t, err)
		forward = append(forward, value)
	}
	entries, _, err := log.Since(t.Context(), 0)
	check(t, err)
	for _, e := range entries {
		since = append(since, e.Value)
	}
	backward, err := all(t, log)
	check(t, err)
	slices.Sort(backward)
	if wanted := strings.Fields(want); !slices.Equal(forward, wanted) || !slices.Equal(since, wanted) || !slices.Equal(backward, slices.Sorted(slices.Values(wanted))) {
		t.Errorf("All gave %v, Since %v and Backward %v, want %v", forward, since, backward, wanted)
	}
}

// hiding replaces a secret, and calls meanwhile whenever it does.
func hiding(secret string, meanwhile func()) Edit {
	return EditOf(func(s *string) bool {
		if *s != secret {
			return false
		}
		*s = "x"
		meanwhile()
		return true
	})
}

func TestARewriteKeepsTheOrderAndWhatCameMeanwhile(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store, stored func() string) {
		log := NewLog[string](store, "log")
		check(t, log.Append(t.Context(), "a", "sara", "b", "maya", "sara"))
		n := 0
		appendOne := func() { n++; check(t, log.Append(t.Context(), fmt.Sprint("new", n))) }
		changed, err := Rewrite(t.Context(), store, "log", hiding("sara", appendOne))
		check(t, err)
		// It goes through the log twice, first to see whether anything changes.
		wantLog(t, log, "a x b maya x new1 new2 new3 new4")
		if text := stored(); changed != 2 || strings.Contains(text, "sara") || !strings.Contains(text, "maya") {
			t.Errorf("changed %d, and left %s", changed, text)
		}

		_, err = Rewrite(t.Context(), store, "log", hiding("maya", func() {}))
		check(t, err)
		check(t, log.Append(t.Context(), "c"))
		wantLog(t, log, "a x b x x new1 new2 new3 new4 c")
		before := stored()
		if changed, err := Rewrite(t.Context(), store, "log", hiding("maya", func() {})); changed != 0 || err != nil || stored() != before {
			t.Errorf("with nothing to change it changed %d, with the error %v", changed, err)
		}
	})
}

func TestARewriteThatDiesChangesNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store, stored func() string) {
		log, filler := NewLog[string](store, "log"), slices.Repeat([]string{"f"}, batchEntries)
		check(t, log.Append(t.Context(), slices.Concat([]string{"sara"}, filler, []string{"last"})...))
		died, passes := errors.New("died"), 0
		_, err := Rewrite(t.Context(), store, "log", func(entry jsontext.Value) (jsontext.Value, error) {
			if string(entry) == `"last"` {
				if passes++; passes == 2 {
					return nil, died
				}
			}
			return hiding("sara", func() {})(entry)
		})
		if !errors.Is(err, died) {
			t.Fatal(err)
		}
		wantLog(t, log, "sara "+strings.Join(filler, " ")+" last")

		_, err = Rewrite(t.Context(), store, "log", hiding("sara", func() {}))
		check(t, err)
		if wantLog(t, log, "x "+strings.Join(filler, " ")+" last"); strings.Contains(stored(), "sara") {
			t.Error("the second try left the secret")
		}
	})
}

func TestAPositionFromBeforeARewriteIsKeptOrRefused(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store, _ func() string) {
		log := NewLog[string](store, "log")
		check(t, log.Append(t.Context(), "sara", "a", "b"))
		before, _, err := log.Since(t.Context(), 0)
		check(t, err)
		_, err = Rewrite(t.Context(), store, "log", hiding("sara", func() {}))
		check(t, err)
		var got []string
		for entry, err := range log.Backward(t.Context(), 0, before[2].Position) {
			if errors.Is(err, ErrMoved) {
				return
			}
			got = append(got, entry.Value)
		}
		if !slices.Equal(got, []string{"a", "x"}) {
			t.Errorf("the rest of the log is %v", got)
		}
	})
}

func TestAMergeAddsWhatALogLacks(t *testing.T) {
	for _, c := range []struct{ own, theirs, want string }{
		{"", "a b", "a b"},
		{"a b c", "a b", "a b c"},
		{"a", "a b c", "a b c"},
		{"a own", "a b", "a own b"},
		{"own a", "a b", "own a b"}, // as after a merge that was cut short
		{"a a", "a a a", "a a a"},
		{"x a", "sara a sara", "x a x"},
		{"sara a", "x a", "sara a"},
	} {
		store := Memory()
		log := NewLog[string](store, "log")
		check(t, log.Append(t.Context(), strings.Fields(c.own)...))
		for range 2 {
			_, err := Merge(t.Context(), store, "log", func(yield func(jsontext.Value, error) bool) {
				for _, value := range strings.Fields(c.theirs) {
					if !yield(jsontext.Value(`"`+value+`"`), nil) {
						return
					}
				}
			}, hiding("sara", func() {}))
			check(t, err)
			wantLog(t, log, c.want)
		}
	}
}
