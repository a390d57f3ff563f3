package state

import (
	"errors"
	"slices"
	"strings"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/links"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// fhirOptions are those that resources are linked with. They come through the
// journal, so that every shard learns of a change, and at the same entry.
type fhirOptions struct {
	current, configured fhir.Options
	recorded            bool // the journal has some
	needed              bool // the journal has resources
}

// AddResource packs a FHIR resource for its shard, and an agent's also for the directory.
func (b *Batch) AddResource(p fhir.Publication, mentions []fhir.Mention) {
	if links.Pack(&b.Patients.Sections, &p, mentions); p.IsAgent() {
		p.Write(b.begin())
		b.end(factAgentResource)
	}
}

// FHIROptions returns those that resources are to be linked with.
func (s *State) FHIROptions() fhir.Options { return s.options.current }

// RecordOptions adds the configured options to a batch, if there are resources
// and the journal has other options or none.
func (s *State) RecordOptions(b *Batch) {
	o := &s.options
	needed := o.needed || o.recorded || slices.ContainsFunc(b.taken, func(c typeCount) bool { return c.Type == schemas.TypeFHIR })
	if needed && (!o.recorded || !slices.Equal(o.current.BareSystems, o.configured.BareSystems)) {
		b.setFHIROptions(o.configured)
	}
}

func (b *Batch) setFHIROptions(o fhir.Options) {
	b.begin().Texts(o.BareSystems)
	b.end(factFHIROptions)
}

func (s *State) applyFHIR(kind fact, body string) error {
	r := pack.NewReader(strings.Clone(body))
	switch kind {
	case factAgentResource:
		p := fhir.ReadPublication(r)
		if r.Err() != nil || s.loads.undone.Covers(p.Stamp) {
			return r.Err()
		}
		return s.directory.Put(&p)
	case factFHIROptions:
		given := fhir.Options{BareSystems: r.Texts(nil)}
		if s.options.recorded {
			s.sections = append(s.sections, links.Relink(s.options.current, given)...)
		}
		s.options.current, s.options.recorded = given, true
		return errors.Join(r.Err(), s.directory.SetOptions(given))
	default:
		return s.directory.Load(r.All())
	}
}

// Mismatches lists the ids that join nothing.
func (s *State) Mismatches() agents.Mismatches {
	s.agents.Settle()
	var conflicts []agents.Conflict
	for _, c := range s.directory.Conflicts() {
		conflicts = append(conflicts, agents.Conflict(c))
	}
	m := s.agents.Mismatches()
	m.Conflicts = append(conflicts, m.Conflicts...)
	return m
}
