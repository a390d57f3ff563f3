package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// The header is among this many rows that are not empty.
const maxTitleRows = 30

// A layout says which column holds which key.
type layout struct {
	shape
	preset  *Preset
	header  []string // as written
	folded  []string
	columns map[key]int
	unknown []string // columns that hold no key, unless a preset expects them
	absent  []key    // whose column, as --map names it, is not there
	clash   error    // two columns could hold one key
}

// bind gives each key of a shape its column: the one that --map names, else the
// preset's, else the one with its name, else one with a name that sources use.
// Only --map can give a column to two keys.
func bind(header, folded []string, s shape, preset *Preset, mapped Columns) *layout {
	l := &layout{shape: s, preset: preset, header: header, folded: folded, columns: map[key]int{}}
	var open []key
	for _, k := range s.keys() {
		column, ok := mapped.of(k)
		if !ok || fold(column) != "" && !l.claim(k, nil, column) {
			open = append(open, k)
		}
	}
	if _, ok := l.columns[keyTime]; ok {
		open = slices.DeleteFunc(open, func(k key) bool { return k == keyDate })
	}
	if preset != nil {
		for _, k := range slices.Concat(open, preset.extra) {
			l.claim(k, l.taken, preset.columns[k])
		}
	} else {
		l.claimByName(open)
	}
	l.absent = slices.DeleteFunc(open, func(k key) bool { return l.has(k) || mapped[k.String()] == "" })
	return l
}

func (l *layout) claimByName(keys []key) {
	for _, k := range keys {
		l.claim(k, l.taken, k.String())
	}
	for _, k := range keys {
		if !l.has(k) {
			l.claim(k, l.taken, keyNames[k][1:]...)
		}
	}
	for i, name := range l.header {
		if l.folded[i] != "" && !l.taken(i) {
			l.unknown = append(l.unknown, strings.TrimSpace(name))
		}
	}
}

func (l *layout) claim(k key, taken func(int) bool, names ...string) bool {
	for _, name := range names {
		name = fold(name)
		for i, column := range l.folded {
			if column != name || name == "" || taken != nil && taken(i) {
				continue
			}
			if l.has(k) {
				l.clash = refuse(schemas.CauseAmbiguous, "columns %d and %d could both hold %q: rename one, or choose with --map %s=COLUMN",
					min(i, l.columns[k])+1, max(i, l.columns[k])+1, k, k)
				return true
			}
			l.columns[k] = i
		}
	}
	return l.has(k)
}

func (l *layout) has(k key) bool {
	_, ok := l.columns[k]
	return ok
}

func (l *layout) taken(column int) bool {
	for _, i := range l.columns {
		if i == column {
			return true
		}
	}
	return false
}

// missing returns the first needed key with no column, and how many there are.
func (l *layout) missing(typeGiven bool) (first key, n int) {
	for _, oneOf := range l.needs {
		// A table of nothing but withdrawals needs no grades.
		excused := typeGiven && l.has(keyWithdrawn) && slices.Contains([]key{keyOutcome, keyLevel, keySeverity, keySameAs}, oneOf[0])
		if !excused && !slices.ContainsFunc(oneOf, l.has) {
			if n++; n == 1 {
				first = oneOf[0]
			}
		}
	}
	return first, n
}

// covers reports whether l reads every column that other does, and more.
func (l *layout) covers(other *layout) bool {
	for _, i := range other.columns {
		if !l.taken(i) {
			return false
		}
	}
	return len(l.columns) > len(other.columns)
}

// A headerSearch looks for the first row that names the columns of some event.
type headerSearch struct {
	Settings
	tried     int
	failure   Finding // about the row that came closest
	closeness int
	final     bool // that row was the header, but cannot be used
}

func (h *headerSearch) exhausted() bool { return h.final || h.tried >= maxTitleRows }

// try returns the layout of r if it is the header.
func (h *headerSearch) try(r row) *layout {
	if r.err == nil && isEmpty(r.cells) {
		return nil
	}
	if h.tried++; h.tried == 1 {
		h.failure = Finding{Line: r.line, Err: cmp.Or(r.err, errNoHeader)}
	}
	header := slices.Clone(r.cells)
	folded := make([]string, len(header))
	for i, name := range header {
		folded[i] = fold(name)
	}
	var complete []*layout
	for _, l := range h.layouts(header, folded) {
		if k, n := l.missing(h.Type != ""); n > 0 {
			h.consider(r.line, len(l.columns)-n, refuse(schemas.CauseMissing,
				"the header has no column for %q, which the type %s needs: name it with --map %s=COLUMN, or set --type", k, l.eventType, k))
		} else {
			complete = append(complete, l)
		}
	}
	if len(complete) == 0 {
		return nil
	}
	l, err := h.choose(complete)
	if err != nil {
		h.failure, h.final = Finding{Line: r.line, Err: err}, true
		return nil
	}
	return l
}

var errNoHeader = refuse(schemas.CauseMalformed,
	"neither JSON nor a table with a header that Credence knows: name the columns as the events' keys, or with --map KEY=COLUMN")

func (h *headerSearch) consider(line, closeness int, err error) {
	if closeness > h.closeness {
		h.closeness, h.failure = closeness, Finding{Line: line, Err: err}
	}
}

// layouts binds a row to each shape that the settings allow.
func (h *headerSearch) layouts(header, folded []string) (layouts []*layout) {
	for _, s := range shapes {
		if h.Type != "" && h.Type != s.eventType {
			continue
		}
		if s.eventType == schemas.TypeAccess {
			for _, p := range presets {
				l := bind(header, folded, s, p, h.Columns)
				if _, n := l.missing(false); n == 0 && (p == h.Preset || h.Preset == nil && p.recognises(folded)) {
					return []*layout{l}
				} else if p == h.Preset {
					layouts = append(layouts, l)
				}
			}
		}
		layouts = append(layouts, bind(header, folded, s, nil, h.Columns))
	}
	return layouts
}

// choose picks among the layouts that have all their columns.
func (h *headerSearch) choose(complete []*layout) (*layout, error) {
	// Audit commands and requests need so little that most other tables have it.
	plain := slices.DeleteFunc(slices.Clone(complete), func(l *layout) bool { return l.signs != nil })
	if len(plain) > 0 {
		complete = plain
	}
	var best []*layout
	var names []string
	for _, l := range complete {
		if !slices.ContainsFunc(complete, func(other *layout) bool { return other.covers(l) }) {
			best, names = append(best, l), append(names, string(l.eventType))
		}
	}
	switch l := best[0]; {
	case len(best) > 1:
		return nil, refuse(schemas.CauseAmbiguous, "the columns fit the types %s: choose one with --type", strings.Join(names, " and "))
	case h.Type == "" && l.signs != nil && len(l.unknown) > 0 && !slices.ContainsFunc(l.signs, l.has):
		return nil, refuse(schemas.CauseAmbiguous, "the columns do not tell the type of event: set --type, and name columns with --map KEY=COLUMN")
	default:
		return l, l.clash
	}
}
