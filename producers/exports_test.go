package producers_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/producers"
)

// These tests read invented files in the shapes of real systems' exports.

type pairs = map[string]string

func readExport(t *testing.T, o producers.Options, name string) outcome {
	t.Helper()
	r := newReader(t, o)
	r.Now = func() time.Time { return today.AddDate(0, 1, 0) }
	return collect(t, r, r.Paths(t.Context(), filepath.Join("testdata/exports", name)))
}

var madeID = regexp.MustCompile(`"id":"(row|case)-[-0-9a-f]+",`)

// withoutIDs takes out the ids that the reader has made.
func (o outcome) withoutIDs() outcome {
	o.events = slices.Clone(o.events)
	for i, event := range o.events {
		o.events[i] = madeID.ReplaceAllString(event, "")
	}
	return o
}

var utc = producers.Options{Timezone: "UTC"}

func TestOpenEMRPatientInComments(t *testing.T) {
	readExport(t, utc, "openemr-pid-in-comments").wantRefusals(t).
		wantEvents(t, `{"type":"access","time":"2026-11-03T13:09:00Z","doctor":"nkemp","patient":"17"}`)
}

func TestOpenEMRCategoriesAsIndicators(t *testing.T) {
	readExport(t, producers.Options{Timezone: "UTC", Map: pairs{"indicators": "category"}}, "openemr-category").wantRefusals(t).wantEvents(t,
		`{"type":"access","time":"2026-12-02T09:00:00Z","doctor":"snoop","patient":"17"}`,
		`{"type":"access","time":"2026-12-02T09:00:04Z","doctor":"snoop","indicators":["Lab Result"],"patient_unknown":true}`,
		`{"type":"access","time":"2026-12-02T09:00:06Z","doctor":"snoop","indicators":["Medication"],"patient_unknown":true}`)
}

func TestOpenEMRPortalIsThePatient(t *testing.T) {
	readExport(t, utc, "openemr-portal").wantRefusals(t).wantEvents(t,
		`{"type":"access","time":"2026-12-01T20:00:01Z","doctor":"self","patient":"17"}`,
		`{"type":"access","time":"2026-12-01T20:00:05Z","doctor":"self","patient":"17"}`,
		`{"type":"access","time":"2026-12-01T20:00:09Z","doctor":"self","patient":"17"}`)
}

func TestLogOfAFHIRServer(t *testing.T) {
	o := producers.Options{Timezone: "UTC", Map: pairs{"time": "TimeGenerated [UTC]", "doctor": "CallerIdentityObjectId", "patient": "RequestUri"}}
	readExport(t, o, "fhir-reference-in-csv").wantRefusals(t).wantEvents(t,
		`{"type":"access","time":"2026-11-13T15:04:05.123Z","doctor":"d1","patient":"p1"}`,
		`{"type":"access","time":"2026-11-13T15:09:00Z","doctor":"d1","patient":"p1"}`)
}

func TestProviderBesideAnOrganisation(t *testing.T) {
	readExport(t, producers.Options{Map: pairs{"field": "CODE"}}, "synthea-provider-column").wantRefusals(t).
		wantEvents(t, `{"type":"record","id":"e1","patient":"p1","provider":"org-1","practitioner":"doc-1","fields":[{"name":"410620009"}]}`)

	const ratings = "id,time,Provider,Facility,level\nr,2026-03-04,d,h,4\n"
	read(t, none, ratings).wantEvents(t).wantRefusals(t, `1 ambiguous…"Provider" and "Facility"`)
	read(t, producers.Options{Map: pairs{"practitioner": "Provider", "provider": "Facility"}}, ratings).
		wantEvents(t, `{"type":"rating","id":"r","time":"2026-03-04T00:00:00Z","provider":"h","practitioner":"d","level":4}`)
	const ofHospital = `{"type":"rating","id":"r","time":"2026-03-04T00:00:00Z","provider":"d","level":4}`
	read(t, producers.Options{Map: pairs{"provider": "Provider"}}, ratings).wantEvents(t, ofHospital)
	read(t, none, "id,time,Provider ID,Hospital,level\nr,2026-03-04,d,Elm General,4\n").wantEvents(t, ofHospital)
}

