package consumers

import (
	"context"
	"iter"

	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// These are what a dry run asks of the store that its input is meant for.

// Standings is [View.Standing] for many agents, with one wait for the shards.
func (v *View) Standings(ctx context.Context, agents []schemas.Agent) (iter.Seq2[schemas.Agent, Standing], error) {
	if err := v.countRecords(ctx); err != nil {
		return nil, err
	}
	r := v.reads.replica
	return func(yield func(schemas.Agent, Standing) bool) {
		for _, who := range agents {
			var standing Standing
			if r.lend(func(side *patients.Assessor) { standing = side.Agents.Standing(r.now(), who) }); !yield(who, standing) {
				return
			}
		}
	}, nil
}

// CheckServer returns what [Embedded.AdmitServer] would, and claims nothing.
func (v *View) CheckServer(base string) error {
	if v.reads.replica.admitsServer(state.ServerClaim{Base: base, Millis: afterAllOrders}) == state.Refused {
		return fhir.ErrOtherServer()
	}
	return nil
}
