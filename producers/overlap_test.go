package producers_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// ratingsOn writes a rating for each day of March and level, as in "4:5".
func ratingsOn(doctor, rows string) (lines string) {
	for row := range strings.FieldsSeq(rows) {
		day, level, _ := strings.Cut(row, ":")
		lines += fmt.Sprintf("2026-03-0%s,%s,%s\n", day, doctor, level)
	}
	return lines
}

func TestEqualRowsWithNoIDsInSeveralFiles(t *testing.T) {
	list, other := ratingsOn("d", "1:5 2:4 3:5 4:3 5:5"), ratingsOn("d", "1:2 2:1 3:5 3:5 4:4 5:1")
	for name, c := range map[string]struct {
		files []string
		count int
	}{
		"two lists":                        {[]string{list, other}, 11},
		"two lists, the other way round":   {[]string{other, list}, 11},
		"two lists, each twice":            {[]string{list, other, list, other}, 11},
		"a copy":                           {[]string{list, list}, 5},
		"a later export":                   {[]string{list, ratingsOn("d", "5:5 6:1 7:2 8:2")}, 8},
		"a part of the list":               {[]string{ratingsOn("d", "1:5 5:5"), list}, 5},
		"one row lost and one gained":      {[]string{list, ratingsOn("d", "1:5 2:4 3:5 4:1 5:5")}, 6},
		"two exports that share a subject": {[]string{list + ratingsOn("e", "1:1 2:1 3:1 3:2 4:1 5:1"), list + ratingsOn("f", "1:1 2:1 3:1 3:2 4:1 5:1")}, 17},
	} {
		files := map[string]string{}
		for i, rows := range c.files {
			files[fmt.Sprint(i, ".csv")] = "time,practitioner,level\n" + rows
		}
		dir, r := writeFiles(t, files), newReader(t, none)
		// Neither a second load of all, nor one of the last file alone, may add a rating.
		var events []string
		for _, path := range []string{dir, dir, filepath.Join(dir, fmt.Sprint(len(files)-1, ".csv"))} {
			events = append(events, collect(t, r, r.Paths(t.Context(), path)).wantRefusals(t).events...)
		}
		slices.Sort(events)
		if got := len(slices.Compact(events)); got != c.count {
			t.Errorf("%s: %d ratings count, want %d", name, got, c.count)
		}
	}
}
