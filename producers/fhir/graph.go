package fhir

import (
	"strings"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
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

	histories map[citation]*history // of the resources with more than one version that matters

	named    index // id or alias → the resources that go by it
	cited    index // id or identifier → the resources that refer to it
	targeted index // id → the Provenances that target it
	audited  index // patient → the AuditEvents that ever led to them
	charts   index // patient → the records that ever were theirs

	vocabularies map[symbol]*vocabulary // of the patients whose data was searched by code

	// A patient with busyFrom accesses has too many to work out again for each new one.
	busy     map[symbol]marks
	busyFrom int
	wide     map[nodeID]*resolvedEvent // the AuditEvents with many patients

	orphanReads, orphanRecords int

	touched map[citation]struct{} // what changed, and whose dependants are not yet queued
	queue   []nodeID              // what the next Drain looks at
	scratch pack.Writer
}

// A node is the winning version of a resource, or was until it was superseded.
type node struct {
	made     versions.Made
	first    schemas.Stamp // of this version's first publication, as [placed] gives it
	last     schemas.Stamp // of the latest publication of any version
	body     int           // where it starts in bodies
	reported symbol        // the patient of a record at the last Drain, or the packed patients of an AuditEvent

	superseded bool
	queued     bool
	spread     bool // its dependants have been touched since the last Drain
	orphan     bool // it is counted as leading to no patient
	charted    bool // a record whose patient and codes have not changed since the last Drain
	inherited  bool // it is known only as a store of format 1 held it
}

// version returns the node's version, given its content.
func (n *node) version(content string) version {
	return version{Content: content, Made: n.made, First: n.first, Inherited: n.inherited}
}

func (n *node) setVersion(v version) { n.made, n.first, n.inherited = v.Made, v.First, v.Inherited }

type citation struct{ value, kind symbol }

// NewGraph returns an empty graph.
func NewGraph(options Options) *Graph {
	g := &Graph{
		options: options, histories: map[citation]*history{}, vocabularies: map[symbol]*vocabulary{},
		busy: map[symbol]marks{}, busyFrom: 256, wide: map[nodeID]*resolvedEvent{}, touched: map[citation]struct{}{},
	}
	g.symbols.Add("")
	return g
}

// Put reads one resource that [Resource.Pack] wrote, and retains nothing of
// the input. If that is corrupt, in.Err says so and the graph is unchanged.
//
// Versions are settled by package [versions], and Put reports whether this one
// lost on arrival. A repeat of the winner does not. AuditEvents have no
// versions: one that reuses an id, by accident or to cover an access, adds to the first.
func (g *Graph) Put(in *pack.Reader, stamp schemas.Stamp) (superseded bool) {
	if !takeFormat2(in) {
		if r := (unpacker{Reader: in}).format1(); in.Err() == nil {
			g.putFormat1(r, stamp)
		}
		return false
	}
	all := unpackVersions(in, make([]*Resource, 0, 1))
	if in.Err() != nil {
		return false
	}
	for place, r := range all {
		var n nodeID
		if r.kind == auditEvent {
			n = g.putEvent(r, false)
		} else {
			n, superseded = g.putVersion(r, version{Made: r.made, First: placed(stamp, place)})
		}
		g.published(n, stamp)
	}
	return superseded
}

// published notes a publication of a node's resource. Each asks for a record's verdict again.
func (g *Graph) published(n nodeID, stamp schemas.Stamp) {
	if stamp.Compare(g.nodes[n].last) > 0 {
		if g.nodes[n].last = stamp; !g.nodes[n].queued && isRecord(g.kindOf(n)) {
			g.enqueue(n)
		}
	}
}

// putEvent knows an AuditEvent by what is kept of it, whatever its id.
func (g *Graph) putEvent(r *Resource, inherited bool) nodeID {
	r.id, r.url, r.made = auditEvent, "", versions.Made{}
	r.id = contentID(packed(r))
	key := g.keyOf(r)
	n, exists := g.only(key.value, key.kind)
	if !exists {
		n = g.insert(r)
		g.nodes[n].inherited = inherited
	} else if g.nodes[n].inherited && !inherited {
		g.nodes[n].inherited = false
		g.enqueue(n)
	}
	return n
}

func (g *Graph) keyOf(r *Resource) citation { return citation{g.intern(r.id), g.intern(r.kind)} }

// insert makes a node for r.
func (g *Graph) insert(r *Resource) nodeID {
	n, key := nodeID(len(g.nodes)), g.keyOf(r)
	g.nodes = append(g.nodes, node{body: g.bodies.Len(), spread: true})
	g.bodies.Write(g.compact(r))
	g.named.add(key.value, key.kind, n)
	g.enter(r, n)
	g.enqueue(n)
	g.touchDependants(r)
	return n
}

// replace returns the node that stands for a resource now that r is its content.
func (g *Graph) replace(old nodeID, r *Resource) nodeID {
	if g.holds(old, r) {
		return old // every Bundle repeats its practitioners: that must not wake their records
	}
	g.nodes[old].superseded = true
	n := g.insert(r)
	was, now := &g.nodes[old], &g.nodes[n]
	now.last, now.reported, now.orphan = was.last, was.reported, was.orphan
	g.touchDependants(g.load(old))
	return n
}

// holds reports whether a node's content is r.
func (g *Graph) holds(n nodeID, r *Resource) bool {
	content, body := g.compact(r), g.body(n)
	return len(body) >= len(content) && body[:len(content)] == string(content)
}

// compact packs r with the graph's symbols. The bytes are good until the next call.
func (g *Graph) compact(r *Resource) []byte {
	g.scratch = g.scratch[:0]
	packer{&g.scratch, &g.symbols}.resource(r)
	return g.scratch
}

// expand undoes compact.
func (g *Graph) expand(content string) *Resource {
	return unpacker{pack.NewReader(content), &g.symbols}.resource()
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

func (g *Graph) load(n nodeID) *Resource { return g.expand(g.body(n)) }

// loadHead is load without the targets.
func (g *Graph) loadHead(n nodeID) *Resource {
	return unpacker{pack.NewReader(g.body(n)), &g.symbols}.head(true)
}
