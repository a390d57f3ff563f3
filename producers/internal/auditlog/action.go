package auditlog

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// An Event is what an entry says about the kind of thing that happened.
type Event struct {
	Types    []string // DICOM's EventID; FHIR's type, or category in R5
	Subtypes []string // DICOM's EventTypeCode; FHIR's subtype, or code in R5
	Action   string   // C, R, U, D or E
	Outcome  string
	Requests []Request
}

// A Request is what a logged query or HTTP request says of itself.
type Request struct {
	Method    string // in capitals, or ""
	Operation string // such as $everything
	Search    bool   // it has the form of a search
	Typed     bool   // its path names a resource type, which a batch's does not
}

// Reach says when an event is an access.
type Reach int

const (
	// Never is for a login and the like, whatever patient it names.
	Never Reach = iota
	// IfNamed is for an event that touched a patient's data only if it names some.
	IfNamed
	// Always is for an event that touched somebody's data, even if it does not say whose.
	Always
)

// DICOM's event codes (PS3.16, CID 400 and 401).
const (
	applicationActivity = "110100"
	beginTransfer       = "110102"
	transferred         = "110104"
	studyDeleted        = "110105"
	exported            = "110106"
	imported            = "110107"
	networkEntry        = "110108"
	queried             = "110112"
	securityAlert       = "110113"
	authentication      = "110114"
	applicationStart    = "110120"
	applicationStop     = "110121"
	login               = "110122"
	logout              = "110123"
)

// consentDecision is the subtype that IHE BALP gives to an authorisation.
const consentDecision = "AuthZ-Consent"

// meanings lists the codes that decide an action by themselves: FHIR's
// interactions, ISO 21089's lifecycle events, IHE's transactions, the Swiss
// audit trail's events, and DICOM's. Of an event's several codes the one in the
// earliest row decides.
var meanings = []struct {
	action schemas.Action
	codes  []string
}{
	{schemas.ActionDisclose, []string{"disclose", "disclosure", "transmit", beginTransfer, transferred}},
	{schemas.ActionSearch, []string{
		"search", "search-type", "search-system", "search-compartment", "ATC_DOC_SEARCH", queried,
		"ITI-9", "ITI-18", "ITI-21", "ITI-22", "ITI-38", "ITI-45", "ITI-47", "ITI-51", "ITI-55",
		"ITI-66", "ITI-67", "ITI-78", "ITI-81", "ITI-83", "PCC-44",
	}},
	{schemas.ActionRead, []string{
		"read", "vread", "history", "history-instance", "history-type", "history-system", "access",
		"ATC_DOC_READ", "ATC_LOG_READ", "ITI-17", "ITI-39", "ITI-43", "ITI-68", "RAD-69",
	}},
	{schemas.ActionDelete, []string{"delete", "destroy", "ATC_DOC_DELETE", "ITI-62", "ITI-86", studyDeleted}},
	{schemas.ActionWrite, []string{
		"create", "update", "patch", "originate", "amend", "attest", "merge", "unmerge", "receive",
		"ATC_DOC_CREATE", "ATC_DOC_UPDATE", "ITI-14", "ITI-15", "ITI-41", "ITI-42", "ITI-57", "ITI-65", "ITI-105",
	}},
}

// The operations that are known to reveal nothing. Any other may.
var (
	deletingOperations = []string{"$erase", "$expunge", "$purge", "$bulk-delete", "$delete-expunge"}
	writingOperations  = []string{"$meta-add", "$meta-delete", "$merge", "$import", "$submit", "$submit-data", "$add", "$remove"}
)

// Judge returns what the event did, and when it counts as an access. An event
// that nothing marks as anything else is a read, since a read that is missing
// from an audit does more harm than one too many.
//
// The subtype decides first, then the type, and the action code last. That code
// describes the logging system's side: a retrieval is an import with C to the
// consumer, and a submission an export with R to the source.
func (e Event) Judge() (schemas.Action, Reach) {
	for _, codes := range [][]string{e.Subtypes, e.Types} {
		for _, m := range meanings {
			if has(codes, m.codes...) {
				return m.action, Always
			}
		}
		switch {
		case has(codes, consentDecision) && e.Failed():
			return schemas.ActionRead, IfNamed // no read will follow to tell of the attempt
		case has(codes, consentDecision, "capabilities", authentication, login, logout, applicationStart, applicationStop):
			return "", Never
		}
	}
	action, stated := e.fromRequestOrAction()
	if has(e.Types, applicationActivity, networkEntry, securityAlert) || !stated && e.Requests == nil && !has(e.Subtypes, "operation") {
		return action, IfNamed
	}
	return action, Always
}

// fromRequestOrAction judges an event whose codes do not decide by themselves.
func (e Event) fromRequestOrAction() (action schemas.Action, stated bool) {
	code := strings.ToUpper(strings.TrimSpace(e.Action))
	all := func(is func(Request) bool) bool {
		return e.Requests != nil && !slices.ContainsFunc(e.Requests, func(r Request) bool { return !is(r) })
	}
	switch {
	case has(e.Types, exported) && code != "C" && code != "U" && code != "D":
		return schemas.ActionDisclose, true
	// Some servers log every POST as C, also that of a search. But a bare query
	// string beside C, U or D is the condition of a write.
	case slices.ContainsFunc(e.Requests, func(r Request) bool {
		return r.Search && (r.Method != "" || r.Operation != "" || code != "C" && code != "U" && code != "D")
	}):
		return schemas.ActionSearch, true
	case code == "R", code == "C" && e.mayRevealByOperation():
		return schemas.ActionRead, true
	case code == "D", has(e.Subtypes, deletingOperations...), all(Request.deletes):
		return schemas.ActionDelete, true
	case code == "C", code == "U", has(e.Types, imported), has(e.Subtypes, writingOperations...),
		all(func(r Request) bool { return r.writes() || r.deletes() }):
		return schemas.ActionWrite, true
	}
	return schemas.ActionRead, false
}

// mayRevealByOperation reports an operation that is not known only to write or delete.
func (e Event) mayRevealByOperation() bool {
	names := slices.DeleteFunc(slices.Clone(e.Subtypes), func(code string) bool { return !strings.HasPrefix(code, "$") })
	for _, r := range e.Requests {
		if r.Operation != "" {
			names = append(names, r.Operation)
		}
	}
	if len(names) == 0 {
		return has(e.Subtypes, "operation")
	}
	return !has(names, writingOperations...) && !has(names, deletingOperations...)
}

func (r Request) deletes() bool {
	return r.Method == http.MethodDelete || slices.Contains(deletingOperations, r.Operation)
}

func (r Request) writes() bool {
	if r.Operation != "" {
		return slices.Contains(writingOperations, r.Operation)
	}
	return r.Method == http.MethodPut || r.Method == http.MethodPatch || r.Method == http.MethodPost && r.Typed
}

// Failed reports whether the outcome is known to be a failure: DICOM's 4, 8 or
// 12, an HTTP status from 400, or a word for one.
func (e Event) Failed() bool {
	if n, err := strconv.Atoi(e.Outcome); err == nil {
		return n == 4 || n == 8 || n == 12 || n >= 400
	}
	return has([]string{e.Outcome}, "error", "fatal", "failure", "failed", "denied", "deny", "forbidden")
}
