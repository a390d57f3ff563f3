package table

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/credence-health/credence/schemas"
)

const skippedSignIn = "login or the like"

// signIn matches the events of a log that are about an account, and touch no patient's data.
var signIn = regexp.MustCompile(`(?i)(^|[^a-z])((log|sign)[- _]?(in|on|out|off)|auth|authentication|password|credentials?|mfa|timeout)($|[^a-z])`)

var errMayBeReport = schemas.Refusal(schemas.CauseAmbiguous,
	"the columns fit the types report and access, and this row's action is none that an access has: choose one with --type")

// access keeps a row that lacks its reader or its patient. The first still shows
// in the patient's audit, and the second is counted, so that the gap is known.
func (b *builder) access() *schemas.Access {
	a := &schemas.Access{
		Time: b.when(schemas.StartOfDay), Doctor: b.id(keyDoctor), DoctorName: b.text(keyDoctorName), Indicators: b.indicators(),
		Purpose: schemas.ShortPurpose(b.text(keyPurpose)), Restricted: schemas.SaysRestricted(b.cells[keyRestricted]),
	}
	if patients := b.patients(); len(patients) > 0 {
		a.Patient, b.otherPatients = patients[len(patients)-1], patients[:len(patients)-1]
	}
	if len(b.otherPatients)*max(len(a.Indicators), 1) > schemas.MaxItems {
		b.check(schemas.Refusal(schemas.CauseLimit, "over the limit of %d for a row's patients times its indicators", schemas.MaxItems))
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
		// In JSON these two may mean that the event itself was deleted, and are refused.
		if strings.EqualFold(cell, "deleted") || strings.EqualFold(cell, "removed") {
			action, err = schemas.ActionDelete, nil
		}
	}
	switch failed, known := schemas.ParseAttempt(cell); {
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

// refused reads the cell of keyDenied or of keySuccess.
func (b *builder) refused(k key) bool {
	cell := b.cells[k]
	if cell == "" {
		return false
	}
	if failed, known := schemas.ParseAttempt(cell); known || b.Words.of(cell) == wordDenied {
		return failed || !known
	}
	value, err := b.Words.flag(k, cell)
	if err != nil {
		b.unknownWord(k, err)
		return false
	}
	return value == (k == keyDenied)
}

// findDenial looks in columns such as "outcome" for a failed attempt.
func (s *sheet) findDenial(r row, c *cells) {
	for _, i := range s.layout.results {
		if schemas.SaysDenied(s.layout.folded[i], cellAt(r.cells, i)) {
			c[keyDenied] = wordDenied
		}
	}
}
