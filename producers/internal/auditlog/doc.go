// Package auditlog judges an entry of a security log: what it did with a
// patient's data, and who got that data.
//
// FHIR's AuditEvent and DICOM's audit message, which IHE ATNA carries, are one
// model in two syntaxes. The package takes the codes that both share and knows
// neither syntax. Codes are compared in any letter case and without their
// systems, which logs often leave out or misspell.
package auditlog

import (
	"slices"
	"strings"
)

// has reports whether any of the codes is among the wanted ones.
func has(codes []string, wanted ...string) bool {
	return slices.ContainsFunc(codes, func(code string) bool {
		return slices.ContainsFunc(wanted, func(w string) bool { return strings.EqualFold(code, w) })
	})
}
