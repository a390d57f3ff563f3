package producers_test

import (
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// cellsOf reads the likes of "id=7 stars#4 note?", where # marks a number and ? a value that is withheld.
func cellsOf(row string) (cells []producers.Cell) {
	for word := range strings.FieldsSeq(row) {
		i := strings.IndexAny(word, "=#?")
		cell := producers.Cell{Column: word[:i], Text: word[i+1:]}
		switch word[i] {
		case '#':
			cell.Kind = producers.NumberCell
		case '?':
			cell.Kind = producers.WithheldCell
		}
		cells = append(cells, cell)
	}
	return cells
}

func durableReader(t *testing.T, o producers.Options) *producers.Reader {
	r, err := producers.NewReader(o)
	if err != nil {
		t.Fatal(err)
	}
	r.Durable = true
	return r
}

// gistOf has each event's JSON, or each refusal's cause.
func gistOf(t *testing.T, items iter.Seq2[producers.Item, error]) string {
	var text []byte
	for item, err := range items {
		if err == nil && item.Err != nil {
			text = append(text, item.Err.Cause...)
		} else if err == nil {
			text, err = schemas.AppendEvent(text, item.Event)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return string(text)
}

func TestRows(t *testing.T) {
	const rating = `{"type":"rating","id":"7","time":"2026-03-01T00:00:00Z","practitioner":"tony","level":4}`
	for _, c := range []struct{ eventType, row, want string }{
		{"rating", "id#7 date=2026-03-01 npi=tony stars#4 note?", rating},
		{"rating", "id#7 date#20260301 npi=tony stars#4", rating},
		{"rating", "id#7 date#20513 npi=tony stars#4", "ambiguous"}, // which a spreadsheet would take for 1956
		{"rating", "id#7 date#1772323200000 npi=tony stars#4", "ambiguous"},
		{"rating", "id#7 date=2026-03-01 npi? stars#4", "missing_field"},
		{"rating", "date=2026-03-01 npi=tony stars#4", "missing_field"},
		{"rating", "id#7 date=2026-03-01 npi=tony", "missing_field"},
		{"rating", "id#7 date=2026-03-01T00:00:00Z npi=tony stars#4 is_deleted=true", strings.Replace(rating, `"level"`, `"withdrawn":true,"level"`, 1)},
		{"record", "id=v1 patient_id=sara field=K value=6.875", `{"type":"record","id":"v1","patient":"sara","fields":[{"name":"K"}]}`},
		{"access", "time=2026-03-01T10:00:00 user=karen patient=sara", "ambiguous"},
		{"", "id#7 date=2026-03-01 npi=tony stars#4", "unknown_type"},
	} {
		r := durableReader(t, producers.Options{Type: c.eventType})
		for range 2 { // no row leaves anything behind for the next
			if got := gistOf(t, r.Row(t.Context(), "topic", "1", cellsOf(c.row))); got != c.want {
				t.Errorf("%s gave %s, want %s", c.row, got, c.want)
			}
		}
	}
}

func TestEqualRowsInTheHourThatRepeats(t *testing.T) {
	r := durableReader(t, producers.Options{Type: "access", Timezone: "America/Chicago"})
	read := func(id string) string {
		return gistOf(t, r.Row(t.Context(), "topic", id, cellsOf("time=2026-11-01T01:30:00 user=karen patient=sara")))
	}
	if first, again, other := read("1"), read("1"), read("2"); !strings.Contains(first, "T06:30") || again != first || !strings.Contains(other, "T07:30") {
		t.Errorf("a row, its repeat and an equal row gave\n%s\n%s\n%s", first, again, other)
	}
}

func TestWithdrawalOfWhatIsLeftOfARow(t *testing.T) {
	r, deleted := durableReader(t, producers.Options{Type: "rating"}), time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)
	got, _ := r.Withdrawal(cellsOf("id#7 npi=tony"), deleted).(*schemas.Rating)
	if want := (schemas.Rating{Evidence: schemas.Evidence{ID: "7", Practitioner: "tony", Time: deleted, Withdrawn: true}}); got == nil || *got != want {
		t.Errorf("the withdrawal is %+v", got)
	}
	for _, row := range []string{"id#7", "id#7 npi= stars#0 date=1970-01-01", "id#7 npi#0"} { // the zeros are PostgreSQL's for a column that is NOT NULL
		if event := r.Withdrawal(cellsOf(row), deleted); event != nil {
			t.Errorf("%s withdrew %+v", row, event)
		}
	}
}

func TestAMessageTellsItsFormat(t *testing.T) {
	const request = `{"type":"recommendation_request","id":"1","patient":"sara"}`
	for message, want := range map[string]string{
		"\x0b" + result("1") + "\x1c\r":                              resultRecord("1"),
		"BHS|^~\\&\r" + result("1") + "\r" + result("2") + "\rBTS|2": resultRecord("1") + resultRecord("2"),
		"\uFEFF" + request:                                           request,
		"<13>1 - host cron - - - started":                            "",
		"<85>1 - host - - - - <AuditMessage><EventI":                 "malformed",
		`<Patient xmlns="http://hl7.org/fhir"/>`:                     "malformed",
		"id,patient\n1,sara":                                         "malformed",
	} {
		if got := gistOf(t, durableReader(t, producers.Options{}).Message(t.Context(), "topic", []byte(message))); got != want {
			t.Errorf("%q gave %s, want %s", message, got, want)
		}
	}
}
