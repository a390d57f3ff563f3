// Package agents holds the providers and practitioners: the evidence on each, the
// aliases that make one person of several ids, and the reputations that follow.
//
// Agents are few, and every answer needs them, so each worker has them all in
// memory. Their facts merge in any order, and no setting affects what is stored.
// The package does no I/O and reads no clock.
package agents

import (
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A Registry holds every agent that any input has named, and assesses them on
// demand. It knows each by a number. It is not safe for concurrent use.
type Registry struct {
	ids pack.Table // the kind's tag, then the id
	all []agent    // by number in ids

	itemIDs    pack.Table                         // the agent's number, the kind of item, then its id
	items      pack.List[evidenceItem]            // by number in itemIDs
	histories  map[uint32]versions.History[claim] // by the same, of the few that an evidenceItem cannot hold
	loaded     map[schemas.LoadKey]*[]itemRange   // the items that each load has touched
	undone     versions.Undone
	arriving   arrivals
	superseded *versions.Superseded

	decrees map[uint32]decrees // by agent, of the few that have any

	links    map[linkKey]*link
	groups   map[string]int64 // see PractitionerGroups; nil until it is asked for
	relinked []uint32         // agents whose links changed since Settle
	uncount  []*person        // persons whose tally changed since Settle

	community *assessment.Community
	now       time.Time
	month     assessment.Month
	valid     validity
	epoch     uint64 // moves when any score may have; an assessment holds for one

	changes     uint64        // moves when any agent may need a result or a declaration
	swept       uint64        // changes at the last sweep
	needsResult []uint32      // as the last sweep found
	undeclared  []Declaration // not yet on their way to the journal

	unmatched   int // withdrawals that match no evidence
	verdicts    publication.VerdictCounts
	rated       int // agents with evidence of their own
	regroupings int // counts the persons that links have made
	directory   directory
	listedAt    census // of the directory's plain list

	providers, practitioners Coverage

	key pack.Writer // reused
}

// An agent is one id.
type agent struct {
	person     *person
	links      []*link  // that name it
	wrote      int      // how many records name it
	covered    Coverage // its part in its kind's
	name       string   // as its FHIR resource gives it
	items      int      // that exist, sanctions included
	newestItem uint32   // its number plus one

	declared  stance // as the journal has it; empty if no record was ever assessed by it
	announced stance // as the journal will have it after our own declarations

	published    publication.Published
	lastGiven    int64 // the revision of the last result that this process gave
	named        bool  // evidence has named it since its last reputation result
	overclaimed  bool  // too many links name it
	vectorsClean bool  // Redis has its vectors as they stand
}

// A person is the ids that aliases link, most often just one.
type person struct {
	members   []uint32
	tally     assessment.Tally
	counted   schemas.Vectors // what the community holds for it
	sanctions []schemas.SanctionPeriod
	unmatched int
	uncounted bool

	epoch  uint64 // of what follows
	score  float64
	stance stance
	source *assessment.Source // nil until a result needs it
}

// New returns an empty registry, which notes the versions that lose in superseded.
func New(p assessment.Params, superseded *versions.Superseded) *Registry {
	return &Registry{
		community: assessment.NewCommunity(p), superseded: superseded,
		histories: map[uint32]versions.History[claim]{}, loaded: map[schemas.LoadKey]*[]itemRange{},
		decrees: map[uint32]decrees{}, links: map[linkKey]*link{}, epoch: 1, changes: 1,
	}
}

// The tags of the two kinds are stored.
const (
	tagPractitioner = 'd'
	tagProvider     = 'p'
)

// Tag returns the byte that stands for a kind in the store.
func Tag(kind schemas.Kind) byte {
	if kind == schemas.Provider {
		return tagProvider
	}
	return tagPractitioner
}

// KindOf is the inverse of [Tag].
func KindOf(tag byte) schemas.Kind {
	if tag == tagProvider {
		return schemas.Provider
	}
	return schemas.Practitioner
}

func (a *Registry) keyOf(kind schemas.Kind, id string) []byte {
	a.key = append(append(a.key[:0], Tag(kind)), id...)
	return a.key
}

func (a *Registry) find(kind schemas.Kind, id string) (uint32, bool) {
	return a.ids.FindBytes(a.keyOf(kind, id))
}

// Number returns an agent's number, and adds the agent if it is new.
func (a *Registry) Number(kind schemas.Kind, id string) uint32 {
	n, added := a.ids.AddBytes(a.keyOf(kind, id))
	if added {
		a.all = append(a.all, agent{person: &person{members: []uint32{n}}})
	}
	return n
}

// Name returns the agent that has a number.
func (a *Registry) Name(n uint32) schemas.Agent {
	key := a.ids.At(n)
	return schemas.Agent{Kind: KindOf(key[0]), ID: key[1:]}
}

func (a *Registry) invalidate() {
	a.epoch++
	a.changes++
}

// touch notes that a person's tally has changed.
func (a *Registry) touch(p *person) {
	if !p.uncounted {
		p.uncounted = true
		a.uncount = append(a.uncount, p)
	}
}

// Settle brings persons, base rates and trust up to date with the facts, at a cost
// that follows the change. It must come between applying facts and assessing.
func (a *Registry) Settle() {
	a.regroup()
	if len(a.uncount) == 0 {
		return
	}
	for _, p := range a.uncount {
		kind, vectors := a.Name(p.members[0]).Kind, p.tally.Vectors()
		a.community.Remove(kind, p.counted)
		a.community.Add(kind, vectors)
		p.counted, p.sanctions, p.uncounted = vectors, a.periodsOf(p), false
		for _, n := range p.members {
			a.all[n].vectorsClean = false
			a.cover(n)
		}
	}
	a.uncount = a.uncount[:0]
	a.invalidate()
}

func (a *Registry) assess(n uint32) assessment.Assessment {
	p := a.all[n].person
	assessed := a.community.Assess(a.Name(n).Kind, &p.tally, a.month)
	assessed.Sanction(p.sanctions, a.now)
	a.valid.narrow(p.sanctions, a.now)
	return assessed
}

// current returns an agent's person with score and stance up to date.
func (a *Registry) current(n uint32) *person {
	p := a.all[n].person
	if p.epoch != a.epoch {
		assessed := a.assess(n)
		p.epoch, p.score, p.stance, p.source = a.epoch, assessed.Score, a.stanceOf(p, &assessed), nil
	}
	return p
}

// Epoch moves whenever any assessment may have.
func (a *Registry) Epoch() uint64 { return a.epoch }

// Source returns an agent's assessment with its reasons, for use in a record's.
func (a *Registry) Source(n uint32) *assessment.Source {
	p := a.all[n].person
	if p.source == nil || p.epoch != a.epoch {
		p.source = assessment.NewSource(a.assess(n))
		p.epoch, p.score, p.stance = a.epoch, p.source.Score, a.stanceOf(p, &p.source.Assessment)
	}
	a.announce(n, p.stance)
	return p.source
}

// maxSameAs keeps the results of a group of ids from growing with its square.
const maxSameAs = 100

// sameAs lists the first of an agent's other ids, and counts the rest.
func (a *Registry) sameAs(n uint32) (ids []string, omitted int) {
	members := a.all[n].person.members
	for _, m := range members {
		if len(ids) == maxSameAs {
			break
		}
		if m != n {
			ids = append(ids, a.Name(m).ID)
		}
	}
	return ids, len(members) - 1 - len(ids)
}

func (a *Registry) reputation(n uint32) *schemas.Reputation {
	assessed := a.assess(n)
	r := assessed.Reputation(a.Name(n).ID)
	r.Name = a.DisplayName(n)
	r.SameAs, r.SameAsOmitted = a.sameAs(n)
	r.Revision = a.all[n].published.Revision
	return r
}
