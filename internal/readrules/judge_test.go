package readrules

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"
)

// at returns an hour of a day in December 2026. Days below 1 run into November.
func at(day int, hour float64) time.Time {
	return time.Date(2026, time.December, day, 0, 0, int(hour*3600), 0, time.UTC)
}

// A story is a small hospital's facts.
type story struct {
	timelines map[string][]Stop
	patients  map[string]*PatientFacts
	staff     map[string]Staff
}

func newStory() *story {
	return &story{map[string][]Stop{}, map[string]*PatientFacts{}, map[string]Staff{}}
}

func (s *story) patient(id string) *PatientFacts {
	if s.patients[id] == nil {
		s.patients[id] = new(PatientFacts)
	}
	return s.patients[id]
}

func (s *story) open(reader, patient string, times ...time.Time) {
	for _, t := range times {
		s.timelines[reader] = append(s.timelines[reader], Stop{t, patient})
		s.patient(patient).Openings = append(s.patient(patient).Openings, Opening{Time: t, Reader: reader})
	}
}

func (s *story) judge(reader string, d Day) []Finding {
	w, charts := NewWorkday(reader, d, s.timelines[reader], s.staff[reader]), map[string]*Chart{}
	for _, patient := range w.Patients() {
		charts[patient] = NewChart(d, *s.patients[patient])
	}
	return w.Judge(charts, func(id string) Colleague { return Colleague{NewHabit(d, s.timelines[id]), s.staff[id]} })
}

// findings judges every day on which the reader opened something.
func (s *story) findings(reader string) (all []Finding) {
	var days []Day
	for _, stop := range s.timelines[reader] {
		days = append(days, DayOf(stop.Time))
	}
	slices.Sort(days)
	for _, d := range slices.Compact(days) {
		all = append(all, s.judge(reader, d)...)
	}
	return all
}

func (s *story) finding(t *testing.T, reader, patient string, day int) Finding {
	t.Helper()
	for _, f := range s.judge(reader, DayOf(at(day, 0))) {
		if f.Patient == patient {
			return f
		}
	}
	t.Fatalf("no finding on %s and %s", reader, patient)
	return Finding{}
}

// summary is a finding's verdict and the codes of its reasons.
func summary(f Finding) string {
	text := "explained"
	if f.Unusual {
		text = "unusual"
	} else if !f.Judged {
		text = "unjudged"
	}
	for _, r := range f.Reasons {
		text += " " + r.Code
	}
	return text
}

func TestPharmacistDoesNotVouch(t *testing.T) {
	s := newStory()
	for i := range 8 {
		s.open("snoop", fmt.Sprint("own", i), at(1+i, 9))
		s.open("mate", fmt.Sprint("own", i), at(1+i, 12))
	}
	for _, carer := range []string{"icu-a", "icu-b", "icu-c"} {
		s.open(carer, "vip", at(5, 8))
	}
	s.open("snoop", "vip", at(5, 14))
	check := func(when string) {
		for reader := range s.timelines {
			for _, f := range s.findings(reader) {
				if want := reader == "snoop" && f.Patient == "vip"; f.Unusual != want {
					t.Errorf("%s: %s reading %s is %s", when, reader, f.Patient, summary(f))
				}
			}
		}
	}
	check("without the pharmacist")
	s.open("pharmacist", "own0", at(-29, 10))
	s.open("pharmacist", "own1", at(-29, 10))
	s.open("pharmacist", "vip", at(5, 13.5))
	check("with the pharmacist")
	for i := range 4 {
		for _, ward := range []string{"own", "north", "south", "east", "west"} {
			s.open("pharmacist", fmt.Sprint(ward, i), at(1+i, 10))
		}
	}
	if f := s.finding(t, "snoop", "vip", 5); !f.Unusual {
		t.Errorf("with a pharmacist who saw all the snooper's patients among many others, the read is %s", summary(f))
	}
}

// nightlyReads is twenty nights' reads of a chart that nobody else opens.
func nightlyReads() *story {
	s := newStory()
	for day := 4; day <= 23; day++ {
		s.open("w3-u5", "ex-wife", at(day, 2.5))
	}
	return s
}

func TestDormantChartIsOneCase(t *testing.T) {
	findings := nightlyReads().findings("w3-u5")
	for _, f := range findings {
		if got := summary(f); got != "unusual no_care kept_looking out_of_place" {
			t.Errorf("the read at %v is %s", f.From, got)
		}
	}
	cases := Cases(findings, nil)
	if len(findings) != 20 || len(cases) != 1 || !cases[0].From.Equal(at(4, 2.5)) || !cases[0].To.Equal(at(23, 2.5)) || cases[0].Risk < 0.8 {
		t.Errorf("%d findings make %+v; want 20 that make one risky case", len(findings), cases)
	}
}

