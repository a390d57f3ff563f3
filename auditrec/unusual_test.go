package auditrec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

// twoTeams has each team read a new patient of its own on each of 60 days. The
// patient "heart-30" is read on day 30.
func twoTeams() *auditrec.History {
	h := auditrec.NewHistory()
	for team, indicator := range map[string]string{"heart": "ECG", "lung": "spirometry"} {
		for n := range 60 {
			for member := range 4 {
				h.Add(read(day(n).Add(9*time.Hour), fmt.Sprint(team, member), fmt.Sprint(team, "-", n), indicator))
			}
		}
	}
	return h
}

func TestUnusualReads(t *testing.T) {
	const patient = "heart-30"
	at := day(31)
	unexplained := []string{auditrec.ReasonWroteNothing, auditrec.ReasonFewSharedPatients}
	var crowd, repeats []*schemas.Access
	for n := range 1000 {
		crowd = append(crowd, read(at, fmt.Sprint("trainee", n), "heart-31"))
		repeats = append(repeats, read(at.Add(time.Duration(n)*time.Second), "heart0", "heart-31", "ECG"))
	}
	for _, c := range []struct {
		name    string
		read    *schemas.Access
		besides []*schemas.Access
		unusual bool
		codes   []string
	}{
		{name: "the patient", read: read(at, schemas.DoctorSelf, patient), codes: []string{auditrec.ReasonOwnReading}},
		{name: "nobody known", read: read(at, schemas.DoctorUnknown, patient), codes: []string{auditrec.ReasonUnknownReader}},
		{name: "an author", read: read(at, "author", patient), codes: []string{auditrec.ReasonWroteInRecord}},
		{name: "a team member", read: read(at, "heart1", patient), codes: []string{auditrec.ReasonWorksWithReaders}},
		{name: "a newcomer", read: read(at, "new", patient), codes: []string{auditrec.ReasonTooLittleHistory}},
		{name: "the only reader", read: read(at, "lung0", "lonely"), codes: []string{auditrec.ReasonTooLittleHistory}},
		{name: "an outsider", read: read(at, "lung0", patient), unusual: true, codes: unexplained},
		{name: "an outsider, for something they often read", read: read(at, "lung0", patient, "spirometry"), unusual: true, codes: unexplained},
		{
			name: "an outsider, for something they never read", read: read(at, "lung0", patient, "ECG"),
			unusual: true, codes: append(slices.Clip(unexplained), auditrec.ReasonSeldomReads),
		},
		{
			name: "on call for the team", read: read(at, "lung0", patient),
			besides: []*schemas.Access{read(day(33), "lung0", "heart-31")},
			codes:   []string{auditrec.ReasonCoveringTeam},
		},
		{
			name: "on call, where the other log is long", read: read(at, "lung0", patient),
			besides: append(repeats, read(day(33), "lung0", "heart-31")),
			codes:   []string{auditrec.ReasonCoveringTeam},
		},
		{
			name: "on call the week after", read: read(at, "lung0", patient),
			besides: []*schemas.Access{read(day(38), "lung0", "heart-31")},
			unusual: true, codes: unexplained,
		},
		{
			name: "sharing only a record that everyone reads", read: read(at, "lung0", patient),
			besides: append(crowd, read(day(33), "lung0", "heart-31")),
			unusual: true, codes: unexplained,
		},
		{
			name: "with a colleague, in one visit", read: read(at, "lung0", patient),
			besides: []*schemas.Access{read(at.Add(20*time.Minute), "lung1", patient)},
			codes:   []string{auditrec.ReasonWorksWithReaders},
		},
		{
			name: "days after a colleague", read: read(at, "lung0", patient),
			besides: []*schemas.Access{read(day(28), "lung1", patient)},
			unusual: true, codes: unexplained,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := twoTeams()
			for _, a := range append(slices.Clip(c.besides), c.read) {
				h.Add(a)
			}
			command := &schemas.AuditCommand{Patient: c.read.Patient, From: at, To: at}
			got := h.Audit(defaults, command, func(doctor string) bool { return doctor == "author" }).Accesses[0]
			var codes []string
			for _, r := range got.Reasons {
				codes = append(codes, r.Code)
				if strings.Contains(r.Text, "heart") || strings.Contains(r.Text, "lung") {
					t.Errorf("%q names someone", r.Text)
				}
			}
			if *got.Unusual != c.unusual || !slices.Equal(codes, c.codes) {
				t.Errorf("got %v %v, want %v %v", *got.Unusual, codes, c.unusual, c.codes)
			}
		})
	}
}

func TestNothingIsSaidOfWritingWhereItIsNotKnown(t *testing.T) {
	h := twoTeams()
	h.Add(read(day(31), "lung0", "heart-30"))
	got := auditOf(h, "heart-30", "chart only")[0]
	if !*got.Unusual || len(got.Reasons) != 1 || got.Reasons[0].Code != auditrec.ReasonFewSharedPatients {
		t.Errorf("got %v %v", *got.Unusual, got.Reasons)
	}
}

// The reader opened more records in one minute than are looked at, and only the
// first of them by id would explain the read.
func TestSampleIgnoresArrival(t *testing.T) {
	accesses := []*schemas.Access{
		read(day(0), "ng", "ann"), read(day(0), "wu", "ann"), read(day(5), "eve", "ann"),
		read(day(0), "ng", "bea"), read(day(0), "wu", "bea"), read(day(6), "eve", "bea"),
	}
	for n := range 100 {
		accesses = append(accesses, read(day(6), "eve", fmt.Sprint("p", n)))
	}
	for range 2 {
		h := auditrec.NewHistory()
		for _, a := range accesses {
			h.Add(a)
		}
		if got := auditOf(h, "ann")[2].Reasons; got[0].Code != auditrec.ReasonCoveringTeam {
			t.Errorf("got %v", got)
		}
		slices.Reverse(accesses)
	}
}
