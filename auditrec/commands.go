package auditrec

import (
	"iter"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A commandBook holds the audit commands that name indicators.
type commandBook struct {
	auditors []auditor
	keys     pack.Table // by topic: its indicators, packed
	topics   []topic
	// filed lists each topic under one of its indicators: the one that was
	// numbered last, which tends to be the rarest.
	filed   [][]uint32
	uses    map[use]int32
	spelled map[use]int32 // as uses, with a spelling for the topic
}

// An auditor is a patient who has had a command. Only they can add to another
// patient's recommendations, so the search for similar patients knows no others.
type auditor struct {
	patient  uint32
	commands []command
}

type command struct {
	time  moment
	topic uint32
}

// A topic is a set of indicators that was audited: the paper's "incomplete
// audit command".
type topic struct {
	indicators []uint32
	users      []uint32 // patients, each once
}

type use struct{ patient, topic uint32 }

// AddCommand remembers a command for recommendations. Commands are a multiset:
// one that is added twice counts twice, whatever its id. They are not saved.
func (h *History) AddCommand(c *schemas.AuditCommand) {
	if len(c.Indicators) == 0 {
		return
	}
	u, b := h.useOf(c), &h.commands
	chart := &h.charts[u.patient]
	if chart.auditor == 0 {
		b.auditors = append(b.auditors, auditor{patient: u.patient})
		chart.auditor = uint32(len(b.auditors))
	}
	a := &b.auditors[chart.auditor-1]
	a.commands = append(a.commands, command{momentOf(c.Time), u.topic})
	h.countSpellings(u.patient, c.Indicators, +1)
	if b.uses[u] == 0 {
		h.countUser(u, +1)
		b.topics[u.topic].users = append(b.topics[u.topic].users, u.patient)
	}
	b.uses[u]++
}

// RemoveCommand undoes one call of [History.AddCommand] with the same command.
func (h *History) RemoveCommand(c *schemas.AuditCommand) {
	if len(c.Indicators) == 0 {
		return
	}
	u, b := h.useOf(c), &h.commands
	if b.uses[u] == 0 {
		return
	}
	a := &b.auditors[h.charts[u.patient].auditor-1]
	before := len(a.commands)
	if a.commands = without(a.commands, command{momentOf(c.Time), u.topic}); len(a.commands) == before {
		return
	}
	h.countSpellings(u.patient, c.Indicators, -1)
	if b.uses[u] > 1 {
		b.uses[u]--
		return
	}
	h.countUser(u, -1)
	b.topics[u.topic].users = without(b.topics[u.topic].users, u.patient)
	delete(b.uses, u)
}

// countSpellings keeps count of the patients who spell each name so.
func (h *History) countSpellings(k uint32, names []string, sign int32) {
	spelled := h.commands.spelled
	for _, name := range names {
		u := use{k, h.names.spelling(name)}
		before := spelled[u]
		if spelled[u] += sign; before == 0 || spelled[u] == 0 {
			h.names.spellings[u.topic].auditors += sign
		}
		if spelled[u] == 0 {
			delete(spelled, u)
		}
	}
}

func (h *History) useOf(c *schemas.AuditCommand) use {
	h.adding.indicators = appendSet(h.adding.indicators[:0], c.Indicators, h.names.find)
	return use{h.patient(c.Patient), h.commands.topic(h.adding.indicators)}
}

// topic returns the number of a set of indicators, given in ascending order.
func (b *commandBook) topic(indicators []uint32) uint32 {
	key := make(pack.Writer, 0, 32)
	for _, j := range indicators {
		key.Uint(uint64(j))
	}
	t, added := b.keys.AddBytes(key)
	if added {
		b.topics = append(b.topics, topic{indicators: slices.Clone(indicators)})
		file := grow(&b.filed, indicators[len(indicators)-1])
		*file = append(*file, t)
	}
	return t
}

// topicsWithin yields the topics that have no indicator outside the set.
func topicsWithin[V any](b *commandBook, set *sparse[V]) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for _, j := range set.keys {
			for _, t := range *grow(&b.filed, j) {
				if set.hasAll(b.topics[t].indicators) && !yield(t) {
					return
				}
			}
		}
	}
}
