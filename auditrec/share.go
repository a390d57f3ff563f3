package auditrec

import (
	"cmp"
	"slices"
)

// A share counts the patients whose records have all of a topic's indicators,
// and those among them who audited it. It is counted in full when it is first
// needed, and from then on follows each change.
type share struct {
	known          bool
	holders, users int
}

// share returns the part of a topic's holders who audited it.
func (x *index) share(t uint32) float64 {
	s := grow(&x.shares, t)
	if !s.known {
		topic := &x.h.commands.topics[t]
		rarest := slices.MinFunc(topic.indicators, func(a, b uint32) int {
			return cmp.Compare(len(x.holders[a]), len(x.holders[b]))
		})
		holders := slices.Clone(x.holders[rarest])
		for _, j := range topic.indicators {
			if j != rarest {
				holders = x.intersect(holders, x.holders[j])
			}
		}
		s.known, s.holders = true, len(holders)
		s.users = len(x.intersect(holders, topic.users))
	}
	return float64(s.users) / float64(s.holders)
}

// intersect keeps those patients of a who are in b.
func (x *index) intersect(a, b []uint32) []uint32 {
	x.marks.reset(len(x.h.charts))
	x.marks.add(b)
	return slices.DeleteFunc(a, func(k uint32) bool { return !x.marks.has(k) })
}

// knownShare returns a topic's share, or nil if it has not been counted.
func (x *index) knownShare(t uint32) *share {
	if int(t) < len(x.shares) && x.shares[t].known {
		return &x.shares[t]
	}
	return nil
}

// countHolder adds patient k to the shares of the topics that the digest
// covers, or with a sign of -1 takes them out.
func (x *index) countHolder(k uint32, d *digest, sign int) {
	if len(x.shares) == 0 {
		return
	}
	for t := range topicsWithin(&x.h.commands, &d.sparse) {
		if s := x.knownShare(t); s != nil {
			s.holders += sign
			if x.h.commands.uses[use{k, t}] > 0 {
				s.users += sign
			}
		}
	}
}

// countUser must be called before a patient's first use of a topic is entered
// and, with a sign of -1, before their last use is taken out.
func (h *History) countUser(u use, sign int) {
	if h.index == nil || h.index.knownShare(u.topic) == nil {
		return
	}
	x := h.indexed()
	if x.digest(u.patient).hasAll(h.commands.topics[u.topic].indicators) {
		x.shares[u.topic].users += sign
	}
}
