package identity

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

const (
	// MaxIDs bounds one patient's ids. More are a sign of a fault in the feed, and all stay apart.
	MaxIDs = 100
	// maxHints bounds the statements that may ever have named an id. Past it the id is
	// taken for a filler that we do not know, and nobody's claim to it counts.
	maxHints = 2 * MaxIDs
	// These two bound the work for one patient, whose claims may have rivals, and those rivals of their own.
	maxSteps, maxInDoubt = 2_000_000, 6
)

// Resolve returns all ids of each of some patients. One that nothing has replaced is first,
// and the rest are sorted. So any of a patient's ids gives the same list.
func Resolve(ctx context.Context, from shard.Source, policy *erasure.Policy, patients []string) ([][]string, error) {
	return (&graph{policy: policy, nodes: map[string]*node{}}).resolve(ctx, from, patients)
}

// ResolveOne is [Resolve] for one patient. Alone says that it read no key but theirs.
func ResolveOne(ctx context.Context, from shard.Source, policy *erasure.Policy, patient string) (ids []string, alone bool, err error) {
	g := &graph{policy: policy, nodes: map[string]*node{}}
	groups, err := g.resolve(ctx, from, []string{patient})
	if err != nil {
		return nil, false, err
	}
	return groups[0], len(g.nodes) == 1, nil
}

func (g *graph) resolve(ctx context.Context, from shard.Source, patients []string) ([][]string, error) {
	groups, steps := make([][]string, len(patients)), make([]int, len(patients))
	for {
		// Each pass gets as far as the nodes at hand allow, so the store is read once for each step.
		for i, id := range patients {
			if missing := len(g.missing); groups[i] == nil {
				g.steps = steps[i]
				if ids := g.idsOf(id); len(g.missing) == missing {
					groups[i] = ids
				}
				steps[i] = g.steps
			}
		}
		if len(g.missing) == 0 {
			return groups, nil
		}
		if err := g.load(ctx, from); err != nil {
			return nil, err
		}
	}
}

// A node is what the store has under one id.
type node struct {
	Statement   // its own winning ones together
	hints       []string
	isResource  bool      // it is the id of a FHIR Patient, even a deleted one, and so nobody's mere identifier
	erasedClaim time.Time // see markErasedClaim
}

type graph struct {
	policy  *erasure.Policy
	nodes   map[string]*node
	missing []string
	steps   int // for the patient at hand
}

// node returns an empty one for an id that has yet to be loaded.
func (g *graph) node(id string) *node {
	if g.steps++; g.nodes[id] != nil {
		return g.nodes[id]
	}
	g.missing = append(g.missing, id)
	return new(node)
}

func (g *graph) load(ctx context.Context, from shard.Source) error {
	slices.Sort(g.missing)
	ids := slices.Compact(g.missing)
	keys := make([]store.Scan, len(ids))
	for i, id := range ids {
		keys[i] = KeyOf(id)
	}
	rows, err := from.Rows(ctx, keys)
	for i := 0; i < len(rows) && err == nil; i++ {
		if g.nodes[ids[i]], err = nodeOf(rows[i]); err != nil {
			err = fmt.Errorf("read a patient's other ids in shard %d: %w", keys[i].Shard, err)
		}
	}
	g.missing = nil
	return err
}

func nodeOf(rows []store.Row) (*node, error) {
	n := new(node)
	for _, row := range rows {
		if other, isHint := strings.CutPrefix(row.Field, hintPrefix); isHint {
			n.hints = append(n.hints, other)
			continue
		}
		if when, isMark := strings.CutPrefix(row.Field, erasedClaimPrefix); isMark {
			n.erasedClaim = later(n.erasedClaim, pack.NewReader(when).Time())
			continue
		}
		h, err := unpackHistory(row.Value)
		if err != nil {
			return nil, err
		}
		s := h[0].Content.unpack()
		n.Claims, n.Survivors, n.Identifiers = append(n.Claims, s.Claims...), append(n.Survivors, s.Survivors...), append(n.Identifiers, s.Identifiers...)
		n.isResource = n.isResource || row.Field == string(FromFHIR)
		n.Time = later(n.Time, s.Time)
	}
	return n, nil
}

// claimants returns who says that an id is theirs, or is said by it to have replaced it.
func (g *graph) claimants(id string) []string {
	n := g.node(id)
	if len(n.hints) > maxHints {
		return nil
	}
	claimants, erasedClaim, latest := slices.Clone(n.Survivors), n.erasedClaim, time.Time{}
	for _, other := range n.hints {
		switch o := g.node(other); {
		case slices.Contains(o.Claims, id):
			claimants, latest = append(claimants, other), later(latest, o.Time)
		case !n.isResource && slices.Contains(o.Identifiers, id):
			claimants = append(claimants, other)
		case !erasureOf(g.policy, id).Erased(): // a sweep has yet to turn the hint into a mark
			erasedClaim = later(erasedClaim, erasureOf(g.policy, other).Time())
		}
	}
	if latest.Before(erasedClaim) && len(n.Survivors) == 0 { // only a merge from after the erasure settles it
		return nil
	}
	return claimants
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// claimed returns the ids of which an id may be a claimant.
func (g *graph) claimed(id string) []string {
	n := g.node(id)
	claimed := slices.Concat(n.Claims, n.Identifiers)
	for _, other := range n.hints[:min(len(n.hints), maxHints)] {
		if slices.Contains(g.node(other).Survivors, id) {
			claimed = append(claimed, other)
		}
	}
	return claimed
}

func (g *graph) idsOf(id string) []string {
	group := g.grow(id, map[string]bool{})
	if len(group) > MaxIDs || g.steps > maxSteps {
		return []string{id}
	}
	ids := slices.Sorted(maps.Keys(group))
	if i := slices.IndexFunc(ids, func(id string) bool { return len(g.claimants(id)) == 0 }); i > 0 {
		return slices.Concat(ids[i:i+1], ids[:i], ids[i+1:])
	}
	return ids
}

// grow returns the ids that are joined to one. An id joins its claimants once they are all joined
// to each other. Those in doubt are being decided by callers, and so cannot be what joins theirs.
func (g *graph) grow(start string, inDoubt map[string]bool) map[string]bool {
	group := map[string]bool{start: true}
	for size := 0; size < len(group) && len(group) <= MaxIDs && g.steps <= maxSteps; {
		size = len(group)
		for _, member := range slices.Sorted(maps.Keys(group)) {
			for _, id := range g.claimed(member) {
				if !group[id] && !inDoubt[id] && holdsAll(group, g.claimants(id)) {
					group[id] = true
				}
			}
			claimants := g.claimants(member)
			if inDoubt[member] || len(claimants) == 0 || slices.ContainsFunc(claimants, func(id string) bool { return group[id] }) {
				continue
			}
			if g.areJoined(claimants, member, inDoubt) {
				group[claimants[0]] = true
			}
		}
	}
	return group
}

func (g *graph) areJoined(claimants []string, claimed string, inDoubt map[string]bool) bool {
	if holdsAll(map[string]bool{claimants[0]: true}, claimants) {
		return true
	}
	if len(inDoubt) == maxInDoubt {
		return false
	}
	inDoubt[claimed] = true
	defer delete(inDoubt, claimed)
	return holdsAll(g.grow(claimants[0], inDoubt), claimants)
}

func holdsAll(group map[string]bool, ids []string) bool {
	return len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool { return !group[id] })
}