// inpatient names a patient who lies in a bed on a day. Each stays for four days.
func inpatient(ward string, bed, day int) string {
	return fmt.Sprint(ward, "-", bed, "-", (day+100+bed)/4)
}

// twoWards is five weeks of the wards east and west, with six beds and five nurses each.
// A pharmacist glances at each new patient, and a coder at each two weeks after they left.
func twoWards() *story {
	s := newStory()
	for day := -20; day <= 15; day++ {
		for _, ward := range []string{"east", "west"} {
			for bed := range 6 {
				p := inpatient(ward, bed, day)
				for nurse := range 5 {
					s.open(fmt.Sprint(ward, nurse), p, at(day, 8), at(day, 15))
				}
				if p != inpatient(ward, bed, day-1) {
					s.open("pharmacist", p, at(day, 9+float64(bed)))
				}
				if day > -5 {
					s.open("coder", inpatient(ward, bed, day-15), at(day, 9+float64(bed)))
				}
			}
		}
	}
	return s
}

// clerkUntil adds someone who glances at five new charts a day, for a week that ends on a day.
func clerkUntil(last int) func(*story) {
	return func(s *story) {
		for day := last - 6; day <= last; day++ {
			for i := range 5 {
				s.open("clerk", fmt.Sprint("visitor", day, "-", i), at(day, 8+float64(i)))
			}
		}
	}
}

