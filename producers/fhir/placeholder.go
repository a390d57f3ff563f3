package fhir

import (
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// isPlaceholder reports whether an id of a resource of some type is what a
// system wrote for want of one. Taken for an id, it would make one person, or
// one record, of all that lack one.
//
// A filler such as 0 or "pending" is a placeholder only where it may stand for
// a person or an organisation. Other resources do get such ids.
func isPlaceholder(kind, id string) bool {
	const uuidDigits = 32
	if isTemplate(id) {
		return true
	}
	switch kind {
	case "", patient, practitioner, practitionerRole, organization, relatedPerson, person:
		return schemas.IsFiller(id) || slices.Contains(absentReasons, id)
	}
	return id == "null" || id == "undefined" || id == "None" || len(id) >= uuidDigits && strings.Trim(id, "0-") == ""
}

// absentReasons are those codes of FHIR's data-absent-reason that are not common fillers.
var absentReasons = []string{
	"asked-unknown", "temp-unknown", "not-asked", "asked-declined", "masked", "not-applicable", "data-absent-reason",
}

// isTemplate reports a variable that was never filled in, such as {id},
// ${patient}, <id>, :id or %s. A GUID in braces is a real id.
func isTemplate(id string) bool {
	const bracedGUID = 38
	if id == "" {
		return false
	}
	switch id[0] {
	case '{':
		return len(id) != bracedGUID || id[1] == '{'
	case '<', '[':
		return !strings.ContainsAny(id, "123456789")
	case ':':
		return strings.HasSuffix(strings.ToLower(id), "id")
	case '$':
		return strings.HasPrefix(id, "${")
	case '%':
		return id == "%s" || id == "%d" || strings.HasPrefix(strings.ToUpper(id), "%7B")
	}
	return false
}

// cleaned returns the identifier as ids are compared, or nothing for a placeholder.
func (id identifier) cleaned() identifier {
	id = identifier{schemas.CleanID(id.system), schemas.CleanID(id.value)}
	if id.value == "" || isPlaceholder("", id.value) || saysAbsent(id.system) {
		return identifier{}
	}
	return id
}

// saysAbsent reports whether a system or an extension is one that explains a missing value.
func saysAbsent(url string) bool {
	return strings.HasSuffix(url, "data-absent-reason") || strings.HasSuffix(url, "NullFlavor") || strings.HasSuffix(url, "nullFlavor")
}

// cleaned returns the reference as ids are compared. Of a placeholder only the
// target's type and display name are left.
func (f ref) cleaned() ref {
	switch f.form {
	case byIdentifier:
		f.identifier = f.identifier.cleaned()
	case byID, byURL:
		if f.value = schemas.CleanID(f.value); isPlaceholder(f.kind, f.value) {
			f.value = ""
		}
	case byContainedID:
		f.value = schemas.CleanID(f.value)
		return f
	case byNothing:
	}
	if f.value == "" {
		f.form, f.version = byNothing, ""
		if f.kind != medication && isPlaceholder("", f.display) {
			f.display = ""
		}
	}
	return f
}
