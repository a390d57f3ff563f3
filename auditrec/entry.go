package auditrec

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/schemas"
)

// An Entry is one form of an access in a patient's log. An access can have several:
// as it was published, and as it was derived from each of some resources.
type Entry struct {
	// These four tell one access from another.
	Time       Moment
	Doctor     string
	Indicators []*Indicator // as SortIndicators leaves them; only their names count
	Kind       Kind

	Derived    bool
	Withdrawn  bool // the same in all forms of an access
	Repeat     bool // it is another form of the entry before
	Restricted bool // a proxy must not learn of it
	DoctorName string
	Purpose    string
}

// A Log yields a patient's entries in the order of [Entry.Compare]. An entry is
// good until the next one, and what it refers to for good.
type Log = iter.Seq[*Entry]

// LogOf sorts the entries of several logs into one. Two feeds may log one access
// under two ids. It then counts unless both have withdrawn it.
func LogOf(entries []Entry) Log {
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Compare(&b) })
	return func(yield func(*Entry) bool) {
		for rest := entries; len(rest) > 0; {
			forms, withdrawn := 0, true
			for ; forms < len(rest) && rest[forms].Compare(&rest[0]) == 0; forms++ {
				withdrawn = withdrawn && rest[forms].Withdrawn
			}
			for i := range forms {
				if rest[i].Repeat, rest[i].Withdrawn = i > 0, withdrawn; !yield(&rest[i]) {
					return
				}
			}
			rest = rest[forms:]
		}
	}
}

// LongLog is the number of accesses past which a log, such as a test patient's,
// has no part in other patients' similarities. It bounds what one
// patient can add to the cost of another's question.
const LongLog = 50_000

// Compare orders accesses by time, doctor, indicators and kind. It returns 0 for
// two forms of one access.
func (e *Entry) Compare(f *Entry) int {
	if e.Time != f.Time {
		return cmp.Compare(e.Time, f.Time)
	}
	if e.Doctor != f.Doctor {
		return strings.Compare(e.Doctor, f.Doctor)
	}
	return cmp.Or(slices.CompareFunc(e.Indicators, f.Indicators, compareNames), cmp.Compare(e.Kind, f.Kind))
}

// CompareWords orders the forms of one access by their texts.
func (e *Entry) CompareWords(f *Entry) int {
	return cmp.Or(strings.Compare(e.DoctorName, f.DoctorName), e.compareUse(f), slices.CompareFunc(e.Indicators, f.Indicators, func(a, b *Indicator) int {
		return cmp.Or(strings.Compare(a.Spelling, b.Spelling), strings.Compare(a.Description, b.Description))
	}))
}

func (e *Entry) compareUse(f *Entry) int {
	return cmp.Or(strings.Compare(e.Purpose, f.Purpose), cmp.Compare(pack.Bit(e.Restricted, 1), pack.Bit(f.Restricted, 1)))
}

// absorbUse never lets one form hide that another is restricted, or claims an emergency.
func (e *Entry) absorbUse(f *Entry) {
	e.Purpose, e.Restricted = PreferredPurpose(e.Purpose, f.Purpose), e.Restricted || f.Restricted
}

// PreferredPurpose picks one of two purposes of an access, whichever came first. Break the glass goes before others.
func PreferredPurpose(a, b string) string {
	switch {
	case a == b || readrules.BreaksGlass(a) == readrules.BreaksGlass(b):
		return least(a, b)
	case readrules.BreaksGlass(a):
		return a
	}
	return b
}

// Absorb takes from another publication of the access the texts that results prefer.
func (e *Entry) Absorb(f *Entry) {
	if e.CompareWords(f) == 0 {
		return
	}
	e.absorbUse(f)
	e.DoctorName, e.Indicators = least(e.DoctorName, f.DoctorName), slices.Clone(e.Indicators)
	for i, j := range f.Indicators {
		e.Indicators[i] = preferred(e.Indicators[i], j)
	}
}