func TestGrounds(t *testing.T) {
	const day = 10
	noon, own, other, left := at(day, 12), inpatient("east", 0, day), inpatient("west", 0, day), inpatient("west", 0, day-16)
	for name, c := range map[string]struct {
		reader, patient string
		also            func(*story)
		want            string
	}{
		"a nurse on her ward":          {"east0", own, nil, "explained works_with_team"},
		"a nurse on another ward":      {"east0", other, nil, "unusual other_team mid_stay"},
		"a nurse after discharge":      {"east0", left, nil, "unusual care_ended out_of_place"},
		"a nurse, dormant chart":       {"east0", "neighbour", nil, "unusual no_care out_of_place"},
		"a coder after discharge":      {"coder", left, nil, "explained reads_after_care"},
		"a coder, dormant chart":       {"coder", "neighbour", nil, "unusual no_care"},
		"a pharmacist in care":         {"pharmacist", other, nil, "explained works_with_team"},
		"a pharmacist, dormant":        {"pharmacist", "neighbour", nil, "unusual no_care out_of_place"},
		"a stranger's one read":        {"new", other, nil, "unusual not_at_work"},
		"a consultant, who comes back": {"new", other, func(s *story) { s.open("new", other, at(day, 16)) }, "unjudged too_little_history"},
		"following up her own ward's patient": {"east5", inpatient("east", 0, day-10), func(s *story) {
			for bed := range 6 {
				for d := day - 4; d <= day; d++ {
					s.open("east5", inpatient("east", bed, d), at(d, 8), at(d, 15))
				}
			}
		}, "explained following_up"},
		"a doctor who wrote for another team's patient too": {"east0", other, func(s *story) {
			for _, reader := range []string{"east0", "north0", "north1", "north2"} {
				s.open(reader, "north patient", noon)
			}
			s.patient("north patient").Notes = []Note{{noon, "east0"}}
		}, "explained works_with_team"},
		"a float's first shift": {"new", other, func(s *story) {
			for bed := range 4 {
				s.open("new", inpatient("west", bed, day), at(day, 8), at(day, 15))
			}
		}, "explained works_with_team"},
		"a scheduler": {"new", "neighbour", func(s *story) {
			for i := range 8 {
				s.open("new", fmt.Sprint("caller", i), at(day, 8+float64(i)))
			}
		}, "unjudged reads_without_care"},
		"a patient who never comes": {"east0", "neighbour", func(s *story) {
			for bed := range 3 {
				s.open("east0", fmt.Sprint("booked", bed), at(day, 11))
				s.patient(fmt.Sprint("booked", bed)).Notes = []Note{{at(day+3, 9), "east1"}}
			}
		}, "explained preparing_visits"},
		"browsing a whole ward": {"east0", other, func(s *story) {
			for bed := range 6 {
				s.open("east0", inpatient("west", bed, day), noon)
			}
		}, "unusual browsing mid_stay"},
		"a rush of charts with her notes in them": {"east0", other, func(s *story) {
			for bed := 1; bed < 6; bed++ {
				s.open("east0", inpatient("west", bed, day), noon)
				s.patient(inpatient("west", bed, day)).Notes = []Note{{noon, "east0"}}
			}
		}, "unusual other_team mid_stay"},
		"a second look at a dormant chart": {"east0", "neighbour", func(s *story) {
			s.open("east0", "neighbour", at(day, 14))
		}, "unusual no_care kept_looking out_of_place"},
		"a colleague of the encounter's doctor": {"east0", other, func(s *story) {
			s.open("east1", other, at(day, 8), at(day, 15))
			s.patient(other).Encounters = []Encounter{{From: noon, To: noon, Staff: []string{"east1"}}}
		}, "explained works_with_team"},
		"an admission prepared far ahead": {"east0", "neighbour", func(s *story) {
			s.open("east0", "booked", at(day, 11))
			s.patient("booked").Notes = []Note{{at(day+3, 9), "east1"}}
		}, "explained preparing_visits"},
		"a clerk, a week after her last shift": {"clerk", other, clerkUntil(day - 7), "unusual not_at_work outside_work"},
		"the same, if the staff feed still has her": {"clerk", other, func(s *story) {
			clerkUntil(day - 7)(s)
			s.staff["clerk"] = Staff{Department: "clinic"}
		}, "explained care_going_on"},
		"colleagues who look together": {"east0", "neighbour", func(s *story) {
			s.open("east1", "neighbour", noon)
			s.open("east2", "neighbour", noon)
		}, "unusual only_glances"},
		"a crowd from one ward": {"east0", other, func(s *story) {
			s.open("east1", other, noon)
		}, "unusual other_team mid_stay"},
		"programs are no sign of care": {"pharmacist", "neighbour", func(s *story) {
			s.staff["declared"] = Staff{Service: true}
			s.open("declared", "neighbour", noon)
			for _, account := range []string{"sweep1", "sweep2"} {
				for i := range 200 {
					s.open(account, fmt.Sprint("chart", i), at(day-1, 1))
				}
				s.open(account, "neighbour", noon)
			}
		}, "unusual no_care out_of_place"},
		"a patient who is just arriving": {"east0", "new patient", func(s *story) {
			for nurse := range 3 {
				s.open(fmt.Sprint("west", nurse), "new patient", noon)
			}
		}, "explained just_arriving"},
		"a watched patient of one's department": {"east0", other, func(s *story) {
			s.staff["east0"] = Staff{Department: "medicine"}
			s.patient(other).Encounters = []Encounter{{From: noon, To: noon, Department: "Medicine"}}
			s.patient(other).Watches = []Watch{{From: at(1, 0)}}
		}, "unusual no_known_part watched mid_stay"},
		"a service account": {"robot", other, func(s *story) { s.staff["robot"] = Staff{Service: true} }, "explained service_account"},
		"a later note": {"east0", other, func(s *story) {
			s.patient(other).Notes = []Note{{at(day+2, 9), "east0"}}
		}, "explained wrote_in_record"},
		"an undated note": {"east0", other, func(s *story) { s.patient(other).Notes = []Note{{Author: "east0"}} }, "explained wrote_in_record"},
		"named on an encounter": {"east0", other, func(s *story) {
			s.patient(other).Encounters = []Encounter{{From: at(day-1, 0), Staff: []string{"east0"}}}
		}, "explained on_encounter"},
		"the same department": {"east0", "neighbour", func(s *story) {
			s.staff["east0"] = Staff{Department: "east"}
			s.patient("neighbour").Encounters = []Encounter{{From: noon, To: noon, Department: "east"}}
		}, "explained in_department"},
		"no department is not the same one": {"east0", other, func(s *story) {
			s.patient(other).Encounters = []Encounter{{From: noon, To: noon}}
		}, "unusual other_team mid_stay"},
		"after leaving":  {"east0", own, func(s *story) { s.staff["east0"] = Staff{Ended: at(day-3, 0)} }, "unusual after_leaving came_back"},
		"before leaving": {"east0", own, func(s *story) { s.staff["east0"] = Staff{Ended: at(day+1, 0)} }, "explained works_with_team"},
		"her own chart":  {"east0", own, func(s *story) { s.staff["east0"] = Staff{OwnPatient: own} }, "unusual own_chart came_back"},
		"a relative, even with a note": {"east0", own, func(s *story) {
			s.patient(own).Relationships, s.patient(own).Notes = []Relationship{{"east0", "family"}}, []Note{{noon, "east0"}}
		}, "unusual family came_back"},
		"a coworker whom she treats": {"east0", own, func(s *story) {
			s.patient(own).Relationships, s.patient(own).Notes = []Relationship{{"east0", "coworker"}}, []Note{{noon, "east0"}}
		}, "explained wrote_in_record"},
		"a watched patient's nurse": {"east0", own, func(s *story) { s.patient(own).Watches = []Watch{{From: at(1, 0)}} }, "explained works_with_team"},
		"a watched patient's stranger": {"new", other, func(s *story) {
			s.patient(other).Watches = []Watch{{From: at(1, 0)}}
		}, "unusual no_known_part watched"},
		"a watch that has ended": {"new", other, func(s *story) {
			s.patient(other).Watches = []Watch{{at(1, 0), at(2, 0)}}
		}, "unusual not_at_work"},
		"breaking the glass explains nothing": {"east0", other, func(s *story) {
			s.patient(other).Openings = append(s.patient(other).Openings, Opening{noon, "east0", "BTG"})
		}, "unusual other_team break_the_glass mid_stay"},
		"breaking the glass always shows": {"east0", own, func(s *story) {
			s.patient(own).Openings = append(s.patient(own).Openings, Opening{noon, "east0", "Break the glass"})
		}, "explained works_with_team break_the_glass"},
	} {
		t.Run(name, func(t *testing.T) {
			s := twoWards()
			s.open(c.reader, c.patient, noon)
			if c.also != nil {
				c.also(s)
			}
			f := s.finding(t, c.reader, c.patient, day)
			if got := summary(f); got != c.want || (f.Risk > 0) != f.Unusual || f.Risk > 1 || (f.Case != "") != f.Unusual {
				t.Errorf("got %q with risk %v and case %q, want %q", got, f.Risk, f.Case, c.want)
			}
		})
	}
}

