package fhir

import (
	"cmp"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
)

// A Listing has all that goes by one value: the resources with that id, and those
// that mention it. The zero value is empty.
type Listing struct {
	resources []*Versions // by type
	mentions  []Mention   // sorted
}

// A Name is one way to look into a listing.
type Name struct {
	Value string
	Type  string // of the resource that is sought, or "" for any
	// Targeted asks for the Provenances of that resource, in place of the resource itself.
	Targeted bool
}

func (n Name) compare(m Name) int {
	return cmp.Or(cmp.Compare(bit(n.Targeted, 1), bit(m.Targeted, 1)), cmp.Compare(n.Type, m.Type), cmp.Compare(n.Value, m.Value))
}

// Covers reports whether looking for n can find what is listed under m.
func (n Name) Covers(m Name) bool {
	return n.Targeted == m.Targeted && (n.Type == "" || m.Type == "" || n.Type == m.Type)
}

// Write appends the name.
func (n Name) Write(w *pack.Writer) {
	w.Text(n.Value)
	w.Text(n.Type)
	w.Bool(n.Targeted)
}

// ReadName takes what [Name.Write] appended.
func ReadName(r *pack.Reader) Name { return Name{r.Text(), r.Text(), r.Bool()} }

// A Mention says that some version of a resource had a name as an identifier or a
// fullUrl, or as the target of its Provenance. It is never taken back, so the
// order of mentions cannot matter, and a reader asks the resource if it still holds.
type Mention struct {
	Name
	By Address
}

func (m Mention) compare(n Mention) int { return cmp.Or(m.Name.compare(n.Name), m.By.compare(n.By)) }

func (r *Resource) appendMentions(mentions []Mention) []Mention {
	for _, a := range r.aliases() {
		mentions = append(mentions, Mention{Name{Value: a.value, Type: a.kind}, r.address()})
	}
	for i := 0; i < len(r.targets) && r.kind == provenance; i++ {
		if f := r.targets[i]; f.form != byContainedID {
			mentions = append(mentions, Mention{Name{f.value, f.kind, true}, r.address()})
		}
	}
	return mentions
}

// maxMentions bounds those of one name, and so the cost of reading a listing. Past
// it an identifier or a fullUrl finds no resource, and further Provenances do not count.
const maxMentions = 1000

// Mention adds one. Of too many it keeps the first by address, whatever their order of arrival.
func (l *Listing) Mention(m Mention) (added bool) {
	at, known := slices.BinarySearchFunc(l.mentions, m, Mention.compare)
	from, to := l.mentionsOf(m.Name)
	if known || at-from == maxMentions {
		return false
	}
	if l.mentions = slices.Insert(l.mentions, at, m); to-from == maxMentions {
		l.mentions = slices.Delete(l.mentions, to, to+1)
	}
	return true
}

// mentionsOf returns where the mentions of exactly one name are.
func (l *Listing) mentionsOf(n Name) (from, to int) {
	from, _ = slices.BinarySearchFunc(l.mentions, Mention{Name: n}, Mention.compare)
	to, _ = slices.BinarySearchFunc(l.mentions, n, func(m Mention, n Name) int { return cmp.Or(m.Name.compare(n), -1) })
	return from, to
}

// Add takes a publication, as [Versions.Add] does.
func (l *Listing) Add(p *Publication) (superseded bool) {
	at, known := l.place(p.Type)
	if !known {
		l.resources = slices.Insert(l.resources, at, new(Versions))
	}
	return l.resources[at].Add(p)
}

func (l *Listing) place(kind string) (int, bool) {
	return slices.BinarySearchFunc(l.resources, kind, func(v *Versions, kind string) int { return cmp.Compare(v.Type, kind) })
}

// Resource returns the resource of a type, or nil. Given no type, it returns the only resource.
func (l *Listing) Resource(kind string) (found *Versions) {
	if at, known := l.place(kind); known {
		return l.resources[at]
	}
	for _, v := range l.resources {
		if kind != "" || found != nil && v.exists() {
			return nil
		}
		if v.exists() {
			found = v
		}
	}
	return found
}

// Resources yields each resource.
func (l *Listing) Resources() iter.Seq[*Versions] { return slices.Values(l.resources) }

// Digest changes whenever what can be found by a name does. It is 0 if there is nothing.
func (l *Listing) Digest(n Name) (digest uint64) {
	for _, v := range l.resources {
		if n.Covers(Name{Type: v.Type}) {
			digest += v.Digest()
		}
	}
	for _, m := range l.mentions {
		if n.Covers(m.Name) {
			digest += xxhash.Sum64String(m.Type + " " + m.By.String())
		}
	}
	return digest
}

// Write appends the listing, but not its value.
func (l *Listing) Write(w *pack.Writer) {
	w.Len(len(l.resources))
	for _, v := range l.resources {
		w.Text(v.Type)
		v.write(w)
	}
	w.Len(len(l.mentions))
	for _, m := range l.mentions {
		w.Text(m.Type)
		w.Bool(m.Targeted)
		m.By.Write(w)
	}
}

// ReadListing takes what [Listing.Write] appended, and shares its memory.
func ReadListing(value string, r *pack.Reader) (l Listing) {
	for range r.Len() {
		l.resources = append(l.resources, readVersions(Address{r.Text(), value}, r))
	}
	for range r.Len() {
		l.mentions = append(l.mentions, Mention{Name{value, r.Text(), r.Bool()}, ReadAddress(r)})
	}
	return l
}
