package readrules

import (
	"math/bits"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A Stop says that a reader opened a patient's chart. A reader's stops are their
// timeline. They may come in any order, and one for each minute of a burst of rows is enough.
type Stop struct {
	Time    time.Time
	Patient string
}

// A Habit sums up a reader's timeline in the weeks before a day, in about a
// kilobyte at most. The zero Habit is that of a reader who opened nothing.
type Habit struct {
	Patients int // how many charts they opened
	Daily    int // how many on a usual working day: the median
	// Sample holds the patients with the lowest hashes, in order. All habits thus
	// sample the same patients, which lets two of them be compared.
	Sample []Trace
}

// A Trace is a patient in a habit.
type Trace struct {
	Hash uint32 // of the patient's id
	Days uint32 // a bit for each day of the HabitSpan with an opening, the earliest lowest
}

const sampleSize = 128

func (t Trace) days() daySet { return daySet(t.Days) << (careDays - habitDays) }

// NewHabit returns a reader's habit on a day. It ignores stops outside [HabitSpan].
func NewHabit(d Day, timeline []Stop) Habit { return habitOf(contactsOf(d, timeline)) }

func habitOf(contacts []contact) Habit {
	packed := make([]uint64, 0, len(contacts)) // traces, as numbers that sort quickly
	var perDay [habitDays]int
	for i := range contacts {
		if c := &contacts[i]; c.days&pastDays != 0 {
			days := uint32(c.days & pastDays >> (careDays - habitDays))
			packed = append(packed, uint64(c.hash)<<32|uint64(days))
			for ; days != 0; days &= days - 1 {
				perDay[bits.TrailingZeros32(days)]++
			}
		}
	}
	slices.Sort(packed)
	working := slices.DeleteFunc(perDay[:], func(n int) bool { return n == 0 })
	h := Habit{Patients: len(packed), Daily: median(working)}
	h.Sample = slices.Grow(h.Sample, min(len(packed), sampleSize))
	for _, t := range packed[:min(len(packed), sampleSize)] {
		h.Sample = append(h.Sample, Trace{uint32(t >> 32), uint32(t)})
	}
	return h
}

// median sorts the values and returns the lower median, or zero if there are none.
func median[T int | float64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// A contact is all of one reader's stops at one patient, in the [TimelineSpan].
type contact struct {
	patient     string
	hash        uint32
	days        daySet
	first, last int64 // in Unix seconds
	// lingered says that the reader came back within the shift of their first opening.
	lingered bool
}

// isGlance reports whether the reader never came back to the chart, as a carer does.
func (c *contact) isGlance() bool { return c.last-c.first < hour }

func contactsOf(d Day, timeline []Stop) []contact {
	span := TimelineSpan(d)
	contacts, index := make([]contact, 0, len(timeline)/3), make(map[string]int, len(timeline)/3)
	places := make([]int32, len(timeline)) // of each stop's contact, plus one
	for n, s := range timeline {
		on, at := DayOf(s.Time), s.Time.Unix()
		if !span.Holds(on) {
			continue
		}
		i, known := index[s.Patient]
		if !known {
			i = len(contacts)
			index[s.Patient] = i
			contacts = append(contacts, contact{patient: s.Patient, hash: hash(s.Patient), first: at, last: at})
		}
		c := &contacts[i]
		c.days, c.first, c.last = c.days|d.days(on, on), min(c.first, at), max(c.last, at)
		places[n] = int32(i + 1)
	}
	for n, place := range places {
		if place > 0 {
			c := &contacts[place-1]
			since := timeline[n].Time.Unix() - c.first
			c.lingered = c.lingered || hour <= since && since < 12*hour
		}
	}
	return contacts
}

func hash(patient string) uint32 { return uint32(xxhash.Sum64String(patient)) }
