package patients

import (
	"cmp"
	"strings"
	"time"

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

// weakest returns the candidate who decides of an entry that was made at a time, and their
// assessment. For nobody it returns none. Dated says that the time may have made a difference.
func (a *Assessor) weakest(by *authorship, made time.Time) (weakest candidate, assessed *assessment.Source, dated bool) {
	for _, c := range by.candidates {
		s := a.Agents.Source(c.agent).At(made)
		if dated = dated || len(s.Sanctions) > 0; assessed == nil || s.Weaker(assessed) {
			weakest, assessed = c, s
		}
	}
	return weakest, assessed, dated
}

// assess returns all of a field's reliability that follows from its sources.
func (a *Assessor) assess(providers, practitioners *authorship, content *Content) *schemas.FieldReliability {
	if p := practitioners.paired; p != nil && p.providers == providers && p.epoch == a.Agents.Epoch() {
		return &p.field
	}
	provider, providerSource, providerDated := a.weakest(providers, content.time())
	practitioner, practitionerSource, practitionerDated := a.weakest(practitioners, content.time())
	p := &pairing{providers, a.Agents.Epoch(), assessment.Field(providerSource, practitionerSource)}
	f := &p.field
	f.Provider, f.ProviderName, f.ProviderFrom = schemas.SourceID(provider.id), a.nameOf(provider), providers.from
	f.Practitioner, f.PractitionerName, f.PractitionerFrom = schemas.SourceID(practitioner.id), a.nameOf(practitioner), practitioners.from
	if !providerDated && !practitionerDated {
		practitioners.paired = p
	}
	return f
}

// nameOf falls back on the name that the agent's own resource has.
func (a *Assessor) nameOf(c candidate) string {
	if c.name != "" || c.id == "" {
		return c.name
	}
	return a.Agents.DisplayName(c.agent)
}

// An unpackedContent is the content of a live record, ready to be assessed.
type unpackedContent struct {
	*fieldList
	providers, practitioners *authorship
}

func (a *Assessor) unpack(c *Content) unpackedContent {
	return unpackedContent{a.fieldsOf(c.Fields), a.authorshipOf(c.Providers), a.authorshipOf(c.Practitioners)}
}

func (c unpackedContent) sourcesOf(f *field) (providers, practitioners *authorship) {
	return cmp.Or(f.providers, c.providers), cmp.Or(f.practitioners, c.practitioners)
}

// assessField returns all of a field's reliability but its name. The caller must not change it.
func (a *Assessor) assessField(r *record, c unpackedContent, f *field) *schemas.FieldReliability {
	providers, practitioners := c.sourcesOf(f)
	assessed := a.assess(providers, practitioners, r.content())
	if len(r.confirmations) == 0 && r.content().Verifiers == "" {
		return assessed
	}
	if by := a.confirmed(r, f.name, practitioners); by != nil {
		return new(assessment.Confirm(*assessed, by))
	}
	return assessed
}

func (a *Assessor) wholeField(r *record, c unpackedContent, f *field) schemas.FieldReliability {
	whole := *a.assessField(r, c, f)
	whole.Name, whole.Display, whole.Status = f.name, f.display, f.status
	return whole
}

// detailsOf sums up what a reader of a field acts on. For one that is rated and
// not confirmed it is the verdict's rank, as in the results of format 1.
func detailsOf(f *schemas.FieldReliability) uint64 {
	const unratedBit = 4
	details := uint64(f.Verdict.Rank())
	if !f.Rated {
		details |= unratedBit
	}
	if c := f.Confirmed; c != nil {
		details = publication.Mix(publication.Mix(details, xxhash.Sum64String(c.Practitioner)), uint64(c.Time.UnixMicro()))
	}
	return details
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
		f := a.assessField(r, c, &c.fields[i])
		verdicts, worst = publication.Mix(verdicts, detailsOf(f)), min(worst, f.Verdict.Rank())
	}
	fresh.Outcome = publication.NewOutcome(verdicts, worst, r.content().FromFHIR)
	return fresh, !fresh.Matches(newest)
}

// reliability assesses a record. Its revision is that of the newest result.
func (a *Assessor) reliability(r *record) *schemas.Reliability {
	result := r.result()
	if !r.live() {
		result.Verdict, result.Withdrawn = schemas.Uncertain, true
		return result
	}
	c := a.unpack(r.content())
	result.Fields = make([]schemas.FieldReliability, len(c.fields))
	for i := range c.fields {
		result.Fields[i] = a.wholeField(r, c, &c.fields[i])
	}
	result.Score, result.Verdict = assessment.Record(result.Fields)
	return result
}
