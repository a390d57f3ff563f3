package evaluate

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/simulate/ehr"
	"github.com/credence-health/credence/schemas"
)

// hospitalFacts holds a simulated hospital as a store would: by reader and by patient.
type hospitalFacts struct {
	timelines map[string][]readrules.Stop // each in order of time
	patients  map[string]*readrules.PatientFacts
	staff     map[string]readrules.Staff
}

// newHospitalFacts files the log and the notes and, with context, the other feeds
// and the purposes. Of a burst of rows it files one a minute, as the store's timelines do.
func newHospitalFacts(l *ehr.Log, withContext bool) *hospitalFacts {
	h := &hospitalFacts{map[string][]readrules.Stop{}, map[string]*readrules.PatientFacts{}, map[string]readrules.Staff{}}
	for _, o := range l.Openings {
		if !withContext {
			o.Purpose = ""
		}
		p, filed := h.patient(o.Patient), int64(-1)
		for a := range o.Accesses() {
			if minute := a.Time.Unix() / 60; minute != filed {
				filed = minute
				p.Openings = append(p.Openings, readrules.Opening{Time: a.Time, Reader: o.Reader, Purpose: o.Purpose})
				h.timelines[o.Reader] = append(h.timelines[o.Reader], readrules.Stop{Time: a.Time, Patient: o.Patient})
			}
		}
	}
	for _, stops := range h.timelines {
		slices.SortStableFunc(stops, func(a, b readrules.Stop) int { return a.Time.Compare(b.Time) })
	}
	for _, n := range l.Notes {
		p := h.patient(n.Patient)
		p.Notes = append(p.Notes, readrules.Note{Time: n.Time, Author: n.Reader})
	}
	if withContext {
		h.addContext(l)
	}
	return h
}

func (h *hospitalFacts) addContext(l *ehr.Log) {
	for _, s := range l.Staff {
		h.staff[s.ID] = readrules.Staff{Department: s.Department, Service: s.Service, OwnPatient: s.OwnPatient, Ended: s.Ended}
	}
	for _, e := range l.Encounters {
		p := h.patient(e.Patient)
		p.Encounters = append(p.Encounters, readrules.Encounter{From: e.From, To: e.To, Department: e.Department, Staff: e.Staff})
	}
	for _, r := range l.Relationships {
		p := h.patient(r.Patient)
		p.Relationships = append(p.Relationships, readrules.Relationship{Reader: r.Reader, Kind: schemas.Tie(r.Kind)})
	}
	for _, w := range l.Watches {
		p := h.patient(w.Patient)
		p.Watches = append(p.Watches, readrules.Watch{From: w.From, Until: w.Until})
	}
}

func (h *hospitalFacts) patient(id string) *readrules.PatientFacts {
	if h.patients[id] == nil {
		h.patients[id] = new(readrules.PatientFacts)
	}
	return h.patients[id]
}

// timeline returns a reader's stops in a span.
func (h *hospitalFacts) timeline(reader string, span readrules.Span) []readrules.Stop {
	stops := h.timelines[reader]
	from := func(d readrules.Day) int {
		return sort.Search(len(stops), func(i int) bool { return !stops[i].Time.Before(d.Start()) })
	}
	return stops[from(span.From):from(span.To+1)]
}

// judge returns the findings of all readers on the days from one midnight until another.
func (h *hospitalFacts) judge(from, until time.Time) (findings []readrules.Finding) {
	readers := slices.Sorted(maps.Keys(h.timelines))
	for d := readrules.DayOf(from); d < readrules.DayOf(until); d++ {
		charts, colleagues := map[string]*readrules.Chart{}, map[string]readrules.Colleague{}
		for _, reader := range readers {
			colleagues[reader] = readrules.Colleague{Habit: readrules.NewHabit(d, h.timeline(reader, readrules.HabitSpan(d))), Staff: h.staff[reader]}
		}
		for _, reader := range readers {
			if len(h.timeline(reader, readrules.Span{From: d, To: d})) == 0 {
				continue
			}
			w := readrules.NewWorkday(reader, d, h.timeline(reader, readrules.TimelineSpan(d)), h.staff[reader])
			for _, patient := range w.Patients() {
				if charts[patient] == nil {
					charts[patient] = readrules.NewChart(d, *h.patients[patient])
				}
			}
			findings = append(findings, w.Judge(charts, func(id string) readrules.Colleague { return colleagues[id] })...)
		}
	}
	return findings
}
