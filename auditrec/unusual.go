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

// A Review looks for what explains each read of one patient's record.
//
// Like SNAD (Chen and Malin) it asks whether a reader fits in with the other
// readers of the record, judged by the patients that they have in common.
type Review struct {
	p        Params
	wrote    func(doctor string) bool
	times    map[string][]Moment // by reader of this record, in order
	overlaps map[*Outline]overlap
}

// An overlap compares the readers of another record with those of this one.
type overlap struct {
	readers int      // of the other record
	shared  []string // of both
}

// maxOverlaps keeps a large audit from holding on to every outline that it has seen.
const maxOverlaps = 1024

func (r *Review) add(e *Entry) {
	if e.IsStop() && !e.Repeat {
		r.times[e.Doctor] = append(r.times[e.Doctor], e.Time)
	}
}

func reason(code, text string) schemas.Reason { return schemas.Reason{Code: code, Text: text} }

// Explain judges a read that needs no sample, and reports whether it was one.
func (r *Review) Explain(a *schemas.AuditedAccess) bool {
	var why schemas.Reason
	switch {
	case a.Doctor == schemas.DoctorSelf:
		why = reason(ReasonOwnReading, "The patient read their own record.")
	case a.Doctor == schemas.DoctorUnknown:
		why = reason(ReasonUnknownReader, "The log does not say who read, so this read cannot be judged.")
	case r.wrote != nil && r.wrote(a.Doctor):
		why = reason(ReasonWroteInRecord, "The reader wrote in this record.")
	case len(r.times) == 1:
		why = reason(ReasonTooLittleHistory, "Nobody else is known to have read this record, so there is nothing to compare this read with.")
	default:
		return false
	}
	a.Unusual, a.Reasons = new(false), []schemas.Reason{why}
	return true
}

// Judge says of a read that [Review.Explain] has left whether it is unusual, and
// why or why not.
func (r *Review) Judge(a *schemas.AuditedAccess, sample Sample) {
	var why schemas.Reason
	switch {
	case len(sample) < minSample:
		why = reason(ReasonTooLittleHistory, "The log has too few of the reader's other patients to say what is usual for them.")
	case r.worksWithReaders(a, sample):
		why = reason(ReasonWorksWithReaders, "The reader shares patients with others who read this record.")
	case r.coversTeam(sample):
		why = reason(ReasonCoveringTeam, "In the days around this read, the reader also read about other patients of the same team.")
	default:
		a.Unusual, a.Reasons = new(true), r.doubts(a, sample)
		return
	}
	a.Unusual, a.Reasons = new(false), []schemas.Reason{why}
}

// doubts returns the reasons for which a read is unusual.
func (r *Review) doubts(a *schemas.AuditedAccess, sample Sample) (reasons []schemas.Reason) {
	if r.wrote != nil {
		reasons = append(reasons, reason(ReasonWroteNothing, "No entry in this record is known to be by this reader."))
	}
	reasons = append(reasons, reason(ReasonFewSharedPatients,
		"Around this time the reader had few patients in common with most of the others who read this record."))
	if len(a.Indicators) > 0 && !readsElsewhere(a, sample) {
		reasons = append(reasons, reason(ReasonSeldomReads, fmt.Sprintf(
			"The reader looked up none of these indicators in the %d other records that they opened nearest to this time.", len(sample))))
	}
	return reasons
}

func (r *Review) overlapWith(other *Outline) overlap {
	o, known := r.overlaps[other]
	if !known {
		for _, doctor := range other.team() {
			if o.readers++; r.times[doctor] != nil {
				o.shared = append(o.shared, doctor)
			}
		}
		if len(r.overlaps) >= maxOverlaps {
			clear(r.overlaps)
		}
		r.overlaps[other] = o
	}
	return o
}

// worksWithReaders reports whether the reader belongs with the record's other
// readers: read it together with one of them, or has several as colleagues.
//
// One colleague is not enough, unless there are hardly any other readers. A
// doctor who once covered for the patient would vouch for their whole team.
func (r *Review) worksWithReaders(a *schemas.AuditedAccess, sample Sample) bool {
	common := make(map[string]int) // by other reader: patients of the sample
	for _, n := range sample {
		for _, doctor := range r.overlapWith(n.outline).shared {
			if doctor != a.Doctor {
				common[doctor]++
			}
		}
	}
	colleagues, at := 0, MomentOf(a.Time)
	for doctor, patients := range common {
		if patients >= several && r.readWithin(doctor, window{at - together, at + together}) {
			return true
		}
		if round(float64(patients)/float64(len(sample))) >= r.p.ColleagueShare {
			colleagues++
		}
	}
	return colleagues >= several || colleagues*several >= len(r.times)-1
}

func (r *Review) readWithin(doctor string, w window) bool {
	times := r.times[doctor]
	i, _ := slices.BinarySearch(times, w.from)
	return i < len(times) && w.holds(times[i])
}

// coversTeam reports whether the reader, within days, read the record of
// someone else in the care of the same people, as a doctor on call does.
func (r *Review) coversTeam(sample Sample) bool {
	reach := (Moment(r.p.CoverDays) * day).Tick()
	return slices.ContainsFunc(sample, func(n neighbour) bool {
		o := r.overlapWith(n.outline)
		shared, readers := len(o.shared)-1, o.readers-1 // leaving the reader out
		return n.apart <= reach && shared >= several && float64(shared) >= teamShare*float64(readers)
	})
}

// readsElsewhere reports whether the reader looked up any of a read's
// indicators for a patient in the sample.
func readsElsewhere(a *schemas.AuditedAccess, sample Sample) bool {
	names := make([]string, len(a.Indicators))
	for i, written := range a.Indicators {
		names[i] = fold(written)
	}
	slices.Sort(names)
	return slices.ContainsFunc(sample, func(n neighbour) bool { return n.outline.lookedUp(a.Doctor, names) })
}
