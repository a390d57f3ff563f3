package simulate

import (
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/credence-health/credence/schemas"
)

func hospital(t *testing.T, change func(*Config)) *Hospital {
	t.Helper()
	c := DefaultConfig()
	change(&c)
	h, err := New(c)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func checkShare(t *testing.T, what string, n, of int, want float64) {
	t.Helper()
	fourSigma := 4 * math.Sqrt(want*(1-want)/float64(of))
	if got := float64(n) / float64(of); !(math.Abs(got-want) <= fourSigma) {
		t.Errorf("%s: %d of %d, want a share of %.3f ± %.3f", what, n, of, want, fourSigma)
	}
}

// checkEvents holds events to the contract, as if published a day before end,
// which refuses any that are dated after it.
func checkEvents(t *testing.T, events []schemas.Event, end time.Time) (counts map[string]int) {
	t.Helper()
	counts = map[string]int{}
	for _, e := range events {
		if err := e.Validate(); err != nil {
			t.Fatalf("%+v: %v", e, err)
		}
		if err := schemas.CheckDate(e, end.Add(-day)); err != nil {
			t.Fatalf("%+v: %v", e, err)
		}
		counts[string(e.Type())]++
		if r, ok := e.(*schemas.Report); ok && r.Withdrawn {
			counts["dismissal"]++
		}
	}
	for _, kind := range []string{"experience", "rating", "report", "dismissal", "record", "access", "audit_command"} {
		if counts[kind] == 0 {
			t.Errorf("no %s among %v", kind, counts)
		}
	}
	return counts
}

func TestHistoryIsValid(t *testing.T) {
	h := hospital(t, func(*Config) {})
	t.Log(checkEvents(t, slices.Collect(h.Events()), h.end))
}

func TestLiveEventsAreValid(t *testing.T) {
	h := hospital(t, func(*Config) {})
	var events []schemas.Event
	for e := range h.Live(func() time.Time { return h.end }) {
		if events = append(events, e); len(events) == 1000 {
			break
		}
	}
	checkEvents(t, events, h.end)
}

func TestSeedDecidesTheEvents(t *testing.T) {
	events := func(seed uint64) []schemas.Event {
		return slices.Collect(hospital(t, func(c *Config) { c.Seed, c.Patients = seed, 20 }).Events())
	}
	first := events(1)
	if !reflect.DeepEqual(first, events(1)) || reflect.DeepEqual(first, events(2)) {
		t.Error("want the same events from one seed, and others from another")
	}
}

func TestCampaignsChangeNothingElse(t *testing.T) {
	evidence := func(share float64) []schemas.Event {
		return slices.Collect(hospital(t, func(c *Config) { c.Patients, c.Bought, c.Slander = 1, share, share }).Evidence())
	}
	honest, all := evidence(0), evidence(1)
	n := len(all)
	all = slices.DeleteFunc(all, func(e schemas.Event) bool {
		switch e := e.(type) {
		case *schemas.Rating:
			return strings.HasPrefix(e.ID, "c")
		case *schemas.Report:
			return strings.HasPrefix(e.ID, "c")
		}
		return false
	})
	if n == len(all) || !reflect.DeepEqual(all, honest) {
		t.Errorf("%d events with campaigns and %d without; want the second to be the honest %d", n, len(all), len(honest))
	}
}

func TestQualityChangesAndSlowCampaignsLast(t *testing.T) {
	h := hospital(t, func(c *Config) { c.Turned, c.Reformed, c.Bought, c.Slow = 0.5, 1, 1, 1 })
	type era struct{ turned, after bool }
	bad, all, earlyBought, bought := map[era]int{}, map[era]int{}, 0, 0
	for doc := range h.Doctors() {
		if !doc.Changed || doc.Provider.Bad {
			continue
		}
		change := map[bool]time.Time{true: h.end.AddDate(-1, 0, 0), false: h.end.AddDate(-2, 0, 0)}[doc.Bad]
		for _, e := range slices.Concat(h.doctorEvidence(&doc), h.campaign(&doc)) {
			switch e := e.(type) {
			case *schemas.Experience:
				when := era{doc.Bad, e.Time.After(change)}
				if all[when]++; e.Outcome == schemas.Bad {
					bad[when]++
				}
			case *schemas.Rating:
				if doc.Bought && strings.HasPrefix(e.ID, "c") {
					if bought++; e.Time.Before(change) {
						earlyBought++
					}
				}
			}
		}
	}
	for when, want := range map[era]float64{{true, false}: 0.065, {true, true}: 0.5, {false, false}: 0.5, {false, true}: 0.065} {
		checkShare(t, "bad experiences", bad[when], all[when], want)
	}
	if 2*earlyBought <= bought {
		t.Errorf("%d of %d bought ratings are over a year old, want most", earlyBought, bought)
	}
}

func TestTruthMatchesTheEvents(t *testing.T) {
	h := hospital(t, func(c *Config) { c.Snooped = 0.5 })
	wards := map[string]string{}
	for doc := range h.Doctors() {
		wards[doc.ID] = doc.Provider.ID
	}
	var auditors, rare, snooped, sameWard int
	for p := range h.Patients() {
		var read, readers, treating []string
		audits := false
		for _, e := range p.Events {
			switch e := e.(type) {
			case *schemas.Access:
				read, readers = append(read, e.Indicators...), append(readers, e.Doctor)
			case *schemas.AuditCommand:
				audits = true
			case *schemas.Record:
				if e.Practitioner == p.Snooper || e.Provider != wards[e.Practitioner] {
					t.Errorf("%s: %+v is by the snooper or from another ward", p.ID, e)
				}
				if e.Fields[0].Name == "diagnosis" {
					treating = append(treating, e.Provider)
				}
			}
		}
		for _, indicator := range slices.Concat(p.Groups...) {
			if !slices.Contains(read, indicator) {
				t.Errorf("%s: nobody read %s", p.ID, indicator)
			}
		}
		if audits != p.Audits || slices.Contains(readers, p.Snooper) != (p.Snooper != "") ||
			slices.Contains(read, p.RareTest) != (p.RareTest != "") || slices.Contains(treating, wards[p.Snooper]) != p.SameWard {
			t.Errorf("the events do not match %+v", p)
		}
		for count, is := range map[*int]bool{&auditors: p.Audits, &rare: p.RareTest != "", &snooped: p.Snooper != "", &sameWard: p.SameWard} {
			if is {
				*count++
			}
		}
	}
	checkShare(t, "auditors", auditors, 1500, 0.2)
	checkShare(t, "rare tests", rare, 1500, 0.5)
	checkShare(t, "snooped", snooped, 1500, 0.5)
	checkShare(t, "same ward", sameWard, snooped, 1.0/3)
}

func TestEventsAreStreamed(t *testing.T) {
	liveHeap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before, n := liveHeap(), 0
	for range hospital(t, func(c *Config) { c.Patients = maxPatients }).Events() {
		if n++; n == 100_000 {
			if grown := liveHeap() - before; grown > 1<<20 {
				t.Errorf("%d bytes are held after %d events, want under 1 MiB", grown, n)
			}
			return
		}
	}
	t.Errorf("only %d events", n)
}

func TestStudyFollowsThePaper(t *testing.T) {
	s := NewStudy(1)
	if len(s.Patients) != 141 || len(diseases) != 28 {
		t.Errorf("%d patients and %d diseases, want 141 and 28", len(s.Patients), len(diseases))
	}
	for _, p := range s.Patients {
		reads := 0
		for _, e := range p.Events {
			if e.Type() == schemas.TypeAccess {
				reads++
			}
		}
		if n := len(p.Diseases); n < 1 || n > 2 || reads < 5*n || reads > 7*n {
			t.Errorf("%s has %d diseases and %d reads", p.ID, n, reads)
		}
	}
}

func TestDefaultConfigMatchesTheFlags(t *testing.T) {
	var flags Config
	if _, err := kong.Must(&flags).Parse(nil); err != nil {
		t.Fatal(err)
	}
	if want := DefaultConfig(); flags != want {
		t.Errorf("flags give %+v, want %+v", flags, want)
	}
}

func TestNewNamesBadSettings(t *testing.T) {
	_, err := New(Config{Slander: math.NaN(), Auditors: 20})
	for _, name := range []string{"patients", "end", "slander", "auditors"} {
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want it to name %s", err, name)
		}
	}
}
