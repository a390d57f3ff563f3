package hl7_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/schemas"
)

// encounterGist is "id from..to department [staff]", with each time as its day and hour in UTC.
func encounterGist(e *schemas.Encounter) string {
	if e.Withdrawn {
		return e.ID + " withdrawn"
	}
	clock := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.Format("02T15")
	}
	return strings.Join(strings.Fields(fmt.Sprint(e.ID, " ", clock(e.From), "..", clock(e.To), " ", e.Department, " ", e.Staff)), " ")
}

// Each message is sent on the 1st at 9:00 UTC, and its other times are an hour ahead of UTC.
func TestVisits(t *testing.T) {
	pv1 := func(more ...string) string {
		return seg("PV1", append([]string{"2=I", "3=EAST&1.2.3&ISO^12^B", "19=V1", "44=202602201300"}, more...)...)
	}
	evn := seg("EVN", "2=202602251200", "6=202602241100")
	for name, c := range map[string]struct {
		event          string
		segments, want []string
	}{
		"an admission":                             {"A01", []string{pv1("7=a^Marsh", "17=a")}, []string{"visit/V1 20T12.. EAST [a]", "visit/V1/staff/a 20T12.. [a]"}},
		"one with no number or time":               {"A04", []string{evn, pv1("19=", "44=")}, []string{"visit/20260224100000 24T10.. EAST []"}},
		"a transfer":                               {"A02", []string{evn, pv1("6=WEST^3")}, []string{"visit/V1 20T12.. EAST []", "visit/V1/ward/WEST 20T12..24T10 WEST []"}},
		"a change of bed":                          {"A02", []string{pv1("6=EAST^3")}, []string{"visit/V1 20T12.. EAST []"}},
		"an update that still has the ward before": {"A08", []string{pv1("6=WEST^3")}, []string{"visit/V1 20T12.. EAST []"}},
		"a discharge":                              {"A03", []string{evn, pv1("7=a", "45=202602221600")}, []string{"visit/V1 20T12..22T15 EAST [a]", "visit/V1/staff/a 20T12..22T15 [a]"}},
		"one that only MSH-7 dates":                {"A03", []string{pv1()}, []string{"visit/V1 20T12..01T09 EAST []"}},
		"one on the day of admission":              {"A03", []string{pv1("45=20260220")}, []string{"visit/V1 20T12..20T12 EAST []"}},
		"one with no start":                        {"A03", []string{evn, pv1("44=")}, []string{"visit/V1/20260224100000 24T10..24T10 EAST []"}},
		"a cancelled discharge":                    {"A13", []string{pv1("45=202602221600")}, []string{"visit/V1 20T12.. EAST []"}},
		"a cancelled admission":                    {"A11", []string{pv1("7=a", "44=")}, []string{"visit/V1 withdrawn", "visit/V1/staff/a withdrawn"}},
		"a cancelled bed request leaves the visit": {"A27", []string{pv1()}, []string{"visit/V1 20T12.. EAST []"}},
		"an update with no start":                  {"A08", []string{pv1("44=")}, []string{"1 HL7 visit with no start in PV1-44"}},
		"a person's details":                       {"A31", []string{pv1()}, []string{"1 HL7 PV1 that tells of no visit"}},
		"no class of patient":                      {"A08", []string{pv1("2=N")}, []string{"1 HL7 PV1 that tells of no visit"}},
		"roles that are taken back": {
			"A08", []string{pv1(), seg("ROL", "2=DE", "4=mistaken"), seg("ROL", "2=UN", "4=former")},
			[]string{"visit/V1 20T12.. EAST []", "visit/V1/staff/mistaken withdrawn"},
		},
	} {
		m, err := decode(hl7.Decoder{}, append([]string{msh("ADT^" + c.event), pid}, c.segments...)...)
		if got := gist(m); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: %q, %v, want %q", name, got, err, c.want)
		}
	}
}

func TestEachPatientOfASwapHasTheirOwnTeam(t *testing.T) {
	m, err := decode(hl7.Decoder{Authorities: hl7.Authorities{Staff: []string{"HR"}}}, msh("ADT^A17"), seg("EVN", "5=clerk"),
		seg("PID", "3=p"), seg("PD1", "4=family"), seg("ROL", "2=AD", "4=nurse"),
		seg("PV1", "7=attending^^^^^^^^HR", "8=referring^^^^^^^^GP", "9=c1~c2~Chris Rock", "17=admitting", "44=2026", "52=other"),
		seg("PID", "3=q"), seg("PV1", "7=second", "44=2026"), seg("PRT", "2=AD", "5=therapist"))
	var got []string
	for _, e := range m.Encounters {
		if !strings.Contains(e.ID, "/staff/") {
			got = append(got, fmt.Sprint(e.Patient, e.Staff))
		}
	}
	if want := []string{"p[attending GP|referring c1 c2 admitting other family nurse]", "q[second therapist]"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("the teams are %q, %v", got, err)
	}
}

func TestLimitsOfVisits(t *testing.T) {
	var team []string
	for i := range 101 {
		team = append(team, fmt.Sprint("dr-", i))
	}
	for want, visits := range map[string]string{
		"limit of 100 people": seg("PV1", "9="+strings.Join(team, "~")),
		"limit of 10 visits":  strings.Repeat("PV1|1|I\r", 11),
	} {
		if _, err := decode(hl7.Decoder{}, msh("ADT^A01"), pid, visits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the %s", err, want)
		}
	}
}
