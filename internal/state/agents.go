package state

import (
	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// agents holds every provider and practitioner that any input has named, and
// assesses them on demand.
type agents struct {
	ids pack.Table // the kind's tag, then the id
	all []agent    // by number in ids

	pieceIDs pack.Table                     // the agent's number, the kind of piece, then its id
	pieces   pack.List[piece]               // by number in pieceIDs
	losers   versions.Losers[uint32, claim] // by the same
	arriving lookahead[arrivingPiece]
	counters *counters

	links    map[linkKey]*link
	relinked []uint32  // agents whose links changed since settle
	uncount  []*person // persons whose tally changed since settle

	community *assessment.Community
	month     assessment.Month
	epoch     uint64 // moves when any score may have; an assessment holds for one
	changes   uint64 // moves when any reputation result may be owed

	flipped   []uint32 // agents whose verdict changed, and whose records are yet to be checked
	unmatched int      // withdrawals that match no evidence
	said      verdictCounts
	rated     int // agents with evidence of their own
	directory directory

	providers, practitioners Coverage

	key pack.Writer // reused
}

// An agent is one id.
type agent struct {
	person  *person
	links   []*link  // that name it
	records []uint32 // that name it, and some that no longer do
	wrote   int      // how many do
	covered Coverage // its part in its kind's
	piece   uint32   // its newest piece's number plus one

	verdict     schemas.Verdict // as last assessed
	said        said
	named       bool // evidence has named it since its last reputation result
	overclaimed bool // too many links name it
	shown       bool // its vectors are in Redis as they stand
}

// A person is the ids that aliases link, most often just one.
type person struct {
	members   []uint32
	tally     assessment.Tally
	counted   schemas.Vectors // what the community holds for it
	unmatched int
	uncounted bool

	epoch   uint64 // of what follows
	score   float64
	verdict schemas.Verdict
	source  *assessment.Source // nil until a result needs it
}

func newAgents(p assessment.Params, c *counters) *agents {
	return &agents{
		community: assessment.NewCommunity(p), counters: c,
		losers: versions.Losers[uint32, claim]{}, links: map[linkKey]*link{}, epoch: 1, changes: 1,
	}
}

// The tags of the two kinds are stored.
const (
	tagPractitioner = 'd'
	tagProvider     = 'p'
)

func tagOf(kind schemas.Kind) byte {
	if kind == schemas.Provider {
		return tagProvider
	}
	return tagPractitioner
}

func kindOf(tag byte) schemas.Kind {
	if tag == tagProvider {
		return schemas.Provider
	}
	return schemas.Practitioner
}

func (a *agents) keyOf(kind schemas.Kind, id string) []byte {
	a.key = append(append(a.key[:0], tagOf(kind)), id...)
	return a.key
}

func (a *agents) find(kind schemas.Kind, id string) (uint32, bool) {
	return a.ids.FindBytes(a.keyOf(kind, id))
}

// number returns an agent's number, and adds the agent if it is new.
func (a *agents) number(kind schemas.Kind, id string) uint32 {
	n, added := a.ids.AddBytes(a.keyOf(kind, id))
	if added {
		a.all = append(a.all, agent{person: &person{members: []uint32{n}}})
	}
	return n
}

func (a *agents) name(n uint32) schemas.Agent {
	key := a.ids.At(n)
	return schemas.Agent{Kind: kindOf(key[0]), ID: key[1:]}
}

func (a *agents) setMonth(m assessment.Month) {
	if m != a.month {
		a.month = m
		a.invalidate()
	}
}

func (a *agents) invalidate() {
	a.epoch++
	a.changes++
}

// touch notes that a person's tally has changed.
func (a *agents) touch(p *person) {
	if !p.uncounted {
		p.uncounted = true
		a.uncount = append(a.uncount, p)
	}
}

// settle brings base rates and trust up to date, at a cost that follows the
// number of persons who changed.
func (a *agents) settle() {
	a.regroup()
	if len(a.uncount) == 0 {
		return
	}
	for _, p := range a.uncount {
		kind, vectors := a.name(p.members[0]).Kind, p.tally.Vectors()
		a.community.Remove(kind, p.counted)
		a.community.Add(kind, vectors)
		p.counted, p.uncounted = vectors, false
		for _, n := range p.members {
			a.all[n].shown = false
			a.cover(n)
		}
	}
	a.uncount = a.uncount[:0]
	a.invalidate()
}

func (a *agents) assess(n uint32) assessment.Assessment {
	return a.community.Assess(a.name(n).Kind, &a.all[n].person.tally, a.month)
}

// current returns an agent's person with score and verdict up to date.
//
// Every verdict that reaches a result passes through here, so a change is
// noticed even if it is undone again before the next sweep.
func (a *agents) current(n uint32) *person {
	ag := &a.all[n]
	p := ag.person
	if p.epoch != a.epoch {
		assessed := a.assess(n)
		p.epoch, p.score, p.verdict, p.source = a.epoch, assessed.Score, assessed.Verdict, nil
	}
	if ag.verdict != p.verdict {
		if ag.verdict != "" {
			a.flipped = append(a.flipped, n)
		}
		ag.verdict = p.verdict
	}
	return p
}

// source returns an agent's assessment with its reasons.
func (a *agents) source(n uint32) *assessment.Source {
	p := a.all[n].person
	if p.source == nil || p.epoch != a.epoch {
		p.source = assessment.NewSource(a.assess(n))
		p.epoch, p.score, p.verdict = a.epoch, p.source.Score, p.source.Verdict
	}
	return a.current(n).source
}

// maxSameAs keeps the results of a group of ids from growing with its square.
const maxSameAs = 100

// sameAs lists the first of an agent's other ids, and counts the rest.
func (a *agents) sameAs(n uint32) (ids []string, omitted int) {
	members := a.all[n].person.members
	for _, m := range members {
		if len(ids) == maxSameAs {
			break
		}
		if m != n {
			ids = append(ids, a.name(m).ID)
		}
	}
	return ids, len(members) - 1 - len(ids)
}

func (a *agents) reputation(n uint32) *schemas.Reputation {
	a.current(n)
	assessed := a.assess(n)
	r := assessed.Reputation(a.name(n).ID)
	r.SameAs, r.SameAsOmitted = a.sameAs(n)
	r.Revision = a.all[n].said.revision
	return r
}
