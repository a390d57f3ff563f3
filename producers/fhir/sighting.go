package fhir

import (
	"slices"
	"strconv"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A Sighting is what one AuditEvent says of an access to one patient. It replaces
// the one given before under the same patient and event.
type Sighting struct {
	Event, Patient string
	Gone           bool // the event no longer leads to this patient

	time       time.Time
	action     schemas.Action
	denied     bool
	purpose    string
	restricted bool
	request    string // the X-Request-Id that client and server share
	target     uint64 // see [resolvedEvent.target]

	reader, sender seenReader
	terms          []auditrec.Term // of the patient's records that were read
	codes          []identifier    // that were sought in the patient's chart
	found          []auditrec.Term // by those codes, as of the last [Group.Seek]

	fingerprint
}

// Groups names the group that the sighting belongs to: that of its request if it has
// one, and otherwise that of its time. With a request it names the second too, where
// it may restate what format 1 stored without one.
func (s *Sighting) Groups() []string {
	ofTime := timeGroupPrefix + strconv.FormatInt(s.time.UnixMicro(), 36)
	if s.request == "" {
		return []string{ofTime}
	}
	return []string{requestGroupPrefix + s.request, ofTime}
}

const timeGroupPrefix, requestGroupPrefix = "t", "r"

// allTerms returns none where the sighting must show in every audit.
func (s *Sighting) allTerms() []auditrec.Term {
	if len(s.codes) > 0 && len(s.found) == 0 {
		return nil
	}
	return mergeTerms(slices.Concat(s.terms, s.found))
}

// Write appends the sighting, but not its patient.
func (s *Sighting) Write(w *pack.Writer) {
	w.Text(s.Event)
	w.Time(s.time)
	w.Text(s.request)
	if w.Bool(s.Gone); s.Gone {
		return
	}
	w.Text(string(s.action))
	w.Bool(s.denied)
	w.Hash(s.target)
	w.Text(s.purpose)
	w.Bool(s.restricted)
	for _, who := range [...]seenReader{s.reader, s.sender} {
		w.Text(who.ID)
		w.Text(who.Name)
		w.Byte(byte(who.rank))
	}
	writeTerms(w, s.terms)
	packer{w}.identifiers(s.codes)
	writeTerms(w, s.found)
	w.Bool(s.inherited)
	w.Text(s.requestor)
	w.Uint(s.fingerprint.codes)
	w.Len(len(s.data))
	for _, digest := range s.data {
		w.Hash(digest)
	}
}

// ReadSighting takes what [Sighting.Write] appended, and shares its memory.
func ReadSighting(patient string, r *pack.Reader) *Sighting {
	s := &Sighting{Patient: patient, Event: r.Text(), time: r.Time(), request: r.Text(), Gone: r.Bool()}
	if s.Gone {
		return s
	}
	s.action, s.denied, s.target = schemas.Action(r.Text()), r.Bool(), r.Hash()
	s.purpose, s.restricted = r.Text(), r.Bool()
	for _, who := range [...]*seenReader{&s.reader, &s.sender} {
		*who = seenReader{Author{r.Text(), r.Text()}, rank(r.Byte())}
	}
	s.terms, s.codes, s.found = readTerms(r), unpacker{Reader: r}.identifiers(), readTerms(r)
	s.fingerprint = fingerprint{inherited: r.Bool(), requestor: r.Text(), codes: r.Uint()}
	for range r.Len() {
		s.data = append(s.data, r.Hash())
	}
	return s
}

func writeTerms(w *pack.Writer, terms []auditrec.Term) {
	w.Len(len(terms))
	for _, t := range terms {
		w.Text(t.Name)
		w.Text(t.Display)
		w.Texts(t.Synonyms)
	}
}

func readTerms(r *pack.Reader) (terms []auditrec.Term) {
	for range r.Len() {
		terms = append(terms, auditrec.Term{Name: r.Text(), Display: r.Text(), Synonyms: r.Texts(nil)})
	}
	return terms
}
