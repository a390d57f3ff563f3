package producers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A Summary counts what a [Reader] has seen. The names in Skipped, UnmappedWords
// and UnknownKeys can come from the input: escape them for display, and keep
// them out of a service's log.
type Summary struct {
	Files         int                  // files and streams read
	Read          map[schemas.Type]int // events
	Skipped       map[string]int       // what means nothing to Credence, by kind; no fault of the input
	Refused       int
	UnmappedWords map[string]int // spreadsheet words that [Options.Words] should explain; their rows were refused
	UnknownKeys   []string       // JSON keys and columns that were ignored, in the order met

	Messages map[string]int // of HL7 v2 by type, such as ORU^R01, and of "ATNA"; skipped and refused ones too
	// These count the records from HL7 v2 by the field that gave their source, or under "none".
	PractitionerFrom, ProviderFrom map[string]int
	// OtherAuthorities counts the patients' ids in messages that keep their authority, since [Options] do not name it.
	OtherAuthorities map[string]int
}

func newSummary() Summary {
	return Summary{
		Read:          map[schemas.Type]int{},
		Skipped:       map[string]int{},
		UnmappedWords: map[string]int{},

		Messages:         map[string]int{},
		PractitionerFrom: map[string]int{},
		OtherAuthorities: map[string]int{},
		ProviderFrom:     map[string]int{},
	}
}

func (s *Summary) countSources(r *schemas.Record) {
	if !r.Withdrawn {
		s.PractitionerFrom[cmp.Or(string(r.PractitionerFrom), "none")]++
		s.ProviderFrom[cmp.Or(string(r.ProviderFrom), "none")]++
	}
}

// answered counts all that was read or refused.
func (s *Summary) answered() int {
	n := s.Refused
	for _, events := range s.Read {
		n += events
	}
	return n
}

func (s *Summary) skipped() (n int) {
	for _, skipped := range s.Skipped {
		n += skipped
	}
	return n
}

// Summary returns the counts so far.
func (r *Reader) Summary() Summary {
	s := r.summary
	s.Read = maps.Clone(s.Read)
	s.Skipped = maps.Clone(s.Skipped)
	s.UnmappedWords = maps.Clone(s.UnmappedWords)
	s.UnknownKeys = slices.Clone(s.UnknownKeys)
	s.Messages, s.OtherAuthorities = maps.Clone(s.Messages), maps.Clone(s.OtherAuthorities)
	s.PractitionerFrom, s.ProviderFrom = maps.Clone(s.PractitionerFrom), maps.Clone(s.ProviderFrom)
	return s
}

// The input chooses the names that are counted, so their number and length are bounded.
const (
	maxNames     = 1000
	maxNameBytes = 100
	otherNames   = "(others)"
)

func shorten(name string) string {
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "\uFFFD"))
}

func count(counts map[string]int, name string, n int) {
	name = shorten(name)
	if _, seen := counts[name]; !seen && len(counts) >= maxNames {
		name = otherNames
	}
	counts[name] += n
}
