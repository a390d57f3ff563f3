package links

import (
	"context"
	"fmt"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
)

// A home is the row of one value.
type home struct {
	cell      store.Cell
	listing   fhir.Listing
	audiences []*audience
	linked    []*linked

	dirty   bool
	digests map[fhir.Name]uint64 // of the listing as it is
}

// An audience is the shards that watch one name.
type audience struct {
	name   fhir.Name
	shards shard.Set
	// cause is the digest of the stamp that last changed the name. If the journal loses
	// the wakes, that fact is filed again and changes nothing, but must wake again.
	cause uint64
}

// linked is what linking a resource has led to so far.
type linked struct {
	kind     string
	patients []string // who were ever given it, sorted
	inferred []string // those of them who were first found by following a reference, sorted
	watching []uint64 // the digests of the names among whose watchers it is, sorted
	orphan   bool
}

func (h *home) addWatcher(s store.Shard, name fhir.Name) {
	i := slices.IndexFunc(h.audiences, func(a *audience) bool { return a.name == name })
	if i < 0 {
		i, h.audiences = len(h.audiences), append(h.audiences, &audience{name: name})
	}
	h.dirty = h.dirty || !h.audiences[i].shards.Has(s)
	h.audiences[i].shards.Add(s)
}

func (h *home) linkedOf(kind string) *linked {
	i := slices.IndexFunc(h.linked, func(l *linked) bool { return l.kind == kind })
	if i < 0 {
		i, h.linked = len(h.linked), append(h.linked, &linked{kind: kind})
	}
	return h.linked[i]
}

// patientsOf returns who were ever given the resource of a type.
func (h *home) patientsOf(kind string) []string {
	if i := slices.IndexFunc(h.linked, func(l *linked) bool { return l.kind == kind }); i >= 0 {
		return h.linked[i].patients
	}
	return nil
}

// give notes that the resource of a type has a patient, and reports whether that is news.
func (h *home) give(kind, patient string, inferred bool) (added bool) {
	l := h.linkedOf(kind)
	at, known := slices.BinarySearch(l.patients, patient)
	if known {
		return false
	}
	if l.patients, h.dirty = slices.Insert(l.patients, at, patient), true; inferred {
		at, _ = slices.BinarySearch(l.inferred, patient)
		l.inferred = slices.Insert(l.inferred, at, patient)
	}
	return true
}

func (h *home) digest(name fhir.Name) uint64 {
	if _, known := h.digests[name]; !known {
		if h.digests == nil {
			h.digests = map[fhir.Name]uint64{}
		}
		h.digests[name] = h.listing.Digest(name)
	}
	return h.digests[name]
}

// pack returns the row, which is empty if the home is.
func (h *home) pack() string {
	if h.listing.Empty() && len(h.audiences)+len(h.linked) == 0 {
		return ""
	}
	w := new(make(pack.Writer, 0, 512))
	h.listing.Write(w)
	w.Len(len(h.audiences))
	for _, a := range h.audiences {
		w.Text(a.name.Type)
		w.Bool(a.name.Targeted)
		w.Uint(a.cause)
		a.shards.Write(w)
	}
	w.Len(len(h.linked))
	for _, l := range h.linked {
		w.Text(l.kind)
		w.Bool(l.orphan)
		w.Texts(l.patients)
		w.Texts(l.inferred)
		w.Len(len(l.watching))
		for _, digest := range l.watching {
			w.Hash(digest)
		}
	}
	return string(*w)
}

func unpackHome(cell store.Cell, row string) (*home, error) {
	h, r := &home{cell: cell}, pack.NewReader(row)
	if row == "" {
		return h, nil
	}
	h.listing = fhir.ReadListing(cell.Field, r)
	for range r.Len() {
		h.audiences = append(h.audiences, &audience{name: fhir.Name{Value: cell.Field, Type: r.Text(), Targeted: r.Bool()}, cause: r.Uint(), shards: shard.ReadSet(r)})
	}
	for range r.Len() {
		l := &linked{kind: r.Text(), orphan: r.Bool(), patients: r.Texts(nil), inferred: r.Texts(nil)}
		for range r.Len() {
			l.watching = append(l.watching, r.Hash())
		}
		h.linked = append(h.linked, l)
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("read FHIR resources in shard %d: %w", cell.Shard, err)
	}
	return h, nil
}

// homes holds the rows that one batch has read, of any shard.
type homes struct {
	tx      *shard.Tx
	byValue map[string]*home
	bytes   int
	missing []store.Cell
}

// want returns a row if it is at hand, and otherwise has the next load fetch it.
func (hs *homes) want(value string) *home {
	h, wanted := hs.byValue[value]
	if !wanted {
		hs.byValue[value], hs.missing = nil, append(hs.missing, homeCell(value))
	}
	return h
}

func (hs *homes) load(ctx context.Context) error {
	rows, err := hs.tx.Peek(ctx, hs.missing)
	for i := 0; i < len(rows) && err == nil; i++ {
		hs.bytes += len(rows[i]) + homeBytes
		hs.byValue[hs.missing[i].Field], err = unpackHome(hs.missing[i], rows[i])
	}
	hs.missing = hs.missing[:0]
	return err
}

// homeBytes is about the memory of a row beyond its text, and maxHomesBytes bounds all of them.
const homeBytes, maxHomesBytes = 512, 16 << 20

// save writes the rows that have changed, and forgets all.
func (hs *homes) save() {
	for _, h := range hs.byValue {
		if h.dirty {
			hs.tx.Set(h.cell, h.pack())
		}
	}
	clear(hs.byValue)
	hs.bytes = 0
}
