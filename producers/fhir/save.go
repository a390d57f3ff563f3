package fhir

import (
	"fmt"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
)

// partBytes is about how large a part of a saved graph is.
const partBytes = 1 << 20

// Save emits the live resources in parts, each valid only during the call. A
// part lists its strings once, and then its resources with numbers for them.
func (g *Graph) Save(emit func(part []byte) error) error {
	var part, bodies pack.Writer
	for next := 0; next < len(g.nodes); {
		p := packer{&bodies, new(pack.Table)}
		part, bodies = append(part[:0], format2...), bodies[:0]
		for listed := 0; next < len(g.nodes) && len(part)+len(bodies) < partBytes; next++ {
			if !g.nodes[next].superseded {
				g.saveNode(p, nodeID(next))
			}
			for ; listed < p.symbols.Len(); listed++ {
				part.Text(p.symbols.At(uint32(listed)))
			}
		}
		part.Text("") // ends the strings
		part = append(part, bodies...)
		if err := emit(part); err != nil {
			return err
		}
	}
	return nil
}

// saveNode writes what is known of a resource, and then its versions.
func (g *Graph) saveNode(p packer, n nodeID) {
	at, r := &g.nodes[n], g.load(n)
	versions.WriteStamp(p.Writer, at.last)
	p.text(g.text(at.reported))
	h := g.histories[citation{g.find(r.id), g.find(r.kind)}]
	if h == nil {
		p.Len(1)
		p.resource(r)
		at.version("").Write(p.Writer)
		return
	}
	p.Len(len(h.all()))
	for _, v := range h.all() {
		p.resource(g.expand(v.Content))
		v.Write(p.Writer)
	}
}

// Load adds a part that Save emitted, and retains nothing of it. The next Drain
// reports all that was loaded, and what had moved since the last Drain before Save.
func (g *Graph) Load(part string) error {
	u, loadNode := unpacker{pack.NewReader(part), new(pack.Table)}, g.loadNode
	if !takeFormat2(u.Reader) {
		loadNode = g.loadFormat1Node
	}
	for s := u.Text(); s != ""; s = u.Text() {
		u.symbols.Add(s)
	}
	for u.More() {
		loadNode(u)
	}
	if err := u.Err(); err != nil {
		return fmt.Errorf("load FHIR resources: %w", err)
	}
	return nil
}

func (g *Graph) loadNode(u unpacker) {
	last, reported := versions.ReadStamp(u.Reader), u.text()
	for range u.Len() {
		v := versions.Read(u.resource(), u.Reader)
		if u.Err() != nil {
			return
		}
		var n nodeID
		if v.Content.kind == auditEvent {
			n = g.putEvent(v.Content, v.Inherited)
			for _, patient := range pack.NewReader(reported).Texts(nil) {
				g.audited.add(g.intern(patient), 0, n)
			}
		} else {
			n, _ = g.putVersion(v.Content, version{Made: v.Made, First: v.First, Inherited: v.Inherited})
		}
		g.published(n, last)
		g.nodes[n].reported = g.intern(reported)
	}
}
