package erasure

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/credence-health/credence/internal/pack"
)

// Retention says how long each kind of data is kept, such as "6y", "18m", "90d" or "forever".
// A kind that it does not name keeps the cut-off that the store has, which at first is none.
type Retention map[Kind]string

const forever = "forever"

// Validate names the setting that is wrong.
func (r Retention) Validate() error {
	_, err := r.Advance(nil, time.Time{})
	return err
}

// Advance returns the cut-offs as of a time.
func (r Retention) Advance(old Cutoffs, now time.Time) (Cutoffs, error) {
	next := Cutoffs{}
	maps.Copy(next, old)
	for _, kind := range slices.Sorted(maps.Keys(r)) {
		if kind != Records && kind != Accesses && kind != Audits {
			return nil, fmt.Errorf("--retain has no kind %q: give %s, %s or %s", kind, Records, Accesses, Audits)
		}
		if r[kind] == forever {
			delete(next, kind)
			continue
		}
		cutoff, err := cutoffOf(r[kind], now.UTC())
		if err != nil {
			return nil, fmt.Errorf("--retain %s: %w", kind, err)
		}
		next[kind] = cutoff.UnixMilli()
	}
	return next, nil
}

var errPeriod = errors.New("give years, months or days, such as 6y, 18m or 90d, or " + forever)

// cutoffOf rounds years and months down to the start of a month, and days to that of a day.
// Each move of a cut-off costs a pass over the store, and nothing may go early.
func cutoffOf(period string, now time.Time) (time.Time, error) {
	if period == "" {
		return time.Time{}, errPeriod
	}
	count, err := strconv.ParseUint(period[:len(period)-1], 10, 16)
	if err != nil || count == 0 {
		return time.Time{}, errPeriod
	}
	year, month, day := now.Date()
	switch n := int(count); period[len(period)-1] {
	case 'y':
		year, day = year-n, 1
	case 'm':
		month, day = month-time.Month(n), 1
	case 'd':
		day -= n
	default:
		return time.Time{}, errPeriod
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC), nil
}

// Cutoffs have, in Unix milliseconds, the first moment that is kept of each kind that expires.
type Cutoffs map[Kind]int64

// Write appends the cut-offs.
func (c Cutoffs) Write(w *pack.Writer) {
	w.Len(len(c))
	for _, kind := range slices.Sorted(maps.Keys(c)) {
		w.Text(string(kind))
		w.Int(c[kind])
	}
}

// ReadCutoffs takes what [Cutoffs.Write] appended.
func ReadCutoffs(r *pack.Reader) Cutoffs {
	c := Cutoffs{}
	for range r.Len() {
		kind := Kind(r.Keep())
		c[kind] = r.Int()
	}
	return c
}
