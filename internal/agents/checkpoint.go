package agents

import (
	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// The kinds of row in a saved registry. The values are stored.
const (
	savedAgent byte = iota
	savedItem
	savedAlias
	savedHistory // after its item
	savedSanction
)

// partBytes is the size at which a part ends.
const partBytes = 1 << 20

// Save emits the registry in parts, each valid only during the call. It leaves out
// all that is derived, so the parts serve under any settings.
//
// The agents come first and in order, so that loading gives each its old number.
func (a *Registry) Save(emit func(part []byte) error) (err error) {
	var w pack.Writer
	var stamps versions.StampRun // of the part's items
	row := func(kind byte) *pack.Writer {
		if len(w) >= partBytes {
			if err == nil {
				err = emit(w)
			}
			w, stamps = w[:0], versions.StampRun{}
		}
		w.Byte(kind)
		return &w
	}
	for n := range uint32(len(a.all)) {
		a.saveAgent(row(savedAgent), n)
	}
	for i := uint32(0); int(i) < a.items.Len() && err == nil; i++ {
		if winner := a.items.At(i); winner.exists() {
			saveItem(row(savedItem), a.itemIDs.At(i), winner, &stamps)
		}
		if h := a.histories[i]; h != nil {
			saveHistory(row(savedHistory), a.itemIDs.At(i), h)
		}
	}
	for key, l := range a.links {
		for _, v := range l.versions {
			writeAliasVersion(row(savedAlias), key, v)
		}
	}
	a.saveSanctions(func() *pack.Writer { return row(savedSanction) })
	if err != nil {
		return err
	}
	return emit(w)
}

func (a *Registry) saveAgent(w *pack.Writer, n uint32) {
	Declaration{a.Name(n), a.all[n].declared}.Write(w)
	a.all[n].published.Write(w)
}

func saveItem(w *pack.Writer, key string, p *evidenceItem, stamps *versions.StampRun) {
	n, kind, id := splitItemKey(key)
	w.Uint(uint64(n))
	w.Byte(kind)
	w.Text(id)
	p.write(w, stamps)
}

func saveHistory(w *pack.Writer, key string, h versions.History[claim]) {
	w.Text(key)
	w.Len(len(h))
	for _, v := range h {
		w.Int(v.Content.micros)
		w.Uint(uint64(v.Content.vote))
		v.Write(w)
	}
}

// Load takes the parts that Save emitted, in order, into a new registry.
func (a *Registry) Load(r *pack.Reader) {
	for stamps := new(versions.StampRun); r.More(); {
		switch r.Byte() {
		case savedAgent:
			who, _ := a.Declare(r)
			a.loadPublished(who, publication.ReadPublished(r))
		case savedItem:
			a.loadItem(r, stamps)
		case savedAlias:
			a.PutAlias(r)
		case savedSanction:
			a.putDecree(r)
		case savedHistory:
			a.loadHistory(r)
		default:
			r.Fail()
		}
	}
}

func (a *Registry) loadPublished(who schemas.Agent, p publication.Published) {
	if p.Revision != 0 {
		a.Confirm(publication.Receipt{Subject: publication.Subject{Owner: string(who.Kind), ID: who.ID}, Published: p})
	}
}

func (a *Registry) loadItem(r *pack.Reader, stamps *versions.StampRun) {
	n, kind, id, p := r.Number(len(a.all)), r.Byte(), r.Text(), readEvidenceItem(r, stamps)
	if r.Err() == nil {
		a.arrive(arrival{n, kind, id, p})
	}
}

func (a *Registry) loadHistory(r *pack.Reader) {
	a.Flush()
	i, found := a.itemIDs.Find(r.Text())
	if !found {
		r.Fail()
	}
	for range r.Len() {
		v := versions.Read(claim{r.Int(), assessment.Vote(r.Uint())}, r)
		a.histories[i] = append(a.histories[i], v)
		for _, stamp := range v.Stamps() {
			a.noteLoaded(stamp.Load, i)
		}
	}
}
