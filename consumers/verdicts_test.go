package consumers

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// A story gives a bench events as JSON, each published after the one before.
type story struct {
	*bench
	*testing.T
	published int64
}

func newStory(t *testing.T) *story { return &story{newBench(t), t, today.UnixMilli()} }

func (s *story) parse(lines []string) (events []stamped) {
	s.Helper()
	reader, err := producers.NewReader(producers.Options{})
	check(s.T, err)
	for item, err := range reader.Stream(s.Context(), "events.jsonl", strings.NewReader(strings.Join(lines, "\n"))) {
		if check(s.T, err); item.Err != nil {
			s.Fatalf("%s: %v", item.Origin, item.Err)
		}
		s.published++
		events = append(events, stamped{item.Event, schemas.Stamp{Millis: s.published}})
	}
	return events
}

// then takes some events, and holds the newest results of Sara's records to a list such as
// "a: unreliable by karen, unrated". They must also be what a fresh assessment says.
func (s *story) then(want string, lines ...string) {
	s.Helper()
	s.take(s.parse(lines)...)
	s.answer()
	var got []string
	for _, fresh := range s.records("sara") {
		var fields []string
		for _, f := range s.newest[keyOf(fresh)].(*schemas.Reliability).Fields {
			text := map[bool]string{true: string(f.Verdict), false: "unrated"}[f.Rated]
			if f.Confirmed != nil {
				text += " by " + f.Confirmed.Practitioner
			}
			fields = append(fields, text)
		}
		got = append(got, fresh.ID+": "+strings.Join(fields, ", "))
	}
	if text := strings.Join(got, "; "); text != want {
		s.Fatalf("got %s, want %s", text, want)
	}
	mustEqual(s.T, s.standingVerdicts(), s.freshVerdicts())
}

func work(doctor, outcome string, n int) (lines string) {
	for i := range n {
		lines += fmt.Sprintf(`{"type":"experience","id":"%s%d","time":"2026-11-01","practitioner":%q,"outcome":%q}`+"\n", outcome, i, doctor, outcome)
	}
	return lines
}

func entry(id, day, rest string) string {
	return fmt.Sprintf(`{"type":"record","id":%q,"patient":"sara","time":%q,"practitioner":"tony"%s}`, id, day, rest)
}

func TestASanctionTakesItsCourse(t *testing.T) {
	const sanction, dose = `{"type":"sanction","id":"s","practitioner":"licence","status":"suspended","time":"2026-06-01"`, `,"fields":["dose"]`
	s := newStory(t)
	s.then("before: reliable; during: reliable", work("tony", "good", 30), entry("before", "2026-05-31", dose), entry("during", "2026-06-01", dose), sanction+`}`)
	s.then("before: unreliable; during: unreliable", `{"type":"alias","kind":"practitioner","id":"tony","same_as":["licence"],"time":"2026-01-01"}`)
	s.then("before: unreliable; during: unreliable", sanction+`,"until":"2026-12-31T12:00:00Z"}`, sanction+`}`) // and a retry

	s.now = s.now.Add(12 * time.Hour) // no event tells of its end
	s.then("before: reliable; during: unreliable")
	s.restart(*DefaultModel())
	s.then("before: reliable; during: unreliable")
	s.then("before: unreliable; during: unreliable", strings.Replace(sanction, "06-01", "05-01", 1)+`,"until":"2026-07-01","recorded":"2026-12-01"}`)
	s.then("before: reliable; during: reliable", `{"type":"sanction","id":"s","practitioner":"tony","time":"2026-12-02","withdrawn":true}`)
}

func TestBecomingRatedIsARevision(t *testing.T) {
	s := newStory(t)
	s.then("a: unrated", entry("a", "2026-05-31", `,"fields":["dose"]`))
	s.then("a: uncertain", work("tony", "bad", 1))
}

func confirmation(doctor, day, rest string) string {
	return fmt.Sprintf(`{"type":"confirmation","patient":"sara","record":"a","practitioner":%q,"time":%q%s}`, doctor, day, rest)
}

func TestAConfirmationHoldsUntilTheFieldChanges(t *testing.T) {
	const both, dose = `,"fields":["dose","route"]`, `,"field":"dose"`
	s := newStory(t)
	s.then("", confirmation("karen", "2026-12-02", dose)) // ahead of its record
	s.then("a: unreliable by karen, unreliable", work("tony", "bad", 3), entry("a", "2026-12-01", both))
	s.then("a: unreliable by karen, unreliable", entry("a", "2026-12-01", both), confirmation("tony", "2026-12-03", ""), confirmation("early", "2026-11-01", ""))
	s.then("a: unreliable, unreliable", work("karen", "bad", 3))
	s.then("a: unreliable by karen, unreliable", work("karen", "good", 30))
	s.then("a: unreliable, unreliable", entry("a", "2026-12-01", both+`,"provider":"ward"`))
	s.then("a: unreliable by login, unreliable by login", confirmation("login", "2026-12-04", ""))
	s.then("a: unreliable, unreliable", entry("a", "2026-12-01", both+`,"recorded":"2026-12-05"`))
	s.then("a: unreliable by login, unreliable by login", confirmation("login", "2026-12-06", ""))
	s.then("a: unreliable, unreliable", confirmation("login", "2026-12-06", `,"withdrawn":true`))

	// Nobody confirms their own entry under another id.
	s.then("a: reliable by licence, reliable by licence", work("tony", "good", 60), confirmation("licence", "2026-12-07", ""), work("licence", "good", 60))
	s.then("a: reliable, reliable", `{"type":"alias","kind":"practitioner","id":"tony","same_as":["licence"],"time":"2026-01-01"}`)
}

