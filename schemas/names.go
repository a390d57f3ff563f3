package schemas

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// A key is a name in an event's JSON that means something to some type.
type key uint8

const (
	keyName key = iota
	keyDisplay
	keyProvider
	keyPractitioner
	keyType
	keyID
	keyTime
	keyWithdrawn
	keyOutcome
	keyLevel
	keyRater
	keySeverity
	keyKind
	keySameAs
	keyPatient
	keyFields
	keyDoctor
	keyDoctorName
	keyIndicators
	keyFrom
	keyTo
	keyHistory
	keyLimit
	keyRecorded
	keyAction
	keyDenied
	keyPatientUnknown
	keyStatus
	keyProviderFrom
	keyPractitionerFrom
	keyUntil
	keyRecord
	keyField
	keyRole
	keyDepartment
	keyService
	keyOwnPatient
	keyEnded
	keyStaff
	keyPurpose
	keyRestricted
	keyResourceType

	keyCount
	keyUnknown = keyCount
)

var keyNames = [keyCount]string{
	keyName: "name", keyDisplay: "display", keyProvider: "provider", keyPractitioner: "practitioner",
	keyType: "type", keyID: "id", keyTime: "time", keyWithdrawn: "withdrawn", keyOutcome: "outcome",
	keyLevel: "level", keyRater: "rater", keySeverity: "severity", keyKind: "kind", keySameAs: "same_as",
	keyPatient: "patient", keyFields: "fields", keyDoctor: "doctor", keyDoctorName: "doctor_name",
	keyIndicators: "indicators", keyFrom: "from", keyTo: "to", keyHistory: "history", keyLimit: "limit",
	keyRecorded: "recorded", keyAction: "action", keyDenied: "denied", keyPatientUnknown: "patient_unknown",
	keyStatus: "status", keyProviderFrom: "provider_from", keyPractitionerFrom: "practitioner_from", keyResourceType: "resourceType",
	keyUntil: "until", keyRecord: "record", keyField: "field",
	keyRole: "role", keyDepartment: "department", keyService: "service", keyOwnPatient: "own_patient", keyEnded: "ended",
	keyStaff: "staff", keyPurpose: "purpose", keyRestricted: "restricted",
}

func (k key) String() string { return keyNames[k] }

// keyNamed takes a name in lower case. The compiler turns the switch into a
// few comparisons of machine words, which a map cannot match.
func keyNamed(name []byte) key {
	switch string(name) {
	case "name":
		return keyName
	case "display":
		return keyDisplay
	case "provider":
		return keyProvider
	case "practitioner":
		return keyPractitioner
	case "type":
		return keyType
	case "id":
		return keyID
	case "time":
		return keyTime
	case "withdrawn":
		return keyWithdrawn
	case "outcome":
		return keyOutcome
	case "level":
		return keyLevel
	case "rater":
		return keyRater
	case "severity":
		return keySeverity
	case "kind":
		return keyKind
	case "same_as":
		return keySameAs
	case "patient":
		return keyPatient
	case "fields":
		return keyFields
	case "doctor":
		return keyDoctor
	case "doctor_name":
		return keyDoctorName
	case "indicators":
		return keyIndicators
	case "from":
		return keyFrom
	case "to":
		return keyTo
	case "history":
		return keyHistory
	case "limit":
		return keyLimit
	case "recorded":
		return keyRecorded
	case "action":
		return keyAction
	case "denied":
		return keyDenied
	case "patient_unknown":
		return keyPatientUnknown
	case "status":
		return keyStatus
	case "provider_from":
		return keyProviderFrom
	case "practitioner_from":
		return keyPractitionerFrom
	case "until":
		return keyUntil
	case "record":
		return keyRecord
	case "field":
		return keyField
	case "role":
		return keyRole
	case "department":
		return keyDepartment
	case "service":
		return keyService
	case "own_patient":
		return keyOwnPatient
	case "ended":
		return keyEnded
	case "staff":
		return keyStaff
	case "purpose":
		return keyPurpose
	case "restricted":
		return keyRestricted
	case "resourcetype":
		return keyResourceType
	}
	return keyUnknown
}

type keySet uint64

const (
	allKeys   keySet = 1<<keyCount - 1
	fieldKeys keySet = 1<<keyName | 1<<keyDisplay | 1<<keyProvider | 1<<keyPractitioner | 1<<keyStatus | 1<<keyRestricted
	listKeys  keySet = 1<<keySameAs | 1<<keyFields | 1<<keyIndicators | 1<<keyStaff
)

func (s keySet) has(k key) bool { return s&(1<<k) != 0 }

func (s *keySet) add(k key) { *s |= 1 << k }

// unknownKeys lists the names in one event that no type uses.
type unknownKeys struct {
	keys []unknownKey
	text []byte // each name as it was written, then in lower case
}

type unknownKey struct {
	owner             int32 // the offset of the object that has it
	start, lower, end int32
}

func (u *unknownKeys) reset() { u.keys, u.text = u.keys[:0], u.text[:0] }

// add returns the name in lower case.
func (u *unknownKeys) add(owner int64, quoted []byte) []byte {
	start := len(u.text)
	u.text = appendUnquoted(u.text, quoted)
	lower := len(u.text)
	u.text = append(u.text, u.text[start:]...)
	lowerASCII(u.text[lower:])
	u.keys = append(u.keys, unknownKey{int32(owner), int32(start), int32(lower), int32(len(u.text))})
	return u.text[lower:]
}

// repeated reports whether one object has the same name twice.
func (u *unknownKeys) repeated() bool {
	compare := func(a, b unknownKey) int {
		return cmp.Or(cmp.Compare(a.owner, b.owner), bytes.Compare(u.text[a.lower:a.end], u.text[b.lower:b.end]))
	}
	slices.SortFunc(u.keys, compare)
	for i := 1; i < len(u.keys); i++ {
		if compare(u.keys[i-1], u.keys[i]) == 0 {
			return true
		}
	}
	return false
}

// Bounds on what a [Decoder] remembers and reports of unknown keys.
const (
	maxWarnings     = 256
	maxWarningBytes = 64
)

// warn reports a name that was ignored, unless it did so before.
func (d *Decoder) warn(written, lower []byte) {
	n := min(len(written), maxWarningBytes)
	if d.warned[string(lower[:n])] || len(d.warned) == maxWarnings {
		return
	}
	if d.warned == nil {
		d.warned = map[string]bool{}
	}
	d.warned[string(lower[:n])] = true
	d.OnUnknownKey(strings.ToValidUTF8(string(written[:n]), ""))
}

func lowerASCII(b []byte) {
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] = c + ('a' - 'A')
		}
	}
}