// IsPerson reports whether a doctor is the same person in each access.
func IsPerson(doctor string) bool {
	return doctor != schemas.DoctorSelf && doctor != schemas.DoctorUnknown
}

// IsOpening reports whether the entry belongs on its reader's timeline: a known person got to
// see the data. A withdrawn one does too, or whoever sends the log could hide a read from the officers.
func (e *Entry) IsOpening() bool { return e.Kind.Reveals() && IsPerson(e.Doctor) }

// IsWrite reports whether a known person wrote in the chart.
func (e *Entry) IsWrite() bool {
	return !e.Withdrawn && e.Kind < denied && e.Kind.action() == schemas.ActionWrite && IsPerson(e.Doctor)
}

// isRead reports whether the entry counts for recommendations: it names
// indicators, and someone other than the patient got to see them.
func (e *Entry) isRead() bool {
	return !e.Withdrawn && e.Kind.Reveals() && e.Doctor != schemas.DoctorSelf && len(e.Indicators) > 0
}

// A Kind is an action's place in actions, with the bit denied. The values are stored.
type Kind uint8

const denied Kind = 8

var actions = [denied]schemas.Action{
	schemas.ActionRead, schemas.ActionSearch, schemas.ActionDisclose, schemas.ActionWrite, schemas.ActionDelete,
}

// KindOf returns the kind of an access. That of a plain read is zero.
func KindOf(a *schemas.Access) (k Kind) {
	if a.Action != "" {
		k = Kind(max(0, slices.Index(actions[:], a.Action)))
	}
	if a.Denied {
		k |= denied
	}
	return k
}

func (k Kind) action() schemas.Action { return actions[k%denied] }

// Reveals reports whether somebody got to see the data.
func (k Kind) Reveals() bool { return k == 0 || k < denied && k.action().Reveals() }

func entryOf(a *schemas.Access, indicator func(written string) *Indicator) Entry {
	e := Entry{Time: MomentOf(a.Time), Doctor: a.Doctor, DoctorName: a.DoctorName, Kind: KindOf(a), Purpose: a.Purpose, Restricted: a.Restricted}
	e.Indicators = make([]*Indicator, len(a.Indicators))
	for i, written := range a.Indicators {
		e.Indicators[i] = indicator(written)
	}
	e.Indicators = SortIndicators(e.Indicators)
	return e
}

// Derived is an access that was worked out from other data, such as FHIR
// resources, and may have to be worked out again when more of them arrive.
type Derived struct {
	schemas.Access
	Terms []Term
}

// Entry returns the access as a log has it.
func (d *Derived) Entry() Entry {
	e := entryOf(&d.Access, NewIndicator)
	e.Derived = true
	terms := make(map[string][]Term)
	for _, t := range d.Terms {
		name := fold(t.Name)
		terms[name] = append(terms[name], t)
	}
	for _, j := range e.Indicators {
		j.Description = describe(terms[j.Name])
	}
	return e
}

// EarliestReal is later than the dates that systems write for a time that was
// never set: the year 1, 1601, 1753, 1840, 1899, 1900, 1970 and 1 January 1980.
var EarliestReal = MomentOf(time.Date(1980, time.January, 3, 0, 0, 0, 0, time.UTC))

// A Summary counts the accesses of a log, or of a part of one, that are not withdrawn.
type Summary struct {
	Accesses int
	// Covered tells every patient what period the log speaks for. An access with an
	// unset time shows in its own patient's audit, but must not have the log claim centuries.
	Covered Period
}

// Add counts an entry.
func (s *Summary) Add(e *Entry) {
	if e.Withdrawn || e.Repeat {
		return
	}
	if s.Accesses++; e.Time >= EarliestReal {
		s.Covered = s.Covered.Join(Period{e.Time, e.Time})
	}
}

// Join counts another part.
func (s *Summary) Join(t Summary) {
	s.Accesses, s.Covered = s.Accesses+t.Accesses, s.Covered.Join(t.Covered)
}
