package patients

import (
	"cmp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/schemas"
)

// An Assessor is where the patients' side meets the agents' side: it assesses
// records by their authors' reputations. It is not safe for concurrent use.
type Assessor struct {
	Agents    *agents.Registry
	Revisions publication.Clock
	Withheld  publication.Withheld

	// Records by the million share a few thousand of each, so they are unpacked once.
	fieldLists  map[FieldList]*fieldList
	authorships map[Authors]*authorship
	cachedBytes int
}

// maxCachedBytes bounds the packed size of what an assessor keeps unpacked.
const maxCachedBytes = 2 << 20

// Lend runs a function with the assessor locked, and its agents up to date.
type Lend func(use func(*Assessor))

// NewAssessor assesses by the agents of a registry.
func NewAssessor(registry *agents.Registry) *Assessor {
	return &Assessor{Agents: registry, Withheld: publication.Withheld{}, fieldLists: map[FieldList]*fieldList{}, authorships: map[Authors]*authorship{}}
}

type fieldList struct {
	fields []field
	digest uint64
}

type field struct {
	name, display, status    string
	providers, practitioners *authorship // nil leaves it to the record
}

type authorship struct {
	from       schemas.Attribution
	candidates []candidate
	digest     uint64
	paired     *pairing // for practitioners
}

// A candidate known only by name is the agent with the empty id, whom no
// evidence can be about.
type candidate struct {
	agent    uint32
	id, name string
}

// A pairing is the assessment of a field by some practitioners and the providers
// that they were last seen with, which are nearly always the same.
type pairing struct {
	providers *authorship
	epoch     uint64
	field     schemas.FieldReliability // shared by many results, so never changed
}

// keep returns a copy of a text that is about to be cached.
func (a *Assessor) keep(packed string) string {
	if a.cachedBytes += len(packed); a.cachedBytes > maxCachedBytes {
		clear(a.fieldLists)
		clear(a.authorships)
		a.cachedBytes = len(packed)
	}
	return strings.Clone(packed)
}

func (a *Assessor) fieldsOf(packed FieldList) *fieldList {
	if list := a.fieldLists[packed]; list != nil {
		return list
	}
	packed = FieldList(a.keep(string(packed)))
	list := &fieldList{digest: xxhash.Sum64String(string(packed))}
	own := func(kind schemas.Kind, id string) *authorship {
		if id == "" {
			return nil
		}
		return a.authorshipOf(SoleAuthor(kind, id))
	}
	for _, f := range packed.unpack(nil) {
		list.fields = append(list.fields, field{f.Name, f.Display, f.Status, own(schemas.Provider, f.Provider), own(schemas.Practitioner, f.Practitioner)})
	}
	a.fieldLists[packed] = list
	return list
}

func (a *Assessor) authorshipOf(packed Authors) *authorship {
	if known := a.authorships[packed]; known != nil {
		return known
	}
	packed = Authors(a.keep(string(packed)))
	by := &authorship{digest: xxhash.Sum64String(string(packed))}
	by.from = packed.unpack(func(who schemas.Agent, name string) {
		by.candidates = append(by.candidates, candidate{a.Agents.Number(who.Kind, who.ID), who.ID, name})
	})
	a.authorships[packed] = by
	return by
}

// weakest returns the candidate who decides, and their assessment. For nobody it returns none.
func (a *Assessor) weakest(by *authorship) (weakest candidate, assessed *assessment.Source) {
	for _, c := range by.candidates {
		s := a.Agents.Source(c.agent)
		if assessed == nil || cmp.Or(cmp.Compare(s.Verdict.Rank(), assessed.Verdict.Rank()), cmp.Compare(s.Score, assessed.Score)) < 0 {
			weakest, assessed = c, s
		}
	}
	return weakest, assessed
}

// assess returns all of a field's reliability but its name.
func (a *Assessor) assess(providers, practitioners *authorship) *schemas.FieldReliability {
	if p := practitioners.paired; p != nil && p.providers == providers && p.epoch == a.Agents.Epoch() {
		return &p.field
	}
	provider, providerSource := a.weakest(providers)
	practitioner, practitionerSource := a.weakest(practitioners)
	f := assessment.Field(providerSource, practitionerSource)
	f.Provider, f.ProviderName, f.ProviderFrom = schemas.SourceID(provider.id), provider.name, providers.from
	f.Practitioner, f.PractitionerName, f.PractitionerFrom = schemas.SourceID(practitioner.id), practitioner.name, practitioners.from
	practitioners.paired = &pairing{providers, a.Agents.Epoch(), f}
	return &practitioners.paired.field
}

// An unpackedContent is the content of a live record, ready to be assessed.
type unpackedContent struct {
	*fieldList
	providers, practitioners *authorship
}

func (a *Assessor) unpack(c *Content) unpackedContent {
	return unpackedContent{a.fieldsOf(c.Fields), a.authorshipOf(c.Providers), a.authorshipOf(c.Practitioners)}
}

func (a *Assessor) assessField(c unpackedContent, f *field) *schemas.FieldReliability {
	return a.assess(cmp.Or(f.providers, c.providers), cmp.Or(f.practitioners, c.practitioners))
}

// The input of a withdrawal's result, and a bit that keeps any other from being that or uncertain.
const withdrawnInput, liveInputBit = 1, 2

// check sums up what a fresh assessment of a record would say, and reports whether
// that needs a result.
func (a *Assessor) check(r *record) (fresh publication.Published, needed bool) {
	newest := a.Withheld.Newest(r.subject(), r.published)
	if !r.live() {
		// Only what has a result is withdrawn. An undone record has no version left. After a rebuild,
		// a FHIR record that has moved to another patient is known here by nothing but its receipt.
		fresh = publication.Published{Input: withdrawnInput, Outcome: publication.NewOutcome(0, 0, true)}
		gone := r.content() != nil || r.asks.any() || newest.Outcome.FromFHIR()
		return fresh, gone && newest.Revision != 0 && !fresh.Matches(newest)
	}
	c := a.unpack(r.content())
	fresh.Input = r.asks.digest
	for _, part := range [...]uint64{publication.StampDigest(r.latest()), c.digest, c.providers.digest, c.practitioners.digest} {
		fresh.Input = publication.Mix(fresh.Input, part)
	}
	fresh.Input |= liveInputBit

	var verdicts uint64
	worst := schemas.Reliable.Rank()
	for i := range c.fields {
		rank := a.assessField(c, &c.fields[i]).Verdict.Rank()
		verdicts, worst = publication.Mix(verdicts, uint64(rank)), min(worst, rank)
	}
	fresh.Outcome = publication.NewOutcome(verdicts, worst, r.content().FromFHIR)
	return fresh, !fresh.Matches(newest)
}

// reliability assesses a record. Its revision is that of the newest result.
func (a *Assessor) reliability(r *record) *schemas.Reliability {
	result := &schemas.Reliability{Patient: patientOf(r.cell), ID: r.cell.Field, Revision: r.published.Revision}
	if !r.live() {
		result.Verdict, result.Withdrawn = schemas.Uncertain, true
		return result
	}
	c := a.unpack(r.content())
	result.Fields = make([]schemas.FieldReliability, len(c.fields))
	for i := range c.fields {
		f, out := &c.fields[i], &result.Fields[i]
		*out = *a.assessField(c, f)
		out.Name, out.Display, out.Status = f.name, f.display, f.status
	}
	result.Score, result.Verdict = assessment.Record(result.Fields)
	return result
}
