package state

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// forms numbers the distinct lists of fields. Records by the million share a
// few thousand, so each is kept and parsed once. Number 0 has no fields.
type forms struct {
	packed   pack.Table
	all      []form
	authors  *authorships
	describe func(indicator, display string)
}

type form struct {
	fields  []field
	authors []uint32 // those that fields name for themselves
	digest  uint64
}

type field struct {
	name, display          string
	provider, practitioner uint32 // in authors; 0 leaves it to the record
}

func packForm(w pack.Writer, fields []schemas.Field) pack.Writer {
	w.Len(len(fields))
	for _, f := range fields {
		w.Text(f.Name)
		w.Text(f.Display)
		w.Text(f.Provider)
		w.Text(f.Practitioner)
	}
	return w
}

func (fs *forms) number(packed string) uint32 {
	n, added := fs.packed.Add(packed)
	if !added {
		return n
	}
	r := pack.NewReader(fs.packed.At(n))
	f := form{fields: make([]field, r.Len()), digest: xxhash.Sum64String(packed)}
	for i := range f.fields {
		fd := field{r.Text(), r.Text(), fs.authors.plain(schemas.Provider, r.Text()), fs.authors.plain(schemas.Practitioner, r.Text())}
		if fd.display != "" {
			fs.describe(fd.name, fd.display)
		}
		if fd.provider != 0 || fd.practitioner != 0 {
			f.authors = append(f.authors, fd.provider, fd.practitioner)
		}
		f.fields[i] = fd
	}
	slices.Sort(f.authors)
	f.authors = slices.Clone(slices.Compact(f.authors))
	fs.all = append(fs.all, f)
	return n
}

// authorships numbers the distinct answers to "which provider?" and "which
// practitioner?". Number 0 is nobody.
type authorships struct {
	packed pack.Table
	all    []authorship
	agents *agents
	key    pack.Writer // reused
}

// An authorship has one candidate, unless FHIR names several.
type authorship struct {
	from       schemas.Attribution
	candidates []candidate
	digest     uint64
}

// A candidate known only by name is the agent with the empty id, whom no
// evidence can be about.
type candidate struct {
	agent    uint32
	id, name string
}

// plain returns the authorship of one id, which may be empty.
func (as *authorships) plain(kind schemas.Kind, id string) uint32 {
	if id == "" {
		return as.number(kind, fhir.Authors{})
	}
	return as.number(kind, fhir.Authors{Candidates: []fhir.Author{{ID: id}}})
}

func (as *authorships) number(kind schemas.Kind, authors fhir.Authors) uint32 {
	w := &as.key
	*w = (*w)[:0]
	w.Len(len(authors.Candidates))
	if len(authors.Candidates) > 0 {
		w.Byte(tagOf(kind))
		w.Text(string(authors.From))
	}
	for _, c := range authors.Candidates {
		w.Text(c.ID)
		w.Text(c.Name)
	}
	return as.parsed(as.packed.AddBytes(*w))
}

func (as *authorships) parsed(n uint32, added bool) uint32 {
	if !added {
		return n
	}
	r := pack.NewReader(as.packed.At(n))
	a := authorship{candidates: make([]candidate, r.Len()), digest: xxhash.Sum64String(as.packed.At(n))}
	if len(a.candidates) > 0 {
		kind := kindOf(r.Byte())
		a.from = schemas.Attribution(r.Text())
		for i := range a.candidates {
			id, name := r.Text(), r.Text()
			a.candidates[i] = candidate{as.agents.number(kind, id), id, name}
		}
	}
	as.all = append(as.all, a)
	return n
}

// weakest returns the candidate who decides, with an up-to-date verdict, or
// nil for nobody.
func (as *authorships) weakest(n uint32) (*candidate, schemas.Verdict) {
	var weakest *candidate
	var standing *person
	for i := range as.all[n].candidates {
		c := &as.all[n].candidates[i]
		p := as.agents.current(c.agent)
		if weakest == nil || cmp.Or(cmp.Compare(p.verdict.Rank(), standing.verdict.Rank()), cmp.Compare(p.score, standing.score)) < 0 {
			weakest, standing = c, p
		}
	}
	if weakest == nil {
		return nil, ""
	}
	return weakest, standing.verdict
}
