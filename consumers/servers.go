package consumers

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A store takes the resources of one FHIR server. Package state has the rules, and this file has both drivers follow them.

// afterAllOrders is the time of a resource that is only now being read.
const afterAllOrders = math.MaxInt64

func (r *replica) admitsServer(c state.ServerClaim) (fate state.Admission) {
	r.with(func(s *state.State) { fate = s.AdmitsServer(c) })
	return fate
}

// AdmitServer returns a [*schemas.InvalidError] if the store has the resources of another FHIR
// server than the one with a base URL. Otherwise it now takes that server's alone, until all loads
// that came from there are undone. It suits a reader's AdmitServer, so that refusals come with their lines.
func (e *Embedded) AdmitServer(ctx context.Context, load schemas.Load, base string) error {
	if base == "" || e.settings.SharedIDs {
		return nil
	}
	claim := state.ServerClaim{Base: base, Load: load.ID, Millis: afterAllOrders}
	if e.replica.admitsServer(claim) == state.Unclaimed {
		var batch state.Batch
		if batch.ClaimServer(claim); load.ID != "" {
			batch.Load(load.Shortened(), time.Now().UTC()) // so that the claim can be undone, even if no event follows
		}
		if err := e.replica.commit(ctx, &batch); err != nil {
			return err
		}
	}
	if e.replica.admitsServer(claim) != state.Admitted {
		return fhir.ErrOtherServer()
	}
	return nil
}

// AdmitServer is [Embedded.AdmitServer] for resources that are about to be published. It claims
// nothing, and a worker that cannot tell yet returns nil: intake has the last word.
func (w *Worker) AdmitServer(ctx context.Context, _ schemas.Load, base string) error {
	s := w.current.Load()
	refused := func() bool {
		return s.replica.admitsServer(state.ServerClaim{Base: base, Millis: afterAllOrders}) == state.Refused
	}
	if s == nil || w.settings.SharedIDs || !refused() {
		return nil
	}
	ctx, cancel := until(ctx, s.lifetime)
	defer cancel()
	if err := s.awaitOrders(ctx); err != nil || !refused() { // the other server's load may just have been undone
		return err
	}
	return fhir.ErrOtherServer()
}

// A guess is what intake has done with a resource whose server was not yet admitted.
type guess struct {
	state.ServerClaim
	taken bool
}

// checkServer refuses a resource of a second server. It takes one whose claim is still
// open, and [intake.settleServers] then finds out whether that was right.
func (in *intake) checkServer(resource *fhir.Resource, m *kgo.Record, stamp schemas.Stamp) error {
	if _, undone := in.undone[stamp.Load]; undone || resource.Server() == "" {
		return nil
	}
	// Not the stamp's time: a dead letter that is resent is judged as of now.
	claim := state.ServerClaim{Base: resource.Server(), Millis: m.Timestamp.UnixMilli()}
	if stamp.Load != 0 {
		claim.Load = in.load.id
	}
	var fate state.Admission
	var unrecorded bool
	in.replica.with(func(s *state.State) {
		fate = s.AdmitsServer(claim)
		_, unrecorded = s.UnrecordedServer()
	})
	if fate != state.Admitted || unrecorded {
		in.guesses = append(in.guesses, guess{claim, fate != state.Refused})
	}
	if fate == state.Refused {
		return fhir.ErrOtherServer()
	}
	return nil
}

// settleServers makes the batch's claims, sees to it that a rebuild will judge them
// alike, and reports whether the batch has guessed them all right.
func (in *intake) settleServers(ctx context.Context) (right bool, err error) {
	if len(in.guesses) == 0 {
		return true, nil
	}
	// An undo that came before these messages must count for them, as it will in a rebuild.
	if err := newIntake(in.session).takeOrders(ctx); err != nil {
		return false, err
	}
	var batch state.Batch
	claimed := map[state.ServerClaim]bool{} // without their times
	for _, g := range in.guesses {
		if each := (state.ServerClaim{Base: g.Base, Load: g.Load}); !claimed[each] && in.replica.admitsServer(g.ServerClaim) == state.Unclaimed {
			claimed[each] = true
			batch.ClaimServer(g.ServerClaim)
		}
	}
	if err := in.replica.commit(ctx, &batch); err != nil {
		return false, err
	}
	if err := in.recordServer(ctx); err != nil {
		return false, err
	}
	return !slices.ContainsFunc(in.guesses, func(g guess) bool {
		return g.taken != (in.replica.admitsServer(g.ServerClaim) == state.Admitted)
	}), nil
}

// serverRecordKey marks the messages on the topic of orders that are no orders, but the workers' own records.
const serverRecordKey = "fhir-server"

func (in *intake) recordServer(ctx context.Context) error {
	var record state.ServerClaim
	var lacking bool
	if in.replica.with(func(s *state.State) { record, lacking = s.UnrecordedServer() }); !lacking {
		return nil
	}
	value, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := in.broker.Produce(ctx, []*kgo.Record{{Topic: schemas.OrderTopic().In(in.namespace), Key: []byte(serverRecordKey), Value: value}}); err != nil {
		return err
	}
	var batch state.Batch
	batch.RecordServer(record)
	return in.replica.commit(ctx, &batch)
}

func (in *intake) addServerRecord(m *kgo.Record) error {
	var record state.ServerClaim
	if json.Unmarshal(m.Value, &record) != nil || record.Base == "" || record.Millis < 0 {
		return &schemas.InvalidError{Cause: schemas.CauseMalformed, Detail: "the key " + serverRecordKey + " is for the workers' record of their FHIR server"}
	}
	in.batch.RecordServer(record)
	return nil
}
