package schemas

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// CleanID returns the form in which ids are compared: trimmed, in Unicode NFC, and
// without what nobody can see in them, such as colour codes and zero-width spaces.
// An id of nothing else keeps that, so that it does not pass for an absent one.
func CleanID(id string) string {
	if isClean(id) {
		return id
	}
	return cmp.Or(visibleID(id), norm.NFC.String(strings.TrimSpace(id)))
}

// isClean is the quick test that nearly all ids pass.
func isClean(id string) bool { return id == "" || id[0] != ' ' && id[len(id)-1] != ' ' && isPlain(id) }

// IsFiller reports whether an id is what systems write where they have none:
// only zeros, only punctuation, nothing visible, a row of x, a data warehouse's -1, or a word such
// as N/A or unknown.
// Taken for an id, it would make one person of all who lack one. In system|value
// the value decides.
//
// A row of nines is no filler, since test data and serial numbers reach it.
func IsFiller(id string) bool {
	if id == "" {
		return false
	}
	if last := id[len(id)-1]; (last < '1' || last > '9') && !isClean(id) {
		id = visibleID(id)
	}
	for i := len(id) - 1; i >= 0 && id[i] != '|'; i-- {
		if '1' <= id[i] && id[i] <= '9' {
			return id == "-1" || strings.HasSuffix(id, "|-1") // most ids end here
		}
	}
	value := strings.TrimSpace(id[strings.LastIndexByte(id, '|')+1:])
	if isNull(value) || isZeros(value) || len(value) >= 3 && strings.Trim(value, "xX") == "" {
		return true
	}
	_, isWord := match(strings.Trim(value, brackets), "none", "nil", "unknown", "unk", "unspecified", "unassigned", "anonymous",
		"tbd", "pending", "missing", "blank", "empty", "not available", "not applicable", "not provided", "not specified",
		"unlicensed", "not licensed", "no license", "no licence", "applicant")
	return isWord
}

const brackets = "()<>[]#."

// isNull reports whether a text is how programs print an empty value.
func isNull(text string) bool {
	word := strings.Trim(text, brackets)
	_, isWord := match(word, "n/a", "n.a", "null", "undefined")
	return isWord || word == "NA" || word == "NaN" || word == `\N` || // Na and Nan are names
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPunct(r) && r != ' ' })
}

// isZeros also takes zeros in groups, as in 000-00-0000 or the nil UUID.
func isZeros(id string) bool { return id != "" && id[0] == '0' && strings.Trim(id, "0-. ") == "" }

// DropFillers takes the fillers out of an event wherever it can do without the
// id. Those that it cannot do without are left for Validate to name.
func DropFillers(event Event) {
	switch e := event.(type) {
	case *Experience:
		dropOne(&e.Provider, &e.Practitioner)
	case *Rating:
		dropOne(&e.Provider, &e.Practitioner)
		if e.ID != "" && IsFiller(e.Rater) {
			e.Rater = ""
		} else if e.Rater != "" && isNull(e.ID) {
			e.ID = ""
		}
	case *Report:
		dropOne(&e.Provider, &e.Practitioner)
	case *Sanction:
		dropOne(&e.Provider, &e.Practitioner)
	case *Alias:
		if slices.ContainsFunc(e.SameAs, IsFiller) {
			if rest := slices.DeleteFunc(slices.Clone(e.SameAs), IsFiller); len(rest) > 0 || e.Withdrawn {
				e.SameAs = rest
			}
		}
	case *Record:
		drop(&e.Provider, &e.Practitioner)
		for i := range e.Fields {
			drop(&e.Fields[i].Provider, &e.Fields[i].Practitioner)
		}
	case *Staff:
		drop(&e.OwnPatient)
	case *Encounter:
		if slices.ContainsFunc(e.Staff, IsFiller) {
			e.Staff = slices.DeleteFunc(slices.Clone(e.Staff), IsFiller)
		}
	case *Access:
		if IsFiller(e.Doctor) {
			e.Doctor = DoctorUnknown
		}
		if IsFiller(e.Patient) {
			e.Patient, e.PatientUnknown = "", true
		}
	}
}

func drop(ids ...*string) {
	for _, id := range ids {
		if IsFiller(*id) {
			*id = ""
		}
	}
}

// dropOne drops a filler from two ids of which one is required.
func dropOne(first, second *string) {
	switch {
	case *first == "" || *second == "":
	case IsFiller(*first):
		*first = ""
	case IsFiller(*second):
		*second = ""
	}
}

func errFiller(key string) error {
	return refuse(CauseInvalid, "%q holds a filler, such as zeros or N/A, in place of an id", key)
}

// SplitReference returns the type and the id in a FHIR reference, which may be absolute. Without a type it is all id.
func SplitReference(reference string) (resourceType, id string) {
	reference, _, _ = strings.Cut(reference, "/_history/")
	parts := strings.Split("/"+reference, "/")
	return parts[len(parts)-2], parts[len(parts)-1]
}
