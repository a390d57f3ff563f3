package cases

import (
	"context"
	"time"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

const unsentKey = "cs"

var checkedCell = store.Cell{Shard: Shard, Key: "ct", Field: "checked"}

// TakeUnsent returns the revisions that may not be out yet. Send them before writing the step, which forgets them.
func (c *Clerk) TakeUnsent(ctx context.Context) ([]*schemas.Case, error) {
	rows, err := c.from.Rows(ctx, []store.Scan{{Shard: Shard, Key: unsentKey}})
	if err != nil {
		return nil, err
	}
	unsent := make([]*schemas.Case, len(rows[0]))
	for i, row := range rows[0] {
		if err := fromJSON(row.Value, &unsent[i]); err != nil {
			return nil, err
		}
		c.rows[store.Cell{Shard: Shard, Key: unsentKey, Field: row.Field}] = ""
	}
	return unsent, nil
}

// CheckedUntil returns the time up to which [Clerk.Outbid] has seen all that was sent.
func CheckedUntil(ctx context.Context, from shard.Source) (time.Time, error) {
	times, err := getJSON[time.Time](ctx, from, []store.Cell{checkedCell})
	if err != nil {
		return time.Time{}, err
	}
	return times[0], nil
}

// Outbid takes the newest revisions that were out at a time. Where the store has lost one, as
// in a rollback, it makes a higher one of the case as it stands, or withdraws the case.
func (c *Clerk) Outbid(ctx context.Context, sent []*schemas.Case, until, now time.Time) error {
	stored, err := getJSON[*schemas.Case](ctx, c, cellsOf(sent, func(out *schemas.Case) store.Cell { return caseCell(out.ID) }))
	if err != nil {
		return err
	}
	for i, out := range sent {
		switch own := stored[i]; {
		case own == nil && !out.Withdrawn:
			c.revise(withdrawalOf(out), out.Revision, now)
		case own != nil && own.Revision <= out.Revision && (own.Revision != out.Revision || out.Withdrawn):
			c.revise(own, out.Revision, now)
		}
	}
	c.rows[checkedCell] = toJSON(until.UTC())
	return nil
}

func withdrawalOf(c *schemas.Case) *schemas.Case {
	return &schemas.Case{ID: c.ID, Doctor: c.Doctor, From: c.From, To: c.To, State: schemas.CaseExplained, Withdrawn: true}
}

// revise stores a case under a revision above another, and has it sent.
func (c *Clerk) revise(next *schemas.Case, above int64, now time.Time) {
	next.Revision = max(now.UnixMicro(), above+1)
	row := toJSON(next)
	if c.rows[store.Cell{Shard: Shard, Key: unsentKey, Field: next.ID}] = row; next.Withdrawn {
		row = ""
	}
	c.rows[caseCell(next.ID)] = row
}
