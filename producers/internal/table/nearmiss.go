package table

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A nearMiss is a row that did not serve as the header, and says why not. The
// zero value stands for no such row.
type nearMiss struct {
	line    int
	header  []string
	layouts []*layout // the types that it comes closest to, if it names any column of one; most columns first
	err     error     // a fault that needs no more explaining
}

func closeness(l *layout) int { return l.certain() - len(l.missing) }

func (m *nearMiss) consider(l *layout) {
	switch {
	case l.certain() == 0:
	case m.layouts == nil || closeness(l) > closeness(m.layouts[0]):
		m.layouts = []*layout{l}
	case closeness(l) == closeness(m.layouts[0]):
		m.layouts = append(m.layouts, l)
		slices.SortStableFunc(m.layouts, func(a, b *layout) int { return len(b.columns) - len(a.columns) })
	}
}

// closerThan prefers, of rows that name no column, the one with more cells: the other is a title.
func (m nearMiss) closerThan(other nearMiss) bool {
	switch {
	case m.layouts == nil:
		return other.layouts == nil && len(m.header) > len(other.header)
	case other.layouts == nil:
		return true
	}
	return closeness(m.layouts[0]) > closeness(other.layouts[0])
}

// isRemote reports whether the row has too little likeness to a header to have been meant as one.
func (m nearMiss) isRemote() bool {
	return m.line > 0 && m.err == nil && (m.layouts == nil || closeness(m.layouts[0]) <= 0)
}

// reportMiss refuses a table with no header. The names of the columns that were
// not recognised go in a notice, since a refusal must be safe in a service's log.
func (s *sheet) reportMiss(m nearMiss) {
	if m.line == 0 {
		return
	}
	if names := m.otherColumns(); names != "" {
		s.notice(m.line, "a header has columns that Credence does not know: %s", names)
	}
	s.report(Finding{Line: m.line, Err: m.refusal(s.Columns)})
}

func (m nearMiss) otherColumns() string {
	const shown = 30
	var names []string
	for i, name := range m.header {
		if fold(name) != "" && !schemas.DeletionKey(name) && !slices.ContainsFunc(m.layouts, func(l *layout) bool { return l.taken(i) }) {
			names = append(names, strconv.Quote(shortName(name)))
		}
	}
	if m.layouts == nil && (len(names) < 2 || mayBeData(m.header)) {
		return ""
	}
	if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(names, ", ")
}

// numberedName is the only kind of name with a digit that is taken for a column's, as in ADDRESS1.
var numberedName = regexp.MustCompile(`^\D{5,}\d$`)

// mayBeData judges a row that names no known column by its digits.
func mayBeData(row []string) bool {
	return slices.ContainsFunc(row, func(cell string) bool {
		return strings.ContainsAny(cell, "0123456789") && !numberedName.MatchString(trim(cell))
	})
}

func (m nearMiss) refusal(mapped Columns) error {
	switch {
	case m.err != nil:
		return m.err
	case m.layouts == nil:
		return schemas.Refusal(schemas.CauseMalformed, "neither JSON nor a table with a header that Credence knows: this row splits into %d, "+
			"and no cell of the first %d rows is a name such as time, practitioner or patient. "+
			"Add a header, name the columns with --map KEY=COLUMN, or give another delimiter in a first line such as sep=#", len(m.header), maxTitleRows)
	}
	first := m.layouts[0]
	var found, lacks, remedies []string
	for _, k := range slices.Sorted(maps.Keys(first.columns)) {
		if !first.guessed[k] {
			found = append(found, fmt.Sprintf("%q (column %q)", k, first.name(k)))
		}
	}
	for _, l := range m.layouts {
		var keys []string
		for _, k := range l.missing {
			keys = append(keys, strconv.Quote(k.String()))
		}
		if lack := fmt.Sprintf("%s for the type %s", strings.Join(keys, " and "), l.eventType); !slices.Contains(lacks, lack) {
			lacks = append(lacks, lack)
		}
	}
	remedies = append(remedies, fmt.Sprintf("name each column, as in --map %s=COLUMN", first.missing[0]))
	if first.isEvidence() && slices.Contains(first.missing, keyTime) {
		remedies = append(remedies, "give a snapshot that has no dates one with --dated 2026-03-01")
	}
	var absent strings.Builder
	for _, k := range first.absent {
		fmt.Fprintf(&absent, ", and has no column %q, which --map names for %s", mapped[k.String()], k)
	}
	return schemas.Refusal(schemas.CauseMissing, "the header has %s, but lacks %s%s: %s; or set --type",
		strings.Join(found, ", "), strings.Join(lacks, ", or "), absent.String(), strings.Join(remedies, "; "))
}
