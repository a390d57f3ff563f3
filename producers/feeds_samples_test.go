package producers_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

const publicData = "../../shared/data"

// sampleNames lists the files of messages in a public data set.
func sampleNames(t testing.TB, set string) (names []string) {
	paths, _ := filepath.Glob(filepath.Join(publicData, set, "*", "*"))
	if len(paths) == 0 {
		t.Skipf("the public data set %s is not in ../shared/data", set)
	}
	for _, path := range paths {
		if name := filepath.Base(path); !strings.HasPrefix(name, "LICENSE") && !strings.HasPrefix(name, "NOTICE") {
			names = append(names, filepath.Base(filepath.Dir(path))+"/"+name)
		}
	}
	return names
}

func sample(t testing.TB, set, name string) []byte {
	data, err := os.ReadFile(filepath.Join(publicData, set, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// A tally is what one file of HL7 v2 gives. The first three are from the table in the
// set's SOURCE.md, and the rest count the file's segments by their status.
type tally struct {
	messages, obx, merges int

	results, documents, vaccinations, diagnoses, allergies, withdrawn int

	visits int // ADT messages that admit, or that have a start in PV1-44
}

var hl7Samples = map[string]tally{
	"cdc-reportstream/Example-hl7-file.hl7":                       {messages: 1, obx: 5, results: 5},
	"cdc-reportstream/FLFHospital-SARSCOV2-20200317-0001.hl7":     {messages: 1, obx: 1, results: 1},
	"cdc-reportstream/sample-batch-pdi-20210608-0001.hl7":         {messages: 20, obx: 120, results: 120},
	"cdc-reportstream/sample_SC_20240305-0001.hl7":                {messages: 1, obx: 8, results: 8},
	"cdc-reportstream/sample_SR_1_20230302-0001.hl7":              {messages: 1, obx: 3, results: 3},
	"cdc-reportstream/sample_SR_ENTEREDINERROR_20240904-0001.hl7": {messages: 1, obx: 1, results: 1, withdrawn: 1},
	"cdc-reportstream/sample_VI_20231228-0001.hl7":                {messages: 1, obx: 8, results: 8},

	"ipf/A08.hl7":                          {messages: 1},
	"ipf/PIX_FEED_REV_Maximal_Request.hl7": {messages: 1},
	"ipf/iti-8.hl7":                        {messages: 1, merges: 1},
	"ipf/iti8-a40.hl7":                     {messages: 1, merges: 1},
	"ipf/msg-03.hl7":                       {messages: 1, documents: 1},
	"ipf/msg-07.hl7":                       {messages: 1, visits: 1},

	"microsoft-fhir-converter/ADT-A02-02.hl7":                       {messages: 1, visits: 1},
	"microsoft-fhir-converter/ADT-A03-02.hl7":                       {messages: 1, visits: 1},
	"microsoft-fhir-converter/ADT-A08-01.hl7":                       {messages: 1, obx: 1, diagnoses: 1, allergies: 1, visits: 1},
	"microsoft-fhir-converter/ADT-A40-02.hl7":                       {messages: 1, merges: 2},
	"microsoft-fhir-converter/ADT-A47-01.hl7":                       {messages: 1, merges: 1},
	"microsoft-fhir-converter/ADT01-23.hl7":                         {messages: 1, diagnoses: 1, visits: 1},
	"microsoft-fhir-converter/ADT01-28.hl7":                         {messages: 1, visits: 1},
	"microsoft-fhir-converter/ADT04-23.hl7":                         {messages: 1, visits: 1},
	"microsoft-fhir-converter/IZ_1_1.1_Admin_Child_Max_Message.hl7": {messages: 1, obx: 4, vaccinations: 1},
	"microsoft-fhir-converter/LAB-ORU-1.hl7":                        {messages: 1, obx: 10, results: 8}, // two are pending
	"microsoft-fhir-converter/LAB-ORU-2.hl7":                        {messages: 1, obx: 10, results: 10},
	"microsoft-fhir-converter/LRI_2.0-NG_CBC_Typ_Message.hl7":       {messages: 1, obx: 28, results: 28},
	"microsoft-fhir-converter/MDM-T02-03.hl7":                       {messages: 1, obx: 29, documents: 1},
	"microsoft-fhir-converter/MDM-T10-01.hl7":                       {messages: 1, obx: 2, documents: 2, withdrawn: 1},
	"microsoft-fhir-converter/ORU-R01-01.hl7":                       {messages: 1, obx: 5, results: 2, documents: 1},
	"microsoft-fhir-converter/ORU-R01-RMGEAD.hl7":                   {messages: 1, obx: 1, results: 1},
	"microsoft-fhir-converter/VXU.hl7":                              {messages: 1, obx: 4, vaccinations: 3},

	"simhospital/messages-excerpt.hl7": {messages: 46, obx: 254, merges: 1, results: 164, documents: 2, allergies: 4, visits: 17},
}

// sampleMerges has one for each of the set's six MRG segments.
var sampleMerges = []string{
	"urn:oid:1.3.6.1.4.1.21367.2005.1.1|PDQ113XX03 into urn:oid:1.3.6.1.4.1.21367.2005.1.1|PDQ113XX35",
	"urn:oid:2.16.840.1.113883.3.37.4.1.1.2.611.1|7200117359 into urn:oid:2.16.840.1.113883.3.37.4.1.1.2.611.1|7200117317",
	"BCBS|56789 into BCBS|12345",
	"BCBS|569 into BCBS|145",
	"BCBS|MR102 into GOOD HEALTH HOSPITAL|MR101",
	"SIMULATOR MRN|618454581 into SIMULATOR MRN|2777246431",
}

func TestHL7Samples(t *testing.T) {
	var merges []string
	for _, name := range sampleNames(t, "hl7-v2") {
		out := readNamed(t, none, name, bytes.NewReader(sample(t, "hl7-v2", name))).wantRefusals(t)
		events, skipped := strings.Join(out.events, "\n"), out.summary.Skipped
		kind := func(kind string) int { return strings.Count(events, `"id":"`+kind+"/") }
		got := tally{
			merges: strings.Count(events, `"type":"alias"`), withdrawn: strings.Count(events, `"withdrawn":true`),
			results: kind("result"), documents: kind("document"), vaccinations: kind("vaccination"), diagnoses: kind("diagnosis"), allergies: kind("allergy"),
			visits: kind("visit") - strings.Count(events, "/staff/") - strings.Count(events, "/ward/"),
		}
		for _, merge := range regexp.MustCompile(`"id":"([^"]+)".*"same_as":\["([^"]+)"\]`).FindAllStringSubmatch(events, -1) {
			merges = append(merges, merge[1]+" into "+merge[2])
		}
		got.obx = got.results + skipped["HL7 OBX with no result"] + skipped["HL7 OBX outside a result message"] + skipped["HL7 entry with no code or text"]
		for _, n := range out.summary.Messages {
			got.messages += n
		}
		if got != hl7Samples[name] || len(out.events)+len(skipped) == 0 {
			t.Errorf("%s: %+v, want %+v", name, got, hl7Samples[name])
		}
	}

	if !slices.Equal(merges, sampleMerges) {
		t.Errorf("the merges are\n%s", strings.Join(merges, "\n"))
	}

	r := newReader(t, none)
	out := collect(t, r, r.Paths(t.Context(), filepath.Join(publicData, "hl7-v2")))
	wantCounts(t, out.summary.Messages, map[string]int{
		"ADT^A01": 19, "ADT^A02": 1, "ADT^A03": 1, "ADT^A04": 1, "ADT^A08": 4, "ADT^A34": 1, "ADT^A40": 3, "ADT^A47": 1,
		"MDM^T01": 1, "MDM^T02": 3, "MDM^T10": 1, "ORU^R01": 57, "VXU^V04": 2,
	})
	// Of the four OBX-16, one is in an ADT. Neither OBR-32 is in an ORU.
	if from := out.summary.PractitionerFrom; from["OBX-16"] != 3 || from["OBR-32"] != 0 {
		t.Errorf("practitioners came from %v", from)
	}
}

// atnaSamples has for each file "action reader: patients", or why it gives no access.
// A patient's authority is shortened to the last number of its OID.
var atnaSamples = map[string]string{
	"ahdis/iti-47-atna-raw.txt":    "no patient",
	"ehealthsuisse/iti-18-log.xml": "search self: 93|d5e42fed-5962-4bb9-b8b6-5d9e8afb0f2a",
	"ehealthsuisse/iti-41-log.xml": "write 2000000090108: 1|752343",
	"ehealthsuisse/iti-43-log.xml": "read 2000000090108: 3|761337615343338300",
	"ehealthsuisse/iti-44-log.xml": "write primary.system.ID: 1|11234",
	"ehealthsuisse/iti-45-log.xml": "search _SYSTEM: 19|CHFACILITY22332",
	"ehealthsuisse/iti-47-log.xml": "search _SYSTEM: 1|CHPAM34",

	"ipf/atna-record-1.xml":       "disclose 67562, disclose smitty@readingroom.hospital.org: ptid12345",
	"ipf/atna-record-2.xml":       "read 7601002860123: 1|PATIENT1",
	"ipf/audit-message-iti55.xml": "no patient",
	"ipf/pdq.xml":                 "search MESA_DEPARTMENT|MESA_PD_CONSUMER: 1|24 1|27 1|78106 1|78246",
	"ipf/pdqm.xml":                "no patient",
	"ipf/pdqmread.xml":            "search /app-gateway/fhir/Patient: IHERED-2340",
	"ipf/pdqv3.xml":               "search unknown: 1000|IHERED-2340 2000|IHEGREEN-2340 3000|IHEBLUE-2340 3000|IHEBLUE-2342 6|IHEFACILITY-2340 6|IHEFACILITY-2342",
	"ipf/pixfeed.xml":             "write PKL|SAP-ISH: 1|7627199",
	"ipf/pixfeedmerge.xml":        "delete NIST|NIST_SENDER: 1|MW-10001",
	"ipf/pixfeedmergesource.xml":  "write BLA|IHE_SYS_IHERED: 1000|IHERED-2340 2000|IHEGREEN-2340 3000|IHEBLUE-2340 3000|IHEBLUE-2342 6|IHEFACILITY-2340 6|IHEFACILITY-2342",
	"ipf/pixm.xml":                "search /app-gateway/fhir/Patient/$ihe-pix: 3000|IHEBLUE-2340",
	"ipf/pixquery.xml":            "search MESA_DEPARTMENT|MESA_PIX_CLIENT: 1|27 1|78106",
	"ipf/pixv3query.xml":          "search unknown: 1|JW-824-v3",
	"ipf/start.xml":               "no access",
	"ipf/xcpd.xml":                "search unknown: 1000|IHERED-1040",
	"ipf/xpidsource.xml":          "write BLA|IHE_SYS_IHERED: 1000|IHERED-2340 1000|IHERED-2342 2000|IHEGREEN-2340 2000|IHEGREEN-2342",

	"openatna/11115.xml":                 "no access",
	"openatna/application-login.xml":     "no access",
	"openatna/create-patient-record.xml": "write ENTERPRISE_SYS_NAME|SYS_NAME: 300|101",
	"openatna/dicom.xml":                 "write ENTERPRISE_SYS_NAME|SYS_NAME: 300|102",
	"openatna/dup.xml":                   "write CEZ@QCPR.quadramed: 330|82",
	"openatna/no-source.xml":             "write CAREFX APPLICATION: 7|SELF-5",
	"openatna/partid.xml":                "write asaip: 300|221325",
}

func TestATNASamples(t *testing.T) {
	names := sampleNames(t, "atna")
	entries, named := 0, 0
	for _, name := range names {
		data, want := sample(t, "atna", name), atnaSamples[name]
		pipeline, summary := ingested(t, name, data)
		status, err := pipeline.Status(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		act, patients, _ := strings.Cut(want, ": ")
		acts := strings.Split(act, ", ")
		got := fmt.Sprint(status.Totals.Accesses, status.Totals.ReadsWithoutPatient, summary.Skipped["ATNA message that is no access"])
		counts := map[string]string{"no patient": "0 1 0", "no access": "0 0 1"}[want]
		if counts = cmp.Or(counts, fmt.Sprint(len(acts)*len(strings.Fields(patients)), 0, 0)); got != counts {
			t.Errorf("%s: accesses, reads of no patient and skips are %s, want %s", name, got, counts)
		}
		for _, patient := range strings.Fields(patients) {
			if got := audited(t, pipeline, data, patient); !slices.Equal(got, acts) {
				t.Errorf("%s: the audit of %s has %q, want %s", name, patient, got, act)
			}
		}
		if entries += status.Totals.Accesses; status.Totals.Accesses > 0 {
			named++
		}
	}
	// By SOURCE.md, 24 of the 30 name a patient, in 36 entries. One entry is a list of six ids,
	// and one disclosure has an access for its sender as well as its recipient.
	if len(names) != 30 || named != 24 || entries != 36+5+1 {
		t.Errorf("%d messages, of which %d gave %d accesses", len(names), named, entries)
	}
}

func ingested(t *testing.T, name string, data []byte) (*consumers.Embedded, producers.Summary) {
	pipeline, err := consumers.Open(t.Context(), "", consumers.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pipeline.Close() })
	r := newReader(t, producers.Options{Timezone: "UTC"})
	for item, err := range r.Stream(t.Context(), name, bytes.NewReader(data)) {
		if err != nil || item.Err != nil {
			t.Fatal(name, err, item.Err)
		}
		if err := pipeline.Ingest(t.Context(), slices.Values([]schemas.Event{item.Event})); err != nil {
			t.Fatal(err)
		}
	}
	return pipeline, r.Summary()
}

// audited returns "action reader" for each access to a patient. It finds the whole of a shortened authority in the message.
func audited(t *testing.T, pipeline *consumers.Embedded, message []byte, patient string) (acts []string) {
	if last, id, shortened := strings.Cut(patient, "|"); shortened {
		oid := `([\d.]+\.` + last + `)`
		found := regexp.MustCompile(`["~]` + id + `\^\^\^\w*&(?:amp;)+` + oid + `&|oid:` + oid + `\|` + id).FindSubmatch(message)
		if found == nil {
			t.Fatalf("the message does not have %s", patient)
		}
		patient = "urn:oid:" + string(found[1]) + string(found[2]) + "|" + id
	}
	view, err := pipeline.View(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer view.Close()
	audit, err := view.Audit(t.Context(), &schemas.AuditCommand{ID: "a", Time: today, Patient: patient})
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range slices.Concat(audit.Accesses, audit.OtherAccesses) {
		acts = append(acts, string(a.Action)+" "+a.Doctor)
	}
	return acts
}