func TestOneGlanceInAClinicIsNotJudged(t *testing.T) {
	s := newStory()
	for day := 1; day <= 10; day++ {
		for visit := range 12 {
			for _, who := range []string{"desk", "assistant", "doctor", "nurse"} {
				s.open(who, fmt.Sprint("visitor", day, "-", visit), at(day, 8+float64(visit)/2))
			}
		}
	}
	s.open("desk", "caller", at(10, 15))
	if got := summary(s.finding(t, "desk", "caller", 10)); got != "unjudged glance_in_clinic" {
		t.Errorf("one look is %s", got)
	}
	s.open("desk", "caller", at(9, 15))
	if f := s.finding(t, "desk", "caller", 10); !f.Unusual {
		t.Errorf("a second look is %s", summary(f))
	}
}

// Doctors who see each patient every other week never open a chart on the same day.
func TestSparseLogGoesByAnyCommonPatient(t *testing.T) {
	s := newStory()
	for _, team := range []string{"heart", "lung"} {
		for doctor := range 4 {
			for patient := range 5 {
				s.open(fmt.Sprint(team, doctor), fmt.Sprint(team, "-patient", patient), at(-15+5*doctor+patient, 10))
			}
		}
	}
	s.open("heart0", "heart-patient1", at(11, 10))
	s.open("heart0", "lung-patient1", at(11, 11))
	for patient, want := range map[string]string{"heart-patient1": "explained works_with_team", "lung-patient1": "unusual other_team"} {
		if got := summary(s.finding(t, "heart0", patient, 11)); got != want {
			t.Errorf("the read of %s is %q, want %q", patient, got, want)
		}
	}
}

// On a log's first days everybody looks as if they seldom worked.
func TestYoungLogFlagsNoConsultant(t *testing.T) {
	s := newStory()
	for nurse := range 8 {
		s.open(fmt.Sprint("nurse", nurse), "p", at(9, 8), at(9, 15), at(10, 8))
	}
	s.open("consultant", "p", at(10, 12))
	if got := summary(s.finding(t, "consultant", "p", 10)); got != "unjudged too_little_history" {
		t.Errorf("the read is %s", got)
	}
}

