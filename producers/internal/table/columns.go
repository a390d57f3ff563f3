package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/credence-health/credence/schemas"
)

// A key is something that a column can hold.
type key int

const (
	keyType key = iota
	keyID
	keyTime
	keyDate // the time, or its day where the time column has only the clock
	keyProvider
	keyPractitioner
	keyOutcome
	keyLevel
	keyRater
	keySeverity
	keyWithdrawn
	keyKind
	keySameAs
	keyPatient
	keyField
	keyFields
	keyDisplay
	keyFieldProvider
	keyFieldPractitioner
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
	keySuccess // the opposite of keyDenied
	keyPatientUnknown
	keyFieldStatus
	keyStatus
	keyUntil
	keyRecord
	keyPurpose
	keyRestricted
	keyName
	keyRole
	keyDepartment
	keyService
	keyOwnPatient
	keyEnded
	keyStaff
	// Only presets have these.
	keyEvent
	keyLogFrom
	keyComments
	keyRecipient
	keyMetric
	keyBusiness
	keySurname

	keyCount
)

// keyNames has each key's name, then what sources often call it.
var keyNames = [keyCount][]string{
	keyType:              {"type"},
	keyID:                {"id", "case_id", "case_number", "review_id", "record_id"},
	keyTime:              {"time", "timestamp", "datetime"},
	keyDate:              {"date", "action_date", "date_of_action", "effective_date", "review_date"},
	keyProvider:          {"provider", "provider_id"},
	keyPractitioner:      {"practitioner", "practitioner_id", "doctor", "doctor_id", "physician", "npi", "licence", "license", "licence_number", "license_number", "licence_no", "license_no"},
	keyOutcome:           {"outcome"},
	keyLevel:             {"level", "stars", "rating"},
	keyRater:             {"rater", "rater_id"},
	keySeverity:          {"severity", "action", "action_type", "type_of_action"},
	keyWithdrawn:         {"withdrawn"},
	keyKind:              {"kind"},
	keySameAs:            {"same_as"},
	keyPatient:           {"patient", "patient_id"},
	keyField:             {"field", "field_name", "name"},
	keyFields:            {"fields"},
	keyDisplay:           {"display"},
	keyFieldProvider:     {"field_provider"},
	keyFieldPractitioner: {"field_practitioner"},
	keyDoctor:            {"doctor", "doctor_id", "user", "user_id"},
	keyDoctorName:        {"doctor_name"},
	keyIndicators:        {"indicators", "indicator"},
	keyFrom:              {"from"},
	keyTo:                {"to"},
	keyHistory:           {"history"},
	keyLimit:             {"limit"},
	keyRecorded:          {"recorded"},
	keyAction:            {"action", "action_type", "access_action", "access_type", "event_type", "operation_name"},
	keyDenied:            {"denied", "is_denied", "access_denied"},
	keySuccess:           {"success"},
	keyPatientUnknown:    {"patient_unknown"},
	keyFieldStatus:       {"field_status", "status"},
	keyStatus:            {"status", "sanction"},
	keyUntil:             {"until", "end_date", "reinstatement_date"},
	keyRecord:            {"record"},
	keyPurpose:           {"purpose", "purpose_of_use", "access_reason", "reason_for_access"},
	keyRestricted:        {"restricted", "is_restricted", "sensitive", "confidential"},
	keyName:              {"name", "full_name", "employee_name", "staff_name"},
	keyRole:              {"role", "job_title", "title", "position"},
	keyDepartment:        {"department", "dept", "unit", "ward"},
	keyService:           {"service", "service_account", "is_service_account"},
	keyOwnPatient:        {"own_patient", "own_mrn", "employee_mrn"},
	keyEnded:             {"ended", "termination_date", "end_date", "leaving_date"},
	keyStaff:             {"staff", "care_team", "attending"},
	keyBusiness:          {"business"},
	keySurname:           {"surname"},
	keyEvent:             {"event"},
	keyLogFrom:           {"log_from"},
	keyComments:          {"comments"},
	keyRecipient:         {"recipient"},
	keyMetric:            {"metric_id"},
}

// fallbackNames are tried for a needed key that has no column otherwise. They
// are those of the hospital ratings that CMS publishes.
var fallbackNames = map[key][]string{
	keyProvider: {"facility_id"},
	keyLevel:    {"hospital_overall_rating", "overall_rating", "star_rating"},
}

// contextNames are tried in a table of one type, for which they say more than the usual names do.
var contextNames = map[schemas.Type]map[key][]string{
	schemas.TypeStaff: {keyID: {"staff_id", "employee_id", "user_id", "user"}},
	schemas.TypeEncounter: {
		keyID:   {"encounter_id", "visit_id", "csn"},
		keyFrom: {"admitted", "admit_date", "admission_date", "start"},
		keyTo:   {"discharged", "discharge_date", "stop", "end"},
	},
	schemas.TypeRelationship: {keyKind: {"relationship", "relation"}, keyDoctor: {"staff_id", "employee_id"}},
}

// vagueKeys have names that exports also use for other things. See [layout.guessed].
var vagueKeys = []key{keyRecorded, keyAction, keyDenied, keySuccess, keyComments, keyRecipient, keyPurpose, keyRestricted}

