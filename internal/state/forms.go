package state

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// forms numbers the distinct lists of fields. Records by the million share a
// few thousand, so each is kept and parsed once. Number 0 has no fields.
type forms struct {
	packed  pack.Table
	all     []form
	authors *authorships
}

type form struct {
	fields  []field
	authors []uint32 // those that fields name for themselves
	digest  uint64
}

type field struct {
	name, display, status  string
	provider, practitioner uint32 // in authors; 0 leaves it to the record
}

// packForm ends with the fields' statuses only if there is one, as seldom is.
func packForm(w pack.Writer, fields []schemas.Field) pack.Writer {
	w.Len(len(fields))
	for _, f := range fields {
		w.Text(f.Name)
		w.Text(f.Display)
		w.Text(f.Provider)
		w.Text(f.Practitioner)
	}
	if slices.ContainsFunc(fields, func(f schemas.Field) bool { return f.Status != "" }) {
		for _, f := range fields {
			w.Text(f.Status)
		}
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
		fd := field{
			name: r.Text(), display: r.Text(),
			provider: fs.authors.plain(schemas.Provider, r.Text()), practitioner: fs.authors.plain(schemas.Practitioner, r.Text()),
		}
		if fd.provider != 0 || fd.practitioner != 0 {
			f.authors = append(f.authors, fd.provider, fd.practitioner)
		}
		f.fields[i] = fd
	}
	for i := 0; i < len(f.fields) && r.More(); i++ {
		f.fields[i].status = r.Text()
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
	paired     *pairing // for practitioners
}

// A pairing is the assessment of a field by some practitioners and the providers
// that they were last seen with, which are nearly always the same.
type pairing struct {
	providers uint32
	epoch     uint64
	field     schemas.FieldReliability // shared by many results, so never changed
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
			id, name := schemas.CleanID(r.Text()), r.Text()
			a.candidates[i] = candidate{as.agents.number(kind, id), id, name}
		}
	}
	as.all = append(as.all, a)
	return n
}

// weakest returns the candidate who decides, and their assessment. For nobody it returns none.
func (as *authorships) weakest(n uint32) (weakest candidate, assessed *assessment.Source) {
	for _, c := range as.all[n].candidates {
		s := as.agents.source(c.agent)
		if assessed == nil || cmp.Or(cmp.Compare(s.Verdict.Rank(), assessed.Verdict.Rank()), cmp.Compare(s.Score, assessed.Score)) < 0 {
			weakest, assessed = c, s
		}
	}
	return weakest, assessed
}

// assess returns all of a field's reliability but its name.
func (as *authorships) assess(providers, practitioners uint32) *schemas.FieldReliability {
	by := &as.all[practitioners]
	if p := by.paired; p != nil && p.providers == providers && p.epoch == as.agents.epoch {
		return &p.field
	}
	provider, providerSource := as.weakest(providers)
	practitioner, practitionerSource := as.weakest(practitioners)
	f := assessment.Field(providerSource, practitionerSource)
	f.Provider, f.ProviderName, f.ProviderFrom = schemas.SourceID(provider.id), provider.name, as.all[providers].from
	f.Practitioner, f.PractitionerName, f.PractitionerFrom = schemas.SourceID(practitioner.id), practitioner.name, by.from
	by.paired = &pairing{providers, as.agents.epoch, f}
	return &by.paired.field
}
