// Package patients keeps the patients' side of Credence in the store's shards:
// records, audit commands, recommendation requests, and what was published of
// each. Their accesses are the business of package accesslog, and FHIR resources
// that of package links. Package identity says which ids are one patient, and
// package cases which reads nothing explains.
//
// A [Packer] turns events into facts for the journal. The [Owner] of a shard files
// those facts, notes a task for each result that may now be needed, and works
// through its tasks. A [Reader] answers from what the owners have committed.
//
// A shard has these keys, each a hash:
//
//	r PATIENT    by record: its versions, its newest result, and its confirmations
//	q PATIENT    by question: likewise
//	a AGENT      by patient: a mark that the agent wrote or confirmed in their record
//	e PATIENT    by request or time: what AuditEvents say of them
//	v PATIENT    by code: what it means in their records, if it was ever sought
//	z PATIENT    a mark that a record with a restricted field has expired
//	u BUCKET     by load and page: what the load has touched
//	tasks        by number: a list of unfinished tasks
//	inbox        by number: accesses that wait to be folded into the logs
//
// The package logs nothing, and its errors name no patient.
package patients

import (
	"strconv"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

const (
	recordsPrefix         = "r"
	questionsPrefix       = "q"
	agentPrefix           = "a"
	sightingsPrefix       = "e"
	vocabularyPrefix      = "v"
	lostRestrictionPrefix = "z"
	loadsPrefix           = "u"
	tasksKey              = "tasks"
	inboxKey              = "inbox"
)

// patientCell returns a cell under one of a patient's keys. It shares no memory with its arguments.
func patientCell(prefix, patient, field string) store.Cell {
	both, cut := prefix+patient+field, len(prefix)+len(patient)
	return store.Cell{Shard: shard.Of(patient), Key: both[:cut], Field: both[cut:]}
}

func patientOf(c store.Cell) string { return c.Key[1:] }

func keyOf(c store.Cell) store.Scan { return store.Scan{Shard: c.Shard, Key: c.Key} }

func agentKey(who schemas.Agent) string {
	return agentPrefix + string(rune(agents.Tag(who.Kind))) + who.ID
}

func numberedCell(s store.Shard, key string, number int64) store.Cell {
	return store.Cell{Shard: s, Key: key, Field: strconv.FormatInt(number, 10)}
}