func TestExclusionListWithZerosForNPIs(t *testing.T) {
	o := producers.Options{Map: pairs{"time": "EXCLDATE", "severity": "EXCLTYPE"}, Words: pairs{"1128a1": "extreme", "1128b4": "high"}}
	readExport(t, o, "leie-zero-npi").withoutIDs().
		wantRefusals(t, "2 invalid_value…counts for nobody", "3 invalid_value…filler", "4 invalid_value…filler").wantEvents(t,
		`{"type":"report","time":"2026-06-20T00:00:00Z","practitioner":"1999000011","severity":"extreme"}`,
		`{"type":"report","time":"2019-06-20T00:00:00Z","practitioner":"1999000022","severity":"extreme"}`)
}

func TestFillersAreNoIDs(t *testing.T) {
	read(t, none, "id,time,provider,practitioner,outcome\na,2026-03-04T09:30:00Z,000000,Zoe\u0308,good\n").
		wantEvents(t, experience("a")).wantNotices(t, `"provider" holds fillers`)
	read(t, none, "id,time,kind,same_as\nd,2026-03-04,provider,0000000000;x1\ne,2026-03-04,provider,0000000000\n").
		wantEvents(t, `{"type":"alias","id":"d","time":"2026-03-04T00:00:00Z","kind":"provider","same_as":["x1"]}`).
		wantRefusals(t, "3 invalid_value…filler").wantNotices(t, `"same_as" holds fillers`)
	read(t, none, "id,patient,practitioner,field\nr,p,unknown,x\ns,0,d,x\n").
		wantEvents(t, `{"type":"record","id":"r","patient":"p","fields":[{"name":"x"}]}`).wantRefusals(t, "3 invalid_value…filler")
}

func TestAliasesFromARegistry(t *testing.T) {
	o := producers.Options{
		Map:   pairs{"id": "NPI", "same_as": "Provider License Number_1", "time": "Last Update Date", "kind": "Entity Type Code"},
		Words: pairs{"1": "practitioner"},
	}
	readExport(t, o, "alias-shared-licence").wantRefusals(t).wantEvents(t,
		`{"type":"alias","id":"1999000011","time":"2026-07-18T00:00:00Z","kind":"practitioner","same_as":["12345"]}`,
		`{"type":"alias","id":"1999000022","time":"2026-07-18T00:00:00Z","kind":"practitioner","same_as":["12345"]}`)
}

func TestIDsKeepTheirInnerSpaces(t *testing.T) {
	o := producers.Options{Words: pairs{"Accusation": "low", "Accusation Dismissed": "withdrawn", "Revoked": "extreme"}}
	readExport(t, o, "licence-spacing").withoutIDs().wantRefusals(t).wantEvents(t,
		`{"type":"report","time":"2026-03-02T00:00:00Z","practitioner":"A 10001","severity":"low"}`,
		`{"type":"report","time":"2026-09-01T23:59:59.999999999Z","practitioner":"A10001","withdrawn":true}`,
		`{"type":"report","time":"2026-03-02T00:00:00Z","practitioner":"A 10002","severity":"low"}`,
		`{"type":"sanction","id":"revoked-2026-09-01","time":"2026-09-01T00:00:00Z","practitioner":"A  10002","status":"revoked"}`,
		`{"type":"report","time":"2026-09-01T00:00:00Z","practitioner":"A  10002","severity":"extreme"}`)
}

func TestPaddingIsNoPartOfAnID(t *testing.T) {
	read(t, none, "time,user,patient\n2026-03-04,d ,p\x00\x00\n").wantEvents(t, accessAt("2026-03-04T00:00:00Z"))
}

