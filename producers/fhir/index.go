package fhir

import "iter"

// A symbol is the number of a string in a graph's table. The empty string is 0.
type symbol uint32

// A nodeID is a place in a graph's nodes.
type nodeID uint32

// An index lists nodes under symbols, with no pointers: each list is chained
// through one slice. Nothing is taken out of it when a node is superseded;
// walking a list unlinks such nodes, so each is passed over only once.
type index struct {
	heads   []uint32 // by symbol; an entry's place plus one, or 0
	entries []entry
}

type entry struct {
	node nodeID
	kind symbol // of the resource that the key is an id of; 0 for any
	next uint32
}

func (x *index) add(key, kind symbol, node nodeID) {
	if short := int(key) + 1 - len(x.heads); short > 0 {
		x.heads = append(x.heads, make([]uint32, short)...)
	}
	x.entries = append(x.entries, entry{node, kind, x.heads[key]})
	x.heads[key] = uint32(len(x.entries))
}

// has reports whether anything may be listed under key.
func (x *index) has(key symbol) bool { return key != 0 && int(key) < len(x.heads) && x.heads[key] != 0 }

// under yields the live nodes under key that suit kind. The index must not be
// added to meanwhile.
func (x *index) under(key, kind symbol, nodes []node) iter.Seq[nodeID] {
	return func(yield func(nodeID) bool) {
		if !x.has(key) {
			return
		}
		for at := &x.heads[key]; *at != 0; {
			e := &x.entries[*at-1]
			if nodes[e.node].superseded {
				*at = e.next
				continue
			}
			if (kind == 0 || e.kind == 0 || e.kind == kind) && !yield(e.node) {
				return
			}
			at = &e.next
		}
	}
}
