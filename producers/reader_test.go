package producers_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

var (
	today = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
	none  producers.Options
)

// An outcome is all that came of reading some input.
type outcome struct {
	events   []string // as JSON
	origins  []string // of the events
	refusals []string // as "line cause: detail"
	notices  []string
	summary  producers.Summary
	err      error
}

func newReader(t testing.TB, o producers.Options) *producers.Reader {
	t.Helper()
	r, err := producers.NewReader(o)
	if err != nil {
		t.Fatal(err)
	}
	r.Now = func() time.Time { return today }
	return r
}

func collect(t testing.TB, r *producers.Reader, items iter.Seq2[producers.Item, error]) (out outcome) {
	t.Helper()
	r.Notice = func(text string) { out.notices = append(out.notices, text) }
	for item, err := range items {
		switch {
		case out.err != nil:
			t.Fatalf("more came after the error %v", out.err)
		case err != nil:
			out.err = err
		case item.Err != nil:
			out.refusals = append(out.refusals, fmt.Sprintf("%d %s: %s", item.Origin.Line, item.Err.Cause, item.Err.Detail))
		default:
			data, err := schemas.AppendEvent(nil, item.Event)
			if err != nil {
				t.Fatal(err)
			}
			if file, line := r.Position(); item.Origin != (producers.Origin{Path: file, Line: line}) {
				t.Errorf("the position is %s:%d for an event from %s", file, line, item.Origin)
			}
			out.events, out.origins = append(out.events, string(data)), append(out.origins, item.Origin.String())
		}
	}
	out.summary = r.Summary()
	return out
}

// read gives the text no name, so that its content must tell its format.
func read(t testing.TB, o producers.Options, text string) outcome {
	t.Helper()
	return readNamed(t, o, "in", strings.NewReader(text))
}

func readNamed(t testing.TB, o producers.Options, name string, in io.Reader) outcome {
	t.Helper()
	r := newReader(t, o)
	return collect(t, r, r.Stream(t.Context(), name, in))
}

func (o outcome) wantEvents(t testing.TB, want ...string) outcome {
	t.Helper()
	if !slices.Equal(o.events, want) || o.err != nil {
		t.Errorf("events:\n%s\nwant:\n%s\nrefusals: %q, error: %v", strings.Join(o.events, "\n"), strings.Join(want, "\n"), o.refusals, o.err)
	}
	return o
}

// wantRefusals takes for each the start of "line cause: detail", and after a "…" something that it must mention.
func (o outcome) wantRefusals(t testing.TB, want ...string) outcome {
	t.Helper()
	if !slices.EqualFunc(o.refusals, want, func(got, want string) bool {
		start, mention, _ := strings.Cut(want, "…")
		return strings.HasPrefix(got, start) && strings.Contains(got, mention)
	}) {
		t.Errorf("refusals:\n%s\nwant:\n%s", strings.Join(o.refusals, "\n"), strings.Join(want, "\n"))
	}
	return o
}

// wantNotices takes for each something that it must mention.
func (o outcome) wantNotices(t testing.TB, want ...string) outcome {
	t.Helper()
	if !slices.EqualFunc(o.notices, want, strings.Contains) {
		t.Errorf("notices:\n%s\nwant:\n%s", strings.Join(o.notices, "\n"), strings.Join(want, "\n"))
	}
	return o
}

func wantCounts(t testing.TB, got, want map[string]int) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("counts are %v, want %v", got, want)
	}
}

// experience returns an event in the form in which it is written back.
func experience(id string) string {
	return `{"type":"experience","id":"` + id + `","time":"2026-03-04T09:30:00Z","practitioner":"Zoë","outcome":"good"}`
}

func experienceTable(ids ...string) string {
	table := "id,time,practitioner,outcome\n"
	for _, id := range ids {
		table += id + ",2026-03-04T09:30:00Z,Zoë,good\n"
	}
	return table
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text) // a Buffer does not fail
	w.Close()
	return packed.String()
}