func (k key) String() string { return keyNames[k][0] }

// A shape is the columns of one type of event.
type shape struct {
	eventType schemas.Type
	needs     [][]key // one of each
	optional  []key
	// If there are signs, the needed columns are too common to tell the type,
	// unless they are all there is or come with one of these.
	signs []key
}

// isEvidence includes aliases, which like evidence describe an agent as of some day.
func (s shape) isEvidence() bool {
	return slices.Contains([]schemas.Type{schemas.TypeExperience, schemas.TypeRating, schemas.TypeReport, schemas.TypeSanction, schemas.TypeAlias}, s.eventType)
}

// isSnapshot reports whether a table of the type can say how things stand, with no date in its rows.
func (s shape) isSnapshot() bool {
	return s.isEvidence() || slices.Contains([]schemas.Type{schemas.TypeStaff, schemas.TypeRelationship, schemas.TypeWatch}, s.eventType)
}

func (s shape) keys() []key {
	return slices.Concat(slices.Concat(s.needs...), s.optional, []key{keyType})
}

var shapes = func() []shape {
	id, patient := []key{keyID}, []key{keyPatient}
	when, subject := []key{keyTime, keyDate}, []key{keyPractitioner, keyProvider}
	versioned := func(keys ...key) []key { return append(keys, keyRecorded, keyWithdrawn) }
	return []shape{
		{eventType: schemas.TypeExperience, needs: [][]key{when, subject, {keyOutcome}}, optional: versioned(keyID)},
		{eventType: schemas.TypeRating, needs: [][]key{when, subject, {keyLevel}}, optional: versioned(keyID, keyRater)},
		{eventType: schemas.TypeReport, needs: [][]key{when, subject, {keySeverity}}, optional: versioned(keyID, keyUntil)},
		{eventType: schemas.TypeAlias, needs: [][]key{id, when, {keyKind}, {keySameAs}}, optional: versioned()},
		{
			eventType: schemas.TypeAccess, needs: [][]key{when, {keyDoctor}, patient},
			optional: versioned(keyDoctorName, keyIndicators, keyAction, keyDenied, keySuccess, keyPatientUnknown, keyPurpose, keyRestricted),
		},
		{
			eventType: schemas.TypeRecord, needs: [][]key{id, patient, {keyField, keyFields}},
			optional: slices.Concat(when, subject, versioned(keyDisplay, keyFieldProvider, keyFieldPractitioner, keyFieldStatus, keyRestricted)),
		},
		{eventType: schemas.TypeConfirmation, needs: [][]key{when, patient, {keyRecord}, {keyPractitioner}}, optional: versioned(keyField)},
		{eventType: schemas.TypeSanction, needs: [][]key{when, subject, {keyStatus}}, optional: versioned(keyID, keyUntil), signs: []key{keyUntil}},
		{eventType: schemas.TypeRelationship, needs: [][]key{when, {keyDoctor}, patient, {keyKind}}, optional: versioned()},
		{
			eventType: schemas.TypeStaff, needs: [][]key{id, when},
			optional: versioned(keyName, keyRole, keyDepartment, keyService, keyOwnPatient, keyEnded), signs: []key{keyRole, keyOwnPatient, keyEnded},
		},
		{
			eventType: schemas.TypeEncounter, needs: [][]key{id, patient, {keyFrom}},
			optional: versioned(keyTo, keyDepartment, keyStaff), signs: []key{keyDepartment, keyStaff},
		},
		{eventType: schemas.TypeWatch, needs: [][]key{when, patient}, optional: versioned(keyUntil), signs: []key{keyUntil}},
		{
			eventType: schemas.TypeAuditCommand, needs: [][]key{id, when, patient},
			optional: versioned(keyFrom, keyTo, keyIndicators, keyHistory), signs: []key{keyFrom, keyTo, keyHistory},
		},
		{
			eventType: schemas.TypeRecommendationRequest, needs: [][]key{id, patient},
			optional: []key{keyFrom, keyTo, keyLimit}, signs: []key{keyFrom, keyTo, keyLimit},
		},
	}
}()

// Columns names the column that holds a key. An empty name says that none does.
type Columns map[string]string

// ParseColumns checks the keys of a --map setting.
func ParseColumns(setting map[string]string) (Columns, error) {
	var known []string
	for k := range keyEvent {
		known = append(known, k.String())
	}
	columns := Columns{}
	for _, name := range slices.Sorted(maps.Keys(setting)) {
		i := slices.IndexFunc(known, func(k string) bool { return fold(k) == fold(name) })
		if i < 0 {
			return nil, fmt.Errorf("--map takes KEY=COLUMN, and %q is no key: the keys are %s", name, strings.Join(known, ", "))
		}
		columns[known[i]] = setting[name]
	}
	return columns, nil
}

// of also lets "doctor" name the practitioner's column, as it does in a header.
func (c Columns) of(k key) (column string, ok bool) {
	for _, name := range keyNames[k] {
		if column, ok = c[name]; ok {
			break
		}
	}
	return column, ok
}

// fold makes "Patient ID", "patient_id" and "PatientId" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
