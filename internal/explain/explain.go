// Package explain answers the command of that name, from a view of its own or from that of a running server.
package explain

import (
	"context"
	"slices"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// A Question is about one agent.
type Question struct {
	Who      schemas.Agent
	Evidence bool                    // also list all the evidence on them
	Records  *consumers.RecordFilter // also list these records of theirs
}

// An Explanation is an agent's verdict with the steps to it.
type Explanation struct {
	*schemas.Reputation `json:",inline"`
	Known               bool                   `json:"known"`
	Records             int                    `json:"records"`
	Steps               []assessment.Step      `json:"steps"`
	Months              []consumers.MonthScore `json:"months"`
}

// An Answer has the lists that were asked for, each with the newest first.
type Answer struct {
	Explanation Explanation
	Evidence    []consumers.Piece
	Records     []*schemas.Reliability
}

// pageSize keeps a long list from holding up a server's other work.
const pageSize = 2000

// From answers a question.
func From(ctx context.Context, view *consumers.View, q Question) (a Answer, err error) {
	standing, err := view.Standing(ctx, q.Who)
	if err != nil {
		return a, err
	}
	a.Explanation = Explanation{standing.Reputation, standing.Known, standing.Records, standing.Assessment.Explain(), standing.Months}
	for filter, more := (consumers.EvidenceFilter{}), q.Evidence; more; more = filter != (consumers.EvidenceFilter{}) {
		page := view.Evidence(q.Who, filter, pageSize)
		a.Evidence, filter.After = append(a.Evidence, page.Pieces...), page.Next
	}
	if q.Records != nil {
		a.Records, err = records(ctx, view, q.Who, *q.Records)
	}
	return a, err
}

func records(ctx context.Context, view *consumers.View, who schemas.Agent, filter consumers.RecordFilter) (all []*schemas.Reliability, err error) {
	for more := true; more; more = filter.After != (consumers.RecordPage{}).Next {
		page, err := view.AgentRecords(ctx, who, filter, pageSize)
		if err != nil {
			return nil, err
		}
		all, filter.After = append(all, page.Records...), page.Next
	}
	slices.SortStableFunc(all, func(a, b *schemas.Reliability) int { return b.Time.Compare(a.Time) })
	return all, nil
}
