package fhir

import (
	"fmt"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// partBytes is about how large a part of a saved graph is.
const partBytes = 1 << 20

// Save emits the live resources in parts, each valid only during the call. A
// part lists its strings once, and then its resources with numbers for them.
func (g *Graph) Save(emit func(part []byte) error) error {
	var part, bodies pack.Writer
	for next := 0; next < len(g.nodes); {
		p := packer{&bodies, new(pack.Table)}
		part, bodies = part[:0], bodies[:0]
		for listed := 0; next < len(g.nodes) && len(part)+len(bodies) < partBytes; next++ {
			if n := g.nodes[next]; !n.superseded {
				p.Int(n.stamp.Millis)
				p.Int(n.stamp.Offset)
				p.Int(int64(n.stamp.Partition))
				p.Byte(n.stamp.Topic)
				p.text(g.text(n.reported))
				p.resource(g.load(nodeID(next)))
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

// Load adds a part that Save emitted, and retains nothing of it. The next Drain
// reports all that was loaded, and what had moved since the last Drain before Save.
func (g *Graph) Load(part string) error {
	u := unpacker{pack.NewReader(part), new(pack.Table)}
	for s := u.Text(); s != ""; s = u.Text() {
		u.symbols.Add(s)
	}
	for u.More() {
		stamp := schemas.Stamp{Millis: u.Int(), Offset: u.Int(), Partition: int32(u.Int()), Topic: u.Byte()}
		reported, r := u.text(), u.resource()
		if u.Err() != nil {
			break
		}
		n := g.put(r, stamp)
		g.nodes[n].reported = g.intern(reported)
		if r.kind == auditEvent {
			for _, patient := range pack.NewReader(reported).Texts(nil) {
				g.audited.add(g.intern(patient), 0, n)
			}
		}
	}
	if err := u.Err(); err != nil {
		return fmt.Errorf("load FHIR resources: %w", err)
	}
	return nil
}
