package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// showsContext reports whether a header is that of its type of context beyond doubt. Those types
// need so little that a log with one column misnamed would else pass for a list of staff or of watches.
func (l *layout) showsContext() bool {
	switch {
	case len(l.missing) > 0:
		return false
	case l.eventType == schemas.TypeRelationship: // a log may have a column "kind" too
		return len(l.unknown) == 0 || l.folded[l.columns[keyKind]] != "kind"
	case l.eventType == schemas.TypeWatch:
		return l.has(keyUntil) && len(l.unknown) <= 1 // such as the reason
	case l.eventType == schemas.TypeStaff && slices.ContainsFunc(l.unknown, func(name string) bool { return strings.Contains(fold(name), "patient") }):
		return false
	}
	return slices.ContainsFunc(l.signs, l.has)
}

func (b *builder) staff() *schemas.Staff {
	return &schemas.Staff{
		ID: b.id(keyID), Time: b.when(schemas.DayEdge(b.withdrawn)), Name: b.text(keyName), Role: b.text(keyRole), Department: b.text(keyDepartment),
		Service: b.flag(keyService), OwnPatient: b.id(keyOwnPatient), Ended: b.time(keyEnded, schemas.EndOfDay), Recorded: b.recorded(), Withdrawn: b.withdrawn,
	}
}

func (b *builder) encounter() *schemas.Encounter {
	return &schemas.Encounter{
		ID: b.id(keyID), Patient: b.patient(), From: b.time(keyFrom, schemas.StartOfDay), To: b.time(keyTo, schemas.EndOfDay),
		Department: b.text(keyDepartment), Staff: b.ids(keyStaff), Recorded: b.recorded(), Withdrawn: b.withdrawn,
	}
}

// kin has what lists of relatives write in place of a kind.
var kin = map[string]schemas.Tie{
	"relative": schemas.Family, "spouse": schemas.Family, "husband": schemas.Family, "wife": schemas.Family, "partner": schemas.Family,
	"parent": schemas.Family, "mother": schemas.Family, "father": schemas.Family, "child": schemas.Family, "son": schemas.Family,
	"daughter": schemas.Family, "sibling": schemas.Family, "brother": schemas.Family, "sister": schemas.Family,
	"sameaddress": schemas.Household, "roommate": schemas.Household, "colleague": schemas.Coworker, "coworker": schemas.Coworker,
}

func (b *builder) relationship() *schemas.Relationship {
	kind := gradeOf(b, keyKind, func(cell string) (schemas.Tie, error) { return schemas.ParseTie(cmp.Or(string(kin[fold(cell)]), cell)) })
	return &schemas.Relationship{
		Time: b.when(schemas.DayEdge(b.withdrawn)), Doctor: b.id(keyDoctor), Patient: b.patient(), Kind: kind, Recorded: b.recorded(), Withdrawn: b.withdrawn,
	}
}

func (b *builder) watch() *schemas.Watch {
	return &schemas.Watch{
		Time: b.when(schemas.StartOfDay), Patient: b.patient(), Until: b.time(keyUntil, schemas.EndOfDay), Recorded: b.recorded(), Withdrawn: b.withdrawn,
	}
}
