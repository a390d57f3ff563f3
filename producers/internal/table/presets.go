package table

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A Preset knows one system's access log.
//
// Neither log says which indicator was read, only which table or screen. Taking
// that for the indicator would hide the access from an audit that asks by code,
// so by default an access has none, and shows in every audit.
type Preset struct {
	name      string
	columns   map[key]string
	extra     []key    // that no event has
	signature []string // the columns that give the system away
	// prepare amends a row, or returns its kind if it is no access.
	prepare func(*sheet, *cells) (skipped string)
}

var presets = []*Preset{
	{
		name: "openemr",
		columns: map[key]string{
			keyTime: "date", keyDoctor: "user", keyPatient: "patient_id",
			keyEvent: "event", keySuccess: "success", keyLogFrom: "log_from",
		},
		extra:     []key{keyEvent, keySuccess, keyLogFrom},
		signature: []string{"date", "event", "user", "patient_id"},
		prepare:   prepareOpenEMR,
	},
	{
		name:      "epic-clarity",
		columns:   map[key]string{keyTime: "ACCESS_TIME", keyDoctor: "USER_ID", keyPatient: "PAT_ID", keyMetric: "METRIC_ID"},
		extra:     []key{keyMetric},
		signature: []string{"ACCESS_TIME", "USER_ID", "PAT_ID"},
		prepare:   prepareClarity,
	},
}

// ParsePreset returns the preset with a name, or nil for the empty name.
func ParsePreset(name string) (*Preset, error) {
	if name == "" {
		return nil, nil
	}
	for _, p := range presets {
		if fold(name) == fold(p.name) || slices.Contains(strings.Split(p.name, "-"), fold(name)) {
			return p, nil
		}
	}
	return nil, fmt.Errorf("--preset must be openemr or epic-clarity, not %q", name)
}

func (p *Preset) recognises(folded []string) bool {
	return !slices.ContainsFunc(p.signature, func(name string) bool { return !slices.Contains(folded, fold(name)) })
}

const noPatient = "log row with no patient"

// OpenEMR logs "view" when a chart is opened, and SQL statements as an area and
// a verb, such as "patient-record-select". Modules add events of their own, so
// this lists what is known to read nothing: an audit had better show too much.
var openEMRNoRead = regexp.MustCompile(`(?i)^(log(in|out)|auth|security)|(^|[- ])(insert|update|delete|replace)$`)

func prepareOpenEMR(_ *sheet, c *cells) (skipped string) {
	succeeded, err := parseFlag(keySuccess, c[keySuccess])
	switch {
	case c[keyPatient] == "0", c[keyPatient] == "" && c[keyEvent] != "":
		return noPatient
	case err == nil && !succeeded:
		return "log row of a failure"
	case openEMRNoRead.MatchString(c[keyEvent]):
		return "log row that reads nothing"
	case c[keyLogFrom] == "patient-portal":
		c[keyDoctor] = schemas.DoctorSelf
	}
	c[keyDoctor] = cmp.Or(c[keyDoctor], schemas.DoctorUnknown)
	return ""
}

func prepareClarity(s *sheet, c *cells) (skipped string) {
	if c[keyPatient] == "" && c[keyDoctor] != "" {
		return noPatient
	}
	c[keyDoctor] = cmp.Or(c[keyDoctor], schemas.DoctorUnknown)
	c[keyIndicators] = cmp.Or(c[keyIndicators], s.Words.indicator(c[keyMetric]))
	return ""
}
