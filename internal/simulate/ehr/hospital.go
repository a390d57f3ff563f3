package ehr

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// An hour is a time on the hospital's clocks, counted from the midnight that
// starts the log's first day, which is a Monday. It is also a length of time.
type hour = float64

const (
	day hour = 24
	// leadIn is the days of care before the log starts, which fill the beds and
	// leave the coders a backlog.
	leadIn = 63
	// leadOut is the days of appointments after it ends, which are being booked.
	leadOut = 28
	// behindUTC puts midnight UTC in the middle of the day shift's last hours.
	behindUTC hour = 6
)

var firstDay = time.Date(2025, time.September, 1, 0, 0, 0, 0, time.UTC)

func timeOf(t hour) time.Time {
	return firstDay.Add(time.Duration((t+behindUTC)*3600) * time.Second)
}

func midnight(d int) hour { return hour(d) * day }
func dayOf(t hour) int    { return int(math.Floor(t / day)) }
func isWeekday(d int) bool {
	return (d%7+7)%7 < 5
}

// weekdayFrom returns the nearest weekday to d, going by step, which is 1 or −1.
func weekdayFrom(d, step int) int {
	for !isWeekday(d) {
		d += step
	}
	return d
}

// A hospital is a simulation in progress.
type hospital struct {
	Config
	*rand.Rand
	log *Log

	people    []*person
	wards     []*ward
	clinics   []*clinic
	emergency emergency
	shared    sharedStaff

	patients []*patient
	stays    []*stay
	opened   map[Pair]bool
	ids      map[string]bool
}

// A patient is one chart, and the care that the person had.
type patient struct {
	id     string
	spells []spell
}

// A spell is a time that a patient spent in one unit, or in its doctors' care.
type spell struct {
	unit     *unit
	from, to hour
}

// inCare reports whether the patient had care between two times, in the unit
// or, if that is nil, anywhere.
func (p *patient) inCare(u *unit, from, to hour) bool {
	return slices.ContainsFunc(p.spells, func(s spell) bool {
		return (u == nil || s.unit == u) && s.from <= to && from <= s.to
	})
}

// Generate plays out the hospital that c describes.
func Generate(c Config) (*Log, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	h := &hospital{Config: c, opened: map[Pair]bool{}, ids: map[string]bool{}, log: &Log{
		Start: firstDay, WarmedUp: firstDay.AddDate(0, 0, c.WarmUpDays), End: firstDay.AddDate(0, 0, c.Days),
		Snooping: map[Pair]Snooping{}, Services: map[string]bool{},
	}}
	// Each step has random numbers of its own, and the added readers come last, so
	// that adding them leaves the care and the snooping as they were.
	steps := []func(){h.hire, h.register, h.treat, h.slip, h.snoop, h.listStaff, h.thinFeeds, h.runServices, h.rove}
	for i, step := range steps {
		var key [32]byte
		binary.LittleEndian.PutUint64(key[:], c.Seed)
		key[8] = byte(i)
		h.Rand = rand.New(rand.NewChaCha8(key))
		step()
	}
	slices.SortFunc(h.log.Openings, func(a, b Opening) int {
		if order := a.Time.Compare(b.Time); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Reader, b.Reader), cmp.Compare(a.Patient, b.Patient), a.Rows-b.Rows, cmp.Compare(a.Purpose, b.Purpose))
	})
	return h.log, nil
}

// register makes the charts. Most of them see no care while the log runs.
func (h *hospital) register() {
	for range 60*h.Wards*h.Beds + 2500*h.Clinics {
		h.patients = append(h.patients, &patient{id: h.newID("p")})
	}
}

func (h *hospital) treat() {
	for d := -leadIn; d < h.Days; d++ {
		beds := float64(h.Wards * h.Beds)
		for range h.around(0.18 * beds) {
			h.admit(midnight(d) + h.uniform(0, day))
		}
		for range h.around(0.3 * beds) {
			t := midnight(d) + h.uniform(0, day)
			h.visitEmergency(h.somePatient(t), t)
		}
		h.reviewQuality(d)
	}
	for d := -leadIn; d < h.Days+leadOut; d++ {
		for i, c := range h.clinics {
			h.holdClinic(c, h.patients[i*len(h.patients)/h.Clinics:(i+1)*len(h.patients)/h.Clinics], d)
		}
	}
}

// somePatient picks a patient who is not in care around t.
func (h *hospital) somePatient(t hour) *patient { return h.returning(h.patients, t) }

// returning picks a patient from a list. Every tenth chart is a frequent visitor's.
func (h *hospital) returning(from []*patient, t hour) *patient {
	for {
		i := h.IntN(len(from))
		if h.chance(0.3) {
			i -= i % 10
		}
		if !from[i].inCare(nil, t-day, t+day) {
			return from[i]
		}
	}
}

func (h *hospital) covers(t hour) bool { return t >= -behindUTC && t < midnight(h.Days)-behindUTC }

// open logs one opening, with the purpose that the reader's role would state.
func (h *hospital) open(who *person, p *patient, t hour) {
	purpose := ""
	if h.chance(0.5) {
		purpose = who.role.purpose
	}
	h.openFor(purpose, who, p, t)
}

func (h *hospital) openFor(purpose string, who *person, p *patient, t hour) {
	// Those who have left open nothing more, unless they snoop.
	if pair := (Pair{who.id, p.id}); h.covers(t) && (t < who.leaves || h.log.Snooping[pair].Kind != "") {
		h.opened[pair] = true
		h.log.Openings = append(h.log.Openings, Opening{pair, timeOf(t), 1 + int(11.5*h.ExpFloat64()), purpose})
	}
}

// attend logs some openings between two times and, with the given chance, a note.
// One note in ten is written up to two days late.
func (h *hospital) attend(who *person, p *patient, from, to hour, openings int, writes float64) {
	var t hour
	for range openings {
		t = h.uniform(from, to)
		h.open(who, p, t)
	}
	if !h.chance(writes) {
		return
	}
	if t += h.uniform(0, 0.5); h.chance(0.1) {
		t += h.uniform(0, 2*day)
	}
	if h.covers(t) && t < who.leaves {
		who.notes = append(who.notes, Note{Pair{who.id, p.id}, timeOf(t)})
	}
}

// slip has staff open a wrong chart by mistake, in one pair of two thousand.
// Nothing tells such a read from a glance at a neighbour's chart, yet it is proper.
func (h *hospital) slip() {
	for range len(h.opened) / 2000 {
		who := pick(h, h.people)
		if duty, ok := h.someDuty(who, 0); ok {
			h.open(who, pick(h, h.patients), h.uniform(duty.from, duty.to))
		}
	}
}

func (h *hospital) newID(prefix string) string {
	for {
		if id := fmt.Sprintf("%s%07d", prefix, h.IntN(1e7)); !h.ids[id] {
			h.ids[id] = true
			return id
		}
	}
}

func (h *hospital) chance(p float64) bool            { return h.Float64() < p }
func (h *hospital) uniform(from, to float64) float64 { return from + (to-from)*h.Float64() }

// between includes both ends.
func (h *hospital) between(least, most int) int { return least + h.IntN(most-least+1) }

// around draws from a Poisson distribution.
func (h *hospital) around(mean float64) (n int) {
	for t := h.ExpFloat64(); t < mean; t += h.ExpFloat64() {
		n++
	}
	return n
}

func pick[T any](h *hospital, from []T) T { return from[h.IntN(len(from))] }
