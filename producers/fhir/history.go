package fhir

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A version is one content of a resource, packed.
type version = versions.Version[string]

// A history holds the versions of one resource that still matter.
//
// Deletions are kept apart, so that they never push out the last version that
// had content. Only that can tell whose data a read of the resource saw, and
// without it deleting a resource would hide its readers.
type history struct{ contents, deletions versions.History[string] }

func (h *history) add(v version, deletion bool) {
	if deletion {
		h.deletions, _ = h.deletions.Add(v)
	} else {
		h.contents, _ = h.contents.Add(v)
	}
}

// all returns the versions in a new slice.
func (h *history) all() versions.History[string] { return slices.Concat(h.contents, h.deletions) }

func (h *history) winner() version {
	if len(h.deletions) == 0 {
		return h.contents[0]
	}
	return h.all().Settle()[0]
}

// placeBits is how many bits number the versions that one message can hold of a resource.
const placeBits = 12

// placed tells apart the versions of a resource that came in one message, and
// so share a stamp. The first has place 0.
func placed(stamp schemas.Stamp, place int) schemas.Stamp {
	stamp.Offset = stamp.Offset<<placeBits | int64(place)
	return stamp
}

// Versions are all that is kept of one resource. The zero value has none yet.
type Versions struct {
	Address
	last schemas.Stamp // of the latest publication of any version
	history
	// trace has the time and the request of an AuditEvent whose loads were all undone.
	// Its patients need them to find what they were given.
	trace reading

	// These follow from the history, and are worked out when first needed.
	current *Resource
	digest  uint64
	targets map[string][]ref // a Provenance's, by value
}

// Add takes a publication, and reports whether it lost on arrival. A repeat of the winner does not.
func (v *Versions) Add(p *Publication) (superseded bool) {
	later := !v.exists() || p.Stamp.Compare(v.last) > 0
	if p.inherited && !p.IsAuditEvent() { // format 1's rule was that the latest publication wins
		if !later {
			return false
		}
		v.history = history{}
	}
	*v = Versions{Address: p.Address, last: v.last, history: v.history}
	if later {
		v.last = p.Stamp
		v.last.Load = 0
	}
	var newest version
	for place, given := range p.versions {
		newest = version{Content: given.content, Made: given.made, First: placed(p.Stamp, place), Inherited: p.inherited}
		v.add(newest, given.deletion)
	}
	return !v.winner().Same(newest)
}

func (v *Versions) exists() bool { return v != nil && len(v.contents)+len(v.deletions) > 0 }

// Undo drops what only undone loads gave, which may be all.
func (v *Versions) Undo(undone versions.Undone) error {
	trace := v.trace
	if v.exists() && v.IsAuditEvent() {
		event, err := v.resource()
		if err != nil {
			return err
		}
		trace = reading{time: event.reading.time, request: event.reading.request}
	}
	*v = Versions{Address: v.Address, last: v.last, history: history{v.contents.Without(undone), v.deletions.Without(undone)}, trace: trace}
	return nil
}

// standing returns the content that stands for the resource, and whether that has been deleted.
func (v *Versions) standing() (content string, deleted bool) {
	winner := v.winner()
	if len(v.contents) > 0 && slices.ContainsFunc(v.deletions, winner.Same) {
		return v.contents[0].Content, true
	}
	return winner.Content, false
}

// resource returns the resource as it stands. The caller must not change it.
func (v *Versions) resource() (*Resource, error) {
	if v.current != nil {
		return v.current, nil
	}
	content, deleted := v.standing()
	in := unpacker{Reader: pack.NewReader(content)}
	r := in.resource()
	if err := in.Err(); err != nil {
		return nil, fmt.Errorf("read a stored FHIR resource: %w", err)
	}
	if v.current, r.made = r, v.winner().Made; deleted {
		v.current = r.remains()
	}
	return v.current, nil
}

// Digest changes when the resource does, and not when it is only published again. That of no resource is 0.
func (v *Versions) Digest() uint64 {
	if !v.exists() {
		return 0
	}
	if v.digest == 0 {
		content, deleted := v.standing()
		v.digest = xxhash.Sum64String(content) + uint64(bit(deleted, 1))
	}
	return v.digest
}

func (v *Versions) write(w *pack.Writer) {
	versions.WriteStamp(w, v.last)
	for _, list := range [...]versions.History[string]{v.contents, v.deletions} {
		w.Len(len(list))
		for _, each := range list {
			w.Text(each.Content)
			each.Write(w)
		}
	}
	if !v.exists() {
		w.Time(v.trace.time)
		w.Text(v.trace.request)
	}
}

func readVersions(a Address, r *pack.Reader) *Versions {
	v := &Versions{Address: a, last: versions.ReadStamp(r)}
	for _, list := range [...]*versions.History[string]{&v.contents, &v.deletions} {
		for range r.Len() {
			*list = append(*list, versions.Read(r.Text(), r))
		}
	}
	if !v.exists() {
		v.trace = reading{time: r.Time(), request: r.Text()}
	}
	return v
}

// deletion returns the version that deletes a resource. That is also what a
// version is that was entered in error and names no patient.
func deletion(kind, id string) *Resource {
	r := &Resource{kind: kind, id: id, withdrawn: true}
	if r.IsRecord() || kind == medication {
		r.concepts = make([]concept, 1)
	}
	return r
}

func (r *Resource) isDeletion() bool { return r.withdrawn && r.first(asSubject) == ref{} }

// remains returns what stands for the resource once it is deleted. A patient's
// data stays theirs, for the reads that were made of it.
func (r *Resource) remains() *Resource {
	if r.withdrawn = true; !r.isDeletion() {
		return r
	}
	blank := deletion(r.kind, r.id)
	blank.url = r.url
	return blank
}
