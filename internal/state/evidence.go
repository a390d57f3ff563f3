package state

import (
	"encoding/binary"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// Each kind of piece has ids of its own. The values are stored.
const (
	pieceExperience byte = iota
	pieceRating
	pieceRater
	pieceReport
)

// A piece is the winning version of one piece of evidence. It stays for as
// long as the store does, so that no repeat can ever count.
type piece struct {
	micros  int64
	next    uint32          // the same agent's previous piece plus one
	vote    assessment.Vote // 0 in a withdrawal
	exists  bool
	matched bool // some version was not a withdrawal
}

// merge returns the winner of two versions: the later, then the withdrawal,
// then the worse. It keeps p's place in its agent's list.
func (p piece) merge(q piece) piece {
	if q.exists && (!p.exists || q.micros > p.micros || q.micros == p.micros && q.vote < p.vote) {
		p.micros, p.vote, p.exists = q.micros, q.vote, true
	}
	p.matched = p.matched || q.matched
	return p
}

func (p piece) month() assessment.Month { return assessment.MonthOf(time.UnixMicro(p.micros).UTC()) }

func (b *Batch) addEvidence(e *schemas.Evidence, kind byte, id string, vote assessment.Vote) {
	w := b.begin(factEvidence)
	w.Byte(kind)
	w.Text(id)
	w.Time(e.Time)
	w.Uint(uint64(vote))
	w.Text(e.Provider)
	w.Text(e.Practitioner)
}

func (a *agents) putEvidence(r *pack.Reader) {
	kind, id := r.Byte(), r.Text()
	version := piece{micros: r.Int(), vote: assessment.Vote(r.Uint()), exists: true}
	version.matched = version.vote != 0
	if provider := r.Text(); provider != "" {
		a.arrive(arrivingPiece{a.number(schemas.Provider, provider), kind, id, version})
	}
	if practitioner := r.Text(); practitioner != "" {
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
	ag, version := &a.all[p.agent], p.version
	i, added := a.pieceIDs.AddBytes(key)
	if added {
		if ag.piece == 0 {
			a.rated++
		}
		a.pieces.Append(piece{next: ag.piece})
		ag.piece = i + 1
	}
	before := *a.pieces.At(i)
	*a.pieces.At(i) = before.merge(version)
	for _, other := range ag.person.members {
		if other == p.agent {
			continue
		}
		a.key = appendPieceKey(a.key[:0], other, p.kind, p.id)
		if j, ok := a.pieceIDs.FindBytes(a.key); ok {
			before = before.merge(*a.pieces.At(j))
		}
	}
	if after := before.merge(version); after != before {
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
	if before.exists {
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
			winners[id] = winners[id].merge(*a.pieces.At(next - 1))
		}
	}
	for _, winner := range winners {
		a.recount(p, piece{}, winner)
	}
}
