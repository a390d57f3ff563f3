package hl7_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/traditionalchinese"

	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/schemas"
)

// seg writes a segment from the likes of "3=K", so that no test counts separators.
func seg(name string, fields ...string) string {
	values := []string{name}
	for _, f := range fields {
		number, value, _ := strings.Cut(f, "=")
		n, _ := strconv.Atoi(number)
		if name == "MSH" {
			n--
		}
		for len(values) <= n {
			values = append(values, "")
		}
		values[n] = value
	}
	return strings.Join(values, "|")
}

func msh(messageType string, more ...string) string {
	return seg("MSH", append([]string{`2=^~\&`, "3=LAB", "4=CITY", "7=20260301100000+0100", "9=" + messageType, "10=m1", "11=P", "12=2.5.1"}, more...)...)
}

var (
	oru = msh("ORU^R01")
	pid = seg("PID", "3=p")
	obr = seg("OBR", "3=9", "16=orderer")
	obx = seg("OBX", "3=K", "11=F")
)

func decode(d hl7.Decoder, segments ...string) (hl7.Message, error) {
	return d.Decode([]byte(strings.Join(segments, "\r")))
}

// gist has a line for each record, with "id field practitioner provider", and one for each cause of a skip.
func gist(m hl7.Message) (lines []string) {
	for _, r := range m.Records {
		line := r.ID
		for _, f := range r.Fields {
			line += " " + strings.Trim(strings.Join([]string{f.Name, f.Status + f.Practitioner}, ":"), ":")
		}
		if r.Practitioner != "" {
			line += fmt.Sprintf(" by %s (%s)", r.Practitioner, r.PractitionerFrom)
		}
		if r.ProviderFrom != "MSH-4" && r.Provider != "" {
			line += fmt.Sprintf(" at %s (%s)", r.Provider, r.ProviderFrom)
		}
		if r.Withdrawn {
			line += " withdrawn"
		}
		lines = append(lines, line)
	}
	for _, e := range m.Encounters {
		lines = append(lines, encounterGist(e))
	}
	for _, merge := range m.Merges {
		lines = append(lines, merge.ID+" into "+strings.Join(merge.SameAs, " "))
	}
	for _, cause := range slices.Sorted(maps.Keys(m.Skipped)) {
		lines = append(lines, fmt.Sprint(m.Skipped[cause], " ", cause))
	}
	return lines
}

