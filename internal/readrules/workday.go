package readrules

import (
	"cmp"
	"math/bits"
	"slices"
	"time"
)

// A Workday is one reader's day, set against their own timeline.
type Workday struct {
	reader string
	day    Day
	staff  Staff

	contacts []contact
	habit    Habit
	reads    []read // of the day, in order of patient
	// workingDays counts the days in the habit's span with an opening.
	workingDays int
	// idleDays counts the days with no opening that came right before this one.
	idleDays int
	// returns is the share of the habit's charts that the reader came back to. It is
	// near 1 for a ward nurse, and near 0 for a clerk whom anybody may walk up to.
	returns float64
	// offShift says that the reader opened only a few charts on the day and in the hours around it.
	offShift bool
	// overload says that the day has far more glances than the reader's job brings.
	overload bool
}

// A read is all of the day's openings of one chart.
type read struct {
	*contact
	from, to time.Time
	// hasty marks a glance among more of them than the reader's habit has. Hasty reads
	// explain no others, since a burst of browsing would else explain itself.
	hasty bool
	// inRun says that the reader glanced at two other charts within a quarter of an hour of it.
	inRun bool
}

// NewWorkday takes a reader's timeline, and ignores the stops outside [TimelineSpan].
func NewWorkday(reader string, d Day, timeline []Stop, staff Staff) *Workday {
	w := &Workday{reader: reader, day: d, staff: staff, contacts: contactsOf(d, timeline)}
	w.habit = habitOf(w.contacts)
	var active daySet
	for i := range w.contacts {
		c := &w.contacts[i]
		if active |= c.days; c.days&today != 0 {
			w.reads = append(w.reads, read{contact: c})
		}
	}
	w.workingDays = (active & pastDays).count()
	w.idleDays = careDays - bits.Len64(uint64(active&pastDays))
	slices.SortFunc(w.reads, func(a, b read) int { return cmp.Compare(a.patient, b.patient) })
	for _, s := range timeline {
		if DayOf(s.Time) == d {
			r := w.read(s.Patient)
			if r.from.IsZero() || s.Time.Before(r.from) {
				r.from = s.Time.UTC()
			}
			if r.to.IsZero() || s.Time.After(r.to) {
				r.to = s.Time.UTC()
			}
		}
	}
	w.offShift = w.isOffShift(timeline)
	w.markHaste(active)
	return w
}

// isOffShift looks beyond the day, since midnight in UTC may cut off the end of a shift.
func (w *Workday) isOffShift(timeline []Stop) bool {
	const most, around = 2 * several, 4 * hour
	if len(w.reads) == 0 || len(w.reads) > most {
		return false
	}
	from, to := w.reads[0].from.Unix(), w.reads[0].to.Unix()
	for _, r := range w.reads {
		from, to = min(from, r.from.Unix()), max(to, r.to.Unix())
	}
	opened := map[string]bool{}
	for _, s := range timeline {
		if at := s.Time.Unix(); from-around <= at && at <= to+around {
			opened[s.Patient] = true
		}
	}
	return len(opened) <= most
}

func (w *Workday) read(patient string) *read {
	i, _ := slices.BinarySearchFunc(w.reads, patient, func(r read, id string) int { return cmp.Compare(r.patient, id) })
	return &w.reads[i]
}

// Patients lists those whose charts [Workday.Judge] needs, in order. It is empty
// for an automated account, whose reads are settled without them.
func (w *Workday) Patients() []string {
	if isAutomated(w.staff, w.habit) {
		return nil
	}
	ids := make([]string, len(w.reads))
	for i, r := range w.reads {
		ids[i] = r.patient
	}
	return ids
}

// Habit returns the reader's habit on the day, as [NewHabit] would.
func (w *Workday) Habit() Habit { return w.habit }

// mostDaily is more charts than a person opens on a usual day.
const mostDaily = 150

func isAutomated(s Staff, h Habit) bool { return s.Service || h.Daily > mostDaily }

// hasHabit reports whether the reader has worked enough days to tell what is usual.
func (w *Workday) hasHabit() bool { return w.workingDays >= 4 && w.habit.Patients >= several }

// keepsToOwnPatients reports whether the reader comes back to most of the charts that they open.
func (w *Workday) keepsToOwnPatients() bool { return w.returns >= 0.5 }

// seesPatientsAgain reports whether the reader comes back to a fair part of them, as a laboratory does not.
func (w *Workday) seesPatientsAgain() bool { return w.returns >= 0.25 }

// servesAllComers reports whether they hardly ever do, as at a desk or on the telephone.
func (w *Workday) servesAllComers() bool { return w.hasHabit() && w.returns < 0.12 }
