package schemas

import (
	"testing"
	"time"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

func TestParseTime(t *testing.T) {
	for _, c := range []struct {
		in, zone string
		edge     DayEdge
		want     string
		zoneless bool
	}{
		{in: "2026-03-01T09:30:00.123456789Z", want: "2026-03-01T09:30:00.123456789Z"},
		{in: "2026-03-01T09:30:00+05:30", zone: "Europe/Oslo", want: "2026-03-01T04:00:00Z"},
		{in: " 2026-03-01t09:30:00z ", edge: EndOfDay, want: "2026-03-01T09:30:00Z"},
		{in: "2026-03-01 09:30:00.5+01", want: "2026-03-01T08:30:00.5Z"},         // PostgreSQL
		{in: "2026-03-01T09:30:00.000-0500", want: "2026-03-01T14:30:00Z"},       // Java
		{in: "2026-03-01 09:30:00.0000000 +01:00", want: "2026-03-01T08:30:00Z"}, // SQL Server
		{in: "2016-12-31T23:59:60Z", want: "2016-12-31T23:59:59Z"},
		{in: "2026-03-01T09:30", want: "2026-03-01T09:30:00Z", zoneless: true},
		{in: "2026-07-01 09:30:00", zone: "Europe/Oslo", want: "2026-07-01T07:30:00Z", zoneless: true},
		{in: "2026-03-01", zone: "Europe/Oslo", want: "2026-02-28T23:00:00Z"},
		// A day of 23 hours, and one that starts at 01:00.
		{in: "2026-03-29", zone: "Europe/Oslo", edge: EndOfDay, want: "2026-03-29T21:59:59.999999999Z"},
		{in: "2024-09-08", zone: "America/Santiago", want: "2024-09-08T04:00:00Z"},
		{in: "2024-09-07", zone: "America/Santiago", edge: EndOfDay, want: "2024-09-08T03:59:59.999999999Z"},
		{in: "0001-01-01T00:00:00Z", want: "0001-01-01T00:00:00.001Z"},
		{in: "0001-01-01", zone: "Asia/Tokyo", want: "0001-01-01T00:00:00.001Z"},
		{in: "9999-12-31", zone: "America/New_York", edge: EndOfDay, want: "9999-12-31T23:59:59.999999999Z"},
	} {
		got, zoneless, err := ParseTime("time", c.in, zone(t, c.zone), c.edge)
		if err != nil || got.Format(time.RFC3339Nano) != c.want || zoneless != c.zoneless {
			t.Errorf("%q in %q: got %v, %v, %v; want %s, %v", c.in, c.zone, got, zoneless, err, c.want, c.zoneless)
		}
	}
}

func TestParseTimeRefuses(t *testing.T) {
	for _, in := range []string{
		"", "2026", "2026-03", "03/04/2026", "2026-02-30", "2026-03-01T", "2026-03-01T24:30:00Z",
		"2026-03-01 09:30:00 EST", "2026-03-01 09:30 PM", "10000-01-01T00:00:00Z", secret,
	} {
		t.Run(in, func(t *testing.T) {
			_, _, err := ParseTime("from", in, nil, StartOfDay)
			wantRefusal(t, err, CauseInvalid, `"from"`)
		})
	}
}

func FuzzParseTime(f *testing.F) {
	for _, s := range []string{"2026-03-01", "2026-03-01 09:30", "2016-12-31T23:59:60.5+01", "0001-01-01T00:00:00+14:00"} {
		f.Add(s, true)
	}
	f.Fuzz(func(t *testing.T, s string, end bool) {
		got, _, err := ParseTime("time", s, nil, DayEdge(end))
		if err == nil && (time.UnixMilli(got.UnixMilli()).IsZero() || got.Year() < 1 || got.Year() > 9999) {
			t.Fatalf("%q gave %v", s, got)
		}
	})
}
