package check

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A SystemFinder finds the identifier systems by which a log names the patients of FHIR's charts.
// It keeps only hashes of their identifiers, under a seed that ends with the process.
type SystemFinder struct {
	seed     maphash.Seed
	logged   hashes            // the ids in accesses
	charted  hashes            // the ids of Patients, which need no link
	bySystem map[string]hashes // identifiers, bare and with their system
}

type hashes map[uint64]struct{}

// maxSystems bounds the names that the input can make a finder keep.
const maxSystems = 1000

// NewSystemFinder returns one that has seen nothing.
func NewSystemFinder() *SystemFinder {
	return &SystemFinder{seed: maphash.MakeSeed(), logged: hashes{}, charted: hashes{}, bySystem: map[string]hashes{}}
}

func (f *SystemFinder) add(to hashes, id string) {
	to[maphash.String(f.seed, schemas.CleanID(id))] = struct{}{}
}

// NoteIdentifier takes an identifier of a Patient that is not kept.
func (f *SystemFinder) NoteIdentifier(system, value string) {
	if f.bySystem[system] == nil {
		if len(f.bySystem) == maxSystems {
			return
		}
		f.bySystem[system] = hashes{}
	}
	f.add(f.bySystem[system], value)
	f.add(f.bySystem[system], system+"|"+value)
}

// NoteEvent takes any event.
func (f *SystemFinder) NoteEvent(event schemas.Event) {
	switch e := event.(type) {
	case *schemas.Access:
		f.add(f.logged, e.Patient)
	case *fhir.Resource:
		if e.IsAuditEvent() {
			f.add(f.logged, e.Patient())
		} else {
			f.add(f.charted, e.Patient())
		}
	}
}

// A Suggestion is a value for --patient-systems.
type Suggestion struct {
	System   string `json:"system"`
	Patients int    `json:"patients"` // of the log's ids that match no chart, how many it would link
	Of       int    `json:"of"`       // how many of those there are
}

// Suggestions lists the systems that would link any, the best first.
func (f *SystemFinder) Suggestions() (list []Suggestion) {
	f.add(f.charted, "") // stands for the accesses with no patient
	unlinked := 0
	for id := range f.logged {
		if _, linked := f.charted[id]; !linked {
			unlinked++
		}
	}
	for system, ids := range f.bySystem {
		s := Suggestion{System: system, Of: unlinked}
		for id := range ids {
			_, logged := f.logged[id]
			if _, linked := f.charted[id]; logged && !linked {
				s.Patients++
			}
		}
		if s.Patients > 0 {
			list = append(list, s)
		}
	}
	slices.SortFunc(list, func(a, b Suggestion) int { return cmp.Or(b.Patients-a.Patients, cmp.Compare(a.System, b.System)) })
	return list
}