func TestAConfirmationIsUndoneWithItsLoad(t *testing.T) {
	s := newStory(t)
	s.then("a: unreliable", work("tony", "bad", 3), entry("a", "2026-12-01", `,"fields":["dose"]`))
	s.load(loaded{s.parse([]string{confirmation("karen", "2026-12-02", "")})[0], schemas.Load{ID: "wrong"}})
	s.then("a: unreliable by karen")
	s.undo("wrong", today.Add(time.Hour))
	s.then("a: unreliable")
}

func TestAFHIRVerifierConfirms(t *testing.T) {
	observation := func(updated string) string {
		return `{"resourceType":"Observation","id":"o","meta":{"lastUpdated":"` + updated + `T00:00:00Z"},"code":{"text":"pulse"},"effectiveDateTime":"2026-06-15",` +
			`"subject":{"reference":"Patient/sara"},"performer":[{"reference":"Practitioner/tony"}]}`
	}
	s := newStory(t)
	s.then("Observation/o: reliable", observation("2026-12-01"), work("tony", "good", 30))
	s.then("Observation/o: unreliable", `{"type":"sanction","id":"s","practitioner":"tony","status":"revoked","time":"2026-06-01","until":"2026-07-01"}`)
	s.then("Observation/o: unreliable by karen", `{"resourceType":"Provenance","id":"p","target":[{"reference":"Observation/o"}],"recorded":"2026-12-02T09:00:00Z",`+
		`"agent":[{"type":{"coding":[{"code":"verifier"}]},"who":{"reference":"Practitioner/karen"}}]}`)
	if r := s.records("sara")[0]; r.Time.Format(time.DateOnly) != "2026-06-15" || r.Fields[0].Practitioner != "tony" {
		t.Errorf("the record is of %v and by %s", r.Time, r.Fields[0].Practitioner)
	}
	s.then("Observation/o: unreliable", work("karen", "bad", 3))
	s.then("Observation/o: unreliable by karen", work("karen", "good", 30))
	s.then("Observation/o: unreliable", observation("2026-12-03"))
}

// Pages of any length must add up to what the patients' own records and the agent's vectors say.
func TestDrillingDownMissesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := onePass(t, aHistory(t))
		who, limit := schemas.Agent{Kind: schemas.Practitioner, ID: aDoctor.Draw(t, "whom")}, rapid.IntRange(1, 4).Draw(t, "limit")
		view := b.view()

		var experiences, reports int64
		var times []time.Time
		for filter := (EvidenceFilter{}); ; {
			page := view.Evidence(who, filter, limit)
			for _, p := range page.Pieces {
				if times = append(times, p.Time); p.Outcome != "" {
					experiences++
				} else if p.Severity != "" {
					reports++
				}
			}
			if filter.After = page.Next; filter == (EvidenceFilter{}) {
				break
			}
		}
		standing, err := view.Standing(t.Context(), who)
		check(t, err)
		v := standing.Reputation.Evidence
		if experiences != v.Experiences[0]+v.Experiences[1] || reports != v.Reports[0]+v.Reports[3]+v.Reports[4] ||
			!slices.IsSortedFunc(times, func(a, b time.Time) int { return b.Compare(a) }) {
			t.Fatalf("listed %d experiences and %d reports at %v, of %v", experiences, reports, times, v)
		}

		var listed []string
		for filter := (RecordFilter{}); ; {
			page, err := view.AgentRecords(t.Context(), who, filter, limit)
			check(t, err)
			for _, r := range page.Records {
				listed = append(listed, r.Key())
			}
			if filter.After = page.Next; filter == (RecordFilter{}) {
				break
			}
		}
		ids := view.AgentIDs(who)
		for _, patient := range somePatients {
			for _, r := range b.records(patient) {
				if slices.ContainsFunc(r.Fields, func(f schemas.FieldReliability) bool { return slices.Contains(ids, string(f.Practitioner)) }) && !slices.Contains(listed, r.Key()) {
					t.Fatalf("%s is not among %v", r.Key(), listed)
				}
			}
		}
		if slices.Sort(listed); len(slices.Compact(slices.Clone(listed))) != len(listed) || len(listed) > standing.Records {
			t.Fatalf("listed %v, though %d records name the agent", listed, standing.Records)
		}
	})
}

func TestAnAgentsRecordsAreSoughtInBoundedPages(t *testing.T) {
	b := newBench(t)
	events := []stamped{{Event: &schemas.Record{ID: "old", Patient: "p7", Time: today.AddDate(-1, 0, 0), Practitioner: "tony", Fields: []schemas.Field{{Name: "a"}}}}}
	for i := range 5000 {
		events = append(events, stamped{Event: &schemas.Record{ID: "new", Patient: fmt.Sprint("p", i), Time: today, Practitioner: "tony", Fields: []schemas.Field{{Name: "a"}}}})
	}
	b.take(events...)
	filter, pages, found := RecordFilter{To: today.AddDate(0, 0, -1)}, 0, ""
	for ; pages == 0 || filter.After != (RecordPage{}).Next; pages++ {
		page, err := b.view().AgentRecords(t.Context(), schemas.Agent{Kind: schemas.Practitioner, ID: "tony"}, filter, 100)
		check(t, err)
		for _, r := range page.Records {
			found += r.Key()
		}
		filter.After = page.Next
	}
	if pages != 2 || found != "p7/old" {
		t.Errorf("found %q in %d pages, want p7/old in 2", found, pages)
	}
}
