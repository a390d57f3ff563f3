package auditrec

import (
	"fmt"
	"slices"

	"github.com/credence-health/credence/schemas"
)

// The codes of the reasons for which a read is not unusual.
const (
	ReasonOwnReading       = "own_reading"
	ReasonUnknownReader    = "unknown_reader"
	ReasonWroteInRecord    = "wrote_in_record"
	ReasonWorksWithReaders = "works_with_readers"
	ReasonCoveringTeam     = "covering_team"
	ReasonTooLittleHistory = "too_little_history"
)

// The codes of the reasons for which a read is unusual.
const (
	ReasonWroteNothing      = "wrote_nothing"
	ReasonFewSharedPatients = "few_shared_patients"
	ReasonSeldomReads       = "seldom_reads_indicator"
)

const (
	// minSample is the fewest other patients by whom a reader's work can be told.
	minSample = 5
	// several is the fewest colleagues or common patients that is not put down
	// to chance.
	several = 2
	// together is how close two reads are that belong to one visit.
	together = day / 24
	// teamShare is the part of another record's readers who must have read this
	// one too, for the two patients to be of one team.
	teamShare = 0.25
)

// A review looks for what explains each read of one patient's record.
//
// Like SNAD (Chen and Malin) it asks whether a reader fits in with the other
// readers of the record, judged by the patients that they have in common.
type review struct {
	h       *History
	p       Params
	patient uint32
	wrote   func(doctor string) bool

	// The rest is filled in by the first read that wrote does not explain.
	staff   *staff
	times   map[uint32][]moment // by reader of this record, in order
	overlap map[uint32]overlap  // by other patient
	sample  []neighbour
}

// An overlap compares the readers of another record with those of this one.
type overlap struct {
	readers int      // of the other record
	shared  []uint32 // of both
}

func reason(code, text string) schemas.Reason { return schemas.Reason{Code: code, Text: text} }

// judge says whether an access is unusual, and why or why not.
func (r *review) judge(a *access) (unusual bool, reasons []schemas.Reason) {
	if why, ok := r.explain(a); ok {
		return false, []schemas.Reason{why}
	}
	if r.wrote != nil {
		reasons = append(reasons, reason(ReasonWroteNothing, "No entry in this record is known to be by this reader."))
	}
	reasons = append(reasons, reason(ReasonFewSharedPatients,
		"Around this time the reader had few patients in common with most of the others who read this record."))
	if len(a.indicators) > 0 && !r.readsElsewhere(a) {
		reasons = append(reasons, reason(ReasonSeldomReads, fmt.Sprintf(
			"The reader looked up none of these indicators in the %d other records that they opened nearest to this time.", len(r.sample))))
	}
	return true, reasons
}

func (r *review) explain(a *access) (why schemas.Reason, ok bool) {
	switch {
	case a.doctor == self:
		return reason(ReasonOwnReading, "The patient read their own record."), true
	case a.doctor == unknown:
		return reason(ReasonUnknownReader, "The log does not say who read, so this read cannot be judged."), true
	case r.wrote != nil && r.wrote(r.h.doctors.ids.At(a.doctor)):
		return reason(ReasonWroteInRecord, "The reader wrote in this record."), true
	}
	r.takeSample(a)
	switch {
	case len(r.times) == 1:
		return reason(ReasonTooLittleHistory, "Nobody else is known to have read this record, so there is nothing to compare this read with."), true
	case len(r.sample) < minSample:
		return reason(ReasonTooLittleHistory, "The log has too few of the reader's other patients to say what is usual for them."), true
	case r.worksWithReaders(a):
		return reason(ReasonWorksWithReaders, "The reader shares patients with others who read this record."), true
	case r.coversTeam():
		return reason(ReasonCoveringTeam, "In the days around this read, the reader also read about other patients of the same team."), true
	}
	return schemas.Reason{}, false
}

// takeSample finds the reader's other patients nearest in time to an access.
func (r *review) takeSample(a *access) {
	if r.staff == nil {
		r.staff, r.times, r.overlap = r.h.staffed(), make(map[uint32][]moment), make(map[uint32]overlap)
		for c := r.h.read(r.h.logs(r.patient)); c.next(); {
			if c.doctor > unknown {
				r.times[c.doctor] = append(r.times[c.doctor], c.time)
			}
		}
		for _, times := range r.times {
			slices.Sort(times)
		}
	}
	r.sample = r.staff.neighbours(r.sample[:0], a.doctor, r.patient, a.time.tick())
}

func (r *review) overlapWith(other uint32) overlap {
	o, known := r.overlap[other]
	if !known {
		for _, doctor := range r.staff.readers(other) {
			if o.readers++; r.times[doctor] != nil {
				o.shared = append(o.shared, doctor)
			}
		}
		r.overlap[other] = o
	}
	return o
}

// worksWithReaders reports whether the reader belongs with the record's other
// readers: read it together with one of them, or has several as colleagues.
//
// One colleague is not enough, unless there are hardly any other readers. A
// doctor who once covered for the patient would vouch for their whole team.
func (r *review) worksWithReaders(a *access) bool {
	common := make(map[uint32]int) // by other reader: patients of the sample
	for _, n := range r.sample {
		for _, doctor := range r.overlapWith(n.patient).shared {
			common[doctor]++
		}
	}
	delete(common, a.doctor)
	colleagues := 0
	for doctor, patients := range common {
		if patients >= several && r.readWithin(doctor, window{a.time - together, a.time + together}) {
			return true
		}
		if round(float64(patients)/float64(len(r.sample))) >= r.p.ColleagueShare {
			colleagues++
		}
	}
	return colleagues >= several || colleagues*several >= len(r.times)-1
}

func (r *review) readWithin(doctor uint32, w window) bool {
	times := r.times[doctor]
	i, _ := slices.BinarySearch(times, w.from)
	return i < len(times) && w.holds(times[i])
}

// coversTeam reports whether the reader, within days, read the record of
// someone else in the care of the same people, as a doctor on call does.
func (r *review) coversTeam() bool {
	reach := (moment(r.p.CoverDays) * day).tick()
	return slices.ContainsFunc(r.sample, func(n neighbour) bool {
		o := r.overlapWith(n.patient)
		shared, readers := len(o.shared)-1, o.readers-1 // leaving the reader out
		return n.apart <= reach && shared >= several && float64(shared) >= teamShare*float64(readers)
	})
}

// readsElsewhere reports whether the reader looked up any of an access's
// indicators for a patient in the sample.
func (r *review) readsElsewhere(a *access) bool {
	wanted := make(map[uint32]bool)
	for _, j := range a.indicators {
		wanted[j] = true
	}
	return slices.ContainsFunc(r.sample, func(n neighbour) bool {
		for c := r.staff.skim(n.patient); c.next(); {
			if c.doctor == a.doctor && slices.ContainsFunc(c.indicators, func(j uint32) bool { return wanted[j] }) {
				return true
			}
		}
		return false
	})
}