func TestRecords(t *testing.T) {
	vxu, mdm, adt := msh("VXU^V04"), msh("MDM^T02"), msh("ADT^A08")
	status := func(code string, more ...string) string { return seg("OBX", append(more, "3="+code, "11="+code)...) }
	for name, c := range map[string]struct{ segments, want []string }{
		"the orderer and the director are no authors": {
			[]string{oru, pid, seg("ORC", "12=orderer"), obr, seg("OBX", "3=K", "25=director")},
			[]string{"result/9/K K"},
		},
		"observer, then interpreter, then technician": {
			[]string{
				oru, pid, seg("OBR", "3=1", "32=i&Ito", "34=t&Tam"), seg("OBX", "3=K", "16=o^Oz"), seg("OBX", "3=Na"),
				seg("OBR", "3=2", "32=&Ito", "34=t&Tam&&&&&&&HR^20260301"), obx, seg("OBR", "3=3", "32=i^Ito^^^^^^^HR"), obx, seg("OBR", "3=4"), obx,
			},
			[]string{"result/1/K K by o (OBX-16)", "result/1/Na Na by i (OBR-32)", "result/2/K K by HR|t (OBR-34)", "result/3/K K by HR|i (OBR-32)", "result/4/K K"},
		},
		"participants": {
			[]string{
				oru, pid, obr, seg("PRT", "4=OP", "5=orderer"), seg("PRT", "4=PRI", "5=i"), obx,
				seg("OBX", "3=Na"), seg("PRT", "4=RO", "5=o"), seg("PRT", "4=PO", "8=Lab^^^^^^^^^L1"),
			},
			[]string{"result/9/K K by i (PRT-5)", "result/9/Na Na by o (PRT-5) at L1 (PRT-8)"},
		},
		"what is no id of an author": {
			[]string{oru, pid, obr, seg("OBX", "3=K", `16=Ann Lee~^Lee^Ann~""~0000~123456789^^^^^^^^^^^^SS`)},
			[]string{"result/9/K K"},
		},
		"each of several authors has a field": {
			[]string{oru, pid, obr, seg("OBX", "3=K", "16=1234567893^^^^^^^^CMS^^^^NPI~b^^^^^^^^&2.999.2&ISO")},
			[]string{"result/9/K K K:urn:oid:2.999.2|b by 1234567893 (OBX-16)"},
		},
		"providers": {
			[]string{
				oru, pid, obr, seg("OBX", "3=a", "15=P", "23=Lab^^^^^CLIA&2.16.840.1.113883.4.7&ISO^XX^^^05D1"),
				seg("OBX", "3=b", "15=P", "23=Lab"), seg("OBX", "3=c", "23=Lab"),
			},
			[]string{"result/9/a a at 05D1 (OBX-23)", "result/9/b b at P (OBX-15)", "result/9/c c at Lab (OBX-23)"},
		},
		"statuses of results": {
			[]string{oru, pid, obr, status("P"), status("C"), status("D"), status("W"), status("X"), status("I"), status("N"), status("O"), status("U"), status("U", "4=2", "16=o")},
			[]string{
				"result/9/P P", "result/9/C C", "result/9/D withdrawn", "result/9/W withdrawn", "result/9/X withdrawn", "result/9/U/2 U by o (OBX-16)",
				"1 HL7 OBX that only changes a status", "3 HL7 OBX with no result",
			},
		},
		"the lines of a report are one record": {
			[]string{oru, pid, obr, seg("OBX", "3=R", "11=D"), seg("OBX", "3=R", "16=a"), seg("OBX", "3=R", "16=a"), seg("OBX", "3=R", "16=b"), seg("OBX", "3=R", "11=D")},
			[]string{"result/9/R R R:b by a (OBX-16)", "4 HL7 further line of an entry"},
		},
		"results with no filler's number": {
			[]string{oru, pid, obx, seg("ORC", "3=7^LAB"), seg("OBR", "2=8"), obx, seg("OBR", "2=8"), obx, seg("OBR", "3=0", "7=20260228"), obx},
			[]string{"result/20260301100000+0100-m1/K K", "result/LAB|7/K K", "result/8/K K", "result/20260228/K K"},
		},
		"names of fields": {
			[]string{
				oru, pid, seg("OBR", "3=9", "4=CXR"), seg("OBX", "3=1-8^x^LN"), seg("OBX", "3=^^^2^y^L"), seg("OBX", `3=^A\T\E \S\ 1/2\.br\x`),
				seg("OBX", "5=text"), seg("OBX", `3=b`, `16=WARD\jones`),
			},
			[]string{"result/9/1-8 http://loinc.org|1-8", "result/9/2 L|2", "result/9/A&E ^ 1%2F2 x A&E ^ 1/2 x", "result/9/CXR CXR", `result/9/b b by WARD\jones (OBX-16)`},
		},
		"a line break within a value": {
			[]string{oru, pid, obr, "OBX|1|TX|R||one\ntwo\n\nEND of it||||||D", "-----"},
			[]string{"result/9/R withdrawn"},
		},
		"other delimiters": {
			[]string{strings.NewReplacer("|", "!", "^", "*").Replace(strings.Join([]string{oru, pid, obr, seg("OBX", `3=a\F\b^^L`)}, "\r"))},
			[]string{"result/9/a!b L|a!b"},
		},
		"documents": {
			[]string{
				mdm, pid, seg("TXA", "2=DS", "5=did", "9=dictated", "11=typist", "12=1", "22=signed"), obx,
				seg("TXA", "2=DS", "5=did", "9=Chris Rock", "12=^^2", "13=1", "22=signed"), seg("TXA", "11=typist", "12=3"), seg("TXA", "12=4", "19=CA"),
			},
			[]string{"document/1 DS by dictated (TXA-9)", "document/2 DS by signed (TXA-22)", "document/3 document", "document/4 withdrawn", "1 HL7 OBX outside a result message"},
		},
		"a replaced document":   {[]string{msh("MDM^T10"), pid, seg("TXA", "2=DS", "12=2", "13=1")}, []string{"document/2 DS", "document/1 withdrawn"}},
		"replaced under its id": {[]string{msh("MDM^T10"), pid, seg("TXA", "2=DS", "12=1", "13=1")}, []string{"document/1 DS", "1 HL7 further line of an entry"}},
		"a cancelled document":  {[]string{msh("MDM^T11"), pid, seg("TXA", "2=DS", "12=1")}, []string{"document/1 withdrawn"}},
		"vaccinations": {
			[]string{
				vxu, pid, seg("ORC", "3=1", "12=orderer"), seg("RXA", "5=a", "9=00", "10=nurse", "11=^^^X68"), obx, seg("RXA", "3=20260101", "5=b"),
				seg("ORC", "3=2"), seg("RXA", "5=a", "9=01", "10=clerk"), seg("ORC", "3=3"), seg("RXA", "5=a", "21=D"),
				seg("ORC", "3=9999^CDC"), seg("RXA", "3=20260102", "5=a", "20=RE"), seg("ORC", "3=9999"), seg("RXA", "5=998"),
			},
			[]string{
				"vaccination/1 a by nurse (RXA-10) at X68 (RXA-11)", "vaccination/20260101/b b", "vaccination/2 a", "vaccination/3 withdrawn",
				"vaccination/20260102/a a:not-done", "1 HL7 OBX outside a result message", "1 HL7 RXA for no vaccine",
			},
		},
		"diagnoses": {
			[]string{
				adt, seg("EVN", "5=operator"), pid, seg("PV1", "7=attending", "19=v"), seg("DG1", "3=a", "16=d"), seg("DG1", "4=Cough"),
				seg("DG1", "20=7", "21=D"), seg("DG1", "1=4"),
			},
			[]string{"diagnosis/v/a a by d (DG1-16)", "diagnosis/v/Cough Cough", "diagnosis/7 withdrawn", "1 HL7 entry with no code or text", "1 HL7 visit with no start in PV1-44"},
		},
		"allergies": {
			[]string{
				adt, pid, seg("AL1", "3=^Nuts"), seg("IAM", "3=a", "7=1", "17=S", "18=d"), seg("IAM", "3=b", "6=D"), seg("IAM", "3=c", "17=E"),
			},
			[]string{"allergy/Nuts Nuts", "allergy/1 a:unconfirmed by d (IAM-18)", "allergy/b withdrawn", "allergy/c withdrawn"},
		},
		"a medicine":     {[]string{msh("RAS^O17"), pid, seg("RXA", "5=a")}, []string{"1 HL7 RXA outside a VXU"}},
		"an appointment": {[]string{msh("SIU^S12"), pid}, []string{"1 HL7 message with no entry: SIU"}},
	} {
		m, err := decode(hl7.Decoder{}, c.segments...)
		if got := gist(m); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: %v\n%s\nwant\n%s", name, err, strings.Join(got, "\n"), strings.Join(c.want, "\n"))
		}
	}
}

