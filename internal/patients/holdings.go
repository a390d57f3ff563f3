package patients

import (
	"context"

	"github.com/credence-health/credence/internal/accesslog"
)

// Holdings counts what is stored of one patient.
type Holdings struct {
	IDs       []string `json:"ids"` // the surviving one first
	Records   int      `json:"records"`
	Questions int      `json:"questions"` // audit commands and recommendation requests
	Accesses  int      `json:"accesses"`
}

// Holdings counts what is stored under all of a patient's ids.
func (r *Reader) Holdings(ctx context.Context, patient string) (h Holdings, err error) {
	if h.IDs, _, err = r.IDs(ctx, patient); err != nil {
		return h, err
	}
	if err := r.liveRecords(ctx, [][]string{h.IDs}, func(records []*record) { h.Records = len(records) }); err != nil {
		return h, err
	}
	questions, err := r.shards.Rows(ctx, keysOf(questionsPrefix, h.IDs))
	if err != nil {
		return h, err
	}
	for _, rows := range questions {
		h.Questions += len(rows)
	}
	h.Accesses, err = accesslog.Count(ctx, r.shards, h.IDs)
	return h, err
}
