package shard

import (
	"iter"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
)

// A Lane is a kind of section. The values are stored.
type Lane uint8

// The lanes, in the order in which an owner files them.
const (
	Records   Lane = iota
	Questions      // audit commands and recommendation requests
	Confirmations
	Receipts
	Accesses   // these may wait in the shard's inbox, to be folded into the logs in bulk
	Flips      // agents whose verdict has changed; every shard gets the same section
	Expiries   // of loads that can no longer be undone
	Identities // what aliases and FHIR's Patients say of their ids
	Context    // staff, encounters, relationships, watches and reviews
	Erasures   // the ids of patients who are to be forgotten at once

	// Filing these makes further facts, for any shard.
	Resources // of FHIR, as they came
	Links     // what the homes of resources tell each other
	Sightings // what AuditEvents say of patients
	Undoing   // the steps of taking back a load

	lanes
)

// Known reports whether this version of Credence has the lane.
func (l Lane) Known() bool { return l < lanes }

// LeadsOn reports whether filing a section of the lane can make further facts.
func (l Lane) LeadsOn() bool { return l >= Resources }

// A Section is the facts of one lane that a journal entry has for one shard.
type Section struct {
	Shard store.Shard
	Lane  Lane
	Facts string
}

// Sections sorts facts by lane and shard. The zero value is empty.
type Sections struct {
	writers *[lanes][store.Shards]pack.Writer

	last       *pack.Writer // the only one that can have grown since bytes was counted
	lastLength int
	bytes      int
}

// To returns the writer for the next fact. It is good until the next call.
func (s *Sections) To(lane Lane, shard store.Shard) *pack.Writer {
	if s.writers == nil {
		s.writers = new([lanes][store.Shards]pack.Writer)
	}
	s.bytes, s.last = s.Len(), &s.writers[lane][shard]
	s.lastLength = len(*s.last)
	return s.last
}

// Len returns how many bytes the facts have.
func (s *Sections) Len() int {
	if s.last == nil {
		return 0
	}
	return s.bytes + len(*s.last) - s.lastLength
}

// Reset drops the facts and keeps the memory.
func (s *Sections) Reset() {
	if s.last == nil {
		return
	}
	for lane := range s.writers {
		for i, w := range &s.writers[lane] {
			s.writers[lane][i] = w[:0]
		}
	}
	s.last, s.bytes = nil, 0
}

// Each yields the sections that have facts, by shard and lane, with the facts beside them and not in them.
func (s *Sections) Each() iter.Seq2[Section, []byte] {
	return func(yield func(Section, []byte) bool) {
		for i := 0; i < store.Shards && s.last != nil; i++ {
			for lane := range lanes {
				if w := s.writers[lane][i]; len(w) > 0 && !yield(Section{Shard: store.Shard(i), Lane: lane}, w) {
					return
				}
			}
		}
	}
}

// List returns a copy of the sections that have facts.
func (s *Sections) List() (list []Section) {
	for section, facts := range s.Each() {
		section.Facts = string(facts)
		list = append(list, section)
	}
	return list
}
