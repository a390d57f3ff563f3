package fhir

import (
	"regexp"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// Server returns the base URL that the resource's ids are valid under, in lower case and without
// its scheme. It is "" if no Bundle has said, or if no other server can have those ids.
//
// Ids are read without their base URL, so resources of two servers must not meet in one store:
// the second server's patient 7 would be taken for the first's.
func (r *Resource) Server() string { return r.server }

// ErrOtherServer returns the refusal of a resource whose [Resource.Server] is not the store's.
func ErrOtherServer() *schemas.InvalidError {
	return schemas.Refusal(schemas.CauseAmbiguous, "the resource has another base URL than earlier ones, and two servers may give one id to two "+
		"patients: give each server its own --namespace or --data, or pass --shared-ids if their ids are one set")
}

// serverOf returns the base of a URL that ends in Type/id, or "".
func (d Decoder) serverOf(url string) string {
	_, address, absolute := strings.Cut(url, "://")
	if d.SharedIDs || !absolute {
		return ""
	}
	at := parseReference(url).cleaned()
	base, _, found := strings.Cut(address, "/"+at.kind+"/")
	if at.form != byID || !found {
		return ""
	}
	if len(base) > schemas.MaxNameBytes {
		base = contentID([]byte(base))
	}
	return strings.ToLower(base)
}

// An audit repository logs the reads of other servers. Its own base URL says
// nothing of the ids in an AuditEvent that gives them in full.
var absoluteReference = regexp.MustCompile(`"reference"\s*:\s*"https?:`)

var isUUID = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString

// hasLocalIDs reports whether the resource has, or refers to, an id that another server could give to something else.
func (r *Resource) hasLocalIDs() bool {
	if r.kind != auditEvent && !isUUID(r.id) { // an AuditEvent is known by its content
		return true
	}
	for m := range r.family() {
		for f := range m.refs() {
			if f.form == byID && !isUUID(f.value) {
				return true
			}
		}
	}
	return false
}

// entryURL returns the fullUrl from which [Decode] would read the same, or "".
func (r *Resource) entryURL() string {
	switch {
	case r.server != "":
		return "https://" + r.server + "/" + r.Key()
	case r.url != "":
		return fullURL(r.url)
	}
	return ""
}
