package table

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

const skippedSignIn = "login or the like"

// signIn matches the events of a log that are about an account, and touch no patient's data.
var signIn = regexp.MustCompile(`(?i)(^|[^a-z])((log|sign)[- _]?(in|on|out|off)|auth|authentication|password|credentials?|mfa|timeout)($|[^a-z])`)

var errMayBeReport = refuse(schemas.CauseAmbiguous,
	"the columns fit the types report and access, and this row's action is none that an access has: choose one with --type")

// access keeps a row that lacks its reader or its patient. The first still shows
// in the patient's audit, and the second is counted, so that the gap is known.
func (b *builder) access() *schemas.Access {
	a := &schemas.Access{
		Time: b.when(schemas.StartOfDay), Doctor: b.id(keyDoctor), DoctorName: b.text(keyDoctorName), Indicators: b.indicators(),
	}
	if patients := b.patients(); len(patients) > 0 {
		a.Patient, b.otherPatients = patients[len(patients)-1], patients[:len(patients)-1]
	}
	if len(b.otherPatients)*max(len(a.Indicators), 1) > schemas.MaxItems {
		b.check(refuse(schemas.CauseLimit, "over the limit of %d for a row's patients times its indicators", schemas.MaxItems))
	}
	named := a.Doctor != "" || b.cells[keyPatient] != "" || b.cells[keyEvent] != "" || b.cells[keyMetric] != ""
	if named {
		a.Doctor = cmp.Or(a.Doctor, schemas.DoctorUnknown)
	}
	a.PatientUnknown = b.flag(keyPatientUnknown) || a.Patient == ""
	if isAbsent(a.Patient) && signIn.MatchString(b.cells[keyAction]) {
		b.skipped = skippedSignIn
		return a
	}
	b.readAction(a)
	a.Denied = a.Denied || b.refused(keyDenied) || b.refused(keySuccess)
	a.Recorded, a.Withdrawn = b.recorded(), b.withdrawn
	return a
}

func isAbsent(id string) bool { return id == "" || schemas.IsFiller(id) }

// otherActions are words that logs use beyond those of [schemas.ParseAction].
var otherActions = map[string]schemas.Action{
	"accessed": schemas.ActionRead, "printed": schemas.ActionRead, "downloaded": schemas.ActionRead, "display": schemas.ActionRead,
	"searched": schemas.ActionSearch, "queried": schemas.ActionSearch,
	"disclosed": schemas.ActionDisclose, "exported": schemas.ActionDisclose,
	"created": schemas.ActionWrite, "added": schemas.ActionWrite, "updated": schemas.ActionWrite, "modified": schemas.ActionWrite,
	"edited": schemas.ActionWrite, "put": schemas.ActionWrite, "patch": schemas.ActionWrite,
	"deleted": schemas.ActionDelete, "removed": schemas.ActionDelete,
}

// readAction leaves a read, which is the default, unnamed. So it does an action
// that is not understood: an audit had better show too much.
func (b *builder) readAction(a *schemas.Access) {
	cell := b.cells[keyAction]
	if cell == "" {
		return
	}
	meaning := b.Words.of(cell)
	action, err := schemas.ParseAction(meaning)
	if err != nil && meaning != wordSkip && meaning != wordDenied {
		action, err = schemas.ParseAction(cell)
		if other, ok := otherActions[strings.ToLower(cell)]; ok {
			action, err = other, nil
		}
	}
	switch failed, known := outcomeWords[strings.ToLower(cell)]; {
	case err == nil:
		if action != schemas.ActionRead {
			a.Action = action
		}
	case meaning == wordSkip:
		b.skipped = skippedByWord
	case b.layout.mayBeReports:
		b.check(errMayBeReport)
	case known || meaning == wordDenied:
		a.Denied = failed || meaning == wordDenied
	case schemas.AsksForDeletion(keyAction.String(), cell):
		b.check(errDeletionOfAccess(b.layout.name(keyAction)))
	default:
		b.unknownWord(keyAction, err)
	}
}

// outcomeWords say whether an attempt failed, whichever way round their column is named.
var outcomeWords = map[string]bool{
	"denied": true, "deny": true, "blocked": true, "forbidden": true, "failure": true, "failed": true, "fail": true,
	"success": false, "succeeded": false, "successful": false, "ok": false, "allowed": false, "allow": false, "granted": false,
}

// refused reads the cell of keyDenied or of keySuccess.
func (b *builder) refused(k key) bool {
	cell := b.cells[k]
	if cell == "" {
		return false
	}
	if failed, known := outcomeWords[strings.ToLower(cell)]; known || b.Words.of(cell) == wordDenied {
		return failed || !known
	}
	value, err := b.Words.flag(k, cell)
	if err != nil {
		b.unknownWord(k, err)
		return false
	}
	return value == (k == keyDenied)
}

func isResultColumn(folded string) bool {
	return slices.Contains([]string{"outcome", "result", "resulttype", "status"}, folded) || isHTTPStatusColumn(folded)
}

func isHTTPStatusColumn(folded string) bool {
	return slices.Contains([]string{"statuscode", "httpstatus", "httpstatuscode"}, folded)
}

// findDenial looks in columns such as "outcome" for a failed attempt. Their names
// have other uses too, so only a word for failure counts, or HTTP's status for a refusal.
func (s *sheet) findDenial(r row, c *cells) {
	for _, i := range s.layout.results {
		cell := strings.ToLower(cellAt(r.cells, i))
		if outcomeWords[cell] || isHTTPStatusColumn(s.layout.folded[i]) && (cell == "401" || cell == "403") {
			c[keyDenied] = "denied"
		}
	}
}
