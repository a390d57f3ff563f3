package web

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// A confirmationRequest may repeat who is confirming, but the token decides. Otherwise an author could confirm in a colleague's name.
type confirmationRequest struct {
	Record       string `json:"record"`
	Field        string `json:"field"`
	Practitioner string `json:"practitioner"`
	Withdrawn    bool   `json:"withdrawn"`
}

const maxConfirmationBody = 16 << 10

func (s *Server) readConfirmation(c *call) (*schemas.Confirmation, error) {
	if c.caller.Practitioner == "" {
		return nil, problemf(http.StatusForbidden, "this token names no practitioner to confirm as: "+
			"make one with credence token create --role clinician --practitioner ID, or see --oidc.practitioner-claim")
	}
	body, err := s.readBody(c, maxConfirmationBody)
	if err != nil {
		return nil, err
	}
	var in confirmationRequest
	// A mistyped "field" that was ignored would confirm the whole record.
	if json.Unmarshal(body, &in, json.RejectUnknownMembers(true)) != nil {
		return nil, badRequest(`the body must be a JSON object with "record", and with no more than "field", "practitioner" and "withdrawn"`)
	}
	if in.Practitioner != "" && schemas.CleanID(in.Practitioner) != c.caller.Practitioner {
		return nil, problemf(http.StatusForbidden, "this token confirms as another practitioner")
	}
	e := &schemas.Confirmation{
		Time: time.Now().UTC(), Patient: c.patient, Record: schemas.CleanID(in.Record), Field: in.Field,
		Practitioner: c.caller.Practitioner, Withdrawn: in.Withdrawn,
	}
	return e, e.Validate()
}

// confirm answers with the record as it is afterwards.
func (s *Server) confirm(ctx context.Context, c *call) (any, error) {
	e, err := s.readConfirmation(c)
	if err != nil {
		return nil, err
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	switch refusals, err := view.Confirmable(ctx, e); {
	case err != nil:
		return nil, err
	case errors.Is(refusals[0], consumers.ErrNoSuchField):
		return nil, problemf(http.StatusNotFound, "%s", refusals[0])
	case refusals[0] != nil:
		return nil, problemf(http.StatusUnprocessableEntity, "%s", refusals[0])
	}
	if err := s.storeConfirmations(ctx, s.loads.For("confirmations", c.caller.Name), e); err != nil {
		return nil, err
	}
	if view, err = s.backend.View(ctx); err != nil { // one that has the confirmation
		return nil, err
	}
	records, _, err := view.Records(ctx, e.Patient, "", math.MaxInt)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(records, func(r *schemas.Reliability) bool { return r.Patient == e.Patient && r.ID == e.Record })
	if i < 0 {
		return nil, problemf(http.StatusNotFound, "the record has just been withdrawn")
	}
	return result{records[i]}, nil
}

// storeConfirmations returns once they are durable.
func (s *Server) storeConfirmations(ctx context.Context, load schemas.Load, confirmations ...*schemas.Confirmation) error {
	var refusal error
	err := s.backend.take(ctx, load, func(yield func(producers.Item, error) bool) {
		for _, e := range confirmations {
			if !yield(producers.Item{Event: e}, nil) {
				return
			}
		}
	}, func(item producers.Item) { refusal = fmt.Errorf("a confirmation was refused: %s", item.Err.Detail) }, nil)
	return errors.Join(err, refusal)
}
