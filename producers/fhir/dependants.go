package fhir

import "slices"

// enter lists a new node under its aliases and under all that it refers to.
func (g *Graph) enter(r *Resource, n nodeID) {
	for _, a := range g.aliases(r) {
		g.named.add(g.intern(a.key()), 0, n)
	}
	for m := range r.family() {
		for _, l := range m.links {
			g.cite(l.ref, n)
		}
	}
	switch r.kind {
	case practitioner, organization:
		g.agents = append(g.agents, n)
	case provenance:
		g.enterProvenance(r, n)
	case auditEvent:
		for _, f := range r.targets {
			g.cite(f, n)
		}
	}
}

// cite notes that n depends on the target of f, unless f already says all that
// its target could.
func (g *Graph) cite(f ref, n nodeID) {
	switch {
	case f.form == byURL:
		g.cited.add(g.intern(f.value), 0, n)
	case f.form != byID && f.form != byIdentifier, f.kind == patient, f.selfContained():
	default:
		g.cited.add(g.intern(f.value), g.intern(f.kind), n)
	}
}

// touchDependants arranges for the next Drain to look again at all that r bears on.
func (g *Graph) touchDependants(r *Resource) {
	g.touch(r.id, r.kind)
	for _, a := range g.aliases(r) {
		// An alias with three claimants was contested before, and still is.
		if claimants := g.claimants(a, 3); len(claimants) < 3 {
			g.touch(a.value, a.kind)
			for _, n := range claimants {
				g.enqueue(n)
			}
		}
	}
	if r.kind != provenance {
		return
	}
	for _, f := range r.targets {
		for _, key := range []string{f.value, urlAlias(f.value).key()} {
			for n := range g.named.under(g.find(key), 0, g.nodes) {
				if isRecord(g.kindOf(n)) {
					g.enqueue(n)
				}
			}
		}
	}
}

func (g *Graph) touch(value, kind string) {
	if s := g.find(value); g.cited.has(s) {
		g.touched[citation{s, g.intern(kind)}] = struct{}{}
	}
}

func (g *Graph) enqueue(n nodeID) {
	if !g.nodes[n].queued {
		g.nodes[n].queued = true
		g.queue = append(g.queue, n)
	}
}

// propagate queues what depends on the touched resources, however indirectly:
// a Practitioner bears on a role, its Encounters and their records. It visits
// each node once.
func (g *Graph) propagate() {
	for len(g.touched) > 0 {
		round := g.touched
		g.touched = map[citation]struct{}{}
		for c := range round {
			// What reads a record depends on its patient and code, not on who wrote it.
			kind := g.text(c.kind)
			authorsOnly := kind != "" && kind != patient && kind != medication
			for n := range g.cited.under(c.value, c.kind, g.nodes) {
				g.enqueue(n)
				g.nodes[n].charted = g.nodes[n].charted && authorsOnly
				if !g.nodes[n].spread && (!authorsOnly || !isRecord(g.kindOf(n))) {
					g.nodes[n].spread = true
					g.touchDependants(g.load(n))
				}
			}
		}
	}
	slices.Sort(g.queue)
}
