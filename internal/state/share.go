package state

import "github.com/cespare/xxhash/v2"

// A Share is the part of all results that one worker answers for: a bit for
// each of 64 slots, which patients are hashed to. Whoever has slot 0 also
// answers for the agents.
//
// Shares divide work and nothing more. If two overlap for a moment, some
// results are given twice.
type Share uint64

// Everything is the share of a worker that is alone.
const Everything = ^Share(0)

// ShareOf deals the slots out to partitions, and returns those that fall to some of them.
func ShareOf(held []int32, partitions int) Share {
	var share Share
	for _, p := range held {
		for slot := int(p); slot < 64; slot += max(partitions, 1) {
			share |= 1 << slot
		}
	}
	return share
}

// HasAgents reports whether the share includes the agents.
func (s Share) HasAgents() bool { return s.has(0) }

func (s Share) has(slot uint8) bool { return s>>slot&1 == 1 }

func slotOf(patient string) uint8 { return uint8(xxhash.Sum64String(patient) % 64) }

// SetShare changes what the replica answers for, and reports whether it gained
// anything. All that it gained is looked over in the rounds that follow.
func (s *State) SetShare(share Share) (gained bool) {
	gain := share &^ s.share
	s.share = share
	s.records.setShare(share, gain)
	s.audits.setShare(share, gain)
	if gain != 0 {
		s.agents.changes++
	}
	return gain != 0
}
