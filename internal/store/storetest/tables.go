package storetest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/credence-health/credence/internal/store"
)

// TablesContract tests the empty tables that open returns.
func TablesContract(t *testing.T, open func(*testing.T) store.Tables) {
	for name, test := range map[string]func(*testing.T, store.Tables){
		"empty tables and empty calls":                  emptyTables,
		"keys and fields hold any bytes":                anyBytes,
		"a commit on another head is refused alone":     refusal,
		"a commit that is repeated counts as made":      repeated,
		"a commit may be large":                         largeCommit,
		"a scan has each row that is there throughout":  scanUnderChange,
		"a check sees the heads that are read":          checkedHeads,
		"of rival commits exactly one is made":          rivals,
		"a visit may commit, and its error ends a list": visits,
		"random commits agree with a map":               randomCommits,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func set(key, field, value string) store.Write {
	return store.Write{Key: key, Field: field, Value: value}
}

func change(s store.Shard, oldHead, newHead string, writes ...store.Write) store.Commit {
	return store.Commit{Shard: s, OldHead: oldHead, NewHead: newHead, Writes: writes}
}

func commit(t testing.TB, tables store.Tables, commits ...store.Commit) {
	t.Helper()
	if refused, err := tables.Commit(t.Context(), commits); err != nil || len(refused) > 0 {
		t.Fatalf("the commit gave error %v and refused shards %v", err, refused)
	}
}

// numbered returns writes of one value to the fields 0 to count-1 of a key.
func numbered(key string, count int, value string) []store.Write {
	writes := make([]store.Write, count)
	for i := range writes {
		writes[i] = set(key, strconv.Itoa(i), value)
	}
	return writes
}

// Contents reads all cells under the keys with a prefix, by Keys and Scan.
func Contents(t testing.TB, tables store.Tables, prefix string) map[store.Cell]string {
	t.Helper()
	cells := map[store.Cell]string{}
	check(t, tables.Keys(t.Context(), prefix, func(scans []store.Scan) error {
		for len(scans) > 0 {
			pages, err := tables.Scan(t.Context(), scans, nil)
			if err != nil {
				return err
			}
			var unfinished []store.Scan
			for i, scan := range scans {
				for _, row := range pages[i].Rows {
					cells[store.Cell{Shard: scan.Shard, Key: scan.Key, Field: row.Field}] = row.Value
				}
				if scan.Cursor = pages[i].Next; scan.Cursor != "" {
					unfinished = append(unfinished, scan)
				}
			}
			scans = unfinished
		}
		return nil
	}))
	return cells
}

// A model is what the tables should hold. A cell that was deleted has the empty value.
type model map[store.Cell]string

func (m model) apply(commits ...store.Commit) []store.Commit {
	for _, c := range commits {
		for _, w := range c.Writes {
			m[store.Cell{Shard: c.Shard, Key: w.Key, Field: w.Field}] = w.Value
		}
	}
	return commits
}

// verify reads the tables in both ways: cell by cell, and key by key.
func (m model) verify(t *testing.T, tables store.Tables, prefixes ...string) {
	t.Helper()
	cells := slices.Collect(maps.Keys(m))
	cells = append(cells, cells[:len(cells)/4]...) // a cell may be asked for twice
	values, err := tables.Get(t.Context(), cells, nil)
	check(t, err)
	for i, c := range cells {
		if values[i] != m[c] {
			t.Fatalf("got %.40q at %#v, want %.40q", values[i], c, m[c])
		}
	}
	for _, prefix := range append(prefixes, "") {
		want := maps.Clone(m)
		maps.DeleteFunc(want, func(c store.Cell, value string) bool { return value == "" || !strings.HasPrefix(c.Key, prefix) })
		if got := Contents(t, tables, prefix); !maps.Equal(got, want) {
			t.Fatalf("the %d cells under %q are not the %d that were written", len(got), prefix, len(want))
		}
	}
}

func wantHeads(t *testing.T, tables store.Tables, shards []store.Shard, want ...string) {
	t.Helper()
	got, err := tables.Heads(t.Context(), shards)
	if check(t, err); !slices.Equal(got, want) {
		t.Fatalf("the heads of %v are %q, want %q", shards, got, want)
	}
}

func emptyTables(t *testing.T, tables store.Tables) {
	wantHeads(t, tables, nil)
	wantHeads(t, tables, []store.Shard{0, 255}, "", "")
	commit(t, tables)
	model{}.verify(t, tables)
	model{{Key: "k", Field: "f"}: ""}.verify(t, tables)
	for _, scans := range [][]store.Scan{nil, {{Key: "k"}}} {
		pages, err := tables.Scan(t.Context(), scans, nil)
		if check(t, err); len(pages) != len(scans) || len(pages) > 0 && (len(pages[0].Rows) > 0 || pages[0].Next != "") {
			t.Errorf("scanning %v gave %v", scans, pages)
		}
	}
	commit(t, tables, change(3, "", "only a head"))
	wantHeads(t, tables, []store.Shard{3, 4, 3}, "only a head", "", "only a head")
	model{}.verify(t, tables)
}

func anyBytes(t *testing.T, tables store.Tables) {
	names := []string{"a", "ab", "a\x00", "a\x00\x01", "a\x00\x01b", "a\x00\x02", "a\x00\xff", "\x00", "\xff", "\xff\xff",
		"*", "a*", "?", "[a]", `\`, "{x}", "}", ":", "\r\n", "é", "1", "01"}
	m := model{}
	for _, s := range []store.Shard{0, 1, 255} {
		c := change(s, "", "\x00\xff\r\n")
		for _, key := range names {
			for _, field := range append(names, "") {
				c.Writes = append(c.Writes, set(key, field, fmt.Sprint(s, key, "\x00", field)))
			}
		}
		commit(t, tables, m.apply(c)...)
	}
	wantHeads(t, tables, []store.Shard{255}, "\x00\xff\r\n")
	m.verify(t, tables, names...)
}

func refusal(t *testing.T, tables store.Tables) {
	m := model{}
	commit(t, tables, m.apply(change(1, "", "a", set("k", "f", "1")), change(2, "", "a", set("k", "f", "2")))...)
	refused, err := tables.Commit(t.Context(), append(m.apply(change(2, "a", "b", set("k", "f", "new"))),
		change(1, "", "b", set("k", "f", ""), set("k", "g", "refused")), change(200, "a", "b", set("k", "f", "refused"))))
	slices.Sort(refused)
	if check(t, err); !slices.Equal(refused, []store.Shard{1, 200}) {
		t.Errorf("refused %v, want 1 and 200", refused)
	}
	wantHeads(t, tables, []store.Shard{1, 2, 200}, "a", "b", "")
	m.verify(t, tables)
}

func repeated(t *testing.T, tables store.Tables) {
	m := model{}
	first := m.apply(change(1, "", "a", set("k", "f", "1")))
	commit(t, tables, first...)
	commit(t, tables, append(first, m.apply(change(2, "", "a", set("k", "f", "2")))...)...)
	m.verify(t, tables)
}

// largeCommit has more fields in a key, and more keys, than Lua can unpack.
func largeCommit(t *testing.T, tables store.Tables) {
	m := model{}
	c := change(9, "", "a", append(numbered("long", 9000, "v"), set("large", "f", strings.Repeat("x", 2<<20)))...)
	for i := range 9000 {
		c.Writes = append(c.Writes, set(fmt.Sprint("key", i), "f", "v"))
	}
	commit(t, tables, m.apply(c, change(10, "", "a", numbered("long", 300, "w")...))...)
	m.verify(t, tables)
	commit(t, tables, m.apply(change(9, "a", "b", numbered("long", 9600, "")...))...)
	m.verify(t, tables)
}

func scanUnderChange(t *testing.T, tables store.Tables) {
	const rows = 1500
	commit(t, tables, change(7, "", "0", numbered("k", rows, "old")...))
	seen := map[string]bool{}
	for round, scan := 0, (store.Scan{Shard: 7, Key: "k"}); round == 0 || scan.Cursor != ""; round++ {
		pages, err := tables.Scan(t.Context(), []store.Scan{scan}, nil)
		check(t, err)
		for _, row := range pages[0].Rows {
			if seen[row.Field] = true; row.Value == "" {
				t.Fatalf("row %s has no value", row.Field)
			}
		}
		scan.Cursor = pages[0].Next
		// Even rows are rewritten, odd ones deleted, and new ones come.
		writes := append(numbered("k", rows, "new"), set("k", fmt.Sprint("+", round), "v"), set("k", fmt.Sprint("z", round), "v"))
		for i := 1; i < rows; i += 2 {
			writes[i].Value = ""
		}
		commit(t, tables, change(7, strconv.Itoa(round), strconv.Itoa(round+1), writes...))
	}
	for i := 0; i < rows; i += 2 {
		if !seen[strconv.Itoa(i)] {
			t.Fatalf("row %d was on no page", i)
		}
	}
}

// checkedHeads asks for checks only of tables that can roll back, which are Redis's.
func checkedHeads(t *testing.T, tables store.Tables) {
	commit(t, tables, change(1, "", "a", set("k", "f", "v")), change(2, "", "b"))
	for _, verdict := range []error{nil, errors.New("behind")} {
		seen := map[store.Shard]string{}
		note := func(s store.Shard, head string) error { seen[s] = head; return verdict }
		_, getErr := tables.Get(t.Context(), []store.Cell{{Shard: 1, Key: "k", Field: "f"}}, note)
		_, scanErr := tables.Scan(t.Context(), []store.Scan{{Shard: 3, Key: "k"}}, note)
		if _, mustCheck := tables.(*store.Redis); len(seen) == 0 && !mustCheck {
			verdict = nil
		} else if !maps.Equal(seen, map[store.Shard]string{1: "a", 3: ""}) {
			t.Errorf("the check saw %v", seen)
		}
		if !errors.Is(getErr, verdict) || !errors.Is(scanErr, verdict) {
			t.Errorf("got %v and %v, want %v", getErr, scanErr, verdict)
		}
	}
}

func rivals(t *testing.T, tables store.Tables) {
	head := ""
	for round := range 20 {
		var group sync.WaitGroup
		winners := make(chan string, 4)
		for rival := range cap(winners) {
			group.Go(func() {
				name := fmt.Sprint(round, "/", rival)
				refused, err := tables.Commit(t.Context(), []store.Commit{change(5, head, name, set("a", "f", name), set("b", "f", name))})
				if err != nil {
					t.Error(err)
				} else if len(refused) == 0 {
					winners <- name
				}
			})
		}
		if group.Wait(); len(winners) != 1 {
			t.Fatalf("%d commits on one head were made", len(winners))
		}
		head = <-winners
		wantHeads(t, tables, []store.Shard{5}, head)
		model{{Shard: 5, Key: "a", Field: "f"}: head, {Shard: 5, Key: "b", Field: "f"}: head}.verify(t, tables)
	}
}

func visits(t *testing.T, tables store.Tables) {
	commit(t, tables, change(1, "", "a", set("k", "f", "v")), change(200, "", "a", set("k", "f", "v")))
	enough, count := errors.New("enough"), 0
	err := tables.Keys(t.Context(), "k", func([]store.Scan) error {
		commit(t, tables, change(1, "a", "b", set("other", "f", "v")))
		count++
		return enough
	})
	if !errors.Is(err, enough) || count != 1 {
		t.Errorf("got %v after %d visits, want the error of the first", err, count)
	}
}

func randomCommits(t *testing.T, tables store.Tables) {
	random, m := rand.New(rand.NewPCG(1, 2)), model{}
	var heads [store.Shards]string
	for round := range 12 {
		var commits []store.Commit
		for _, s := range random.Perm(store.Shards)[:100] {
			c := change(store.Shard(s), heads[s], fmt.Sprint(round))
			for _, cell := range random.Perm(12)[:random.IntN(12)] {
				value := strings.Repeat(fmt.Sprint(round, "/", cell), random.IntN(3)*random.IntN(40))
				c.Writes = append(c.Writes, set(fmt.Sprint("k", cell/3), fmt.Sprint(cell%3), value))
			}
			commits, heads[s] = append(commits, c), c.NewHead
		}
		commit(t, tables, m.apply(commits...)...)
		m.verify(t, tables, "k1")
	}
}
