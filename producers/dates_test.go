package producers_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/producers"
)

func accessesAt(times ...string) string {
	return "time\tdoctor\tpatient\n" + strings.Join(times, "\td\tp\n") + "\td\tp\n"
}

func accessAt(time string) string {
	return `{"type":"access","time":"` + time + `","doctor":"d","patient":"p"}`
}

func TestDateSpellings(t *testing.T) {
	// Day 46105 is 24 March 2026: 46023 is New Year's Day, and 82 more have passed.
	for want, spellings := range map[string][]string{
		"2026-03-23T23:00:00Z": {
			"2026-03-24", "2026/3/24", "2026.03.24", "20260324", "24/03/2026", "24.3.2026", "24. 3. 2026", "3/24/26", "03-24-2026", "03-24-26",
			"24 March 2026", "24-MAR-26", "24MAR2026", "Mar 24, 2026", "Tuesday, March 24th, 2026", "2026-Mar-24", "46105", "46105.00",
		},
		"2026-03-24T20:30:00Z": {
			"2026-03-24 21:30", "2026-03-24 21:30:00.000", "2026-03-24 9:30 pm", "3/24/2026 9:30:00\u202fPM", "24.03.2026, 21:30", "Mar 24, 2026 at 9:30 p.m.",
			"46105.895833333336", "46105,8958", "20260324213000", "20260324T203000Z", "2026-03-24T15:30:00-05:00", "2026-03-24 20:30:00 UTC",
			"Tue, 24 Mar 2026 20:30:00 GMT", "24/03/2026 22:30 +0200", "1774384200", "1774384200000",
			"24-MAR-26 09.30.00.000000 PM", "24-MAR-26 09.30.00.000000000 PM +01:00", "2026-03-24-21.30.00.000000", "24.3.2026 21.30", "24MAR2026:21:30:00",
			"24MAR26:21:30:00.000", "[24/Mar/2026:15:30:00 -0500]", "Tue Mar 24 21:30:00 2026", "Tue Mar 24 16:30:00 EDT 2026", "Tue Mar 24 20:30:00 UTC 2026",
			"Tue Mar 24 09:30:00 PM CET 2026", "Tue Mar 24 20:30:00 +0000 2026", "Mar 24, 2026 @ 21:30:00.000", "Mar 24 2026  9:30:00:000PM", "2026-03-24 21:30 CET",
			"3/24/2026 1:30 PM PDT", "Tue Mar 24 2026 21:30:00 GMT+0100 (Central European Standard Time)", "2026-03-24T21:30:00+01:00[Europe/Berlin]",
			"2026-03-24 21:30:00 +0100 CET", "2026-03-24 21:30:00 EUROPE/BERLIN", "/Date(1774384200000)/", "1774384200000000", "1774384200000000000",
		},
		"2026-03-23T23:05:07Z":     {"3/24/2026 12:05:07 AM", "46105.003553"},
		"2026-03-24T11:00:00Z":     {"3/24/2026 12:00 PM", "46105.5"},
		"2026-03-24T08:30:15.25Z":  {"2026-03-24 09:30:15,25", "46105.39600983796"},
		"2026-07-01T07:30:00Z":     {"1 Jul 2026 9:30"}, // summer time
		"1999-12-30T23:00:00Z":     {"31/12/99"},
		"2026-03-02T23:00:00Z":     {"03/03/2026"},
		"2026-03-24T20:30:00.123Z": {"1774384200123"},
	} {
		for _, text := range spellings {
			t.Run(text, func(t *testing.T) {
				read(t, producers.Options{Timezone: "Europe/Berlin"}, accessesAt(text)).wantEvents(t, accessAt(want))
			})
		}
	}
	for _, text := range []string{"2026", "7", "March 2026", "31/02/2026", "13/13/2026", "24/03/202", "09:30", "2026-03-24 25:00", "2026-03-24 13:00 PM", "24 Mai 2026", "yesterday"} {
		t.Run(text, func(t *testing.T) { read(t, none, accessesAt(text)).wantEvents(t).wantRefusals(t, "2 invalid_value") })
	}
}

func TestZoneNames(t *testing.T) {
	in := func(zone, text string) outcome { return read(t, producers.Options{Timezone: zone}, accessesAt(text)) }
	in("America/Chicago", "2026-03-02 10:00 CST").wantEvents(t, accessAt("2026-03-02T16:00:00Z"))
	in("Asia/Shanghai", "2026-03-02 10:00 CST").wantEvents(t, accessAt("2026-03-02T02:00:00Z"))
	in("", "2026-03-02 10:00 CST").wantEvents(t).wantRefusals(t, "2 ambiguous…--timezone")
	in("UTC", "2026-03-02 10:00 ET").wantEvents(t).wantRefusals(t, "2 ambiguous…--timezone")
	// The name tells apart the hour that repeats.
	in("America/Chicago", "2026-11-01 01:30 CDT").wantEvents(t, accessAt("2026-11-01T06:30:00Z"))
	in("America/Chicago", "2026-11-01 01:30 CST").wantEvents(t, accessAt("2026-11-01T07:30:00Z"))
}

