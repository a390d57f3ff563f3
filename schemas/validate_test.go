package schemas

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// These faults cannot come through a Decoder, only from events built in code.
func TestValidateRefuses(t *testing.T) {
	record := func(fields ...Field) Event { return &Record{ID: "r", Patient: "p", Fields: fields} }
	for _, c := range []struct {
		name   string
		event  Event
		cause  Cause
		detail string
	}{
		{"outcome", &Experience{about, "Good"}, CauseInvalid, `"outcome"`},
		{"level", &Rating{about, math.NaN(), ""}, CauseInvalid, `"level"`},
		{"severity", &Report{withdrawal, secret}, CauseInvalid, `"severity"`},
		{"kind", &Alias{ID: "a", Time: morning, Kind: secret}, CauseInvalid, `"kind"`},
		{"untrimmed", &Rating{about, 1, secret + " "}, CauseInvalid, "white space"},
		{"not UTF-8", read(secret + "\xff"), CauseMalformed, "UTF-8"},
		{"empty indicator", read(""), CauseInvalid, "empty entry"},
		{"many indicators", read(slices.Repeat([]string{"a"}, 10_001)...), CauseLimit, "10000"},
		{"many fields", record(make([]Field, 10_001)...), CauseLimit, "10000"},
		{"long display", record(Field{Name: "a", Display: strings.Repeat("x", 513)}), CauseLimit, `field 1: "display"`},
		{"year", &RecommendationRequest{ID: "q", Patient: "p", From: morning.AddDate(8000, 0, 0)}, CauseInvalid, "9999"},
		{"limit", &RecommendationRequest{ID: "q", Patient: "p", Limit: -1}, CauseInvalid, `"limit"`},
	} {
		t.Run(c.name, func(t *testing.T) { wantRefusal(t, c.event.Validate(), c.cause, c.detail) })
	}
}

func TestCheckDate(t *testing.T) {
	dayBefore := morning.Add(-24 * time.Hour)
	for _, e := range []Event{&Experience{about, Good}, &Rating{about, 1, ""}, &Report{about, Low}, &Alias{Time: morning}, read(), resource{}} {
		if err := CheckDate(e, dayBefore); err != nil {
			t.Errorf("%T, 24 hours ahead: %v", e, err)
		}
		wantRefusal(t, CheckDate(e, dayBefore.Add(-time.Millisecond)), CauseFuture, "24 hours")
	}
	for _, question := range []Event{&Record{Time: morning}, &AuditCommand{Time: morning}} {
		if err := CheckDate(question, morning.AddDate(-1, 0, 0)); err != nil {
			t.Errorf("%T: %v", question, err)
		}
	}

	// Two hours before 1 March starts in UTC, it is that day's morning in Sydney.
	dismissal := &Report{Evidence: withdrawal}
	if err := CheckDate(dismissal, dayStart.Add(-2*time.Hour)); err != nil {
		t.Errorf("withdrawal dated today in Sydney: %v", err)
	}
	wantRefusal(t, CheckDate(dismissal, dayStart.Add(-25*time.Hour)), CauseFuture, "24 hours")
}

func TestTheLongestAuditCommand(t *testing.T) {
	command := AuditCommand{ID: "a", Time: morning, Patient: "p", Indicators: slices.Repeat([]string{"a"}, 200)}
	if err := command.Validate(); err != nil {
		t.Error(err)
	}
}
