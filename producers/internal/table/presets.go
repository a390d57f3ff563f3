package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A Preset knows one system's export.
//
// Neither access log says which indicator was read, only which table or screen. Taking
// that for the indicator would hide the access from an audit that asks by code,
// so by default an access has none, and shows in every audit.
type Preset struct {
	name      string
	eventType schemas.Type
	columns   map[key][]string
	extra     []key    // that no event has
	signature []string // the columns that give the system away
	// prepare amends the cells of a row, or skips it.
	prepare func(*builder)
}

var presets = []*Preset{
	{
		name: "openemr", eventType: schemas.TypeAccess,
		columns: map[key][]string{
			keyTime: {"date"}, keyDoctor: {"user"}, keyPatient: {"patient_id"},
			keyEvent: {"event"}, keyLogFrom: {"log_from"}, keyComments: {"comments"}, keyRecipient: {"recipient"},
		},
		extra:     []key{keyEvent, keyLogFrom, keyComments, keyRecipient},
		signature: []string{"date", "event", "user", "patient_id"},
		prepare:   prepareOpenEMR,
	},
	{
		name: "epic-clarity", eventType: schemas.TypeAccess,
		columns: map[key][]string{
			keyTime: {"ACCESS_TIME"}, keyDoctor: {"USER_ID"}, keyPatient: {"PAT_ID"}, keyMetric: {"METRIC_ID"},
			keyEvent: {"METRIC_NAME"}, keyAction: {"ACCESS_ACTION_NAME", "ACCESS_ACTION", "ACTION", "ACCESS_ACTION_C"},
		},
		extra:     []key{keyMetric, keyEvent},
		signature: []string{"ACCESS_TIME", "USER_ID", "PAT_ID"},
		prepare:   prepareClarity,
	},
	{
		name: "oig-leie", eventType: schemas.TypeSanction,
		columns: map[key][]string{
			keyTime: {"EXCLDATE"}, keyUntil: {"REINDATE"}, keyPractitioner: {"NPI"}, keyStatus: {"EXCLTYPE"}, keyBusiness: {"BUSNAME"}, keySurname: {"LASTNAME"},
		},
		extra:     []key{keyBusiness, keySurname},
		signature: []string{"NPI", "EXCLTYPE", "EXCLDATE", "REINDATE"},
		prepare:   prepareExclusion,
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
	return nil, fmt.Errorf("--preset must be openemr, epic-clarity or oig-leie, not %q", name)
}

func (p *Preset) recognises(folded []string) bool {
	return !slices.ContainsFunc(p.signature, func(name string) bool { return !slices.Contains(folded, fold(name)) })
}

// prepareClarity lets the word table say what a metric is, since each site has its own.
func prepareClarity(b *builder) {
	c := b.cells
	switch word := cmp.Or(b.Words.of(c[keyMetric]), b.Words.of(c[keyEvent])); {
	case word == wordSkip:
		b.skipped = skippedByWord
	case word == wordDenied:
		c[keyDenied] = "true"
	case isActionMeaning(word):
		c[keyAction] = word
	case isAbsent(c[keyPatient]) && signIn.MatchString(c[keyEvent]):
		b.skipped = skippedSignIn
	}
	c[keyIndicators] = cmp.Or(c[keyIndicators], b.Words.indicator(c[keyMetric]))
}
