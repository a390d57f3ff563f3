package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/admin"
	"github.com/credence-health/credence/schemas"
)

// admin returns the caller as one who gives orders.
func (s *Server) admin(c *call) admin.Admin {
	return admin.Admin{Site: admin.Local(s.backend), Who: c.caller, Reads: s.reads, Folder: s.backend.folder() != "", Kafka: s.backend.brokers()}
}

// orderProblem gives a status to the reasons for which an order is turned down.
func orderProblem(err error) error {
	invalid, isInvalid := errors.AsType[*schemas.InvalidError](err)
	switch {
	case errors.Is(err, consumers.ErrUnknownLoad), errors.Is(err, admin.ErrNoSuchHold):
		return problemf(http.StatusNotFound, "%v", err)
	case errors.Is(err, consumers.ErrHeld):
		return problemf(http.StatusLocked, "%v", err)
	case isInvalid:
		return badRequest("%s", invalid.Detail)
	}
	return err
}

// ordered answers a call whose order has no receipt.
func (c *call) ordered(err error) (any, error) {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return nil, orderProblem(err)
}

// only refuses any other parameter. A client that adds dry-run=true of its own accord must not erase.
func (c *call) only(parameter string) error {
	for name := range c.query {
		if name != parameter && name != "id" {
			return badRequest("the parameters are id and %s", parameter)
		}
	}
	return nil
}

// erasure is the handler for [admin.Admin.Preview] or [admin.Admin.Erase].
func (s *Server) erasure(do func(admin.Admin, context.Context, string, schemas.LogsChoice) (admin.Receipt, error)) func(context.Context, *call) (any, error) {
	return func(ctx context.Context, c *call) (any, error) {
		patient, err := c.id()
		if err = cmp.Or(err, c.only("logs")); err != nil {
			return nil, err
		}
		logs, err := choice(c, "logs", schemas.KeepLogs, schemas.EraseLogs)
		if logs == "" {
			return nil, cmp.Or(err, badRequest("say whether the accesses to the patient's data go too: logs=keep or logs=erase"))
		}
		receipt, err := do(s.admin(c), ctx, patient, logs)
		return receipt, orderProblem(err)
	}
}

// hold is the handler for [admin.Admin.Hold] or [admin.Admin.Release].
func (s *Server) hold(do func(a admin.Admin, ctx context.Context, patient, name string) error) func(context.Context, *call) (any, error) {
	return func(ctx context.Context, c *call) (any, error) {
		patient, err := c.id()
		if err = cmp.Or(err, c.only("name")); err != nil {
			return nil, err
		}
		return c.ordered(do(s.admin(c), ctx, patient, c.query.Get("name")))
	}
}

type holdsPage struct {
	Holds []consumers.Hold `json:"holds"`
	Next  string           `json:"next,omitzero"`
}

func (s *Server) listHolds(ctx context.Context, c *call) (any, error) {
	p, err := c.page()
	if err != nil {
		return nil, err
	}
	from, err := p.position()
	if err != nil {
		return nil, err
	}
	holds, err := s.admin(c).Holds(ctx)
	holds = holds[min(from, int64(len(holds))):]
	out := holdsPage{Holds: holds[:min(p.limit, len(holds))]}
	if len(holds) > p.limit {
		out.Next = cursor(strconv.FormatInt(from+int64(p.limit), 10))
	}
	return out, err
}
