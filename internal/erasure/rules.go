package erasure

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
)

// An Erasure is what the store keeps of an [Entry].
type Erasure struct {
	Key    KeyID
	Hashes []Hash
	Millis int64
	Logs   bool
}

// Write appends the erasure.
func (e Erasure) Write(w *pack.Writer) {
	w.Hash(uint64(e.Key))
	w.Int(e.Millis)
	w.Bool(e.Logs)
	w.Len(len(e.Hashes))
	for _, h := range e.Hashes {
		w.Hash(binary.LittleEndian.Uint64(h[:8]))
		w.Hash(binary.LittleEndian.Uint64(h[8:]))
	}
}

// ReadErasure takes what [Erasure.Write] appended.
func ReadErasure(r *pack.Reader) Erasure {
	e := Erasure{Key: KeyID(r.Hash()), Millis: r.Int(), Logs: r.Bool()}
	for range r.Len() {
		e.Hashes = append(e.Hashes, Hash(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, r.Hash()), r.Hash())))
	}
	return e
}

func (e Erasure) digest() uint64 {
	var w pack.Writer
	e.Write(&w)
	return xxhash.Sum64(w)
}

// A Hold protects one id of a patient from erasure and retention.
type Hold struct {
	Patient string    `json:"patient"`
	Name    string    `json:"name,omitzero"` // tells it from the patient's other holds
	By      string    `json:"by"`
	Time    time.Time `json:"time"`
}

type holdKey struct{ patient, name string }

// Rules are the erasures, holds and cut-offs so far. The zero value has none.
// They are not safe for concurrent use, but their [Policy] is.
type Rules struct {
	erasures map[uint64]Erasure // by digest
	holds    map[holdKey]Hold
	cutoffs  Cutoffs
	keys     map[KeyID]Key // nil or zero where one is needed and not at hand

	policy *Policy
	edit   Edition
	fresh  bool // those two are
}

// An Edition changes whenever the rules may have come to forget more. It is 0 while they forget nothing.
type Edition uint64

// Has reports whether an erasure is known.
func (r *Rules) Has(e Erasure) bool {
	_, known := r.erasures[e.digest()]
	return known
}

// Erase adds an erasure.
func (r *Rules) Erase(e Erasure) {
	if r.erasures == nil {
		r.erasures, r.keys = map[uint64]Erasure{}, map[KeyID]Key{}
	}
	if _, known := r.keys[e.Key]; !known {
		r.keys[e.Key] = Key{}
	}
	r.erasures[e.digest()], r.fresh = e, false
}

// Erasures lists them in no order.
func (r *Rules) Erasures() []Erasure { return slices.Collect(maps.Values(r.erasures)) }

// Locked reports whether the rules lack a key, without which their policy would let erased data in.
func (r *Rules) Locked() bool {
	for _, key := range r.keys {
		if key == (Key{}) {
			return true
		}
	}
	return false
}

// Unlock takes the keys that the rules need from the register's entries.
func (r *Rules) Unlock(entries []Entry) {
	for _, e := range entries {
		if key, needed := r.keys[e.Key.id()]; needed && key == (Key{}) {
			r.keys[e.Key.id()], r.fresh = e.Key, false
		}
	}
}

// Hold adds a hold.
func (r *Rules) Hold(h Hold) {
	if r.holds == nil {
		r.holds = map[holdKey]Hold{}
	}
	r.holds[holdKey{h.Patient, h.Name}], r.fresh = h, false
}

// Release ends a hold.
func (r *Rules) Release(patient, name string) {
	delete(r.holds, holdKey{patient, name})
	r.fresh = false
}

// Holds lists them, oldest first.
func (r *Rules) Holds() []Hold {
	return slices.SortedFunc(maps.Values(r.holds), func(a, b Hold) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Patient, b.Patient), cmp.Compare(a.Name, b.Name))
	})
}

// HoldsOn lists those on any of some ids.
func (r *Rules) HoldsOn(ids []string) []Hold {
	return slices.DeleteFunc(r.Holds(), func(h Hold) bool { return !slices.Contains(ids, h.Patient) })
}

// Cutoffs returns those that are in force. Do not change them.
func (r *Rules) Cutoffs() Cutoffs { return r.cutoffs }

// SetCutoffs replaces them.
func (r *Rules) SetCutoffs(c Cutoffs) { r.cutoffs, r.fresh = c, false }

// Policy returns the rules as they stand.
func (r *Rules) Policy() *Policy {
	r.refresh()
	return r.policy
}

// Edition returns that of the rules as they stand.
func (r *Rules) Edition() Edition {
	r.refresh()
	return r.edit
}

func (r *Rules) refresh() {
	if r.fresh {
		return
	}
	if r.policy, r.edit, r.fresh = nil, 0, true; len(r.erasures)+len(r.cutoffs) == 0 {
		return
	}
	p := &Policy{keys: slices.Collect(maps.Values(r.keys)), erased: map[Hash]erasedAt{}, held: map[string]bool{}, cutoffs: r.cutoffs}
	for digest, e := range r.erasures {
		r.edit += Edition(digest)
		for _, hash := range e.Hashes {
			at, when := p.erased[hash], momentOf(time.UnixMilli(e.Millis))
			if at.data = max(at.data, when); e.Logs {
				at.logs = max(at.logs, when)
			}
			p.erased[hash] = at
		}
	}
	for key := range r.holds {
		p.held[key.patient] = true
	}
	if len(r.cutoffs) > 0 { // the end of a hold leaves something to expire
		var w pack.Writer
		r.cutoffs.Write(&w)
		w.Texts(slices.Sorted(maps.Keys(p.held)))
		r.edit += Edition(xxhash.Sum64(w))
	}
	r.policy = p
}
