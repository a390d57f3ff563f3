package patients

import (
	"context"
	"time"

	"github.com/credence-health/credence/internal/accesslog"
)

// Holdings counts what is stored of one patient.
type Holdings struct {
	IDs       []string `json:"ids"` // the surviving one first
	Records   int      `json:"records"`
	Questions int      `json:"questions"` // audit commands and recommendation requests
	Accesses  int      `json:"accesses"`
	// Latest is the date of the latest record or access.
	Latest time.Time `json:"latest,omitzero"`
}

// Holdings counts what is stored under all of a patient's ids.
func (r *Reader) Holdings(ctx context.Context, patient string) (h Holdings, err error) {
	if h.IDs, _, err = r.IDs(ctx, patient); err != nil {
		return h, err
	}
	if err := r.liveRecords(ctx, [][]string{h.IDs}, func(records []*record) {
		for _, record := range records {
			h.count(&h.Records, dateIn(record.versions, record.versions[0], dateOfRecord))
		}
	}); err != nil {
		return h, err
	}
	questions, err := r.shards.Rows(ctx, keysOf(questionsPrefix, h.IDs))
	if err != nil {
		return h, err
	}
	for _, rows := range questions {
		h.Questions += len(rows)
	}
	err = accesslog.EachTime(ctx, r.shards, h.IDs, func(t time.Time) { h.count(&h.Accesses, t) })
	return h, err
}

func (h *Holdings) count(n *int, dated time.Time) {
	if *n++; dated.After(h.Latest) {
		h.Latest = dated
	}
}