func TestChoiceOfPatient(t *testing.T) {
	for _, c := range []struct{ authority, fields, want string }{
		{"", "3=7", "7"},
		{"", "3=7^^^A", "A|7"},
		{"", "3=7^^^A&2.999.1&ISO", "urn:oid:2.999.1|7"},
		{"", `3=""^^^A~000^^^B~7^^^C~7^^^C`, "C|7"},
		{"", "3=1^^^USSSA~2^^^^SS~3^^^X^NNDEU~4^^^NHS^NH~5^^^A^AN~7^^^A", "A|7"},
		{"", "3=6^^^A^PI~7^^^A^MR", "A|7"},
		{"", "3=219-09-9999~7 19=219099999", "7"},
		{"", "2=7", "7"},
		{"", "3=6^^^SS~7^^^SS^MR", "SS|7"},
		{"", "3=6^^^A~7^^^&2.999.1&ISO~8^^^^PI", `ambiguous: segment 4 (OBX): PID-3 holds several ids: set --patient-authority to the one that identifies patients, of "A", "2.999.1", "PI"`},
		{"", "3=6~7", "ambiguous: segment 4 (OBX): PID-3 holds several ids and no authority"},
		{"", "3=2^^^^SS", "missing_field"},
		{"a", "3=6^^^B~7^^^A", "7"},
		{"a", "3=7^^^A~6^^^B", "7"},
		{"urn:oid:2.999.1", "3=6^^^B~7^^^A&2.999.1&ISO", "7"},
		{"A", "2=7^^^A 3=6^^^B", "7"},
		{"A", "3=7^^^B", "B|7"},
		{"A", "3=6^^^B~7^^^C", `ambiguous: segment 4 (OBX): PID-3 holds several ids: set --patient-authority to the one that identifies patients, of "B", "C"`},
		{"A", "3=6^^^A~7^^^A", "ambiguous: segment 4 (OBX): PID-3 holds several ids of the authority"},
		{"PI", "3=6^^^^MR~7^^^^PI", "7"},
		{"NHS", "3=6^^^A~7^^^NHS^NH", "7"},
		{"USSSA", "3=6^^^USSSA^SS~7^^^A", "A|7"},
	} {
		d := hl7.Decoder{Authorities: hl7.Authorities{Patient: []string{c.authority}}}
		m, err := decode(d, oru, seg("PID", strings.Fields(c.fields)...), obr, obx)
		if err != nil && !strings.HasPrefix(refusalOf(err), c.want) || err == nil && m.Records[0].Patient != c.want {
			t.Errorf("%s with %q: %+v, %v, want %s", c.fields, c.authority, m.Records, err, c.want)
		}
	}
}

