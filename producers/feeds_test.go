package producers_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/producers/atna"
	"github.com/credence-health/credence/schemas"
)

// result returns a message of four lines, with no line break at its end.
func result(order string) string {
	return "MSH|^~\\&|LAB|CITY|||202603011000+0000||ORU^R01|1|P|2.5\rPID|1||Zoë\rOBR|1||" + order + "\rOBX|1|NM|K||4||||||F"
}

func resultRecord(order string) string {
	return `{"type":"record","id":"result/` + order + `/K","patient":"Zoë","provider":"CITY","fields":[{"name":"K"}],"recorded":"2026-03-01T10:00:00Z","provider_from":"MSH-4"}`
}

func TestHL7FilesAsPeopleSaveThem(t *testing.T) {
	a, b := result("1"), result("2")
	ends := func(end string) string { return strings.ReplaceAll(a+"\r"+b+"\r", "\r", end) }
	for name, c := range map[string]struct {
		text   string
		second int // the line on which the second message starts
	}{
		"CR":                  {ends("\r"), 5},
		"LF":                  {ends("\n"), 5},
		"CRLF":                {ends("\r\n") + "\x1a", 5},
		"CR, and CRLF after":  {a + "\r\n\r\n" + b, 6},
		"indented":            {"  " + ends("\n  "), 5},
		"as MLLP framed them": {"\x0b" + a + "\r\x1c\r\x0b" + b + "\x1c\r", 6},
		"joined by cat":       {"\uFEFF" + a + "\uFEFF" + b, 4},
		"a batch":             {"FHS|^~\\&\rBHS|^~\\&\r" + ends("\r") + "BTS|2\rFTS|1\r", 7},
		"a log":               {"Channel 7\n10:00 in: " + a + "\n10:01 in: " + b + "\n", 6},
		"UTF-16":              {encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), ends("\r\n")), 5},
		"gzipped":             {gzipped(ends("\r")), 5},
		"two character sets":  {a + "\r" + encoded(t, charmap.ISO8859_1, strings.Replace(b, "|2.5", "|2.5||||||8859/1", 1)), 5},
	} {
		t.Run(name, func(t *testing.T) {
			out := readNamed(t, none, "in", iotest.OneByteReader(strings.NewReader(c.text)))
			if out.wantEvents(t, resultRecord("1"), resultRecord("2")).wantRefusals(t).wantNotices(t); !t.Failed() && out.origins[1] != fmt.Sprint("in:", c.second) {
				t.Errorf("the second message is at %s", out.origins[1])
			}
		})
	}
	read(t, producers.Options{Encoding: "latin1"}, encoded(t, charmap.ISO8859_1, a)).wantEvents(t, resultRecord("1"))
}

func TestABadHL7MessageCostsOnlyItself(t *testing.T) {
	good := result("1")
	for bad, want := range map[string]string{
		strings.Replace(good, "Zoë", "", 1):                         "5 missing_field: segment 4 (OBX)",
		strings.Replace(good, `|^~\&`, `^~\&`, 1):                   "5 malformed: MSH-2",
		strings.Replace(good, "2026", "2027", 1):                    "5 future_time: MSH-7",
		good + "|" + strings.Repeat("x", 2*schemas.MaxMessageBytes): "5 over_limit",
		"BHS|^~\\&\rBTS|1":                                          "6 malformed…BTS-1 counts 1 messages, but the batch has 0",
		"BHS|^~\\&":                                                 "5 malformed…no BTS",
	} {
		read(t, none, good+"\r"+bad+"\r"+result("2")).wantEvents(t, resultRecord("1"), resultRecord("2")).wantRefusals(t, want)
	}
	read(t, none, "PID|1||p\rOBX|1\r"+good).wantEvents(t, resultRecord("1")).wantRefusals(t, "1 malformed…no MSH before")
	readNamed(t, none, "in.hl7", strings.NewReader("Not found")).wantRefusals(t, "0 malformed…no HL7 v2 message")
	packed := gzipped(good + "\r" + result("2"))
	read(t, none, packed[:len(packed)-4]).wantEvents(t, resultRecord("1")).wantRefusals(t, "…gzip")
}

func auditMessage(doctor string) string {
	return "<AuditMessage>\n" + `<EventIdentification EventActionCode="R" EventDateTime="2026-03-01T10:00:00Z"/><ActiveParticipant UserID="` + doctor +
		`"/><ParticipantObjectIdentification ParticipantObjectID="p" ParticipantObjectTypeCodeRole="1"/></AuditMessage>`
}

func (o outcome) wantReaders(t *testing.T, want ...string) outcome {
	t.Helper()
	if !slices.EqualFunc(o.events, want, func(event, doctor string) bool { return strings.Contains(event, `"value":"`+doctor+`"`) }) {
		t.Errorf("the events are %q, want reads by %q", o.events, want)
	}
	return o
}

