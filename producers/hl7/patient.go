package hl7

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// maxIdentifiers is how many ids one patient may have in a message.
const maxIdentifiers = 100

var errIdentifiers = schemas.Refusal(schemas.CauseLimit, "a patient is over the limit of %d ids", maxIdentifiers)

// ParseIdentifiers reads one patient's ids in the form of PID-3, with the usual delimiters.
func ParseIdentifiers(text string) ([]Identifier, error) {
	return identifiersIn(value{text, &usualSyntax})
}

func identifiersIn(fields ...value) (ids []Identifier, err error) {
	for _, field := range fields {
		for cx := range field.repetitions() {
			if len(ids) == maxIdentifiers {
				return nil, errIdentifiers
			}
			ids = append(ids, Identifier{Value: cx.component(1).text(), Authority: authorityIn(cx.component(4)), Type: cx.component(5).code()})
		}
	}
	return ids, nil
}

// Candidates returns those of one patient's ids under which they may be filed.
// That is the site's own, without its authority, if it is among them. Otherwise it
// is all but national numbers and the numbers of visits. More than one is ambiguous.
func (a Authorities) Candidates(ids []Identifier) []Identifier {
	var own, others []Identifier
	for _, id := range ids {
		switch {
		case id.absent(), id.socialSecurity(), id.Type == "AN", id.Type == "VN":
		case a.chose(id):
			id.Authority = Authority{}
			own = append(own, id)
		case !id.national() && !id.Authority.among(nationalAuthorities):
			others = append(others, id)
		}
	}
	if own != nil {
		return narrowed(own)
	}
	return narrowed(others)
}

// chose lets an id that has no authority be chosen by its type.
func (a Authorities) chose(id Identifier) bool {
	return cmp.Or(id.Authority, Authority{Name: id.Type}).among(a.Patient)
}

// narrowed drops repeats. Of one authority's ids it keeps the medical record number, if there is one.
func narrowed(ids []Identifier) (kept []Identifier) {
	if len(ids) < 2 {
		return ids
	}
	for _, id := range ids {
		outranks := func(other Identifier) bool {
			return other.Authority == id.Authority && other.isRecordNumber() && !id.isRecordNumber()
		}
		repeats := func(other Identifier) bool {
			return other.Value == id.Value && other.Authority.System() == id.Authority.System()
		}
		if !slices.ContainsFunc(ids, outranks) && !slices.ContainsFunc(kept, repeats) {
			kept = append(kept, id)
		}
	}
	return kept
}

func (id Identifier) isRecordNumber() bool { return id.Type == "MR" || id.Type == "MRN" }

var errNoPatient = schemas.Refusal(schemas.CauseMissing,
	"no PID-3 before the entry holds an id for the patient: fillers, social security numbers and the numbers of visits do not count, "+
		"nor do other national numbers unless --patient-authority names their authority")

// patientOf chooses among the ids in PID-3. Old senders keep further ids in PID-2
// and PID-4, which count if the site chose their authority or PID-3 has none.
func (a Authorities) patientOf(pid segment) (Identifier, error) {
	listed, err := identifiersIn(pid.field(3))
	if err != nil {
		return Identifier{}, err
	}
	further, err := identifiersIn(pid.field(2), pid.field(4))
	if err != nil {
		return Identifier{}, err
	}
	listed, further = withoutSSN(listed, pid), withoutSSN(further, pid)

	candidates := a.Candidates(listed)
	if len(candidates) == 0 || !slices.ContainsFunc(listed, a.chose) && slices.ContainsFunc(further, a.chose) {
		listed, candidates = further, a.Candidates(further)
	}
	switch {
	case len(candidates) == 0:
		return Identifier{}, errNoPatient
	case len(candidates) == 1:
		return candidates[0], nil
	case slices.ContainsFunc(listed, a.chose):
		return Identifier{}, schemas.Refusal(schemas.CauseAmbiguous, "PID-3 holds several ids of the authority that --patient-authority names: send one")
	}
	return Identifier{}, errAmbiguous(candidates)
}

// withoutSSN drops an id with no type that is the social security number in PID-19.
func withoutSSN(ids []Identifier, pid segment) []Identifier {
	ssn := strings.ReplaceAll(pid.field(19).text(), "-", "")
	return slices.DeleteFunc(ids, func(id Identifier) bool { return id.Type == "" && strings.ReplaceAll(id.Value, "-", "") == ssn })
}

func errAmbiguous(candidates []Identifier) error {
	var choices []string
	for _, id := range candidates {
		if choice := id.Choice(); choice != "" && !slices.Contains(choices, strconv.Quote(choice)) {
			choices = append(choices, strconv.Quote(choice))
		}
	}
	if len(choices) == 0 {
		return schemas.Refusal(schemas.CauseAmbiguous, "PID-3 holds several ids and no authority to choose one by: send it in PID-3.4")
	}
	return schemas.Refusal(schemas.CauseAmbiguous, "PID-3 holds several ids: set --patient-authority to the one that identifies patients, of %s",
		strings.Join(choices, ", "))
}

var plausibleAuthority = regexp.MustCompile(`^[\pL\pN][\pL\pN .:/_-]{0,99}$`)

// Choice returns what the site would set to choose an id. Refusals are logged, so
// it is empty where the authority's place holds odd text or the id itself.
func (id Identifier) Choice() string {
	name := cmp.Or(id.Authority.Name, id.Authority.Universal, id.Type)
	if !plausibleAuthority.MatchString(name) || name == id.Value {
		return ""
	}
	return name
}
