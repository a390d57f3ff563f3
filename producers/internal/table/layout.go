package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A layout says which column holds which key.
type layout struct {
	shape
	preset  *Preset
	header  []string // as written
	folded  []string
	columns map[key]int
	// A guessed key got its column by a vague name (see [vagueKeys]), and not by
	// --map. The column may hold something else, so it does not tell the type of
	// the table, and a cell that makes no sense is ignored with a notice.
	guessed     [keyCount]bool
	deletions   []int // columns that hold no key, but can say that their row was deleted
	results     []int // likewise, that their row's attempt was denied
	licenceType int   // the column, from 1, that says in which series a licence number is

	missing      []key    // needed keys with no column
	unknown      []string // columns that hold no key, unless a preset expects them
	absent       []key    // whose column, as --map names it, is not there
	clash        error    // two columns could hold one key
	remark       string   // a notice of what was assumed
	mayBeReports bool     // these are accesses only as far as their actions say so
}

// bind gives each key of a shape its column: the one that --map names, else the
// preset's, else the one with its name, else one with a name that sources use.
// Only --map can give a column to two keys.
func (s Settings) bind(header, folded []string, sh shape, preset *Preset) *layout {
	l := &layout{shape: sh, preset: preset, header: header, folded: folded, columns: map[key]int{}}
	var open []key
	for _, k := range sh.keys() {
		column, ok := s.Columns.of(k)
		if !ok || fold(column) != "" && !l.claim(k, nil, column) {
			open = append(open, k)
		}
	}
	if l.has(keyTime) {
		open = slices.DeleteFunc(open, func(k key) bool { return k == keyDate })
	}
	if preset != nil {
		l.claimForPreset(slices.Concat(open, preset.extra))
	} else {
		l.claimByName(open)
	}
	l.sortOutTheRest(s.Columns)
	l.absent = slices.DeleteFunc(open, func(k key) bool { return l.has(k) || s.Columns[k.String()] == "" })
	for _, oneOf := range l.needs {
		if !slices.ContainsFunc(oneOf, l.has) && !s.excuses(l, oneOf[0]) {
			l.missing = append(l.missing, oneOf[0])
		}
	}
	return l
}

// excuses reports whether the settings let a table do without a needed key.
func (s Settings) excuses(l *layout, k key) bool {
	switch k {
	case keyOutcome, keyLevel, keySeverity, keySameAs, keyField: // in a table of nothing but withdrawals
		return s.Type != "" && l.has(keyWithdrawn)
	case keyTime:
		return s.Dated != "" && l.isSnapshot() || s.Type == schemas.TypeAuditCommand && l.has(keyWithdrawn)
	}
	return false
}

// claimForPreset also takes the columns that an export may have been given for Credence's sake.
func (l *layout) claimForPreset(keys []key) {
	for _, k := range keys {
		names := l.preset.columns[k]
		if names == nil && (k == keyWithdrawn || slices.Contains(vagueKeys, k)) {
			names = keyNames[k][:1]
		}
		l.guess(k, names...)
	}
}

func (l *layout) claimByName(keys []key) {
	for _, k := range keys {
		l.guess(k, k.String())
	}
	for _, k := range keys {
		if !l.has(k) {
			l.guess(k, slices.Concat(contextNames[l.eventType][k], keyNames[k][1:])...)
		}
	}
	for _, oneOf := range l.needs {
		for _, k := range oneOf {
			if slices.Contains(keys, k) && !slices.ContainsFunc(oneOf, l.has) {
				l.guess(k, fallbackNames[k]...)
			}
		}
	}
}

func (l *layout) guess(k key, names ...string) {
	l.guessed[k] = slices.Contains(vagueKeys, k) || k == keyFieldStatus
	if l.claim(k, l.taken, names...) && k == keyFieldStatus {
		l.guessed[k] = l.folded[l.columns[k]] == "status"
	}
}

func (l *layout) claim(k key, taken func(int) bool, names ...string) bool {
	for _, name := range names {
		name = fold(name)
		for i, column := range l.folded {
			if column != name || name == "" || taken != nil && taken(i) {
				continue
			}
			if !l.has(k) {
				l.columns[k] = i
				continue
			}
			if !l.guessed[k] {
				l.clash = schemas.Refusal(schemas.CauseAmbiguous, "columns %d and %d could both hold %q: rename one, or choose with --map %s=COLUMN",
					min(i, l.columns[k])+1, max(i, l.columns[k])+1, k, k)
			}
			return true
		}
	}
	return l.has(k)
}

