package patients

import (
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// asks sums up the messages that have asked for a result: each publication of a
// record or a question does, also a repeat. The digest is part of the result's
// input, so a result is needed until one has been given for all of them.
type asks struct {
	digest uint64 // the sum of the digests of their stamps
	// newest has the last of them in each partition. A partition's messages come in
	// order, so this tells a new one from a section that is being filed again.
	newest []schemas.Stamp
	tick   int64 // the owner's, when the last was filed: see [Round]
}

// add reports whether the message is new. The caller says if it is sure of that, as for
// a version that it has not seen: a resent dead letter has the stamp of its first time.
// A store of format 1 gives the digest of several with the stamp of the last; otherwise digest is 0.
func (a *asks) add(stamp schemas.Stamp, digest uint64, surelyNew bool) (added bool) {
	stamp.Load = 0
	i := slices.IndexFunc(a.newest, func(s schemas.Stamp) bool { return s.Topic == stamp.Topic && s.Partition == stamp.Partition })
	switch {
	case i < 0:
		a.newest = append(a.newest, stamp)
	case stamp.Offset <= a.newest[i].Offset && stamp.Millis <= a.newest[i].Millis:
		if !surelyNew {
			return false
		}
	default: // offsets start afresh in a recreated topic, and a producer's clock can go back
		a.newest[i].Offset, a.newest[i].Millis = stamp.Offset, max(stamp.Millis, a.newest[i].Millis)
	}
	if digest == 0 {
		digest = publication.StampDigest(stamp)
	}
	a.digest += digest
	return true
}

func (a *asks) any() bool { return len(a.newest) > 0 }

// latest returns the stamp of the latest message.
func (a *asks) latest() schemas.Stamp {
	if !a.any() {
		return schemas.Stamp{}
	}
	return slices.MaxFunc(a.newest, schemas.Stamp.Compare)
}

func (a *asks) write(w *pack.Writer) {
	w.Int(a.tick)
	if w.Len(len(a.newest)); a.any() {
		w.Hash(a.digest)
	}
	for _, s := range a.newest {
		versions.WriteStamp(w, s)
	}
}

// read uses the room that a.newest has.
func (a *asks) read(r *pack.Reader) {
	a.tick = r.Int()
	n := r.Len()
	if n > 0 {
		a.digest = r.Hash()
	}
	for range n {
		a.newest = append(a.newest, versions.ReadStamp(r))
	}
}