func TestNothingOfOnePatientCarriesToTheNext(t *testing.T) {
	m, err := decode(hl7.Decoder{}, oru, pid, seg("OBR", "3=9", "32=i"), obx, seg("PID", "3=q"), obx)
	if err != nil || len(m.Records) != 2 || m.Records[1].Patient != "q" || m.Records[1].Practitioner != "" {
		t.Errorf("%q, %v", gist(m), err)
	}
}

func TestStaffAuthority(t *testing.T) {
	d := hl7.Decoder{Authorities: hl7.Authorities{Staff: []string{"HR"}}}
	m, err := decode(d, oru, pid, obr, seg("OBX", "3=K", "16=1^^^^^^^^HR~1^^^^^^^^NHS"))
	if got := gist(m); err != nil || got[0] != "result/9/K K K:NHS|1 by 1 (OBX-16)" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestTimes(t *testing.T) {
	chicago, err := time.LoadLocation("America/Chicago")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		zone                 *time.Location
		sent, observed, want string
	}{
		{chicago, "202603011000+0100", "20260228093015.25-0330", "2026-03-01T09:00:00Z 2026-02-28T13:00:15.25Z"},
		{chicago, "202603011000+0100", "2026022809", "2026-03-01T09:00:00Z 2026-02-28T08:00:00Z"},
		{chicago, "202607011000", "202602", "2026-07-01T15:00:00Z 2026-02-01T06:00:00Z"},
		// Chicago's clocks go back from 02:00 to 01:00 at 07:00 UTC.
		{chicago, "202611010059", "202602", "2026-11-01T05:59:00Z 2026-02-01T06:00:00Z"},
		{chicago, "202611010150", "202602", "2026-11-01T07:00:00Z 2026-02-01T06:00:00Z"},
		{chicago, "202611010100", "202602", "2026-11-01T07:00:00Z 2026-02-01T06:00:00Z"},
		{chicago, "202611010150-0500", "202602", "2026-11-01T06:50:00Z 2026-02-01T05:00:00Z"},
		{chicago, "202611010200", "202602", "2026-11-01T08:00:00Z 2026-02-01T06:00:00Z"},
		{nil, "202603011000", "2026-02-28T09:00:00+01:00", "2026-03-01T10:00:00Z 2026-02-28T08:00:00Z assumed"},
		{nil, "202603011000+0000", "20260230", "2026-03-01T10:00:00Z 0001-01-01T00:00:00Z noticed"},
		{nil, "soon", "20260228+0000", "0001-01-01T00:00:00Z 2026-02-28T00:00:00Z noticed"},
	} {
		m, err := decode(hl7.Decoder{Location: c.zone}, msh("ORU^R01", "7="+c.sent), pid, obr, seg("OBX", "3=K", "14="+c.observed))
		if err != nil {
			t.Fatal(err)
		}
		got := m.Records[0].Recorded.Format(time.RFC3339Nano) + " " + m.Records[0].Time.Format(time.RFC3339Nano)
		if m.AssumedUTC {
			got += " assumed"
		}
		if got += strings.Repeat(" noticed", len(m.Notices)); got != c.want {
			t.Errorf("%s and %s gave %s, want %s", c.sent, c.observed, got, c.want)
		}
	}
}