func TestYearsAndMonthsServeForEvidence(t *testing.T) {
	for text, day := range map[string]string{
		"2025": "2025-01-01", "2025-03": "2025-03-01", "03/2025": "2025-03-01", "March 2025": "2025-03-01", "Mar-2025": "2025-03-01",
	} {
		read(t, none, "id,time,provider,level\nr,"+text+",h,4\n").
			wantEvents(t, `{"type":"rating","id":"r","time":"`+day+`T00:00:00Z","provider":"h","level":4}`)
	}
}

func TestDayAndClockInTwoColumns(t *testing.T) {
	want := accessAt("2026-03-24T18:00:00Z")
	read(t, none, "Date,Time,User,Patient\n24/03/2026,6:00 PM,d,p\n2026-03-24,18:00,d,p\n46105,0.75,d,p\n46105,18:00,d,p\n").
		wantEvents(t, want, want, want, want)
}

func TestDateOrder(t *testing.T) {
	march4, april3 := accessAt("2026-03-04T00:00:00Z"), accessAt("2026-04-03T00:00:00Z")
	may13 := accessAt("2026-05-13T00:00:00Z")
	read(t, none, accessesAt("03/04/2026", "13/05/2026")).wantEvents(t, april3, may13)
	read(t, none, accessesAt("05/13/2026", "03/04/2026")).wantEvents(t, may13, march4)
	read(t, none, accessesAt("03/04/2026", "2026-05-13")).wantEvents(t, may13).wantRefusals(t, "2 ambiguous…--date-order")
	read(t, none, accessesAt("13/05/2026", "03/04/2026", "05/13/2026")).wantEvents(t, may13, may13).wantRefusals(t, "3 ambiguous…both kinds")
	read(t, none, accessesAt("26-03-04")).wantEvents(t).wantRefusals(t, "2 ambiguous…ymd")
	read(t, producers.Options{DateOrder: "ymd"}, accessesAt("26-03-04", "26/03/04")).wantEvents(t, march4, march4)
	read(t, producers.Options{DateOrder: "DMY"}, accessesAt("03/04/2026")).wantEvents(t, april3)
	read(t, producers.Options{DateOrder: "mdy"}, accessesAt("03/04/2026", "13/05/2026")).wantEvents(t, march4).wantRefusals(t, "3 invalid_value…--date-order mdy")
}

func TestDateOrderFromTheLastRowOfALongPipe(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	const rows = 12_000 // more than is held in memory
	patient := strings.Repeat("p", 500)
	table := "time,doctor,patient\n" + strings.Repeat("03/04/2026,d,"+patient+"\n", rows) + "13/05/2026,d,p\n"
	out := read(t, none, table).wantRefusals(t)
	if len(out.events) != rows+1 || !strings.Contains(out.events[0], "2026-04-03") || out.origins[rows] != fmt.Sprint("in:", rows+2) {
		t.Errorf("%d events, starting with %.60s", len(out.events), out.events)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("files were left behind: %v", left)
	}
}

func TestTimesWithNoZone(t *testing.T) {
	table := accessesAt("2026-03-04 09:30", "2026-03-04 10:30", "2026-03-04T11:30:00Z")
	zoned := accessAt("2026-03-04T11:30:00Z")
	out := read(t, none, table).wantEvents(t, accessAt("2026-03-04T09:30:00Z"), accessAt("2026-03-04T10:30:00Z"), zoned)
	if len(out.notices) != 1 || !strings.Contains(out.notices[0], "--timezone") {
		t.Errorf("notices: %q", out.notices)
	}

	durable := func(o producers.Options, table string) outcome {
		r := newReader(t, o)
		r.Durable = true
		return collect(t, r, r.Stream(t.Context(), "in", strings.NewReader(table)))
	}
	durable(none, table).wantEvents(t, zoned).wantRefusals(t, "2 ambiguous…--timezone", "3 ambiguous…--timezone")
	durable(none, "id,time,practitioner,outcome\na,2026-03-04 09:30,Zoë,good\n").wantEvents(t, experience("a"))
	out = durable(producers.Options{Timezone: "America/New_York"}, table).wantEvents(t, accessAt("2026-03-04T14:30:00Z"), accessAt("2026-03-04T15:30:00Z"), zoned)
	if len(out.notices) > 0 {
		t.Errorf("notices: %q", out.notices)
	}

	out = read(t, producers.Options{Timezone: "America/New_York"}, accessesAt("2026-11-01 01:30"))
	if !slices.ContainsFunc(out.notices, func(n string) bool { return strings.Contains(n, "clocks go back") }) {
		t.Errorf("a time that came twice gave the notices %q", out.notices)
	}
}
