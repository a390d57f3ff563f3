package table

import (
	"errors"
	"slices"

	"github.com/credence-health/credence/schemas"
)

// dropFillers says so where a row counts without one of its ids.
func (b *builder) dropFillers(event schemas.Event) {
	schemas.DropFillers(event)
	for _, k := range [...]key{keyProvider, keyPractitioner, keyRater, keyFieldProvider, keyFieldPractitioner, keySameAs} {
		cell := b.cells[k]
		hasFiller := schemas.IsFiller(cell) || k == keySameAs && cell != "" && slices.ContainsFunc(splitList(cell), schemas.IsFiller)
		if hasFiller && !namesNobody(event) {
			b.notice(b.line, "the column %q holds fillers, such as zeros or \"unknown\", in place of some ids: those rows count without them", b.layout.name(k))
		}
	}
}

// namesNobody reports whether [schemas.DropFillers] has had to leave a filler for want of a real id.
func namesNobody(event schemas.Event) bool {
	var ids []string
	switch e := event.(type) {
	case *schemas.Experience:
		ids = []string{e.Provider, e.Practitioner}
	case *schemas.Rating:
		ids = []string{e.Provider, e.Practitioner}
	case *schemas.Report:
		ids = []string{e.Provider, e.Practitioner}
	case *schemas.Sanction:
		ids = []string{e.Provider, e.Practitioner}
	case *schemas.Alias:
		ids = append([]string{e.ID}, e.SameAs...)
	}
	return slices.ContainsFunc(ids, schemas.IsFiller)
}

// explainFiller adds to the refusal of such an event what has become of its row.
func explainFiller(event schemas.Event, err error) error {
	if invalid, ok := errors.AsType[*schemas.InvalidError](err); ok && namesNobody(event) {
		return schemas.Refusal(invalid.Cause, "%s: the row counts for nobody, unless --map names a column with a real id", invalid.Detail)
	}
	return err
}
