package state

import (
	"encoding/binary"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// Each kind of piece has ids of its own. The values are stored.
const (
	pieceExperience byte = iota
	pieceRating
	pieceRater
	pieceReport
)

// A claim is what one version of a piece of evidence says.
type claim struct {
	micros int64
	vote   assessment.Vote // 0 in a withdrawal
}

// A piece is the winning version of one piece of evidence. It stays for as
// long as the store does, so that no repeat can ever count.
//
// There are millions, so it holds a [versions.Version] without the padding.
type piece struct {
	micros    int64
	recorded  int64 // the version's Made, less the rank, which follows from the vote
	first     schemas.Stamp
	next      uint32 // the same agent's previous piece plus one
	vote      assessment.Vote
	inherited bool
	matched   bool // some version was not a withdrawal
}

func (p piece) exists() bool { return p.recorded != 0 }

func (p piece) version() versions.Version[claim] {
	made := madeOrDated(versions.Made{Micros: p.recorded}, time.Time{}, p.vote == 0)
	return versions.Version[claim]{Content: claim{p.micros, p.vote}, Made: made, First: p.first, Inherited: p.inherited}
}

// with returns p, in its place in its agent's list, with another version as its winner.
func (p piece) with(v versions.Version[claim]) piece {
	p.micros, p.vote, p.recorded, p.first, p.inherited = v.Content.micros, v.Content.vote, v.Made.Micros, v.First, v.Inherited
	return p
}

// rival returns the winner of the pieces that two ids of one person have under
// the same id of their own.
func (p piece) rival(q piece) piece {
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

func (p piece) month() assessment.Month { return assessment.MonthOf(time.UnixMicro(p.micros).UTC()) }

func (b *Batch) addEvidence(e *schemas.Evidence, kind byte, id string, vote assessment.Vote, stamp schemas.Stamp) {
	w := b.begin(factEvidence)
	w.Byte(kind)
	w.Text(schemas.CleanID(id))
	w.Time(e.Time)
	w.Uint(uint64(vote))
	writeRecorded(w, e.Recorded)
	versions.WriteStamp(w, stamp)
	w.Text(schemas.CleanID(e.Provider))
	w.Text(schemas.CleanID(e.Practitioner))
}

func (a *agents) putEvidence(r *pack.Reader) {
	kind, id := r.Byte(), r.Text()
	p := piece{micros: r.Int(), vote: assessment.Vote(r.Uint())}
	p.recorded = madeOrDated(readRecorded(r), time.UnixMicro(p.micros), false).Micros
	p.first = versions.ReadStamp(r)
	a.arriveFor(r.Text(), r.Text(), kind, id, p)
}

// arriveFor takes a version for each of its subjects.
func (a *agents) arriveFor(provider, practitioner string, kind byte, id string, version piece) {
	version.matched = version.vote != 0
	if provider != "" {
		a.arrive(arrivingPiece{a.number(schemas.Provider, provider), kind, id, version})
	}
	if practitioner != "" {
		a.arrive(arrivingPiece{a.number(schemas.Practitioner, practitioner), kind, id, version})
	}
}

type arrivingPiece struct {
	agent   uint32
	kind    byte
	id      string
	version piece
}

func (a *agents) arrive(p arrivingPiece) {
	if a.arriving.add(p) {
		a.putArrived()
	}
}

func (a *agents) putArrived() {
	a.arriving.prefetch(&a.pieceIDs, func(key []byte, p *arrivingPiece) []byte { return appendPieceKey(key, p.agent, p.kind, p.id) })
	for i, p := range a.arriving.facts {
		a.putPiece(a.arriving.keys[i], p)
	}
	a.arriving.reset()
}

func appendPieceKey(key []byte, agent uint32, kind byte, id string) []byte {
	return append(append(binary.LittleEndian.AppendUint32(key, agent), kind), id...)
}

func splitPieceKey(key string) (n uint32, kind byte, id string) {
	return binary.LittleEndian.Uint32([]byte(key[:4])), key[4], key[5:]
}

// putPiece stores a version under the id it came with, and changes the tally by
// as much as the winner among all the person's ids changes.
func (a *agents) putPiece(key []byte, p arrivingPiece) {
	ag := &a.all[p.agent]
	var before, after piece
	if i, added := a.pieceIDs.AddBytes(key); added {
		if ag.piece == 0 {
			a.rated++
		}
		after = p.version
		after.next, ag.piece = ag.piece, i+1
		a.pieces.Append(after)
	} else {
		before = *a.pieces.At(i)
		winner, superseded := a.losers.Add(i, before.version(), p.version.version())
		after = before.with(winner)
		after.matched = before.matched || p.version.matched
		*a.pieces.At(i) = after
		a.counters.note(superseded, p.version.first)
	}
	for _, other := range ag.person.members {
		if other == p.agent {
			continue
		}
		a.key = appendPieceKey(a.key[:0], other, p.kind, p.id)
		if j, ok := a.pieceIDs.FindBytes(a.key); ok {
			before, after = before.rival(*a.pieces.At(j)), after.rival(*a.pieces.At(j))
		}
	}
	if after != before {
		a.recount(ag.person, before, after)
	}
	if !ag.named {
		ag.named = true
		a.changes++
	}
}

// recount replaces one version by another in a person's tally.
func (a *agents) recount(p *person, before, after piece) {
	unmatched := 0
	if before.exists() {
		p.tally.Remove(before.month(), before.vote)
		if !before.matched {
			unmatched--
		}
	}
	p.tally.Add(after.month(), after.vote)
	if !after.matched {
		unmatched++
	}
	p.unmatched += unmatched
	a.unmatched += unmatched
	a.touch(p)
}

// countAll fills a new person's tally from its members' pieces.
func (a *agents) countAll(p *person) {
	winners := map[string]piece{}
	for _, n := range p.members {
		for next := a.all[n].piece; next != 0; next = a.pieces.At(next - 1).next {
			id := a.pieceIDs.At(next - 1)[4:] // without the agent
			winners[id] = winners[id].rival(*a.pieces.At(next - 1))
		}
	}
	for _, winner := range winners {
		a.recount(p, piece{}, winner)
	}
}
