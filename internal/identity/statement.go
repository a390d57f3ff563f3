package identity

import (
	"slices"
	"time"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A Statement is what one version of an alias or of a FHIR Patient says of its own id.
type Statement struct {
	Time      time.Time // zero if it has none
	Withdrawn bool
	// Claims are the patient's other ids, and Survivors those that have replaced this one.
	Claims, Survivors []string
	// Identifiers are claims too, but give way to a FHIR Patient that has one as its id.
	Identifiers []string
}

// named returns all other ids.
func (s Statement) named() []string { return slices.Concat(s.Claims, s.Survivors, s.Identifiers) }

// change replaces each list of ids.
func (s *Statement) change(to func([]string) []string) {
	s.Claims, s.Survivors, s.Identifiers = to(s.Claims), to(s.Survivors), to(s.Identifiers)
}

type packedStatement string

func (s Statement) pack() packedStatement {
	var w pack.Writer
	w.Time(s.Time)
	w.Bool(s.Withdrawn)
	w.Texts(s.Claims)
	w.Texts(s.Survivors)
	w.Texts(s.Identifiers)
	return packedStatement(w)
}

func (p packedStatement) unpack() Statement {
	r := pack.NewReader(string(p))
	return Statement{r.Time(), r.Bool(), r.Texts(nil), r.Texts(nil), r.Texts(nil)}
}

type history = versions.History[packedStatement]

func packHistory(h history) string {
	var w pack.Writer
	for _, v := range h {
		w.Text(string(v.Content))
		v.Write(&w)
	}
	return string(w)
}

func unpackHistory(row string) (h history, err error) {
	r := pack.NewReader(row)
	for r.More() {
		h = append(h, versions.Read(packedStatement(r.Text()), r))
	}
	return h, r.Err()
}

// PackAlias writes the facts of an alias of the kind [schemas.PatientKind] or [schemas.MergedPatientKind].
func PackAlias(to *shard.Sections, e *schemas.Alias, stamp schemas.Stamp) {
	from, s := FromAlias, Statement{Time: e.Time, Withdrawn: e.Withdrawn, Claims: e.SameAs}
	if e.Kind == schemas.MergedPatientKind {
		from, s.Claims, s.Survivors = FromMerge, nil, e.SameAs
	}
	Pack(to, from, e.ID, s, versions.MadeOrDated(versions.At(e.Recorded), e.Time, e.Withdrawn), stamp)
}

// Pack writes one version of a statement to the shard of its id, and a hint to that of each id that it names.
func Pack(to *shard.Sections, from Source, id string, s Statement, made versions.Made, stamp schemas.Stamp) {
	if id = schemas.CleanID(id); s.Withdrawn {
		s = Statement{Time: s.Time, Withdrawn: true}
	}
	s.change(func(ids []string) []string { return othersThan(id, ids) })
	w := begin(to, id, string(from))
	w.Text(string(s.pack()))
	versions.Version[packedStatement]{Made: made, First: stamp}.Write(w)
	for _, other := range s.named() {
		begin(to, other, hintPrefix+id).Time(s.Time)
	}
}

func begin(to *shard.Sections, id, field string) *pack.Writer {
	w := to.To(shard.Identities, shard.Of(id))
	w.Text(id)
	w.Text(field)
	return w
}

// othersThan returns a sorted set of clean ids, without one and without fillers.
func othersThan(own string, ids []string) (others []string) {
	for _, id := range ids {
		if id = schemas.CleanID(id); id != "" && id != own && !schemas.IsFiller(id) {
			others = append(others, id)
		}
	}
	slices.Sort(others)
	return slices.Compact(others)
}
