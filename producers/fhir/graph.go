package fhir

import (
	"bytes"
	"slices"
	"strings"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// Options say how references become ids. They apply to what a graph reports,
// never to what it saves, so they may change from one run to the next.
type Options struct {
	BareSystems []string `name:"bare-systems" default:"http://hl7.org/fhir/sid/us-npi" help:"FHIR identifier systems whose value is an id by itself, without 'system|' before it."`
}

// DefaultOptions lets the US National Provider Identifier stand alone.
func DefaultOptions() Options { return Options{BareSystems: []string{npiSystem}} }

// A Graph holds the winning version of each resource and knows what depends on
// it. It is not safe for concurrent use.
//
// References stay as they came and are followed when reporting, so the order
// of arrival cannot matter. To hold millions of resources it keeps each string
// once and each resource as a few dozen bytes of numbers. A superseded version
// keeps its room until the graph is saved and loaded.
type Graph struct {
	options Options
	symbols pack.Table
	bodies  strings.Builder // the nodes' resources, packed with symbols
	nodes   []node
	agents  []nodeID // the Practitioners and Organizations

	named    index // id or alias → the resources that go by it
	cited    index // id, identifier or code → the resources that refer to it
	targeted index // id → the Provenances that target it
	audited  index // patient → the AuditEvents that ever led to them
	senses   vocabulary

	// A patient with busyFrom accesses has too many to work out again for each new one.
	busy     map[symbol]marks
	busyFrom int

	orphanReads, orphanRecords int

	touched map[citation]struct{} // what changed, and whose dependants are not yet queued
	queue   []nodeID              // what the next Drain looks at
	scratch pack.Writer
}

// A node is one version of a resource.
type node struct {
	stamp      schemas.Stamp
	body       int    // where it starts in bodies
	reported   symbol // the patient of a record at the last Drain, or the packed patients of an AuditEvent
	superseded bool
	orphan     bool // it is counted as leading to no patient
	queued     bool
	spread     bool // its dependants have been touched since the last Drain
}

type citation struct{ value, kind symbol }

// NewGraph returns an empty graph.
func NewGraph(options Options) *Graph {
	g := &Graph{options: options, senses: vocabulary{}, busy: map[symbol]marks{}, busyFrom: 256, touched: map[citation]struct{}{}}
	g.symbols.Add("")
	return g
}

// Put reads one resource that [Resource.Pack] wrote, and retains nothing of
// the input. If that is corrupt, in.Err says so and the graph is unchanged.
//
// Of two versions the later stamp wins. AuditEvents have no versions: one that
// reuses an id, by accident or to cover an access, adds to the first.
//
// Put reports whether the version lost on arrival. A repeat of the winner does not.
func (g *Graph) Put(in *pack.Reader, stamp schemas.Stamp) (superseded bool) {
	r := unpacker{Reader: in}.resource()
	if in.Err() != nil {
		return false
	}
	n := g.put(r, stamp)
	return g.nodes[n].stamp != stamp && !bytes.Equal(packed(r), packed(g.load(n)))
}

// WithoutPatient counts the reads whose patient was not found, and the records
// about no patient, as of the last Drain.
func (g *Graph) WithoutPatient() (reads, records int) { return g.orphanReads, g.orphanRecords }

// setOrphan keeps a count of the nodes that lead to no patient.
func (g *Graph) setOrphan(n nodeID, orphan bool, count *int) {
	switch was := g.nodes[n].orphan; {
	case orphan && !was:
		*count++
	case was && !orphan:
		*count--
	}
	g.nodes[n].orphan = orphan
}

// put returns the node that now stands for r.
func (g *Graph) put(r *Resource, stamp schemas.Stamp) nodeID {
	if r.kind == auditEvent {
		r.id, r.url = auditEvent, ""
		r.id = contentID(packed(r))
	}
	id, kind := g.intern(r.id), g.intern(r.kind)
	old, exists := g.only(id, kind)
	if exists && !g.beats(r, stamp, old) {
		return old
	}
	g.scratch = g.scratch[:0]
	packer{&g.scratch, &g.symbols}.resource(r)
	if exists && strings.HasPrefix(g.body(old), string(g.scratch)) {
		// Every Bundle repeats its practitioners: that must not wake their records.
		g.nodes[old].stamp = stamp
		if r.IsRecord() {
			g.enqueue(old)
		}
		return old
	}

	n := nodeID(len(g.nodes))
	g.nodes = append(g.nodes, node{stamp: stamp, body: g.bodies.Len(), spread: true})
	g.bodies.Write(g.scratch)
	g.named.add(id, kind, n)
	g.enter(r, n)
	g.enqueue(n)
	if exists {
		g.nodes[old].superseded = true
		g.nodes[n].reported, g.nodes[n].orphan = g.nodes[old].reported, g.nodes[old].orphan
		previous := g.load(old)
		g.countSenses(previous, -1)
		g.touchDependants(previous)
	}
	g.touchDependants(r)
	return n
}

// beats settles equal stamps by content, so that arrival never decides.
func (g *Graph) beats(r *Resource, stamp schemas.Stamp, old nodeID) bool {
	if order := stamp.Compare(g.nodes[old].stamp); order != 0 {
		return order > 0
	}
	return bytes.Compare(packed(r), packed(g.load(old))) > 0
}

func packed(r *Resource) (w pack.Writer) {
	r.Pack(&w)
	return w
}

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
	g.countSenses(r, +1)
	switch r.kind {
	case practitioner, organization:
		g.agents = append(g.agents, n)
	case provenance:
		for _, f := range r.targets {
			g.targeted.add(g.intern(f.value), g.intern(f.kind), n)
		}
	case auditEvent:
		for _, f := range r.targets {
			g.cite(f, n)
		}
		for _, code := range r.reading.codes {
			g.cited.add(g.intern(code.value), g.intern(codeKind), n)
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
				if !g.nodes[n].spread && (!authorsOnly || !isRecord(g.kindOf(n))) {
					g.nodes[n].spread = true
					g.touchDependants(g.load(n))
				}
			}
		}
	}
	slices.Sort(g.queue)
}

func (g *Graph) intern(s string) symbol {
	n, _ := g.symbols.Add(s)
	return symbol(n)
}

// find returns 0 for a string that the graph has never seen.
func (g *Graph) find(s string) symbol {
	if n, ok := g.symbols.Find(s); ok {
		return symbol(n)
	}
	return 0
}

func (g *Graph) text(s symbol) string { return g.symbols.At(uint32(s)) }

// body returns a string that starts with the node's packed resource.
func (g *Graph) body(n nodeID) string { return g.bodies.String()[g.nodes[n].body:] }

func (g *Graph) kindOf(n nodeID) string {
	return unpacker{pack.NewReader(g.body(n)), &g.symbols}.text()
}

func (g *Graph) load(n nodeID) *Resource {
	return unpacker{pack.NewReader(g.body(n)), &g.symbols}.resource()
}

// loadHead is load without the targets.
func (g *Graph) loadHead(n nodeID) *Resource {
	return unpacker{pack.NewReader(g.body(n)), &g.symbols}.head(true)
}
