package admin

import (
	"context"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/schemas"
)

// A Receipt says what an erasure has taken, or would, and what it leaves where.
type Receipt struct {
	State   State              `json:"state"`
	IDs     []string           `json:"ids"` // the surviving one first
	Logs    schemas.LogsChoice `json:"logs"`
	Erased  Counts             `json:"erased"`
	Kept    Counts             `json:"kept"`
	Holds   []consumers.Hold   `json:"holds,omitempty"` // which bar it
	Remains []Remainder        `json:"remains"`
}

// A State says how far an erasure is.
type State string

// The states. In the first two the counts are a forecast, and in the others they were taken afterwards.
const (
	Preview State = "preview" // nothing was done
	Ordered State = "ordered" // it is durable, but the workers have not been seen to carry it out
	Erased  State = "erased"  // no answer shows the data
	Swept   State = "swept"   // nor does the store have a trace of it
)

// Counts are of one patient's data.
type Counts struct {
	Records   int `json:"records"`
	Questions int `json:"questions"` // audit commands and recommendation requests
	Accesses  int `json:"accesses"`
}

func countsOf(h consumers.Holdings) Counts { return Counts{h.Records, h.Questions, h.Accesses} }

func (c Counts) plus(other Counts) Counts {
	return Counts{c.Records + other.Records, c.Questions + other.Questions, c.Accesses + other.Accesses}
}

// less stops at zero, since new data may have come between two counts.
func (c Counts) less(other Counts) Counts {
	return Counts{max(0, c.Records-other.Records), max(0, c.Questions-other.Questions), max(0, c.Accesses-other.Accesses)}
}

func forecast(held consumers.Holdings, logs schemas.LogsChoice) Receipt {
	r := Receipt{State: Preview, IDs: held.IDs, Logs: logs, Holds: held.Holds}
	if logs == schemas.KeepLogs {
		r.Kept.Accesses = held.Accesses
	}
	r.Erased = countsOf(held).less(r.Kept)
	return r
}

// Preview returns what [Admin.Erase] would do.
func (a Admin) Preview(ctx context.Context, patient string, logs schemas.LogsChoice) (Receipt, error) {
	held, err := a.Site.Holdings(ctx, patient)
	if err != nil {
		return Receipt{}, err
	}
	r := forecast(held, logs)
	r.Remains = a.remainders(ctx)
	return r, a.log(ctx, auth.ReadHoldings, patient)
}

// Erase forgets a patient under all their ids, or returns [consumers.ErrHeld].
func (a Admin) Erase(ctx context.Context, patient string, logs schemas.LogsChoice) (Receipt, error) {
	before, err := a.Site.Holdings(ctx, patient)
	if err != nil {
		return Receipt{}, err
	}
	if len(before.Holds) > 0 {
		return Receipt{}, consumers.ErrHeld
	}
	// The log does not say whom, or it would keep what the order is to destroy.
	if err := a.give(ctx, schemas.Order{Action: schemas.OrderErase, Patients: []string{patient}, Logs: logs}, auth.OrderErase, ""); err != nil {
		return Receipt{}, err
	}
	r := forecast(before, logs)
	r.State = Ordered
	if err := a.confirm(ctx, &r); err != nil {
		return Receipt{}, err
	}
	if r.Remains = a.remainders(ctx); r.State != Swept {
		r.Remains = append([]Remainder{unswept}, r.Remains...)
	}
	return r, nil
}

// sweepPatience is how long a receipt waits for the sweep, which in a large store goes on long after.
const sweepPatience = 5 * time.Second

// confirm moves a receipt as far on from [Ordered] as it can see the erasure to be.
// The order stands if the site cannot be asked, so that is no error.
func (a Admin) confirm(ctx context.Context, r *Receipt) error {
	var kept Counts
	for _, id := range r.IDs { // which the erasure has parted
		left, err := a.Site.Holdings(ctx, id)
		if err != nil {
			return nil //nolint:nilerr // see above
		}
		if len(left.Holds) > 0 { // on Kafka, one can get in ahead of the order
			return consumers.ErrHeld
		}
		if left.IDs[0] == id {
			kept = kept.plus(countsOf(left))
		}
	}
	r.State, r.Erased, r.Kept = Erased, r.Erased.plus(r.Kept).less(kept), kept
	for pause, deadline := 50*time.Millisecond, time.Now().Add(sweepPatience); ; pause *= 2 {
		swept, err := a.Site.Swept(ctx)
		if swept {
			r.State = Swept
		}
		if swept || err != nil || time.Until(deadline) <= 0 {
			return nil
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
}