// A store loads only the spans, and rejudges only the affected days. Both are safe
// only if no fact outside a span makes a difference.
func TestFactsOutsideTheSpansChangeNothing(t *testing.T) {
	d := DayOf(at(10, 0))
	want, reached := twoWards(), 0
	want.open("east0", "neighbour", at(10, 12))
	for offset := -50; offset <= 8; offset++ {
		s, when := twoWards(), at(10+offset, 12)
		s.open("east0", "neighbour", at(10, 12))
		s.patient("neighbour").Notes = []Note{{when, "east0"}}
		changed := !reflect.DeepEqual(s.judge("east0", d), want.judge("east0", d))
		if changed != Affected(ChartSpan, DayOf(when)).Holds(d) {
			t.Errorf("a note %d days away changes the findings: %v", offset, changed)
		}
		stops := []Stop{{when, "p"}}
		if got := NewHabit(d, stops).Patients == 1; got != Affected(HabitSpan, DayOf(when)).Holds(d) {
			t.Errorf("a stop %d days away is in the habit: %v", offset, got)
		}
		if len(NewWorkday("r", d, stops, Staff{}).contacts) == 1 {
			if reached++; !Affected(TimelineSpan, DayOf(when)).Holds(d) {
				t.Errorf("a stop %d days away is in the timeline", offset)
			}
		}
	}
	if reached != 33 {
		t.Errorf("the timeline has %d days, want 28 before, the day, and 4 after", reached)
	}
}

func TestHabitStaysSmall(t *testing.T) {
	var stops []Stop
	for i := range 10_000 {
		stops = append(stops, Stop{at(1+i%10, 9), fmt.Sprint("p", i)})
	}
	if h := NewHabit(DayOf(at(20, 0)), stops); h.Patients != 10_000 || h.Daily != 1000 || len(h.Sample) != 128 {
		t.Errorf("got %d patients, %d a day and a sample of %d", h.Patients, h.Daily, len(h.Sample))
	}
	if d := DayOf(at(8, 0)); !reflect.DeepEqual(NewWorkday("r", d, stops, Staff{}).Habit(), NewHabit(d, stops)) {
		t.Error("a workday has another habit than NewHabit gives")
	}
}

func TestDaysBefore1970(t *testing.T) {
	when := time.Date(1969, time.December, 31, 23, 0, 0, 0, time.UTC)
	if d := DayOf(when); d != DayOf(time.Unix(0, 0))-1 || !d.Start().Equal(when.Add(-23*time.Hour)) {
		t.Errorf("got day %d, which starts at %v", d, d.Start())
	}
}

func TestAChartThatEverybodyOpensBringsInFewColleagues(t *testing.T) {
	s := newStory()
	for i := range 3000 {
		s.open(fmt.Sprint("trainee", i), "training", at(1+i%20, 9))
	}
	s.open("carer", "training", at(20, 9), at(20, 15))
	facts := s.patient("training")
	facts.Notes = append(facts.Notes, Note{at(1, 9), "trainee0"})
	day := DayOf(at(20, 0))

	readers := NewChart(day, *facts).Readers()
	if len(readers) != 256 || !slices.Contains(readers, "carer") || slices.Contains(readers, "trainee0") {
		t.Errorf("got %d readers, want 256 with the carer and with nobody from weeks ago", len(readers))
	}
	slices.Reverse(facts.Openings)
	if !slices.Equal(NewChart(day, *facts).Readers(), readers) {
		t.Error("the order of the facts has changed the readers")
	}
	s.open("trainee0", "training", at(10, 9))
	if got := summary(s.finding(t, "trainee0", "training", 10)); got != "explained wrote_in_record" {
		t.Errorf("the read of one who wrote is %s", got)
	}
	if own := NewChart(day, *facts).visitor("trainee0"); own.wrote == 0 {
		t.Error("the chart has lost the note of a reader beyond the limit")
	}
}

func TestACrowdedChartKeepsItsWritersAndSomeGlancers(t *testing.T) {
	s := newStory()
	for i := range 1000 {
		s.open(fmt.Sprint("regular", i), "vip", at(19, 9), at(20, 9))
		s.open(fmt.Sprint("glancer", i), "vip", at(20, 9))
	}
	facts := s.patient("vip")
	facts.Notes = []Note{{at(20, 9), "writer"}}
	kinds := map[byte]int{}
	for _, id := range NewChart(DayOf(at(20, 0)), *facts).Readers() {
		kinds[id[0]]++
	}
	if kinds['w'] != 1 || kinds['g'] != 64 || kinds['r'] != 191 {
		t.Errorf("got %d writers, %d glancers and %d regulars, want 1, 64 and 191", kinds['w'], kinds['g'], kinds['r'])
	}
}
