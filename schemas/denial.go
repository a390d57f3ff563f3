package schemas

import (
	"strconv"
	"strings"
)

// Logs have many ways to say that an attempt failed or was refused. Ignored like
// other unknown keys, each would show a patient a read that never took place.

// A denialSign is how a key's value can say that an attempt was denied.
type denialSign uint8

const (
	neverDenial      denialSign = iota
	deniedWhenFalse             // success, allowed
	deniedWhenTrue              // is_denied, failed
	deniedByWord                // result, where a number is as likely a count
	deniedByDICOM               // outcome: a word, or DICOM's code for a failure
	deniedByHTTPCode            // status: a word, or an HTTP status from 400
)

// denialSignOf takes a name in any letter case, with any separators. The name of
// a nested key starts with the names of the objects around it.
func denialSignOf[S string | []byte](name S) denialSign {
	switch string(appendLetters(make([]byte, 0, maxLetters), name)) {
	case "success", "issuccess", "successful", "issuccessful", "succeeded", "allowed", "isallowed", "granted", "accessgranted", "permitted":
		return deniedWhenFalse
	case "denied", "isdenied", "accessdenied", "failed", "isfailed", "failure", "refused":
		return deniedWhenTrue
	case "result", "resulttype", "resultstatus", "accessresult", "decision", "outcomeresult":
		return deniedByWord
	case "outcome", "eventoutcome", "eventoutcomeindicator":
		return deniedByDICOM
	case "status", "statuscode", "errorcode", "httpstatus", "httpstatuscode", "httpresponsestatuscode",
		"responsecode", "responsestatus", "responsestatuscode":
		return deniedByHTTPCode
	}
	return neverDenial
}

// mayHoldDenial reports whether an object of this name is one in which logs say
// how a request ended, as the Elastic Common Schema does in event.outcome.
func mayHoldDenial(name []byte) bool {
	switch string(name) {
	case "event", "outcome", "http", "httpresponse", "response":
		return true
	}
	return false
}

// DenialKey reports whether a key or a column, such as success or status_code,
// can say that its access was denied.
func DenialKey(name string) bool { return denialSignOf(name) != neverDenial }

// SaysDenied reports whether a key and its value say that their access failed or
// was refused. A value that it does not know leaves the access a read, since an
// audit had better show too much.
func SaysDenied(name, value string) bool {
	sign := denialSignOf(name)
	if sign == neverDenial {
		return false
	}
	if failed, known := ParseAttempt(value); known {
		return failed
	}
	value = strings.TrimSuffix(value, ".0") // as pandas writes a column of codes that has gaps
	var denied bool
	switch sign {
	case deniedWhenFalse:
		_, denied = match(value, "false", "f", "no", "n", "0")
	case deniedWhenTrue:
		_, denied = match(value, "true", "t", "yes", "y", "1")
	case deniedByDICOM:
		_, denied = match(value, "4", "8", "12")
	case deniedByHTTPCode:
		status, _ := strconv.Atoi(value)
		denied = 400 <= status && status <= 599
	default:
	}
	return denied
}

// ParseAttempt reads a word for how an attempt ended, such as "Failure" or "ok".
func ParseAttempt(word string) (failed, known bool) {
	switch string(appendLetters(make([]byte, 0, maxLetters), word)) {
	case "denied", "deny", "accessdenied", "permissiondenied", "blocked", "forbidden", "unauthorized", "unauthorised",
		"refused", "rejected", "failure", "failed", "fail", "error", "unsuccessful":
		return true, true
	case "success", "succeeded", "successful", "ok", "allowed", "allow", "granted":
		return false, true
	}
	return false, false
}