func TestCharacterSets(t *testing.T) {
	for _, c := range []struct {
		declared         string
		written, setting encoding.Encoding
		id               string
	}{
		{"8859/1", charmap.ISO8859_1, nil, "Zoë"},
		{"8859/2", charmap.ISO8859_2, charmap.Windows1252, "Łukasz"},
		{"BIG-5", traditionalchinese.Big5, nil, "會功"}, // whose second bytes are | and \
		{"~ISO IR87", japanese.ISO2022JP, nil, "日本"},
		{"8859/1", encoding.Nop, nil, "Zoë"},
		{"", charmap.Windows1252, charmap.Windows1252, "Zoë"},
	} {
		text, err := c.written.NewEncoder().String(strings.Join([]string{msh("ORU^R01", "18="+c.declared), pid, obr, seg("OBX", "3=K", "16="+c.id)}, "\r"))
		if err != nil {
			t.Fatal(err)
		}
		if m, err := decode(hl7.Decoder{Encoding: c.setting}, text); err != nil || m.Records[0].Practitioner != c.id {
			t.Errorf("%s in %q: %q, %v", c.id, c.declared, gist(m), err)
		}
	}
	m, err := decode(hl7.Decoder{}, msh("ORU^R01", "18=8859/1"), seg("PID", `3=Zo\XEB\`), obr, obx)
	if err != nil || m.Records[0].Patient != "Zoë" {
		t.Errorf("an escape: %v, %v", m.Records, err)
	}
	if _, err := decode(hl7.Decoder{}, oru, seg("PID", "3=p", "5=Zo\xeb"), obr, obx); err != nil {
		t.Errorf("a bad byte in what is dropped: %v", err)
	}
}

func refusalOf(err error) string {
	if invalid, ok := errors.AsType[*schemas.InvalidError](err); ok {
		return string(invalid.Cause) + ": " + invalid.Detail
	}
	return fmt.Sprint(err)
}

// Each refusal is checked in the acknowledgement that tells of it.
func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		segments    []string
		code, cause string
	}{
		{[]string{pid}, "AE 100", "must start with the segment MSH"},
		{[]string{"MSH|^^|LAB"}, "AE 102", "MSH-2"},
		{[]string{oru, pid, oru}, "AE 100", "a second MSH"},
		{[]string{msh("")}, "AR 200", "MSH-9"},
		{[]string{msh("ORU^R01", "12=3.0")}, "AR 203", "MSH-12"},
		{[]string{msh("ORU^R01", "12=3.0", "15=AL")}, "CR 203", "MSH-12"},
		{[]string{oru, obr, obx}, "AE 101", "missing_field: segment 3 (OBX): no PID-3"},
		{[]string{msh("ORU^R01", "15=ER"), obr, obx}, "CE 101", "no PID-3"},
		{[]string{oru, seg("PID", "3=1^^^A~2^^^B"), obr, obx}, "AE 204", `"A", "B"`},
		{[]string{oru, pid, obr, obx, seg("OBX", "3=Na", "16=Zo\xeb")}, "AE 102", "segment 5 (OBX): an id or a code's text is not UTF-8"},
		{[]string{oru, pid, obr, seg("OBX", "3=K", "16=a~b~c~d~e~f~g~h~i~j~k")}, "AE 104", "10 authors"},
		{[]string{oru, seg("PID", "3="+strings.Repeat("1~", 101)), obr, obx}, "AE 104", "100 ids"},
		{[]string{oru, pid, seg("OBR", "3="+strings.Repeat("1", 600)), obx}, "AE 104", "512 bytes"},
		{[]string{oru, strings.Repeat("NTE|\r", hl7.MaxSegments)}, "AE 104", "50000 segments"},
	} {
		m, err := decode(hl7.Decoder{}, c.segments...)
		ack, _ := hl7.Ack{Err: err}.To([]byte(c.segments[0]))
		lines := strings.Split(string(ack), "\r")
		if err == nil || len(m.Records) > 0 {
			t.Fatalf("%.200q gave %q", c.segments, gist(m))
		}
		msa, condition := strings.Split(lines[1], "|"), strings.Split(lines[2], "|")[3]
		if msa[1]+" "+condition[:3] != c.code || !strings.Contains(msa[3], c.cause) {
			t.Errorf("%q, want %s and %s", ack, c.code, c.cause)
		}
	}
}

func TestAcknowledgements(t *testing.T) {
	const start = `MSH|^~\&|Credence||LAB|CITY|20260301090005+0000||`
	outage := errors.New("dial 10.0.0.1: refused")
	for _, c := range []struct {
		header   string
		err      error
		want     string
		expected bool
	}{
		{oru, nil, "ACK^R01^ACK|a1|P|2.5.1\rMSA|AA|m1\r", true},
		{msh("ORU^R01", "15=AL", "16=NE", "18=8859/1"), nil, "ACK^R01^ACK|a1|P|2.5.1||||||8859/1\rMSA|CA|m1\r", true},
		{msh("ORU^R01", "15=NE", "16=AL"), nil, "ACK^R01^ACK|a1|P|2.5.1\rMSA|AA|m1\r", true},
		{msh("ORU^R01", "15=ER", "16=NE"), nil, "ACK^R01^ACK|a1|P|2.5.1\rMSA|AA|m1\r", false},
		{msh("ORU^R01", "12=2.3"), outage, "ACK^R01|a1|P|2.3\rMSA|AR|m1|the message could not be stored: send it again\rERR|^^^207\r", true},
	} {
		ack, expected := hl7.Ack{Err: c.err, ControlID: "a1", Time: time.Date(2026, 3, 1, 9, 0, 5, 0, time.UTC)}.To([]byte(c.header + "\r" + pid))
		if string(ack) != start+c.want || expected != c.expected {
			t.Errorf("%s got %q, %v", c.header, ack, expected)
		}
	}
}

func TestConfidentialEntriesAreRestricted(t *testing.T) {
	m, err := decode(hl7.Decoder{}, oru, pid,
		seg("ORC", "28=HIV"), obr, seg("OBX", "3=hiv"), seg("ORC", "28=VIP"), seg("OBR", "3=10"), seg("OBX", "3=usual"),
		seg("DG1", "3=confidential", "18=Y"), seg("DG1", "3=open", "18=N"), seg("TXA", "2=secret", "12=1", "18=V"), seg("TXA", "2=plain", "12=2", "18=U"))
	var restricted []string
	for _, r := range m.Records {
		if r.Fields[0].Restricted {
			restricted = append(restricted, r.Fields[0].Name)
		}
	}
	if err != nil || len(m.Records) != 6 || !slices.Equal(restricted, []string{"hiv", "confidential", "secret"}) {
		t.Errorf("of %d records %q are restricted, %v", len(m.Records), restricted, err)
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(strings.Join([]string{oru, pid, obr, seg("OBX", `3=K\X41\^k^LN`, "14=2026", "16=a~b"), seg("PRT", "4=RO", "5=a"), obx}, "\r"))
	f.Add(strings.Join([]string{msh("MDM^T10", "18=BIG-5"), seg("PID", "3=1^^^A&1.2.3~2^^^^SS"), seg("TXA", "12=1", "13=2"), seg("IAM", "3=a"), seg("DG1", "3=a")}, "\n"))
	f.Add(strings.Join([]string{msh("VXU^V04", "15=AL"), pid, seg("ORC", "3=1"), seg("RXA", "5=a", "11=^^^X"), seg("AL1", "3=a")}, "\r\n"))
	f.Add(strings.Join([]string{msh("ADT^A40"), seg("EVN", "2=2026"), seg("PID", "3=1^^^A~2^^^B"), seg("MRG", "1=3~4^^^B")}, "\r"))
	f.Add(strings.Join([]string{msh("ADT^A02"), pid, seg("PD1", "4=c"), seg("PV1", "3=A", "6=B", "7=a~b", "19=1", "44=2026", "45=2025"), seg("ROL", "2=DE", "4=d")}, "\r"))
	f.Fuzz(func(t *testing.T, text string) {
		m, err := hl7.Decoder{}.Decode([]byte(text))
		if _, invalid := errors.AsType[*schemas.InvalidError](err); err != nil && (!invalid || m.Events() != nil) {
			t.Fatalf("%v, with %d records", err, len(m.Records))
		}
		if err == nil && len(m.Events())+len(m.Skipped) == 0 {
			t.Fatal("the message was neither read, skipped nor refused")
		}
		for _, event := range m.Events() {
			if err := event.Validate(); err != nil {
				t.Fatal(err)
			}
		}
		ack, _ := hl7.Ack{Err: err}.To([]byte(text))
		if segments := strings.Split(string(ack), "\r"); ack != nil && (len(segments) > 4 || !strings.HasPrefix(segments[1], "MSA") || strings.ContainsAny(string(ack), "\x0b\x1c")) {
			t.Fatalf("the acknowledgement is %q", ack)
		}
	})
}
