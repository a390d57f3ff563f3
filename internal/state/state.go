// Package state is what every worker derives from the journal, as a state machine.
//
// Input is packed into a [Batch] of facts, which becomes one entry of the journal.
// Every worker applies the same entries in the same order to a [State] of its own.
// The state keeps the offsets that guard each entry, and the agents. What is about
// patients only passes through: it waits in a backlog until the owner of its shard
// has filed it in the store. No setting of the model affects what is stored.
//
// The package does no I/O and reads no clock. A State is not safe for concurrent use.
package state

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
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
	Backlog shard.Backlog

	offsets    offsets
	agents     *agents.Registry
	assessor   *patients.Assessor
	directory  *fhir.Directory
	options    fhirOptions
	counters   counters
	loads      loads
	server     fhirServer
	forgetting forgetting
	backups    backups
	hurries    uint64

	// What the entry that is being applied has for the shards, and which of its events lost.
	sections   []shard.Section
	origin     uint64
	flipped    []schemas.Agent
	superseded versions.Superseded
	reported   versions.Superseded // by an owner, of earlier entries
}

// New returns an empty state.
func New(m Model) *State {
	s := &State{offsets: newOffsets(), options: fhirOptions{current: m.FHIR, configured: m.FHIR}}
	s.loads = loads{open: map[schemas.LoadKey]*Load{}, undoings: map[schemas.LoadKey]Undoing{}, undone: versions.Undone{}}
	s.agents = agents.New(m.Reliability, &s.superseded)
	s.directory = fhir.NewDirectory(m.FHIR, func(i fhir.Identity) {
		s.agents.Identify(i.Kind, i.Resource, i.IDs)
		s.agents.SetName(schemas.Agent{Kind: i.Kind, ID: i.ID}, i.Name)
	})
	s.assessor = patients.NewAssessor(s.agents)
	return s
}

// ErrUnknownFact means that a later version of Credence has written to the store.
var ErrUnknownFact = errors.New("it has a kind of fact that this version of Credence does not know; run the version that wrote it, or a later one")

// IsCurrent tells an entry that [State.Apply] takes from one of format 1.
func IsCurrent(entry string) bool { return strings.HasPrefix(entry, entryMark) }

// Apply applies one entry: of the journal, which gave it a token, or of a checkpoint.
// An entry whose offsets do not follow on from the state's is a repeat of work
// that is done, and changes nothing.
//
// After an error the state is unusable.
func (s *State) Apply(token uint64, entry string) error {
	s.sections, s.origin, s.flipped, s.superseded = nil, 0, s.flipped[:0], s.superseded[:0]
	s.reported = s.reported[:0]
	r := pack.NewReader(strings.TrimPrefix(entry, entryMark))
	if !s.offsets.advance(r) {
		return r.Err()
	}
	for r.More() {
		kind, body := fact(r.Byte()), pack.NewReader(r.Text())
		if r.Err() != nil {
			break
		}
		if kind == factReport {
			report := shard.ReadReport(body)
			if s.origin = report.Origin; body.Err() != nil || !s.Backlog.Take(report) {
				return body.Err()
			}
			continue
		}
		if err := errors.Join(s.applyFact(kind, body), body.Err()); err != nil {
			return fmt.Errorf("apply a fact of kind %d: %w", kind, err)
		}
	}
	s.agents.Flush()
	s.settleLoads()
	detach(s.sections, entry)
	s.counters.superseded += int64(len(s.superseded))
	s.Backlog.Add(token, append(s.sections, patients.Flips(s.flipped)...), s.origin)
	s.Backlog.Forget()
	return r.Err()
}

// detach copies sections that are the lesser part of their entry, all of which they
// would keep in memory, uncounted, for as long as the backlog has them.
func detach(sections []shard.Section, entry string) {
	bytes := 0
	for _, section := range sections {
		bytes += len(section.Facts)
	}
	for i := 0; i < len(sections) && 2*bytes < len(entry); i++ {
		sections[i].Facts = strings.Clone(sections[i].Facts)
	}
}

func (s *State) applyFact(kind fact, r *pack.Reader) error {
	switch kind {
	case factEvidence:
		s.agents.PutItems(r)
	case factAlias:
		s.agents.PutAlias(r)
	case factSanction:
		s.agents.PutSanctions(r)
	case factDeclaration:
		if who, flipped := s.agents.Declare(r); flipped {
			s.flipped = append(s.flipped, who)
		}
	case factAgentReceipt:
		s.agents.Confirm(publication.ReadReceipt(r))
	case factRevision:
		s.assessor.Revisions.Witness(r.Int())
	case factSection:
		section := shard.Section{Shard: store.Shard(r.Byte()), Lane: shard.Lane(r.Byte()), Facts: r.All()}
		if s.sections = append(s.sections, section); !section.Lane.Known() {
			return ErrUnknownFact
		}
		s.options.needed = s.options.needed || section.Lane == shard.Resources
	case factBackup:
		return s.applyBackup(r)
	case factHurry:
		s.hurries++
	case factAgentResource, factFHIROptions, factSavedDirectory:
		return s.applyFHIR(kind, r.All())
	case factLoad:
		s.countLoad(r)
	case factUndo:
		return s.undoLoad(r)
	case factExpiry:
		load := schemas.LoadKey(r.Hash())
		s.keepServer(load)
		s.expireLoad(load)
	case factServerClaim, factServer:
		s.applyServer(kind, r)
	case factSuperseded:
		s.reported = append(s.reported, versions.ReadStamp(r))
	case factErasure, factHold, factCutoffs, factSwept, factSavedSweep:
		s.applyForgetting(kind, r)
	case factTaken, factRefused, factSkipped, factSavedCounters:
		s.counters.apply(kind, r)
	case factTopic, factReceiptsKnown, factMark, factLoss, factRewound:
		s.offsets.apply(kind, r)
	case factSavedAgents:
		s.agents.Load(r)
		s.agents.Flush()
		s.superseded = s.superseded[:0] // those were counted as they came
	case factSavedBacklog:
		s.Backlog.Load(r)
	default:
		return ErrUnknownFact
	}
	return nil
}

// At returns the agents' side, ready to assess as of a time.
func (s *State) At(now time.Time) *patients.Assessor {
	s.agents.SetTime(now)
	s.agents.Settle()
	return s.assessor
}

// Agents returns the agents for what needs no assessment.
func (s *State) Agents() *agents.Registry { return s.agents }

// Superseded returns the evidence and aliases in the last entry that
// lost to another version. The list is good until the next entry.
func (s *State) Superseded() versions.Superseded { return s.superseded }

// Reported returns what the last entry has from [Batch.Superseded]. The list is good until the next entry.
func (s *State) Reported() versions.Superseded { return s.reported }

// Hurries counts the calls of [Batch.Hurry] that this replica has seen.
func (s *State) Hurries() uint64 { return s.hurries }

// Witnessed returns the latest time that was witnessed or that a revision stands for.
func (s *State) Witnessed() time.Time { return time.UnixMicro(s.assessor.Revisions.Last()) }
