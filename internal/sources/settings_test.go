package sources_test

import (
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/sources"
)

func TestFaultySettingsAreNamed(t *testing.T) {
	const start = "[[source]]\ntopic = 'ehr'\n"
	for text, want := range map[string]string{
		"":                                             "it has no [[source]]",
		"[[source]]\ntype = 'rating'":                  `source 1: "topic" is required`,
		"[[source]]\ntopic = 'credence.ratings'":       "one of Credence's own",
		start + start:                                  "source 2: an earlier source has the same name",
		start + "colums = 'x'":                         `sources.toml:3: unknown key "source.colums"`,
		start + "type = rating":                        "sources.toml:3:",
		start + "type = 'ratin'":                       "or hl7, atna or fhir",
		start + "units = { t = 'millis' }":             `"millis" is no unit: choose from days, local-ms`,
		start + "map = { id = 'no' }":                  `set "type"`,
		start + "type = 'rating'\nmap.x = 'no'":        `"x" is no key`,
		start + "timezone = 'Chicago'":                 `"Chicago" is not known`,
		start + "deletions = 'ignore'":                 `must be "withdraw" or "skip"`,
		start + "type = 'hl7'\ndeletions = 'withdraw'": "cannot withdraw HL7 v2",
	} {
		if _, err := (sources.Options{File: fileOf(t, text)}).Load("credence"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
	for _, url := range []string{"registry:8081", "https://olive:hunter2@registry"} {
		_, err := sources.Options{File: fileOf(t, start), Registry: sources.Registry{URL: url}}.Load("credence")
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the registry %s gave %v", url, err)
		}
	}
	if list, err := (sources.Options{File: fileOf(t, "\uFEFF"+start+start+"name = 'again'\r\n")}).Load("credence"); len(list) != 2 {
		t.Errorf("two sources on one topic, as Notepad saves them, gave %v", err)
	}
}
