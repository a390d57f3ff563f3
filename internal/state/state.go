// Package state is all that Credence knows, as a state machine.
//
// Input is packed into a [Batch] of facts, which becomes one entry of a journal.
// Every worker applies the same entries in the same order to a [State] of its
// own. Apart from the offsets that guard each entry, facts merge in any order:
// the latest version wins, or the set grows. No setting affects what is stored.
//
// The state also knows what the result topics have said. A result is owed
// wherever that differs from what a fresh assessment would say, whatever the
// reason: a new question, new evidence, a new month, a crash or a zombie.
//
// The package does no I/O and reads no clock. A State is not safe for concurrent use.
package state

import (
	"fmt"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
)

// Model holds every setting that affects a result.
type Model struct {
	Reliability assessment.Params `embed:""`
	Audit       auditrec.Params   `embed:""`
	FHIR        fhir.Options      `embed:""`
}

// State is one replica.
type State struct {
	offsets  offsets
	agents   *agents
	records  *records
	audits   *audits
	graph    *fhir.Graph
	counters counters
	loading  numbering

	entries uint64 // how many this replica has applied: the clock that rounds go by
	share   Share  // the results that this replica answers for

	reputations []uint32 // agents whose reputation the last sweep found owed
	swept       uint64   // agents.changes at that sweep
}

// New returns an empty state that answers for nothing until [State.SetShare].
func New(m Model) *State {
	s := &State{offsets: newOffsets(), audits: newAudits(m.Audit), graph: fhir.NewGraph(m.FHIR)}
	s.agents = newAgents(m.Reliability, &s.counters)
	s.records = newRecords(s.agents)
	s.audits.history.Displays = s.records.displays
	return s
}

// Apply applies one journal entry. An entry whose offsets do not follow on from
// the state's is a repeat of work that is done, and changes nothing.
//
// After an error the state is unusable.
func (s *State) Apply(entry string) error {
	r := pack.NewReader(entry)
	s.entries++
	s.counters.justSuperseded = s.counters.justSuperseded[:0]
	if s.offsets.advance(r) {
		for r.More() {
			s.applyFact(r)
		}
		s.agents.putArrived()
		s.records.putArrived(s.entries)
	}
	if err := r.Err(); err != nil {
		return fmt.Errorf("apply a journal entry: %w", err)
	}
	return nil
}

func (s *State) applyFact(r *pack.Reader) {
	switch kind := fact(r.Byte()); kind {
	case factEvidence:
		s.agents.putEvidence(r)
	case factAlias:
		s.agents.putAlias(r)
	case factRecord:
		s.records.put(r, s.entries)
	case factAccess:
		s.counters.note(s.audits.putAccess(r))
	case factCommand:
		s.counters.note(s.audits.putCommand(r, s.entries))
	case factRequest:
		s.audits.putRequest(r, s.entries)
	case factResource:
		stamp := versions.ReadStamp(r)
		s.counters.note(s.graph.Put(r, stamp), stamp)
	case factSaid:
		s.hear(readReceipt(r))
	case factRefused:
		s.counters.putRefusal(r)
	case factTaken:
		s.counters.putTaken(r)
	case factSuperseded:
		s.counters.superseded = r.Int()
	case format1Evidence, format1Alias, format1Record, format1Access, format1Command:
		s.applyFormat1(kind, r)
	default:
		s.offsets.applyFact(kind, r)
	}
}

// resolve brings all that is derived up to date with the facts.
func (s *State) resolve() {
	s.graph.Drain(fhir.Changes{
		Record:       func(r fhir.Record) { s.records.putDerived(r, s.entries) },
		Agent:        s.agents.putIdentity,
		Accesses:     s.audits.putDerived,
		MoreAccesses: s.audits.addDerived,
	})
	s.agents.settle()
}
