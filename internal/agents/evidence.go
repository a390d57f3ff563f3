package agents

import (
	"encoding/binary"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// Each kind of item has ids of its own. The values are stored.
const (
	itemExperience byte = iota
	itemRating
	itemRater
	itemReport
)

// A claim is what one version of an item of evidence says.
type claim struct {
	micros int64
	vote   assessment.Vote // 0 in a withdrawal
}

// An evidenceItem is the winning version of one item of evidence. It stays for as
// long as the store does, so that no repeat can ever count. Only an undo empties it.
//
// There are millions, so it holds a [versions.Version] without the padding.
type evidenceItem struct {
	micros         int64
	recorded       int64 // the version's Made, less the rank, which follows from the vote
	first          schemas.Stamp
	next           uint32 // the same agent's previous item plus one
	vote           assessment.Vote
	inherited      bool
	matched        bool // some version was not a withdrawal
	matchedForGood bool // and that one cannot be undone
}

func (p evidenceItem) exists() bool { return p.recorded != 0 }

func (p evidenceItem) version() versions.Version[claim] {
	made := versions.MadeOrDated(versions.Made{Micros: p.recorded}, time.Time{}, p.vote == 0)
	return versions.Version[claim]{Content: claim{p.micros, p.vote}, Made: made, First: p.first, Inherited: p.inherited}
}

// with returns p, in its place in its agent's list, with another version as its winner.
func (p evidenceItem) with(v versions.Version[claim]) evidenceItem {
	p.micros, p.vote, p.recorded, p.first, p.inherited = v.Content.micros, v.Content.vote, v.Made.Micros, v.First, v.Inherited
	return p
}

// rival returns the winner of the items that two ids of one person have under
// the same id of their own.
func (p evidenceItem) rival(q evidenceItem) evidenceItem {
	matched := p.matched || q.matched
	// Only stand-ins for stamps can be equal, and then the first of the list wins.
	if !p.exists() || q.exists() && q.vote < p.vote {
		p, q = q, p
	}
	if q.exists() {
		p = p.with(versions.History[claim]{p.version(), q.version()}.Settle()[0])
	}
	p.matched = matched
	return p
}

func (p evidenceItem) time() time.Time { return time.UnixMicro(p.micros).UTC() }

// An Item is one version of an experience, a rating or a report.
type Item struct {
	Provider, Practitioner string // either may be empty
	Kind                   byte   // of id: a rater's is apart from a rating's
	ID                     string
	Time, Recorded         time.Time
	Vote                   assessment.Vote // 0 in a withdrawal
	Stamp                  schemas.Stamp

	Inherited bool // see [versions.Version]
	Matched   bool // it is a withdrawal of a version that is no longer known
}

// ItemOf returns the item of an event, if that is evidence.
func ItemOf(event schemas.Event, stamp schemas.Stamp) (item Item, ok bool) {
	var e *schemas.Evidence
	switch event := event.(type) {
	case *schemas.Experience:
		e, item.Kind, item.ID, item.Vote = &event.Evidence, itemExperience, event.ID, assessment.VoteOf(event)
	case *schemas.Rating:
		e, item.Kind, item.ID, item.Vote = &event.Evidence, itemRating, event.ID, assessment.VoteOf(event)
		if event.Rater != "" {
			item.Kind, item.ID = itemRater, event.Rater
		}
	case *schemas.Report:
		e, item.Kind, item.ID, item.Vote = &event.Evidence, itemReport, event.ID, assessment.VoteOf(event)
	default:
		return item, false
	}
	item.Provider, item.Practitioner, item.Time, item.Recorded, item.Stamp = e.Provider, e.Practitioner, e.Time, e.Recorded, stamp
	return item, true
}

// An arrival is an item on its way to one agent.
type arrival struct {
	agent   uint32
	kind    byte
	id      string
	version evidenceItem
}

// arrivals holds back a few items, so that their look-ups in a table of millions
// can be prefetched together. Facts merge in any order, so the delay changes nothing.
type arrivals struct {
	items []arrival
	keys  [pack.PrefetchBatch][]byte // reused
}

func (a *Registry) arrive(item arrival) {
	if a.arriving.items = append(a.arriving.items, item); len(a.arriving.items) == pack.PrefetchBatch {
		a.Flush()
	}
}

// Flush takes in the items that are held back, which point into their journal entry.
func (a *Registry) Flush() {
	items, keys := a.arriving.items, a.arriving.keys[:len(a.arriving.items)]
	for i, item := range items {
		keys[i] = appendItemKey(keys[i][:0], item.agent, item.kind, item.id)
	}
	a.itemIDs.Prefetch(keys)
	for i, item := range items {
		a.store(keys[i], item)
	}
	clear(items)
	a.arriving.items = items[:0]
}

func appendItemKey(key []byte, agent uint32, kind byte, id string) []byte {
	return append(append(binary.LittleEndian.AppendUint32(key, agent), kind), id...)
}

func splitItemKey(key string) (n uint32, kind byte, id string) {
	return binary.LittleEndian.Uint32([]byte(key[:4])), key[4], key[5:]
}

// store keeps a version under the id it came with.
func (a *Registry) store(key []byte, p arrival) {
	i, added := a.itemIDs.AddBytes(key)
	if ag := &a.all[p.agent]; added {
		a.items.Append(evidenceItem{next: ag.newestItem})
		ag.newestItem = i + 1
	}
	item := a.items.At(i)
	before := *item
	if !before.exists() {
		*item = p.version
		item.next = before.next
	} else {
		var room [2]versions.Version[claim]
		h, superseded := a.history(i, room[:0]).Add(p.version.version())
		a.setHistory(i, h)
		item.matched, item.matchedForGood = before.matched || p.version.matched, before.matchedForGood || p.version.matchedForGood
		a.superseded.Note(superseded, p.version.first)
	}
	a.noteLoaded(p.version.first.Load, i)
	a.replace(p, before, *item)
}

// history appends the versions of an item that exists to an empty list.
func (a *Registry) history(i uint32, h versions.History[claim]) versions.History[claim] {
	if kept := a.histories[i]; kept != nil {
		return append(h, kept...)
	}
	return append(h, a.items.At(i).version())
}

func (a *Registry) setHistory(i uint32, h versions.History[claim]) *evidenceItem {
	item := a.items.At(i)
	if len(h) == 0 {
		*item = evidenceItem{next: item.next}
	} else {
		*item = item.with(h[0])
	}
	if len(h) > 1 || len(h) == 1 && (h[0].Again != "" || h[0].Dropped != nil) {
		a.histories[i] = append(a.histories[i][:0], h...)
	} else {
		delete(a.histories, i)
	}
	return item
}

// replace changes an agent's tally by as much as a change to one of its items changes
// the winner among all the person's ids.
func (a *Registry) replace(p arrival, before, after evidenceItem) {
	ag := &a.all[p.agent]
	a.countItem(p.agent, before.exists(), after.exists())
	for _, other := range ag.person.members {
		if other == p.agent {
			continue
		}
		a.key = appendItemKey(a.key[:0], other, p.kind, p.id)
		if j, ok := a.itemIDs.FindBytes(a.key); ok {
			before, after = before.rival(*a.items.At(j)), after.rival(*a.items.At(j))
		}
	}
	if after != before {
		a.recount(ag.person, before, after)
	}
}

// countItem notes that input has named an agent, in an item that may have come to exist or ceased to.
func (a *Registry) countItem(n uint32, existed, exists bool) {
	ag := &a.all[n]
	switch {
	case exists && !existed:
		if ag.items++; ag.items == 1 {
			a.rated++
		}
	case existed && !exists:
		if ag.items--; ag.items == 0 {
			a.rated, a.directory = a.rated-1, directory{}
		}
	}
	if !ag.named {
		ag.named = true
		a.changes++
	}
}

// recount replaces one version by another in a person's tally.
func (a *Registry) recount(p *person, before, after evidenceItem) {
	unmatched := 0
	if before.exists() {
		p.tally.RemoveAt(before.time(), before.vote)
		if !before.matched {
			unmatched--
		}
	}
	if after.exists() {
		p.tally.AddAt(after.time(), after.vote)
		if !after.matched {
			unmatched++
		}
	}
	p.unmatched += unmatched
	a.unmatched += unmatched
	a.touch(p)
}

// countAll fills a new person's tally from its members' items.
func (a *Registry) countAll(p *person) {
	winners := map[string]evidenceItem{}
	for _, n := range p.members {
		for next := a.all[n].newestItem; next != 0; next = a.items.At(next - 1).next {
			id := a.itemIDs.At(next - 1)[4:] // without the agent
			winners[id] = winners[id].rival(*a.items.At(next - 1))
		}
	}
	for _, winner := range winners {
		a.recount(p, evidenceItem{}, winner)
	}
}
