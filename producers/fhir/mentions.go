package fhir

import (
	"regexp"
	"slices"
	"strings"
)

// mentions are the patients and the data that some text of a log points to.
type mentions struct {
	patients   []ref
	identified []ref // patients that a search gave by an identifier, which is often not their id
	data       []ref
	leads      []ref // resources that were not read, but whose patient's data was
}

func (m *mentions) merge(more mentions) {
	m.patients, m.identified = append(m.patients, more.patients...), append(m.identified, more.identified...)
	m.data, m.leads = append(m.data, more.data...), append(m.leads, more.leads...)
}

// addMention takes a reference to a patient, or to what may be a patient's data.
func (m *mentions) addMention(f ref) {
	switch f = f.cleaned(); {
	case f.form == byNothing || f.form == byContainedID || impersonalKinds[f.kind]:
	case f.kind == patient:
		m.patients = append(m.patients, f)
	case f.form == byID && isKnown(f.kind):
		m.data = append(m.data, f)
	}
}

// scan takes the references and requests in a text that may as well be prose.
// So that no word of prose passes for an id, each must stand by itself: as the
// whole text, or as an item of a list.
func (m *mentions) scan(text string) {
	const marks = "\"\n[]"
	for item := range strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune(marks, c) }) {
		if strings.Contains(item, "?") {
			if q := parseRequest(item); q.Typed {
				m.merge(q.mentions)
			}
			continue
		}
		for piece := range strings.FieldsFuncSeq(item, func(c rune) bool { return c == ',' || c == ';' }) {
			if _, target := cutMethod(strings.TrimSpace(piece)); !strings.Contains(target, " ") {
				m.addPath(target)
			}
		}
	}
}

// addPath takes the ids in the path of a request. It returns the resource type
// that the request is for, if any, and its operation or the likes of _search.
func (m *mentions) addPath(path string) (kind, operation string) {
	segments := strings.FieldsFunc(path, func(c rune) bool { return c == '/' })
	for i := range segments {
		segments[i] = unescape(segments[i])
	}
	// What comes before the first type is the server's base URL.
	for i := 0; i < len(segments); i++ {
		switch s := segments[i]; {
		case strings.HasPrefix(s, "$") || s == "_search" || s == "_history":
			operation = s
		case operation == "" && isKnown(s):
			kind = s
			if i+1 < len(segments) && !strings.ContainsAny(segments[i+1][:1], "$_*") && (i+2 == len(segments) || !isKnown(segments[i+1])) {
				i++
				m.addMention(parseReference(kind + "/" + segments[i]))
			}
		}
	}
	return kind, operation
}

// patientParameters are the search parameters whose bare id is a patient's. A
// subject may also be a group or a place, but hardly ever is.
var patientParameters = []string{"patient", "patientid", "subject", "beneficiary", "individual", "for", dicomPatientID}

// dicomPatientID is the tag by which a DICOMweb query names the patient.
const dicomPatientID = "00100020"

// addParameter takes a parameter of a search for resources of some type. The
// name may have modifiers and be a chain, and the value may be a list.
func (m *mentions) addParameter(kind, name, values string) {
	chain := strings.Split(name, ".")
	last, modifier, _ := strings.Cut(chain[len(chain)-1], ":")
	if strings.HasPrefix(name, "_has:") && len(chain) == 1 || slices.Contains([]string{"not", "missing", "not-in", "text", "of-type"}, modifier) {
		return
	}
	if len(chain) > 1 { // the parameter is one of the resources that the link before it leads to
		kind = targetOf(chain[len(chain)-2])
	}
	for _, value := range splitValues(values) {
		switch target := targetOf(chain[len(chain)-1]); {
		case last == "_filter":
			for _, test := range filterTest.FindAllStringSubmatch(value, -1) {
				m.addParameter(kind, test[1], test[2])
			}
		case last == "_id" && (kind == patient || len(chain) == 1):
			m.addValue(kind, value, true)
		case last == "_id":
			m.addValue(kind, value, false)
		case kind == patient && (last == "identifier" || last == "sourceIdentifier"), target == patient && modifier == "identifier":
			m.addIdentifier(value)
		case modifier != "identifier":
			m.addValue(target, value, false)
		}
	}
}

// filterTest matches a test for equality in _filter.
var filterTest = regexp.MustCompile(`([\w.:]+)[ +](?:eq|re)[ +]"?([^ +")]+)`)

// targetOf returns the resource type that a parameter such as subject:Patient refers to, or "".
func targetOf(parameter string) string {
	name, modifier, _ := strings.Cut(parameter, ":")
	switch {
	case isKnown(modifier):
		return modifier
	case slices.Contains(patientParameters, strings.ToLower(name)):
		return patient
	case name == "encounter" || name == "context":
		return encounter
	}
	return ""
}

// addValue takes a reference, or the bare id of a resource of some type. Read
// says that the search asks for that very resource.
func (m *mentions) addValue(kind, value string, read bool) {
	f := parseReference(value)
	switch {
	case kind == patient && strings.Contains(value, "|"):
		m.addIdentifier(value)
		return
	case f.form == byID:
	case strings.HasPrefix(value, uuidScheme) && kind == patient:
		f.kind = patient
	case kind != "" && isID(value):
		f = ref{form: byID, kind: kind, identifier: identifier{value: value}}
	default:
		return
	}
	if f = f.cleaned(); read || f.kind == patient {
		m.addMention(f)
	} else if f.form == byID && isKnown(f.kind) && !impersonalKinds[f.kind] {
		m.leads = append(m.leads, f)
	}
}

// addIdentifier takes a patient's identifier as a search token. A social
// security number does not leave the machine for a search's sake.
func (m *mentions) addIdentifier(value string) {
	if id := parseToken(value).cleaned(); id.value != "" && id.system != ssnSystem {
		m.identified = append(m.identified, ref{form: byIdentifier, kind: patient, identifier: id})
	}
}

// splitValues splits a parameter's value at the commas that no backslash escapes.
func splitValues(list string) []string {
	const comma = "\xff" // which is in no UTF-8
	values := strings.Split(strings.ReplaceAll(list, `\,`, comma), ",")
	for i, value := range values {
		values[i] = strings.TrimSpace(strings.ReplaceAll(value, comma, ","))
	}
	return values
}