func TestATNAFiles(t *testing.T) {
	a, b := auditMessage("Zoë"), auditMessage("b")
	for name, text := range map[string]string{
		"one after another": a + b,
		"an export":         encoded(t, charmap.ISO8859_1, "<?xml version='1.0' encoding='ISO-8859-1'?>\n<Log>"+a+strings.Repeat(" ", 200_000)+b+"</Log>"),
		"as sent":           "300 <85>1 - - - - - - " + a + "300 <85>1 - - - - - - \uFEFF" + b,
		"as syslog writes":  "Mar  1 10:00:00 ehr cron: a < b\nMar  1 10:00:00 ehr ehr: " + a + "\nMar  1 10:00:01 ehr ehr: " + b + "\n",
		"UTF-16":            encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "<?xml version='1.0' encoding='utf-16'?>"+a+b),
	} {
		t.Run(name, func(t *testing.T) {
			readNamed(t, none, "in", iotest.OneByteReader(strings.NewReader(text))).wantReaders(t, "Zoë", "b").wantRefusals(t)
		})
	}
	for bad, want := range map[string]string{
		a[80:]: "3 malformed…start is missing",
		a[:80]: "3 malformed…cut short",
		auditMessage(strings.Repeat("x", 3*atna.MaxMessageBytes)): "3 over_limit",
		`<!DOCTYPE a [<!ENTITY x "y">]>` + auditMessage("&x;"):    "3 malformed…DOCTYPE",
		strings.Replace(a, "2026", "2027", 1):                     "3 future_time",
	} {
		read(t, none, a+"\n"+bad+"\n"+b).wantReaders(t, "Zoë", "b").wantRefusals(t, want)
	}
}

func TestAuditMessagesInTheHourThatRepeatsStayApart(t *testing.T) {
	local := producers.Options{Timezone: "America/New_York"}
	message := strings.Replace(auditMessage("d"), "2026-03-01T10:00:00Z", "2025-11-02T01:30:00", 1)
	want := []string{"T05:30:00Z", "T06:30:00Z"}

	r := newReader(t, local)
	for range 2 { // a second reading of the file must give the same two
		out := collect(t, r, r.Stream(t.Context(), "in", strings.NewReader(message+message)))
		if !slices.EqualFunc(out.events, want, strings.Contains) {
			t.Errorf("a file gave %q, want reads at %q", out.events, want)
		}
	}
	read(t, local, message).wantNotices(t, "clocks go back")

	r = newReader(t, local)
	for _, at := range want {
		if out := collect(t, r, r.ATNA(t.Context(), "in", []byte(message))); !slices.EqualFunc(out.events, []string{at}, strings.Contains) {
			t.Errorf("a feed gave %q, want a read at %s", out.events, at)
		}
	}
}

func TestFeedsInAFolderAreKnownByContent(t *testing.T) {
	r, dir := newReader(t, none), writeFiles(t, map[string]string{
		"a.HL7": result("1"), "b.0001": result("2"), "c.log.1.gz": gzipped("10:00 in: " + result("3")), "d.txt": auditMessage("d"),
		"README.md": "Send\n" + result("4") + "\nor " + auditMessage("e"),
	})
	out := collect(t, r, r.Paths(t.Context(), dir)).wantRefusals(t).wantNotices(t)
	wantCounts(t, out.summary.Messages, map[string]int{"ORU^R01": 3, "ATNA": 1})

	r, dir = newReader(t, none), writeFiles(t, map[string]string{"a.hl7": "MSH|^~\\&|||||2026||ADT^A31\rPID|1||p\rPV1|1"})
	collect(t, r, r.Paths(t.Context(), dir)).wantRefusals(t, "0 malformed…as skipped")
}

func TestQuotedMessagesAreNotRead(t *testing.T) {
	const header = `MSH|^~\&|LAB`
	read(t, none, strings.Replace(experienceTable("a"), "outcome\n", "outcome,note\n", 1)+"b,2026-03-04T09:30:00Z,Zoë,good,"+header+"\n").
		wantEvents(t, experience("a"), experience("b"))
}

// Whatever lies between two messages, they count.
func FuzzFeedFiles(f *testing.F) {
	f.Add("BHS|^~\\&\r\n" + result("3") + "\x1c\rBTS|1")
	f.Add("<?xml version='1.0'?><!DOCTYPE a>" + auditMessage("c")[:90] + auditMessage("d"))
	f.Fuzz(func(t *testing.T, between string) {
		between = strings.ReplaceAll(between, "\x00", "")
		out := readAnything(t, "in.hl7", []byte(result("1")+"\rFTS|1\r"+between+"\r"+result("2")))
		if !slices.Contains(out.events, resultRecord("1")) || !slices.Contains(out.events, resultRecord("2")) {
			t.Fatalf("%q, %q", out.events, out.refusals)
		}
		out = readAnything(t, "in.xml", []byte(auditMessage("first")+between+"<?xml version='1.0'?>"+auditMessage("last")))
		if all := strings.Join(out.events, ""); !strings.Contains(all, `"first"`) || !strings.Contains(all, `"last"`) {
			t.Fatalf("%q, %q", out.events, out.refusals)
		}
	})
}

// BenchmarkFeeds reads the public samples ten and a hundred times over.
func BenchmarkFeeds(b *testing.B) {
	for _, set := range []string{"hl7-v2", "atna"} {
		var all []byte
		for _, name := range sampleNames(b, set) {
			all = append(append(all, sample(b, set, name)...), '\n')
		}
		for _, times := range []int{10, 100} {
			b.Run(fmt.Sprint(set, "/x", times), func(b *testing.B) { benchmarkReader(b, "in", bytes.Repeat(all, times)) })
		}
	}
}
