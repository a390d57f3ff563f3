package agents

import (
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// The journal and the checkpoint hold evidence by the million, and each byte of it is copied
// to Redis and to its disk. So both pack a version of an item as
//
//	flags | time | recorded? | vote | stamp
//
// with the stamp as its difference from the one before.
const (
	wholeSecondsBit = 1 << iota
	recordedBit     // the version was made at another time than its own
	inheritedBit
	matchedBit
	matchedForGoodBit
)

const microsPerSecond = int64(time.Second / time.Microsecond)

func (p *evidenceItem) write(w *pack.Writer, stamps *versions.StampRun) {
	at, delay := p.micros, p.recorded-versions.At(time.UnixMicro(p.micros)).Micros
	whole := at%microsPerSecond == 0
	if whole {
		at /= microsPerSecond
	}
	w.Byte(pack.Bit(whole, wholeSecondsBit) | pack.Bit(delay != 0, recordedBit) | pack.Bit(p.inherited, inheritedBit) |
		pack.Bit(p.matched, matchedBit) | pack.Bit(p.matchedForGood, matchedForGoodBit))
	if w.Int(at); delay != 0 {
		w.Int(delay)
	}
	w.Uint(uint64(p.vote))
	stamps.Write(w, p.first)
}

func readEvidenceItem(r *pack.Reader, stamps *versions.StampRun) evidenceItem {
	flags := r.Byte()
	p := evidenceItem{micros: r.Int(), inherited: flags&inheritedBit != 0, matched: flags&matchedBit != 0, matchedForGood: flags&matchedForGoodBit != 0}
	if flags&wholeSecondsBit != 0 {
		p.micros *= microsPerSecond
	}
	if p.recorded = versions.At(time.UnixMicro(p.micros)).Micros; flags&recordedBit != 0 {
		p.recorded += r.Int()
	}
	p.vote, p.first = assessment.Vote(r.Uint()), stamps.Read(r)
	return p
}

// Items packs the evidence of one journal entry. The zero value is empty.
type Items struct {
	Packed pack.Writer // for [Registry.PutItems]
	stamps versions.StampRun
}

// Reset drops the items and keeps the memory.
func (list *Items) Reset() { *list = Items{Packed: list.Packed[:0]} }

// Add packs an item.
func (list *Items) Add(item *Item) {
	p := evidenceItem{
		micros: item.Time.UnixMicro(), recorded: versions.MadeOrDated(versions.At(item.Recorded), item.Time, false).Micros,
		vote: item.Vote, first: item.Stamp, inherited: item.Inherited, matched: item.Matched || item.Vote != 0,
	}
	p.matchedForGood = p.matched && p.first.Load == 0
	w := &list.Packed
	w.Byte(item.Kind)
	w.Text(schemas.CleanID(item.ID))
	p.write(w, &list.stamps)
	w.Text(schemas.CleanID(item.Provider))
	w.Text(schemas.CleanID(item.Practitioner))
}

// PutItems takes all of r as [Items]. Some are held back until [Registry.Flush].
func (a *Registry) PutItems(r *pack.Reader) {
	for stamps := new(versions.StampRun); r.More(); {
		kind, id, p := r.Byte(), r.Text(), readEvidenceItem(r, stamps)
		provider, practitioner := r.Text(), r.Text()
		if a.undone.Covers(p.first) {
			continue
		}
		if provider != "" {
			a.arrive(arrival{a.Number(schemas.Provider, provider), kind, id, p})
		}
		if practitioner != "" {
			a.arrive(arrival{a.Number(schemas.Practitioner, practitioner), kind, id, p})
		}
	}
}
