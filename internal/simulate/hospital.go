// Package simulate makes up a hospital whose truth is known: which doctors are
// bad, which reads were snooping, and which audits each patient should run.
//
// It shares no code and no constants with the scoring, so that it can judge
// it. When the scoring misses a target here, change the scoring.
//
// Each doctor and each patient is drawn from a random stream of their own,
// when asked for. A hospital of any size therefore takes no memory, and the
// same [Config] always gives the same events.
package simulate

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/credence-health/credence/schemas"
)

// Config sizes and seeds a hospital. Shares are from 0 to 1.
type Config struct {
	Seed       uint64    `default:"1" help:"Seed. The same settings always give the same events."`
	Patients   int       `default:"1500" help:"Patients. Each thousand adds a site with 8 wards and 144 doctors."`
	End        time.Time `default:"2026-01-01" format:"2006-01-02" help:"Day on which the simulated history ends."`
	Auditors   float64   `default:"0.2" help:"Share of patients who audit their record."`
	RareTests  float64   `default:"0.5" help:"Share of patients with one rare test."`
	Snooped    float64   `default:"0.04" help:"Share of patients whose record is read by a snooper."`
	BadDoctors float64   `default:"0.05" help:"Share of doctors who are bad."`
	Bought     float64   `default:"0.2" help:"Share of bad doctors who buy top ratings."`
	Slander    float64   `default:"0.02" help:"Share of sound doctors who are slandered."`
	Slow       float64   `default:"0.5" help:"Share of those two whose false ratings trickle in over years."`
	Turned     float64   `default:"0.02" help:"Share of the other doctors who turned bad a year before the end."`
	Reformed   float64   `default:"0.01" help:"Share of the other doctors who were bad until two years before the end."`
	Checks     float64   `default:"6" help:"Experiences that the median doctor draws in a year."`
}

// DefaultConfig returns a hospital of two sites, with a few false ratings.
func DefaultConfig() Config {
	return Config{
		Seed:       1,
		Patients:   1500,
		End:        time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC),
		Auditors:   0.2,
		RareTests:  0.5,
		Snooped:    0.04,
		BadDoctors: 0.05,
		Bought:     0.2,
		Slander:    0.02,
		Slow:       0.5,
		Turned:     0.02,
		Reformed:   0.01,
		Checks:     6,
	}
}

const (
	maxPatients = 1_000_000_000
	maxChecks   = 10_000
)

// Validate names every setting that is out of range.
func (c Config) Validate() error {
	var errs []error
	if c.Patients < 1 || c.Patients > maxPatients {
		errs = append(errs, fmt.Errorf("patients is %d: it must be from 1 to %d", c.Patients, maxPatients))
	}
	if c.End.Year() < 2000 {
		errs = append(errs, errors.New("end must be in the year 2000 or later"))
	}
	share := func(name string, x float64) {
		if !(0 <= x && x <= 1) {
			errs = append(errs, fmt.Errorf("%s is %v: it must be a share from 0 to 1", name, x))
		}
	}
	share("auditors", c.Auditors)
	share("rare-tests", c.RareTests)
	share("snooped", c.Snooped)
	share("bad-doctors", c.BadDoctors)
	share("bought", c.Bought)
	share("slander", c.Slander)
	share("slow", c.Slow)
	share("turned", c.Turned)
	share("reformed", c.Reformed)
	if !(0 < c.Checks && c.Checks <= maxChecks) {
		errs = append(errs, fmt.Errorf("checks is %v: it must be above 0 and at most %d", c.Checks, maxChecks))
	}
	return errors.Join(errs...)
}

// A Hospital is a seeded source of events, and the truth behind them.
type Hospital struct {
	config Config
	sites  int
	end    time.Time // midnight; all history lies before it
}

const (
	day  = 24 * time.Hour
	year = 365 * day

	patientsPerSite = 1000
)

// New returns the hospital that c describes.
func New(c Config) (*Hospital, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	return &Hospital{
		config: c,
		sites:  (c.Patients + patientsPerSite - 1) / patientsPerSite,
		end:    c.End.UTC().Truncate(day),
	}, nil
}

// Events yields the whole history: [Hospital.Evidence], then the events of
// each patient. It is not in order of time. The caller may keep the events,
// but must not change their lists.
func (h *Hospital) Events() iter.Seq[schemas.Event] {
	return func(yield func(schemas.Event) bool) {
		for e := range h.Evidence() {
			if !yield(e) {
				return
			}
		}
		for p := range h.Patients() {
			if !yieldAll(yield, p.Events) {
				return
			}
		}
	}
}

// yieldAll reports whether the consumer wants more after these events.
func yieldAll(yield func(schemas.Event) bool, events []schemas.Event) bool {
	for _, e := range events {
		if !yield(e) {
			return false
		}
	}
	return true
}

// each yields f(0) to f(n−1).
func each[T any](n int, f func(int) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range n {
			if !yield(f(i)) {
				return
			}
		}
	}
}
