// Package identity says which ids are one patient.
//
// A patient alias and a FHIR Patient each make a [Statement] about their own id. Facts
// keep the id that they came with, and a reader joins them with [Resolve]. So when a
// statement is withdrawn or undone, nothing has to be moved for the ids to part.
//
// Joining two people would show one the other's data. So an id that several
// patients claim joins none of them, unless they are one patient already.
//
// A shard has one key for each id, a hash:
//
//	m ID    "alias", "merge", "fhir": the versions of its own statements
//	        "<" OTHER: a hint that a statement of the other id has named it
//	        "!" TIME: a mark that a patient who had named it was erased then
//
// A hint is never taken back. A reader asks the other id whether it still holds.
package identity

import (
	"strings"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// Prefix begins the package's keys.
const Prefix = "m"

// A Source is what makes a statement. The values are stored.
type Source string

// The sources.
const (
	FromAlias Source = "alias"
	FromMerge Source = "merge" // an alias of the kind [schemas.MergedPatientKind]
	FromFHIR  Source = "fhir"
)

const hintPrefix, erasedClaimPrefix = "<", "!"

// KeyOf returns the key of an id.
func KeyOf(id string) store.Scan { return store.Scan{Shard: shard.Of(id), Key: Prefix + id} }

func cellOf(id, field string) store.Cell {
	return store.Cell{Shard: shard.Of(id), Key: Prefix + id, Field: strings.Clone(field)}
}
