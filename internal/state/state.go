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
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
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

	entries uint64 // how many this replica has applied: the clock that rounds go by
	share   Share  // the results that this replica answers for

	reputations []uint32 // agents whose reputation the last sweep found owed
	swept       uint64   // agents.changes at that sweep
}

// New returns an empty state that answers for nothing until [State.SetShare].
func New(m Model) *State {
	s := &State{
		offsets: newOffsets(),
		agents:  newAgents(m.Reliability),
		audits:  newAudits(m.Audit),
		graph:   fhir.NewGraph(m.FHIR),
	}
	s.records = newRecords(s.agents, s.audits.history.Describe)
	return s
}

// Apply applies one journal entry. An entry whose offsets do not follow on from
// the state's is a repeat of work that is done, and changes nothing.
//
// After an error the state is unusable.
func (s *State) Apply(entry string) error {
	r := pack.NewReader(entry)
	s.entries++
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
		s.audits.putAccess(r)
	case factCommand:
		s.audits.putCommand(r, s.entries)
	case factRequest:
		s.audits.putRequest(r, s.entries)
	case factResource:
		s.graph.Put(r, readStamp(r))
	case factSaid:
		s.hear(readReceipt(r))
	case factRefused:
		s.counters.putRefusal(r)
	case factTaken:
		s.counters.putTaken(r)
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

// wrote reports whether a doctor, under any id, is a source of a patient's records.
func (s *State) wrote(patient string) func(doctor string) bool {
	var writers map[*person]bool
	return func(doctor string) bool {
		n, ok := s.agents.find(schemas.Practitioner, doctor)
		if ok && writers == nil {
			writers = s.records.writers(patient)
		}
		return ok && writers[s.agents.all[n].person]
	}
}