func TestBoardListWithMergedCells(t *testing.T) {
	readExport(t, none, "xlsx-merged-cells").withoutIDs().wantRefusals(t).wantEvents(t,
		`{"type":"report","time":"2026-10-01T00:00:00Z","provider":"elm-clinic","practitioner":"A 100","severity":"low"}`,
		`{"type":"report","time":"2026-11-01T00:00:00Z","provider":"elm-clinic","practitioner":"A 100","severity":"extreme"}`)
}

func TestDatesAsProgramsWriteThem(t *testing.T) {
	var want []string
	for minute := range 5 {
		want = append(want, fmt.Sprintf(`{"type":"access","time":"2026-11-03T15:0%d:00Z","doctor":"d1","patient":"p1"}`, minute))
	}
	readExport(t, producers.Options{Timezone: "America/New_York"}, "date-spellings/log.csv").wantRefusals(t).wantEvents(t, want...)

	o := producers.Options{Map: pairs{"id": "SEQNO", "practitioner": "PRACTNUM", "time": "AAYEAR", "severity": "AACLASS1"}, Words: pairs{"1110": "extreme"}}
	readExport(t, o, "date-spellings/npdb.csv").
		wantEvents(t, `{"type":"report","id":"1","time":"2025-01-01T00:00:00Z","practitioner":"501","severity":"extreme"}`)
}

func TestSnapshotWithNoDates(t *testing.T) {
	readExport(t, none, "ratings-with-no-date").wantEvents(t).wantRefusals(t, "1 missing_field…--dated")
	dated := producers.Options{Dated: "2026-10-01"}
	out := readExport(t, dated, "ratings-with-no-date").withoutIDs().wantRefusals(t).
		wantEvents(t, `{"type":"rating","time":"2026-10-01T00:00:00Z","provider":"019901","level":4}`)
	wantCounts(t, out.summary.Skipped, map[string]int{"row with no rating": 1})

	// A table's own dates stand, and an access is never given one.
	read(t, dated, experienceTable("a")+"b,,Zoë,good\n").wantEvents(t, experience("a")).wantRefusals(t, `3 missing_field: "time"`)
	read(t, dated, "user,patient\nd,p\n").wantEvents(t).wantRefusals(t, `1 missing_field…"time"`)
}

func TestRefusalsOfAHeaderSayWhatIsMissing(t *testing.T) {
	readExport(t, none, "unknown-header-message").withoutIDs().
		wantEvents(t, `{"type":"rating","time":"2026-11-01T00:00:00Z","practitioner":"d1","level":4}`).
		wantRefusals(t, "0 malformed…FHIR XML", `1 missing_field: the header has "practitioner" (column "NPI"), but lacks…"time" and "severity" for the type report`).
		wantNotices(t, `"LASTNAME", "EXCLTYPE", "EXCLDATE"`)

	read(t, producers.Options{Map: pairs{"time": "Tag"}}, "Datum;doctor;stars\n").wantRefusals(t, `1 missing_field…no column "Tag"`)
	read(t, none, "Bewertungen\nDatum;Arzt;Sterne\n").wantRefusals(t, "2 malformed…splits into 3").wantNotices(t, `"Datum", "Arzt", "Sterne"`)
	read(t, none, "time,patient,action,denied,is_deleted\n").wantRefusals(t, `1 missing_field…lacks "doctor" for the type access`).wantNotices(t)
	readExport(t, none, "date-spellings/npdb.csv").wantRefusals(t, "1 malformed").wantNotices(t, `"AAYEAR", "AACLASS1"`)
	// What may be a row of data is not shown.
	read(t, none, "2026-03-04,secret-doctor,secret-patient\n").wantRefusals(t, "1 malformed…header").wantNotices(t)
}

func TestDeclaredDelimiter(t *testing.T) {
	for _, delimiter := range []string{"#", " ", "¦"} {
		out := read(t, none, "sep="+delimiter+"\r\n"+strings.ReplaceAll(experienceTable("a"), ",", delimiter)).wantEvents(t, experience("a"))
		if !slices.Equal(out.origins, []string{"in:3"}) {
			t.Errorf("origins are %q", out.origins)
		}
	}
}
