package state

import (
	"slices"
	"strings"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// resources is the FHIR graph, which every replica holds.
//
// Linking follows the references of the resources that have changed, and turns them
// into facts for the shards: records and accesses. All replicas must derive the same
// facts at the same entry, so they link only when the journal says so, and with the
// options that the journal gives.
type resources struct {
	graph    *fhir.Graph
	unlinked bool

	options, configured fhir.Options
	recorded            bool // the journal has the options
}

func newResources(configured fhir.Options) resources {
	return resources{graph: fhir.NewGraph(configured), options: configured, configured: configured}
}

func (b *Batch) addResource(r *fhir.Resource, stamp schemas.Stamp) {
	versions.WriteStamp(b.begin(), stamp)
	r.Pack(&b.body)
	b.end(factResource)
}

// AddPackedResource adds a resource in a form that [fhir.Graph.Put] reads.
func (b *Batch) AddPackedResource(packed string, stamp schemas.Stamp) {
	versions.WriteStamp(b.begin(), stamp)
	b.body = append(b.body, packed...)
	b.end(factResource)
}

// AddSavedGraph adds a part that [fhir.Graph.Save] emitted.
func (b *Batch) AddSavedGraph(part []byte) { appendFact(&b.facts, factSavedGraph, part) }

// Link ends a batch by linking the resources that have come so far, its own included.
// It does nothing unless there are any, or the options have changed.
func (s *State) Link(b *Batch) {
	res := &s.resources
	changed := !slices.Equal(res.options.BareSystems, res.configured.BareSystems)
	if !res.unlinked && !changed && !slices.ContainsFunc(b.taken, func(c typeCount) bool { return c.Type == schemas.TypeFHIR }) {
		return
	}
	if changed || !res.recorded {
		b.setFHIROptions(res.configured)
	}
	appendFact(&b.facts, factLink, nil)
}

func (b *Batch) setFHIROptions(o fhir.Options) {
	b.begin().Texts(o.BareSystems)
	b.end(factFHIROptions)
}

func (s *State) applyFHIR(kind fact, r *pack.Reader) error {
	res := &s.resources
	switch kind {
	case factResource:
		stamp := versions.ReadStamp(r)
		s.superseded.Note(res.graph.Put(r, stamp), stamp)
		res.unlinked = true
	case factFHIROptions:
		return res.setOptions(fhir.Options{BareSystems: pack.NewReader(strings.Clone(r.All())).Texts(nil)})
	case factSavedGraph:
		res.unlinked = true
		return res.graph.Load(r.All())
	case factSavedLinks: // the shards have what follows from the saved graph already
		s.link(nil)
	default:
		var derived patients.Packer
		s.link(&derived)
		// Replicas may differ in which facts they derive again without a change.
		s.touched, s.sections = shard.All, append(s.sections, derived.List()...)
	}
	return nil
}

// setOptions makes a new graph of the same resources, if the options differ.
func (res *resources) setOptions(o fhir.Options) error {
	old, same := res.graph, slices.Equal(o.BareSystems, res.options.BareSystems)
	if res.options, res.recorded = o, true; same {
		return nil
	}
	res.graph, res.unlinked = fhir.NewGraph(o), true
	return old.Save(func(part []byte) error { return res.graph.Load(string(part)) })
}

// link packs what follows from the changes to the graph, unless to is nil.
func (s *State) link(to *patients.Packer) {
	changes := fhir.Changes{
		Agent:    func(i fhir.Identity) { s.agents.Identify(i.Kind, i.Resource, i.IDs) },
		Accesses: func(string, []auditrec.Derived) {},
	}
	if to != nil {
		changes.Record = func(r fhir.Record) { to.RecordVersion(r.Patient, r.ID, versionOf(to, r), 0) }
		changes.Accesses = func(patient string, all []auditrec.Derived) { to.DerivedAccesses(patient, all, true) }
		changes.MoreAccesses = func(patient string, more []auditrec.Derived) { to.DerivedAccesses(patient, more, false) }
	}
	s.resources.graph.Drain(changes)
	s.resources.unlinked = false
}

func versionOf(p *patients.Packer, r fhir.Record) patients.RecordVersion {
	c := patients.Content{Withdrawn: r.Gone, FromFHIR: true}
	if !r.Gone {
		c.Fields, c.Providers, c.Practitioners = p.Fields(r.Fields), authorsOf(schemas.Provider, r.Providers), authorsOf(schemas.Practitioner, r.Practitioners)
	}
	return patients.RecordVersion{Content: c, First: r.Stamp}
}

func authorsOf(kind schemas.Kind, authors fhir.Authors) patients.Authors {
	candidates := make([]patients.Author, len(authors.Candidates))
	for i, c := range authors.Candidates {
		candidates[i] = patients.Author(c)
	}
	return patients.AuthorsOf(kind, authors.From, candidates...)
}

// Mismatches lists the ids that join nothing.
func (s *State) Mismatches() agents.Mismatches {
	s.agents.Settle()
	var conflicts []agents.Conflict
	for _, c := range s.resources.graph.Conflicts() {
		conflicts = append(conflicts, agents.Conflict(c))
	}
	m := s.agents.Mismatches()
	m.Conflicts = append(conflicts, m.Conflicts...)
	return m
}