// sortOutTheRest lists the columns that hold no key. "--map withdrawn=" says that none means a deletion.
func (l *layout) sortOutTheRest(mapped Columns) {
	column, isMapped := mapped.of(keyWithdrawn)
	_, deniedIsMapped := mapped.of(keyDenied)
	watch := !isMapped || fold(column) != ""
	for i, name := range l.header {
		isStatus := l.has(keyFieldStatus) && l.columns[keyFieldStatus] == i // which may be "entered-in-error"
		if l.folded[i] == "" || l.taken(i) && !isStatus {
			continue
		}
		if watch && schemas.AsksForDeletion(name, "deleted") {
			l.deletions = append(l.deletions, i)
		}
		isResult := l.eventType == schemas.TypeAccess && !deniedIsMapped && schemas.DenialKey(l.folded[i])
		if isResult {
			l.results = append(l.results, i)
		}
		if isLicenceType(l.folded[i]) && l.has(keyPractitioner) && strings.HasPrefix(l.folded[l.columns[keyPractitioner]], "licen") {
			l.licenceType = i + 1
		}
		if expected := l.preset != nil || isStatus || isResult || watch && schemas.DeletionKey(name); !expected {
			l.unknown = append(l.unknown, strings.TrimSpace(name))
		}
	}
}

// organisationNames are what exports call the column of the place where a doctor works.
var organisationNames = []string{"organization", "organisation", "facility", "hospital", "clinic", "practice"}

// settleProvider deals with a column "provider" that stands beside one for an
// organisation, with none for a practitioner. In the US that provider is mostly
// the doctor, whose deeds must not go to an organisation of the same id.
func (l *layout) settleProvider(mapped Columns) error {
	_, providerMapped := mapped.of(keyProvider)
	_, practitionerMapped := mapped.of(keyPractitioner)
	if !l.has(keyProvider) || l.has(keyPractitioner) || providerMapped || practitionerMapped {
		return nil
	}
	provider := l.columns[keyProvider]
	for i, name := range l.folded {
		place, isID := strings.CutSuffix(name, "id")
		if !slices.Contains(organisationNames, place) || l.taken(i) {
			continue
		}
		doctor, organisation := l.columnName(provider), l.columnName(i)
		switch {
		case l.eventType == schemas.TypeRecord && strings.HasPrefix(place, "organi"): // as in Synthea
			l.columns[keyPractitioner], l.columns[keyProvider] = provider, i
			l.unknown = slices.DeleteFunc(l.unknown, func(name string) bool { return fold(name) == l.folded[i] })
			l.remark = fmt.Sprintf("reading the column %q as the practitioner and %q as the provider: --map says otherwise", doctor, organisation)
			return nil
		case !isID && strings.HasSuffix(l.folded[provider], "id") && l.isEvidence(): // may be one organisation's id and name
			l.remark = fmt.Sprintf("reading the column %q as an organisation: if it holds doctors, set --map practitioner=%[1]q", doctor)
		default:
			return schemas.Refusal(schemas.CauseAmbiguous, "in Credence a provider is an organisation, but the header has both %q and %q: "+
				"if the first holds doctors, set --map practitioner=%[1]q --map provider=%[2]q, and otherwise --map provider=%[1]q", doctor, organisation)
		}
	}
	return nil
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

func (l *layout) name(k key) string { return l.columnName(l.columns[k]) }

// columnName is safe in a refusal only for a column that was recognised by its name.
func (l *layout) columnName(column int) string { return shortName(l.header[column]) }

func shortName(name string) string { return fmt.Sprintf("%.50s", trim(name)) }

// certain counts the keys whose column is no guess.
func (l *layout) certain() (n int) {
	for k := range l.columns {
		if !l.guessed[k] {
			n++
		}
	}
	return n
}

// covers reports whether l reads every column that other does, and more.
func (l *layout) covers(other *layout) bool {
	read := map[int]bool{}
	for k, i := range l.columns {
		read[i] = read[i] || !l.guessed[k]
	}
	for k, i := range other.columns {
		if !other.guessed[k] && !read[i] {
			return false
		}
	}
	return l.certain() > other.certain()
}
