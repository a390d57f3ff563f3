package table

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// OpenEMR logs "view" when a chart is opened, and SQL statements as an area and
// a verb, such as "patient-record-select". Only the area "patient-record" gets
// the patient's id: lab results, orders and appointments are logged under 0.
// Modules add events of their own, so whatever is not known here is a read.
// See src/Common/Logging/EventAuditLogger.php in OpenEMR's source.
var (
	openEMRSignIn         = regexp.MustCompile(`^(log(in|out)|auth|password|credential)\b`) // the portal logs these with a patient
	openEMRAdministration = regexp.MustCompile(`^(security|backup)`)
	openEMRWrite          = regexp.MustCompile(`(^|[- ])(insert|update|replace)$`)
	openEMRDeletion       = regexp.MustCompile(`(^|[- ])delete$`)
	// The log viewer puts the recipient of a disclosure in the comments.
	openEMRRecipient = regexp.MustCompile(`^Recipient Name:([^;]*);`)
)

func prepareOpenEMR(b *builder) {
	c := b.cells
	event := strings.ToLower(c[keyEvent])
	if event == "view" && isAbsent(c[keyPatient]) {
		c[keyPatient] = patientInComments(c[keyComments])
	}
	switch word := b.Words.of(event); {
	case word == wordSkip:
		b.skipped = skippedByWord
	case isActionMeaning(word):
		c[keyAction] = word
	case openEMRSignIn.MatchString(event), isAbsent(c[keyPatient]) && (signIn.MatchString(event) || openEMRAdministration.MatchString(event)):
		b.skipped = skippedSignIn
	case event == "http-request-update": // any POST, which is also how reports are asked for
	case openEMRWrite.MatchString(event):
		c[keyAction] = string(schemas.ActionWrite)
	case openEMRDeletion.MatchString(event):
		c[keyAction] = string(schemas.ActionDelete)
	case strings.HasPrefix(event, "disclosure"):
		if m := openEMRRecipient.FindStringSubmatch(c[keyComments]); m != nil {
			c[keyRecipient] = cmp.Or(c[keyRecipient], strings.TrimSpace(m[1]))
		}
		c[keyAction], c[keyDoctor] = string(schemas.ActionDisclose), cmp.Or(c[keyRecipient], c[keyDoctor])
	}
	// A patient's session runs as "portal-user". "portal-dashboard" is the staff's side of the portal.
	if c[keyDoctor] == "portal-user" || c[keyLogFrom] == "patient-portal" || c[keyLogFrom] == "onsite-portal" {
		c[keyDoctor] = schemas.DoctorSelf
	}
	if namesNoData(c[keyIndicators], event) {
		c[keyIndicators] = ""
	}
}

// patientInComments finds the id that older versions log for "view". The log
// table may hold its comments in base64.
func patientInComments(comments string) string {
	if decoded, err := base64.StdEncoding.DecodeString(comments); err == nil && !allDigits(comments) {
		comments = string(decoded)
	}
	if allDigits(comments) {
		return comments
	}
	return ""
}

// namesNoData reports whether a category, mapped to the indicators, only repeats
// its event or the event's area. The access may then have shown any part of the chart.
func namesNoData(category, event string) bool {
	switch category = strings.ToLower(category); category {
	case event, "view", "patient-record", "order", "other", "patient portal":
		return true
	}
	return strings.HasPrefix(category, "http-request")
}