func encoded(t testing.TB, e encoding.Encoding, text string) string {
	t.Helper()
	text, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestEveryWayOfSavingText(t *testing.T) {
	for format, text := range map[string]string{
		"lines": experience("a") + "\n" + experience("b") + "\n",
		"array": "[\n" + experience("a") + ",\n" + experience("b") + "\n]\n",
		"csv":   experienceTable("a", "b"),
	} {
		utf16 := encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), text)
		for way, saved := range map[string]string{
			"mark":            "\uFEFF" + text,
			"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
			"CR":              strings.ReplaceAll(text, "\n", "\r"),
			"no last newline": strings.TrimSpace(text),
			"UTF-16LE":        utf16,
			"UTF-16BE":        encoded(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), text),
			"gzip":            gzipped(text),
			"gzip in members": gzipped(text[:50]) + gzipped(text[50:]),
			"gzip of UTF-16":  gzipped(utf16),
		} {
			t.Run(format+"/"+way, func(t *testing.T) {
				readNamed(t, none, "in", iotest.OneByteReader(strings.NewReader(saved))).
					wantEvents(t, experience("a"), experience("b")).wantRefusals(t)
			})
		}
		for name, e := range map[string]encoding.Encoding{
			"windows-1252": charmap.Windows1252,
			"utf-16le":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		} {
			t.Run(format+"/"+name, func(t *testing.T) {
				saved := encoded(t, e, text)
				if out := read(t, none, saved).wantEvents(t); len(out.refusals) == 0 || !strings.Contains(out.refusals[0], "--encoding") {
					t.Errorf("refusals %q do not name --encoding", out.refusals)
				}
				read(t, producers.Options{Encoding: name}, saved).wantEvents(t, experience("a"), experience("b"))
			})
		}
	}
}

func TestGzipCutShortKeepsOnlyWholeLines(t *testing.T) {
	// The cut leaves a row that looks complete, and names the wrong doctor.
	const header = "id,time,outcome,practitioner\n"
	cut := func(whole, part string) string {
		packed := gzipped(whole + part)
		return packed[:len(packed)-4]
	}
	read(t, none, cut(header+"a,2026-03-04T09:30:00Z,good,Zoë\n", "b,2026-03-04T09:30:00Z,bad,Zo")).
		wantEvents(t, experience("a")).wantRefusals(t, "3 malformed…gzip")
	read(t, none, cut(experience("a")+"\n", experience("b")[:30])).
		wantEvents(t, experience("a")).wantRefusals(t, "2 malformed…gzip")
	read(t, none, "\x1f\x8bnot gzip at all").wantRefusals(t, "0 malformed…gzip")
}

func TestFolders(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"b.JSONL":         experience("b"),
		"a.csv.gz":        gzipped(experienceTable("a")),
		"c/nested.ndjson": experience("c"),
		"d.json":          experience("d"),
		"README.md":       "# Export",
		"events.txt":      experienceTable("named"),
		".git/x.json":     experience("hidden"),
		"~$open.xlsx":     "lock",
	})
	if err := os.Symlink(dir, filepath.Join(dir, "c", "loop")); err != nil {
		t.Fatal(err)
	}
	r := newReader(t, none)
	r.Stdin = strings.NewReader(experience("piped"))
	out := collect(t, r, r.Paths(t.Context(), dir, "-", filepath.Join(dir, "events.txt"))).
		wantEvents(t, experience("a"), experience("b"), experience("c"), experience("d"), experience("piped"), experience("named"))
	wantCounts(t, out.summary.Skipped, map[string]int{"hidden file": 2, "file of another kind": 2})
	if out.origins[0] != filepath.Join(dir, "a.csv.gz")+":2" || out.origins[4] != "stdin:1" {
		t.Errorf("origins are %q", out.origins)
	}
	if out.summary.Files != 6 || out.summary.Read[schemas.TypeExperience] != 6 {
		t.Errorf("summary is %+v", out.summary)
	}
}

func TestProgressEndsAtTheTotal(t *testing.T) {
	a, b := experience("a"), gzipped(experience("b"))
	r := newReader(t, none)
	var last [2]int64
	r.Progress = func(done, total int64) { last = [2]int64{done, total} }
	collect(t, r, r.Paths(t.Context(), writeFiles(t, map[string]string{"a.json": a, "b.json.gz": b})))
	if size := int64(len(a) + len(b)); last != [2]int64{size, size} {
		t.Errorf("progress ended at %d, want %d of %[2]d", last, size)
	}
}

