package state

import (
	"time"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A Refusal is a dead letter without its content.
type Refusal struct {
	Time   time.Time     `json:"time"`
	Origin string        `json:"origin"` // such as "credence.ratings/2@17"
	Cause  schemas.Cause `json:"cause"`
	Detail string        `json:"detail"`
}

// keptRefusals is how many of the latest refusals the state remembers.
const keptRefusals = 100

// counters sum up what went in and out.
type counters struct {
	taken    map[schemas.Type]int64
	refused  int64
	refusals []Refusal // oldest first
	revision int64     // the highest that any result has had

	superseded     int64
	justSuperseded []schemas.Stamp // by the last entry
}

// Superseded returns the stamps of the events in the last entry applied that lost
// to another version, in no order. The list is good until the next entry.
func (s *State) Superseded() []schemas.Stamp { return s.counters.justSuperseded }

// Refuse counts input that was not taken.
func (b *Batch) Refuse(r Refusal) {
	r.write(b.begin(factRefused))
	b.refused = append(b.refused, r.Cause)
}

func (r Refusal) write(w *pack.Writer) {
	w.Time(r.Time)
	w.Text(r.Origin)
	w.Text(string(r.Cause))
	w.Text(r.Detail)
}

func (c *counters) putRefusal(r *pack.Reader) {
	c.refused++
	c.refusals = append(c.refusals[max(0, len(c.refusals)-keptRefusals+1):], Refusal{
		Time:   r.Time(),
		Origin: r.Keep(),
		Cause:  schemas.Cause(r.Keep()),
		Detail: r.Keep(),
	})
}

// note counts an event if it was superseded. Evidence with two subjects is noted twice.
func (c *counters) note(superseded bool, stamp schemas.Stamp) {
	if last := len(c.justSuperseded) - 1; superseded && (last < 0 || c.justSuperseded[last] != stamp) {
		c.superseded++
		c.justSuperseded = append(c.justSuperseded, stamp)
	}
}

func (c *counters) putTaken(r *pack.Reader) {
	if c.taken == nil {
		c.taken = map[schemas.Type]int64{}
	}
	t := schemas.Type(r.Keep())
	c.taken[t] += int64(r.Uint())
}