func TestFailuresAreNoRefusals(t *testing.T) {
	r := newReader(t, none)
	dir := writeFiles(t, map[string]string{"a.jsonl": experience("a")})
	if out := collect(t, r, r.Paths(t.Context(), dir, filepath.Join(dir, "typo"))); !errors.Is(out.err, os.ErrNotExist) || len(out.events) > 0 {
		t.Errorf("a missing path gave %d events and the error %v", len(out.events), out.err)
	}
	broken := errors.New("connection reset")
	for _, start := range []string{experience("a")[:20], experienceTable("a"), gzipped(experience("a"))[:20], "PK\x03\x04"} {
		out := readNamed(t, none, "in", io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken))).wantRefusals(t)
		if !errors.Is(out.err, broken) {
			t.Errorf("after %q the error is %v", start, out.err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if out := collect(t, r, r.Stream(ctx, "in", strings.NewReader(experience("a")))); !errors.Is(out.err, context.Canceled) {
		t.Errorf("a cancelled read gave the error %v", out.err)
	}
}

func TestCallerMayStop(t *testing.T) {
	for _, text := range []string{
		experience("a") + "\nbroken\n" + experience("b"),
		"id,patient,field\na,p,x\nb,p,y\n",
		"id,time,practitioner,outcome\na,03/04/2026,d,good\nb,13/04/2026,d,good\n",
	} {
		r := newReader(t, none)
		for range r.Stream(t.Context(), "in", strings.NewReader(text)) {
			break // the runtime panics if the reader yields again
		}
		if s := r.Summary(); len(s.Read) != 1 || s.Refused != 0 {
			t.Errorf("reading went on: %+v", s)
		}
	}
}

func TestEventsDatedOverADayAhead(t *testing.T) {
	read(t, none, "id,time,practitioner,outcome\na,2026-12-02T12:00:00Z,d,good\nb,2026-12-02T12:00:01Z,d,good\n").
		wantRefusals(t, "3 future_time")
	read(t, none, `{"type":"access","time":"2027-01-01T00:00:00Z","doctor":"d","patient":"p"}
{"resourceType":"AuditEvent","id":"1","action":"R","recorded":"2027-01-01T00:00:00Z","entity":[{"what":{"reference":"Patient/p"}}]}`).
		wantRefusals(t, "1 future_time", "2 future_time")
}

func TestEmptyFilesGetANotice(t *testing.T) {
	for _, text := range []string{"", "\n\n", "[]", experienceTable()} {
		if out := read(t, none, text).wantEvents(t).wantRefusals(t); !slices.Equal(out.notices, []string{`"in" holds no events`}) {
			t.Errorf("%q gave the notices %q", text, out.notices)
		}
	}
}

func TestPathsThatGiveNothingAreNamed(t *testing.T) {
	from := func(files map[string]string) outcome {
		r, dir := newReader(t, none), writeFiles(t, files)
		return collect(t, r, r.Paths(t.Context(), dir, dir))
	}
	for why, files := range map[string]map[string]string{
		"is empty":     nil,
		"hidden files": {".events.jsonl": experience("a")},
		"as skipped":   {"Claim.ndjson": `{"resourceType":"Claim","id":"c"}`, "none.csv": ""},
	} {
		from(files).wantEvents(t).wantRefusals(t, "0 malformed…"+why)
	}
	out := from(map[string]string{"part-00000": experience("a"), "log.txt": experienceTable("b")})
	if out.wantEvents(t).wantRefusals(t, "0 malformed…name a file"); out.summary.Refused != 1 {
		t.Errorf("the summary has %d refusals", out.summary.Refused)
	}
	out = from(map[string]string{"a.jsonl": experience("a"), "a.log.1": "", "b.xls": "", "c.xls": "", "README.txt": "", "pom.xml": "<project/>"})
	out.wantEvents(t, experience("a")).wantRefusals(t).wantNotices(t, "a.log.1", "b.xls")

	r, dir := newReader(t, none), writeFiles(t, map[string]string{"evidence/a.jsonl": experience("a")})
	collect(t, r, r.Paths(t.Context(), filepath.Join(dir, "evidence"), dir)).wantEvents(t, experience("a")).wantRefusals(t)

	read(t, none, "date,event,user,patient_id\n2026-03-04,login,u,0\n").wantEvents(t).wantNotices(t, `"in" holds no events`)
}

func TestForeignFormatsAreNamed(t *testing.T) {
	for name, text := range map[string]string{
		"FHIR XML": "<?xml version=\"1.0\"?>\n<!-- export -->\n<Bundle\n  xmlns='http://hl7.org/fhir'>\n</Bundle>",
		"HTML":     "<!DOCTYPE html>\n<title>Sign in</title>",
		"XML":      "<rows>\n<row/></rows>",
		"HL7 v2":   `<ORU_R01 xmlns="urn:hl7-org:v2xml"><MSH/></ORU_R01>`,
		"PDF":      "%PDF-1.7\n",
		"zstd":     "\x28\xb5\x2f\xfd\x00",
	} {
		read(t, none, text).wantRefusals(t, "0 malformed…"+name)
	}
	read(t, none, "<html> export\n"+experienceTable("a")).wantEvents(t, experience("a")).wantRefusals(t)
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for setting, o := range map[string]producers.Options{
		"--type":       {Type: "ratings!"},
		"--map":        {Map: map[string]string{"USER_ID": "doctor"}},
		"--words":      {Words: map[string]string{"Revoked": "extreme", "revoked": "high"}},
		"--preset":     {Preset: "cerner"},
		"--timezone":   {Timezone: "Mars/Olympus"},
		"--date-order": {DateOrder: "myd"},
		"--dated":      {Dated: "last spring"},
		"--encoding":   {Encoding: "ebcdic"},
	} {
		if _, err := producers.NewReader(o); err == nil || !strings.HasPrefix(err.Error(), setting) {
			t.Errorf("a wrong %s gave the error %v", setting, err)
		}
	}
}
